"""The models of stages and tests: what is presented to a network, and what is learned or measured."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field, PlainValidator, TypeAdapter

from netspec.arrays import Array
from netspec.errors import InputError
from netspec.formulas.losses import LOSSES
from netspec.formulas.measures import ERROR, LOSS
from netspec.formulas.parser import Reference, parse_formula
from netspec.spec.data import Binding, FromColumn, Match, Where, whole_or_column
from netspec.spec.fields import (
    ByName,
    ByWord,
    Count,
    Flag,
    Maybe,
    NonNegative,
    Number,
    OneOrMore,
    Positive,
    Proportion,
    Section,
    Word,
    at_least,
    choice,
    number_or_formula,
    read_word,
    reject,
    word_or,
)
from netspec.spec.measure import Measure
from netspec.spec.optimizer import Optimizer
from netspec.spec.shorthands import is_single_loss
from netspec.spec.tree import Map, Text
from netspec.spec.weights import LearningRule
from netspec.words import NUMBER

START = "start"


Ticks = Annotated[int | FromColumn, PlainValidator(whole_or_column(1))]
Grace = Annotated[int | FromColumn, PlainValidator(whole_or_column(0))]


def _read_scale(value: Any) -> float | str:
    scale = number_or_formula(value)
    if isinstance(scale, float) and scale < 0:
        reject(f"must be at least 0, not {value}.")
    return scale


class Loss(Section):
    """How a layer's error is scored. Short form: the kind alone."""

    kind: Maybe[Annotated[str, choice("loss", LOSSES)]] = None  # the layer's activation decides
    """By default `cross_entropy`, or `divergence` on a softmax layer."""
    scale: Annotated[float | str, PlainValidator(_read_scale)] = 1.0
    """Multiplies the loss and its gradient: a number, or a formula in numeric columns, `tick`, `event` and `ticks`."""


_LOSS_BY_LAYER = TypeAdapter(ByWord[Loss], config=ConfigDict(defer_build=True))


def _read_losses(value: Any) -> Loss | dict[str, Loss]:
    single = isinstance(value, Map) and is_single_loss(value)
    return Loss.model_validate(value) if single else _LOSS_BY_LAYER.validate_python(value)


def _read_unit(value: Any) -> int | str:
    is_number = isinstance(value, Text) and not value.quoted and NUMBER.fullmatch(value)
    return at_least(0)(value) if is_number else read_word(value)


class Damage(Section):
    """One kind of damage. In a test, several values are several severities."""

    remove: OneOrMore[Proportion] = Field(default_factory=list)
    """The share of a projection's weights, or of a layer's units, to remove."""
    noise: OneOrMore[NonNegative] = Field(default_factory=list)
    """The sd of noise to add to the weights (for a layer, to all that enter it)."""
    scale: OneOrMore[Number] = Field(default_factory=list)
    """A factor on the weights (for a layer, on all that enter it)."""
    units: OneOrMore[Annotated[int | str, PlainValidator(_read_unit)]] = Field(default_factory=list)
    """A layer's units to remove, by their numbers from 0 or by their names in a code. The severity is their count."""

    def check(self) -> None:
        if not self.severities:
            reject("the list of severities is empty.")

    @property
    def kind(self) -> str:
        return self.one_of("remove", "noise", "scale", "units")

    @property
    def severities(self) -> list[float]:
        return [float(len(set(self.units)))] if self.units else getattr(self, self.kind)


class QuerySpec(Section):
    """Questions put to each item's state. The layers downstream of their inputs run once for each."""

    data: Word
    """The table of queries."""
    match: Maybe[Match] = None
    """The column, of both tables, that says which queries go with which item. By default, all go with each."""
    inputs: ByWord[Binding]
    """The layers to clamp, each with a binding that gives one vector."""
    targets: ByWord[Binding] = Field(default_factory=dict)
    """The layers to score, in the same way."""
    feedback: Maybe[Word] = None
    """A column. It multiplies the error that each query sends back to the layers that run once."""

    def check(self) -> None:
        if not self.inputs:
            reject("a query needs at least one input.", self.place("inputs"))
        for binding in (*self.inputs.values(), *self.targets.values()):
            for key in (key for key in ("layer", "ahead", "during") if getattr(binding, key)):
                reject(f"a query is the same on every tick, so its bindings take no `{key}`.", binding.place(key))


