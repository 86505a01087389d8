"""Where a program's buffers lie: in one aligned block, with rows padded to whole vectors."""

import bisect
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from netspec.arrays import Array, round_up
from netspec.backends.cpu.kernels import jit
from netspec.backends.cpu.lives import lives_of
from netspec.program.ops import Buffer, Scatter, Transpose
from netspec.program.program import Program

CACHE_LINE = 64
_ALWAYS = range(sys.maxsize)


def row_bytes(buffer: Buffer, dtype: np.dtype[Any]) -> int:
    size = round_up(buffer.width * dtype.itemsize, jit.vector_registers()[0])
    return size + CACHE_LINE * (size % 1024 == 0)  # rows a power of two apart would fight for the same cache sets


def allocate(program: Program, rows: Mapping[Buffer, int], dtype: np.dtype[Any]) -> dict[Buffer, Array]:
    """Rows of the batch that are never needed at the same time share memory, which keeps more of them in cache."""
    lanes = jit.vector_registers()[0] // dtype.itemsize
    scattered = {op.out for op in program.ops() if isinstance(op, Scatter)}
    squared = {buffer for op in program.ops() if isinstance(op, Transpose) for buffer in (op.out, op.source)}
    lives, in_one_chain, hosts = lives_of(program)
    strides = {buffer: 0 if buffer in in_one_chain else row_bytes(buffer, dtype) for buffer in rows}
    offsets: dict[Buffer, int] = {}
    taken: list[tuple[int, int, range]] = []
    for buffer in sorted(
        (buffer for buffer in rows if buffer not in hosts), key=lambda buffer: -strides[buffer] * buffer.is_batched
    ):
        spare = round_up(strides[buffer] * (buffer in scattered), CACHE_LINE)  # a row before the first, for index -1
        count = round_up(rows[buffer], lanes) if buffer in squared else rows[buffer]
        size = round_up(spare + max(strides[buffer] * count, row_bytes(buffer, dtype)), CACHE_LINE)
        life, start = lives.get(buffer, _ALWAYS), 0
        for low, high, other in taken:
            if life.start < other.stop and other.start < life.stop and low < start + size:
                start = max(start, high)
        bisect.insort(taken, (start, start + size, life), key=lambda span: span[0])
        offsets[buffer] = start + spare
    offsets |= {buffer: offsets[host] for buffer, host in hosts.items()}
    block = np.zeros(max(high for _, high, _ in taken) + CACHE_LINE, np.uint8)
    start = -block.ctypes.data % CACHE_LINE
    return {
        buffer: np.ndarray(
            (count, buffer.width), dtype, block, start + offsets[buffer], (strides[buffer], dtype.itemsize)
        )
        for buffer, count in rows.items()
    }
