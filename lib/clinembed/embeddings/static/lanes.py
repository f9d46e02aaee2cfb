"""Arithmetic on sixteen floats at once, for use inside numba kernels.

numba vectorises plain loops by itself, but on rows of a few hundred floats its checks for overlap
and its leftover iterations cost about as much as the work. These operations leave both out, and
LLVM maps them to whichever vector instructions the CPU has.

Nothing here checks bounds: a table must come from `kernels.aligned`, and a column must be a
multiple of `LINE`. numba's cache watches only a kernel's own file, so after changing this one,
delete `__pycache__`.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

# The floats in one cache line.
LINE = 16

# These values exist only in compiled code, so Python has no class for them.
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.FloatType(), LINE)
_INT = ir.IntType(32)
_FAST = ("fast",)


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
