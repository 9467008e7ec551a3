"""A trial: one row of results, and where its agent comes from."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from patience_agents.algorithms.loading import (
    BASELINES,
    adjustable_settings,
    former_agent,
    is_attribute,
    load_agent,
    resolve_agent,
    weights_file,
)
from patience_agents.algorithms.records import ALGORITHMS, former_preset
from patience_agents.evaluation.seats import seat_for
from patience_agents.experiments.entrants import digest_of
from patience_agents.players.foreign import check_playable
from patience_agents.players.player import Player
from patience_agents.store.recipe import Recipe
from patience_agents.training.recipe import make_recipe
from patience_gym.game import Game
from patience_gym.options import refuse_unknown

MAX_TRIALS = 10_000
DEFAULT_AGENTS = "random", "greedy", "ppo"


@dataclass(frozen=True)
class Trial:
    """An agent to be trained from `recipe`, or one that is ready as `player`; with neither, the solver."""

    game: Game
    env_options: dict[str, Any]
    name: str
    recipe: Recipe | None = None
    player: Any = field(default=None, compare=False)
    weights: str | None = None  # a digest, so that resuming notices if they have changed
    source: Path | None = None  # the file that holds them
    avoid_loops: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)  # of an agent that does not learn
    seed: int | None = None  # if it is one of a list
    digest: str | None = field(default=None, compare=False)  # of a user's own agent, which each of its shards carries
    algorithm: str | None = field(default=None, compare=False)  # its name without `choices`
    choices: Mapping[str, Any] = field(default_factory=dict, compare=False)  # the settings that a sweep varies
    former: Callable[[], "Trial"] | None = field(default=None, compare=False)

    @property
    def env(self) -> str:
        return self.game.id

    @property
    def label(self) -> str:
        options = "".join(f" {name}={value}" for name, value in self.env_options.items())
        options += " avoid_loops" * self.avoid_loops
        seed = self.recipe.seed if self.recipe else self.seed
        return f"{self.name}{'' if seed is None else f' (seed {seed})'} on {self.env}{options}"

    def as_json(self) -> dict[str, Any]:
        return self.recipe.as_json() if self.recipe else {"weights": self.weights, **self.settings}

    def as_begun(self, stored: Mapping[str, Any] | None) -> "Trial":
        """With the former defaults and weights, if only those set it apart from the trial in a study's files."""
        if self.former and stored not in (None, self.as_json()) and (old := self.former()).as_json() == stored:
            return replace(self, recipe=old.recipe, player=old.player, weights=old.weights, settings=old.settings)
        return self

    @property
    def slug(self) -> str:
        """A name for its files: readable, safe on any system, and its own."""
        seed = f"-seed{self.recipe.seed}" if self.recipe else ""
        env, name = (re.sub(r"[^A-Za-z0-9.=-]+", "_", text)[-40:] for text in (self.env, self.name))
        return f"{env}-{name}{seed}-{label_digest(self.label)}"


def label_digest(label: str) -> str:
    return hashlib.sha256(json.dumps(label).encode()).hexdigest()[:6]


def options_for(games: Sequence[Game], options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each game, those of the options that it has. One that no game has is an error."""
    names = [[option.name for option in game.options] for game in games]
    refuse_unknown(options, dict.fromkeys(name for own in names for name in own), "option")
    return [{name: value for name, value in options.items() if name in own} for own in names]


def trials_for(
    game: Game,
    env_options: Mapping[str, Any],
    agent: Any,
    seeds: list[int],
    steps: int | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    name: str | None = None,
    pretrained: bool = False,
    allow_pickle: bool = False,
) -> list[Trial]:
    """One trial for each seed if the agent is to be trained, or else one. Bad input fails here, before any work."""
    options, name = game.rule_options(env_options), name or agent
    trial = partial(Trial, game, options, name, avoid_loops=bool(env_options.get("avoid_loops")))
    if not isinstance(agent, str) or is_attribute(agent):
        player = resolve_agent(agent, game, options, allow_pickle=allow_pickle)
        if "observation" in env_options and not getattr(player, "observation", None):
            wrapped = player if isinstance(player, Player) else Player(player)
            player = replace(wrapped, observation=env_options["observation"])
        seat_for(player, game, 1, env_options)  # refuses what could never be played
        return [trial(player=player, digest=digest_of(player))]
    given = dict(settings or {})
    usual = adjustable_settings(agent, game)
    changed = {name: value for name, value in given.items() if name in usual}
    own = usual | changed
    if agent in BASELINES:
        return [trial(player=load_agent(agent, game, options, settings=own), settings=own)]
    former = former_preset(agent) if agent in ALGORITHMS else {}
    unstated = {name: former.get(name, value) for name, value in usual.items()}  # what a study's files imply

    def to_train(seed: int, chosen: Mapping[str, Any]) -> Trial:
        recipe = make_recipe(game, agent, steps, seed, env_options, chosen)
        return trial(recipe, former=partial(to_train, seed, former | given))

    def loaded(source: str, chosen: Mapping[str, Any]) -> Trial:
        player = load_agent(source, game, options, allow_pickle=allow_pickle, settings=chosen)
        check_playable(player, game, name)
        path = weights_file(source, game.id)
        stated = {name: value for name, value in chosen.items() if value != unstated[name]}
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        as_before = partial(loaded, former_agent(source, game.id), unstated | changed)
        return trial(None, player, digest, path, settings=stated, former=as_before)

    return [to_train(seed, given) for seed in seeds] if agent in ALGORITHMS and not pretrained else [loaded(agent, own)]
