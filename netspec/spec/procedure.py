"""The models of stages and tests: what is presented to a network, and what is learned or measured."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field, PlainValidator, TypeAdapter

from netspec.arrays import Array
from netspec.errors import InputError
from netspec.formulas.losses import LOSSES
from netspec.formulas.measures import ERROR, LOSS
from netspec.formulas.parser import Reference, parse_formula
from netspec.spec.data import Binding, FromColumn, whole_or_column
from netspec.spec.fields import (
    ByName,
    ByWord,
    Count,
    Flag,
    Maybe,
    Model,
    NonNegative,
    Number,
    OneOrMore,
    Positive,
    Proportion,
    Whole,
    Word,
    at_least,
    choice,
    number_or_formula,
    reject,
    word_or,
)
from netspec.spec.measure import Measure
from netspec.spec.optimizer import Optimizer
from netspec.spec.shorthands import is_single_loss
from netspec.spec.tree import Map

START = "start"


Ticks = Annotated[int | FromColumn, PlainValidator(whole_or_column(1))]
Grace = Annotated[int | FromColumn, PlainValidator(whole_or_column(0))]


def _read_scale(value: Any) -> float | str:
    scale = number_or_formula(value)
    if isinstance(scale, float) and scale < 0:
        reject(f"must be at least 0, not {value}.")
    return scale


class Loss(Model):
    """How a layer's error is scored. Short form: the kind alone."""

    kind: Maybe[Annotated[str, choice("loss", LOSSES)]] = None  # the layer's activation decides
    """By default `cross_entropy`, or `divergence` on a softmax layer."""
    scale: Annotated[float | str, PlainValidator(_read_scale)] = 1.0
    """Multiplies the loss and its gradient: a number, or a formula in numeric columns, `tick`, `event` and `ticks`."""


_LOSS_BY_LAYER = TypeAdapter(ByWord[Loss], config=ConfigDict(defer_build=True))


def _read_losses(value: Any) -> Loss | dict[str, Loss]:
    single = isinstance(value, Map) and is_single_loss(value)
    return Loss.model_validate(value) if single else _LOSS_BY_LAYER.validate_python(value)


class Damage(Model):
    """One kind of damage. In a test, several values are several severities."""

    remove: OneOrMore[Proportion] = Field(default_factory=list)
    """The share of a projection's weights, or of a layer's units, to remove."""
    noise: OneOrMore[NonNegative] = Field(default_factory=list)
    """The sd of noise to add to the weights (for a layer, to all that enter it)."""
    scale: OneOrMore[Number] = Field(default_factory=list)
    """A factor on the weights (for a layer, on all that enter it)."""
    units: OneOrMore[Whole] = Field(default_factory=list)
    """The numbers, from 0, of a layer's units to remove. The severity is how many they are."""

    def check(self) -> None:
        if not self.severities:
            reject("the list of severities is empty.")

    @property
    def kind(self) -> str:
        return self.one_of("remove", "noise", "scale", "units")

    @property
    def severities(self) -> list[float]:
        return [float(len(set(self.units)))] if self.units else getattr(self, self.kind)


class Presentation(Model):
    """How a table's items are put to the network. A test takes what it leaves out from the stage it follows."""

    data: Word
    """The table of items."""
    inputs: ByWord[Binding]
    """The layers to clamp, each with its binding."""
    targets: ByWord[Binding] = Field(default_factory=dict)
    """The layers to score, each with its binding."""
    loss: Annotated[Loss | dict[str, Loss], PlainValidator(_read_losses)] = Field(default_factory=dict)
    """One loss, or one for each target layer."""
    zero_error_radius: NonNegative = 0.0
    """A unit closer than this to its target has no error."""
    target_radius: NonNegative = 0.0
    """A unit aims only to come this close to its target."""
    ticks: Ticks = 1
    """How many ticks each event lasts."""
    grace: Grace = 0
    """How many ticks at the start of each event carry no error."""
    reset: Flag = True
    """If false, the items are one stream, and state carries over from each to the next."""
    noise: ByWord[NonNegative] = Field(default_factory=dict)
    """The sd of noise on a layer's net input (or on an input layer), on `layer.net`, `layer.y` or a projection."""
    lesion: ByWord[Damage] = Field(default_factory=dict)
    """Projections or layers, each with its damage. A stage's damage lasts; a test damages a copy."""

    def loss_of(self, layer: str) -> Loss | None:
        return self.loss if isinstance(self.loss, Loss) else self.loss.get(layer)

    @property
    def scored_layers(self) -> list[str]:
        """Return the layers whose loss is computed."""
        return list(self.targets)

    @property
    def references(self) -> list[Reference]:
        """Return the layers, variables and columns that measures read."""
        return []


