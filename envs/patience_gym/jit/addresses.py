"""Calls whose target is not compiled in: by address, or back into Python."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

PYTHON_FUNCTIONS: dict[str, Callable[[int, int], int]] = {}


@intrinsic
def address_of(typing: Any, function: Any, arguments: Any) -> Any:
    """The address of a function's machine code, for arguments of the same types as the items of this tuple."""
    call = function.get_call_type(typing, tuple(arguments), {})

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        kinds = tuple(arguments)
        name = builder.module.get_unique_name("by_address")
        entry = ir.Function(builder.module, convention.get_function_type(types.int64, kinds), name)
        entry.linkage = "internal"
        convention.decorate_function(entry, [f"argument{index}" for index in range(len(kinds))], kinds, noalias=True)
        inner = ir.IRBuilder(entry.append_basic_block("entry"))
        given = zip(convention.decode_arguments(inner, kinds, entry), kinds, call.args, strict=True)
        result = context.get_function(function, call)(inner, [context.cast(inner, *one) for one in given])
        if call.return_type == types.none:
            convention.return_value(inner, ir.IntType(64)(0))
        else:
            convention.return_value(inner, context.cast(inner, result, call.return_type, types.int64))
        return builder.ptrtoint(entry, cgutils.intp_t)

    return types.intp(function, arguments), emit


@intrinsic
def call_at(typing: Any, address: Any, arguments: Any) -> Any:
    """Call what `address_of` gave, with a tuple of the same types. The result is an int64, and errors propagate."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        kinds = tuple(arguments)
        entry = builder.inttoptr(values[0], convention.get_function_type(types.int64, kinds).as_pointer())
        items = cgutils.unpack_tuple(builder, values[1])
        status, result = convention.call_function(builder, entry, types.int64, kinds, items)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(address, arguments), emit


def _call(name: str, address: int, number: int) -> int:
    return int(PYTHON_FUNCTIONS[name](address, number) or 0)


@intrinsic(prefer_literal=True)
def call_python(typing: Any, name: Any, record: Any, number: Any) -> Any:
    """Call `PYTHON_FUNCTIONS[name]` with a record's address and a number. The name must be a constant."""
    if not isinstance(name, types.StringLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        given = [python.unserialize(python.serialize_object(value)) for value in (_call, name.literal_value)]
        given += map(python.long_from_longlong, (builder.ptrtoint(values[1], cgutils.intp_t), values[2]))
        answer = python.call_function_objargs(given[0], given[1:])
        for one in given:
            python.decref(one)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        result = python.long_as_longlong(answer)
        python.decref(answer)
        python.gil_release(lock)
        return result

    return types.int64(name, record, types.int64), emit
