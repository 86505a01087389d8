"""Kernels for a product with a table that is mostly zeros."""

from typing import Any

import numpy as np
from llvmlite import ir

from netspec.backends.cpu.kernels import jit
from netspec.backends.cpu.kernels.builder import Int, Kernel, Variable

_MOST_HELD = 8  # vectors of a row of the batch, which stay in registers through all the row's values


@jit.compiled
def sparse_kernel(transposed: bool, dtype: np.dtype[Any]) -> ir.Module:
    """Add a multiple of one row to another for each value in the table. A gradient must have been zeroed."""
    kernel = Kernel(dtype)
    starts, columns, values, index = (kernel.address_argument() for _ in range(4))
    batch, weights, row_bytes = kernel.matrix_argument(), kernel.matrix_argument(), kernel.argument() * dtype.itemsize

    def add_up(row: Int, offsets: list[Int]) -> None:
        entry, batch_row = index.integer(row, bits=32), batch.row(row)
        held = [Variable(kernel, kernel.load(batch_row + at) if transposed else kernel.constant(0)) for at in offsets]
        with kernel.loop(starts.integer(entry), starts.integer(entry + 1)) as place:
            value, weight_row = kernel.broadcast(values + place * dtype.itemsize), weights.row(columns.integer(place))
            for own, address in zip(held, (weight_row + at for at in offsets), strict=True):
                if transposed:
                    kernel.store(address, kernel.multiply_add(value, own.get(), kernel.load(address)))
                else:
                    own.set(kernel.multiply_add(value, kernel.load(address), own.get()))
        if not transposed:
            for own, at in zip(held, offsets, strict=True):
                kernel.store(batch_row + at, own.get())

    offset: Int | int = 0
    for count in range(_MOST_HELD, 0, -1):
        span = range(0, count * kernel.vector_bytes, kernel.vector_bytes)
        with (
            kernel.loop(offset, row_bytes - span[-1], span.stop) as offset,
            kernel.loop(kernel.low, kernel.high) as row,
        ):
            add_up(row, [offset + at for at in span])
    return kernel.finish()


@jit.compiled
def fixed_product_kernel(dtype: np.dtype[Any]) -> ir.Module:
    """Sum each unit's own list of weights, for a few rows at once, which then share the reading of the list."""
    kernel = Kernel(dtype)
    starts, columns, values = (kernel.address_argument() for _ in range(3))
    source, out, units = kernel.matrix_argument(), kernel.matrix_argument(), kernel.argument()

    def read(address: Int) -> Any:
        return kernel.builder.load(address.value, typ=kernel.scalar)

    row = kernel.low
    for count in (4, 2, 1):
        with kernel.loop(row, kernel.high - (count - 1), count) as row, kernel.loop(0, units) as unit:
            sums = [Variable(kernel, kernel.scalar(0)) for _ in range(count)]
            with kernel.loop(starts.integer(unit), starts.integer(unit + 1)) as place:
                weight, offset = read(values + place * dtype.itemsize), columns.integer(place) * dtype.itemsize
                for number, own in enumerate(sums):
                    term = kernel.builder.fmul(weight, read(source.row(row + number) + offset))
                    own.set(kernel.builder.fadd(own.get(), term))
            for number, own in enumerate(sums):
                kernel.builder.store(own.get(), (out.row(row + number) + unit * dtype.itemsize).value)
    return kernel.finish()


@jit.compiled
def touched_rows_kernel(dtype: np.dtype[Any]) -> ir.Module:
    """Call another kernel on each row that a transposed product has added to, as often as it did."""
    kernel = Kernel(dtype)
    starts, columns, _, index = (kernel.address_argument() for _ in range(4))
    other, its_arguments = kernel.argument(), kernel.argument()
    with kernel.loop(kernel.low, kernel.high) as row:
        entry = index.integer(row, bits=32)
        with kernel.loop(starts.integer(entry), starts.integer(entry + 1)) as place:
            kernel.call_on_row(other, its_arguments, columns.integer(place))
    return kernel.finish()
