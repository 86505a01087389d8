"""Users' formulas, read from a short list of allowed syntax. Nothing is ever passed to `eval`."""

from __future__ import annotations

import ast
import math
import operator
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, reduce
from typing import NamedTuple

from netspec.arrays import Array
from netspec.errors import InputError, unknown
from netspec.formulas import functions
from netspec.formulas.evaluate import evaluate
from netspec.formulas.expression import (
    ONE,
    ZERO,
    Constant,
    Expr,
    Symbol,
    equal,
    exp,
    expm1,
    lift,
    log,
    sqrt,
    where,
)
from netspec.limits import FORMULA_LENGTH, SPEC_DEPTH
from netspec.words import plural

PREVIOUS = "previous"
LOOKUPS = (PREVIOUS, "target", "loss", "error", "is_nearest")  # functions that look something up by its name
# Functions by their name and their number of arguments.
Functions = Mapping[tuple[str, int], Callable[..., Expr]]

_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_COMPARISONS: dict[type, Callable[[Expr, Expr], Expr]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: equal,
    ast.NotEq: lambda a, b: equal(where(equal(a, b), 1, 0), 0),
}


def _choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """Choose by a number, as comparisons are numbers here: 1 or 0."""
    if condition.op == "where" and condition.args[1:] == (ONE, ZERO):
        return where(condition.args[0], then, otherwise)
    return where(equal(condition, 0), otherwise, then)


FUNCTIONS: Functions = {
    ("abs", 1): abs,
    ("clip", 3): functions.clip,
    ("exp", 1): exp,
    ("expm1", 1): expm1,
    ("log", 1): log,
    ("logistic", 1): functions.logistic,
    ("max", 2): functions.maximum,
    ("min", 2): functions.minimum,
    ("relu", 1): lambda x: functions.maximum(x, 0),
    ("sign", 1): functions.sign,
    ("softplus", 1): functions.softplus,
    ("sqrt", 1): sqrt,
    ("tanh", 1): functions.tanh,
    ("where", 3): _choose,
}


@dataclass(frozen=True)
class Meanings:
    """What the words of a formula stand for, where it is used."""

    value: Callable[[str], Expr]
    functions: Functions = field(default_factory=lambda: FUNCTIONS)
    lookups: Mapping[str, Callable[[str], Expr]] = field(default_factory=dict)  # those of LOOKUPS that it may use
    number: Callable[[float], Expr] = lift  # exponents stay plain numbers, as they decide how a power is taken
    unit: Callable[[Expr, str, int | str], Expr] | None = None  # one unit of the named layer's values
    text: Callable[[str], Expr] | None = None  # a word in quotes


class Reference(NamedTuple):
    """A name in a formula, and the function that looks it up, if any."""

    name: str
    lookup: str = ""

    @property
    def layer(self) -> str:
        return self.name.partition(".")[0]

    @property
    def variable(self) -> str:
        return self.name.partition(".")[2]


@dataclass(frozen=True)
class Formula:
    """A formula as written. It has a value once its words are given `Meanings`."""

    _tree: ast.expr

    @cached_property
    def references(self) -> list[Reference]:
        return list(dict.fromkeys(_references(self._tree, "")))

    @property
    def names(self) -> list[str]:
        """Return the variables that are read on this tick."""
        return [name for name, lookup in self.references if not lookup]

    @property
    def previous_names(self) -> list[str]:
        """Return the variables that are read as they were on the tick before."""
        return [name for name, lookup in self.references if lookup == PREVIOUS]

    @property
    def is_condition(self) -> bool:
        return isinstance(self._tree, ast.Compare | ast.BoolOp) or isinstance(getattr(self._tree, "op", None), ast.Not)

    def calls(self, function: str) -> bool:
        called = (part.func for part in ast.walk(self._tree) if isinstance(part, ast.Call))
        return any(getattr(name, "id", "") == function for name in called)

    @cached_property
    def names_used_as_numbers(self) -> set[str]:
        """Return the names that are anything more than a side of == or !=."""
        comparisons = (part for part in ast.walk(self._tree) if isinstance(part, ast.Compare))
        equalities = [part for part in comparisons if all(isinstance(op, ast.Eq | ast.NotEq) for op in part.ops)]
        sides = Counter(_dotted(side) for part in equalities for side in (part.left, *part.comparators))
        uses = Counter(reference.name for reference in _references(self._tree, ""))
        return {name for name, count in uses.items() if count > sides[name]}

    def as_call(self) -> tuple[str, Formula] | None:
        """Return the function and its argument, if the whole formula is one function of one argument."""
        match self._tree:
            case ast.Call(ast.Name(name), [argument], []):
                return name, Formula(argument)
        return None

    def expression(self, meanings: Meanings) -> Expr:
        return _translate(self._tree, meanings, depth=0)

    def values(self, given: Mapping[str, Array]) -> Array:
        """Compute the formula with NumPy, from the values of its names."""
        symbols = {name: Symbol(name) for name in given}
        return evaluate(self.expression(Meanings(symbols.__getitem__)), {symbols[name]: given[name] for name in given})

    def check(
        self, variables: list[str], known: Functions = FUNCTIONS, lookups: Iterable[str] = (), has_units: bool = False
    ) -> None:
        """Raise for the first word or piece of syntax that has no meaning among these."""

        def value(name: str) -> Expr:
            if name not in variables and "." in name:
                raise InputError(f'"{name}" is not allowed here: another layer\'s variable arrives by a projection.')
            if name not in variables:
                raise InputError(unknown("variable", name, variables))
            return ONE

        def anything(*_: object) -> Expr:
            return ONE

        unit = anything if has_units else None
        self.expression(Meanings(value, dict.fromkeys(known, anything), dict.fromkeys(lookups, value), unit=unit))


