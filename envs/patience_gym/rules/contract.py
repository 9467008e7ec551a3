"""What `register` asks of a game, and its limits."""

import difflib
import inspect
from types import FunctionType
from typing import Any

import numpy as np

from patience_gym.jit.fingerprint import names_used
from patience_gym.jit.mistakes import RulesError
from patience_gym.options import INTERFACE_OPTIONS, Option
from patience_gym.rules.asking import goes_by_face, hides_cards, moves_runs, relations_of
from patience_gym.rules.base import Rules, members_of, options_of, places_of, values_of
from patience_gym.rules.dominances import MAX_DOMINANCES, OF_MOVES
from patience_gym.rules.kinds import (
    CARD_KINDS,
    DRAW,
    KINDS,
    PAIR,
    PILE_KINDS,
    PLAY_STOCK,
    RELEASE,
    RESERVE,
    RESIGN,
    RUN_KINDS,
    SHIFT,
    SHIFT_MANY,
    TO_CELL,
    Kind,
    list_actions,
)
from patience_gym.rules.pack import ALL_SUITS
from patience_gym.rules.record import MAX_MOVES, MAX_OPTIONS, MAX_PLACES

_CHOICES = {
    "headline": ("win_rate", "mean_score"),
    "packs": (1, 2),
    "hides_cards": (True, False),
    "piles_alike": (True, False),
    "suits": ("distinct", "alike", "colours", "ignored"),
}
_TAKEN = {"game", "num_envs", "num_threads", "max_episode_steps", "render_mode", "autoreset_mode", "size", "seed"}
_QUESTIONS = "is_idle", "idle_moves_help", "ends_early", "can_arise", *(f"can_{kind.name}" for kind in PILE_KINDS)
_RANGES = {
    "cells": range(MAX_PLACES),
    "foundations": range(1, 9),
    "most_moved": range(1, 53),
    "cards_drawn": range(1, 53),
    "passes": range(51),
    "shortcuts": (True, False),
}
# Only a game that hides cards is asked for these, so any other may use the names as it likes.
_READ_BY_CARD_MOVES = {name for kind in KINDS for name in kind.reads} - {"moves", *SHIFT_MANY.asks_for}
_READ_BY_RUN_MOVES = {"most_moved", "removes_cards"}
# What stands for each method of the moves that name a card, in a game that cannot have those.
_BY_PILE = {
    "can_move": "define `can_shift_many(table, source, target, count)`",
    "move_card": "define `shift_many(table, source, target, count)`",
    "can_take_back": "no such move takes a card from a foundation",
}
_CAN_BE_IDLE = {SHIFT, SHIFT_MANY, RESERVE, RELEASE}  # the kinds that `is_idle` is asked about
_READ_IF_HIDING = _READ_BY_CARD_MOVES | {"layout", "covered_by", "stock_face_up"}


def must_return(qualified_name: str, uses_relations: bool = False) -> str | None:
    """What a method of this name has to return, in words, if the engine calls it."""
    owner, _, name = qualified_name.rpartition(".")
    if not owner or owner.endswith("<locals>"):
        return None
    if name in _QUESTIONS or (uses_relations and name in ("can_move", "can_remove", "removes_cards")):
        return "True or False"
    if name in ("score", "perfect_score") or (uses_relations and name == "longest_run"):
        return "a whole number"
    return None


def check_class(definition: type[Rules]) -> None:
    try:
        _check_constants(definition)
        _check_ranges(definition)
        _check_dominances(definition)
        _check_places(definition)
        _check_methods(definition)
        _check_combination(definition)
        _check_actions(definition)
        _check_options(definition)
    except RulesError as error:
        raise RulesError(f"{definition.__name__}: {error}") from None


def _check_places(definition: type[Rules]) -> None:
    places = definition.piles + len(places_of(definition))
    if places > MAX_PLACES:
        raise RulesError(
            f"a game has 1 to {MAX_PLACES} places, counting any cells, waste and foundations, not {places}"
        )


