"""TEMP"""
from __future__ import annotations
import numpy as np
from ..kernels.counts import PSEUDO_STEPS

P = dict(flat=(1/32, 3/32, 13/32, 1.5), centred=(), w=None, an=1.0, ac=0.0, ast=1.0, floor=32, base=0.0, cpow=0.0)

def arc_costs(states):
    c = P["an"] * np.log(max(len(states), P["floor"])) + P["ast"] * np.log(states) + P["ac"]
    return np.rint(c * 1024) / 1024

def default_priors(table):
    by_place = np.argsort(table.first_state)
    owner = np.repeat(by_place, table.widths[by_place])
    real = np.arange(len(owner)) - table.first_state[owner] < table.states[owner]
    counts = (table.totals * table.unit + 1.0) * real
    share = counts / np.bincount(owner, counts)[owner]
    r = table.states[owner]
    rows = [np.full(len(owner), a) for a in P["flat"]] + [a * share * (r / 2) ** P["cpow"] + P["base"] for a in P["centred"]]
    pseudo = np.maximum(np.rint(np.array(rows) * PSEUDO_STEPS), 1).astype(np.int64) * real
    sums = np.array([np.bincount(owner, p) for p in pseudo]).astype(np.int64)
    w = np.ones(len(rows)) if P["w"] is None else np.array(P["w"], float)
    return pseudo, sums, np.log(w / w.sum())
