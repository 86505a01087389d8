"""The model of a claim. inference/expectations.py has the phrases in which it says what it expects."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from netspec.inference.expectations import CROSSING, KINDS, Expectation, read_expectation
from netspec.spec.data import Where
from netspec.spec.fields import (
    Flag,
    Maybe,
    Number,
    OneOrMore,
    Positive,
    Section,
    Word,
    as_list,
    choice,
    read_word,
    reject,
)
from netspec.spec.tree import place


def _read_expectation(value: Any) -> Expectation:
    text = read_word(value)
    forms = ", ".join(kind.form for kind in KINDS)
    return read_expectation(text) or reject(f'"{text}" is not an expectation. Write one of: {forms}.')


def _read_labels(value: Any) -> str | list[str]:
    labels = [read_word(label) for label in as_list(value)]
    if len(labels) not in (1, 2) or len(set(labels)) < len(labels):
        reject("give one label, or a list of two that differ.")
    return labels if len(labels) == 2 else labels[0]


_CORRECTIONS = ("huynh_feldt", "greenhouse_geisser", "none")
_ADJUSTMENTS = ("bonferroni", "none")


class Claim(Section):
    """A finding that the model should show."""

    of: OneOrMore[Word]
    """A `test.measure` with one value per item; or several, with `by: measure`; or a fit."""
    expect: OneOrMore[Annotated[Expectation, PlainValidator(_read_expectation)]]
    """What must all hold: `differ`, `A > B`, `A > 2 * B`, `A ~ B`, `(A - B) > (C - D)`, `mean >= x`, `mean <= x`,
    `rises with c`, `falls with c`. Of a fit: `term > 0` or `term < 0`.
    """
    where: Where = Field(default_factory=dict)
    """Keeps the items that have this value, or one of these values, under each named label."""
    by: Maybe[Annotated[str | list[str], PlainValidator(_read_labels)]] = None
    """The label that holds the conditions; or two, whose conditions are written `a/b`. Besides the items' own there are
    `variant`, `measure`, `severity`, `stage`, `update`, `event`, `tick`, `word` and a response's.
    """
    within: Maybe[Word] = None
    """The label that pairs items across conditions. With `repeat`, a test's noisy repeats are the observations."""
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

    def inapplicable(self) -> dict[str, str]:
        reason = f'"{self.fit}" is taken for a fit. A measure is written test.measure'
        return dict.fromkeys(("by", "within", "test", "sphericity", "adjust", "margin") if self.fit else (), reason)

    def check(self) -> None:
        for key in ("of", "expect"):
            if not getattr(self, key):
                reject(f"`{key}` is empty.", self.place(key))
        if len(self.of) > 1 and "measure" not in self.factors:
            reject("a claim of several measures compares them: add `by: measure`.", self.place("of"))
        for expectation in () if self.fit else self.expect:
            if expectation.compares_conditions and self.by is None:
                reject(
                    f'"{expectation.text}" compares conditions: name their column with `by`.', place(expectation.text)
                )
            if len(expectation.conditions) != len(set(expectation.conditions)):
                reject(f'"{expectation.text}" compares a condition with itself.', place(expectation.text))

    @property
    def fit(self) -> str | None:
        """Return the fit that the claim is about, unless it is about measures."""
        return self.of[0] if len(self.of) == 1 and "." not in self.of[0] else None

    @property
    def factors(self) -> list[str]:
        """Return the labels under `by`."""
        return [self.by] if isinstance(self.by, str) else self.by or []

    @property
    def by_name(self) -> str:
        return CROSSING.join(self.factors)

    @property
    def compares_variants(self) -> bool:
        return "variant" in self.factors

    def variant_in(self, condition: str) -> str:
        """Return the variant that a condition of a claim by variant names. No variant has the sign that joins two."""
        return condition.split(CROSSING)[0 if self.factors[0] == "variant" else -1]

    @property
    def units(self) -> str:
        """Return what the claim is tested over, besides networks."""
        return "repeats" if self.within == "repeat" else "items"

    @property
    def is_by_rank(self) -> bool:
        return self.test == "rank"

    @property
    def labels(self) -> dict[str, str]:
        """Return the labels that the claim names, each with the text that names it."""
        named = {label: label for label in (*self.where, *self.factors, self.within) if label}
        return named | {expectation.trend: expectation.text for expectation in self.expect if expectation.trend}

    @property
    def measures(self) -> list[tuple[str, str]]:
        """Return the (test, measure) pairs that the claim is about."""
        return [(name.partition(".")[0], name.partition(".")[2]) for name in self.of if not self.fit]

    @property
    def published_column(self) -> tuple[str, str] | None:
        """Return the (table, column) of the published values, unless they are given as text."""
        table, _, column = (self.published or "").partition(".")
        return (table, column) if table.isidentifier() and column.isidentifier() else None
