"""The part of the graph that one stage or test runs, and where error can flow in it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import networkx as nx

from netspec.errors import InputError
from netspec.graph.network import Network, Signal
from netspec.spec.links import Link
from netspec.spec.procedure import Presentation, Stage
from netspec.spec.unit import OUTPUT


@dataclass(frozen=True)
class Scope:
    network: Network
    graph: nx.DiGraph  # without whatever enters a clamped layer
    clamped: frozenset[str]  # the layers that hold their input and compute nothing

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
        return list(
            {link.stored.name: link.stored for link in self.links if link.is_weighted and not link.is_fixed}.values()
        )

    def learning(self, stage: Stage) -> list[Link]:
        """Return the weights that a stage may change."""
        frozen = self.network.frozen_in(stage)
        return [link for link in self.weighted if not link.weights.frozen and link.name not in frozen]

    def reached_by_error(self, stage: Stage) -> list[Link]:
        """Return the learning weights that error can travel back to from a target or a penalty."""

        def is_passable(source: str, target: str) -> bool:
            sent = {link.variable for link in self.graph[source][target]["links"]}
            return source not in stage.force or sent != {OUTPUT}

        passable = nx.subgraph_view(self.graph, filter_edge=is_passable)
        cutoff = None if stage.bptt == "full" else stage.bptt
        scored = {*stage.targets, *(name for name in stage.penalties if name in self.graph)}
        reached = nx.multi_source_dijkstra_path_length(passable.reverse(copy=False), scored, cutoff, "delay")
        names = {link.stored.name for link in self.links if link.target in reached or link.names & {*stage.penalties}}
        return [link for link in self.learning(stage) if link.name in names]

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
    wanted = set(presentation.targets)
    wanted |= {reference.layer for reference in presentation.references} & network.layers.keys()
    if isinstance(presentation, Stage):
        wanted |= {name for name in presentation.penalties if name in network.layers}
    live, clamped = _unclamped(network, presentation, released)
    needed = wanted.union(*(nx.ancestors(live, layer) for layer in wanted))
    if unbound := sorted(needed.intersection(_unbound(network, presentation))):
        raise InputError(
            f'{subject} depends on the input layer "{unbound[0]}", which is not under `inputs`. '
            f"Bind it to a column, or write `{unbound[0]}: 0` to keep it silent.",
            presentation.place("inputs"),
        )
    return Scope(network, nx.DiGraph(live.subgraph(needed)), clamped)


def widest_scope(network: Network, presentation: Presentation, released: Collection[str]) -> Scope:
    """Return every layer that the inputs are enough to compute."""
    (live, clamped), unbound = _unclamped(network, presentation, released), _unbound(network, presentation)
    starved = set(unbound).union(*(nx.descendants(live, layer) for layer in unbound))
    return Scope(network, nx.DiGraph(live.subgraph(set(live) - starved)), clamped)


def _unclamped(
    network: Network, presentation: Presentation, released: Collection[str]
) -> tuple[nx.DiGraph, frozenset[str]]:
    """Return the graph without what enters the layers that need only hold their input, and those layers.

    A clamp replaces `y` alone, so a layer goes on computing if anything reads its other variables.
    """
    computing = {link.source for link in network.links if link.variable != OUTPUT}
    computing |= {layer for layer, variable in network.measured(presentation).values() if variable != OUTPUT}
    computing |= {*released, *presentation.targets, *getattr(presentation, "penalties", ())}
    clamped = frozenset(
        layer for layer in presentation.inputs if layer not in computing or network.role(layer) == "input"
    )
    return nx.subgraph_view(network.graph, filter_edge=lambda _, target: target not in clamped), clamped


def _unbound(network: Network, presentation: Presentation) -> list[str]:
    return [layer for layer in network.layers if network.role(layer) == "input" and layer not in presentation.inputs]
