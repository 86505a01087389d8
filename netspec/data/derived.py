"""Tables made from other tables: `from`, `cross`, `where`, `each`, `compute`, `sample`, `shuffle` and `unroll`."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netspec.arrays import Array, distinct_rows, numbered, split_by, starts_of, unpack
from netspec.data.table import Cell, Column, Table
from netspec.errors import Fault, InputError, Position, Remarks, listing, unknown
from netspec.formulas.parser import parse_formula
from netspec.limits import TABLE_ROWS
from netspec.spec.tree import place

_REFERENCE = re.compile(r"\$(?:\$|\{([^}]+)\}|([^\W\d]\w*(?:\.\w+)*))")


def end_to_end(name: str, tables: Sequence[Table], at: Position | None) -> Table:
    shared = [key for key in tables[0].columns if all(key in table.columns for table in tables)]
    if not shared:
        raise InputError(f'table "{name}": {listing(table.name for table in tables)} share no column.', at)
    TABLE_ROWS.check(sum(map(len, tables)), f'table "{name}"', at)
    return Table(name, {key: Column.joined(key, [table.columns[key] for table in tables]) for key in shared})


def crossed(name: str, tables: Mapping[str, Table], at: Position | None) -> Table:
    sizes = [len(table) for table in tables.values()]
    TABLE_ROWS.check(math.prod(sizes), f'table "{name}"', at)
    rows = np.unravel_index(np.arange(math.prod(sizes)), sizes)
    columns = [
        column.take(taken, f"{prefix}.{key}")
        for (prefix, table), taken in zip(tables.items(), rows, strict=True)
        for key, column in table.columns.items()
    ]
    return Table(name, {column.name: column for column in columns})


def matching_rows(
    table: Table, where: Mapping[str, Sequence[str]], remarks: Remarks, may_be_none: bool = False
) -> Array:
    """Return the numbers of the rows that match. A value that is just $column matches that column."""
    subject, rows = f'table "{table.name}"', np.arange(len(table))
    for key, wanted in where.items():
        reference = _REFERENCE.fullmatch(wanted[0]) if len(wanted) == 1 else None
        if reference and (other := reference[1] or reference[2]):
            keep = table.column(key).texts() == table.column(other, place(wanted[0])).texts()
            if not (keep.any() or may_be_none):
                raise InputError(f'{subject}: in no row are "{key}" and "{other}" the same.', place(wanted[0]))
        else:
            column, choices = table.column(key), set(wanted)
            keep = np.fromiter((text in choices for text in column.texts()), bool, len(table))
            strays = list(unknown_values(subject, key, wanted, column.known_texts()))
            if not (keep.any() or may_be_none):
                hint = f" In {strays[0].message.partition(': in ')[2]}" if strays else ""
                raise InputError(f"{subject}: no row is left by `where`.{hint}", place(next(iter(wanted), key)))
            for fault in strays:
                remarks.object_to(fault)
        table, rows = table.take(np.flatnonzero(keep)), rows[keep]
        if not len(rows):
            break
    return rows


def unknown_values(subject: str, key: str, wanted: Sequence[str], known: Collection[str]) -> Iterator[Fault]:
    """Find the values in a `where` that nothing has. A misspelt one would quietly leave its rows out."""
    for value in wanted:
        if value not in known:
            yield Fault(f'{subject}: in "{key}", {unknown("value", value, known)}', place(value))


def expanded(table: Table, mappings: Sequence[Mapping[str, Any]], at: Position | None) -> Table:
    """Give each row once per mapping, with the mapping's columns set."""
    TABLE_ROWS.check(len(table) * len(mappings), f'table "{table.name}"', at)
    versions = [
        table.columns | {str(key): _filled(table, str(key), template) for key, template in mapping.items()}
        for mapping in mappings
    ]
    names = list(dict.fromkeys(key for version in versions for key in version))
    for mapping, version in zip(mappings, versions, strict=True):
        if missing := [key for key in names if key not in version]:
            message = f'table "{table.name}": this mapping does not set {listing(missing)}, which another one adds.'
            raise InputError(message, place(next(iter(mapping), None)) or at)
    interleaved = np.arange(len(table) * len(mappings)).reshape(len(mappings), -1).T.ravel()
    columns = {key: Column.joined(key, [version[key] for version in versions]).take(interleaved) for key in names}
    return Table(table.name, columns)


