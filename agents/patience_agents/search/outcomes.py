"""The outcomes that a planner predicts: a win, and seven degrees of a near miss.

Wins are rare, so learning the near misses too gives a network much more to go on.
"""

import numpy as np

OUTCOMES = 8
CHANCE_OF_WINNING = "chance of winning"


def shown_value(weights: np.ndarray, states_a_chance: bool) -> tuple[str, np.ndarray]:
    """The unit in which a planner with these outcome weights reports values, and each outcome's share in them."""
    if states_a_chance or not weights.any():
        return CHANCE_OF_WINNING, np.eye(OUTCOMES)[0]
    return "nearness to a win, from 0 to 1", weights / weights.sum()
