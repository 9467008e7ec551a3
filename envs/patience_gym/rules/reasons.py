"""Why a game's rules say no, in their own words."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

from patience_gym.position import Position
from patience_gym.rules.asking import relations_of
from patience_gym.rules.base import Rules, places_of
from patience_gym.rules.bookkeeping import blank_record, bookkeeping_for
from patience_gym.rules.inheritance import claimed
from patience_gym.rules.kinds import DRAW, RESIGN
from patience_gym.rules.positions import write_position
from patience_gym.rules.record import record_at
from patience_gym.rules.relations import Relations
from patience_gym.rules.table import Table


@contextmanager
def at_position(
    definition: type[Rules], relations: Relations, options: Mapping[str, Any], position: Position
) -> Iterator[tuple[Any, Any]]:
    """The class and its table, to be asked as plain Python."""
    records = blank_record(definition, relations, options)
    write_position(records[0], position)
    record = record_at(records.dtype, records.ctypes.data)
    bookkeeping = bookkeeping_for(definition, definition, relations)
    bookkeeping.reveal(record)
    yield definition(record), bookkeeping.table_of(record, True)


def check_position(
    definition: type[Rules],
    relations: Relations,
    explain: Callable[[Position], str] | None,
    position: Position,
    options: Mapping[str, Any] | None = None,
) -> None:
    extras, piles, extended = places_of(definition), definition.piles, relations.hides_cards
    for place, cards in zip(extras, position.piles[piles:], strict=True):
        if len(cards) > 1 and (place in ("reserve", "cell") or not extended):
            raise ValueError(f"{'a' if place == 'cell' else 'the'} {place} holds one card, not {len(cards)}")
    if any(position.down[piles:]):
        raise ValueError("only the piles can have face-down cards")
    if position.resigned and RESIGN not in definition.moves:
        raise ValueError(f"{definition.id} has no move `resign`")
    with at_position(definition, relations, options or {}, position) as (rules, table):
        passes = rules.passes if DRAW in definition.moves else 1
        if position.passes >= max(passes, 1):
            limit = f"has {passes} at most" if passes else "does not count them, since there is no limit"
            raise ValueError(f"passes cannot be {position.passes}: {definition.id} {limit}")
        cells = [cards for place, cards in zip(extras, position.piles[piles:], strict=True) if place == "cell"]
        if cells and any(cells[rules.cells :]):
            raise ValueError(f"with cells={rules.cells}, only the first {rules.cells} of the cells can hold a card")
        checks = claimed(definition, "can_arise") is not Rules.can_arise
        if checks and (reason := refusal_of(rules, "can_arise", table)):
            raise ValueError(
                explain(position) if explain else f"this position cannot arise in {definition.id}. {reason}"
            )


def objection(
    definition: type[Rules], options: Mapping[str, Any], position: Position, question: str, *arguments: int
) -> str | None:
    with at_position(definition, relations_of(definition), options, position) as (rules, table):
        return refusal_of(rules, question, table, *arguments)


def docstring_of(rules: Rules, name: str) -> str:
    return " ".join((inspect.getdoc(getattr(rules, name)) or "").split())


def refusal_of(rules: Rules, question: str, *arguments: Table | int) -> str | None:
    """Ask a `can_` method. If it says no, give the docstring of the innermost one that did."""
    ask = partial(getattr(rules, question), *arguments)
    if ask():
        return None

    members = [member for cls in type(rules).__mro__ for name, member in vars(cls).items() if name.startswith("can_")]
    wordings = {member.__code__: member.__doc__ for member in members if inspect.isfunction(member)}
    refused: list[str] = []

    def watch(frame: FrameType, event: str, answer: Any) -> None:
        if frame.f_code in wordings and (event == "call" or (event == "return" and answer)):
            refused.clear()
        elif event == "return" and (wording := wordings.get(frame.f_code)):
            refused.append(" ".join(wording.split()))

    watching = sys.getprofile()
    sys.setprofile(watch)
    try:
        ask()
    finally:
        sys.setprofile(watching)
    return refused[0] if refused else f"The rule {question} forbids it."
