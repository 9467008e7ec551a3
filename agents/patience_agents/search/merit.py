"""How the best-first search ranks positions. The weights were tuned on validation deals."""

from typing import Any

import numpy as np

from patience_gym.lowlevel import (
    NONE,
    PACK,
    CompiledRules,
    Record,
    bits,
    extended_as,
    inlined,
    rank,
    signed,
    suit,
    undealt,
)

MAX_STAGES = 1024
# A position's stage counts these three, and its merit the rest.
BY_SCORE, BY_FACE_DOWN, BY_UNDEALT = range(3)
SCORE, FACE_DOWN, FACE_DOWN_SQUARED, UNDEALT, GAPS, HELD, HEIGHTS_SQUARED, MOVES, CHANCE = range(3, 12)
OVER_LOWER, ON_OWN_SUIT, UNFITTING, BURIAL, RANKS, FOUNDATIONS_SQUARED = range(12, 18)
# The weights for games that stack cards, for those that clear them, and for those that deal onto the piles; and how far
# a restart strays from them.
*_FAMILIES, _SPREAD = np.array(
    [
        [1.8, 1.2, 0, 0.4],  # BY_SCORE
        [1.2, 2.9, 4, 0.4],  # BY_FACE_DOWN
        [2.5, 1.5, 2.1, 0.4],  # BY_UNDEALT
        [0.88, 3.2, 2.2, 0.7],  # SCORE
        [-5.2, -2.8, 1.7, 0.8],  # FACE_DOWN
        [-0.49, -0.28, 0.015, 0.08],  # FACE_DOWN_SQUARED
        [0.38, 2.5, -0.67, 0.5],  # UNDEALT
        [5.3, -1.1, -4.7, 0.7],  # GAPS
        [-3.5, -2.2, -0.66, 0.5],  # HELD: cards in cells or the reserve
        [0.2, -0.076, -0.07, 0.03],  # HEIGHTS_SQUARED
        [-0.31, 0.019, 0.31, 0.08],  # MOVES: made so far
        [0.42, 1.1, 0.25, 0.3],  # CHANCE
        [-3.2, -1.2, -0.32, 0.4],  # OVER_LOWER: cards with a lower rank somewhere under them
        [0.09, -0.13, -0.5, 0.4],  # ON_OWN_SUIT
        [-2.7, -1.4, -2.5, 0.3],  # UNFITTING: cards on one that they could not be put on
        [-0.048, -0.038, -0.14, 0.015],  # BURIAL: how deep the low cards lie
        [-0.093, 0.049, 0.08, 0.04],  # RANKS: their sum, with aces high
        [-0.26, 0.038, -0.13, 0.05],  # FOUNDATIONS_SQUARED
    ]
).T
STRATEGIES = 96


def strategies_for(rules: CompiledRules) -> np.ndarray:
    """Weights for each restart. Most are near those of the game's own family, and every fourth near another's."""
    has_foundation, turns = rules.TABLEAU < rules.PLACES, np.arange(STRATEGIES)
    own = 0 if rules.RELATIONS.takes.any() else 2 if rules.DEALS_IN_ORDER and not has_foundation else 1
    families = (own + (turns % 4 == 3) * (1 + turns // 4 % 2)) % len(_FAMILIES)
    strays = (
        np.random.default_rng(0).normal(size=(STRATEGIES, len(_SPREAD))) * _SPREAD * np.minimum(turns / 3, 2)[:, None]
    )
    weights = np.array(_FAMILIES)[families] + strays
    weights[:, :SCORE] = weights[:, :SCORE].clip(0, 4)
    return weights.astype(np.float32)


@inlined
def measure(
    rules: CompiledRules, takes: np.ndarray, weights: np.ndarray, record: Record, link: Any
) -> tuple[int, float]:
    """Its stage and its merit."""
    cards, merit, face_down = bits.scratch(PACK, np.int64), 0.0, 0
    for place in range(rules.PLACES):
        if rules.GROUPS[place] == 0:
            height, down = _list_pile(record, place, cards)
            merit += _merit_of_pile(takes, weights, cards[:height]) + weights[FACE_DOWN_SQUARED] * down**2
            face_down += down
        elif place >= rules.TABLEAU:
            merit += weights[FOUNDATIONS_SQUARED] * ((rank(record.top[place]) + 1) % 14) ** 2
        elif place != rules.WASTE:
            merit += weights[HELD] * (record.top[place] != NONE)
    left = _undealt(rules, record)
    merit += weights[SCORE] * record.score + weights[FACE_DOWN] * face_down + weights[UNDEALT] * left
    merit += weights[MOVES] * link.depth + weights[CHANCE] * signed(link.loose & np.uint64(255)) / 256
    stage = (
        weights[BY_SCORE] * record.score
        + weights[BY_FACE_DOWN] * (PACK - face_down)
        + weights[BY_UNDEALT] * (PACK - left)
    )
    return min(int(stage), MAX_STAGES - 1), merit


@inlined
def _merit_of_pile(takes: np.ndarray, weights: np.ndarray, cards: np.ndarray) -> float:
    """Its cards are listed from the top."""
    lowest, below, over_lower, in_suit, unfitting, burial, ranks = 13, NONE, 0, 0, 0, 0, 0
    for depth in range(len(cards) - 1, -1, -1):
        card = cards[depth]
        over_lower, lowest = over_lower + (rank(card) > lowest), min(lowest, rank(card))
        in_suit += (suit(card) == suit(below)) & (below != NONE)
        unfitting += (below != NONE) & (takes[below] >> card & 1 == 0)
        burial, ranks, below = burial + depth * (12 - rank(card)), ranks + (rank(card) + 12) % 13, card
    merit = weights[OVER_LOWER] * over_lower + weights[ON_OWN_SUIT] * in_suit + weights[UNFITTING] * unfitting
    merit += weights[BURIAL] * burial + weights[RANKS] * ranks + weights[HEIGHTS_SQUARED] * len(cards) ** 2
    return merit + weights[GAPS] * (len(cards) == 0)


@inlined
def _list_face_up(record: Record, pile: int, cards: np.ndarray) -> int:
    card, count = record.top[pile], 0
    while card != NONE:
        cards[count], card, count = card, record.under[card], count + 1
    return count


def _list_extended_pile(record: Record, pile: int, cards: np.ndarray) -> tuple[int, int]:
    count, slots = (
        _list_face_up(record, pile, cards),
        bits.members_equal(record.lies_in, pile) if record.down[pile] else 0,
    )
    while slots:
        cards[count], slots, count = record.deck[bits.highest(slots)], slots ^ 1 << bits.highest(slots), count + 1
    return count, signed(record.down[pile])


@extended_as(_list_extended_pile)
def _list_pile(record: Record, pile: int, cards: np.ndarray) -> tuple[int, int]:
    """Write its cards from the top. Return how many, and how many of them are face down."""
    return _list_face_up(record, pile, cards), 0


def _extended_undealt(rules: CompiledRules, record: Record) -> int:
    return signed(undealt(rules, record))


@extended_as(_extended_undealt)
def _undealt(rules: CompiledRules, record: Record) -> int:
    return PACK - signed(record.dealt)
