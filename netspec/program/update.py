"""The weight update: an optimiser's rule, then patterns and bounds."""

from collections.abc import Mapping

from netspec.formulas.expression import ZERO, Expr, Symbol, parts, sqrt, where
from netspec.formulas.functions import clip, maximum
from netspec.formulas.optimizers import OPTIMIZERS, needs
from netspec.model.procedure import Descent, Gates, Learner, Learning
from netspec.program.forward import Given
from netspec.program.ops import Buffer


class Update:
    """`gradients` may hold frozen weights too, which then count in the norm."""

    def __init__(self, given: Given, learning: Learning, gradients: Mapping[str, Buffer], loss: Buffer) -> None:
        tape, descent = given.tape, learning.descent
        self.tape, self.weights, self._matrices = tape, given.weights, given.procedure.network.matrices
        self.rule, self._all_state = descent.rule, ("step", *OPTIMIZERS[descent.kind].state)
        self.rate, self.number = tape.buffer("the rate", (1, 1)), tape.buffer("the update's number", (1, 1))
        self._gates = [tape.buffer(f"whether the item {what}", (1, 1)) for what in Gates._fields if learning.gates]
        self.feeds = (self.rate, self.number, *self._gates)
        self.state: list[Buffer] = []
        self.restored: list[Buffer] = []  # the weights that gates put back
        self._masks = {
            name: tape.given(f"weights left in {name}", mask) for name, mask in given.masks.items() if name in gradients
        }
        self._gradients = {name: self._masked(name, gradient) for name, gradient in gradients.items()}
        if descent.clip_norm or descent.clip_value:
            self._gradients = self._clipped(descent, [learner.matrix for learner in learning.learners])
        self.state_names, shared = self._least_state(descent)
        shared |= {"rate": self.rate, "update": self.number}
        if "norm" in needs(self.rule):
            shared["norm"] = self._norm(self._gradients)
        previous_loss = tape.buffer("the previous loss", (1, 1))
        for learner in learning.learners:
            self._change(learner, shared | {"loss": loss, "previous_loss": previous_loss})
        if "previous_loss" in needs(self.rule):
            self.state.append(tape.assign(previous_loss, self._gated(previous_loss, loss)))

    def _least_state(self, optimizer: Descent) -> tuple[list[str], dict[str, Expr]]:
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
        return where(self._masks[name] > 0, value, 0) if name in self._masks else value

    def _clipped(self, descent: Descent, learning: list[str]) -> dict[str, Expr]:
        limit = self.tape.number("the gradient's bound", descent.clip_norm or descent.clip_value or 0)
        if descent.clip_value:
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

    def _change(self, learner: Learner, shared: dict[str, Expr]) -> None:
        name = learner.matrix
        tape, w, matrix = self.tape, self.weights[name], self._matrices[name]
        state = {key: tape.buffer(f"{key} of {name}", matrix.shape) for key in self.state_names}
        self.state += state.values()
        known = {"w": w, "g": self._gradients[name], **state, **shared}
        if learner.rate_scale is not None:
            known["rate"] = self.rate * tape.number(f"rate scale of {name}", learner.rate_scale)
        if learner.weight_decay is not None:
            known["weight_decay"] = tape.number(f"weight decay of {name}", learner.weight_decay)
        unread = dict.fromkeys(self._all_state, ZERO)  # state that the rule, with these parameters, never looks at
        new = self.rule(**{key: (unread | known)[key] for key in needs(self.rule)})
        moved = w + new["step"]
        if matrix.is_bounded:
            low, high = (tape.number(f"bound of {name}", limit) for limit in matrix.limits)
            moved, new["step"] = clip(moved, low, high), clip(new["step"], low - w, high - w)
        results = {w: self._masked(name, moved)} | {state[key]: self._masked(name, new[key]) for key in state}
        # All the results are worked out from the old state before any of it is overwritten.
        staged = {
            out: tape.assign(tape.buffer(f"next {out.name}", out.shape), self._gated(out, value))
            for out, value in results.items()
        }
        for out, value in staged.items():
            tape.assign(out, value)

    def _gated(self, old: Buffer, new: Expr) -> Expr:
        if not self._gates:
            return new
        (teaches, restores), first = self._gates, ZERO
        if old.name in self.weights:
            first = self.tape.given(restored_name(old.name), self.tape.contents.values[old.name])
            self.restored.append(first)
        return where(restores > 0, first, where(teaches > 0, new, old))


def restored_name(matrix: str) -> str:
    return f"{matrix}, as it is restored"
