"""One network's program as the table of calls that the kernel walks. source/runner.cu has the layout as structs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netspec.arrays import SparseTable, starts_of, starts_of_pieces
from netspec.backends.cuda import device, tables
from netspec.backends.cuda.calls import PhaseCall
from netspec.backends.cuda.render import kernel_source, rowwise_body
from netspec.backends.cuda.tables import ABSENT, IndexTable
from netspec.backends.machine import Machine
from netspec.backends.signatures import Signature, is_repeated, signature_of
from netspec.program.ops import (
    Buffer,
    FixedProduct,
    Fused,
    Index,
    Keep,
    Op,
    Product,
    Reduce,
    Rows,
    Scatter,
    SparseProduct,
    Transpose,
    extent,
    sums_over_batch,
)

_CODE_WORDS, _STEP_WORDS, _CALL_WORDS = 6, 3, 6
_LARGE_SIDE = 96  # below this, a large tile would always be too empty to be chosen


class _Bound(NamedTuple):
    function: str | Signature
    arguments: Sequence[int]


class CudaCallTable:
    """Holds the device arrays that its table has the addresses of, so it must outlive every launch."""

    def __init__(self, machine: Machine, steps: Sequence[list[list[PhaseCall]]]) -> None:
        self._index_tables: dict[IndexTable, int] = {}
        self.sparse, self._first_rows = _joined(machine.contents.sparse)
        starts, columns, values = self.sparse
        self._held = [machine.to_device(array) for array in (values.astype(machine.dtype), starts, columns)]
        self._machine = machine
        bound = {call: self._bind(call) for phases in steps for phase in phases for call in phase}
        # In an order of their own, so that programs with the same functions have the same source.
        functions = sorted({one.function for one in bound.values()}, key=_text)
        self.source = kernel_source(tuple(functions), machine.dtype)
        self.index_tables = list(self._index_tables)

        program = machine.program
        self.has_noise = program.has_noise
        feeds = [device.address(machine.arrays[feed]) for feed in program.feeds]
        loss = 0 if program.loss is None else device.address(machine.arrays[program.loss])
        table = [len(steps), program.frozen_steps, loss, len(feeds), _CODE_WORDS, _CODE_WORDS + len(feeds), *feeds]
        first_call, calls = len(table) + _STEP_WORDS * len(steps), list[int]()
        for step, phases in zip(program.steps, steps, strict=True):
            table += [step.walk.value, first_call + len(calls)]
            for phase in phases:
                for place, call in enumerate(phase):
                    function, arguments = bound[call]
                    rows = (ABSENT, call.rows) if isinstance(call.rows, int) else (self._rows_slot(call.rows), 0)
                    calls += [_CALL_WORDS + len(arguments), functions.index(function), place, len(phase), *rows]
                    calls += arguments
            table.append(first_call + len(calls))
        self.table = machine.to_device(np.array(table + calls, np.int64))
        del self._machine  # it holds this, and a cycle would keep its memory until the garbage collector came by

    def _set_number(self, rows: int | Rows) -> int:
        return ABSENT if isinstance(rows, int) else self._machine.row_sets.index(rows)

    def _rows_slot(self, rows: Rows) -> int:
        return tables.FIRST_OF_ROWS + self._set_number(rows)

    def _list_slot(self, index: Index, inverted_for: Buffer | None = None, table: int = ABSENT) -> int:
        index_table = IndexTable(self._machine.index_numbers[index], self._set_number(index.rows))
        if inverted_for is not None:
            rows = inverted_for.rows
            index_table = IndexTable(*index_table[:2], self._machine.most_rows(rows), self._set_number(rows), table)
        if table != ABSENT:
            named = table + self._machine.contents.lookups[index]
            index_table = index_table._replace(words_per_row=2 * int(np.diff(self.sparse.starts)[named].max()))
        number = self._index_tables.setdefault(index_table, len(self._index_tables))
        return tables.FIRST_OF_ROWS + len(self._machine.row_sets) + tables.SLOTS_PER_TABLE * number

    def _matrices(self, *buffers: Buffer) -> list[int]:
        arrays = (self._machine.arrays[buffer] for buffer in buffers)
        return [word for array in arrays for word in (device.address(array), array.strides[0] // array.itemsize)]

    def _bind(self, call: PhaseCall) -> _Bound:
        op = call.work
        if isinstance(op, Fused):
            return self._bind_group(op)
        common = [*self._matrices(op.out, *op.reads), op.out.width, _when_it_adds(op)]
        match op:
            case Product():
                sides = self._machine.most_rows(op.out.rows), op.out.width
                is_large = min(sides) >= _LARGE_SIDE and self._machine.dtype.itemsize == 4
                return _Bound(f"product<{is_large}, {op.transpose_a}, {op.transpose_b}>".lower(), [*common, op.a.width])
            case Transpose():
                return _Bound("transpose", common)
            case Reduce():
                return _Bound("sum_of_rows", common)
            case Scatter():
                return _Bound("scatter", [*common, self._list_slot(op.index, op.out)])
            case FixedProduct():
                values, starts, columns = map(device.address, self._held)
                starts += self._first_rows[op.table] * self.sparse.starts.itemsize
                usual = len(self._machine.contents.sparse[op.table].columns) // op.out.width
                return _Bound("fixed_product", [*common, values, starts, columns, usual])
        return self._bind_sparse(op, common)

    def _bind_sparse(self, op: SparseProduct, common: list[int]) -> _Bound:
        first_row, (values, starts, columns) = self._first_rows[op.table], map(device.address, self._held)
        if op.transposed:
            return _Bound("transposed_sparse_product", [*common, self._list_slot(op.index, op.out, first_row), values])
        own = self._machine.contents.sparse[op.table]
        starts += first_row * self.sparse.starts.itemsize
        usual = len(own.columns) // (len(own.starts) - 1)
        return _Bound("sparse_product", [*common, self._list_slot(op.index), values, starts, columns, usual])

    def _bind_group(self, group: Fused) -> _Bound:
        shape, buffers, indices = signature_of(group)
        arguments = [extent(group.ops[0])[1]]
        for buffer in buffers:
            address, stride = self._matrices(buffer)
            arguments += [address, 0 if is_repeated(buffer, group) else stride]
        return _Bound(shape, [*arguments, *map(self._list_slot, indices)])


def _when_it_adds(op: Op) -> int:
    """Say when a sum adds to what its result holds: 0 for never, 1 for a batch's later parts, and 2 for always."""
    return 2 if isinstance(op, Keep) else int(sums_over_batch(op))


def _text(function: str | Signature) -> str:
    return function if isinstance(function, str) else rowwise_body(function)


def _joined(by_name: dict[str, SparseTable]) -> tuple[SparseTable, dict[str, int]]:
    """Return the sparse tables as one, and the first row of each in that."""
    lengths = [np.diff(table.starts) for table in by_name.values()]
    nothing = np.zeros(0, np.int32)
    joined = SparseTable(
        starts_of(np.concatenate([nothing, *lengths])).astype(np.int32),
        np.concatenate([nothing, *(table.columns for table in by_name.values())]).astype(np.int32),
        np.concatenate([nothing, *(table.values for table in by_name.values())]).astype(np.float64),
    )
    return joined, dict(zip(by_name, starts_of_pieces(lengths).tolist(), strict=False))
