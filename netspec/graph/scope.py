"""The part of the graph that one stage or test runs, and where error can flow in it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import networkx as nx

from netspec.errors import InputError
from netspec.graph.network import Link, Network
from netspec.spec.procedure import Presentation, Stage, Test


@dataclass(frozen=True)
class Scope:
    network: Network
    graph: nx.DiGraph  # without whatever enters a clamped layer

    @cached_property
    def layers(self) -> list[str]:
        return [layer for layer in self.network.update_order if layer in self.graph]

    def incoming(self, layer: str) -> list[Link]:
        return [link for link in self.network.incoming(layer) if self.graph.has_edge(link.source, layer)]

    @cached_property
    def links(self) -> list[Link]:
        return [link for layer in self.layers for link in self.incoming(layer)]

    def learning(self, stage: Stage) -> list[Link]:
        """Return the weights that a stage may change."""
        frozen = set(stage.freeze)
        return [
            link
            for link in self.links
            if link.is_weighted and not link.weights.frozen and not frozen & {link.name, link.target}
        ]

    def reached_by_error(self, stage: Stage) -> list[Link]:
        """Return the learning weights that error can travel back to from a target."""
        passable = nx.subgraph_view(self.graph, filter_edge=lambda source, _: source not in stage.force)
        cutoff = None if stage.bptt == "full" else stage.bptt
        reached = nx.multi_source_dijkstra_path_length(
            passable.reverse(copy=False), set(stage.targets), cutoff, "delay"
        )
        return [link for link in self.learning(stage) if link.target in reached]

    def delays_from(self, sources: Iterable[str]) -> dict[str, int]:
        """Return how many ticks late each layer first hears from any of the sources."""
        present = {layer for layer in sources if layer in self.graph}
        return nx.multi_source_dijkstra_path_length(self.graph, present, weight="delay") if present else {}


def scope_of(network: Network, presentation: Presentation, subject: str, released: Collection[str] = ()) -> Scope:
    """Return what the targets and measures depend on. A `released` layer is clamped on some events only."""
    wanted = set(presentation.targets)
    if isinstance(presentation, Test):
        wanted |= {measure.layer for measure in presentation.measures.values()}
    live = _unclamped(network, presentation, released)
    needed = wanted.union(*(nx.ancestors(live, layer) for layer in wanted))
    if unbound := sorted(needed.intersection(_unbound(network, presentation))):
        raise InputError(
            f'{subject} depends on the input layer "{unbound[0]}", which is not under `inputs`. '
            f"Bind it to a column, or write `{unbound[0]}: 0` to keep it silent.",
            presentation.place("inputs"),
        )
    return Scope(network, nx.DiGraph(live.subgraph(needed)))


def widest_scope(network: Network, presentation: Presentation, released: Collection[str]) -> Scope:
    """Return every layer that the inputs are enough to compute."""
    live, unbound = _unclamped(network, presentation, released), _unbound(network, presentation)
    starved = set(unbound).union(*(nx.descendants(live, layer) for layer in unbound))
    return Scope(network, nx.DiGraph(live.subgraph(set(live) - starved)))


def _unclamped(network: Network, presentation: Presentation, released: Collection[str]) -> nx.DiGraph:
    clamped = set(presentation.inputs) - set(released)
    return nx.subgraph_view(network.graph, filter_edge=lambda _, target: target not in clamped)


def _unbound(network: Network, presentation: Presentation) -> list[str]:
    return [layer for layer in network.layers if network.role(layer) == "input" and layer not in presentation.inputs]
