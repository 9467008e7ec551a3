"""Up and Up, keeping the score move by move."""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.games import UpAndUp
from patience_gym.jit.compiler import inlined
from patience_gym.position import Position
from patience_gym.rules.base import options_of
from patience_gym.rules.chance import shuffle as shuffle
from patience_gym.rules.lineage import rule_sheet
from patience_gym.rules.record import NONE, OUT_OF_PLAY, Record, cards_in_play, put, rank, take
from patience_gym.tuned.building import PILE_FACTS as PILE_FACTS
from patience_gym.tuned.building import PILE_MOVE_NAMES, PILE_MOVES, PILES, mark_pile_moves, ranks_needed, write_facts

SUITS_MATTER = False
STOCK_FACE_UP = False

_RULE_SHEET = rule_sheet(UpAndUp)

OPTIONS = options_of(UpAndUp)
CARDS = 0

MOVES = (*PILE_MOVE_NAMES, "end")
NEEDS = ranks_needed(wrap=False)


@inlined
def lay_out(table: Record) -> None:
    cards = table.options[CARDS]
    for place in range(cards):
        put(table, table.deck[place], place % PILES)
    for place in range(cards, PACK):
        table.under[table.deck[place]] = OUT_OF_PLAY
    table.dealt = PACK


@inlined
def mark_legal(table: Record, mask: np.ndarray) -> bool:
    """Mark the legal moves, `end` aside, and return whether the game goes on."""
    return mark_pile_moves(table, NEEDS, mask)


@inlined
def in_order(table: Record, card: int) -> bool:
    """At the bottom of a pile, or on a lower rank."""
    return (table.under[card] == NONE) | (rank(table.under[card]) < rank(card))


@inlined
def play(table: Record, move: int) -> None:
    card = take(table, PILE_MOVES[move, 0])
    table.score += not in_order(table, card)
    put(table, card, PILE_MOVES[move, 1])


@inlined
def count_score(table: Record) -> int:
    """Cards in order."""
    ordered = 0
    for card in range(PACK):
        ordered += in_order(table, card)
    return ordered


@inlined
def perfect_score(table: Record) -> int:
    """A game is won when it is over with this score: every card in play is in order."""
    return cards_in_play(table)


@inlined
def write_pile_facts(table: Record, pile: int, out: np.ndarray) -> None:
    write_facts(table, NEEDS, pile, out)


def check_position(position: Position) -> None:
    """`can_arise`, naming the cards at fault."""
    if position.stock:
        raise ValueError(f"this game has no stock, but the position has one, from {position.stock[0]}")
