"""Playing validation deals as a run trains. That touches nothing that the learner uses."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_agents.players.arena import FIRST_VALIDATION_DEAL, play_deals
from patience_agents.players.baselines import RandomAgent
from patience_agents.storage.checkpoint import Tensors
from patience_agents.storage.recipe import Recipe
from patience_agents.training.algorithms import algorithm_of

VALIDATIONS = 10  # in a run
TYPICAL_STEPS = 64  # in a game
FEWEST_DEALS, MOST_DEALS = 10, 20_000
POSITIONS_FOR_A_DEAL = 30_000  # the general planner's steps are the positions that it opens, thousands to a game


def default_deals(recipe: Recipe) -> int:
    """A short run gives more of its time to them, since a curve of a few deals shows nothing."""
    if recipe.algo == "planner" and recipe.settings["features"] == "generic":
        return min(max(recipe.steps // POSITIONS_FOR_A_DEAL, FEWEST_DEALS), MOST_DEALS)
    share = recipe.steps * algorithm_of(recipe.algo, recipe.design).validation_share / (VALIDATIONS * TYPICAL_STEPS)
    deals = max(share, min(recipe.steps / 150, 500)) / max(
        recipe.settings["beam"] if recipe.algo == "planner" else 0, 1
    )
    return min(max(int(deals), FEWEST_DEALS), MOST_DEALS)


def next_due(recipe: Recipe, steps: int) -> int:
    """The step at which the first validation after `steps` falls."""
    return -(-(steps * VALIDATIONS // recipe.steps + 1) * recipe.steps // VALIDATIONS)


def validate(recipe: Recipe, weights: Tensors, deals: int) -> dict[str, Any]:
    settings = recipe.settings | ({"effort": 0.0} if recipe.algo == "planner" else {})  # its curve must be quick
    agent = algorithm_of(recipe.algo, recipe.design).player(recipe.game, recipe.config.rule_options, weights, settings)
    return _play(agent, recipe, deals)


def warn_if_below_random(recipe: Recipe, last: Mapping[str, Any]) -> None:
    """Random play meets the same deals as the agent did last, and must be ahead by more than luck explains."""
    chance = _play(RandomAgent(recipe.game, recipe.config.rule_options), recipe, last["deals"])
    standard_error = np.hypot(last.get("score_deviation", 0), chance["score_deviation"]) / np.sqrt(last["deals"])
    if last["mean_score"] < chance["mean_score"] - 2 * standard_error:
        warnings.warn(
            f"{recipe.name} with seed {recipe.seed} ended worse than random play on {recipe.game.id}: its mean score "
            f"on {last['deals']:,} validation deals is {last['mean_score']:.1f}, against {chance['mean_score']:.1f}. "
            "Train it for more steps, or with another seed or a lower learning_rate",
            stacklevel=4,
        )


def _play(agent: Any, recipe: Recipe, deals: int) -> dict[str, Any]:
    config = recipe.training_config.only("avoid_loops")
    games = play_deals(agent, config, FIRST_VALIDATION_DEAL + np.arange(deals, dtype=np.uint64))
    scores = {"mean_score": float(games["score"].mean()), "score_deviation": float(games["score"].std())}
    return {"deals": deals, "win_rate": float(games["won"].mean()), **scores}
