"""People's data as one matrix, whatever its layout: a row for each trial, and a column for each regression."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netspec.arrays import Array, distinct_rows, numbered, split_by
from netspec.data.bindings import columns_named
from netspec.data.derived import unknown_values
from netspec.data.table import Column, Table
from netspec.errors import InputError, Remarks, raise_faults
from netspec.fitting.columns import as_numbers, grouped, key_text, levels_of, numbers_or_texts, numbers_with_gaps
from netspec.fitting.terms import formula_of, names_in
from netspec.limits import FITTED_NUMBERS
from netspec.spec.data import pairs_of
from netspec.spec.fits import Fit
from netspec.spec.tree import place
from netspec.words import NUMBER

Key = tuple[str, ...]  # an item's cells under `match`


@dataclass(frozen=True)
class Trials:
    keys: list[Key]
    rows_per_key: Array  # in the table
    column_names: list[str]
    labels: list[Column]  # the columns that may hold words, in each key's first row
    key: Array  # of each trial
    subject: Array
    columns: dict[str, Array]  # that covariates read: each trial's number or text
    cells: Array  # [regression, column of `per`, and then window]: texts
    values: Array  # [trial, regression], with NaN for none


def read_trials(_: Remarks, name: str, fit: Fit, table: Table) -> Trials:
    import pandas as pd

    rows, subject = len(table), f'fit "{name}"'
    keyed = [_key_levels(table.column(column)) for column in pairs_of(fit.match).values()]
    first_of_key, key = grouped([level for _, level in keyed], rows)
    keys = list(zip(*(np.array(texts, object)[level[first_of_key]] for texts, level in keyed), strict=True))
    person = _required_levels(table.column(fit.subject))[1] if fit.subject else np.zeros(rows, np.int32)
    columns = {name: numbers_or_texts(column) for name, column in _covariate_columns(fit, table).items()}

    cells, cell, places = _cells(fit, table)
    alike = [key, person, *(pd.factorize(values, use_na_sentinel=False)[0] for values in columns.values())]
    first, trial = _trials(alike, cell)
    windows = list(_windows(subject, fit, cells))
    FITTED_NUMBERS.check(len(first) * (len(cells) + len(windows)), subject, fit.place("per"))
    values = np.full((len(first), len(cells) + len(windows)), np.nan)
    for number, observed in enumerate(_observed(fit, table)):
        values[trial, places[cell, number]] = observed
    for number, (_label, members) in enumerate(windows, len(cells)):
        with np.errstate(invalid="ignore"):
            values[:, number] = np.nansum(values[:, members], axis=1) / (~np.isnan(values[:, members])).sum(axis=1)
    labels = np.array([*([*row, ""] for row in cells.tolist()), *(label for label, _ in windows)], str)
    by_trial = {name: column[first] for name, column in columns.items()}
    texts = [one.take(first_of_key) for one in table.columns.values() if isinstance(one.cells, list) and one.is_scalar]
    return Trials(
        keys, np.bincount(key), list(table.columns), texts, key[first], person[first], by_trial, labels, values
    )


def _key_levels(column: Column) -> tuple[list[str], Array]:
    texts, level = levels_of(column)
    keys, of_text = numbered(np.array(list(map(key_text, texts)), object))
    return keys, of_text.astype(np.int32)[level]


def _required_levels(column: Column) -> tuple[list[str], Array]:
    texts, level = _key_levels(column)
    if "" in texts:
        column.fail(column.index[np.argmax(level == texts.index(""))], "this cell is empty, and the fit needs it.")
    return texts, level


def _covariate_columns(fit: Fit, table: Table) -> dict[str, Column]:
    known = {*table.columns, *(f"{table.name}.{name}" for name in table.columns)}
    names = (name for text in fit.covariates for name in names_in(text, known) if name in known)
    return {name: table.column(name if name in table.columns else name.partition(".")[2]) for name in names}


def _trials(alike: Sequence[Array], cell: Array) -> tuple[Array, Array]:
    """Group rows into trials. Where a person meets an item again, the second row in each cell is a second trial."""
    if not cell.any():
        return np.arange(len(cell)), np.arange(len(cell))
    trial = grouped(alike, len(cell))[1]
    return grouped([trial, _earlier_equals(trial * np.int64(cell.max() + 1) + cell)], len(cell))


def _earlier_equals(values: Array) -> Array:
    """Count how often each value has come before. To save memory, it sorts them in place."""
    order, places = np.argsort(values, kind="stable"), np.arange(len(values), dtype=np.int32)
    values.sort()
    first_equal = np.maximum.accumulate(places * np.concatenate([[True], values[1:] != values[:-1]]))
    counts = np.empty_like(places)
    counts[order] = places - first_equal
    return counts


def _cells(fit: Fit, table: Table) -> tuple[Array, Array, Array]:
    """Return the regressions' labels, each row's group among them, and [group, wide column] as places in the labels."""
    long = {name: _required_levels(table.column(name)) for name in fit.per if name not in fit.wide}
    first, group = grouped([level for _, level in long.values()], len(table))
    headings = _headings([column.name for column in _wide_columns(fit, table)]) if fit.wide else [""]
    groups, wide = np.divmod(np.arange(len(first) * len(headings)), len(headings))
    levels = [(long[name][0], long[name][1][first][groups]) if name in long else (headings, wide) for name in fit.per]
    ranks = [level if (numbers := as_numbers(texts)) is None else numbers[level] for texts, level in levels]
    order = np.lexsort(ranks[::-1]) if ranks else np.zeros(1, int)
    labels = np.array([np.array(texts, str)[level[order]] for texts, level in levels], str).T.reshape(len(order), -1)
    return labels, group, np.argsort(order).reshape(len(first), -1)


def _wide_columns(fit: Fit, table: Table) -> list[Column]:
    ((name, written),) = fit.wide.items()
    columns = columns_named(table, written)
    names = [column.name for column in columns]
    taken = [*pairs_of(fit.match).values(), fit.subject, *fit.per, *fit.covariates]
    for number, one in enumerate(names):
        if one in taken or one in names[:number]:
            raise InputError(f'"{one}" has another part in the fit, and cannot stand for a {name} too.', place(name))
    if not names or name in table.columns:
        problem = f'table "{table.name}" has a column "{name}" already' if names else f'"{name}" has no columns'
        raise InputError(f"{problem}.", place(name))
    return columns


def _headings(names: list[str]) -> list[str]:
    """Return the numbers in headings such as t100, t200 and t300, if they are of that kind."""
    parts = [re.fullmatch(rf"(\D*?)({NUMBER.pattern})(\D*)", name) for name in names]
    found = [part for part in parts if part]
    if len(found) < max(len(names), 10) or len({(part[1], part[5]) for part in found}) > 1 or found[0][1] == "E":
        return names  # a few, or E1 to E128, are electrodes
    numbers = [part[2] for part in found]
    return numbers if (np.diff(np.array(numbers, np.float64)) > 0).all() else names


def _observed(fit: Fit, table: Table) -> Iterator[Array]:
    """Yield what was observed in each row: once, or for each of the wide columns."""
    names = names_in(fit.observed, table.columns)
    others = [name for name in names if name not in table.columns]
    if not names or (fit.wide and len(others) != 1):
        advice = "one name for what the `wide` columns hold, such as voltage" if fit.wide else "a column"
        raise InputError(f"`observed` needs {advice}.", fit.place("observed"))
    given = {name: table.column(name, fit.place("observed")) for name in names if not (fit.wide and name in others)}
    numbers = {name: numbers_with_gaps(column) for name, column in given.items()}
    for column in _wide_columns(fit, table) if fit.wide else [given[names[0]]]:
        read = numbers | {others[0]: numbers_with_gaps(column)} if fit.wide else numbers
        observed = formula_of(fit.observed, read)
        is_given = ~np.isnan(sum(read.values()))
        if len(bad := np.flatnonzero(is_given & ~np.isfinite(observed))):
            problem = f'"{fit.observed}" is {observed[bad[0]]:g} here. Empty the cell, if the trial is to be left out.'
            column.fail(column.index[bad[0]], problem)
        yield np.where(is_given, observed, np.nan)


def _windows(subject: str, fit: Fit, cells: Array) -> Iterator[tuple[list[str], Array]]:
    """Yield each window's labels and its regressions, for each combination of the columns that it leaves apart."""
    for name, window in fit.windows.items():
        inside = np.flatnonzero(
            _inside(f'{subject}, window "{name}"', window, dict(zip(fit.per, cells.T, strict=True)))
        )
        if not len(inside):
            raise InputError(f'{subject}: there are no data in window "{name}".', place(name))
        labels = np.where([column in window for column in fit.per], "", cells[inside])
        group = distinct_rows(np.column_stack([numbered(texts)[1] for texts in labels.T]))[1]
        for members in split_by(group, np.arange(len(inside))):
            yield [*labels[members[0]].tolist(), str(name)], inside[members]


def _inside(subject: str, window: Mapping[str, list[str]], cells: Mapping[str, Array]) -> Array:
    conditions = []
    for column, wanted in window.items():
        bounds, numbers = as_numbers(wanted), as_numbers(cells[column].tolist())
        if bounds is None or len(bounds) != 2:
            raise_faults(unknown_values(subject, column, wanted, dict.fromkeys(cells[column].tolist())))
            conditions.append(np.isin(cells[column], wanted))
            continue
        if numbers is None:
            stray = next(text for text in cells[column].tolist() if not NUMBER.fullmatch(text))
            raise InputError(f'{subject}: bounds need numbers in "{column}", not "{stray}".', place(column))
        step = np.diff(np.unique(numbers)).max(initial=0)
        if not numbers.min() - step <= bounds[0] <= bounds[1] <= numbers.max() + step:
            extent = f'"{column}" runs from {numbers.min():g} to {numbers.max():g}'
            raise InputError(
                f"{subject}: give a lower and then a higher bound within the data; {extent}.", place(column)
            )
        conditions.append((bounds[0] <= numbers) & (numbers <= bounds[1]))
    return np.logical_and.reduce(conditions)
