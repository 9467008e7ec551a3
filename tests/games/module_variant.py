"""Only aces move to gaps."""

from patience_gym.compiler import inlined
from patience_gym.games.aces_up import *  # noqa: F403
from patience_gym.table import rank, stock_size

from patience_gym import Game, register
from patience_gym.games import aces_up


@inlined
def mark_legal(table, mask):
    aces_up.mark_legal(table, mask)
    goes_on = stock_size(table) > 0 or aces_up.discardable_piles(table) != 0
    for index in range(len(aces_up.GAP_MOVES)):
        source = aces_up.GAP_MOVES[index, 0]
        mask[aces_up.FIRST_GAP_MOVE + index] &= rank(table.top[source]) == 0
        goes_on |= mask[aces_up.FIRST_GAP_MOVE + index] & aces_up.stacked_piles(table) >> source & 1 != 0
    return goes_on


register(Game("AcesToGapsModule-v0", "Only aces to gaps", __name__))
