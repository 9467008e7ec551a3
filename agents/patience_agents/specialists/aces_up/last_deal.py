"""The last deal of Aces Up, whose chances can be counted exactly.

Here a position is two integers, beside the record's `under`: `tops` has a byte for each pile's top card, and `moved`
is the set of the cards that have been moved to a gap, and so lie on nothing.
"""

from itertools import permutations

import numpy as np

from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.aces_up.columns import card_of
from patience_agents.specialists.aces_up.features import stock_cards
from patience_agents.specialists.evaluator import Evaluator
from patience_agents.specialists.pattern_counts import clear
from patience_gym.games.fast.aces_up import BEATEN_BY, PERFECT, PILES
from patience_gym.lowlevel import NONE, PACK, Record, bits, compiled, inlined

ORDERS = np.array(list(permutations(range(PILES))), np.uint8)
POSITION = np.dtype([("tops", np.int64), ("moved", np.int64), ("shortfall", np.int64)])
UNDER_SIZE = NONE + 1
MAX_PENDING = PILES * PACK  # Each move uncovers a card, and leaves fewer than PILES other moves untried.


@compiled
def count_last_deal(evaluator: Evaluator, record: Record, chances: np.ndarray) -> None:
    """Write the chance of each outcome, with the best play after each order of the last four cards."""
    under = bits.scratch(UNDER_SIZE, np.uint8)
    bits.copy_bytes(record.under, 0, under, 0, UNDER_SIZE)
    stock = stock_cards(record)
    last_cards = bits.scratch(PILES, np.int64)
    for place in range(PILES):
        last_cards[place] = bits.nth(stock, place)

    clear(chances)
    for order in range(len(ORDERS)):
        tops = 0
        for pile in range(PILES):
            card = last_cards[ORDERS[order, pile]]
            under[card] = record.top[pile]
            tops |= card << 8 * pile
        shortfall = _least_shortfall(under, tops, PERFECT - record.score)
        for outcome in range(OUTCOMES):
            chances[outcome] += shortfall <= evaluator.shortfalls[outcome]
    for outcome in range(OUTCOMES):
        chances[outcome] /= len(ORDERS)


@inlined
def _least_shortfall(under: np.ndarray, tops: int, shortfall: int) -> int:
    """Nothing is covered again, so discards are made at once, and the only choice is which card fills a gap."""
    pending = bits.scratch(MAX_PENDING, POSITION)
    pending[0].tops = tops
    pending[0].moved = 0
    pending[0].shortfall = shortfall
    count = 1
    least = shortfall
    while count and least:
        count -= 1
        moved = pending[count].moved
        tops, discards = _discard_all(under, pending[count].tops, moved)
        shortfall = pending[count].shortfall - discards
        least = min(least, shortfall)

        gap = -1
        for pile in range(PILES):
            if card_of(tops, pile) == NONE:
                gap = pile
        if gap < 0:
            continue
        for pile in range(PILES):
            card = card_of(tops, pile)
            if under[card] != NONE and not moved >> card & 1:
                uncovered = tops ^ (card ^ under[card]) << 8 * pile
                pending[count].tops = uncovered ^ (card ^ NONE) << 8 * gap
                pending[count].moved = moved | 1 << card
                pending[count].shortfall = shortfall
                count += 1
    return least


@inlined
def _discard_all(under: np.ndarray, tops: int, moved: int) -> tuple[int, int]:
    """Return the top cards once nothing more can be discarded, and the number of discards."""
    discards = 0
    while True:
        showing = 0
        for pile in range(PILES):
            showing |= 1 << card_of(tops, pile)
        left = tops
        for pile in range(PILES):
            card = card_of(tops, pile)
            beneath = NONE if moved >> card & 1 else under[card]
            is_beaten = BEATEN_BY[card] & showing != 0
            left ^= is_beaten * (card ^ beneath) << 8 * pile  # A processor could not predict a branch here.
            discards += is_beaten
        if left == tops:
            return tops, discards
        tops = left
