"""Mistakes in a game's methods, told briefly and with the line that they are on."""

import linecache
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable, typeof_impl

_TEXT = ir.IntType(8).as_pointer()
# Patterns in Numba's reports, each with what we say instead. The first that matches is used.
_REWORDED = {
    r"untranslatable«(.*?)»": r"\1",
    r"use of yield": "compiled rules cannot use `yield` here: return a list",
    r"Unknown attribute '(\w+)' of type (\w+?)(?:_[0-9a-f]{16})?\b": r"\2 has no attribute '\1'",
    r"(?:NameError: )?name '(\w+)' is not defined": r"name '\1' is not defined",
    r"Untyped global name '(\w+)'": r"compiled rules cannot use '\1'",
    r"Type of variable '\$\S+' cannot be determined": "compiled rules cannot use `:=` here, nor a variable before it "
    "is set: assign it in a statement of its own",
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


@dataclass(frozen=True)
class Untranslatable:
    """Takes the place of a value that compiled rules cannot use. Any use fails, with the cause in Numba's report."""

    cause: str


class _UntranslatableType(types.Dummy):
    pass


register_model(_UntranslatableType)(models.OpaqueModel)
typeof_impl.register(Untranslatable)(lambda value, context: _UntranslatableType(f"untranslatable«{value.cause}»"))


def in_brief(function: Any, error: Exception) -> RulesError:
    """The cause and the line of an error of Numba's, whose own report runs to several pages."""
    place = getattr(error, "loc", None)
    line = place.line if place and place.filename == function.__code__.co_filename else None
    return located(function, line, _cause(str(error)))


def check_returned(function: Any, returned: Any) -> None:
    """Raise RulesError if a method must return a whole number or a truth value, and this type is neither."""
    if function.must_return and not isinstance(returned, types.Integer | types.Boolean | types.IntEnumMember):
        found = "it can end without a return" if isinstance(returned, types.NoneType | types.Optional) else returned
        raise located(function, None, f"it must return {function.must_return}: {found}")


def _cause(report: str) -> str:
    report = re.sub(r"\x1b\[[0-9;]*m|Failed in nopython mode pipeline.*", "", report).strip()
    for pattern, wording in _REWORDED.items():
        if found := re.search(pattern, report):
            return found.expand(wording)
    return report.partition("\n")[0][:200]


def place_of(function: Any, line: int) -> str:
    """The start of a message about a line of a translated function."""
    return f"{Path(function.__code__.co_filename).name}, line {line}, in {function.label}: "


def located(function: Any, line: int | None, cause: str) -> RulesError:
    """An error that names and quotes a line of a translated function, or its first line if none is given."""
    code = function.__code__
    line = line or code.co_firstlineno
    message = f"{code.co_filename}, line {line}, in {function.label}: {cause}"
    if text := linecache.getline(code.co_filename, line).strip():
        message += f"\n    {text}"
    return RulesError(message)


def refuse(where: int, cause: str, number: int) -> NoReturn:
    """Raise a RulesError. `where` is the address of a text, and `cause` is a constant that may hold one %lld."""
    raise RulesError(cause.replace("%lld", str(int(number))))


@type_callable(refuse)
def _type_refuse(context: Any) -> Any:
    return lambda where, cause, number: types.none if isinstance(cause, types.StringLiteral) else None


@lower_builtin(refuse, types.Integer, types.StringLiteral, types.Any)
def _lower_refuse(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    number = context.cast(builder, values[2], signature.args[2], types.int64)
    emit_refusal(context, builder, builder.inttoptr(values[0], _TEXT), signature.args[1].literal_value, number)
    builder.position_at_end(builder.append_basic_block())
    return context.get_dummy_value()


def emit_refusal(context: Any, builder: Any, where: Any, cause: str, number: Any) -> None:
    """Write code that raises RulesError. Python formats the message, since Numba would have to allocate for that."""
    raiser_type = ir.FunctionType(ir.VoidType(), [_TEXT, _TEXT, number.type])
    raiser = cgutils.get_or_insert_function(builder.module, raiser_type, "patience_gym_refuse")
    if not raiser.blocks:
        raiser.linkage = "linkonce_odr"
        raiser.attributes.add("noinline")
        raiser.attributes.add("cold")
        inner = ir.IRBuilder(raiser.append_basic_block())
        python = context.get_python_api(inner)
        lock = python.gil_ensure()
        python.err_format(python.unserialize(python.serialize_object(RulesError)), *raiser.args)
        python.gil_release(lock)
        inner.ret_void()
    pattern = context.insert_const_string(builder.module, "%s" + cause)
    nowhere = context.insert_const_string(builder.module, "")
    place = builder.select(cgutils.is_null(builder, where), nowhere, where)
    builder.call(raiser, [pattern, place, number])
    context.call_conv.return_exc(builder)
