"""Bounded samples of a data set, with their measurements. The rows' content decides them, wherever they lie."""

from __future__ import annotations

import numpy as np

from ..data.dataset import Dataset
from ..data.measured import FEW_STATES
from ..runtime.workers import Workers
from ..statistics.keys import salts_of
from ..statistics.spread import as_spread
from ..statistics.spread_keys import SpreadKeys
from ..statistics.table import Table, build_table
from ..statistics.thinning import FEWEST_SAMPLED, even_places

# The least effect that a regression is taken to show earns 60 nats in so many rows, which is far past any doubt.
_MOST_ROWS = 200_000
_MOST_CELLS = 1 << 23  # a measurement's cell takes about 30 bytes on its way to a form


def search_rows(table: Table) -> int:
    return min(table.rows, _MOST_ROWS, max(_MOST_CELLS // table.variables, FEWEST_SAMPLED))


def drawn_rows(dataset: Dataset, count: int, favoured: tuple[int, np.ndarray] | None = None) -> Dataset:
    """So many rows, drawn in proportion to their weights, and without them. For `favoured`, see `SpreadKeys`."""
    keyed = _keyed(dataset, favoured)
    keys = keyed.at(even_places(keyed.total_units, count))
    drawn = _with_rows(dataset, keyed, keys, None)
    # A measurement that is nearly always the same, or missing, must still be one in the sample.
    if thin := [v for v, values in drawn.values.items() if len(np.unique(values)) <= FEW_STATES]:
        return _with_rows(dataset, keyed, np.append(keys, keyed.of_values(thin, FEW_STATES + 1)), None)
    return drawn


def distinct_rows(dataset: Dataset, most: int) -> Dataset | None:
    """Each distinct row once, with the weight of all its copies, unless there are more than `most`."""
    keyed = _keyed(dataset)
    found = keyed.lowest(most + 1)
    return None if len(found.keys) > most else _with_rows(dataset, keyed, found.keys, found.units * dataset.table.unit)


def _keyed(dataset: Dataset, favoured: tuple[int, np.ndarray] | None = None) -> SpreadKeys:
    table = as_spread(dataset.table, dataset.values)
    return SpreadKeys(table, salts_of(table, dataset.label_ranks), favoured)


def _with_rows(dataset: Dataset, keyed: SpreadKeys, keys: np.ndarray, weights: np.ndarray | None) -> Dataset:
    distinct, places = np.unique(keys, return_inverse=True)
    found, table = keyed.rows(distinct), dataset.table
    rows = build_table(found.codes.take(places, axis=1), table.states[:-1], table.widths[:-1], weights, Workers())
    other = Dataset.__new__(Dataset)
    vars(other).update(
        vars(dataset), table=rows, values=dict(zip(dataset.values, found.values[:, places], strict=True))
    )
    return other
