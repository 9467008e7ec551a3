"""The Aces Up solver: a depth-first search over turns, with results shared through the memo."""

from typing import Any, NamedTuple

import numpy as np

from patience_agents.specialists.aces_up.columns import (
    COLUMNS,
    MAX_DEALS,
    NONE_MOVED,
    Columns,
    read_columns,
)
from patience_agents.specialists.aces_up.memo import (
    ALL_CARDS,
    FINDINGS,
    FORK,
    RESULT,
    conflicts,
    file_result,
    most_gain,
    recall,
)
from patience_agents.specialists.aces_up.turns import LOOKUP_SIZE, MAX_TURN, STATE, freedoms_with, list_turn, play_move
from patience_gym.games.fast.aces_up import DEAL, FORCED_DISCARDS, LONE_MOVES, PERFECT, PILES
from patience_gym.lowlevel import CompiledRules, Record, bits, compiled, inlined, stock_size

MAX_RIVALS = 48
MAX_DEPTH = 1024  # turns list their shortest routes, so lines stay far below this

# One turn of the line being searched.
FRAME = np.dtype(
    [
        *FINDINGS,
        ("could_move", np.int64),  # the places that were uncovered while there was a gap
        ("first", np.int64),  # its positions are states[first:end]
        ("end", np.int64),
        ("next", np.int64),  # the position being tried: the highest scores go first
        ("level", np.int64),  # its score
        ("best", np.int64),  # the most that the positions tried so far can score
        ("rivals", np.int64),  # how many of the results that it used are listed for trying again
    ]
)
# The best line so far, what is left of the budget, and the freedoms that are being searched.
PROGRESS = np.dtype(
    [
        ("score", np.int64),
        ("nodes", np.int64),
        ("depth", np.int64),
        ("line", np.uint8, MAX_DEPTH),  # the moves that its positions record, last first
        ("line_holds", np.bool_),
        ("lone_moves", np.bool_),
        ("holds", np.bool_),
    ],
    align=True,
)


class TurnSearch(NamedTuple):
    """The solver's workspace."""

    columns: np.ndarray
    forks: np.ndarray
    results: np.ndarray
    states: np.ndarray
    lookup: np.ndarray
    frames: np.ndarray
    rivals: np.ndarray


def new_workspace(rules: CompiledRules, memory: int) -> TurnSearch:
    """The memo takes up `memory` bytes."""
    size = memory // (FORK.itemsize + RESULT.itemsize)
    return TurnSearch(
        np.zeros(1, COLUMNS),
        np.zeros(size, FORK),
        np.zeros(size, RESULT),
        np.zeros((MAX_DEALS + 1) * (MAX_TURN + DEAL + 1), STATE),
        np.zeros(LOOKUP_SIZE, np.int32),
        np.zeros(MAX_DEALS + 1, FRAME),
        np.zeros((MAX_DEALS + 1, MAX_RIVALS), np.int32),
    )


