"""Shorter LLVM code for arrays and records.

Numba writes all of an array's fields to the stack whenever it reads an item, and leaves LLVM to undo that.
"""

import operator
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.cpu import CPUContext
from numba.np import arrayobj

_sizes: dict[str, int] = {}  # of LLVM's types, by name


class LeanContext(CPUContext):
    """For code that counts no references. What it writes has the same meaning as what Numba would write."""

    def get_function(self, function: Any, signature: Any, *rest: Any, **options: Any) -> Any:
        key = getattr(function, "typing_key", None)
        if key is operator.getitem and _is_by_integers(*signature.args):
            return partial(self._read_item, signature)
        if key is operator.setitem and _is_by_integers(*signature.args[:2]) and not _axes_left(*signature.args[:2]):
            return partial(self._write_item, signature)
        return super().get_function(function, signature, *rest, **options)

    def get_getattr(self, kind: Any, name: str) -> Any:
        is_field = isinstance(kind, types.Record) and name in kind.fields
        if is_field and isinstance(kind.typeof(name), types.NestedArray):
            return _array_in_record
        return super().get_getattr(kind, name)

    def get_abi_sizeof(self, kind: Any) -> int:
        """Numba asks for every variable, and LLVM parses a new module to answer."""
        if str(kind) not in _sizes:
            _sizes[str(kind)] = super().get_abi_sizeof(kind)
        return _sizes[str(kind)]

    def pack_value(self, builder: Any, kind: Any, value: Any, address: Any, align: int | None = None) -> None:
        if isinstance(kind, types.Record):  # Numba loads the whole record, and LLVM takes that apart byte by byte
            cgutils.raw_memcpy(builder, address, value, cgutils.intp_t(1), kind.size)
        else:
            super().pack_value(builder, kind, value, address, align)

    def _read_item(self, signature: Any, builder: Any, values: Any) -> Any:
        """Read an item or, if there are too few indices for that, a row."""
        address = self._address_of_item(builder, *signature.args, *values)
        array_type = signature.args[0]
        left = _axes_left(*signature.args)
        if not left:
            return arrayobj.load_item(self, builder, array_type, address)

        read = partial(self.data_model_manager[array_type].get, builder, values[0])
        shape = cgutils.unpack_tuple(builder, read("shape"))[-left:]
        strides = cgutils.unpack_tuple(builder, read("strides"))[-left:]
        fields = {
            "nitems": reduce(builder.mul, shape),
            "itemsize": read("itemsize"),
            "data": address,
            "shape": cgutils.pack_array(builder, shape),
            "strides": cgutils.pack_array(builder, strides),
        }
        model = self.data_model_manager[signature.return_type]
        row = model.get_value_type()(None)
        for name, value in fields.items():
            row = model.set(builder, row, value, name)
        return row

    def _write_item(self, signature: Any, builder: Any, values: Any) -> None:
        array_type, index_type, item_type = signature.args
        address = self._address_of_item(builder, array_type, index_type, *values[:2])
        item = self.cast(builder, values[2], item_type, array_type.dtype)
        arrayobj.store_item(self, builder, array_type, item, address)

    def _address_of_item(self, builder: Any, array_type: Any, index_type: Any, array: Any, index: Any) -> Any:
        model = self.data_model_manager[array_type]
        shape = cgutils.unpack_tuple(builder, model.get(builder, array, "shape"))
        given = cgutils.unpack_tuple(builder, index) if isinstance(index_type, types.BaseTuple) else [index]
        offset = None
        for axis, (kind, value, length) in enumerate(zip(_axes(index_type), given, shape, strict=False)):
            position = arrayobj.fix_integer_index(self, builder, kind, value, length)
            if self.enable_boundscheck:
                cgutils.do_boundscheck(self, builder, position, length, axis)
            offset = position if offset is None else builder.add(builder.mul(offset, length), position)
        offset = reduce(builder.mul, shape[len(given) :], offset)
        return builder.gep(model.get(builder, array, "data"), [offset])


def _axes(index_type: Any) -> tuple[Any, ...]:
    return tuple(index_type) if isinstance(index_type, types.BaseTuple) else (index_type,)


def _axes_left(array_type: Any, index_type: Any) -> int:
    return array_type.ndim - len(_axes(index_type))


def _is_by_integers(array_type: Any, index_type: Any) -> bool:
    if not isinstance(array_type, types.Array) or array_type.layout != "C":
        return False
    axes = _axes(index_type)
    return 0 < len(axes) <= array_type.ndim and all(isinstance(axis, types.Integer) for axis in axes)


def _array_in_record(context: Any, builder: Any, kind: Any, record: Any, name: str) -> Any:
    """A field that is an array. All but its address is constant."""
    field = kind.typeof(name)
    model = context.data_model_manager[field]
    sizes = ir.ArrayType(cgutils.intp_t, field.ndim)
    constants = {
        "nitems": field.nitems,
        "itemsize": field.size,  # as Numba has it
        "shape": sizes(list(field.shape)),
        "strides": sizes(list(field.strides)),
    }
    array = model.get_value_type()([constants.get(part) for part in model._fields])
    data = cgutils.get_record_member(builder, record, kind.offset(name), context.get_data_type(field.dtype))
    return model.set(builder, array, data, "data")
