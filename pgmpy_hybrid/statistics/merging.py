"""Merge a table's equal rows. That changes no count, and spares the passes over their copies."""

from __future__ import annotations

from ..runtime.workers import Workers
from .keys import Repeats, content_keys, salts_of
from .spread import SpreadTable
from .spread_keys import SpreadKeys
from .table import Table, build_table

_FEWEST_REPEATS = 3  # of the average row. Rows with weights are slower to count
_MOST_ROWS = 1 << 20  # distinct ones, which bounds what a cluster sends


def merged(table: Table, workers: Workers) -> Table:
    """A table in memory with each distinct row once, or `table` itself where too few of its rows recur."""
    most = min(table.rows // _FEWEST_REPEATS, _MOST_ROWS)
    if isinstance(table, SpreadTable):
        keys = SpreadKeys(table, salts_of(table))
        repeats = keys.lowest(most + 1)
        if len(repeats.keys) > most:
            return table
        codes = keys.codes(repeats.keys)
    else:
        repeats, examples = Repeats.of(content_keys(table, workers), table.weights)
        if len(repeats.keys) > most:
            return table
        codes = table.codes.take(examples, axis=1)[table.columns]
    in_units = build_table(codes, table.states[:-1], table.widths[:-1], repeats.units * 1.0, workers)
    return in_units._replace(unit=table.unit)
