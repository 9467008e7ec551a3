"""Aces Up on sets of bits."""

import numpy as np

from patience_gym.cards import PACK, SUITS
from patience_gym.games import AcesUp
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.position import Position
from patience_gym.rules.base import options_of
from patience_gym.rules.chance import shuffle as shuffle
from patience_gym.rules.facts import CARD, HAS_ONE_CARD, IS_EMPTY, OTHER, SAME_SUIT, Fact, tabulate, write_tabulated
from patience_gym.rules.lineage import rule_sheet
from patience_gym.rules.record import NONE, OUT_OF_PLAY, Record, cards_in_play, put, rank, stock_size, suit, take

PILES = 4
SUITS_MATTER = True
STOCK_FACE_UP = False

_RULE_SHEET = rule_sheet(AcesUp)

OPTIONS = options_of(AcesUp)
LONE_MOVES, FORCED_DISCARDS = range(len(OPTIONS))

GAP_MOVES = np.array([(source, gap) for source in range(PILES) for gap in range(PILES) if source != gap], np.uint8)
MOVES = (
    *(f"{pile + 1}>x" for pile in range(PILES)),
    *(f"{source + 1}>{gap + 1}" for source, gap in GAP_MOVES),
    "deal",
    "end",
)
FIRST_GAP_MOVE = PILES
DEAL = MOVES.index("deal")
ALL_PILES = (1 << PILES) - 1

# The part of a mask that allows the moves from one set of piles to another. Sets are sets of bits.
_SETS = np.arange(ALL_PILES + 1)
MOVES_BETWEEN = (_SETS[:, None, None] >> GAP_MOVES[:, 0] & _SETS[:, None] >> GAP_MOVES[:, 1] & 1).astype(np.int8)


@inlined
def strength(card: int) -> int:
    """Aces are high: 0 for a two, up to 12 for an ace."""
    return (rank(card) + 12) % 13


def _beats(card: int, other: int) -> bool:
    return suit(card) == suit(other) and strength(card) > strength(other)


# For each card, the cards that beat it. Nothing beats NONE.
BEATEN_BY = np.array([*(sum(1 << card for card in range(PACK) if _beats(card, other)) for other in range(PACK)), 0])
_SCALED_STRENGTH = np.array([*(strength(card) / 12 for card in range(PACK)), 0], np.float32)


@inlined
def lay_out(table: Record) -> None:
    deal(table)


@inlined
def deal(table: Record) -> None:
    dealt = table.dealt
    for pile in range(PILES):
        put(table, table.deck[dealt + pile], pile)
    table.dealt = dealt + PILES


@inlined
def discardable_piles(table: Record) -> int:
    """The piles whose top card is beaten by another top card."""
    showing = piles = 0
    for pile in range(PILES):
        showing |= 1 << table.top[pile]
    for pile in range(PILES):
        piles |= (BEATEN_BY[table.top[pile]] & showing != 0) << pile
    return piles


@inlined
def empty_piles(table: Record) -> int:
    piles = 0
    for pile in range(PILES):
        piles |= (table.top[pile] == NONE) << pile
    return piles


@inlined
def stacked_piles(table: Record) -> int:
    """The piles of two cards or more."""
    piles = 0
    for pile in range(PILES):
        piles |= (table.under[table.top[pile]] != NONE) << pile
    return piles


@inlined
def mark_legal(table: Record, mask: np.ndarray) -> bool:
    """Mark the legal moves, `end` aside, and return whether the game goes on."""
    discardable = discardable_piles(table)
    gaps, stacked = empty_piles(table), stacked_piles(table)
    must_discard = (table.options[FORCED_DISCARDS] != 0) & (discardable != 0)
    movable = (ALL_PILES ^ gaps if table.options[LONE_MOVES] else stacked) * (not must_discard)
    has_stock = stock_size(table) >= PILES  # the same as any, but no made-up table can then deal past its end

    bits.write_flags(discardable, mask, 0, PILES)
    bits.copy_bytes(MOVES_BETWEEN[movable, gaps], 0, mask, FIRST_GAP_MOVE, len(GAP_MOVES))
    mask[DEAL] = has_stock & (not must_discard)
    return has_stock | (discardable != 0) | ((gaps != 0) & (stacked != 0))


@inlined
def play(table: Record, move: int) -> None:
    if move < FIRST_GAP_MOVE:
        table.under[take(table, move)] = OUT_OF_PLAY
        table.score += 1
    elif move < DEAL:
        put(table, take(table, GAP_MOVES[move - FIRST_GAP_MOVE, 0]), GAP_MOVES[move - FIRST_GAP_MOVE, 1])
    else:
        deal(table)


@inlined
def count_score(table: Record) -> int:
    """Cards discarded."""
    return PACK - cards_in_play(table)


@inlined
def perfect_score(table: Record) -> int:
    """A game is won when it is over with this score. Aces that share a pile keep it from being over."""
    return PACK - PILES


_BEATEN = (BEATEN_BY[CARD] >> OTHER & 1).astype(bool)
_FACTS = {
    "is empty": IS_EMPTY,
    "has one card": HAS_ONE_CARD,
    "its top card can be discarded": Fact(top_to_another_top=_BEATEN),
    "its second card beats its top card": Fact(top_to_second=_BEATEN),
    "its second card would beat, or be beaten by, another top card": Fact(second_to_another_top=SAME_SUIT),
}
PILE_FACTS, _FACT_SETS = (*_FACTS, "its top card's strength / 12"), tabulate(_FACTS)


@inlined
def write_pile_facts(table: Record, pile: int, out: np.ndarray) -> None:
    write_tabulated(_FACT_SETS, table, PILES, pile, out)
    out[5] = _SCALED_STRENGTH[table.top[pile]]


def check_position(position: Position) -> None:
    """`can_arise`, naming the cards at fault."""
    missing = [f"A{letter}" for letter in SUITS if f"A{letter}" not in position.cards]
    if missing:
        raise ValueError(f"aces are never discarded, but this position lacks {' '.join(missing)}")
    if len(position.stock) % PILES or len(position.stock) == PACK:
        raise ValueError(f"the stock holds a multiple of four cards, up to 48, not {len(position.stock)}")
