"""A step's work in stretches, each of which goes through its rows together.

Most are one piece of work on all its rows. A walk over ticks is a stretch. So is a chain of row operations on a wide
layer, such as a softmax and its loss, which is done a row at a time so that each row stays in cache throughout.
"""

from typing import NamedTuple

from netspec.program.ops import Gather, Op, Reduce, RowOp, Rows, Scatter, extent
from netspec.program.program import Step, Walk

_CHAINED_WIDTH = 512  # on narrower rows, calling each kernel once a row costs more than the cache saves


class Stretch(NamedTuple):
    step: Step
    is_chain: bool = False


def stretches(step: Step) -> list[Stretch]:
    if step.walk is not Walk.WHOLE:
        return [Stretch(step)]
    runs: list[Step] = []
    for work in step.work:
        alone = Step(Walk.WHOLE, (work,))
        if runs and _can_follow(runs[-1].ops, alone.ops):
            alone = Step(Walk.WHOLE, (*runs.pop().work, work))
        runs.append(alone)
    return [Stretch(run, len(run.work) > 1) for run in runs]


def _can_follow(earlier: list[Op], later: list[Op]) -> bool:
    """Each row must need only the same row of what the chain has made."""
    rows, width = extent(earlier[0])
    if not isinstance(rows, Rows) or extent(later[0])[0] != rows or width < _CHAINED_WIDTH:
        return False
    made = {op.out for op in earlier}
    unfinished = {op.out for op in earlier if sums_rows(op)}
    return all(isinstance(op, RowOp) for op in (*earlier, *later)) and not any(
        (made if isinstance(op, Gather) else unfinished).intersection(op.reads) for op in later
    )


def sums_rows(op: Op) -> bool:
    return isinstance(op, Scatter) or (isinstance(op, Reduce) and op.out.rows == 1)
