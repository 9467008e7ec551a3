"""From a game's class to the functions that kernels call."""

from functools import cache
from pkgutil import resolve_name
from types import FunctionType, ModuleType
from typing import Any, cast

import numpy as np

from patience_gym.jit.classes import Translator, expose, signed
from patience_gym.jit.compiler import inlined
from patience_gym.jit.fingerprint import fingerprint
from patience_gym.jit.mistakes import refuse
from patience_gym.position import Position
from patience_gym.rules import facts, masks
from patience_gym.rules.base import CLAIMS, Rules, members_of, options_of
from patience_gym.rules.constants import constants
from patience_gym.rules.contract import must_return
from patience_gym.rules.lineage import claimed, rule_sheet
from patience_gym.rules.moves import KINDS, PLAY_STOCK, Move, extra_places, list_moves
from patience_gym.rules.reasons import objection
from patience_gym.rules.record import NONE, Record
from patience_gym.rules.roles import CompiledRules
from patience_gym.rules.table import METHODS, Table


@cache
def derive(definition: type[Rules], tuned: bool = True) -> CompiledRules:
    """With `tuned`, the hand-written functions that the class names take the place of the derived ones."""
    actions, suits = list(list_moves(definition.moves, definition.piles)), claimed(definition, "suits")
    extras, label = extra_places(definition.moves), _expose(definition)
    tuning = claimed(definition, "tuned") if tuned else None
    rules = ModuleType(label + "_tuned" * bool(tuning))
    members = vars(rules) | {"PILE_FACTS": facts.PILE_FACTS} | _functions(definition, actions, label)
    if tuning:
        members |= {name: value for name, value in vars(resolve_name(tuning)).items() if not name.startswith("__")}
    alike = claimed(definition, "piles_alike")
    vars(rules).update(members | constants(definition.piles, extras, actions, options_of(definition), alike, suits))
    vars(rules).update(
        owner=f"{definition.__module__}.{definition.__qualname__} {tuning}",  # its cache files replace older ones
        label=label,
        STOCK_FACE_UP=PLAY_STOCK in definition.moves,
        SUITS_MATTER=suits != "ignored",
        RULE_SHEET=rule_sheet(definition),
        shuffle=resolve_name(definition.shuffle),
    )
    return cast(CompiledRules, rules)


@cache
def _expose(definition: type[Rules]) -> str:
    label = f"{definition.__name__}_{fingerprint(definition, *(claimed(definition, claim) for claim in CLAIMS))}"
    translate = Translator(definition, label, set(METHODS), must_return).function
    members, options = members_of(definition), options_of(definition)
    methods = {name: translate(member) for name, member in members.items() if isinstance(member, FunctionType)}
    properties = {option.name: _reader(index, option.default) for index, option in enumerate(options)}
    values = {name: getattr(definition(), name) for name in members.keys() - methods - properties.keys()}
    readers = {name: translate(reader) for name, reader in properties.items()}
    expose(definition, label, ("_record",), values, methods, readers)
    return label


def _reader(index: int, default: object) -> Any:
    def flag(rules: Rules) -> bool:
        return rules._record.options[index] != 0

    def number(rules: Rules) -> int:
        return signed(rules._record.options[index])

    reader = flag if isinstance(default, bool) else number
    reader.__qualname__ = f"option{index}"
    return reader


def _functions(definition: Any, actions: list[Move], label: str) -> dict[str, Any]:
    """Numba drops a branch on a closure's constant, so a game compiles only the kinds of move that it has."""
    kinds, piles, end = [move.kind for move in actions], definition.piles, len(actions) - 1
    places, face_up = piles + len(extra_places(kinds)), PLAY_STOCK in kinds
    discards, shifts, long_shifts, reserves, releases, builds, stock_plays, deals = (kind in kinds for kind in KINDS)
    first = tuple(kinds.index(kind) if kind in kinds else 0 for kind in KINDS)
    numbers = [(KINDS.index(kind), source or 0, target or 0, count) for kind, source, target, count in actions[:-1]]
    details, perfect_varies = np.array(numbers, np.int8), callable(definition.perfect_score)

    checks_positions = claimed(definition, "can_arise") is not Rules.can_arise

    def lay_out(record: Record) -> None:
        definition(record).lay_out(Table(record, piles, places, face_up, False, 0))

    def mark_legal(record: Record, mask: np.ndarray) -> bool:
        rules, table, progress = definition(record), Table(record, piles, places, face_up, True, 0), False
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

    def play(record: Record, move: int) -> None:
        rules, table = definition(record), Table(record, piles, places, face_up, False, 0)
        kind, source, target = details[move, 0], signed(details[move, 1]), signed(details[move, 2])
        if discards and kind == 0:
            rules.discard(table, source)
        if shifts and kind == 1:
            rules.shift(table, source, target)
        if long_shifts and kind == 2:
            rules.shift_many(table, source, target, signed(details[move, 3]))
        if reserves and kind == 3:
            rules.reserve(table, source)
        if releases and kind == 4:
            rules.release(table, target)
        if builds and kind == 5:
            rules.build(table, source)
        if stock_plays and kind == 6:
            rules.play_stock(table, target)
        if deals and kind == 7:
            rules.deal(table)
        record.score = count_score(record)

    def count_score(record: Record) -> int:
        score = definition(record).score(Table(record, piles, places, face_up, True, 0))
        if not 0 <= score <= 255:
            refuse(0, "a game's score is from 0 to 255, but its `score` method gave %lld", score + 0)
        return score

    def perfect_score(record: Record) -> int:
        if perfect_varies:
            return definition(record).perfect_score(Table(record, piles, places, face_up, True, 0))
        return definition(record).perfect_score

    def can_arise(record: Record) -> bool:
        for place in range(piles, places):
            if record.under[record.top[place]] != NONE:
                return False
        if checks_positions:
            return definition(record).can_arise(Table(record, piles, places, face_up, True, 0)) != 0
        return True

    def write_pile_facts(record: Record, pile: int, out: np.ndarray) -> None:
        facts.write_facts(record, places, pile, out)

    def check_position(position: Position) -> None:
        for place, cards in zip(extra_places(kinds), position.piles[piles:], strict=True):
            if len(cards) > 1:
                raise ValueError(f"the {place} holds one card, not {len(cards)}")
        if checks_positions and (reason := objection(definition, {}, position, "can_arise")):
            raise ValueError(f"this position cannot arise in {definition.id}. {reason}")

    functions = {"check_position": check_position}
    for function in (lay_out, mark_legal, play, count_score, perfect_score, can_arise, write_pile_facts):
        function.__qualname__ = f"{label}.{function.__name__}"
        functions[function.__name__] = inlined(function)  # type: ignore[assignment]
    return functions
