"""Kernels for matrix products, which hold a tile of the result in registers.

BLAS copies its operands into a layout of its own on every call. Reading them in place is faster for all but the largest
products. Every element is summed in order, so no choice of tile changes a bit.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from netspec.backends.cpu.kernels import jit
from netspec.backends.cpu.kernels.builder import NARROWEST, Int, Kernel, Variable, Vector

_INNER_BLOCK = 1024  # so that the stretch of the right operand that all tiles read stays in cache
_TALLEST_TILE = 8  # each row of a tile takes an address register
_WIDEST_PANEL = 12


class Panel(NamedTuple):
    """The columns of a tile: whole vectors, and perhaps a last few for which several rows share one."""

    vectors: int
    sharing: int = 0  # rows

    @property
    def tallest(self) -> int:
        """Return how many rows fit in the registers, beside a row of the right operand and a number from the left."""
        if not self.sharing:
            return min(_TALLEST_TILE, (jit.vector_registers()[1] - self.vectors - 1) // self.vectors)
        groups = (jit.vector_registers()[1] - self.vectors - 3) // (self.vectors * self.sharing + 1)
        return min(_TALLEST_TILE, groups * self.sharing)


def _usual_width() -> int:
    return 4 if jit.vector_registers()[1] == 32 else 3


def _widest(rows: float) -> int:
    """With few rows a tile must be wide, or its sums would each wait for their last term."""
    return max([_usual_width(), *(width for width in range(1, _WIDEST_PANEL + 1) if Panel(width).tallest >= rows)])


def _sharings() -> list[int]:
    return [rows for rows in (4, 2) if rows * NARROWEST <= jit.vector_registers()[0]]


def panels(row_bytes: int, rows: float) -> list[tuple[Panel, int]]:
    """Divide a row into panels of nearly equal width. Return each kind, and how many there are of it."""
    vector_bytes = jit.vector_registers()[0]
    vectors = -(-row_bytes // vector_bytes)
    count = -(-vectors // _widest(rows))
    narrow, wider = divmod(vectors, count)
    left = row_bytes - (vectors - 1) * vector_bytes
    sharing = next((n for n in _sharings() if n * left <= vector_bytes), 0) if 1 < narrow <= _usual_width() else 0
    shared = bool(sharing) and rows >= sharing
    kinds = (Panel(narrow + 1), wider), (Panel(narrow), count - wider - shared), (Panel(narrow - 1, sharing), shared)
    return [(panel, int(many)) for panel, many in kinds if many]


@cache
def tiled_kernels(dtype: np.dtype[Any]) -> dict[Panel, int]:
    """Return a kernel for each kind of panel."""
    kinds = [Panel(vectors) for vectors in range(1, _widest(1) + 1)]
    kinds += [Panel(vectors, rows) for vectors in range(1, _usual_width()) for rows in _sharings()]
    return {panel: _tiled_kernel(panel, dtype) for panel in kinds}


class ProductArguments:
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


class Tile:
    """The sums for some rows of a panel, in registers."""

    def __init__(self, kernel: Kernel, height: int, panel: Panel) -> None:
        self.kernel, self.height, self.panel = kernel, height, panel
        self.sums = [[Variable(kernel, kernel.constant(0)) for _ in range(panel.vectors)] for _ in range(height)]
        firsts = range(0, height, panel.sharing) if panel.sharing else ()
        groups = (tuple(min(first + i, height - 1) for i in range(panel.sharing)) for first in firsts)
        self._shared = {rows: Variable(kernel, kernel.constant(0)) for rows in groups}
        self._last = panel.vectors * kernel.vector_bytes

    def add(self, left: list[Int], right: Int) -> None:
        """Add one term to every sum, given the address of each row's number and that of the right operand's row."""
        kernel, sharing = self.kernel, self.panel.sharing
        vectors = [kernel.load(right + offset) for offset in range(0, self._last, kernel.vector_bytes)]
        numbers = []
        for address, sums in zip(left, self.sums, strict=True):
            numbers.append(kernel.broadcast(address))
            for vector, total in zip(vectors, sums, strict=True):
                total.set(kernel.multiply_add(numbers[-1], vector, total.get()))
            for rows, total in self._shared.items():
                if rows[-1] == len(numbers) - 1:
                    last = kernel.joined([kernel.load(right + self._last, kernel.lanes // sharing)] * sharing)
                    total.set(kernel.multiply_add(self._blended([numbers[i] for i in rows]), last, total.get()))

    def _blended(self, numbers: list[Vector]) -> Vector:
        kernel, blend = self.kernel, numbers[0]
        for place, number in enumerate(numbers[1:], 1):
            first = place * kernel.lanes // len(numbers)
            blend = kernel.shuffle(blend, number, [i + kernel.lanes * (i >= first) for i in range(kernel.lanes)])
        return blend

    def _places(self, rows: list[Int]) -> list[tuple[Variable, list[Int]]]:
        whole = [
            (total, [row + j * self.kernel.vector_bytes])
            for row, sums in zip(rows, self.sums, strict=True)
            for j, total in enumerate(sums)
        ]
        return whole + [(total, [rows[i] + self._last for i in group]) for group, total in self._shared.items()]

    def load(self, rows: list[Int]) -> None:
        for total, addresses in self._places(rows):
            total.set(self.kernel.load_joined(addresses))

    def store(self, rows: list[Int]) -> None:
        for total, addresses in self._places(rows):
            self.kernel.store_split(addresses, total.get())


@jit.compiled
def _tiled_kernel(panel: Panel, dtype: np.dtype[Any]) -> ir.Module:
    """The arguments end with the number of panels."""
    kernel = Kernel(dtype)
    product = ProductArguments(kernel)
    panel_bytes = panel.vectors * kernel.vector_bytes
    row_bytes = kernel.argument() * panel_bytes
    with kernel.loop(0, product.inner, _INNER_BLOCK) as first, kernel.loop(0, row_bytes, panel_bytes) as column:
        stop, adds = (first + _INNER_BLOCK).at_most(product.inner), product.adds | first.compare(">", 0)
        row: Int | int = 0
        for height in range(panel.tallest, 0, -1):
            with kernel.loop(row, product.rows - (height - 1), height) as row:
                tile = Tile(kernel, height, panel)
                c_rows = [product.c + (row + i) * product.c_stride + column for i in range(height)]
                with kernel.when(adds):
                    tile.load(c_rows)
                a_rows = [product.a + (row + i) * product.a_row_step for i in range(height)]
                with kernel.loop(first, stop) as k:
                    a_offset, b_row = k * product.a_inner_step, product.b + column + k * product.b_stride
                    tile.add([a_row + a_offset for a_row in a_rows], b_row)
                    if panel == Panel(_usual_width()) and height == panel.tallest:
                        # The tiles take turns to fetch the next panel, whose rows lie too far apart to be foreseen.
                        kernel.prefetch(b_row + panel_bytes + (row // height & 3) * kernel.vector_bytes)
                tile.store(c_rows)
    return kernel.finish()
