"""The backward pass, derived from the forward operations for any graph and every backend.

Under truncation, error is kept apart by age: the number of ticks that it has travelled back. Each age has its own
buffers, and the oldest goes no further. Under full backpropagation all error has age 0.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import networkx as nx

from netspec.formulas.derivative import derivative
from netspec.formulas.expression import ONE, ZERO, Expr, substitute, value_only
from netspec.program.ops import (
    ERROR_PARENT,
    Buffer,
    Elementwise,
    Gather,
    Op,
    Reduce,
    crosses_ticks,
)
from netspec.program.tape import Tape

_TERMS_AT_ONCE = 16


def gradients(tape: Tape, forward: Sequence[Op], loss: Buffer, by: Sequence[Buffer], depth: int | None) -> list[Buffer]:
    """Write the backward pass to the tape, and return the gradient of `loss` by each buffer."""
    backward = _BackwardPass(tape, forward, loss, by, depth)
    for op in reversed(forward):
        backward.pass_back(op)
    return [tape.map(f"gradient of {buffer.name}", sum(backward.terms[buffer, 0], ZERO), buffer.shape) for buffer in by]


class _BackwardPass:
    def __init__(
        self, tape: Tape, forward: Sequence[Op], loss: Buffer, by: Sequence[Buffer], depth: int | None
    ) -> None:
        self.tape, self.depth = tape, depth
        flow = nx.DiGraph((buffer, op.out) for op in forward for buffer in op.reads)
        varying = set(by).union(*(nx.descendants(flow, buffer) for buffer in by if buffer in flow))
        self.derivatives = {op: _derivatives(op, varying, tape) for op in forward}
        self.terms: dict[tuple[Buffer, int], list[Expr]] = defaultdict(list)  # of the error in a buffer, by age
        self.terms[loss, 0].append(ONE)
        # Error from the next tick is a term of a buffer's error before the operation that sends it has been reached.
        self.from_next_tick: dict[tuple[Op, int], Buffer] = {}
        self._reserve_later_errors(loss, {op.out: op for op in forward})

    def _reserve_later_errors(self, loss: Buffer, writers: dict[Buffer, Op]) -> None:
        reached, waiting = {(loss, 0)}, [(loss, 0)]
        while waiting:
            buffer, age = waiting.pop()
            op = writers.get(buffer)
            if op is None or (crosses_ticks(op) and age == self.depth):
                continue
            for source in self.derivatives[op]:
                older = self._age_on_reaching(source, op, age)
                if crosses_ticks(op):
                    self.from_next_tick[op, age] = self.tape.buffer(f"later error in {source.name}", source.shape)
                    self.terms[source, older].append(self.from_next_tick[op, age])
                if (source, older) not in reached:
                    reached.add((source, older))
                    waiting.append((source, older))

    def _age_on_reaching(self, source: Buffer, op: Op, age: int) -> int:
        if not source.is_batched:  # error of every age reaches a weight alike
            return 0
        return age + 1 if crosses_ticks(op) and self.depth is not None else age

    def pass_back(self, op: Op) -> None:
        errors = {
            age: self._whole(sum(terms, ZERO), op)
            for age in range(1 + (self.depth or 0))
            if (terms := self.terms.get((op.out, age)))
        }
        for source, factor in self.derivatives[op].items():
            if source.is_batched:
                for age, error in errors.items():
                    self._send(op, error, source, factor, age)
            elif errors:  # error of every age reaches a weight alike, so it is summed before the costly step
                self._send(op, self._summed(list(errors.values()), op), source, factor, 0)

    def _summed(self, errors: list[Expr], op: Op) -> Expr:
        """Add up the errors of all ages, a few at a time, so that no formula grows with `bptt`."""
        total = ZERO
        for start in range(0, len(errors), _TERMS_AT_ONCE):
            total = self._whole(sum(errors[start : start + _TERMS_AT_ONCE], total), op)
        return total

    def _whole(self, error: Expr, op: Op) -> Expr:
        """Store an error that took work to compute, as several operands may need it."""
        return self._stored(error, op) if error.args else error

    def _stored(self, error: Expr, op: Op) -> Buffer:
        return self.tape.map(f"error in {op.out.name}", error, op.out.shape)

    def _send(self, op: Op, error: Expr, source: Buffer, factor: Expr, age: int) -> None:
        if crosses_ticks(op):
            assert isinstance(op, Gather)
            if (op, age) in self.from_next_tick:
                within_item = replace(op, index=ERROR_PARENT)
                self.tape.emit(within_item.adjoint(source, self._stored(error, op), self.from_next_tick[op, age]))
        elif _needs_no_adjoint(op, source):
            self.terms[source, age].append(error * factor)
        else:
            out = self.tape.buffer(f"error in {source.name} from {op.out.name}", source.shape)
            self.terms[source, age].append(self.tape.emit(op.adjoint(source, self._stored(error * factor, op), out)))


def _needs_no_adjoint(op: Op, source: Buffer) -> bool:
    """Tell where the error goes back unit for unit, or is only repeated, so that it can stay a formula."""
    return (isinstance(op, Reduce) and op.kind == "sum") or (
        isinstance(op, Elementwise) and source.shape == op.out.shape
    )


def _derivatives(op: Op, varying: set[Buffer], tape: Tape) -> dict[Buffer, Expr]:
    """Return the operands that error goes back to, each with the factor that it picks up on the way."""
    operands = [buffer for buffer in op.reads if buffer in varying and (op.out, buffer) not in tape.takes_no_error]
    if not isinstance(op, Elementwise):
        return dict.fromkeys(operands, ONE)
    # A derivative such as y (1 - y) reads the stored result, where it can, and does not compute it again.
    result = {value_only(op.formula): op.out} if value_only(op.formula).args else {}
    derivatives = {buffer: substitute(value_only(derivative(op.formula, buffer)), result) for buffer in operands}
    return {buffer: factor for buffer, factor in derivatives.items() if factor is not ZERO}
