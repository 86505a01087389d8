"""Mark the work that comes before any weight that learns, so that a batch seen again need not repeat it.

Applies where every update has the same items, with no noise and no stream.
"""

from dataclasses import replace

from netspec.program.ops import Op, Product, SparseProduct, sums_over_batch
from netspec.program.program import Program, Step, Walk
from netspec.program.schedule import needed


def mark_frozen_start(program: Program) -> Program:
    changing = {op.out for op in (*program.prepare.ops, *program.finish.ops)}

    def is_frozen(op: Op) -> bool:
        return not sums_over_batch(op) and changing.isdisjoint(op.reads)

    for number, step in enumerate(program.batch):
        frozen = []
        for op in step.ops:
            if is_frozen(op):
                frozen.append(op)
            else:
                changing.add(op.out)
        if len(frozen) < len(step.ops):
            # Look-ups alone are left where they are, since they cost nothing once fused with their readers.
            products = [op.out for op in frozen if isinstance(op, Product | SparseProduct) and step.walk is Walk.WHOLE]
            kept = needed(frozen, products)
            halves = [[op for op in step.ops if (op in kept) == side] for side in (True, False)]
            steps = [Step(step.walk, tuple(half)) for half in halves if half]
            batch = (*program.batch[:number], *steps, *program.batch[number + 1 :])
            return replace(program, batch=batch, frozen_steps=number + bool(kept))
    return program
