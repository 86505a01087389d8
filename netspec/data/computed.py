"""Numbers that a spec takes from its tables: with a value per unit for parameters, and one per tick for formulas."""

import numpy as np

from netspec.arrays import Array, starts_of, unpack
from netspec.data.bindings import HELD, numbers_per_event
from netspec.data.derived import by_row
from netspec.data.materials import Materials
from netspec.data.table import Table
from netspec.errors import InputError
from netspec.formulas.parser import parse_formula
from netspec.spec.tree import Text, place
from netspec.spec.unit import table_of
from netspec.words import plural

TIMES = ("tick", "event", "ticks")  # from 1 within the item, and the item's length


def parameter_columns(materials: Materials) -> dict[tuple[str, str], Array]:
    """Return the numbers in each `table.column` that is a parameter, by the layer and that source."""
    found = {}
    for name, layer in materials.spec.layers.items():
        for key, source in materials.spec.parameters_of(name).items():
            if not isinstance(source, str):
                continue
            table = materials.table(table_of(source))
            if len(table) != layer.size:
                sizes = f'{plural(len(table), "row")}, and "{name}" has {plural(layer.size, "unit")}'
                raise InputError(
                    f'"{key}" needs a value for each unit, but table "{table.name}" has {sizes}.', place(source)
                )
            found[str(name), str(source)] = by_row(source, table, f"{table.name}.")[
                _rows_by_unit(materials, table, name)
            ]
    return found


def _rows_by_unit(materials: Materials, table: Table, layer: str) -> Array:
    """Return each unit's row: its own word's if the table lists the words that name the units, and else in order."""
    for code in map(materials.code, materials.spec.codes_naming(layer)):
        source = materials.spec.codes[code.name].table_column
        columns = sorted(table.columns.values(), key=lambda column: f"{table.name}.{column.name}" != source)
        for column in (column for column in columns if column.is_scalar):
            row_of = {word: row for row, word in enumerate(column.texts())}
            if row_of.keys() == code.unit_of.keys():
                return np.array([row_of[word] for word in code.units])
    return np.arange(len(table))


def numbers_by_moment(name: str, table: Table, events: Array, ticks: Array) -> Array:
    """Return a column, or one of TIMES, at each moment. `events` is per item, and `ticks` per event."""
    row, position = unpack(events)
    lengths = np.diff(starts_of(ticks)[starts_of(events)])
    if name in TIMES:
        times = unpack(lengths)[1] + 1, np.repeat(position + 1, ticks), np.repeat(lengths, lengths)
        return times[TIMES.index(name)].astype(float)
    numbers = numbers_per_event(table.column(name))
    if len(unfit := np.flatnonzero((numbers.row_lengths() != HELD) & (numbers.row_lengths() != events))):
        message = f"give one number, or one for each of the item's {plural(events[unfit[0]], 'event')}."
        numbers.column.fail(numbers.column.index[unfit[0]], message)
    return np.repeat(numbers.vectors[numbers.at_events(row, position), 0], ticks)


def scale_by_moment(text: str, table: Table, events: Array, ticks: Array) -> Array:
    """Compute a formula in a table's columns and the time."""
    formula = parse_formula(str(text))
    columns = {name: numbers_by_moment(Text(name, place(text)), table, events, ticks) for name in formula.names}
    scales = np.broadcast_to(formula.values(columns), ticks.sum())
    if len(bad := np.flatnonzero(~(np.isfinite(scales) & (scales >= 0)))):
        item, tick = (numbers[bad[0]] + 1 for numbers in unpack(np.diff(starts_of(ticks)[starts_of(events)])))
        raise InputError(
            f"a loss's scale is a number from 0 up, and this gives {scales[bad[0]]:g} on tick {tick} of row {item} of "
            f'table "{table.name}".',
            place(text),
        )
    return scales
