"""The model of a claim. inference/expectations.py has the phrases in which it says what it expects."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from netspec.inference.expectations import KINDS, Expectation, read_expectation
from netspec.spec.data import Where
from netspec.spec.fields import Flag, Maybe, Model, Number, OneOrMore, Positive, Word, choice, read_word, reject
from netspec.spec.tree import place


def _read_expectation(value: Any) -> Expectation:
    text = read_word(value)
    forms = ", ".join(kind.form for kind in KINDS)
    return read_expectation(text) or reject(f'"{text}" is not an expectation. Write one of: {forms}.')


_CORRECTIONS = ("huynh_feldt", "greenhouse_geisser", "none")
_ADJUSTMENTS = ("bonferroni", "none")


class Claim(Model):
    """A finding that the model should show."""

    of: OneOrMore[Word]
    """A `test.measure` with one value per item; or several, with `by: measure`."""
    expect: OneOrMore[Annotated[Expectation, PlainValidator(_read_expectation)]]
    """What must all hold: `differ`, `A > B`, `A > 2 * B`, `A ~ B`, `mean >= x`, `mean <= x`, `rises with c`, `falls
    with c`.
    """
    where: Where = Field(default_factory=dict)
    """Keeps the items that have this value, or one of these values, under each named label."""
    by: Maybe[Word] = None
    """The label that holds the conditions A and B. It may be `variant`, `measure`, `severity`, `stage` or `update`."""
    within: Maybe[Word] = None
    """The label that pairs items across conditions."""
    test: Annotated[Literal["t", "rank"], choice("kind of test", ("t", "rank"))] = "t"
    """Parametric tests, or tests of ranks."""
    sphericity: Annotated[str, choice("correction", _CORRECTIONS)] = "huynh_feldt"
    """The correction in a repeated-measures ANOVA."""
    adjust: Annotated[str, choice("adjustment", _ADJUSTMENTS)] = "bonferroni"
    """The correction of pairwise tests, over all pairs of conditions. `A ~ B` without a `margin` is never adjusted."""
    alpha: Annotated[Number, Field(gt=0, lt=1)] = 0.05
    """The level of significance."""
    margin: Maybe[Positive] = None
    """Makes `A ~ B` a test of equivalence within this margin."""
    published: Maybe[Word] = None
    """What the paper found: text, or `table.column` joined on `by`."""
    holds: Flag = True
    """False predicts that the claim fails."""

    def check(self) -> None:
        for key in ("of", "expect"):
            if not getattr(self, key):
                reject(f"`{key}` is empty.", self.place(key))
        if len(self.of) > 1 and self.by != "measure":
            reject("a claim of several measures compares them: add `by: measure`.", self.place("of"))
        for expectation in self.expect:
            if expectation.compares_conditions and self.by is None:
                reject(
                    f'"{expectation.text}" compares conditions: name their column with `by`.', place(expectation.text)
                )
            if len(expectation.conditions) != len(set(expectation.conditions)):
                reject(f'"{expectation.text}" compares a condition with itself.', place(expectation.text))

    @property
    def is_by_rank(self) -> bool:
        return self.test == "rank"

    @property
    def labels(self) -> dict[str, str]:
        """Return the labels that the claim names, each with the text that names it."""
        named = {label: label for label in (*self.where, self.by, self.within) if label}
        return named | {expectation.trend: expectation.text for expectation in self.expect if expectation.trend}

    @property
    def measures(self) -> list[tuple[str, str]]:
        """Return the (test, measure) pairs that the claim is about."""
        return [(name.partition(".")[0], name.partition(".")[2]) for name in self.of]

    @property
    def published_column(self) -> tuple[str, str] | None:
        """Return the (table, column) of the published values, unless they are given as text."""
        table, _, column = (self.published or "").partition(".")
        return (table, column) if table.isidentifier() and column.isidentifier() else None
