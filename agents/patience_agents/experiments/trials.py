"""A trial is one agent, with one seed and one choice of settings, on one game. It becomes one row of results."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from patience_agents.evaluation.evaluate import Evaluation, trained
from patience_agents.training.recipe import Recipe
from patience_gym.lowlevel import GameConfig

AVOIDING_LOOPS = " avoid_loops"  # The key of a trial with that option ends in this.
TRAINED = "trained"  # the subfolder of a study that holds its trials' runs


@dataclass(eq=False)
class Trial:
    config: GameConfig
    name: str
    player: Any = None  # None for the solver, and until `recipe` has been trained
    recipe: Recipe | None = None
    finished: Evaluation | None = None  # its games, if the caller has already played them
    seed: int | None = None  # only if it is trained here or is one of a list, since its name then needs one
    is_solver: bool = False
    is_users: bool = False  # whether the player is a user's object or function, which a worker may not get whole
    weights_file: Path | None = None
    stated: Mapping[str, Any] = field(default_factory=lambda: {"weights": None})  # its entry in `study.json`
    algorithm: str | None = None  # its name without `choices`
    choices: Mapping[str, Any] = field(default_factory=dict)  # the settings that a sweep varies

    @property
    def training_seed(self) -> int | None:
        """The seed in its row of results."""
        if self.seed is not None:
            return self.seed
        return self.finished.seed if self.finished else trained(self.player, "seed")

    @property
    def seeded_name(self) -> str:
        return self.name if self.seed is None else f"{self.name} (seed {self.seed})"

    @property
    def label(self) -> str:
        """What messages call it."""
        note = "" if self.config.avoid_loops or self.is_solver else " without avoid_loops"
        return f"{self.seeded_name} on {game_key(self.config)}{note}"

    @property
    def key(self) -> str:
        """What `study.json` calls it."""
        return self.seeded_name + played_on(self.config)

    @property
    def file_name(self) -> str:
        """The name of its run and its shards, which is readable, unique and safe on any system."""
        parts = [re.sub(r"[^A-Za-z0-9.=-]+", "_", text)[-40:] for text in (self.config.game.id, self.name)]
        if self.recipe:
            parts.append(f"seed{self.seed}")
        return "-".join([*parts, key_digest(self.key)])


def game_key(config: GameConfig) -> str:
    return config.game.id + "".join(f" {name}={value}" for name, value in config.rule_options.items())


def played_on(config: GameConfig) -> str:
    """What follows the agent's name in a trial's key."""
    return f" on {game_key(config)}{AVOIDING_LOOPS if config.avoid_loops else ''}"


def key_digest(key: str) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:6]


def check_named(agents: object) -> Mapping[str, Any]:
    if not isinstance(agents, Mapping) or not agents or not all(isinstance(name, str) for name in agents):
        raise ValueError('agents must be a dict from names to agents, such as {"mine": model, "greedy": "greedy"}')
    return agents


def listed(given: Any) -> list[Any]:
    """The agents under one name. A user gives either one agent, or a list of one agent's training seeds."""
    return list(given) if isinstance(given, list | tuple) else [given]


def one_for_each_seed(name: str, given: Any, trial_of: Callable[[Any], Trial]) -> list[Trial]:
    """The trials of the agents under one name. If a list's seeds are not known and distinct, they are numbered."""
    trials = list(map(trial_of, listed(given)))
    if not trials:
        raise ValueError(f"{name} lists no agents")
    if isinstance(given, list | tuple):
        seeds = {trial.training_seed for trial in trials} - {None}
        for number, trial in enumerate(trials):
            trial.seed = trial.training_seed if len(seeds) == len(trials) else number
    return trials
