"""The kernel that exchanges rows and units."""

from typing import Any

import numpy as np
from llvmlite import ir

from netspec.backends.cpu.kernels import jit
from netspec.backends.cpu.kernels.builder import Kernel


@jit.compiled
def transpose_kernel(dtype: np.dtype[Any]) -> ir.Module:
    """Transpose in square blocks, for which both buffers must have their rows padded as well as their units."""
    kernel = Kernel(dtype)
    lanes = kernel.lanes
    source, out, width = kernel.matrix_argument(), kernel.matrix_argument(), kernel.argument()
    halves = [[half + i // 2 + lanes * (i % 2) for i in range(lanes)] for half in (0, lanes // 2)]
    with kernel.loop(kernel.low, kernel.high, lanes) as row, kernel.loop(0, width, lanes) as unit:
        block = [kernel.load(source.row(row + i) + unit * dtype.itemsize) for i in range(lanes)]
        for _ in range(lanes.bit_length() - 1):  # each riffle of the two halves moves one bit from row to column
            block = [
                kernel.shuffle(block[i], block[i + lanes // 2], half) for i in range(lanes // 2) for half in halves
            ]
        for i, vector in enumerate(block):
            kernel.store(out.row(unit + i) + row * dtype.itemsize, vector)
    return kernel.finish()
