"""The stages one at a time, against exact d-separation and enumeration."""

from dataclasses import replace
from itertools import combinations

import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from oracles import DSeparation, RegressionScore
from pgmpy.causal_discovery import ExpertKnowledge
from samples import noisy_chain, random_dag, random_network, table_of

from pgmpy_hybrid import HybridSearch
from pgmpy_hybrid.graph.constraints import Constraints
from pgmpy_hybrid.graph.dag import arcs, from_arcs, strong_components
from pgmpy_hybrid.graph.equivalence import reversible_arcs
from pgmpy_hybrid.graph.partial import PartialGraph
from pgmpy_hybrid.graph.skeleton import Skeleton
from pgmpy_hybrid.hybrid import orient
from pgmpy_hybrid.hybrid.driver import search
from pgmpy_hybrid.hybrid.mdl_orientation import orient_by_mdl, orient_small_groups
from pgmpy_hybrid.hybrid.prune import complete_graph, prune
from pgmpy_hybrid.hybrid.repair import add_missing_arcs, delete_redundant_arcs
from pgmpy_hybrid.orders.associates import Associates
from pgmpy_hybrid.orders.families import Families
from pgmpy_hybrid.orders.gains import ArcGains
from pgmpy_hybrid.orders.plans import THOROUGH
from pgmpy_hybrid.orders.search import OrderSearch
from pgmpy_hybrid.runtime.progress import Progress
from pgmpy_hybrid.runtime.workers import Workers
from pgmpy_hybrid.scores.counted import CountedScore
from pgmpy_hybrid.scores.independence import InformationTest
from pgmpy_hybrid.statistics.information import pair_matrix

free = Constraints.free


def pruned(test, size):
    return prune(complete_graph(free(size)), test, free(size), size, Workers(), Progress())


def dag_of(size, edges):
    return nx.compose(nx.empty_graph(size, nx.DiGraph), nx.DiGraph(edges))


def scored(frame, name="map-mdl"):
    table = table_of(frame.to_numpy().T, frame.max() + 1)
    return CountedScore(name, table, Workers()), free(table.variables)


def driven(dag, score=None, effort=0):
    """The real driver, with exact tests and a score that knows nothing of states."""
    score = score or RegressionScore(dag)
    options = {"random": np.random.default_rng(0), "workers": Workers(), "progress": Progress()}
    test = DSeparation(dag, score.information)
    return search(test, score, free(len(dag)), effort=effort, max_cond_vars=len(dag), **options)


@pytest.mark.parametrize("seed", range(30))
def test_exact_tests_give_the_true_skeleton_and_colliders(seed):
    dag = random_dag(8, seed)
    run = driven(dag)
    assert set(map(frozenset, zip(*run.skeleton.edges(), strict=True))) == set(map(frozenset, dag.edges))
    for a, b in nx.non_edges(dag.to_undirected()):
        assert nx.is_d_separator(dag, {a}, {b}, set(run.skeleton.separating_set(a, b)))
    colliding = {(p, v) for pair, v in naive.colliders(dag) for p in pair}
    assert {arc for arc, cause in run.directed_by.items() if cause == "colliders"} == colliding
    assert set(run.directed_by) <= set(dag.edges) - reversible_arcs(from_arcs(8, dag.edges))
    assert naive.shd(dag, nx.DiGraph(arcs(run.parents))) == 0
    assert run.parents == run.history[0][1]  # stage 6 left nothing to mend


@pytest.mark.parametrize("seed", range(10))
def test_exact_tests_give_the_true_class(seed):
    """Here pruning does not try every set, and leaves a few edges for stage 8."""
    dag = random_dag(20, seed)
    run = driven(dag)
    assert all(run.skeleton.adjacent[arc] for arc in dag.edges)
    assert naive.shd(dag, nx.DiGraph(arcs(run.parents))) == 0


@pytest.mark.parametrize("seed", range(3))
def test_stage_9_keeps_the_true_class_and_asks_only_for_admissible_families(seed):
    dag = random_dag(14, seed)
    assert naive.shd(dag, nx.DiGraph(arcs(driven(dag, effort=1).parents))) == 0
    for size in (7, 14):  # the score itself refuses any larger family
        dag = random_dag(size, seed, mean_parents=3)
        assert max(map(len, driven(dag, RegressionScore(dag, max_parents=2), effort=1).parents)) == 2


def test_chains_and_ancestors_direct_what_follows_from_a_collider():
    run = driven(dag_of(4, [(0, 2), (1, 2), (2, 3), (0, 3)]))
    assert run.directed_by == {(0, 2): "colliders", (1, 2): "colliders", (2, 3): "chains", (0, 3): "ancestors"}


def colliders_of(edges, score):
    """Stages 3 and 4, where tests found every other pair independent outright."""
    size = len(score.rows)
    adjacent = nx.to_numpy_array(dag_of(size, edges).to_undirected(), range(size), dtype=bool)
    skeleton, graph = Skeleton(adjacent, adjacent * 1.0, ~adjacent), PartialGraph(size, edges)
    orient.orient_colliders(graph, skeleton, Families(score, free(size)), free(size))
    orient.orient_chains(graph, skeleton, free(size))
    return set(graph.causes)


def test_a_separating_set_alone_makes_no_collider():
    assert colliders_of([(0, 1), (1, 2)], RegressionScore(dag_of(3, [(0, 1), (1, 2)]))) == set()
    assert colliders_of([(0, 1), (1, 2)], RegressionScore(dag_of(3, [(0, 1), (2, 1)]))) == {(0, 1), (2, 1)}


