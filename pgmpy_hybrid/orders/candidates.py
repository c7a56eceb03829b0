"""Which variables stage 9 considers as each variable's parents.

Keeping a few candidates for each variable, and choosing them again from the graph as it improves, is the idea of the
sparse candidate algorithm (Friedman, Nachman and Pe'er 1999).
"""

from __future__ import annotations

from itertools import permutations

import numpy as np

from ..graph.dag import Family, Parents, without_parent
from ..graph.matrices import marked
from ..statistics.counting import padded
from .associates import associate_arcs
from .families import BARRED_SCORE, first_of_each
from .gains import ArcGains
from .options import GUESSED_CANDIDATES, MAX_CANDIDATES, Options

# These matter where tables are nearly deterministic, and a true parent is hidden among look-alikes. There, lower values
# of the first three gave longer descriptions. Higher ones of the last five mostly cost time.
POOL = 24  # associates that are tried in place of a parent, at effort 1
STRONGEST = 5  # associates that are candidates from the start
LONE_PARENTS = 3  # associates that are tried in a pair with each of the pool, at effort 1
LOOK_ALIKES = 4  # associates of a parent that are tried in its place
NEW_CANDIDATES = 3  # admitted for a family each time that it changes
NEW_REPLACEMENTS = 2  # admitted for each base
# Parents that matter only together, as in an exclusive or, are no associates. Small problems can try them all.
PAIR_BUDGET = 2000  # families


class Candidates:
    """Admits candidate arcs to `options`, from the marginal associations and from the graph as it changes."""

    def __init__(self, options: Options, gains: ArcGains, effort: float) -> None:
        self._options, self._gains, self._constraints = options, gains, gains.families.constraints
        self._pool = gains.associates.strongest(self._constraints.allowed, round(POOL * effort))
        self._lone_parents = max(round(LONE_PARENTS * effort), round(effort * PAIR_BUDGET / self._constraints.size**2))
        # Where the budget covers every pair of parents, every variable is a candidate from the start.
        self.are_all = self._constraints.size - 1 <= min(self._lone_parents, MAX_CANDIDATES)
        self._widened: set[Family] = set()
        self._screened: set[tuple[Family, int]] = set()

    def admit_strongest(self) -> None:
        if self.are_all:
            self._options.admit(associate_arcs(self._pool))
            return
        strongest = associate_arcs(self._pool[:, :STRONGEST])
        self._options.admit(strongest)
        self._admit_guesses([(v, p) for p, v in strongest])

    def widen(self, parents: Parents, doubtful: np.ndarray) -> list[Family]:
        """Admit whatever could improve the families that are new, even where it would close a cycle today.

        Replacing parents costs the most, so that is only tried for `doubtful` children.
        Return the families that are worth extending by the candidates.
        """
        changed = [v for v, members in enumerate(parents) if (v, members) not in self._widened]
        if not changed or self.are_all:
            return []
        self._widened.update(enumerate(parents))
        self._admit_relatives(parents, changed)
        self._admit_additions(parents, changed)
        bases = self._bases_to_screen(parents, [v for v in changed if doubtful[v]])
        if bases:
            self._admit_replacements(list(bases), list(bases.values()))
        return list(bases)

    def _admit_guesses(self, pairs: list[tuple[int, int]]) -> None:
        information = self._gains.associates.information.data
        self._options.admit(sorted(pairs, key=information.__getitem__, reverse=True), GUESSED_CANDIDATES)

    def _admit_relatives(self, parents: Parents, changed: list[int]) -> None:
        """To turn an arc round, the child must become a candidate of its parent, and so must its other parents."""
        turned = [(v, p) for v in changed for p in parents[v]]
        spouses = [pair for v in changed for pair in permutations(parents[v], 2)]
        self._admit_guesses(turned + spouses)

    def _admit_additions(self, parents: Parents, changed: list[int]) -> None:
        """Each child's best new parents, even if they gain nothing today: they may once others have gone."""
        children, extras, gains = self._gains.shortlisted_additions(parents)
        has_changed = np.zeros(len(parents), bool)
        has_changed[changed] = True
        possible = (has_changed[children] & (gains > BARRED_SCORE / 2)).nonzero()[0]
        best = possible[first_of_each(children[possible], gains[possible], NEW_CANDIDATES)]
        self._options.admit(zip(extras[best].tolist(), children[best].tolist(), strict=True))

    def _bases_to_screen(self, parents: Parents, changed: list[int]) -> dict[Family, int]:
        """Each of the strongest associates alone, and each family less one parent, unless screened before.

        With each comes the parent that was left out, or else the child.
        """
        bases: dict[Family, int] = {}
        for v, lone in zip(changed, self._pool[changed, : self._lone_parents].tolist(), strict=True):
            required = self._constraints.required[v]
            if not required:
                bases |= {(v, (p,)): v for p in lone if p >= 0}
            if len(parents[v]) > 1:
                bases |= {(v, without_parent(parents[v], p)): p for p in parents[v] if p not in required}
        bases = dict(item for item in bases.items() if item not in self._screened)
        self._screened.update(bases.items())
        return bases

    def _admit_replacements(self, bases: list[Family], left_out: list[int]) -> None:
        """Try the pool beside each base, and admit the parents of the families that do best.

        A wrong parent often stands in for a true one that says little alone, so its look-alikes are tried too.
        """
        options = self._options
        children, members = np.array([v for v, _ in bases]), padded([found for _, found in bases])
        look_alikes = np.where((children != left_out)[:, None], self._pool[left_out, :LOOK_ALIKES], -1)
        pool = np.concatenate([self._pool[children], look_alikes], axis=1)
        # Where a base is made of candidates, the search will itself try the other candidates.
        is_option = options.are_candidates(children, members).all(axis=1, keepdims=True)
        owners, slots = marked((pool >= 0) & ~(options.are_candidates(children, pool) & is_option))
        extras = pool[owners, slots]
        gains = options.families.extend(children, members, owners, extras, on_a_guess=True).gains
        gaining = (gains > self._gains.tolerance).nonzero()[0]
        best = gaining[first_of_each(owners[gaining], gains[gaining], NEW_REPLACEMENTS)]
        found = zip(owners[best].tolist(), extras[best].tolist(), strict=True)
        options.admit([(p, bases[i][0]) for i, extra in found for p in (*bases[i][1], extra)])
