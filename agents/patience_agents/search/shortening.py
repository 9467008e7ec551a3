"""Making a winning line shorter, so that a person can follow it."""

import numpy as np

from patience_gym.lowlevel import MASK_ROOM, STEP_LIMIT, CompiledRules, Record, bits, compiled, inlined

MOST_SKIPPED = 6  # moves that one omission may make illegal


@compiled
def shorten(rules: CompiledRules, record: Record, line: np.ndarray, length: int) -> int:
    """Leave out each move in turn, with those that it made possible, and keep the rest if that still wins."""
    here, rest, before = bits.scratch(1, rules.RECORD), bits.scratch(STEP_LIMIT, np.uint16), length + 1
    while length < before:
        here[0], before, step = record, length, 0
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
    records, legal, count = bits.scratch(1, rules.RECORD), bits.scratch(MASK_ROOM, np.int8), 0
    records[0] = start
    goes_on = rules.mark_legal(records[0], legal)
    for index in range(len(moves)):
        if not goes_on or index - count > MOST_SKIPPED:
            break
        if legal[moves[index]]:
            rules.play(records[0], moves[index])
            played[count], count, goes_on = moves[index], count + 1, rules.mark_legal(records[0], legal)
    return count if not goes_on and records[0].score == rules.perfect_score(records[0]) else -1
