"""Matching two tables' rows by key, in time and memory that follow the result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netspec.arrays import Array, numbered, starts_of, unpack
from netspec.data.table import Column, Table
from netspec.errors import Fault, InputError, Remarks, listing
from netspec.limits import TABLE_ROWS
from netspec.spec.data import Join, pairs_of
from netspec.words import plural


class Partners(NamedTuple):
    """For each row of one table, the rows of another that match it."""

    order: Array  # the other table's rows, with those that have one key together
    first: Array  # per row, where its partners begin in that order
    counts: Array

    def pairs(self) -> tuple[Array, Array]:
        """Return the row on each side of every match."""
        own, place = unpack(self.counts)
        return own, self.order[self.first[own] + place]


def partners(table: Table, other: Table, match: Mapping[str, str]) -> Partners:
    """With no column to match on, every row matches every other."""
    keys = np.zeros(len(table) + len(other), np.int64)
    for own_name, other_name in match.items():
        both = Column.joined(own_name, [table.column(own_name), other.column(other_name)]).compact()
        texts, of_cell = numbered(replace(both, index=np.arange(len(both.cells))).texts())
        keys = np.unique(keys * len(texts) + of_cell[both.index], return_inverse=True)[1]
    own, theirs = keys[: len(table)], keys[len(table) :]
    sizes = np.bincount(theirs, minlength=keys.max() + 1)
    return Partners(np.argsort(theirs, kind="stable"), starts_of(sizes)[own], sizes[own])


def about_unmatched(table: Table, other: Table, match: Mapping[str, str], found: Partners) -> str:
    """Say how many rows have no partner, and show some."""
    rows = np.flatnonzero(found.counts == 0)
    keys = zip(*(table.column(name).take(rows[:1000]).texts() for name in match), strict=True)
    shown = listing(list(dict.fromkeys(" ".join(key) for key in keys))[:5])
    columns = listing(match.values())
    counted = f"{len(rows):,} of the {plural(len(table), 'row')}"
    return f'{counted} match nothing in {columns} of "{other.name}", such as {shown}'


def side_by_side_rows(table: Table, other: Table, match: Mapping[str, str], found: Partners, prefix: str) -> Table:
    """Return a row for each match. The other table's columns take the prefix where their names are in use."""
    own, theirs = found.pairs()
    columns = table.take(own).columns
    for name, column in other.columns.items():
        if match.get(name) != name:
            new_name = f"{prefix}.{name}" if name in table.columns else name
            if new_name in columns:
                raise InputError(f'table "{table.name}" has the column "{new_name}" already. Rename it with `each`.')
            columns[new_name] = column.take(theirs, new_name)
    return Table(table.name, columns)


def joined_table(table: Table, other: Table, join: Join, remarks: Remarks) -> Table:
    subject, match = f'table "{table.name}"', pairs_of(join.match)
    found = partners(table, other, match)
    TABLE_ROWS.check(found.counts.sum(), subject, join.place())
    if not found.counts.any():
        raise InputError(f"{subject}: {about_unmatched(table, other, match, found)}.", join.place("match"))
    if join.unmatched == "warn" and not found.counts.all():
        advice = "They are left out. If that is meant, add `unmatched: drop`."
        remarks.warn(Fault(f"{subject}: {about_unmatched(table, other, match, found)}. {advice}", join.place("match")))
    try:
        return side_by_side_rows(table, other, match, found, other.name)
    except InputError as error:
        raise InputError(error.faults[0].message, join.place()) from None
