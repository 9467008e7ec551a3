"""A plan: what `compare`, `benchmark` and `sweep` each ask the runner to do. A trial is one row of its results."""

import hashlib
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from patience_agents.evaluation.evaluate import ChosenDeals, Evaluation, trained
from patience_agents.loading import load_agent
from patience_agents.players.names import BASELINES
from patience_agents.solving.bound import SOLVER
from patience_agents.solving.search import Budget
from patience_agents.training.recipe import Recipe
from patience_gym.lowlevel import GameConfig, check_count, refuse_unknown

MAX_TRIALS = 10_000
DEFAULT_AGENTS = "random", "greedy", "ppo"
AVOIDING_LOOPS = " avoid_loops"  # how the key of a trial with that option ends


@dataclass(frozen=True, eq=False)
class Trial:
    """An agent to be trained from `recipe`, or one that is ready as `player`; with neither, the solver."""

    config: GameConfig
    name: str
    recipe: Recipe | None = None
    player: Any = None  # or a finished `Evaluation`
    weights: str | None = None  # a digest, so that resuming notices if they have changed
    source: Path | None = None  # the file that holds them
    settings: Mapping[str, Any] = field(default_factory=dict)  # of an agent that does not learn
    seed: int | None = None  # if it is trained here, or is one of a list
    is_users: bool = False  # an object or a function of the user's own, which a worker may not get whole
    algorithm: str | None = None  # its name without `choices`
    choices: Mapping[str, Any] = field(default_factory=dict)  # the settings that a sweep varies

    @property
    def is_solver(self) -> bool:
        return self.recipe is None and self.player is None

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
        """What a study's files call it."""
        return self.seeded_name + played_on(self.config)

    @property
    def slug(self) -> str:
        """A name for its files: readable, safe on any system, and its own."""
        seed = f"-seed{self.recipe.seed}" if self.recipe else ""
        env, name = (re.sub(r"[^A-Za-z0-9.=-]+", "_", text)[-40:] for text in (self.config.game.id, self.name))
        return f"{env}-{name}{seed}-{key_digest(self.key)}"

    def as_json(self) -> dict[str, Any]:
        return self.recipe.as_json() if self.recipe else {"weights": self.weights, **self.settings}


@dataclass(frozen=True)
class Plan:
    """Everything that decides the results. How they are computed, and by whom, does not."""

    trials: Sequence[Trial]
    deals: ChosenDeals
    seed: int = 0  # of the agents' own random numbers
    bound: bool = False
    budget: Budget = Budget()
    deal_range: range = range(0)  # the deals again, as a study's files name them
    baseline: str | None = None  # the name of a trial, in place of greedy; it changes no game that is played
    began_in_0_1: bool = False  # that version never gave the hidden greedy `avoid_loops`

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", check_count("seed", self.seed, 0))
        if not self.trials:
            raise ValueError("there are no agents to play")
        if len(self.trials) > MAX_TRIALS:
            raise ValueError(f"a study holds at most {MAX_TRIALS:,} trials")
        if self.bound and any(trial.name == SOLVER for trial in self.trials):
            raise ValueError(f"the name {SOLVER!r} is taken by the bound")
        if self.baseline is not None:
            refuse_unknown([str(self.baseline)], dict.fromkeys(trial.name for trial in self.trials), "baseline")
        refuse_repeated(trial.label for trial in self.trials)
        if self.budget != Budget() and not self.bound:
            warnings.warn("the solver's budget has no effect without `bound`", stacklevel=4)

    @cached_property
    def games(self) -> dict[str, GameConfig]:
        return {game_key(trial.config): trial.config.only() for trial in self.trials}

    @cached_property
    def solvers(self) -> list[Trial]:
        return [Trial(config.with_options(avoid_loops=False), SOLVER) for config in self.games.values() if self.bound]

    @cached_property
    def references(self) -> list[Trial]:
        """Greedy, for each game in which it is needed only for paired differences. It plays as the others do."""
        has_greedy = {game_key(trial.config) for trial in self.trials if _is_greedy(trial.player)}
        name = "our greedy" if any(trial.name == "greedy" for trial in self.trials) else "greedy"
        configs = {}
        for trial in self.trials:
            if game_key(trial.config) not in has_greedy:
                avoid_loops = trial.config.avoid_loops and not self.began_in_0_1
                config = trial.config.only().with_options(avoid_loops=avoid_loops)
                configs[played_on(config)] = config
        return [Trial(config, name, player=load_agent("greedy", config)) for config in configs.values()]

    def as_json(self) -> dict[str, Any]:
        request = {
            "deals": f"{self.deal_range.start}:{self.deal_range.stop}:{self.deal_range.step}",
            "seed": self.seed,
            "solver budget": asdict(self.budget) if self.bound else None,
            "trials": {trial.key: trial.as_json() for trial in self.trials},
        }
        if not self.began_in_0_1:
            request["masks reference"] = True
        return request


def _is_greedy(player: Any) -> bool:
    return type(player.player if isinstance(player, Evaluation) else player) is BASELINES["greedy"]


def game_key(config: GameConfig) -> str:
    return config.game.id + "".join(f" {name}={value}" for name, value in config.rule_options.items())


def played_on(config: GameConfig) -> str:
    """What follows the agent's name in a trial's key."""
    return f" on {game_key(config)}{AVOIDING_LOOPS if config.avoid_loops else ''}"


def key_digest(key: str) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:6]


def refuse_repeated(labels: Iterable[str]) -> None:
    for label, times in Counter(labels).most_common(1):
        if times > 1:
            raise ValueError(
                f"{label} is listed twice. Each row needs a name of its own, counting the seed that we add"
            )


def check_named(agents: object) -> Mapping[str, Any]:
    if not isinstance(agents, Mapping) or not agents or not all(isinstance(name, str) for name in agents):
        raise ValueError('agents must be a dict from names to agents, such as {"mine": model, "greedy": "greedy"}')
    return agents


def one_for_each_seed(name: str, given: Any, trial_of: Callable[[Any], Trial]) -> list[Trial]:
    """A list is one agent's training seeds. Where those are not all known and distinct, its places stand for them."""
    if not isinstance(given, list | tuple):
        return [trial_of(given)]
    if not given:
        raise ValueError(f"{name} lists no agents")
    trials = list(map(trial_of, given))
    seeds = [one.player.seed if isinstance(one.player, Evaluation) else trained(one.player, "seed") for one in trials]
    are_known = None not in seeds and len(set(seeds)) == len(seeds)
    return [replace(trial, seed=seeds[place] if are_known else place) for place, trial in enumerate(trials)]
