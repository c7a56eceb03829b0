"""The smaller kernels against naive twins."""

from collections import Counter
from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from scipy.special import xlogy
from scipy.stats import hypergeom

from pgmpy_hybrid.graph.layout import layout_of
from pgmpy_hybrid.kernels.chance import expected_joint_terms
from pgmpy_hybrid.kernels.gibbs import DrawScratch, resample
from pgmpy_hybrid.kernels.jit import kernel
from pgmpy_hybrid.kernels.neighbours import rank_neighbours
from pgmpy_hybrid.kernels.scalars import columns_in, greater, lesser
from pgmpy_hybrid.orders.families import first_of_each
from pgmpy_hybrid.statistics.information import symmetric
from pgmpy_hybrid.statistics.keys import Repeats
from pgmpy_hybrid.tree.spanning import branching, spanning_forest

seeds = pytest.mark.parametrize("seed", range(6))


def test_mirror_and_sum():
    upper = np.random.default_rng(0).random((75, 75))
    expected = np.triu(upper, 1) + np.triu(upper, 1).T
    values, sums = symmetric(upper)
    assert (values == expected).all()
    assert sums / 2**32 == pytest.approx(expected.sum(axis=1))


@seeds
def test_spanning_forest_matches_networkx(seed):
    r = np.random.default_rng(seed)
    weights = symmetric(np.where(r.random((30, 30)) < 0.08, r.random((30, 30)), -1.0)).values
    links = spanning_forest(np.where(weights > 0, weights, -np.inf), r.permutation(30))
    expected = nx.maximum_spanning_tree(nx.from_numpy_array(weights * (weights > 0)))
    assert {frozenset((p, v)) for v, p in enumerate(links) if p >= 0} == set(map(frozenset, expected.edges))


@seeds
def test_branching_matches_networkx(seed):
    r = np.random.default_rng(seed)
    weights = symmetric(r.random((25, 25))).values * (r.random((25, 25)) < 0.5)
    links = branching(np.where(weights.T > 0, weights.T, -np.inf), np.zeros(25))
    expected = nx.maximum_branching(nx.from_numpy_array(weights, create_using=nx.DiGraph))
    assert nx.is_branching(nx.DiGraph((p, v) for v, p in enumerate(links) if p >= 0))
    assert sum(weights[p, v] for v, p in enumerate(links) if p >= 0) == pytest.approx(expected.size("weight"))


@seeds
def test_rank_neighbours(seed):
    r = np.random.default_rng(seed)
    adjacent, information = symmetric(r.random((12, 12))).values > 0.75, symmetric(r.random((12, 12))).values
    x, y = np.array(list(permutations(range(12), 2))).T.copy()
    found = np.full((len(x), 4), -1)
    rank_neighbours(adjacent, information, x, y, np.empty(5), found)
    for a, b, row in zip(x, y, found, strict=True):
        near = [z for z in range(12) if z not in (a, b) and (adjacent[a, z] or adjacent[b, z])]
        near.sort(key=lambda z: -min(information[a, z], information[b, z]))
        assert row.tolist() == [*near, -1, -1, -1, -1][:4]


@pytest.mark.parametrize("a", [0, 1, 40, 499, 500])
def test_expected_joint_terms(a):
    others, found, n = np.array([0.0, 1, 77, 480, 500]), np.empty(5), np.arange(501)
    expected_joint_terms(float(a), others, 500.0, xlogy(n[:30], n[:30]), found)
    assert found == pytest.approx([hypergeom(500, a, int(b)).pmf(n) @ xlogy(n, n) for b in others])


def test_gibbs_draws_follow_the_markov_blanket():
    prior, given = np.array([0.2, 0.5, 0.3]), np.array([[0.9, 0.1], [0.4, 0.6], [0.05, 0.95]])
    codes = np.ones((2, 40_000), np.uint16)
    holes = np.column_stack([np.zeros(40_000), np.arange(40_000)]).astype(np.uint32)
    weights, scratch = np.arange(40_000) % 7, DrawScratch(np.empty(3), np.empty(3, np.int64), np.zeros(9, np.int64))
    resample(layout_of([(), (0,)], [3, 2]), np.append(prior, given), codes, weights, holes, 5, scratch)
    moved = np.bincount(codes[0], weights) - [0, weights.sum(), 0]
    assert scratch.changes.tolist() == [*moved, 0, moved[0], 0, moved[1], 0, moved[2]]
    assert np.bincount(codes[0]) / 40_000 == pytest.approx(prior * given[:, 1] / (prior @ given[:, 1]), abs=0.01)
    assert (codes[1] == 1).all()


def shuffle_cells(source, places, target):
    for i in range(len(places)):
        a, b, c = places[i, 0], places[i, 1], places[i, 2]
        target[c, np.uint8(a)] = source[np.uint64(a), b, -1]
        target[-1][b] = source[a][b, c]


@pytest.mark.parametrize(("dtype", "step"), [(float, 1), (np.uint16, 1), (bool, 1), (float, 2)])
def test_kernels_index_as_numpy_does(dtype, step):
    r = np.random.default_rng(0)
    source, places = r.integers(0, 3, (4, 5, 6 * step)).astype(dtype)[..., ::step], r.integers((0, -5, -6), 4, (40, 3))
    found, expected = np.zeros((2, 7, 9))
    kernel(shuffle_cells)(source, places, found)
    shuffle_cells(source, places, expected)
    assert expected.any() and (found == expected).all()


def test_scalars_match_python_s():
    both = kernel(lambda a, b, matrix: (lesser(a, b), greater(a, b), lesser(a, 2), columns_in(matrix)))
    for a, b in (-3, 5), (5, -3), (0.5, -1), (np.uint16(40_000), np.int64(-1)):
        assert both(a, b, np.empty((2, 7))) == (min(a, b), max(a, b), min(a, 2), 7)


@seeds
def test_first_of_each_matches_a_stable_sort(seed):
    r = np.random.default_rng(seed)
    groups, priority = np.sort(r.integers(1 + 2 * seed, size=10 * seed)), r.integers(5, size=10 * seed) * 1.0
    ranked = sorted(range(len(groups)), key=lambda i: -priority[i])
    for count in 0, 1, 3, 100:
        expected = [i for group in sorted(set(groups)) for i in [i for i in ranked if groups[i] == group][:count]]
        assert first_of_each(groups, priority, count).tolist() == expected


@pytest.mark.parametrize("rows", [0, 1, 255, 256, 5000])
def test_repeats_match_a_counter(rows):
    r = np.random.default_rng(rows)
    keys = r.choice(r.integers(2**64, size=1 + rows, dtype=np.uint64), rows)
    repeats, examples = Repeats.of(keys, np.empty(0, np.int64))
    assert list(zip(repeats.keys.tolist(), repeats.rows.tolist(), strict=True)) == list(Counter(keys.tolist()).items())
    assert (keys[examples] == repeats.keys).all()
