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

_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}  # known by their versions
_PLAIN = bool, int, float, complex, str, bytes, range, slice, np.generic, np.dtype, type(None)
# This package reaches machine code by registering with Numba, which no function's names lead to.
_OWN_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def note_source(function: Any) -> None:
    """Call this at import. It covers what the function's file tells Numba on the side, such as overloads."""
    function.source_digest = ""
    with suppress(OSError):  # it may have no file
        function.source_digest = hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).hexdigest()


def is_from_library(value: Any) -> bool:
    home = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return str(home).partition(".")[0] in _LIBRARIES


def fingerprint(*values: Any) -> str:
    digest, seen = hashlib.sha256(_OWN_SOURCE), dict[int, tuple[int, Any]]()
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
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in names_used(constant)]
    return list(dict.fromkeys([*code.co_names, *inner]))


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray):
        yield from (value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
    elif isinstance(value, tuple | list):
        yield from (*getattr(value, "_fields", ()), *value)
    elif isinstance(value, frozenset | set):
        yield from sorted(map(repr, value))
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, value.co_varnames)
        yield from (value.co_argcount, value.co_freevars)
    elif isinstance(value, enum.EnumType):
        yield from (value.__name__, value.__bases__, *((name, one.value) for name, one in value.__members__.items()))  # type: ignore[var-annotated]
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
    else:  # what wraps a function, and the names of the rest, which compiled code cannot look into
        wrapped = ("py_func", "_defn", "fget", "__wrapped__", "__name__", "value")
        yield from (getattr(value, name) for name in wrapped if hasattr(value, name))


def _members(holder: type | ModuleType) -> Iterator[Any]:
    for name, member in sorted(vars(holder).items()):
        if not name.startswith("__"):
            yield from (name, member.__name__ if isinstance(member, ModuleType) else member)


def _globals_used(scope: dict[str, Any], names: list[str], entered: set[int]) -> Iterator[Any]:
    """A module counts only for those of its attributes that the function could be naming."""
    for value in [scope[name] for name in names if name in scope]:
        if not isinstance(value, ModuleType) or is_from_library(value):
            yield value
        elif id(value) not in entered:
            entered.add(id(value))
            yield from _globals_used(vars(value), names, entered)
