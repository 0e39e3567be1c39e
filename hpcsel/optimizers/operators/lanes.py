"""Moving numbers between lanes and memory, for kernels that hold one run a lane.

A population is stored as `(dim, rows * LANES)`: the vector at offset `row * LANES` holds one
variable of one individual of each run. Nothing here checks bounds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import allow_debugging, helper
from hpcsel.kernels.simd import (
    FLOATS,
    LANES,
    Lanes,
    aligned_zeros,
    gather,
    lane,
    lane_bits,
    load,
    store,
)

# For each mask of lanes: the lanes that are set, then the others.
_SET_LANES = np.argsort(-(np.arange(2**LANES)[:, None] >> np.arange(LANES) & 1), kind="stable")


def aligned_ints(*shape: int) -> Ints:
    return aligned_zeros(*shape).view(np.int64)


def aligned_copy(array: Floats) -> Floats:
    copy = aligned_zeros(*array.shape)
    copy[...] = array
    return copy


def _element(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


@intrinsic
def compress(_: Any, row: Any, offset: Any, mask: Any, value: Any) -> Any:
    """Store the lanes of `mask` side by side from `row[offset]`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        target = _element(context, builder, row, *args[:2])
        name = f"llvm.masked.compressstore.v{LANES}f64"
        _call(builder, name, ir.VoidType(), args[3], target, args[2])

    return types.none(row, types.intp, mask, FLOATS), emit


@intrinsic
def expand(_: Any, row: Any, offset: Any, mask: Any, otherwise: Any) -> Any:
    """The reverse of `compress`. Lanes outside `mask` come from `otherwise`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        source = _element(context, builder, row, *args[:2])
        name = f"llvm.masked.expandload.v{LANES}f64"
        return _call(builder, name, args[3].type, source, args[2], args[3])

    return FLOATS(row, types.intp, mask, FLOATS), emit


@intrinsic
def scatter(_: Any, row: Any, offsets: Any, value: Any) -> Any:
    """The reverse of `gather`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        for i in map(ir.IntType(32), range(LANES)):
            target = _element(context, builder, row, args[0], builder.extract_element(args[1], i))
            builder.store(builder.extract_element(args[2], i), target)

    return types.none(row, offsets, value), emit


@intrinsic
def _count_bits(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, sig, args: builder.ctpop(args[0])


@helper
def count_lanes(mask: Lanes) -> int:
    return _count_bits(lane_bits(mask))


@helper
def list_lanes(target: Ints, at: int, mask: Lanes, first: int) -> int:
    """List and count the lanes of `mask`, numbered from `first`. It writes a whole vector."""
    store(target, at, load(_SET_LANES, (lane_bits(mask), 0)) + first)
    return count_lanes(mask)


@helper
def largest_lane(integers: Lanes) -> int:
    largest = lane(integers, 0)
    for i in range(1, LANES):
        largest = max(largest, lane(integers, i))
    return largest


@helper
def copy_individual(target: Floats, at: int, source: Floats, offsets: Lanes) -> None:
    """Copy to `target`, at `at`, the individual that each lane's offset names in `source`."""
    for d in range(len(source)):
        store(target, (d, at), gather(source[d], offsets))


@helper
def copy_rows(target: Floats, start: int, source: Floats, width: int) -> None:
    for d in range(len(source)):
        for at in range(0, width, LANES):
            store(target, (d, start + at), load(source, (d, at)))


allow_debugging(globals())
