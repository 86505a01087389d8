"""A local rule, summed over a batch.

It has a row for each item, and not for each node: items that share a node still count once each.
"""

from functools import partial

import numpy as np

from netspec.arrays import Array
from netspec.formulas.expression import ONE, ZERO, Expr, Symbol, fold, node
from netspec.formulas.local_rules import terms_of
from netspec.formulas.reductions import ACROSS_UNITS, across_units
from netspec.model.procedure import LocalRule
from netspec.program.forward import ForwardPass
from netspec.program.ops import Buffer, Product


class LocalRules:
    def __init__(self, forward: ForwardPass, counts: Array | None) -> None:
        self._forward, self._tape, procedure = forward, forward.tape, forward.procedure
        self._last_moments = procedure.first_moment[1:] - 1
        is_last = np.zeros(procedure.items.moments, bool)
        is_last[self._last_moments] = True
        self._rows = self._tape.select("ends of items", is_last)
        self._count = forward.times_counted(self._rows, counts)
        self._ends: dict[tuple[Buffer, str], Buffer] = {}

    def gradient(self, name: str, rule: LocalRule) -> Buffer:
        """Return minus the sum of the rule over the batch's items."""
        tape, forward, weights = self._tape, self._forward, self._forward.given.weights[name]
        senders, receivers = forward.procedure.network.matrices[name].shape
        summed = ZERO
        for term in terms_of(rule.formula):
            post = self._factor(term.post, forward.activations[rule.post], receivers)
            pre = self._factor(term.pre, rule.pre and forward.now(rule.pre), senders)
            if rule.pre is None or term.pre is ONE:
                factors = tape.map(f"factors for {name}", pre * post * self._count, (self._rows, receivers))
                products = tape.reduce(f"summed factors for {name}", factors, (1, receivers))
            else:
                left = tape.map(f"pre for {name}", pre, (self._rows, senders))
                right = tape.map(f"post for {name}", post * self._count, (self._rows, receivers))
                products = tape.emit(Product(tape.buffer(f"products for {name}", weights.shape), left, right, True))
            summed += products * self._factor(term.w, weights, receivers)
        return tape.map(f"gradient of {name}", -summed, weights.shape)

    def _factor(self, factor: Expr, source: Buffer | None, size: int) -> Expr:
        """Put a buffer in place of each word of a factor. With no source, they are the 1 that a bias receives."""
        tape = self._tape

        def visit(part: Expr, args: list[Expr]) -> Expr:
            if isinstance(part, Symbol):
                return self._value(source, part.name.partition(".")[2])
            if part.op not in ACROSS_UNITS:
                return node(part.op, *args) if args else part
            terms = tape.map("terms in a rule", args[0], (self._rows, size))
            positions = partial(tape.given, "positions in a rule", np.arange(float(size))[None])
            return across_units(part.op, terms, partial(tape.number, "a size", size), positions)

        return fold(visit)(factor)

    def _value(self, source: Buffer | None, phase: str) -> Expr:
        if source is None or not source.is_batched:
            return ONE if source is None else source
        if (source, phase) not in self._ends:
            items, ticks_on = self._forward.procedure.items, None
            if phase:
                ticks_on = np.zeros(items.moments, np.int64)
                ends = items.first_moment_of_event[items.phase_ends[phase] + 1] - 1
                ticks_on[self._last_moments] = ends - self._last_moments
            name = f"{source.name} at the end of {phase or 'the item'}"
            self._ends[source, phase] = self._forward.at_rows(name, source, self._rows, ticks_on)
        return self._ends[source, phase]
