"""Operators that give Python's answer or refuse, where Numba's would wrap round or read past an end in silence.

A compiler pass puts them in place of Numba's throughout a game's own code, each knowing the line that it is on.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite.ir import DoubleType, IntType
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model, typeof_impl
from numba.np.numpy_support import as_dtype, from_dtype

from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import IN_PLACE_OF, WHOLE_NUMBERS
from patience_gym.jit.mistakes import RulesError, emit_refusal, place_of

_WORD = IntType(64)
_DOUBLE = DoubleType()
_OVERFLOWING = {
    operator.add: "sadd_with_overflow",
    operator.sub: "ssub_with_overflow",
    operator.mul: "smul_with_overflow",
}
_BITWISE = operator.and_, operator.or_, operator.xor
_DIVISIONS = operator.floordiv, operator.mod
_SHIFTS = operator.lshift, operator.rshift
_SIGNS = {operator.neg: operator.sub, operator.pos: operator.add}  # each is that operation on zero and the number
_ARITHMETIC = {*_OVERFLOWING, *_BITWISE, *_DIVISIONS, *_SHIFTS, *_SIGNS, operator.pow, operator.invert}
_TOO_LARGE = "this number does not fit in 64 bits"


class _Site(NamedTuple):
    """One use of an operator."""

    where: str
    operation: Callable[..., Any]
    in_place: Callable[..., Any] | None = None


class _SiteType(types.Dummy):
    def __init__(self, site: _Site) -> None:
        self.site = site
        super().__init__(f"{(site.in_place or site.operation).__name__} at {site.where}")


register_model(_SiteType)(models.OpaqueModel)
typeof_impl.register(_Site)(lambda site, context: _SiteType(site))


def _operate(site: _Site, *operands: Any) -> Any:
    """Stands for every operator in compiled rules."""


def _locate(owner: Any) -> Any:
    """The same object with its `where` field, if it has one, naming this line."""


def _check_index(container: Any, index: Any) -> None:
    """Refuse an index that is out of range, which Numba does not do for a list."""


@register_pass(mutates_CFG=False, analysis_only=False)
class PythonOperators(FunctionPass):
    """Replaces each operator with a call of `_operate`, and adds a check before each use of an index."""

    _name = "python_operators"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        for block in state.func_ir.blocks.values():
            statements = block.body
            block.body = []
            for statement in statements:
                _replace(statement, block, state.func_ir)
                block.append(statement)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


def _replace(statement: Any, block: Any, function_ir: Any) -> None:
    """Rewrite one statement, and append to the block whatever must come before it."""
    function = function_ir.func_id.func

    def held(value: Any) -> Any:
        variable = block.scope.redefine("$python", statement.loc)
        block.append(ir.Assign(value, variable, statement.loc))
        return variable

    def constant(value: Any) -> Any:
        return held(ir.Global("python", value, statement.loc))

    def call(operation: Any, *operands: Any, in_place: Any = None) -> Any:
        site = _Site(place_of(function, statement.loc.line), operation, in_place)
        return ir.Expr.call(constant(_operate), [constant(site), *operands], (), statement.loc)

    value: Any = getattr(statement, "value", None)
    match value.op if isinstance(value, ir.Expr) else type(statement).__name__:
        case "binop" if value.fn is not operator.contains:
            statement.value = call(value.fn, value.lhs, value.rhs)
        case "inplace_binop":
            statement.value = call(value.immutable_fn, value.lhs, value.rhs, in_place=value.fn)
        case "unary" if value.fn is not operator.not_:
            statement.value = call(value.fn, value.value)
        case "call":
            callee = getattr(guard(get_definition, function_ir, value.func), "value", None)
            if isinstance(callee, type) and callee in IN_PLACE_OF:
                value.func = constant(IN_PLACE_OF[callee])
        case "getattr" if value.attr in function.located:
            value.value = held(call(_locate, value.value))
        case "getitem":
            held(call(_check_index, value.value, value.index))
        case "static_getitem" if value.index_var is not None:
            held(call(_check_index, value.value, value.index_var))
        case "SetItem":
            held(call(_check_index, statement.target, statement.index))
        case "StaticSetItem":
            held(call(_check_index, statement.target, statement.index_var))


@infer_global(_operate)
class _Operation(AbstractTemplate):
    def generic(self, given: Any, keywords: Any) -> Any:
        site = given[0].site
        kinds = [types.unliteral(kind) for kind in given[1:]]
        if site.operation is _locate:
            return signature(kinds[0], given[0], *kinds)
        if site.operation is _check_index:
            return signature(types.none, given[0], *kinds)
        if cause := _objection(site.operation, kinds):
            raise RulesError(site.where + cause)
        if _is_whole_arithmetic(site.operation, kinds):
            return signature(_result_of(kinds), given[0], *kinds)
        found = self.context.resolve_function_type(_plain(site, kinds), tuple(map(_widened, kinds)), {})
        return found and signature(found.return_type, given[0], *found.args)


def _objection(operation: Any, kinds: list[Any]) -> str | None:
    """Why an operation is refused, if it is. Python's numbers and NumPy's look alike when compiled, but can differ."""
    numbers = [kind.dtype if isinstance(kind, types.Array) else kind for kind in kinds]
    if operation in (operator.is_, operator.is_not) and all(isinstance(kind, WHOLE_NUMBERS) for kind in kinds):
        return "compare numbers with == or !=" if any(isinstance(kind, types.Integer) for kind in kinds) else None
    if operation is operator.invert and kinds == [types.boolean]:
        return "`~` makes -1 or -2 of a truth value: write `not`"
    if types.float32 in numbers and len(set(numbers)) > 1:
        return "NumPy would work this out in float32: use float(...), or an array of float64"
    if operation in _ARITHMETIC and numbers != kinds and any(map(_is_narrow, numbers)):
        return "arithmetic on an array of small integers wraps round: use an array of int64"
    return None


def _is_whole_arithmetic(operation: Any, kinds: list[Any]) -> bool:
    is_logic = operation in _BITWISE and kinds == [types.boolean] * 2
    return operation in _ARITHMETIC and not is_logic and all(isinstance(kind, WHOLE_NUMBERS) for kind in kinds)


def _is_narrow(kind: Any) -> bool:
    return isinstance(kind, types.Integer) and kind != types.int64


def _result_of(kinds: list[Any]) -> Any:
    """The type of arithmetic on whole numbers. As in NumPy, an array's item keeps its type beside a plain integer."""
    narrow = [as_dtype(kind) for kind in kinds if _is_narrow(kind)]
    result = from_dtype(np.result_type(*narrow)) if narrow else types.int64
    return result if isinstance(result, types.Integer) else types.int64


