"""Why a game's rules say no, in their own words."""

import inspect
import sys
from collections.abc import Mapping
from functools import partial
from types import FrameType
from typing import Any

import numpy as np

from patience_gym.position import Position
from patience_gym.rules.base import Rules, options_of
from patience_gym.rules.moves import PLAY_STOCK, extra_places
from patience_gym.rules.record import record_at, record_type, write_position
from patience_gym.rules.table import Table


def objection(
    definition: type[Rules], options: Mapping[str, Any], position: Position, question: str, *arguments: int
) -> str | None:
    """Ask a `can_` method, as plain Python. If it says no, give the docstring of the innermost one that did."""
    places, own = definition.piles + len(extra_places(definition.moves)), options_of(definition)
    tables = np.zeros(1, record_type(places, len(own)))
    tables["options"][0, : len(own)] = [options.get(option.name, option.default) for option in own]
    write_position(tables[0], position)
    record = record_at(tables.dtype, tables.ctypes.data)
    table = Table(record, definition.piles, places, PLAY_STOCK in definition.moves, True)
    ask = partial(getattr(definition(record), question), table, *arguments)
    if ask():
        return None

    members = [member for cls in definition.__mro__ for name, member in vars(cls).items() if name.startswith("can_")]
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
