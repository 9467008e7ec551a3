"""How a run's steps are shared out. This needs no torch, so settings can be checked without it."""

from collections.abc import Mapping
from typing import Any

FEWEST_UPDATES = 16  # a short run plays fewer games at once, so that it still learns something
# Of a planner. The general one's is generous, since it needs more updates than the others.
STEPS_IN_A_GAME = {"tuned": 64, "generic": 512}


def ppo_batches(steps: int, settings: Mapping[str, Any]) -> tuple[int, int]:
    """How many games PPO plays at once, and the size of minibatch that splits their steps most evenly."""
    n_envs = min(settings["n_envs"], max(steps // (FEWEST_UPDATES * settings["n_steps"]), 2))
    rollout = n_envs * settings["n_steps"]
    batches = -(-rollout // settings["batch_size"])
    size = max(-(-rollout // batches), 2)
    if rollout % size == 1:
        raise ValueError(
            f"training would diverge: n_envs × n_steps is {rollout}, so a batch_size of {settings['batch_size']} "
            "leaves a minibatch of one step, whose advantage cannot be normalised"
        )
    return n_envs, size


def ppo_games(steps: int, settings: Mapping[str, Any]) -> dict[str, int]:
    return {"n_envs": ppo_batches(steps, settings)[0]}


def planner_games(steps: int, settings: Mapping[str, Any]) -> dict[str, int]:
    most = steps // (FEWEST_UPDATES * STEPS_IN_A_GAME[settings["features"]])
    return {"games": min(settings["games"], max(most, 1))}
