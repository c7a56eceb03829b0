"""The same rows, with other codes for some variables."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..runtime.workers import Workers
from .parts import Part
from .spread import SpreadTable
from .table import Table, build_table, new_codes


def recoded(table: Table, columns: Mapping[int, tuple[np.ndarray, int]], workers: Workers) -> Table:
    """`columns[v]` has the codes and the number of states of a variable, which may be a new one after the others."""
    if not columns:
        return table
    size = max(table.variables, max(columns) + 1)
    codes, states = new_codes(size, table.rows), np.empty(size, np.int64)
    for v in range(size):
        codes[v], states[v] = columns[v] if v in columns else (table.column(v), table.states[v])
    return build_table(codes, states, states + (codes[:-1].max(axis=1) == states), table.frequencies, workers)


def renumbered(table: Table, places: Mapping[int, np.ndarray], workers: Workers) -> Table:
    """`places[v][code]` is the new code. The last is a gap's, and so the new number of states."""
    if not isinstance(table, SpreadTable) or not places:
        return recoded(table, {v: (own[table.column(v)], int(own[-1])) for v, own in places.items()}, workers)
    states = table.states.copy()
    states[list(places)] = [own[-1] for own in places.values()]
    return table.recoded(_renumbered_part, states[:-1], (states + table.widths - table.states)[:-1], places)


def _renumbered_part(part: Part, states: np.ndarray, widths: np.ndarray, places: Mapping[int, np.ndarray]) -> Part:
    return part.recoded({v: own[part.table.column(v)] for v, own in places.items()}, states, widths)
