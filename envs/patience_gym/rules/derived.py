"""From a game's class to the functions that kernels call."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from patience_gym.jit.compiler import RULES_IN_PYTHON, inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.fingerprint import fingerprint
from patience_gym.jit.mistakes import refuse
from patience_gym.jit.translation import Translation
from patience_gym.position import Position
from patience_gym.rules import facts, masks
from patience_gym.rules.base import CLAIMS, Rules, members_of, options_of
from patience_gym.rules.constants import constants
from patience_gym.rules.contract import must_return
from patience_gym.rules.debugging import calling_python
from patience_gym.rules.lineage import claimed, rule_sheet
from patience_gym.rules.modules import as_module, playing_at_once
from patience_gym.rules.moves import KINDS, PLAY_STOCK, extra_places, list_moves
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.reasons import objection
from patience_gym.rules.record import NONE, Record
from patience_gym.rules.table import METHODS, Table

_ASKED_FOR = *members_of(Rules), "piles", "moves", "perfect_score"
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
            name: getattr(definition(), name) for name in ("the_reserve", "the_foundation")
        }
        members |= {option.name: property(_reader(index, option.default)) for index, option in enumerate(options)}
        translation = Translation(definition, members, _ASKED_FOR, METHODS, must_return)
        claims = [getattr(claim, "__name__", claim) for claim in map(partial(claimed, definition), CLAIMS)]
        said = translation.label, tuple(definition.moves), options, claims, definition.shuffle, rule_sheet(definition)
        _latest[definition] = translation, f"{definition.__name__}_{fingerprint(*said, RULES_IN_PYTHON)}"
    return _latest[definition]


def _build(definition: type[Rules], label: str, tuning: str | None) -> CompiledRules:
    actions, suits = list(list_moves(definition.moves, definition.piles)), claimed(definition, "suits")
    extras, alike = extra_places(definition.moves), claimed(definition, "piles_alike")
    sizes = constants(definition.piles, extras, actions, options_of(definition), alike, suits)
    tuned = vars(resolve_name(tuning)) if tuning else {}
    members = {
        **plain_functions(definition),
        "write_pile_facts": facts.usual_facts(sizes["PILES"]),
        "check_position": partial(_check_position, definition, tuned.get("explain_position")),
        **{name: value for name, value in tuned.items() if not name.startswith("__")},
        **sizes,
        "PILE_FACTS": tuple(tuned.get("PILE_FACTS", facts.PILE_FACTS)),
        "STOCK_FACE_UP": PLAY_STOCK in definition.moves,
        "SUITS_MATTER": suits != "ignored",
        "RULE_SHEET": rule_sheet(definition),
        "shuffle": resolve_name(definition.shuffle),
    }
    if "play" in tuned:
        members |= playing_at_once(members["play"])
    elif "count_score" in tuned:
        members = _with_play(members, f"{label}_tuned")
    if RULES_IN_PYTHON:
        name = f"{definition.__module__}.{definition.__qualname__}.{label}"
        members |= calling_python(plain_functions(definition), name, sizes["TABLE"], len(actions))
    owner = f"{definition.__module__}.{definition.__qualname__} {tuning} {RULES_IN_PYTHON}"
    return as_module(label + "_tuned" * bool(tuning), definition.__name__, owner, members)


def _check_position(definition: type[Rules], explain: Callable[[Position], str] | None, position: Position) -> None:
    for place, cards in zip(extra_places(definition.moves), position.piles[definition.piles :], strict=True):
        if len(cards) > 1:
            raise ValueError(f"the {place} holds one card, not {len(cards)}")
    checks = claimed(definition, "can_arise") is not Rules.can_arise
    if checks and (reason := objection(definition, {}, position, "can_arise")):
        raise ValueError(explain(position) if explain else f"this position cannot arise in {definition.id}. {reason}")


def _reader(index: int, default: object) -> Any:
    def flag(rules: Rules) -> bool:
        return rules._record.options[index] != 0

    def number(rules: Rules) -> int:
        return signed(rules._record.options[index])

    reader = flag if isinstance(default, bool) else number
    reader.__qualname__ = f"option{index}"
    return reader


def _derive_functions(definition: type[Rules], game: Any, label: str) -> dict[str, Any]:
    """Numba drops a branch on a closure's constant, so a game compiles only the kinds of move that it has."""
    actions = list(list_moves(definition.moves, definition.piles))
    kinds, piles, end = [move.kind for move in actions], definition.piles, len(actions) - 1
    places, face_up = piles + len(extra_places(kinds)), PLAY_STOCK in kinds
    discards, shifts, long_shifts, reserves, releases, builds, stock_plays, deals = (kind in kinds for kind in KINDS)
    first = tuple(kinds.index(kind) if kind in kinds else 0 for kind in KINDS)
    after = tuple(start + kinds.count(kind) for start, kind in zip(first, KINDS, strict=True))
    sources, targets, counts = np.array([[number or 0 for number in move[1:]] for move in actions], np.uint8).T.copy()
    perfect_varies = callable(definition.perfect_score)
    checks_positions = claimed(definition, "can_arise") is not Rules.can_arise

    def lay_out(table: Record) -> None:
        game(table).lay_out(Table(table, piles, places, face_up, False, 0))

    def mark_legal(record: Record, mask: np.ndarray) -> bool:
        rules, table, progress = game(record), Table(record, piles, places, face_up, True, 0), False
        if discards:
            progress |= masks.mark_discards(rules, table, mask[first[0] :])
        if shifts:
            progress |= masks.mark_shifts(rules, table, mask[first[1] :])
        if long_shifts:
            progress |= masks.mark_long_shifts(rules, table, mask[first[2] :])
        if reserves:
            progress |= masks.mark_reserves(rules, table, mask[first[3] :])
        if releases:
            progress |= masks.mark_releases(rules, table, mask[first[4] :])
        if builds:
            progress |= masks.mark_builds(rules, table, mask[first[5] :])
        if stock_plays:
            progress |= masks.mark_stock_plays(rules, table, mask[first[6] :])
        if deals:
            mask[first[7]] = table.stock > 0 and rules.can_deal(table) != 0
            progress |= mask[first[7]] != 0
        goes_on = progress or (masks.any_marked(mask, end) and rules.idle_moves_help(table) != 0)
        return goes_on and not rules.ends_early(table)

    def move_cards(record: Record, move: int) -> None:
        rules, table = game(record), Table(record, piles, places, face_up, False, 0)
        source, target = signed(sources[move]), signed(targets[move])
        if discards and first[0] <= move < after[0]:
            rules.discard(table, source)
        if shifts and first[1] <= move < after[1]:
            rules.shift(table, source, target)
        if long_shifts and first[2] <= move < after[2]:
            rules.shift_many(table, source, target, signed(counts[move]))
        if reserves and first[3] <= move < after[3]:
            rules.reserve(table, source)
        if releases and first[4] <= move < after[4]:
            rules.release(table, target)
        if builds and first[5] <= move < after[5]:
            rules.build(table, source)
        if stock_plays and first[6] <= move < after[6]:
            rules.play_stock(table, target)
        if deals and first[7] <= move < after[7]:
            rules.deal(table)

    def count_score(table: Record) -> int:
        score = signed(game(table).score(Table(table, piles, places, face_up, True, 0)))
        if not 0 <= score <= 255:
            refuse(0, "a game's score is from 0 to 255, but its `score` method gave %lld", score)
        return score

    def perfect_score(table: Record) -> int:
        if perfect_varies:
            return signed(game(table).perfect_score(Table(table, piles, places, face_up, True, 0)))
        return game(table).perfect_score

    def can_arise(record: Record) -> bool:
        for place in range(piles, places):
            if record.under[record.top[place]] != NONE:
                return False
        if checks_positions:
            return game(record).can_arise(Table(record, piles, places, face_up, True, 0)) != 0
        return True

    functions: Any = lay_out, mark_legal, move_cards, count_score, perfect_score, can_arise
    for function in functions:
        function.__qualname__ = f"{label}.{function.__name__}"
    return _with_play({function.__name__: inlined(function) for function in functions}, label)


def _with_play(functions: dict[str, Any], label: str) -> dict[str, Any]:
    move_cards, count_score = functions["move_cards"], functions["count_score"]

    def keep_score(record: Record) -> None:
        record.score = count_score(record)

    def play(record: Record, move: int) -> None:
        move_cards(record, move)
        keep_score(record)

    play.__qualname__, keep_score.__qualname__ = f"{label}.play", f"{label}.keep_score"
    return functions | {"play": inlined(play), "keep_score": inlined(keep_score)}
