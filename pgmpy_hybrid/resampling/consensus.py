"""One DAG from the votes of many equivalence classes."""

from __future__ import annotations

from typing import NamedTuple

from ..graph.constraints import Constraints
from ..graph.dag import GrowingDag, Parents, arcs
from ..graph.partial import PartialGraph


class Votes(NamedTuple):
    """In how many graphs a pair (a, b) is a compelled a -> b, a compelled b -> a, or a reversible edge."""

    forward: float = 0
    backward: float = 0
    reversible: float = 0


def consensus_dag(votes: dict[tuple[int, int], Votes], constraints: Constraints) -> Parents:
    """Direct every edge in `votes`, leaving one out only where the constraints allow neither direction.

    Edges that were mostly compelled one way go first, the surest first. The others are directed so as to make no new
    collider, which directing each by its own majority would not achieve.
    """
    dag = GrowingDag(constraints.required)
    pattern = PartialGraph(constraints.size, [*votes, *arcs(constraints.required)])
    for arc in arcs(constraints.required):
        pattern.direct(*arc)

    def settle(a: int, b: int) -> None:
        if not constraints.permits(dag, a, b):
            a, b = b, a
        if constraints.permits(dag, a, b):
            dag.add(a, b)
        pattern.direct(a, b)

    leaning = [
        ((a, b) if cast.forward >= cast.backward else (b, a), max(cast.forward, cast.backward) > cast.reversible)
        for (a, b), cast in sorted(votes.items(), key=lambda item: -max(item[1].forward, item[1].backward))
    ]
    for (a, b), compelled in leaning:
        if compelled and b in pattern.undirected[a]:
            settle(a, b)
    waiting = [arc for arc, _ in leaning]
    while waiting := [(a, b) for a, b in waiting if b in pattern.undirected[a]]:
        forced = [arc for a, b in waiting for arc in ((a, b), (b, a)) if pattern.compels(*arc)]
        for a, b in forced or waiting[:1]:
            if b in pattern.undirected[a]:
                settle(a, b)
    return dag.parents
