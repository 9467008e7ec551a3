"""A recipe: everything that decides the outcome of a training run."""

import math
import tomllib
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from patience_agents.network import MAX_WIDTH
from patience_agents.tactics.outcomes import OUTCOMES
from patience_gym.game import find_game
from patience_gym.options import check_count, refuse_unknown

ALGORITHMS = ("ppo", "ppo-mlp", "planner")
FEWEST_UPDATES = 16  # a short run plays fewer games at once, so that it still learns something
_MAY_BE_ZERO = ("held_discards", "beam", "shortfalls")
_AT_MOST = {"gamma": 1, "win_share": 1, "gae_lambda": 1, "td_lambda": 1, "layers": MAX_WIDTH, "beam": 65536}
# Presets aim at a mixture of winning and scoring. The environment's `reward` option, if given, picks one.
_AIMS: dict[str, dict[str, Any]] = {
    "win": {"card_reward": 0.0, "win_share": 1.0, "worth": [1.0] + [0.0] * (OUTCOMES - 1)},
    "score": {"win_reward": 0.0, "win_share": 0.0, "near_miss_cards": 20.0, "worth": [1.0] * OUTCOMES},
}
_LENGTHS = {"layers": 2, "shortfalls": OUTCOMES, "worth": OUTCOMES}


@dataclass(frozen=True)
class Recipe:
    env: str
    env_options: dict[str, Any]
    algo: str
    steps: int
    seed: int
    settings: dict[str, Any]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def make_recipe(
    env_id: str,
    algo: str = "ppo",
    steps: int | None = None,
    seed: int = 0,
    env_options: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Recipe:
    """Check what was asked for, and fill in the rest from the game's preset."""
    game = find_game(env_id)
    refuse_unknown([algo], ALGORITHMS, "algorithm")
    options, chosen = game.rule_options(env_options), preset(algo, game.id)
    aim = _AIMS.get((env_options or {}).get("reward", ""), {})
    chosen |= {name: value for name, value in aim.items() if name in chosen}
    refuse_unknown(settings or {}, chosen, f"{algo} setting")
    chosen |= {name: _check_setting(name, value, chosen[name]) for name, value in (settings or {}).items()}
    preset_steps = chosen.pop("steps")
    steps = check_count("steps", preset_steps if steps is None else steps)
    if check_count("seed", seed, 0) >= 2**32:
        raise ValueError(f"a training seed must be below 2**32, not {seed}")
    if "observation" in (env_options or {}):
        warnings.warn("the option 'observation' does not affect training: each algorithm has its own", stacklevel=2)
    if algo != "planner":
        ppo_batches(steps, chosen)
    return Recipe(game.id, options, algo, steps, int(seed), chosen)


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


def check_device(device: str) -> None:
    refuse_unknown([device], ("cpu", "cuda"), "device")
    if device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise ValueError(f"no CUDA device is available to torch {torch.__version__}; use --device cpu")


def preset(algo: str, env_id: str) -> dict[str, Any]:
    tables = _presets()[algo]
    return tables["default"] | tables.get(env_id, {})


@cache
def _presets() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("presets.toml").read_text("utf-8"))


def _check_setting(name: str, value: Any, example: Any) -> Any:
    if isinstance(example, list):
        if not isinstance(value, list | tuple) or len(value) != _LENGTHS[name]:
            raise ValueError(f"{name} must be a list of {_LENGTHS[name]} numbers, not {value!r:.60}")
        return [_check_setting(name, item, example[0]) for item in value]
    if isinstance(example, int):
        number: float = check_count(name, value, 0 if name in _MAY_BE_ZERO else 1)
    elif (
        isinstance(value, bool)
        or not isinstance(value, int | float | np.integer | np.floating)
        or not 0 <= value < 1e30
    ):
        raise ValueError(f"{name} must be a number from 0 up, not {value!r:.60}")
    else:
        number = float(value)
    if number == 0 and name in ("near_miss_cards", "sharpness"):
        raise ValueError(f"{name} must be above 0")
    if number > _AT_MOST.get(name, math.inf):
        raise ValueError(f"{name} must be at most {_AT_MOST[name]}, not {value!r:.60}")
    return number
