"""The graph of a spec: a node for each layer and one for the bias, and an edge for each projection."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import networkx as nx
import numpy as np

from netspec.spec.model import Spec
from netspec.spec.network import BIAS, Density, Layer, Weights, ends, projection_name
from netspec.spec.procedure import Presentation


@dataclass(frozen=True)
class Link:
    """A projection or a bias, which from here on are alike."""

    name: str
    source: str
    target: str
    kind: str
    delay: int
    shape: tuple[int, int]
    weights: Weights
    pattern: str | Density = "all"

    @property
    def is_weighted(self) -> bool:
        return self.kind != "copy"


class Network:
    """The graph, and the questions that the rest of netspec asks of it."""

    def __init__(self, spec: Spec) -> None:
        self.layers: dict[str, Layer] = spec.layers
        self.graph = nx.DiGraph(name=spec.name)
        for name, layer in spec.layers.items():
            self.graph.add_node(str(name), size=layer.size, level=str(layer.level or name))
        for name, projection in spec.projections.items():
            delay = 1 if projection.kind == "copy" else projection.delay
            self._connect(name, projection.kind, delay, projection, projection.pattern)
        for name, layer in spec.layers.items():
            if layer.bias and self.role(name) == "computed":
                self.graph.add_node(BIAS, size=1, level=BIAS)
                self._connect(projection_name(BIAS, name), "full", 0, layer.bias, "all")

    def _connect(self, name: str, kind: str, delay: int, weights: Weights, pattern: str | Density) -> None:
        source, target = ends(name)
        link = Link(name, source, target, kind, delay, (self.size(source), self.size(target)), weights, pattern)
        self.graph.add_edge(source, target, kind=kind, delay=delay, link=link)

    def size(self, layer: str) -> int:
        return self.graph.nodes[layer]["size"]

    def level(self, layer: str) -> str:
        return self.graph.nodes[layer]["level"]

    @cached_property
    def links(self) -> list[Link]:
        return [link for layer in sorted(self.layers) for link in self.incoming(layer)]

    @cached_property
    def weighted(self) -> dict[str, Link]:
        return {str(link.name): link for link in self.links if link.is_weighted}

    def incoming(self, layer: str) -> list[Link]:
        """Return what enters a layer, by name, so that the order of the file never changes a sum's rounding."""
        return sorted((link for _, _, link in self.graph.in_edges(layer, data="link")), key=lambda link: link.name)

    def outgoing(self, layer: str) -> list[Link]:
        return [link for _, _, link in self.graph.out_edges(layer, data="link")]

    def weights_at(self, name: str) -> list[Link]:
        """Return a projection, or all the weights that enter a layer."""
        return [link for link in self.weighted.values() if name in (link.name, link.target)]

    def role(self, layer: str) -> Literal["input", "copy", "computed"]:
        kinds = [link.kind for link in self.incoming(layer)]
        return "input" if not kinds else "copy" if "copy" in kinds else "computed"

    def undelayed(self) -> nx.DiGraph:
        return nx.subgraph_view(self.graph, filter_edge=lambda a, b: self.graph[a][b]["delay"] == 0)

    @cached_property
    def update_order(self) -> list[str]:
        return [layer for layer in nx.lexicographical_topological_sort(self.undelayed()) if layer != BIAS]

    def original(self, layer: str) -> str:
        """Follow copies back to the layer whose activations they hold."""
        return self.original(self.incoming(layer)[0].source) if self.role(layer) == "copy" else layer

    def initial(self, name: str) -> float:
        layer = self.layers[name]
        if layer.initial is not None:
            return layer.initial
        if self.role(name) == "copy":
            return self.initial(self.incoming(name)[0].source)
        if self.role(name) == "input":
            return 0.0
        return self._activation_at(name, layer.initial_net or 0.0)

    def _activation_at(self, name: str, net: float) -> float:
        layer = self.layers[name]
        nets = np.full(layer.size, net * layer.activation.gain)
        return float(layer.activation.function.values(nets, layer.activation.parameters)[0])

    def initial_net(self, name: str) -> float:
        """Return where a layer that integrates its input starts, or NaN if no net input gives its `initial`."""
        layer = self.layers[name]
        if layer.initial_net is not None:
            return layer.initial_net
        if math.isclose(self.initial(name), self._activation_at(name, 0), abs_tol=1e-12):
            return 0.0
        activation = layer.activation
        if activation.function.couples_units or activation.gain == 0:
            return math.nan
        net = activation.function.inverse(self.initial(name), activation.parameters) / activation.gain
        return float(f"{net:.12g}")  # without the last digits, in which two machines may differ

    def activation_range(self, layer: str) -> tuple[float, float]:
        """Return the range of a layer's computed activations. What is clamped on an input layer could be anything."""
        original = self.original(layer)
        return (-math.inf, math.inf) if self.role(original) == "input" else self.layers[original].activation.range

    def is_distribution(self, layer: str) -> bool:
        original = self.original(layer)
        return self.role(original) == "computed" and self.layers[original].activation.function.couples_units

    def loss(self, presentation: Presentation, layer: str) -> tuple[str, float]:
        """Return the kind and the scale of the loss on a target layer."""
        default = "divergence" if self.is_distribution(layer) else "cross_entropy"
        loss = presentation.loss_of(layer)
        return (loss.kind or default, loss.scale) if loss else (default, 1.0)
