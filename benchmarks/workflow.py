"""Missing values, fitting and the bootstrap, each beside what users had before."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import networks
import numpy as np
import pandas as pd
import peers
import pgmpy
from measures import shd
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from sklearn.metrics import roc_auc_score

from pgmpy_hybrid import HybridSearch, bootstrap, causal_discovery, fit_parameters

Loader = Callable[[str], networks.Case]


def learn(data: pd.DataFrame) -> tuple[float, list[networks.Edge]]:
    return peers.timed(lambda: HybridSearch(data).estimate().edges)


def with_holes(data: pd.DataFrame, share: float) -> pd.DataFrame:
    return data.mask(np.random.default_rng(0).random(data.shape) < share)


def missing(load: Loader) -> None:
    learn(with_holes(load("random12-200").train, 0.1))  # compile
    for name in ("alarm", "child", "random60", "hepar2"):
        case = load(f"{name}-10000")
        runs = {share: learn(with_holes(case.train, share)) for share in (0, 0.05, 0.15, 0.4)}
        print(name, *(f"{share:.0%}: SHD {shd(case.truth, e)} in {s:.2f} s;" for share, (s, e) in runs.items()))


def held_out(model: Any, rows: pd.DataFrame) -> float:
    codes = {v: pd.Index(states).get_indexer(rows[v]) for v, states in model.states.items()}
    seen = np.all([found >= 0 for found in codes.values()], axis=0)
    return sum(np.log(cpd.values[tuple(codes[v][seen] for v in cpd.variables)]).mean() for cpd in model.cpds)


def fitting(load: Loader) -> None:
    for name in ("andes-10000", "alarm-1000", "hepar2-1000", "insurance-10000"):
        case = load(name)
        dag, data = HybridSearch(case.train).estimate(), case.train
        bdeu = DiscreteBayesianEstimator(prior_type="BDeu")
        ours, (model,) = peers.timed(lambda dag=dag, data=data: [fit_parameters(dag, data)])
        theirs, _ = peers.timed(lambda dag=dag, data=data: [DiscreteBayesianNetwork(dag).fit(data)])
        other = DiscreteBayesianNetwork(dag).fit(data, estimator=bdeu)
        print(
            f"{name}: {ours:.4f} s, {theirs / ours:.0f}x pgmpy's fit; unseen rows {held_out(model, case.test):.4f}, "
            f"with BDeu {held_out(other, case.test):.4f}"
        )


def resampling(load: Loader) -> None:
    for name in ("alarm-10000", "alarm-1000", "child-1000", "insurance-1000", "win95pts-1000"):
        case, began = load(name), time.perf_counter()
        result = bootstrap(causal_discovery.HybridSearch(), case.train)
        seconds, true = time.perf_counter() - began, set(map(frozenset, case.truth))
        real = [frozenset(pair) in true for pair in zip(result.edges.source, result.edges.target, strict=True)]
        print(
            f"{name}: {seconds:.1f} s, AUC {roc_auc_score(real, result.edges.strength):.2f}, SHD of the consensus "
            f"{shd(case.truth, result.consensus().edges)}, of one run {shd(case.truth, learn(case.train)[1])}"
        )


def bnlearn(load: Loader) -> None:
    alarm = load("alarm-10000")
    for method, data in (("structural_em", with_holes(alarm.train, 0.05)), ("boot_strength", alarm.train)):
        seconds, edges = peers.run(f"bnlearn:{method}", data, limit=900)
        print(f"{method} on alarm-10000: {seconds:.0f} s, SHD {shd(alarm.truth, edges)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (missing, fitting, resampling, bnlearn)}
    parser = networks.parser(__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    options = parser.parse_args()
    pgmpy.config.set_show_progress(False)
    for chosen in options.parts:
        parts[chosen](lambda name: networks.load(name, options.networks, options.seed))
