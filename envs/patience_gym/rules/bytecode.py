"""Which of a class's constants are read, by its rules or by the code that defines it."""

import dis
import inspect
import traceback
from collections.abc import Iterator
from itertools import pairwise
from types import CodeType

from patience_gym.jit.source import codes_in


def attributes_read(code: CodeType) -> Iterator[tuple[object, str]]:
    """Each `holder.name` in this code, and in the code that is nested in it."""
    for part in codes_in(code):
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        for before, step in pairwise(steps):
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                # From Python 3.13, one instruction can load two variables.
                holder = before.argval[-1] if "_LOAD_FAST" in before.opname else before.argval
                yield holder, step.argval


def names_read_by_author(cls: type) -> set[str]:
    """Those in its body, as in `piles = 3 * rows`, and those beside it, as in `Mine.rows`.

    Call this while the class is being made, since Python keeps no code of its body.
    """
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    callers = (frame for frame in frames if frame.f_globals.get("__name__") == cls.__module__)
    author = next((frame.f_code for frame in callers if frame.f_code.co_name != "__init_subclass__"), None)
    if author is None:
        return set()
    bodies = [code for code in codes_in(author) if code.co_name == cls.__name__]
    in_body = {step.argval for body in bodies for step in dis.get_instructions(body) if step.opname == "LOAD_NAME"}
    holders = cls.__name__, "rules", "game"  # a helper may be defined only after the class
    return in_body | {name for holder, name in attributes_read(author) if holder in holders}
