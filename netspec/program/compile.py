"""From a stage or a test to its program."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto

import numpy as np

from netspec.arrays import Array
from netspec.data.forest import shared_prefixes
from netspec.data.items import Items
from netspec.formulas.expression import ZERO
from netspec.formulas.measures import ERROR
from netspec.formulas.parser import Reference
from netspec.graph.scope import Scope
from netspec.program.backward import gradients
from netspec.program.forward import Connections, ForwardPass
from netspec.program.ops import NODES, Buffer, Op, Rows, extent, sums_over_batch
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
from netspec.spec.procedure import Presentation, Stage
from netspec.spec.unit import OUTPUT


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
class Task:
    """What a program is compiled from."""

    scope: Scope
    items: Items
    connections: Connections
    batch: int  # items in one update, or in one run of a test
    counts: Array | None = None  # how many times each item counts
    noise_rows: int = 0  # moments in one run, for which noise is drawn ahead
    sample: Array | None = None  # the items of one batch, to judge the others by
    passes_all_error: bool = False  # through constant() too

    @property
    def rows(self) -> float:
        """Return how many moments a batch has, on average."""
        return self.batch * float(self.items.lengths.mean())


def gradient_name(projection: str) -> str:
    return f"gradient of {projection}"


def noise_name(layer: str) -> str:
    return f"noise for {layer}"


def signal_name(reference: Reference) -> str:
    return f"measured {reference.lookup}({reference.name})"


def loss_name(layer: str) -> str:
    return f"loss on {layer}"


def compile_stage(
    stage: Stage, task: Task, passes: Passes = ALL_PASSES, keeps_gradients: bool = False
) -> tuple[Program, Contents]:
    """Return a program that makes one update per batch, fed its rate and its number.

    Its weights and state can be observed, and its gradients if they are kept.
    """
    forward = _forward(stage, task, passes)
    tape = forward.tape
    is_unshared = Passes.UNSHARED_NODES in passes and tape.contents.prefix is None
    by_unit = (loss_by_unit(forward, layer, task.counts, is_unshared) for layer in sorted(stage.targets))
    terms = itertools.chain(by_unit, penalty_terms(forward, stage, task.counts))
    loss = tape.map("the loss", sum((tape.reduce("summed loss", losses, (1, 1)) for losses in terms), ZERO))
    forward_ops = _forward_ops(tape, task, passes)

    learning = task.scope.learning(stage)
    changing = [forward.weights[link.name] for link in learning]
    counted = list(forward.weights) if stage.optimizer.count_frozen else [link.name for link in learning]
    is_full = stage.bptt == "full" or stage.bptt >= task.items.lengths.max() - 1 > 0
    oldest = None if is_full else min(int(stage.bptt), int(task.items.lengths.max()) - 1)
    found = gradients(tape, forward_ops, loss, [forward.weights[name] for name in counted], oldest)
    by_name = dict(zip(counted, found, strict=True))
    backward_ops = tape.take_ops()
    if is_unshared:
        backward_ops = gather_errors(tape, backward_ops)
    if Passes.TRANSPOSES in passes:
        phases = forward_ops, backward_ops
        forward_ops, backward_ops = transpose_once(tape, phases, task.rows, changing, dots=Passes.DOTS in passes)

    update = Update(forward, stage.optimizer, learning, by_name, loss)
    observed = {buffer.name: buffer for buffer in (*forward.weights.values(), *update.state)}
    observed |= {gradient_name(name): gradient for name, gradient in by_name.items() if keeps_gradients}
    program = _program(forward, (forward_ops, backward_ops, tape.take_ops()), changing, observed | {"the loss": loss})
    repeats = stage.reset and not forward.noise and task.batch == len(task.items)
    program = replace(program, feeds=(update.rate, update.number), loss=loss)
    return _optimised(program, passes if repeats else passes & ~Passes.FROZEN_START), tape.contents


def compile_probe(
    presentation: Presentation, task: Task, layers: Iterable[str], passes: Passes = ALL_PASSES
) -> tuple[Program, Contents]:
    """Return a program that changes nothing. The `layers` can be observed, and so can what a test's measures read."""
    measured = task.scope.network.measured(presentation)
    errors = [reference for reference in measured if reference.lookup == ERROR]
    # Items that share a node still differ in their errors.
    forward = _forward(presentation, task, passes & ~Passes.SHARED_PREFIXES if errors else passes)
    tape = forward.tape
    tape.contents.selections[EVERY_MOMENT] = np.ones(task.items.first_moment[-1], bool)
    observed = {str(layer): forward.activations[layer] for layer in layers}
    observed |= {buffer.name: buffer for buffer in forward.weights.values()}
    for reference, (layer, variable) in measured.items():
        if variable != OUTPUT and reference.lookup != ERROR:
            lowering = forward.lowerings[layer]
            observed[signal_name(reference)] = (lowering.before if reference.lookup else lowering.now)(variable)
    by_unit = {layer: loss_by_unit(forward, layer) for layer in presentation.scored_layers if measured}
    for layer, losses in by_unit.items():
        observed[loss_name(layer)] = tape.reduce("summed loss", losses, (losses.rows, 1))
    sums = [tape.reduce("summed loss", losses, (1, 1)) for losses in by_unit.values() if errors]
    loss = tape.map("the loss", sum(sums, ZERO)) if errors else None
    forward_ops = _forward_ops(tape, task, passes)
    if loss is not None:
        nets = [forward.lowerings[layer].now(net) for layer, net in map(measured.__getitem__, errors)]
        observed |= dict(zip(map(signal_name, errors), gradients(tape, forward_ops, loss, nets, 0), strict=True))
    program = _program(forward, (forward_ops, tape.take_ops(), []), [], observed)
    return _optimised(program, passes & ~Passes.FROZEN_START), tape.contents


