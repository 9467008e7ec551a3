"""From a game's class to the functions that kernels call."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, cast

import numpy as np

from patience_gym.jit.compiler import RULES_IN_PYTHON, inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.fingerprint import fingerprint
from patience_gym.jit.mistakes import RulesError, refuse
from patience_gym.jit.translation import Translation
from patience_gym.rules import facts
from patience_gym.rules.base import CLAIMS, Rules, members_of, options_of, places_of
from patience_gym.rules.bookkeeping import bookkeeping_for
from patience_gym.rules.card_moves import find_movable
from patience_gym.rules.constants import constants
from patience_gym.rules.contract import must_return
from patience_gym.rules.debugging import calling_python
from patience_gym.rules.dispatch import chain
from patience_gym.rules.dominances import as_methods, judging_functions, unmet_precondition
from patience_gym.rules.inheritance import claimed, rule_sheet
from patience_gym.rules.kinds import RESIGN, list_actions
from patience_gym.rules.pile_moves import any_marked
from patience_gym.rules.places import names_cards, relations_of
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.reasons import check_position
from patience_gym.rules.record import Record, has_resigned
from patience_gym.rules.relations import Relations
from patience_gym.rules.table import METHODS

_PLACES = "the_reserve", "the_cell", "the_waste", "the_foundation"
_ASKED_FOR = *(name for name in members_of(Rules) if name != "dominances"), "piles", "moves", "perfect_score"
_latest: dict[type[Rules], tuple[Translation, str]] = {}  # of each class, with a digest of all that it says
_functions: dict[tuple[type[Rules], str], dict[str, Callable[..., Any]]] = {}
_modules: dict[tuple[type[Rules], str, bool], CompiledRules] = {}


def derive(definition: type[Rules], tuned: bool = True) -> CompiledRules:
    """The class as it is now. With `tuned`, the functions that it names take the place of the derived ones."""
    key = definition, _read(definition)[1], tuned
    if key not in _modules:
        _modules[key] = _build(definition, key[1], claimed(definition, "tuned") if tuned else None)
    return _modules[key]


def is_current(definition: type[Rules], rules: CompiledRules) -> bool:
    """Whether `derive` would give these, with no edit since to the class or to anything that it uses."""
    translation, label = _latest[definition]
    return translation.is_current and _modules.get((definition, label, True)) is rules


def translate(definition: type[Rules]) -> Translation:
    return _read(definition)[0]


def plain_functions(definition: type[Rules]) -> dict[str, Callable[..., Any]]:
    """Called from Python, these run the class itself. Kernels get its translation."""
    translation, label = _read(definition)
    if (definition, label) not in _functions:
        _functions[definition, label] = _derive_functions(definition, translation.expose(("_record",)), label)
    return _functions[definition, label]


def _read(definition: type[Rules]) -> tuple[Translation, str]:
    if definition not in _latest or not _latest[definition][0].is_current:
        options = options_of(definition)
        members = members_of(definition) | {
            name: getattr(definition(), name) for name in _PLACES if isinstance(getattr(definition, name), property)
        }
        members |= {option.name: property(_reader(index, option.default)) for index, option in enumerate(options)}
        dominances = _dominances_in_force(definition, relations_of(definition))
        judges = as_methods(dominances) if dominances else {}
        returns = partial(must_return, by_card=names_cards(definition))
        translation = Translation(definition, members | judges, (*_ASKED_FOR, *judges), METHODS, returns)
        claims = [claimed(definition, claim) for claim in CLAIMS if claim != "dominances"]
        claims = [*(getattr(claim, "__name__", claim) for claim in claims), *(one.dominance for one in dominances)]
        said = translation.label, tuple(definition.moves), options, claims, definition.shuffle, rule_sheet(definition)
        _latest[definition] = translation, f"{definition.__name__}_{fingerprint(*said, RULES_IN_PYTHON)}"
    return _latest[definition]


def _dominances_in_force(definition: type[Rules], relations: Relations) -> tuple[Any, ...]:
    listed = claimed(definition, "dominances")
    return tuple(one for one in listed if not unmet_precondition(one, definition, relations))


def _build(definition: type[Rules], label: str, tuning: str | None) -> CompiledRules:
    relations, suits, alike = relations_of(definition), claimed(definition, "suits"), claimed(definition, "piles_alike")
    actions = list_actions(definition.moves, relations)
    sizes = constants(definition.piles, places_of(definition), actions, options_of(definition), alike, suits, relations)
    tuned = vars(resolve_name(tuning)) if tuning else {}
    if "write_pile_facts" in tuned and not claimed(definition, "pile_facts"):
        raise RulesError(
            f"{definition.__name__}: `tuned` only makes a game quicker, but {tuning} describes its piles too. "
            f'Add pile_facts = "{tuning}" or, for the usual facts, tuned = None'
        )
    members = {
        **plain_functions(definition),
        "check_position": partial(check_position, definition, relations, tuned.get("explain_position")),
        **{name: value for name, value in tuned.items() if not name.startswith("__")},
        **sizes,
        **_pile_facts(definition, sizes["PLACES"]),
        "STOCK_FACE_UP": relations.stock_face_up,
        "SUITS_MATTER": suits != "ignored",
        "DOMINANCES": _dominances_in_force(definition, relations),
        "RULE_SHEET": rule_sheet(definition),
        "shuffle": _shuffle(definition),
    }
    if "play" in tuned:  # which keeps the score as it goes
        members |= {"move_cards": tuned["play"], "keep_score": _leave_score}
    elif "count_score" in tuned:
        members = _with_play(members, f"{label}_tuned")
    if RULES_IN_PYTHON:
        name = f"{definition.__module__}.{definition.__qualname__}.{label}"
        members |= calling_python(plain_functions(definition), name, sizes["RECORD"], len(actions))
    owner = f"{definition.__module__}.{definition.__qualname__} {tuning} {RULES_IN_PYTHON}"
    return _as_module(f"{label}_tuned" if tuning else label, definition.__name__, owner, members)


def _pile_facts(definition: type[Rules], places: int) -> dict[str, Any]:
    home = claimed(definition, "pile_facts")
    if home is None:
        return {"PILE_FACTS": facts.PILE_FACTS, "write_pile_facts": facts.usual_facts(places)}
    own = resolve_name(home)
    return {"PILE_FACTS": tuple(own.PILE_FACTS), "write_pile_facts": own.write_pile_facts}


def _shuffle(definition: type[Rules]) -> Any:
    """The class names a compiled function of the table and the random state, or one that makes that from the class."""
    named = resolve_name(definition.shuffle)
    code = getattr(named, "py_func", named).__code__
    return named(definition) if code.co_argcount == 1 else named


@inlined
def _leave_score(table: Record) -> None:
    pass


def _as_module(name: str, title: str, owner: str, members: dict[str, Any]) -> CompiledRules:
    """Cache files replace older ones of the same `owner`, and the notice of compiling gives the `title`."""
    rules = ModuleType(name)

    def attach(description: Any, tables: Any) -> ModuleType:
        return rules

    attach.__qualname__ = f"{name}.attach"
    vars(rules).update(members, owner=owner, title=title, attach=inlined(attach))
    return cast(CompiledRules, rules)


def _reader(index: int, default: object) -> Any:
    def flag(rules: Rules) -> bool:
        return rules._record.options[index] != 0

    def number(rules: Rules) -> int:
        return signed(rules._record.options[index])

    reader = flag if isinstance(default, bool) else number
    reader.__qualname__ = f"option{index}"
    return reader


def _derive_functions(definition: type[Rules], game: Any, label: str) -> dict[str, Any]:
    """Numba drops a branch on a closure's constant, so a game compiles only what it uses."""
    relations, by_card = relations_of(definition), names_cards(definition)
    extended = relations.hides_cards
    actions = list_actions(definition.moves, relations)
    end, resigns = len(actions) - 1, RESIGN in definition.moves
    resign = [action.kind for action in actions].index(RESIGN) if resigns else end
    mark_all, play_any = chain(actions, relations, label)
    table_of, reveal, _, is_possible = bookkeeping = bookkeeping_for(definition, game, relations)
    perfect_varies = callable(definition.perfect_score)
    checks_positions = claimed(definition, "can_arise") is not Rules.can_arise

    def lay_out(table: Record) -> None:
        game(table).lay_out(table_of(table, False))
        if extended:
            reveal(table)

    def mark_legal(record: Record, mask: np.ndarray) -> bool:
        rules, table = game(record), table_of(record, True)
        if by_card:
            for action in range(end):
                mask[action] = 0
            progress = mark_all(rules, table, mask, find_movable(rules, table, relations))
            goes_on = (progress or any_marked(mask, end)) and not has_resigned(record)
            if resigns:
                mask[resign] = goes_on and not progress
        else:
            goes_on = mark_all(rules, table, mask, 0) or (any_marked(mask, end) and rules.idle_moves_help(table) != 0)
        return goes_on and not rules.ends_early(table)

    def move_cards(record: Record, move: int) -> None:
        play_any(game(record), table_of(record, False), move)
        if extended:
            reveal(record)

    def count_score(table: Record) -> int:
        score = signed(game(table).score(table_of(table, True)))
        if not 0 <= score <= 255:
            refuse(0, "a game's score is from 0 to 255, but its `score` method gave %lld", score)
        return score

    def perfect_score(table: Record) -> int:
        if perfect_varies:
            return signed(game(table).perfect_score(table_of(table, True)))
        return game(table).perfect_score

    def can_arise(record: Record) -> bool:
        if checks_positions:
            return is_possible(record) and game(record).can_arise(table_of(record, True)) != 0
        return is_possible(record)

    functions: Any = lay_out, mark_legal, move_cards, count_score, perfect_score, can_arise
    functions += (*judging_functions(game, table_of, _dominances_in_force(definition, relations), actions, relations),)
    for function in (*functions, *bookkeeping):
        function.__qualname__ = f"{label}.{function.__name__}"
        inlined(function)
    return _with_play({function.__name__: function for function in (*functions, reveal)}, label)


def _with_play(functions: dict[str, Any], label: str) -> dict[str, Any]:
    move_cards, count_score = functions["move_cards"], functions["count_score"]

    def keep_score(record: Record) -> None:
        record.score = count_score(record)

    def play(record: Record, move: int) -> None:
        move_cards(record, move)
        keep_score(record)

    play.__qualname__, keep_score.__qualname__ = f"{label}.play", f"{label}.keep_score"
    return functions | {"play": inlined(play), "keep_score": inlined(keep_score)}
