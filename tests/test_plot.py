"""Every check reads the finished picture: which box an arrow joins, its colour, and where the text stands."""

import sys
from itertools import combinations, pairwise

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pygraphviz
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.colors import to_hex
from matplotlib.legend import Legend
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle
from pgmpy.base import DAG, PDAG
from pgmpy.estimators import ExpertKnowledge
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from samples import hybrid, random_dag
from scipy.spatial import KDTree

from pgmpy_hybrid import ChowLiuTree, plot
from pgmpy_hybrid.plotting import layout
from pgmpy_hybrid.plotting.arrows import COLOURS


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def of_kind(ax, kind):
    return [artist for artist in ax.get_children() if type(artist) is kind and artist is not ax.patch]


def frames(ax):
    """Each node's frame, by the first text inside it."""
    return {
        next(text.get_text() for text in ax.texts if frame.get_bbox().contains(*text.get_position())): frame
        for frame in of_kind(ax, FancyBboxPatch)
    }


def boxes(ax):
    return {name: frame.get_bbox() for name, frame in frames(ax).items()}


def line(arrow):
    """Points along an arrow, without its head."""
    points = arrow.get_path().to_polygons(closed_only=False)[0]
    travelled = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    return np.column_stack([np.interp(np.arange(0, travelled[-1], 0.1), travelled, axis) for axis in points.T])


def arrows(ax):
    """Each arrow, by the names in the boxes at its tail and its head."""
    named = boxes(ax)

    def box_at(point):
        (name,) = [name for name, box in named.items() if box.padded(0.7).contains(*point)]
        return name

    return {tuple(map(box_at, line(arrow)[[0, -1]])): arrow for arrow in of_kind(ax, FancyArrowPatch)}


def dashed(ax):
    return {"".join(sorted(arc)) for arc, arrow in arrows(ax).items() if arrow.get_linestyle() == "--"}


def verdicts(ax):
    meanings = {colour: verdict for verdict, colour in COLOURS.items()}
    return {"".join(arc): meanings[to_hex(arrow.get_edgecolor())] for arc, arrow in arrows(ax).items()}


def legends(ax):
    return {legend.get_title().get_text(): legend for legend in of_kind(ax, Legend)}


def keys(legend):
    return [text.get_text() for text in legend.get_texts()]


def assert_tidy(ax):
    """No text or legend overlaps another or leaves the picture, and no arc runs under a box."""
    ax.figure.canvas.draw()
    extents = [artist.get_window_extent().padded(-1) for artist in (*ax.texts, *of_kind(ax, Legend))]
    assert not any(a.overlaps(b) for a, b in combinations(extents, 2))
    assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in extents)
    points = np.concatenate([np.empty((0, 2)), *map(line, of_kind(ax, FancyArrowPatch))])
    assert not any(box.padded(-0.2).count_contains(points) for box in boxes(ax).values())


@pytest.mark.parametrize("size", [1, 8, 37, 70])
def test_every_arc_joins_its_boxes_and_labels_are_readable(size):
    dag = nx.relabel_nodes(random_dag(size, size, 1.0), lambda v: f"variable_number_{v}" if v % 3 else v)
    ax = plot(dag)
    assert_tidy(ax)
    assert len(ax.texts) == size and all(text.get_size() > 9 for text in ax.texts)
    assert set(arrows(ax)) == {(str(a), str(b)) for a, b in dag.edges}
    assert all(line(arrow)[0, 0] < line(arrow)[-1, 0] for arrow in arrows(ax).values())


def merged_pairs(seed):
    """In a study with three common causes, the pairs of arcs that look like one line for over 1.5 font sizes."""
    dag = random_dag(17, seed)
    dag.add_edges_from((cause, v) for k, cause in enumerate(["age", "sex", "race"], 2) for v in range(0, 17, k))
    ax = plot(dag, expert_knowledge=ExpertKnowledge(temporal_order=[["age", "sex", "race"], list(range(17))]))
    lines = [KDTree(line(arrow)) for arrow in arrows(ax).values()]
    return sum(np.count_nonzero(a.query(b.data)[0] < 0.25) > 15 for a, b in combinations(lines, 2))


def test_fewer_arcs_merge_than_in_dots_first_layout(monkeypatch):
    chosen = sum(map(merged_pairs, range(3)))
    monkeypatch.setattr(layout, "_MAX_TRIES", 1)
    monkeypatch.setattr(layout, "_COLUMN_GAPS", (3.5,))
    assert chosen <= sum(map(merged_pairs, range(3))) / 2


def test_the_same_graph_gives_the_same_picture():
    first, second = (boxes(plot(random_dag(12, 0))) for _ in range(2))
    assert all(first[name].bounds == second[name].bounds for name in first)


