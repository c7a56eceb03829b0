"""Fill the gaps of rows that are spread over parts: a sample gives the graph, and each part draws from its tables."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..gaps.amounts import fill_amounts
from ..gaps.completion import filled_states
from ..gaps.imputation import split_rows, split_scale
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.probabilities import posterior
from ..statistics.counts import counts_of_families
from ..statistics.moments import Amount
from ..statistics.parts import Part
from ..statistics.sample import Sample
from ..statistics.spread import SpreadTable
from ..statistics.table import build_table
from .em import ALWAYS_EXACT_CELLS, DRAWS
from .engine import Engine
from .tables import Structure, joined

_MOST_COPIES = 64  # of one heavy row, so that no part outgrows its worker
_SPLIT_UNIT = 2.0**-16  # of an observation: the copies' weights are rounded to this
_DONORS = 200  # rows of the sample that hold each measurement. They join each part, which may have none of its own


class _Recipe(NamedTuple):
    structure: Structure
    values: np.ndarray  # [cell]: the tables
    observations: float  # that a unit of weight counts for, or 0 where there are no weights
    donors: Sample | None  # None leaves the amounts out


def filled(sample: Sample, worth: float, workers: Workers, progress: Progress) -> Sample:
    """`worth` is that of the rows of `sample.drawn`.

    The first draws only correct the sample's tables by all rows, or its errors would show as dependence among them.
    """
    table, drawn = sample.table, sample.drawn
    assert isinstance(table, SpreadTable) and drawn is not None
    imputer = filled_states(drawn.table, worth, workers, progress)
    parents = imputer.parents
    structure, states = Structure(parents, table.states[:-1].tolist()), table.states[:-1]
    observations = table.unit * split_scale(table) * table.weights.size
    unit = _SPLIT_UNIT if observations else 1.0

    def draw(counts: list[np.ndarray], donors: Sample | None) -> SpreadTable:
        progress.stage("missing values", 0.3)
        recipe = _Recipe(structure, joined(posterior(counts).tables), observations, donors)
        return SpreadTable.of(table.map(_filled_part, recipe), states, states, unit)

    counts = counts_of_families(draw(imputer.sweep(parents, imputer.sweeps), None), parents)
    rows = [drawn.rows_with([v]) for v in drawn.amounts]
    rows = [own[:: max(1, len(own) // _DONORS)] for own in rows]
    return Sample(draw(counts, drawn.take(np.unique(np.concatenate(rows)), workers) if rows else None), sample.amounts)


def _filled_part(part: Part, recipe: _Recipe) -> Part:
    rows, units = np.arange(part.table.rows), None
    if recipe.observations:
        rows, weights = split_rows(part.units * recipe.observations, _MOST_COPIES)
        units = np.maximum(np.rint(weights / _SPLIT_UNIT), 1)
    pieces = [Sample(part.table, part.amounts).take(rows, Workers()), *filter(None, [recipe.donors])]
    codes = np.hstack([piece.table.codes[piece.table.columns] for piece in pieces])
    states = recipe.structure.states
    gaps = codes[:-1] == states[:, None]
    if len(gappy := np.flatnonzero(gaps.any(axis=0))):
        engine = Engine(recipe.structure, recipe.values, Workers(), Progress(), ALWAYS_EXACT_CELLS, DRAWS)
        seeds = np.random.default_rng(part.number).integers(2**64, size=len(gappy), dtype=np.uint64)
        codes[:-1, gappy] = engine.choose(codes[:-1, gappy], list(range(len(states))), seeds).codes
    amounts = {}
    if recipe.donors:
        for v, own in part.amounts.items():
            line, normal = (np.concatenate([piece.amounts[v][field] for piece in pieces]) for field in (0, 1))
            amounts[v] = Amount(line, normal, own.entropy)
        together = Sample(build_table(codes, states, states, None, Workers()), amounts)
        fill_amounts(together, {v: gaps[v] for v in sorted(amounts) if gaps[v].any()}, 1.0)
    own_rows = np.arange(len(rows))
    table = build_table(codes.take(own_rows, axis=1), states, states, units, Workers())
    return Part(part.number, table, amounts={v: amount.take(own_rows) for v, amount in amounts.items()})