def _widened(kind: Any) -> Any:
    return types.int64 if _is_narrow(kind) and kind != types.uint64 else kind


def _plain(site: _Site, kinds: list[Any]) -> Any:
    """The operator to leave to Numba. Only a mutable value, such as a list, is changed in place."""
    return site.in_place if site.in_place and kinds[0].mutable else site.operation


@lower_builtin(_operate, _SiteType, types.VarArg(types.Any))
def _emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
    site = call.args[0].site
    kinds = list(call.args[1:])
    operands = values[1:]

    def refuse_if(condition: Any, cause: str, number: Any = _WORD(0)) -> None:  # noqa: B008
        with cgutils.if_unlikely(builder, condition):
            emit_refusal(context, builder, context.insert_const_string(builder.module, site.where), cause, number)

    def by_numba(operation: Any, its_kinds: Any, *its_operands: Any) -> Any:
        function = context.typing_context.resolve_value_type(operation)
        found = function.get_call_type(context.typing_context, tuple(its_kinds), {})
        cast = [context.cast(builder, *one) for one in zip(its_operands, its_kinds, found.args, strict=True)]
        return context.get_function(function, found)(builder, cast)

    if site.operation is _locate:
        return _emit_location(context, builder, site.where, kinds[0], operands[0])
    if site.operation is _check_index:
        if isinstance(kinds[0], types.List | types.UniTuple | types.Array) and isinstance(kinds[1], types.Integer):
            index = context.cast(builder, operands[1], kinds[1], types.int64)
            size = by_numba(len, kinds[:1], operands[0])
            # One unsigned comparison tests that -size <= index < size.
            outside = builder.icmp_unsigned(">=", builder.add(index, size), builder.add(size, size))
            refuse_if(outside, "IndexError: there is no item %lld", index)
        return context.get_dummy_value()
    if not _is_whole_arithmetic(site.operation, kinds):
        return by_numba(_plain(site, kinds), kinds, *operands)

    def fitting(number: Any) -> Any:
        if _is_narrow(call.return_type):
            limits = np.iinfo(as_dtype(call.return_type))
            low = _WORD(int(limits.min))
            high = _WORD(min(int(limits.max), 2**63 - 1))
            outside = builder.or_(builder.icmp_signed("<", number, low), builder.icmp_signed(">", number, high))
            refuse_if(outside, f"%lld does not fit NumPy's {limits.dtype}: put int(...) round the array's item", number)
        return number

    numbers = [fitting(context.cast(builder, *one, types.int64)) for one in zip(operands, kinds, strict=True)]
    if site.operation is operator.invert:
        return builder.not_(operands[0] if _is_narrow(kinds[0]) else numbers[0])
    if site.operation is operator.add and types.boolean in kinds:  # counting, which a check would slow down
        result = builder.add(*numbers)
    else:
        result = _emit_arithmetic(builder, site.operation, numbers, refuse_if, by_numba)
    return context.cast(builder, fitting(result), types.int64, call.return_type)


