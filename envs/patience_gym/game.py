"""A registered game, and the registry that turns one into an environment id."""

import importlib
import sys
import textwrap
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import cloudpickle
import gymnasium as gym
import numpy as np

from patience_gym import migrations
from patience_gym.cards import Cards, parse_deck, refuse_extra_cards
from patience_gym.games import CLASSICS, SHIPPED, SPIDERS
from patience_gym.jit.translation import keep_sources
from patience_gym.options import INTERFACE_OPTIONS, Option, refuse_unknown, resolve
from patience_gym.position import Position
from patience_gym.rules import Rules, RulesError
from patience_gym.rules.base import pack_of
from patience_gym.rules.contract import check_class
from patience_gym.rules.dealing import dealing_order
from patience_gym.rules.derived import derive, is_current
from patience_gym.rules.inheritance import first_with_its_play
from patience_gym.rules.kinds import Action
from patience_gym.rules.pack import Pack
from patience_gym.rules.positions import read_position
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import Record
from patience_gym.rules.unread import refuse_unread_constants, warn_of_unused_dominances

STEP_LIMIT = 1000  # of a game with one pack
LONGEST_STEP_LIMIT = 4000  # and with two
SHEET_WIDTH = 108  # as the shipped games' docstrings are wrapped
NAMESPACE = "patience_gym/"  # under which the classics stay, if a user's game takes one's id
_YIELDING = *CLASSICS, *SPIDERS


@dataclass(frozen=True, eq=False)
class Game:
    """A registered game, as in `GAMES["AcesUp-v0"]`. It goes wherever an id does.

    Its rules are those that the class had when they were first used. It takes its class along when it is pickled for a
    worker.

    Attributes:
        id, title: Its Gymnasium id, and its name.
        headline: Its headline figure, "win_rate" or "mean_score".
        definition: Its `Rules` class.
        moves: The name of each action.
        options: The options that `gym.make` takes for it.
    """

    id: str
    title: str
    module: str
    headline: Literal["win_rate", "mean_score"]
    definition: type[Rules]

    @cached_property
    def rules(self) -> CompiledRules:
        return derive(self.definition)

    @cached_property
    def playing_rules(self) -> CompiledRules:
        """For kernels that never deal. Games that differ only in their shuffle share that machine code."""
        return derive(first_with_its_play(self.definition))

    @property
    def moves(self) -> tuple[str, ...]:
        return self.rules.MOVES

    @property
    def actions(self) -> tuple[Action, ...]:
        return self.rules.ACTIONS

    @property
    def options(self) -> tuple[Option, ...]:
        return *self.rules.OPTIONS, *INTERFACE_OPTIONS

    @property
    def pack(self) -> Pack:
        """Its cards. `pack.names` lists them."""
        return pack_of(self.definition)

    @property
    def step_limit(self) -> int:
        """The steps after which a game is cut off, unless `max_episode_steps` says otherwise."""
        return STEP_LIMIT if self.definition.packs == 1 else LONGEST_STEP_LIMIT

    def parse_deck(self, deck: Cards) -> tuple[str, ...]:
        """Return the standard names of `deck`, or raise `ValueError` if it is not this game's pack."""
        return parse_deck(deck, self.pack.names)

    def position_of(self, record: Record) -> Position:
        return read_position(record, self.rules.PLACES, self.rules.PACK)

    def rule_options(self, given: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Check all given options, and return those that change the rules, with defaults added."""
        values = resolve(self.options, given or {})
        return {option.name: values[option.name] for option in self.rules.OPTIONS}

    def rule_sheet(self, options: Mapping[str, object] | None = None) -> str:
        """Return the docstrings of its classes, and then the order in which a deck is dealt with these `options`."""
        order = dealing_order(self.definition, self.rule_options(options))
        return f"{self.rules.RULE_SHEET}\n\n{textwrap.fill(order, SHEET_WIDTH)}".strip()

    def new_records(self, size: int, rule_options: Mapping[str, Any]) -> np.ndarray:
        """Blank records that carry these checked options."""
        records = np.zeros(size, self.rules.RECORD)
        records["options"][:, : len(rule_options)] = list(rule_options.values())
        return records

    def check_position(self, position: object, options: Mapping[str, Any] | None = None) -> Position:
        """In a game that hides cards, empty places after the piles may be left out. They are added."""
        if not isinstance(position, Position):
            raise ValueError(f"a position must be a patience_gym.Position, not {type(position).__name__}")
        refuse_extra_cards(position.cards, self.pack.names)
        rules = self.rules
        places = rules.EXTRA_PLACES
        if rules.HIDES_CARDS and len(position.piles) == rules.PLACES - len(places):
            position = replace(position, piles=position.piles + ((),) * len(places))
        if len(position.piles) != rules.PLACES:
            counts = [f"{count} {place}s" if count > 1 else f"the {place}" for place, count in Counter(places).items()]
            counted = f"places, counting {' and '.join(counts)}" if counts else "piles"
            raise ValueError(f"{self.title} has {rules.PLACES} {counted}, not {len(position.piles)}")
        if position.extras and not rules.HIDES_CARDS:
            raise ValueError(f"a position of {self.title} cannot set {' or '.join(position.extras)}")
        rules.check_position(position, options)
        return position

    @property
    def shipped_id(self) -> str | None:
        """The bare id, if this is one of the package's games."""
        return self.definition.id if self.definition in SHIPPED else None

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Game) and self._fields == other._fields and self.rules is other.rules
        )

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getstate__(self) -> dict[str, Any]:
        """Cloudpickle drops a member that repeats a base's, even if another base then takes its place."""
        repeated = [
            (cls, name, base)
            for cls in self.definition.__mro__
            for base in cls.__bases__
            for name, member in vars(cls).items()
            if not name.startswith("__") and vars(base).get(name, cls) is member
        ]
        return self._fields | {"repeated": repeated}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for cls, name, base in state.pop("repeated", ()):
            if name not in vars(cls):
                setattr(cls, name, vars(base)[name])
        vars(self).update(migrations.upgrade_game(state, find_game))


