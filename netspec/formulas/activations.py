"""The activation functions. To add one, add an entry to ACTIVATIONS; its slope and range are derived."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from netspec.arrays import Array
from netspec.errors import InputError, unknown
from netspec.formulas.derivative import derivative
from netspec.formulas.evaluate import evaluate
from netspec.formulas.expression import (
    Expr,
    Symbol,
    exp,
    expm1,
    lift,
    log,
    max_of_units,
    stop_gradient,
    substitute,
    sum_of_units,
    where,
    with_derivative,
)
from netspec.formulas.functions import log_logistic, logistic, maximum, softplus, tanh
from netspec.formulas.parser import Meanings, parse_formula


@dataclass(frozen=True)
class ActivationFunction:
    function: Callable[..., Expr]  # of the net input, and of the parameters by keyword
    parameters: Mapping[str, float] = field(default_factory=dict)  # with their defaults
    couples_units: bool = False
    # ln(y) and ln(1 - y) straight from the net input. They keep a loss exact where y itself rounds to 0 or 1.
    log: Callable[[Expr], Expr] | None = None
    log_complement: Callable[[Expr], Expr] | None = None

    def values(self, net: Array, parameters: Mapping[str, float]) -> Array:
        x = Symbol("x")
        y = self.function(x, **{name: lift(value) for name, value in parameters.items()})
        return np.broadcast_to(evaluate(y, {x: net}), net.shape)

    def range(self, parameters: Mapping[str, float]) -> tuple[float, float]:
        """Return the lowest and highest activation over a fine grid of net inputs."""
        y = self.values(NET_INPUT_GRID, parameters)
        return float(np.nanmin(y)), float(np.nanmax(y))

    def inverse(self, y: float, parameters: Mapping[str, float]) -> float:
        """Return the net input nearest 0 that gives an activation, or NaN if that is only ever approached."""

        def misses(x: Array) -> Array:
            return self.values(x, parameters) - y

        roots = []
        for outward in (_POSITIVE, -_POSITIVE):
            sides = np.sign(misses(outward))
            if not len(crossed := np.flatnonzero(sides * sides[0] <= 0)):
                continue
            inner, outer = outward[max(0, crossed[0] - 1)], outward[crossed[0]]
            for _ in range(10):  # each round narrows the bracket a hundredfold
                steps = np.linspace(inner, outer, 101)
                first = int(np.argmax(np.sign(misses(steps)) * sides[0] <= 0))
                inner, outer = steps[max(0, first - 1)], steps[first]
            there, nearly = np.abs(misses(np.array([outer, 0.999 * outer])))
            if there < 1e-9 * max(1, abs(y)) and (nearly > 1e-12 or outer == 0):  # not a jump, or a rounded asymptote
                roots.append(float(outer))
        return min(roots, key=abs, default=math.nan)


_POSITIVE = np.concatenate([np.linspace(0, 20, 2001), np.geomspace(20, 1e6, 200)])
NET_INPUT_GRID = np.concatenate([_POSITIVE, -_POSITIVE])


def with_flat_spot(function: Callable[[Expr], Expr], net: Expr, flat_spot: Expr) -> Expr:
    x = Symbol("x")
    y = function(x)
    return substitute(with_derivative(y, x, derivative(y, x) + flat_spot), {x: net})


def _below_peak(x: Expr) -> Expr:
    return x - stop_gradient(max_of_units(x))


def _softmax(x: Expr) -> Expr:
    return exp(_below_peak(x)) / sum_of_units(exp(_below_peak(x)))


def _log_softmax(x: Expr) -> Expr:
    return _below_peak(x) - log(sum_of_units(exp(_below_peak(x))))


ACTIVATIONS = {
    "logistic": ActivationFunction(logistic, log=log_logistic, log_complement=lambda x: -softplus(x)),
    "tanh": ActivationFunction(tanh),
    "bipolar": ActivationFunction(lambda x: tanh(0.5 * x)),
    "linear": ActivationFunction(lambda x: x),
    "relu": ActivationFunction(lambda x: maximum(x, 0)),
    "leaky_relu": ActivationFunction(lambda x, alpha: where(x > 0, x, alpha * x), {"alpha": 0.01}),
    "elu": ActivationFunction(lambda x, alpha: where(x > 0, x, alpha * expm1(x)), {"alpha": 1.0}),
    "softplus": ActivationFunction(softplus),
    "softmax": ActivationFunction(_softmax, couples_units=True, log=_log_softmax),
}


@cache
def parse_activation(text: str, parameters: tuple[str, ...] = ()) -> ActivationFunction:
    """Return the activation function that a formula in `x` and the named parameters describes.

    The numbers in the formula become parameters too, so changing one compiles nothing.
    """
    formula, known, numbers = parse_formula(text), ["x", *parameters], list[float]()
    if strays := [name for name in formula.names if name not in known and "." not in name]:
        formula.check([*known, *strays])
        raise InputError(f"{unknown('variable', strays[0], known)} Give a parameter's value beside the formula.")
    formula.check(known)
    if "x" not in formula.names:
        raise InputError('the formula must use "x", the net input.')

    def note(number: float) -> Expr:
        numbers.append(number)
        return lift(number)

    def function(x: Expr, **values: Expr) -> Expr:
        in_order = (values[f"#{place}"] for place in range(len(numbers)))
        return formula.expression(Meanings({"x": x, **values}.__getitem__, number=lambda _: next(in_order)))

    formula.expression(Meanings(Symbol, number=note))
    return ActivationFunction(function, {f"#{place}": number for place, number in enumerate(numbers)})


def activation_function(kind: str | None, formula: str | None, parameters: Iterable[str]) -> ActivationFunction:
    if formula is not None:
        return parse_activation(str(formula), tuple(map(str, parameters)))
    return ACTIVATIONS[kind or "logistic"]


def check_defined(activation: ActivationFunction, parameters: dict[str, float]) -> None:
    """Refuse a formula that has no value for some ordinary net input."""
    net = NET_INPUT_GRID[np.abs(NET_INPUT_GRID) <= 20]
    undefined = net[~np.isfinite(activation.values(net, parameters))]
    if len(undefined):
        raise InputError(f"the formula has no finite value at x = {undefined[0]:g}; a net input can be any number.")