@cache
def parse_formula(text: str) -> Formula:
    FORMULA_LENGTH.check(len(text), "the formula", None)
    try:
        with warnings.catch_warnings(action="ignore"):
            return Formula(ast.parse(" ".join(text.split()).replace("^", "**"), mode="eval").body)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"the formula cannot be read: {getattr(error, 'msg', error)}.") from None


def _dotted(syntax: ast.AST) -> str | None:
    """Return a name such as `memory` or `memory.c`, if that is what this is."""
    match syntax:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(name), part):
            return f"{name}.{part}"
    return None


def _references(tree: ast.AST, lookup: str) -> Iterator[Reference]:
    waiting = [(tree, lookup)]
    while waiting:
        syntax, lookup = waiting.pop()
        inner = list(ast.iter_child_nodes(syntax))
        if name := _dotted(syntax):
            yield Reference(name, lookup)
            continue
        if isinstance(syntax, ast.Subscript):
            inner = [syntax.value]
        elif isinstance(syntax, ast.Call):
            inner, function = [*syntax.args], _dotted(syntax.func)
            lookup = function if function in LOOKUPS else lookup
        waiting += [(part, lookup) for part in reversed(inner)]


def _unit_key(syntax: ast.Subscript) -> tuple[str, int | str]:
    """Return the name of which one unit is taken, and that unit's number or word."""
    whole = syntax.value
    if isinstance(whole, ast.Call) and _dotted(whole.func) in LOOKUPS and whole.args:
        whole = whole.args[0]
    key = syntax.slice.id if isinstance(syntax.slice, ast.Name) else getattr(syntax.slice, "value", None)
    if (name := _dotted(whole)) is None or not isinstance(key, int | str) or isinstance(key, bool):
        raise InputError(f'"{ast.unparse(syntax)}" is not a unit. Write layer[number], from 0, or layer[word].')
    return name, key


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


def _function(name: str, count: int, known: Functions) -> Callable[..., Expr]:
    counts = sorted(number for other, number in known if other == name)
    if not counts:
        raise InputError(unknown("function", name, sorted({other for other, _ in known})))
    if count not in counts:
        takes = " or ".join([*map(str, counts[:-1]), plural(counts[-1], "argument")])
        raise InputError(f"{name}() takes {takes}, not {count}.")
    return known[name, count]


def _translate(syntax: ast.expr, meanings: Meanings, depth: int) -> Expr:
    SPEC_DEPTH.check(depth, "the formula", None)

    def inner(part: ast.expr) -> Expr:
        return _translate(part, meanings, depth + 1)

    match syntax:
        case ast.Constant(str(text)) if meanings.text:
            return meanings.text(text)
        case ast.Constant():
            return meanings.number(_number(syntax))
        case ast.Name() | ast.Attribute(ast.Name()):
            return meanings.value(str(_dotted(syntax)))
        case ast.Subscript(whole) if meanings.unit:
            return meanings.unit(inner(whole), *_unit_key(syntax))
        case ast.UnaryOp(ast.USub(), operand):
            return -inner(operand)
        case ast.UnaryOp(ast.UAdd(), operand):
            return inner(operand)
        case ast.UnaryOp(ast.Not(), operand):
            return _choose(inner(operand), ZERO, ONE)
        case ast.BoolOp(ast.And(), operands):
            return reduce(lambda rest, operand: _choose(inner(operand), rest, ZERO), operands, ONE)
        case ast.BoolOp(ast.Or(), operands):
            return reduce(lambda rest, operand: _choose(inner(operand), ONE, rest), operands, ZERO)
        case ast.BinOp(left, ast.Pow(), right):
            return _power(inner(left), _translate(right, replace(meanings, number=lift), depth + 1))
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            return _ARITHMETIC[type(op)](inner(left), inner(right))
        case ast.Compare(left, ops, rights) if all(type(op) in _COMPARISONS for op in ops):
            sides = [inner(side) for side in (left, *rights)]
            tests = [_COMPARISONS[type(op)](sides[i], sides[i + 1]) for i, op in enumerate(ops)]
            return reduce(lambda rest, test: where(test, rest, 0), tests, ONE)
        case ast.IfExp(condition, then, otherwise):
            return _choose(inner(condition), inner(then), inner(otherwise))
        case ast.Call(ast.Name(name), args, []) if name in meanings.lookups:
            if len(args) != 1 or (name != PREVIOUS and _dotted(args[0]) is None):
                raise InputError(f'in "{ast.unparse(syntax)}", {name}() takes one name.')
            if any(reference.lookup for reference in _references(args[0], "")):
                raise InputError(f'"{ast.unparse(syntax)}" looks back too far: keep the inner value in a variable.')
            return _translate(args[0], replace(meanings, value=meanings.lookups[name]), depth + 1)
        case ast.Call(ast.Name(name), args, []):
            return _function(name, len(args), meanings.functions)(*map(inner, args))
    raise InputError(
        f'"{ast.unparse(syntax)}" is not allowed in a formula. Use numbers, variables, + - * / **, < <= > >= == !=, '
        f'and, or, not, "a if condition else b", and {", ".join(sorted({name for name, _ in meanings.functions}))}.'
    )
