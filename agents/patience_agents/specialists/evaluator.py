"""A specialist planner's value: for each of several k, the chance of ending at most k short of a perfect score."""

from typing import NamedTuple

import numpy as np

from patience_agents.search.network import Network, run_network
from patience_agents.search.outcomes import OUTCOMES
from patience_gym.lowlevel import inlined

MAX_PLAN = 1000  # the most moves in a choice
MAX_CHOICES = 1024  # the most in a turn


class Evaluator(NamedTuple):
    """A planner's value network, and its settings."""

    network: Network
    shortfalls: np.ndarray  # the k of each outcome
    outcome_weights: np.ndarray  # how much each counts in a position's value
    held_discards: int  # in Aces Up, how many discards may be left unplayed at a deal
    beam: int  # with nothing hidden, how many lines are searched to the end; 0 looks one turn ahead
    effort: float = 0.0  # how readily it looks past the next unseen cards
    detailed: bool = False  # whether the network reads the game's further features


@inlined
def predict_outcomes(evaluator: Evaluator, features: np.ndarray, chances: np.ndarray) -> None:
    """Write the network's chance of each outcome."""
    run_network(evaluator.network, features, chances)
    for outcome in range(OUTCOMES):
        chances[outcome] = 1 / (1 + np.exp(-chances[outcome]))


@inlined
def known_outcomes(evaluator: Evaluator, shortfall: int, chances: np.ndarray) -> None:
    """Write the outcomes of a game that has ended so far short of a perfect score."""
    for outcome in range(OUTCOMES):
        chances[outcome] = shortfall <= evaluator.shortfalls[outcome]


@inlined
def value_of(evaluator: Evaluator, chances: np.ndarray) -> float:
    """The weighted sum of the outcomes."""
    total = 0.0
    for outcome in range(OUTCOMES):
        total += evaluator.outcome_weights[outcome] * chances[outcome]
    return total
