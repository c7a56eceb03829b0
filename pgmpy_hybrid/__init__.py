"""Fast, accurate Bayesian network structure learning from discrete data, for pgmpy."""

from .estimators import ChowLiuTree, HybridSearch
from .parameters import fit_parameters

__all__ = ["ChowLiuTree", "HybridSearch", "fit_parameters"]
