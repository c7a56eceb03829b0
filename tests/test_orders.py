"""The families, options and annealer of the search over orders, and the screen before stage 7, against naive twins."""

from dataclasses import replace
from itertools import permutations
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from samples import hybrid, random_network, table_of
from scipy.stats import chi2_contingency

from pgmpy_hybrid import HybridSearch
from pgmpy_hybrid.graph.constraints import Constraints
from pgmpy_hybrid.graph.dag import arcs, from_arcs
from pgmpy_hybrid.hybrid.driver import _best_first
from pgmpy_hybrid.hybrid.record import Log
from pgmpy_hybrid.kernels.families import BARRED
from pgmpy_hybrid.orders.annealing import Annealer
from pgmpy_hybrid.orders.associates import Associates
from pgmpy_hybrid.orders.candidates import Candidates
from pgmpy_hybrid.orders.exact import best_dag
from pgmpy_hybrid.orders.families import Families
from pgmpy_hybrid.orders.gains import ArcGains
from pgmpy_hybrid.orders.options import Options
from pgmpy_hybrid.orders.regions import adopt_better_regions
from pgmpy_hybrid.runtime.progress import Progress
from pgmpy_hybrid.scores.counted import CountedScore
from pgmpy_hybrid.statistics.counting import padded, requests
from pgmpy_hybrid.statistics.information import pair_matrix
from pgmpy_hybrid.statistics.screen import Screen

seeds = pytest.mark.parametrize("seed", range(6))


def score_of(frame, workers, name="map-mdl", weights=None, **options):
    return CountedScore(name, table_of(frame.to_numpy().T, frame.max() + 1, weights), workers, **options)


def all_options(seed, workers, size=8):
    families = Families(score_of(random_network(size, 400, seed)[1], workers), Constraints.free(size))
    options = Options(families, families.constraints.allowed)
    options.admit(permutations(range(size), 2))
    numbers = options.add([(v, ()) for v in range(size)])
    with patch("pgmpy_hybrid.orders.options._USELESS_LOSS", np.inf):
        for _ in range(size):
            options.extend(numbers)
            numbers = options.add([(families.children[i], families.parents(i)) for i in range(1, families.count)])
    return families, options


@seeds
def test_families_are_scored_once_and_barred_by_each_limit(seed, workers):
    r, frame = np.random.default_rng(seed), random_network(12, 200, seed)[1]
    score, states = score_of(frame, workers, max_cells=3000), (frame.max() + 1).to_numpy()
    allowed = (r.random((12, 12)) < 0.8) & ~np.eye(12, dtype=bool)
    families, met = Families(score, Constraints(allowed, [()] * 12, max_indegree=7)), {}
    for batch in range(4):  # the register must grow both ways
        children = r.integers(12, size=600)
        bases = [r.choice(np.delete(range(12), v), r.integers(3 * batch + 1), replace=False).tolist() for v in children]
        owners, extras = np.arange(600).repeat(12), np.tile(np.arange(12), 600)
        found = families.extend(children, padded(bases), owners, extras)
        for i, extra, number, gain in zip(owners, extras, found.larger, found.gains, strict=True):
            child, members = children[i], tuple(sorted([*bases[i], extra]))
            fits = len(members) <= 7 and states[[child, *members]].prod() <= 3000
            assert (number != BARRED) == (fits and allowed[extra, child] and extra not in bases[i])
            if number != BARRED:
                assert met.setdefault((child, members), number) == number and families.parents(number) == members
                assert gain == families.scores[number] - families.scores[found.bases[i]]
    assert families.count > 4096 and len(set(met.values())) == len(met)
    assert families.scores[list(met.values())].tolist() == score.families(*zip(*met, strict=True)).tolist()


def test_families_that_are_not_kept_leave_the_register_as_it_was(workers):
    families = Families(score_of(random_network(5, 200, 0)[1], workers), Constraints.free(5))
    batch = np.array([0]), padded([(1,)]), np.zeros(3, np.int64), np.array([2, 3, 4])
    gains = families.extend(*batch, keep=False).gains
    assert families.count == 1
    families.number([(v, ()) for v in range(5)])
    assert families.extend(*batch).gains.tolist() == gains.tolist() and families.count == 10


