"""How much of a table is mere copies of its rows, as a doubled file or a careless join leaves?

A copy adds no evidence, yet to a score it looks like dependence among all the columns at once. Repeats are also normal,
so none is dropped. Instead we look at the rows that a Chow-Liu tree finds so unlikely that chance would seldom repeat
them, and work out the design effect of their repeats (Kish 1965). The method is ours.
"""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from ..kernels.repeats import scale_by_tree
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..scores.priors import PSEUDO_STEPS
from ..statistics.information import pair_matrix
from ..statistics.keys import KeyedRows, Repeats, salts_of, sample_keys
from ..statistics.sample import Sample
from ..statistics.spread import SpreadTable
from ..statistics.spread_keys import SpreadKeys
from ..statistics.table import Table
from ..statistics.thinning import Excerpt, is_tall
from .spanning import spanning_forest

_FEWEST_PATTERNS = 8  # fewer distinct rows say nothing about copies
_SURE_PATTERNS = 20  # the counts of fewer can share a factor by design, as in a textbook's table
_MAX_FACTOR = 10  # a larger common factor is a unit, as in counts rounded to hundreds
_FEWEST_REPEATS = 2  # one may be a coincidence
_THIN = 0.6  # the rarest rows of clean samples have well under this much of an even share of the repeats
_THIN_BY_LUCK = 0.07  # so that none of four repeats in the rarer half is too few
# Repeats must be this many times what the tree expects. A mistaken discount does harm only if it is heavy.
_MILD_MARGIN, _HEAVY_MARGIN = 3, 20
_MILD_EXCESS = 1.5  # a little over what doubling every row, or drawing rows with replacement, gives
_FEWEST_SINGLES = 0.1  # with this share of rows met once, a discount leaves nearly an observation a distinct row
_MANY_PATTERNS = 500  # and this many distinct rows are enough to learn from, whatever made them recur
_FEWEST_HALVED = 200  # the rarer half of fewer distinct rows says too little about the table
_MAX_COPIES = 4  # times the median; a row that is far more common than that is a real cluster
_AMOUNT_STEPS = 3000  # about how many values an amount's rounding tells apart
_PAIR_CELLS = 1_048_573  # a prime, so that no pairs of states share a count systematically


class _Patterns(NamedTuple):
    """Arrays with an entry for each distinct row."""

    sizes: np.ndarray  # its observations
    alone: np.ndarray  # what they would add to a count's variance if none were a copy
    repeated: np.ndarray  # is there more than one?
    expected: np.ndarray  # how many observations chance would make equal to it

    def are_rarest(self, share: float) -> np.ndarray:
        place = int(share * (len(self.expected) - 1))
        return np.asarray(self.expected <= np.partition(self.expected, place)[place])

    def rarest(self, share: float) -> _Patterns:
        rare = self.are_rarest(share).nonzero()[0]
        return _Patterns(*(field[rare] for field in self))


def excerpt_of(sample: Sample, workers: Workers, ranks: np.ndarray | None = None) -> Excerpt | None:
    """None for a table that is not tall. For `ranks`, see `salts_of`."""
    if isinstance(sample.table, SpreadTable):
        return Excerpt(SpreadKeys(sample.table, salts_of(sample.table, ranks)), workers)
    if not is_tall(sample.table.rows):
        return None
    keys = sample_keys(sample, workers, salts_of(sample.table, ranks))
    return Excerpt(KeyedRows(sample.table, keys, workers), workers)


def row_worth(
    sample: Sample,
    weight_kind: str | None,
    workers: Workers,
    information: np.ndarray | None = None,
    excerpt: Excerpt | None = None,
) -> float:
    """The share of an independent observation that each of the table's is worth: 1/2 if every row is there twice.

    A tall table is judged by its excerpt. Pass that, or the pairs' mutual information, if they are at hand.
    """
    if weight_kind == "counts":  # the caller vouches for every observation
        return 1.0
    if sample.worth is not None:
        return sample.worth
    table, excerpt = sample.table, excerpt or excerpt_of(sample, workers)
    if excerpt is None:
        repeats, examples = Repeats.of(sample_keys(sample, workers), table.weights)
    else:
        repeats, examples = excerpt.repeats, np.arange(len(excerpt.repeats.keys))
    # A survey weight is one respondent, whatever its size. A count is that many.
    whole, copies, patterns = table.unit == 1, repeats.units, len(repeats.keys)
    alone, repeated = (copies * 1.0, copies > 1) if whole else (repeats.squares * table.unit**2, repeats.rows > 1)
    if patterns < _FEWEST_PATTERNS or np.count_nonzero(repeated) < _FEWEST_REPEATS:
        return 1.0
    is_lookup = patterns <= table.widths.max() and table.sample_size > _MAX_COPIES * patterns
    if is_lookup:  # each pattern is one common state of some column, which a tree fitted to the others never meets
        return 1.0
    if excerpt is None:
        information = pair_matrix(table, workers, Progress()).values if information is None else information
        fitted, chances = table, _chances(table, information, examples, copies)
    else:
        fitted = excerpt.stand_in()
        units = fitted.weights if fitted.weights.size else np.ones(fitted.rows, np.int64)
        chances = _chances(fitted, excerpt.pairs.values, np.arange(fitted.rows), units)[:patterns]
    for v, amount in sample.amounts.items():  # a known amount must also match within its range
        values_a_range = max(1.0, min(math.exp(amount.entropy), _AMOUNT_STEPS) / table.states[v])
        chances[fitted.column(v)[examples] < table.states[v]] /= values_a_range
    found = _Patterns(copies * table.unit, alone, repeated, chances * table.sample_size)
    # All rows give the better estimate, but where common ones repeat by chance, only the rarer half gives any.
    effect = _design_effect(found) if patterns >= _SURE_PATTERNS else 1.0
    if effect == 1 and patterns >= _FEWEST_HALVED:
        effect = _design_effect(found.rarest(0.5))
    worth = 1 / max(effect, _common_factor(copies) if whole else 1)
    # Whole steps let scores use their look-up tables, where that loses little.
    return math.floor(worth * PSEUDO_STEPS + 1e-9) / PSEUDO_STEPS if worth > 1 / 4 else worth


