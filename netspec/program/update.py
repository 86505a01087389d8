"""The weight update: an optimiser's rule, then patterns and bounds."""

import math
from collections.abc import Mapping, Sequence

from netspec.formulas.expression import ZERO, Expr, Symbol, parts, sqrt, where
from netspec.formulas.functions import clip, maximum
from netspec.formulas.optimizers import OPTIMIZERS, needs
from netspec.program.forward import ForwardPass
from netspec.program.ops import Buffer
from netspec.spec.links import Link
from netspec.spec.optimizer import Clip, Optimizer


class Update:
    """`gradients` may hold frozen weights too, which then count in the norm."""

    def __init__(
        self,
        forward: ForwardPass,
        optimizer: Optimizer,
        learning: Sequence[Link],
        gradients: Mapping[str, Buffer],
        loss: Buffer,
    ) -> None:
        self.tape, self.weights = forward.tape, forward.weights
        self.rule, self._all_state = optimizer.rule, ("step", *OPTIMIZERS[optimizer.kind].state)
        self.rate, self.number = self.tape.buffer("the rate", (1, 1)), self.tape.buffer("the update's number", (1, 1))
        self.state: list[Buffer] = []
        self._present = {
            name: self.tape.given(f"weights left in {name}", present)
            for name, present in forward.connections.present.items()
            if name in gradients
        }
        self._gradients = {name: self._masked(name, gradient) for name, gradient in gradients.items()}
        if optimizer.clip:
            self._gradients = self._clipped(optimizer.clip, [link.name for link in learning])
        self.state_names, shared = self._least_state(optimizer)
        shared |= {"rate": self.rate, "update": self.number}
        if "norm" in needs(self.rule):
            shared["norm"] = self._norm(self._gradients)
        previous_loss = self.tape.buffer("the previous loss", (1, 1))
        for link in learning:
            self._change(link, shared | {"loss": loss, "previous_loss": previous_loss})
        if "previous_loss" in needs(self.rule):
            self.state.append(self.tape.assign(previous_loss, loss))

    def _least_state(self, optimizer: Optimizer) -> tuple[list[str], dict[str, Expr]]:
        """Return the state that the rule reads, and its parameters.

        State costs trips to memory. So parameters of 0 are written into the formula if that leaves some unread, as a
        momentum of 0 does the last step.
        """

        def state_read(parameters: dict[str, Expr]) -> list[str]:
            given = {name: parameters.get(name, Symbol(name)) for name in needs(self.rule)}
            read = {part for new in self.rule(**given).values() for part in parts(new)}
            return [name for name in self._all_state if given.get(name) in read]

        numbers: dict[str, Expr] = {name: self.tape.number(name, value) for name, value in optimizer.parameters.items()}
        with_zeros = numbers | {name: ZERO for name, value in optimizer.parameters.items() if value == 0}
        return min(((state_read(known), known) for known in (numbers, with_zeros)), key=lambda pair: len(pair[0]))

    def _masked(self, name: str, value: Expr) -> Expr:
        return where(self._present[name] > 0, value, 0) if name in self._present else value

    def _clipped(self, bound: Clip, learning: list[str]) -> dict[str, Expr]:
        limit = self.tape.number("the gradient's bound", bound.norm or bound.value or 0)
        if bound.value:
            return {name: clip(g, -limit, limit) for name, g in self._gradients.items()}
        norm = self._norm({name: self._gradients[name] for name in learning})
        factor = self.tape.map("the gradient's factor", limit / maximum(norm, limit))
        return {name: g * factor for name, g in self._gradients.items()}

    def _norm(self, gradients: Mapping[str, Expr]) -> Buffer:
        squares = [
            self.tape.reduce("sum of squares", self.tape.map("squares", g * g, self.weights[name].shape), (1, 1))
            for name, g in gradients.items()
        ]
        return self.tape.map("norm", sqrt(sum(squares, ZERO)))

    def _change(self, link: Link, shared: dict[str, Expr]) -> None:
        tape, w = self.tape, self.weights[link.name]
        state = {key: tape.buffer(f"{key} of {link.name}", link.shape) for key in self.state_names}
        self.state += state.values()
        known = {"w": w, "g": self._gradients[link.name], **state, **shared}
        if link.weights.rate_scale is not None:
            known["rate"] = self.rate * tape.number(f"rate scale of {link.name}", link.weights.rate_scale)
        if link.weights.weight_decay is not None:
            known["weight_decay"] = tape.number(f"weight decay of {link.name}", link.weights.weight_decay)
        unread = dict.fromkeys(self._all_state, ZERO)  # state that the rule, with these parameters, never looks at
        new = self.rule(**{name: (unread | known)[name] for name in needs(self.rule)})
        moved = w + new["step"]
        if any(map(math.isfinite, link.weights.limits)):
            low, high = (tape.number(f"bound of {link.name}", limit) for limit in link.weights.limits)
            moved, new["step"] = clip(moved, low, high), clip(new["step"], low - w, high - w)
        results = {w: self._masked(link.name, moved)} | {state[key]: self._masked(link.name, new[key]) for key in state}
        # All the results are worked out from the old state before any of it is overwritten.
        staged = {out: tape.assign(tape.buffer(f"next {out.name}", out.shape), value) for out, value in results.items()}
        for out, value in staged.items():
            tape.assign(out, value)
