"""Turn labelled questions into codes for the engine, and its answers into pandas objects."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import means_missing
from ..data.frames import as_frame, column_arrays
from ..data.schema import Encoded
from ..data.weights import WEIGHT_COLUMN
from ..graph.layout import starts_of
from ..runtime.arguments import listing, warn
from ..runtime.workers import Workers
from .cpds import Snapshot
from .engine import Engine


def label_index(labels: Sequence[Hashable], name: Hashable = None) -> pd.Index:
    """An index of these very objects: tuples are not levels, and 1 beside 2.5 is not 1.0."""
    types = set(map(type, labels))
    if types == {str}:
        return _text_index(tuple(labels)).rename(name)
    return pd.Index(labels, dtype=object if len(types) > 1 else None, name=name, tupleize_cols=False)


@lru_cache(maxsize=1024)
def _text_index(labels: tuple[str, ...]) -> pd.Index:
    """pandas takes longer to make one than a small question takes to answer."""
    return pd.Index(labels)


def marginals(net: Snapshot, engine: Engine, targets: list[int], evidence: Any, do: Any) -> dict[Hashable, pd.Series]:
    observed, intervened = read_states(net, evidence, "evidence"), read_states(net, do, "do")
    if both := [net.schema.labels[v] for v in observed if v in intervened]:
        raise ValueError(f"{listing(both)} cannot be in both evidence and do.")
    solution = engine.solve(one_row(net, observed | intervened), targets, intervened=list(intervened))
    if solution.log_likelihoods[0] == -np.inf:
        verdict = "was too rare for the sampler to meet, or is impossible" if engine.sampled_rows else "is impossible"
        raise ValueError(f"The evidence {dict(evidence)} {verdict}: the network gives it probability zero.")
    starts, answers = starts_of(net.structure.states[targets]), {}
    for v, start, end in zip(targets, starts, starts[1:], strict=False):
        label, index = net.schema.labels[v], label_index(net.schema.states[v], net.schema.labels[v])
        answers[label] = pd.Series(solution.marginals[0, start:end], index, name="probability")
    warn_if_sampled(engine)
    return answers


def one_row(net: Snapshot, known: dict[int, int]) -> np.ndarray:
    codes = net.structure.states.astype(np.uint16)[:, None]
    for v, code in known.items():
        codes[v] = code
    return codes


def read_states(net: Snapshot, given: Any, argument: str) -> dict[int, int]:
    """A dict from label to state, or a row of a table. Its gaps are left out."""
    if given is None:
        return {}
    if not isinstance(given, Mapping | pd.Series):
        raise TypeError(f"{argument} must be a dict from variable to state; got {type(given).__name__}.")
    codes = {}
    for label, state in given.items():
        v = net.id_of(label, argument)
        is_gap = means_missing(state) and net.schema.code_of(label, state) is None
        if not net.is_ignored(v) and not (is_gap and argument == "evidence"):
            codes[v] = net.code_of(v, state, argument)
            _warn_of_new_labels(net, {label: [state]})
    return codes


def read_rows(net: Snapshot, data: Any, workers: Workers, fate: str) -> tuple[pd.DataFrame, Encoded]:
    """`fate` says, for the warning, what becomes of values that are no states."""
    frame = as_frame(data, may_be_empty=True)
    # A misspelt column would otherwise be taken for a missing one, and its evidence lost.
    if strange := [label for label in frame.columns if label not in net.schema.ids and label != WEIGHT_COLUMN]:
        raise ValueError(
            f"data has the columns {listing(strange)}, which are not in the model. Drop or rename them. "
            f"Its variables are {listing(net.schema.labels)}."
        )
    ignored = {label: v for label, v in net.schema.ids.items() if net.is_ignored(v)}
    used = frame.iloc[:, [label not in ignored for label in frame.columns]] if ignored else frame
    encoded = net.schema.encode(used, workers)
    encoded.codes[list(ignored.values())] = 0
    if encoded.unseen:
        named = "; ".join(f"{label!r} has {listing(values)}" for label, values in encoded.unseen.items())
        warn(f"Some values are not among the network's states, and {fate}: {named}.")
    _warn_of_new_labels(net, column_arrays(frame, [label for label in frame.columns if label in net.schema.ranges]))
    return frame, encoded


def _warn_of_new_labels(net: Snapshot, columns: Mapping[Hashable, Any]) -> None:
    ranges = net.schema.ranges
    found = {label: ranges[label].new_labels(values) for label, values in columns.items() if label in ranges}
    if named := "; ".join(f"{label!r} has {listing(values)}" for label, values in found.items() if values):
        warn(f"Some numbers act as labels, and new ones are read as the next lower one, or the lowest: {named}.")


def transformed(net: Snapshot, frame: pd.DataFrame, codes: np.ndarray) -> pd.DataFrame:
    """The frame with each variable's column as a categorical of its states."""
    columns = {}
    for place, (label, column) in enumerate(frame.items()):
        columns[place] = column.array
        if (v := net.schema.ids.get(label)) is not None:
            states = label_index(net.schema.states[v])
            signed = np.where(codes[v] < len(states), codes[v].astype(np.int32), -1)
            columns[place] = pd.Categorical.from_codes(signed, states, ordered=label in net.schema.ranges)
    return pd.DataFrame(columns, frame.index).set_axis(frame.columns, axis=1)