def _chances(table: Table, information: np.ndarray, examples: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """The probability of each distinct row, under the tree fitted to the other rows."""
    chances, pairs = np.ones(len(examples)), np.empty(min(int(table.widths.max()) ** 2, _PAIR_CELLS), np.int64)
    links = np.array(spanning_forest(information, np.arange(table.variables)))
    parents = np.where(links >= 0, links, table.nothing)
    scale_by_tree(table, parents, examples.view(np.uint64), copies, pairs, chances)  # unsigned places index faster
    return chances


def _design_effect(patterns: _Patterns) -> float:
    """By how much copies inflate the variance of a count, or 1 where these rows' repeats may well be natural."""
    if np.count_nonzero(patterns.repeated) < _FEWEST_REPEATS:
        return 1.0
    copies = patterns.sizes**2 / patterns.alone
    capped = np.minimum(copies, _MAX_COPIES * _median(copies))
    kept = capped / copies
    independent = _sum(patterns.alone * kept)
    excess = _sum(patterns.alone * kept * (capped - 1)) / independent
    by_chance = _sum(patterns.sizes * kept * patterns.expected) / independent
    is_mild = excess - by_chance <= _MILD_EXCESS
    margin = _MILD_MARGIN if is_mild else _HEAVY_MARGIN
    if excess <= margin * by_chance or any(_thin_out(patterns, share) for share in (0.2, 0.5)):
        return 1.0
    if is_mild:
        return 1 + excess
    # A few patterns that recur many times may be all that a rule allows, as in a truth table, which a tree misses.
    could_be_copies = (
        len(copies) >= _MANY_PATTERNS or np.mean(~patterns.repeated) >= _FEWEST_SINGLES or _is_unnatural(copies)
    )
    return 1 + excess if could_be_copies else 1.0


def _median(values: np.ndarray) -> float:
    """On short arrays, NumPy's takes several times as long."""
    ascending = np.sort(values)
    return float(ascending[len(values) // 2] + ascending[(len(values) - 1) // 2]) / 2


def _sum(values: np.ndarray) -> float:
    """The same for any order of the rows."""
    return float(np.sort(values).sum())


def _thin_out(patterns: _Patterns, share: float) -> bool:
    """Do repeats thin out among the rarest rows? Natural ones do, but copies strike all rows alike."""
    rare = patterns.are_rarest(share)
    found, repeats = np.count_nonzero(patterns.repeated & rare), np.count_nonzero(patterns.repeated)
    even = np.count_nonzero(rare) / len(rare)
    return bool(found < _THIN * even * repeats and bdtr(found, repeats, even) < _THIN_BY_LUCK)


def _is_unnatural(copies: np.ndarray) -> bool:
    """Could no random sample give these counts?

    Whatever the distribution, the numbers of rows met k - 1, k and k + 1 times have n(k)² < 2 n(k - 1) n(k + 1) in
    expectation, since each is a mixture of Poisson terms. Three is added to each neighbour to allow for luck.
    """
    met = Counter(np.rint(copies).tolist())
    return any(k > 1 and rows**2 > 4 * (met[k - 1] + 3) * (met[k + 1] + 3) for k, rows in met.items())


def _common_factor(copies: np.ndarray) -> int:
    """Narrow tables have no rare rows, but there a doubled file shows in counts that vary and yet are all even."""
    factor = int(np.gcd.reduce(copies))
    most = _MAX_FACTOR if len(copies) >= _SURE_PATTERNS else 2 * (copies.min() == 2)  # only a small table, doubled
    return factor if factor <= most and copies.min() < copies.max() else 1
