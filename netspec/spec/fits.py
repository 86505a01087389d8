"""The model of a fit: a regression of people's data on a model's measures."""

from typing import Annotated

from pydantic import Field, PlainValidator

from netspec.errors import listing, unknown
from netspec.formulas.parser import parse_formula
from netspec.spec.data import Match, Where, WordOrWords, pairs_of
from netspec.spec.fields import ByName, ByWord, Count, Maybe, OneOrMore, Section, Word, read_formula, reject
from netspec.spec.tree import place

INTERCEPT = "intercept"


class Fit(Section):
    """A regression of people's data on the model's measures."""

    data: Word
    """The table of people's data. The run folder keeps the hash of its files, and no copy."""
    observed: Word
    """The column to predict, or a formula such as `log(rt)`."""
    match: Match
    """What makes an item: a label of the model's that is also a column of `data`, or several; or each label with its
    column. Besides the items' own labels there are `word`, `position`, `event`, `tick` and `severity`.
    """
    predictors: OneOrMore[Annotated[str, PlainValidator(read_formula)]]
    """Measures, each written `test.measure`, or formulas of them."""
    covariates: OneOrMore[Word] = Field(default_factory=list)
    """Columns of either table, or formulas of them. Text gives a term for each of its values but the first."""
    where: Where = Field(default_factory=dict)
    """Keeps the model's values that have this value, or one of these values, under each named label."""
    per: OneOrMore[Word] = Field(default_factory=list)
    """Columns of `data`. There is a regression for each combination of their values."""
    wide: ByWord[WordOrWords] = Field(default_factory=dict)
    """For data with a column per electrode or time: one name under `per`, with those columns as a list or as
    `first..last`. `observed` is then any name for what they hold.
    """
    subject: Maybe[Word] = None
    """The column that says whose data a row is. Each person is then fitted too."""
    windows: ByName[Where] = Field(default_factory=dict)
    """Averages to fit as well, by name. Each gives some columns of `per` two numbers as bounds, or a list of values."""
    half: Maybe[Annotated[Count, Field(le=2)]] = None
    """1 or 2: uses a fixed, random half of the items, so that what is chosen on one can be confirmed on the other."""

    def check(self) -> None:
        if not self.predictors:
            reject("`predictors` is empty.", self.place("predictors"))
        roles = [*pairs_of(self.match).values(), *self.per, *filter(None, [self.subject])]
        for names, problem in (
            ([INTERCEPT, *self.predictors, *self.covariates], "is a term already"),
            (roles[len(self.match) :], "is named twice under `per` and `subject`"),
        ):
            if twice := [name for number, name in enumerate(names) if name in names[:number]]:
                reject(f'"{twice[0]}" {problem}.', place(twice[0]))
        if len(self.wide) > 1:
            reject(f"the columns can stand for one thing, not {listing(self.wide)}.", self.place("wide"))
        for name in (name for name in self.wide if name in roles and roles.count(name) > 1):
            reject(f'"{name}" stands for several columns, so nothing can be matched on it.', place(name))
        for name in (*self.wide, *(column for window in self.windows.values() for column in window)):
            if name not in self.per:
                reject(unknown("column under `per`", name, self.per), place(name))
        for name in (name for name, window in self.windows.items() if not window):
            reject(f'window "{name}" is empty.', place(name))

    @property
    def measures(self) -> list[str]:
        """Return each `test.measure` that the predictors read."""
        return list(dict.fromkeys(name for text in self.predictors for name in parse_formula(str(text)).names))

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(name.partition(".")[0] for name in self.measures))
