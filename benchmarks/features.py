"""Milliseconds for every feature, constructor included, on each kind of column: where are the slow corners?"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import networks
import numpy as np
import pandas as pd
import peers
import pgmpy
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_hybrid import ChowLiuTree, HybridSearch, causal_discovery, fit_parameters


def features(sample: pd.DataFrame) -> dict[str, Callable[[pd.DataFrame], object]]:
    names, dag = list(sample), HybridSearch(sample).estimate()
    knowledge = ExpertKnowledge([(names[0], names[1])], [(names[2], names[3])], [names[4:6], names[6:8]])
    weights = np.arange(len(sample)) % 3 + 0.5

    def tree(data: pd.DataFrame, **options: object) -> object:
        return ChowLiuTree(data).estimate(**options)

    def hybrid(data: pd.DataFrame, **options: object) -> object:
        return HybridSearch(data).estimate(**options)

    return {
        "tree": tree,
        "tan": partial(tree, estimator_type="tan", class_node=names[0]),
        "forest": partial(tree, estimator_type="forest"),
        **{name: partial(tree, edge_weights_fn=name) for name in ("adjusted_mutual_info", "normalized_mutual_info")},
        "tree, knowledge": partial(tree, expert_knowledge=knowledge),
        "tree, fractional weights": lambda data: ChowLiuTree(data, sample_weight=weights).estimate(),
        "mutual_info_matrix": lambda data: ChowLiuTree(data).mutual_info_matrix(),
        **{name: partial(hybrid, scoring_method=name) for name in ("map-mdl", "bic-d", "aic-d", "bdeu", "k2")},
        "effort=0": partial(hybrid, effort=0),
        "hybrid, knowledge": partial(hybrid, expert_knowledge=knowledge),
        "hybrid, fractional weights": lambda data: HybridSearch(data, sample_weight=weights).estimate(),
        "scikit-learn style": lambda data: causal_discovery.HybridSearch().fit(data),
        "build_skeleton": lambda data: HybridSearch(data).build_skeleton(),
        "description_length": lambda data: HybridSearch(data).description_length(dag),
        "fit_parameters": partial(fit_parameters, dag),
    }


def milliseconds(feature: Callable[[pd.DataFrame], object], data: pd.DataFrame) -> float:
    return 1000 * peers.timed(lambda: [feature(data)])[0]


if __name__ == "__main__":
    parser = networks.parser(__doc__)
    parser.add_argument("cases", nargs="*", default=["asia-200", "alarm-10000", "alarm-100000"], metavar="NETWORK-ROWS")
    options = parser.parse_args()
    pgmpy.config.set_show_progress(False)
    columns = {}
    for case in options.cases:
        frame = networks.load(case, options.networks, options.seed).train
        kinds = {
            "category": frame,
            "integer": frame.apply(lambda c: c.cat.codes.astype(int)),
            "text": frame.astype(str),
        }
        timed = features(frame)
        for kind, typed in kinds.items():
            columns[case, kind] = {name: milliseconds(feature, typed) for name, feature in timed.items()}
    print(pd.DataFrame(columns).round(1).to_string())
