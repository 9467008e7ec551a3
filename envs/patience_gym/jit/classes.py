"""Plain Python classes in compiled code.

An instance is a few fields on the stack. Its class's constants are compiled in, and its methods are resolved
while compiling, so inheritance costs nothing.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from functools import cache
from types import FunctionType
from typing import Any, ClassVar, cast

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import lower_builtin, models, register_model

from patience_gym.jit.calls import Callee


class _Instance(types.Type):
    """Numba's type for an instance. Each class that is exposed has a subclass of it."""

    field_names: ClassVar[tuple[str, ...]]
    methods: ClassVar[dict[str, Callee]]
    properties: ClassVar[dict[str, Callee]]
    constants: ClassVar[dict[str, Any]]
    record: ClassVar[Any]  # the type of what the field `address` points to

    def __init__(self, *fields: Any) -> None:
        self.fields = dict(zip(self.field_names, fields, strict=True))
        super().__init__(f"{type(self).__name__}({', '.join(map(str, fields))})")

    @property
    def mangling_args(self) -> Any:
        return type(self).__name__, tuple(self.fields.values())


class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: _Instance) -> None:
        super().__init__(manager, kind, list(kind.fields.items()))

    # An instance is returned as it is. Numba would copy a field that is a record, and then fail to read the copy.
    def get_return_type(self) -> Any:
        return self.get_value_type()

    def as_return(self, builder: Any, value: Any) -> Any:
        return value

    from_return = as_return


def expose(
    cls: type,
    fields: tuple[str, ...],
    members: Mapping[str, Any],
    options: Mapping[str, Any],
    record: np.dtype | None = None,
) -> None:
    """Let compiled code make an instance by calling `cls`, and use its members.

    Args:
        cls: Its name must tell it from every other class, since Numba knows types by name.
        fields: The names of its arguments, which become its fields.
        members: Its methods, properties and constants.
        options: Numba's options for the methods and properties.
        record: What the field `address` points to, if anything. That record's fields are members too.
    """
    kind: Any = type(cls.__name__, (_Instance,), {"methods": {}, "properties": {}, "constants": {}})
    kind.field_names = fields
    kind.record = None if record is None else from_dtype(record)
    for name, member in members.items():
        if isinstance(member, property):
            kind.properties[name] = Callee(cast(FunctionType, member.fget), options)
        elif isinstance(member, FunctionType) and not hasattr(member, "source_digest"):
            kind.methods[name] = Callee(member, options)
            lower_builtin((kind, name), kind, types.VarArg(types.Any))(kind.methods[name].emit)
        else:
            kind.constants[name] = member

    class Construction(AbstractTemplate):
        key = cls

        def generic(self, arguments: Any, keywords: Any) -> Any:
            field_types = [types.unliteral(argument) for argument in arguments]
            return signature(kind(*field_types), *field_types)

    register_model(kind)(_Model)
    infer_global(cls, types.Function(Construction))
    lower_builtin(cls, types.VarArg(types.Any))(_construct)


def expose_dataclass(cls: Any, options: Mapping[str, Any], record: np.dtype | None = None) -> None:
    """`expose` a dataclass, with its own fields, methods and properties."""
    fields = tuple(field.name for field in dataclasses.fields(cls))
    properties = {name: member for name, member in _members(cls).items() if isinstance(member, property)}
    expose(cls, fields, dict(functions_of(cls)) | properties, options, record)


def functions_of(cls: type) -> Iterator[tuple[str, FunctionType]]:
    """A class's methods and their names, with those that it inherits but without the special ones."""
    for name, member in _members(cls).items():
        if isinstance(member, FunctionType) and not name.startswith("__"):
            yield name, member


def _members(cls: type) -> dict[str, Any]:
    return {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}


def _construct(context: Any, builder: Any, call: Any, values: Any) -> Any:
    instance = cgutils.create_struct_proxy(call.return_type)(context, builder)
    for index, value in enumerate(values):
        instance[index] = value
    return instance._getvalue()


@infer_getattr
class _Members(AttributeTemplate):
    key = _Instance

    def generic_resolve(self, kind: _Instance, name: str) -> Any:
        if name in kind.fields:
            return kind.fields[name]
        if name in kind.methods:
            return _bound_method(kind, name)
        if name in kind.properties:
            return kind.properties[name].signature(self.context, (kind,), {}).return_type
        if name in kind.constants:
            return self.context.resolve_value_type(kind.constants[name])
        if kind.record and name in kind.record.fields:
            return kind.record.typeof(name)
        return None


@cache
def _bound_method(kind: _Instance, name: str) -> Any:
    class Method(AbstractTemplate):
        key = type(kind), name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return kind.methods[name].signature(self.context, (kind, *arguments), keywords).as_method()

    return types.BoundFunction(Method, kind)


@lower_getattr_generic(_Instance)
def _read_member(context: Any, builder: Any, kind: _Instance, value: Any, name: str) -> Any:
    if name in kind.fields:
        return builder.extract_value(value, kind.field_names.index(name))
    if name in kind.properties:
        getter = kind.properties[name]
        return getter.emit(context, builder, getter.signature(context.typing_context, (kind,), {}), [value])
    if name in kind.constants:
        constant = kind.constants[name]
        return context.get_constant_generic(builder, context.typing_context.resolve_value_type(constant), constant)
    address = _read_member(context, builder, kind, value, "address")
    record = builder.inttoptr(address, context.get_value_type(kind.record))
    return context.get_getattr(kind.record, name)(context, builder, kind.record, record, name)