@pytest.mark.parametrize(("weak", "expected"), [((0, 1), {(1, 2), (3, 2)}), ((3, 2), {(0, 1), (2, 1)})])
def test_the_stronger_of_two_conflicting_colliders_wins(weak, expected):
    dag = dag_of(5, [(0, 1), (4, 1), (4, 2), (3, 2)])  # 4 is a common cause that the skeleton leaves out
    dag.edges[weak]["slope"] = 0.1
    assert colliders_of([(0, 1), (1, 2), (2, 3)], RegressionScore(dag)) == expected


def test_of_three_identical_columns_only_one_edge_is_pruned():
    table = table_of([noisy_chain().a] * 3, [2] * 3)
    test = InformationTest(table, pair_matrix(table, Workers(), Progress()).values, Workers())
    assert len(pruned(test, 3).edges()[0]) == 2


@pytest.mark.parametrize("seed", range(12))
def test_stage_6_matches_enumeration(seed):
    score, constraints = scored(random_network(7, 300, seed)[1])
    families = Families(score, replace(constraints, max_indegree=3))
    edges = list(nx.gnm_random_graph(7, 11, seed).edges)
    graph, fixed = PartialGraph(7, edges), edges[::4]
    for edge in fixed:
        graph.direct(*edge)
    options = [from_arcs(7, found.edges) for found in naive.orientations(graph.open_edges(), fixed)]
    options = [parents for parents in options if max(map(len, parents)) <= 3]
    parents, left_over = orient_small_groups(graph, families, 10)
    assert bool(left_over) == (not options)
    if options:
        assert parents in options and families.total(parents) == pytest.approx(max(map(families.total, options)))


@pytest.mark.parametrize("seed", range(10))
def test_strong_components_match_networkx(seed):
    graph = nx.gnm_random_graph(30, 30 + 2 * seed, seed, directed=True)
    found = strong_components(from_arcs(30, graph.edges))
    groups = {frozenset(v for v in graph if found[v] == number) for number in found}
    assert groups == set(map(frozenset, nx.strongly_connected_components(graph)))


def test_stage_6_solves_sixteen_edges_exactly_and_searches_more():
    for length in (16, 17, 40):
        zigzag = dag_of(length + 1, [(v, v + 1) if v % 3 else (v + 1, v) for v in range(length)])
        score, constraints = RegressionScore(zigzag), free(length + 1)
        graph = PartialGraph(length + 1, zigzag.edges)
        assert len(orient_small_groups(graph, Families(score, constraints), 10)[1]) == (0 if length == 16 else length)
        orders = OrderSearch(Families(score, constraints), constraints, THOROUGH, np.random.default_rng(0), Workers())
        parents = orient_by_mdl(graph, Associates(score.information, score), orders)
        assert naive.shd(zigzag, nx.DiGraph(arcs(parents))) == 0


def test_stage_7_restores_a_lost_edge_and_stage_8_removes_a_spare_one():
    score, constraints = scored(noisy_chain())
    gains = ArcGains(Families(score, constraints), Associates(np.ones((4, 4)), score), dependent=np.zeros((4, 4), bool))
    assert add_missing_arcs([(), (0,), (), ()], gains, everywhere=False) == [(), (0,), (), ()]
    assert set(map(frozenset, arcs(add_missing_arcs([(), (0,), (), ()], gains)))) == {
        frozenset(e) for e in ((0, 1), (1, 2))
    }
    assert delete_redundant_arcs([(), (0, 3), (0, 1), ()], gains) == [(), (0,), (1,), ()]


def test_a_search_whose_candidates_are_used_up_can_still_move_to_any_graph():
    score = RegressionScore(dag_of(70, [(69, 0)]))
    orders = OrderSearch(Families(score, free(70)), free(70), THOROUGH, np.random.default_rng(0), Workers())
    orders.options.admit((parent, 0) for parent in range(1, 69))
    orders.move_to(from_arcs(70, [(69, 0)]))
    assert 69 in orders.options.candidates[0]


@pytest.mark.parametrize("seed", range(25))
def test_reversible_arcs_match_enumeration(seed):
    dag = random_dag(6, seed, mean_parents=1.8)
    same = [found for found in naive.orientations(list(dag.edges)) if naive.colliders(found) == naive.colliders(dag)]
    for known in [(), *combinations(dag.edges, 1), *list(combinations(dag.edges, 2))[::5]]:
        members = [found for found in same if all(found.has_edge(*arc) for arc in known)]
        expected = {(a, b) for a, b in dag.edges if any(found.has_edge(b, a) for found in members)}
        assert reversible_arcs(from_arcs(6, dag.edges), known) == expected


def test_a_skeleton_too_dense_to_direct_still_gives_its_strong_and_required_arcs():
    r = np.random.default_rng(0)
    data = pd.DataFrame(r.integers(0, 4, (60, 150))).add_prefix("v").assign(twin=lambda frame: frame.v0)
    knowledge = ExpertKnowledge(required_edges=[("v1", "v2")])
    dag = HybridSearch(data).estimate(expert_knowledge=knowledge, effort=0, show_progress=False)
    assert dag.has_edge("v1", "v2") and dag.to_undirected().has_edge("v0", "twin") and len(dag.edges) < 6


def test_more_columns_than_the_memory_allows_are_refused():
    with pytest.raises(ValueError, match="up to 10,000 columns, and the data has 10,001"):
        HybridSearch(np.eye(2, dtype=int)[:, np.arange(10_001) % 2]).estimate(show_progress=False)
