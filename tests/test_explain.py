from itertools import combinations

import networkx as nx
import pytest
from pgmpy.causal_discovery import ExpertKnowledge
from samples import random_network
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score

from pgmpy_hybrid import HybridSearch


@pytest.mark.parametrize(("seed", "name"), [(0, "map-mdl"), (1, "bic-d"), (2, "map-mdl")])
def test_every_explanation_is_true_of_the_final_graph(seed, name):
    data = random_network(14, 600, seed)[1]
    search = HybridSearch(data)
    early, (pruned, separating_sets) = search.estimate(name, effort=0), search.build_skeleton()
    dag = search.estimate(name)
    pdag, length = dag.to_pdag(), search.description_length(dag, name)
    for u, v in combinations(data, 2):
        found = search.explain(u, v)
        assert found.separating_set == separating_sets.get(frozenset((u, v)))
        assert found.present == (dag.has_edge(u, v) or dag.has_edge(v, u))
        assert (found.stage == "refine") == (found.present != (early.has_edge(u, v) or early.has_edge(v, u)))
        assert found.stage != "prune" or found.present == pruned.has_edge(u, v)
        if found.present:
            assert found.compelled == pdag.has_directed_edge(*found.arc)
            assert (found.directed_by == "refine") == (not early.has_edge(*found.arc))
            without = search.description_length(nx.DiGraph(set(dag.edges) - {found.arc}), name)
            assert found.bits_saved == pytest.approx(without - length, abs=1e-6) and found.bits_saved >= -1e-6
        else:
            larger = filter(nx.is_directed_acyclic_graph, (nx.DiGraph([*dag.edges, arc]) for arc in ((u, v), (v, u))))
            best = min(search.description_length(graph, name) for graph in larger)
            assert found.bits_saved == pytest.approx(length - best, abs=1e-6) and found.bits_saved <= 1e-6


def test_the_test_that_removed_an_edge(d):
    search = HybridSearch(d)
    search.estimate()
    found = search.explain("c", "a")
    assert (found.present, found.stage, found.separating_set) == (False, "prune", ("b",))
    assert found.test_value == pytest.approx(sum(len(g) * mutual_info_score(g.a, g.c) for _, g in d.groupby("b")) / 600)
    assert "not joined" in str(found) and "No dependence was detected given 'b', in 600 rows" in str(found)
    table = d.value_counts(["a", "z"]).unstack()
    assert search.explain("a", "z").p_value == pytest.approx(chi2_contingency(table, False, "log-likelihood").pvalue)


def test_knowledge_and_restored_edges(d):
    search = HybridSearch(d)
    search.estimate(expert_knowledge=ExpertKnowledge([("a", "c"), ("c", "a")], [("z", "a")]))
    required = search.explain("a", "z")
    assert (required.stage, required.directed_by, required.compelled) == ("knowledge", "knowledge", True)
    assert required.bits_saved < 0 and "requires it. It costs" in str(required)
    assert search.explain("a", "c").stage == "knowledge"
    search.estimate(mi_threshold=0.5, effort=0)
    assert "Stage 7 (missing edges) restored it" in str(search.explain("a", "b"))


def test_summary(d):
    search = HybridSearch(d)
    dag = search.estimate()
    summary = search.summary()
    assert (summary.edges, summary.description_length) == (2, pytest.approx(search.description_length(dag)))
    assert list(summary.stages.edges) == [6] + [2] * 8 and (summary.stages.seconds >= 0).all()
    assert str(summary).startswith("2 edges") and "refine" in str(summary)


def test_wrong_calls(d):
    with pytest.raises(ValueError, match=r"estimate\(\) first"):
        HybridSearch(d).explain("a", "b")
    with pytest.raises(ValueError, match="v must be one of the columns"):
        HybridSearch(d).explain("a", "q")
    with pytest.raises(ValueError, match="different"):
        HybridSearch(d).explain("a", "a")
