"""The mask, the pile facts and the count of the score in Up and Up."""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.games.fast.ascending import PILE_FACTS as PILE_FACTS
from patience_gym.games.fast.ascending import mark_pile_moves, ranks_needed, write_facts
from patience_gym.jit.compiler import inlined
from patience_gym.position import Position
from patience_gym.rules.record import NONE, Record, rank

CARDS = 0  # the index of that option
NEEDS = ranks_needed(wrap=False)


@inlined
def mark_legal(record: Record, mask: np.ndarray) -> bool:
    return mark_pile_moves(record, NEEDS, mask)


@inlined
def in_order(record: Record, card: int) -> bool:
    """At the bottom of a pile, or on a lower rank."""
    return (record.under[card] == NONE) | (rank(record.under[card]) < rank(card))


@inlined
def count_score(record: Record) -> int:
    """The class asks by pile and depth, which walks each pile over and over. This takes all the cards at once."""
    ordered = 0
    for card in range(PACK):
        ordered += in_order(record, card)
    return ordered


@inlined
def write_pile_facts(record: Record, pile: int, out: np.ndarray) -> None:
    write_facts(record, NEEDS, pile, out)


def explain_position(position: Position) -> str:
    return f"this game has no stock, but the position has one, from {position.stock[0]}"
