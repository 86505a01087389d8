"""The model of a measure."""

from typing import Annotated, Any, Literal

from netspec.errors import InputError
from netspec.formulas.measures import LAYER, MEASURE_FUNCTIONS, MEASURES, RSA, USERS_LOOKUPS
from netspec.formulas.parser import Formula, Reference, parse_formula
from netspec.spec.data import Binding, FromColumn, whole_or_column
from netspec.spec.fields import (
    Maybe,
    NonNegative,
    Positive,
    Section,
    Word,
    at_least,
    choice,
    reject,
    word_or,
)


def _read_window(value: Any) -> tuple[int, int | str]:
    ends = value if isinstance(value, list) else [value, value]
    if len(ends) == 2 and ends[1] == "last":
        return at_least(1)(ends[0]), "last"
    if len(ends) != 2 or (window := (at_least(1)(ends[0]), at_least(1)(ends[1])))[0] > window[1]:
        reject("a window is [first, last], in ticks from 1.")
    return window


class Measure(Section):
    """Something to record. Give a `kind` and a `layer`, or a `formula`, or `when`."""

    kind: Maybe[Annotated[str, choice("kind of measure", MEASURES)]] = None
    """A measure from the library."""
    layer: Maybe[Word] = None
    """The layer that a `kind` measures."""
    formula: Maybe[Word] = None
    """A formula in layers, their variables and the item's numeric columns, with one value or one per unit."""
    when: Maybe[Word] = None
    """A condition, written as a formula is. The value is the first tick on which it holds."""
    at: Annotated[str | tuple[int, int | str], word_or(("every", "last", "mean"), _read_window, "[first, last]")] = (
        "every"
    )
    """Every tick, the last, their mean, one tick, or a pooled window such as `[2, 12]` or `[2, last]`."""
    pool: Annotated[Literal["mean", "sum", "max", "min"], choice("way to pool", ("mean", "sum", "max", "min"))] = "mean"
    """How a window is pooled."""
    event: Maybe[Annotated[int | str | FromColumn, word_or(("last",), whole_or_column(1), "a number")]] = None
    """Makes `at` count within one event: a number, `last`, or a column."""
    average_by: Maybe[Word] = None
    """A column. Items that share a value in it are averaged as the test runs."""
    per: Annotated[Literal["tick", "event"], choice("period", ("tick", "event"))] = "tick"
    """For `change` and `previous` in a formula: compare successive ticks, or the ends of successive events."""
    metric: Maybe[Annotated[str, choice("metric", ("cosine", "euclidean", "correlation"))]] = None
    """Nearness. By default `cosine`, but `euclidean` if some targets differ only in size. The default of
    `representational_similarity` is `correlation`, which only it takes.
    """
    among: Maybe[Word] = None
    """For `correct` and `response`: the table whose rows compete. By default, the test's own."""
    binding: Maybe[Binding] = None
    """For `response` and `representational_similarity`: each row's vector. By default, the layer's target."""
    limit: Maybe[NonNegative] = None
    """For `response`: the distance (under `cosine`, 1 minus that) past which the response is `none`."""
    gap: Maybe[Positive] = None
    """For `response`: how much further off the next row must be, or else the response is `none`."""
    value: Maybe[Word] = None
    """For `response`: a formula in `distance`, `response`, `response.COLUMN` and the item's columns. Text can be
    compared, as in `response.category == category`. By default, `distance`.
    """
    below: Maybe[Positive] = None
    """For `settle`: the movement under which a unit counts as still."""
    groups: Maybe[Word] = None
    """For `silhouette`: the column that says which items should lie together."""

    title: Maybe[Word] = None
    """What figures call the measure, such as "Surprisal (bits)". By default, its name."""
    plot_by: Maybe[Word] = None
    """The column whose values get a bar or a line each. By default, that of the claims' `by`."""

    @property
    def defining_key(self) -> str:
        return self.one_of("kind", "formula", "when")

    @property
    def expression(self) -> Formula:
        return parse_formula(MEASURES[self.kind].formula if self.kind else str(self.formula or self.when))

    def reference(self, written: Reference) -> Reference:
        """Return what a word of the formula stands for, which in a library's formula is this measure's layer."""
        return Reference(self.layer, written.lookup) if self.layer and written.name == LAYER else written

    @property
    def references(self) -> list[Reference]:
        return [self.reference(written) for written in self.expression.references]

    def looked_up(self, *lookups: str) -> list[str]:
        """Return the layers that the measure takes any of these functions of."""
        return list(dict.fromkeys(reference.layer for reference in self.references if reference.lookup in lookups))

    @property
    def counts_ticks(self) -> bool:
        return self.kind == "settle" or self.when is not None

    def inapplicable(self) -> dict[str, str]:
        own = MEASURES[self.kind].options if self.kind else ("per",) if self.formula else ()
        options = {option for kind in MEASURES.values() for option in kind.options}.difference(own)
        takers = {option: [name for name, kind in MEASURES.items() if option in kind.options] for option in options}
        reasons = {
            option: f"only a measure of kind {' or '.join(takers[option])} takes it" for option in sorted(options)
        }
        if self.formula or self.when:
            reasons["layer"] = "a formula names its own layers"
        if self.counts_ticks:
            reasons["at"] = f"{self.kind or 'when'} gives one value per item, or per item's `event`"
        if not isinstance(self.at, tuple):
            reasons["pool"] = "it needs a window, such as `at: [2, 12]`"
        return reasons

    def check(self) -> None:
        if self.defining_key != "kind":
            try:
                names = [reference.name for reference in self.references]
                self.expression.check(names, MEASURE_FUNCTIONS, USERS_LOOKUPS, has_units=True)
            except InputError as error:
                reject(error.faults[0].message, self.place(self.defining_key))
        elif self.layer is None:
            reject('"layer" is missing.')
        if self.metric == "correlation" and self.kind != RSA:
            reject(f"only {RSA} takes this metric. Use cosine or euclidean.", self.place("metric"))
        if self.binding and (self.binding.layer or self.binding.constant is not None or self.binding.during):
            reject("this binding must give each row a vector from its cells, on every tick.", self.place("binding"))
        if self.kind == "silhouette" and self.groups is None:
            reject('silhouette needs "groups": the column that says which items should lie together.')
        if self.kind == "settle" and self.below is None:
            reject('settle needs "below": the movement under which the layer counts as settled.')
