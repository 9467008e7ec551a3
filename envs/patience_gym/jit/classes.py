"""Plain Python classes in compiled code.

An instance is a few fields on the stack. Its class's constants are compiled in, and its methods are resolved
while compiling, so inheritance costs nothing.
"""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import Any, ClassVar

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import lower_builtin, models, overload_attribute, overload_method, register_model


class _Instance(types.Type):
    constants: ClassVar[Mapping[str, Any]]
    field_names: ClassVar[tuple[str, ...]]
    record: ClassVar[Any]  # the type of what its field `address` points to

    def __init__(self, *fields: Any) -> None:
        self.fields = dict(zip(self.field_names, fields, strict=True))
        super().__init__(f"{type(self).__name__}({', '.join(map(str, fields))})")

    @property
    def mangling_args(self) -> Any:
        return type(self).__name__, tuple(self.fields.values())


class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: _Instance) -> None:
        super().__init__(manager, kind, list(kind.fields.items()))

    # Numba would return a copy of a record that is a field, which it then cannot read.
    def get_return_type(self) -> Any:
        return self.get_value_type()

    def as_return(self, builder: Any, value: Any) -> Any:
        return value

    from_return = as_return


def expose(
    cls: type,
    label: str,
    fields: tuple[str, ...],
    constants: Mapping[str, Any],
    methods: Mapping[str, FunctionType],
    properties: Mapping[str, FunctionType],
    options: Mapping[str, Any],
    record: np.dtype | None = None,
) -> None:
    """Let compiled code call `cls(*fields)` and use the members. Cached code tells classes apart by `label`.

    With `record`, the field `address` points to one of those, whose fields are members too.
    """
    pointed_to = None if record is None else from_dtype(record)
    kind = type(label, (_Instance,), {"constants": constants, "field_names": fields, "record": pointed_to})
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
            if name not in instance.fields and pointed_to and name in pointed_to.fields:
                return pointed_to.typeof(name)
            return instance.fields.get(name)

    infer_global(cls, types.Function(Construction))
    lower_builtin(cls, types.VarArg(types.Any))(_construct)
    lower_getattr_generic(kind)(_read_member)
    for register, members in ((overload_method, methods), (overload_attribute, properties)):
        for name, function in members.items():
            register(kind, name, jit_options={"forceinline": True, **options}, strict=False)(_always(function))


def expose_dataclass(cls: Any, options: Mapping[str, Any], record: np.dtype | None = None) -> None:
    properties: Any = {name: member.fget for name, member in _members(cls).items() if isinstance(member, property)}
    fields = tuple(field.name for field in dataclasses.fields(cls))
    expose(cls, cls.__name__, fields, {}, dict(functions_of(cls)), properties, options, record)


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
    if name not in kind.constants:
        address = _read_member(context, builder, kind, value, "address")
        record = builder.inttoptr(address, context.get_value_type(kind.record))
        return context.get_getattr(kind.record, name)(context, builder, kind.record, record, name)
    constant = kind.constants[name]
    return context.get_constant_generic(builder, context.typing_context.resolve_value_type(constant), constant)


def functions_of(cls: type) -> Iterator[tuple[str, FunctionType]]:
    for name, member in _members(cls).items():
        if isinstance(member, FunctionType) and not name.startswith("__"):
            yield name, member


def _members(cls: type) -> dict[str, Any]:
    return {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
