"""Everything that can be checked about a spec without reading its data."""

from collections.abc import Iterator

from netspec.errors import Fault, InputError, raise_faults
from netspec.formulas.losses import LOSSES
from netspec.formulas.measures import MEASURES
from netspec.graph.learning_checks import learning_faults
from netspec.graph.network import Network
from netspec.graph.query_checks import query_faults
from netspec.graph.scope import scope_of
from netspec.graph.wiring import check_wiring
from netspec.spec.model import Spec
from netspec.spec.procedure import Presentation, Test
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
        if procedure.queries:
            yield from query_faults(scope, subject, procedure, procedure.queries)
        if procedure.lesson:
            yield from _losses(network, subject, procedure.lesson)
            yield from _changes_to_fixed_weights(network, subject, procedure.lesson)
            yield from learning_faults(scope, subject, name, procedure.lesson)
        if isinstance(procedure, Test):
            yield from _measures(network, subject, procedure)


def _losses(network: Network, subject: str, procedure: Presentation) -> Iterator[Fault]:
    for layer in procedure.all_targets:
        if layer in dict(procedure.all_inputs) and network.role(layer) == "input":
            yield Fault(
                f'{subject}: no projection leads to "{layer}", so it has nothing to be scored on.', place(layer)
            )
            return
    for layer in procedure.scored_layers:
        kind, _ = network.loss(procedure, layer)
        if LOSSES[kind].needs_probabilities and procedure.noise.get(output := f"{layer}.y"):
            message = f"{kind} needs activations from 0 to 1, which noise would leave. Use `loss: squared_error`."
            yield Fault(f"{subject}: {message}", next(place(key) for key in procedure.noise if key == output))
        source = procedure.all_targets[layer].layer
        if source and LOSSES[kind].needs_probabilities and not _is_within_0_and_1(*network.activation_range(source)):
            message = f'{kind} needs targets from 0 to 1, and the activations of "{source}" can leave that range.'
            yield Fault(f"{subject}: {message} Use `loss: squared_error`.", place(source))
        if LOSSES[kind].needs_probabilities and not _is_within_0_and_1(*network.activation_range(layer)):
            loss = procedure.loss_of(layer)
            remedy = "a unit whose `range` is [0, 1]" if network.layers[layer].unit else "a logistic or softmax layer"
            yield Fault(
                f'{subject}: {kind} needs activations from 0 to 1, and those of "{layer}" can leave that range. '
                f"Use `loss: squared_error`, or {remedy}.",
                loss.place() if loss else place(layer),
            )


def _is_within_0_and_1(low: float, high: float) -> bool:
    return low >= 0 and high <= 1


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


def _measures(network: Network, subject: str, test: Test) -> Iterator[Fault]:
    for name, measure in test.measures.items():
        if measure.kind and MEASURES[measure.kind].needs_softmax and not network.is_distribution(str(measure.layer)):
            message = f'measure "{name}" needs a softmax layer, and "{measure.layer}" is not one.'
            yield Fault(f"{subject}: {message}", place(measure.layer))
