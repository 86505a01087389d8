"""What the runner needs that Numba lacks: calling an address, atomics, and the floating-point mode."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from netspec.backends.cpu.kernels import jit


@intrinsic
def call(_: Any, kernel: Any, arguments: Any, low: Any, high: Any, is_first_part: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        signature = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 4)
        builder.call(builder.inttoptr(values[0], signature.as_pointer()), values[1:])

    return numba.void(*[numba.int64] * 5), generate


@intrinsic
def pointer(_: Any, address: Any, like: Any) -> Any:
    kind = numba.types.CPointer(like.dtype)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return kind(numba.int64, like), generate


@intrinsic
def swap_float_mode(_: Any, keep: Any, add: Any) -> Any:
    """Set the x86 control register to (old & keep) | add, and return the old value. Elsewhere, do nothing."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        if not jit.is_x86():
            return values[1]
        slot = builder.alloca(ir.IntType(32))
        signature = ir.FunctionType(ir.VoidType(), [slot.type])
        builder.call(builder.module.declare_intrinsic("llvm.x86.sse.stmxcsr", fnty=signature), [slot])
        old = builder.load(slot)
        builder.store(builder.or_(builder.and_(old, values[0]), values[1]), slot)
        builder.call(builder.module.declare_intrinsic("llvm.x86.sse.ldmxcsr", fnty=signature), [slot])
        return old

    return numba.int32(numba.int32, numba.int32), generate


def _word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def atomic_load(_: Any, words: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_word(context, builder, signature, values), "seq_cst", 8)

    return numba.int64(words, numba.int64), generate


def _atomic(operation: str) -> Any:
    """Return a function that changes a 64-bit word of an array, and returns the old one."""

    def change(_: Any, words: Any, place: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.atomic_rmw(operation, _word(context, builder, signature, values), values[2], "seq_cst")

        return numba.int64(words, numba.int64, numba.int64), generate

    return intrinsic(change)


atomic_add, atomic_swap = _atomic("add"), _atomic("xchg")
