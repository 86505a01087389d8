"""The model of a claim, and the short phrases in which it says what it expects."""

import re
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, PlainValidator

from netspec.spec.data import Where
from netspec.spec.fields import Flag, Maybe, Model, Number, OneOrMore, Positive, Word, choice, read_word, reject
from netspec.spec.tree import place
from netspec.words import NUMBER


class Expectation(NamedTuple):
    text: str
    kind: Literal["differ", "at_least", "at_most", "rises", "falls", "greater", "alike"]
    names: tuple[str, ...] = ()  # the two conditions, or the column of a trend
    number: float = 1.0  # the threshold, or the multiple of the second condition


def _read_expectation(value: Any) -> Expectation:
    text = read_word(value)
    if text == "differ":
        return Expectation(text, "differ")
    if match := re.fullmatch(rf"mean\s*([<>])=\s*({NUMBER.pattern})", text):
        return Expectation(text, "at_least" if match[1] == ">" else "at_most", number=float(match[2]))
    if match := re.fullmatch(r"(rises|falls) with (.+)", text):
        return Expectation(text, "rises" if match[1] == "rises" else "falls", (match[2],))
    if match := re.fullmatch(rf"(.+?)\s+>\s+({NUMBER.pattern})\s*\*\s*(.+)", text):
        return Expectation(text, "greater", (match[1], match[5]), float(match[2]))
    # Spaces round the sign come first, so that a condition's own name may hold one.
    if match := re.fullmatch(r"(.+?)\s+([<>~])\s+(.+)", text) or re.fullmatch(r"(.+?)\s*([<>~])\s*([^=].*)", text):
        first, sign, second = match.groups()
        names = (second, first) if sign == "<" else (first, second)
        return Expectation(text, "alike" if sign == "~" else "greater", names)
    reject(
        f'"{text}" is not an expectation. Write differ, A > B, A > 2 * B, A ~ B, mean >= x, mean <= x, '
        "rises with COLUMN or falls with COLUMN."
    )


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
    """The correction of pairwise tests, over all pairs of conditions."""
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
            if expectation.kind in ("differ", "greater", "alike") and self.by is None:
                reject(
                    f'"{expectation.text}" compares conditions: name their column with `by`.', place(expectation.text)
                )
            if len(expectation.names) != len(set(expectation.names)):
                reject(f'"{expectation.text}" compares a condition with itself.', place(expectation.text))

    @property
    def measures(self) -> list[tuple[str, str]]:
        """Return the (test, measure) pairs that the claim is about."""
        return [(name.partition(".")[0], name.partition(".")[2]) for name in self.of]

    @property
    def published_column(self) -> tuple[str, str] | None:
        """Return the (table, column) of the published values, unless they are given as text."""
        table, _, column = (self.published or "").partition(".")
        return (table, column) if table.isidentifier() and column.isidentifier() else None
