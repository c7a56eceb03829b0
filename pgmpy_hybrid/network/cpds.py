"""Translate between pgmpy's CPDs and flat tables."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from operator import is_
from typing import Any, NamedTuple

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from ..data.columns import MAX_STATES
from ..data.kinds import PLACEHOLDER
from ..data.ranges import Ranges
from ..data.schema import Schema
from ..runtime.arguments import listing
from .tables import Structure, joined, logarithms

_ROUNDING = 0.0101  # of a distribution's sum, as pgmpy's `check_model` allows


class Snapshot(NamedTuple):
    """A network as it is at one moment. It holds for as long as the network's `Imprint` is the same."""

    schema: Schema
    structure: Structure
    values: np.ndarray  # [cell]
    logs: np.ndarray  # [1, cell]

    def is_ignored(self, v: int) -> bool:
        """Is it an isolated node that only stands for an identifier or an empty column?"""
        return self.schema.states[v] == [PLACEHOLDER]

    def id_of(self, label: Any, argument: str) -> int:
        try:
            return self.schema.ids[label]
        except (KeyError, TypeError):
            known = listing(self.schema.labels)
            raise ValueError(f"{argument} names {label!r}, which is not one of the variables {known}.") from None

    def code_of(self, v: int, state: Any, argument: str) -> int:
        label = self.schema.labels[v]
        if (code := self.schema.code_of(label, state)) is None:
            states = listing(self.schema.states[v])
            if label in self.schema.ranges:
                kind = self.schema.ranges[label].scale.kind
                raise ValueError(f"{argument} gives {label!r} the value {state!r}, but it takes a {kind} or {states}.")
            raise ValueError(f"{argument} gives {label!r} the state {state!r}, but its states are {states}.")
        return code


def current_ranges(model: DiscreteBayesianNetwork) -> dict[Hashable, Ranges]:
    """Of the measurements whose states are still their ranges, since a table can be replaced by any other."""
    ranges = getattr(model, "_ranges", {})
    states = {cpd.variable: tuple(cpd.state_names[cpd.variable]) for cpd in model.cpds if cpd.variable in ranges}
    return {label: own for label, own in ranges.items() if label in model and states.get(label, own.names) == own.names}


def take_snapshot(model: DiscreteBayesianNetwork) -> Snapshot:
    """Refuses what `check_model` would, in a fraction of its time."""
    labels, cpds = list(model), {cpd.variable: cpd for cpd in model.cpds}
    if not labels:
        raise ValueError("The network has no variables.")
    if bare := [label for label in labels if label not in cpds]:
        raise ValueError(f"The network has no table for {listing(bare)}. Use fit_parameters or add_cpds.")
    schema = Schema(labels, [cpds[label].state_names[label] for label in labels], current_ranges(model))
    ids, parents, tables = schema.ids, [], []
    for label, states in zip(labels, schema.states, strict=True):
        cpd = cpds[label]
        given = cpd.variables[1:]
        if set(given) != set(model.predecessors(label)):
            raise ValueError(
                f"The table of {label!r} is conditional on {given}, but its parents are "
                f"{list(model.predecessors(label))}. Fit the network again after changing its arcs."
            )
        own = [schema.states[ids[parent]] for parent in given]
        shape = (len(states), *map(len, own))
        if own != [list(cpd.state_names[parent]) for parent in given] or cpd.values.shape != shape:
            raise ValueError(f"The table of {label!r} does not match the states of that variable and its parents.")
        if len(states) > MAX_STATES:
            raise ValueError(f"{label!r} has {len(states):,} states; the limit is {MAX_STATES:,}.")
        parents.append(tuple(ids[parent] for parent in given))
        tables.append(np.asarray(cpd.values).reshape(len(states), -1).T)
    structure, values = Structure(parents, list(map(len, schema.states))), joined(tables)
    sums = structure.row_sums(values).repeat(structure.row_lengths)
    if not (valid := (values >= 0) & (np.abs(sums - 1) <= _ROUNDING)).all():
        wrong = labels[structure.layout.table_starts.searchsorted(valid.argmin(), "right") - 1]
        raise ValueError(f"The table of {wrong!r} has probabilities that are negative or do not add up to 1.")
    values /= sums
    return Snapshot(schema, structure, values, logarithms(values))


class Imprint:
    """All that a snapshot is made from. pgmpy's CPDs can be edited in place, so only reading them shows a change."""

    def __init__(self, model: DiscreteBayesianNetwork) -> None:
        lists = [model, *model.edges, *getattr(model, "_ranges", {}).items()]
        self._numbers: list[Any] = []
        for cpd in model.cpds:
            values = np.asarray(cpd.values)
            lists += [cpd.variable], cpd.variables, cpd.state_names, *cpd.state_names.values()
            self._numbers += values.shape, values.dtype, values.tobytes()
        self._names = list(chain.from_iterable(lists))
        self._numbers += map(len, lists)

    def matches(self, other: Imprint) -> bool:
        """Names must be the very same objects, since 1, 1.0 and True are equal."""
        return self._numbers == other._numbers and all(map(is_, self._names, other._names))


def new_cpd(
    label: Hashable, parents: Sequence[Hashable], table: np.ndarray, states: Mapping[Hashable, Sequence[Hashable]]
) -> TabularCPD:
    """`table` has the parents' axes first."""
    return TabularCPD(
        label,
        table.shape[-1],
        table.reshape(-1, table.shape[-1]).T,
        evidence=list(parents) or None,
        evidence_card=list(table.shape[:-1]) or None,
        state_names={member: list(states[member]) for member in (label, *parents)},
    )


def table_of(cpd: TabularCPD, parents: Sequence[Hashable]) -> np.ndarray:
    """The CPD's values, with the axes of `parents` first and in that order."""
    return np.asarray(cpd.values).transpose([cpd.variables.index(member) for member in (*parents, cpd.variable)])
