"""Linking. Each function is kept apart until a kernel needs it, and only the whole kernel becomes machine code.

Numba would link, optimise and assemble each function with all that it calls, and then again in each of its callers.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary


class PartLibrary(JITCodeLibrary):
    """The code of one function that only compiled code calls."""

    code: binding.ModuleRef
    _final_module: binding.ModuleRef

    def finalize(self) -> None:
        """Load no code, but only the variable through which the function finds Python's objects, as `print` must."""
        self.code = self._final_module
        variables = [str(variable) for variable in self.code.global_variables if "NumbaEnv" in variable.name]
        self._final_module = binding.parse_assembly("\n".join(variables))
        self._finalize_final_module()

    def _get_module_for_linking(self) -> binding.ModuleRef:
        """Only a caller that Numba compiles in its own way asks for this, such as a user's `numba.njit` function."""
        module = self.code.clone()
        _link_callees(module, self)
        for function in _definitions(module):
            if function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        return module


class KernelLibrary(JITCodeLibrary):
    """The code of a kernel, with a private copy of all that it calls."""

    def finalize(self) -> None:
        entry_points = {function.name for function in _definitions(self._final_module)}
        _link_callees(self._final_module, self)
        for function in _definitions(self._final_module):
            if function.name not in entry_points:
                function.linkage = "internal"  # LLVM may then drop its unused arguments, and its callers' error checks
        self._linking_libraries: list[Any] = []
        super().finalize()


def _definitions(module: binding.ModuleRef) -> list[binding.ValueRef]:
    return [function for function in module.functions if not function.is_declaration]


def _link_callees(module: binding.ModuleRef, library: Any) -> None:
    """Link in, once each, all the functions that a library calls directly or through others."""
    callees: dict[Any, None] = {}
    waiting = list(library._linking_libraries)
    while waiting:
        callee = waiting.pop()
        if isinstance(callee, PartLibrary) and callee not in callees:
            module.link_in(callee.code, preserve=True)
            waiting += callee._linking_libraries
        callees[callee] = None
    for callee in callees:  # Numba's own come last, since LLVM takes from them only what is already called
        if not isinstance(callee, PartLibrary):
            module.link_in(callee._get_module_for_linking(), preserve=True)
