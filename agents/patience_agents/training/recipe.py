"""From what a user asks for to a checked recipe."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from patience_agents.players.arena import REPORTED_DEALS
from patience_agents.storage.design import Design
from patience_agents.storage.recipe import Recipe
from patience_agents.training.algorithms import (
    ALGORITHMS,
    SET_BY_TRAIN,
    Algorithm,
    algorithm_of,
    complete_settings,
    preset,
    training_settings,
)
from patience_agents.training.designs import as_design
from patience_agents.training.loading import refuse_other_table
from patience_agents.training.planner_settings import check_planner_changes
from patience_gym import Game
from patience_gym.lowlevel import GameConfig, check_count, list_starts, refuse_unknown, starts_from_json

MAX_LISTED_STARTS = 100_000


def make_recipe(
    env_id: str | GameConfig,
    algo: Any = "ppo",
    steps: int | None = None,
    seed: int = 0,
    env_options: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    others: Sequence[GameConfig] = (),
    earlier: Mapping[str, Any] | None = None,
) -> Recipe:
    """Check what was asked for. The rest is as in the `earlier` request of this run, or else in the game's preset."""
    if (design := as_design(algo)) is None:
        refuse_unknown([algo if isinstance(algo, str) else repr(algo)], ALGORITHMS, "algorithm")
    kind = str(design.kind if design else algo)
    algorithm = algorithm_of(kind, design)
    if check_count("seed", seed, 0) >= 2**32:
        raise ValueError(f"a training seed must be below 2**32, not {seed}")

    config = GameConfig.of(env_id, env_options)
    stored = {}
    if earlier and (earlier.get("algo"), earlier.get("env")) == (kind, config.game.id):
        stored = complete_settings(earlier) | {"steps": earlier["steps"]}
        config = _with_stored_options(config, earlier["env_options"] | earlier.get("training_options", {}))
        their_options = earlier.get("other_envs", {})
        others = [_with_stored_options(other, their_options.get(other.game.id, {})) for other in others]

    given = _with_shorthands(dict(settings or {}), steps, config)
    features = given.get("features", stored.get("features", "generic" if others else None))
    usual = preset(design or algo, config.game, features)
    if "reward" in config.given:  # it takes the place of any aim that the run had
        aimed = {name for aim in algorithm.aims.values() for name in aim}
        stored = {name: value for name, value in stored.items() if name not in aimed}
    aim = algorithm.aims.get(config.given.get("reward", ""), {})
    chosen = _check_settings(design or algo, config, usual | stored | dict(aim) | given, given, stored)
    _warn_of_unused_options(config, algorithm)

    config = _with_listed_starts(config.only("starts"))
    _check_others(config, others, chosen)
    steps = chosen.pop("steps")
    others = tuple(other.only() for other in others)
    return Recipe(config, kind, steps, int(seed), chosen, {}, algorithm.settings.implied(), design, others)


def _with_stored_options(config: GameConfig, stored: Mapping[str, Any]) -> GameConfig:
    return config.with_options(**{name: value for name, value in stored.items() if name not in config.given})


def _with_shorthands(given: dict[str, Any], steps: int | None, config: GameConfig) -> dict[str, Any]:
    """The argument `steps` and the option `avoid_loops` are other ways to give the settings of those names."""
    shorthands = {} if steps is None else {"steps": check_count("steps", steps)}
    if "avoid_loops" in config.given:
        shorthands["avoid_loops"] = config.avoid_loops
    for name, value in shorthands.items():
        if given.get(name, value) != value:
            raise ValueError(f"{name} is given twice, as {value} and as the setting {given[name]!r:.60}: give it once")
    return given | shorthands


def _check_settings(
    algo: Any, config: GameConfig, asked: Mapping[str, Any], given: Mapping[str, Any], stored: Mapping[str, Any]
) -> dict[str, Any]:
    """Return all that were `asked` for, checked. Each that the user has changed must take effect."""
    design = algo if isinstance(algo, Design) else None
    kind = str(design.kind if design else algo)
    algorithm = algorithm_of(kind, design)
    called = design.name if design else algo

    plain = replace(design, settings={}) if design else algo
    usual = preset(plain, config.game, asked.get("features")) | dict(stored)
    taken = training_settings(algo if kind == "learner" else plain, config, asked)
    named = [*(design.settings if design else ()), *given]
    refuse_unknown([name for name in named if name not in usual], taken, f"{called} setting")
    if design and (ours := sorted(SET_BY_TRAIN & design.arguments.keys())):
        raise ValueError(f"{called} cannot take the argument {ours[0]}: train sets the seed, device and logs itself")
    chosen = algorithm.settings.checked(asked)

    # To repeat a value that the run has anyway is never refused.
    changes = {name: chosen[name] for name in named if name in usual and chosen[name] != usual[name]}
    for name in changes:
        if name not in taken:
            raise ValueError(
                f"`{name}` would change nothing in training {called} on {config.game.id}, where its settings are "
                + ", ".join(taken)
            )
    if kind == "planner":
        check_planner_changes(changes, chosen["features"])
    at_once = algorithm.games_at_once(chosen["steps"], chosen) if algorithm.games_at_once else {}
    for name, most in at_once.items():
        if changes.get(name, 0) > most:
            raise ValueError(
                f"{name} must be at most {most:,} in a run of {chosen['steps']:,} steps, not {changes[name]:,}: "
                "with more games at once it would make too few updates"
            )
    return chosen


def _warn_of_unused_options(config: GameConfig, algorithm: Algorithm) -> None:
    """A benchmark may give these for its other agents, so they are not refused."""
    if "observation" in config.given:
        warnings.warn("the option 'observation' does not affect training: each algorithm has its own", stacklevel=3)
    if "reward" in config.given and not algorithm.aims:
        warnings.warn("the option 'reward' does not affect a design that has a reward of its own", stacklevel=3)


def _check_others(config: GameConfig, others: Sequence[GameConfig], settings: Mapping[str, Any]) -> None:
    if others and settings.get("features") != "generic":
        raise ValueError(
            "only weights that do not depend on a game's size can learn several: ppo or planner, with generic features"
        )
    if others and "starts" in config.given:
        raise ValueError("`starts` are of one game, so they cannot go with several")
    if len({one.game.id for one in (config, *others)}) <= len(others):
        raise ValueError("a game is listed twice")
    for other in others:
        refuse_other_table(config.game, other.game)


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


def options_for(games: Sequence[Game], options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each game, those of the options that it has. One that no game has is an error."""
    names = [[option.name for option in game.options] for game in games]
    refuse_unknown(options, dict.fromkeys(name for own in names for name in own), "option")
    return [{name: value for name, value in options.items() if name in own} for own in names]


def check_device(device: str) -> None:
    refuse_unknown([device], ("cpu", "cuda"), "device")
    if device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise ValueError(f"no CUDA device is available to torch {torch.__version__}; use --device cpu")
