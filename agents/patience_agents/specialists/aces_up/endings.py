"""The end of Aces Up, where the best play can be counted out."""

from itertools import permutations

import numpy as np

from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.aces_up.columns import card_of
from patience_agents.specialists.aces_up.features import stock_cards
from patience_agents.specialists.evaluator import Evaluator
from patience_gym.games.fast.aces_up import BEATEN_BY, PERFECT, PILES
from patience_gym.lowlevel import NONE, PACK, Record, bits, compiled, inlined

LAST_DEALS = np.array(list(permutations(range(PILES))), np.uint8)
# A byte for each pile's top card; the cards that have been moved to a gap; and the cards yet to discard.
ENDING = np.dtype([("tops", np.int64), ("moved", np.int64), ("shortfall", np.int64)])
LINKS = NONE + 1  # in `under`
MAX_PENDING = PILES * PACK  # each move uncovers a card, and leaves fewer than PILES others untried


@compiled
def count_last_deal(evaluator: Evaluator, record: Record, chances: np.ndarray) -> None:
    """The last four cards are known but for their order, so the chances are exact."""
    stock, last, under = stock_cards(record), bits.scratch(PILES, np.int64), bits.scratch(LINKS, np.uint8)
    bits.copy_bytes(record.under, 0, under, 0, LINKS)
    for place in range(PILES):
        last[place] = bits.nth(stock, place)
    for outcome in range(OUTCOMES):
        chances[outcome] = 0
    for order in range(len(LAST_DEALS)):
        tops = 0
        for pile in range(PILES):
            card = last[LAST_DEALS[order, pile]]
            under[card], tops = record.top[pile], tops | card << 8 * pile
        shortfall = _least_shortfall(under, tops, PERFECT - record.score)
        for outcome in range(OUTCOMES):
            chances[outcome] += shortfall <= evaluator.shortfalls[outcome]
    for outcome in range(OUTCOMES):
        chances[outcome] /= len(LAST_DEALS)


@inlined
def _least_shortfall(under: np.ndarray, tops: int, shortfall: int) -> int:
    """Nothing is covered again, so discards are made at once, and the only choice is which card fills a gap."""
    pending = bits.scratch(MAX_PENDING, ENDING)
    pending[0].tops, pending[0].moved, pending[0].shortfall = tops, 0, shortfall
    count, least = 1, shortfall
    while count and least:
        count -= 1
        moved = pending[count].moved
        tops, discards = _discard_all(under, pending[count].tops, moved)
        shortfall, gap = pending[count].shortfall - discards, -1
        least = min(least, shortfall)
        for pile in range(PILES):
            gap = pile if card_of(tops, pile) == NONE else gap
        for pile in range(PILES if gap >= 0 else 0):
            card = card_of(tops, pile)
            if under[card] != NONE and not moved >> card & 1:
                after = pending[count]
                after.tops = tops ^ (card ^ under[card]) << 8 * pile ^ (card ^ NONE) << 8 * gap
                after.moved, after.shortfall = moved | 1 << card, shortfall
                count += 1
    return least


@inlined
def _discard_all(under: np.ndarray, tops: int, moved: int) -> tuple[int, int]:
    discards = 0
    while True:
        showing, left = 0, tops
        for pile in range(PILES):
            showing |= 1 << card_of(tops, pile)
        for pile in range(PILES):
            card = card_of(tops, pile)
            is_beaten = BEATEN_BY[card] & showing != 0
            left ^= is_beaten * (card ^ (NONE if moved >> card & 1 else under[card])) << 8 * pile
            discards += is_beaten
        if left == tops:
            return tops, discards
        tops = left