def _check_actions(definition: type[Rules]) -> None:
    actions = list_actions(definition.moves, relations_of(definition))
    if not 2 <= len(actions) <= MAX_MOVES:
        raise RulesError(f"a game has 2 to {MAX_MOVES:,} actions, counting `end`, but this has {len(actions):,}")
    kinds: dict[str, Kind] = {}
    for action in actions:
        first = kinds.setdefault(action.name, action.kind)
        if first != action.kind:
            raise RulesError(
                f"{first} and {action.kind} are both the move `{action.name}`, so a game has only one of them"
            )


def _check_options(definition: type[Rules]) -> None:
    options = options_of(definition)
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
    perfect = definition.perfect_score
    moves = definition.moves
    if not callable(perfect) and not (type(perfect) is int and 0 <= perfect <= 255):
        raise RulesError(f"`perfect_score` is a whole number from 0 to 255, or a method, not {perfect!r:.60}")
    if not isinstance(moves, tuple | list) or not all(kind in KINDS and moves.count(kind) == 1 for kind in moves):
        raise RulesError(f"`moves` is a tuple, such as (BUILD,), that has each of {KINDS} at most once")
    for name, allowed in _CHOICES.items():
        value = getattr(definition, name)
        if value not in allowed or (name in ("hides_cards", "packs") and type(value) is not type(allowed[0])):
            raise RulesError(f"`{name}` is one of {allowed}, not {value!r:.60}")
    suits = definition.pack_suits
    are_suits = isinstance(suits, tuple) and all(suit in ALL_SUITS and suits.count(suit) == 1 for suit in suits)
    if not are_suits or len(suits) not in (1, 2, 4):
        raise RulesError(f"`pack_suits` is a tuple of one, two or four suits, such as (SPADES,), not {suits!r:.60}")
    for name in ("shuffle", "pile_facts", "tuned", "tactics"):
        value = getattr(definition, name)
        if not isinstance(value, str) and value is not getattr(Rules, name):
            raise RulesError(f"`{name}` names code to import, as in 'module' or 'module:name', not {value!r:.60}")


def _check_ranges(definition: type[Rules]) -> None:
    for name in {name for kind in definition.moves for name in kind.reads} & _RANGES.keys():
        allowed = _RANGES[name]
        values = values_of(definition, name)
        if not all(type(value) is type(allowed[0]) and value in allowed for value in values):
            raise RulesError(f"`{name}` must be {Option(name, None, '', allowed).values}, not {values[-1]!r:.60}")
    for name in ("foundations", "most_moved"):
        if isinstance(getattr(definition, name), Option) and any(name in kind.reads for kind in definition.moves):
            raise RulesError(f"`{name}` cannot be an option")


def _check_dominances(definition: type[Rules]) -> None:
    listed = definition.dominances
    if not isinstance(listed, tuple) or len(listed) > MAX_DOMINANCES:
        raise RulesError(f"`dominances` is a tuple, such as (one,), of up to {MAX_DOMINANCES} functions")
    for one in listed:
        if not isinstance(one, FunctionType) or not hasattr(one, "dominance"):
            called = getattr(one, "__name__", f"{one!r:.60}")
            raise RulesError(
                f"the dominance {called} must be a function under @safe, @needless, @hopeless or @hopeless_start"
            )
        subject = ["card", "source", "target"] if one.dominance in OF_MOVES else ["unseen"]
        _check_parameters(one, one.__name__, ["rules", "table", *subject])


def _check_parameters(function: FunctionType, name: str, wanted: list[str]) -> None:
    try:
        _signature(function).bind(*wanted)
    except TypeError:
        line = f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"
        raise RulesError(f"{line}: `{name}` must take ({', '.join(wanted)})") from None


