"""The decorators that turn functions into machine code."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any, TypeVar

import numba
from numba.core.compiler_lock import global_compiler_lock

from patience_gym.jit.cache import KernelCache
from patience_gym.jit.calls import make_callable
from patience_gym.jit.fingerprint import note_source
from patience_gym.jit.mistakes import RulesError
from patience_gym.jit.pipeline import KernelCompiler, PartCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Our code never allocates, so it can do without reference counts, which would cost more than the rules do.
_KERNEL_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# The options of a function that kernels call.
OPTIONS = _KERNEL_OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": PartCompiler, "forceinline": True}

# With NUMBA_DISABLE_JIT, a game's class runs as Python. Kernels use processor instructions, so they are still compiled.
RULES_IN_PYTHON = bool(numba.config.DISABLE_JIT)

# While compiling. With Python's own, the garbage collector walks the compiler's objects thousands of times. With
# higher ones, it walks so many at once that other threads stall.
_GC_THRESHOLDS = 20_000, 2, 200


def inlined(function: Function) -> Function:
    """Make a small function callable from compiled code. Each caller gets a copy of it."""
    note_source(function)
    make_callable(function, function, OPTIONS)
    return function


def known_by_type(function: Function) -> Function:
    """Like `inlined`, for a function of a record that reads only the lengths of its fields.

    Given one of its caller's own arguments, it becomes a constant. So the branch that is not taken is never compiled.
    """
    vars(function)["is_known_by_type"] = True
    return inlined(function)


def compiled(function: Function) -> Function:
    """Like `inlined`, for a function that is too large to copy into every caller."""
    note_source(function)
    make_callable(function, function, OPTIONS | {"forceinline": False})
    return function


def kernel(function: Any, part: str | None = None) -> Callable[..., Any]:
    """Make an entry point from Python. It is compiled at its first call, cached on disk, and releases the GIL.

    Args:
        function: It may close over modules, such as a game's rules, and is then cached for each choice of them.
        part: What the notice of compiling calls it. The `title` of such a module is added.
    """
    note_source(function)
    function.title = part or function.__name__
    for cell in function.__closure__ or ():
        if isinstance(cell.cell_contents, ModuleType) and hasattr(cell.cell_contents, "title"):
            function.title += f" of {cell.cell_contents.title}"
            break
    with _compiling():
        dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_KERNEL_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    dispatcher._compile_for_args = partial(_compile, dispatcher._compile_for_args)
    return dispatcher


def kernel_of(part: str) -> Callable[[Any], Callable[..., Any]]:
    """`kernel` as a decorator that takes its `part`."""
    return partial(kernel, part=part)


def cache_of(compiled_kernel: Any) -> KernelCache:
    """The files of a kernel that has been called."""
    return compiled_kernel._cache


def _compile(compile_for: Callable[..., Any], *arguments: Any) -> Any:
    try:
        with _compiling():
            return compile_for(*arguments)
    except RulesError as error:
        raise RulesError(*error.args) from None  # the user has no use for Numba's frames


@contextmanager
def _compiling() -> Iterator[None]:
    """Switch Numba on, and run the garbage collector seldom."""
    with global_compiler_lock:
        was_disabled = numba.config.DISABLE_JIT
        thresholds = gc.get_threshold()
        numba.config.DISABLE_JIT = False
        gc.set_threshold(*_GC_THRESHOLDS)
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = was_disabled
            gc.set_threshold(*thresholds)
