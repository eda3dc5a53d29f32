"""Fixed-length vectors for numba kernels.

They are LLVM's own vector types, tied to no instruction set: LLVM makes AVX-512, AVX2, NEON or scalar code of the
same kernel. Offsets count elements from the start of a C-contiguous array, and are not checked. A mask is a uint64
with lane i in bit i. Operators take two vectors of one type, or a vector and then a number.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


def kernel(function: Callable[..., Any]) -> Any:
    """The decorator of every compiled function."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # numba has no folder that it may write, as in a read-only container. Compile in each run.
        return njit(function, **options)


@kernel
def scratch(size: int, dtype: Any) -> Any:
    """An empty 1-D array that starts on a cache line. A vector that straddles two takes twice as long to move."""
    array = np.empty(size + 64, dtype=dtype)
    first = (64 - int(array.ctypes.data) % 64) // array.itemsize
    return array[first : first + size]


def aligned(shape: tuple[int, ...], dtype: Any) -> Any:
    """`scratch` for Python, in any shape. NumPy's memory, unlike numba's, gets huge pages."""
    return scratch.py_func(math.prod(shape), dtype).reshape(shape)


I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.element).get_value_type(), vector.lanes))


def _instruction(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turns `emit(context, builder, signature, *values)` into a function that kernels can call.

    `result` maps the argument types to the result's, and gives the function its parameters.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def typer(_: Any, *arguments: Any) -> Any:
            return result(None, *arguments)(*arguments), lambda c, b, signature, values: emit(c, b, signature, *values)

        typer.__name__, typer.__doc__, typer.__wrapped__ = emit.__name__, emit.__doc__, result  # type: ignore[attr-defined]
        return intrinsic(prefer_literal=True)(typer)

    return define


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    zero = ir.Constant(context.get_value_type(vector), None)
    first = builder.insert_element(zero, context.cast(builder, value, kind, vector.element), I32(0))
    return _shuffle(builder, first, zero, [0] * vector.lanes)


def _pointer(context: Any, builder: Any, signature: Any, array: Any, offset: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    place = builder.gep(data, [context.cast(builder, offset, signature.args[1], types.intp)])
    return builder.bitcast(place, pointee.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [v.type for v in values]), name)
    return builder.call(function, values)


@_instruction(lambda _, array, offset, lanes: Vector(array.dtype, lanes.literal_value))
def load(context: Any, builder: Any, signature: Any, array: Any, offset: Any, lanes: Any) -> Any:
    vector = context.get_value_type(signature.return_type)
    return builder.load(_pointer(context, builder, signature, array, offset, vector), align=1, typ=vector)


@_instruction(lambda _, array, offset, vector: types.none)
def store(context: Any, builder: Any, signature: Any, array: Any, offset: Any, vector: Any) -> Any:
    builder.store(vector, _pointer(context, builder, signature, array, offset, vector.type), align=1)
    return context.get_dummy_value()


@_instruction(lambda _, array, offset: types.uint32)
def load_uint32(context: Any, builder: Any, signature: Any, array: Any, offset: Any) -> Any:
    """Four bytes from any offset."""
    return builder.load(_pointer(context, builder, signature, array, offset, I32), align=1, typ=I32)


@_instruction(lambda _, array, offset: types.none)
def prefetch(context: Any, builder: Any, signature: Any, array: Any, offset: Any) -> Any:
    """Start to fetch a cache line. An offset outside the array does no harm."""
    place = _pointer(context, builder, signature, array, offset, ir.IntType(8))
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, I32(0), I32(2), I32(1))
    return context.get_dummy_value()


@_instruction(lambda _, value, lanes: Vector(value, lanes.literal_value))
def splat(context: Any, builder: Any, signature: Any, value: Any, lanes: Any) -> Any:
    return _as_vector(context, builder, value, signature.args[0], signature.return_type)


@_instruction(lambda _, vector, element: Vector(element.instance_type, vector.lanes))
def convert(context: Any, builder: Any, signature: Any, vector: Any, element: Any) -> Any:
    """Each lane as another type, as in C."""
    source, target = signature.args[0].element, signature.return_type.element
    if isinstance(source, types.Float) or isinstance(target, types.Float):
        cast = builder.fptosi if isinstance(source, types.Float) else builder.sitofp
    elif target.bitwidth < source.bitwidth:
        cast = builder.trunc
    else:
        cast = builder.sext if source.signed else builder.zext
    return cast(vector, context.get_value_type(signature.return_type))


