"""`avoid_loops` on the extended record: each idle move can be made once between one progress and the next.

Progress is what cannot be undone: a new highest score, or a card seen, removed or taken from the stock and waste.
Dealing on and scoring again are never left out, so the waste can be turned over once and gone through.
"""

from typing import Any

import numpy as np

from patience_gym.jit import bits, sets
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.chance import draw
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_MOVES, OUT_OF_PLAY, UNSEEN, Record, stock_size

MOST_IDLE = 40  # in a row
_WORDS = MAX_MOVES // 64
FIELDS: list[Any] = [
    ("made", np.int64, _WORDS),
    ("stage", np.int64),
    *((name, np.uint8) for name in ("score", "dealt", "idle")),
]
MEMORY = np.dtype(FIELDS, align=True)


@inlined
def undealt(rules: CompiledRules, table: Record) -> int:
    """The cards in the stock and the waste."""
    return stock_size(table) + (table.heights[rules.WASTE] if rules.WASTE >= 0 else 0)


@inlined
def stage_of(rules: CompiledRules, table: Record) -> int:
    """It changes with every move that cannot be undone, and is never 0."""
    cards = sets.count_equal(table.under, UNSEEN) << 8 | sets.count_equal(table.under, OUT_OF_PLAY)
    return (((256 | cards << 9) + undealt(rules, table)) << 8 | table.passes) << 1 | table.resigned


def note_move(rules: CompiledRules, table: Record, memory: Any) -> None:
    if table.last_move == rules.NO_MOVE:
        _forget(memory)
        memory.stage, memory.score, memory.dealt = 0, table.score, table.dealt
    else:
        remember(rules, table, memory, table.last_move)


@inlined
def remember(rules: CompiledRules, table: Record, memory: Any, move: int) -> None:
    """`move` is the one that led to this table."""
    stage = stage_of(rules, table)
    if memory.stage == 0:  # the first move, which is taken to be idle
        memory.stage = stage
    if stage != memory.stage or table.score > memory.score:
        _forget(memory)
        memory.stage, memory.score = stage, max(memory.score, table.score)
    elif table.dealt <= memory.dealt:
        memory.made[move >> 6] |= 1 << (signed(move) & 63)
        memory.idle = min(memory.idle + 1, MOST_IDLE)
    memory.dealt = table.dealt


@inlined
def _forget(memory: Any) -> None:
    for word in range(_WORDS):
        memory.made[word] = 0
    memory.idle = 0


@inlined
def leave_out_loops(rules: CompiledRules, table: Record, memory: Any, mask: np.ndarray) -> None:
    if memory.idle == 0 or mask[rules.END]:
        return
    trial, left_out, count = bits.scratch(1, rules.TABLE), bits.scratch(MAX_MOVES, np.int64), 0
    for word in range(rules.END + 63 >> 6):
        moves = -1 if memory.idle >= MOST_IDLE else memory.made[word]
        while moves:
            move, moves = 64 * word + bits.lowest(moves), moves & moves - 1
            if move < rules.END and mask[move]:
                trial[0] = table
                rules.play(trial[0], move)
                goes_on = trial[0].score > table.score or trial[0].dealt > table.dealt
                idle = stage_of(rules, trial[0]) == memory.stage and not goes_on
                left_out[count], mask[move], count = move, not idle, count + idle
    remaining = 0
    for move in range(rules.END):
        remaining |= mask[move]
    if count and not remaining:
        mask[left_out[draw(np.uint64(table.steps), count)[1]]] = 1
