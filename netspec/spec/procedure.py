"""The models of stages and tests: what is presented to a network, and what is learned or measured."""

import re
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, PlainValidator, TypeAdapter

from netspec.formulas.losses import LOSSES
from netspec.formulas.optimizers import OPTIMIZERS, Rule, needs
from netspec.spec.data import Binding
from netspec.spec.fields import (
    NUMBER,
    ByName,
    ByWord,
    Count,
    Flag,
    Maybe,
    Model,
    NonNegative,
    Number,
    OneOrMore,
    Parameterised,
    Positive,
    Proportion,
    Word,
    at_least,
    choice,
    read_choice,
    reject,
    word_or,
)
from netspec.spec.shorthands import is_single_loss
from netspec.spec.tree import Map

START = "start"


class FromColumn(Model):
    column: Word


def _whole_or_column(least: int) -> Any:
    return lambda value: FromColumn.model_validate(value) if isinstance(value, Map) else at_least(least)(value)


Ticks = Annotated[int | FromColumn, PlainValidator(_whole_or_column(1))]
Grace = Annotated[int | FromColumn, PlainValidator(_whole_or_column(0))]


class Loss(Model):
    kind: Maybe[Annotated[str, choice("loss", LOSSES)]] = None  # the layer's activation decides
    scale: NonNegative = 1.0


_LOSS_BY_LAYER = TypeAdapter(ByWord[Loss], config=ConfigDict(defer_build=True))


def _read_losses(value: Any) -> Loss | dict[str, Loss]:
    single = isinstance(value, Map) and is_single_loss(value)
    return Loss.model_validate(value) if single else _LOSS_BY_LAYER.validate_python(value)


class Damage(Model):
    """One kind of damage. In a test, several values are several severities."""

    remove: OneOrMore[Proportion] = Field(default_factory=list)
    noise: OneOrMore[NonNegative] = Field(default_factory=list)
    scale: OneOrMore[Number] = Field(default_factory=list)

    def check(self) -> None:
        if not self.severities:
            reject("the list of severities is empty.")

    @property
    def kind(self) -> str:
        return self.one_of("remove", "noise", "scale")

    @property
    def severities(self) -> list[float]:
        return getattr(self, self.kind)


def _read_period(value: Any) -> int | str:
    if isinstance(value, str) and (match := re.fullmatch(rf"({NUMBER.pattern}) ?%", value)):
        if not 0 < float(match[1]) <= 100:
            reject("a percentage of the stage is above 0% and at most 100%.")
        return f"{match[1]}%"
    return at_least(1)(value)


class Schedule(Model):
    every: Annotated[int | str, PlainValidator(_read_period)]
    factor: Positive

    def period(self, updates: int) -> int:
        if isinstance(self.every, int):
            return self.every
        return max(1, round(float(self.every[:-1]) * updates / 100))


class Optimizer(Parameterised):
    kind: Annotated[str, choice("optimizer", OPTIMIZERS)]
    rate: NonNegative
    schedule: Maybe[Schedule] = None
    count_frozen: Flag = False
    variant: Annotated[str, choice("variant of rprop", OPTIMIZERS["rprop"].variants)] = "rprop+"

    @classmethod
    def keys(cls, source: Map) -> list[str]:
        kinds = [read_choice(source["kind"], "optimizer", OPTIMIZERS)] if "kind" in source else OPTIMIZERS
        return [*super().keys(source), *dict.fromkeys(name for kind in kinds for name in OPTIMIZERS[kind].parameters)]

    def inapplicable(self) -> dict[str, str]:
        kind = OPTIMIZERS[self.kind]
        reasons = {
            "count_frozen": "norm" not in needs(self.rule) and "uses no gradient norm",
            "variant": not kind.variants and "has no variants",
            "schedule": kind.adapts_rate and "adapts each weight's rate itself",
        }
        return {key: f"{self.kind} {reason}" for key, reason in reasons.items() if reason}

    @property
    def rule(self) -> Rule:
        return OPTIMIZERS[self.kind].variants.get(self.variant, OPTIMIZERS[self.kind].rule)

    def check(self) -> None:
        for name, value in self.parameters.items():
            _, low, high = OPTIMIZERS[self.kind].parameters[name]
            if not low <= value <= high:
                reject(f"{name} must be from {low:g} to {high:g}, not {value:g}.", self.place(name))

    @property
    def parameters(self) -> dict[str, float]:
        defaults = {name: float(parameter.default) for name, parameter in OPTIMIZERS[self.kind].parameters.items()}
        return defaults | self.__pydantic_extra__


class Presentation(Model):
    """How a table's items are put to the network. A test takes what it leaves out from the stage it follows."""

    data: Word
    inputs: ByWord[Binding]
    targets: ByWord[Binding] = Field(default_factory=dict)
    loss: Annotated[Loss | dict[str, Loss], PlainValidator(_read_losses)] = Field(default_factory=dict)
    zero_error_radius: NonNegative = 0.0
    target_radius: NonNegative = 0.0
    ticks: Ticks = 1
    grace: Grace = 0
    reset: Flag = True
    noise: ByWord[NonNegative] = Field(default_factory=dict)
    lesion: ByWord[Damage] = Field(default_factory=dict)

    def loss_of(self, layer: str) -> Loss | None:
        return self.loss if isinstance(self.loss, Loss) else self.loss.get(layer)

    @property
    def scored_layers(self) -> list[str]:
        """Return the layers whose loss is computed."""
        return list(self.targets)


