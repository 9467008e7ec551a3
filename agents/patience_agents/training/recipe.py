"""`Recipe`, which is everything that decides the outcome of a run, and the checks that make one from arguments."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from patience_agents.players.agent import Agent
from patience_agents.players.arena import REPORTED_DEALS
from patience_agents.storage.checkpoint import Tensors
from patience_agents.training.algorithms import (
    SET_BY_TRAIN,
    Algorithm,
    algorithm_of,
    preset,
    stored_algo,
    stored_settings,
    training_settings,
)
from patience_agents.training.design import VALUE_NETWORK, Design
from patience_agents.training.settings import Values
from patience_gym import Game
from patience_gym.lowlevel import (
    GameConfig,
    check_count,
    list_starts,
    refuse_unknown,
    starts_as_json,
    starts_from_json,
)

PLANNERS = "planner", VALUE_NETWORK
MAX_LISTED_STARTS = 100_000


@dataclass(frozen=True)
class Recipe:
    """What to train, on which game, and for how long. A run's files store it as their `request`."""

    config: GameConfig  # the game, with the options of its rules and any `starts`
    algo: str  # the algorithm's kind
    steps: int
    seed: int
    settings: dict[str, Any]
    design: Design | None = None
    others: tuple[GameConfig, ...] = ()  # further games that the same weights learn
    origin: dict[str, Any] = field(default_factory=dict)  # the `weights` that it began with, `extended_at`, or `saved`

    @property
    def game(self) -> Game:
        return self.config.game

    @property
    def algorithm(self) -> Algorithm:
        return algorithm_of(self.design or self.algo)

    @property
    def name(self) -> str:
        return self.algorithm.name

    @property
    def is_planner(self) -> bool:
        return self.algo in PLANNERS

    @property
    def training_config(self) -> GameConfig:
        """The game as the learner plays it."""
        return self.config.with_options(avoid_loops=self.settings["avoid_loops"])

    @property
    def rule_digests(self) -> dict[str, str]:
        """A digest of how each of its games behaves, by the game's id."""
        return {config.game.id: config.behaviour.digest for config in (self.config, *self.others)}

    def new_player(self, weights: Tensors) -> Any:
        """Return the agent that plays with these weights."""
        algorithm = self.algorithm
        if algorithm.kind in ("network", VALUE_NETWORK, "stable-baselines3"):
            agent = algorithm.learner_class.policy_player(self, weights)
        elif algorithm.player:
            agent = algorithm.player(self.config, weights, self.settings)
        else:
            agent = algorithm.learner_class.player(self.game, self.config.rule_options, weights, self.settings)
        if isinstance(agent, Agent):
            unused = algorithm.settings.unused(self.config, self.settings)
            in_effect = {name: value for name, value in self.settings.items() if name not in unused}
            agent.settings = {"steps": self.steps, **in_effect}
            agent.seed = self.seed
            agent.recipe = self
        return agent

    def as_json(self) -> dict[str, Any]:
        """Return the request that docs/formats.md describes."""
        implied = self.algorithm.settings.implied().items()
        request = {
            "env": self.game.id,
            "env_options": self.config.rule_options,
            "algo": self.algo,
            "steps": self.steps,
            "seed": self.seed,
            "settings": {name: value for name, value in self.settings.items() if (name, value) not in implied},
        }
        if self.design:
            request["design"] = self.design.name
        if self.others:
            request["other_envs"] = {other.game.id: other.rule_options for other in self.others}
        if (starts := self.config.given.get("starts")) is not None:
            request["training_options"] = {"starts": starts_as_json(self.game, self.config.rule_options, starts)}
        if self.origin:
            request["origin"] = self.origin
        return request


def make_recipe(
    env_id: str | GameConfig,
    algo: Any = None,
    steps: int | None = None,
    seed: int | None = None,
    env_options: Values | None = None,
    settings: Values | None = None,
    others: Sequence[GameConfig] = (),
    earlier: Values | None = None,
) -> Recipe:
    """Check the arguments of `train`, and fill in those that were left out.

    What is left out comes from `earlier`, which is the stored request of a run that is to go on, or else from the
    game's preset. `others` are further games for the same weights to learn.
    """
    earlier = earlier or {}
    algorithm = algorithm_of(algo or stored_algo(earlier) or "ppo")
    seed = check_count("seed", earlier.get("seed", 0) if seed is None else seed, 0)
    if seed >= 2**32:
        raise ValueError(f"a training seed must be below 2**32, not {seed}")

    config = GameConfig.of(env_id, env_options)
    stored = {}
    if earlier.get("algo") == algorithm.kind and earlier.get("env") == config.game.id:
        stored = stored_settings(earlier) | {"steps": earlier["steps"]}
        config = _with_stored_options(config, earlier["env_options"] | earlier.get("training_options", {}))
        others = [_with_stored_options(other, earlier.get("other_envs", {}).get(other.game.id, {})) for other in others]

    given = _with_shorthands(settings or {}, steps, config)
    chosen = _choose_settings(algorithm, config, given, stored, "generic" if others else None)
    # A benchmark may give these options for its other agents, so they are not refused.
    if "observation" in config.given:
        warnings.warn("the option 'observation' does not affect training: each algorithm has its own", stacklevel=2)
    if "reward" in config.given and not algorithm.aims:
        warnings.warn("the option 'reward' does not affect a design that has a reward of its own", stacklevel=2)

    config = _with_listed_starts(config.only("starts"))
    if others:
        _check_other_games(algorithm.kind, config, others, chosen)
    others = tuple(other.only() for other in others)
    total_steps = chosen.pop("steps")
    return Recipe(
        config, algorithm.kind, total_steps, seed, chosen, algorithm.design, others, earlier.get("origin", {})
    )


