"""Symbolic differentiation, from which every slope in a backward pass comes."""

from netspec.formulas.expression import ONE, ZERO, Expr, fold, where
from netspec.formulas.functions import sign


def derivative(expr: Expr, by: Expr) -> Expr:
    """Return d expr / d by, unit by unit.

    Working from the leaves up keeps each branch of a `where` to itself, so an infinite slope in the branch
    that is not taken never meets a zero.
    """
    return fold(lambda part, slopes: ONE if part is by else _chain_rule(part, slopes))(expr)


def _chain_rule(y: Expr, slopes: list[Expr]) -> Expr:
    if all(slope is ZERO for slope in slopes):
        return ZERO
    match y.op, y.args, slopes:
        case "add", _, [da, db]:
            return da + db
        case "subtract", _, [da, db]:
            return da - db
        case "multiply", [a, b], [da, db]:
            return da * b + a * db
        case "divide", [_, b], [da, db]:
            return (da - y * db) / b
        case "negative", _, [da]:
            return -da
        case "abs", [a], [da]:
            return sign(a) * da
        case "exp", _, [da]:
            return y * da
        case "expm1", _, [da]:
            return (y + 1) * da
        case "log", [a], [da]:
            return da / a
        case "log1p_of_fraction", [a], [da]:
            return da / (1 + a)
        case "sqrt", _, [da]:
            return where(y > 0, da / (2 * y), 0)  # sqrt(max(x, 0)) is flat, not undefined, below 0
        case "where", [condition, _, _], [_, da, db]:
            return where(condition, da, db)
        case "with_derivative", [_, _, slope], [_, dx, _]:
            return slope * dx
        case "less" | "less_equal" | "equal", _, _:
            return ZERO
    raise ValueError(f"{y.op} has no slope of its own")
