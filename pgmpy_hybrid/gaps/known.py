"""Score families on the known values alone, so that no filled value counts as evidence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..graph.dag import Parents, arcs, without_parent
from ..runtime.workers import Workers
from ..scores.base import Score
from ..scores.counted import CountedScore
from ..scores.mixed import MixedScore
from ..statistics.counting import arc_requests, padded, requests
from ..statistics.information import dependence
from ..statistics.regression import without_extras
from ..statistics.table import Table

# Where this share of the rows holds a whole family, they alone decide on its arcs.
_DECISIVE_SHARE = 0.5


def known_scores(
    score: CountedScore | MixedScore, children: Sequence[int], parents: Sequence[Sequence[int]]
) -> np.ndarray:
    """Each child's score alone, plus what each of its parents adds in turn, the most useful first.

    A parent's gain is measured on the rows that hold it, the child and the parents before it. So all graphs describe
    the same values, and a weak parent with many gaps does not cost a strong one its rows. Without gaps, the gains add
    up to the family's usual score.
    """
    totals = score.families(children, [()] * len(children))
    taken: list[list[int]] = [[] for _ in children]
    waiting = {family: list(members) for family, members in enumerate(parents) if members}
    while waiting:
        sizes = [len(members) for members in waiting.values()]
        batch = requests(
            children=np.array([children[family] for family in waiting]),
            parents=padded([taken[family] for family in waiting]),
            extras=np.concatenate(list(waiting.values())),
            owners=np.arange(len(waiting)).repeat(sizes),
        )
        for family, gains in zip(waiting, np.split(score.gains(batch), batch.starts[1:-1]), strict=True):
            totals[family] += gains.max()
            taken[family].append(waiting[family].pop(int(gains.argmax())))
        waiting = {family: members for family, members in waiting.items() if members}
    return totals


def supported_arcs(
    parents: Parents, required: Parents, table: Table, known: CountedScore | MixedScore, filled: Score, workers: Workers
) -> Parents:
    """Drop the arcs that the known values speak against, the worst of each family first.

    Filled values bring chance dependences of their own. Where few rows hold a whole family, the filled ones, which
    draw on the other rows too, can outweigh them.
    """
    while True:
        batch, found = arc_requests(parents), arcs(parents)
        gains = known.gains(batch)
        few_rows = dependence(table, batch, workers).rows < _DECISIVE_SHARE * table.sample_size
        without = filled.extended(without_extras(batch, filled.nothing))
        gains += few_rows * np.maximum(filled.extended(batch) - without, 0)
        worst = {}
        for i in np.argsort(-gains, kind="stable").tolist():
            if gains[i] < 0 and found[i][0] not in required[found[i][1]]:
                worst[found[i][1]] = found[i][0]
        if not worst:
            return parents
        parents = [without_parent(members, worst.get(child, -1)) for child, members in enumerate(parents)]
