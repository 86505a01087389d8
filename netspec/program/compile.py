"""From a procedure to its program."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto

import numpy as np

from netspec.arrays import Array
from netspec.formulas.expression import ZERO, value_only
from netspec.formulas.measures import ERROR, LOSS
from netspec.formulas.parser import Reference
from netspec.model.network import OUTPUT, Connections
from netspec.model.procedure import Learning, Objective, Procedure
from netspec.program.backward import gradients
from netspec.program.forest import BY_MOMENT, COUNTING_QUERIES, shared_prefixes
from netspec.program.forward import ForwardPass, Given
from netspec.program.local_rules import LocalRules
from netspec.program.ops import NODES, QUERIES, Buffer, Elementwise, Keep, Op, Rows, extent, sums_over_batch
from netspec.program.passes.coded_inputs import multiply_codes_once
from netspec.program.passes.frozen_start import mark_frozen_start
from netspec.program.passes.fuse import fuse
from netspec.program.passes.hoist import hoist
from netspec.program.passes.sparse_inputs import skip_zeros
from netspec.program.passes.transposes import transpose_once
from netspec.program.passes.unshared_nodes import gather_errors, is_sharing_worthwhile
from netspec.program.penalties import penalty_terms
from netspec.program.program import Contents, Program
from netspec.program.schedule import needed, schedule
from netspec.program.scoring import loss_by_unit
from netspec.program.tape import Tape
from netspec.program.update import Update


class Passes(Flag):
    """The optimisations. Each changes a program's speed and nothing else, beyond rounding."""

    SHARED_PREFIXES = auto()
    UNSHARED_NODES = auto()
    SPARSE_INPUTS = auto()
    CODED_INPUTS = auto()
    TRANSPOSES = auto()
    DOTS = auto()  # an option of TRANSPOSES
    HOIST = auto()
    FROZEN_START = auto()
    FUSE = auto()


NO_PASSES = Passes(0)
ALL_PASSES = ~NO_PASSES
EVERY_MOMENT = Rows("every moment")


@dataclass(frozen=True)
class Usage:
    """How a program will be run."""

    batch: int  # items in one update, or in one run of a test
    passes: Passes = ALL_PASSES
    moments_per_run: int = 0  # at most. Noise is drawn for them ahead, and a test that learns records them.
    sample: Array | None = None  # the items of one batch, to judge the others by
    keeps_gradients: bool = False
    passes_all_error: bool = False  # through constant() too, and with no `feedback`


def gradient_name(matrix: str) -> str:
    return f"gradient of {matrix}"


def signal_name(reference: Reference) -> str:
    return f"measured {reference.lookup}({reference.name})"


def compile_procedure(procedure: Procedure, connections: Connections, usage: Usage) -> tuple[Program, Contents]:
    """Return a program that runs a batch, and makes an update if the procedure learns.

    Its weights and state can be observed, and so can what the procedure records.
    """
    compiler = _Compiler(procedure, connections, usage)
    return compiler.program(), compiler.tape.contents


