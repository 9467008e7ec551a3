"""From games, agents, settings and seeds to a study's trials. Bad input fails here, before any work is done."""

import hashlib
import itertools
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from patience_agents.evaluation.evaluate import trained
from patience_agents.experiments.earlier import EarlierStudy
from patience_agents.experiments.trials import Trial, listed, one_for_each_seed
from patience_agents.loading import adjustable_settings, load_agent, resolve_agent
from patience_agents.players.adapter import adapt
from patience_agents.players.names import is_attribute, parse_agent_name
from patience_agents.players.sb3_models import check_playable
from patience_agents.storage.migrations import unstated_settings
from patience_agents.training.algorithms import ALGORITHMS, training_settings
from patience_agents.training.design import as_design
from patience_agents.training.recipe import make_recipe, options_for
from patience_gym.lowlevel import GameConfig, find_game, suggestion

MAX_TRIALS = 10_000
DEFAULT_AGENTS = ["random", "greedy", "ppo"]
_PLAYING_SETTINGS = ("samples", "effort", "beam", "held_discards")  # These change play, with no training.
_PLAYING_OPTIONS = ("avoid_loops", "on_illegal")  # Besides the rules, every agent is scored with these.
_DECIDING_SETTINGS = ("features", "determinizations")  # These decide which other settings a learner has.

Values = Mapping[str, Any]  # options or settings, by name


