"""The planner's view of Aces Up: the features that PPO has, and longer patterns within piles and suits."""

import numpy as np

from patience_agents.specialists.aces_up.features import FEW, POSITION_SIZE, SUIT_CARDS, describe_position, stock_cards
from patience_agents.specialists.pattern_counts import FeatureGroups, clear, tally
from patience_gym.games.fast.aces_up import BEATEN_BY, PILES
from patience_gym.lowlevel import NONE, PACK, CompiledRules, Record, bits, compiled, rank

_groups = FeatureGroups(POSITION_SIZE)
STACK = _groups.add(5, 5, 5)  # piles: whether each of the top three cards is missing, an ace, or beaten from the stock
LEADERS = _groups.add(5, 6, 6)  # suits: where each of the three highest cards in play is
LADDER = _groups.add(5, 5, 3)  # neighbours in a suit, among the cards in play: where each is; stock cards above them
BALANCE = _groups.add(6, 4, 2)  # suits: cards in the stock; cards in the piles; the ace is dealt
TURN_SIZE = _groups.size

IN_STOCK, ALONE, ON_TOP, SECOND, DEEP, GONE = range(6)  # where a card is


@compiled
def describe_turn(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    """Write the TURN_SIZE features of a position from which a deal is made."""
    describe_position(rules, record, out)
    stock = stock_cards(record)
    dealt = 0
    place = bits.scratch(PACK, np.uint8)
    clear(place)  # IN_STOCK
    for pile in range(PILES):
        card = record.top[pile]
        depth = 0
        stack = 0
        while card != NONE:
            dealt |= 1 << card
            is_alone = depth == 0 and record.under[card] == NONE
            place[card] = ALONE if is_alone else min(ON_TOP + depth, DEEP)
            if depth < 3:
                kind = 1 if rank(card) == 0 else 2 + min(bits.count(BEATEN_BY[card] & stock), 2)
                stack += 5**depth * kind
            card = record.under[card]
            depth += 1
        tally(out, STACK + stack, 1.0)

    for ace in range(4):
        cards = SUIT_CARDS[ace] & (stock | dealt) & ~(1 << ace)
        balance = FEW[bits.count(SUIT_CARDS[ace] & stock)] * 4 + min(bits.count(cards & dealt), 3)
        tally(out, BALANCE + balance * 2 + (dealt >> ace & 1), 1.0)

        # Go down the suit from its ace.
        higher = leaders = place[ace]
        in_stock_above = 0
        for position in range(max(bits.count(cards), 2)):
            here = GONE
            if cards:
                here = place[bits.highest(cards)]
                cards ^= 1 << bits.highest(cards)
                tally(out, LADDER + (higher * 5 + here) * 3 + min(in_stock_above, 2), 0.5)
            if position < 2:
                leaders = leaders * 6 + here
            in_stock_above += higher == IN_STOCK
            higher = here
        tally(out, LEADERS + leaders, 1.0)
