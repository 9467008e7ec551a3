"""Plain Python classes in compiled code.

An instance is a few fields on the stack. Its class's constants are compiled in, and its methods are resolved
while compiling, so inheritance costs nothing.
"""

import builtins
import inspect
from collections.abc import Callable, Iterator, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, ClassVar

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_model,
    type_callable,
)

from patience_gym.jit import syntax
from patience_gym.jit.fingerprint import is_from_library, names_used, note_source
from patience_gym.jit.mistakes import Reporting

# Unlike our kernels, a game's methods may make lists, and fail as in Python on a bad index or a division by zero.
_CHECKED = {"_nrt": True, "boundscheck": True, "error_model": "python", "pipeline_class": Reporting}


class _Instance(types.Type):
    constants: ClassVar[Mapping[str, Any]]
    field_names: ClassVar[tuple[str, ...]]

    def __init__(self, *fields: Any) -> None:
        self.fields = dict(zip(self.field_names, fields, strict=True))
        super().__init__(f"{type(self).__name__}({', '.join(map(str, fields))})")

    @property
    def mangling_args(self) -> Any:
        return type(self).__name__, tuple(self.fields.values())


class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: _Instance) -> None:
        super().__init__(manager, kind, list(kind.fields.items()))


def expose(
    cls: type,
    label: str,
    fields: tuple[str, ...],
    constants: Mapping[str, Any],
    methods: Mapping[str, FunctionType],
    properties: Mapping[str, FunctionType],
    options: Mapping[str, Any] = _CHECKED,
) -> None:
    """Let compiled code call `cls(*fields)` and use the members. Cached code tells classes apart by `label`."""
    constants = {name: frozen(value) for name, value in constants.items()}
    kind = type(label, (_Instance,), {"constants": constants, "field_names": fields})
    register_model(kind)(_Model)

    class Construction(AbstractTemplate):
        key = cls

        def generic(self, given: Any, keywords: Any) -> Any:
            plain = [types.unliteral(field) for field in given]
            return signature(kind(*plain), *plain)

    @infer_getattr
    class Members(AttributeTemplate):
        key = kind

        def generic_resolve(self, instance: _Instance, name: str) -> Any:
            if name in constants:
                return self.context.resolve_value_type(constants[name])
            return instance.fields.get(name)

    infer_global(cls, types.Function(Construction))
    lower_builtin(cls, types.VarArg(types.Any))(_construct)
    lower_getattr_generic(kind)(_read_member)
    for register, members in ((overload_method, methods), (overload_attribute, properties)):
        for name, function in members.items():
            register(kind, name, jit_options={"forceinline": True, **options}, strict=False)(_always(function))


def _always(function: FunctionType) -> Callable[..., FunctionType]:
    def choose(*given: Any, **keywords: Any) -> FunctionType:
        return function

    choose.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return choose


def _construct(context: Any, builder: Any, call: Any, values: Any) -> Any:
    instance = cgutils.create_struct_proxy(call.return_type)(context, builder)
    for index, value in enumerate(values):
        instance[index] = value
    return instance._getvalue()


def _read_member(context: Any, builder: Any, kind: _Instance, value: Any, name: str) -> Any:
    if name in kind.fields:
        return cgutils.create_struct_proxy(kind)(context, builder, value)[kind.field_names.index(name)]
    constant = kind.constants[name]
    return context.get_constant_generic(builder, context.typing_context.resolve_value_type(constant), constant)


