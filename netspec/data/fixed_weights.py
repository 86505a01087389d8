"""Weights that a table gives, held as only those that are not 0."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from netspec.arrays import starts_of
from netspec.data.bindings import HELD, NONE, bind, code_rows
from netspec.data.computed import by_row
from netspec.data.materials import Materials
from netspec.data.table import NOTHING, Column, Table
from netspec.errors import InputError
from netspec.limits import WEIGHTS
from netspec.spec.data import Binding
from netspec.spec.network import SIGN_BOUNDS, Links, ends
from netspec.spec.tree import place
from netspec.spec.writing import written

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def fixed_weights(materials: Materials) -> dict[str, csr_array]:
    """Return the matrix, [from, to], of each projection that has `links`."""
    return {str(name): _shared(materials, name) for name, one in materials.spec.projections.items() if one.links}


def _shared(materials: Materials, name: str) -> csr_array:
    projection = materials.spec.projections[name]
    codes = [end.code for links in projection.links for end in (links.from_, links.to) if end.code]
    recipe = (
        repr((name, written(projection), [materials.spec.layers[layer].size for layer in ends(name)])),
        *(materials.table_recipe(links.data) for links in projection.links),
        *map(materials.code_recipe, codes),
    )

    def make() -> csr_array:
        first, *others = (_matrix(materials, name, links) for links in projection.links)
        matrix = sum(others, first).tocsr()
        matrix.eliminate_zeros()
        low, high = SIGN_BOUNDS.get(projection.kind, (-np.inf, np.inf))
        if len(outside := matrix.data[(matrix.data < low) | (matrix.data > high)]):
            raise InputError(f'"{name}" is {projection.kind}, and its links give {outside[0]:g}.', place(name))
        return matrix

    return materials.made(recipe, make)


def _matrix(materials: Materials, name: str, links: Links) -> csr_array:
    """Add up, over the table's rows, the outer product of the two ends times the row's weight."""
    table, (source, target) = materials.table(links.data), ends(name)
    senders, receivers = _end(materials, table, links.from_, source), _end(materials, table, links.to, target)
    pairs = np.diff(senders.indptr).astype(float) @ np.diff(receivers.indptr)
    WEIGHTS.check(min(pairs, senders.shape[1] * receivers.shape[1]), f'"{name}"', links.place())
    weights = by_row(links.weight, table) if isinstance(links.weight, str) else np.full(len(table), links.weight)
    return senders.T @ (receivers * weights[:, None])


def _end(materials: Materials, table: Table, binding: Binding, layer: str) -> csr_array:
    """Return one end of each row's links, as [row, unit]."""
    from scipy.sparse import csr_array

    size = materials.spec.layers[layer].size
    is_localist = binding.code is not None and materials.spec.codes[binding.code].localist is not None
    if (
        binding.column
        and binding.split == "words"
        and binding.as_ in ("events", "set")
        and (is_localist or not binding.code)
    ):
        column = table.column(binding.column).compact()
        cells = [sorted(set(units) - {NONE}) for units in _units_named(materials, column, binding, layer)]
        units, starts = (
            np.array([unit for cell in cells for unit in cell], int),
            starts_of(np.array([*map(len, cells)])),
        )
        return csr_array((np.ones(len(units)), units, starts), (len(cells), size))[column.index]
    bound = bind(materials, table, {layer: binding}, layer)
    if len(several := np.flatnonzero((bound.lengths != HELD) & (bound.lengths != 1))):
        bound.column.fail(several[0], "an end of a link is one vector. Join its words with `as: set` or `as: slots`.")
    vectors = np.concatenate([np.nan_to_num(bound.vectors), np.zeros((1, size), np.uint8)])  # the last is for NONE
    return csr_array(vectors)[bound.at_events(np.arange(len(table)), np.zeros(len(table), int))].astype(float)


def _units_named(materials: Materials, column: Column, binding: Binding, layer: str) -> list[list[int]]:
    """Return each cell's units, which it gives by their numbers or by their words in a localist code."""
    size = materials.spec.layers[layer].size
    if binding.code is not None:
        if (code := materials.code(binding.code)).size != size:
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
