"""Greedy's rating for games like Spider, in which runs are built on the piles and a deal covers them all."""

from patience_agents.search.greedy import IDLE, LAST_RESORT, PREPARING
from patience_gym.lowlevel import (
    NONE,
    CompiledRules,
    Record,
    face_down,
    has_cards,
    inlined,
    rank,
    signed,
    stage_of,
    stock_size,
)

GENERAL = True
DEPTH = 2

# What each thing is worth. None of them depends on which card a move turns up.
STEP = -0.25  # each move on the way to the position
SCORE = 2
FACE_DOWN = -4
GAP = 3
OUT_OF_ORDER = -2  # each face-up card that lies on one that is not the next rank up
RANK_MOVED = 0.1  # high runs go first, since a low one would cover the card that they need


@inlined
def rate_move(rules: CompiledRules, before: Record, move: int, after: Record, depth: int) -> float:
    """Join runs and turn up cards. When neither is in sight, deal, and fill the gaps first if the rules demand it."""
    if rules.SOURCES[move] < 0 and after.dealt > before.dealt:
        return LAST_RESORT - 1
    has_scored = _lasting_score(rules, after) > _lasting_score(rules, before)
    if has_scored or stage_of(rules, after) != stage_of(rules, before):
        return _rate_position(rules, after) + STEP * depth + RANK_MOVED * rank(after.moved[0])
    if depth == 1 and stock_size(before) and _count_gaps(rules, after) < _count_gaps(rules, before):
        return PREPARING - rules.perfect_score(after) + after.score
    return IDLE


@inlined
def _lasting_score(rules: CompiledRules, record: Record) -> int:
    """The score, less what it would cost to break up runs until there is one for every pile, as a deal may need."""
    score = signed(record.score)
    return min(score, signed(record.dealt) - rules.PLACES) if stock_size(record) else score


@inlined
def _count_gaps(rules: CompiledRules, record: Record) -> int:
    gaps = 0
    for pile in range(rules.PLACES):
        gaps += not has_cards(record, pile)
    return gaps


@inlined
def _rate_position(rules: CompiledRules, record: Record) -> float:
    merit = float(SCORE * record.score + GAP * _count_gaps(rules, record))
    for pile in range(rules.PLACES):
        merit += FACE_DOWN * face_down(record, pile)
        card = record.top[pile]
        while card != NONE:
            below = record.under[card]
            if below != NONE and rank(below) != rank(card) + 1:
                merit += OUT_OF_ORDER
            card = below
    return merit
