"""The rows that the classifier is trained on. It goes over them hundreds of times, so their number is bounded."""

from __future__ import annotations

import numpy as np

from ..data.dataset import Dataset
from ..partitions.dataset import SpreadDataset
from ..partitions.drawing import distinct_rows, drawn_rows

# With so many rows, a thousand coefficients cost about 0.001 to 0.004 nats a row for not having seen more.
_FEWEST_ROWS, _MOST_ROWS = 125_000, 500_000
_MOST_CELLS = 1 << 24  # training takes about 30 bytes for each


def bounded(dataset: Dataset) -> tuple[Dataset, np.ndarray]:
    """The training rows, and the share of each class that they hold. The class is the last variable.

    Where there are too many distinct rows, the common classes are sampled and the rare ones kept whole.
    """
    table, the_class = dataset.table, len(dataset.labels) - 1
    most, totals = int(np.clip(_MOST_CELLS // table.variables, _FEWEST_ROWS, _MOST_ROWS)), table.state_totals(the_class)
    if table.rows <= most and not isinstance(dataset, SpreadDataset):
        return dataset, np.ones(len(totals))
    if distinct := distinct_rows(dataset, most):
        return distinct, np.ones(len(totals))
    shares = np.minimum(_quota(totals, most) / totals, 1)
    drawn = drawn_rows(dataset, most, (the_class, shares))
    drawn.table = drawn.table.discounted(min(1.0, table.sample_size / most))  # survey weights may be worth fewer rows
    return drawn, shares


def _quota(totals: np.ndarray, most: int) -> float:
    """The rows of a class beyond which it is sampled, so that there are `most` in all."""
    ascending = np.sort(totals)
    smaller = ascending.cumsum() - ascending
    return float(((most - smaller) / np.arange(len(totals), 0, -1)).max())
