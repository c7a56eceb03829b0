"""Fill in a table: first its missing columns, with the gaps summed out, and then the gaps."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..data.schema import Encoded
from .answers import absent_variables, label_index, refuse_impossible, unseen_cells, warn_if_sampled
from .cpds import Snapshot
from .engine import Engine
from .tables import starts_of


def predictions(
    net: Snapshot, engine: Engine, frame: pd.DataFrame, encoded: Encoded, random: np.random.Generator | None
) -> pd.DataFrame:
    """The most probable states or, with `random`, drawn ones."""
    codes, states, labels = encoded.codes, net.structure.states, net.schema.labels
    absent, given = absent_variables(net, frame), frame.columns.tolist()
    unknown = {v: codes[v] == states[v] for v in map(net.schema.ids.get, given) if v is not None}
    gaps = {v: rows & ~unseen_cells(frame, encoded, labels[v]) for v, rows in unknown.items()}
    gaps = {v: rows for v, rows in gaps.items() if rows.any()}
    if not absent and not gaps:
        raise ValueError("No variable missing in data. Drop the columns that you want predicted.")
    engine.share = 1 / (bool(absent) + bool(gaps))
    if absent:
        _fill(engine, frame, codes, absent, random, jointly=len(absent) > 1)
    if gaps:
        _fill(engine, frame, codes, list(gaps), random, jointly=False)
    warn_if_sampled(engine)

    columns = [column for _, column in frame.items()]
    for v, rows in gaps.items():
        place = given.index(labels[v])
        columns[place] = _filled(columns[place], rows, net.schema.states[v], codes[v])
    columns += [pd.Series(label_index(net.schema.states[v]).take(codes[v]), frame.index) for v in absent]
    result = pd.DataFrame({place: column.array for place, column in enumerate(columns)}, frame.index)
    return result.set_axis(label_index([*given, *(labels[v] for v in absent)]), axis=1)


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


def _filled(column: pd.Series, gaps: np.ndarray, states: list[Hashable], codes: np.ndarray) -> pd.Series:
    """The column with these states in its gaps, and of its own type if that can hold them."""
    values = column.to_numpy(object, copy=True)
    values[gaps] = label_index(states).to_numpy(object)[codes[gaps]]
    filled = pd.Series(values, column.index, object)
    if isinstance(column.dtype, pd.CategoricalDtype) and filled.isin(column.cat.categories).all():
        return filled.astype(column.dtype)
    return filled.infer_objects()
