"""Everything that can be checked about a spec without reading its data."""

from collections.abc import Iterator

from netspec.errors import Fault, InputError, raise_faults
from netspec.formulas.losses import LOSSES
from netspec.formulas.measures import MEASURES
from netspec.graph.network import Network
from netspec.graph.scope import Scope, scope_of
from netspec.graph.wiring import check_wiring
from netspec.spec.model import Spec
from netspec.spec.procedure import Presentation, Stage, Test
from netspec.spec.tree import place


def checked_network(spec: Spec) -> Network:
    network = Network(spec)
    check_wiring(network)
    raise_faults(_procedures(spec, network))
    return network


def _procedures(spec: Spec, network: Network) -> Iterator[Fault]:
    procedures: list[tuple[str, str, Presentation]] = [("stage", name, stage) for name, stage in spec.stages.items()]
    procedures += [("test", name, run) for name, test in spec.tests.items() for run in spec.occasions(test).values()]
    for kind, name, procedure in procedures:
        subject = f'{kind} "{name}"'
        try:
            scope = scope_of(network, procedure, subject)
        except InputError as error:
            yield from error.faults
            continue
        yield from _losses(network, subject, procedure)
        yield from _changes_to_fixed_weights(network, subject, procedure)
        if isinstance(procedure, Stage):
            yield from _stage(scope, name, procedure)
        elif isinstance(procedure, Test):
            yield from _measures(network, subject, procedure)


def _losses(network: Network, subject: str, procedure: Presentation) -> Iterator[Fault]:
    for layer in procedure.targets:
        if layer in procedure.inputs and network.role(layer) == "input":
            yield Fault(
                f'{subject}: no projection leads to "{layer}", so it has nothing to be scored on.', place(layer)
            )
            return
    for layer in procedure.scored_layers:
        kind, _ = network.loss(procedure, layer)
        low, high = network.activation_range(layer)
        if LOSSES[kind].needs_probabilities and procedure.noise.get(output := f"{layer}.y"):
            message = f"{kind} needs activations from 0 to 1, which noise would leave. Use `loss: squared_error`."
            yield Fault(f"{subject}: {message}", next(place(key) for key in procedure.noise if key == output))
        if LOSSES[kind].needs_probabilities and (low < 0 or high > 1):
            loss = procedure.loss_of(layer)
            remedy = "a unit whose `range` is [0, 1]" if network.layers[layer].unit else "a logistic or softmax layer"
            yield Fault(
                f'{subject}: {kind} needs activations from 0 to 1, and those of "{layer}" can leave that range. '
                f"Use `loss: squared_error`, or {remedy}.",
                loss.place() if loss else place(layer),
            )


def _changes_to_fixed_weights(network: Network, subject: str, procedure: Presentation) -> Iterator[Fault]:
    damaged = [
        name
        for name, damage in procedure.lesion.items()
        if not ((damage.remove or damage.units) and name in network.layers)
    ]
    penalised = [name for name in getattr(procedure, "penalties", ()) if name not in network.layers]
    for name in (*damaged, *penalised, *(name for name in procedure.noise if " -> " in name)):
        if fixed := [link for link in network.links if link.is_fixed and name in link.names]:
            message = f'`links` gives the weights of "{fixed[0].name}", so they take no lesion, penalty or noise.'
            yield Fault(f"{subject}: {message} Change their `weight`, or remove units.", place(name))


def _stage(scope: Scope, name: str, stage: Stage) -> Iterator[Fault]:
    for link in scope.learning(stage):
        if link.weights.weight_decay and "weight_decay" not in stage.optimizer.parameters:
            message = f'"{link.name}" has a `weight_decay`, which {stage.optimizer.kind} has no use for.'
            yield Fault(f'stage "{name}": {message} Use a penalty on `w`.', link.weights.place("weight_decay"))
    running = {link.name for link in scope.weighted}
    for key in (key for key in stage.penalties if key not in scope.network.layers):
        if any(link.name not in running for link in scope.network.weights_at(key)):
            yield Fault(f'stage "{name}" does not run "{key}", so it cannot have a penalty there.', place(key))
    copies = [link for link in scope.links if not link.is_weighted]
    if copies and not stage.gives("bptt"):
        yield Fault(
            f'stage "{name}" runs the copy "{copies[0].name}", so it must say how far error travels back: '
            "`bptt: 0` (Elman's rule), a number of ticks, or `bptt: full`.",
            place(name),
        )
    elif not scope.reached_by_error(stage):
        reason = "error reaches no unfrozen weight" if scope.learning(stage) else "no unfrozen weight leads to a target"
        yield Fault(f'nothing can learn in stage "{name}": {reason}.', place(name))


def _measures(network: Network, subject: str, test: Test) -> Iterator[Fault]:
    for name, measure in test.measures.items():
        if measure.kind and MEASURES[measure.kind].needs_softmax and not network.is_distribution(str(measure.layer)):
            message = f'measure "{name}" needs a softmax layer, and "{measure.layer}" is not one.'
            yield Fault(f"{subject}: {message}", place(measure.layer))
