"""Choose, among several of dot's layouts, the one whose edges are easiest to follow.

dot keeps crossings few, but lets steep edges run on top of each other between two columns. So we measure that, and
try other orders and wider gaps. Lengths are in multiples of the font size.
"""

from __future__ import annotations

from itertools import cycle, islice

import numpy as np
from scipy.spatial import KDTree

from .dot import Layout, Plan, run_dot

_COLUMN_GAPS = (9.0, 7.0, 5.0, 3.5)
_MAX_TRIES = 48
_EFFORT = 6000  # the work of all tries together, which takes about a second
_STEP = 0.25  # between the points of a trace
_MAX_POINTS = 1000  # in a trace
_TOUCHING = 0.5  # lines that are nearer than this look like one
_CROSSING = 1.5  # a contact up to this long is a clean crossing,
_CROSSING_COST = 0.25  # which the eye follows with little trouble
_MERGED_HEADS = 2.0  # two arrowheads that touch confuse as much as this length of touching lines
_TOLERATED = 0.15  # added for each edge, so that a nearly clean picture does not grow to be cleaner still
_PAGE_SHAPE = 1.3  # width over height

_SHARES = np.linspace(0, 1, 12)[:, None]
_BEZIER_WEIGHTS = np.array([1, 3, 3, 1]) * _SHARES ** np.arange(4) * (1 - _SHARES) ** np.arange(4)[::-1]


def lay_out(plan: Plan) -> Layout:
    tries, random = min(_MAX_TRIES, _EFFORT // plan.work), np.random.default_rng(0)
    if not plan.edges:
        return run_dot(plan, _COLUMN_GAPS[-1], random)
    # Tall columns need wider gaps, or all edges between them are upright. At most, the gaps make the picture square.
    gaps = np.multiply(_COLUMN_GAPS, max(1, plan.least_height / _COLUMN_GAPS[0] / (len(plan.least_widths) + 4)))
    if tries < 2:
        return run_dot(plan, gaps[0], random)
    layouts = (run_dot(plan, gap, random) for gap in islice(cycle(gaps), tries))
    return min(layouts, key=lambda layout: _cost(layout, plan.sizes))


def trace(route: np.ndarray) -> np.ndarray:
    """Evenly spaced points along a route."""
    points = np.concatenate([_BEZIER_WEIGHTS @ route[start : start + 4] for start in range(0, len(route) - 1, 3)])
    travelled = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    steps = np.linspace(0, travelled[-1], min(2 + int(travelled[-1] / _STEP), _MAX_POINTS))
    return np.column_stack([np.interp(steps, travelled, coordinate) for coordinate in points.T])


def _cost(layout: Layout, sizes: np.ndarray) -> float:
    """The length over which edges touch, weighed against how far the picture must shrink to fit a page."""
    traces = [trace(route) for route in layout.routes]
    points, owners = np.concatenate(traces), np.repeat(np.arange(len(traces)), list(map(len, traces)))
    point, other = KDTree(points).query_pairs(_TOUCHING, output_type="ndarray").T
    # Count each point once for each other edge that it touches, and sum those by pair of edges.
    point, other_edge = np.divmod(np.unique(point * len(traces) + owners[other]), len(traces))
    pairs = (owners[point] * len(traces) + other_edge)[owners[point] != other_edge]
    contacts = _STEP * np.unique(pairs, return_counts=True)[1]
    touching = np.maximum(contacts - _CROSSING, _CROSSING_COST).sum()
    touching += _MERGED_HEADS * len(KDTree([route[-1] for route in layout.routes]).query_pairs(_TOUCHING))
    width, height = np.ptp(np.concatenate([points, layout.centres - sizes / 2, layout.centres + sizes / 2]), axis=0)
    return float((touching + _TOLERATED * len(traces)) * np.hypot(width, _PAGE_SHAPE * height))
