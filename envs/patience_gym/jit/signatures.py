"""Typing each kind of call once. Numba tries dozens of templates for every operator, in every round of inference."""

from copy import copy
from functools import cache, partial
from typing import Any

from numba import types

_signatures: dict[Any, Any] = {}


def remembering(typing: Any) -> Any:
    """Return a copy of a typing context that remembers. The original is shared with users' own Numba code."""
    own = copy(typing)
    own.resolve_function_type = partial(_resolve_call, typing)
    own.resolve_value_type = partial(_resolve_value, typing)
    return own


def _resolve_call(typing: Any, function: Any, arguments: Any, keywords: Any) -> Any:
    if not isinstance(function, types.Function | types.BoundFunction):
        return typing.resolve_function_type(function, arguments, keywords)
    key = function, tuple(arguments), tuple(keywords.items())
    if key not in _signatures:
        _signatures[key] = typing.resolve_function_type(function, arguments, keywords)
    return _signatures[key]


def _resolve_value(typing: Any, value: Any) -> Any:
    kind = typing.resolve_value_type(value)
    is_operator = isinstance(kind, types.Function) and getattr(value, "__module__", None) == "_operator"
    return _operator(typing, kind) if is_operator else kind


class _Operator(types.Function):
    """Lowering asks an operator's type for each signature again, without going through the context."""

    resolve: Any

    def get_call_type(self, typing: Any, arguments: Any, keywords: Any) -> Any:
        return self.resolve(arguments, keywords)


@cache
def _operator(typing: Any, function: Any) -> _Operator:
    own = _Operator(function.templates)
    own.resolve = partial(_resolve_call, typing, function)
    own._impl_keys = function._impl_keys
    return own
