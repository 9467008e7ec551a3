"""Mistakes in a game's methods, told briefly and with the line that they are on."""

import linecache
import re
from collections.abc import Callable
from typing import Any, NoReturn

from llvmlite import ir
from numba import types
from numba.core import cgutils, errors
from numba.extending import lower_builtin, type_callable

from patience_gym.jit.linking import LinkedOnly

_TEXT, _WORD = ir.IntType(8).as_pointer(), ir.IntType(64)
_REWORDED = {
    r"use of yield|global name 'super'|LOAD_SUPER_ATTR": "generators and super() need "
    "the class to be in a file or a notebook cell: a prompt keeps no source",
    r"Unknown attribute '(\w+)' of type (\w+?)(?:_[0-9a-f]{16})?\b": r"\2 has no attribute '\1'",
    r"(?:NameError: )?name '(\w+)' is not defined": r"name '\1' is not defined",
    r"Untyped global name '(\w+)'": r"compiled code cannot use '\1'; it takes numbers, tuples, arrays and functions",
    r"Cannot resolve setattr": "rules keep nothing of their own: the cards on the table are the whole state",
    r"(missing a required argument: '\w+'|too many positional arguments)": r"a call has the wrong arguments: \1",
    r"Can't unify return type": "it must return the same kind of value on every path",
    r"Cannot unify .* for '(\w+)": r"'\1' must hold the same kind of value on every path",
    r"Invalid use of (?:Literal\[\w+\]\S*|bool|int64) with": "a value is called as if it were a method",
    r"(?s)(?:No implementation|Invalid use) of .*BoundFunction": "a method is used without being called",
    r"No implementation of function|Invalid use of|Resolution failure": "these values do not suit this operation",
}


class RulesError(ValueError):
    """A game's rules break the contract."""


class Reporting(LinkedOnly):
    """Numba's own report runs to pages about the kernel, with the cause somewhere inside."""

    def compile_extra(self, function: Any) -> Any:
        try:
            result = super().compile_extra(function)
        except RulesError:
            raise
        except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
            raise _located(function, getattr(error, "loc", None), _cause(str(error))) from None
        returned, wanted = result.signature.return_type, function.must_return
        if wanted and not isinstance(returned, types.Integer | types.Boolean):
            found = "it can end without a return" if isinstance(returned, types.NoneType | types.Optional) else returned
            raise _located(function, None, f"it must return {wanted}: {found}")
        return result


def without_numbas_frames(compile_kernel: Callable[..., Any]) -> Callable[..., Any]:
    def compile_briefly(*given: Any, **keywords: Any) -> Any:
        try:
            return compile_kernel(*given, **keywords)
        except RulesError as error:
            raise RulesError(*error.args) from None

    return compile_briefly


def _cause(report: str) -> str:
    report = re.sub(r"\x1b\[[0-9;]*m|Failed in nopython mode pipeline.*", "", report).strip()
    for pattern, wording in _REWORDED.items():
        if found := re.search(pattern, report):
            return found.expand(wording)
    return report.partition("\n")[0][:200]


def _located(function: Any, place: Any, cause: str) -> RulesError:
    code = function.__code__
    line = place.line if place and place.filename == code.co_filename else code.co_firstlineno
    text = linecache.getline(code.co_filename, line).strip()
    return RulesError(f"{code.co_filename}, line {line}, in {function.label}: {cause}" + f"\n    {text}" * bool(text))


def refuse(where: int, cause: str, number: int) -> NoReturn:
    """Raise a RulesError. `where` is the address of a text, and `cause` is a constant that may hold one %lld."""
    raise RulesError(cause.replace("%lld", str(number)))


@type_callable(refuse)
def _type_refuse(context: Any) -> Any:
    return lambda where, cause, number: types.none if isinstance(cause, types.StringLiteral) else None


@lower_builtin(refuse, types.Integer, types.StringLiteral, types.Integer)
def _lower_refuse(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Numba can raise only constant messages without allocating, so Python is asked to format this one."""
    raiser = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(ir.VoidType(), [_TEXT, _TEXT, _WORD]), "patience_gym_refuse"
    )
    if not raiser.blocks:
        raiser.linkage = "internal"
        raiser.attributes.add("noinline")
        raiser.attributes.add("cold")
        inner = ir.IRBuilder(raiser.append_basic_block())
        python = context.get_python_api(inner)
        lock = python.gil_ensure()
        python.err_format(python.unserialize(python.serialize_object(RulesError)), *raiser.args)
        python.gil_release(lock)
        inner.ret_void()
    where, nowhere = builder.inttoptr(values[0], _TEXT), context.insert_const_string(builder.module, "")
    cause = context.insert_const_string(builder.module, "%s" + signature.args[1].literal_value)
    number = context.cast(builder, values[2], signature.args[2], types.int64)
    builder.call(raiser, [cause, builder.select(cgutils.is_null(builder, where), nowhere, where), number])
    context.call_conv.return_exc(builder)
    builder.position_at_end(builder.append_basic_block())
    return context.get_dummy_value()
