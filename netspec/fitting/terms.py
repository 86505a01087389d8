"""What a fit names: a column, whatever its heading, or else a formula."""

from collections.abc import Container, Mapping

import numpy as np

from netspec.arrays import Array
from netspec.errors import InputError
from netspec.formulas.parser import parse_formula
from netspec.spec.tree import Text, place


def names_in(text: str, columns: Container[str]) -> list[str]:
    if text in columns:
        return [text]
    try:
        formula = parse_formula(str(text))
        formula.check(formula.names)
    except InputError:
        if "(" in text.partition(" ")[0]:
            raise InputError(f'"{text}" is no column, and cannot be read as a formula.', place(text)) from None
        return [text]  # such as RT (ms), misspelt
    if not formula.names:
        return [text]
    return [Text(name, place(text)) for name in formula.names]


def formula_of(text: str, values: Mapping[str, Array]) -> Array:
    if text in values:
        return values[text]
    formula = parse_formula(str(text))
    for name in (name for name in formula.names if values[name].dtype == object):
        raise InputError(f'"{text}" needs numbers, and "{name}" holds text.', place(text))
    return np.asarray(formula.values({name: values[name] for name in formula.names}), np.float64)
