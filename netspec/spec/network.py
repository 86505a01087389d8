"""The models of layers and projections."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from netspec.errors import InputError
from netspec.formulas.activations import ACTIVATIONS, ActivationFunction
from netspec.formulas.parser import FUNCTIONS, check_defined, parse_activation
from netspec.spec.fields import (
    Count,
    FilePath,
    Flag,
    Maybe,
    Model,
    NonNegative,
    Number,
    Pair,
    Parameterised,
    Positive,
    Proportion,
    Whole,
    Word,
    choice,
    read_choice,
    reject,
    word_or,
)
from netspec.spec.tree import Map, Text, place

BIAS = "bias"
NET_FIELDS = ("initial_net", "clamp_holds_net")  # of a layer that integrates its input
SIGN_BOUNDS = {"excitatory": (0.0, math.inf), "inhibitory": (-math.inf, 0.0)}


def projection_name(source: str, target: str) -> str:
    return f"{source} -> {target}"


def ends(name: str) -> tuple[str, str]:
    source, _, target = name.partition(" -> ")
    return source, target


class Activation(Parameterised):
    """How a layer turns net input into activation. Short form: the name alone."""

    kind: Maybe[Annotated[str, choice("activation", ACTIVATIONS)]] = None
    """A built-in function. `leaky_relu` and `elu` also take `alpha` (0.01 and 1)."""
    formula: Maybe[Word] = None
    """A formula in `x`, such as `x / (1 + abs(x))`. Other keys beside it are its parameters."""
    gain: Number = 1.0
    """Multiplies the net input first."""

    @classmethod
    def keys(cls, source: Map) -> list[str]:
        if "formula" in source:
            own = [key for key in source if key.isidentifier() and key != "x" and key not in FUNCTIONS]
        elif "kind" in source:
            own = list(ACTIVATIONS[read_choice(source["kind"], "activation", ACTIVATIONS)].parameters)
        else:
            own = []
        return [*super().keys(source), *own]

    def check(self) -> None:
        if self.one_of("kind", "formula") == "formula":
            try:
                check_defined(self.function, self.parameters)
            except InputError as error:
                reject(str(error), self.place("formula"))

    @property
    def function(self) -> ActivationFunction:
        if self.formula is not None:
            return parse_activation(str(self.formula), tuple(map(str, self.__pydantic_extra__)))
        return ACTIVATIONS[self.kind or "logistic"]

    @property
    def parameters(self) -> dict[str, float]:
        return {**self.function.parameters, **self.__pydantic_extra__}

    @property
    def named_parameters(self) -> dict[str, float]:
        """Return those that a spec can set. The numbers written in a formula are parameters too, but have no names."""
        return self.__pydantic_extra__ if self.formula else self.parameters

    @property
    def range(self) -> tuple[float, float]:
        return self.function.range(self.parameters)


class Init(Model):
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


class Density(Model):
    """A random sparse pattern."""

    density: Proportion
    """The share of weights that exist. Where `init` gives the weights, those that are not 0 are among them."""
    prune: Maybe[Flag] = None
    """True draws the pattern regardless of the weights that `init` gives, and sets the others to 0."""


class Weights(Model):
    """The settings of a bias, which a projection has too."""

    init: Init = Field(default_factory=lambda: Init.model_validate(Map([("range", Text("0.1"))])))
    """How the weights start. By default, `{range: 0.1}`."""
    frozen: Flag = False
    """The weights never change, though error passes through them."""
    bounds: Maybe[Pair[Maybe[Number]]] = None
    """[low, high]; either may be null. Weights are clipped to them after each update."""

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


class Projection(Weights):
    """Weights, or a copy, from one layer to another. Short form: the kind alone."""

    kind: Annotated[
        Literal["full", "excitatory", "inhibitory", "copy"],
        choice("kind of projection", ("full", "excitatory", "inhibitory", "copy")),
    ] = "full"
    """`excitatory` weights stay at or above 0 and `inhibitory` ones at or below it. A `copy` holds its source's
    previous tick.
    """
    pattern: Annotated[
        str | Density, word_or(("all", "one_to_one", "no_self"), Density.model_validate, "{density: p}")
    ] = "all"
    """Which weights exist. The rest stay 0."""
    delay: Whole = 0
    """0 reads the source on this tick, and 1 on the previous tick."""

    @property
    def sign_bounds(self) -> tuple[float, float]:
        return SIGN_BOUNDS.get(self.kind, (-math.inf, math.inf))

    def inapplicable(self) -> dict[str, str]:
        fields = [key for key in self.keys(Map()) if key != "kind" and self.kind == "copy"]
        return dict.fromkeys(fields, "a copy has no weights, and is always one tick late")

    def check(self) -> None:
        if self.delay > 1:
            reject("a delay is 0 or 1. For a longer one, read from a chain of copies.", self.place("delay"))
        super().check()


def _read_bias(value: Any) -> Any:
    if isinstance(value, Text) and value.lower() != "false":
        reject(f'expected true, false or a mapping, not "{value}".', place(value))
    return value if isinstance(value, Map | list) else None


class Layer(Model):
    """A group of units."""

    size: Count
    """The number of units. A copy may leave it out."""
    activation: Activation = Field(default_factory=lambda: Activation.model_validate(Map([("kind", Text("logistic"))])))
    """The activation function. By default, `logistic`."""
    flat_spot: NonNegative = 0.0
    """Added to the activation's slope when error is sent back."""
    bias: Annotated[Weights | None, BeforeValidator(_read_bias)] = None  # the defaults give one where it applies
    """Whether the layer has a bias (by default it does), or the bias's own settings."""
    initial: Maybe[Number] = None
    """The activation before the first tick. By default f(0); 0 for an input layer; its source's for a copy."""
    dt: Annotated[Positive, Field(le=1)] = 1.0
    """The share of the way that the layer moves on each tick."""
    integrate: Annotated[Literal["output", "input"], choice("way to integrate", ("output", "input"))] = "output"
    """Whether `dt` applies to the activation or to the net input."""
    initial_net: Maybe[Number] = None
    """Under `integrate: input`, the integrated net input before the first tick. By default, what gives `initial`."""
    clamp_holds_net: Maybe[Flag] = None
    """Under `integrate: input`, true stops the integration while a unit is clamped. By default it goes on."""
    level: Maybe[Word] = None
    """The level of representation, within which inhibition must stay. By default, the layer's own name."""

    @property
    def integrates_input(self) -> bool:
        return self.integrate == "input" and self.dt < 1

    def inapplicable(self) -> dict[str, str]:
        return {} if self.integrate == "input" else dict.fromkeys(NET_FIELDS, "it needs `integrate: input`")

    def check(self) -> None:
        if self.flat_spot and self.activation.function.couples_units:
            reject("a softmax has no single slope to add a flat spot to.", self.place("flat_spot"))
