"""Faults in how a stage, or a test that learns, teaches the network."""

from collections.abc import Iterator

from netspec.errors import Fault, unknown
from netspec.formulas.local_rules import BACKPROPAGATION, phases_read, rule_formula
from netspec.graph.scope import Scope
from netspec.spec.links import Link
from netspec.spec.procedure import Stage
from netspec.spec.tree import place


def learning_faults(scope: Scope, subject: str, name: str, stage: Stage) -> Iterator[Fault]:
    for link in scope.learning(stage):
        if link.weights.weight_decay and "weight_decay" not in stage.optimizer.parameters:
            message = f'"{link.name}" has a `weight_decay`, which {stage.optimizer.kind} has no use for.'
            yield Fault(f"{subject}: {message} Use a penalty on `w`.", link.weights.place("weight_decay"))
    yield from _penalties(scope, subject, stage)
    yield from _local_rules(scope, subject, stage)
    if copy := copy_without_bptt(scope, stage):
        yield Fault(
            f'{subject} runs the copy "{copy.name}", so it must say how far error travels back: '
            "`bptt: 0` (Elman's rule), a number of ticks, or `bptt: full`.",
            place(name),
        )
    elif not scope.taught(stage):
        yield Fault(f"nothing can learn in {subject}: {_why_nothing_learns(scope, stage)}.", place(name))


def backpropagates(scope: Scope, stage: Stage) -> bool:
    return any(link.name not in scope.local_rules for link in scope.learning(stage))


def copy_without_bptt(scope: Scope, stage: Stage) -> Link | None:
    """Return a copy that error could cross, if the stage has not said whether it does."""
    if stage.gives("bptt") or stage.batch == "event" or (scope.local_rules and not backpropagates(scope, stage)):
        return None
    return next((link for link in scope.links if not link.is_weighted and link.target in scope.upstream_of_loss), None)


def _why_nothing_learns(scope: Scope, stage: Stage) -> str:
    if stage.rule not in (None, BACKPROPAGATION):
        return "its inputs reach both ends of no unfrozen weight"
    if not stage.all_targets:
        return "it needs at least one target, or a local `rule`"
    return "error reaches no unfrozen weight" if scope.learning(stage) else "no unfrozen weight leads to a target"


def _penalties(scope: Scope, subject: str, stage: Stage) -> Iterator[Fault]:
    running = {link.name for link in scope.weighted}
    for key in stage.penalties:
        if key in scope.network.layers:
            has_no_gradient = bool(scope.local_rules) and not backpropagates(scope, stage)
        else:
            names = {link.name for link in scope.network.weights_at(key)}
            has_no_gradient = not names.isdisjoint(scope.local_rules)
            if not names <= running:
                yield Fault(f'{subject} does not run "{key}", so it cannot have a penalty there.', place(key))
        if has_no_gradient:
            message = f'a local rule takes the place of the gradient, so a penalty on "{key}" would change nothing.'
            yield Fault(f"{subject}: {message} Write it into the rule, or use `weight_decay`.", place(key))


def _local_rules(scope: Scope, subject: str, stage: Stage) -> Iterator[Fault]:
    for name, rule in scope.local_rules.items():
        for phase in (phase for phase in phases_read(rule_formula(rule)) if phase not in stage.phases):
            problem = unknown("phase", phase, stage.phases) if stage.phases else "there are no `phases`."
            yield Fault(f'{subject}: the rule "{rule}" reads the phase "{phase}", and {problem}', place(rule))
            return
        if scope.network.weighted[name].target in scope.query_layers:
            yield Fault(
                f'{subject}: "{name}" runs once for each query, so it cannot learn by a local rule.', place(rule)
            )
    if stage.phases and not scope.local_rules:
        yield Fault(f"{subject} has `phases`, and no weight has a local `rule` that reads them.", stage.place("phases"))