def _check_combination(definition: type[Rules]) -> None:
    kinds = definition.moves
    shuffler = next(cls for cls in definition.__mro__ if "shuffle" in vars(cls))
    if shuffler is not Rules and getattr(shuffler, "packs", definition.packs) != definition.packs:
        raise RulesError(
            f"it inherits the `shuffle` of {shuffler.__name__}, which has another number of `packs`: "
            "set shuffle = Rules.shuffle, or name one of its own"
        )
    if not hides_cards(definition):
        return
    if goes_by_face(definition):
        _check_no_card_is_named(definition)
    shows_top = definition.stock_face_up or PLAY_STOCK in kinds
    if type(definition.stock_face_up) is not bool:
        raise RulesError("`stock_face_up` is True or False")
    if DRAW in kinds and any(values_of(definition, "shortcuts")) and (shows_top or PAIR in kinds):
        raise RulesError("`shortcuts` cannot go with a face-up stock or with PAIR")
    if RESIGN not in kinds and (TO_CELL in kinds or (DRAW in kinds and 0 in values_of(definition, "passes"))):
        raise RulesError("with cells or unlimited passes, moves can go round for ever: add RESIGN to its `moves`")
    try:
        layout = np.array(definition.layout, float)
    except (TypeError, ValueError):
        layout = np.array([np.nan])
    if layout.size and not (layout.shape == (definition.piles, 2) and ((layout >= 0) & (layout <= MAX_PLACES)).all()):
        raise RulesError(f"`layout` has an (x, y) for each of the {definition.piles} piles, from 0 to {MAX_PLACES}")


def _check_no_card_is_named(definition: type[Rules]) -> None:
    reason = "in a game with copies of a card, or with " + " or ".join(map(repr, RUN_KINDS))
    for kind in definition.moves:
        if kind in CARD_KINDS:
            raise RulesError(f"{kind} names a card, but moves name a pile {reason}")
    if DRAW in definition.moves and (any(values_of(definition, "shortcuts")) or definition.stock_face_up):
        raise RulesError(f"no move plays from the stock, by `shortcuts` or `stock_face_up`, {reason}")


def _check_methods(definition: type[Rules]) -> None:
    """Each method that the engine calls has the right parameters, and there is none that nothing would call."""
    # These mean nothing to the engine in this game, so are the author's to use.
    free_names = set() if hides_cards(definition) else _READ_IF_HIDING | {"the_cell", "the_waste", "hides_cards"}
    if not goes_by_face(definition):
        free_names |= _READ_BY_RUN_MOVES
    expected = members_of(Rules) | {"perfect_score": Rules.score}
    for name, member in members_of(definition).items():
        model = None if name in free_names else expected.get(name)
        if isinstance(model, FunctionType) and isinstance(member, FunctionType):
            _check_parameters(member, name, list(_signature(model).parameters))
        elif isinstance(model, FunctionType) and name != "perfect_score":
            raise RulesError(f"`{name}` must be a plain method")
        if isinstance(member, staticmethod | classmethod | property) and member is not vars(Rules).get(name):
            raise RulesError(f"`{name}` must be a plain method or a constant, not a {type(member).__name__}")
    _check_all_are_called(definition, free_names)


def _check_all_are_called(definition: type[Rules], free_names: set[str]) -> None:
    """A method that nothing would ever call is most likely misspelt, or its kind of move is not listed."""
    called = {"moves", "perfect_score"}
    for kind in definition.moves:
        called.update(kind.asks_for)
    for cls in definition.__mro__:
        for member in vars(cls).values():
            if isinstance(member, FunctionType) and member not in vars(Rules).values():
                called.update(names_used(member.__code__))

    inherited = {name for base in definition.__mro__[1:] for name in vars(base)} - free_names
    for name, member in vars(definition).items():
        if name in called or name.startswith("__"):
            continue
        if goes_by_face(definition) and name in _BY_PILE:
            raise RulesError(f"it defines `{name}`, but its moves name a pile and not a card: {_BY_PILE[name]}")
        if name in ("is_idle", "idle_moves_help") and moves_runs(definition) and not _CAN_BE_IDLE & {*definition.moves}:
            raise RulesError(f"it defines `{name}`, but no move of a run asks that: such a game ends by RESIGN")
        for kind in KINDS:
            if name in kind.asks_for and name not in free_names:
                raise RulesError(f"it defines `{name}`, but its `moves` lack {kind}")
        nearest = difflib.get_close_matches(name, inherited, 1, 0.8)
        if callable(member) and name not in inherited and nearest:
            raise RulesError(f"nothing uses `{name}`: did you mean `{nearest[0]}`?")


def _signature(function: Any) -> inspect.Signature:
    """Without its annotations, which Python 3.14 would evaluate, though they may name what is not imported."""
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return inspect.signature(bare)
