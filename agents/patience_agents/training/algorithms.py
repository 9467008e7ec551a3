"""One record for each algorithm that learns."""

import inspect
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.resources import files
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from patience_agents.players.agent import Agent
from patience_agents.players.planner import planner_agent
from patience_agents.players.policy import MlpAgent, ppo_agent
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists import choose_features
from patience_agents.storage.design import Design
from patience_agents.storage.recipe import Recipe
from patience_agents.training.learners.batches import planner_games, ppo_games
from patience_agents.training.planner_settings import unused_by_planner
from patience_agents.training.settings import (
    AnySettings,
    ClassSettings,
    MlpSettings,
    NetworkSettings,
    OwnSettings,
    PlannerSettings,
    PpoSettings,
)
from patience_gym import Game
from patience_gym.lowlevel import GameConfig

if TYPE_CHECKING:
    from patience_agents.training.learners.learner import Learner

_REWARD_SETTINGS = {"card_reward", "win_reward", "win_share", "near_miss_cards"}  # a shaped reward replaces them
# Arguments of a Stable-Baselines3 class that `train` gives, or that are for the logger which it replaces.
SET_BY_TRAIN = {"env", "seed", "device", "verbose", "tensorboard_log", "stats_window_size", "_init_setup_model"}


@dataclass(frozen=True)
class Algorithm:
    settings: type[AnySettings]
    learner: Any  # ours by name, since only a process that trains loads torch
    player: Callable[..., Agent]  # from the game, its options, the weights and the settings
    aims: Mapping[str, Mapping[str, Any]]  # presets mix winning and scoring; the option `reward` picks one
    validation_share: float  # of the steps that it trains for, so many can be played for about 5% of the time
    design: tuple[str, ...] = ("layers",)  # the settings that its weights depend on
    games_at_once: Callable[[int, Mapping[str, Any]], dict[str, int]] | None = None  # its setting, in so many steps
    tuned_by: str = "features"  # the protocol that gives it a game's own features

    def new_learner(self, recipe: Recipe, device: str) -> "Learner":
        return _learner(self.learner)(recipe, device)


ALGORITHMS = {
    "ppo": Algorithm(
        PpoSettings,
        "ppo:MoveLearner",
        ppo_agent,
        {"win": {"win_share": 1.0}, "score": {"win_share": 0.0, "near_miss_cards": 20.0}},
        validation_share=0.25,
        design=("layers", "features"),
        games_at_once=ppo_games,
    ),
    "ppo-mlp": Algorithm(
        MlpSettings,
        "ppo:MlpLearner",
        MlpAgent,
        {"win": {"card_reward": 0.0}, "score": {"win_reward": 0.0}},
        validation_share=0.5,
        design=("layers", "shared_trunk", "relabel"),
        games_at_once=ppo_games,
    ),
    "planner": Algorithm(
        PlannerSettings,
        "planner:new_planner_learner",
        planner_agent,
        {"win": {"outcome_weights": [1.0] + [0.0] * (OUTCOMES - 1)}, "score": {"outcome_weights": [1.0] * OUTCOMES}},
        validation_share=0.08,
        design=("layers", "detailed", "features"),
        games_at_once=planner_games,
        tuned_by="planning",
    ),
}


# The kinds of `Design` that cannot play without it.
_OWN: dict[str, tuple[type[AnySettings], str | None]] = {
    "network": (NetworkSettings, "ppo:NetworkLearner"),
    "stable-baselines3": (ClassSettings, "stable_baselines:ClassLearner"),
    "learner": (OwnSettings, None),
}


def algorithm_of(algo: str, design: Design | None = None) -> Algorithm:
    if algo in ALGORITHMS:
        return replace(ALGORITHMS[algo], aims={}) if design and design.reward else ALGORITHMS[algo]
    assert design
    settings, ours = _OWN[algo]
    aims = ALGORITHMS["ppo-mlp"].aims if ours and not design.reward else {}
    games = ppo_games if design.network else None
    player = partial(_own_player, ours, design=design) if ours else design.algo.player
    return Algorithm(settings, ours or design.algo, player, aims, validation_share=0.25, design=(), games_at_once=games)


def _learner(named: Any) -> Any:
    return resolve_name(f"patience_agents.training.learners.{named}") if isinstance(named, str) else named


def _own_player(learner: str, *given: Any, design: Design) -> Any:
    return _learner(learner).player(*given, design)


def complete_settings(request: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a stored run names, and those that it implies."""
    algo = request["algo"]
    settings = ALGORITHMS[algo].settings if algo in ALGORITHMS else _OWN[algo][0]
    return settings.implied() | request["settings"]


def preset(algo: "str | Design", game: Game, features: str | None = None) -> dict[str, Any]:
    if isinstance(algo, Design):
        own = dict(algo.settings)
        usual = preset("ppo-mlp" if algo.network else str(algo.kind), game, features or own.get("features"))
        return {
            name: value for name, value in usual.items() if not algo.network or name in NetworkSettings.model_fields
        } | own
    if algo in _OWN:
        return dict(_presets()[algo]["default"])
    algorithm, tables = ALGORITHMS[algo], _presets()[algo]
    chosen = algorithm.settings.implied() | tables["default"]
    if "features" in chosen and choose_features(game, features, algorithm.tuned_by) == "generic":
        chosen |= tables["generic"] | (tables.get("extended", {}) if game.rules.HIDES_CARDS else {})
        chosen |= algorithm.aims["score"] if game.headline == "mean_score" else {}
        if game.rules.HIDES_CARDS or algo != "ppo":
            return chosen
        cost = max(game.rules.PLACES / 4, 1) ** 1.5  # of a step: more piles mean more moves, and more cards on show
        return chosen | {"steps": int(round(chosen["steps"] / cost, -4))}
    return chosen | tables.get(game.id, {})


def training_settings(
    algo: "str | Design", game: Game | GameConfig, given: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The settings that take effect in training this on that game, beside those `given`, with their usual values."""
    config = GameConfig.of(game)
    given = given or {}
    usual = preset(algo, config.game, given.get("features"))
    unused: set[str] = set()
    if getattr(algo, "kind", algo) == "planner":
        unused = unused_by_planner(config, {**usual, **given})
    if isinstance(algo, Design):
        if algo.reward and algo.kind != "learner":
            unused |= _REWARD_SETTINGS
        if algo.kind == "stable-baselines3":
            known = class_parameters(algo.algo) | _presets()["stable-baselines3"]["default"]
            usual = {name: usual.get(name, default) for name, default in known.items()}
            unused |= SET_BY_TRAIN | algo.arguments.keys()
    return {name: value for name, value in usual.items() if name not in unused}


def class_parameters(kind: type) -> dict[str, Any]:
    """The arguments that a Stable-Baselines3 class takes, with their defaults, also through `**kwargs`."""
    defaults: dict[str, Any] = {}
    for base in kind.__mro__:
        parameters = inspect.signature(base).parameters.values()
        for parameter in parameters:
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                defaults.setdefault(parameter.name, None if parameter.default is parameter.empty else parameter.default)
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters):
            break
    return defaults


@cache
def _presets() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("presets.toml").read_text("utf-8"))
