"""The model of a measure."""

from typing import Annotated, Any, Literal

from netspec.formulas.measures import MEASURES
from netspec.spec.data import FromColumn, whole_or_column
from netspec.spec.fields import (
    Maybe,
    Model,
    Positive,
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


class Measure(Model):
    """Something to record of a layer."""

    kind: Annotated[str, choice("kind of measure", MEASURES)]
    """What is measured."""
    layer: Word
    """The layer to measure."""
    at: Annotated[str | tuple[int, int | str], word_or(("every", "last", "mean"), _read_window, "[first, last]")] = (
        "every"
    )
    """Every tick, the last, their mean, one tick, or a pooled window such as `[2, 12]` or `[2, last]`."""
    pool: Annotated[Literal["mean", "max", "min"], choice("way to pool", ("mean", "max", "min"))] = "mean"
    """How a window is pooled."""
    event: Maybe[Annotated[int | str | FromColumn, word_or(("last",), whole_or_column(1), "a number")]] = None
    """Makes `at` count within one event: a number, `last`, or a column."""
    average_by: Maybe[Word] = None
    """A column. Items that share a value in it are averaged as the test runs."""
    per: Annotated[Literal["tick", "event"], choice("period", ("tick", "event"))] = "tick"
    """For `change`: compare successive ticks, or the ends of successive events."""
    metric: Maybe[Annotated[Literal["cosine", "euclidean"], choice("metric", ("cosine", "euclidean"))]] = None
    """For `correct`: nearness. By default `cosine`, but `euclidean` if some targets differ only in size."""
    among: Maybe[Word] = None
    """For `correct`: the table whose targets compete. By default, the test's own."""
    below: Maybe[Positive] = None
    """For `settle`: the movement under which a unit counts as still."""
    groups: Maybe[Word] = None
    """For `silhouette`: the column that says which items should lie together."""

    title: Maybe[Word] = None
    """What figures call the measure, such as "Surprisal (bits)". By default, its name."""
    plot_by: Maybe[Word] = None
    """The column whose values get a bar or a line each. By default, that of the claims' `by`."""

    def inapplicable(self) -> dict[str, str]:
        reasons = {
            option: f"only a measure of kind {name} takes it"
            for name, kind in MEASURES.items()
            for option in kind.options
            if option not in MEASURES[self.kind].options
        }
        if self.kind == "settle":
            reasons["at"] = "settle gives one value per item, or per item's `event`"
        if not isinstance(self.at, tuple):
            reasons["pool"] = "it needs a window, such as `at: [2, 12]`"
        return reasons

    def check(self) -> None:
        if self.kind == "silhouette" and self.groups is None:
            reject('silhouette needs "groups": the column that says which items should lie together.')
        if self.kind == "settle" and self.below is None:
            reject('settle needs "below": the movement under which the layer counts as settled.')
