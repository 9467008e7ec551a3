"""Greedy play in any game: a breadth-first search through idle moves, for the move that a rating likes best.

The rating is a module with the `Moves` protocol of `specialists/protocols.py`. It holds all that is known of a family
of games.
"""

from typing import Any

import numpy as np

from patience_gym.lowlevel import (
    ANY_ORDER,
    KEEP_SUITS,
    MASK_ROOM,
    MAX_MOVES,
    CompiledRules,
    Record,
    add_hash,
    bits,
    compiled,
    draw,
    guess_stock,
    has_resigned,
    hash_key,
    inlined,
    list_legal,
)

MAX_POSITIONS = 512  # that one search looks at
_SLOTS = 2 * MAX_POSITIONS

# Merits with a meaning of their own.
IDLE = -np.inf  # The move achieves nothing by itself, so the search goes on from its result.
PREPARING = -3e9  # A move rated at or below this is idle too, but is played if no goal is in sight.
ENDING = -2e9  # The game ends without a win.
LAST_RESORT = -1e9  # A move rated below this is played only if a full search finds nothing better.
UNBEATABLE = 1e9  # No move could be better, so the search stops at once.


@compiled
def greedy_move(rules: CompiledRules, rating: Any, record: Record, mask: np.ndarray, turn: int) -> int:
    """Choose one of the moves in `mask`, without looking at any unseen card.

    After each move the same goal is one move nearer, so greedy cannot go round in circles. With no goal in sight it
    resigns. If the mask does not allow that, it plays a random move, which follows from the position and `turn`.
    """
    start = bits.scratch(1, rules.RECORD)
    start[0] = record
    guess_stock(rules, start[0])

    # Digging into one pile reaches much further than trying every move, so that comes first.
    for one_source in (True, False):
        move, merit, has_skipped = _search(rules, rating, start[0], mask, one_source)
        if merit >= LAST_RESORT or not has_skipped:
            break
    if merit != IDLE:
        return move
    if rules.RESIGN >= 0 and mask[rules.RESIGN]:
        return rules.RESIGN

    offered = 0
    for move in range(rules.END):
        offered += mask[move]
    _, skipped = draw(_hash(rules, start[0]) + np.uint64(turn), offered)
    for move in range(rules.END):
        skipped -= mask[move]
        if skipped < 0:
            return move
    return rules.END


@compiled
def _search(
    rules: CompiledRules, rating: Any, start: Record, mask: np.ndarray, one_source: bool
) -> tuple[int, float, bool]:
    """Search a whole depth at a time. With `one_source`, all the moves of a line come from the same place.

    Return the first move of the best line, its merit, and whether `one_source` ruled out any move.
    """
    records = bits.scratch(MAX_POSITIONS, rules.RECORD)
    first_moves = bits.scratch(MAX_POSITIONS, np.int64)
    visited = bits.scratch(_SLOTS, np.uint64)
    trial = bits.scratch(1, rules.RECORD)
    legal = bits.scratch(MASK_ROOM, np.int8)
    moves = bits.scratch(MAX_MOVES, np.int64)
    records[0] = start
    bits.copy_bytes(mask, 0, legal, 0, rules.END)

    chosen = rules.END
    best = IDLE
    has_skipped = False
    opened = 0
    found = 1
    depth = 0
    while opened < found < MAX_POSITIONS and (depth < rating.DEPTH or best < LAST_RESORT):
        depth += 1
        level = range(opened, found)
        opened = found
        for node in level:
            before = records[node]
            if node and not rules.mark_legal(before, legal):
                if before.score == rules.perfect_score(before):
                    return first_moves[node], UNBEATABLE, has_skipped
                if best == IDLE and rules.RESIGN < 0:  # there is no other way to give up
                    chosen = first_moves[node]
                    best = ENDING
                continue

            for move in moves[: list_legal(rules, legal, moves)]:
                first = first_moves[node] if node else move
                if one_source and rules.SOURCES[move] != rules.SOURCES[first]:
                    has_skipped = True
                    continue
                trial[0] = before
                after = trial[0]
                rules.play(after, move)
                if has_resigned(after):
                    continue

                merit = rating.rate_move(rules, before, move, after, depth)
                if merit >= UNBEATABLE:
                    return first, merit, has_skipped
                if merit > best:
                    chosen = first
                    best = merit
                if merit > PREPARING or after.score < before.score or found == MAX_POSITIONS:
                    continue
                if found == 1:  # many searches meet no idle move, and need not clear the set
                    visited[:] = 0
                    add_hash(visited, _hash(rules, start))
                if add_hash(visited, _hash(rules, after)):
                    records[found] = after
                    first_moves[found] = first
                    found += 1
    return chosen, best, has_skipped


@inlined
def _hash(rules: CompiledRules, record: Record) -> np.uint64:
    return hash_key(rules, record, ANY_ORDER | KEEP_SUITS)
