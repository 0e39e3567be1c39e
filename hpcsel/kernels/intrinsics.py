"""The LLVM code that numba emits for the operations of `simd`, and for a few other functions."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.core.typing.templates import (
    AbstractTemplate,
    infer_global,
    make_intrinsic_template,
    signature,
)
from numba.extending import lower_builtin, models, register_model

from hpcsel.kernels import interrupts, jit, runs, simd
from hpcsel.kernels.simd import LANES, WIDE

_INT32 = ir.IntType(32)
_SCALARS = (types.Number, types.Boolean)


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int = LANES) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(name=f"{element}x{lanes}")


FLOATS, INTS, BITS, MASK = map(Vector, (types.float64, types.int64, types.uint64, types.boolean))


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def _common(*kinds: Any) -> Vector | None:
    """The one vector type among `kinds`, if the others are scalars that fit it."""
    vectors = {kind for kind in kinds if not isinstance(kind, _SCALARS)}
    if len(vectors) != 1 or not isinstance(common := vectors.pop(), Vector):
        return None
    fits = common.element == types.float64 or not any(k in types.real_domain for k in kinds)
    return common if fits else None


def _spread(context: Any, builder: Any, value: Any, kind: Any, to: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(context.get_value_type(to), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, to.element), _INT32(0))
    zeros = ir.Constant(ir.VectorType(_INT32, to.lanes), None)
    return builder.shuffle_vector(first, empty, zeros)


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _llvm(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """Call the LLVM intrinsic `name` for the type of its first operand."""
    suffix = f"v{operands[0].type.count}{operands[0].type.element.intrinsic_name}"
    return _call(builder, f"llvm.{name}.{suffix}", result, *operands)


def _define(functions: Any, arity: int, emitters: dict[Vector, Any], result: Any = None) -> None:
    """Make `functions` work lane by lane on the types in `emitters`."""

    def generic(_: Any, args: Any, keywords: Any) -> Any:
        kind = _common(*args)
        if len(args) != arity or kind is None or Vector(kind.element) not in emitters:
            return None
        returned = Vector(result.element, kind.lanes) if isinstance(result, Vector) else result
        return signature(returned or kind, *[kind if a == kind else kind.element for a in args])

    def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        kind: Any = _common(*sig.args)
        operands = [_spread(context, builder, *a, kind) for a in zip(args, sig.args, strict=True)]
        return emitters[Vector(kind.element)](builder, *operands)

    for function in functions:
        members = {"key": staticmethod(function), "generic": generic}
        infer_global(function, types.Function(type("Template", (AbstractTemplate,), members)))
        for i in range(arity):  # keyed by where the first vector stands
            for scalar in _SCALARS if i else _SCALARS[:1]:
                later = [types.Any] * (arity - i - 1)
                lower_builtin(function, *[scalar] * i, Vector, *later)(lower)


def _intrinsic(name: str) -> Callable[..., Any]:
    return lambda builder, *operands: _llvm(builder, name, operands[0].type, *operands)


def _implements(function: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """As numba's `intrinsic`, for a function that exists already.

    The definition gets the types of the arguments, and returns the signature and an emitter.
    """

    def register(definition: Callable[..., Any]) -> None:
        template = make_intrinsic_template(function, definition, function.__name__)
        infer_global(function, types.Function(template))

    return register


_B = ir.IRBuilder
for _name, _on_floats, _on_integers in (
    ("add", _B.fadd, _B.add),
    ("sub", _B.fsub, _B.sub),
    ("mul", _B.fmul, _B.mul),
):
    _both = getattr(operator, _name), getattr(operator, f"i{_name}")
    _define(_both, 2, {FLOATS: _on_floats, INTS: _on_integers, BITS: _on_integers})
for _name, _emit in (("and", _B.and_), ("or", _B.or_), ("xor", _B.xor)):
    _both = getattr(operator, f"__{_name}__"), getattr(operator, f"i{_name}")
    _define(_both, 2, dict.fromkeys((INTS, BITS, MASK), _emit))
_define((operator.truediv, operator.itruediv), 2, {FLOATS: _B.fdiv})
_define((operator.lshift, operator.ilshift), 2, {INTS: _B.shl, BITS: _B.shl})
_define((operator.rshift, operator.irshift), 2, {INTS: _B.ashr, BITS: _B.lshr})
_define([operator.neg], 1, {FLOATS: _B.fneg, INTS: _B.neg})
_define([operator.invert], 1, dict.fromkeys((INTS, BITS, MASK), _B.not_))
_define([abs], 1, {FLOATS: _intrinsic("fabs")})
for _name, _symbol in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():
    _comparisons = {
        FLOATS: _B.fcmp_unordered if _symbol == "!=" else _B.fcmp_ordered,
        INTS: _B.icmp_signed,
        BITS: _B.icmp_unsigned,
    }
    _emitters = {k: lambda b, x, y, c=c, s=_symbol: c(b, s, x, y) for k, c in _comparisons.items()}
    _define([getattr(operator, _name)], 2, _emitters, MASK)


def _choose(symbol: str) -> dict[Vector, Any]:
    return {
        FLOATS: lambda b, x, y: b.select(b.fcmp_ordered(symbol, y, x), y, x),
        INTS: lambda b, x, y: b.select(b.icmp_signed(symbol, y, x), y, x),
    }


def _convert(emit: Any, element: Any) -> Callable[..., Any]:
    return lambda builder, x: emit(builder, x, ir.VectorType(element, x.type.count))


_DOUBLE, _INT64 = ir.DoubleType(), ir.IntType(64)

_define([simd.minimum], 2, _choose("<"))
_define([simd.maximum], 2, _choose(">"))
_define([simd.fma], 3, {FLOATS: _intrinsic("fma")})
_define([simd.sqrt], 1, {FLOATS: _intrinsic("sqrt")})
_define([simd.floor], 1, {FLOATS: _intrinsic("floor")})
_define([simd.rint], 1, {FLOATS: _intrinsic("rint")})
_define([simd.copysign], 2, {FLOATS: _intrinsic("copysign")})
_define(
    [simd.to_float],
    1,
    {INTS: _convert(_B.sitofp, _DOUBLE), BITS: _convert(_B.uitofp, _DOUBLE)},
    FLOATS,
)
_define([simd.to_int], 1, {FLOATS: _convert(_B.fptosi, _INT64), BITS: lambda _, x: x}, INTS)
_define([simd.bits_of], 1, {FLOATS: _convert(_B.bitcast, _INT64), INTS: lambda _, x: x}, BITS)
_define([simd.from_bits], 1, {BITS: _convert(_B.bitcast, _DOUBLE)}, FLOATS)
_define(
    [simd.lane_bits],
    1,
    {MASK: lambda b, x: b.zext(b.bitcast(x, ir.IntType(x.type.count)), _INT64)},
    types.int64,
)


def _repeated(value: Any, lanes: int) -> Any:
    kind = Vector(types.unliteral(value), lanes)
    return kind(value), lambda c, b, sig, args: _spread(c, b, args[0], value, kind)


@_implements(simd.splat)
def _splat(_: Any, value: Any) -> Any:
    return _repeated(value, LANES)


@_implements(simd.splat_wide)
def _splat_wide(_: Any, value: Any) -> Any:
    return _repeated(value, WIDE)


@_implements(simd.polynomial)
def _polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        scalars = cgutils.unpack_tuple(builder, args[1])
        value, *rest = (_spread(context, builder, c, coefficients.dtype, x) for c in scalars)
        for coefficient in rest:
            value = _llvm(builder, "fma", value.type, value, args[0], coefficient)
        return value

    return x(x, coefficients), emit


@_implements(simd.lane_numbers)
def _lane_numbers(_: Any) -> Any:
    return INTS(), lambda *_: ir.Constant(ir.VectorType(_INT64, LANES), list(range(LANES)))


@_implements(simd.lane)
def _lane(_: Any, vector: Any, index: Any) -> Any:
    return vector.element(vector, types.int64), lambda c, b, sig, args: b.extract_element(*args)


@_implements(simd.where)
def _where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    element = types.float64 if {yes, no} & types.real_domain else types.int64
    kind = _common(yes, no) or Vector(element, mask.lanes)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        pairs = zip(args[1:], (yes, no), strict=True)
        return builder.select(args[0], *[_spread(context, builder, *pair, kind) for pair in pairs])

    return kind(mask, yes, no), emit


def _address(context: Any, builder: Any, sig: Any, args: Any, vector: Vector) -> Any:
    """A vector pointer to `array[index]`, the first two arguments."""
    array, index = sig.args[:2]
    values = cgutils.unpack_tuple(builder, args[1]) if array.ndim > 1 else [args[1]]
    kinds = index if array.ndim > 1 else [index]
    indices = [context.cast(builder, v, k, types.intp) for v, k in zip(values, kinds, strict=True)]
    struct = context.make_array(array)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, array, struct, indices)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _holds_vectors(array: Any) -> bool:
    return array.layout == "C" and Vector(array.dtype) in (FLOATS, INTS, BITS)


def _loaded(array: Any, index: Any, lanes: int) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, sig, args, sig.return_type), align=8)

    return (Vector(array.dtype, lanes)(array, index), emit) if _holds_vectors(array) else None


@_implements(simd.load)
def _load(_: Any, array: Any, index: Any) -> Any:
    return _loaded(array, index, LANES)


@_implements(simd.load_wide)
def _load_wide(_: Any, array: Any, index: Any) -> Any:
    return _loaded(array, index, WIDE)


@_implements(simd.store)
def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, sig, args, value), align=8)

    fits = _holds_vectors(array) and isinstance(value, Vector) and value.element == array.dtype
    return (types.none(array, index, value), emit) if fits else None


@_implements(simd.gather)
def _gather(_: Any, array: Any, offsets: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        vector = ir.Constant(context.get_value_type(sig.return_type), ir.Undefined)
        for i in map(_INT32, range(LANES)):
            element = builder.load(builder.gep(data, [builder.extract_element(args[1], i)]))
            vector = builder.insert_element(vector, element, i)
        return vector

    return (Vector(array.dtype)(array, offsets), emit) if _holds_vectors(array) else None


def _element(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


@_implements(simd.scatter)
def _scatter(_: Any, row: Any, offsets: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        for i in map(ir.IntType(32), range(LANES)):
            target = _element(context, builder, row, args[0], builder.extract_element(args[1], i))
            builder.store(builder.extract_element(args[2], i), target)

    return types.none(row, offsets, value), emit


@_implements(simd.count_bits)
def _count_bits(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, sig, args: builder.ctpop(args[0])


@_implements(simd.trailing_zeros)
def _trailing_zeros(_: Any, bits: Any) -> Any:
    return bits(bits), lambda c, builder, sig, args: builder.cttz(args[0], cgutils.false_bit)


@_implements(jit.call)
def _call_by_handle(_: Any, function: Any, more: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        address, state = cgutils.unpack_tuple(builder, args[0])
        kinds, convention = [*function[1], *more], context.call_conv
        values = cgutils.unpack_tuple(builder, state, len(function[1]))
        values += cgutils.unpack_tuple(builder, args[1], len(more))
        code = builder.inttoptr(
            address, convention.get_function_type(types.none, kinds).as_pointer()
        )
        status, _ = convention.call_function(builder, code, types.none, kinds, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return types.none(function, more), emit


def _type_of_run(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return kind.copy(ndim=kind.ndim - 1) if kind.ndim > 1 else kind.dtype
    fields = zip(kind, runs.shared_fields(kind.instance_class), strict=True)
    kinds = [field if shared else _type_of_run(field) for field, shared in fields]
    return types.BaseTuple.from_types(kinds, kind.instance_class)


@_implements(runs.of_run)
def _of_run(_: Any, state: Any, run: Any) -> Any:
    def part(context: Any, builder: Any, whole: Any, kind: Any, value: Any, index: Any) -> Any:
        if kind == whole:
            return imputils.impl_ret_borrowed(context, builder, kind, value)
        if isinstance(whole, types.Array):
            return context.get_function(operator.getitem, kind(whole, run))(builder, (value, index))
        fields = zip(whole, kind, cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(
            builder, kind, [part(context, builder, *f, index) for f in fields]
        )

    result = _type_of_run(state)
    return result(state, run), lambda c, builder, sig, args: part(c, builder, state, result, *args)


@_implements(interrupts.run_signal_handlers)
def _run_signal_handlers(_: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        failed = _call(builder, "PyErr_CheckSignals", _INT32)
        failed.callee.attributes.add("cold")
        python.gil_release(lock)
        with cgutils.if_unlikely(builder, cgutils.is_true(builder, failed)):
            context.call_conv.return_exc(builder)  # the handler's exception is set already

    return types.none(), emit
