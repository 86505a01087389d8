"""The forward pass: what each layer in a scope holds at each node of a batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from netspec.arrays import Array
from netspec.data.bindings import NONE
from netspec.data.items import Items, Patterns
from netspec.formulas.activations import with_flat_spot
from netspec.formulas.expression import ZERO, Expr
from netspec.formulas.functions import if_known
from netspec.graph.network import Link
from netspec.graph.scope import Scope
from netspec.program.ops import LAST, NODES, PARENT, SERIAL, Buffer, Gather, Op, Rows
from netspec.program.tape import Tape
from netspec.spec.network import BIAS
from netspec.spec.procedure import Presentation, Stage


@dataclass
class Connections:
    """One network's weights, and what patterns and lesions have taken away."""

    weights: dict[str, Array]  # by projection, as [from, to]
    present: dict[str, Array] = field(default_factory=dict)  # by projection or layer; no entry means all are


@dataclass(frozen=True)
class Squashed:
    """How a layer's activation follows from its net input, for a layer where nothing else intervenes."""

    net: Buffer
    parameters: Mapping[str, Expr]


class ForwardPass:
    def __init__(
        self,
        tape: Tape,
        scope: Scope,
        presentation: Presentation,
        items: Items,
        connections: Connections,
        noise_rows: int,
    ) -> None:
        self.tape, self.scope, self.network = tape, scope, scope.network
        self.presentation, self.items, self.connections = presentation, items, connections
        self.noise_rows = noise_rows
        self.forced = presentation.force if isinstance(presentation, Stage) else []
        self.weights = {
            link.name: tape.given(str(link.name), connections.weights[link.name])
            for link in scope.links
            if link.is_weighted
        }
        # Made ahead, because a delayed projection may read a layer that has not been lowered yet.
        self.activations = {layer: self._per_node(layer, layer) for layer in scope.layers}
        self.seen = self.activations | {layer: self._per_node(f"{layer} as forced", layer) for layer in self.forced}
        self.squashed: dict[str, Squashed] = {}
        self.noise: dict[str, Buffer] = {}
        self.carries: list[Op] = []  # what keeps a stream's last state for the next batch
        self._previous: dict[tuple[Buffer, bytes], Buffer] = {}
        self._clamp_tables: dict[str, tuple[Buffer, Array]] = {}
        for layer in scope.layers:
            self._lower(layer)

    def _per_node(self, name: str, layer: str) -> Buffer:
        return self.tape.buffer(str(name), (NODES, self.network.size(layer)))

    def _lower(self, layer: str) -> None:
        out, links = self.activations[layer], self.scope.incoming(layer)
        if not links:
            table, rows = self._clamp_table(layer)
            self.tape.emit(Gather(out, table, self.tape.lookup(f"input to {layer}", NODES, rows)))
            return
        clamp = self.patterns(f"input to {layer}", self.items.inputs[layer]) if layer in self.items.inputs else None
        y: Expr
        if links[0].is_weighted:
            y = self._compute(layer, links, clamp)
        else:
            y = self._before(self.seen[links[0].source], self._initial(layer))
        if clamp is not None:
            y = if_known(clamp, clamp, y)
        if layer in self.connections.present:
            y = y * self.tape.given(f"units left in {layer}", self.connections.present[layer])
        if clamp is not None or layer in self.connections.present:
            self.squashed.pop(layer, None)
        self.tape.assign(out, y)
        if layer in self.forced:
            target = self.patterns(f"target of {layer}", self.items.targets[layer])
            self.tape.assign(self.seen[layer], if_known(target, target, out))

    def _compute(self, name: str, links: list[Link], clamp: Buffer | None) -> Expr:
        tape, layer = self.tape, self.network.layers[name]
        net: Expr = sum((self._sent(link) for link in links), ZERO)
        if self.presentation.noise.get(name):
            self.noise[name] = tape.buffer(f"noise for {name}", (self.noise_rows, layer.size))
            net += tape.gather(f"noise in {name}", self.noise[name], SERIAL)
        dt = tape.number(f"dt of {name}", layer.dt)
        if layer.integrates_input:
            state = self._per_node(f"integrated input to {name}", name)
            before = self._before(state, np.full((1, layer.size), self.network.initial_net(name)))
            moved = before + dt * (net - before)
            net = tape.assign(
                state, if_known(clamp, before, moved) if clamp is not None and layer.clamp_holds_net else moved
            )
        if layer.activation.gain != 1:
            net *= tape.number(f"gain of {name}", layer.activation.gain)
        net = tape.map(f"net input to {name}", net, (NODES, layer.size))
        parameters = {key: tape.number(f"{key} of {name}", value) for key, value in layer.activation.parameters.items()}
        function = partial(layer.activation.function.function, **parameters)
        if layer.activation.function.couples_units:
            y = function(net)
        else:
            y = with_flat_spot(function, net, tape.number(f"flat spot of {name}", layer.flat_spot))
        if layer.dt < 1 and layer.integrate == "output":
            before = self._before(self.activations[name], self._initial(name))
            return before + dt * (tape.map(f"aim of {name}", y) - before)
        if not (layer.flat_spot and isinstance(self.presentation, Stage)):
            self.squashed[name] = Squashed(net, parameters)
        return y

    def _sent(self, link: Link) -> Buffer:
        weights = self.weights[link.name]
        if link.source == BIAS:
            return weights
        if link.delay == 0:
            source = self.seen[link.source]
        elif self.presentation.reset and not self.scope.incoming(link.source):
            source = self._clamped_before(link.source)
        else:
            source = self._before(self.seen[link.source], self._initial(link.source))
        return self.tape.product(f"sent by {link.name}", source, weights)

    def _initial(self, layer: str) -> Array:
        return np.full((1, self.network.size(layer)), self.network.initial(layer)) * self.connections.present.get(
            layer, 1
        )

    def _before(self, buffer: Buffer, initial: Array) -> Buffer:
        """Return what a buffer held on the previous tick."""
        key = buffer, initial.tobytes()
        if key not in self._previous:
            start = self.tape.given(f"start of {buffer.name}", initial)
            self._previous[key] = self.tape.gather(f"previous {buffer.name}", buffer, PARENT, start)
            if not self.presentation.reset:
                self.carries.append(Gather(start, buffer, LAST))
        return self._previous[key]

    def _clamp_table(self, layer: str) -> tuple[Buffer, Array]:
        """Return a clamped layer's vectors, then a silent and an initial one; and each moment's row among them."""
        if layer not in self._clamp_tables:
            patterns, initial = self.items.inputs[layer], self._initial(layer)
            vectors = np.nan_to_num(patterns.vectors) if patterns.has_missing_units else patterns.vectors
            extra = np.concatenate([np.zeros_like(initial), initial])
            table = np.concatenate([vectors, extra if initial.any() else extra.astype(vectors.dtype)])
            if layer in self.connections.present:
                table = table * self.connections.present[layer]
            rows = self.items.at_moments(patterns)
            self._clamp_tables[layer] = (
                self.tape.given(f"inputs to {layer}", table),
                np.where(rows == NONE, len(vectors), rows),
            )
        return self._clamp_tables[layer]

    def _clamped_before(self, layer: str) -> Buffer:
        """Read a clamped layer's previous tick straight from its table, where the passes can see what it is."""
        table, rows = self._clamp_table(layer)
        earlier = np.roll(rows, 1)
        earlier[self.items.first_moment[:-1]] = len(self.items.inputs[layer].vectors) + 1
        return self.tape.gather(
            f"previous {layer}", table, self.tape.lookup(f"previous input to {layer}", NODES, earlier)
        )

    def patterns(self, name: str, patterns: Patterns, rows: Rows = NODES, has_gaps: bool = True) -> Buffer:
        """Return a binding's vectors for a set of rows, with NaN where there is none."""
        vectors = patterns.vectors if len(patterns.vectors) else np.zeros((1, patterns.vectors.shape[1]))
        table = self.tape.given(f"table of {name}", vectors)
        fill = self.tape.given(f"no {name}", np.full((1, table.width), np.nan)) if has_gaps else None
        return self.tape.gather(name, table, self.tape.lookup(name, rows, self.items.at_moments(patterns)), fill)
