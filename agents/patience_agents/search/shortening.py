"""Making a winning line shorter, so that a person can follow it."""

import numpy as np

from patience_gym.engine.masks import MASK_ROOM
from patience_gym.game import STEP_LIMIT
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import Record

MOST_SKIPPED = 6  # moves that one omission may make illegal


@compiled
def shorten(rules: CompiledRules, table: Record, line: np.ndarray, length: int) -> int:
    """Leave out each move in turn, with those that it made possible, and keep the rest if that still wins."""
    here, rest, before = bits.scratch(1, rules.TABLE), bits.scratch(STEP_LIMIT, np.uint16), length + 1
    while length < before:
        here[0], before, step = table, length, 0
        while step < length:
            kept = _replay(rules, here[0], line[step + 1 : length], rest)
            if kept < 0:
                rules.play(here[0], line[step])
                step += 1
            else:
                bits.copy_bytes(rest, 0, line, step, kept)
                length = step + kept
    return length


@inlined
def _replay(rules: CompiledRules, start: Record, moves: np.ndarray, played: np.ndarray) -> int:
    """Play those of the moves that are legal. Return how many if they win, or else -1."""
    tables, legal, count = bits.scratch(1, rules.TABLE), bits.scratch(MASK_ROOM, np.int8), 0
    tables[0] = start
    goes_on = rules.mark_legal(tables[0], legal)
    for index in range(len(moves)):
        if not goes_on or index - count > MOST_SKIPPED:
            break
        if legal[moves[index]]:
            rules.play(tables[0], moves[index])
            played[count], count, goes_on = moves[index], count + 1, rules.mark_legal(tables[0], legal)
    return count if not goes_on and tables[0].score == rules.perfect_score(tables[0]) else -1
