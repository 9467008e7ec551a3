"""How functions become machine code."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

from patience_gym.jit.cache import KernelCache
from patience_gym.jit.fingerprint import note_source
from patience_gym.jit.linking import LinkedOnly
from patience_gym.jit.mistakes import without_numbas_frames

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code never allocates, so it can do without reference counts: they cost more than the rules.
_KERNEL_OPTIONS = {"_nrt": False, "error_model": "numpy"}
OPTIONS = _KERNEL_OPTIONS | {"pipeline_class": LinkedOnly}  # of what kernels call


def inlined(function: Function) -> Function:
    """Make a small function callable from kernels, which each get a copy of it."""
    note_source(function)
    return register_jitable(forceinline=True, **OPTIONS)(function)


def compiled(function: Function) -> Function:
    """Like `inlined`, for a function too large to copy into every caller."""
    note_source(function)
    return register_jitable(**OPTIONS)(function)


def kernel(function: Any) -> Callable[..., Any]:
    """Compile an entry point from Python: serial, free of the GIL, and cached on disk if possible.

    A kernel that closes over modules, such as a game's rules, has cache files of its own for each choice of them.
    """
    note_source(function)
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_KERNEL_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    dispatcher._compile_for_args = without_numbas_frames(dispatcher._compile_for_args)
    return dispatcher
