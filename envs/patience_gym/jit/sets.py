"""Sets of bits, for rules that run both as Python and as machine code. `bits.py` has the instructions."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import lower_builtin, type_callable

from patience_gym.jit import bits
from patience_gym.jit.calls import make_callable
from patience_gym.jit.compiler import OPTIONS, Function
from patience_gym.jit.fingerprint import note_source

_ROOM = types.Array(types.int64, 1, "C")
_LENGTH = 104


def compiled_as(body: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorate a function that Python calls too. Compiled code runs `body`, which may use processor instructions."""

    def decorate(function: Function) -> Function:
        note_source(function)
        make_callable(function, body, OPTIONS)
        return function

    return decorate


def _lowest(members: int) -> int:
    return bits.lowest(members)


def _highest(members: int) -> int:
    return bits.highest(members)


def _count(members: int) -> int:
    return bits.count(members)


def _where_32(values: Any, wanted: int) -> int:
    return bits.matches(values, 0, wanted) | bits.matches(values[16:], 0, wanted) << 16


def _count_equal(values: Any, wanted: int) -> int:
    return bits.count(bits.members_equal(values, wanted))


@compiled_as(_lowest)
def lowest(members: int) -> int:
    """The smallest member, or 64 for the empty set."""
    return (int(members) & -int(members)).bit_length() - 1 if members else 64


@compiled_as(_highest)
def highest(members: int) -> int:
    """The largest member, or -1 for the empty set."""
    return int(members).bit_length() - 1


@compiled_as(_count)
def count(members: int) -> int:
    """How many members a set has."""
    return int(members).bit_count()


@compiled_as(_where_32)
def where_32(values: Any, wanted: int) -> int:
    """The set of the indices below 32 at which the byte is `wanted`."""
    return sum(1 << index for index, value in enumerate(bytes(values)[:32]) if value == wanted)


@compiled_as(bits.members_equal)
def where_52(values: Any, wanted: int) -> int:
    """The set of the indices below 52 at which the byte is `wanted`."""
    return sum(1 << index for index, value in enumerate(bytes(values)[:52]) if value == wanted)


@compiled_as(_count_equal)
def count_equal(values: Any, wanted: int) -> int:
    """How many of the first 52 bytes are `wanted`."""
    return bytes(values)[:52].count(wanted)


def make_room() -> Any:
    """An array with an integer for each card or place. In compiled code it is unfilled and on the stack."""
    return [0] * _LENGTH


type_callable(make_room)(lambda context: lambda: _ROOM)
lower_builtin(make_room)(lambda context, builder, call, values: bits.emit_scratch(context, builder, _ROOM, _LENGTH))
note_source(make_room)
