"""The stages one at a time, against exact d-separation and enumeration."""

from dataclasses import replace
from itertools import combinations

import naive
import networkx as nx
import numpy as np
import pytest
from samples import noisy_chain, random_dag, random_network, table_of

from pgmpy_hybrid.graph.constraints import Constraints
from pgmpy_hybrid.graph.dag import arcs, from_arcs
from pgmpy_hybrid.graph.equivalence import reversible_arcs
from pgmpy_hybrid.hybrid import orient
from pgmpy_hybrid.hybrid.mdl_orientation import orient_by_mdl
from pgmpy_hybrid.hybrid.prune import Skeleton, Verdicts, complete_graph, prune
from pgmpy_hybrid.orders.repair import ArcGains, add_missing_arcs, delete_redundant_arcs
from pgmpy_hybrid.runtime.progress import Progress
from pgmpy_hybrid.runtime.workers import Workers
from pgmpy_hybrid.scores.counted import CountedScore
from pgmpy_hybrid.scores.independence import InformationTest
from pgmpy_hybrid.statistics.information import pair_matrix


class Oracle:
    def __init__(self, dag):
        self.dag, self.information = dag, np.ones((len(dag), len(dag)))

    def marginal(self):
        independent = np.array([[a != b and self.separated(a, b, []) for b in self.dag] for a in self.dag])
        return independent, np.zeros_like(independent)

    def conditional(self, x, y, given):
        independent = np.array([self.separated(*test) for test in zip(x, y, given, strict=True)])
        return Verdicts(independent, 1.0 - independent, np.zeros_like(independent))

    def separated(self, a, b, given):
        return nx.is_d_separator(self.dag, {int(a)}, {int(b)}, {int(z) for z in given if z >= 0})


def free(size):
    return Constraints.free(size)


def pruned(test, size):
    return prune(complete_graph(free(size)), test, free(size), size, Workers(), Progress())


def skeleton_of(edges, size):
    adjacent = nx.to_numpy_array(nx.compose(nx.empty_graph(size), nx.Graph(edges)), range(size), dtype=bool)
    return Skeleton(adjacent, adjacent * 1.0, ~adjacent)


def scored(frame, name="map-mdl"):
    table = table_of(frame.to_numpy().T, frame.max() + 1)
    return CountedScore(name, table, Workers()), Constraints.free(table.variables)


@pytest.mark.parametrize("seed", range(40))
def test_pruning_and_orientation_agree_with_d_separation(seed):
    dag = random_dag(8, seed)
    skeleton = pruned(Oracle(dag), 8)
    assert set(map(frozenset, zip(*skeleton.edges(), strict=True))) == set(map(frozenset, dag.edges))
    for a, b in nx.non_edges(dag.to_undirected()):
        assert Oracle(dag).separated(a, b, skeleton.separating_set(a, b))
    graph = orient.PartialGraph(skeleton, free(8))
    orient.orient_colliders(graph, skeleton)
    assert set(graph.directed_by) == {(p, v) for pair, v in naive.colliders(dag) for p in pair}
    while orient.orient_chains(graph, skeleton) | orient.orient_by_ancestry(graph):
        pass
    parents = from_arcs(8, dag.edges)
    assert set(graph.directed_by) <= set(dag.edges) - reversible_arcs(parents)


def test_chains_and_ancestors_direct_what_follows_from_a_collider():
    skeleton = pruned(
        Oracle(nx.compose(nx.empty_graph(4, nx.DiGraph), nx.DiGraph([(0, 2), (1, 2), (2, 3), (0, 3)]))), 4
    )
    graph = orient.PartialGraph(skeleton, free(4))
    orient.orient_colliders(graph, skeleton)
    assert orient.orient_chains(graph, skeleton) and orient.orient_by_ancestry(graph)
    assert graph.directed_by == {(0, 2): "colliders", (1, 2): "colliders", (2, 3): "chains", (0, 3): "ancestors"}


@pytest.mark.parametrize(("weak", "expected"), [((0, 1), {(1, 2), (3, 2)}), ((2, 3), {(0, 1), (2, 1)})])
def test_the_stronger_of_two_conflicting_colliders_wins(weak, expected):
    skeleton = skeleton_of([(0, 1), (1, 2), (2, 3)], 4)
    skeleton.strength[weak] = 0.1
    graph = orient.PartialGraph(skeleton, free(4))
    orient.orient_colliders(graph, skeleton)
    assert set(graph.directed_by) == expected


def test_of_three_identical_columns_only_one_edge_is_pruned():
    table = table_of([noisy_chain().a] * 3, [2] * 3)
    test = InformationTest(table, pair_matrix(table, Workers(), Progress()).values, Workers())
    assert len(pruned(test, 3).edges()[0]) == 2


@pytest.mark.parametrize("seed", range(12))
def test_stage_6_matches_enumeration(seed):
    score, constraints = scored(random_network(7, 300, seed)[1])
    constraints = replace(constraints, max_indegree=3)
    edges = list(nx.gnm_random_graph(7, 11, seed).edges)
    graph = orient.PartialGraph(skeleton_of(edges, 7), constraints)
    fixed = [edge for edge in edges[::4] if graph.direct(*edge, "colliders")]
    options = [from_arcs(7, found.edges) for found in naive.orientations(graph.open_edges(), fixed)]
    options = [parents for parents in options if max(map(len, parents)) <= 3]
    parents = orient_by_mdl(graph, score, search=lambda *_: "handed on")
    if options:
        assert parents in options and score.total(parents) == pytest.approx(max(map(score.total, options)))
    else:
        assert parents == "handed on"


def test_stage_6_solves_sixteen_edges_and_hands_on_more():
    score, constraints = scored(random_network(18, 200, 0)[1])
    for length, handed_on in ((16, False), (17, True)):
        graph = orient.PartialGraph(skeleton_of([(v, v + 1) for v in range(length)], 18), constraints)
        parents = orient_by_mdl(graph, score, search=lambda parents, limits: parents)
        assert len(arcs(parents)) == (0 if handed_on else length)


def test_stage_7_restores_a_lost_edge_and_stage_8_removes_a_spare_one():
    gains = ArcGains(*scored(noisy_chain()))
    assert set(map(frozenset, arcs(add_missing_arcs([(), (0,), (), ()], gains)))) == {
        frozenset(e) for e in ((0, 1), (1, 2))
    }
    assert delete_redundant_arcs([(), (0, 3), (0, 1), ()], gains) == [(), (0,), (1,), ()]


@pytest.mark.parametrize("seed", range(25))
def test_reversible_arcs_match_enumeration(seed):
    dag = random_dag(6, seed, mean_parents=1.8)
    same = [found for found in naive.orientations(list(dag.edges)) if naive.colliders(found) == naive.colliders(dag)]
    for known in [(), *combinations(dag.edges, 1), *list(combinations(dag.edges, 2))[::5]]:
        members = [found for found in same if all(found.has_edge(*arc) for arc in known)]
        expected = {(a, b) for a, b in dag.edges if any(found.has_edge(b, a) for found in members)}
        assert reversible_arcs(from_arcs(6, dag.edges), known) == expected
