"""How sure a fitted table is. pgmpy's CPDs have no room for that, and can be edited behind our back."""

from __future__ import annotations

from hashlib import sha256
from typing import NamedTuple

import numpy as np
from pgmpy.factors.discrete import TabularCPD


class Certainty(NamedTuple):
    concentration: np.ndarray  # [value of the parents]: the observations, real and prior, behind that row of the table
    digest: str  # of the table that this was measured for

    @classmethod
    def of(cls, cpd: TabularCPD, concentration: np.ndarray) -> Certainty:
        return cls(np.ravel(concentration), _digest(cpd))

    def holds_for(self, cpd: TabularCPD) -> bool:
        return self.digest == _digest(cpd)


def _digest(cpd: TabularCPD) -> str:
    return sha256(np.ascontiguousarray(cpd.values, float).tobytes()).hexdigest()
