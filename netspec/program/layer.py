"""One layer's equations, as operations. Every variable is a buffer with a row for each node and a value per unit."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from netspec.arrays import Array, unpack
from netspec.formulas.activations import ACTIVATIONS, ActivationFunction, with_flat_spot
from netspec.formulas.expression import ZERO, Expr, total, where, without_slope
from netspec.formulas.functions import if_known
from netspec.formulas.parser import FUNCTIONS, PREVIOUS, Formula, Meanings
from netspec.formulas.reductions import largest, winner
from netspec.program.ops import NODES, Buffer
from netspec.spec.library import ACTIVATION, CLAMPED
from netspec.spec.procedure import Stage
from netspec.spec.unit import CONSTANT, OUTPUT, TICK
from netspec.spec.weights import Weights

if TYPE_CHECKING:
    from netspec.program.forward import ForwardPass

# An equation's costly functions. What goes in and comes out is stored, so that the backward pass need not repeat them.
_STORED = ("logistic", "tanh", "softplus", "softmax")


@dataclass(frozen=True)
class PreActivation:
    """The argument of the function that gives a layer's activation, for a layer where nothing else intervenes."""

    net: Buffer
    function: ActivationFunction


class LayerLowering:
    def __init__(self, forward: ForwardPass, name: str) -> None:
        # The forward pass holds this, and a cycle would keep its tables until the garbage collector came by.
        self.forward: ForwardPass = weakref.proxy(forward)
        self.tape, self.name = forward.tape, name
        self._parameters = forward.network.parameters(name)
        self.layer, self.unit = forward.network.layers[name], forward.network.unit(name)
        self.shape = NODES, self.layer.size
        self.pre_activation: PreActivation | None = None
        self._flat_spot = self.layer.flat_spot if isinstance(forward.presentation, Stage) else 0.0  # an aid to learning
        self._values: dict[str, Expr] = {}
        self._numbers: dict[float, Buffer] = {}
        self._buffers = {OUTPUT: forward.activations[name]}
        # Made ahead, as the tick before may be read before this tick's value is lowered.
        for variable in forward.network.stored_variables(name, forward.presentation):
            self._buffers[variable] = self.tape.buffer(f"{name}.{variable}", self.shape)

    def lower(self, variable: str) -> Expr:
        """Return a variable's formula. All that it reads on this tick has been lowered already."""
        value = self._net(variable) if variable in self.unit.net_names else self._equation(variable)
        if variable == OUTPUT:
            return value  # the forward pass clamps and stores it
        if self.layer.unit and self.name in self.forward.connections.present:
            value *= self.forward.units_left(self.name)
        self._values[variable] = (
            self.tape.assign(self._buffers[variable], value) if variable in self._buffers else value
        )
        return self._values[variable]

    def now(self, variable: str) -> Buffer:
        return self._buffers[variable]

    def before(self, variable: str) -> Buffer:
        """Return a variable as it was on the previous tick."""
        buffer, forward = self._buffers[variable], self.forward
        if variable == OUTPUT:
            return forward.before(buffer, forward.initial(self.name))
        start = self.unit.state.get(variable, 0.0)
        if (fixed := self._fixed_values(start)) is not None:
            is_left = forward.connections.present.get(self.name, 1) if self.layer.unit else 1
            return forward.before(buffer, np.broadcast_to(fixed, (1, self.layer.size)) * is_left)
        # A learned start is chosen in a formula, so that error reaches it.
        earlier = forward.before(buffer, np.zeros((1, self.layer.size)))
        chosen = where(forward.has_previous > 0, earlier, self._value(str(start)))
        return self.tape.map(f"previous {buffer.name} or its start", chosen, self.shape)

    def expression(self, formula: Formula) -> Expr:
        return formula.expression(self._meanings())

    def _net(self, net: str) -> Expr:
        forward = self.forward
        value: Expr = sum((forward.sent(link) for link in forward.scope.incoming(self.name) if link.net == net), ZERO)
        value += forward.noise_on((self.name, net))
        return self._number(0.0) if value is ZERO else value

    def _equation(self, variable: str) -> Expr:
        formula = self.unit.formulas[variable]
        call = formula.as_call()
        if call is None or call[0] not in (ACTIVATION, *_STORED):
            return self.expression(formula)
        net, function, value = self._activated(call[0], self.expression(call[1]))
        if variable == OUTPUT and not self._flat_spot:
            self.pre_activation = PreActivation(net, function)
        return value

    def _activated(self, name: str, argument: Expr) -> tuple[Buffer, ActivationFunction, Expr]:
        """Return an activation function's stored argument, the function, and its value."""
        tape, activation = self.tape, self.layer.activation
        if name == ACTIVATION and activation.gain != 1:
            argument *= tape.number(f"gain of {self.name}", activation.gain)
        net = tape.map(f"net input to {self.name}", argument, self.shape)
        if name != ACTIVATION:
            return net, ACTIVATIONS[name], ACTIVATIONS[name].function(net)
        parameters = {key: tape.number(f"{key} of {self.name}", value) for key, value in activation.parameters.items()}
        function = partial(activation.function.function, **parameters)
        if activation.function.couples_units:
            return net, activation.function, function(net)
        flat_spot = tape.number(f"flat spot of {self.name}", self._flat_spot)
        return net, activation.function, with_flat_spot(function, net, flat_spot)

    def _meanings(self) -> Meanings:
        def stored(name: str, argument: Expr) -> Buffer:
            return self.tape.map(f"{name} in {self.name}", self._activated(name, argument)[2], self.shape)

        def across(reduction: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
            return lambda x: reduction(self.tape.map(f"terms in {self.name}", x, self.shape))

        of_one_argument = {
            **{name: partial(stored, name) for name in (ACTIVATION, *_STORED)},
            "sum": across(total),
            "mean": across(lambda x: total(x) / self._number(self.layer.size)),
            "max": across(lambda x: largest(x, self._position)),
            "min": across(lambda x: -largest(-x, self._position)),
            "winner": across(lambda x: winner(x, self._position)),
            CONSTANT: (lambda x: x) if self.forward.passes_all_error else without_slope,
        }
        functions = {**FUNCTIONS, **{(name, 1): function for name, function in of_one_argument.items()}}
        return Meanings(self._value, functions, {PREVIOUS: self.before}, self._number)

    def _value(self, name: str) -> Expr:
        if name == OUTPUT:
            return self._buffers[OUTPUT]
        if name not in self._values:
            self._values[name] = self._supplied(name)
        return self._values[name]

    def _supplied(self, name: str) -> Expr:
        """Return the value of a word that no equation defines."""
        forward, tape = self.forward, self.tape
        if name == TICK:
            ticks = tape.given("tick numbers", np.arange(1.0, forward.items.lengths.max() + 1)[:, None])
            return tape.gather(TICK, ticks, tape.lookup(TICK, NODES, unpack(forward.items.lengths)[1]))
        if name == CLAMPED and not self.layer.unit:
            clamp = forward.clamp(self.name)
            return ZERO if clamp is None else if_known(clamp, 1, 0)
        fixed = self._fixed_values(name)
        return (
            forward.weights_met[f"{self.name}.{name}"] if fixed is None else tape.given(f"{name} of {self.name}", fixed)
        )

    def _fixed_values(self, given: float | str) -> Array | None:
        """Return a number or a parameter as one row, unless it is learned."""
        value = self._parameters[given] if isinstance(given, str) else given
        if isinstance(value, Weights):
            return None
        return np.array(
            self.forward.items.parameters[self.name, value] if isinstance(value, str) else value, float, ndmin=2
        )

    def _number(self, value: float) -> Buffer:
        if value not in self._numbers:
            self._numbers[value] = self.tape.number(f"a number in {self.name}", value)
        return self._numbers[value]

    @cached_property
    def _position(self) -> Buffer:
        return self.tape.given(f"positions in {self.name}", np.arange(float(self.layer.size))[None])