@intrinsic(prefer_literal=True)
def _at(typing: Any, owner: Any, where: Any) -> Any:
    """The same object with its `where` field, if it has one, pointing at this text."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        if "where" not in getattr(owner, "fields", ()):
            context.nrt.incref(builder, owner, values[0])
            return values[0]
        instance = cgutils.create_struct_proxy(owner)(context, builder, values[0])
        text = context.insert_const_string(builder.module, where.literal_value)
        instance.where = builder.ptrtoint(text, cgutils.intp_t)
        return instance._getvalue()

    return (owner(owner, where), emit) if isinstance(where, types.StringLiteral) else None


def signed(number: Any) -> int:
    """`int`, which in compiled code would leave a byte unsigned, so that a difference wrapped round."""
    return int(number)


note_source(signed)
type_callable(signed)(lambda context: lambda number: types.int64 if isinstance(number, types.Integer) else None)
lower_builtin(signed, types.Integer)(
    lambda context, builder, call, values: context.cast(builder, values[0], call.args[0], types.int64)
)


def values_used(function: FunctionType) -> dict[str, Any]:
    """The globals and the enclosing variables that a function may read, by name."""
    code, scope = function.__code__, function.__globals__
    used = {name: scope[name] for name in names_used(code) if name in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if cell != CellType():  # a class's own cell is empty while it is being made
            used[name] = cell.cell_contents
    return used


def frozen(value: Any) -> Any:
    """Numba takes only a tuple as a constant collection."""
    if isinstance(value, list | set | frozenset | range):
        return tuple(map(frozen, sorted(value) if isinstance(value, set | frozenset) else value))
    return value


def is_plain_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and not is_from_library(value) and not hasattr(value, "source_digest")


def keep_sources(cls: type) -> None:
    """Keep the source of a class's methods, and of the plain functions that those call."""
    waiting, seen = [function for _, function in functions_of(cls)], set()
    while waiting:
        if (function := waiting.pop()) not in seen:
            seen.add(function)
            syntax.keep_source(function)
            waiting += filter(is_plain_function, values_used(function).values())


def functions_of(cls: type) -> Iterator[tuple[str, FunctionType]]:
    for name, member in vars(cls).items():
        if isinstance(member, FunctionType) and not name.startswith("__"):
            yield name, member


class Translator:
    """Makes the copies of one class's methods that are compiled, and of all the plain functions that they call."""

    def __init__(self, cls: type, label: str, located: set[str], must_return: Callable[[str], str | None]) -> None:
        self.cls, self.label, self.located, self.must_return = cls, label, located, must_return
        self.copies: dict[Any, Any] = {}

    def function(self, original: FunctionType) -> FunctionType:
        if original not in self.copies:
            used = values_used(original)
            scope = {"__name__": original.__module__, "__builtins__": builtins, syntax.AT: _at}
            code, *loops = syntax.rewritten(original, self.located)
            cells = tuple(CellType() for _ in code.co_freevars)
            self.copies[original] = self._compilable(original, code, scope, cells)
            self.copies[original].__defaults__ = original.__defaults__
            self.copies[original].must_return = self.must_return(original.__qualname__)
            scope |= {loop.co_name: self._compilable(original, loop, scope, ()) for loop in loops}
            scope |= {name: self._value(value) for name, value in used.items()}
            for name, cell in zip(code.co_freevars, cells, strict=True):
                cell.cell_contents = scope[name]
            if "__class__" in used and used["__class__"] in self.cls.__mro__:
                later = self.cls.__mro__[self.cls.__mro__.index(used["__class__"]) + 1 :]
                scope[syntax.PARENT] = self._namespace(later)
        return self.copies[original]

    def _compilable(self, original: FunctionType, code: CodeType, scope: dict[str, Any], cells: Any) -> FunctionType:
        copy: Any = FunctionType(code, scope, closure=cells)
        copy.__qualname__ = f"{self.label}.{original.__qualname__}.{code.co_name}"
        copy.label, copy.must_return = original.__qualname__, None
        overload(copy, jit_options={"forceinline": True, **_CHECKED}, strict=False)(lambda *given, **keywords: copy)
        return copy

    def _value(self, value: Any) -> Any:
        if is_plain_function(value):
            return self.function(value)
        return (
            self._namespace(value.__mro__) if isinstance(value, type) and value in self.cls.__mro__ else frozen(value)
        )

    def _namespace(self, classes: tuple[type, ...]) -> ModuleType:
        """Stands for a base class, as in `AcesUp.can_shift(self, ...)`."""
        if classes not in self.copies:
            space = self.copies[classes] = ModuleType(f"{self.label}_{classes[0].__name__}")
            for cls in reversed(classes[:-1]):
                members = {name: value for name, value in vars(cls).items() if not name.startswith("__")}
                vars(space).update(members | {name: self.function(value) for name, value in functions_of(cls)})
        return self.copies[classes]
