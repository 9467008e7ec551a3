"""What a class says to no effect: a constant that nothing reads, or a dominance that does not hold for it."""

import difflib
import warnings
from types import FunctionType

import numpy as np

from patience_gym.jit.mistakes import RulesError
from patience_gym.rules.asking import hides_cards, relations_of, turns_cards_down
from patience_gym.rules.base import CLAIMS, Option, Rules, members_of
from patience_gym.rules.bytecode import attributes_read
from patience_gym.rules.derived import translate
from patience_gym.rules.dominances import unmet_precondition
from patience_gym.rules.inheritance import claimed
from patience_gym.rules.kinds import KINDS

_OF_EVERY_GAME = (
    "id",
    "title",
    "headline",
    "piles",
    "moves",
    "perfect_score",
    "packs",
    "pack_suits",
    "shuffle",
    "hides_cards",
    *CLAIMS,
)
_READ_IF_HIDING = "layout", "stock_face_up"
_NOTES = "author", "authors", "description", "license", "name", "notes", "source", "url", "version"
_HARMLESS = "decks=1", "jokers=0"
_ADVICE = {
    "decks n_packs n_decks num_packs num_decks": "set `packs`",
    "n_suits num_suits": "set `pack_suits`",
    "cards jokers ranks cards_per_suit deck_size pack_size": (
        "a game has one or two `packs` of 52 cards; `lay_out` can discard some"
    ),
    "redeals max_redeals rounds max_rounds max_passes": "set `passes`, with DRAW among the `moves`",
    "draw draws draw_count deal_size turn": "set `cards_drawn`, with DRAW among the `moves`",
    "free_cells freecells reserves n_cells num_cells": "set `cells`, with TO_CELL among the `moves`",
    "n_foundations num_foundations": "set `foundations`, with TO_FOUNDATION among the `moves`",
    "columns tableau n_piles num_piles": "set `piles`",
    "waste has_waste stock has_stock": "the stock is what `lay_out` leaves, and DRAW among the `moves` adds a waste",
    "face_down hidden down": "`lay_out` deals those, with table.deal_face_down",
    "wrap wraps wraparound aces_high ace_high base_rank": "say that in the rule that compares ranks",
    "max_steps step_limit max_moves": "the step limit is gym.make's max_episode_steps",
    " ".join(_READ_IF_HIDING): "it is read only with moves that name cards, or with hides_cards = True",
}


def refuse_unread_constants(definition: type[Rules]) -> None:
    """A name in capitals, or with a leading underscore, is the author's own, and is left alone."""
    read = _names_read(definition)
    for name, value in _own_members(definition).items():
        is_for_the_engine = name.islower() and not name.startswith("_") and name not in _NOTES and not callable(value)
        # A shuffle of the author's own reads an option by its index.
        may_be_shuffles = isinstance(value, Option) and not definition.shuffle.startswith("patience_gym.")
        if is_for_the_engine and name not in read and not may_be_shuffles and f"{name}={value}" not in _HARMLESS:
            advice = _advice_on(name, read)
            members = members_of(definition).items()
            numbers = ", ".join(own for own, member in members if own in read and isinstance(member, Option | int))
            raise RulesError(f"{definition.__name__}: nothing reads `{name}`: {advice} (its rules read {numbers})")
        fixes_option = any(isinstance(vars(base).get(name), Option) for base in definition.__mro__[1:])
        if fixes_option and not isinstance(value, Option | int | np.integer | np.bool_):
            raise RulesError(f"{definition.__name__}: `{name}` is True, False or a whole number, not {value!r:.60}")
    if vars(definition).get("hides_cards") is False and turns_cards_down(definition):
        raise RulesError(
            f"{definition.__name__}: hides_cards = False turns no card up: have `lay_out` use table.deal for them all"
        )


def warn_of_unused_dominances(definition: type[Rules]) -> None:
    relations = relations_of(definition)
    for one in claimed(definition, "dominances"):
        if precondition := unmet_precondition(one, definition, relations):
            warnings.warn(
                f"{definition.id}: searches do without the dominance {one.__name__}, which assumes that {precondition}",
                stacklevel=3,
            )


def _own_members(definition: type[Rules]) -> dict[str, object]:
    """With those of any plain class that it mixes in. A base game's may be there for its other subclasses."""
    mixins = [base for base in definition.__bases__ if not issubclass(base, Rules)]
    return {name: value for cls in (*mixins, definition) for name, value in vars(cls).items()}


def _names_read(definition: type[Rules]) -> set[str]:
    """By the engine, by the class's methods and all that they call, and by the code round the class."""
    members = [member for cls in definition.__mro__ for member in vars(cls).values()]
    methods = [member for member in members if isinstance(member, FunctionType) and member not in vars(Rules).values()]
    helpers = [function for function in translate(definition).originals if function not in vars(Rules).values()]
    by_rules = {
        name
        for function in {*methods, *helpers}
        for holder, name in attributes_read(function.__code__)
        if holder != "table"
    }
    places = (name for name, member in vars(Rules).items() if isinstance(member, property))
    by_kinds = (name for kind in definition.moves for name in kind.reads)
    by_table = _READ_IF_HIDING if hides_cards(definition) else ()
    return {*_OF_EVERY_GAME, *places, *by_kinds, *by_table, *by_rules, *definition.__read_by_author__}


def _advice_on(name: str, read: set[str]) -> str:
    for kind in KINDS:
        if name in kind.reads:
            return f"its `moves` lack {kind}"
    for names, advice in _ADVICE.items():
        if name in names.split():
            return advice
    if nearest := difflib.get_close_matches(name, read, 1, 0.8):
        return f"did you mean `{nearest[0]}`?"
    return f"use it in a rule or, if it is only a note, call it `_{name}`"
