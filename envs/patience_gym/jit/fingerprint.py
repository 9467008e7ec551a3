"""A digest of all that decides a function's machine code.

It is taken from the objects in memory, which are what Numba compiles. So a file that is edited after its import
cannot lend its digest to the old code, and a function typed into a notebook has one too.
"""

import dataclasses
import enum
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}  # Numba's cache checks its own version
_PLAIN = bool, int, float, complex, str, bytes, range, slice, np.generic, np.dtype, type(None)
# This package affects machine code by registering things with Numba, so following a function's names would miss it.
_OWN_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def note_source(function: Any) -> None:
    """Make a function's whole file count in its digest, since the file may register things with Numba.

    Call this at import, before the file can be edited.
    """
    function.source_digest = ""
    with suppress(OSError):  # it may have no file
        function.source_digest = hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).hexdigest()


def is_from_library(value: Any) -> bool:
    """Whether a module, class or function belongs to Python, NumPy or Numba."""
    home = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return str(home).partition(".")[0] in _LIBRARIES


def fingerprint(*values: Any) -> str:
    """Sixteen hexadecimal digits that depend on the values and all that they use, and are the same in any process."""
    digest = hashlib.sha256(_OWN_SOURCE)
    seen: dict[int, tuple[int, Any]] = {}  # by id, each object's number, and the object so that it stays alive
    waiting = list(values)
    while waiting:
        value = waiting.pop()
        if isinstance(value, _PLAIN) and not isinstance(value, enum.Enum):
            digest.update(f"{value!r};".encode())
        elif id(value) in seen:
            digest.update(b"@%d;" % seen[id(value)][0])
        else:
            if not isinstance(value, tuple | CodeType):  # whether equal constants are shared varies by process
                seen[id(value)] = len(seen), value
            parts = list(_parts(value))
            digest.update(f"{type(value).__name__}[{len(parts)}]".encode())
            waiting += parts
    return digest.hexdigest()[:16]


def names_used(code: CodeType) -> list[str]:
    """The global and attribute names in some code, and in all that is nested in it."""
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += names_used(constant)
    return list(dict.fromkeys(names))


def _parts(value: Any) -> Iterator[Any]:
    """The values that an object's digest is made from."""
    if isinstance(value, np.ndarray):
        yield from (value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
    elif isinstance(value, tuple | list):
        yield from getattr(value, "_fields", ())
        yield from value
    elif isinstance(value, frozenset | set):
        yield from sorted(map(repr, value))
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, value.co_varnames)
        yield from (value.co_argcount, value.co_freevars)
    elif isinstance(value, enum.EnumType):
        members: Any = value.__members__
        yield from (value.__name__, value.__bases__)
        yield from ((name, member.value) for name, member in members.items())
    elif isinstance(value, enum.Enum):
        yield from (type(value), value.value)
    elif isinstance(value, FunctionType | type | ModuleType) and is_from_library(value):
        yield value.__name__
    elif isinstance(value, FunctionType):
        yield from (value.__code__, value.__defaults__, getattr(value, "source_digest", None))
        yield from (cell.cell_contents for cell in value.__closure__ or ())
        yield from _globals_used(value.__globals__, names_used(value.__code__), set())
    elif isinstance(value, type) and not issubclass(value, BaseException):
        yield from (value.__name__, value.__bases__, *_members(value))
    elif isinstance(value, ModuleType):
        yield from _members(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        yield from (type(value), *vars(value).values())
    else:  # a wrapper counts for the function inside it, and anything else only for its name
        wrapped = ("py_func", "_defn", "fget", "__wrapped__", "__name__", "value")
        yield from (getattr(value, name) for name in wrapped if hasattr(value, name))


def _members(holder: type | ModuleType) -> Iterator[Any]:
    for name, member in sorted(vars(holder).items()):
        if not name.startswith("__"):
            yield from (name, member.__name__ if isinstance(member, ModuleType) else member)


def _globals_used(scope: dict[str, Any], names: list[str], entered: set[int]) -> Iterator[Any]:
    """The values of these names. A module counts only for those of its attributes that are among the names."""
    for value in [scope[name] for name in names if name in scope]:
        if not isinstance(value, ModuleType) or is_from_library(value):
            yield value
        elif id(value) not in entered:
            entered.add(id(value))
            yield from _globals_used(vars(value), names, entered)
