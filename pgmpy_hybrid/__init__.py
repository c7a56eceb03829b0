"""Fast, accurate Bayesian network learning from raw tables, for pgmpy."""

from . import causal_discovery
from .classifier.estimator import NetworkClassifier
from .estimators import ChowLiuTree, HybridSearch
from .estimators.explanation import Explanation, Summary
from .network.fitting import fit_parameters
from .network.model import Network
from .plotting import plot
from .resampling.driver import bootstrap
from .resampling.result import BootstrapResult

__all__ = [
    "BootstrapResult",
    "ChowLiuTree",
    "Explanation",
    "HybridSearch",
    "Network",
    "NetworkClassifier",
    "Summary",
    "bootstrap",
    "causal_discovery",
    "fit_parameters",
    "plot",
]
