"""CUDA C: a function for each group of row operations, and the whole source of a kernel."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from netspec.backends.cuda import tables
from netspec.backends.signatures import Signature
from netspec.formulas.evaluate import largest_exponent
from netspec.formulas.expression import Constant, Expr, fold
from netspec.program.ops import Buffer, Elementwise, Gather, Reduce
from netspec.program.program import Walk

THREADS = 256  # in a block; the tiles in products.cu are laid out for this many
THIN = 8  # a product with a side no longer than this is not tiled

_PRIMITIVES = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "abs": "fabs({})",
    "sqrt": "sqrt({})",
    "exp": "exp({0} > LARGEST_EXPONENT ? LARGEST_EXPONENT : {0})",
    "expm1": "expm1({0} > LARGEST_EXPONENT ? LARGEST_EXPONENT : {0})",
    "log": "log({})",
    "log1p_of_fraction": "log1p({})",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "equal": "{} == {}",
    "where": "{} ? {} : {}",
}


def _literal(value: float) -> str:
    bits = np.float64(value).view(np.int64)
    return f"real({value!r})" if math.isfinite(value) else f"real(__longlong_as_double({bits}LL))"


def _formula(formula: Expr, value_of: Callable[[Any], str]) -> tuple[list[str], str]:
    """Return the statements that compute a formula, and the name of its value."""
    statements: list[str] = []

    def visit(expr: Expr, args: list[str]) -> str:
        if not args:
            return _literal(expr.value) if isinstance(expr, Constant) else value_of(expr)
        statements.append(f"const auto t{len(statements)} = {_PRIMITIVES[expr.op].format(*args)};")
        return f"t{len(statements) - 1}"

    return statements, fold(visit)(formula)


def _block(opening: str, lines: Sequence[str], closing: str = "}") -> list[str]:
    return [opening + " {", *("    " + line for line in lines), closing]


@cache
def rowwise_body(group: Signature) -> str:
    """Return the statements of a group's function. All loads come before any store, so that they overlap."""
    memory = {buffer: f"m{number}" for number, buffer in enumerate(group.stored)}
    lists = {index: f"index{number}" for number, index in enumerate(group.indices)}
    reductions = {op: f"r{number}" for number, op in enumerate(group.ops) if isinstance(op, Reduce)}
    packs: dict[Buffer, str] = {}
    per_row: list[str] = []
    per_pack: list[str] = []

    def value_of(buffer: Buffer) -> str:
        if buffer not in packs:
            packs[buffer], matrix = f"v{len(packs)}", memory[buffer]
            load = f"repeated({matrix}.at(row, 0))" if buffer.width == 1 else f"{matrix}.pack(row, unit)"
            per_pack.append(f"const Pack {packs[buffer]} = {load};")
        return f"{packs[buffer]}.lane[l]"

    for number, op in enumerate(group.ops):
        if isinstance(op, Elementwise):
            statements, result = _formula(op.formula, value_of)
            per_pack += [f"Pack p{number};", *_block("EACH_LANE", [*statements, f"p{number}.lane[l] = {result};"])]
        elif isinstance(op, Gather):
            found = f"{memory[op.source]}.pack(i{number}, unit)"
            found = found if op.fill is None else f"i{number} < 0 ? {memory[op.fill]}.pack(0, unit) : {found}"
            per_row.append(f"const int i{number} = {lists[op.index]}[row];")
            per_pack.append(f"const Pack p{number} = {found};")
        elif isinstance(op, Reduce):
            value = value_of(op.source)
            per_pack.append(f"EACH_LANE if (unit + l < width) r{number} = {op.kind}_of(r{number}, {value});")
            continue
        packs[op.out] = f"p{number}"
    results = (op.out for op in group.ops if op not in reductions and op.out in memory)
    per_pack += [f"{memory[buffer]}.pack(row, unit) = {packs[buffer]};" for buffer in results]
    units = _block("for (int unit = first_unit; unit < width; unit += PACK * lanes)", per_pack)
    visit = [f"real {name} = {_literal(0 if op.kind == 'sum' else -math.inf)};" for op, name in reductions.items()]
    visit += _block("if (row < share.high)", per_row + units)
    for op, name in reductions.items():
        visit.append(f"{name} = across_lanes<{op.kind}_of>({name}, lanes);")
        visit.append(f"if (row < share.high && first_unit == 0) {memory[op.out]}.at(row, 0) = {name};")
    each_row = f"each_row(share, width, {str(bool(reductions)).lower()}, [&](int row, int first_unit, int lanes)"
    return "\n".join(
        [
            "const int width = arguments[0];",
            *(f"const Matrix {name}(arguments + {1 + 2 * n});" for n, name in enumerate(memory.values())),
            *(
                f"const int* {name} = share.list(arguments[{n}]);"
                for n, name in enumerate(lists.values(), 1 + 2 * len(memory))
            ),
            *_block(each_row, visit, "});"),
        ]
    )


@cache
def kernel_source(functions: tuple[str | Signature, ...], dtype: np.dtype[Any]) -> str:
    """Return a kernel that calls these by their place: each is a function in source/, or a group to be rendered."""
    has_large_tiles = any(isinstance(name, str) and name.startswith("product<true") for name in functions)
    constants = {
        "THREADS": THREADS,
        "THIN": THIN,
        # Large tiles need 128 registers a thread. Other kernels gain more from a third block to run while two wait.
        "BLOCKS_PER_PROCESSOR": 2 if has_large_tiles or dtype.itemsize == 8 else 3,
        "WHOLE": Walk.WHOLE.value,
        "FORWARD": Walk.FORWARD.value,
        **tables.HEADER,
    }
    lines = [f"typedef {'float' if dtype.itemsize == 4 else 'double'} real;"]
    lines += [f"const int {name} = {value};" for name, value in constants.items()]
    lines += [
        f"constexpr real LARGEST_EXPONENT = {largest_exponent(dtype)};",
        *map(_file, ("common", "sums", "products")),
    ]
    cases = []
    for number, function in enumerate(functions):
        name = function if isinstance(function, str) else f"rowwise_{number}"
        if isinstance(function, Signature):
            opening = f"__device__ __noinline__ void {name}(const word* arguments, Share share)"
            lines += _block(opening, rowwise_body(function).splitlines())
        cases.append(f"case {number}: return {name}(arguments, share);")
    opening = "__device__ inline void dispatch(int kernel, const word* arguments, Share share)"
    return "\n".join([*lines, *_block(opening, _block("switch (kernel)", cases)), _file("runner")])


@cache
def _file(name: str) -> str:
    return (resources.files(__package__) / "source" / f"{name}.cu").read_text("utf-8")
