"""The models of an optimiser and its schedule."""

import re
from typing import Annotated, Any

from pydantic import PlainValidator

from netspec.formulas.optimizers import OPTIMIZERS, needs
from netspec.spec.fields import (
    Flag,
    Maybe,
    NonNegative,
    Parameterised,
    Positive,
    Section,
    at_least,
    choice,
    read_choice,
    reject,
)
from netspec.spec.tree import Map
from netspec.words import NUMBER


def _read_period(value: Any) -> int | str:
    if isinstance(value, str) and (match := re.fullmatch(rf"({NUMBER.pattern}) ?%", value)):
        if not 0 < float(match[1]) <= 100:
            reject("a percentage of the stage is above 0% and at most 100%.")
        return f"{match[1]}%"
    return at_least(1)(value)


class Schedule(Section):
    """A rate that changes in steps."""

    every: Annotated[int | str, PlainValidator(_read_period)]
    """Updates between changes, or a percentage of the stage."""
    factor: Positive
    """Multiplies the rate at each change."""

    def period(self, updates: int) -> int:
        if isinstance(self.every, int):
            return self.every
        return max(1, round(float(self.every[:-1]) * updates / 100))


class Clip(Section):
    """A bound on the gradient, before the optimiser sees it. Give one key."""

    norm: Maybe[Positive] = None
    """The gradient of all the learning weights is scaled down to this length, if it is longer."""
    value: Maybe[Positive] = None
    """Each weight's gradient is cut off at plus or minus this."""

    def check(self) -> None:
        self.one_of("norm", "value")


class Optimizer(Parameterised):
    """How weights are updated. Each kind takes further numbers of its own."""

    kind: Annotated[str, choice("optimizer", OPTIMIZERS)]
    """The update rule."""
    rate: NonNegative
    """The learning rate; for `rprop`, the first step size."""
    schedule: Maybe[Schedule] = None
    """Changes the rate as the stage goes on."""
    clip: Maybe[Clip] = None
    """Bounds the gradient first."""
    count_frozen: Flag = False
    """For `bounded`: frozen weights' gradients count in the norm, as in Mesh."""
    variant: Annotated[str, choice("variant of rprop", OPTIMIZERS["rprop"].variants)] = "rprop+"
    """For `rprop`: which of the four."""

    @classmethod
    def keys(cls, source: Map) -> list[str]:
        kinds = [read_choice(source["kind"], "optimizer", OPTIMIZERS)] if "kind" in source else OPTIMIZERS
        return [*super().keys(source), *dict.fromkeys(name for kind in kinds for name in OPTIMIZERS[kind].parameters)]

    @staticmethod
    def unfit_keys(name: str) -> dict[str, str]:
        """Return the keys that only other kinds take, each with the reason."""
        kind = OPTIMIZERS[name]
        reasons = {
            "count_frozen": "norm" not in needs(kind.rule) and "uses no gradient norm",
            "variant": not kind.variants and "has no variants",
            "schedule": kind.adapts_rate and "adapts each weight's rate itself",
            **{
                key: key not in kind.parameters and "has no use for it"
                for other in OPTIMIZERS.values()
                for key in other.parameters
            },
        }
        return {key: f"{name} {reason}" for key, reason in reasons.items() if reason}

    def inapplicable(self) -> dict[str, str]:
        return self.unfit_keys(self.kind)

    def check(self) -> None:
        for name, value in self.parameters.items():
            _, low, high = OPTIMIZERS[self.kind].parameters[name]
            if not low <= value <= high:
                reject(f"{name} must be from {low:g} to {high:g}, not {value:g}.", self.place(name))

    @property
    def parameters(self) -> dict[str, float]:
        defaults = {name: float(parameter.default) for name, parameter in OPTIMIZERS[self.kind].parameters.items()}
        return defaults | self.__pydantic_extra__
