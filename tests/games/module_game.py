"""A game written the way that format 1 had them written: a module of compiled functions, with its helpers."""

import numpy as np
from patience_gym.chance import shuffle  # noqa: F401
from patience_gym.compiler import inlined
from patience_gym.games.aces_up import PILE_FACTS  # noqa: F401
from patience_gym.table import NONE, OUT_OF_PLAY, Table, cards_in_play, deal_card, rank, stock_size, take

from patience_gym import Game, bits, register
from patience_gym.options import Option

PILES = 16
SUITS_MATTER = STOCK_FACE_UP = False
OPTIONS = (Option("gap", 1, "How far apart two ranks must be.", range(1, 4)),)
MOVES = (*(f"{pile + 1}>x" for pile in range(PILES - 1)), "Burn", "end")


@inlined
def lay_out(table: Table):
    for pile in range(PILES):
        deal_card(table, pile)


@inlined
def mark_legal(table: Table, mask: np.ndarray):
    """A card goes if the pile to its right shows a neighbouring rank."""
    piles = 0
    for pile in range(PILES - 1):
        card, other = table.top[pile], table.top[pile + 1]
        mask[pile] = card != NONE and other != NONE and abs(rank(card) - rank(other)) == table.options[0]
        piles |= mask[pile] << pile
    mask[PILES - 1] = stock_size(table) > 0
    return bits.count(piles) > 0 or stock_size(table) > 0


@inlined
def play(table: Table, move):
    if move == PILES - 1:
        for pile in range(min(PILES, stock_size(table))):
            deal_card(table, pile)
    else:
        table.under[take(table, move)] = OUT_OF_PLAY
        table.score += 1


@inlined
def count_score(table: Table):
    return 52 - cards_in_play(table)


@inlined
def perfect_score(table: Table):
    return 48


@inlined
def write_pile_facts(table: Table, pile, out):
    for fact in range(6):
        out[fact] = table.top[pile] == NONE


def check_position(position):
    pass


register(Game("Neighbours-v0", "Neighbours", __name__))
