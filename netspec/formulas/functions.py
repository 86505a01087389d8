"""Common functions, built from the primitives. A NaN in the first argument always comes through."""

from netspec.formulas.expression import (
    Expr,
    Operand,
    equal,
    exp,
    expm1,
    lift,
    log1p_of_fraction,
    where,
    with_derivative,
)


def maximum(a: Operand, b: Operand) -> Expr:
    return where(lift(a) <= b, b, a)


def minimum(a: Operand, b: Operand) -> Expr:
    return where(lift(a) >= b, b, a)


def clip(x: Operand, low: Operand, high: Operand) -> Expr:
    return minimum(maximum(x, low), high)


def sign(x: Expr) -> Expr:
    return where(x > 0, 1, where(x < 0, -1, 0))


def if_known(x: Expr, then: Operand, otherwise: Operand) -> Expr:
    """Choose by whether `x` has a value; a missing one is stored as NaN."""
    return where(equal(x, x), then, otherwise)


def _decay(x: Expr) -> Expr:
    """Return e^-|x|, which cannot overflow, and which the logistic shares with its logarithms."""
    return exp(-abs(x))


def logistic(x: Expr) -> Expr:
    y = where(x < 0, _decay(x), 1) / (1 + _decay(x))
    return with_derivative(y, x, y * (1 - y))


def softplus(x: Expr) -> Expr:
    return with_derivative(maximum(x, 0) + log1p_of_fraction(_decay(x)), x, logistic(x))


def log_logistic(x: Expr) -> Expr:
    return with_derivative(minimum(x, 0) - log1p_of_fraction(_decay(x)), x, 1 - logistic(x))


def tanh(x: Expr) -> Expr:
    y = expm1(2 * x) / (expm1(2 * x) + 2)
    return with_derivative(y, x, 1 - y * y)
