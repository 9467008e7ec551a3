"""A hand-written measure of how far a position is from a win, on top of which a planner's network can learn.

In a long game one move changes the outcome very little beside the luck of the cards. A network that starts from nothing
then plays so badly that its games teach it little.
"""

from functools import cache

import numpy as np

from patience_agents.features.card_relations import as_matrix
from patience_agents.features.counts import face_down_column
from patience_gym import Game
from patience_gym.lowlevel import NONE, kernel_of, signed

# The cost of each.
FACE_DOWN = 4.0  # unless it is about to be turned up
FILLED_PILE = 3.0
MISFIT = 3.0  # a card that could not have been put on the one that it lies on
LOOSE_FIT = 1.5  # one that fits there, but would not move with it
BUILT = -2.0  # a card on a foundation


def disorder(game: Game, compact: np.ndarray, filled_pile: float = FILLED_PILE) -> np.ndarray:
    """The total cost of each compact afterstate."""
    rules = game.rules
    totals = np.empty(len(compact), np.float32)
    layout = rules.RELATIONS.piles, rules.TABLEAU, rules.PLACES, face_down_column(game)
    _add_costs(*layout, rules.FACES, _costs_of_pairs(game), filled_pile, compact, totals)
    return totals


@cache
def _costs_of_pairs(game: Game) -> np.ndarray:
    """With a row for the lower card, or NONE, and a column for the card on it."""
    fits = as_matrix(game.rules.RELATIONS.takes)
    carries = as_matrix(game.rules.RELATIONS.carries)
    costs = np.where(fits, np.where(carries, 0, LOOSE_FIT), MISFIT).astype(np.float32)
    costs[NONE] = 0
    return costs


@kernel_of("the search")
def _add_costs(
    piles: int,
    first_foundation: int,
    places: int,
    first_count: int,
    faces: np.ndarray,
    costs: np.ndarray,
    filled_pile: float,
    compact: np.ndarray,
    totals: np.ndarray,
) -> None:
    for row in range(len(compact)):
        under = compact[row, places:]
        down = compact[row, first_count:]  # empty if the game hides no cards
        total = np.float32(0)
        for place in range(places):
            card = compact[row, place]
            if place < piles:
                hidden = signed(down[place]) if len(down) else 0
                total += np.float32(FACE_DOWN * max(hidden - (card == NONE), 0))
                total += np.float32(filled_pile * ((card != NONE) | (hidden > 0)))
                while card != NONE:
                    total += costs[faces[under[card]], faces[card]]
                    card = under[card]
            while place >= first_foundation and card != NONE:
                total += np.float32(BUILT)
                card = under[card]
        totals[row] = total
