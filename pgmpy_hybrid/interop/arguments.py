"""The arguments of pgmpy's other learners, for scripts that have changed only their import."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ..runtime.arguments import number

_REPLACEMENTS = {
    "variant": "Drop it: pruning has one variant, which does not depend on the order of the columns",
    "ci_test": "Drop it: the test is a G-test, which significance_level, mi_threshold and max_cond_vars control",
    "orient_rule": "Drop it: colliders are decided by the data's evidence, and scoring_method has the last word",
    "enforce_expert_knowledge": "Drop it: expert_knowledge is always enforced",
    "independencies": "The search needs data. State what you know of the graph in expert_knowledge",
    "min_improvement": "Use effort to say how long to search",
    "debug": "Use summary() and explain(u, v) after the run",
    "n_jobs": "Pass it to the constructor: HybridSearch(data, n_jobs=...)",
    "state_names": "Pass it to the constructor: HybridSearch(data, state_names=...)",
    "measurements": "Pass it to the constructor: HybridSearch(data, measurements=...)",
    "interventions": "Only HybridSearch takes it: in its constructor, or in fit in the scikit-learn style",
    "use_cache": "Drop it: scores are always cached",
}


def refuse_foreign(arguments: Collection[str]) -> None:
    """Say what replaces each of these arguments, which our estimators do not take."""
    if arguments:
        advice = (f"{name!r}. {_REPLACEMENTS.get(name, 'Check its spelling')}." for name in sorted(arguments))
        raise TypeError(" ".join(f"There is no argument {sentence}" for sentence in advice))


def check_hill_climbing(tabu_length: Any, epsilon: Any, max_iter: Any) -> None:
    """These steer a search by single arcs, so ours has no use for them. A value that is no number is a slip."""
    for name, value in {"tabu_length": tabu_length, "epsilon": epsilon, "max_iter": max_iter}.items():
        if value is not None and value != float("inf"):
            number(name, value, 0)