@settings(max_examples=15)
@given(st.lists(st.sampled_from([None, 0, 1, 3]), min_size=2, max_size=12), st.integers(0, 99))
def test_tiers_stand_in_order_and_hold_just_their_own_nodes(tiers, seed):
    dag = random_dag(len(tiers), seed)  # some of its arcs run against the tiers
    order = [[v for v in dag if tiers[v] == tier] for tier in range(4)]
    ax = plot(dag, expert_knowledge=ExpertKnowledge(temporal_order=order))
    assert_tidy(ax)
    assert set(arrows(ax)) == {(str(a), str(b)) for a, b in dag.edges}
    bands = sorted((band.get_bbox() for band in of_kind(ax, Rectangle)), key=lambda band: band.x0)
    inside = [[v for v in dag if boxes(ax)[str(v)].overlaps(band)] for band in bands]
    assert inside == [tier for tier in order if tier]
    assert all(left.x1 < right.x0 for left, right in pairwise(bands))
    plt.close(ax.figure)


def test_a_tier_is_one_column_until_its_own_arcs_are_many():
    dag = nx.DiGraph(["ab", "bc", "ac", "cu", "ud", "de", "df", "dg", "ef"])
    knowledge = ExpertKnowledge(temporal_order=[list("abc"), list("defg")])
    ax = plot(dag, expert_knowledge=knowledge, tier_labels=["Sociodemographics", "Later"])
    assert_tidy(ax)
    x = {text.get_text(): round(text.get_position()[0], 1) for text in ax.texts}
    assert x["a"] == x["b"] == x["c"] == x["Sociodemographics"] < x["u"] < x["d"] < x["e"] < x["f"]
    assert x["d"] < x["Later"] < x["f"]


def test_a_learned_graph_remembers_its_tiers_and_fixed_arcs(d):
    assert dashed(plot(hybrid(d))) == {"ab", "bc"}
    ax = plot(hybrid(d, expert_knowledge=ExpertKnowledge(temporal_order=[["c", "z"], ["a", "b"]])))
    assert not dashed(ax) and {"Tier 1", "Tier 2"} <= {text.get_text() for text in ax.texts}
    assert boxes(ax)["z"].x1 < boxes(ax)["b"].x0
    assert dashed(plot(ChowLiuTree(d).estimate("tan", class_node="z", show_progress=False))) == {"ab", "bc"}


def test_knowledge_and_tiers_given_by_hand_fix_arcs():
    dag = nx.DiGraph(["ab", "bc"])
    assert dashed(plot(dag, expert_knowledge=ExpertKnowledge(required_edges=[("b", "c")]))) == {"ab"}
    nx.set_node_attributes(dag, {"a": 0, "b": 0, "c": 1}, "tier")
    assert dashed(plot(dag)) == {"ab"}


def test_width_shows_strength_as_its_legend_says():
    dag = nx.DiGraph([("a", "c", {"strength": 0.9}), ("b", "c", {"strength": 0.1}), ("d", "e", {"strength": 0.4})])
    dag.add_edge("f", "c", strength=np.nan)
    dag.graph["strength"] = "bits"
    ax = plot(dag)
    assert_tidy(ax)
    widths = [arrows(ax)[tuple(arc)].get_linewidth() for arc in ("bc", "de", "ac")]
    assert widths[0] < widths[1] < widths[2] and dashed(ax) == {"de"}
    legend = legends(ax)["Width: bits"]
    assert keys(legend) == ["0.1", "0.4", "0.9"] and keys(legends(ax)[""]) == ["reversible"]
    assert [sample.get_linewidth() for sample in legend.get_lines()] == pytest.approx(widths)
    assert not legends(plot(dag, legend=False)) and not legends(plot(nx.DiGraph(["ac", "bc"])))


def test_colours_agree_with_the_arrows():
    # Only the reference has a collider at e, so that c -> e is reversible in one graph alone.
    ax = plot(nx.DiGraph(["ab", "ce", "ed", "fg"]), nx.DiGraph(["ba", "ce", "de", "af"]))
    assert verdicts(ax) == {
        "ce": "as in the reference",
        "ab": "other direction",
        "ed": "other direction",
        "fg": "extra",
        "af": "missing",
    }
    assert keys(legends(ax)[""]) == ["as in the reference", "other direction", "extra", "missing", "reversible"]


def test_an_undirected_edge_agrees_with_a_reversible_arc():
    pdag = PDAG(undirected_ebunch=[("a", "b"), ("c", "e"), ("d", "e")])
    ax = plot(pdag, nx.DiGraph(["ba", "ce", "de"]))
    found = {"".join(sorted(arc)): verdict for arc, verdict in verdicts(ax).items()}
    assert found == {"ab": "as in the reference", "ce": "directed in only one", "de": "directed in only one"}
    assert all(len(arrow.get_path().to_polygons(closed_only=False)) == 1 for arrow in arrows(ax).values())


