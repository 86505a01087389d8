"""Rewrites that spare a gradient its trips to memory, where one update is all that reads it.

They are the CPU's own, and not passes, since two of them hold only if a batch runs in one part.
"""

import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from netspec.backends.machine import Machine
from netspec.formulas.expression import ZERO, Expr, fold, node
from netspec.program.ops import Buffer, Elementwise, Fused, Op, Product, SparseProduct, sums_over_batch
from netspec.program.program import Program, Step

_FEW_ROWS = 32  # with more, a gradient's arithmetic dwarfs its trip to memory, and is quicker as a product
_FEW_TOUCHED = 0.3  # of a matrix's rows
_SIMPLIFYING: dict[str, Callable[..., Expr]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
}


def with_leaner_updates(machine: Machine, is_one_part: bool) -> Program:
    program = machine.program
    uses = Counter(buffer for op in program.ops() for buffer in op.reads) + Counter(program.observed.values())
    sums = {op.out: op for op in program.ops() if sums_over_batch(op)}

    def leaner(work: Op | Fused) -> Op | Fused:
        if isinstance(work, Fused) and all(isinstance(op, Elementwise) for op in work.ops):
            for buffer, count in Counter(buffer for op in work.ops for buffer in op.reads).items():
                if buffer in sums and count == uses[buffer] and buffer.shape == work.ops[0].out.shape:
                    return _leaner(work, sums[buffer], machine, is_one_part)
        return work

    finish = Step(program.finish.walk, tuple(map(leaner, program.finish.work)))
    moved = set(finish.ops)
    batch = (Step(step.walk, tuple(work for work in step.work if work not in moved)) for step in program.batch)
    return replace(program, batch=tuple(batch), finish=finish)


def _leaner(update: Fused, gradient: Op, machine: Machine, is_one_part: bool) -> Fused:
    """Return an update that spares its gradient a pass over memory.

    A small batch's product is summed within it. Any other gradient is zeroed by it, ready for the next batch, and the
    rows of a sparse one that are all zeros may be skipped.
    """
    if isinstance(gradient, Product):
        if is_one_part and machine.most_rows(gradient.a.rows) <= _FEW_ROWS:
            return Fused(update.ops, update.private | {gradient.out}, gradient)
        return update
    clearing = replace(update, ops=(*update.ops, Elementwise(gradient.out, ZERO)))
    if is_one_part and isinstance(gradient, SparseProduct) and _changes_nothing_without(gradient.out, update):
        starts, columns, _ = machine.contents.sparse[gradient.table]
        touched = machine.most_rows(gradient.source.rows) * len(columns) / len(starts)
        if touched < _FEW_TOUCHED * machine.most_rows(gradient.out.rows):
            return replace(clearing, only_rows_of=gradient)
    return clearing


def _changes_nothing_without(gradient: Buffer, update: Fused) -> bool:
    values: dict[Expr, Expr] = {gradient: ZERO}

    def simplified(expr: Expr, args: list[Expr]) -> Expr:
        if not args:
            return values.get(expr, expr)
        return _SIMPLIFYING[expr.op](*args) if expr.op in _SIMPLIFYING else node(expr.op, *args)

    for op in update.ops:
        assert isinstance(op, Elementwise)
        values[op.out] = fold(simplified)(op.formula)
    return all(values[op.out] is op.out for op in update.ops if op.out not in update.private)
