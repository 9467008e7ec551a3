"""A registered game, and the registry that turns one into an environment id."""

import importlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, TypeVar

import gymnasium as gym
import numpy as np

from patience_gym.games import SHIPPED
from patience_gym.jit.classes import keep_sources
from patience_gym.options import INTERFACE_OPTIONS, Option, refuse_unknown, resolve
from patience_gym.position import Position
from patience_gym.rules import Move, Rules, RulesError
from patience_gym.rules.contract import check_class
from patience_gym.rules.derived import derive
from patience_gym.rules.lineage import first_with_its_play
from patience_gym.rules.modules import REQUIRED, adapt
from patience_gym.rules.roles import CompiledRules

STEP_LIMIT = 1000


@dataclass(frozen=True)
class Game:
    """A game's id and its rules: a class, or else the name of a module that defines all of `modules.REQUIRED`.

    It goes wherever an id does, and takes its class along when it is pickled for a worker.
    """

    id: str
    title: str
    module: str
    headline: Literal["win_rate", "mean_score"] = "win_rate"
    definition: type[Rules] | None = None

    @cached_property
    def rules(self) -> CompiledRules:
        return derive(self.definition) if self.definition else adapt(importlib.import_module(self.module))

    @cached_property
    def playing_rules(self) -> CompiledRules:
        """For kernels that never deal. Games that differ only in their shuffle share that machine code."""
        return derive(first_with_its_play(self.definition)) if self.definition else self.rules

    @property
    def moves(self) -> tuple[str, ...]:
        return self.rules.MOVES

    @property
    def actions(self) -> tuple[Move, ...]:
        return self.rules.ACTIONS

    @property
    def options(self) -> tuple[Option, ...]:
        return *self.rules.OPTIONS, *INTERFACE_OPTIONS

    def rule_options(self, given: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Check all given options, and return those that change the rules, with defaults added."""
        values = resolve(self.options, given or {})
        return {option.name: values[option.name] for option in self.rules.OPTIONS}

    def new_tables(self, size: int, rule_options: Mapping[str, Any]) -> np.ndarray:
        """Blank records that carry these checked options."""
        tables = np.zeros(size, self.rules.TABLE)
        tables["options"][:, : len(rule_options)] = list(rule_options.values())
        return tables

    def check_position(self, position: object) -> Position:
        if not isinstance(position, Position):
            raise ValueError(f"a position must be a patience_gym.Position, not {type(position).__name__}")
        if len(position.piles) != self.rules.PILES:
            extras = "".join(f", counting the {place}" for place in self.rules.EXTRA_PLACES)
            raise ValueError(f"{self.title} has {self.rules.PILES} piles{extras}, not {len(position.piles)}")
        self.rules.check_position(position)
        return position

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In format 1 our own games were modules too."""
        ours = [cls for cls in SHIPPED if cls.id == state["id"] and state["module"].startswith("patience_gym.games.")]
        vars(self).update(vars(_game_of(ours[0])) if ours else state)


GAMES: dict[str, Game] = {}
Registered = TypeVar("Registered", bound=type[Rules] | Game)


def register(rules: Registered) -> Registered:
    """Check a `Rules` class or a `Game`, and give it its id. It is returned, so this can decorate a class."""
    if isinstance(rules, Game):
        game: Game = rules
        if all(hasattr(sys.modules.get(game.module), name) for name in REQUIRED):  # else it is checked at first use
            adapt(sys.modules[game.module])
    elif isinstance(rules, type) and issubclass(rules, Rules):
        check_class(rules)
        keep_sources(rules)
        game = _game_of(rules)
        if any(cls.id == game.id and cls is not rules for cls in SHIPPED):
            raise RulesError(f"{rules.__name__}: the id {game.id} is taken by one of the package's games")
    else:
        raise RulesError(f"register takes a subclass of patience_gym.Rules, not {rules!r:.60}")
    try:
        gym.envs.registration.parse_env_id(game.id)
        if ":" in game.id:
            raise gym.error.Error
    except gym.error.Error:
        raise RulesError(f"an id is a name and a version, such as 'MyGame-v0', not {game.id!r:.60}") from None
    gym.registry.pop(game.id, None)  # a notebook's cell may be run again
    gym.register(
        game.id,
        entry_point="patience_gym.env:PatienceEnv",
        vector_entry_point="patience_gym.vector:PatienceVectorEnv",
        max_episode_steps=STEP_LIMIT,
        kwargs={"game": game.id},
    )
    GAMES[game.id] = game
    return rules


def _game_of(definition: type[Rules]) -> Game:
    title = vars(definition).get("title", definition.__name__)
    return Game(definition.id, title, definition.__module__, definition.headline, definition)


def find_game(env_id: str | Game) -> Game:
    """The game with this id. As in Gymnasium, `module:Id` imports that module first."""
    if isinstance(env_id, Game):
        return env_id
    module, _, name = env_id.rpartition(":") if isinstance(env_id, str) else ("", "", env_id)
    if module:
        try:
            importlib.import_module(module)
        except (ModuleNotFoundError, TypeError) as error:
            raise ValueError(f"cannot import the module of {env_id!r:.80}: {error}") from None
    try:
        refuse_unknown([name], GAMES, "environment")
    except ValueError as error:
        raise ValueError(f"{error}{'' if module else ' (for a game of your own, write module:Id)'}") from None
    return GAMES[name]