@pytest.mark.parametrize("centre", range(6))
def test_a_markov_blanket_is_pgmpys(centre):
    dag = DAG([(6, 1), (1, 0), (0, 2), (3, 2), (1, 3), (7, 3), (2, 4), (5, 4), (5, 8)])
    expected = dag.subgraph([centre, *dag.get_markov_blanket(centre)])
    ax = plot(dag, markov_blanket=centre)
    assert set(boxes(ax)) == set(map(str, expected))
    assert set(arrows(ax)) == {(str(a), str(b)) for a, b in expected.edges}
    assert max(frames(ax), key=lambda name: frames(ax)[name].get_linewidth()) == str(centre)


def test_a_blanket_is_dashed_as_in_the_whole_graph_however_large():
    dag = nx.DiGraph(["ac", "bc", "cd", "de", *pairwise(range(1500))])
    ax = plot(dag, markov_blanket="d")
    assert set(boxes(ax)) == set("cde") and not dashed(ax)


def test_nodes_take_names_and_colours():
    ax = plot(nx.DiGraph(["ab", "bc"]), node_labels=pd.Series({"a": "Age", "c": None}), node_colors={"a": "navy"})
    assert set(arrows(ax)) == {("Age", "b"), ("b", "c")}
    assert to_hex(frames(ax)["Age"].get_facecolor()) == to_hex("navy") != to_hex(frames(ax)["b"].get_facecolor())
    assert [text.get_color() for text in ax.texts] == ["white", "black", "black"]
    with pytest.warns(UserWarning, match="node_labels names 'q'"):
        assert len(plot(nx.DiGraph(["ab"]), node_labels={"a": "b", "q": "Q"}).texts) == 2


def test_each_label_lies_on_its_arc():
    dag = random_dag(12, 2, 2)
    ax = plot(dag, arc_labels={(a, b): f"{a} to {b}" for a, b in dag.edges})
    assert_tidy(ax)
    places = {text.get_text(): text.get_position() for text in ax.texts}
    assert all(KDTree(line(arrow)).query(places[f"{a} to {b}"])[0] < 0.3 for (a, b), arrow in arrows(ax).items())
    ax = plot(nx.DiGraph([("a", "b", {"odds": 0.01234}), ("b", "c", {"odds": 123.456})]), arc_labels="odds")
    assert {text.get_text() for text in ax.texts} == {"a", "b", "c", "0.012", "123.46"}


def bars(ax):
    """By node, each state's percentage as written, and its bar's share of the track."""
    rows = {}
    for name, box in boxes(ax).items():
        texts = [text.get_text() for text in ax.texts if box.contains(*text.get_position())]
        widths = [bar.get_width() for bar in of_kind(ax, Rectangle) if box.contains(*bar.get_xy())]
        shares = np.divide(widths[1::2], widths[::2])
        rows[name] = dict(zip(texts[1::2], zip(texts[2::2], shares, strict=True), strict=True))
    return rows


@pytest.mark.parametrize(("evidence", "centre"), [({}, None), ({"a": 1, "e": 0}, None), ({"a": 1, "e": 0}, "c")])
def test_bars_are_pgmpys_posteriors(evidence, centre):
    network = DiscreteBayesianNetwork(["ab", "bc", "cd", "de"])
    network.get_random_cpds(n_states=3, inplace=True, seed=1)
    ax = plot(network, evidence=evidence, markov_blanket=centre)
    assert_tidy(ax)
    drawn = bars(ax)
    assert set(drawn) == set("bcd" if centre else "abcde")
    for node, rows in drawn.items():
        if node in evidence:
            expected = np.eye(3)[evidence[node]]
        else:
            expected = VariableElimination(network).query([node], evidence, show_progress=False).values
        assert list(rows) == ["0", "1", "2"]
        assert [share for _, share in rows.values()] == pytest.approx(expected)
        assert [float(text[:-1]) for text, _ in rows.values()] == pytest.approx(100 * expected, abs=0.051)
    assert ("observed" in keys(legends(ax)[""])) == bool(evidence.keys() & drawn)
    assert len(plot(network).texts) == 5


def test_many_states_share_a_bar_and_rare_ones_are_not_rounded_away():
    network, chances = DiscreteBayesianNetwork(), np.arange(1, 31) / 465
    network.add_nodes_from(["day", "rare"])
    network.add_cpds(
        TabularCPD("day", 30, chances[:, None], state_names={"day": [f"${day}^$" for day in range(30)]}),
        TabularCPD("rare", 3, [[1e-6], [1 - 1e-6], [0]]),
    )
    ax = plot(network, evidence={})
    assert_tidy(ax)
    assert list(bars(ax)["day"]) == [*(f"${day}^$" for day in range(23, 30)), "23 others"]
    assert bars(ax)["day"]["23 others"][1] == pytest.approx(chances[:23].sum())
    assert [text for text, _ in bars(ax)["rare"].values()] == ["<0.1%", ">99.9%", "0%"]
    assert bars(plot(network, evidence={"day": "$0^$"}))["day"] == {"$0^$": ("100%", 1), "29 others": ("0%", 0)}


