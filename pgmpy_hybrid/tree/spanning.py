"""Heaviest spanning trees and forests.

A forest is a list of each variable's parent, or -1. A weight of -inf is no edge.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..kernels.matrices import grow_spanning_forest


def spanning_forest(weights: np.ndarray, order: np.ndarray) -> list[int]:
    """The heaviest forest of undirected edges on the variables in `order`, which settles ties."""
    links = np.full(len(weights), -1)
    grow_spanning_forest(weights, order.copy(), np.full(len(order), -np.inf), links)
    return list(links.tolist())


def branching(incoming: np.ndarray, root_weights: np.ndarray) -> list[int]:
    """The heaviest forest of arcs, by Edmonds' algorithm. `incoming[child, parent]` weighs an arc.

    A variable earns `root_weights` for having no parent. Each takes its best arc. Where those form a cycle, the cycle
    becomes one group, and an arc into it weighs what it gains over the arc that it would replace.
    """
    size = len(incoming)
    outside = size  # the parent of every root
    offers = {v: (np.append(incoming[v], root_weights[v]), np.full(size + 1, v, np.int32)) for v in range(size)}
    group_of, merged_into = np.append(np.arange(size), -1), [-1] * size
    entries: dict[int, tuple[int, int]] = {}
    for start in range(size):
        group, path = start, dict[int, float]()
        while group >= 0 and group not in entries:
            weights, targets = offers[group]
            source = int(weights.argmax())
            entries[group], path[group] = (source, int(targets[source])), weights[source]
            group = int(group_of[source])
            if group in path:
                cycle, best, best_targets = len(merged_into), np.full(size + 1, -np.inf), targets
                merged_into.append(-1)
                while group in path:
                    member, replaced = path.popitem()
                    weights, targets = offers.pop(member)
                    better = weights - replaced > best
                    best, best_targets = (
                        np.where(better, weights - replaced, best),
                        np.where(better, targets, best_targets),
                    )
                    merged_into[member] = group_of[group_of == member] = cycle
                best[group_of == cycle] = -np.inf
                offers[cycle], group = (best, best_targets), cycle
    links, overruled = [-1] * size, set()
    for group in reversed(range(len(merged_into))):
        if group not in overruled:
            source, inner = entries[group]
            links[inner] = -1 if source == outside else source
            while inner != group:
                overruled.add(inner)
                inner = merged_into[inner]
    return links


def reroot(links: list[int], preference: Sequence[int], can_turn: Callable[[int, int], bool]) -> list[int]:
    """Root each tree at its earliest variable in `preference` that needs only arcs that `can_turn` to be turned."""
    children: list[list[int]] = [[] for _ in links]
    for child, parent in enumerate(links):
        if parent >= 0:
            children[parent].append(child)
    rank, result = {v: place for place, v in enumerate(preference)}, list(links)
    for top in preference:
        if links[top] < 0:
            possible = [top]
            for v in possible:
                possible += [child for child in children[v] if can_turn(v, child)]
            v, parent = min(possible, key=rank.__getitem__), -1
            while v >= 0:
                result[v], parent, v = parent, v, links[v]
    return result
