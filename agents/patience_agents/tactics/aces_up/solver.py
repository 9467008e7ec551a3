"""The Aces Up solver: a depth-first search over turns, with results shared through the memo."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from patience_agents.tactics.aces_up.columns import COLUMNS, MAX_DEALS, NONE_MOVED, Columns, read_columns
from patience_agents.tactics.aces_up.memo import MAX_NODES, NODE, UNKNOWN, recall, remember
from patience_agents.tactics.aces_up.turns import INDEX_SIZE, MAX_TURN, STATE, Freedoms, list_turn
from patience_gym import bits
from patience_gym.compiler import compiled, inlined
from patience_gym.games.aces_up import DEAL, FORCED_DISCARDS, LONE_MOVES, PILES, perfect_score
from patience_gym.table import Table, stock_size

FIRST_MEMO_SIZE = 1 << 13

# One turn of the line being searched. Its positions are states[first:end], tried from the last back.
FRAME = np.dtype([(name, np.int64) for name in ("first", "end", "next", "seen", "best")])
# The best line so far, and what is left of the budget.
PROGRESS = np.dtype([(name, np.int64) for name in ("score", "length", "nodes")])


class Workspace(NamedTuple):
    columns: np.ndarray
    memo: np.ndarray
    states: np.ndarray
    lookup: np.ndarray
    frames: np.ndarray


def new_workspace(memory: int) -> Workspace:
    nodes = min(max(1 << (memory // NODE.itemsize).bit_length() - 1, FIRST_MEMO_SIZE), MAX_NODES)
    return Workspace(
        np.zeros(1, COLUMNS),
        np.zeros(nodes, NODE),
        np.zeros((MAX_DEALS + 1) * (MAX_TURN + DEAL), STATE),
        np.zeros(INDEX_SIZE, np.int32),
        np.zeros(MAX_DEALS + 1, FRAME),
    )


@compiled
def solve(rules: ModuleType, table: Table, space: Workspace, nodes: int, moves: np.ndarray) -> tuple[int, int]:
    """Write the best line found. Return its length, and a score that no line can beat."""
    columns, progress = space.columns[0], bits.scratch(1, PROGRESS)[0]
    read_columns(table, columns)
    progress.score, progress.length, progress.nodes = table.score, 0, nodes
    ceiling = perfect_score(table) - _never_discarded(columns, stock_size(table) // PILES)
    # Most wins need no held discard, and looking for those first is far quicker.
    for held_discards in range(1 if table.options[FORCED_DISCARDS] else 2):
        freedoms, size = Freedoms(table.options[LONE_MOVES] != 0, held_discards != 0), FIRST_MEMO_SIZE
        finished = _search(table, space, space.memo[:size], freedoms, ceiling, progress, moves)
        while not finished and progress.nodes > 0 and size < len(space.memo):
            size = min(size * 16, len(space.memo))  # a small memo is quicker to clear and to read
            finished = _search(table, space, space.memo[:size], freedoms, ceiling, progress, moves)
        if not finished or progress.score == ceiling:
            return progress.length, ceiling
    return progress.length, progress.score


@inlined
def _never_discarded(columns: Columns, deals: int) -> int:
    """If the last deal shows four suits, nothing can move after it, so all its cards but aces stay."""
    last, stuck = columns.dealt_with[1] if deals else 0, 0
    for place in range(PILES if deals else 0):
        higher = columns.beaten_by[bits.lowest(last) + place]
        if higher & last:
            return 0
        stuck += higher != 0
    return stuck


@compiled
def _search(
    table: Table,
    space: Workspace,
    memo: np.ndarray,
    freedoms: Freedoms,
    ceiling: int,
    progress: Any,
    moves: np.ndarray,
) -> bool:
    """Improve on `progress`. Return False if the nodes or the memo ran out before the search ended."""
    columns, states, frames = space.columns[0], space.states, space.frames
    for slot in range(len(memo)):
        memo[slot].link = 0
    room, all_deals = len(memo) * 3 // 4, stock_size(table) // PILES
    deals, first = all_deals, 0
    states[0].home, states[0].moved, states[0].score = columns.on_table, NONE_MOVED, table.score

    while True:
        frame = frames[deals]
        frame.end, frame.seen = list_turn(columns, freedoms, columns.to_come[deals], states, space.lookup, first)
        frame.first, frame.next, frame.best = first, frame.end, 0
        progress.nodes -= frame.end - first
        if frame.end < 0 or progress.nodes < 0 or room < 64:
            return False
        if deals == 0:
            for index in range(first, frame.end):
                frame.best = max(frame.best, states[index].score)
                if frame.best > progress.score:
                    progress.score, progress.length = frame.best, _write_line(states, index, moves)
            if progress.score == ceiling:
                return True
            frame.next = first

        while not _find_unsolved(columns, memo, states, frame, deals, progress.score):
            if deals == all_deals:
                return True
            done, deals = frame, deals + 1
            frame = frames[deals]
            state = states[frame.next]
            room -= remember(memo, columns, deals, state.home, state.moved, done.seen, done.best - state.score)
            frame.seen, frame.best = frame.seen | done.seen, max(frame.best, done.best)
            if room < 64:
                return False

        first = frame.end
        states[first] = states[frame.next]
        states[first].home |= columns.dealt_with[deals]
        states[first].parent, states[first].move = frame.next, DEAL
        deals -= 1


@inlined
def _find_unsolved(columns: Columns, memo: np.ndarray, states: np.ndarray, frame: Any, deals: int, record: int) -> bool:
    """Move `frame.next` on to a position whose deal must be searched, taking the memo's word for the others."""
    while frame.next > frame.first:
        frame.next -= 1
        state = states[frame.next]
        if state.may_deal:
            gain, seen = recall(memo, columns, deals, state.home, state.moved)
            if gain == UNKNOWN or state.score + gain > record:  # a new record is searched for its moves
                return True
            frame.seen, frame.best = frame.seen | seen, max(frame.best, state.score + gain)
    return False


@inlined
def _write_line(states: np.ndarray, last: int, moves: np.ndarray) -> int:
    length, index = 0, last
    while index:
        length, index = length + 1, states[index].parent
    for place in range(length - 1, -1, -1):
        moves[place], last = states[last].move, states[last].parent
    return length
