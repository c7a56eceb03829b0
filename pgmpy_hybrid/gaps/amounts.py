"""Fill the gaps of smooth measurements, once their ranges are filled, by predictive mean matching (Little 1988).

Each gap takes the value of a known row that the variable's likely neighbours predict about equally.
"""

from __future__ import annotations

import numpy as np

from ..measurements.neighbours import predictors
from ..statistics.moments import Amount, correlate, features_of, picked
from ..statistics.sample import Sample

_SWEEPS = 5  # the ranges have already placed each value roughly
_DONORS = 4  # on each side of a gap's prediction


def content_order(sample: Sample) -> np.ndarray:
    """An order of the rows that their amounts decide, so that draws do not depend on the order given."""
    keys, random = np.zeros(sample.table.rows, np.int64), np.random.default_rng(0)
    for v in sorted(sample.amounts):
        keys += np.abs(sample.amounts[v].normal).astype(np.int64) * random.integers(2**32)
    return np.argsort(keys, kind="stable")


def fill_amounts(sample: Sample, gaps: dict[int, np.ndarray], worth: float) -> None:
    """`sample.table` is complete. Its amounts, whose missing rows `gaps` marks, are filled in place."""
    table, random = sample.table, np.random.default_rng(0)
    for v, missing in gaps.items():
        spread_ranges = table.column(v) + random.random(table.rows)  # so a donor is any row of the same range
        _borrow(sample.amounts[v], missing, spread_ranges, random)
    blocks = [features_of(table, sample.amounts, v) for v in range(table.variables)]
    for _ in range(_SWEEPS if gaps else 0):
        found = correlate(blocks, table)
        for v, missing in gaps.items():
            known_rows = table.sample_size * worth * np.mean(~missing)
            told = predictors(found.matrix, found.of(v)[:1], known_rows, barred=found.of(v))
            prediction = random.random(table.rows)
            if len(told):
                design = np.vstack([picked(blocks, found, told)(slice(None)), np.ones(table.rows)]).T
                known = design[~missing]
                slopes = np.linalg.lstsq(known.T @ known, known.T @ sample.amounts[v].line[~missing], rcond=None)[0]
                prediction = prediction + np.rint(design @ slopes)  # the draw settles ties
            _borrow(sample.amounts[v], missing, prediction, random)


def _borrow(amount: Amount, missing: np.ndarray, prediction: np.ndarray, random: np.random.Generator) -> None:
    known = np.flatnonzero(~missing)
    known = known[np.argsort(prediction[known], kind="stable")]
    places = prediction[known].searchsorted(prediction[missing]) + random.integers(-_DONORS, _DONORS, missing.sum())
    donors = known[np.clip(places, 0, len(known) - 1)]
    amount.line[missing], amount.normal[missing] = amount.line[donors], amount.normal[donors]
