"""The outcomes that a planner predicts: a win, and seven degrees of a near miss.

Wins are rare, so learning the near misses too gives a network much more to go on.
"""

import numpy as np

from patience_gym import Game

OUTCOMES = 8
CHANCE_OF_WINNING = "chance of winning"


def shown_value(game: Game, weights: np.ndarray, is_guided: bool = False) -> tuple[str, np.ndarray]:
    """The unit in which a planner with these outcome weights reports values, and each outcome's share in them.

    A guided planner wins far more in play than in the narrow search that it learned from, so it states no chance.
    """
    if (game.headline == "win_rate" and not is_guided) or not weights.any():
        return CHANCE_OF_WINNING, np.eye(OUTCOMES)[0]
    return "nearness to a win, from 0 to 1", weights / weights.sum()
