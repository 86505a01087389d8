"""Where a program's buffers lie: in one aligned block, with rows padded to whole vectors."""

import bisect
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from netspec.arrays import Array, round_up
from netspec.backends.cpu.kernels import jit
from netspec.backends.cpu.liveness import liveness_of
from netspec.program.ops import Buffer, Scatter, Transpose
from netspec.program.program import Program

CACHE_LINE = 64
_ALWAYS = range(sys.maxsize)


def row_bytes(buffer: Buffer, dtype: np.dtype[Any]) -> int:
    size = round_up(buffer.width * dtype.itemsize, jit.vector_registers()[0])
    # Rows a power of two apart would fight for the same cache sets.
    return size + CACHE_LINE if size % 1024 == 0 else size


def allocate(program: Program, rows: Mapping[Buffer, int], dtype: np.dtype[Any]) -> dict[Buffer, Array]:
    """Rows of the batch that are never needed at the same time share memory, which keeps more of them in cache."""
    lanes = jit.vector_registers()[0] // dtype.itemsize
    scattered = {op.out for op in program.ops() if isinstance(op, Scatter)}
    squared = {buffer for op in program.ops() if isinstance(op, Transpose) for buffer in (op.out, op.source)}
    lives, aliases = liveness_of(program)
    strides = {buffer: row_bytes(buffer, dtype) for buffer in rows}
    offsets: dict[Buffer, int] = {}
    taken: list[tuple[int, int, range]] = []
    own = (buffer for buffer in rows if buffer not in aliases)
    for buffer in sorted(own, key=lambda buffer: -strides[buffer] if buffer.is_batched else 0):
        spare = round_up(strides[buffer], CACHE_LINE) if buffer in scattered else 0  # a row for index -1
        count = round_up(rows[buffer], lanes) if buffer in squared else rows[buffer]
        size = round_up(spare + strides[buffer] * count, CACHE_LINE)
        life, start = lives.get(buffer, _ALWAYS), 0
        for low, high, other in taken:
            if life.start < other.stop and other.start < life.stop and low < start + size:
                start = max(start, high)
        bisect.insort(taken, (start, start + size, life), key=lambda span: span[0])
        offsets[buffer] = start + spare
    offsets |= {buffer: offsets[owner] for buffer, owner in aliases.items()}
    block = np.zeros(max(high for _, high, _ in taken) + CACHE_LINE, np.uint8)
    start = -block.ctypes.data % CACHE_LINE
    return {
        buffer: np.ndarray(
            (count, buffer.width), dtype, block, start + offsets[buffer], (strides[buffer], dtype.itemsize)
        )
        for buffer, count in rows.items()
    }
