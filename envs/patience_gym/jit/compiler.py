"""How functions become machine code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from patience_gym.jit.cache import KernelCache
from patience_gym.jit.fingerprint import note_source
from patience_gym.jit.linking import LinkedOnly
from patience_gym.jit.mistakes import RulesError

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code never allocates, so it can do without reference counts: they cost more than the rules.
_KERNEL_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
OPTIONS = _KERNEL_OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": LinkedOnly}  # of what kernels call

# With NUMBA_DISABLE_JIT, a game's class runs as Python. Kernels use processor instructions, so are still compiled.
RULES_IN_PYTHON = bool(numba.config.DISABLE_JIT)


def inlined(function: Function) -> Function:
    """Make a small function callable from kernels, which each get a copy of it."""
    note_source(function)
    return register_jitable(forceinline=True, **OPTIONS)(function)


def compiled(function: Function) -> Function:
    """Like `inlined`, for a function too large to copy into every caller."""
    note_source(function)
    return register_jitable(**OPTIONS)(function)


def kernel(function: Any, part: str | None = None) -> Callable[..., Any]:
    """Compile an entry point from Python: serial, free of the GIL, and cached on disk if possible.

    A kernel that closes over modules, such as a game's rules, has cache files of its own for each choice of them.
    """
    note_source(function)
    with _compiling():
        dispatcher = numba.njit(nogil=True, **_KERNEL_OPTIONS)(function)
    dispatcher._cache = KernelCache(function, part or function.__name__)
    dispatcher._compile_for_args = partial(_compile, dispatcher._compile_for_args)
    return dispatcher


def kernel_of(part: str) -> Callable[[Any], Callable[..., Any]]:
    """`kernel`, with the words by which the notice of compiling names it."""
    return partial(kernel, part=part)


def _compile(compile_for: Callable[..., Any], *given: Any) -> Any:
    try:
        with _compiling():
            return compile_for(*given)
    except RulesError as error:
        raise RulesError(*error.args) from None  # without Numba's frames


@contextmanager
def _compiling() -> Iterator[None]:
    with global_compiler_lock:
        disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = disabled