def _with_stored_options(config: GameConfig, stored: Values) -> GameConfig:
    return config.with_options(**{name: value for name, value in stored.items() if name not in config.given})


def _with_shorthands(given: Values, steps: int | None, config: GameConfig) -> dict[str, Any]:
    """The argument `steps` and the option `avoid_loops` are other ways to give the settings of those names."""
    shorthands = {}
    if steps is not None:
        shorthands["steps"] = check_count("steps", steps)
    if "avoid_loops" in config.given:
        shorthands["avoid_loops"] = config.avoid_loops
    for name, value in shorthands.items():
        if given.get(name, value) != value:
            raise ValueError(f"{name} is given twice, as {value} and as the setting {given[name]!r:.60}: give it once")
    return {**given, **shorthands}


def _choose_settings(
    algorithm: Algorithm, config: GameConfig, given: dict[str, Any], stored: dict[str, Any], features: str | None
) -> dict[str, Any]:
    """Return the checked value of every setting, and refuse any change that would have no effect.

    Each of these overrides those before it: the preset, the design, the stored run, the option `reward`, and `given`.
    """
    design = algorithm.design
    own = algorithm.own_settings
    aim = algorithm.aims.get(config.given.get("reward", ""), {})
    if aim:  # It replaces any aim that the stored run had.
        aimed = {name for settings in algorithm.aims.values() for name in settings}
        stored = {name: value for name, value in stored.items() if name not in aimed}
    overrides = {**own, **stored, **aim, **given}
    usual = preset(algorithm.kind, config.game, overrides.get("features", features))
    asked = usual | overrides
    usual |= stored

    in_effect = training_settings(design or algorithm.kind, config, asked)
    named = own | given
    refuse_unknown([name for name in named if name not in usual], in_effect, f"{algorithm.name} setting")
    if design and (reserved := SET_BY_TRAIN & design.arguments.keys()):
        raise ValueError(
            f"{design.name} cannot take the argument {min(reserved)}: train sets the seed, device and logs itself"
        )
    chosen = algorithm.settings.checked(asked)

    # Repeating a value that the run has anyway is never refused.
    changes = {name: chosen[name] for name in named if name in usual and chosen[name] != usual[name]}
    for name in changes:
        if name not in in_effect:
            raise ValueError(
                f"`{name}` would change nothing in training {algorithm.name} on {config.game.id}, "
                f"where its settings are {', '.join(in_effect)}"
            )
    algorithm.settings.check_changes(changes, chosen)
    return chosen


def _with_listed_starts(config: GameConfig) -> GameConfig:
    """Put the option `starts` into a form that a run's files can store: a range or a list."""
    starts = starts_from_json(config.given.get("starts"))
    if starts is None:
        return config
    listed = list_starts(config.game, config.rule_options, starts)
    if len(listed) > MAX_LISTED_STARTS and not isinstance(starts, range):
        raise ValueError(f"a run's files list its starts, so there can be {MAX_LISTED_STARTS:,}, or else a range")
    if any(isinstance(start, int) and start < REPORTED_DEALS for start in listed):
        warnings.warn(
            f"training on deals below {REPORTED_DEALS:,} flatters an agent: results are reported on those", stacklevel=3
        )
    return config.with_options(starts=starts if isinstance(starts, range) else listed)


def fits_any_game(kind: str, settings: Values) -> bool:
    """Return whether the weights of such a run do not depend on its game's size."""
    return settings.get("features") == "generic" and kind != VALUE_NETWORK


def _check_other_games(kind: str, config: GameConfig, others: Sequence[GameConfig], settings: Values) -> None:
    if not fits_any_game(kind, settings):
        raise ValueError(
            "only weights that do not depend on a game's size can learn several: ppo or planner, with generic features"
        )
    if "starts" in config.given:
        raise ValueError("`starts` are of one game, so they cannot go with several")
    ids = [one.game.id for one in (config, *others)]
    if len(set(ids)) < len(ids):
        raise ValueError("a game is listed twice")


def options_for(games: Sequence[Game], options: Values) -> list[dict[str, Any]]:
    """Return, for each game, those of the options that it has. An option that no game has is an error."""
    names = [[option.name for option in game.options] for game in games]
    refuse_unknown(options, dict.fromkeys(name for own in names for name in own), "option")
    return [{name: value for name, value in options.items() if name in own} for own in names]


def check_device(device: str) -> None:
    """Raise ValueError unless this process can train on the device."""
    refuse_unknown([device], ("cpu", "cuda"), "device")
    if device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise ValueError(f"no CUDA device is available to torch {torch.__version__}; use --device cpu")
