"""Which variables stage 9 considers as each variable's parents."""

from __future__ import annotations

from itertools import permutations

import numpy as np

from ..graph.dag import Parents, arcs, topological_order, without_parent
from ..statistics.counting import padded, requests
from .families import Families, first_of_each
from .repair import ArcGains

STRONGEST = 5  # associates that are candidates from the start
POOL = 24  # associates that may replace a parent
NEW_CANDIDATES = 3  # taken from one screening, among the variables before a child and again among those after it
NEAR_MISS = 6.0  # nats by which an addition may fall short, since it can pay in another family
PAIR_BUDGET = 2000  # families spent on looking for two parents that only help together
# The most candidates that each kind of evidence may bring a variable to. A hub would fill its 64 with its children.
FEW, SOME, MANY = 12, 20, 56


class Candidates:
    """Admits candidate arcs to `families`, from the marginal associations and from the graph as it changes."""

    def __init__(self, families: Families, information: np.ndarray, gains: ArcGains, effort: float) -> None:
        self._families, self._gains, self._information = families, gains, information
        self._constraints = constraints = gains.constraints
        size = constraints.size
        self._pool = _associates(information, gains, min(size - 1, round(POOL * effort)))
        self._lone_parents = max(round(2 * effort), round(effort * PAIR_BUDGET / size**2))
        self._screened: set[tuple[int, tuple[int, ...]]] = set()

    def seed(self, starts: list[Parents]) -> None:
        families = self._families
        for start in starts:
            families.admit(arcs(start))
        strongest = [(p, v) for v, row in enumerate(self._pool[:, :STRONGEST].tolist()) for p in row]
        families.admit(strongest, MANY)
        families.admit(sorted(((v, p) for p, v in strongest), key=lambda arc: -self._information.item(arc)), FEW)

    def widen(self, parents: Parents, changed: list[int]) -> None:
        """Admit whatever could improve the changed families, even where it would close a cycle today."""
        families = self._families
        related = [(v, p) for v in changed for p in parents[v]]
        related += [pair for v in changed for pair in permutations(parents[v], 2)]
        families.admit(sorted(related, key=lambda arc: -self._information.item(arc)), SOME)
        gains, places = self._gains.additions(parents)[changed], np.argsort(topological_order(parents))
        rows, extras = np.nonzero(gains > -NEAR_MISS)
        children = np.array(changed)[rows]
        best = first_of_each(2 * children + (places[extras] < places[children]), gains[rows, extras], NEW_CANDIDATES)
        additions = list(zip(extras[best].tolist(), children[best].tolist(), strict=True))
        families.admit(additions, MANY)
        families.admit([(v, p) for p, v in additions], FEW)
        self._replace_parents(parents, changed)

    def _replace_parents(self, parents: Parents, changed: list[int]) -> None:
        """Try the pool beside all parents but one, and beside each of the strongest associates alone."""
        constraints, families = self._constraints, self._families
        bases = []
        for v in changed:
            required = constraints.required[v]
            bases += [(v, without_parent(parents[v], p)) for p in parents[v] if p not in required]
            if not required:
                lone = self._pool[v, : self._lone_parents].tolist()
                bases += [(v, (p,)) for p in lone if constraints.allowed[p, v] and constraints.fits(v, (p,))]
        bases = [base for base in dict.fromkeys(bases) if base not in self._screened]
        self._screened.update(bases)
        families.extend(families.add(bases))
        if not (bases := [base for base in bases if base[1]]):
            return
        children, members = np.array([v for v, _ in bases]), padded([found for _, found in bases])
        # `extend` has dealt with the candidates, wherever the base itself is made of candidates.
        dealt_with = np.array([families.holds(*base) for base in bases])[:, None]
        candidates = np.where(dealt_with, families.candidates[children, : families.candidate_counts.max()], -1)
        known = np.concatenate([members, candidates], axis=1)
        pool = np.column_stack([np.sort(self._pool[children]), np.full(len(bases), self._gains.score.nothing)])
        wanted = ~(pool[:, :, None] == known[:, None, :]).any(axis=2)
        wanted[:, :-1] &= constraints.permits_extras(children, members, pool[:, :-1])
        wanted[:, :-1] &= self._gains.score.promising.admits_extras(children, members, pool[:, :-1])
        values = np.full(pool.shape, -np.inf)
        values[wanted] = self._gains.score.extended(requests(children, members, pool[wanted], np.nonzero(wanted)[0]))
        owners, slots = np.nonzero(values > values[:, -1:] + self._gains.score.tolerance)
        best = first_of_each(owners, values[owners, slots], 2)
        found = list(zip(owners[best].tolist(), pool[owners, slots][best].tolist(), strict=True))
        families.admit([(p, bases[i][0]) for i, extra in found for p in (*bases[i][1], extra)], MANY)
        families.add([(bases[i][0], (*bases[i][1], extra)) for i, extra in found])


def _associates(information: np.ndarray, gains: ArcGains, count: int) -> np.ndarray:
    """For each variable, the allowed parents whose association with it is furthest above chance, strongest first."""
    constraints, step = gains.constraints, 1 + (1 << 18) // len(information)
    blocks = []
    for start in range(0, len(information), step):
        part = np.arange(start, min(start + step, len(information)))
        excess = gains.score.rows[part, None] * information[part] - gains.score.chance(part)
        weakness = np.where(constraints.allowed.T[part], -excess, np.inf)
        top = np.argpartition(weakness, count, axis=1)[:, :count]
        blocks.append(np.take_along_axis(top, np.lexsort((top, np.take_along_axis(weakness, top, 1))), 1))
    return np.concatenate(blocks)
