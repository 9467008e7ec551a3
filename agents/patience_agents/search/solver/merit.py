"""How the best-first search ranks positions, given the weights of a strategy."""

from typing import Any

import numpy as np

from patience_agents.search.solver import strategies as by
from patience_agents.search.solver.strategies import Strategy
from patience_agents.search.solver.tree import Tree
from patience_gym.lowlevel import (
    MAX_CODES,
    NONE,
    PACK,
    CompiledRules,
    Record,
    bits,
    face_down,
    goes_by_face,
    inlined,
    rank,
    signed,
    stock_size,
    suit,
    undealt,
)

MAX_STAGES = 1024
_ONE_SUIT = sum(1 << card for card in range(0, PACK, 4))  # as a set of faces


@inlined
def stage_for(rules: CompiledRules, strategy: Strategy, record: Record) -> int:
    """The heap that a position goes to."""
    if strategy.is_beam:
        return signed(record.dealt)
    weights = strategy.weights
    shown = len(record.deck)
    for place in range(len(record.down)):
        shown -= record.down[place]
    taken = len(record.deck) - undealt(rules, record)
    stage = weights[by.BY_SCORE] * record.score + weights[by.BY_FACE_DOWN] * shown + weights[by.BY_UNDEALT] * taken
    return min(int(stage), MAX_STAGES - 1)


@inlined
def merit_of_move(
    rules: CompiledRules, takes: np.ndarray, weights: np.ndarray, tree: Tree, parent: int, child: int
) -> float:
    """How much more merit a position has than its parent. Only the places whose top card has changed are measured."""
    before = tree.records[parent]
    after = tree.records[child]
    gain = weights[by.MOVES] + weights[by.SCORE] * (signed(after.score) - signed(before.score))
    gain += weights[by.UNDEALT] * (undealt(rules, after) - undealt(rules, before))
    gain += weights[by.CHANCE] * (_chance(tree.nodes[child]) - _chance(tree.nodes[parent]))
    for place in range(rules.PLACES):
        if after.top[place] != before.top[place]:
            gain += _merit_of_place(rules, takes, weights, after, place)
            gain -= _merit_of_place(rules, takes, weights, before, place)
    return gain


@inlined
def _chance(node: Any) -> float:
    return signed(node.loose_hash & np.uint64(255)) / 256


@inlined
def _merit_of_place(rules: CompiledRules, takes: np.ndarray, weights: np.ndarray, record: Record, place: int) -> float:
    top = record.top[place]
    if rules.GROUPS[place] == 0:
        return _merit_of_pile(rules, takes, weights, record, place)
    if top == NONE or place == rules.WASTE:
        return 0.0
    if place >= rules.TABLEAU:
        built = rank(top) + 1
        return weights[by.FOUNDATIONS_SQUARED] * (built * built)
    return weights[by.HELD]


@inlined
def _merit_of_pile(rules: CompiledRules, takes: np.ndarray, weights: np.ndarray, record: Record, pile: int) -> float:
    cards = bits.scratch(MAX_CODES, np.uint8)
    height = _list_pile(record, pile, cards)
    if height == 0:
        return weights[by.GAPS] + (weights[by.GAPS_TO_FILL] if stock_size(record) else 0)

    over_lower = over_own_lower = in_suit = unfitting = burial = ranks = 0
    beneath = 0  # as a set of faces
    below = NONE
    for depth in range(height - 1, -1, -1):
        card = signed(rules.FACES[cards[depth]] if goes_by_face(record) else cards[depth])
        lower = beneath & (1 << 4 * rank(card)) - 1
        over_lower += lower != 0
        over_own_lower += lower & _ONE_SUIT << suit(card) != 0
        if below != NONE:
            in_suit += suit(card) == suit(below)
            unfitting += takes[below] >> card & 1 == 0
        burial += depth * (12 - rank(card))
        ranks += rank(card) - 1 if rank(card) else 12
        beneath |= 1 << card
        below = card

    hidden = face_down(record, pile)
    merit = weights[by.OVER_LOWER] * over_lower + weights[by.OVER_OWN_LOWER] * over_own_lower
    merit += weights[by.ON_OWN_SUIT] * in_suit + weights[by.UNFITTING] * unfitting
    merit += weights[by.BURIAL] * burial + weights[by.RANKS] * ranks + weights[by.HEIGHTS_SQUARED] * (height * height)
    return merit + weights[by.FACE_DOWN] * hidden + weights[by.FACE_DOWN_SQUARED] * (hidden * hidden)


@inlined
def _list_pile(record: Record, pile: int, cards: np.ndarray) -> int:
    """Write a pile's cards from the top, with those that are face down, and return how many there are."""
    count = 0
    card = record.top[pile]
    while card != NONE:
        cards[count] = card
        count += 1
        card = record.under[card]
    if face_down(record, pile):
        for first in range(len(record.lies_in) - PACK, -1, -PACK):
            slots = bits.members_equal(record.lies_in[first:], pile)
            while slots:  # the highest holds the uppermost card
                cards[count] = record.deck[first + bits.highest(slots)]
                count += 1
                slots ^= 1 << bits.highest(slots)
    return count
