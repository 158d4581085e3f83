"""Sixteen float32 values that compiled code works on at once.

Numba vectorises only long, simple loops. `Lanes` is LLVM's own vector type, which stays in
registers and compiles to whatever the processor has: AVX-512, AVX2 or NEON.
Lanes have ``+ - *``, `min` and `max`, and ``a <= b`` is an integer with one bit a lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic  # callers omit the context

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Lanes(types.Type):
    """The Numba type."""


_LANES = Lanes("Lanes")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _LANES(types.float32), generate


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous float32 array that is `LANES` wide."""

    def generate(*call: Any) -> Any:
        return call[1].load(_address(*call), align=4)

    return _LANES(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def generate(*call: Any) -> None:
        call[1].store(call[3][2], _address(*call), align=4)

    return types.void(array, types.intp, _LANES), generate


@intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """The lowest lane that a comparison has set."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


def _define(function: Any, generate: Callable[..., Any], result: Any = _LANES) -> None:
    type_callable(function)(lambda _: lambda a, b: result if a == b == _LANES else None)
    lower_builtin(function, _LANES, _LANES)(lambda _, builder, __, pair: generate(builder, *pair))


def _bits(builder: Any, a: Any, b: Any) -> Any:
    flags = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(LANES))
    return builder.zext(flags, ir.IntType(64))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.le, _bits, types.int64)
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
