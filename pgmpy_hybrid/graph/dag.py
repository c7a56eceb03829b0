"""Directed acyclic graphs as lists of parent tuples."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

Parents = list[tuple[int, ...]]  # for each child, in ascending order
Family = tuple[int, tuple[int, ...]]  # a child and its parents


def arcs(parents: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    return [(parent, child) for child, members in enumerate(parents) for parent in members]


def from_arcs(size: int, pairs: Iterable[tuple[int, int]]) -> Parents:
    members: list[list[int]] = [[] for _ in range(size)]
    for parent, child in pairs:
        members[child].append(parent)
    return [tuple(sorted(found)) for found in members]


def with_parent(members: tuple[int, ...], parent: int) -> tuple[int, ...]:
    return tuple(sorted((*members, parent)))


def without_parent(members: tuple[int, ...], parent: int) -> tuple[int, ...]:
    return tuple([member for member in members if member != parent])


def ancestors_first(parents: Sequence[Sequence[int]], starts: Iterable[int]) -> tuple[list[int], list[int]]:
    """`starts` and their ancestors in topological order, and a cycle among them, from child to parent, or []."""
    finished: dict[int, bool] = {}
    order: list[int] = []
    for start in starts:
        if start in finished:
            continue
        path, branches, finished[start] = [start], [iter(parents[start])], False
        while path:
            for parent in branches[-1]:
                if parent not in finished:
                    finished[parent] = False
                    path.append(parent)
                    branches.append(iter(parents[parent]))
                    break
                if not finished[parent]:
                    return order, path[path.index(parent) :]
            else:
                finished[path[-1]] = True
                order.append(path.pop())
                branches.pop()
    return order, []


def cycle_arcs(cycle: list[int]) -> list[tuple[int, int]]:
    """The arcs of a cycle that `ancestors_first` found."""
    return list(zip(cycle[1:] + cycle[:1], cycle, strict=True))


def strong_components(parents: Sequence[Sequence[int]]) -> list[int]:
    """`[variable]`: a number that it shares with those on a cycle with it. This is Gabow's method (2000)."""
    size = len(parents)
    components, places = [-1] * size, [-1] * size  # the latter in `waiting`
    waiting: list[int] = []  # the variables that have been reached, and have no component yet
    heads: list[int] = []  # the places at which a component may start
    path = [(-1, iter(range(size)))]
    while path:
        for parent in path[-1][1]:
            if places[parent] < 0:
                places[parent] = len(waiting)
                heads.append(len(waiting))
                waiting.append(parent)
                path.append((parent, iter(parents[parent])))
                break
            while components[parent] < 0 and heads[-1] > places[parent]:  # a cycle joins them
                heads.pop()
        else:
            finished = path.pop()[0]
            if path and heads[-1] == places[finished]:
                for member in waiting[heads.pop() :]:
                    components[member] = finished
                del waiting[places[finished] :]
    return components


def topological_order(parents: Sequence[Sequence[int]]) -> list[int]:
    return ancestors_first(parents, range(len(parents)))[0]


class GrowingDag:
    """A DAG that gains arcs, and knows at once whether one variable leads to another."""

    def __init__(self, parents: Parents) -> None:
        self.parents = list(parents)
        self._below = [1 << v for v in range(len(parents))]  # each variable and its descendants, as bits
        for child in reversed(topological_order(parents)):
            for parent in parents[child]:
                self._below[parent] |= self._below[child]

    def leads_to(self, source: int, target: int) -> bool:
        return bool(self._below[source] >> target & 1)

    def add(self, parent: int, child: int) -> None:
        self.parents[child] = with_parent(self.parents[child], parent)
        below, stale = self._below[child], [parent]
        while stale:
            variable = stale.pop()
            if not self.leads_to(variable, child):
                self._below[variable] |= below
                stale.extend(self.parents[variable])
