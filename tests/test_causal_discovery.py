import inspect
import pickle

import numpy as np
import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.metrics import SHD, StructureScore
from samples import hybrid, random_network, tree, with_holes
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import pgmpy_hybrid
from pgmpy_hybrid import fit_parameters
from pgmpy_hybrid.causal_discovery import ChowLiuTree, HybridSearch


@parametrize_with_checks([ChowLiuTree(), HybridSearch()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("style", [ChowLiuTree, HybridSearch])
def test_both_styles_have_the_same_options_and_defaults(style):
    other = getattr(pgmpy_hybrid, style.__name__)
    parameters = {**inspect.signature(other).parameters, **inspect.signature(other.estimate).parameters}
    expected = {
        name: p.default
        for name, p in parameters.items()
        if name not in ("self", "data", "sample_weight", "use_cache", "others")
    }
    assert style().get_params() == expected


def test_both_styles_give_one_graph():
    data = with_holes(random_network(14, 800, 0)[1], 0.05)
    options = {"expert_knowledge": ExpertKnowledge(required_edges=[("v01", "v02")])}
    for style, other in ((ChowLiuTree, tree), (HybridSearch, hybrid)):
        fitted = pickle.loads(pickle.dumps(clone(style(**options)).fit(data, sample_weight=np.arange(800) % 3)))
        assert fitted.causal_graph_.edges == other(data, sample_weight=np.arange(800) % 3, **options).edges
        assert fitted.n_features_in_ == 14 and list(fitted.feature_names_in_) == list(data)
        cells = fitted.adjacency_matrix_.stack()
        assert set(cells[cells == 1].index) == set(fitted.causal_graph_.edges) and set(cells) == {0, 1}
    assert fitted.explain("v01", "v02").stage == "knowledge" and fitted.summary().edges == len(cells[cells == 1])


@pytest.mark.parametrize("return_type", ["dag", "pdag"])
def test_score_is_the_mean_log_likelihood(d, return_type):
    fitted, model = HybridSearch(return_type=return_type).fit(d[:400]), fit_parameters(hybrid(d[:400]), d[:400])
    for rows, slack in ((d[400:450], 1e-12), (with_holes(d[400:450], 0.3).dropna(how="all"), 0.02)):
        expected = np.mean([np.log(model.get_state_probability(row.dropna().to_dict())) for _, row in rows.iterrows()])
        assert fitted.score(rows[rows.columns[::-1]]) == pytest.approx(expected, abs=slack)


def test_grid_search_with_a_state_that_training_lacked(d):
    data = d.assign(a=d.a.mask(d.index == 0, 7))
    search = GridSearchCV(HybridSearch(), {"max_indegree": [0, 2]}, cv=3, error_score="raise").fit(data)
    assert search.best_params_ == {"max_indegree": 2} and np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_pgmpy_metrics(d):
    fitted, truth = HybridSearch().fit(d), DAG([("a", "b"), ("z", "c")])
    expected = SHD().evaluate(truth, fitted.causal_graph_)
    assert fitted.score(true_graph=truth) == fitted.score(true_graph=truth, metric="shd") == expected > 0
    metric = StructureScore("bic-d")
    assert fitted.score(d, metric=metric) == pytest.approx(metric.evaluate(d, fitted.causal_graph_), rel=1e-12)
    with pytest.raises(ValueError, match=r"metric must be one of.*'shd'"):
        fitted.score(true_graph=truth, metric="best")
    with pytest.raises(ValueError, match="either X or true_graph"):
        fitted.score()


def test_arrays_get_pgmpy_names(d):
    fitted = ChowLiuTree().fit(d.to_numpy())
    assert list(fitted.causal_graph_) == ["x0", "x1", "x2", "x3"]
    assert fitted.score(d.to_numpy()) == ChowLiuTree().fit(d).score(d.to_numpy())
