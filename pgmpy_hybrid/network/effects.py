"""What each variable does to a target: when it is observed, and when it is set."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..graph.dag import ancestors_first
from ..interop.graphs import equivalence_class
from .certainty import Certainty, UncertainTable
from .cpds import Snapshot
from .engine import Engine
from .tables import Structure

HOW = ("observed", "set")
# (Cells that a draw takes, draws). They put an end of a 95% interval within a tenth of a standard error, and a fifth.
_TABLE_DRAWS = (1 << 17, 1_000), (1 << 20, 200)
_LEAST_TAIL_DRAWS = 2  # beyond each end, where draws are slower still: within a third
_SAMPLED_CELLS = 1 << 16  # sampling takes about as long as this many
_SAMPLED_VARIABLE_CELLS = 1 << 12  # and each variable of a large question as long as this many
_SMALL_CELLS = 1 << 15  # of a draw: below this, splitting its question costs more than it could save
_DRAWN_CELLS = 1 << 20  # of drawn tables, at a time in each lane
_LANES = 8  # each has its own seed, so that draws do not depend on the number of threads
_RARE = 1e-3  # a state below this makes a poor reference


def effects_table(
    net: Snapshot,
    graph: nx.DiGraph,
    exact: Engine,
    quick: Engine,
    certainties: Sequence[Certainty | None],
    target: int,
    outcomes: list[int],
    references: dict[int, int],
    level: float,
) -> pd.DataFrame:
    """`exact` gives the estimates, and `quick` their draws. `certainties` has each table's, where that is known."""
    structure, labels, states = net.structure, net.schema.labels, net.schema.states
    exact.share = 0.2
    estimates, prior = _chances(exact, net.values[None], target, outcomes, _groups(exact, target)[0])
    if (above := exact.cells(_given(structure, target, [0]), [target])) > quick.max_cells:
        # Sampling makes each cause a question of its own, which may be slower still.
        sampling = _SAMPLED_VARIABLE_CELLS * len(nx.ancestors(graph, labels[target])) ** 2 * len(outcomes)
        quick.max_cells = int(above) if above * len(states[target]) < sampling else min(quick.max_cells, _SAMPLED_CELLS)
    groups, cells = _groups(quick, target)
    cells = max(cells, structure.cells) * len(states[target])
    fewest = min(round(2 * _LEAST_TAIL_DRAWS / (1 - level)), _TABLE_DRAWS[0][1])
    count = max([fewest, *(draws for most, draws in _TABLE_DRAWS if cells <= most)])
    step = max(1, _DRAWN_CELLS // (structure.cells * len(states[target])))

    def ask(engine: Engine, values: np.ndarray) -> np.ndarray:
        engine.share = 0.8 * len(values) / count
        return _chances(engine, values, target, outcomes, groups)[0]

    drawn = quick.with_other_tables(_drawn_tables(structure, net.values, certainties, count, step), ask)
    chances = np.concatenate([estimates, *drawn])  # [the estimate and then each draw, outcome, how, state]

    unsettled, starts, records = unsettled_causes(graph, net, target), structure.layout.first_state, []
    for v in (v for v in range(len(structure)) if v != target and not net.is_ignored(v)):
        own = chances[..., starts[v] : starts[v + 1]]
        reference = references.get(v, int(np.argmax(prior[0, starts[v] : starts[v + 1]] >= _RARE)))
        with np.errstate(divide="ignore", invalid="ignore"):
            measures = np.stack([own, own - own[..., [reference]], own / own[..., [reference]]], axis=-1)
            figures = np.stack([measures[0], *_interval(measures[1:], level)], axis=-1)
        for (i, outcome), (j, how), code in product(enumerate(outcomes), enumerate(HOW), range(len(states[v]))):
            names = states[target][outcome], labels[v], how, states[v][code], states[v][reference]
            records.append((*names, *figures[i, j, code].ravel(), how == "set" and v in unsettled))
    numbers = [name + end for name in ("probability", "difference", "ratio") for end in ("", "_low", "_high")]
    columns = ["outcome", "variable", "how", "state", "reference", *numbers, "unsettled"]
    table = pd.DataFrame(records, columns=columns, dtype=object)
    return table.astype(dict.fromkeys(numbers, float) | {"unsettled": bool})


def _groups(engine: Engine, target: int) -> tuple[list[list[int]], float]:
    """Variables to ask about together, and the cells that this takes. The first group has the target's ancestors.

    A question leaves out all that is not above its variables, so a few of them can be far smaller than one about all.
    """
    structure, everything = engine.structure, list(range(len(engine.structure)))
    size = partial(engine.cells, _given(structure, target, [0]))
    whole, groups, sizes = size(everything), [[target]], [size([target])]
    if whole * structure.states[target] <= _SMALL_CELLS or sizes[0] >= whole:
        return [everything], whole
    alone = {v: size([v]) for v in sorted(set(everything).difference(*structure.parents))}
    for v in sorted(alone, key=alone.__getitem__, reverse=True):
        for place, group in enumerate(groups):
            if (together := size([*group, v])) <= sizes[place] + alone[v]:
                groups[place], sizes[place] = [*group, v], together
                break
        else:
            groups, sizes = [*groups, [v]], [*sizes, alone[v]]
        if sum(sizes) > min(whole, engine.max_cells):
            if whole < math.inf:
                return [everything], whole
            groups, sizes = [[target], everything], [whole]  # the causes' figures can still be exact
            break
    return [sorted(ancestors_first(structure.parents, group)[0]) for group in groups], sum(sizes)


def _given(structure: Structure, target: int, states: Sequence[int]) -> np.ndarray:
    """`[variable, row]`: for each of `states`, a row in which only the target is known."""
    codes = np.tile(structure.states.astype(np.uint16)[:, None], len(states))
    codes[target] = states
    return codes


def _interval(draws: np.ndarray, level: float) -> np.ndarray:
    if not len(draws):
        return np.full((2, *draws.shape[1:]), np.nan)
    return np.asarray(np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull"))


def _drawn_tables(
    structure: Structure, values: np.ndarray, certainties: Sequence[Certainty | None], count: int, step: int
) -> list[Iterator[np.ndarray]]:
    """Lanes of batches of `[draw, cell]`. There are none if any table's certainty is unknown."""
    known = [own for own in certainties if own is not None]
    if len(known) < len(certainties):
        return []
    tables = list(map(UncertainTable, structure.split(values), known))

    def batches(lane: int, draws: int) -> Iterator[np.ndarray]:
        random = np.random.default_rng(lane)
        for start in range(0, draws, step):
            size = min(step, draws - start)
            yield structure.normalised(np.hstack([table.odds(random, size) for table in tables]))

    return [batches(lane, len(range(lane, count, _LANES))) for lane in range(_LANES)]


def _chances(
    engine: Engine, values: np.ndarray, target: int, outcomes: list[int], groups: list[list[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """`[variant, outcome, how, state]`: the outcome's probability. Also `[variant, state]`: the state's own.

    Bayes' rule gives them for all states at once, from the likelihood of the outcome and the marginals given it.
    `values[variant, cell]` are the engine's tables.
    """
    structure, variants, share = engine.structure, len(values), engine.share
    starts, states = structure.layout.first_state, list(range(structure.states[target]))
    causes = [v for v in ancestors_first(structure.parents, [target])[0] if v != target]

    def joint(given: list[int], targets: Sequence[int], **options: Any) -> tuple[np.ndarray, np.ndarray]:
        """`[variant, given, 1]`: the probability of each given state. Then that, times the targets' marginals."""
        codes, rows = _given(structure, target, given * variants), np.arange(variants).repeat(len(given))
        logs, marginals = engine.solve(codes, targets, whole=True, variants=rows, **options)
        likelihoods = np.exp(logs).reshape(variants, len(given), 1)
        return likelihoods, likelihoods * marginals.reshape(variants, len(given), -1)

    engine.share = share / 2 / len(groups)
    families, with_each = (
        np.zeros((variants * len(states), structure.cells)),
        np.empty((variants, len(states), starts[-1])),
    )
    owners = np.arange(len(structure)).repeat(structure.states)
    for group in groups[:0:-1]:
        with_each[..., np.isin(owners, group)] = joint(states, group)[1]
    sampled_rows = engine.sampled_rows
    likelihoods, with_each[..., np.isin(owners, groups[0])] = joint(states, groups[0], families=families)
    prior = with_each.sum(axis=1)
    with np.errstate(invalid="ignore"):
        observed = with_each[:, outcomes] / prior[:, None]
    # Setting a variable that is no ancestor changes nothing.
    when_set = prior[:, starts[target] + np.array(outcomes), None].repeat(starts[-1], axis=2)
    # Setting one takes its own table out of the product. Dividing does that for all at once, given exact figures.
    can_divide = engine.sampled_rows == sampled_rows and values.all()
    engine.share = share / 2 / max(len(causes), 1)
    for v in causes:
        own, cells = slice(starts[v], starts[v + 1]), slice(*structure.layout.table_starts[v : v + 2])
        if can_divide:
            ratios = families.reshape(variants, -1, structure.cells)[:, outcomes, cells] / values[:, None, cells]
            by_state = ratios.reshape(variants, len(outcomes), -1, structure.states[v]).sum(axis=2)
            when_set[..., own] = likelihoods[:, outcomes] * by_state
        else:
            when_set[..., own] = joint(outcomes, [v], intervened=[v])[1]
    return np.stack([observed, when_set], axis=2), prior


def unsettled_causes(graph: nx.DiGraph, net: Snapshot, target: int) -> set[int]:
    """The variables whose effect on `target` differs between equivalent graphs.

    Those are the ones with a possibly causal path to it that starts on a reversible arc (Perkovic, 2020). It is enough
    to look at paths that, after that first arc, have no shortcut past one variable.
    """
    arcs, reversible = equivalence_class(graph, net.schema.ids, "The network")
    pattern = nx.DiGraph([*arcs, *(arc[::-1] for arc in reversible)])

    def reaches_target(cause: int) -> bool:
        barred = {cause, *(u for u in pattern.pred[cause] if u not in pattern[cause])}
        waiting = [(-1, u) for u in pattern[cause] if cause in pattern[u]]
        seen = set(waiting)
        while waiting:
            before, here = waiting.pop()
            if here == target:
                return True
            for after in pattern[here]:
                has_shortcut = after == before or pattern.has_edge(before, after) or pattern.has_edge(after, before)
                if after not in barred and not has_shortcut and (here, after) not in seen:
                    seen.add((here, after))
                    waiting.append((here, after))
        return False

    return {v for v in pattern if v != target and reaches_target(v)}
