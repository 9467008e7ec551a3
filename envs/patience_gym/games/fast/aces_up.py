"""The mask and the pile facts of Aces Up, on sets of bits."""

import numpy as np

from patience_gym.cards import PACK, SUITS
from patience_gym.games import AcesUp
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.position import Position
from patience_gym.rules.base import options_of
from patience_gym.rules.facts import CARD, HAS_ONE_CARD, IS_EMPTY, OTHER, SAME_SUIT, Fact, tabulate, write_tabulated
from patience_gym.rules.record import NONE, Record, rank
from patience_gym.rules.stock import stock_size

PILES = AcesUp.piles
PERFECT = AcesUp.perfect_score
LONE_MOVES, FORCED_DISCARDS = range(len(options_of(AcesUp)))

GAP_MOVES = np.array([(source, gap) for source in range(PILES) for gap in range(PILES) if source != gap], np.uint8)
FIRST_GAP_MOVE = PILES
DEAL = FIRST_GAP_MOVE + len(GAP_MOVES)
ALL_PILES = (1 << PILES) - 1

# The part of a mask that allows the moves from one set of piles to another. Sets are sets of bits.
_SETS = np.arange(ALL_PILES + 1)
MOVES_BETWEEN = (_SETS[:, None, None] >> GAP_MOVES[:, 0] & _SETS[:, None] >> GAP_MOVES[:, 1] & 1).astype(np.int8)


@inlined
def strength(card: int) -> int:
    """Aces are high: 0 for a two, up to 12 for an ace."""
    return (rank(card) + 12) % 13


# For each card, the cards that beat it. Nothing beats NONE.
_beats = AcesUp().beats
BEATEN_BY = np.array([*(sum(_beats(card, other) << card for card in range(PACK)) for other in range(PACK)), 0])
_SCALED_STRENGTH = np.array([*(strength(card) / 12 for card in range(PACK)), 0], np.float32)


@inlined
def discardable_piles(record: Record) -> int:
    """The piles whose top card is beaten by another top card."""
    showing = 0
    piles = 0
    for pile in range(PILES):
        showing |= 1 << record.top[pile]
    for pile in range(PILES):
        piles |= (BEATEN_BY[record.top[pile]] & showing != 0) << pile
    return piles


@inlined
def empty_piles(record: Record) -> int:
    piles = 0
    for pile in range(PILES):
        piles |= (record.top[pile] == NONE) << pile
    return piles


@inlined
def stacked_piles(record: Record) -> int:
    """The piles of two cards or more."""
    piles = 0
    for pile in range(PILES):
        piles |= (record.under[record.top[pile]] != NONE) << pile
    return piles


@inlined
def mark_legal(record: Record, mask: np.ndarray) -> bool:
    """Mark the legal moves, `end` aside, and return whether the game goes on."""
    discardable = discardable_piles(record)
    gaps = empty_piles(record)
    stacked = stacked_piles(record)
    must_discard = (record.options[FORCED_DISCARDS] != 0) & (discardable != 0)
    movable = ALL_PILES ^ gaps if record.options[LONE_MOVES] else stacked
    if must_discard:
        movable = 0
    has_stock = stock_size(record) >= PILES  # the same as any, but no made-up record can then deal past its end

    bits.write_flags(discardable, mask, 0, PILES)
    bits.copy_bytes(MOVES_BETWEEN[movable, gaps], 0, mask, FIRST_GAP_MOVE, len(GAP_MOVES))
    mask[DEAL] = has_stock & (not must_discard)
    return has_stock | (discardable != 0) | ((gaps != 0) & (stacked != 0))


_BEATEN = (BEATEN_BY[CARD] >> OTHER & 1).astype(bool)
_FACTS = {
    "is empty": IS_EMPTY,
    "has one card": HAS_ONE_CARD,
    "its top card can be discarded": Fact(top_to_another_top=_BEATEN),
    "its second card beats its top card": Fact(top_to_second=_BEATEN),
    "its second card would beat, or be beaten by, another top card": Fact(second_to_another_top=SAME_SUIT),
}
PILE_FACTS = (*_FACTS, "its top card's strength / 12")
_FACT_SETS = tabulate(_FACTS)


@inlined
def write_pile_facts(record: Record, pile: int, out: np.ndarray) -> None:
    write_tabulated(_FACT_SETS, record, PILES, pile, out)
    out[5] = _SCALED_STRENGTH[record.top[pile]]


def explain_position(position: Position) -> str:
    """Of one that the class refuses, naming the cards at fault."""
    if missing := [f"A{letter}" for letter in SUITS if f"A{letter}" not in position.cards]:
        return f"aces are never discarded, but this position lacks {' '.join(missing)}"
    return f"the stock holds a multiple of four cards, up to 48, not {len(position.stock)}"
