"""Functions whose body is chosen while compiling."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from numba import types
from numba.extending import overload

from patience_gym.jit.calls import make_callable
from patience_gym.jit.compiler import OPTIONS
from patience_gym.jit.fingerprint import note_source

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled_as(body: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorate a function that Python calls too. Compiled code runs `body`, which may use processor instructions."""

    def decorate(function: Function) -> Function:
        note_source(function)
        make_callable(function, body, OPTIONS)
        return function

    return decorate


def by_field(field: str, body: Callable[..., Any], inline: bool = True) -> Callable[[Function], Function]:
    """`body` takes a function's place if its first argument is a record with this field, or has one as its `RECORD`."""

    def decorate(function: Function) -> Any:
        @wraps(function)
        def either(first: Any, *rest: Any) -> Any:
            has_field = first.RECORD[field].itemsize if hasattr(first, "RECORD") else len(getattr(first, field))
            return (body if has_field else function)(first, *rest)

        note_source(body)
        note_source(function)
        note_source(either)
        choose = overload(either, jit_options=OPTIONS | {"forceinline": inline}, strict=False)
        choose(lambda *given: body if _length_of(field, given[0]) else function)
        return either

    return decorate


def _length_of(field: str, kind: Any) -> int:
    if isinstance(kind, types.Module):
        return kind.pymod.RECORD[field].itemsize
    return (kind if isinstance(kind, types.Record) else kind.fields["RECORD"].dtype).typeof(field).nitems


def extended_as(body: Callable[..., Any], inline: bool = True) -> Callable[[Function], Function]:
    return by_field("down", body, inline)