@seeds
def test_options_are_listed_without_dominated_sets(seed, workers):
    families, options = all_options(seed, workers)
    values = {(int(families.children[i]), families.parents(i)): families.scores[i] for i in range(1, families.count)}
    assert len(values) == families.count - 1 == 8 * 2**7
    useful = [
        (v, members)
        for (v, members), value in values.items()
        if all(value > x + 1e-9 for (u, s), x in values.items() if u == v and set(s) < set(members))
    ]
    Annealer(options, np.arange(8))
    ranked = [(int(families.children[i]), families.parents(i)) for i in options.ranked()]
    assert ranked == sorted(useful, key=lambda family: (family[0], -values[family]))


@seeds
def test_annealing_gives_dags_whose_best_regions_make_the_optimum(seed, workers):
    families, options = all_options(seed, workers)
    schedules = np.tile(np.geomspace(40, 0.01, 30), (30, 1))
    results = Annealer(options, np.arange(8)).run(list(range(8)), schedules, np.random.default_rng(seed), workers)
    best, parents = families.number([(v, ()) for v in range(8)]), [()] * 8
    for result in results:
        assert nx.is_directed_acyclic_graph(nx.DiGraph(arcs([families.parents(i) for i in result])))
        before = families.total(parents)
        gain = adopt_better_regions(best, parents, result, families, 1e-9)
        assert nx.is_directed_acyclic_graph(nx.DiGraph(arcs(parents)))
        assert families.total(parents) == pytest.approx(before + gain)
        assert families.total(parents) >= families.scores[result].sum() - 1e-6
    assert families.total(parents) == pytest.approx(families.total(best_dag(families, families.constraints)))


def test_annealing_at_one_temperature_visits_each_graph_as_its_score_says(workers):
    families = Families(score_of(random_network(2, 30, 3)[1], workers, "k2"), Constraints.free(2))
    options = Options(families, families.constraints.allowed)
    options.admit([(0, 1), (1, 0)])
    numbers = options.add([(0, ()), (1, ()), (0, (1,)), (1, (0,))])
    families.scores[numbers] = 0, 0, 1, 3
    results = Annealer(options, np.arange(2)).run([0, 1], np.full((2000, 3), 2.0), np.random.default_rng(0), workers)
    assert np.mean(results[:, 1] == numbers[3]) == pytest.approx(1 / (1 + np.exp(-1)), abs=0.03)


def test_stage_8_deletes_the_most_wasteful_parent_first(workers):
    r = np.random.default_rng(0)
    score = CountedScore("bic-d", table_of([r.integers(0, k, 500) for k in (2, 3, 8, 2)], [2, 3, 8, 2]), workers)
    free = Constraints.free(4)
    gains = ArcGains(Families(score, free), Associates(np.zeros((4, 4)), score), dependent=free.allowed)
    assert gains.best_deletions([(1, 2, 3), (), (), ()]) == [2, -1, -1, -1]


def test_a_parent_s_look_alikes_are_tried_in_its_place(workers):
    r = np.random.default_rng(0)
    a, true = r.integers(0, 2, (2, 3000))
    child, stand_in = np.where(r.random(3000) < 0.9, a ^ true, a), np.where(r.random(3000) < 0.9, true, 1 - true)
    table = table_of([child, a, stand_in, true, *r.integers(0, 2, (60, 3000))], [2] * 64)
    information = pair_matrix(table, workers, Progress()).values
    information[0, 3] = information[3, 0] = 0  # alone, the true parent says nothing
    families = Families(score := CountedScore("map-mdl", table, workers), free := Constraints.free(64))
    gains, options = ArcGains(families, Associates(information, score), ~free.allowed), Options(families, free.allowed)
    Candidates(options, gains, effort=1).widen([(1, 2), *[()] * 63], doubtful=np.arange(64) == 0)
    assert 3 in options.candidates[0]


def test_stage_9_starts_from_the_better_of_two_graphs(workers):
    truth, frame = random_network(12, 3000, 1)
    score = score_of(frame, workers)
    families = Families(score, replace(Constraints.free(12), max_indegree=3))
    gains = ArcGains(families, Associates(np.zeros((12, 12)), score), dependent=families.constraints.allowed)
    true = from_arcs(12, [(frame.columns.get_loc(a), frame.columns.get_loc(b)) for a, b in truth.edges])
    first, second = _best_first([()] * 12, true, gains, Log(Progress()))
    assert families.total(first) > families.total(second) and second == [()] * 12