class Reference(str):
    """A game's id for specs and saved policies, by which another process can find the game.

    As text, it names the game's module. Pickled, it carries the class too, for one that is in a script or a notebook.
    """

    @classmethod
    def to(cls, game: Game) -> str:
        if game.definition in SHIPPED:
            return game.id
        is_importable = game.module != "__main__" and game.module in sys.modules
        return cls(f"{game.module}:{game.id}" if is_importable else game.id)

    def __reduce__(self) -> tuple[Any, ...]:
        return _follow, (str(self), cloudpickle.dumps(find_game(self)))

    def __deepcopy__(self, copied: Any) -> "Reference":
        return self


def _follow(reference: str, pickled: bytes) -> Reference:
    """Register the game that came with a pickled reference, unless this process has a user's game of that id."""
    _, _, name = reference.rpartition(":")
    if not _is_users(name):
        game = cloudpickle.loads(pickled)
        if not _is_users(game.id):
            register(game)
    return Reference(reference)


GAMES: dict[str, Game] = {}
_NAMESPACED: dict[str, Game] = {}


def _is_users(name: str) -> bool:
    return name in GAMES and not GAMES[name].shipped_id


def register(game: Any) -> Any:
    """Check a game's class, and register its id with Gymnasium.

    A constant or an option that nothing reads is refused, such as `cards = 104` in Klondike. A name in capitals or with
    a leading underscore is left alone, and so are notes such as `author`.

    A class that takes the id of a classic or of a Spider gets it, with a warning. The shipped game is then
    `patience_gym/` and its id, and weights that were trained for the one never play the other.

    Args:
        game: A subclass of `Rules`.

    Returns:
        The class, so that this can decorate it.
    """
    given = game
    if isinstance(game, type) and issubclass(game, Rules):
        keep_sources(game)
        game = _game_of(game)
        if any(cls.id == game.id and cls is not given and cls not in _YIELDING for cls in SHIPPED):
            raise RulesError(f"{given.__name__}: the id {game.id} is taken by one of the package's games")
        if given not in SHIPPED:  # these would slow the import down
            refuse_unread_constants(given)
            warn_of_unused_dominances(given)
    elif not isinstance(game, Game):
        raise RulesError(f"register takes a subclass of patience_gym.Rules, not {game!r:.60}")
    try:
        gym.envs.registration.parse_env_id(game.id)
        if ":" in game.id:
            raise gym.error.Error
    except gym.error.Error:
        raise RulesError(f"an id is a name and a version, such as 'MyGame-v0', not {game.id!r:.60}") from None
    if game.id in GAMES and GAMES[game.id].definition in _YIELDING and not game.shipped_id:
        warnings.warn(
            f"{game.id} now means the game from {game.module}; the package's own is {NAMESPACE}{game.id}", stacklevel=2
        )
    if game.definition in _YIELDING and game.id == game.shipped_id:
        _enter(_NAMESPACED, replace(game, id=NAMESPACE + game.id))
        if game.id in gym.registry and game.id not in GAMES:  # another package's, which Gymnasium keeps
            GAMES[game.id] = game
            return given
    _enter(GAMES, game)
    return given


def _enter(games: dict[str, Game], game: Game) -> None:
    gym.registry.pop(game.id, None)  # a notebook's cell may be run again
    gym.register(
        game.id,
        entry_point="patience_gym.env:PatienceEnv",
        vector_entry_point="patience_gym.vector:PatienceVectorEnv",
        max_episode_steps=game.step_limit,
        kwargs={"game": Reference.to(game)},
    )
    games[game.id] = game


def _game_of(definition: type[Rules]) -> Game:
    check_class(definition)
    title = vars(definition).get("title", definition.__name__)
    return Game(definition.id, title, definition.__module__, definition.headline, definition)


def find_game(env_id: str | Game) -> Game:
    """The game with this id, as its class is now. As in Gymnasium, `module:Id` imports that module first."""
    if isinstance(env_id, Game):
        return env_id
    module, _, name = env_id.rpartition(":") if isinstance(env_id, str) else ("", "", env_id)
    if module and not (isinstance(env_id, Reference) and _is_users(name)):
        try:
            importlib.import_module(module)
        except (ModuleNotFoundError, TypeError) as error:
            raise ValueError(f"cannot import the module of {env_id!r:.80}: {error}") from None
    games = _NAMESPACED if isinstance(name, str) and name in _NAMESPACED else GAMES
    try:
        refuse_unknown([name], games, "environment")
    except ValueError as error:
        advice = "" if module else " (for a game of your own, write module:Id)"
        raise ValueError(f"{error}{advice}") from None
    game = games[name]
    if "rules" in vars(game) and not is_current(game.definition, game.rules):
        games[name] = replace(_game_of(game.definition), id=name)
    return games[name]
