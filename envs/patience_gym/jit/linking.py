"""Compiling a function that only kernels call."""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):
    """A kernel optimises its own copy of all that it calls. Numba would do so again at every level on the way up."""

    _final_module: binding.ModuleRef

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Load no code, but only the variables through which it finds Python's objects, as `print` must."""
        code = self._final_module
        variables = [str(variable) for variable in code.global_variables if "NumbaEnv" in variable.name]
        self._final_module = binding.parse_assembly("\n".join(variables))
        super()._finalize_final_module()
        self._final_module = code


class LinkedOnly(Compiler):
    def __init__(self, typing: Any, target: Any, library: None, *rest: Any) -> None:
        super().__init__(typing, target, _Library(target.codegen(), "linked only"), *rest)
