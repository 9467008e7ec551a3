"""Greedy's rating for the classics and games like them: a weighted sum over the position that progress leads to."""

import numpy as np

from patience_agents.search.greedy import IDLE, LAST_RESORT
from patience_gym.lowlevel import (
    MASK_ROOM,
    MAX_MOVES,
    NONE,
    CompiledRules,
    Record,
    bits,
    compiled,
    face_down,
    goes_by_face,
    has_resigned,
    height,
    inlined,
    is_covered,
    list_legal,
    rank,
    stage_of,
    undealt,
)

GENERAL = True
DEPTH = 2

# What each thing is worth. One set of weights serves all games, and it was chosen on validation deals.
WINNING = 1e6
STEP = -8  # each move on the way to the position
SCORE = 9
SCORE_BY_FACE = 50  # added to that where a card may have copies
UNDEALT = 4  # each card in the stock or the waste
FACE_DOWN = -25
FACE_DOWN_SQUARED = -3  # in each pile, so that greedy digs where most is hidden
FREE = 0.5  # each pile whose top card shows and is not covered
RANK_SHOWN = 1.5  # each distinct rank among those cards
BLOCKING = -4.5  # each card that lies on a lower rank
IN_CELL = -4
FOUNDATION_SQUARED = -1.2  # of each height, so that greedy builds evenly
CAN_TURN = 7  # some move would turn up a card
SCORING_MOVE = 1.5
OTHER_MOVE = 2


@inlined
def rate_move(rules: CompiledRules, before: Record, move: int, after: Record, depth: int) -> float:
    """A move that makes progress has the merit of its result, less a little for each move that it took to get there."""
    if after.score <= before.score and stage_of(rules, after) == stage_of(rules, before):
        return IDLE
    merit = _rate_position(rules, after) + STEP * depth
    if not goes_by_face(before):
        return merit

    # The weights alone would draw over a card that can be played, and keep cards back from eight foundations.
    is_deal = rules.SOURCES[move] < 0 and after.dealt != before.dealt
    return LAST_RESORT - 1 if is_deal else merit + SCORE_BY_FACE * after.score


@compiled
def _rate_position(rules: CompiledRules, record: Record) -> float:
    trial = bits.scratch(1, rules.RECORD)
    legal = bits.scratch(MASK_ROOM, np.int8)
    moves = bits.scratch(MAX_MOVES, np.int64)
    merit = _rate_cards(rules, record)
    if not rules.mark_legal(record, legal):
        return WINNING if record.score == rules.perfect_score(record) else merit

    can_turn = False
    for move in moves[: list_legal(rules, legal, moves)]:
        trial[0] = record
        after = trial[0]
        rules.play(after, move)
        turns_a_card = False
        for place in range(rules.PLACES):
            turns_a_card |= face_down(after, place) < face_down(record, place)
        can_turn |= turns_a_card
        if after.score > record.score:
            merit += SCORING_MOVE
        elif after.score == record.score and not turns_a_card and not has_resigned(after):
            merit += OTHER_MOVE
    return merit + CAN_TURN if can_turn else merit


@inlined
def _rate_cards(rules: CompiledRules, record: Record) -> float:
    merit = float(SCORE * record.score + UNDEALT * undealt(rules, record))
    ranks = 0
    for place in range(rules.PLACES):
        if place == rules.WASTE:
            continue
        if place >= rules.TABLEAU:
            merit += FOUNDATION_SQUARED * height(record, place) ** 2
        elif rules.GROUPS[place] != 0:  # it is not a pile
            merit += IN_CELL * height(record, place)
        else:
            hidden = face_down(record, place)
            merit += FACE_DOWN * hidden + FACE_DOWN_SQUARED * hidden**2
            card = record.top[place]
            if card != NONE and not is_covered(record, place):
                merit += FREE
                ranks |= 1 << rank(card)
            while card != NONE:
                below = record.under[card]
                merit += BLOCKING if rank(card) > rank(below) else 0
                card = below
    return merit + RANK_SHOWN * bits.count(ranks)
