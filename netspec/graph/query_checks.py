"""Faults in which layers a stage's or a test's queries run."""

from collections.abc import Iterator

from netspec.errors import Fault
from netspec.formulas.parser import PREVIOUS, parse_formula
from netspec.graph.scope import Scope
from netspec.model.network import OUTPUT
from netspec.spec.procedure import Presentation, QuerySpec
from netspec.spec.tree import place


def query_faults(scope: Scope, subject: str, presentation: Presentation, queries: QuerySpec) -> Iterator[Fault]:
    network, asked = scope.network, scope.query_layers
    for layer in queries.inputs:
        if layer in dict(presentation.all_inputs[: -len(queries.inputs)]):
            yield Fault(f'{subject}: "{layer}" is clamped both by the item and by its queries.', place(layer))
        elif layer not in scope.clamped:
            problem = "so it must only hold that input: it can have no target, and send no other variable"
            yield Fault(f'{subject}: queries clamp "{layer}", {problem}.', place(layer))
    for layer in (layer for layer in queries.targets if layer not in asked):
        problem = "so it is the same for all of them. Give it a target under the item's own `targets`"
        yield Fault(f'{subject}: no input of the queries reaches "{layer}", {problem}.', place(layer))
    if not asked:
        yield Fault(f"{subject}: nothing that it scores or measures depends on its queries.", queries.place())
    of_items = [*presentation.targets, *(name for inputs in presentation.inputs_by_phase for name in inputs)]
    of_items += [binding.layer for binding in presentation.targets.values() if binding.layer]
    for layer in (layer for layer in of_items if layer in asked and layer not in queries.inputs):
        yield Fault(f'{subject}: "{layer}" runs once for each query, so bind it under `queries`.', place(layer))
    for name in presentation.noise:
        if any(layer in asked for layer, _ in network.noisy(name)):
            yield Fault(f'{subject}: "{name}" runs once for each query, and takes no noise there.', place(name))
    if len(presentation.inputs_by_phase) > 1:
        yield Fault(f"{subject} cannot have both `queries` and `phases`.", queries.place())
    yield from _looks_back(scope, subject, presentation)


def _looks_back(scope: Scope, subject: str, presentation: Presentation) -> Iterator[Fault]:
    network, asked = scope.network, scope.query_layers
    rule = "A layer that runs once for each query has no tick before"
    for link in (link for link in scope.links if link.delay and link.source in asked):
        yield Fault(f'{subject}: "{link.name}" carries what the queries reach through time. {rule}.', link.at)
    penalties = presentation.lesson.penalties if presentation.lesson else {}
    for layer in sorted(asked - scope.clamped):
        formulas = [*network.unit(layer).formulas.values(), parse_formula(str(penalties.get(layer, 0)))]
        if network.role(layer) == "computed" and any(formula.previous_names for formula in formulas):
            message = f'the queries reach "{layer}", which has a `dt` or uses previous(). {rule}.'
            yield Fault(f"{subject}: {message}", network.layers[layer].place())
    for reference in presentation.references:
        is_available = reference.variable in ("", OUTPUT) and presentation.grace == 0
        if reference.lookup == PREVIOUS and reference.layer in asked and not is_available:
            message = f"previous({reference.name}) can be measured only of an activation, and with `grace: 0`."
            yield Fault(f"{subject}: {message} The queries reach that layer.", presentation.place("measures"))
