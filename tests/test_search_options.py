"""Each stage and each option of `HybridSearch.estimate` has its effect, seen from outside."""

from collections import Counter
from itertools import combinations

import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.causal_discovery import ExpertKnowledge
from samples import hybrid, noisy_chain, random_network, skeleton, with_holes
from scipy.stats import chi2, chi2_contingency
from sklearn.metrics import mutual_info_score

from pgmpy_hybrid import HybridSearch


def separator(data, u, v, **options):
    """What pruning found for the pair, which `estimate` and `build_skeleton` must agree on."""
    search = HybridSearch(data)
    search.estimate(effort=0, **options)
    found = search.explain(u, v).separating_set
    assert search.build_skeleton(**options)[1].get(frozenset((u, v))) == found
    return found


def information(data, u, v, given):
    strata = [rows for _, rows in data.groupby(list(given))] if given else [data]
    return sum(len(rows) * mutual_info_score(rows[u], rows[v]) for rows in strata) / len(data)


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_the_significance_level_is_that_of_a_g_test_on_the_known_rows(gaps):
    data = with_holes(noisy_chain(), gaps)
    outright = chi2_contingency(pd.crosstab(data.a, data.z), False, "log-likelihood").pvalue
    known = data[["a", "b", "c"]].dropna()
    given_b = chi2.sf(2 * len(known) * information(known, "a", "c", "b"), 2)
    for columns, p_value, given in ((["a", "z"], outright, ()), (["a", "c", "b"], given_b, ("b",))):
        assert separator(data[columns], *columns[:2], significance_level=p_value * 0.999) == given
        assert separator(data[columns], *columns[:2], significance_level=p_value * 1.001) is None


def test_mi_threshold_is_in_nats(d):
    for u, v, given in (("a", "z", ()), ("a", "c", ("b",))):
        data, value = d[[u, v, *given]], information(d, u, v, given)
        assert separator(data, u, v, mi_threshold=value * 1.001) == given
        assert separator(data, u, v, mi_threshold=value * 0.999) is None


@pytest.mark.parametrize("paths", [1, 2, 3, 4])
def test_max_cond_vars_is_the_largest_separating_set(paths):
    r = np.random.default_rng(0)
    source = r.random(20_000) < 0.5
    data = pd.DataFrame({f"m{i}": source ^ (r.random(20_000) < 0.25) for i in range(paths)})
    data = data.assign(source=source, sink=r.random(20_000) < 0.05 + 0.9 * data.mean(axis=1))
    assert len(separator(data, "source", "sink", max_cond_vars=paths)) == paths
    assert separator(data, "source", "sink", max_cond_vars=paths - 1) is None


@pytest.mark.parametrize("options", [{}, {"mi_threshold": 0.01}])
def test_a_pair_that_is_never_known_together_is_not_called_independent(d, options):
    data = d.assign(a=d.a.where(d.index < 300), c=d.c.where(d.index >= 300))
    assert separator(data, "a", "c", **options) is None
    assert separator(data, "a", "z", **options) == ()


def test_strength_is_the_information_beyond_the_other_parents():
    data = random_network(10, 2000, 1)[1]
    dag = hybrid(data)
    assert max(degree for _, degree in dag.in_degree) > 1
    for u, v, strength in dag.edges(data="strength"):
        assert strength == pytest.approx(information(data, u, v, set(dag.pred[v]) - {u}))


@pytest.fixture(scope="module")
def networks():
    return [random_network(40, 2000, seed) for seed in range(6)]


def test_the_stages_each_decide_some_edges(networks):
    directed, joined, parted = Counter(), Counter(), Counter()
    for _, data in networks:
        search = HybridSearch(data)
        dag = search.estimate()
        for u, v in skeleton(dag) | skeleton(search.build_skeleton()[0]) | skeleton(hybrid(data, effort=0)):
            found = search.explain(u, v)
            (joined if found.present else parted)[found.stage] += 1
            directed[found.directed_by] += 1
    assert directed["colliders"] > 50
    assert all(directed[stage] for stage in ("chains", "MDL orientation", "refine"))
    assert joined["prune"] and joined["missing edges"] and joined["refine"] and parted["redundant edges"]


