"""The forward pass: what each layer in a scope holds at each node of a batch."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from netspec.arrays import Array
from netspec.data.bindings import NONE
from netspec.data.items import Items, Patterns
from netspec.formulas.expression import ZERO, Expr
from netspec.formulas.functions import clip, if_known
from netspec.graph.network import Signal
from netspec.graph.scope import Scope
from netspec.program.layer import LayerLowering, PreActivation
from netspec.program.ops import LAST, NODES, PARENT, SERIAL, Buffer, FixedProduct, Gather, Op, Rows
from netspec.program.program import SparseTable
from netspec.program.tape import Tape
from netspec.spec.links import Link
from netspec.spec.network import BIAS
from netspec.spec.procedure import Presentation, Stage
from netspec.spec.unit import OUTPUT


@dataclass
class Connections:
    """One network's weights, and what patterns and lesions have taken away."""

    weights: dict[str, Array]  # by projection, as [from, to]
    present: dict[str, Array] = field(default_factory=dict)  # by projection or layer; no entry means all are


class ForwardPass:
    def __init__(
        self,
        tape: Tape,
        scope: Scope,
        presentation: Presentation,
        items: Items,
        connections: Connections,
        noise_rows: int,
        passes_all_error: bool = False,
    ) -> None:
        self.tape, self.scope, self.network = tape, scope, scope.network
        self.presentation, self.items, self.connections = presentation, items, connections
        self.noise_rows = noise_rows
        self.passes_all_error = passes_all_error  # through constant() too, for a check against finite differences
        self.forced = presentation.force if isinstance(presentation, Stage) else []
        self.weights = {
            link.name: tape.given(str(link.name), connections.weights[link.name]) for link in scope.weighted
        }
        # Made ahead, because a delayed projection may read a layer that has not been lowered yet.
        self.activations = {layer: self._per_node(layer, layer) for layer in scope.layers}
        self.seen = self.activations | {layer: self._per_node(f"{layer} as forced", layer) for layer in self.forced}
        self.lowerings = {
            layer: LayerLowering(self, layer)
            for layer in scope.layers
            if self.network.role(layer) == "computed" and layer not in scope.clamped
        }
        self.noise: dict[str, Buffer] = {}
        self._noisy = scope.noise_on_signals(presentation)
        self.weights_met = self.weights | {
            name: self._with_noise(name) for name in scope.noise_on_weights(presentation)
        }
        self.carries: list[Op] = []  # what keeps a stream's last state for the next batch
        self._previous: dict[tuple[Buffer, bytes], Buffer] = {}
        self._clamp_tables: dict[str, tuple[Buffer, Array]] = {}
        self._clamps: dict[str, Buffer] = {}
        for layer, variable in scope.signals:
            if layer in scope.clamped:
                self._lower_input(layer)
            elif variable == OUTPUT:
                self._lower_output(layer)
            else:
                self.lowerings[layer].lower(variable)

    def _per_node(self, name: str, layer: str) -> Buffer:
        return self.tape.buffer(str(name), (NODES, self.network.size(layer)))

    def _lower_input(self, layer: str) -> None:
        out, (table, rows) = self.activations[layer], self._clamp_table(layer)
        index = self.tape.lookup(f"input to {layer}", NODES, rows)
        if (layer, OUTPUT) not in self._noisy:
            self.tape.emit(Gather(out, table, index))
            return
        y = self.tape.gather(f"input to {layer}", table, index) + self.noise_on((layer, OUTPUT))
        self.tape.assign(out, y * self.units_left(layer) if layer in self.connections.present else y)

    def noise_on(self, signal: Signal) -> Expr:
        if signal not in self._noisy:
            return ZERO
        name = self.network.signal_name(signal)
        self.noise[name] = self.tape.buffer(f"noise for {name}", (self.noise_rows, self.network.size(signal[0])))
        return self.tape.gather(f"noise in {name}", self.noise[name], SERIAL)

    def _with_noise(self, name: str) -> Buffer:
        """Return weights as one batch meets them. They stay within their bounds and their pattern."""
        link, tape = self.network.weighted[name], self.tape
        self.noise[name] = tape.buffer(f"noise for {name}", link.shape)
        noisy = self.weights[name] + self.noise[name]
        if any(map(math.isfinite, link.weights.limits)):
            noisy = clip(noisy, *(tape.number(f"bound of {name}", limit) for limit in link.weights.limits))
        if name in self.connections.present:
            noisy *= tape.given(f"weights left in {name}", self.connections.present[name])
        return tape.map(f"{name} with noise", noisy)

    def _lower_output(self, layer: str) -> None:
        out, clamp = self.activations[layer], self.clamp(layer)
        y = self.lowerings[layer].lower(OUTPUT) if layer in self.lowerings else self._copied(layer)
        if clamp is not None:
            y = if_known(clamp, clamp, y)
        y += self.noise_on((layer, OUTPUT))
        if layer in self.connections.present:
            y = y * self.units_left(layer)
        self.tape.assign(out, y)
        if layer in self.forced:
            target = self.patterns(f"target of {layer}", self.items.targets[layer])
            forced = if_known(target, target, out)
            self.tape.assign(self.seen[layer], forced if clamp is None else if_known(clamp, out, forced))

    def _copied(self, layer: str) -> Expr:
        (link,) = self.scope.incoming(layer)
        source = self.seen[link.source] if link.variable == OUTPUT else self.lowerings[link.source].now(link.variable)
        return self.before(source, self.initial(layer))

    def pre_activation(self, layer: str) -> PreActivation | None:
        """Return what gives a layer's activation on the units that are scored, which are never the clamped ones."""
        is_altered = layer in self.connections.present or (layer, OUTPUT) in self._noisy
        return None if is_altered or layer not in self.lowerings else self.lowerings[layer].pre_activation

    def clamp(self, layer: str) -> Buffer | None:
        """Return what is clamped on a layer that also computes, with NaN on the units that are free."""
        if layer in self.items.inputs and layer not in self._clamps:
            self._clamps[layer] = self.patterns(f"input to {layer}", self.items.inputs[layer])
        return self._clamps.get(layer)

    def units_left(self, layer: str) -> Buffer:
        return self.tape.given(f"units left in {layer}", self.connections.present[layer])

    @cached_property
    def has_previous(self) -> Buffer:
        """Return 0 on a tick that starts from the initial state, and 1 on the others."""
        ones = self.tape.map("ones", self.tape.number("one", 1), (NODES, 1))
        return self.before(ones, np.zeros((1, 1)))

    def sent(self, link: Link) -> Buffer:
        """Return what a link adds to its net."""
        if link.source == BIAS:
            return self.weights_met[link.name]
        if link.variable != OUTPUT:
            sender = self.lowerings[link.source]
            source = sender.before(link.variable) if link.delay else sender.now(link.variable)
        elif link.delay == 0:
            source = self.seen[link.source]
        elif self.presentation.reset and link.source in self.scope.clamped and (link.source, OUTPUT) not in self._noisy:
            source = self._clamped_before(link.source)
        else:
            source = self.before(self.seen[link.source], self.initial(link.source))
        if link.is_fixed:
            return self._through_fixed_weights(link, source)
        return self.tape.product(f"sent by {link.name}", source, self.weights_met[link.stored.name], link.is_transposed)

    def _through_fixed_weights(self, link: Link, source: Buffer) -> Buffer:
        name = str(link.stored.declared)
        matrix, tables = self.items.fixed_weights[name], [f"{name}, by receiver", f"{name}, by sender"]
        for table, rows in zip(tables, (matrix.T.tocsr(), matrix), strict=True):
            self.tape.contents.sparse[table] = SparseTable(rows.indptr, rows.indices, rows.data)
        out = self.tape.buffer(f"sent by {link.name}", (NODES, link.shape[1]))
        return self.tape.emit(FixedProduct(out, source, *(reversed(tables) if link.is_transposed else tables)))

    def initial(self, layer: str) -> Array:
        return np.full((1, self.network.size(layer)), self.network.initial(layer)) * self.connections.present.get(
            layer, 1
        )

    def before(self, buffer: Buffer, initial: Array) -> Buffer:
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
            patterns, initial = self.items.inputs[layer], self.initial(layer)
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
