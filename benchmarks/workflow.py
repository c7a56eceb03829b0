"""Missing values, fitting and the bootstrap, each beside what users had before."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import networks
import numpy as np
import pandas as pd
import peers
import pgmpy
from measures import shd
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from report import Options, learn, run_parts, show
from sklearn.metrics import roc_auc_score

from pgmpy_hybrid import HybridSearch, bootstrap, causal_discovery, fit_parameters


def with_gaps(data: pd.DataFrame, share: float) -> pd.DataFrame:
    return data.mask(np.random.default_rng(0).random(data.shape) < share)


def cell(case: networks.Case, seconds: float, edges: Iterable[networks.Edge]) -> str:
    return f"{shd(case.truth, edges)} / {seconds:.3g}"


def missing(options: Options) -> None:
    learn(with_gaps(networks.load("random12-500", None).train, 0.1))  # compile
    rows = {}
    for name in ("child-10000", "alarm-10000", "hepar2-10000", "alarm-1000"):
        case, rows[name] = networks.load(name, options.networks, options.seed), {}
        for share in (0.05, 0.15, 0.4):
            data = with_gaps(case.train, share)
            rows[name][f"{share:.0%}"] = cell(case, *peers.timed(lambda data=data: learn(data)))
    theirs = peers.run("bnlearn:structural_em", with_gaps(case.train, 0.05), limit=300)
    show("Errors / seconds", rows | {f"{name}, {peers.NAMES['bnlearn:structural_em']}": {"5%": cell(case, *theirs)}})


def held_out(model: Any, rows: pd.DataFrame) -> float:
    """The mean log-likelihood of the rows whose states the model knows."""
    codes = {v: pd.Index(states).get_indexer(rows[v]) for v, states in model.states.items()}
    seen = np.all([found >= 0 for found in codes.values()], axis=0)
    return sum(np.log(cpd.values[tuple(codes[v][seen] for v in cpd.variables)]).mean() for cpd in model.cpds)


def fits(case: networks.Case) -> dict[str, object]:
    dag, bdeu = HybridSearch(case.train).estimate(), DiscreteBayesianEstimator(prior_type="BDeu")
    ours, (model,) = peers.timed(lambda: [fit_parameters(dag, case.train)])
    theirs, (other,) = peers.timed(lambda: [DiscreteBayesianNetwork(dag).fit(case.train, estimator=bdeu)])
    return {
        "Seconds": ours,
        "pgmpy's seconds": theirs,
        "Log-likelihood": f"{held_out(model, case.test):.3f}",
        "pgmpy's log-likelihood": f"{held_out(other, case.test):.3f}",
    }


def fitting(options: Options) -> None:
    names = ("alarm-1000", "hepar2-1000", "insurance-10000", "andes-10000")
    show("Case", {name: fits(networks.load(name, options.networks, options.seed)) for name in names})


def resampled(case: networks.Case) -> dict[str, object]:
    seconds, (result,) = peers.timed(lambda: [bootstrap(causal_discovery.HybridSearch(), case.train)], repeats=0)
    true = set(map(frozenset, case.truth))
    real = [frozenset(pair) in true for pair in zip(result.edges.source, result.edges.target, strict=True)]
    return {
        "Consensus, errors / seconds": cell(case, seconds, result.consensus().edges),
        "AUC": f"{roc_auc_score(real, result.edges.strength):.2f}",
        peers.NAMES["bnlearn:boot_strength"]: cell(case, *peers.run("bnlearn:boot_strength", case.train, limit=300)),
    }


def resampling(options: Options) -> None:
    learn(networks.load("random12-500", None).train)  # compile
    names = ("child-1000", "insurance-1000", "alarm-1000")
    show("Case", {name: resampled(networks.load(name, options.networks, options.seed)) for name in names})


if __name__ == "__main__":
    pgmpy.config.set_show_progress(False)
    run_parts(networks.parser(__doc__), missing, fitting, resampling)