class Stage(Presentation):
    targets: ByWord[Binding]
    force: OneOrMore[Word] = Field(default_factory=list)
    bptt: Annotated[int | Literal["full"], word_or(("full",), at_least(0), "a number of ticks")] = "full"
    freeze: OneOrMore[Word] = Field(default_factory=list)
    updates: Maybe[Count] = None
    passes: Maybe[Positive] = None
    batch: Annotated[int | Literal["all"], word_or(("all",), at_least(1), "a number of items")] = "all"
    order: Annotated[Literal["permuted", "ordered", "sampled"], choice("order", ("permuted", "ordered", "sampled"))] = (
        "permuted"
    )
    frequency: Maybe[Word] = None
    optimizer: Optimizer
    stop_below: Maybe[Positive] = None

    def check(self) -> None:
        self.one_of("updates", "passes")
        if not self.targets:
            reject("a stage needs at least one target.", self.place("targets"))
        if not self.reset and not (self.gives("order") and self.gives("batch")):
            reject("under `reset: false` the items are one stream, so write `order` and `batch`.", self.place("reset"))
        for damage in self.lesion.values():
            if len(damage.severities) > 1:
                reject("a stage's damage lasts, so it has one severity. A test can take several.", damage.place())


def _read_window(value: Any) -> tuple[int, int]:
    ends = value if isinstance(value, list) else [value, value]
    if len(ends) != 2 or (window := (at_least(1)(ends[0]), at_least(1)(ends[1])))[0] > window[1]:
        reject("a window is [first, last], in ticks from 1.")
    return window


# Each kind of measure, with the keys that only it takes.
MEASURE_OPTIONS = {
    "activation": (),
    "mean": (),
    "change": ("per",),
    "error": (),
    "similarity": (),
    "correct": ("metric", "among"),
    "surprisal": (),
    "entropy": (),
    "settle": ("below",),
}
MEASURES_OF_TARGETS = ("error", "similarity", "correct", "surprisal")


class Measure(Model):
    kind: Annotated[str, choice("kind of measure", MEASURE_OPTIONS)]
    layer: Word
    at: Annotated[str | tuple[int, int], word_or(("every", "last", "mean"), _read_window, "[first, last]")] = "every"
    pool: Annotated[Literal["mean", "max", "min"], choice("way to pool", ("mean", "max", "min"))] = "mean"
    event: Maybe[Annotated[int | str | FromColumn, word_or(("last",), _whole_or_column(1), "a number")]] = None
    average_by: Maybe[Word] = None
    per: Annotated[Literal["tick", "event"], choice("period", ("tick", "event"))] = "tick"
    metric: Annotated[Literal["cosine", "euclidean"], choice("metric", ("cosine", "euclidean"))] = "cosine"
    among: Maybe[Word] = None
    below: Maybe[Positive] = None

    def inapplicable(self) -> dict[str, str]:
        reasons = {
            option: f"only a measure of kind {kind} takes it"
            for kind, options in MEASURE_OPTIONS.items()
            for option in options
            if option not in MEASURE_OPTIONS[self.kind]
        }
        if self.kind == "settle":
            reasons["at"] = "settle gives one value per item, or per item's `event`"
        if not isinstance(self.at, tuple):
            reasons["pool"] = "it needs a window, such as `at: [2, 12]`"
        return reasons

    def check(self) -> None:
        if self.kind == "settle" and self.below is None:
            reject('settle needs "below": the movement under which the layer counts as settled.')


class Test(Presentation):
    __test__ = False  # not pytest's
    after: Maybe[Word] = None
    every: Maybe[Count] = None
    repeats: Count = 1
    measures: ByName[Measure]

    def check(self) -> None:
        if not self.measures:
            reject("a test needs at least one measure.", self.place("measures"))
        if self.every and self.after == START:
            reject("`every` counts a stage's updates, and there are none at the start.", self.place("every"))
        if len({len(damage.severities) for damage in self.lesion.values()} - {1}) > 1:
            reject("lists of severities go in step, so they must be equally long.", self.place("lesion"))

    @property
    def scored_layers(self) -> list[str]:
        measured = {measure.layer for measure in self.measures.values() if measure.kind == "error"}
        return [layer for layer in self.targets if layer in measured]

    @property
    def severities(self) -> list[float]:
        """Return the values of the label `severity`: the first list among the lesions."""
        return max((damage.severities for damage in self.lesion.values()), key=len, default=[])

    def following(self, stage: Stage | None) -> "Test":
        """Return this test with the settings that it takes from a stage."""
        if stage is None:
            return self
        inherited = {key: getattr(stage, key) for key in INHERITED if not self.gives(key)}
        losses = {layer: loss for layer in self.targets if (loss := self.loss_of(layer) or stage.loss_of(layer))}
        return self.model_copy(update=inherited | {"loss": losses})


INHERITED = ("ticks", "grace", "reset", "zero_error_radius", "target_radius")