def test_text_stays_text_and_never_reaches_graphviz(tmp_path, monkeypatch):
    sources, real_layout = [], pygraphviz.AGraph.layout
    monkeypatch.setattr(pygraphviz.AGraph, "layout", lambda *args: (sources.append(str(args[0])), real_layout(*args)))
    monkeypatch.setenv("PATH", "")  # and no program is needed
    dag = nx.DiGraph([("$x^$", r'$ and \$"', {"strength": 1}), ("<b>", "_a")], strength="$s^$")
    dag.nodes["<b>"]["tier"] = 0
    ax = plot(dag, arc_labels={("<b>", "_a"): "$e^$"}, tier_labels=["$t^$"])
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(tmp_path / "graph.svg")
    saved = (tmp_path / "graph.svg").read_text()
    assert all(label in saved for label in ("$x^$", r"$ and \$", "&lt;b&gt;", "$s^$", "$e^$", "$t^$"))
    assert sources and not any("$" in source or "<b>" in source for source in sources)


def square_font(file, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in (0, 800), (900, 800), (900, 0):
        pen.lineTo(corner)
    pen.closePath()
    square, names, font = pen.glyph(), [".notdef", "square"], FontBuilder(1000)
    font.setupGlyphOrder(names)
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "square"))
    font.setupGlyf(dict.fromkeys(names, square))
    font.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Squares", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(file)
    return str(file)


def test_chinese_takes_a_font_that_matplotlib_has_not_listed(tmp_path, monkeypatch, recwarn):
    listed = [font for font in font_manager.fontManager.ttflist if font.name.startswith(("DejaVu", "Last"))]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(listed))
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [square_font(tmp_path / "squares.ttf", "年龄吸烟lp")])
    before = dict(plt.rcParams)
    ax = plot(nx.DiGraph([("年龄", "吸烟"), ("吸烟", "cough")]))
    assert_tidy(ax)
    assert [text.get_fontname() for text in ax.texts] == ["Squares", "Squares", "DejaVu Sans"]
    assert not [str(warning.message) for warning in recwarn if warning.category is UserWarning]
    assert dict(plt.rcParams) == before and font_manager.fontManager.ttflist == listed
    plot(nx.DiGraph([("咳", "a")]))
    assert any("No installed font has '咳'" in str(warning.message) for warning in recwarn)


def test_font_size_and_given_axes(d):
    assert plot(hybrid(d), font_size=14).texts[0].get_size() == pytest.approx(14)
    ax = plt.subplots(figsize=(2, 1))[1]
    assert plot(hybrid(d, return_type="pdag"), ax=ax) is ax
    assert_tidy(ax)
    assert len(arrows(ax)) == 2 and ax.texts[0].get_size() < 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reference": nx.DiGraph(["ac"])}, "reference has the nodes 'c'"),
        ({"dag": nx.path_graph(1001, nx.DiGraph)}, "1,000 nodes"),
        ({"dag": nx.DiGraph(combinations(range(80), 2))}, "3,000 arcs"),
        ({"dag": nx.DiGraph(combinations(range(50), 2))}, "20,000 columns; these span 20,825"),
        ({"dag": nx.DiGraph((0, v) for v in range(1, 1001)), "markov_blanket": 0}, "1,000 nodes"),
        ({"markov_blanket": "q"}, "markov_blanket must be one of the nodes 'a', 'b'"),
        ({"node_colors": {"a": "reddish"}}, "node_colors.*'reddish'"),
        ({"node_labels": ["A", "B"]}, "node_labels must be a dict"),
        ({"arc_labels": "strength"}, "'strength', which no arc has"),
        ({"tier_labels": ["early"]}, "tier_labels needs tiers"),
        ({"tier_labels": ["x"], "expert_knowledge": ExpertKnowledge(temporal_order=[["a"], ["b"]])}, "2 names"),
        ({"evidence": {}}, "fit_parameters"),
    ],
)
def test_wrong_calls_open_no_figure(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        plot(**{"dag": nx.DiGraph(["ab"]), **arguments})
    assert not plt.get_fignums()


def test_without_the_extra(monkeypatch):
    for module in "drawing", "dot":
        monkeypatch.delitem(sys.modules, f"pgmpy_hybrid.plotting.{module}")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(ImportError, match=r"needs pygraphviz.*plot extra"):
        plot(nx.DiGraph(["ab"]))
