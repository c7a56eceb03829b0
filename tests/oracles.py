"""A test and a score that know the true graph. They also show how little the search needs of either."""

import networkx as nx
import numpy as np

from pgmpy_hybrid.graph.constraints import TableLimit
from pgmpy_hybrid.scores.base import Score
from pgmpy_hybrid.scores.independence import Marginals, Verdicts


class DSeparation:
    is_cheap = False

    def __init__(self, dag, information):
        self.dag, self.information = dag, information

    def marginal(self):
        nodes = range(len(self.dag))
        independent = np.array([[a != b and self._separated(a, b, []) for b in nodes] for a in nodes])
        return Marginals(independent, np.zeros_like(independent))

    def conditional(self, x, y, given):
        independent = np.array([self._separated(*test) for test in zip(x, y, given, strict=True)])
        return Verdicts(independent, 1.0 - independent, np.zeros_like(independent))

    def _separated(self, a, b, given):
        return nx.is_d_separator(self.dag, {int(a)}, {int(b)}, {int(z) for z in given if z >= 0})


class RegressionScore(Score):
    """BIC on the exact covariance of a linear Gaussian network, as if from a hundred million rows."""

    def __init__(self, dag, max_parents=np.inf):
        size, r = len(dag), np.random.default_rng(0)
        limit = TableLimit(np.full(size, 2), 2 ** (max_parents + 1))
        super().__init__(np.full(size, 1e8), limit, limit)
        slopes = np.zeros((size, size))
        for parent, child, given in dag.edges(data="slope"):
            slopes[child, parent] = given or r.uniform(0.4, 0.9) * r.choice([-1, 1])
        effects = np.linalg.inv(np.eye(size) - slopes)
        self.covariance = effects @ effects.T
        squared_correlation = self.covariance**2 / np.outer(*[self.covariance.diagonal()] * 2)
        self.information = -0.5 * np.log1p(-squared_correlation * (1 - np.eye(size)))

    def extended(self, batch):
        owners = np.repeat(np.arange(len(batch.children)), np.diff(batch.starts))
        return np.array(
            [
                self._family(batch.children[i], sorted(p for p in (*batch.parents[i], extra) if 0 <= p != self.nothing))
                for i, extra in zip(owners, batch.extras, strict=True)
            ]
        )

    def chance(self, children):
        return np.full(self.information.shape, 2.0)[children]

    def _family(self, child, parents):
        assert self.limit.admits(child, parents) and len({child, *parents}) == len(parents) + 1
        cross = self.covariance[parents, child]
        explained = cross @ np.linalg.solve(self.covariance[np.ix_(parents, parents)], cross)
        rows = self.rows[child]
        return -0.5 * (rows * np.log(self.covariance[child, child] - explained) + len(parents) * np.log(rows))
