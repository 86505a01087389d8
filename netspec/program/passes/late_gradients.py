"""Sum each element of a weight's gradient within the update that needs it, so that the gradient is never stored.

Applies where a batch runs in one part, to gradients that nothing else reads. Only a machine knows its parts, so it is
the machine that asks for this.
"""

from collections import Counter
from dataclasses import replace

from netspec.program.ops import Fused, Map, Op, Product, sums_over_batch
from netspec.program.program import Program, Step


def fuse_gradients_with_updates(program: Program) -> Program:
    uses = Counter(buffer for op in program.ops() for buffer in op.reads) + Counter(program.observed.values())
    gradients = {op.out: op for op in program.ops() if isinstance(op, Product) and sums_over_batch(op)}

    def fused(work: Op | Fused) -> Op | Fused:
        if isinstance(work, Fused) and all(isinstance(op, Map) for op in work.ops):
            for buffer, count in Counter(buffer for op in work.ops for buffer in op.reads).items():
                if buffer in gradients and count == uses[buffer]:
                    return Fused(work.ops, work.private | {buffer}, gradients[buffer])
        return work

    finish = Step(program.finish.walk, tuple(map(fused, program.finish.work)))
    moved = set(finish.ops)
    batch = (Step(step.walk, tuple(work for work in step.work if work not in moved)) for step in program.batch)
    return replace(program, batch=tuple(batch), finish=finish)
