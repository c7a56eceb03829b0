"""The search over orders of the variables, which stages 6 and 9 share.

Given an order, each variable simply takes its best parent set that lies wholly before it, and no cycle can arise
(Teyssier and Koller 2005). One move of a variable can so reverse a whole chain or undo a collider. Our own part is that
parent sets are scored lazily: those that the annealer most often fell back on are the ones that get extended.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Family, Parents, ancestors_first, arcs, without_parent
from ..runtime.workers import Workers
from ..scores.base import Score
from .annealing import Annealer, cooling_schedules
from .families import GUESSED_CANDIDATES, Families, first_of_each
from .regions import adopt_better_regions

FIRST_LEVELS = 2  # parents in the sets that are scored unasked. Two is the least that shows a collider


class Pace(NamedTuple):
    """How much work one round does."""

    runs: int  # of the annealer
    beam: int  # parent sets of each variable that are extended


class OrderSearch:
    """A graph, and all the families that have been scored in trying to improve it.

    The caller decides which arcs may be tried, by admitting them to `families`.
    """

    def __init__(self, score: Score, constraints: Constraints, random: np.random.Generator, workers: Workers) -> None:
        self.score, self.constraints, self._random, self._workers = score, constraints, random, workers
        self._forget()

    def _forget(self) -> None:
        self.families = Families(self.score, self.constraints)
        self.parents: Parents = []
        self._present = np.empty(0, np.int64)  # [variable]: the id of its family in `parents`
        self._beam = np.empty(0, np.int64)  # ids of further families to extend in the next round
        self._visited = self._visits = np.empty(0, np.int64)  # ids that the last round fell back on, and how often
        self._shrunk: set[Family] = set()  # families that were scored less each parent

    def within(self, constraints: Constraints) -> OrderSearch:
        """A new search, under other constraints."""
        return OrderSearch(self.score, constraints, self._random, self._workers)

    def move_to(self, parents: Parents) -> None:
        """Go on from this graph, whose arcs may now be tried both ways."""
        if parents == self.parents:
            return
        self.families.admit(arcs(parents))
        if not all(self.families.holds(*family) for family in enumerate(parents)):
            self._forget()  # some variable had no room for another candidate
            self.families.admit(arcs(parents))
        self.families.admit(((child, parent) for parent, child in arcs(parents)), GUESSED_CANDIDATES)
        self.parents, self._present = list(parents), self.families.add(list(enumerate(parents)))

    def score_small_families(self, pace: Pace) -> None:
        """Give each variable sets to fall back on: every single candidate, and pairs around the best of them."""
        self._beam = self.families.add(list(enumerate(self.constraints.required)))
        for _ in range(FIRST_LEVELS):
            self._beam = self.families.best_of(self.families.extend(self._beam), pace.beam)

    def improve(self, pace: Pace, doubtful: np.ndarray | None = None) -> float:
        """One round: score more families, anneal, and adopt what is better. Return the nats gained.

        The families that the last round fell back on are extended only for `doubtful` children, by default all.
        """
        self._score_subsets()
        self._score_supersets(pace.beam, doubtful)
        order = ancestors_first(self.parents, self._random.permutation(self.constraints.size).tolist())[0]
        schedules = cooling_schedules(pace.runs, float(self.score.rows.mean()))
        results, self._visited, self._visits = Annealer(self.families).run(
            order, schedules, self._random, self._workers
        )
        self.parents = list(self.parents)  # the caller may hold the old list
        return sum(
            adopt_better_regions(self._present, self.parents, result, self.families, self.score.tolerance)
            for result in results
        )

    def _score_subsets(self) -> None:
        """An arc can only turn round if its child has a family without it."""
        new = [family for family in enumerate(self.parents) if family not in self._shrunk]
        self._shrunk.update(new)
        required = self.constraints.required
        subsets = self.families.add(
            [(v, without_parent(members, p)) for v, members in new for p in members if p not in required[v]]
        )
        self._beam = np.union1d(self._beam, subsets)

    def _score_supersets(self, beam: int, doubtful: np.ndarray | None) -> None:
        """Extend the present families, the beam, and those that the last round most often fell back on."""
        families = self.families
        unfinished = families.untried(self._visited) > 0
        if doubtful is not None:
            unfinished &= doubtful[families.children[self._visited]]
        visited, visits = self._visited[unfinished], self._visits[unfinished]
        most_visited = visited[first_of_each(families.children[visited], visits, beam)]
        families.extend(np.unique(np.concatenate([self._present, self._beam, most_visited])))
        self._beam = self._beam[:0]
