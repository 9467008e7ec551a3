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
    """The address of machine code that takes a tuple like this one's items, and gives the result as an int64."""
    call = function.get_call_type(typing, tuple(arguments), {})

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, tuple(arguments)
        name = builder.module.get_unique_name("by_address")
        entry = ir.Function(builder.module, convention.get_function_type(types.int64, kinds), name)
        entry.linkage = "internal"
        convention.decorate_function(entry, [f"argument{index}" for index in range(len(kinds))], kinds, noalias=True)
        inner = ir.IRBuilder(entry.append_basic_block("entry"))
        given = zip(convention.decode_arguments(inner, kinds, entry), kinds, call.args, strict=True)
        result = context.get_function(function, call)(inner, [context.cast(inner, *one) for one in given])
        is_void = call.return_type == types.none
        convention.return_value(
            inner, ir.IntType(64)(0) if is_void else context.cast(inner, result, call.return_type, types.int64)
        )
        return builder.ptrtoint(entry, cgutils.intp_t)

    return types.intp(function, arguments), emit


@intrinsic
def call_at(typing: Any, address: Any, arguments: Any) -> Any:
    """The items must be of the types that `address_of` was given. An error passes on to the caller."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, tuple(arguments)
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
    """Call the one of `PYTHON_FUNCTIONS` with this constant name, on a record's address and a number."""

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

    return (types.int64(name, record, types.int64), emit) if isinstance(name, types.StringLiteral) else None
