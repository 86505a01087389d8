"""Functions that look across a layer's units. Their argument has a value for every unit."""

from netspec.formulas.expression import Expr, equal, peak, total, where, without_slope

_PAST_THE_LAST = 1e30


def winner(x: Expr, position: Expr) -> Expr:
    """Return 1 on the largest unit, or on the first of a tie, and 0 elsewhere."""
    first = -peak(where(equal(x, peak(x)), -position, -_PAST_THE_LAST))
    return where(equal(position, first), 1, 0)


def largest(x: Expr, position: Expr) -> Expr:
    """Return the largest value. The second term is 0, and sends the error to the winner alone."""
    return without_slope(peak(x)) + total(winner(x, position) * (x - without_slope(x)))
