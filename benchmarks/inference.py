"""Inference beside pgmpy and pyAgrum: single queries, many rows, and the memory that 1,000,000 rows take."""

from __future__ import annotations

import time
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any

import networks
import numpy as np
import pandas as pd
import pyagrum
from pgmpy.base import DAG
from pgmpy.inference import VariableElimination

from pgmpy_hybrid import Network, fit_parameters

NAMES = ["child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts"]
QUERIES, KNOWN, PEER_ROWS, MANY_ROWS = 50, 5, 200, 1_000_000


def timed_each(ask: Callable[[Any], Any], questions: Sequence[Any]) -> tuple[float, np.ndarray]:
    """The mean seconds of a question, after one to warm up, and all the answers."""
    ask(questions[0])
    began = time.perf_counter()
    answers = [ask(question) for question in questions]
    return (time.perf_counter() - began) / len(questions), np.concatenate(answers)


def agrum_asker(model: Network) -> Callable[[Any], list[float]]:
    net, states = pyagrum.BayesNet(), model.states
    for v in model:
        net.add(pyagrum.LabelizedVariable(v, v, [f"s{code}" for code in range(len(states[v]))]))
    net.addArcs(list(model.edges))
    for cpd in model.cpds:
        table = net.cpt(cpd.variable)
        table.fillWith(cpd.values.transpose([cpd.variables.index(v) for v in table.names[::-1]]).ravel().tolist())
    engine = pyagrum.LazyPropagation(net)

    def ask(question: tuple[list[str], dict[str, Any]]) -> list[float]:
        targets, evidence = question
        if engine.targets() != {net.idFromName(v) for v in targets}:
            engine.setTargets(set(targets))
        engine.setEvidence({v: states[v].index(state) for v, state in evidence.items()})
        return [chance for v in targets for chance in engine.posterior(v).tolist()]

    return ask


def single_queries(model: Network, data: pd.DataFrame) -> str:
    random, elimination, questions = np.random.default_rng(0), VariableElimination(model), []
    for _, row in data[:QUERIES].iterrows():
        target, *known = random.choice(data.columns, KNOWN + 1, replace=False).tolist()
        questions.append(([target], row[known].to_dict()))
    ours, answers = timed_each(lambda q: model.query(q[0][0], q[1]).to_numpy(), questions)
    report = f"a query: {ours * 1e3:.2f} ms"
    peers = {"pgmpy": lambda q: elimination.query(*q, show_progress=False).values, "pyAgrum": agrum_asker(model)}
    for peer, ask in peers.items():
        seconds, theirs = timed_each(ask, questions)
        np.testing.assert_allclose(answers, theirs, atol=1e-8)
        report += f", {peer} {seconds * 1e3:.2f}"
    return report


def many_rows(model: Network, rows: pd.DataFrame) -> str:
    hidden = [v for v in model if v not in rows]
    ours, answers = timed_each(lambda frame: model.predict_probability(frame, show_progress=False), [rows])
    questions = [(hidden, row.dropna().to_dict()) for _, row in rows[:PEER_ROWS].iterrows()]
    seconds, theirs = timed_each(agrum_asker(model), questions)
    np.testing.assert_allclose(answers[:PEER_ROWS].ravel(), theirs, atol=1e-8)
    return f"rows a second: {len(rows) / ours:,.0f}, pyAgrum {1 / seconds:,.0f}"


def memory(model: Network, rows: pd.DataFrame) -> str:
    rows = rows.iloc[np.arange(MANY_ROWS) % len(rows)]
    tracemalloc.start()
    began = time.perf_counter()
    output = model.predict_probability(rows, show_progress=False).to_numpy().nbytes
    seconds, peak = time.perf_counter() - began, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{MANY_ROWS:,} rows: {seconds:.1f} s, and {peak / 1e6:.0f} MB for an output of {output / 1e6:.0f} MB"


def main() -> None:
    options = networks.parser(__doc__)
    options.add_argument("names", nargs="*", default=NAMES, help="the first is also given 1,000,000 rows")
    arguments = options.parse_args()
    for name in arguments.names:
        case = networks.load(f"{name}-10000", arguments.networks, arguments.seed)
        dag = DAG([arc for arc in case.truth if set(arc) <= set(case.train)])
        dag.add_nodes_from(case.train)
        model, rows = fit_parameters(dag, case.train), case.train.drop(columns=case.train.columns[::3])
        rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
        print(f"{name}: {single_queries(model, case.train)}; {many_rows(model, rows)}", flush=True)
        if name == arguments.names[0]:
            print(f"{name}: {memory(model, rows)}", flush=True)


if __name__ == "__main__":
    main()
