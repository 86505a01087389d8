"""The part of the graph that one stage or test runs, and where error can flow in it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import networkx as nx

from netspec.errors import InputError
from netspec.formulas.local_rules import BACKPROPAGATION
from netspec.graph.network import Network
from netspec.model.network import OUTPUT, Signal
from netspec.spec.links import Link
from netspec.spec.measure import Measure
from netspec.spec.procedure import Presentation, Stage


@dataclass(frozen=True)
class Scope:
    network: Network
    graph: nx.DiGraph  # without whatever enters a clamped layer
    clamped: frozenset[str]  # the layers that hold their input and compute nothing
    query_layers: frozenset[str] = frozenset()  # those downstream of a query's inputs
    upstream_of_loss: frozenset[str] = frozenset()  # those that the loss to be learned from depends on
    local_rules: dict[str, str] = field(default_factory=dict)  # for the weights that learn by one

    @cached_property
    def signals(self) -> list[Signal]:
        """Return what is computed on each tick, in order."""
        in_graph = (signal for signal in self.network.update_order if signal[0] in self.graph)
        return [(layer, name) for layer, name in in_graph if name == OUTPUT or layer not in self.clamped]

    @cached_property
    def layers(self) -> list[str]:
        return [layer for layer, name in self.signals if name == OUTPUT]

    def incoming(self, layer: str) -> list[Link]:
        return [link for link in self.network.incoming(layer) if self.graph.has_edge(link.source, layer)]

    @cached_property
    def links(self) -> list[Link]:
        return [link for layer in self.layers for link in self.incoming(layer)]

    @cached_property
    def weighted(self) -> list[Link]:
        """Return the weights in use, each by its owner, which may itself lie outside the scope."""
        used = {link.stored.name: link.stored for link in self.links if link.is_weighted and not link.is_fixed}
        return list((used | {name: self.network.weighted[name] for name in self.local_rules}).values())

    def learning(self, stage: Stage) -> list[Link]:
        """Return the weights that a stage may change."""
        upstream = {link.stored.name for link in self.links if link.target in self.upstream_of_loss}
        by_error = {link.name for link in self.weighted if self.network.rule_of(link, stage) == BACKPROPAGATION}
        names = self.local_rules.keys() | (upstream & by_error) - self.network.frozen_in(stage)
        return [link for link in self.weighted if link.name in names]

    def taught(self, stage: Stage) -> list[Link]:
        """Return the learning weights that have a local rule, or that error can reach from a target or a penalty."""

        def is_passable(source: str, target: str) -> bool:
            sent = {link.variable for link in self.graph[source][target]["links"]}
            return source not in stage.force or sent != {OUTPUT}

        passable = nx.subgraph_view(self.graph, filter_edge=is_passable)
        cutoff = None if stage.bptt == "full" else stage.bptt
        scored, reached = _scored(self.network, stage), {}
        if scored:
            reached = nx.multi_source_dijkstra_path_length(passable.reverse(copy=False), scored, cutoff, "delay")
        names = {link.stored.name for link in self.links if link.target in reached or link.names & {*stage.penalties}}
        return [link for link in self.learning(stage) if link.name in names or link.name in self.local_rules]

    def asks(self, measure: Measure) -> bool:
        """Tell a measure that has a value for each query."""
        return any(reference.layer in self.query_layers for reference in measure.references)

    def noise_on_signals(self, presentation: Presentation) -> dict[Signal, float]:
        """Return the sd of the noise on each signal that runs. A key for one net overrules that for its layer."""
        in_order = sorted(presentation.noise.items(), key=lambda pair: "." in pair[0])
        sds = {signal: sd for name, sd in in_order for signal in self.network.noisy(name)}
        return {signal: sd for signal, sd in sds.items() if sd and signal in self.signals}

    def noise_on_weights(self, presentation: Presentation) -> dict[str, float]:
        in_order = sorted(presentation.noise.items(), key=lambda pair: len(pair[0]))
        sds = {
            str(link.name): sd
            for name, sd in in_order
            if " -> " in name or name in self.network.weighted
            for link in self.network.weights_at(name)
        }
        return {link.name: sds[link.name] for link in self.weighted if sds.get(link.name)}

    def delays_from(self, sources: Iterable[str]) -> dict[str, int]:
        """Return how many ticks late each layer first hears from any of the sources."""
        present = {layer for layer in sources if layer in self.graph}
        return nx.multi_source_dijkstra_path_length(self.graph, present, weight="delay") if present else {}


def scope_of(network: Network, presentation: Presentation, subject: str, released: Collection[str] = ()) -> Scope:
    """Return what the targets and measures depend on. A `released` layer is clamped on some events only."""
    live, clamped = _unclamped(network, presentation, released)
    wanted = {*presentation.all_targets, *(binding.layer for binding in presentation.targets.values() if binding.layer)}
    wanted |= {reference.layer for reference in presentation.references} & network.layers.keys()
    scored, rules = set[str](), {}
    if lesson := presentation.lesson:
        scored, rules = _scored(network, lesson), _local_rules(network, lesson, _fed(network, presentation, live))
    ends = {end for name in rules for end in (network.weighted[name].source, network.weighted[name].target)}
    needed = _with_ancestors(live, wanted | scored | ends)
    if unbound := sorted(needed.intersection(_unbound(network, presentation))):
        where = "`inputs`" if len(presentation.inputs_by_phase) == 1 else "`inputs` in every phase"
        raise InputError(
            f'{subject} depends on the input layer "{unbound[0]}", which is not under {where}. '
            f"Bind it to a column, or write `{unbound[0]}: 0` to keep it silent.",
            presentation.place("inputs"),
        )
    asking = presentation.queries.inputs if presentation.queries else {}
    query_layers = needed & set(asking).union(*(nx.descendants(live, layer) for layer in asking))
    graph, upstream = nx.DiGraph(live.subgraph(needed)), _with_ancestors(live, scored)
    return Scope(network, graph, clamped, frozenset(query_layers), frozenset(upstream), rules)


def widest_scope(network: Network, presentation: Presentation, released: Collection[str]) -> Scope:
    """Return every layer that the inputs are enough to compute."""
    live, clamped = _unclamped(network, presentation, released)
    return Scope(network, nx.DiGraph(live.subgraph(_fed(network, presentation, live))), clamped)


def _with_ancestors(graph: nx.DiGraph, layers: set[str]) -> set[str]:
    return layers.union(*(nx.ancestors(graph, layer) for layer in layers))


def _scored(network: Network, stage: Stage) -> set[str]:
    return {*stage.all_targets, *(name for name in stage.penalties if name in network.layers)}


def _fed(network: Network, presentation: Presentation, live: nx.DiGraph) -> set[str]:
    """Return the layers that depend on no unbound input."""
    unbound = _unbound(network, presentation)
    return set(live).difference(unbound, *(nx.descendants(live, layer) for layer in unbound))


def _local_rules(network: Network, stage: Stage, fed: set[str]) -> dict[str, str]:
    """Such a rule needs only the two ends of a weight, so it teaches even one that leads into a clamped layer."""
    frozen = network.frozen_in(stage)
    links = (
        link for name, link in network.weighted.items() if name not in frozen and {link.source, link.target} <= fed
    )
    return {str(link.name): rule for link in links if (rule := network.rule_of(link, stage)) != BACKPROPAGATION}


def _unclamped(
    network: Network, presentation: Presentation, released: Collection[str]
) -> tuple[nx.DiGraph, frozenset[str]]:
    """Return the graph without what enters the layers that need only hold their input, and those layers.

    A clamp replaces `y` alone, so a layer goes on computing if anything reads its other variables.
    """
    computing = {link.source for link in network.links if link.variable != OUTPUT}
    computing |= {layer for layer, variable in network.measured(presentation).values() if variable != OUTPUT}
    computing |= {*released, *presentation.all_targets}
    if presentation.lesson:
        computing |= presentation.lesson.penalties.keys()
    clamped = frozenset(
        layer for layer in _always_bound(presentation) if layer not in computing or network.role(layer) == "input"
    )
    return nx.subgraph_view(network.graph, filter_edge=lambda _, target: target not in clamped), clamped


def _always_bound(presentation: Presentation) -> set[str]:
    in_every_phase = set.intersection(*map(set, presentation.inputs_by_phase))
    return in_every_phase.union(presentation.queries.inputs if presentation.queries else ())


def _unbound(network: Network, presentation: Presentation) -> list[str]:
    bound = _always_bound(presentation)
    return [layer for layer in network.layers if network.role(layer) == "input" and layer not in bound]
