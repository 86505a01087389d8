"""The losses, unit by unit. Each is written in terms of the output and its logarithms; slopes are derived."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from netspec.formulas.expression import Expr, log, where, with_derivative
from netspec.formulas.functions import maximum

# The smallest divisor in the slope of a logarithmic loss, so that saturated units stay finite.
FLOOR = 1e-7


class Output(NamedTuple):
    """A unit's activation and, where its activation function can give them exactly, ln(y) and ln(1 - y)."""

    y: Expr
    log: Expr | None = None
    log_complement: Expr | None = None


def _floored_log(x: Expr) -> Expr:
    return log(maximum(x, FLOOR))


def _x_log_x(x: Expr) -> Expr:
    return where(x > 0, x * log(x), 0)


def _squared_error(output: Output, d: Expr) -> Expr:
    miss = output.y - d
    return with_derivative(0.5 * miss * miss, output.y, miss)


def _cross_entropy(output: Output, d: Expr) -> Expr:
    def value(log_y: Expr, log_complement: Expr) -> Expr:
        return -(d * log_y + (1 - d) * log_complement)

    if output.log is not None and output.log_complement is not None:
        return value(output.log, output.log_complement)
    y = output.y
    return with_derivative(value(_floored_log(y), _floored_log(1 - y)), y, (y - d) / maximum(y * (1 - y), FLOOR))


def _divergence(output: Output, d: Expr) -> Expr:
    if output.log is not None:
        return -(d * output.log)
    return with_derivative(-(d * _floored_log(output.y)), output.y, -d / maximum(output.y, FLOOR))


@dataclass(frozen=True)
class LossFunction:
    function: Callable[[Output, Expr], Expr]
    # The part that depends on the target alone. It is 0 for targets of 0 and 1, and is then not computed.
    offset: Callable[[Expr], Expr] | None = None

    @property
    def needs_probabilities(self) -> bool:
        return self.offset is not None


LOSSES = {
    "squared_error": LossFunction(_squared_error),
    "cross_entropy": LossFunction(_cross_entropy, lambda d: _x_log_x(d) + _x_log_x(1 - d)),
    "divergence": LossFunction(_divergence, _x_log_x),
}
