"""How much work stages 6 and 9 do. That depends on what a family costs to score."""

from __future__ import annotations

from typing import NamedTuple

from ..scores.base import Score


class Plan(NamedTuple):
    """The figures for stage 9 are those of effort 1."""

    exact_degree: int  # stage 6 enumerates a group with at most this many open edges at any variable: 2**d families
    orienting_levels: int  # parents in the sets that stage 6 scores before its first round, which adds another
    orienting_runs: int  # of the annealer, in a round of stage 6
    orienting_rounds: int
    reorientations: int  # how often stages 6 to 8 may run again. A third time gained next to nothing
    beam: int  # sets of each variable that a round of stage 9 extends
    first_beam: int  # the same, before any run has shown which sets are fallen back on
    is_thrifty: bool  # runs end once they agree, and the work goes to the variables that are in doubt


# For stages 1 to 8 alone, and for a search that goes on from the default one.
THOROUGH = Plan(
    exact_degree=10,
    orienting_levels=2,
    orienting_runs=4,
    orienting_rounds=1,
    reorientations=2,
    beam=6,  # twice as many measured no better
    first_beam=6,
    is_thrifty=True,
)
# The default for tables, where a family takes a pass over the rows. Stage 9 follows, and more gave no better graphs.
COUNTED = THOROUGH._replace(exact_degree=6, orienting_levels=1, orienting_runs=2, reorientations=1, first_beam=3)
# Regressions cost little, and there the runs are what finds things. Their larger families take more rounds and sets.
CHEAP = THOROUGH._replace(orienting_rounds=2, beam=12, is_thrifty=False)


def plan_for(score: Score, is_thorough: bool = False) -> Plan:
    return CHEAP if score.is_cheap else THOROUGH if is_thorough else COUNTED
