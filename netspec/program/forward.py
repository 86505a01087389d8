"""The forward pass: what each layer holds at each node of a batch or, downstream of a query's input, for each query."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from netspec.arrays import Array
from netspec.formulas.expression import ONE, ZERO, Expr, where, with_derivative
from netspec.formulas.functions import clip, if_known
from netspec.model.items import NONE, Patterns
from netspec.model.network import OUTPUT, Connections, Inflow, Signal
from netspec.model.procedure import Procedure
from netspec.program.forest import BY_MOMENT, BY_QUERY, NODE_AHEAD
from netspec.program.layer import LayerLowering, PreActivation
from netspec.program.ops import (
    LAST,
    NODES,
    PARENT,
    QUERIES,
    SERIAL,
    Buffer,
    FixedProduct,
    Gather,
    Index,
    Op,
    Rows,
    Shape,
    node_of,
)
from netspec.program.tape import Tape


class Given:
    """A procedure's weights and noise as buffers. Two passes over the same items share them."""

    def __init__(self, tape: Tape, procedure: Procedure, connections: Connections, noise_rows: int) -> None:
        self.tape, self.procedure, self.masks, self._noise_rows = tape, procedure, connections.masks, noise_rows
        self.weights = {name: tape.given(name, connections.weights[name]) for name in procedure.network.matrices}
        self.noise: dict[str, Buffer] = {}
        self.weights_met = self.weights | {name: self._with_noise(name) for name in procedure.weight_noise}
        self.carries: list[Op] = []  # what keeps a stream's last state for the next batch

    def noise_on(self, signal: Signal) -> Expr:
        if signal not in self.procedure.noise:
            return ZERO
        name, size = self.procedure.network.signal_name(signal), self.procedure.network.layers[signal[0]].size
        if name not in self.noise:
            self.noise[name] = self.tape.buffer(noise_name(name), (self._noise_rows, size))
        return self.tape.gather(f"noise in {name}", self.noise[name], SERIAL)

    def _with_noise(self, name: str) -> Buffer:
        """Return weights as one batch meets them. They stay within their bounds and their pattern."""
        matrix, tape = self.procedure.network.matrices[name], self.tape
        self.noise[name] = tape.buffer(noise_name(name), matrix.shape)
        noisy = self.weights[name] + self.noise[name]
        if matrix.is_bounded:
            noisy = clip(noisy, *(tape.number(f"bound of {name}", limit) for limit in matrix.limits))
        if name in self.masks:
            noisy *= tape.given(f"weights left in {name}", self.masks[name])
        return tape.map(f"{name} with noise", noisy)


def noise_name(name: str) -> str:
    return f"noise for {name}"


