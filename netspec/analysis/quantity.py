"""A measure's formula, with each of its words tied to a layer or to a column of the test's table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from netspec.arrays import Array
from netspec.data.computed import TIMES, numbers_by_moment
from netspec.data.items import TableItems
from netspec.data.materials import Materials
from netspec.errors import InputError, unknown
from netspec.formulas.evaluate import evaluate
from netspec.formulas.expression import Expr, Symbol, node
from netspec.formulas.measures import IS_NEAREST, LOSS, MEASURE_FUNCTIONS, PRIMITIVES
from netspec.formulas.parser import LOOKUPS, Meanings, Reference
from netspec.spec.measure import Measure
from netspec.words import plural


@dataclass(frozen=True)
class Quantity:
    expression: Expr
    signals: dict[Reference, Symbol]  # what is read from the network
    columns: dict[Symbol, Array]  # what is read from the table, per moment
    width: int  # 1, or a layer's number of units

    def values(self, given: Mapping[Expr, Array]) -> Array:
        return evaluate(self.expression, given, more_primitives=PRIMITIVES)


def quantity_of(measure: Measure, items: TableItems, materials: Materials, subject: str) -> Quantity:
    layers, symbols = materials.spec.layers, {reference: Symbol(reference.name) for reference in measure.references}
    signals = {reference: symbol for reference, symbol in symbols.items() if reference.layer in layers}
    known = [*layers, *TIMES, *items.table.columns]

    def meaning(lookup: str) -> Callable[[str], Expr]:
        return lambda word: symbols[measure.reference(Reference(word, lookup))]

    try:
        columns = {}
        for reference in symbols.keys() - signals.keys():
            if reference.name not in known:
                raise InputError(unknown("layer or column", reference.name, known))
            columns[symbols[reference]] = numbers_by_moment(reference.name, items.table, items.events, items.ticks)
        lookups, unit = {lookup: meaning(lookup) for lookup in LOOKUPS}, partial(_unit, materials)
        expression = measure.expression.expression(Meanings(meaning(""), MEASURE_FUNCTIONS, lookups, unit=unit))
        widths = dict.fromkeys(columns, 1)
        for reference, symbol in signals.items():
            widths[symbol] = 1 if reference.lookup in (LOSS, IS_NEAREST) else layers[reference.layer].size
        return Quantity(expression, signals, columns, _width(expression, widths))
    except InputError as error:
        fault = error.faults[0]
        raise InputError(f"{subject}: {fault.message}", fault.at or measure.place(measure.defining_key)) from None


def _width(expression: Expr, widths: dict[Symbol, int]) -> int:
    """Try the formula on two ticks."""
    try:
        trial = {symbol: np.ones((2, width)) for symbol, width in widths.items()}
        return int(evaluate(expression, trial, more_primitives=PRIMITIVES).shape[1])
    except (ValueError, IndexError):
        sizes = ", ".join(dict.fromkeys(f"{symbol.name} has {width:,}" for symbol, width in widths.items()))
        raise InputError(
            f"the formula joins different numbers of units ({sizes}). Take a sum() or mean() first."
        ) from None


def _unit(materials: Materials, values: Expr, name: str, key: int | str) -> Expr:
    """Pick a unit by its number, or by its word in a localist code that the layer is bound to."""
    spec, layer = materials.spec, name.partition(".")[0]
    if layer not in spec.layers:
        raise InputError(f'"{name}" is not a layer, so it has no units to choose from.')
    size = spec.layers[layer].size
    if isinstance(key, int):
        if key >= size:
            raise InputError(f'"{layer}" has {plural(size, "unit")}, numbered from 0, so there is no {name}[{key}].')
        return node("unit", values, key)
    return node("unit", values, materials.unit_number(layer, key))