@dataclass
class Grid:
    """Each option goes to those of the games that have it, and each setting to those of the agents."""

    games: Sequence[str]
    agents: Sequence[tuple[str, Any]]  # each with its name
    seeds: Sequence[int]
    steps: int | None
    options: Values
    settings: Values
    pretrained: bool
    earlier: EarlierStudy
    allow_pickle: bool = False
    has_choices: bool = False  # whether a list of values is a choice between them, as it is in a sweep

    def trials(self) -> list[Trial]:
        if not self._learners:
            if self.options.get("starts") is not None:
                raise ValueError("`starts` is for training, but no agent is being trained; `deals` are what is played")
            if self.steps is not None or len(self.seeds) > 1:
                warnings.warn("`steps` and `seeds` have no effect, since no agent is being trained", stacklevel=3)
        _check_size(len(self.games) * len(self._learners) * len(self.seeds))
        trials: list[Trial] = []
        known_settings: dict[str, Any] = {}
        for config, agent_options in self._games():
            for name, agent in self.agents:
                usual = self._settings_of(name, agent, config)
                known_settings |= usual
                for trial in self._variants(name, agent, config, agent_options, usual):
                    trials.append(trial)
                    _check_size(len(trials))
        for name in self.settings:
            if name not in known_settings:
                advice = suggestion(name, known_settings) if known_settings else "none is being trained, or has any"
                raise ValueError(f"no agent here takes the setting {name!r:.60}: {advice}")
        return trials

    @cached_property
    def _learners(self) -> dict[str, Any]:
        """The algorithm or the design of each agent that is to be trained, by name."""
        learners: dict[str, Any] = {}
        for name, agent in self.agents:
            if design := as_design(agent):
                learners[name] = design
            elif isinstance(agent, str) and agent in ALGORITHMS and not self.pretrained:
                learners[name] = agent
        return learners

    def _games(self) -> Iterator[tuple[GameConfig, Values]]:
        """Each game with each choice of its rules, and the options that may differ between its agents."""
        games = list(map(find_game, self.games))
        varying = ["avoid_loops", "reward"] if self._learners else ["avoid_loops"]
        for game, options in zip(games, options_for(games, self.options), strict=True):
            agent_options = {name: options.pop(name) for name in varying if name in options}
            for chosen, varied in self._combinations(options, {}):
                config = GameConfig.of(game, chosen)
                if unused := varied.keys() - config.rule_options.keys():
                    raise ValueError(f"{min(unused)} changes nothing for these agents, so there is no choice to make")
                yield config, agent_options

    def _settings_of(self, name: str, agent: Any, config: GameConfig) -> Values:
        """The settings that an agent takes in this game, with their usual values."""
        usual: dict[str, Any] = {}
        if name in self._learners:
            for chosen, _ in self._combinations(_only(self.settings, _DECIDING_SETTINGS), {}):
                usual |= training_settings(self._learners[name], config, chosen)
        else:
            for one in filter(_is_loaded_by_name, listed(agent)):
                usual |= adjustable_settings(one, config)
        return usual

    def _variants(self, name: str, agent: Any, game: GameConfig, options: Values, usual: Values) -> Iterator[Trial]:
        """An agent's trials in one game, for every choice of its settings and options, and every seed."""
        learner = self._learners.get(name)
        if not learner:
            options = _only(options, ["avoid_loops"])  # The reward matters only to a learner.
        for settings, varied_settings in self._combinations(_only(self.settings, usual), usual):
            for chosen, varied_options in self._combinations(options, {}):
                config = game.with_options(**chosen)
                choices = varied_settings | _only(varied_options, ["reward"])  # A row states `avoid_loops` anyway.
                full_name = name + "".join(f" {setting}={value}" for setting, value in choices.items())
                full_name = self.earlier.stored_name(full_name, config)
                if learner:
                    trials = [self._trial_to_train(config, full_name, learner, settings, seed) for seed in self.seeds]
                else:
                    trial_of = partial(self._ready_trial, config, full_name, {**self.settings, **settings})
                    trials = one_for_each_seed(name, agent, trial_of)
                for trial in trials:
                    trial.algorithm = name
                    trial.choices = choices
                    yield trial

    def _combinations(self, values: Values, usual: Values) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Every combination of the listed values, each with those of its values that tell it from the others.

        Where the `usual` value is itself a list, only a list of lists is a choice.
        """
        axes = {}
        for name, value in values.items():
            axes[name] = [value]
            if self.has_choices and isinstance(value, list) and name != "starts":
                if not value:
                    raise ValueError(f"{name} lists no values")
                if isinstance(value[0], list) or not isinstance(usual.get(name), list):
                    axes[name] = value
        _check_size(math.prod(map(len, axes.values())))
        varied = [name for name, axis in axes.items() if len(axis) > 1]
        for combination in itertools.product(*axes.values()):
            chosen = dict(zip(axes, combination, strict=True))
            yield chosen, _only(chosen, varied)

    def _trial_to_train(self, config: GameConfig, name: str, learner: Any, settings: Values, seed: int) -> Trial:
        earlier = next((stored for stored in self.earlier.trials_of(name, config) if "algo" in stored), None)
        recipe = make_recipe(config, learner, self.steps, seed, settings=settings, earlier=earlier)
        scored = self.earlier.scored_as(config).only(*_PLAYING_OPTIONS)
        return Trial(scored, name, recipe=recipe, seed=recipe.seed, stated=recipe.as_json())

    def _ready_trial(self, config: GameConfig, name: str, settings: Values, agent: Any) -> Trial:
        """The trial of an agent that needs no training. It takes those of the settings that it has."""
        config = self.earlier.scored_as(config)
        if not _is_loaded_by_name(agent):
            return self._users_trial(config.only(*_PLAYING_OPTIONS, "observation"), name, settings, agent)
        config = config.only(*_PLAYING_OPTIONS)
        source = parse_agent_name(agent, config.game)
        file = source.weights
        digest = hashlib.sha256(file.read_bytes()).hexdigest() if file and file.is_file() else None

        usual = adjustable_settings(source, config)
        stated = usual
        if stored := self.earlier.trials_of(name, config):
            stated = next((trial for trial in stored if trial.get("weights") == digest), stored[0])
            usual = usual | _only(unstated_settings(source.text) | stated, usual)
        changes = {setting: value for setting, value in _only(settings, usual).items() if value != usual[setting]}

        player = load_agent(source, config, allow_pickle=self.allow_pickle, settings=usual | changes)
        check_playable(player, config.game, name)
        return Trial(config, name, player, weights_file=file, stated=stated | changes | {"weights": digest})

    def _users_trial(self, config: GameConfig, name: str, settings: Values, agent: Any) -> Trial:
        player = resolve_agent(agent, config, allow_pickle=self.allow_pickle)
        adapt(player, config, 1)  # This refuses what could never be played.
        own = trained(player, "settings") or {}
        for setting, value in _only(settings, _PLAYING_SETTINGS).items():
            if own.get(setting, value) != value:
                raise ValueError(
                    f"{setting}={value} cannot reach {name}, which is already made with {setting}={own[setting]}: "
                    "give its name or folder alone, or pass the setting to load_agent"
                )
        return Trial(config, name, player, is_users=True)


def _only(values: Values, names: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _is_loaded_by_name(agent: Any) -> bool:
    return isinstance(agent, str | os.PathLike) and not is_attribute(agent)


def _check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise ValueError(f"a study holds at most {MAX_TRIALS:,} trials: use fewer seeds or choices")