def named_states(net: Snapshot, given: Any, argument: str) -> dict[Hashable, Hashable]:
    """`read_states`, for pgmpy."""
    return {net.schema.labels[v]: net.schema.states[v][code] for v, code in read_states(net, given, argument).items()}


def absent_variables(net: Snapshot, frame: pd.DataFrame) -> list[int]:
    present = set(frame.columns)
    return [v for v, label in enumerate(net.schema.labels) if label not in present and not net.is_ignored(v)]


def unseen_cells(frame: pd.DataFrame, encoded: Encoded, label: Hashable) -> np.ndarray:
    """`[row]`: whether the column holds a value that is neither a state nor a gap."""
    if label not in encoded.unseen:
        return np.zeros(len(frame), bool)
    return np.asarray(frame.iloc[:, frame.columns.tolist().index(label)].isin(encoded.unseen[label]))


def probabilities(net: Snapshot, engine: Engine, frame: pd.DataFrame, codes: np.ndarray) -> pd.DataFrame:
    if not (targets := absent_variables(net, frame)):
        raise ValueError("No variable missing in data. Drop the columns that you want probabilities for.")
    solution = engine.solve(codes, targets)
    refuse_impossible(frame, solution.log_likelihoods == -np.inf)
    warn_if_sampled(engine)
    names = [f"{net.schema.labels[v]}_{state}" for v in targets for state in net.schema.states[v]]
    return pd.DataFrame(solution.marginals, frame.index, names, copy=False)


def refuse_impossible(frame: pd.DataFrame, impossible: np.ndarray) -> None:
    if impossible.any():
        raise ValueError(
            f"The rows {listing(frame.index[impossible])} are impossible: the network gives them probability zero. "
            "Drop them, or fit the tables with fit_parameters, which leaves no zeros."
        )


def warn_if_sampled(engine: Engine, of_likelihoods: bool = False) -> None:
    if not engine.sampled_rows:
        return
    spread = 1 / engine.fewest_effective_draws
    error = math.sqrt(max(spread - 1 / engine.draws, 0)) if of_likelihoods else math.sqrt(spread) / 2
    what = "log-likelihood" if of_likelihoods else "probability"
    warn(
        f"Exact inference would pass max_cells, so {engine.sampled_rows:,} answer(s) were sampled, with "
        f"{engine.draws:,} seeded draws each. The standard error of a {what} is up to about {error:.2g}."
    )
