"""Kernels for matrix products and transposes.

BLAS copies its operands into a layout of its own on every call. A kernel that holds a tile of the result in
registers, and reads in place, is faster for all but the largest products, and a single row times a large matrix.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir

from netspec.backends.cpu import jit
from netspec.backends.cpu.builder import I32, POINTER, Int, Kernel, Variable

_INNER_BLOCK = 256  # so that the stretch of the right operand that all tiles read stays in cache
_TALLEST_TILE = 8  # each row of a tile takes an address register


def _widest_panel() -> int:
    return 4 if jit.vector_registers()[1] == 32 else 3


def panels(vectors: int) -> list[tuple[int, int]]:
    """Divide a row of so many vectors into panels of nearly equal width. Return each width, and how many have it."""
    count = -(-vectors // _widest_panel())
    narrow, wider = divmod(vectors, count)
    return [(width, many) for width, many in ((narrow + 1, wider), (narrow, count - wider)) if many]


@cache
def tiled_kernels(dtype: np.dtype[Any]) -> dict[int, int]:
    """Return a kernel for each width of panel. All are made at once, so that no change of size compiles."""
    return {width: _tiled_kernel(width, dtype) for width in range(1, _widest_panel() + 1)}


class _ProductArguments:
    """c = a @ b. The batch's rows are those of a and c or, in a weight's gradient, the inner dimension."""

    def __init__(self, kernel: Kernel) -> None:
        a, self.a_row_step, self.a_inner_step = kernel.address_argument(), kernel.argument(), kernel.argument()
        b, self.b_stride = kernel.address_argument(), kernel.argument()
        c, self.c_stride = kernel.address_argument(), kernel.argument()
        other_extent, walks_inner = kernel.argument(), kernel.argument().compare("!=", 0)
        self.adds = kernel.argument().compare("!=", 0) & kernel.is_later_part
        count = kernel.high - kernel.low
        self.rows, self.inner = walks_inner.choose(other_extent, count), walks_inner.choose(count, other_extent)
        self.a = a + kernel.low * walks_inner.choose(self.a_inner_step, self.a_row_step)
        self.b = b + kernel.low * walks_inner.choose(self.b_stride, 0)
        self.c = c + kernel.low * walks_inner.choose(0, self.c_stride)


def _tiled_kernel(width: int, dtype: np.dtype[Any]) -> int:
    """The arguments end with the number of panels."""
    kernel = Kernel(dtype)
    product = _ProductArguments(kernel)
    panel_bytes = width * kernel.vector_bytes
    row_bytes = kernel.argument() * panel_bytes
    tallest = min(_TALLEST_TILE, (jit.vector_registers()[1] - width - 1) // width)
    with kernel.loop(0, product.inner, _INNER_BLOCK) as first:
        inner = (product.inner - first).at_most(_INNER_BLOCK)
        adds = product.adds | first.compare(">", 0)
        with kernel.loop(0, row_bytes, panel_bytes) as panel, kernel.loop(0, product.rows, tallest) as row:
            a = product.a + row * product.a_row_step + first * product.a_inner_step
            b = product.b + first * product.b_stride + panel
            c = product.c + row * product.c_stride + panel
            for height in range(tallest, 0, -1):
                with kernel.when((product.rows - row).at_most(tallest).compare("==", height)):
                    _tile(kernel, product, (a, b, c), (height, width), inner, adds)
    return kernel.finish()


def _tile(
    kernel: Kernel,
    product: _ProductArguments,
    corners: tuple[Int, Int, Int],
    shape: tuple[int, int],
    inner: Int,
    adds: Int,
) -> None:
    (a, b, c), (height, width) = corners, shape
    places = {(i, j): c + product.c_stride * i + j * kernel.vector_bytes for i in range(height) for j in range(width)}
    sums = {place: Variable(kernel, kernel.constant(0)) for place in places}
    with kernel.when(adds):
        for place, address in places.items():
            sums[place].set(kernel.load(address))
    a_rows = [a + product.a_row_step * i for i in range(height)]
    with kernel.loop(0, inner) as k:
        b_row, a_offset = b + k * product.b_stride, k * product.a_inner_step
        right = [kernel.load(b_row + j * kernel.vector_bytes) for j in range(width)]
        for i in range(height):
            left = kernel.broadcast(a_rows[i] + a_offset)
            for j in range(width):
                sums[i, j].set(kernel.multiply_add(left, right[j], sums[i, j].get()))
    for place, address in places.items():
        kernel.store(address, sums[place].get())


@cache
def blas_gemm(dtype: np.dtype[Any]) -> int:
    from numba.extending import get_cython_function_address

    return get_cython_function_address("scipy.linalg.cython_blas", "sgemm" if dtype.itemsize == 4 else "dgemm")


@cache
def blas_kernel(transpose_a: bool, transpose_b: bool, dtype: np.dtype[Any]) -> int:
    """The arguments end with the width of the result, the three strides in elements, and the address of gemm."""
    kernel = Kernel(dtype)
    builder, product = kernel.builder, _ProductArguments(kernel)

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


@cache
def sparse_kernel(transposed: bool, dtype: np.dtype[Any]) -> int:
    """Add a multiple of one row to another for each value in the table. A gradient must have been zeroed."""
    kernel = Kernel(dtype)
    starts, columns, values, index = (kernel.address_argument() for _ in range(4))
    batch, batch_stride = kernel.address_argument(), kernel.argument()
    weights, weight_stride = kernel.address_argument(), kernel.argument()
    row_bytes = kernel.argument() * dtype.itemsize
    with kernel.loop(kernel.low, kernel.high) as row:
        entry, batch_row = index.integer(row, bits=32), batch + row * batch_stride
        first, stop = starts.integer(entry), starts.integer(entry + 1)
        done: Int | int = 0
        for count in (4, 2, 1):  # vectors of the batch's row, which stay in registers through all the row's values
            span = count * kernel.vector_bytes
            end = (row_bytes + (kernel.vector_bytes - 1)) & -span
            with kernel.loop(done, end, span) as offset:
                offsets = [offset + vector * kernel.vector_bytes for vector in range(count)]
                held = [
                    Variable(kernel, kernel.load(batch_row + at) if transposed else kernel.constant(0))
                    for at in offsets
                ]
                with kernel.loop(first, stop) as place:
                    value = kernel.broadcast(values + place * dtype.itemsize)
                    weight_row = weights + columns.integer(place) * weight_stride
                    for own, address in zip(held, (weight_row + at for at in offsets), strict=True):
                        if transposed:
                            kernel.store(address, kernel.multiply_add(value, own.get(), kernel.load(address)))
                        else:
                            own.set(kernel.multiply_add(value, kernel.load(address), own.get()))
                for own, at in zip(held, offsets, strict=True) if not transposed else ():
                    kernel.store(batch_row + at, own.get())
            done = end
    return kernel.finish()


@cache
def transpose_kernel(dtype: np.dtype[Any]) -> int:
    """Transpose in square blocks, for which both buffers must have their rows padded as well as their units."""
    kernel = Kernel(dtype)
    lanes = kernel.lanes
    source, source_stride = kernel.address_argument(), kernel.argument()
    out, out_stride, width = kernel.address_argument(), kernel.argument(), kernel.argument()
    halves = [[half + i // 2 + lanes * (i % 2) for i in range(lanes)] for half in (0, lanes // 2)]
    with kernel.loop(kernel.low, kernel.high, lanes) as row, kernel.loop(0, width, lanes) as unit:
        block = [kernel.load(source + (row + i) * source_stride + unit * dtype.itemsize) for i in range(lanes)]
        for _ in range(lanes.bit_length() - 1):  # each riffle of the two halves moves one bit from row to column
            block = [
                kernel.shuffle(block[i], block[i + lanes // 2], half) for i in range(lanes // 2) for half in halves
            ]
        for i, vector in enumerate(block):
            kernel.store(out + (unit + i) * out_stride + row * dtype.itemsize, vector)
    return kernel.finish()
