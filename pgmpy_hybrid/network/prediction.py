"""Fill in a table: first its missing columns, with the gaps summed out, and then the gaps.

A measurement gets its expected value, given what the row holds.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..data.ranges import Ranges
from ..data.schema import Encoded
from ..graph.layout import starts_of
from .answers import absent_variables, label_index, refuse_impossible, unseen_cells, warn_if_sampled
from .cpds import Snapshot
from .engine import Engine

_MEAN_CELLS = 1 << 22  # of the probabilities that are held at a time
_DAY = 86_400


def predictions(
    net: Snapshot, engine: Engine, frame: pd.DataFrame, encoded: Encoded, random: np.random.Generator | None
) -> pd.DataFrame | None:
    """The most probable states or, with `random`, drawn ones. None where nothing is missing."""
    codes, states, labels = encoded.codes, net.structure.states, net.schema.labels
    absent, given = absent_variables(net, frame), frame.columns.tolist()
    unknown = {v: codes[v] == states[v] for v in map(net.schema.ids.get, given) if v is not None}
    gaps = {v: rows & ~unseen_cells(frame, encoded, labels[v]) for v, rows in unknown.items()}
    gaps = {v: rows for v, rows in gaps.items() if rows.any()}
    if not absent and not gaps:
        return None
    columns = [column for _, column in frame.items()]
    # A column that holds the names of ranges is filled with names.
    ranges = {v: net.schema.ranges[labels[v]] for v in (*absent, *gaps) if labels[v] in net.schema.ranges}
    ranges = {
        v: own for v, own in ranges.items() if v not in gaps or not _has_names(columns[given.index(labels[v])], own)
    }
    averaged = {v: own for v, own in ranges.items() if random is None and not own.are_labels}
    chosen, chosen_gaps = ([v for v in variables if v not in averaged] for variables in (absent, gaps))
    engine.share = 1 / (bool(averaged) + bool(chosen) + bool(chosen_gaps))
    numbers = _means(engine, frame, codes, averaged) if averaged else {}
    if chosen:
        _fill(engine, frame, codes, chosen, random, jointly=len(chosen) > 1)
    if chosen_gaps:
        _fill(engine, frame, codes, chosen_gaps, random, jointly=False)
    warn_if_sampled(engine)

    def values(v: int, rows: np.ndarray | slice) -> pd.Index:
        if v not in ranges:
            return label_index(net.schema.states[v]).take(codes[v, rows])
        return _raw_values(ranges[v], numbers[v][rows] if v in numbers else np.take(ranges[v].means, codes[v, rows]))

    for v, rows in gaps.items():
        place = given.index(labels[v])
        columns[place] = _filled(columns[place], rows, values(v, rows), v in ranges)
    columns += [pd.Series(values(v, slice(None)), frame.index) for v in absent]
    result = pd.DataFrame({place: column.array for place, column in enumerate(columns)}, frame.index)
    return result.set_axis(label_index([*given, *(labels[v] for v in absent)]), axis=1)


def _has_names(column: pd.Series, ranges: Ranges) -> bool:
    may_have = column.dtype.kind == "O" and not ranges.are_labels
    return may_have and bool(column.isin([name for name in ranges.names if "_" in name]).any())


def _means(engine: Engine, frame: pd.DataFrame, codes: np.ndarray, ranges: dict[int, Ranges]) -> dict[int, np.ndarray]:
    """`[row]` for each of these measurements."""
    starts, share = starts_of([len(own.names) for own in ranges.values()]), engine.share
    means, impossible = {v: np.empty(len(frame)) for v in ranges}, np.empty(len(frame), bool)
    step = max(1, _MEAN_CELLS // starts[-1])
    for first in range(0, len(frame), step):
        rows = slice(first, first + step)
        engine.share = share * min(step, len(frame) - first) / len(frame)
        solution = engine.solve(codes[:, rows], list(ranges))
        impossible[rows] = solution.log_likelihoods == -np.inf
        for (v, own), chances in zip(ranges.items(), np.split(solution.marginals, starts[1:-1], axis=1), strict=True):
            means[v][rows] = chances @ own.means
    engine.share = share
    refuse_impossible(frame, impossible)
    return means


def _raw_values(ranges: Ranges, numbers: np.ndarray) -> pd.Index:
    values = pd.Index(ranges.scale.values(numbers))
    if ranges.scale.kind == "number":
        is_whole = ranges.are_labels and all(mean.is_integer() and abs(mean) < 2**53 for mean in ranges.means)
        return values.astype(np.int64) if is_whole else values
    if ranges.are_labels:
        return values
    # A finer unit than the spread calls for is only clutter.
    spread, are_plain_dates = np.ptp(ranges.means), ranges.scale.kind == "date" and not ranges.scale.timezone
    if are_plain_dates and spread > 14 * _DAY:
        return values.round("D")
    return pd.Index(ranges.scale.values(np.rint(numbers))) if spread > 3600 else values


def _fill(
    engine: Engine,
    frame: pd.DataFrame,
    codes: np.ndarray,
    targets: list[int],
    random: np.random.Generator | None,
    jointly: bool,
) -> None:
    """Write the targets' choice into `codes`. Unless `jointly`, a row too large for that gets each one's own best."""
    seeds = None if random is None else random.integers(2**64, size=len(frame), dtype=np.uint64)
    choice = engine.choose(codes, targets, seeds)
    if (large := np.flatnonzero(choice.too_large)).size:
        if jointly:
            raise ValueError(
                f"The most probable joint state of the {len(targets)} missing columns needs more than max_cells for "
                f"{len(large):,} rows. Use predict_probability, which gives each column's own probabilities, or "
                "stochastic=True, or raise the network's max_cells."
            )
        solution, starts = engine.solve(codes[:, large], targets), starts_of(engine.structure.states[targets])
        choice.impossible[large] = solution.log_likelihoods == -np.inf
        choice.codes[:, large] = [own.argmax(axis=1) for own in np.split(solution.marginals, starts[1:-1], axis=1)]
    refuse_impossible(frame, choice.impossible)
    codes[targets] = choice.codes


def _filled(column: pd.Series, gaps: np.ndarray, found: pd.Index, is_measured: bool) -> pd.Series:
    """The column with these values in its gaps, and of its own type if that can hold them."""
    if is_measured and column.dtype.kind in "fiumM" and column.notna().any():
        if column.dtype.kind in "iu":
            found = pd.Index(np.rint(found))
        elif column.dtype.kind == "M" and found.tz is not None and getattr(column.dtype, "tz", None) is None:
            found = found.tz_localize(None)
        array = column.array.copy()
        array[gaps] = pd.Series(found).astype(column.dtype).array
        return pd.Series(array, column.index)
    values = column.to_numpy(object, copy=True)
    values[gaps] = found.to_numpy(object)
    filled = pd.Series(values, column.index, object)
    if isinstance(column.dtype, pd.CategoricalDtype) and filled.isin(column.cat.categories).all():
        return filled.astype(column.dtype)
    return filled.infer_objects()
