"""The index tables of many updates, end to end, as the kernel reads them.

Each part of each batch has a record of 32-bit words: a header of slots, then lists. A slot holds a fact about the
part, the number of rows in a set, or where a list begins in the record.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from netspec.arrays import Array, SparseTable
from netspec.backends.compiling import compiled_over_forests
from netspec.program.forest import Forest, Moments, grow, rows_of_turn, turns

LENGTH, IS_LAST, FORWARD_TURNS, BACKWARD_TURNS, FIRST_OF_ROWS = range(5)
HEADER = {"LENGTH": LENGTH, "IS_LAST": IS_LAST, "FORWARD_TURNS": FORWARD_TURNS, "BACKWARD_TURNS": BACKWARD_TURNS}
SLOTS_PER_TABLE = 3
ABSENT = -1


class IndexTable(NamedTuple):
    """An index that a program needs, as it is or inverted.

    Inverted, it fills three slots: where each destination's terms start, their rows, and their cells in a sparse table.
    With such a table, the destinations are its columns.
    """

    index_number: int
    row_set: int  # of the index, or NONE for one row
    destinations: int = 0  # at most; 0 if it is not inverted
    destination_set: int = ABSENT  # if that gives their number
    table: int = ABSENT  # its first row, among those of all the sparse tables
    words_per_row: int = 1  # at most


def most_words(index_tables: Sequence[IndexTable], forest: Forest) -> int:
    """Return the most that one record can take."""
    capacity = forest.indices.shape[1]
    return (FIRST_OF_ROWS + len(forest.rows) + 2 * (1 + 2 * capacity)) + sum(
        SLOTS_PER_TABLE + index_table.destinations + 2 + capacity * index_table.words_per_row
        for index_table in index_tables
    )


@register_jitable(_nrt=False)
def _invert(
    index: Array, destinations: int, table: int, sparse: SparseTable, record: Array, slot: int, end: int
) -> int:
    """Sort the terms by destination, by counting, which keeps them in order of row. Return the record's new end."""
    starts = record[end : end + destinations + 2]
    for destination in range(len(starts)):
        starts[destination] = 0
    record[slot], record[slot + 1] = end, end + len(starts)
    for is_placing in (False, True):
        for row in range(len(index)):
            first, stop = 0, int(index[row] >= 0)
            if table != ABSENT:
                first, stop = sparse.starts[table + index[row]], sparse.starts[table + index[row] + 1]
            for cell in range(first, stop):
                destination = index[row] if table == ABSENT else sparse.columns[cell]
                if is_placing:
                    record[record[slot + 1] + starts[destination + 1]] = row
                    if table != ABSENT:
                        record[record[slot + 2] + starts[destination + 1]] = cell
                # Counts lie two places on, so that placing the terms moves each start to where it belongs.
                starts[destination + 2 - is_placing] += 1
        if not is_placing:
            for destination in range(2, len(starts)):
                starts[destination] += starts[destination - 1]
            record[slot + 2] = record[slot + 1] + starts[-1]
    return record[slot + 2] if table == ABSENT else record[slot + 2] + starts[-1]


@register_jitable(_nrt=False)
def _copy(values: Array, record: Array, slot: int, end: int) -> int:
    record[slot] = end
    for place in range(len(values)):
        record[end + place] = values[place]
    return end + len(values)


@register_jitable(_nrt=False)
def _list_turns(forest: Forest, ticks: int, slot: int, record: Array, end: int) -> int:
    """Write how many turns a walk has, and then the first row and the end of each."""
    record[slot], record[end] = end, turns(forest, ticks, slot == FORWARD_TURNS)
    for turn in range(record[end]):
        record[end + 1 + 2 * turn], record[end + 2 + 2 * turn] = rows_of_turn(
            forest, ticks, slot == FORWARD_TURNS, turn
        )
    return end + 1 + 2 * record[end]


@register_jitable(_nrt=False)
def _write(forest: Forest, ticks: int, index_tables: Array, sparse: SparseTable, record: Array) -> None:
    for row_set in range(len(forest.rows)):
        record[FIRST_OF_ROWS + row_set] = forest.rows[row_set]
    slot = FIRST_OF_ROWS + len(forest.rows)
    end = _list_turns(forest, ticks, FORWARD_TURNS, record, slot + SLOTS_PER_TABLE * len(index_tables))
    end = _list_turns(forest, ticks, BACKWARD_TURNS, record, end)
    for index_table in range(len(index_tables)):
        number, row_set, destinations, destination_set, table, _ = index_tables[index_table]
        index = forest.indices[number, : 1 if row_set == ABSENT else forest.rows[row_set]]
        if destinations:
            count = destinations if destination_set == ABSENT else forest.rows[destination_set]
            end = _invert(index, count, table, sparse, record, slot, end)
        else:
            end = _copy(index, record, slot, end)
        slot += SLOTS_PER_TABLE
    record[LENGTH] = end


def _define_lay_out(forest_source: str) -> Callable[..., int]:
    def lay_out(
        forest: Forest,
        moments: Moments,
        batches: Array,
        index_tables: Array,
        sparse: SparseTable,
        serial: Array,
        out: Array,
    ) -> int:
        """Write the batches' records to `out`, and return how many words they take. `serial` counts their moments."""
        _ = forest_source
        end = 0
        for update in range(len(batches)):
            start = 0
            while start < batches.shape[1]:
                start, ticks, serial[0] = grow(forest, moments, batches[update], start, serial[0])
                _write(forest, ticks, index_tables, sparse, out[end:])
                out[end + IS_LAST] = start == batches.shape[1]
                end += out[end + LENGTH]
        return end

    return lay_out


@cache
def compiled_lay_out() -> Callable[..., int]:
    words = np.zeros(1, np.int32)
    sparse = SparseTable(words, words, np.zeros(1))
    return compiled_over_forests(_define_lay_out, np.zeros((1, 1), np.int64), sparse, np.zeros(1, np.int64), words)
