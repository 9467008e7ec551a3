"""Aces Up as a network sees it. A card is described by what can beat it and where that is, and not by its name."""

import numpy as np

from patience_agents.specialists.aces_up.moves import is_idle
from patience_agents.specialists.pattern_counts import FeatureGroups, clear, tally
from patience_gym.games.fast.aces_up import BEATEN_BY, DEAL, FIRST_GAP_MOVE, PILES, discardable_piles
from patience_gym.lowlevel import (
    NONE,
    PACK,
    RECORD,
    UNSEEN,
    CompiledRules,
    Record,
    bits,
    compiled,
    inlined,
    rank,
    stock_size,
    suit,
)

# Each comment says what the group counts, and then what its axes are.
_groups = FeatureGroups()
THREAT = _groups.add(4, 25)  # dealt cards: place in the pile; higher cards in the stock, and the nearest dealt one
POWER = _groups.add(3, 2, 6)  # dealt cards: depth; is an ace; lower cards in the stock
COVER = _groups.add(2, 3, 9)  # cards on another: is buried; how their suits relate; how hard each is to remove
DIGGING = _groups.add(4, 4)  # dealt cards: depth; depth of the nearest higher card in another pile
PILE = _groups.add(8, 3)  # piles: height; where its aces are
STOCK = _groups.add(21)  # stock cards: higher cards in the stock, and the depth of the nearest dealt one; aces last
SUIT = _groups.add(6, 4)  # suits: cards in the stock; depth of the ace
DEALS_LEFT = _groups.add(13)
CLUTTER = _groups.add(16)  # the number of dealt cards other than aces
DISCARDS = _groups.add(4)  # the number of cards that can be discarded
TOTALS = _groups.add(2)
POSITION_SIZE = _groups.size
MOVE_KIND = _groups.add(3)  # a discard, a move to a gap, or a deal
MOVE_SIZE = _groups.size

SUIT_CARDS = np.array([sum(1 << card for card in range(ace, PACK, 4)) for ace in range(4)])
FEW = np.array([0, 1, 2, 3, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5], np.uint8)  # Large counts share a feature.


@inlined
def move_size(rules: CompiledRules) -> int:
    """The number of features of a move."""
    return MOVE_SIZE


@inlined
def stock_cards(record: Record) -> int:
    """The set of the cards in the stock."""
    return bits.members_equal(record.under, UNSEEN)


@inlined
def _least_depth(cards: int, tops: int, seconds: int, dealt: int) -> int:
    """The least depth at which one of these cards lies: 0, 1, 2 for deeper, or 3 if none is in a pile."""
    return 3 - (cards & dealt != 0) - (cards & (tops | seconds) != 0) - (cards & tops != 0)


@inlined
def _hardness(card: int, stock: int) -> int:
    """2 for an ace, 1 for a card that at most one in the stock can beat, and otherwise 0."""
    return (rank(card) == 0) + (bits.count(BEATEN_BY[card] & stock) < 2)


@compiled
def describe_position(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    """Clear `out`, and write the first POSITION_SIZE features."""
    clear(out)
    stock = stock_cards(record)
    in_pile = bits.scratch(PILES, np.int64)
    tops = seconds = dealt = 0
    for pile in range(PILES):
        card = record.top[pile]
        tops |= 1 << card
        seconds |= 1 << record.under[card]
        in_pile[pile] = 0
        while card != NONE:
            in_pile[pile] |= 1 << card
            card = record.under[card]
        dealt |= in_pile[pile]

    for pile in range(PILES):
        card = record.top[pile]
        below = in_pile[pile]
        depth = 0
        aces = 0  # 1 if the pile's only ace is at the bottom, and 2 if an ace covers a card
        while card != NONE:
            under = record.under[card]
            higher = BEATEN_BY[card]
            is_ace = rank(card) == 0
            below ^= 1 << card
            nearest = _least_depth(higher & ~in_pile[pile], tops, seconds, dealt)
            if is_ace:
                threat = 24
                aces = max(aces, 1 + (under != NONE))
            else:
                # A higher card is on top of another pile (3), lower in one (2), under this card (1), or not dealt.
                beaten_from = 2 + (nearest == 0) if nearest < 3 else int(higher & below != 0)
                threat = FEW[bits.count(higher & stock)] * 4 + beaten_from
                tally(out, DIGGING + min(depth, 3) * 4 + nearest, 1.0)
            tally(out, THREAT + (2 * (depth > 0) + (under != NONE)) * 25 + threat, 1.0)
            lower = FEW[bits.count(SUIT_CARDS[suit(card)] & stock & ~higher)]
            tally(out, POWER + (min(depth, 2) * 2 + is_ace) * 6 + lower, 1.0)
            if under != NONE:
                relation = (suit(card) == suit(under)) + (higher >> under & 1)
                hardness = _hardness(card, stock) * 3 + _hardness(under, stock)
                tally(out, COVER + ((depth > 0) * 3 + relation) * 9 + hardness, 1.0)
            card = under
            depth += 1
        tally(out, PILE + min(depth, 7) * 3 + aces, 1.0)

    unseen = stock
    while unseen:
        higher = BEATEN_BY[bits.lowest(unseen)]
        unseen &= unseen - 1
        kind = min(bits.count(higher & stock), 4) * 4 + _least_depth(higher, tops, seconds, dealt)
        tally(out, STOCK + (kind if higher else 20), 0.5)
    for ace in range(4):
        in_stock = FEW[bits.count(SUIT_CARDS[ace] & stock)]
        tally(out, SUIT + in_stock * 4 + _least_depth(1 << ace, tops, seconds, dealt), 1.0)

    clutter = bits.count(dealt >> 4)
    tally(out, DEALS_LEFT + stock_size(record) // PILES, 1.0)
    tally(out, CLUTTER + min(clutter, 15), 1.0)
    tally(out, DISCARDS + bits.count(discardable_piles(record)), 1.0)
    tally(out, TOTALS, stock_size(record) / 24)
    tally(out, TOTALS + 1, clutter / 8)


@inlined
def describe_move(rules: CompiledRules, record: Record, move: int, out: np.ndarray) -> bool:
    """Write a move's features, and return whether it is worth considering.

    They describe the position after the move and the discards that it allows. For a deal, it is the position before.
    """
    if is_idle(rules, record, move):
        return False
    after = bits.scratch(1, RECORD)
    after[0] = record
    if move < DEAL:
        rules.play(after[0], move)
        while discardable_piles(after[0]):
            rules.play(after[0], bits.lowest(discardable_piles(after[0])))
    describe_position(rules, after[0], out)
    tally(out, MOVE_KIND + (move >= FIRST_GAP_MOVE) + (move >= DEAL), 1.0)
    return True
