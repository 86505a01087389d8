"""Expression trees over a few primitive operations.

Equal expressions are the same object, so a renderer that remembers what it has done computes each one once.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeAlias, TypeVar
from weakref import WeakValueDictionary

Operand: TypeAlias = "Expr | float"
T = TypeVar("T")


class Expr:
    """A primitive operation, named by `op`, on `args`."""

    def __init__(self, op: str, args: tuple[Expr, ...] = ()) -> None:
        self.op = op
        self.args = args

    def __add__(self, other: Operand) -> Expr:
        other = lift(other)
        return other if self is ZERO else self if other is ZERO else node("add", self, other)

    def __sub__(self, other: Operand) -> Expr:
        other = lift(other)
        return self if other is ZERO else -other if self is ZERO else node("subtract", self, other)

    def __mul__(self, other: Operand) -> Expr:
        other = lift(other)
        if ZERO in (self, other):
            return ZERO
        return other if self is ONE else self if other is ONE else node("multiply", self, other)

    def __truediv__(self, other: Operand) -> Expr:
        return self if self is ZERO or lift(other) is ONE else node("divide", self, other)

    def __radd__(self, other: float) -> Expr:
        return lift(other) + self

    def __rsub__(self, other: float) -> Expr:
        return lift(other) - self

    def __rmul__(self, other: float) -> Expr:
        return lift(other) * self

    def __rtruediv__(self, other: float) -> Expr:
        return lift(other) / self

    def __neg__(self) -> Expr:
        if isinstance(self, Constant):
            return lift(-self.value)
        return self.args[0] if self.op == "negative" else node("negative", self)

    def __abs__(self) -> Expr:
        return node("abs", self)

    def __lt__(self, other: Operand) -> Expr:
        return node("less", self, other)

    def __le__(self, other: Operand) -> Expr:
        return node("less_equal", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return node("less", other, self)

    def __ge__(self, other: Operand) -> Expr:
        return node("less_equal", other, self)

    def __repr__(self) -> str:
        return fold(_written)(self)[0]

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value until it is run; use where()")


class Symbol(Expr):
    """A value that is supplied when the expression is run."""

    def __init__(self, name: str) -> None:
        super().__init__("symbol")
        self.name = name

    def __repr__(self) -> str:
        return self.name


class Constant(Expr):
    def __init__(self, value: float) -> None:
        super().__init__("constant")
        self.value = value


_interned: WeakValueDictionary[object, Expr] = WeakValueDictionary()
_interning = threading.Lock()


def _intern(key: object, kind: Callable[..., Expr], *arguments: object) -> Expr:
    with _interning:
        found = _interned.get(key)
        if found is None:
            found = _interned[key] = kind(*arguments)
        return found


def lift(value: Operand) -> Expr:
    return value if isinstance(value, Expr) else _intern(float(value), Constant, float(value))


def node(op: str, *operands: Operand) -> Expr:
    args = tuple(map(lift, operands))
    return _intern((op, *args), Expr, op, args)


def _rebuilt(old: Expr, args: list[Expr]) -> Expr:
    return old if tuple(args) == old.args else node(old.op, *args)


ZERO, ONE = lift(0), lift(1)

# These act across a layer's units; every other operation acts on each unit alone.
REDUCTIONS = ("sum", "max")


def where(condition: Expr, then: Operand, otherwise: Operand) -> Expr:
    return lift(then) if lift(then) is lift(otherwise) else node("where", condition, then, otherwise)


def equal(a: Operand, b: Operand) -> Expr:
    return node("equal", a, b)


def exp(x: Operand) -> Expr:
    """Return e^x. It levels off below the largest finite number, so that saturated units stay finite."""
    return node("exp", x)


def expm1(x: Operand) -> Expr:
    return node("expm1", x)


def log(x: Operand) -> Expr:
    return node("log", x)


def log1p_of_fraction(x: Operand) -> Expr:
    """Return ln(1 + x) for an x from 0 to 1, which takes half the work of a general logarithm."""
    return node("log1p_of_fraction", x)


def sqrt(x: Operand) -> Expr:
    return node("sqrt", x)


def sum_of_units(x: Expr) -> Expr:
    return node("sum", x)


def max_of_units(x: Expr) -> Expr:
    return node("max", x)


def with_derivative(value: Expr, x: Expr, slope: Operand) -> Expr:
    """Return `value`, but have it differentiate as a function of `x` alone, with the given slope."""
    return node("with_derivative", value, x, slope)


def stop_gradient(value: Expr) -> Expr:
    """Return `value`, as something that error does not pass through."""
    return with_derivative(value, ZERO, 0)


def fold(visit: Callable[[Expr, list[T]], T]) -> Callable[[Expr], T]:
    """Return a function that computes `visit` from the leaves up, once per distinct expression."""

    return partial(_walk, visit, {})


def _walk(visit: Callable[[Expr, list[T]], T], done: dict[Expr, T], expr: Expr) -> T:
    if expr not in done:
        done[expr] = visit(expr, [done[arg] if arg in done else _walk(visit, done, arg) for arg in expr.args])
    return done[expr]


_INFIX = {
    "less": ("<", 0),
    "less_equal": ("<=", 0),
    "equal": ("==", 0),
    "add": ("+", 1),
    "subtract": ("-", 1),
    "multiply": ("*", 2),
    "divide": ("/", 2),
}
_NEGATION, _ATOM = 3, 4


def _written(expr: Expr, args: list[tuple[str, int]]) -> tuple[str, int]:
    """Return an expression as text, and how tightly that binds."""

    def bracketed(arg: tuple[str, int], least: int) -> str:
        return arg[0] if arg[1] >= least else f"({arg[0]})"

    if not args:
        return (f"{expr.value:g}" if isinstance(expr, Constant) else str(expr)), _ATOM
    if expr.op in _INFIX:
        sign, strength = _INFIX[expr.op]
        return f"{bracketed(args[0], max(1, strength))} {sign} {bracketed(args[1], strength + 1)}", strength
    if expr.op == "negative":
        return f"-{bracketed(args[0], _ATOM)}", _NEGATION
    if expr.op == "with_derivative":
        return (f"constant({args[0][0]})", _ATOM) if expr.args[2] is ZERO else args[0]
    return f"{expr.op}({', '.join(text for text, _ in args)})", _ATOM


def substitute(expr: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    return fold(lambda old, args: replacements[old] if old in replacements else _rebuilt(old, args))(expr)


def value_only(expr: Expr) -> Expr:
    """Return the expression without the slopes attached to it, which is all that a backend needs."""

    def visit(old: Expr, args: list[Expr]) -> Expr:
        return args[0] if old.op == "with_derivative" else _rebuilt(old, args)

    return fold(visit)(expr)


def parts(expr: Expr) -> Iterator[Expr]:
    """Yield each distinct sub-expression, inner ones first."""
    seen: list[Expr] = []
    fold(lambda part, _: seen.append(part))(expr)
    return iter(seen)