def _filled(table: Table, name: str, template: Any) -> Column:
    """Return the column that a value under `each` gives, with every $column read from the incoming row."""
    if isinstance(template, dict):
        raise InputError(f'column "{name}": a cell is a value or a list, not a mapping.', place(template))
    if isinstance(template, list):
        pieces: list[str | Column] = [_filled(table, name, part) for part in template]
    else:
        pieces = _pieces(table, template)
        if len(pieces) == 1 and isinstance(pieces[0], Column):
            return pieces[0]
    columns = [piece for piece in pieces if isinstance(piece, Column)]
    combinations, index = distinct_rows(np.column_stack([np.zeros(len(table), int), *(c.index for c in columns)]))
    cells: list[Cell] = []
    for combination in combinations[:, 1:].tolist():
        numbers = iter(combination)
        parts: list[Any] = [piece.cells[next(numbers)] if isinstance(piece, Column) else piece for piece in pieces]
        if isinstance(template, list):
            cells.append(parts)
        elif all(isinstance(part, str) for part in parts):
            cells.append("".join(parts) if columns or "$" in template else template)
        else:
            raise InputError(f'"{template}" puts a list into text.', place(template))
    vocabulary = frozenset[str]().union(*(column.vocabulary for column in columns))
    return Column(name, cells, [place(template)] * len(cells), index, vocabulary=vocabulary)


def _pieces(table: Table, template: str) -> list[str | Column]:
    pieces: list[str | Column] = []
    done = 0
    for match in _REFERENCE.finditer(template):
        pieces.append(template[done : match.start()])
        name = match[1] or match[2]
        pieces.append(table.column(name, place(template)) if name else "$")
        done = match.end()
    return [piece for piece in (*pieces, template[done:]) if not isinstance(piece, str) or piece]


def by_row(text: str, table: Table, prefix: str = "") -> Array:
    """Compute a formula in a table's columns, each of which it writes after the prefix."""
    formula = parse_formula(str(text))
    columns = {name: table.column(name.removeprefix(prefix), place(text)).numbers() for name in formula.names}
    results = np.broadcast_to(formula.values(columns), len(table))
    if len(bad := np.flatnonzero(~np.isfinite(results))):
        raise InputError(f'this gives {results[bad[0]]:g} in row {bad[0] + 1} of table "{table.name}".', place(text))
    return results


def with_computed(table: Table, name: str, formula: float | str) -> Table:
    """Numbers are written to 15 digits, so that 0.1 * 3 is the label 0.3."""
    results = by_row(formula, table) if isinstance(formula, str) else np.full(len(table), formula)
    distinct, index = np.unique(results + 0.0, return_inverse=True)
    column = Column(str(name), [f"{number:.15g}" for number in distinct.tolist()], [place(name)] * len(distinct), index)
    return Table(table.name, table.columns | {str(name): column})


def drawn_by_weight(table: Table, count: int, key: str, random: np.random.Generator, at: Position | None) -> Table:
    """Draw with replacement. Whatever is drawn, each column keeps its whole vocabulary."""
    TABLE_ROWS.check(count, f'table "{table.name}"', at)
    column = table.column(key)
    weights = column.numbers()
    if (weights < 0).any() or not weights.any():
        column.fail(column.index[np.argmin(weights)], "weights cannot be negative, or all 0.")
    whole = {
        name: replace(one, vocabulary=frozenset(one.all_words()))
        for name, one in table.columns.items()
        if one.is_scalar
    }
    return Table(table.name, table.columns | whole).take(random.choice(len(table), count, p=weights / weights.sum()))


def sampled(table: Table, count: int, balance: str | None, random: np.random.Generator, at: Position | None) -> Table:
    def draw(choices: Array, how_many: int) -> Array:
        """Draw without replacement, in order. To get more than there are, start again when all are used."""
        rounds, rest = divmod(how_many, len(choices))
        return np.concatenate([np.tile(choices, rounds), np.sort(random.choice(choices, rest, replace=False))])

    TABLE_ROWS.check(count, f'table "{table.name}"', at)
    if balance is None:
        return table.take(draw(np.arange(len(table)), count))
    group = numbered(table.column(balance).texts())[1]
    members = split_by(group, np.arange(len(group)))
    shares = np.bincount(draw(np.arange(len(members)), count), minlength=len(members))
    return table.take(np.concatenate(list(map(draw, members, shares))))


def unrolled(table: Table, key: str) -> Table:
    """Give a row for each word in a column."""
    column = table.column(key).compact()
    words = [column.words(cell) for cell in range(len(column.cells))]
    lengths = np.array([len(sequence) for sequence in words])
    total = int(lengths[column.index].sum())
    TABLE_ROWS.check(total, f'table "{table.name}"', place(key))
    if total == 0:
        raise InputError(f'table "{table.name}": the column "{key}" has no words to unroll.', place(key))
    rows, position = unpack(lengths[column.index])
    places = [at for at, sequence in zip(column.places, words, strict=True) for _ in sequence]
    every_word = Column.of(column.name, [word for sequence in words for word in sequence], places)
    single_words = replace(every_word, vocabulary=column.vocabulary).take(
        starts_of(lengths)[column.index[rows]] + position
    )
    return Table(table.name, table.take(rows).columns | {str(key): single_words})
