"""Aces Up planning: list every position that can be reached before the next deal."""

from typing import NamedTuple

import numpy as np

from patience_agents.specialists.aces_up.endings import count_last_deal
from patience_agents.specialists.aces_up.features import stock_cards
from patience_agents.specialists.aces_up.moves import is_idle
from patience_agents.specialists.aces_up.patterns import TURN_SIZE, describe_turn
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
from patience_gym.lowlevel import NONE, RECORD, CompiledRules, Record, bits, compiled, inlined, scramble, stock_size

MAX_POSITIONS = 512
MASK_SIZE = DEAL + 1
LINK = np.dtype([("key", np.uint64), ("parent", np.int16), ("move", np.uint8)], align=True)
SHUFFLING_STRIDE = 2_654_435_761  # a prime, so its multiples visit every determinization once


class Workspace(NamedTuple):
    records: np.ndarray
    links: np.ndarray
    listed: np.ndarray  # which of them are choices


def turn_size(rules: CompiledRules, detailed: bool) -> int:
    return TURN_SIZE


def new_workspace(evaluator: Evaluator) -> Workspace:
    return Workspace(np.zeros(MAX_POSITIONS, RECORD), np.zeros(MAX_POSITIONS, LINK), np.zeros(MAX_POSITIONS, np.int64))


@inlined
def _key(record: Record) -> np.uint64:
    """Within a turn a pile is known by its top card and whether that is alone; the order of piles is not."""
    key = np.uint64(0)
    for pile in range(PILES):
        card = record.top[pile]
        key += scramble(np.uint64(2 * card + 1 + (record.under[card] == NONE)))
    return key


@inlined
def _reach(rules: CompiledRules, records: np.ndarray, links: np.ndarray, may_hold: bool) -> int:
    """List the positions that `tables[0]` leads to without a deal, nearest first, and return how many."""
    mask = bits.scratch(MASK_SIZE, np.int8)
    links[0].key, count, parent = _key(records[0]), 1, 0
    while parent < count < MAX_POSITIONS - DEAL:
        record = records[parent]
        mark_legal(record, mask)
        first_gap = bits.lowest(empty_piles(record))
        for move in range(DEAL if first_gap < PILES else FIRST_GAP_MOVE):
            is_discard = move < FIRST_GAP_MOVE
            if not mask[move] or is_idle(rules, record, move):
                continue
            if is_discard or GAP_MOVES[move - FIRST_GAP_MOVE, 1] == first_gap:
                records[count] = record
                rules.play(records[count], move)
                link, is_new = links[count], True
                link.key, link.parent, link.move = _key(records[count]), parent, move
                for other in range(count):
                    is_new &= links[other].key != link.key
                count += is_new
            if is_discard and not may_hold:
                break
        parent += 1
    return count


@compiled
def list_choices(rules: CompiledRules, evaluator: Evaluator, record: Record, space: Workspace) -> int:
    held = 0 if record.options[FORCED_DISCARDS] or stock_size(record) == 0 else evaluator.held_discards
    space.records[0], count = record, 0
    for position in range(_reach(rules, space.records, space.links, held > 0)):
        space.listed[count] = position
        count += bits.count(discardable_piles(space.records[position])) <= held
    return max(count, 1)  # a list that was cut short may have none


@inlined
def list_move(rules: CompiledRules, evaluator: Evaluator, record: Record, space: Workspace, move: int) -> bool:
    space.records[0] = record
    space.listed[0] = 0
    return move == DEAL


@inlined
def evaluate_choice(
    rules: CompiledRules,
    evaluator: Evaluator,
    record: Record,
    space: Workspace,
    index: int,
    features: np.ndarray,
    chances: np.ndarray,
) -> tuple[float, bool]:
    """Between equal chances, it plays for score and then, at the end, for no gaps."""
    after = space.records[space.listed[index]]
    if stock_size(record) > PILES:
        describe_turn(rules, after, features)
        predict_outcomes(evaluator, features, chances)
    elif stock_size(record):
        count_last_deal(evaluator, after, chances)
    else:
        known_outcomes(evaluator, PERFECT - after.score, chances)
    gaps = 0 if stock_size(record) else bits.count(empty_piles(after))
    return value_of(evaluator, chances) + 1e-9 * (after.score - gaps / 8), stock_size(record) <= PILES


@compiled
def write_choice(rules: CompiledRules, record: Record, space: Workspace, index: int, moves: np.ndarray) -> int:
    length, position = 0, space.listed[index]
    while position:
        length, position = length + 1, space.links[position].parent
    position = space.listed[index]
    for place in range(length - 1, -1, -1):
        moves[place], position = space.links[position].move, space.links[position].parent
    moves[length] = DEAL
    return length + (stock_size(record) > 0)


@inlined
def count_determinizations(rules: CompiledRules, record: Record) -> int:
    unseen = stock_size(record)
    return unseen * (unseen - 1) * (unseen - 2) * (unseen - 3) if unseen > PILES else 0


@inlined
def write_determinization(rules: CompiledRules, record: Record, determinization: int) -> int:
    unseen, digits = stock_cards(record), determinization * SHUFFLING_STRIDE % count_determinizations(rules, record)
    for pile in range(PILES):
        left = stock_size(record) - pile
        card, digits = bits.nth(unseen, digits % left), digits // left
        record.deck[record.dealt + pile], unseen = card, unseen ^ 1 << card
    return 1
