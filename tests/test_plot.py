import sys
from collections import Counter
from itertools import combinations

import matplotlib.pyplot as plt
import networkx as nx
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from samples import hybrid, random_dag

from pgmpy_hybrid import plot
from pgmpy_hybrid.plotting.drawing import COLOURS


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def arrows(ax):
    return [patch for patch in ax.patches if isinstance(patch, FancyArrowPatch)]


@pytest.mark.parametrize("size", [1, 8, 37, 70])
def test_labels_are_readable_and_no_edge_runs_under_a_box(size):
    dag = nx.relabel_nodes(random_dag(size, size, 1.0), lambda v: f"variable-number-{v}" if v % 3 else v)
    ax = plot(dag)
    ax.figure.canvas.draw()
    texts = [text.get_window_extent() for text in ax.texts]
    assert len(texts) == size and all(text.get_size() > 9 for text in ax.texts)
    assert not any(a.overlaps(b) for a, b in combinations(texts, 2))
    assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in texts)
    boxes = [patch.get_bbox().padded(-0.1) for patch in ax.patches if isinstance(patch, FancyBboxPatch)]
    assert len(arrows(ax)) == len(dag.edges)
    for arrow in arrows(ax):
        points = [point for curve, _ in arrow.get_path().iter_bezier() for point in curve([0.2, 0.5, 0.8])]
        assert not any(box.contains(*point) for box in boxes for point in points)


def test_width_shows_strength_and_dashes_show_reversible_edges():
    dag = nx.DiGraph([("a", "c", {"strength": 0.9}), ("b", "c", {"strength": 0.1}), ("d", "e", {"strength": 0.4})])
    found = arrows(plot(dag))
    assert found[0].get_linewidth() > found[2].get_linewidth() > found[1].get_linewidth()
    assert [arrow.get_linestyle() for arrow in found] == ["-", "-", "--"]


def test_comparison_is_between_equivalence_classes():
    dag = nx.DiGraph(["ab", "ce", "de", "fg"])
    colours = Counter(
        to_hex(arrow.get_edgecolor()) for arrow in arrows(plot(dag, nx.DiGraph(["ba", "ce", "ed", "af"])))
    )
    expected = {"as in the reference": 1, "other direction": 2, "extra": 1, "missing": 1}
    assert {verdict: colours[colour] for verdict, colour in COLOURS.items()} == expected


def test_labels_stay_text(tmp_path):
    ax = plot(nx.DiGraph([("$x^$", r"cost in $ and \$"), ("<b>", "_a")]))
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(tmp_path / "graph.svg")
    saved = (tmp_path / "graph.svg").read_text()
    assert all(label in saved for label in ("$x^$", r"cost in $ and \$", "&lt;b&gt;"))


def test_a_pdag_on_given_axes(d):
    ax = plt.subplots(figsize=(2, 1))[1]
    assert plot(hybrid(d, return_type="pdag"), ax=ax) is ax
    assert len(arrows(ax)) == 2 and ax.texts[0].get_size() < 10


def test_wrong_calls(monkeypatch):
    with pytest.raises(ValueError, match="reference has the nodes 'c'"):
        plot(nx.DiGraph(["ab"]), nx.DiGraph(["ac"]))
    with pytest.raises(ValueError, match="1,000 nodes"):
        plot(nx.path_graph(1001, nx.DiGraph))
    monkeypatch.delitem(sys.modules, "pgmpy_hybrid.plotting.drawing")
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="plot extra"):
        plot(nx.DiGraph(["ab"]))
