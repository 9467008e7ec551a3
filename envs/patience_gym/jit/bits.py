"""Processor instructions that Numba does not expose, for sets of bits and short runs of bytes.

All are portable LLVM, can be called from compiled code only, and check no bounds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from patience_gym.jit.compiler import inlined

# Observations keep to 256-bit vectors: wider ones lower some processors' clocks, which slows Python between steps too.
_FLOATS = ir.VectorType(ir.FloatType(), 8)
_WORD = ir.IntType(64)


@intrinsic
def count(typing: Any, members: Any) -> Any:
    """How many members a set has."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), emit


@intrinsic
def lowest(typing: Any, members: Any) -> Any:
    """The smallest member, or 64 for the empty set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic
def highest(typing: Any, members: Any) -> Any:
    """The largest member, or -1 for the empty set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sub(_WORD(63), builder.ctlz(values[0], cgutils.false_bit))

    return types.int64(types.int64), emit


@intrinsic
def nth(typing: Any, members: Any, n: Any) -> Any:
    """The member that has n smaller ones."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if "+bmi2" not in context.codegen().magic_tuple()[2]:
            return context.compile_internal(builder, _nth_by_loop, signature, values)
        deposit_type = ir.FunctionType(_WORD, [_WORD, _WORD])
        deposit = cgutils.get_or_insert_function(builder.module, deposit_type, "llvm.x86.bmi.pdep.64")
        only_nth = builder.call(deposit, [builder.shl(_WORD(1), values[1]), values[0]])
        return builder.cttz(only_nth, cgutils.false_bit)

    return types.int64(types.int64, types.int64), emit


def _nth_by_loop(members: int, n: int) -> int:
    for _ in range(n):
        members &= members - 1
    return lowest(members)


@intrinsic
def matches(typing: Any, values: Any, ignored: Any, wanted: Any) -> Any:
    """Which of an array's first 16 bytes equal `wanted`, leaving the `ignored` bits out of account."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        loaded = _load(context, builder, values, given[0], _WORD(0))
        kept = builder.and_(loaded, _everywhere(builder, builder.not_(given[1])))
        equal = builder.icmp_unsigned("==", kept, _everywhere(builder, given[2]))
        return builder.zext(builder.bitcast(equal, ir.IntType(16)), _WORD)

    return types.int64(values, types.uint8, types.uint8), emit


@intrinsic
def copy_bytes(typing: Any, source: Any, start: Any, target: Any, to: Any, length: Any) -> Any:
    """`target[to : to + length] = source[start : start + length]`, for arrays with items of one size."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        reading = _address(context, builder, source, values[0], values[1])
        writing = _address(context, builder, target, values[2], values[3])
        cgutils.raw_memcpy(builder, writing, reading, values[4], source.dtype.bitwidth // 8)

    return types.void(source, types.int64, target, types.int64, types.int64), emit


@intrinsic
def prefetch(typing: Any, target: Any, to: Any) -> Any:
    """Start bringing `target[to]` into the cache, to be written. It is only a hint, so any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address = builder.bitcast(_address(context, builder, target, *given), cgutils.voidptr_t)
        flag = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
        builder.call(hint, [address, flag(1), flag(3), flag(1)])  # for writing, into the nearest cache, as data

    return types.void(target, types.int64), emit


@intrinsic
def widen_bytes(typing: Any, source: Any, start: Any, target: Any, to: Any, scale: Any) -> Any:
    """`target[to : to + 16] = scale * source[start : start + 16]`, from bytes to float32."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        for half in (_WORD(0), _WORD(8)):
            loaded = _load(context, builder, source, given[0], builder.add(given[1], half), 8)
            scaled = builder.fmul(builder.uitofp(loaded, _FLOATS), _everywhere(builder, given[4], 8))
            _store(context, builder, scaled, target, given[2], builder.add(given[3], half))

    return types.void(source, types.int64, target, types.int64, types.float32), emit


@intrinsic
def flag_bytes(typing: Any, source: Any, start: Any, target: Any, to: Any, wanted: Any) -> Any:
    """`target[to : to + 16] = source[start : start + 16] == wanted`, from bytes to float32."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        for half in (_WORD(0), _WORD(8)):
            loaded = _load(context, builder, source, given[0], builder.add(given[1], half), 8)
            equal = builder.icmp_unsigned("==", loaded, _everywhere(builder, given[4], 8))
            _store(context, builder, builder.uitofp(equal, _FLOATS), target, given[2], builder.add(given[3], half))

    return types.void(source, types.int64, target, types.int64, types.uint8), emit


