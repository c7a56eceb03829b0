"""Score families on the known values alone, so that no filled value counts as evidence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..scores.counted import CountedScore
from ..statistics.counting import padded, requests


def known_scores(score: CountedScore, children: Sequence[int], parents: Sequence[Sequence[int]]) -> np.ndarray:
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
