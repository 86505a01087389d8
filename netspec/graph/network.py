"""The graph of a spec: a node for each layer and one for the bias, and an edge wherever links join two."""

import math
from functools import cached_property
from typing import Literal

import networkx as nx
import numpy as np

from netspec.formulas.activations import ACTIVATIONS, ActivationFunction
from netspec.formulas.local_rules import BACKPROPAGATION
from netspec.formulas.measures import ERROR, TARGET
from netspec.formulas.parser import Reference, parse_formula
from netspec.model.network import BIAS, OUTPUT, Signal
from netspec.spec.links import Link, links_of
from netspec.spec.model import Spec
from netspec.spec.network import Layer
from netspec.spec.procedure import Presentation, Stage
from netspec.spec.unit import Parameter, Unit


class Network:
    """The graph, and the questions that the rest of netspec asks of it."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.layers: dict[str, Layer] = spec.layers
        self._roles = {name: spec.role_of(name) for name in spec.layers}
        self.graph = nx.DiGraph(name=spec.name)
        for name, layer in spec.layers.items():
            self.graph.add_node(str(name), size=layer.size, level=str(layer.level or name))
        for link in links_of(spec):
            if link.source == BIAS:
                self.graph.add_node(BIAS, size=1, level=BIAS)
            together = [*self.graph.get_edge_data(link.source, link.target, {}).get("links", ()), link]
            delay = min(one.delay for one in together)
            self.graph.add_edge(link.source, link.target, kind=together[0].kind, delay=delay, links=together)

    def unit(self, layer: str) -> Unit:
        return self._spec.unit_of(layer)

    def parameters(self, name: str) -> dict[str, Parameter]:
        """Return the parameters of a layer's unit, or the numbers that its keys give to a short form."""
        layer = self.layers[name]
        if layer.unit:
            return self._spec.parameters_of(name)
        return {"dt": layer.dt, "initial_net": self.initial_net(name)} if layer.integrates_input else {"dt": layer.dt}

    def measured(self, presentation: Presentation) -> dict[Reference, Signal]:
        """Return the signal behind each word with which a measure reads the network."""

        def signal(reference: Reference) -> Signal:
            whole = self.unit(reference.layer).net_names[0] if reference.lookup == ERROR else OUTPUT
            return reference.layer, reference.variable or whole

        read = [reference for reference in presentation.references if reference.layer in self.layers]
        targets = [presentation.all_targets[reference.layer] for reference in read if reference.lookup == TARGET]
        read += [Reference(target.layer) for target in targets if target.layer]
        return {reference: signal(reference) for reference in read}

    def noisy(self, name: str) -> list[Signal]:
        """Return the signals that a key under `noise` stands for. That of a projection stands for none."""
        layer, _, variable = name.partition(".")
        if " -> " in name or name in self.weighted:
            return []
        return [(layer, one) for one in ([variable] if variable else self._spec.nets_of(layer) or [OUTPUT])]

    def stored_variables(self, layer: str, presentation: Presentation) -> list[str]:
        """Return the variables besides `y` that have buffers. A net has one only if it is read beyond the formula."""
        unit = self.unit(layer)
        beyond = {*unit.state, *(link.variable for link in self.outgoing(layer))}
        beyond |= {variable for name, variable in self.measured(presentation).values() if name == layer}
        return [name for name in unit.variables if name != OUTPUT and (name in unit.formulas or name in beyond)]

    def size(self, layer: str) -> int:
        return self.graph.nodes[layer]["size"]

    def level(self, layer: str) -> str:
        return self.graph.nodes[layer]["level"]

    @cached_property
    def links(self) -> list[Link]:
        return [link for layer in sorted(self.layers) for link in self.incoming(layer)]

    @cached_property
    def weighted(self) -> dict[str, Link]:
        """Return the links that have weights of their own."""
        return {str(link.name): link for link in self.links if link.is_weighted and not (link.owner or link.is_fixed)}

    def incoming(self, layer: str) -> list[Link]:
        """Return what enters a layer, by name, so that the order of the file never changes a sum's rounding."""
        entering = (link for _, _, links in self.graph.in_edges(layer, data="links") for link in links)
        return sorted(entering, key=lambda link: link.name)

    def outgoing(self, layer: str) -> list[Link]:
        return [link for _, _, links in self.graph.out_edges(layer, data="links") for link in links]

    def weights_at(self, name: str, with_parameters: bool = False) -> list[Link]:
        """Return the weights that a projection uses, or all those that enter a layer, each by its owner."""
        named = (link for link in self.links if link.is_weighted and not link.is_fixed and name in link.names)
        chosen = (link.stored for link in named if with_parameters or not link.parameter or name == link.name)
        return list({link.name: link for link in chosen}.values())

    def rule_of(self, link: Link, stage: Stage) -> str:
        return link.weights.rule or stage.rule or BACKPROPAGATION

    def frozen_in(self, stage: Stage) -> set[str]:
        """Return the names of the weights that are frozen for good, or by a stage's `freeze`."""
        named = {link.name for name in stage.freeze for link in self.weights_at(name, with_parameters=True)}
        return named | {name for name, link in self.weighted.items() if link.weights.frozen}

    def is_borrowed(self, link: Link) -> bool:
        """Tell whether a link's weights serve another link too."""
        return any(other.owner and other.owner.name == link.stored.name for other in self.links)

    def role(self, layer: str) -> Literal["input", "copy", "computed"]:
        return self._roles[layer]

    @cached_property
    def within_tick(self) -> nx.DiGraph:
        """Return the graph of signals, with an edge wherever one is computed from another on the same tick."""
        flow = nx.DiGraph()
        for layer in map(str, self.layers):
            flow.add_nodes_from((layer, name) for name in self._spec.variables_of(layer))
            if self.role(layer) != "computed":
                continue
            for name, formula in self.unit(layer).formulas.items():
                flow.add_edges_from(((layer, read), (layer, name)) for read in formula.names if (layer, read) in flow)
        for link in self.links:
            if link.delay == 0 and link.source != BIAS:
                flow.add_edge((link.source, link.variable), (link.target, link.net), link=link)
        return flow

    @cached_property
    def update_order(self) -> list[Signal]:
        """Return the signals in an order that they can be computed in, a whole layer at a time where that can be."""
        undelayed = nx.subgraph_view(self.graph, filter_edge=lambda a, b: self.graph[a][b]["delay"] == 0)
        loops = nx.condensation(undelayed)
        in_order = nx.lexicographical_topological_sort(loops, key=lambda loop: min(loops.nodes[loop]["members"]))
        rank = {layer: number for number, loop in enumerate(in_order) for layer in loops.nodes[loop]["members"]}
        return list(nx.lexicographical_topological_sort(self.within_tick, key=lambda signal: (rank[signal[0]], signal)))

    def original(self, layer: str) -> str:
        """Follow copies back to the layer whose activations they hold."""
        if self.role(layer) == "copy" and (link := self.incoming(layer)[0]).variable == OUTPUT:
            return self.original(link.source)
        return layer

    def initial(self, name: str) -> float:
        layer = self.layers[name]
        if layer.initial is not None:
            return layer.initial
        if self.role(name) == "copy":
            link = self.incoming(name)[0]
            return self.initial(link.source) if link.variable == OUTPUT else self._start(link.source, link.variable)
        if self.role(name) == "input" or layer.unit:
            return self._start(name, OUTPUT)
        return self._activation_at(name, layer.initial_net or 0.0)

    def _start(self, layer: str, variable: str) -> float:
        """Return a variable's entry in `state` if that comes to one number, and otherwise 0."""
        start = self.unit(layer).state.get(variable)
        value = self.parameters(layer)[start] if isinstance(start, str) else start
        return value if isinstance(value, float) else 0.0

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

    def activation_range(self, layer: str, variable: str = OUTPUT) -> tuple[float, float]:
        """Return the range of a layer's computed activations. What is clamped on an input layer could be anything."""
        original = self.original(layer)
        if self.role(original) != "computed":
            return -math.inf, math.inf
        if variable == OUTPUT and not self.layers[original].unit:
            return self.layers[original].activation.range
        if variable == OUTPUT and (declared := self.unit(original).declared_range):
            return declared
        function = self._last_function(original, variable)
        return function.range({}) if function else (-math.inf, math.inf)

    def _last_function(self, layer: str, variable: str) -> ActivationFunction | None:
        """Return the activation function that gives a variable, if its equation is nothing more."""
        formula = self.unit(layer).formulas.get(variable, parse_formula(variable))
        return ACTIVATIONS.get(call[0]) if (call := formula.as_call()) else None

    def is_distribution(self, layer: str) -> bool:
        original = self.original(layer)
        if self.role(original) != "computed":
            return False
        own = self.layers[original]
        function = self._last_function(original, OUTPUT) if own.unit else own.activation.function
        return function is not None and function.couples_units

    def loss(self, presentation: Presentation, layer: str) -> tuple[str, float | str]:
        """Return the kind and the scale of the loss on a target layer."""
        default = "divergence" if self.is_distribution(layer) else "cross_entropy"
        loss = presentation.loss_of(layer)
        return (loss.kind or default, loss.scale) if loss else (default, 1.0)
