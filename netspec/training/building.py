"""From a stage or a test in a spec to its procedure, below which nothing knows of specs."""

from dataclasses import dataclass, replace

import numpy as np

from netspec.arrays import Array, unpack
from netspec.data.computed import TIMES, parameter_columns, scale_by_moment
from netspec.data.derived import matching_rows
from netspec.data.fixed_weights import fixed_weights
from netspec.data.items import TableItems, present
from netspec.data.materials import Materials
from netspec.data.phases import in_turn, presentations_by_phase
from netspec.data.queries import MatchedQueries
from netspec.data.table import Table
from netspec.errors import InputError, Remarks
from netspec.formulas.local_rules import rule_formula
from netspec.formulas.parser import parse_formula
from netspec.graph.network import Network
from netspec.graph.scope import Scope, scope_of
from netspec.model.items import Items
from netspec.model.network import BIAS, Equations, Inflow, LayerModel, NetworkModel, Signal, Squashing, WeightMatrix
from netspec.model.procedure import (
    Descent,
    Gates,
    Learner,
    Learning,
    LocalRule,
    LossTerm,
    Objective,
    Penalty,
    Procedure,
)
from netspec.spec.links import Link
from netspec.spec.procedure import Learn, Presentation, Stage, Test
from netspec.spec.tree import place
from netspec.spec.weights import Weights


@dataclass(frozen=True)
class Bound:
    """A presentation with its data, and the part of the network that it runs."""

    presentation: Presentation
    stretches: list[TableItems]  # one for each phase; the first has the targets
    items: Items  # those end to end
    queries: MatchedQueries | None
    scope: Scope


def bound_to_data(network: Network, materials: Materials, presentation: Presentation, subject: str) -> Bound:
    stretches = [present(materials, one) for one in presentations_by_phase(presentation)]
    lesson, items = presentation.lesson, stretches[0]
    whole = in_turn(stretches, lesson.phases) if lesson and lesson.phases else items
    queries = None
    if presentation.queries:
        queries = MatchedQueries(materials, presentation.queries, items, subject)
        for layer in (layer for layer in queries.rows.released() if network.role(layer) != "input"):
            message = f'{subject}: projections lead to "{layer}", so every query must clamp all of it.'
            raise InputError(message, presentation.place("queries"))
    if queries and not items.past_grace().any():
        raise InputError(
            f"{subject} never puts its queries, as `grace` covers all the `ticks`.", presentation.place("grace")
        )
    return Bound(presentation, stretches, whole, queries, scope_of(network, presentation, subject, whole.released()))


def procedure_of(bound: Bound, materials: Materials, learning: Learning | None) -> Procedure:
    presentation, scope = bound.presentation, bound.scope
    is_test = isinstance(presentation, Test)
    return Procedure(
        network_model(scope, presentation, materials),
        bound.items,
        bound.queries.queries if bound.queries else None,
        presentation.reset,
        list(map(str, presentation.force)),
        scope.noise_on_signals(presentation),
        scope.noise_on_weights(presentation),
        scope.network.measured(presentation),
        _objective(bound, presentation) if is_test else Objective(),
        learning,
    )


def learning_of(
    bound: Bound, stage: Stage, updates: int, counts: Array | None = None, gates: Gates | None = None
) -> Learning:
    """A schedule in per cent is of so many `updates`."""
    scope, network, optimizer = bound.scope, bound.scope.network, stage.optimizer
    learners = [
        Learner(str(link.name), _local_rule(link, scope), link.weights.rate_scale, link.weights.weight_decay)
        for link in scope.learning(stage)
    ]
    penalties = [
        Penalty(str(name), parse_formula(str(text)))
        for key, text in sorted(stage.penalties.items())
        for name in ([key] if key in network.layers else [link.name for link in network.weights_at(key)])
    ]
    schedule, clip = optimizer.schedule, optimizer.clip
    descent = Descent(
        optimizer.kind,
        optimizer.variant,
        optimizer.parameters,
        optimizer.rate,
        schedule.factor if schedule else 1.0,
        schedule.period(updates) if schedule else 1,
        clip.norm if clip else None,
        clip.value if clip else None,
        optimizer.count_frozen,
    )
    objective = replace(_objective(bound, stage), penalties=penalties, counts=counts)
    bptt = None if stage.bptt == "full" else stage.bptt
    return Learning(learners, objective, descent, bptt, list(map(str, stage.force)), stage.batch == "event", gates)


