"""What `register` asks of a game, and its limits."""

import difflib
import inspect
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from patience_gym.jit.fingerprint import names_used
from patience_gym.jit.mistakes import RulesError
from patience_gym.options import INTERFACE_OPTIONS, Option
from patience_gym.rules.base import Rules, members_of, options_of
from patience_gym.rules.moves import KINDS, extra_places, list_moves
from patience_gym.rules.record import MAX_PLACES, NO_MOVE

MAX_MOVES = NO_MOVE
MAX_OPTIONS = 16
_CHOICES = {
    "headline": ("win_rate", "mean_score"),
    "piles_alike": (True, False),
    "suits": ("distinct", "alike", "colours", "ignored"),
}
_TAKEN = {"game", "num_envs", "num_threads", "max_episode_steps", "render_mode", "autoreset_mode", "size", "seed"}
_QUESTIONS = "is_idle", "idle_moves_help", "ends_early", "can_arise", *(f"can_{kind.name}" for kind in KINDS)


def must_return(qualified_name: str) -> str | None:
    owner, _, name = qualified_name.rpartition(".")
    if not owner or owner.endswith("<locals>"):
        return None
    return "True or False" if name in _QUESTIONS else "a whole number" if name in ("score", "perfect_score") else None


def check_class(definition: type[Rules]) -> None:
    try:
        _check_constants(definition)
        _check_methods(definition)
        places = definition.piles + len(extra_places(definition.moves))
        moves = len(list(list_moves(definition.moves, min(definition.piles, MAX_PLACES))))
        check_limits(places, moves, options_of(definition))
    except RulesError as error:
        raise RulesError(f"{definition.__name__}: {error}") from None


def check_limits(places: int, moves: int, options: Sequence[Option]) -> None:
    if not 1 <= places <= MAX_PLACES:
        raise RulesError(f"a game has 1 to {MAX_PLACES} piles, counting any reserve and foundation, not {places}")
    if not 2 <= moves <= MAX_MOVES:
        raise RulesError(f"a game has 2 to {MAX_MOVES} moves, counting `end`, but this has {moves:,}")
    if len(options) > MAX_OPTIONS:
        raise RulesError(f"a game has at most {MAX_OPTIONS} options, not {len(options)}")
    for option in options:
        if option.name in _TAKEN | {taken.name for taken in INTERFACE_OPTIONS}:
            raise RulesError(f"the name {option.name!r} is taken by an option that every game has")
        if not all(isinstance(value, int) and 0 <= value <= 255 for value in option.allowed):
            raise RulesError(f"the option {option.name} may take only True, False or whole numbers from 0 to 255")
        if not any(type(value) is type(option.default) and value == option.default for value in option.allowed):
            raise RulesError(f"the option {option.name} must list its values, with its default, as in range(1, 5)")


def _check_constants(definition: type[Rules]) -> None:
    if not isinstance(vars(definition).get("id"), str):
        raise RulesError('it needs an id of its own, such as id = "MyGame-v0"')
    for name in ("piles", "moves", "perfect_score"):
        if not hasattr(definition, name):
            raise RulesError(f"it must set `{name}`")
    if type(definition.piles) is not int or definition.piles < 1:
        raise RulesError(f"`piles` is a whole number from 1 up, not {definition.piles!r:.60}")
    perfect, moves = definition.perfect_score, definition.moves
    if not callable(perfect) and not (type(perfect) is int and 0 <= perfect <= 255):
        raise RulesError(f"`perfect_score` is a whole number from 0 to 255, or a method, not {perfect!r:.60}")
    if not isinstance(moves, tuple | list) or not all(kind in KINDS and moves.count(kind) == 1 for kind in moves):
        raise RulesError(f"`moves` is a tuple, such as (BUILD,), that has each of {KINDS} at most once")
    for name, allowed in _CHOICES.items():
        if getattr(definition, name) not in allowed:
            raise RulesError(f"`{name}` is one of {allowed}, not {getattr(definition, name)!r:.60}")


def _check_methods(definition: type[Rules]) -> None:
    """A method that nothing would ever call is most likely misspelt."""
    members, known = members_of(definition), members_of(Rules) | {"perfect_score": Rules.score}
    inherited = {name for base in definition.__mro__[1:] for name in vars(base)}
    methods = [
        member for cls in definition.__mro__ for member in vars(cls).values() if isinstance(member, FunctionType)
    ]
    called = {name for method in methods if method not in vars(Rules).values() for name in names_used(method.__code__)}
    unlisted = {
        name: kind for kind in KINDS if kind not in definition.moves for name in (kind.name, f"can_{kind.name}")
    }
    for name, member in members.items():
        if isinstance(vars(Rules).get(name), FunctionType) and not isinstance(member, FunctionType):
            raise RulesError(f"`{name}` must be a plain method")
        if isinstance(member, staticmethod | classmethod | property) and member is not known.get(name):
            raise RulesError(f"`{name}` must be a plain method or a constant, not a {type(member).__name__}")
        if name in vars(definition) and name not in called:
            if name in unlisted:
                raise RulesError(f"it defines `{name}`, but its `moves` lack {unlisted[name]}")
            nearest = difflib.get_close_matches(name, inherited, 1, 0.8)
            if name not in inherited | {"id", "title", "piles", "moves", "perfect_score"} and nearest:
                raise RulesError(f"nothing uses `{name}`: did you mean `{nearest[0]}`?")
        if isinstance(member, FunctionType) and isinstance(known.get(name), FunctionType):
            wanted = list(_signature(known[name]).parameters)
            try:
                _signature(member).bind(*wanted)
            except TypeError:
                line = f"{member.__code__.co_filename}, line {member.__code__.co_firstlineno}"
                raise RulesError(f"{line}: `{name}` must take ({', '.join(wanted)})") from None


def _signature(function: Any) -> inspect.Signature:
    """Without its annotations, which Python 3.14 would evaluate, though they may name what is not imported."""
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return inspect.signature(bare)
