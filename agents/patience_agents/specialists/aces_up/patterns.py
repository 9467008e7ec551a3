"""The planner's view of Aces Up: the features that PPO has, and longer patterns within piles and suits."""

import numpy as np

from patience_agents.specialists.aces_up.features import FEW, POSITION_SIZE, SUIT_CARDS, describe_position, stock_cards
from patience_agents.specialists.tally import blocks, tally
from patience_gym.games.fast.aces_up import BEATEN_BY, PILES
from patience_gym.lowlevel import NONE, PACK, CompiledRules, Record, bits, compiled, rank

(
    _,
    STACK,  # a pile: for each of its top three cards, whether it is missing, an ace, or how well covered by the stock
    LEADERS,  # a suit: where its three highest cards in play are
    LADDER,  # two cards of a suit that are next in rank among those in play: where each is × the stock above them
    BALANCE,  # a suit: its cards in the stock × on the table × whether the ace is dealt
    TURN_SIZE,
) = blocks(POSITION_SIZE, 5**3, 5 * 6 * 6, 5 * 5 * 3, 6 * 4 * 2)

UNSEEN, ALONE, ON_TOP, SECOND, DEEP, GONE = range(6)


@compiled
def describe_turn(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    describe_position(rules, record, out)
    stock, on_table, place = stock_cards(record), 0, bits.scratch(PACK, np.uint8)
    for card in range(PACK):
        place[card] = UNSEEN
    for pile in range(PILES):
        card, depth, stack = record.top[pile], 0, 0
        while card != NONE:
            on_table |= 1 << card
            place[card] = ALONE if depth == 0 and record.under[card] == NONE else min(ON_TOP + depth, DEEP)
            if depth < 3:
                stack += 5**depth * (1 if rank(card) == 0 else 2 + min(bits.count(BEATEN_BY[card] & stock), 2))
            card, depth = record.under[card], depth + 1
        tally(out, STACK + stack, 1)

    for ace in range(4):
        cards = SUIT_CARDS[ace] & (stock | on_table) & ~(1 << ace)
        dealt = FEW[bits.count(SUIT_CARDS[ace] & stock)] * 4 + min(bits.count(cards & on_table), 3)
        tally(out, BALANCE + dealt * 2 + (on_table >> ace & 1), 1)
        higher, leaders, unseen_above = place[ace], place[ace], 0
        for position in range(max(bits.count(cards), 2)):
            here = place[bits.highest(cards)] if cards else GONE
            if position < 2:
                leaders = leaders * 6 + here
            if cards:
                tally(out, LADDER + (higher * 5 + here) * 3 + min(unseen_above, 2), 0.5)
                cards ^= 1 << bits.highest(cards)
            higher, unseen_above = here, unseen_above + (higher == UNSEEN)
        tally(out, LEADERS + leaders, 1)