def _forward(presentation: Presentation, task: Task, passes: Passes) -> ForwardPass:
    items = task.items
    tape = Tape(Contents(items.first_moment, is_stream=not presentation.reset))
    forward = ForwardPass(
        tape, task.scope, presentation, items, task.connections, task.noise_rows, task.passes_all_error
    )
    # Weights are constant within a batch, so items that begin alike pass through the same states.
    if Passes.SHARED_PREFIXES in passes and presentation.reset and not forward.noise and task.batch > 1:
        clamped = [patterns for layer, patterns in items.inputs.items() if layer in forward.activations]
        given = [
            items.at_moments(patterns) for patterns in (*clamped, *(items.targets[name] for name in forward.forced))
        ]
        prefix = shared_prefixes(items.first_moment, given)
        if (
            task.sample is None
            or Passes.UNSHARED_NODES not in passes
            or is_sharing_worthwhile(items, prefix, task.sample)
        ):
            tape.contents.prefix = prefix
    return forward


def _forward_ops(tape: Tape, task: Task, passes: Passes) -> list[Op]:
    """Apply the passes that come before differentiation, which then finds their backward halves by itself."""
    ops = tape.take_ops()
    for op in ops:
        if tape.contents.prefix is not None and sums_over_batch(op) and extent(op)[0] == NODES:
            raise NotImplementedError(
                f"{op} would count a shared node once, and not once for each item: sum over moments"
            )
    if Passes.SPARSE_INPUTS in passes:
        ops = skip_zeros(tape, ops)
    if Passes.CODED_INPUTS in passes:
        ops = multiply_codes_once(tape, ops, task.rows)
    return ops


def _program(
    forward: ForwardPass, phases: Sequence[list[Op]], learning: list[Buffer], observed: dict[str, Buffer]
) -> Program:
    forward_ops, backward_ops, update_ops = phases
    live = needed([*forward_ops, *backward_ops, *forward.carries, *update_ops], observed.values())
    forward_ops, backward_ops, carries, update_ops = (
        [op for op in ops if op in live] for ops in (forward_ops, backward_ops, forward.carries, update_ops)
    )
    observed = observed | {op.out.name: op.out for op in carries}
    observed |= {noise_name(layer): buffer for layer, buffer in forward.noise.items()}
    used = {buffer.name for op in live for buffer in op.reads} | {buffer.name for buffer in observed.values()}
    values = forward.tape.contents.values
    forward.tape.contents.values = {name: values[name] for name in values.keys() & used}  # not tables made sparse
    state = tuple(op.out.name for op in (*carries, *update_ops) if op.out.name in observed)
    return Program(*schedule(forward_ops, backward_ops, carries, update_ops, learning), observed, state)


def _optimised(program: Program, passes: Passes) -> Program:
    if Passes.HOIST in passes:
        program = hoist(program)
    if Passes.FROZEN_START in passes:
        program = mark_frozen_start(program)
    return fuse(program) if Passes.FUSE in passes else program
