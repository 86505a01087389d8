"""The models of layers and projections."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator

from netspec.errors import InputError
from netspec.formulas.activations import (
    ACTIVATIONS,
    ActivationFunction,
    activation_function,
    check_defined,
)
from netspec.formulas.parser import FUNCTIONS
from netspec.spec.data import Binding
from netspec.spec.fields import (
    ByName,
    Count,
    Flag,
    Maybe,
    NonNegative,
    Number,
    OneOrMore,
    Parameterised,
    Positive,
    Section,
    Whole,
    Word,
    choice,
    number_or_formula,
    read_choice,
    reject,
    word_or,
)
from netspec.spec.tree import Map, Text, place
from netspec.spec.unit import Parameter, Unit, name_or_unit
from netspec.spec.weights import Density, Weights

NET_FIELDS = ("initial_net", "clamp_holds_net")  # of a layer that integrates its input
SHORT_FORM_FIELDS = ("activation", "flat_spot", "dt", "integrate", *NET_FIELDS)  # which `unit` replaces
OWNERS_FIELDS = ("pattern", *Weights.keys(Map()))  # of a projection that has weights of its own
SIGN_BOUNDS = {"excitatory": (0.0, math.inf), "inhibitory": (-math.inf, 0.0)}


def projection_name(source: str, target: str) -> str:
    return f"{source} -> {target}"


def ends(name: str) -> tuple[str, str]:
    """Return the two layers that a projection joins."""
    source, _, target = name.partition(" -> ")
    return source.partition(".")[0], target.partition(".")[0]


def ports(name: str) -> tuple[str | None, str | None]:
    """Return the variable that a projection sends and the net that it ends on, where its name gives them."""
    sent, net = (end.partition(".")[2] if "." in end else None for end in name.split(" -> "))
    return sent, net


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
            taken = {"x", *(name for name, _ in FUNCTIONS)}
            own = [key for key in source if key.isidentifier() and key not in taken]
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
        return activation_function(self.kind, self.formula, self.__pydantic_extra__)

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


class Links(Section):
    """Fixed weights from a table. Each row joins the units of one end to those of the other, and rows add up."""

    data: Word
    """The table."""
    from_: Binding = Field(alias="from")
    """The sending units: a column of their numbers or, with a `code`, of words; or any binding of one vector."""
    to: Binding
    """The receiving units, in the same way."""
    weight: Annotated[float | str, PlainValidator(number_or_formula)] = 1.0
    """A number, or a formula in the table's numeric columns."""

    def check(self) -> None:
        for end in (self.from_, self.to):
            for key in (key for key in ("layer", "ahead", "only_active", "during", "where") if getattr(end, key)):
                reject(f"an end of a link takes no `{key}`.", end.place(key))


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
    tied: Maybe[Word] = None
    """Another projection, whose weights this one uses, transposed."""
    shared: Maybe[Word] = None
    """Another projection, whose weights this one uses as they are."""
    links: OneOrMore[Links] = Field(default_factory=list)
    """Fixed weights from tables, which cost time and memory only where they are not 0. Several add up."""

    @property
    def owner(self) -> str | None:
        return self.tied or self.shared

    @property
    def sign_bounds(self) -> tuple[float, float]:
        return SIGN_BOUNDS.get(self.kind, (-math.inf, math.inf))

    def inapplicable(self) -> dict[str, str]:
        if self.owner and self.kind != "copy":
            return dict.fromkeys((*OWNERS_FIELDS, "links"), f'the weights belong to "{self.owner}"')
        if self.links and self.kind != "copy":
            return dict.fromkeys(OWNERS_FIELDS, "`links` gives the weights, and they are fixed")
        fields = [key for key in self.keys(Map()) if key != "kind" and self.kind == "copy"]
        return dict.fromkeys(fields, "a copy has no weights, and is always one tick late")

    def check(self) -> None:
        if self.owner:
            self.one_of("tied", "shared")
        if self.delay > 1:
            reject("a delay is 0 or 1. For a longer one, read from a chain of copies.", self.place("delay"))
        super().check()


def _read_bias(value: Any) -> Any:
    if isinstance(value, Text) and value.lower() != "false":
        reject(f'expected true, false or a mapping, not "{value}".', place(value))
    return value if isinstance(value, Map | list) else None


class Layer(Section):
    """A group of units."""

    size: Count
    """The number of units. A copy may leave it out."""
    activation: Activation = Field(default_factory=lambda: Activation.model_validate(Map([("kind", Text("logistic"))])))
    """The activation function. By default, `logistic`."""
    unit: Maybe[Annotated[str | Unit, PlainValidator(name_or_unit)]] = None
    """A kind of unit, by name or written out. It takes the place of `activation`, `flat_spot`, `dt` and `integrate`."""
    parameters: ByName[Parameter] = Field(default_factory=dict)
    """This layer's own values for its unit's parameters."""
    flat_spot: NonNegative = 0.0
    """Added to the activation's slope when error is sent back."""
    bias: Annotated[Weights | None, BeforeValidator(_read_bias)] = None  # the defaults give one where it applies
    """Whether the layer has a bias (by default it does), or the bias's own settings."""
    initial: Maybe[Number] = None
    """The activation before the first tick. By default f(0); 0 for an input or a `unit`; a copy's source's."""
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
        if self.unit is not None:
            return dict.fromkeys(SHORT_FORM_FIELDS, "`unit` takes its place")
        unfit = () if self.integrate == "input" else NET_FIELDS
        return {"parameters": "it needs a `unit`", **dict.fromkeys(unfit, "it needs `integrate: input`")}

    @property
    def short_form(self) -> str:
        """Return the kind of unit, among the library's short forms, that the keys other than `unit` describe."""
        if self.integrates_input:
            return "integrates_input_unless_clamped" if self.clamp_holds_net else "integrates_input"
        return "integrates_output" if self.dt < 1 else "instant"

    def check(self) -> None:
        if self.flat_spot and self.activation.function.couples_units:
            reject("a softmax has no single slope to add a flat spot to.", self.place("flat_spot"))
