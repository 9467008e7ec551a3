"""Asking a game's class about a position, as plain Python, and finding which of its methods says no."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import Any

from patience_gym.position import Position
from patience_gym.rules.base import Rules, pack_of, places_of
from patience_gym.rules.bookkeeping import blank_record, bookkeeping_for
from patience_gym.rules.inheritance import claimed
from patience_gym.rules.kinds import DRAW, RESIGN
from patience_gym.rules.positions import write_position
from patience_gym.rules.record import record_at
from patience_gym.rules.relations import Relations


@contextmanager
def at_position(
    definition: type[Rules], relations: Relations, options: Mapping[str, Any], position: Position
) -> Iterator[tuple[Any, Any]]:
    """Give an instance of the class and its locked `Table`. Their memory lasts only as long as the `with` block."""
    records = blank_record(definition, relations, options)
    write_position(records[0], position, pack_of(definition))
    record = record_at(records.dtype, records.ctypes.data)
    bookkeeping = bookkeeping_for(definition, definition, relations)
    bookkeeping.reveal(record)
    yield definition(record), bookkeeping.table_of(record, True)


def objection(question: Any, *arguments: Any) -> str | None:
    """Ask one of a game's `can_` methods, and return None if it says yes.

    If it says no, return the docstring of the innermost `can_` method that said no, since that is the most exact.
    """
    if question(*arguments):
        return None

    docstrings = {
        member.__code__: member.__doc__
        for cls in type(question.__self__).__mro__
        for name, member in vars(cls).items()
        if name.startswith("can_") and inspect.isfunction(member)
    }
    refusals: list[str] = []  # of the methods that have said no, one after another, with nothing asked in between

    def watch(frame: FrameType, event: str, answer: Any) -> None:
        if frame.f_code not in docstrings:
            return
        if event == "call" or (event == "return" and answer):
            refusals.clear()
        elif event == "return" and (docstring := docstrings[frame.f_code]):
            refusals.append(one_line(docstring))

    profiler = sys.getprofile()
    sys.setprofile(watch)
    try:
        question(*arguments)
    finally:
        sys.setprofile(profiler)
    return refusals[0] if refusals else f"The rule {question.__name__} forbids it."


def one_line(docstring: str | None) -> str:
    return " ".join((docstring or "").split())


def check_position(
    definition: type[Rules],
    relations: Relations,
    explain: Callable[[Position], str] | None,
    position: Position,
    options: Mapping[str, Any] | None = None,
) -> None:
    """Raise a `ValueError` if a position cannot arise in a game.

    `explain` gives the reason in place of the docstring of `can_arise`, if the game has such a function.
    """
    if any(position.down[definition.piles :]):
        raise ValueError("only the piles can have face-down cards")
    if position.resigned and RESIGN not in definition.moves:
        raise ValueError(f"{definition.id} has no move `resign`")

    with at_position(definition, relations, options or {}, position) as (rules, table):
        for place, group in enumerate(places_of(definition), definition.piles):
            cards = len(position.piles[place])
            if cards > 1 and place < table._first_stack:
                article = "a" if group == "cell" else "the"
                raise ValueError(f"{article} {group} holds one card, not {cards}")
            if cards and group == "cell" and place >= rules.the_cell + rules.cells:
                raise ValueError(f"with cells={rules.cells}, only the first {rules.cells} of the cells can hold a card")

        passes = rules.passes if DRAW in definition.moves else 1
        if position.passes >= max(passes, 1):
            limit = f"has {passes} at most" if passes else "does not count them, since there is no limit"
            raise ValueError(f"passes cannot be {position.passes}: {definition.id} {limit}")

        if claimed(definition, "can_arise") is not Rules.can_arise and (reason := objection(rules.can_arise, table)):
            raise ValueError(
                explain(position) if explain else f"this position cannot arise in {definition.id}. {reason}"
            )
