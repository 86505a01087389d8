"""The kernel for a product with a transposed right operand, as dot products of rows."""

from typing import Any

import numpy as np
from llvmlite import ir

from netspec.backends.cpu.kernels import jit
from netspec.backends.cpu.kernels.builder import NARROWEST, Int, Kernel, Variable, Vector
from netspec.backends.cpu.kernels.products import ProductArguments


@jit.compiled
def dots_kernel(dtype: np.dtype[Any]) -> ir.Module:
    """c = a @ b.T. The arguments end with the width of c."""
    kernel = Kernel(dtype)
    product, width, columns = ProductArguments(kernel), kernel.argument(), NARROWEST // dtype.itemsize
    tallest = min(6, (jit.vector_registers()[1] - columns - 2) // columns)
    last = (product.inner - 1) & -kernel.lanes
    is_real = kernel.lanes_below(product.inner - last, range(kernel.lanes))

    def add(sums: list[list[Variable]], a_rows: list[Int], b_rows: list[Int], unit: Int, mask: Vector = None) -> None:
        rights = [kernel.load(b_row + unit * dtype.itemsize) for b_row in b_rows]
        for a_row, totals in zip(a_rows, sums, strict=True):
            left = kernel.load(a_row + unit * dtype.itemsize)
            for right, total in zip(rights, totals, strict=True):
                more = kernel.multiply_add(left, right, total.get())
                total.set(more if mask is None else kernel.builder.select(mask, more, total.get()))

    with kernel.loop(0, width, columns) as column:
        b_rows = [product.b + (column + j).at_most(width - 1) * product.b_stride for j in range(columns)]
        row: Int | int = 0
        for height in range(tallest, 0, -1):
            with kernel.loop(row, product.rows - (height - 1), height) as row:
                a_rows = [product.a + (row + i) * product.a_row_step for i in range(height)]
                sums = [[Variable(kernel, kernel.constant(0)) for _ in b_rows] for _ in a_rows]
                with kernel.loop(0, last, kernel.lanes) as unit:
                    add(sums, a_rows, b_rows, unit)
                add(sums, a_rows, b_rows, last, is_real)
                for i, totals in enumerate(sums):
                    address = product.c + (row + i) * product.c_stride + column * dtype.itemsize
                    kernel.store(address, _across_lanes(kernel, [total.get() for total in totals]))
    return kernel.finish()


def _across_lanes(kernel: Kernel, vectors: list[Vector]) -> Vector:
    """Return the narrowest vector, with the sum of each of these in a lane."""
    span = len(vectors)
    while len(vectors) > 1:  # shuffles within a narrowest vector are the cheapest
        places = [(first, i) for first in range(0, kernel.lanes, span) for i in range(0, 2 * span, 2)]
        even = [first + i % span + kernel.lanes * (i // span) for first, i in places]
        vectors = [
            kernel.builder.fadd(kernel.shuffle(a, b, even), kernel.shuffle(a, b, [lane + 1 for lane in even]))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    total = vectors[0]
    while total.type.count > span:
        total = kernel.builder.fadd(*kernel.split(total, 2))
    return total
