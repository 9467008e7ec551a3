"""Aces Up in two integers, for a player who knows the stock.

Cards are numbered in the order in which they reach the table, so each pile's cards, dealt or to come,
form a fixed column in which later cards have higher numbers. A card leaves its column only to be
discarded or to become the bottom of a pile. A position is therefore `home`, the set of cards that lie
in their own column, and `moved`, a byte for each pile that holds the card moved there or NO_CARD.
"""

from typing import Any, TypeAlias

import numpy as np

from patience_gym.games.fast.aces_up import PILES
from patience_gym.lowlevel import PACK, Record, bits, compiled, height, inlined, stock_size

NO_CARD = 63
NONE_MOVED = 0x3F3F3F3F
MAX_DEALS = 12

COLUMNS = np.dtype(
    [
        ("column", np.int64, PILES),  # each field holds sets of cards
        ("beaten_by", np.int64, NO_CARD + 1),  # for each card, the higher ones of its suit
        ("beats", np.int64, NO_CARD + 1),  # and the lower ones
        ("to_come", np.int64, MAX_DEALS + 1),  # the stock when so many deals are left
        ("dealt_with", np.int64, MAX_DEALS + 1),  # the four cards dealt when so many deals are left
        ("on_table", np.int64),  # at the start
    ]
)
Columns: TypeAlias = Any


@compiled
def read_columns(record: Record, columns: Columns) -> None:
    """Number the cards of a position, and fill in `columns`."""
    number = bits.scratch(PACK, np.int64)
    count = 0
    in_play = 0
    for pile in range(PILES):
        card = record.top[pile]
        cards = height(record, pile)
        columns.column[pile] = (1 << cards) - 1 << count
        for place in range(cards - 1, -1, -1):
            number[card] = count + place
            in_play |= 1 << card
            card = record.under[card]
        count += cards
    columns.on_table = (1 << count) - 1

    stock = stock_size(record)
    for place in range(stock):
        card = record.deck[record.dealt + place]
        number[card] = count + place
        in_play |= 1 << card
        columns.column[place % PILES] |= 1 << count + place
    columns.to_come[0] = 0
    for deals in range(1, stock // PILES + 1):
        columns.dealt_with[deals] = 0b1111 << count + stock - deals * PILES
        columns.to_come[deals] = columns.to_come[deals - 1] | columns.dealt_with[deals]

    columns.beaten_by[NO_CARD] = columns.beats[NO_CARD] = 0
    for ace in range(4):
        higher = 0
        for lower_rank in range(13, 0, -1):  # the ace, then from the king down
            card = 4 * (lower_rank % 13) + ace
            if in_play >> card & 1:
                columns.beaten_by[number[card]] = higher
                higher |= 1 << number[card]
        cards = higher
        while cards:
            card = bits.lowest(cards)
            cards &= cards - 1
            columns.beats[card] = higher ^ columns.beaten_by[card] ^ 1 << card


@inlined
def card_of(cards: int, pile: int) -> int:
    """A pile's byte of `moved`, or of anything packed like it."""
    return cards >> 8 * pile & NO_CARD


@inlined
def top_card(columns: Columns, home: int, moved: int, pile: int) -> int:
    """A pile's top card, or NO_CARD."""
    cards = home & columns.column[pile]
    return bits.highest(cards) & NO_CARD if cards else card_of(moved, pile)


@inlined
def lift(home: int, moved: int, card: int, pile: int) -> tuple[int, int]:
    """The position without this top card."""
    was_moved = ~home >> card & 1  # a factor, since a processor could not predict a branch on it
    return home & ~(1 << card), moved | NO_CARD * was_moved << 8 * pile


@inlined
def fill_gap(columns: Columns, home: int, moved: int, card: int, gap: int) -> tuple[int, int]:
    """The position with this card put into an empty pile."""
    if columns.column[gap] >> card & 1:
        return home | 1 << card, moved
    return home, moved ^ (NO_CARD ^ card) << 8 * gap
