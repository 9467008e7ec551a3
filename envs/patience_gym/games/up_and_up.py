"""Up and Up: put ten face-up piles into ascending order.

The first `cards` cards are dealt face up, one by one, round ten piles. There is no stock.

- `2>3` moves the top card of pile 2 onto that of pile 3, which must be exactly one rank lower, in any
  suit. Aces are low, nothing goes on a king, and an empty pile stays empty.
- Moving a card that already lies on the rank below it is a hop, and any other move is progress. A hop
  decides which card is uncovered, so it can matter, but hops alone could go on for ever.

The game is over when no series of hops leads to progress. It is won if every pile then ascends from
bottom to top, with or without gaps in rank. The score counts the cards that are in order: those at the
bottom of a pile or on a lower rank. It never falls.
"""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.chance import shuffle as shuffle
from patience_gym.compiler import inlined
from patience_gym.games.building import PILE_FACTS as PILE_FACTS
from patience_gym.games.building import PILE_MOVE_NAMES, PILE_MOVES, PILES, mark_pile_moves, ranks_needed, write_facts
from patience_gym.options import Option
from patience_gym.position import Position
from patience_gym.table import NONE, OUT_OF_PLAY, Table, cards_in_play, put, rank, take

SUITS_MATTER = False
STOCK_FACE_UP = False

OPTIONS = (Option("cards", PACK, "How many cards are dealt.", range(PILES, PACK + 1)),)
CARDS = 0

MOVES = (*PILE_MOVE_NAMES, "end")
NEEDS = ranks_needed(wrap=False)


@inlined
def lay_out(table: Table) -> None:
    cards = table.options[CARDS]
    for place in range(cards):
        put(table, table.deck[place], place % PILES)
    for place in range(cards, PACK):
        table.under[table.deck[place]] = OUT_OF_PLAY
    table.dealt = PACK


@inlined
def mark_legal(table: Table, mask: np.ndarray) -> bool:
    """Mark the legal moves, `end` aside, and return whether the game goes on."""
    return mark_pile_moves(table, NEEDS, mask)


@inlined
def in_order(table: Table, card: int) -> bool:
    """At the bottom of a pile, or on a lower rank."""
    return (table.under[card] == NONE) | (rank(table.under[card]) < rank(card))


@inlined
def play(table: Table, move: int) -> None:
    card = take(table, PILE_MOVES[move, 0])
    table.score += not in_order(table, card)
    put(table, card, PILE_MOVES[move, 1])


@inlined
def count_score(table: Table) -> int:
    """Cards in order."""
    ordered = 0
    for card in range(PACK):
        ordered += in_order(table, card)
    return ordered


@inlined
def perfect_score(table: Table) -> int:
    """A game is won when it is over with this score: every card in play is in order."""
    return cards_in_play(table)


@inlined
def write_pile_facts(table: Table, pile: int, out: np.ndarray) -> None:
    write_facts(table, NEEDS, pile, out)


def check_position(position: Position) -> None:
    if position.stock:
        raise ValueError(f"this game has no stock, but the position has one, from {position.stock[0]}")
