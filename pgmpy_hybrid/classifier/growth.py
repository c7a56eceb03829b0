"""Find what the smooth terms miss: steps and spikes along a variable, and interactions of two.

A candidate is judged by its Bayes factor, from the slope and curvature of the likelihood at the present fit. It must
outweigh the number of candidates, so noise adds next to nothing.
"""

from __future__ import annotations

import math

import numpy as np
from networkx.utils import UnionFind
from scipy import sparse

from .logit import Logit
from .rows import Variable
from .terms import Kind, Term, new_term, trend, with_gap

MOST_PAIR_CELLS = 40_000  # of two joined variables' table, for each class
_STEPS_A_ROUND, _PAIRS_A_ROUND = 6, 12  # the steps are for each variable
_VARIANCE = 4.0  # the prior of a candidate's coefficient: only a large effect would stand out from so many
_ECHO = 0.25  # a pair with less than this share of the best gain may only echo that one, so it waits for a refit
_FEWEST_PARTS, _MOST_PARTS = 3, 24  # interactions are sought between the parts of variables
_MOST_CONTRASTS = 640  # every pair of them is tried, so only the strongest variables of a wide table take part
_ROWS_AT_ONCE = 8192


def new_terms(logit: Logit) -> list[Term]:
    slopes, curvatures = logit.residuals()
    return _steps(logit, slopes, curvatures) + _interactions(logit, slopes, curvatures)


def _log_bayes_factor(slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    return np.asarray(slope**2 / (curvature + 1 / _VARIANCE) - np.log1p(_VARIANCE * curvature)) / 2


def _steps(logit: Logit, slopes: np.ndarray, curvatures: np.ndarray) -> list[Term]:
    variables, design = logit.rows.variables, logit.design
    present: dict[int, list[np.ndarray]] = {}
    for term in logit.terms:
        if term.kind in (Kind.TREND, Kind.CURVE, Kind.STEP):
            present.setdefault(term.members[0], []).append(term.features.toarray())
    threshold = math.log(1 + sum(variables[v].states for v in present))
    cell_slopes, cell_curvatures, found = design.cells.T @ slopes, design.cells.T @ curvatures, []
    for v, features in present.items():
        variable, span = variables[v], design.spans[v,]
        shapes = np.hstack([np.tri(variable.states)[:, 1:], np.eye(variable.states)[:, 1:-1]])
        candidates, root = with_gap(variable, shapes), np.sqrt(cell_curvatures[span].sum(axis=1, keepdims=True) + 1e-9)
        for _ in range(_STEPS_A_ROUND):
            # Only the part of a candidate that the variable's present features cannot imitate is new.
            known = np.column_stack([np.ones(len(root)), *features])
            novel = candidates - known @ np.linalg.lstsq(known * root, candidates * root, rcond=1e-8)[0]
            gains = _log_bayes_factor(novel.T @ cell_slopes[span], novel.T**2 @ cell_curvatures[span])
            best = int(gains.sum(axis=1).argmax())
            if gains[best].sum() < threshold:
                break
            features.append(candidates[:, [best]])
            found.append(new_term(Kind.STEP, v, variable, shapes[:, [best]]))
    return found


def _interactions(logit: Logit, slopes: np.ndarray, curvatures: np.ndarray) -> list[Term]:
    """Products of two variables' contrasts. The pairs must form a forest, as each variable has one other parent."""
    variables, contrasts = logit.rows.variables, _strongest_contrasts(logit, curvatures.sum(axis=1))
    if len(contrasts) < 2:
        return []
    owners = [v for v, own in contrasts.items() for _ in own.T]
    columns = [column for own in contrasts.values() for column in own.T]
    gains = _product_gains(logit.rows.codes, contrasts, slopes, curvatures)
    gains[np.greater_equal.outer(owners, owners)] = -np.inf
    passed = np.argwhere(gains > math.log(np.isfinite(gains).sum() + 1))

    joined, trees = {term.members for term in logit.terms if term.kind == Kind.PAIR}, UnionFind()
    for pair in joined:
        trees.union(*pair)
    found: dict[tuple[int, int], Term] = {}
    best = 0.0
    for a, b in passed[np.argsort(-gains[tuple(passed.T)], kind="stable")].tolist():
        if gains[a, b] < _ECHO * best or len(found) == _PAIRS_A_ROUND:
            break
        u, v = owners[a], owners[b]
        may_join = trees[u] != trees[v] and variables[u].states * variables[v].states <= MOST_PAIR_CELLS
        if (u, v) not in found and ((u, v) in joined or may_join):
            best = max(best, gains[a, b])
            trees.union(u, v)
            found[u, v] = Term(Kind.PAIR, (u, v), sparse.csr_array(np.outer(columns[a], columns[b]).reshape(-1, 1)))
    return list(found.values())


def _strongest_contrasts(logit: Logit, doubts: np.ndarray) -> dict[int, np.ndarray]:
    """Each variable's `[state or gap, contrast]`. `doubts[row]` is large where the class is still uncertain."""
    variables, effects = logit.rows.variables, logit.effects()
    strengths = {v: own.strength(effects[v,]) for v, own in enumerate(variables) if own.states > 1}
    chosen, room = {}, _MOST_CONTRASTS / math.sqrt(logit.outcomes.shape[1])
    parts = int(np.clip(room / max(len(strengths), 1), _FEWEST_PARTS, _MOST_PARTS))
    for v in sorted(strengths, key=lambda v: -strengths[v]):
        doubt = np.bincount(logit.rows.codes[v], doubts)[: variables[v].states]
        in_doubt = variables[v]._replace(totals=np.pad(doubt, (0, variables[v].states - len(doubt))))
        steps = [term.features.toarray()[:-1] for term in logit.terms if term.kind == Kind.STEP and v in term.members]
        # About their means among the doubtful rows, a product has little in common with its factors.
        chosen[v] = with_gap(in_doubt, np.hstack([_contrasts(variables[v], in_doubt, parts), *steps]))
        if (room := room - chosen[v].shape[1]) <= 0:
            break
    return chosen


def _contrasts(variable: Variable, in_doubt: Variable, parts: int) -> np.ndarray:
    """`[state, contrast]`: each common state against the others, or else the trend and some steps."""
    groups = variable._replace(totals=variable.shares + in_doubt.shares).groups(parts)[:, None]
    if variable.states == 2:
        return 1.0 * groups
    if variable.positions is None:
        return 1.0 * (groups == np.unique(groups))
    return np.column_stack([trend(variable) / 2, groups >= np.unique(groups)[1:]])  # halved to a step's deviation


def _product_gains(
    codes: np.ndarray, contrasts: dict[int, np.ndarray], slopes: np.ndarray, curvatures: np.ndarray
) -> np.ndarray:
    """`[contrast, contrast]`: the log Bayes factor of their product."""
    count, narrow = sum(own.shape[1] for own in contrasts.values()), np.float32
    slope, curvature = np.zeros((2, slopes.shape[1], count, count))
    for start in range(0, len(slopes), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        values = np.hstack([own.astype(narrow)[codes[v, part]] for v, own in contrasts.items()])
        for k in range(len(slope)):
            slope[k] += values.T @ (values * slopes[part, k, None].astype(narrow))
            squares = values**2 * np.sqrt(curvatures[part, k, None]).astype(narrow)
            curvature[k] += squares.T @ squares
    return np.asarray(_log_bayes_factor(slope, curvature).sum(axis=0))
