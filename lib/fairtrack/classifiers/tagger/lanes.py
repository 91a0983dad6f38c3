"""LANES numbers as one value in Numba, which LLVM keeps in vector registers. Numba has no such type."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

LANES = 32
# Its annotations do not know that callers leave out the first argument.
intrinsic: Any = extending.intrinsic


class _Lanes(types.Type):
    def __init__(self, number: types.Type) -> None:
        self.number = number
        super().__init__(f"lanes({number})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.number).get_value_type(), LANES))


def _address(context: Any, builder: Any, kind: types.Array, array: Any, place: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return builder.gep(
        builder.bitcast(start, context.get_value_type(_Lanes(kind.dtype)).as_pointer()), [place]
    )


@intrinsic
def load(_: Any, array: Any, place: Any) -> Any:
    """The `place`-th LANES numbers of a contiguous array. Bounds are not checked."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return _Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, _Lanes(array.dtype)), emit


@intrinsic
def add(_: Any, first: Any, second: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return (builder.fadd if isinstance(first.number, types.Float) else builder.add)(*values)

    return first(first, first), emit


@intrinsic
def larger(_: Any, first: Any, second: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        compare = builder.fcmp_ordered if isinstance(first.number, types.Float) else builder.icmp_signed
        return builder.select(compare(">", *values), *values)

    return first(first, first), emit
