"""Weights that a table gives, held as only those that are not 0."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from netspec.arrays import SparseTable, starts_of
from netspec.data.bindings import Receiver, bound, code_rows
from netspec.data.cache import recipe
from netspec.data.codes import Code
from netspec.data.derived import by_row
from netspec.data.materials import Materials
from netspec.data.table import NOTHING, Column, Table
from netspec.errors import InputError, Remarks
from netspec.limits import WEIGHTS
from netspec.model.items import NONE
from netspec.model.network import SparseMatrix
from netspec.spec.data import Binding
from netspec.spec.network import SIGN_BOUNDS, Links, Projection, ends
from netspec.spec.tree import place

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def fixed_weights(materials: Materials) -> dict[str, SparseMatrix]:
    """Return the matrix of each projection that has `links`."""
    found, spec = {}, materials.spec
    for name, projection in spec.projections.items():
        if projection.links:
            tables = {links.data: materials.table_recipe(links.data) for links in projection.links}
            named = (end.code for links in projection.links for end in (links.from_, links.to) if end.code)
            codes = {code: materials.code_recipe(code) for code in named}
            layers = [
                Receiver(layer, spec.layers[layer].size, {layer: spec.layers[layer].size}) for layer in ends(name)
            ]
            found[str(name)] = materials.made(recipe(_summed_links, name, projection, layers, tables, codes))
    return found


def _summed_links(
    remarks: Remarks,
    name: str,
    projection: Projection,
    layers: list[Receiver],
    tables: dict[str, Table],
    codes: dict[str, Code],
) -> SparseMatrix:
    def end(links: Links, binding: Binding, layer: Receiver) -> csr_array:
        return _end(tables[links.data], binding, codes.get(binding.code or ""), layer, remarks)

    first, *others = (
        _matrix(name, links, tables[links.data], end(links, links.from_, layers[0]), end(links, links.to, layers[1]))
        for links in projection.links
    )
    matrix = sum(others, first).tocsr()
    matrix.eliminate_zeros()
    low, high = SIGN_BOUNDS.get(projection.kind, (-np.inf, np.inf))
    if len(outside := matrix.data[(matrix.data < low) | (matrix.data > high)]):
        raise InputError(f'"{name}" is {projection.kind}, and its links give {outside[0]:g}.', place(name))
    return SparseMatrix(*(SparseTable(rows.indptr, rows.indices, rows.data) for rows in (matrix, matrix.T.tocsr())))


def _matrix(name: str, links: Links, table: Table, senders: csr_array, receivers: csr_array) -> csr_array:
    """Add up, over the table's rows, the outer product of the two ends times the row's weight."""
    pairs = np.diff(senders.indptr).astype(float) @ np.diff(receivers.indptr)
    WEIGHTS.check(min(pairs, senders.shape[1] * receivers.shape[1]), f'"{name}"', links.place())
    weights = by_row(links.weight, table) if isinstance(links.weight, str) else np.full(len(table), links.weight)
    return senders.T @ (receivers * weights[:, None])


def _end(table: Table, binding: Binding, code: Code | None, receiver: Receiver, remarks: Remarks) -> csr_array:
    """Return one end of each row's links, as [row, unit]."""
    from scipy.sparse import csr_array

    size, names_units = receiver.size, code is None or (code.units is code.words and not code.joiner)
    if binding.column and binding.split == "words" and binding.as_ in ("events", "set") and names_units:
        column = table.column(binding.column).compact()
        cells = [sorted(set(units) - {NONE}) for units in _units_named(column, binding, code, receiver)]
        units, starts = (
            np.array([unit for cell in cells for unit in cell], int),
            starts_of(np.array([*map(len, cells)])),
        )
        return csr_array((np.ones(len(units)), units, starts), (len(cells), size))[column.index]
    given = bound(table, binding, code, receiver, remarks)
    numbers = given.one_for_each_row("an end of a link")
    vectors = np.concatenate([np.nan_to_num(given.vectors), np.zeros((1, size), np.uint8)])  # the last is for NONE
    return csr_array(vectors)[numbers].astype(float)


def _units_named(column: Column, binding: Binding, code: Code | None, receiver: Receiver) -> list[list[int]]:
    """Return each cell's units, which it gives by their numbers or by their words in a localist code."""
    layer, size, _ = receiver
    if code is not None:
        if code.size != size:
            message = f'this binding gives {code.size} numbers, and layer "{layer}" has {size} units.'
            raise InputError(message, binding.place())
        return code_rows(column, code, column.words, blank=NONE)

    def unit(cell: int, word: str) -> int:
        if word != NOTHING and not (word.isdecimal() and int(word[:12]) < size):
            column.fail(
                cell, f'"{word}" is not a unit of "{layer}", which go from 0 to {size - 1}. Words need a `code`.'
            )
        return NONE if word == NOTHING else int(word)

    return [[unit(cell, word) for word in column.words(cell) or [""]] for cell in range(len(column.cells))]
