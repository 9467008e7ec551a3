"""From what a user asks for to a checked recipe."""

import warnings
from collections.abc import Mapping
from typing import Any

from patience_agents.algorithms.records import ALGORITHMS, preset
from patience_agents.algorithms.settings import stored_names
from patience_agents.evaluation.evaluate import REPORTED_DEALS
from patience_agents.store.recipe import Recipe
from patience_gym.config import GameConfig
from patience_gym.engine.starts import list_starts, starts_from_json
from patience_gym.options import check_count, refuse_unknown

MAX_LISTED_STARTS = 100_000


def make_recipe(
    env_id: str | GameConfig,
    algo: str = "ppo",
    steps: int | None = None,
    seed: int = 0,
    env_options: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Recipe:
    """Check what was asked for, and fill in the rest from the game's preset."""
    config, settings = GameConfig.of(env_id, env_options), stored_names(settings or {})
    refuse_unknown([algo], ALGORITHMS, "algorithm")
    algorithm, game = ALGORITHMS[algo], config.game
    chosen = preset(algo, game, settings.get("features"))
    if not algorithm.suits(game):
        raise ValueError(f"{algo} needs hand-written {algorithm.needs}, which {game.id} does not have: train ppo")
    refuse_unknown(settings, chosen, f"{algo} setting")
    aim = algorithm.aims.get(config.given.get("reward", ""), {})
    chosen = algorithm.settings.checked({**chosen, **aim, **settings})
    if "avoid_loops" in chosen and not config.given.get("avoid_loops", True):
        chosen["avoid_loops"] = False  # the option, given outright, overrules the preset
    preset_steps = chosen.pop("steps")
    steps = check_count("steps", preset_steps if steps is None else steps)
    if check_count("seed", seed, 0) >= 2**32:
        raise ValueError(f"a training seed must be below 2**32, not {seed}")
    if "observation" in config.given:
        warnings.warn("the option 'observation' does not affect training: each algorithm has its own", stacklevel=2)
    if algorithm.check:
        algorithm.check(steps, chosen)
    config = _with_listed_starts(config.only("avoid_loops", "starts"))
    return Recipe(config, algo, steps, int(seed), chosen, implied=algorithm.settings.implied())


def _with_listed_starts(config: GameConfig) -> GameConfig:
    if (starts := starts_from_json(config.given.get("starts"))) is None:
        return config
    listed = list_starts(config.game, config.rule_options, starts)
    if len(listed) > MAX_LISTED_STARTS and not isinstance(starts, range):
        raise ValueError(f"a run's files list its starts, so there can be {MAX_LISTED_STARTS:,}, or else a range")
    if any(isinstance(start, int) and start < REPORTED_DEALS for start in listed):
        message = f"training on deals below {REPORTED_DEALS:,} flatters an agent: results are reported on those"
        warnings.warn(message, stacklevel=3)
    return config.with_options(starts=starts if isinstance(starts, range) else listed)


def check_device(device: str) -> None:
    refuse_unknown([device], ("cpu", "cuda"), "device")
    if device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise ValueError(f"no CUDA device is available to torch {torch.__version__}; use --device cpu")
