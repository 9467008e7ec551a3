"""How functions become machine code, and how that code is cached without ever going stale."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code never allocates, so it can do without reference counts: they cost more than the rules.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_compiled_modules: set[str] = set()
_kernels: set[Callable[..., Any]] = set()


def inlined(function: Function) -> Function:
    """Make a small function callable from kernels, which each get a copy of it."""
    _compiled_modules.add(function.__module__)
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def compiled(function: Function) -> Function:
    """Like `inlined`, for a function too large to copy into every caller."""
    _compiled_modules.add(function.__module__)
    return register_jitable(**_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an entry point from Python: serial, free of the GIL, and cached on disk if possible.

    A kernel may close over modules, such as a game's rules, and over nothing else. Numba's cache
    key is stable for a module, but not for a function.
    """
    _compiled_modules.add(function.__module__)
    _kernels.add(function)
    closed_over = [cell.cell_contents for cell in function.__closure__ or ()]
    # Numba names cache files after the function, and watches that function's own file only.
    function.__qualname__ = f"{function.__name__}_{_fingerprint([sys.modules[function.__module__], *closed_over])}"
    try:
        return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(nogil=True, **_OPTIONS)(function)


def _fingerprint(modules: list[ModuleType]) -> str:
    """Digest the source and constants of these modules and of all compiled code that they import."""
    digest = hashlib.sha256()
    for module in modules:  # grows as imports are found
        digest.update(module.__name__.encode() + _source(module))
        for name, value in vars(module).items():
            if name.isupper() and isinstance(value, np.ndarray):
                digest.update(value.tobytes())
            elif name.isupper() and isinstance(value, int | float | np.generic | np.dtype):
                digest.update(repr(value).encode())
            elif isinstance(value, FunctionType | ModuleType):
                home = value.__module__ if isinstance(value, FunctionType) else value.__name__
                if home in _compiled_modules and sys.modules[home] not in modules:
                    modules.append(sys.modules[home])
    return digest.hexdigest()[:16]


@cache
def _source(module: ModuleType) -> bytes:
    return Path(str(module.__file__)).read_bytes()


class _CompileNotice(event.Listener):
    """Explains the pause before the first compile of a process. Cache hits raise no event."""

    told = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.told and compiling.data["dispatcher"].py_func in _kernels:
            self.told = True
            print("patience-gym: compiling to machine code, which later runs reuse ...", file=sys.stderr)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