@intrinsic(prefer_literal=True)
def add_floats(typing: Any, source: Any, start: Any, target: Any, to: Any, length: Any) -> Any:
    """`target[to : to + length] += source[start : start + length]`, for a constant length."""
    if not isinstance(length, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        added = _load(context, builder, source, given[0], given[1], length.literal_value)
        total = builder.fadd(_load(context, builder, target, given[2], given[3], length.literal_value), added)
        _store(context, builder, total, target, *given[2:4])

    return types.void(source, types.int64, target, types.int64, length), emit


@intrinsic
def flag_overlaps(typing: Any, sets: Any, starts: Any, members: Any, out: Any) -> Any:
    """`out[i] = any(sets[start + i] & own for start, own in zip(starts, members))`, for i below 6."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        starts = cgutils.unpack_tuple(builder, given[1])
        members = cgutils.unpack_tuple(builder, given[2])
        for first, lanes in ((_WORD(0), 4), (_WORD(4), 2)):
            nothing = ir.VectorType(_WORD, lanes)(None)
            shared = nothing
            for start, own in zip(starts, members, strict=True):
                row = _load(context, builder, sets, given[0], builder.add(start, first), lanes)
                shared = builder.or_(shared, builder.and_(row, _everywhere(builder, own, lanes)))
            flags = builder.uitofp(builder.icmp_unsigned("!=", shared, nothing), ir.VectorType(ir.FloatType(), lanes))
            _store(context, builder, flags, out, given[3], first)

    return types.void(sets, starts, members, out), emit


@intrinsic(prefer_literal=True)
def scratch(typing: Any, length: Any, dtype: Any) -> Any:
    """An unfilled array of constant length on the stack. It lasts until the calling function returns."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_scratch(context, builder, array_type, length.literal_value)

    return array_type(length, dtype), emit


def emit_scratch(context: Any, builder: Any, array_type: Any, length: int) -> Any:
    """Write the code of `scratch`."""
    item = context.get_data_type(array_type.dtype)
    with builder.goto_entry_block():  # Numba's own helper would fill it, which takes LLVM minutes for a large one
        data = builder.alloca(ir.ArrayType(item, length))
    data.align = 32
    return _array_at(context, builder, array_type, data, _WORD(length))


@intrinsic
def as_bytes(typing: Any, words: Any) -> Any:
    """An array of bytes that shares another array's memory."""
    bytes_type = types.Array(types.uint8, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = context.make_array(words)(context, builder, values[0])
        return _array_at(context, builder, bytes_type, given.data, builder.mul(given.nitems, given.itemsize))

    return bytes_type(words), emit


@inlined
def members_equal(values: np.ndarray, wanted: int) -> int:
    """Which of an array's first 52 bytes equal `wanted`."""
    low = matches(values, 0, wanted) | matches(values[16:], 0, wanted) << 16
    return low | matches(values[32:], 0, wanted) << 32 | matches(values[36:], 0, wanted) << 36


MAX_FLAGS = 10
# Every set of members below MAX_FLAGS in turn, spelt out with a byte for each bit.
FLAGS = (np.arange(1 << MAX_FLAGS)[:, None] >> np.arange(MAX_FLAGS) & 1).astype(np.int8).ravel()


@inlined
def write_flags(members: int, out: np.ndarray, start: int, length: int) -> None:
    """Set `out[start + i]` to whether i is a member, for each i below `length`, which is at most 20."""
    if length <= MAX_FLAGS:
        copy_bytes(FLAGS, members * MAX_FLAGS, out, start, length)
    else:
        copy_bytes(FLAGS, (members & (1 << MAX_FLAGS) - 1) * MAX_FLAGS, out, start, MAX_FLAGS)
        copy_bytes(FLAGS, (members >> MAX_FLAGS) * MAX_FLAGS, out, start + MAX_FLAGS, length - MAX_FLAGS)


def _array_at(context: Any, builder: Any, array_type: Any, address: Any, length: Any) -> Any:
    item = context.get_data_type(array_type.dtype)
    size = _WORD(context.get_abi_sizeof(item))
    first = builder.bitcast(address, item.as_pointer())
    array = context.make_array(array_type)(context, builder)
    context.populate_array(array, data=first, shape=[length], strides=[size], itemsize=size, meminfo=None)
    return array._getvalue()


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    assert array_type.layout == "C"
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _load(context: Any, builder: Any, array_type: Any, array: Any, index: Any, lanes: int = 16) -> Any:
    address = _address(context, builder, array_type, array, index)
    vector = ir.VectorType(context.get_data_type(array_type.dtype), lanes)
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1)


def _store(context: Any, builder: Any, vector: Any, array_type: Any, array: Any, index: Any) -> None:
    address = _address(context, builder, array_type, array, index)
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)


def _everywhere(builder: Any, item: Any, lanes: int = 16) -> Any:
    """A vector with the same item in every lane."""
    first = builder.insert_element(ir.VectorType(item.type, lanes)(None), item, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))
