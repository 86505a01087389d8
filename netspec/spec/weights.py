"""The models of anything that is learned: how it starts, and the bounds that it stays within."""

import math
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from netspec.errors import InputError
from netspec.formulas.local_rules import BACKPROPAGATION, rule_formula, terms_of
from netspec.spec.fields import FilePath, Flag, Maybe, NonNegative, Number, Pair, Proportion, Section, read_word, reject
from netspec.spec.tree import Map, Text


def _read_rule(value: Any) -> str:
    if (text := read_word(value)) != BACKPROPAGATION:
        try:
            terms_of(rule_formula(text))
        except InputError as error:
            reject(error.faults[0].message)
    return text


LearningRule = Annotated[str, PlainValidator(_read_rule)]


class Init(Section):
    """How weights start. Give one key."""

    range: Maybe[NonNegative] = None
    """Uniform on the part of [-r, r] that is inside the bounds."""
    uniform: Maybe[Pair[Number]] = None
    """Uniform between two numbers."""
    normal: Maybe[Pair[Number]] = None
    """Normal, as [mean, sd]."""
    constant: Maybe[Number] = None
    """The same number for all."""
    values: Maybe[list[list[Number]]] = None
    """The weights themselves, a row per sending unit."""
    file: Maybe[FilePath] = None
    """A `.safetensors` file from a run, a Mesh `.weights` file, or a table of numbers with no header."""

    def check(self) -> None:
        self.one_of("range", "uniform", "normal", "constant", "values", "file")
        if self.uniform and self.uniform[0] > self.uniform[1]:
            reject("write the low end of `uniform` first.", self.place("uniform"))
        if self.normal and self.normal[1] < 0:
            reject("`normal` is [mean, sd], and an sd cannot be negative.", self.place("normal"))

    def reach(self, low: float, high: float) -> tuple[float, float] | None:
        """Return the lowest and highest weight that this can give within the bounds; a file's are not known yet."""
        if self.range is not None:
            inside = max(-self.range, low), min(self.range, high)
            return inside if inside[0] <= inside[1] else (-self.range, self.range)
        if self.normal:
            return (-math.inf, math.inf) if self.normal[1] else (self.normal[0], self.normal[0])
        if self.constant is not None:
            return self.constant, self.constant
        return self.uniform


class Density(Section):
    """A random sparse pattern."""

    density: Proportion
    """The share of weights that exist. Where `init` gives the weights, those that are not 0 are among them."""
    prune: Maybe[Flag] = None
    """True draws the pattern regardless of the weights that `init` gives, and sets the others to 0."""


class Weights(Section):
    """The settings of a bias, which a projection and a learned parameter have too."""

    init: Init = Field(default_factory=lambda: Init.model_validate(Map([("range", Text("0.1"))])))
    """How the weights start. By default, `{range: 0.1}`."""
    frozen: Flag = False
    """The weights never change, though error passes through them."""
    bounds: Maybe[Pair[Maybe[Number]]] = None
    """[low, high]; either may be null. Weights are clipped to them after each update."""
    rate_scale: Maybe[NonNegative] = None
    """Multiplies the optimiser's rate."""
    weight_decay: Maybe[Proportion] = None
    """Replaces the optimiser's decay."""
    rule: Maybe[LearningRule] = None
    """Replaces the stage's learning rule."""

    @property
    def sign_bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def limits(self) -> tuple[float, float]:
        """Return the bounds in force, with infinities for open ends."""
        low, high = self.bounds or (None, None)
        return self.sign_bounds[0] if low is None else low, self.sign_bounds[1] if high is None else high

    def check(self) -> None:
        low, high = self.limits
        if low < self.sign_bounds[0] or high > self.sign_bounds[1]:
            reject("bounds may only narrow a signed projection. Use `kind: full` to opt out.", self.place("bounds"))
        if low > high:
            reject(f"the low bound, {low:g}, is above the high bound, {high:g}.", self.place("bounds"))
        reach = self.init.reach(low, high)
        if reach and (reach[0] < low or reach[1] > high):
            reject(
                f"this init can give weights from {reach[0]:g} to {reach[1]:g}, outside the bounds "
                f"[{low:g}, {high:g}]. Use `uniform` with ends inside them.",
                self.place("init"),
            )