@_instruction(lambda _, vector, bound: types.uint64)
def at_least(context: Any, builder: Any, signature: Any, vector: Any, bound: Any) -> Any:
    """The mask of the lanes that are `bound` or more."""
    kind = signature.args[0]
    if isinstance(kind.element, types.Float):
        compare = builder.fcmp_ordered
    else:
        compare = builder.icmp_signed if kind.element.signed else builder.icmp_unsigned
    lanes = compare(">=", vector, _as_vector(context, builder, bound, signature.args[1], kind))
    return builder.zext(builder.bitcast(lanes, ir.IntType(kind.lanes)), ir.IntType(64))


@_instruction(lambda _, mask, chosen, other: chosen)
def where(context: Any, builder: Any, signature: Any, mask: Any, chosen: Any, other: Any) -> Any:
    kind = signature.return_type
    lanes = builder.bitcast(builder.trunc(mask, ir.IntType(kind.lanes)), ir.VectorType(ir.IntType(1), kind.lanes))
    return builder.select(lanes, chosen, _as_vector(context, builder, other, signature.args[2], kind))


@_instruction(lambda _, vector: vector)
def magnitude(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    if isinstance(signature.return_type.element, types.Float):
        name = f"llvm.fabs.v{vector.type.count}f{signature.return_type.element.bitwidth}"
        return _call(builder, name, vector.type, vector)
    return builder.select(builder.icmp_signed("<", vector, ir.Constant(vector.type, None)), builder.neg(vector), vector)


@kernel
def larger(first: Any, second: Any) -> Any:
    """Lane by lane. The second may be a number."""
    return where(at_least(first, second), first, second)


@_instruction(lambda _, word: types.int64)
def popcount(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.ctpop(word)


@_instruction(lambda _, word: types.int64)
def lowest_set_bit(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(0))


@_instruction(lambda _, source, offset, stride, tile: types.none)
def transpose_bytes(
    context: Any, builder: Any, signature: Any, source: Any, offset: Any, stride: Any, tile: Any
) -> Any:
    """Copy 64 rows of 16 bytes, `stride` apart in `source`, to the (16, 64) `tile`."""

    def join(first: Any, second: Any) -> Any:
        return _shuffle(builder, first, second, range(2 * first.type.count))

    part = ir.VectorType(ir.IntType(8), 16)
    places = [builder.add(offset, builder.mul(stride, stride.type(row))) for row in range(64)]
    rows = [builder.load(_pointer(context, builder, signature, source, at, part), align=1, typ=part) for at in places]
    vectors = [join(join(rows[i], rows[i + 16]), join(rows[i + 32], rows[i + 48])) for i in range(16)]
    # Four rounds of interleaving transpose a 16 x 16 square, and each quarter of the vectors holds one.
    low = [quarter + i // 2 + 64 * (i % 2) for quarter in range(0, 64, 16) for i in range(16)]
    for _ in range(4):
        vectors = [
            _shuffle(builder, vectors[i], vectors[i + 8], (lane + half for lane in low))
            for i in range(8)
            for half in (0, 8)
        ]
    data = context.make_array(signature.args[3])(context, builder, tile).data
    for column, vector in enumerate(vectors):
        builder.store(vector, builder.bitcast(builder.gep(data, [I32(64 * column)]), vector.type.as_pointer()), align=1)
    return context.get_dummy_value()


def _define_operator(operation: Any, on_integers: str, on_floats: str = "") -> None:
    @type_callable(operation)
    def typer(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(operation, Vector, types.Any)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.return_type
        instruction = getattr(builder, on_floats if isinstance(kind.element, types.Float) else on_integers)
        return instruction(values[0], _as_vector(context, builder, values[1], signature.args[1], kind))


_define_operator(operator.add, "add", "fadd")
_define_operator(operator.sub, "sub", "fsub")
_define_operator(operator.mul, "mul", "fmul")
_define_operator(operator.truediv, "", "fdiv")
_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
_define_operator(operator.xor, "xor")
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "lshr")
