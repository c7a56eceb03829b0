"""What an arc pays, for each row, where regression does not quite fit.

Two variables that both bend with a third share what a fit leaves over, and that passes for an arc between them. Bent
effects also fit better from one end than from the other, which pays for turning arcs round and adding false ones to
make up for it. Both gains grow with the rows, where BIC's price grows with their logarithm. The fee is the same both
ways round, since a search would otherwise turn arcs to dodge it.
"""

from __future__ import annotations

import numpy as np

from ..statistics.curvature import pair_shares
from ..statistics.sample import Sample

FREE_ROWS = 1000  # up to here, BIC's price is enough
# On curved and mixed networks, 0.07 left more false arcs and 0.16 lost more true ones.
_SHARE_OF_BEND = 0.11
_MOST = 0.01  # nats a row, which a partial correlation of 0.14 earns. Twice this made about as many errors
_CHANCE = 10.0  # a chi-square that one curve in 600 exceeds
_STEPS = 16  # in a nat. Fees are rounded, so that they do not depend on the order of the columns


def misfit_fees(sample: Sample) -> np.ndarray:
    """`[child, parent]`, in nats, with a last row and column for `nothing`. Where nothing bends, all are zero."""
    rows, fees = sample.table.sample_size, np.zeros((sample.table.variables + 1,) * 2)
    if rows <= FREE_ROWS:
        return fees
    moments = sample.complete_moments
    lines = np.maximum(moments.lines[:-1], 1)
    bends = np.maximum(pair_shares(moments).bend - (_CHANCE + lines[:, None] - 1) / max(moments.rows, 1), 0)
    bends = np.maximum(bends, bends.T)
    np.fill_diagonal(bends, bends.max(axis=1))  # so that a pair's own bend counts too
    bent = bends[bends.any(axis=1)]
    # More coefficients pick up more misfit, but a true effect is spread over them too.
    a_row = np.minimum(_SHARE_OF_BEND * np.sqrt(bent.T @ bent), _MOST) * np.outer(lines, lines) ** 0.25
    fees[:-1, :-1] = np.rint(a_row * (rows - FREE_ROWS) * _STEPS) / _STEPS
    return fees
