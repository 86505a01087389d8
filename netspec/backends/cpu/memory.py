"""Where a program's buffers lie: in one aligned block, with rows padded to whole vectors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from netspec.backends.cpu import jit
from netspec.formulas.evaluate import Array
from netspec.program.ops import Buffer, Scatter, Transpose
from netspec.program.program import Program

CACHE_LINE = 64


def row_bytes(buffer: Buffer, dtype: np.dtype[Any]) -> int:
    size = _round_up(buffer.width * dtype.itemsize, jit.vector_registers()[0])
    return size + CACHE_LINE * (size % 1024 == 0)  # rows a power of two apart would fight for the same cache sets


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def allocate(program: Program, rows: Mapping[Buffer, int], dtype: np.dtype[Any]) -> dict[Buffer, Array]:
    lanes = jit.vector_registers()[0] // dtype.itemsize
    scattered = {op.out for op in program.ops() if isinstance(op, Scatter)}
    squared = {buffer for op in program.ops() if isinstance(op, Transpose) for buffer in (op.out, op.source)}
    offsets, end = {}, 0
    for buffer, count in rows.items():
        stride = row_bytes(buffer, dtype)
        offsets[buffer] = _round_up(end + stride * (buffer in scattered), CACHE_LINE)  # after a spare row for index -1
        end = offsets[buffer] + stride * (_round_up(count, lanes) if buffer in squared else count)
    block = np.zeros(_round_up(end, CACHE_LINE) + CACHE_LINE, np.uint8)
    start = -block.ctypes.data % CACHE_LINE
    return {
        buffer: np.ndarray(
            (count, buffer.width),
            dtype,
            block,
            start + offsets[buffer],
            (row_bytes(buffer, dtype), dtype.itemsize),
        )
        for buffer, count in rows.items()
    }
