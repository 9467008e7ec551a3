"""Greedy's rating for a game whose cards lie face up: score as soon as possible, and draw only when nothing scores."""

import numpy as np

from patience_agents.search.greedy import IDLE, LAST_RESORT
from patience_gym.lowlevel import (
    MASK_ROOM,
    MAX_MOVES,
    CompiledRules,
    Record,
    bits,
    has_cards,
    inlined,
    list_legal,
    rank,
)

GENERAL = True
DEPTH = 1


@inlined
def rate_move(rules: CompiledRules, before: Record, move: int, after: Record, depth: int) -> float:
    """Prefer the highest score, then the most scoring moves to follow, then the most distinct ranks on top.

    The best draw is the one that is made with the fewest empty places.
    """
    if after.score > before.score:
        ranks = 0
        for place in range(rules.PLACES):
            ranks |= 1 << rank(after.top[place])
        return 65536.0 * after.score + 256 * _count_scoring_moves(rules, after) + bits.count(ranks)
    if after.dealt == before.dealt:
        return IDLE
    gaps = 0
    for place in range(rules.PLACES):
        gaps += not has_cards(before, place)
    return LAST_RESORT - 1 - gaps


@inlined
def _count_scoring_moves(rules: CompiledRules, record: Record) -> int:
    trial = bits.scratch(1, rules.RECORD)
    legal = bits.scratch(MASK_ROOM, np.int8)
    moves = bits.scratch(MAX_MOVES, np.int64)
    count = 0
    if rules.mark_legal(record, legal):
        for move in moves[: list_legal(rules, legal, moves)]:
            trial[0] = record
            rules.play(trial[0], move)
            count += trial[0].score > record.score
    return count
