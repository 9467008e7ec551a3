"""The algorithms that `train` can run, and the usual values of their settings."""

import inspect
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pkgutil import resolve_name
from typing import Any

from patience_agents.players.planner import planner_agent
from patience_agents.players.policy import MlpAgent, ppo_agent
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists import choose_features
from patience_agents.training.design import VALUE_NETWORK, Design, as_design, find_design
from patience_agents.training.settings import (
    ClassSettings,
    LearnerSettings,
    MlpSettings,
    NetworkSettings,
    PlannerSettings,
    PpoSettings,
    Settings,
    Values,
)
from patience_gym import Game
from patience_gym.lowlevel import GameConfig, refuse_unknown
from patience_gym.rules import DEAL, SHIFT

PRESETS = tomllib.loads(files(__package__).joinpath("presets.toml").read_text("utf-8"))
VALUE_NETWORK_STEPS = 500_000  # A step of a torch network costs many times one of the general planner's own.
REWARD_SETTINGS = {"card_reward", "win_reward", "win_share", "near_miss_cards"}  # A shaped reward replaces these.
# The arguments of a Stable-Baselines3 class that `train` gives, or that are for the logger, which it replaces.
SET_BY_TRAIN = {"env", "seed", "device", "verbose", "tensorboard_log", "stats_window_size"}


@dataclass(frozen=True)
class Algorithm:
    """How one kind of run is checked, trained and played."""

    kind: str  # what a run's files give as its `algo`
    settings: type[Settings]
    learner: str = ""  # `module:class` in `learners/`, or empty for a user's learner. A name saves loading torch.
    player: Callable[..., Any] | None = None  # Without this, the learner's class makes the player.
    aims: Mapping[str, Values] = field(default_factory=dict)  # the settings for each value of the option `reward`
    shape_settings: tuple[str, ...] = ()  # the settings that its weights depend on
    validation_share: float = 0.25  # Validation can play this share of the run's steps in about 5% of its time.
    design: Design | None = None

    @property
    def name(self) -> str:
        return self.design.name if self.design else self.kind

    @property
    def own_settings(self) -> dict[str, Any]:
        """The changes that a user's design makes to the preset."""
        return dict(self.design.settings) if self.design else {}

    @property
    def learner_class(self) -> Any:
        if self.design and not self.learner:
            return self.design.algo
        return resolve_name(f"{__package__}.learners.{self.learner}")

    def new_learner(self, recipe: Any, device: str) -> Any:
        """Return an untrained `Learner` for the first game of a `Recipe`."""
        return self.learner_class(recipe, device)


_PLAIN_AIMS = {"win": {"card_reward": 0.0}, "score": {"win_reward": 0.0}}

ALGORITHMS = {
    "ppo": Algorithm(
        "ppo",
        PpoSettings,
        "ppo:MoveLearner",
        ppo_agent,
        aims={"win": {"win_share": 1.0}, "score": {"win_share": 0.0, "near_miss_cards": 20.0}},
        shape_settings=("layers", "features"),
        validation_share=0.08,
    ),
    "ppo-mlp": Algorithm(
        "ppo-mlp",
        MlpSettings,
        "ppo:MlpLearner",
        MlpAgent,
        aims=_PLAIN_AIMS,
        shape_settings=("layers", "shared_trunk", "relabel"),
        validation_share=0.5,
    ),
    "planner": Algorithm(
        "planner",
        PlannerSettings,
        "planner:new_planner_learner",
        planner_agent,
        aims={
            "win": {"outcome_weights": [1.0] + [0.0] * (OUTCOMES - 1)},
            "score": {"outcome_weights": [1.0] * OUTCOMES},
        },
        shape_settings=("layers", "detailed", "features", "guide"),
        validation_share=0.08,
    ),
}


class _ValueNetworkSettings(PlannerSettings):
    """Those of the general planner, less the ones that shape its own network."""

    @classmethod
    def unused(cls, config: GameConfig, values: Values) -> set[str]:
        return {"determinizations", "held_discards", "features", "detailed", "layers"}


