"""Aces Up as a network sees it. A card is described not by name but by what can beat it, and where."""

import numpy as np

from patience_agents.specialists.aces_up.moves import is_idle
from patience_agents.specialists.tally import blocks, clear, tally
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

(
    THREAT,  # a table card: its place in the pile × higher cards in the stock × the best one on the table
    POWER,  # a table card: its depth × whether it is an ace × lower cards in the stock
    COVER,  # a card and the one under it: on top or not × how their suits relate × how hard each is to remove
    DIGGING,  # a table card: its depth × the depth of the nearest higher card in another pile
    PILE,  # a pile: its height × where its aces are
    STOCK,  # a stock card: higher cards in the stock × the depth of the nearest one on the table
    SUIT,  # a suit: its cards in the stock × where its ace is
    DEALS_LEFT,
    CLUTTER,  # cards on the table other than aces
    DISCARDS,  # discards available
    TOTALS,
    POSITION_SIZE,
) = blocks(4 * 25, 3 * 2 * 6, 2 * 3 * 9, 4 * 4, 8 * 3, 5 * 4 + 1, 6 * 4, 13, 16, 4, 2)
MOVE_SIZE = POSITION_SIZE + 3

SUIT_CARDS = np.array([sum(1 << card for card in range(first, PACK, 4)) for first in range(4)])
FEW = np.array([0, 1, 2, 3, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5], np.uint8)  # counts, coarser as they grow


@inlined
def move_size(rules: CompiledRules) -> int:
    return MOVE_SIZE


@inlined
def stock_cards(record: Record) -> int:
    cards = 0
    for card in range(PACK):
        cards |= (record.under[card] == UNSEEN) << card
    return cards


@inlined
def _nearest(cards: int, tops: int, seconds: int, on_table: int) -> int:
    """The least depth at which one of these cards lies: 0, 1, 2 for deeper, or 3 for not on the table."""
    return 3 - (cards & on_table != 0) - (cards & (tops | seconds) != 0) - (cards & tops != 0)


@inlined
def _hardness(card: int, stock: int) -> int:
    return (rank(card) == 0) + (bits.count(BEATEN_BY[card] & stock) < 2)


@compiled
def describe_position(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    clear(out)
    stock, in_pile = stock_cards(record), bits.scratch(PILES, np.int64)
    tops = seconds = on_table = 0
    for pile in range(PILES):
        card, in_pile[pile] = record.top[pile], 0
        tops, seconds = tops | 1 << card, seconds | 1 << record.under[card]
        while card != NONE:
            in_pile[pile] |= 1 << card
            card = record.under[card]
        on_table |= in_pile[pile]

    for pile in range(PILES):
        card, depth, below, aces = record.top[pile], 0, in_pile[pile], 0
        while card != NONE:
            under, higher, is_ace = record.under[card], BEATEN_BY[card], rank(card) == 0
            below ^= 1 << card
            nearest = _nearest(higher & ~in_pile[pile], tops, seconds, on_table)
            help_at_hand = 3 if nearest == 0 else 2 if nearest < 3 else 1 if higher & below else 0
            threat = 24 if is_ace else FEW[bits.count(higher & stock)] * 4 + help_at_hand
            tally(out, THREAT + (2 * (depth > 0) + (under != NONE)) * 25 + threat, 1)
            lower = FEW[bits.count(SUIT_CARDS[suit(card)] & stock & ~higher)]
            tally(out, POWER + (min(depth, 2) * 2 + is_ace) * 6 + lower, 1)
            if under != NONE:
                relation = (suit(card) == suit(under)) + (higher >> under & 1)
                hardness = _hardness(card, stock) * 3 + _hardness(under, stock)
                tally(out, COVER + ((depth > 0) * 3 + relation) * 9 + hardness, 1)
            tally(out, DIGGING + min(depth, 3) * 4 + nearest, not is_ace)
            aces = max(aces, is_ace * (1 + (under != NONE)))
            card, depth = under, depth + 1
        tally(out, PILE + min(depth, 7) * 3 + aces, 1)

    unseen = stock
    while unseen:
        card, unseen = bits.lowest(unseen), unseen & unseen - 1
        higher = BEATEN_BY[card]
        kind = min(bits.count(higher & stock), 4) * 4 + _nearest(higher, tops, seconds, on_table)
        tally(out, STOCK + (kind if higher else 20), 0.5)
    for ace in range(4):
        tally(out, SUIT + FEW[bits.count(SUIT_CARDS[ace] & stock)] * 4 + _nearest(1 << ace, tops, seconds, on_table), 1)

    clutter = bits.count(on_table >> 4)
    tally(out, DEALS_LEFT + stock_size(record) // PILES, 1)
    tally(out, CLUTTER + min(clutter, 15), 1)
    tally(out, DISCARDS + bits.count(discardable_piles(record)), 1)
    tally(out, TOTALS, stock_size(record) / 24)
    tally(out, TOTALS + 1, clutter / 8)


@inlined
def describe_move(rules: CompiledRules, record: Record, move: int, out: np.ndarray) -> bool:
    """Describe the position that a move leads to once the discards that it allows are made, or from which
    a deal is made. Return whether the move is worth considering.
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
    tally(out, POSITION_SIZE + (move >= FIRST_GAP_MOVE) + (move >= DEAL), 1)
    return True