class Phase(Section):
    """One stretch of an item, for a local rule to compare with others."""

    inputs: ByWord[Binding] = Field(default_factory=dict)
    """The layers to clamp, besides those under the stage's own `inputs`."""
    ticks: Maybe[Ticks] = None
    """How many ticks each event lasts. By default, as the stage says."""
    reset: Maybe[Flag] = None
    """If false, the phase goes on from where the one before it ended, and not from `initial`."""


Losses = Annotated[Loss | dict[str, Loss], PlainValidator(_read_losses)]
Bptt = Annotated[int | Literal["full"], word_or(("full",), at_least(0), "a number of ticks")]


class Presentation(Section):
    """How a table's items are put to the network. A test takes what it leaves out from the stage it follows."""

    data: Word
    """The table of items."""
    inputs: ByWord[Binding]
    """The layers to clamp, each with its binding."""
    targets: ByWord[Binding] = Field(default_factory=dict)
    """The layers to score, each with its binding."""
    loss: Losses = Field(default_factory=dict)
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
    queries: Maybe[QuerySpec] = None
    """Questions to put to each item's state, on every tick that is past `grace`."""
    force: OneOrMore[Word] = Field(default_factory=list)
    """Target layers whose readers see the target, and send no error back."""

    @property
    def lesson(self) -> "Stage | None":
        """Return the stage by which the network learns here, if it does."""
        return None

    @property
    def inputs_by_phase(self) -> list[dict[str, Binding]]:
        """Return what is clamped in each stretch of an item. With no phases, there is one."""
        return [self.inputs]

    @property
    def all_inputs(self) -> list[tuple[str, Binding]]:
        of_queries = self.queries.inputs if self.queries else {}
        return [pair for inputs in (*self.inputs_by_phase, of_queries) for pair in inputs.items()]

    @property
    def all_targets(self) -> dict[str, Binding]:
        return self.targets | self.queries.targets if self.queries else self.targets

    def loss_of(self, layer: str) -> Loss | None:
        return self.loss if isinstance(self.loss, Loss) else self.loss.get(layer)

    @property
    def scored_layers(self) -> list[str]:
        """Return the layers whose loss is computed."""
        return list(self.all_targets)

    @property
    def references(self) -> list[Reference]:
        """Return the layers, variables and columns that measures read."""
        return []


class Stage(Presentation):
    """A stretch of training. Give `updates` or `passes`."""

    inputs: ByWord[Binding] = Field(default_factory=dict)
    """The layers to clamp, each with its binding."""
    rule: Maybe[LearningRule] = None
    """`backpropagation` (the default), `hebb`, `oja`, `contrastive_hebbian`, `generec`, or a formula in `pre`, `post`
    and `w`.
    """
    phases: ByName[Phase] = Field(default_factory=dict)
    """Stretches that each item goes through in turn. A rule reads their last ticks, as `pre.NAME` and `post.NAME`."""
    penalties: ByWord[Word] = Field(default_factory=dict)
    """Formulas to add to the loss: for a layer, in its variables; for a projection, in `w`."""
    bptt: Bptt = "full"
    """How many ticks back each tick's error travels. Required if the stage runs a copy."""
    freeze: OneOrMore[Word] = Field(default_factory=list)
    """Projections, or layers for all that enters them, that do not learn in this stage."""
    updates: Maybe[Count] = None
    """How many updates to make."""
    passes: Maybe[Positive] = None
    """How many times to go through the table."""
    batch: Annotated[int | Literal["all", "event"], word_or(("all", "event"), at_least(1), "a number of items")] = "all"
    """Items per update; or `event`, for an update after every event, while state runs on through the item."""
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
        if "inputs" not in self.source and not self.phases:
            reject('"inputs" is missing.')
        if self.stop_below and not self.has_loss:
            reject("`stop_below` looks at the loss, and without targets there is none.", self.place("stop_below"))
        if self.batch == "event":
            self._check_learning_by_event()
        first = next(iter(self.phases.values()), None)
        if first and first.reset not in (None, self.reset):
            reject("the first phase begins the item. Give this `reset` to the stage itself.", first.place("reset"))
        if not self.reset and not (self.gives("order") and self.gives("batch")):
            reject("under `reset: false` the items are one stream, so write `order` and `batch`.", self.place("reset"))
        for damage in self.lesion.values():
            if len(damage.severities) > 1:
                reject("a stage's damage lasts, so it has one severity. A test can take several.", damage.place())

    def _check_learning_by_event(self) -> None:
        if self.phases:
            reject("a rule compares whole phases, so `batch: event` cannot go with them.", self.place("batch"))
        for binding in (binding for binding in self.targets.values() if binding.layer and binding.ahead):
            message = "under `batch: event` the update comes before that later activity does. Use `batch: 1`."
            reject(message, binding.place("ahead"))

    @property
    def has_loss(self) -> bool:
        return bool(self.all_targets or self.penalties)

    @property
    def lesson(self) -> "Stage":
        return self

    @property
    def inputs_by_phase(self) -> list[dict[str, Binding]]:
        return [self.inputs | phase.inputs for phase in self.phases.values()] or [self.inputs]


