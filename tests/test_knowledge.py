import copy
from itertools import permutations

import naive
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pgmpy.causal_discovery import ExpertKnowledge
from samples import CHAIN, both_estimators, hybrid, learn, random_network, skeleton, tree, with_holes

from pgmpy_hybrid import ChowLiuTree, HybridSearch


def random_knowledge(labels, seed):
    """Knowledge that some DAG satisfies."""
    r = np.random.default_rng(seed)
    order, pairs = r.permutation(labels).tolist(), list(permutations(labels, 2))
    required = [(a, b) for a, b in pairs if order.index(a) < order.index(b) and r.random() < 0.6 / len(labels)]
    forbidden = [arc for arc in pairs if arc not in required and r.random() < 0.25]
    space = [arc for arc in pairs if arc in required or r.random() < 0.6] if r.random() < 0.3 else None
    tiers = [order[:2], order[3::2]] if r.random() < 0.5 else None
    return ExpertKnowledge(forbidden, required, tiers, space)


@given(
    seed=st.integers(0, 10**6), size=st.sampled_from([5, 14, 25]), effort=st.sampled_from([0, 1]), holes=st.booleans()
)
def test_random_knowledge_holds_in_the_hybrid(seed, size, effort, holes):
    truth, data = random_network(size, 400, seed)
    knowledge, search = random_knowledge(list(data), seed), HybridSearch(with_holes(data, 0.05 * holes))
    before = copy.deepcopy(vars(knowledge))
    options = {"expert_knowledge": knowledge, "effort": effort, "start_dag": truth if seed % 2 else None}
    dag = search.estimate(**options)
    assert nx.is_directed_acyclic_graph(dag) and naive.obeys(dag.edges, knowledge)
    assert naive.obeys(search.estimate(return_type="pdag", **options).edges, knowledge)
    assert vars(knowledge) == before


FORESTS = list(naive.forests([f"v{v:02}" for v in range(5)]))


@given(seed=st.integers(0, 10**6), root=st.sampled_from([None, None, "v01"]))
def test_the_tree_is_the_best_that_obeys_random_knowledge(seed, root):
    data = random_network(5, 200, seed)[1]
    knowledge, estimator = random_knowledge(list(data), seed), ChowLiuTree(data, root)
    weight = estimator.mutual_info_matrix().to_dict()
    legal = [arcs for arcs in FORESTS if naive.obeys(arcs, knowledge) and all(v != root for _, v in arcs)]
    if legal:
        forest = estimator.estimate("forest", expert_knowledge=knowledge)
        assert nx.is_branching(forest) and naive.obeys(forest.edges, knowledge)
    if totals := [sum(weight[a][b] for a, b in arcs) for arcs in legal if len(arcs) == 4]:
        found = estimator.estimate(expert_knowledge=knowledge)
        assert set(found.edges) in map(set, legal) and found.size("strength") == pytest.approx(max(totals))
    else:
        with pytest.raises(ValueError, match="No tree satisfies"):
            estimator.estimate(expert_knowledge=knowledge)


@pytest.mark.parametrize("kind", ["chow-liu", "forest", "tan"])
def test_empty_knowledge_changes_no_tree(kind):
    data = random_network(15, 500, 1)[1]
    assert tree(data, kind, "v03", expert_knowledge=ExpertKnowledge()).edges == tree(data, kind, "v03").edges


@both_estimators
def test_the_plain_cases(estimator, d):
    def found(**knowledge):
        return learn(estimator, d, expert_knowledge=ExpertKnowledge(**knowledge))

    assert found(required_edges=[("z", "a")]).has_edge("z", "a")
    assert frozenset("ab") not in skeleton(found(forbidden_edges=[("a", "b"), ("b", "a")]))
    assert found(temporal_order=[["c"], ["b"]]).has_edge("c", "b")


@pytest.mark.parametrize("effort", [0, 1])
def test_a_forbidden_pair_invents_no_collider(d, effort):
    found = hybrid(d, expert_knowledge=ExpertKnowledge([("a", "c"), ("c", "a")]), effort=effort)
    assert skeleton(found) == CHAIN and found.in_degree("b") < 2


def test_search_space(d):
    knowledge = ExpertKnowledge(search_space=[("a", "b"), ("b", "c")])
    assert set(hybrid(d, expert_knowledge=knowledge).edges) == knowledge.search_space
    assert set(tree(d, "forest", expert_knowledge=knowledge).edges) == knowledge.search_space
    with pytest.raises(ValueError, match=r"No tree satisfies.*'z'"):
        tree(d, expert_knowledge=knowledge)


def test_tan_with_knowledge(d):
    assert tree(d, "tan", "b", expert_knowledge=ExpertKnowledge(required_edges=[("z", "a"), ("b", "a")])).has_edge(
        "z", "a"
    )
    with pytest.raises(ValueError, match=r"No TAN.*'z'"):
        tree(d, "tan", "b", expert_knowledge=ExpertKnowledge([("b", "z")]))


def test_required_arcs_beyond_a_limit(d):
    with pytest.raises(ValueError, match=r"'c'.*max_indegree"):
        hybrid(d, expert_knowledge=ExpertKnowledge(required_edges=[("a", "c"), ("b", "c")]), max_indegree=1)


@both_estimators
@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        ({"forbidden_edges": [("a", "bb")]}, "'bb'"),
        ({"temporal_order": [["a"], ["q"]]}, "'q'"),
        ({"temporal_order": ["a", "b"]}, "list of tiers"),
        ({"required_edges": ("a", "b")}, "pairs"),
        ({"required_edges": [("a", "b")], "forbidden_edges": [("a", "b")]}, r"forbidden: \('a', 'b'\)"),
        ({"required_edges": [("a", "b")], "search_space": [("b", "c")]}, r"search_space: \('a', 'b'\)"),
        ({"required_edges": [("a", "b")], "temporal_order": [["b"], ["a"]]}, r"temporal_order: \('a', 'b'\)"),
        ({"required_edges": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle: 'a' -> 'b' -> 'c' -> 'a'"),
        ({"required_edges": [("a", "a")]}, "cycle: 'a' -> 'a'"),
    ],
)
def test_contradictions_are_named(estimator, d, knowledge, message):
    with pytest.raises(ValueError, match=message):
        learn(estimator, d, expert_knowledge=ExpertKnowledge(**knowledge))
