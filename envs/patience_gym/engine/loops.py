"""`avoid_loops`: between one score or draw and the next, each card may make one idle move.

That cannot go on for ever. If it leaves nothing to play, one of the idle moves is offered, picked at random, so
that the game moves on towards whatever progress there is.
"""

from typing import Any

import numpy as np

from patience_gym.engine import extended_loops as extended
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled
from patience_gym.rules.chance import draw
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PLACES, NO_MOVE, NONE, Record, extended_as, has_extension

# The cards that have moved since the score and the stock were as noted.
MEMORY = np.dtype([("moved", np.int64), ("score", np.uint8), ("dealt", np.uint8)], align=True)
NO_CARD = NONE + 1  # stands for the card of a move that has no source or no target


def memory_type(table: np.dtype) -> np.dtype:
    return extended.MEMORY if has_extension(table) else MEMORY


@extended_as(extended.note_move)
def note_move(rules: CompiledRules, table: Record, memory: Any) -> None:
    """Call this once after each step or start."""
    if (table.last_move == NO_MOVE) | (table.score > memory.score) | (table.dealt != memory.dealt):
        memory.moved, memory.score, memory.dealt = 0, table.score, table.dealt
    else:
        target = rules.TARGETS[table.last_move]
        memory.moved |= 1 << (NO_CARD if target < 0 else table.top[target])


@extended_as(extended.leave_out_loops)
def leave_out_loops(rules: CompiledRules, table: Record, memory: Any, mask: np.ndarray) -> None:
    if memory.moved and not mask[rules.END]:
        _leave_out(rules, table, memory, mask)


@compiled
def _leave_out(rules: CompiledRules, table: Record, memory: Any, mask: np.ndarray) -> None:
    trial, left_out, count = bits.scratch(1, rules.TABLE), bits.scratch(NO_MOVE, np.uint8), 0
    places = (memory.moved >> NO_CARD & 1) << MAX_PLACES
    for place in range(rules.PILES):
        places |= (memory.moved >> table.top[place] & 1) << place
    listed = 0
    while places:
        place, places = bits.lowest(places), places & places - 1
        for move in rules.MOVES_FROM[place][: rules.MOST_FROM]:
            left_out[listed], listed = move, listed + mask[move]
    for move in left_out[:listed]:
        trial[0] = table
        rules.play(trial[0], move)
        idle = (trial[0].score <= memory.score) & (trial[0].dealt == table.dealt)
        left_out[count], mask[move], count = move, not idle, count + idle
    remaining = 0
    for move in range(rules.END):
        remaining |= mask[move]
    if not remaining:
        mask[left_out[draw(np.uint64(memory.moved + table.steps), count)[1]]] = 1
