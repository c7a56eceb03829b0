"""Heaviest spanning trees and forests.

A forest is a list of each variable's parent, or -1. A weight of -inf is no edge.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.matrices import grow_spanning_forest

_OUTSIDE = -1  # the group from which every root takes its arc


def spanning_forest(weights: np.ndarray, order: np.ndarray) -> list[int]:
    """The heaviest forest of undirected edges on the variables in `order`, which settles ties (Prim, 1957)."""
    links = np.full(len(weights), -1)
    grow_spanning_forest(weights, order.copy(), np.full(len(order), -np.inf), links)
    return list(links.tolist())


def branching(incoming: np.ndarray, root_weights: np.ndarray) -> list[int]:
    """The heaviest forest of arcs. `incoming[child, parent]` weighs an arc, and a root earns its `root_weights`.

    This is the algorithm of Chu and Liu (1965) and Edmonds ("Optimum branchings", 1967). Each variable takes its best
    arc. Where those form a cycle, the cycle becomes one group, which takes its best arc in turn. Following one path of
    best arcs at a time, as in Tarjan's "Finding optimum branchings" (1977), keeps the time quadratic.
    """
    groups = _Groups(incoming, root_weights)
    for start in range(len(incoming)):
        group, path = start, list[int]()
        while group != _OUTSIDE and group not in groups.entries:
            path.append(group)
            group = groups.take_best_arc(group)
            if group in path:
                first = path.index(group)
                group, path = groups.merge(path[first:]), path[:first]
    return groups.links()


class _Offers(NamedTuple):
    """The best arc into a group from each variable and, last, from outside, which would make its head a root."""

    weights: np.ndarray  # [variables + 1]
    heads: np.ndarray  # [variables + 1]: the variable in the group at which the arc ends


class _Groups:
    """Nested groups of variables. The first are the variables themselves, and each merged cycle adds one."""

    def __init__(self, incoming: np.ndarray, root_weights: np.ndarray) -> None:
        self._size = size = len(incoming)
        self._offers = {
            v: _Offers(np.append(incoming[v], root_weights[v]), np.full(size + 1, v, np.int32)) for v in range(size)
        }
        self._outermost = np.append(np.arange(size), _OUTSIDE)  # the group that each arc's tail is now in
        self._merged_into: dict[int, int] = {}
        self._count = size
        self.entries: dict[int, tuple[int, int]] = {}  # the (tail, head) of the arc that each group took

    def take_best_arc(self, group: int) -> int:
        """Returns the group that the arc comes from."""
        offers = self._offers[group]
        tail = int(offers.weights.argmax())
        self.entries[group] = tail, int(offers.heads[tail])
        return int(self._outermost[tail])

    def merge(self, cycle: list[int]) -> int:
        """Make one group of a cycle. An arc into it weighs what it gains over the arc that it would replace."""
        merged, self._count = self._count, self._count + 1
        best = _Offers(np.full(self._size + 1, -np.inf), self._offers[cycle[-1]].heads)
        for member in reversed(cycle):
            offers = self._offers.pop(member)
            gains = offers.weights - offers.weights.max()
            best = _Offers(np.maximum(gains, best.weights), np.where(gains > best.weights, offers.heads, best.heads))
            self._merged_into[member] = merged
            self._outermost[self._outermost == member] = merged
        best.weights[self._outermost == merged] = -np.inf
        self._offers[merged] = best
        return merged

    def links(self) -> list[int]:
        """Open the groups, outermost first. A group's arc overrules those of the inner groups that it ends in."""
        links, overruled = [-1] * self._size, set()
        for group in reversed(range(self._count)):
            if group not in overruled:
                tail, head = self.entries[group]
                links[head] = tail if tail < self._size else -1
                inner = head
                while inner != group:
                    overruled.add(inner)
                    inner = self._merged_into[inner]
        return links


def reroot(links: list[int], preference: Sequence[int], can_turn: Callable[[int, int], bool]) -> list[int]:
    """Root each tree at its earliest variable in `preference` that needs only arcs that `can_turn` to be turned."""
    children: list[list[int]] = [[] for _ in links]
    for child, parent in enumerate(links):
        if parent >= 0:
            children[parent].append(child)
    rank, turned = {v: place for place, v in enumerate(preference)}, list(links)
    for root in preference:
        if links[root] < 0:
            _make_root(min(_possible_roots(root, children, can_turn), key=rank.__getitem__), turned)
    return turned


def _possible_roots(root: int, children: list[list[int]], can_turn: Callable[[int, int], bool]) -> Iterator[int]:
    """The variables whose whole path from `root` can be turned round."""
    waiting = [root]
    while waiting:
        v = waiting.pop()
        yield v
        waiting += [child for child in children[v] if can_turn(v, child)]


def _make_root(v: int, links: list[int]) -> None:
    """Turn round each arc between v and its tree's root."""
    new_parent = -1
    while v >= 0:
        old_parent = links[v]
        links[v] = new_parent
        new_parent, v = v, old_parent
