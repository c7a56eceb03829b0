"""Scripts written for pgmpy's learners run after the README's change of import."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pgmpy.causal_discovery
import pgmpy.estimators
import pytest
from pgmpy import structure_score
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.metrics import CorrelationScore, StructureScore
from samples import CHAIN, skeleton
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from pgmpy_hybrid import ChowLiuTree as TreeSearch
from pgmpy_hybrid import HybridSearch as HillClimbSearch
from pgmpy_hybrid import causal_discovery

NO_AB = ExpertKnowledge(forbidden_edges=[("a", "b"), ("b", "a")])


def both_styles(data, *arguments, **options):
    classic = HillClimbSearch(data).estimate(*arguments, **options)
    assert causal_discovery.HybridSearch(*arguments, **options).fit(data).causal_graph_.edges == classic.edges
    return classic


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (HillClimbSearch, pgmpy.estimators.HillClimbSearch),
        (HillClimbSearch.estimate, pgmpy.estimators.HillClimbSearch.estimate),
        (TreeSearch, pgmpy.estimators.TreeSearch),
        (TreeSearch.estimate, pgmpy.estimators.TreeSearch.estimate),
        (causal_discovery.HybridSearch, pgmpy.causal_discovery.HillClimbSearch),
    ],
)
def test_the_same_arguments_in_the_same_order(ours, theirs):
    def positional(function):
        return [p.name for p in inspect.signature(function).parameters.values() if p.kind == p.POSITIONAL_OR_KEYWORD]

    assert positional(ours) == positional(theirs)


@pytest.mark.parametrize(
    "options",
    [
        {"max_iter": 1e4},
        {"max_iter": 100, "tabu_length": 0, "epsilon": 1e-6},
        {"max_indegree": float("inf")},
        *({"scoring_method": name} for name in (None, "bic-d", "BDeu", "bds", "k2", "bic-g", "bic-cg")),
    ],
)
def test_arguments_of_hill_climbing(d, options):
    assert skeleton(both_styles(d, **options)) == CHAIN


def test_arguments_by_position_have_their_meaning(d):
    start = DAG([("c", "b"), ("b", "a")])
    start.add_node("z")
    assert skeleton(both_styles(d, "bic-d", start)) == CHAIN
    assert not both_styles(d, None, None, 100, 0).edges
    assert frozenset("ab") not in skeleton(both_styles(d, None, None, 100, None, NO_AB))
    assert skeleton(HillClimbSearch(d, False, state_names={"a": [0, 1]}).estimate()) == CHAIN
    fitted = causal_discovery.HybridSearch(None, None, 100, None, None, "pdag").fit(d)
    assert isinstance(fitted.causal_graph_, PDAG) and fitted.variables_ == list(d)


def test_the_calls_of_treesearch():
    values = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (1000, 5)), columns=list("ABCDE"))
    assert TreeSearch(values, root_node="B").estimate(estimator_type="chow-liu").in_degree("B") == 0
    assert len(TreeSearch(values).estimate(estimator_type="chow-liu").edges) == 4
    assert len(TreeSearch(values, root_node="B").estimate(estimator_type="tan", class_node="A").edges) == 7


@pytest.mark.parametrize(
    ("options", "replacement"),
    [
        ({"variant": "stable"}, "Drop it"),
        ({"ci_test": "chi_square"}, "significance_level"),
        ({"enforce_expert_knowledge": True}, "always enforced"),
        ({"orient_rule": "pvalue"}, "scoring_method"),
        ({"independencies": []}, "expert_knowledge"),
        ({"min_improvement": 1e-6}, "effort"),
        ({"debug": True}, "summary"),
    ],
)
def test_arguments_of_other_learners_name_their_replacement(d, options, replacement):
    search = HillClimbSearch(d)
    for call in (search.estimate, search.build_skeleton, causal_discovery.HybridSearch, HillClimbSearch):
        with pytest.raises(TypeError, match=f"{next(iter(options))}.*{replacement}"):
            call(**options)


def test_other_slips(d):
    for options, message in (
        ({"return_type": "skeleton"}, "build_skeleton"),
        ({"n_jobs": 2}, "constructor"),
        ({"tabu_length": NO_AB}, "tabu_length"),
        ({"max_indegre": 2}, "max_indegre"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            HillClimbSearch(d).estimate(**options)
    with pytest.raises(ValueError, match=r"'bic-g'.*numbers in every column"):
        HillClimbSearch(d.astype(str)).estimate("bic-g")


@pytest.mark.parametrize("library", [structure_score, pgmpy.estimators])
def test_a_score_object_is_rebuilt_on_the_rows_that_are_fitted(d, library):
    learner = pickle.loads(
        pickle.dumps(clone(causal_discovery.HybridSearch(library.BDeu(d, equivalent_sample_size=3))))
    )
    other = d.assign(a=d.z, z=d.a)
    assert skeleton(learner.fit(other).causal_graph_) == {frozenset("zb"), frozenset("bc")}
    expected = library.BDeu(other, equivalent_sample_size=3).score(learner.causal_graph_)
    assert learner.summary().description_length == pytest.approx(-expected / np.log(2))
    by_object, by_name = (causal_discovery.HybridSearch(method) for method in (library.BIC(d), "bic-d"))
    assert cross_val_score(by_object, d, cv=2) == pytest.approx(cross_val_score(by_name, d, cv=2), abs=1e-3)


def test_a_rebuilt_score_counts_weights_or_refuses_them(d):
    learner, counts = causal_discovery.HybridSearch(structure_score.BIC(d)), d.value_counts().reset_index()
    assert skeleton(learner.fit(counts[list(d)], sample_weight=counts["count"]).causal_graph_) == CHAIN
    with pytest.raises(ValueError, match=r"whole counts.*'bic-d'"):
        learner.fit(d, sample_weight=np.linspace(1, 2, 600))


@pytest.mark.parametrize("metric", ["structure_score", StructureScore(), StructureScore("k2"), CorrelationScore()])
def test_metrics_see_the_data_as_we_read_it(d, metric):
    fitted, counts = causal_discovery.HybridSearch().fit(d), d.value_counts().reset_index()
    judge = StructureScore() if isinstance(metric, str) else metric
    expected = pytest.approx(judge.evaluate(d.astype(str), fitted.causal_graph_))
    assert fitted.score(d, metric=metric) == expected
    assert fitted.score(counts[list(d)], sample_weight=counts["count"], metric=metric) == expected


def test_a_score_objects_prior_on_arcs_counts(d):
    class Stern(structure_score.BIC):
        def structure_prior_ratio(self, operation):
            return -1000 if operation == "+" else 1000

    assert not HillClimbSearch(d).estimate(Stern(d)).edges
