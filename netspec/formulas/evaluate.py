"""Expressions rendered as NumPy array operations. This defines what the primitives mean."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from netspec.arrays import Array
from netspec.formulas.expression import Constant, Expr, fold, value_only


def largest_exponent(dtype: DTypeLike) -> float:
    """Return where `exp` levels off: far enough below overflow that its result can be inverted or doubled."""
    return float(np.floor(-np.log(np.finfo(dtype).tiny)) - 1)


def _where(condition: Array, then: Array, otherwise: Array) -> Array:
    return np.where(condition, then, otherwise)[()]


# Constants are scalars throughout, never arrays of no dimensions, which could not join CuPy's arrays.
_PRIMITIVES: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "negative": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": lambda x: np.exp(np.minimum(x, largest_exponent(x.dtype))),
    "expm1": lambda x: np.expm1(np.minimum(x, largest_exponent(x.dtype))),
    "log": np.log,
    "log1p_of_fraction": np.log1p,
    "less": np.less,
    "less_equal": np.less_equal,
    "equal": np.equal,
    "where": _where,
    "sum": lambda x: x.sum(axis=-1, keepdims=True),
    "max": lambda x: x.max(axis=-1, keepdims=True),
}


def evaluate(
    expr: Expr,
    values: Mapping[Any, Array],
    dtype: DTypeLike = np.float64,
    more_primitives: Mapping[str, Callable[..., Array]] | None = None,
) -> Array:
    """Compute an expression from the values of its symbols."""
    primitives = {**_PRIMITIVES, **more_primitives} if more_primitives else _PRIMITIVES

    def visit(part: Expr, args: list[Array]) -> Array:
        if isinstance(part, Constant):
            return np.asarray(part.value, dtype)[()]
        return primitives[part.op](*args) if args else values[part]

    with np.errstate(all="ignore"):  # both branches of a `where` are computed, defined there or not
        return fold(visit)(value_only(expr))
