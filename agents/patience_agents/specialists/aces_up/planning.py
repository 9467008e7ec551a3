"""Aces Up's `Planning`: a choice is any position that can be reached before the next deal."""

from typing import NamedTuple

import numpy as np

from patience_agents.specialists.aces_up.features import stock_cards
from patience_agents.specialists.aces_up.last_deal import count_last_deal
from patience_agents.specialists.aces_up.moves import is_idle
from patience_agents.specialists.aces_up.planner_features import TURN_SIZE, describe_turn
from patience_agents.specialists.evaluator import Evaluator, known_outcomes, predict_outcomes, value_of
from patience_gym.games.fast.aces_up import (
    DEAL,
    FIRST_GAP_MOVE,
    FORCED_DISCARDS,
    GAP_MOVES,
    PERFECT,
    PILES,
    discardable_piles,
    empty_piles,
    mark_legal,
)
from patience_gym.lowlevel import (
    NONE,
    RECORD,
    CompiledRules,
    Record,
    bits,
    compiled,
    inlined,
    scramble,
    signed,
    stock_size,
)

MAX_POSITIONS = 512
MASK_SIZE = DEAL + 1
LINK = np.dtype([("key", np.uint64), ("parent", np.int16), ("move", np.uint8), ("depth", np.uint8)], align=True)
SHUFFLING_STRIDE = 2_654_435_761  # It is prime, so its multiples visit every determinization once.


class PositionTree(NamedTuple):
    """The positions that can be reached in a turn. The first is where the turn starts."""

    records: np.ndarray
    links: np.ndarray  # how each was reached
    choices: np.ndarray  # the indices of those from which it may deal


def turn_size(rules: CompiledRules, detailed: bool) -> int:
    return TURN_SIZE


def new_workspace(evaluator: Evaluator) -> PositionTree:
    return PositionTree(
        np.zeros(MAX_POSITIONS, RECORD), np.zeros(MAX_POSITIONS, LINK), np.zeros(MAX_POSITIONS, np.int64)
    )


@inlined
def _key(record: Record) -> np.uint64:
    """Within a turn, a pile is known by its top card and by whether that is alone. The order of piles is ignored."""
    key = np.uint64(0)
    for pile in range(PILES):
        card = record.top[pile]
        key += scramble(np.uint64(2 * card + 1 + (record.under[card] == NONE)))
    return key


@inlined
def _list_positions(rules: CompiledRules, records: np.ndarray, links: np.ndarray, may_hold: bool) -> int:
    """List the positions that `records[0]` leads to without a deal, nearest first, and return how many."""
    mask = bits.scratch(MASK_SIZE, np.int8)
    links[0].key = _key(records[0])
    count = 1
    parent = 0
    while parent < count < MAX_POSITIONS - DEAL:
        record = records[parent]
        mark_legal(record, mask)
        first_gap = bits.lowest(empty_piles(record))  # All gaps are alike, so only one is tried.
        for move in range(DEAL if first_gap < PILES else FIRST_GAP_MOVE):
            is_discard = move < FIRST_GAP_MOVE
            if not mask[move] or is_idle(rules, record, move):
                continue
            if is_discard or GAP_MOVES[move - FIRST_GAP_MOVE, 1] == first_gap:
                records[count] = record
                rules.play(records[count], move)
                link = links[count]
                link.key = _key(records[count])
                link.parent = parent
                link.move = move
                link.depth = links[parent].depth + 1
                is_new = True
                for other in range(count):
                    is_new &= links[other].key != link.key
                count += is_new
            if is_discard and not may_hold:
                break
        parent += 1
    return count


@compiled
def list_choices(rules: CompiledRules, evaluator: Evaluator, record: Record, space: PositionTree) -> int:
    held = evaluator.held_discards
    if record.options[FORCED_DISCARDS] or stock_size(record) == 0:
        held = 0
    space.records[0] = record
    count = 0
    for position in range(_list_positions(rules, space.records, space.links, held > 0)):
        space.choices[count] = position
        count += bits.count(discardable_piles(space.records[position])) <= held
    return max(count, 1)  # A list that was cut short may have no choice, and then its last position serves.


@inlined
def list_move(rules: CompiledRules, evaluator: Evaluator, record: Record, space: PositionTree, move: int) -> bool:
    space.records[0] = record
    space.choices[0] = 0
    return move == DEAL


@inlined
def evaluate_choice(
    rules: CompiledRules,
    evaluator: Evaluator,
    record: Record,
    space: PositionTree,
    index: int,
    features: np.ndarray,
    chances: np.ndarray,
) -> tuple[float, bool]:
    """Between equal chances, it plays for score and then, at the end, for no gaps."""
    after = space.records[space.choices[index]]
    unseen = stock_size(record)
    gaps = 0
    if unseen > PILES:
        describe_turn(rules, after, features)
        predict_outcomes(evaluator, features, chances)
    elif unseen:
        count_last_deal(evaluator, after, chances)
    else:
        known_outcomes(evaluator, PERFECT - after.score, chances)
        gaps = bits.count(empty_piles(after))
    tie_break = 1e-9 * (after.score - gaps / 8)
    return value_of(evaluator, chances) + tie_break, unseen <= PILES


@compiled
def write_choice(rules: CompiledRules, record: Record, space: PositionTree, index: int, moves: np.ndarray) -> int:
    link = space.links[space.choices[index]]
    length = signed(link.depth)
    for place in range(length - 1, -1, -1):
        moves[place] = link.move
        link = space.links[link.parent]
    moves[length] = DEAL
    return length + (stock_size(record) > 0)


@inlined
def count_determinizations(rules: CompiledRules, record: Record) -> int:
    """Each is a next deal. The last deal needs none, since its chances are exact."""
    unseen = stock_size(record)
    if unseen <= PILES:
        return 0
    return unseen * (unseen - 1) * (unseen - 2) * (unseen - 3)


@inlined
def write_determinization(rules: CompiledRules, record: Record, determinization: int) -> int:
    unseen = stock_cards(record)
    digits = determinization * SHUFFLING_STRIDE % count_determinizations(rules, record)
    for pile in range(PILES):
        left = stock_size(record) - pile
        card = bits.nth(unseen, digits % left)
        digits //= left
        record.deck[record.dealt + pile] = card
        unseen ^= 1 << card
    return 1
