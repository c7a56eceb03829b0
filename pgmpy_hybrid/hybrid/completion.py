"""Structural EM: the complete table that the search runs on when the data has holes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.constraints import Constraints
from ..core.imputation import Imputer
from ..core.information import pair_matrix
from ..core.progress import Progress
from ..core.scores import CountedScore
from ..core.table import Table
from ..core.workers import Workers
from .driver import MAX_COND_VARS, MAX_TABLE_CELLS, SIGNIFICANCE_LEVEL, search
from .independence import InformationTest

EFFORTS = (0.5, 1)
X = dict(forest=0, check=0, mult=1)

def complete(table: Table, workers: Workers, progress: Progress) -> Table:
    """Depends on the data alone, so that every graph and every option is judged on the same rows."""
    from ..tree.weights import edge_weights, shortening_pairs
    from ..tree.spanning import spanning_forest
    from ..core.counting import padded, requests
    from ..core.table import build_table
    imputer = Imputer(table, workers)
    constraints = replace(Constraints.free(table.states[:-1]), max_cells=MAX_TABLE_CELLS)
    if X["forest"]:
        w = edge_weights(table, "mutual_info", workers, progress).values
        w[~shortening_pairs(table, workers, progress)] = -np.inf
        links = spanning_forest(w, np.arange(table.variables))
        imputer.sweep([(p,) if p >= 0 else () for p in links], imputer.sweeps)
    for effort in EFFORTS:
        filled = imputer.table()
        test = InformationTest(filled, pair_matrix(filled, workers, Progress()).values, SIGNIFICANCE_LEVEL, None, workers)
        run = search(
            test,
            CountedScore("map-mdl", filled, workers),
            constraints,
            max_cond_vars=MAX_COND_VARS,
            effort=effort,
            start=None,
            random=np.random.default_rng(0),
            workers=workers,
            progress=Progress(),
        )
        parents = run.parents
        if X["check"]:
            from ..core.dag import arcs, without_parent
            sc = CountedScore("map-mdl", table, workers)
            A = arcs(parents)
            if A:
                g = sc.gains(requests(np.array([b for a, b in A]), padded([without_parent(parents[b], a) for a, b in A]), np.array([a for a, b in A])))
                parents = list(parents)
                for (a, b), v in zip(A, g):
                    if v < X["check"]: parents[b] = without_parent(parents[b], a)
        imputer.sweep(parents, imputer.sweeps * X["mult"])
        progress.advance(1 / len(EFFORTS))
    return imputer.table()
