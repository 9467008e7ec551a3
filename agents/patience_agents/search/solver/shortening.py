"""Making a winning line shorter, so that a person can follow it."""

import numpy as np

from patience_gym.lowlevel import LONGEST_STEP_LIMIT, MASK_ROOM, CompiledRules, Record, bits, compiled, inlined, signed

MOST_SKIPPED = 6  # how many later moves may become illegal when one is left out


@compiled
def shorten(rules: CompiledRules, record: Record, line: np.ndarray, length: int) -> int:
    """Leave out each move in turn, with those that it made possible, if the rest still wins. Return the new length."""
    here = bits.scratch(1, rules.RECORD)
    rest = bits.scratch(LONGEST_STEP_LIMIT, np.uint16)
    needed = bits.scratch(MASK_ROOM, np.bool_)
    _mark_needed(rules, record, line[:length], needed)
    last_change = length
    while last_change:
        end = last_change  # The moves from there on have been tried since.
        here[0] = record
        step = last_change = 0
        while step < length and (step < end or last_change):
            move = signed(line[step])
            kept = -1 if needed[move] else _replay(rules, here[0], line[step + 1 : length], needed, rest)
            if kept < 0:
                rules.play(here[0], move)
                step += 1
            else:
                bits.copy_bytes(rest, 0, line, step, kept)
                length = step + kept
                last_change = step + 1
    return length


@inlined
def _mark_needed(rules: CompiledRules, start: Record, line: np.ndarray, needed: np.ndarray) -> None:
    """Mark the moves that score with a card that they name, and are made only once. A win seldom does without one."""
    copy = bits.scratch(1, rules.RECORD)
    copy[0] = start
    was_made = bits.scratch(MASK_ROOM, np.bool_)
    was_made[:] = False
    for move in line:
        score = copy[0].score
        rules.play(copy[0], signed(move))
        needed[move] = copy[0].score > score and rules.CARDS[move] >= 0 and not was_made[move]
        was_made[move] = True


@inlined
def _replay(rules: CompiledRules, start: Record, moves: np.ndarray, needed: np.ndarray, played: np.ndarray) -> int:
    """Play those of the moves that are legal, and write them to `played`. Return how many if they win, or else -1."""
    copy = bits.scratch(1, rules.RECORD)
    copy[0] = start
    record = copy[0]
    legal = bits.scratch(MASK_ROOM, np.int8)
    goes_on = rules.mark_legal(record, legal)
    count = 0
    for index in range(len(moves)):
        if not goes_on or index - count > MOST_SKIPPED:
            break
        move = signed(moves[index])
        if legal[move]:
            rules.play(record, move)
            played[count] = move
            count += 1
            goes_on = rules.mark_legal(record, legal)
        elif needed[move]:
            break
    is_won = not goes_on and record.score == rules.perfect_score(record)
    return count if is_won else -1