class ForwardPass:
    def __init__(self, given: Given, forced: Sequence[str], is_learning: bool, passes_all_error: bool = False) -> None:
        self.given, self.tape, self.procedure, self.masks = given, given.tape, given.procedure, given.masks
        self.layers, self.forced = self.procedure.network.layers, forced
        self.is_learning = is_learning  # if not, there are no flat spots
        self.passes_all_error = passes_all_error  # through constant() too, for a check against finite differences
        # Made ahead, because a delayed projection may read a layer that has not been lowered yet.
        self.activations = {layer: self.tape.buffer(layer, self.shape_of(layer)) for layer in self.layers}
        self.seen = self.activations | {
            layer: self.tape.buffer(f"{layer} as forced", self.shape_of(layer)) for layer in forced
        }
        self.lowerings = {name: LayerLowering(self, name) for name, layer in self.layers.items() if layer.equations}
        self._previous: dict[tuple[Buffer, bytes], Buffer] = {}
        self._clamp_tables: dict[str, tuple[Buffer, Array]] = {}
        self._clamps: dict[str, Buffer] = {}
        for layer, variable in self.procedure.network.order:
            if self.layers[layer].only_holds_input:
                self._lower_input(layer)
            elif variable == OUTPUT:
                self._lower_output(layer)
            else:
                self.lowerings[layer].lower(variable)

    def rows_of(self, layer: str) -> Rows:
        return QUERIES if self.layers[layer].runs_per_query else NODES

    def shape_of(self, layer: str) -> Shape:
        return self.rows_of(layer), self.layers[layer].size

    def _lower_input(self, layer: str) -> None:
        out, (table, rows) = self.activations[layer], self._clamp_table(layer)
        index = self._lookup(f"input to {layer}", self.rows_of(layer), rows)
        if (layer, OUTPUT) not in self.procedure.noise:
            self.tape.emit(Gather(out, table, index))
            return
        y = self.tape.gather(f"input to {layer}", table, index) + self.given.noise_on((layer, OUTPUT))
        self.tape.assign(out, y * self.units_left(layer) if layer in self.masks else y)

    def _lower_output(self, layer: str) -> None:
        out, clamp, copy_of = self.activations[layer], self.clamp(layer), self.layers[layer].copy_of
        y = self.before(self.now(copy_of), self.initial(layer)) if copy_of else self.lowerings[layer].lower(OUTPUT)
        if clamp is not None:
            y = if_known(clamp, clamp, y)
        y += self.given.noise_on((layer, OUTPUT))
        if layer in self.masks:
            y = y * self.units_left(layer)
        self.tape.assign(out, y)
        if layer in self.forced:
            target = self.patterns(f"target of {layer}", self.procedure.items.targets[layer])
            forced = if_known(target, target, out)
            self.tape.assign(self.seen[layer], forced if clamp is None else if_known(clamp, out, forced))

    def now(self, signal: Signal) -> Buffer:
        """Return a signal as its readers see it on this tick."""
        layer, variable = signal
        return self.seen[layer] if variable == OUTPUT else self.lowerings[layer].now(variable)

    def pre_activation(self, layer: str) -> PreActivation | None:
        """Return what gives a layer's activation on the units that are scored, which are never the clamped ones."""
        is_altered = layer in self.masks or (layer, OUTPUT) in self.procedure.noise
        return None if is_altered or layer not in self.lowerings else self.lowerings[layer].pre_activation

    def clamp(self, layer: str) -> Buffer | None:
        """Return what is clamped on a layer that also computes, with NaN on the units that are free."""
        inputs = self.procedure.items.inputs
        if layer in inputs and layer not in self._clamps:
            self._clamps[layer] = self.patterns(f"input to {layer}", inputs[layer])
        return self._clamps.get(layer)

    def units_left(self, layer: str) -> Buffer:
        return self.tape.given(f"units left in {layer}", self.masks[layer])

    @cached_property
    def has_previous(self) -> Buffer:
        """Return 0 on a tick that starts from the initial state, and 1 on the others."""
        ones = self.tape.map("ones", self.tape.number("one", 1), (NODES, 1))
        return self.before(ones, np.zeros((1, 1)))

    def sent(self, inflow: Inflow, receiver: str) -> Expr:
        """Return what an inflow adds to its net."""
        if inflow.source is None:
            return self.given.weights_met[inflow.matrix]
        source = self._delayed(inflow.source) if inflow.delay else self.now(inflow.source)
        product = self._through_weights(inflow, source, receiver)
        if source.rows == self.rows_of(receiver):
            return product
        # The product is taken once for a node, however many queries read it.
        sent = self.tape.gather(f"{product.name}, by query", product, node_of(QUERIES))
        if self._feedback is None or self.layers[inflow.source[0]].only_holds_input:
            return sent
        # Error goes to the weights as it is, and to the source through a twin whose value is never used.
        twin = self._through_weights(inflow, source, receiver)
        self.tape.takes_no_error.add((product, source))
        if inflow.matrix in self.given.weights_met:
            self.tape.takes_no_error.add((twin, self.given.weights_met[inflow.matrix]))
        return sent + with_derivative(
            ZERO, self.tape.gather(f"{twin.name}, by query", twin, node_of(QUERIES)), self._feedback
        )

    @cached_property
    def _feedback(self) -> Buffer | None:
        queries = self.procedure.queries
        if queries is None or queries.feedback is None or self.passes_all_error or not self.is_learning:
            return None
        return self.numbers("feedback", QUERIES, queries.feedback, BY_QUERY)

    def _delayed(self, signal: Signal) -> Buffer:
        layer, variable = signal
        if variable != OUTPUT:
            return self.lowerings[layer].before(variable)
        if self.procedure.reset and self.layers[layer].only_holds_input and signal not in self.procedure.noise:
            return self._clamped_before(layer)
        return self.before(self.seen[layer], self.initial(layer))

    def _through_weights(self, inflow: Inflow, source: Buffer, receiver: str) -> Buffer:
        name, fixed = f"sent by {inflow.name}", self.procedure.network.fixed_matrices.get(inflow.matrix)
        if fixed is None:
            return self.tape.product(name, source, self.given.weights_met[inflow.matrix], inflow.is_transposed)
        tables = {f"{inflow.matrix}, by receiver": fixed.by_receiver, f"{inflow.matrix}, by sender": fixed.by_sender}
        self.tape.contents.sparse |= tables
        out = self.tape.buffer(name, (source.rows, self.layers[receiver].size))
        return self.tape.emit(FixedProduct(out, source, *(reversed(tables) if inflow.is_transposed else tables)))

    def initial(self, layer: str) -> Array:
        return np.full((1, self.layers[layer].size), self.layers[layer].initial) * self.masks.get(layer, 1)

    def before(self, buffer: Buffer, initial: Array) -> Buffer:
        """Return what a buffer held on the previous tick."""
        key, tape = (buffer, initial.tobytes()), self.tape
        if key not in self._previous:
            start = tape.given(f"start of {buffer.name}", initial)
            previous = tape.gather(f"previous {buffer.name}", buffer, PARENT, start)
            if self.procedure.is_stream:
                self.given.carries.append(Gather(start, buffer, LAST))
            if self._restarts is not None:
                chosen = where(self._restarts > 0, tape.given(f"initial {buffer.name}", initial), previous)
                previous = tape.map(f"previous or initial {buffer.name}", chosen, buffer.shape)
            self._previous[key] = previous
        return self._previous[key]

    @cached_property
    def _restarts(self) -> Buffer | None:
        restarts = self.procedure.restarts
        return None if restarts is None else self.numbers("restarts", NODES, restarts)

    def _clamp_table(self, layer: str) -> tuple[Buffer, Array]:
        """Return a clamped layer's vectors, then a silent and an initial one; and each moment's row among them."""
        if layer not in self._clamp_tables:
            items = self.procedure.items_of(layer)
            patterns, initial = items.inputs[layer], self.initial(layer)
            vectors = np.nan_to_num(patterns.vectors) if patterns.has_missing_units else patterns.vectors
            extra = np.concatenate([np.zeros_like(initial), initial])
            table = np.concatenate([vectors, extra if initial.any() else extra.astype(vectors.dtype)])
            if layer in self.masks:
                table = table * self.masks[layer]
            rows = items.at_moments(patterns)
            rows[rows == NONE] = len(vectors)
            self._clamp_tables[layer] = self.tape.given(f"inputs to {layer}", table), rows
        return self._clamp_tables[layer]

    def _clamped_before(self, layer: str) -> Buffer:
        """Read a clamped layer's previous tick straight from its table, where the passes can see what it is."""
        (table, rows), items = self._clamp_table(layer), self.procedure.items
        earlier, initial_row = np.roll(rows, 1), len(items.inputs[layer].vectors) + 1
        earlier[items.first_moment[:-1]] = initial_row
        if self.procedure.restarts is not None:
            earlier[self.procedure.restarts] = initial_row
        index = self.tape.lookup(f"previous input to {layer}", NODES, earlier)
        return self.tape.gather(f"previous {layer}", table, index)

    def patterns(self, name: str, patterns: Patterns, rows: Rows = NODES, has_gaps: bool = True) -> Buffer:
        """Return a binding's vectors for a set of rows, with NaN where there is none."""
        queries = self.procedure.queries
        items = queries.items if queries and rows == QUERIES else self.procedure.items
        vectors = patterns.vectors if len(patterns.vectors) else np.zeros((1, patterns.vectors.shape[1]))
        table = self.tape.given(f"table of {name}", vectors)
        fill = self.tape.given(f"no {name}", np.full((1, table.width), np.nan)) if has_gaps else None
        return self.tape.gather(name, table, self._lookup(name, rows, items.at_moments(patterns)), fill)

    def _lookup(self, name: str, rows: Rows, vector_numbers: Array) -> Index:
        return self.tape.lookup(name, rows, vector_numbers, BY_QUERY if rows == QUERIES else BY_MOMENT)

    def numbers(self, name: str, rows: Rows, values: Array, how: int = BY_MOMENT) -> Buffer:
        """Return a number for each row, from one for each moment or query."""
        distinct, which = np.unique(values, return_inverse=True)
        table = self.tape.given(f"table of {name}", distinct[:, None].astype(float))
        return self.tape.gather(name, table, self.tape.lookup(table.name, rows, which, how))

    def at_rows(self, name: str, buffer: Buffer, rows: Rows, ticks_on: Array | None = None) -> Buffer:
        """Return a buffer's values for a set of rows: at each one's own moment, or as many ticks on as that says."""
        if ticks_on is not None:
            return self.tape.gather(name, buffer, self.tape.lookup(name, rows, ticks_on, NODE_AHEAD))
        return buffer if rows == buffer.rows else self.tape.gather(name, buffer, node_of(rows))

    def times_counted(self, rows: Rows, counts: Array | None) -> Expr:
        """Return how many times the item of each row counts."""
        return ONE if counts is None else self.numbers("count", rows, np.repeat(counts, self.procedure.items.lengths))
