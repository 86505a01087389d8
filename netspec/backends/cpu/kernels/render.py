"""Expressions rendered as vector instructions.

No vector `exp` or `log` comes with LLVM, so these are range-reduced series, accurate to the last place or two.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from netspec.backends.cpu.kernels.builder import Kernel, Vector
from netspec.formulas.evaluate import largest_exponent
from netspec.formulas.expression import Constant, Expr, fold, value_only

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negative": "fneg"}
_RELATIONS = {"less": "<", "less_equal": "<=", "equal": "=="}
# ln 2 in two parts, the first so short that its product with an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469058e-4


def render(kernel: Kernel, formula: Expr, value_of: Callable[[Any], Vector]) -> Vector:
    """Emit a formula's instructions, given a way to get the value of each of its symbols."""
    builder = kernel.builder

    def visit(expr: Expr, args: list[Vector]) -> Vector:
        if isinstance(expr, Constant):
            return kernel.constant(expr.value)
        if expr.op in ("add", "subtract") and any(map(_is_product, args)):
            return _fused(kernel, args[0], args[1], subtracts=expr.op == "subtract")
        if expr.op in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[expr.op])(*args, name=expr.op)
        if expr.op in _RELATIONS:
            return builder.fcmp_ordered(_RELATIONS[expr.op], *args)
        match expr.op:
            case "symbol":
                return value_of(expr)
            case "where":
                return builder.select(*args)
            case "abs" | "sqrt":
                return kernel.intrinsic({"abs": "fabs", "sqrt": "sqrt"}[expr.op], *args)
            case "exp" | "expm1":
                return _exponential(kernel, args[0], minus_one=expr.op == "expm1")
            case "log":
                return _logarithm(kernel, args[0])
            case "log1p_of_fraction":
                ratio = builder.fdiv(args[0], builder.fadd(args[0], kernel.constant(2)))
                return _twice_atanh(kernel, ratio, most=1 / 3)
        raise ValueError(f"{expr.op} is not a primitive")

    return fold(visit)(value_only(formula))


def _is_product(value: Vector) -> bool:
    """Instructions are named after their operation, which also finds a product that an earlier formula made."""
    return getattr(value, "name", "").startswith("multiply")


def _fused(kernel: Kernel, a: Vector, b: Vector, subtracts: bool) -> Vector:
    """Round a sum with a product once. Left to choose, LLVM would round a row by the patch that it happens to be in."""
    signed = kernel.builder.fneg if subtracts else lambda value: value
    if _is_product(a):
        return kernel.multiply_add(a.operands[0], a.operands[1], signed(b))
    return kernel.multiply_add(signed(b.operands[0]), b.operands[1], a)


def _polynomial(kernel: Kernel, x: Vector, coefficients: Sequence[float]) -> Vector:
    result = kernel.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = kernel.multiply_add(result, x, kernel.constant(coefficient))
    return result


def _integers(kernel: Kernel, value: int) -> Vector:
    return ir.Constant(ir.VectorType(ir.IntType(8 * kernel.dtype.itemsize), kernel.lanes), [value] * kernel.lanes)


def _where(kernel: Kernel, x: Vector, relation: str, bound: float, then: Vector, otherwise: Vector) -> Vector:
    return kernel.builder.select(kernel.builder.fcmp_ordered(relation, x, kernel.constant(bound)), then, otherwise)


def _exponential(kernel: Kernel, x: Vector, minus_one: bool) -> Vector:
    """e^x = 2^n e^r, where n is x / ln 2 rounded, and r is what is left."""
    builder, constant, info = kernel.builder, kernel.constant, np.finfo(kernel.dtype)
    limit = largest_exponent(kernel.dtype)
    x = _where(kernel, x, ">", limit, constant(limit), x)
    x = _where(kernel, x, "<", -limit, constant(-limit), x)
    # Adding this rounds to a whole number, and leaves the bits of 2^n's exponent at the end of the mantissa.
    rounder = constant(1.5 * 2.0**info.nmant + info.maxexp - 1)
    shifted = kernel.multiply_add(x, constant(1 / math.log(2)), rounder)
    n = builder.fsub(shifted, rounder)
    shift = _integers(kernel, info.nmant)
    power = builder.bitcast(builder.shl(builder.bitcast(shifted, shift.type), shift), kernel.vector)
    r = kernel.multiply_add(n, constant(-_LN2_LOW), kernel.multiply_add(n, constant(-_LN2_HIGH), x))
    degree = 7 if kernel.dtype.itemsize == 4 else 13
    growth = builder.fmul(r, _polynomial(kernel, r, [1 / math.factorial(k) for k in range(1, degree + 1)]))
    return kernel.multiply_add(power, growth, builder.fsub(power, constant(1)) if minus_one else power)


def _twice_atanh(kernel: Kernel, s: Vector, most: float) -> Vector:
    """Sum as many terms of the series as count, for an s no larger than `most`."""
    terms = next(k for k in itertools.count(1) if most ** (2 * k) / (2 * k + 1) < np.finfo(kernel.dtype).eps / 2)
    return kernel.builder.fmul(
        s, _polynomial(kernel, kernel.builder.fmul(s, s), [2 / (2 * k + 1) for k in range(terms)])
    )


def _logarithm(kernel: Kernel, x: Vector) -> Vector:
    """ln x = n ln 2 + 2 atanh((m - 1) / (m + 1)), where x = 2^n m and m is within a factor of root 2 of 1."""
    builder, constant, info = kernel.builder, kernel.constant, np.finfo(kernel.dtype)
    shift = _integers(kernel, info.nmant)
    bits = builder.bitcast(x, shift.type)
    exponent = builder.ashr(builder.sub(bits, builder.bitcast(constant(math.sqrt(0.5)), shift.type)), shift)
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), kernel.vector)
    s = builder.fdiv(builder.fsub(m, constant(1)), builder.fadd(m, constant(1)))
    series = _twice_atanh(kernel, s, most=3 - math.sqrt(8))
    result = kernel.multiply_add(builder.sitofp(exponent, kernel.vector), constant(math.log(2)), series)
    result = _where(kernel, x, "<", math.inf, result, x)
    return _where(kernel, x, "<=", 0, _where(kernel, x, "<", 0, constant(math.nan), constant(-math.inf)), result)
