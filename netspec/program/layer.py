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
from netspec.formulas.expression import ZERO, Expr, stop_gradient, where
from netspec.formulas.functions import if_known
from netspec.formulas.parser import FUNCTIONS, PREVIOUS, Formula, Meanings
from netspec.formulas.reductions import ACROSS_UNITS, across_units
from netspec.model.network import ACTIVATION, CLAMPED, CONSTANT, OUTPUT, TICK
from netspec.program.ops import Buffer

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
        self.tape, self.name, self.shape = forward.tape, name, forward.shape_of(name)
        equations = forward.layers[name].equations
        assert equations is not None
        self.equations, self.size = equations, self.shape[1]
        self.pre_activation: PreActivation | None = None
        squashing = equations.squashing
        self._flat_spot = squashing.flat_spot if squashing and forward.is_learning else 0.0  # an aid to learning
        # A removed unit loses all its variables. Those of a short form are seen only through `y`.
        self._masks_variables = name in forward.masks and squashing is None
        self._values: dict[str, Expr] = {}
        self._numbers: dict[float, Buffer] = {}
        self._buffers = {OUTPUT: forward.activations[name]}
        # Made ahead, as the tick before may be read before this tick's value is lowered.
        for variable in equations.stored:
            self._buffers[variable] = self.tape.buffer(f"{name}.{variable}", self.shape)

    def lower(self, variable: str) -> Expr:
        """Return a variable's formula. All that it reads on this tick has been lowered already."""
        value = self._net(variable) if variable in self.equations.nets else self._equation(variable)
        if variable == OUTPUT:
            return value  # the forward pass clamps and stores it
        if self._masks_variables:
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
        start = self.equations.starts.get(variable, 0.0)
        if (fixed := self._fixed_values(start)) is not None:
            is_left = forward.masks[self.name] if self._masks_variables else 1
            return forward.before(buffer, np.broadcast_to(fixed, (1, self.size)) * is_left)
        # A learned start is chosen in a formula, so that error reaches it.
        earlier = forward.before(buffer, np.zeros((1, self.size)))
        chosen = where(forward.has_previous > 0, earlier, self._value(str(start)))
        return self.tape.map(f"previous {buffer.name} or its start", chosen, self.shape)

    def expression(self, formula: Formula) -> Expr:
        return formula.expression(self._meanings())

    def _net(self, net: str) -> Expr:
        inflows = (inflow for inflow in self.equations.inflows if inflow.net == net)
        value: Expr = sum((self.forward.sent(inflow, self.name) for inflow in inflows), ZERO)
        value += self.forward.given.noise_on((self.name, net))
        return self._number(0.0) if value is ZERO else value

    def _equation(self, variable: str) -> Expr:
        formula = self.equations.formulas[variable]
        call = formula.as_call()
        if call is None or call[0] not in (ACTIVATION, *_STORED):
            return self.expression(formula)
        net, function, value = self._activated(call[0], self.expression(call[1]))
        if variable == OUTPUT and not self._flat_spot:
            self.pre_activation = PreActivation(net, function)
        return value

    def _activated(self, name: str, argument: Expr) -> tuple[Buffer, ActivationFunction, Expr]:
        """Return an activation function's stored argument, the function, and its value."""
        tape, activation = self.tape, self.equations.squashing if name == ACTIVATION else None
        if activation and activation.gain != 1:
            argument *= tape.number(f"gain of {self.name}", activation.gain)
        net = tape.map(f"net input to {self.name}", argument, self.shape)
        if activation is None:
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

        def across(name: str, argument: Expr) -> Expr:
            terms = self.tape.map(f"terms in {self.name}", argument, self.shape)
            return across_units(name, terms, lambda: self._number(self.size), lambda: self._position)

        of_one_argument: dict[str, Callable[[Expr], Expr]] = {
            **{name: partial(across, name) for name in ACROSS_UNITS},
            **{name: partial(stored, name) for name in (ACTIVATION, *_STORED)},
            CONSTANT: (lambda x: x) if self.forward.passes_all_error else stop_gradient,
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
        forward = self.forward
        if name == TICK:
            return forward.numbers(TICK, forward.rows_of(self.name), 1 + unpack(forward.procedure.items.lengths)[1])
        if name == CLAMPED and self.equations.squashing:
            clamp = forward.clamp(self.name)
            return ZERO if clamp is None else if_known(clamp, 1, 0)
        if (fixed := self._fixed_values(name)) is None:
            return forward.given.weights_met[f"{self.name}.{name}"]
        return self.tape.given(f"{name} of {self.name}", fixed)

    def _fixed_values(self, given: float | str) -> Array | None:
        """Return a number or a parameter as one row, unless it is learned."""
        return self.equations.constants.get(given) if isinstance(given, str) else np.full((1, 1), given)

    def _number(self, value: float) -> Buffer:
        if value not in self._numbers:
            self._numbers[value] = self.tape.number(f"a number in {self.name}", value)
        return self._numbers[value]

    @cached_property
    def _position(self) -> Buffer:
        return self.tape.given(f"positions in {self.name}", np.arange(float(self.size))[None])