def _emit_arithmetic(builder: Any, operation: Any, numbers: list[Any], refuse_if: Any, by_numba: Any) -> Any:
    if operation in _SIGNS:
        operation = _SIGNS[operation]
        numbers = [_WORD(0), *numbers]
    left, right = numbers
    if operation in _OVERFLOWING:
        outcome = getattr(builder, _OVERFLOWING[operation])(left, right)
        refuse_if(builder.extract_value(outcome, 1), _TOO_LARGE)
        return builder.extract_value(outcome, 0)
    is_negative = builder.icmp_signed("<", right, _WORD(0))
    if operation in _SHIFTS:
        refuse_if(is_negative, "ValueError: the shift count %lld is negative", right)
        count = builder.select(builder.icmp_signed(">", right, _WORD(63)), _WORD(63), right)
        if operation is operator.rshift:
            return builder.ashr(left, count)
        shifted = builder.shl(left, count)
        lost = builder.icmp_signed("!=", builder.ashr(shifted, count), left)
        refuse_if(builder.or_(lost, builder.icmp_signed("==", shifted, _WORD(-(2**63)))), _TOO_LARGE)
        return shifted
    if operation in _DIVISIONS:
        refuse_if(cgutils.is_null(builder, right), "ZeroDivisionError: division by zero")
    if operation is operator.pow:
        refuse_if(is_negative, "a whole number to the power %lld is a fraction: begin with a float, as in 2.0", right)
        roughly = by_numba(operator.pow, [types.float64] * 2, *(builder.sitofp(one, _DOUBLE) for one in numbers))
        refuse_if(builder.fcmp_ordered(">=", builder.fmul(roughly, roughly), _DOUBLE(2.0**126)), _TOO_LARGE)
        operation = _power
    return by_numba(operation, [types.int64] * 2, left, right)


@inlined
def _power(base: int, exponent: int) -> int:
    """An exact power. Older releases of Numba work it out in floats."""
    result = 1
    while exponent:
        if exponent & 1:
            result *= base
        base *= base
        exponent >>= 1
    return result


def _emit_location(context: Any, builder: Any, where: str, kind: Any, owner: Any) -> Any:
    if "where" not in getattr(kind, "field_names", ()):
        context.nrt.incref(builder, kind, owner)
        return owner
    instance = cgutils.create_struct_proxy(kind)(context, builder, owner)
    instance.where = builder.ptrtoint(context.insert_const_string(builder.module, where), cgutils.intp_t)
    return instance._getvalue()
