"""The search over orders of the variables, which stages 6 and 9 share.

Given an order, each variable simply takes its best parent set that lies wholly before it, and no cycle can arise
(Teyssier and Koller 2005). One move of a variable can so reverse a whole chain or undo a collider. Our own part is that
parent sets are scored lazily: those that the annealer most often fell back on are the ones that get extended.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..graph.constraints import Constraints
from ..graph.dag import Family, Parents, ancestors_first, arcs, without_parent
from ..runtime.workers import Workers
from .annealing import Annealer, cooling_schedules
from .families import Families, first_of_each
from .options import GUESSED_CANDIDATES, Options
from .plans import Plan
from .regions import adopt_better_regions

RUNS_AT_ONCE = 2  # of the annealer. The first two find most of what six do
AGREEMENT = 1.0  # nats. Runs that end this close to the graph have found it again
IDLE_NATS = 0.02  # a variable. A round that gains less has only traded near-ties


class Pace(NamedTuple):
    """How much work one round does."""

    runs: int  # of the annealer, at most
    beam: int  # parent sets of each variable that are extended
    hasty: bool = False  # end the round once runs gain, since new families then offer more than further runs do


class OrderSearch:
    """A graph, and all the options that have been offered in trying to improve it.

    The caller decides which arcs may be tried, by admitting them to `options`.
    """

    def __init__(
        self, families: Families, constraints: Constraints, plan: Plan, random: np.random.Generator, workers: Workers
    ) -> None:
        self.plan = plan
        self.families, self.constraints, self._random, self._workers = families, constraints, random, workers
        self._forget()

    def _forget(self) -> None:
        self.options = Options(self.families, self.constraints.allowed)
        self.parents: Parents = []
        self._present = np.empty(0, np.int64)  # [variable]: the number of its family in `parents`
        self._beam = self._present  # further families to extend in the next round
        self._visited = self._visits = self._present  # the families that the last round fell back on, and how often
        self._shrunk: set[Family] = set()  # families that were offered less each parent

    def within(self, constraints: Constraints) -> OrderSearch:
        """A new search, under stricter constraints."""
        return OrderSearch(self.families, constraints, self.plan, self._random, self._workers)

    def move_to(self, parents: Parents) -> None:
        """Go on from this graph, whose arcs may now be tried both ways."""
        if parents == self.parents:
            return
        found = arcs(parents)
        self.options.admit(found)
        if len(present := self.options.add(enumerate(parents))) < len(parents):
            self._forget()  # some variable had no room for another candidate
            self.options.admit(found)
            present = self.options.add(enumerate(parents))
        self.options.admit([(child, parent) for parent, child in found], GUESSED_CANDIDATES)
        self.parents, self._present = list(parents), present

    def score_small_families(self, levels: int, beam: int) -> None:
        """Give each variable sets to fall back on: every single candidate, and larger ones around the best `beam`."""
        self._beam = self.options.add(enumerate(self.constraints.required))
        for _ in range(levels):
            self._beam = self.options.best_of(self.options.extend(self._beam), beam)

    def plan_all_pairs(self) -> None:
        """Have the next round extend every single candidate, even one that says nothing alone."""
        self._beam = self.options.add_each_candidate(self.options.add(enumerate(self.constraints.required)))

    def improve(self, pace: Pace, bases: Iterable[Family] = (), doubtful: np.ndarray | None = None) -> float:
        """One round: score more families, anneal, and adopt what is better. Return the nats gained.

        `bases` are extended too. Only the `doubtful` variables, by default all, are moved, and have the families
        extended that the last round fell back on.
        """
        options = self.options
        doubtful = np.ones(self.constraints.size, bool) if doubtful is None else doubtful
        smaller = options.add([*self._subsets(), *bases])
        options.extend(np.concatenate([self._present, smaller, self._beam, self._most_visited(pace.beam, doubtful)]))
        self._beam = self._beam[:0]
        annealer = Annealer(options, doubtful.nonzero()[0])
        gained = self._anneal(annealer, pace)
        self._visited, self._visits = annealer.visited()
        return gained

    def _anneal(self, annealer: Annealer, pace: Pace) -> float:
        """Adopt the better regions of a few runs at a time, until they agree. Return the nats gained."""
        families, size, gained = self.families, self.constraints.size, 0.0
        schedules = cooling_schedules(pace.runs, families.score.mean_rows)
        self.parents = list(self.parents)  # the caller may hold the old list
        for start in range(0, pace.runs, RUNS_AT_ONCE):
            order = ancestors_first(self.parents, self._random.permutation(size).tolist())[0]
            results = annealer.run(order, schedules[start : start + RUNS_AT_ONCE], self._random, self._workers)
            for result in results:
                gained += adopt_better_regions(self._present, self.parents, result, families, families.score.tolerance)
            shortfall = families.scores[self._present].sum() - families.scores[results].sum(axis=1).min()
            is_enough = shortfall < AGREEMENT or (pace.hasty and gained > IDLE_NATS * size)
            if is_enough and self.plan.is_thrifty:
                break
        return gained

    def _subsets(self) -> list[Family]:
        """An arc can only turn round if its child has a family without it."""
        new = [family for family in enumerate(self.parents) if family not in self._shrunk]
        self._shrunk.update(new)
        required = self.constraints.required
        return [(v, without_parent(members, p)) for v, members in new for p in members if p not in required[v]]

    def _most_visited(self, count: int, doubtful: np.ndarray) -> np.ndarray:
        """For each child, the families that the last round most often fell back on, and that can still be extended."""
        if not len(self._visited):
            return self._visited
        children = self.families.children[self._visited]
        unfinished = self.options.can_grow(self._visited) & doubtful[children]
        return self._visited[unfinished][first_of_each(children[unfinished], self._visits[unfinished], count)]
