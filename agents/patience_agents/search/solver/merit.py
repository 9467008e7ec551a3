"""How the best-first search ranks positions. The weights were tuned on validation deals."""

from typing import Any

import numpy as np

from patience_gym.lowlevel import (
    MAX_CODES,
    NONE,
    CompiledRules,
    Record,
    bits,
    face_down,
    face_down_slot,
    goes_by_face,
    inlined,
    rank,
    signed,
    suit,
    undealt,
)

MAX_STAGES = 1024
STRATEGIES = 96

# The first three weights give a position's stage, and the others its merit.
BY_SCORE, BY_FACE_DOWN, BY_UNDEALT = range(3)
SCORE, FACE_DOWN, FACE_DOWN_SQUARED, UNDEALT, GAPS, HELD, HEIGHTS_SQUARED, MOVES, CHANCE = range(3, 12)
OVER_LOWER, ON_OWN_SUIT, UNFITTING, BURIAL, RANKS, FOUNDATIONS_SQUARED = range(12, 18)

# The first three columns are for these families of games. The last says how far a restart strays from them.
STACKING, CLEARING, DEALING_ONTO_PILES = range(3)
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


def strategies_for(rules: CompiledRules) -> np.ndarray:
    """A row of weights for each restart. Most are near those of the game's family, and every fourth near another's."""
    if rules.RELATIONS.takes.any():
        family = STACKING
    elif rules.DEALS_IN_ORDER and rules.TABLEAU == rules.PLACES:
        family = DEALING_ONTO_PILES
    else:
        family = CLEARING
    offsets = np.resize([0, 0, 0, 1, 0, 0, 0, 2], STRATEGIES)
    weights = np.array(_FAMILIES)[(family + offsets) % len(_FAMILIES)]

    noise = np.random.default_rng(0).normal(size=weights.shape)
    daring = np.minimum(np.arange(STRATEGIES) / 3, 2)  # the first restarts stray least
    weights += noise * _SPREAD * daring[:, None]
    weights[:, :SCORE] = weights[:, :SCORE].clip(0, 4)
    return weights.astype(np.float32)


@inlined
def measure(
    rules: CompiledRules, takes: np.ndarray, weights: np.ndarray, record: Record, node: Any
) -> tuple[int, float]:
    """A position's stage, and its merit."""
    merit = 0.0
    hidden = 0
    for place in range(rules.PLACES):
        top = record.top[place]
        if rules.GROUPS[place] == 0:
            merit += _merit_of_pile(rules, takes, weights, record, place)
            hidden += face_down(record, place)
        elif place >= rules.TABLEAU:
            built = 0 if top == NONE else rank(top) + 1
            merit += weights[FOUNDATIONS_SQUARED] * (built * built)
        elif place != rules.WASTE and top != NONE:
            merit += weights[HELD]

    left = undealt(rules, record)
    chance = signed(node.loose_hash & np.uint64(255)) / 256
    merit += weights[SCORE] * record.score + weights[FACE_DOWN] * hidden + weights[UNDEALT] * left
    merit += weights[MOVES] * node.depth + weights[CHANCE] * chance

    pack = len(record.deck)
    stage = weights[BY_SCORE] * record.score + weights[BY_FACE_DOWN] * (pack - hidden)
    stage += weights[BY_UNDEALT] * (pack - left)
    return min(int(stage), MAX_STAGES - 1), merit


@inlined
def _merit_of_pile(rules: CompiledRules, takes: np.ndarray, weights: np.ndarray, record: Record, pile: int) -> float:
    cards = bits.scratch(MAX_CODES, np.uint8)
    height = _list_pile(record, pile, cards)
    if height == 0:
        return weights[GAPS]

    over_lower = in_suit = unfitting = burial = ranks = 0
    lowest = rank(NONE)
    below = NONE
    for depth in range(height - 1, -1, -1):
        card = signed(rules.FACES[cards[depth]] if goes_by_face(record) else cards[depth])
        over_lower += rank(card) > lowest
        lowest = min(lowest, rank(card))
        if below != NONE:
            in_suit += suit(card) == suit(below)
            unfitting += takes[below] >> card & 1 == 0
        burial += depth * (12 - rank(card))
        ranks += rank(card) - 1 if rank(card) else 12
        below = card

    hidden = face_down(record, pile)
    merit = weights[OVER_LOWER] * over_lower + weights[ON_OWN_SUIT] * in_suit + weights[UNFITTING] * unfitting
    merit += weights[BURIAL] * burial + weights[RANKS] * ranks
    return merit + weights[HEIGHTS_SQUARED] * (height * height) + weights[FACE_DOWN_SQUARED] * (hidden * hidden)


@inlined
def _list_pile(record: Record, pile: int, cards: np.ndarray) -> int:
    """Write a pile's cards from the top, with those that are face down, and return how many there are."""
    count = 0
    card = record.top[pile]
    while card != NONE:
        cards[count] = card
        count += 1
        card = record.under[card]
    for depth in range(face_down(record, pile)):
        cards[count] = record.deck[face_down_slot(record, pile, depth)]
        count += 1
    return count
