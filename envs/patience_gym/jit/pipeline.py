"""The passes that compile our functions: Numba's own, without the work that such code does not need."""

from functools import partial
from types import CodeType
from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.compiler import Compiler, DefaultPassBuilder, Flags

from patience_gym.jit.folding import FoldKnownByType
from patience_gym.jit.linking import KernelLibrary, PartLibrary
from patience_gym.jit.lowering import LeanContext
from patience_gym.jit.notice import notice_of_compiling
from patience_gym.jit.signatures import remembering

# These serve code that allocates, and Numba's reports. `IRLegalization` marks where references are to be released.
_NEEDLESS = [
    untyped_passes.WithLifting,
    typed_passes.NopythonRewrites,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
]


class _Flags(Flags):
    """Numba looks its flags up for every template that it tries, and would list all their defaults each time."""

    def __hash__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and self._values == other._values


class PartCompiler(Compiler):
    """Compiles a function that only compiled code calls."""

    library_class: Any = PartLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.flags = _Flags(self.state.flags)
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        passes = DefaultPassBuilder.define_nopython_pipeline(state)
        passes.add_pass_after(FoldKnownByType, untyped_passes.IRProcessing)
        passes.finalize()
        if state.flags.nrt or state.func_id.is_generator:  # a game's own methods may allocate
            return [passes]

        needless = _NEEDLESS.copy()
        if not any(isinstance(constant, CodeType) for constant in state.func_id.code.co_consts):
            needless.append(untyped_passes.InlineClosureLikes)
        passes.passes = [(step, title) for step, title in passes.passes if step not in needless]
        passes.finalize()
        passes._runPass = partial(_run_pass, passes)

        state.typingctx = remembering(state.typingctx)
        state.targetctx = state.targetctx.subtarget(__class__=LeanContext, typing_context=state.typingctx)
        return [passes]


class KernelCompiler(PartCompiler):
    """Compiles an entry point from Python, and tells the user why they are waiting."""

    library_class = KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        with notice_of_compiling(function.title):
            return super().compile_extra(function)


def _run_pass(passes: Any, index: int, step: Any, state: Any) -> None:
    """Numba would also time the pass, and spell out every argument's type for its listeners."""
    step.analysis = passes._analysis
    step.run_pass(state)
