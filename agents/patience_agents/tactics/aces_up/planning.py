"""Aces Up planning: list every position that can be reached before the next deal, and go to the best."""

from itertools import permutations

import numpy as np

from patience_agents.tactics.aces_up.features import stock_cards
from patience_agents.tactics.aces_up.moves import is_idle
from patience_agents.tactics.aces_up.patterns import TURN_SIZE, describe_turn
from patience_agents.tactics.outcomes import OUTCOMES, Judge, known_outcomes, predict_outcomes, worth_of
from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined
from patience_gym.rules.chance import scramble
from patience_gym.rules.record import NONE, TABLE, Record, stock_size
from patience_gym.rules.roles import CompiledRules
from patience_gym.tuned.aces_up import (
    DEAL,
    FIRST_GAP_MOVE,
    FORCED_DISCARDS,
    GAP_MOVES,
    PILES,
    deal,
    discardable_piles,
    empty_piles,
    mark_legal,
    perfect_score,
    play,
)

MAX_POSITIONS = 512
MASK_SIZE = DEAL + 1
LINK = np.dtype([("key", np.uint64), ("parent", np.int16), ("move", np.uint8)], align=True)
LAST_DEALS = np.array(list(permutations(range(PILES))), np.uint8)

Workspace = tuple[np.ndarray, np.ndarray]


def turn_size(rules: CompiledRules) -> int:
    return TURN_SIZE


def new_workspace(judge: Judge) -> Workspace:
    """Room for the positions of this turn, and for those after the last deal."""
    return np.zeros((2, MAX_POSITIONS), TABLE), np.zeros((2, MAX_POSITIONS), LINK)


@inlined
def _key(table: Record) -> np.uint64:
    """Within a turn a pile is known by its top card and whether that is alone; the order of piles is not."""
    key = np.uint64(0)
    for pile in range(PILES):
        card = table.top[pile]
        key += scramble(np.uint64(2 * card + 1 + (table.under[card] == NONE)))
    return key


@compiled
def _reach(rules: CompiledRules, tables: np.ndarray, links: np.ndarray, may_hold: bool) -> int:
    """List the positions that `tables[0]` leads to without a deal, nearest first, and return how many."""
    mask = bits.scratch(MASK_SIZE, np.int8)
    links[0].key, count, parent = _key(tables[0]), 1, 0
    while parent < count < MAX_POSITIONS - DEAL:
        table = tables[parent]
        mark_legal(table, mask)
        first_gap = bits.lowest(empty_piles(table))
        for move in range(DEAL if first_gap < PILES else FIRST_GAP_MOVE):
            is_discard = move < FIRST_GAP_MOVE
            if not mask[move] or is_idle(rules, table, move):
                continue
            if is_discard or GAP_MOVES[move - FIRST_GAP_MOVE, 1] == first_gap:
                tables[count] = table
                play(tables[count], move)
                link, is_new = links[count], True
                link.key, link.parent, link.move = _key(tables[count]), parent, move
                for other in range(count):
                    is_new &= links[other].key != link.key
                count += is_new
            if is_discard and not may_hold:
                break
        parent += 1
    return count


@inlined
def _best_ending(rules: CompiledRules, tables: np.ndarray, links: np.ndarray) -> int:
    """With the stock empty, the index of the position with the best score and then the fewest gaps."""
    best = best_merit = 0
    for index in range(_reach(rules, tables, links, False)):
        merit = tables[index].score * 8 + PILES - bits.count(empty_piles(tables[index]))
        if merit > best_merit:
            best, best_merit = index, merit
    return best


@compiled
def _average_last_deal(
    rules: CompiledRules, judge: Judge, table: Record, tables: np.ndarray, links: np.ndarray, chances: np.ndarray
) -> None:
    """The last four cards are known but for their order, so the chances can be counted exactly."""
    cards, ending = stock_cards(table), bits.scratch(OUTCOMES, np.float32)
    for outcome in range(OUTCOMES):
        chances[outcome] = 0
    for order in range(len(LAST_DEALS)):
        tables[0] = table
        for pile in range(PILES):
            tables[0].deck[PACK - PILES + pile] = bits.nth(cards, LAST_DEALS[order, pile])
        deal(tables[0])
        known_outcomes(judge, perfect_score(table) - tables[_best_ending(rules, tables, links)].score, ending)
        for outcome in range(OUTCOMES):
            chances[outcome] += ending[outcome] / len(LAST_DEALS)


@compiled
def plan(
    rules: CompiledRules,
    judge: Judge,
    table: Record,
    workspace: Workspace,
    moves: np.ndarray,
    features: np.ndarray,
    chances: np.ndarray,
) -> tuple[int, bool]:
    """Write this turn's moves, and the features and chances of the position that they lead to.

    Returns the number of moves, and whether the chances are exact.
    """
    tables, links = workspace[0][0], workspace[1][0]
    tables[0] = table
    if stock_size(table) == 0:
        best = _best_ending(rules, tables, links)
        known_outcomes(judge, perfect_score(table) - tables[best].score, chances)
    else:
        held = 0 if table.options[FORCED_DISCARDS] else judge.held_discards
        best, best_worth, candidate = 0, -1.0, bits.scratch(OUTCOMES, np.float32)
        for index in range(_reach(rules, tables, links, held > 0)):
            if bits.count(discardable_piles(tables[index])) > held:
                continue
            if stock_size(table) == PILES:
                _average_last_deal(rules, judge, tables[index], workspace[0][1], workspace[1][1], candidate)
            else:
                describe_turn(rules, tables[index], features)
                predict_outcomes(judge, features, candidate)
            worth = worth_of(judge, candidate) + 1e-9 * tables[index].score  # when all is lost, play for score
            if worth > best_worth:
                best, best_worth = index, worth
                for outcome in range(OUTCOMES):
                    chances[outcome] = candidate[outcome]
    describe_turn(rules, tables[best], features)

    length, index = 0, best
    while index:
        length, index = length + 1, links[index].parent
    for place in range(length - 1, -1, -1):
        moves[place], best = links[best].move, links[best].parent
    moves[length] = DEAL
    return length + (stock_size(table) > 0), stock_size(table) <= PILES