@compiled
def solve(
    rules: CompiledRules, record: Record, space: TurnSearch, nodes: int, wins_only: bool, moves: np.ndarray
) -> tuple[int, int]:
    """Write the best line found. Return its length, and a score that no line can beat."""
    progress = bits.scratch(1, PROGRESS)[0]
    read_columns(record, space.columns[0])
    progress.score = record.score
    progress.nodes = nodes
    progress.depth = 0
    progress.line_holds = False
    progress.lone_moves = record.options[LONE_MOVES] != 0
    ceiling = PERFECT - _never_discarded(space.columns[0], stock_size(record) // PILES)
    if wins_only and record.score < PERFECT:
        if ceiling < PERFECT:
            return 0, ceiling
        progress.score = ceiling - 1  # the score to beat
    # Most wins need no held discard, and looking for those first is far quicker.
    progress.holds = False
    has_ended = _search(record, space, ceiling, progress)
    if has_ended and progress.score < ceiling and not record.options[FORCED_DISCARDS]:
        progress.holds = True
        has_ended = _search(record, space, ceiling, progress)
    length = _spell_out(record, space.columns[0], progress, moves)
    return length, progress.score if has_ended else ceiling


@inlined
def _never_discarded(columns: Columns, deals: int) -> int:
    """If the last deal shows four suits, nothing can move after it, so all its cards but aces stay."""
    if deals == 0:
        return 0
    last = columns.dealt_with[1]
    stuck = 0
    for place in range(PILES):
        higher = columns.beaten_by[bits.lowest(last) + place]
        if higher & last:
            return 0
        stuck += higher != 0
    return stuck


@compiled
def _search(record: Record, space: TurnSearch, ceiling: int, progress: Any) -> bool:
    """Improve on `progress`. Return False if the nodes or the memory ran out before the search ended."""
    columns = space.columns[0]
    states = space.states
    frames = space.frames
    results = space.results
    for root in range(MAX_DEALS + 1):
        space.forks[root].links[0] = 0
    filed = MAX_DEALS + 1  # the index of the next result; the forks before it hold the roots
    all_deals = stock_size(record) // PILES
    deals = all_deals
    first = 0
    compares = progress.holds and progress.lone_moves  # whether a result also covers positions with extra cards
    states[0].home = columns.on_table
    states[0].moved = NONE_MOVED
    states[0].score = record.score
    states[0].move = DEAL

    while True:
        # List the positions of the turn that starts at `states[first]`.
        frame = frames[deals]
        freedoms = freedoms_with(progress.lone_moves, progress.holds, columns.to_come[deals])
        frame.seen = frame.could_move = frame.rivals = 0
        frame.missed = frame.missed_in_gap = 0 if compares else ALL_CARDS
        frame.first = first
        frame.end = list_turn(columns, freedoms, states, space.lookup, first, frame, compares)
        progress.nodes -= frame.end - first
        if frame.end < 0 or progress.nodes < 0:
            return False
        top = first
        for index in range(first, frame.end):
            top = index if states[index].score > states[top].score else top
        frame.next = frame.end
        frame.level = frame.best = states[top].score
        if deals == 0 and frame.best > progress.score:
            progress.score = frame.best
            progress.depth = 0
            progress.line_holds = progress.holds
            while top:
                progress.line[progress.depth] = states[top].move
                top = states[top].parent
                progress.depth += 1
            if progress.score == ceiling:
                return True

        # File the result of each turn that is settled, and go back to the turn before it.
        while deals == 0 or not _find_unsolved(space, frame, deals, progress.score, compares):
            if deals == all_deals:
                return True
            if filed == len(results):
                return False
            done = frame
            deals += 1
            frame = frames[deals]
            result = results[filed]
            state = states[frame.next]
            result.home = state.home
            result.moved = state.moved
            result.gain = done.best - state.score
            result.seen = done.seen
            result.missed_in_gap = done.missed_in_gap
            result.missed = done.missed | done.missed_in_gap & done.could_move
            file_result(space.forks, results, deals, filed)
            _accept(space, frame, deals, filed, done.best, compares)
            filed += 1

        # Deal from the position that is to be searched next.
        first = frame.end
        state = states[frame.next]
        dealt = states[first]
        dealt.home = state.home | columns.dealt_with[deals]
        dealt.moved = state.moved
        dealt.score = state.score
        dealt.parent = frame.next
        dealt.move = DEAL
        deals -= 1


@inlined
def _find_unsolved(space: TurnSearch, frame: Any, deals: int, best: int, compares: bool) -> bool:
    """Move `frame.next` on to a position whose deal must be searched, settling those on the way."""
    while True:
        if frame.next == frame.first:
            if frame.end - frame.first == 1:
                return False
            frame.next = frame.end
            frame.level = _next_level(space.states[frame.first : frame.end], frame.level)
            if frame.level < 0:
                return False
        frame.next -= 1
        state = space.states[np.uint64(frame.next)]
        if state.score != frame.level:
            continue
        known = recall(space.forks, space.results, deals, state.home, state.moved)
        if compares and not known:
            known = _covering_rival(space, space.rivals[deals, : frame.rivals], state)
        if not known:
            return True
        most = state.score + most_gain(space.results[known], state.home, state.moved)
        if most > best:  # it may beat the best line, and then its moves are needed
            return True
        _accept(space, frame, deals, known, most, compares)


@inlined
def _next_level(states: np.ndarray, level: int) -> int:
    """The highest score below `level` among these positions, or -1."""
    lower = -1
    for state in states:
        lower = max(lower, state.score if state.score < level else -1)
    return lower


@inlined
def _accept(space: TurnSearch, frame: Any, deals: int, index: int, most: int, compares: bool) -> None:
    """Take in the result of dealing from the position `frame.next`."""
    result = space.results[index]
    rivals = space.rivals[deals]
    frame.best = max(frame.best, most)
    frame.seen |= result.seen
    if compares:
        frame.missed |= result.missed
        frame.missed_in_gap |= result.missed_in_gap
        if frame.rivals < MAX_RIVALS and (frame.rivals == 0 or rivals[frame.rivals - 1] != index):
            rivals[frame.rivals] = index
            frame.rivals += 1


@inlined
def _covering_rival(space: TurnSearch, rivals: np.ndarray, state: Any) -> int:
    """The memo's tree overlooks some results that cover a position. Those used in the same turn often do."""
    for index in rivals:
        in_home, in_moved = conflicts(space.results[index], state.home, state.moved)
        if not in_home | in_moved:
            return index
    return 0


@compiled
def _spell_out(record: Record, columns: Columns, progress: Any, moves: np.ndarray) -> int:
    """Replay the best line, to write its moves together with those that it does not record."""
    home = columns.on_table
    moved = NONE_MOVED
    deals = stock_size(record) // PILES
    length = 0
    for step in range(progress.depth, -1, -1):
        move = DEAL  # the position as it was given counts as freshly dealt
        if step < progress.depth:
            move = moves[length] = progress.line[step]
            length += 1
            if move == DEAL:
                home |= columns.dealt_with[deals]
                deals -= 1
        freedoms = freedoms_with(progress.lone_moves, progress.line_holds, columns.to_come[deals])
        home, moved, sequel, _ = play_move(columns, freedoms, home, moved, move, moves[length:])
        length += sequel
    return length
