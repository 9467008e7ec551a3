"""`int`, `float` and `range` as Python has them. With Numba's, an array's byte would stay unsigned."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.extending import lower_builtin, type_callable

from patience_gym.jit.fingerprint import note_source

WHOLE_NUMBERS = types.Integer, types.Boolean, types.IntEnumMember


def signed(number: Any) -> int:
    """A whole number of any type, as a signed 64-bit integer. A float is refused, as it is in an index."""
    return int(number) if isinstance(number, np.bool_) else operator.index(number)


def _whole(number: Any) -> int:
    return int(number)


def _real(number: Any) -> float:
    return float(number)


def _signed_range(*numbers: Any) -> range:
    return range(*numbers)


def _convert_to(result: Any, function: Any, taken: tuple[Any, ...]) -> None:
    """Compile `function` as a cast to the type `result`, from any of the types `taken`."""

    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda number: result if isinstance(number, taken) else None

    @lower_builtin(function, types.Any)
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return context.cast(builder, values[0], call.args[0], result)


_convert_to(types.int64, signed, WHOLE_NUMBERS)
_convert_to(types.int64, _whole, (*WHOLE_NUMBERS, types.Float))
_convert_to(types.float64, _real, (*WHOLE_NUMBERS, types.Float))


@type_callable(_signed_range)
def _type_range(context: Any) -> Any:
    def typer(first: Any, second: Any = None, step: Any = None) -> Any:
        given = [number for number in (first, second, step) if number is not None]
        return types.RangeType(types.int64) if all(isinstance(number, WHOLE_NUMBERS) for number in given) else None

    return typer


@lower_builtin(_signed_range, types.VarArg(types.Any))
def _lower_range(context: Any, builder: Any, call: Any, values: Any) -> Any:
    numbers = [context.cast(builder, *one, types.int64) for one in zip(values, call.args, strict=True)]
    signature = call.return_type(*[types.int64 for _ in numbers])
    return context.get_function(range, signature)(builder, numbers)


IN_PLACE_OF = {int: _whole, float: _real, range: _signed_range}
note_source(signed)  # so that rules which call it get this very function, and not a translation