def gates_of(learn: Learn, table: Table, remarks: Remarks) -> Gates:
    teaches, restores = np.zeros(len(table), bool), np.zeros(len(table), bool)
    teaches[matching_rows(table, learn.where, remarks)] = True
    if learn.restore:
        texts = table.column(learn.restore).texts()
        restores[:-1] = texts[1:] != texts[:-1]
    return Gates(teaches, restores)


def _local_rule(link: Link, scope: Scope) -> LocalRule | None:
    if link.name not in scope.local_rules:
        return None
    return LocalRule(rule_formula(scope.local_rules[link.name]), _source(link), str(link.target))


def _source(link: Link) -> Signal | None:
    return None if link.source == BIAS else (str(link.source), str(link.variable))


def _objective(bound: Bound, presentation: Presentation) -> Objective:
    losses = {str(layer): _loss_term(bound, presentation, layer) for layer in presentation.scored_layers}
    return Objective(losses, presentation.zero_error_radius, presentation.target_radius)


def _loss_term(bound: Bound, presentation: Presentation, layer: str) -> LossTerm:
    (kind, scale), first = bound.scope.network.loss(presentation, layer), bound.stretches[0]
    if not isinstance(scale, str):
        return LossTerm(kind, scale)
    of_items = {*TIMES, *first.table.columns}.issuperset(parse_formula(str(scale)).names)
    if bound.queries and layer in bound.scope.query_layers and not of_items:
        rows = bound.queries.rows
        if timed := [name for name in parse_formula(str(scale)).names if name in TIMES]:
            message = (
                f"a scale reads either the queries' columns, or the item's and \"{timed[0]}\". It cannot mix them."
            )
            raise InputError(message, place(scale))
        by_query = scale_by_moment(scale, rows.table, rows.events, rows.ticks)
        return LossTerm(kind, by_query[bound.queries.partners.order], is_scaled_by_query=True)
    by_moment, (item, tick) = np.zeros(bound.items.moments), unpack(first.lengths)
    by_moment[bound.items.first_moment[item] + tick] = scale_by_moment(scale, first.table, first.events, first.ticks)
    return LossTerm(kind, by_moment)


def network_model(scope: Scope, presentation: Presentation, materials: Materials) -> NetworkModel:
    columns, fixed = parameter_columns(materials), fixed_weights(materials)
    return NetworkModel(
        {str(layer): _layer_model(scope, layer, presentation, columns) for layer in scope.layers},
        scope.signals,
        {str(link.name): WeightMatrix(str(link.name), link.shape, link.weights.limits) for link in scope.weighted},
        {_matrix_name(link): fixed[_matrix_name(link)] for link in scope.links if link.is_fixed},
    )


def _matrix_name(link: Link) -> str:
    return str(link.stored.declared if link.is_fixed else link.stored.name)


def _layer_model(
    scope: Scope, name: str, presentation: Presentation, columns: dict[tuple[str, str], Array]
) -> LayerModel:
    network, layer = scope.network, scope.network.layers[name]
    model = LayerModel(layer.size, network.initial(name), runs_per_query=name in scope.query_layers)
    if name in scope.clamped:
        return model
    if network.role(name) == "copy":
        return replace(model, copy_of=_source(scope.incoming(name)[0]))
    unit, activation = network.unit(name), layer.activation
    inflows = [
        Inflow(str(link.name), _source(link), link.net, _matrix_name(link), link.delay, link.is_transposed)
        for link in scope.incoming(name)
        if link.net
    ]
    constants = {
        str(key): np.array(columns[name, value] if isinstance(value, str) else value, float, ndmin=2)
        for key, value in network.parameters(name).items()
        if not isinstance(value, Weights)
    }
    squashing = Squashing(activation.kind, activation.formula, activation.parameters, activation.gain, layer.flat_spot)
    stored = network.stored_variables(name, presentation)
    equations = Equations(
        unit.net_names, inflows, unit.formulas, unit.state, constants, stored, None if layer.unit else squashing
    )
    return replace(model, equations=equations)