@pytest.mark.parametrize("weighted", [False, True])
def test_the_screen_sums_pearson_s_statistic_over_the_strata(weighted, workers):
    r = np.random.default_rng(0)
    states = np.array([*r.integers(2, 5, 110), 20])  # over one panel of states, and a variable without bitsets
    columns, weights = r.integers(0, states[:, None], (111, 3000)), r.choice([0.5, 1.5], 3000) if weighted else None
    table = table_of(columns, states, weights).reordered(order := r.permutation(111))
    columns, children, bases = columns[order], np.array([3, 40]), padded([(7, 90), ()])
    assert Screen.suits(table)
    screen = Screen(table, workers)
    with patch("pgmpy_hybrid.statistics.screen.deviations", side_effect=lambda found, _: found * 0) as deviations:
        passed = [screen.dependent(children[[i]], bases[[i]])[0] for i in range(2)]
    for child, base, call, own in zip(children, bases, deviations.call_args_list, passed, strict=True):
        assert own.tolist() == (order == 110).tolist()
        strata = np.unique(columns[base[base >= 0]], axis=1, return_inverse=True)[1] if base[0] >= 0 else 0 * columns[0]
        for place, v in enumerate(np.argsort(order)[:110]):
            if v not in base:
                counts = np.zeros((strata.max() + 1, columns[child].max() + 1, columns[v].max() + 1))
                np.add.at(counts, (strata, columns[child], columns[v]), weights if weighted else 1)
                tests = [chi2_contingency(stratum, correction=False) for stratum in counts]
                assert call.args[0][0, place] == pytest.approx(sum(t.statistic for t in tests), rel=2e-3, abs=2e-3)
                assert call.args[1][0, place] == pytest.approx(sum(t.dof for t in tests), rel=1e-3)


@pytest.mark.parametrize("rows", [150, 3000])
def test_the_screen_drops_most_variables_and_none_that_would_gain(rows, workers):
    truth, frame = random_network(120, rows, rows)
    score, ids = score_of(frame, workers), {label: v for v, label in enumerate(frame)}
    children, bases = np.arange(120), padded([[ids[p] for p in truth.pred[label]][1:] for label in frame])
    batch = requests(children, bases, np.tile(np.arange(121), 120), children.repeat(121))
    values, hopeful = score.extended(batch).reshape(120, 121), score.hopeful(children, bases)
    gains = values[:, :-1] - values[:, -1:]
    assert (gains > 0).sum() > 150 and hopeful[gains > 0].all() and hopeful.mean() < 0.25


def test_a_wide_table_gives_up_a_parent_that_says_nothing_alone():
    r = np.random.default_rng(0)
    data = random_network(120, 2000, 0)[1].assign(a=r.integers(0, 2, 2000), b=r.integers(0, 2, 2000))
    # Given a, the child leans to b or to its opposite, so b alone is independent of it.
    data["child"] = (r.random(2000) < 0.1 + 0.3 * data.a + 0.5 * (data.a ^ data.b)).astype(int)
    search = HybridSearch(data)
    assert frozenset(("b", "child")) in search.build_skeleton(show_progress=False)[1]
    assert len(hybrid(data, effort=0).subgraph(["a", "b", "child"]).edges) >= 2


@pytest.mark.parametrize(("size", "effort"), [(13, 1), (18, 3)])
@pytest.mark.parametrize("seed", range(8))
def test_a_small_table_gives_up_any_pair_of_parents_that_matter_only_together(size, effort, seed):
    r, frame = np.random.default_rng(seed), random_network(size - 3, 2000, seed)[1]
    frame["a"], frame["b"] = r.integers(2, size=(2, 2000))
    frame["c"] = frame.a ^ frame.b ^ (r.random(2000) < 0.05)
    dag = HybridSearch(frame).estimate(effort=effort, show_progress=False)
    assert sorted(degree for _, degree in dag.subgraph(["a", "b", "c"]).in_degree) == [0, 0, 2]


def test_every_single_candidate_is_offered_even_if_it_was_tried_in_vain(workers):
    noise = np.random.default_rng(0).integers(2, size=(4, 300))
    families = Families(CountedScore("map-mdl", table_of(noise, [2] * 4), workers), Constraints.free(4))
    options = Options(families, families.constraints.allowed)
    options.admit(permutations(range(4), 2))
    lone = options.add([(v, ()) for v in range(4)])
    assert not len(options.extend(lone))
    singles = options.add_each_candidate(lone)
    assert sorted((families.children[i], *families.parents(i)) for i in singles) == list(permutations(range(4), 2))
    options.extend(singles)
    assert families.count == 1 + 4 * (1 + 3 + 3)
