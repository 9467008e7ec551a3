"""Playing the validation deals while a run trains. This touches nothing that the learner uses."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from patience_agents.players.arena import FIRST_VALIDATION_DEAL, play_deals
from patience_agents.players.baselines import RandomAgent
from patience_agents.storage.checkpoint import Tensors
from patience_agents.training.recipe import Recipe
from patience_gym.lowlevel import STEP_LIMIT

VALIDATIONS = 10  # in a run
TYPICAL_STEPS = 64  # in a game
FEWEST_DEALS = 10
MOST_DEALS = 20_000
POSITIONS_FOR_A_DEAL = 30_000  # The general planner's steps are the positions that it opens, thousands to a game.


def default_deals(recipe: Recipe) -> int:
    """Return how many deals each validation plays, so that validating takes a small part of the run's time."""
    if recipe.is_planner and recipe.settings["features"] == "generic":
        deals = recipe.steps / POSITIONS_FOR_A_DEAL
    else:
        deals = recipe.steps * recipe.algorithm.validation_share / (VALIDATIONS * TYPICAL_STEPS)
        deals = max(deals, min(recipe.steps / 150, 500))  # A short run gives more, since a few deals show nothing.
        if recipe.is_planner:
            deals /= max(recipe.settings["beam"], 1)
    deals *= STEP_LIMIT / recipe.game.step_limit  # A game of two packs is that much longer.
    return min(max(int(deals), FEWEST_DEALS), MOST_DEALS)


def next_validation(recipe: Recipe, steps: int) -> int:
    """Return the step at which the first validation after `steps` is due."""
    done = steps * VALIDATIONS // recipe.steps
    return math.ceil((done + 1) * recipe.steps / VALIDATIONS)


def validate(recipe: Recipe, weights: Tensors, deals: int) -> dict[str, Any]:
    """Play the first `deals` validation deals with these weights, and return the win rate and the score."""
    if recipe.is_planner:  # Searching harder would make validation slow.
        recipe = replace(recipe, settings=recipe.settings | {"effort": 0.0})
    return _play(recipe.new_player(weights), recipe, deals)


def warn_if_below_random(recipe: Recipe, result: Mapping[str, Any]) -> None:
    """Warn if random play beats a validation's result, on the same deals, by more than luck explains."""
    deals = result["deals"]
    if deals == 1:  # One deal says nothing of how much luck there is.
        return
    random = _play(RandomAgent(recipe.game, recipe.config.rule_options), recipe, deals)
    standard_error = math.hypot(result.get("score_deviation", 0), random["score_deviation"]) / math.sqrt(deals - 1)
    if result["mean_score"] < random["mean_score"] - stdtrit(deals - 1, 0.975) * standard_error:
        warnings.warn(
            f"{recipe.name} with seed {recipe.seed} ended worse than random play on {recipe.game.id}: its mean score "
            f"on {deals:,} validation deals is {result['mean_score']:.1f}, against {random['mean_score']:.1f}. "
            "Train it for more steps, or with another seed or a lower learning_rate",
            stacklevel=4,
        )


def _play(agent: Any, recipe: Recipe, deals: int) -> dict[str, Any]:
    config = recipe.training_config.only("avoid_loops")
    games = play_deals(agent, config, FIRST_VALIDATION_DEAL + np.arange(deals, dtype=np.uint64))
    return {
        "deals": deals,
        "win_rate": float(games["won"].mean()),
        "mean_score": float(games["score"].mean()),
        "score_deviation": float(games["score"].std()),
    }