class Learn(Section):
    """Makes a test learn, on a copy of the network: each item is measured, and then makes one update."""

    like: Word
    """The stage that gives every key below that is left out."""
    where: Where = Field(default_factory=dict)
    """Columns, each with a value or a list of them. Only these items teach."""
    restore: Maybe[Word] = None
    """A column. Whenever it changes, the weights and the optimiser go back to how they began."""
    optimizer: Optimizer
    """How weights are updated. Without a `kind`, its keys are laid over the stage's."""
    rule: Maybe[LearningRule] = None
    """As for a stage."""
    phases: ByName[Phase] = Field(default_factory=dict)
    """As for a stage. They follow the measuring, and read the test's table."""
    loss: Losses = Field(default_factory=dict)
    """As for a stage."""
    zero_error_radius: NonNegative = 0.0
    """As for a stage."""
    target_radius: NonNegative = 0.0
    """As for a stage."""
    force: OneOrMore[Word] = Field(default_factory=list)
    """As for a stage. It acts on the update alone."""
    penalties: ByWord[Word] = Field(default_factory=dict)
    """As for a stage."""
    bptt: Bptt = "full"
    """As for a stage."""
    freeze: OneOrMore[Word] = Field(default_factory=list)
    """As for a stage."""


LESSON_KEYS = [key for key in Learn.model_fields if key in Stage.model_fields]


class Test(Presentation):
    """Items put to the network, to be measured. Timing, `reset`, `loss` and radii default to those of the stage it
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
    learn: Maybe[Learn] = None
    """Lets the network learn from each item, for repetition, adaptation and implicit learning."""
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
    def lesson(self) -> Stage | None:
        if self.learn is None:
            return None
        presented = {
            key: getattr(self, key) for key in ("data", "inputs", "targets", "queries", "ticks", "grace", "reset")
        }
        stage = Stage.model_construct(**presented, **{key: getattr(self.learn, key) for key in LESSON_KEYS}, batch=1)
        stage._source = Map([*self.source.items(), *self.learn.source.items()], self.learn.place())
        return stage

    @property
    def inputs_by_phase(self) -> list[dict[str, Binding]]:
        phases = self.learn.phases.values() if self.learn else ()
        return [self.inputs, *(self.inputs | phase.inputs for phase in phases)]

    @property
    def runs_during_training(self) -> bool:
        return bool(self.every or self.updates)

    @property
    def timing_key(self) -> str:
        return "every" if self.every else "updates"

    @property
    def scored_layers(self) -> list[str]:
        measured = {reference.layer for reference in self.references if reference.lookup == LOSS}
        return [layer for layer in self.all_targets if layer in measured or self.reads_error]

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
        for layer in self.all_targets:
            own, staged = self.loss_of(layer), stage.loss_of(layer)
            if staged and isinstance(staged.scale, str):  # it weights the stage's own items, and says nothing of these
                staged = staged.model_copy(update={"scale": 1.0})
            if own and staged and own.kind is None:  # only its scale is the test's own
                own = own.model_copy(update={"kind": staged.kind})
            if loss := own or staged:
                losses[layer] = loss
        return self.model_copy(update=inherited | {"loss": losses})


INHERITED = ("ticks", "grace", "reset", "zero_error_radius", "target_radius")