def test_stages_1_to_8_come_near_the_truth_and_stage_9_nearer(networks):
    early, late = (sum(naive.shd(truth, hybrid(data, effort=effort)) for truth, data in networks) for effort in (0, 1))
    assert late < early < 0.25 * sum(len(truth.edges) for truth, _ in networks)


def test_directions_are_chosen_again_once_missing_edges_are_back():
    """The threshold prunes every edge, and adding arcs one at a time makes about one error an arc."""
    cases = [random_network(15, 5000, seed) for seed in range(4)]
    errors = sum(naive.shd(truth, hybrid(data, mi_threshold=10, effort=0)) for truth, data in cases)
    assert errors <= 0.5 * sum(len(truth.edges) for truth, _ in cases)


@pytest.mark.parametrize("effort", [0, 1])
def test_no_single_arc_improves_the_result(effort):
    search = HybridSearch(random_network(40, 500, 7)[1])
    search.estimate(effort=effort)
    for found in (search.explain(u, v) for u, v in combinations(search.variables, 2)):
        assert found.bits_saved >= -1e-6 if found.present else (found.bits_saved or 0) <= 1e-6


@pytest.fixture(scope="module")
def tangle():
    """Noisy functions of a few hidden causes, which no sparse graph describes, so searches end far apart."""
    r = np.random.default_rng(0)
    causes = r.integers(0, 2, (1000, 8))
    columns = [causes[:, r.choice(8, 3, replace=False)].sum(axis=1) % 3 for _ in range(30)]
    return HybridSearch(pd.DataFrame(np.where(r.random((1000, 30)) < 0.05, 0, np.transpose(columns))))


def test_more_effort_finds_a_shorter_description(tangle):
    none, default, more = (tangle.description_length(tangle.estimate(effort=effort)) for effort in (0, 1, 4))
    assert none - 1 > default > more + 1


def test_random_state_decides_the_search(tangle):
    first, again, *others = (set(tangle.estimate(random_state=seed).edges) for seed in (1, 1, 2, 3))
    assert first == again and any(other != first for other in others)


@pytest.mark.parametrize("effort", [0, 1])
def test_start_dag_supplies_what_the_search_cannot_find(effort):
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (1000, 20)))
    data[20] = data[[0, 1, 2, 3]].sum(axis=1) % 2
    start = nx.DiGraph((v, 20) for v in range(4))
    assert not hybrid(data, effort=effort).edges
    assert {v for arc in hybrid(data, effort=effort, start_dag=start).edges for v in arc} == set(start)


def test_an_edge_that_the_knowledge_leaves_no_direction_is_dropped_by_stage_3(d):
    search = HybridSearch(d)
    knowledge = ExpertKnowledge(required_edges=[("a", "b")], forbidden_edges=[("b", "c")])
    search.estimate(expert_knowledge=knowledge, max_indegree=1)
    assert search.explain("b", "c").stage == "colliders"


@pytest.mark.parametrize(("rows", "states", "columns"), [(50, 2, 100), (50, 10, 100), (2000, 30, 40), (5000, 300, 20)])
def test_stages_1_to_8_find_nothing_in_noise_however_dense_the_skeleton(rows, states, columns):
    data = pd.DataFrame(np.random.default_rng(0).integers(0, states, (rows, columns))).astype("category")
    assert len(hybrid(data, effort=0).edges) <= (states == 2) * columns // 20


def test_refining_never_loses_a_start_that_it_would_not_have_found():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (2000, 14)))
    data[14] = data[[0, 1, 2, 3, 4]].sum(axis=1) % 2
    start = nx.DiGraph((v, 14) for v in range(5))
    assert not hybrid(data).edges and len(hybrid(data, start_dag=start).edges) == 5
