"""From coded rows to the network that predicts their class. `train` shows the whole method."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ..network.engine import Engine
from ..network.tables import Structure, joined
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from .growth import new_terms
from .logit import Logit
from .merging import Merger
from .rows import Rows
from .tables import Forest, TreeTables
from .terms import first_terms

# More rounds of any sort left the log loss on new rows as it was.
_FIRST_ROUNDS, _GROWTH_ROUNDS, _ROUNDS_AFTER_GROWTH, _GAP_ROUNDS = 8, 8, 2, 3


def train(rows: Rows, measured: Collection[int], workers: Workers) -> tuple[TreeTables, list[np.ndarray]]:
    """The network, and for each variable the state that each of its given ones has there."""
    rows = rows.merged()
    logit = Logit(rows, first_terms(rows.variables))
    logit.improve(_FIRST_ROUNDS)
    for _ in range(_GROWTH_ROUNDS):
        if terms := new_terms(logit):
            logit.add(terms)
        logit.improve(_ROUNDS_AFTER_GROWTH)
        if not terms:
            break
    logit.descend()

    merger = Merger(rows, logit.effects(), measured)
    effects = merger.effects(logit.effects())
    forest = Forest(merger.rows, effects)
    families = forest.families(effects)

    # So far a gap has counted as an average value, but the network sums it out. Refit with the difference as an offset.
    gappy = np.flatnonzero((rows.codes == np.array([own.states for own in rows.variables])[:, None]).any(axis=0))
    for _ in range(_GAP_ROUNDS if len(gappy) else 0):
        logit.set_odds(gappy, _log_posteriors(families, merger.rows.codes[:, gappy], workers))
        logit.descend()
        families = forest.families(merger.effects(logit.effects()))
    return families, merger.groups


def _log_posteriors(families: TreeTables, codes: np.ndarray, workers: Workers) -> np.ndarray:
    structure = Structure(families.parents, [table.shape[-1] for table in families.tables])
    unknown = np.full(codes.shape[1], structure.states[-1], np.uint16)
    engine = Engine(structure, joined(families.tables), workers, Progress())
    return np.log(engine.solve(np.vstack([codes, unknown]), [len(codes)]).marginals + 1e-300)
