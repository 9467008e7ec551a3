"""Calls from compiled code to a plain Python function.

Numba's `overload` does the same job, but compiles the function again for each set of options that its callers have.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numba
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global


class Callee:
    """A function that is compiled on demand with Numba's `options`, once for each set of argument types."""

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        self._function = function
        self._options = options

    @cached_property
    def dispatcher(self) -> Any:
        return numba.njit(**self._options)(self._function)

    def signature(self, typing: Any, arguments: Any, keywords: Any) -> Any:
        """Compile the function for these types, and return the signature of the call."""
        return types.Dispatcher(self.dispatcher).get_call_type(typing, arguments, keywords)

    def emit(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        """Write the call in LLVM's code, and return its result."""
        call = context.get_function(self.dispatcher.get_overload(signature.args), signature)
        return call(builder, values)


def make_callable(function: Callable[..., Any], body: Callable[..., Any], options: Mapping[str, Any]) -> None:
    """Let compiled code call `function`. What then runs is `body`, which is usually the same function."""
    callee = Callee(body, options)

    class Call(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return callee.signature(self.context, arguments, keywords)

        def get_impl_key(self, signature: Any) -> Any:
            return callee.dispatcher.get_overload(signature.args)

    infer_global(function, types.Function(Call))