# The last four kinds need a user's design, both to train and to play.
_KINDS = ALGORITHMS | {
    VALUE_NETWORK: Algorithm(
        VALUE_NETWORK, _ValueNetworkSettings, "value_network:ValueNetworkLearner", aims=ALGORITHMS["planner"].aims
    ),
    "network": Algorithm("network", NetworkSettings, "ppo:NetworkLearner", aims=_PLAIN_AIMS),
    "stable-baselines3": Algorithm(
        "stable-baselines3", ClassSettings, "stable_baselines:ClassLearner", aims=_PLAIN_AIMS
    ),
    "learner": Algorithm("learner", LearnerSettings),
}


def algorithm_of(algo: Any) -> Algorithm:
    """Return the algorithm that a user means by a name, a `Design`, or anything else that `as_design` takes."""
    design = as_design(algo)
    if design is None:
        refuse_unknown([algo], ALGORITHMS, "algorithm")
        return ALGORITHMS[algo]
    algorithm = _KINDS[design.kind]
    return replace(algorithm, design=design, aims={} if design.reward else algorithm.aims)


def stored_algo(request: Values) -> Any:
    """Return the `algo` argument of the run that stored this request, or None if the request is empty."""
    return find_design(request, None, "that") if "design" in request else request.get("algo")


def stored_settings(request: Values) -> dict[str, Any]:
    """Return the settings that a stored request names, and those that it implies."""
    return _KINDS[request["algo"]].settings.implied() | request["settings"]


def preset(kind: str, game: Game, features: str | None = None) -> dict[str, Any]:
    """Return the usual settings of a kind of algorithm on a game, before a design or a user changes any."""
    if kind == VALUE_NETWORK:
        return preset("planner", game, "generic") | {"steps": VALUE_NETWORK_STEPS}
    if kind == "network":
        return {name: value for name, value in preset("ppo-mlp", game).items() if name in NetworkSettings.model_fields}
    algorithm = _KINDS[kind]
    presets = PRESETS[kind]
    usual = algorithm.settings.implied() | presets["default"]
    protocol = "planning" if kind == "planner" else "features"
    own = dict(presets.get(game.id, {}))
    preferred = own.pop("features", None)
    if "features" not in usual or choose_features(game, features or preferred, protocol) == "tuned":
        return usual | own

    usual |= presets["generic"]
    if game.rules.HIDES_CARDS:
        usual |= presets.get("hidden_cards", {})
        if game.rules.RELATIONS.goes_by_face:
            usual |= presets["copies"]
    elif kind == "ppo":
        step_cost = max(game.rules.PLACES / 4, 1) ** 1.5  # More piles mean more moves, and more cards on show.
        usual["steps"] = int(round(usual["steps"] / step_cost, -4))
        if SHIFT in game.definition.moves and DEAL not in game.definition.moves:
            usual |= presets["stacking"]
    if preferred == "generic":
        usual |= own
    if game.headline == "mean_score":
        usual |= algorithm.aims["score"]
    return usual


def training_settings(algo: Any, game: Game | GameConfig, given: Values | None = None) -> dict[str, Any]:
    """Return the settings that take effect in training `algo` on a game, with their usual values.

    Which settings those are can depend on the values that are `given` for others.
    """
    config = GameConfig.of(game)
    algorithm = algorithm_of(algo)
    design = algorithm.design
    own = algorithm.own_settings
    chosen = {**own, **(given or {})}
    usual = preset(algorithm.kind, config.game, chosen.get("features"))
    if algorithm.kind == "learner":
        return usual | own

    unused = algorithm.settings.unused(config, usual | chosen)
    if design and design.reward:
        unused |= REWARD_SETTINGS
    if design and design.kind == "stable-baselines3":
        usual = _class_parameters(design.algo) | usual
        unused |= SET_BY_TRAIN | design.arguments.keys()
    return {name: own.get(name, value) for name, value in usual.items() if name not in unused}


def _class_parameters(algo: type) -> dict[str, Any]:
    """Return a class's public arguments with their defaults, including those that it passes on by `**kwargs`."""
    defaults: dict[str, Any] = {}
    for base in algo.__mro__:
        parameters = inspect.signature(base).parameters.values()
        for parameter in parameters:
            is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if is_named and not parameter.name.startswith("_"):
                defaults.setdefault(parameter.name, None if parameter.default is parameter.empty else parameter.default)
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters):
            break
    return defaults
