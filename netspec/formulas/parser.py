"""A user's activation formula, parsed from a short list of allowed syntax. Nothing is ever passed to `eval`."""

import ast
import math
import operator
import warnings
from collections.abc import Callable
from functools import cache, reduce

import numpy as np

from netspec.errors import InputError, unknown
from netspec.formulas import functions
from netspec.formulas.activations import NET_INPUT_GRID, ActivationFunction
from netspec.formulas.expression import (
    ONE,
    ZERO,
    Constant,
    Expr,
    equal,
    exp,
    expm1,
    lift,
    log,
    sqrt,
    where,
)
from netspec.limits import FORMULA_LENGTH, SPEC_DEPTH

_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_COMPARISONS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


def _choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """Choose by a number, as comparisons are numbers here: 1 or 0."""
    if condition.op == "where" and condition.args[1:] == (ONE, ZERO):
        return where(condition.args[0], then, otherwise)
    return where(equal(condition, 0), otherwise, then)


# Each with its number of arguments.
FUNCTIONS: dict[str, tuple[Callable[..., Expr], int]] = {
    "abs": (abs, 1),
    "clip": (functions.clip, 3),
    "exp": (exp, 1),
    "expm1": (expm1, 1),
    "log": (log, 1),
    "logistic": (functions.logistic, 1),
    "max": (functions.maximum, 2),
    "min": (functions.minimum, 2),
    "relu": (lambda x: functions.maximum(x, 0), 1),
    "sign": (functions.sign, 1),
    "softplus": (functions.softplus, 1),
    "sqrt": (sqrt, 1),
    "tanh": (functions.tanh, 1),
    "where": (_choose, 3),
}


@cache
def parse_activation(formula: str, parameters: tuple[str, ...] = ()) -> ActivationFunction:
    """Return the activation function that a formula in `x` and the named parameters describes.

    The numbers in the formula become parameters too, so changing one compiles nothing.
    """
    FORMULA_LENGTH.check(len(formula), "the formula", None)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(" ".join(formula.split()).replace("^", "**"), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"the formula cannot be read: {getattr(error, 'msg', error)}.") from None
    exponents = {id(n) for power in ast.walk(tree) if _is_power(power) for n in ast.walk(power.right)}  # type: ignore[attr-defined]
    numbers = [n for n in ast.walk(tree) if isinstance(n, ast.Constant) and id(n) not in exponents]
    names = {id(number): f"#{place}" for place, number in enumerate(numbers)}
    literals = {names[id(number)]: _number(number) for number in numbers}

    def function(x: Expr, **values: Expr) -> Expr:
        return _Translator({"x": x, **values}, names).translate(tree, depth=0)

    function(lift(0), **dict.fromkeys([*parameters, *literals], ONE))  # finds faults of syntax now
    if not any(isinstance(n, ast.Name) and n.id == "x" for n in ast.walk(tree)):
        raise InputError('the formula must use "x", the net input.')
    return ActivationFunction(function, literals)


def check_defined(activation: ActivationFunction, parameters: dict[str, float]) -> None:
    """Refuse a formula that has no value for some ordinary net input."""
    net = NET_INPUT_GRID[np.abs(NET_INPUT_GRID) <= 20]
    undefined = net[~np.isfinite(activation.values(net, parameters))]
    if len(undefined):
        raise InputError(f"the formula has no finite value at x = {undefined[0]:g}; a net input can be any number.")


def _is_power(syntax: ast.AST) -> bool:
    return isinstance(syntax, ast.BinOp) and isinstance(syntax.op, ast.Pow)


def _number(syntax: ast.Constant) -> float:
    value = syntax.value
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e38:
        raise InputError(f"{ast.unparse(syntax)[:40]} is not a number that a formula can use.")
    return float(value)


def _power(base: Expr, exponent: Expr) -> Expr:
    if isinstance(exponent, Constant) and exponent.value.is_integer() and abs(exponent.value) <= 16:
        product = math.prod([base] * int(abs(exponent.value)), start=ONE)
        return product if exponent.value >= 0 else 1 / product
    general = exp(exponent * log(base))
    return where(equal(base, 0), 0, general)


class _Translator:
    def __init__(self, values: dict[str, Expr], literal_names: dict[int, str]) -> None:
        self.values = values
        self.literal_names = literal_names

    def translate(self, syntax: ast.expr, depth: int) -> Expr:
        SPEC_DEPTH.check(depth, "the formula", None)

        def inner(part: ast.expr) -> Expr:
            return self.translate(part, depth + 1)

        match syntax:
            case ast.Constant() if id(syntax) in self.literal_names:
                return self.values[self.literal_names[id(syntax)]]
            case ast.Constant():
                return lift(_number(syntax))
            case ast.Name(name) if name in self.values:
                return self.values[name]
            case ast.Name(name):
                known = [known for known in self.values if known.isidentifier()]
                raise InputError(f"{unknown('variable', name, known)} Give a parameter's value beside the formula.")
            case ast.UnaryOp(ast.USub(), operand):
                return -inner(operand)
            case ast.UnaryOp(ast.UAdd(), operand):
                return inner(operand)
            case ast.BinOp(left, ast.Pow(), right):
                return _power(inner(left), inner(right))
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](inner(left), inner(right))
            case ast.Compare(left, ops, rights) if all(type(op) in _COMPARISONS for op in ops):
                sides = [inner(side) for side in (left, *rights)]
                tests = [_COMPARISONS[type(op)](sides[i], sides[i + 1]) for i, op in enumerate(ops)]
                return reduce(lambda rest, test: where(test, rest, 0), tests, ONE)
            case ast.IfExp(condition, then, otherwise):
                return _choose(inner(condition), inner(then), inner(otherwise))
            case ast.Call(ast.Name(name), args, []):
                if name not in FUNCTIONS:
                    raise InputError(unknown("function", name, FUNCTIONS))
                function, count = FUNCTIONS[name]
                if len(args) != count:
                    raise InputError(f"{name}() takes {count} argument{'s' * (count > 1)}, not {len(args)}.")
                return function(*map(inner, args))
        raise InputError(
            f'"{ast.unparse(syntax)}" is not allowed in a formula. Use numbers, x, + - * / **, < <= > >=, '
            f'"a if condition else b", and {", ".join(FUNCTIONS)}.'
        )
