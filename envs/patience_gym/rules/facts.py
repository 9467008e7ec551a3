"""What the default observation says of each pile, in a game that has no facts of its own."""

import numpy as np

from patience_gym.jit.compiler import inlined
from patience_gym.rules.record import NONE, Record, piles_showing, rank, suit
from patience_gym.rules.words import ACE, KING, rank_above

PILE_FACTS = (
    "is empty",
    "has one card",
    "its top card lies on a neighbouring rank",
    "another place shows its top card's suit",
    "some place shows the rank above its top card's",
    "some place shows the rank below (ranks wrap round)",
)


@inlined
def write_facts(table: Record, places: int, pile: int, out: np.ndarray) -> None:
    card, second, same_suit = table.top[pile], table.under[table.top[pile]], 0
    for other in range(places):
        same_suit += (table.top[other] != NONE) & (suit(table.top[other]) == suit(card))
    shown, above, below = card != NONE, rank_above(card), KING if rank(card) == ACE else rank(card) - 1
    out[0], out[1] = not shown, shown & (second == NONE)
    out[2], out[3] = shown & ((rank(second) == above) | (rank(second) == below)), shown & (same_suit > 1)
    out[4] = shown & (piles_showing(table, above, places) != 0)
    out[5] = shown & (piles_showing(table, below, places) != 0)
