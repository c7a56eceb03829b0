"""The estimators in the style of `pgmpy.estimators`: they check arguments, translate labels and call down."""

from .chow_liu import ChowLiuTree
from .hybrid_search import HybridSearch

__all__ = ["ChowLiuTree", "HybridSearch"]
