"""What the numba trainers share: compiler options, threads, and SIMD arithmetic on 16 floats.

numba vectorises plain loops by itself, but on rows of a few hundred floats its checks for overlap
and its leftover iterations cost about as much as the work. The SIMD operations leave both out.

They do not check bounds: a table must come from `aligned`, and a column must be a multiple of
`LINE`. numba's cache watches only a kernel's own file, so after changing this one, delete
`__pycache__`.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from clinembed.embeddings.static.vectors import Matrix
from clinembed.jobs.progress import advance
from clinembed.params.embeddings import GradientDescent

Function = TypeVar("Function", bound=Callable[..., Any])
Span = tuple[int, int]

# Sums may be reordered, which is what lets them vectorise; NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "arcp", "afn", "nsz"},
    "error_model": "numpy",
}
# The floats in one cache line.
LINE = 16

# These values exist only in compiled code, so Python has no class for them.
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.FloatType(), LINE)
_INT = ir.IntType(32)
_FAST = ("fast",)


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code for later runs if a folder can hold it."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a part of a kernel's inner loop, where a call would cost as much as the work."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def aligned(rows: int, dimensions: int) -> Matrix:
    """Return zeros whose rows are padded to whole cache lines, so that no two rows share one."""
    width = -(-dimensions // LINE) * LINE
    memory = np.zeros(rows * width + LINE, dtype=np.float32)
    skip = -(memory.ctypes.data // memory.itemsize) % LINE
    return memory[skip : skip + rows * width].reshape(rows, width)


def run_epochs(
    train: Callable[[int, Span], float], spans: Sequence[Span], settings: GradientDescent
) -> Iterator[float]:
    """Call `train(epoch, span)` on every span, and yield the sum of its results after each epoch.

    Threads update the same tables without locks (Hogwild). One worker takes the spans in order.
    """
    pool = ThreadPoolExecutor(settings.workers)
    try:
        for epoch in range(settings.epochs):
            total = 0.0
            for done, result in enumerate(pool.map(partial(train, epoch), spans), start=1):
                total += result
                advance((epoch + done / len(spans)) / settings.epochs)
            yield total
    finally:
        pool.shutdown(cancel_futures=True)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, arguments[1:3])
    return builder.bitcast(first, _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, arguments: Any, flags: Any = _FAST) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, fastmath=flags)


@intrinsic
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Return `table[row, column : column + LINE]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(table, types.intp, types.intp), generate


@intrinsic
def store(_: Any, table: Any, row: Any, column: Any, value: Any) -> Any:
    """Set `table[row, column : column + LINE]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(table, types.intp, types.intp, _lanes), generate


@intrinsic
def prefetch(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Start to load a line that will be needed soon. Rows come in an order no CPU can guess."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        line = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        for_reading, every_level, data = _INT(0), _INT(3), _INT(1)
        _call(
            builder, "llvm.prefetch.p0", ir.VoidType(), [line, for_reading, every_level, data], ()
        )

    return types.void(table, types.intp, types.intp), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """Return a number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LINE)(None))

    return _lanes(types.float32), generate


@intrinsic
def total(_: Any, value: Any) -> Any:
    """Return the sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LINE}f32"
        return _call(builder, name, ir.FloatType(), [ir.FloatType()(0), *arguments])

    return types.float32(_lanes), generate


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.sqrt.v{LINE}f32", _VECTOR, arguments)

    return _lanes(_lanes), generate


@intrinsic
def clip(_: Any, value: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, low, high = arguments
        value = builder.select(builder.fcmp_ordered("<", value, low), low, value)
        return builder.select(builder.fcmp_ordered(">", value, high), high, value)

    return _lanes(_lanes, _lanes, _lanes), generate


def _define(instruction: str, *operators: Callable[[Any, Any], Any]) -> None:
    """Make Python operators between two sets of lanes stand for an LLVM instruction."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=_FAST)

        return _lanes(_lanes, _lanes), generate

    def choose(left, right):  # type: ignore[no-untyped-def]  # must match the lambda's signature
        return (lambda left, right: apply(left, right)) if left == right == _lanes else None

    for each in operators:
        overload(each)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
