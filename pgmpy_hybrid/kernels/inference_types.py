"""The structs of inference: a network's layout, a question, the plans that answer it, and working memory.

A family is a variable with its parents, and has that variable's number. A row of `codes` holds a state for each
variable, or its number of states where it is unknown. One more variable, `nothing`, comes last. It has one state, and
the last step of every plan eliminates it, which gathers the row's likelihood.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

# The columns of `Plans.rows`. A row's steps are FIRST_STEP:END_STEP, and its tables and messages take CELLS.
FIRST_STEP, END_STEP, CELLS = range(3)
TOO_LARGE = -1  # in place of CELLS

# The columns of `Plans.steps`. A step's inputs are `items[INPUTS:SCOPE]`, and its table's variables `items[SCOPE:END]`.
# The first of those is eliminated, and varies fastest. The table is `cells[TABLE:MESSAGE]`; the message follows it.
# HAS_TARGET says that it, or a step whose message leads to it, eliminates a target.
INPUTS, SCOPE, END, TABLE, MESSAGE, KIND, HAS_TARGET = range(7)
# The kinds. An average is weighted by a guess of the variable's distribution. A direct step is a family's own table
# alone, so large that draws had better read it where it is. It has no cells.
SUM, MAXIMUM, AVERAGE, DIRECT = range(4)

MAX_SCOPE = 64  # an unknown variable has at least two states, so no table could have more variables


class Layout(NamedTuple):
    """Where each family's table lies in one flat array, with its parents' axes first."""

    states: np.ndarray  # [variable + 1]
    first_state: np.ndarray  # [variable + 1]: its place in a list of all variables' states
    children_first: np.ndarray  # [variable]: the variables in reverse topological order
    table_starts: np.ndarray  # [family + 1]
    member_starts: np.ndarray  # [family + 1]: its range of `members` and `strides`
    members: np.ndarray  # [membership]: each family's parents, and then its child
    strides: np.ndarray  # [membership]
    family_starts: np.ndarray  # [variable + 1]: its range of `families` and `own_strides`
    families: np.ndarray  # [membership]: the families that each variable is in
    own_strides: np.ndarray  # [membership]: its stride in each


class Question(NamedTuple):
    """What is asked of every row."""

    is_target: np.ndarray  # [variable]
    is_set: np.ndarray  # [variable]: by an intervention, so that its own table does not count
    whole: bool  # take in all the evidence, and not only what bears on the targets
    with_known: bool  # with `whole`: take in the families that have no unknown member too
    maximise: bool  # over the targets, after summing over the rest
    split: bool  # split large tables in place of giving up, which makes a proposal for the sampler
    limit: int  # the cells of all a row's tables or, with `split`, of each


class Plans(NamedTuple):
    """The steps that answer a batch of rows. Successive rows with the same gaps share theirs."""

    rows: np.ndarray  # [row, 3]
    steps: np.ndarray  # [step, 7]
    items: np.ndarray  # scopes, and inputs: a family, or the number of families plus the step that sends a message


class Planner(NamedTuple):
    """Working memory for planning. A slot is a variable's place in `group`."""

    needed: np.ndarray  # [variable]: it is known, a target, or an ancestor of either
    status: np.ndarray  # [family]: UNUSED, WAITING or TAKEN
    place: np.ndarray  # [variable + 1]: -1, then its slot, and at last its place in `order`
    order: np.ndarray  # [variable + 1]: of elimination
    group: np.ndarray  # [slot]: unknown variables that tables tie together
    links: np.ndarray  # [(slot, word)]: a bitset of each slot's neighbours
    costs: np.ndarray  # [slot]: of eliminating it, or STALE
    remaining: np.ndarray  # [slot]: the slots that are not yet eliminated
    near: np.ndarray  # [variable + 1]: one slot's neighbours, or one step's scope
    listed: np.ndarray  # [variable + 1]: one input's unknown variables
    in_scope: np.ndarray  # [variable + 1]: all False between steps
    first_input: np.ndarray  # [variable + 1]: the head of a list of inputs that wait for it, or -1
    next_input: np.ndarray  # [family + step]: the links of those lists


class Scratch(NamedTuple):
    """Working memory for carrying out a plan."""

    cells: np.ndarray  # [cell]: each step's table and message, and then room for a row for each draw of a block
    offsets: np.ndarray  # [cell of a block + block]: where the cells of one table lie in one of its inputs
    stride_of: np.ndarray  # [variable + 1]: in that input; all zero between inputs
    chances: np.ndarray  # [state, draw of a block]: of the variable being drawn
    totals: np.ndarray  # [draw]: of those chances
    scales: np.ndarray  # [draw]: one over the totals before
    weights: np.ndarray  # [draw]: the factors that its log weight does not hold yet
    places: np.ndarray  # [draw]: its row of a step's table
