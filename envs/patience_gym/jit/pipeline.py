"""The passes that compile our functions: Numba's own, without the work that such code does not need."""

from copy import copy
from functools import partial
from types import CodeType
from typing import Any

from numba import types
from numba.core import typed_passes, untyped_passes
from numba.core.compiler import Compiler, DefaultPassBuilder

from patience_gym.jit.linking import KernelLibrary, PartLibrary
from patience_gym.jit.notice import notice_of_compiling

# These serve code that allocates, and Numba's reports. `IRLegalization` marks where references are to be released.
_NEEDLESS = [
    untyped_passes.WithLifting,
    typed_passes.NopythonRewrites,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
]
_call_signatures: dict[Any, Any] = {}


class PartCompiler(Compiler):
    """Compiles a function that only compiled code calls."""

    library_class: Any = PartLibrary

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        passes = DefaultPassBuilder.define_nopython_pipeline(state)
        if state.flags.nrt or state.func_id.is_generator:  # a game's own methods may allocate
            return [passes]

        needless = _NEEDLESS.copy()
        if not any(isinstance(constant, CodeType) for constant in state.func_id.code.co_consts):
            needless.append(untyped_passes.InlineClosureLikes)
        passes.passes = [(step, title) for step, title in passes.passes if step not in needless]
        passes.finalize()

        # The typing context is shared with users' own Numba code, so only a copy of it is changed.
        typing = state.typingctx
        state.typingctx = copy(typing)
        state.typingctx.resolve_function_type = partial(_resolve_call_once, typing)
        return [passes]


class KernelCompiler(PartCompiler):
    """Compiles an entry point from Python, and tells the user why they are waiting."""

    library_class = KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        with notice_of_compiling(function.title):
            return super().compile_extra(function)


def _resolve_call_once(typing: Any, function: Any, arguments: Any, keywords: Any) -> Any:
    """Numba would try dozens of templates for every operator, in every round of type inference."""
    if not isinstance(function, types.Function | types.BoundFunction):
        return typing.resolve_function_type(function, arguments, keywords)
    key = function, tuple(arguments), tuple(keywords.items())
    if key not in _call_signatures:
        _call_signatures[key] = typing.resolve_function_type(function, arguments, keywords)
    return _call_signatures[key]
