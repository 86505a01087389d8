"""Functions that look across a layer's units. Their argument has a value for every unit."""

from collections.abc import Callable

from netspec.formulas.activations import ACTIVATIONS
from netspec.formulas.expression import Expr, equal, max_of_units, stop_gradient, sum_of_units, where

ACROSS_UNITS = ("sum", "mean", "max", "min", "winner", "softmax")
_PAST_THE_LAST = 1e30


def winner(x: Expr, position: Expr) -> Expr:
    """Return 1 on the largest unit, or on the first of a tie, and 0 elsewhere."""
    first = -max_of_units(where(equal(x, max_of_units(x)), -position, -_PAST_THE_LAST))
    return where(equal(position, first), 1, 0)


def largest(x: Expr, position: Expr) -> Expr:
    """Return the largest value. The second term is 0, and sends the error to the winner alone."""
    return stop_gradient(max_of_units(x)) + sum_of_units(winner(x, position) * (x - stop_gradient(x)))


def across_units(function: str, x: Expr, size: Callable[[], Expr], position: Callable[[], Expr]) -> Expr:
    """Apply one of ACROSS_UNITS. The layer's size and its units' numbers are asked for only if they are needed."""
    match function:
        case "sum":
            return sum_of_units(x)
        case "mean":
            return sum_of_units(x) / size()
        case "max":
            return largest(x, position())
        case "min":
            return -largest(-x, position())
        case "winner":
            return winner(x, position())
    return ACTIVATIONS[function].function(x)
