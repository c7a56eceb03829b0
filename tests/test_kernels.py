"""The smaller kernels against naive twins."""

from itertools import permutations
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from samples import random_network, table_of
from scipy.special import xlogy
from scipy.stats import hypergeom

from pgmpy_hybrid.graph.constraints import Constraints
from pgmpy_hybrid.graph.dag import arcs
from pgmpy_hybrid.kernels.chance import expected_joint_terms
from pgmpy_hybrid.kernels.gibbs import DrawScratch, TableLayout, resample
from pgmpy_hybrid.kernels.matrices import rank_neighbours
from pgmpy_hybrid.orders.annealing import Annealer
from pgmpy_hybrid.orders.exact import best_dag
from pgmpy_hybrid.orders.families import Families
from pgmpy_hybrid.orders.regions import adopt_better_regions
from pgmpy_hybrid.scores.counted import CountedScore
from pgmpy_hybrid.statistics.information import symmetric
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
    rank_neighbours(adjacent, information, x, y, np.empty(4), found)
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
    fields = [3, 2], [0, 3, 9], [0, 1, 3], [0, 0, 1], [1, 2, 1], [0, 2, 3], [0, 1, 1], [1, 2, 1]
    codes = np.ones((2, 40_000), np.uint16)
    holes = np.column_stack([np.zeros(40_000), np.arange(40_000)]).astype(np.uint32)
    weights, scratch = np.arange(40_000) % 7, DrawScratch(np.empty(3), np.empty(3, np.int64), np.zeros(9, np.int64))
    resample(TableLayout(*map(np.array, fields)), np.append(prior, given), codes, weights, holes, 5, scratch)
    moved = np.bincount(codes[0], weights) - [0, weights.sum(), 0]
    assert scratch.changes.tolist() == [*moved, 0, moved[0], 0, moved[1], 0, moved[2]]
    assert np.bincount(codes[0]) / 40_000 == pytest.approx(prior * given[:, 1] / (prior @ given[:, 1]), abs=0.01)
    assert (codes[1] == 1).all()


def all_families(seed, workers, size=8):
    frame = random_network(size, 400, seed)[1]
    table = table_of(frame.to_numpy().T, frame.max() + 1)
    score, constraints = CountedScore("map-mdl", table, workers), Constraints.free(table.variables)
    families = Families(score, constraints)
    families.admit(permutations(range(size), 2))
    families.add([(v, ()) for v in range(size)])
    with patch("pgmpy_hybrid.orders.families._USELESS_LOSS", np.inf):
        for _ in range(size):
            families.extend(np.arange(families.count))
    return families, score, constraints


@seeds
def test_families_are_scored_once_and_ranked_without_dominated_sets(seed, workers):
    families, score, _ = all_families(seed, workers)
    ids = range(families.count)
    values = {(int(families.children[i]), families.parents(i)): families.scores[i] for i in ids}
    assert len(values) == families.count == 8 * 2**7
    assert list(values.values()) == score.families(*zip(*values, strict=True)).tolist()
    useful = [
        (v, members)
        for (v, members), value in values.items()
        if all(value > x + 1e-9 for (u, s), x in values.items() if u == v and set(s) < set(members))
    ]
    ranked = [(int(families.children[i]), families.parents(i)) for i in families.ranked()]
    assert ranked == sorted(useful, key=lambda family: (family[0], -values[family]))


@seeds
def test_annealing_gives_dags_whose_best_regions_make_the_optimum(seed, workers):
    families, score, constraints = all_families(seed, workers)
    schedules = np.tile(np.geomspace(40, 0.01, 30), (30, 1))
    results = Annealer(families).run(list(range(8)), schedules, np.random.default_rng(seed), workers)[0]
    best, parents = np.arange(8), [()] * 8
    for result in results:
        assert nx.is_directed_acyclic_graph(nx.DiGraph(arcs([families.parents(i) for i in result])))
        before = score.total(parents)
        gain = adopt_better_regions(best, parents, result, families, 1e-9)
        assert nx.is_directed_acyclic_graph(nx.DiGraph(arcs(parents)))
        assert score.total(parents) == pytest.approx(before + gain)
        assert score.total(parents) >= families.scores[result].sum() - 1e-6
    assert score.total(parents) == pytest.approx(score.total(best_dag(score, constraints)))


def test_annealing_at_one_temperature_visits_each_graph_as_its_score_says(workers):
    frame = random_network(2, 30, 3)[1]
    score = CountedScore("k2", table_of(frame.to_numpy().T, frame.max() + 1), workers)
    families = Families(score, Constraints.free(2))
    families.admit([(0, 1), (1, 0)])
    ids = families.add([(0, ()), (1, ()), (0, (1,)), (1, (0,))])
    families.scores[ids] = 0, 0, 1, 3
    results = Annealer(families).run([0, 1], np.full((2000, 3), 2.0), np.random.default_rng(0), workers)[0]
    assert np.mean([result[1] == ids[3] for result in results]) == pytest.approx(1 / (1 + np.exp(-1)), abs=0.03)
