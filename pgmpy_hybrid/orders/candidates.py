"""Which variables stage 9 considers as each variable's parents.

Keeping a few candidates for each variable, and choosing them again from the graph as it improves, is the idea of the
sparse candidate algorithm (Friedman, Nachman and Pe'er 1999).
"""

from __future__ import annotations

from itertools import compress, permutations

import numpy as np

from ..graph.dag import Family, Parents, without_parent
from ..statistics.counting import padded
from .associates import associate_arcs, strongest_associates
from .families import GUESSED_CANDIDATES, Families, first_of_each
from .gains import ArcGains

# These matter where tables are nearly deterministic, and a true parent is hidden among look-alikes. There, lower values
# of the first three gave longer descriptions. Higher ones of the last four mostly cost time.
POOL = 24  # associates that are tried in place of a parent, at effort 1
STRONGEST = 5  # associates that are candidates from the start
LONE_PARENTS = 3  # associates that are tried in a pair with each of the pool, at effort 1
NEW_CANDIDATES = 3  # admitted for a family each time that it changes
NEW_REPLACEMENTS = 2  # admitted for each base
# Parents that matter only together, as in an exclusive or, are no associates. Small problems can try them all.
PAIR_BUDGET = 2000  # families


class Candidates:
    """Admits candidate arcs to `families`, from the marginal associations and from the graph as it changes."""

    def __init__(self, families: Families, information: np.ndarray, gains: ArcGains, effort: float) -> None:
        self._families, self._gains, self._information = families, gains, information
        self._score, self._constraints = gains.score, gains.constraints
        self._pool = strongest_associates(information, self._score, self._constraints.allowed, round(POOL * effort))
        self._lone_parents = max(round(LONE_PARENTS * effort), round(effort * PAIR_BUDGET / self._constraints.size**2))
        self._widened: set[Family] = set()
        self._screened: set[Family] = set()

    def admit_strongest(self) -> None:
        strongest = associate_arcs(self._pool[:, :STRONGEST])
        self._families.admit(strongest)
        self._admit_guesses([(v, p) for p, v in strongest])

    def widen(self, parents: Parents, doubtful: np.ndarray) -> None:
        """Admit whatever could improve the families that are new, even where it would close a cycle today.

        Replacing parents costs the most, so that is only tried for `doubtful` children, unless the problem is small.
        """
        changed = [v for v, members in enumerate(parents) if (v, members) not in self._widened]
        if changed:
            self._widened.update(enumerate(parents))
            self._admit_relatives(parents, changed)
            self._admit_additions(parents, changed)
            screened = changed if self._lone_parents >= len(parents) - 1 else [v for v in changed if doubtful[v]]
            self._admit_replacements(self._bases_to_screen(parents, screened))

    def _admit_guesses(self, pairs: list[tuple[int, int]]) -> None:
        self._families.admit(sorted(pairs, key=lambda arc: -self._information.item(arc)), GUESSED_CANDIDATES)

    def _admit_relatives(self, parents: Parents, changed: list[int]) -> None:
        """To turn an arc round, the child must become a candidate of its parent, and so must its other parents."""
        turned = [(v, p) for v in changed for p in parents[v]]
        spouses = [pair for v in changed for pair in permutations(parents[v], 2)]
        self._admit_guesses(turned + spouses)

    def _admit_additions(self, parents: Parents, changed: list[int]) -> None:
        """Each child's best new parents, even if they gain nothing today: they may once others have gone."""
        gains = self._gains.shortlisted_additions(parents)[changed]
        for _ in range(NEW_CANDIDATES):
            rows, best = np.arange(len(changed)), gains.argmax(axis=1)
            possible = gains[rows, best] > -np.inf
            self._families.admit(compress(zip(best.tolist(), changed, strict=True), possible))
            gains[rows, best] = -np.inf

    def _bases_to_screen(self, parents: Parents, changed: list[int]) -> list[Family]:
        """Each family less one parent, and each of the strongest associates alone, unless screened before."""
        constraints, bases = self._constraints, []
        for v in changed:
            required = constraints.required[v]
            bases += [(v, without_parent(parents[v], p)) for p in parents[v] if p not in required]
            if not required:
                lone = self._pool[v, : self._lone_parents].tolist()
                bases += [(v, (p,)) for p in lone if p >= 0 and constraints.fits(v, (p,))]
        bases = [base for base in dict.fromkeys(bases) if base[1] and base not in self._screened]
        self._screened.update(bases)
        return bases

    def _admit_replacements(self, bases: list[Family]) -> None:
        """Try the pool beside each base, and admit the families that do best."""
        if not bases:
            return
        families = self._families
        families.extend(families.add(bases))
        children, members = np.array([v for v, _ in bases]), padded([found for _, found in bases])
        pool = np.sort(self._pool[children])
        # Where a base is made of candidates, `extend` has just tried the other candidates.
        extended = np.array([families.holds(*base) for base in bases])
        candidates = families.candidates[children, : families.candidate_counts.max()]
        wanted = (pool >= 0) & ~_among(pool, members) & ~(_among(pool, candidates) & extended[:, None])
        wanted &= self._constraints.permits_extras(children, members, pool)
        wanted &= self._score.promising.admits_extras(children, members, pool)
        gains = self._score.extension_gains(children, members, pool, wanted)

        owners, slots = np.nonzero(gains > self._score.tolerance)
        best = first_of_each(owners, gains[owners, slots], NEW_REPLACEMENTS)
        found = zip(owners[best].tolist(), pool[owners, slots][best].tolist(), strict=True)
        better = [(bases[i][0], (*bases[i][1], extra)) for i, extra in found]
        families.admit([(p, v) for v, members in better for p in members])
        families.add(better)


def _among(values: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """`[i, j]`: is `values[i, j]` in `sets[i]`?"""
    return np.asarray((values[:, :, None] == sets[:, None, :]).any(axis=2))
