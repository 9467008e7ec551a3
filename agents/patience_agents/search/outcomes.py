"""What a planner predicts: for several k, the chance of ending at most k short of a perfect score.

Wins are rare, so learning the near misses too gives the network much more to go on.
"""

from typing import NamedTuple

import numpy as np

from patience_agents.search.network import Network, run_network
from patience_gym import Game
from patience_gym.lowlevel import inlined

OUTCOMES = 8
MAX_PLAN = 1000
MAX_CHOICES = 1024  # in a turn
CHANCE_OF_WINNING = "chance of winning"


class Evaluator(NamedTuple):
    """A planner's value network, and its settings."""

    network: Network
    shortfalls: np.ndarray  # the k of each outcome
    outcome_weights: np.ndarray  # how much each counts in a position's value
    held_discards: int  # Aces Up: how many discards may be left unplayed at a deal
    beam: int  # games with nothing hidden: lines searched to the end; 0 looks one turn ahead
    effort: float = 0.0  # how readily it looks past the next unseen cards
    detailed: bool = False  # whether the network reads the game's further features


def shown_value(game: Game, weights: np.ndarray) -> tuple[str, np.ndarray]:
    """The unit in which a planner tells its values, and how much each outcome counts in them."""
    if game.headline == "win_rate" or not weights.any():
        return CHANCE_OF_WINNING, np.eye(OUTCOMES)[0]
    return "nearness to a win, from 0 to 1", weights / weights.sum()


@inlined
def predict_outcomes(evaluator: Evaluator, features: np.ndarray, chances: np.ndarray) -> None:
    run_network(evaluator.network, features, chances)
    for outcome in range(OUTCOMES):
        chances[outcome] = 1 / (1 + np.exp(-chances[outcome]))


@inlined
def known_outcomes(evaluator: Evaluator, shortfall: int, chances: np.ndarray) -> None:
    for outcome in range(OUTCOMES):
        chances[outcome] = shortfall <= evaluator.shortfalls[outcome]


@inlined
def value_of(evaluator: Evaluator, chances: np.ndarray) -> float:
    total = 0.0
    for outcome in range(OUTCOMES):
        total += evaluator.outcome_weights[outcome] * chances[outcome]
    return total