class _Compiler:
    def __init__(self, procedure: Procedure, connections: Connections, usage: Usage) -> None:
        self.procedure, self.usage, self.passes = procedure, usage, usage.passes
        self.errors = [reference for reference in procedure.recorded if reference.lookup == ERROR]
        self.tape = Tape(Contents(procedure.first_moment, procedure.is_stream, self._shared_prefixes()))
        if procedure.queries:
            first = np.repeat(procedure.queries.first, procedure.items.lengths)
            self.tape.contents.queries = np.array([first, procedure.queries_by_moment], np.int32)
            self.tape.select(QUERIES.name, procedure.queries_by_moment > 0)
        self.is_unshared = Passes.UNSHARED_NODES in self.passes and self.tape.contents.prefix is None
        self.given = Given(self.tape, procedure, connections, usage.moments_per_run)
        self.observed = dict(self.given.weights)

    def program(self) -> Program:
        procedure, tape, learning = self.procedure, self.tape, self.procedure.learning
        measured, taught = self._forward_passes()
        recorded, measured_loss = self._recorded(measured) if procedure.recorded else ({}, None)
        loss = self._loss(taught, learning.objective) if learning else None
        forward_ops = self._forward_ops()
        if measured_loss is not None:
            nets = [measured.now(procedure.recorded[reference]) for reference in self.errors]
            found = gradients(tape, forward_ops, measured_loss, nets, 0)
            recorded |= dict(zip(map(signal_name, self.errors), found, strict=True))
        if learning is None or loss is None:
            self.observed |= recorded
            return self._optimised(self._scheduled(forward_ops, tape.take_ops(), [], []))

        by_name = self._gradients(taught, learning, forward_ops, loss)
        self.observed |= {name: self._kept_across_updates(buffer) for name, buffer in recorded.items()}
        changing = [self.given.weights[learner.matrix] for learner in learning.learners]
        forward_ops, backward_ops = self._laid_out(forward_ops, tape.take_ops(), changing)
        update = Update(self.given, learning, by_name, loss)
        self.observed |= {buffer.name: buffer for buffer in (*update.state, *update.restored)} | {"the loss": loss}
        if self.usage.keeps_gradients:
            self.observed |= {gradient_name(name): gradient for name, gradient in by_name.items()}
        program = self._scheduled(forward_ops, backward_ops, tape.take_ops(), changing)
        # A test has no loss to stop at. If it diverges, its later measures say so.
        return self._optimised(replace(program, feeds=update.feeds, loss=None if recorded else loss))

    def _shared_prefixes(self) -> Array | None:
        """Number the states that a batch's items can share: weights are constant within it."""
        procedure, items, usage = self.procedure, self.procedure.items, self.usage
        if Passes.SHARED_PREFIXES not in self.passes or self._has_hidden_state or usage.batch == 1:
            return None
        if self.errors:  # items that share a node still differ in those
            return None
        clamped = [patterns for layer, patterns in items.inputs.items() if layer in procedure.network.layers]
        given = [items.at_moments(one) for one in (*clamped, *(items.targets[name] for name in procedure.forced))]
        if procedure.restarts is not None:
            given.append(procedure.restarts)
        prefix = shared_prefixes(items.first_moment, given)
        if usage.sample is None or Passes.UNSHARED_NODES not in self.passes:
            return prefix
        return prefix if is_sharing_worthwhile(items, prefix, usage.sample) else None

    @property
    def _has_hidden_state(self) -> bool:
        """Tell whether an item can give other activations each time that it meets the same weights."""
        return self.procedure.is_stream or bool(self.procedure.noise or self.procedure.weight_noise)

    def _forward_passes(self) -> tuple[ForwardPass, ForwardPass]:
        """Return the pass that is measured, and the one that is learned from. They are one wherever they can be."""
        procedure, learning = self.procedure, self.procedure.learning
        squashings = (layer.equations.squashing for layer in procedure.network.layers.values() if layer.equations)
        feeds_back = procedure.queries is not None and procedure.queries.feedback is not None
        alters_error = feeds_back or any(squashing.flat_spot for squashing in squashings if squashing)
        if learning and (learning.forced != procedure.forced or (self.errors and alters_error)):
            return ForwardPass(self.given, procedure.forced, False), ForwardPass(self.given, learning.forced, True)
        forward = ForwardPass(self.given, procedure.forced, learning is not None, self.usage.passes_all_error)
        return forward, forward

    def _recorded(self, forward: ForwardPass) -> tuple[dict[str, Buffer], Buffer | None]:
        """Return what measures read of the forward pass, and the loss if they read its error too."""
        tape, procedure = self.tape, self.procedure
        tape.select(EVERY_MOMENT.name, np.ones(procedure.items.moments, bool))
        by_unit = {layer: loss_by_unit(forward, procedure.measured, layer) for layer in procedure.measured.losses}
        recorded = {}
        for reference, (layer, variable) in procedure.recorded.items():
            recorded[layer] = forward.activations[layer]
            if reference.lookup == LOSS:
                recorded[signal_name(reference)] = tape.reduce("summed loss", by_unit[layer], (by_unit[layer].rows, 1))
            elif variable != OUTPUT and reference.lookup != ERROR:
                lowering = forward.lowerings[layer]
                recorded[signal_name(reference)] = (lowering.before if reference.lookup else lowering.now)(variable)
        return recorded, self._summed(by_unit.values()) if self.errors else None

    def _loss(self, forward: ForwardPass, objective: Objective) -> Buffer:
        by_unit = (loss_by_unit(forward, objective, layer, self.is_unshared) for layer in sorted(objective.losses))
        return self._summed(itertools.chain(by_unit, penalty_terms(forward, objective)))

    def _summed(self, terms: Iterable[Buffer]) -> Buffer:
        sums = (self.tape.reduce("summed loss", losses, (1, 1)) for losses in terms)
        return self.tape.map("the loss", sum(sums, ZERO), (1, 1))

    def _forward_ops(self) -> list[Op]:
        """Apply the passes that come before differentiation, which then finds their backward halves by itself."""
        ops = self.tape.take_ops()
        for op in ops:
            if self.tape.contents.prefix is not None and sums_over_batch(op) and extent(op)[0] == NODES:
                raise NotImplementedError(f"{op} would count a shared node once, and not once for each item")
        if Passes.SPARSE_INPUTS in self.passes:
            ops = skip_zeros(self.tape, ops)
        if Passes.CODED_INPUTS in self.passes:
            ops = multiply_codes_once(self.tape, ops, self._usual_rows)
        return ops

    def _usual_rows(self, op: Op) -> float:
        """Return how many rows an operation has in an average batch."""
        moments = self.usage.batch * float(self.procedure.lengths.mean())
        return moments * float(self.procedure.queries_by_moment.mean()) if extent(op)[0] == QUERIES else moments

    def _gradients(self, forward: ForwardPass, learning: Learning, ops: list[Op], loss: Buffer) -> dict[str, Buffer]:
        """Return each matrix's gradient, or what its local rule puts in that place."""
        rules = {learner.matrix: learner.rule for learner in learning.learners}
        counted = list(self.given.weights if learning.descent.counts_frozen else rules)
        by_error = [name for name in counted if rules.get(name) is None]
        weights = [self.given.weights[name] for name in by_error]
        found = dict(zip(by_error, gradients(self.tape, ops, loss, weights, self._depth(learning)), strict=True))
        if any(rules.values()):
            local = LocalRules(forward, learning.objective.counts)
            found |= {name: local.gradient(name, rule) for name, rule in rules.items() if rule}
        return {name: found[name] for name in counted}

    def _depth(self, learning: Learning) -> int | None:
        """Return how many ticks error may travel, or None if it need not be counted, as no item is longer."""
        furthest = int(self.procedure.lengths.max()) - 1
        if furthest == 0:
            return 0
        return learning.bptt if learning.bptt is not None and learning.bptt < furthest else None

    def _kept_across_updates(self, buffer: Buffer) -> Buffer:
        """Return a ring in which each moment of a run has a row of its own, or one for each of its queries."""
        assert isinstance(buffer.rows, Rows)
        moments = np.arange(self.procedure.items.moments)
        places, rows = ring_places(self.procedure, self.usage.moments_per_run, moments, buffer.rows == QUERIES)
        index = self.tape.lookup(
            "place", buffer.rows, places, COUNTING_QUERIES if buffer.rows == QUERIES else BY_MOMENT
        )
        return self.tape.emit(Keep(self.tape.buffer(f"recorded {buffer.name}", (rows, buffer.width)), buffer, index))

    def _laid_out(self, forward: list[Op], backward: list[Op], changing: list[Buffer]) -> Sequence[list[Op]]:
        if self.is_unshared:
            backward = gather_errors(self.tape, backward)
        if Passes.TRANSPOSES not in self.passes:
            return forward, backward
        return transpose_once(self.tape, (forward, backward), self._usual_rows, changing, Passes.DOTS in self.passes)

    def _scheduled(self, forward: list[Op], backward: list[Op], update: list[Op], changing: list[Buffer]) -> Program:
        """Drop the operations that nothing observed depends on, and say when each of the others runs."""
        forward = [Elementwise(op.out, value_only(op.formula)) if isinstance(op, Elementwise) else op for op in forward]
        phases, contents = (forward, backward, self.given.carries, update), self.tape.contents
        live = needed([op for ops in phases for op in ops], self.observed.values())
        forward, backward, carries, update = ([op for op in ops if op in live] for ops in phases)
        observed = self.observed | {op.out.name: op.out for op in carries}
        observed |= {buffer.name: buffer for buffer in self.given.noise.values()}
        used = {buffer.name for op in live for buffer in op.reads} | {buffer.name for buffer in observed.values()}
        contents.values = {name: contents.values[name] for name in contents.values.keys() & used}
        state = tuple(op.out.name for op in (*carries, *update) if op.out.name in observed)
        return Program(*schedule(forward, backward, carries, update, changing), observed, state)

    def _optimised(self, program: Program) -> Program:
        procedure = self.procedure
        is_stage = procedure.learning is not None and not procedure.recorded
        repeats_its_batch = is_stage and not self._has_hidden_state and self.usage.batch == len(procedure.items)
        if Passes.HOIST in self.passes:
            program = hoist(program)
        if Passes.FROZEN_START in self.passes and repeats_its_batch:
            program = mark_frozen_start(program)
        return fuse(program) if Passes.FUSE in self.passes else program


def ring_places(procedure: Procedure, moments_per_run: int, moments: Array, is_by_query: bool) -> tuple[Array, int]:
    """Return these moments' first rows in the ring that a test that learns records in, and the ring's size."""
    most = int(procedure.queries.count.max()) if procedure.queries and is_by_query else 1
    return moments % moments_per_run * most, moments_per_run * most
