"""A kernel that hands a product to BLAS."""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir

from netspec.backends.cpu.kernels import jit
from netspec.backends.cpu.kernels.builder import I32, POINTER, Int, Kernel
from netspec.backends.cpu.kernels.products import ProductArguments


@cache
def blas_gemm(dtype: np.dtype[Any]) -> int:
    from numba.extending import get_cython_function_address

    return get_cython_function_address("scipy.linalg.cython_blas", "sgemm" if dtype.itemsize == 4 else "dgemm")


@jit.compiled
def blas_kernel(transpose_a: bool, transpose_b: bool, dtype: np.dtype[Any]) -> ir.Module:
    """The arguments end with the width of the result, the three strides in elements, and the address of gemm."""
    kernel = Kernel(dtype)
    builder, product = kernel.builder, ProductArguments(kernel)

    def by_reference(value: Any) -> Any:
        slot = builder.alloca(value.type)
        builder.store(value, slot)
        return slot

    def integer(value: Int) -> Any:
        return by_reference(builder.trunc(value.value, I32))

    columns, a_stride, b_stride, c_stride = (integer(kernel.argument()) for _ in range(4))
    flags = [by_reference(ir.IntType(8)(ord("T" if flag else "N"))) for flag in (transpose_b, transpose_a)]
    one, zero = kernel.scalar(1.0), kernel.scalar(0.0)
    beta = by_reference(builder.select(product.adds.value, one, zero))
    # BLAS reads by columns, so it is asked for the transpose: c' = b' a'.
    arguments = [
        *flags, columns, integer(product.rows), integer(product.inner), by_reference(one),
        product.b.value, b_stride, product.a.value, a_stride, beta, product.c.value, c_stride,
    ]  # fmt: skip
    signature = ir.FunctionType(ir.VoidType(), [POINTER] * len(arguments))
    builder.call(builder.inttoptr(kernel.argument().value, signature.as_pointer()), arguments)
    return kernel.finish()
