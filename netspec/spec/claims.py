"""The model of a claim, and the short phrases in which it says what it expects."""

import re
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, PlainValidator

from netspec.spec.data import Where
from netspec.spec.fields import NUMBER, Flag, Maybe, Model, Number, OneOrMore, Positive, Word, choice, read_word, reject
from netspec.spec.tree import place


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
    of: OneOrMore[Word]
    expect: OneOrMore[Annotated[Expectation, PlainValidator(_read_expectation)]]
    where: Where = Field(default_factory=dict)
    by: Maybe[Word] = None
    within: Maybe[Word] = None
    test: Annotated[Literal["t", "rank"], choice("kind of test", ("t", "rank"))] = "t"
    sphericity: Annotated[str, choice("correction", _CORRECTIONS)] = "huynh_feldt"
    adjust: Annotated[str, choice("adjustment", _ADJUSTMENTS)] = "bonferroni"
    alpha: Annotated[Number, Field(gt=0, lt=1)] = 0.05
    margin: Maybe[Positive] = None
    published: Maybe[Word] = None
    holds: Flag = True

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