class Stage(Presentation):
    """A stretch of training. Give `updates` or `passes`."""

    targets: ByWord[Binding]
    """The layers to score, each with its binding."""
    force: OneOrMore[Word] = Field(default_factory=list)
    """Target layers whose readers see the target, and send no error back."""
    penalties: ByWord[Word] = Field(default_factory=dict)
    """Formulas to add to the loss: for a layer, in its variables; for a projection, in `w`."""
    bptt: Annotated[int | Literal["full"], word_or(("full",), at_least(0), "a number of ticks")] = "full"
    """How many ticks back each tick's error travels. Required if the stage runs a copy."""
    freeze: OneOrMore[Word] = Field(default_factory=list)
    """Projections, or layers for all that enters them, that do not learn in this stage."""
    updates: Maybe[Count] = None
    """How many updates to make."""
    passes: Maybe[Positive] = None
    """How many times to go through the table."""
    batch: Annotated[int | Literal["all"], word_or(("all",), at_least(1), "a number of items")] = "all"
    """Items per update."""
    order: Annotated[Literal["permuted", "ordered", "sampled"], choice("order", ("permuted", "ordered", "sampled"))] = (
        "permuted"
    )
    """The order of items: shuffled anew on each pass, as in the table, or drawn with replacement."""
    frequency: Maybe[Word] = None
    """A column with each item's count of repeats or, under `sampled`, its weight."""
    optimizer: Optimizer
    """How weights are updated."""
    stop_below: Maybe[Positive] = None
    """Ends the stage once the loss summed over a whole pass is below this, with the weights that met it."""

    def check(self) -> None:
        self.one_of("updates", "passes")
        if not self.targets:
            reject("a stage needs at least one target.", self.place("targets"))
        if not self.reset and not (self.gives("order") and self.gives("batch")):
            reject("under `reset: false` the items are one stream, so write `order` and `batch`.", self.place("reset"))
        for damage in self.lesion.values():
            if len(damage.severities) > 1:
                reject("a stage's damage lasts, so it has one severity. A test can take several.", damage.place())


class Test(Presentation):
    """Items put to the network without learning. Timing, `reset`, `loss` and radii default to those of the stage it
    follows.
    """

    __test__ = False  # not pytest's
    after: Maybe[Word] = None
    """The stage to follow, or `start`. By default, the last."""
    every: Maybe[Count] = None
    """Runs every so many updates, and at the end: in all stages, or in the one named by `after`."""
    updates: OneOrMore[Count] = Field(default_factory=list)
    """Runs after these numbers of updates, in the same stages as `every` would, and at the end."""
    stop_when: Maybe[Word] = None
    """A condition on the means of this test's measures, such as `correct >= 0.95`. It ends the stage once it holds."""
    repeats: Count = 1
    """How many times to run, each with its own lesions and noise."""
    measures: ByName[Measure]
    """What to record, by name."""

    def check(self) -> None:
        if not self.measures:
            reject("a test needs at least one measure.", self.place("measures"))
        if self.runs_during_training and self.after == START:
            key = self.timing_key
            reject(f"`{key}` counts a stage's updates, and there are none at the start.", self.place(key))
        if self.stop_when is not None:
            self._check_criterion(str(self.stop_when))
        if len({len(damage.severities) for damage in self.lesion.values()} - {1}) > 1:
            reject("lists of severities go in step, so they must be equally long.", self.place("lesion"))

    def _check_criterion(self, text: str) -> None:
        if not self.runs_during_training:
            reject("`stop_when` needs `every` or `updates`, to say when it is checked.", self.place("stop_when"))
        try:
            parse_formula(text).check(list(self.measures))
        except InputError as error:
            reject(error.faults[0].message.replace("no variable", "no measure"), self.place("stop_when"))
        if not parse_formula(text).is_condition:
            reject("`stop_when` is a comparison, such as `correct >= 0.95`.", self.place("stop_when"))

    @property
    def runs_during_training(self) -> bool:
        return bool(self.every or self.updates)

    @property
    def timing_key(self) -> str:
        return "every" if self.every else "updates"

    def next_due(self, update: int) -> float:
        """Return after how many updates the test next runs, if the stage goes on so long."""
        listed = min((later for later in self.updates if later > update), default=math.inf)
        return min(listed, (update // self.every + 1) * self.every) if self.every else listed

    @property
    def scored_layers(self) -> list[str]:
        measured = {reference.layer for reference in self.references if reference.lookup == LOSS}
        return [layer for layer in self.targets if layer in measured or self.reads_error]

    @property
    def references(self) -> list[Reference]:
        return list(dict.fromkeys(reference for measure in self.measures.values() for reference in measure.references))

    @property
    def reads_error(self) -> bool:
        return any(reference.lookup == ERROR for reference in self.references)

    @property
    def severities(self) -> list[float]:
        """Return the values of the label `severity`: the first list among the lesions."""
        return max((damage.severities for damage in self.lesion.values()), key=len, default=[])

    def schedule(self, updates: int) -> Array:
        """Return after how many of a stage's updates the test runs. The end of the stage is always one."""
        along_the_way = np.arange(self.every, updates, self.every) if self.every else np.zeros(0, int)
        return np.union1d(along_the_way, [*(listed for listed in self.updates if listed < updates), updates])

    def following(self, stage: Stage | None) -> "Test":
        """Return this test with the settings that it takes from a stage."""
        if stage is None:
            return self
        inherited = {key: getattr(stage, key) for key in INHERITED if not self.gives(key)}
        losses = {}
        for layer in self.targets:
            own, staged = self.loss_of(layer), stage.loss_of(layer)
            if staged and isinstance(staged.scale, str):  # it weights the stage's own items, and says nothing of these
                staged = staged.model_copy(update={"scale": 1.0})
            if own and staged and own.kind is None:  # only its scale is the test's own
                own = own.model_copy(update={"kind": staged.kind})
            if loss := own or staged:
                losses[layer] = loss
        return self.model_copy(update=inherited | {"loss": losses})


INHERITED = ("ticks", "grace", "reset", "zero_error_radius", "target_radius")
