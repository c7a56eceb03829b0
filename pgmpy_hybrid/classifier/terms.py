"""The class's log odds as a sum of terms, each a weighted sum of a few features of one variable or of two."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from .rows import Rows, Variable

Effects: TypeAlias = dict[tuple[int, ...], np.ndarray]  # for no variable, one or two: log odds `[state, ..., class]`

_WAVES = 4  # a curve can bend this often; anything sharper is left to steps
_MOST_DEVIATIONS = 4.0  # beyond this, an outlier has no more pull on a trend


class Kind(IntEnum):
    """Terms of a kind are expected to be about equally strong."""

    CONSTANT = 0
    STATES = 1  # an effect for each of unordered states
    LEVELS = 2  # the same for numbers, in case they are only labels
    TREND = 3
    CURVE = 4
    STEP = 5  # or a spike, at a single state
    PAIR = 6


class Term(NamedTuple):
    kind: Kind
    members: tuple[int, ...]  # its variables
    features: sparse.csr_array  # [cell of `Rows.cells`, feature]; a gap has the feature's mean


def first_terms(variables: list[Variable]) -> list[Term]:
    """The constant, an effect for each unordered state, and a trend and a gentle curve along ordered ones."""
    terms = [Term(Kind.CONSTANT, (), sparse.csr_array([[1.0]]))]
    for v, variable in enumerate(variables):
        if variable.states == 2:
            terms.append(new_term(Kind.STATES, v, variable, np.array([[-1.0], [1.0]]) / math.sqrt(2)))
        elif variable.states > 2 and variable.positions is None:
            terms.append(_each_state(Kind.STATES, v, variable))
        elif variable.states > 2:
            turns = np.arange(1, min(_WAVES, variable.states - 1) + 1)
            waves = np.cos(np.pi * np.outer(variable.quantiles, turns)) / np.maximum(turns - 1, 1)
            terms.append(new_term(Kind.TREND, v, variable, trend(variable)[:, None]))
            terms.append(new_term(Kind.CURVE, v, variable, waves))
            if variable.may_be_labels:
                terms.append(_each_state(Kind.LEVELS, v, variable))
    return terms


def _each_state(kind: Kind, v: int, variable: Variable) -> Term:
    features = sparse.vstack([sparse.eye_array(variable.states), sparse.csr_array(variable.shares[None])])
    return Term(kind, (v,), sparse.csr_array(features))


def new_term(kind: Kind, v: int, variable: Variable, by_state: np.ndarray) -> Term:
    return Term(kind, (v,), sparse.csr_array(with_gap(variable, by_state)))


def with_gap(variable: Variable, by_state: np.ndarray) -> np.ndarray:
    """`[state or gap, feature]`: the features less their means, which makes a gap zero."""
    return np.vstack([by_state - variable.shares @ by_state, np.zeros(by_state.shape[1])])


def trend(variable: Variable) -> np.ndarray:
    """`[state]`: the standardised value."""
    assert variable.positions is not None
    values = variable.positions / np.abs(variable.positions).max()
    for _ in range(3):  # an outlier inflates the deviation by which it is first judged
        values = values - variable.shares @ values
        values = np.clip(values / math.sqrt(variable.shares @ values**2), -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    return np.asarray(values)


class Design:
    """The matrix `[row, feature]` of all terms, kept as the product of each row's cells and each cell's features."""

    def __init__(self, rows: Rows, terms: list[Term]) -> None:
        self.terms = terms
        sizes = {term.members: term.features.shape[0] for term in terms}
        ends = np.cumsum(list(sizes.values()))
        self.spans = {members: slice(end - sizes[members], end) for members, end in zip(sizes, ends, strict=True)}
        cells = np.column_stack([rows.cells(members) + int(span.start) for members, span in self.spans.items()])
        row_starts = np.arange(0, cells.size + 1, len(sizes))
        self.cells = sparse.csr_array((np.ones(cells.size), cells.ravel(), row_starts), (len(cells), ends[-1]))

        counts = [term.features.shape[1] for term in terms]
        self.term_of = np.arange(len(terms)).repeat(counts)  # [feature]
        # Each term has rows of its own in the block diagonal; terms of the same variables must share theirs.
        places = np.concatenate([np.r_[self.spans[term.members]] for term in terms])
        blocks = sparse.block_diag([term.features for term in terms], format="coo")
        self.features = sparse.csc_array((blocks.data, (places[blocks.row], blocks.col)), (ends[-1], sum(counts)))

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """`[feature, k]` to `[row, k]`."""
        return np.asarray(self.cells @ (self.features @ coefficients))

    def sums(self, by_row: np.ndarray, power: int = 1) -> np.ndarray:
        """`[row, k]` to `[feature, k]`: the sums of its products with that power of each feature."""
        features = self.features if power == 1 else self.features.power(power)
        return np.asarray(features.T @ (self.cells.T @ by_row))

    def block(self, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
        return np.asarray((self.cells[rows] @ self.features[:, features].tocsr()).toarray())
