"""The kinds of expectation. To add one, write a class and list it in KINDS.

A class reads its own phrase, checks it against the materials, judges it, and says in words how it did. The words are
made from the outcomes, so they cannot name a test that was not made.
"""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np

from netspec.arrays import distinct_rows, means_by, split_by
from netspec.errors import unknown
from netspec.inference import statistics
from netspec.inference.observations import Observations
from netspec.inference.statistics import Outcome
from netspec.words import NUMBER

PASS, FAIL, UNDECIDED = "pass", "fail", "undecided"
CROSSING = "/"  # between the levels of two labels, in the name of a condition
NEVER_SIGNIFICANT = "there are too few untied values for a rank test to reach alpha"
COEFFICIENT_TESTS = {
    "regression": "a t test of its coefficient in the regression",
    "t on coefficients": "a t test of each person's coefficient",
}
_TESTS_IN_WORDS = {
    **COEFFICIENT_TESTS,
    "t": "a t test",
    "paired t": "a paired t test",
    "Welch t": "Welch's t test",
    "Welch contrast": "a t test of the contrast, with Welch's degrees of freedom",
    "signed-rank": "Wilcoxon's signed-rank test",
    "rank-sum": "the rank-sum test",
    "one-way ANOVA": "one-way ANOVA",
    "repeated-measures ANOVA": "repeated-measures ANOVA",
    "Friedman": "Friedman's test",
    "Kruskal-Wallis": "the Kruskal-Wallis test",
    "Pearson": "Pearson's correlation",
    "Spearman": "Spearman's correlation",
}


class Settings(Protocol):
    """The keys of a claim that say how to judge it."""

    @property
    def by_name(self) -> str: ...
    @property
    def units(self) -> str: ...
    @property
    def is_by_rank(self) -> bool: ...
    @property
    def alpha(self) -> float: ...
    @property
    def adjust(self) -> str: ...
    @property
    def sphericity(self) -> str: ...
    @property
    def margin(self) -> float | None: ...


@dataclass(frozen=True)
class Judgement:
    """The result of one test. If it is undecided, the outcome's `obstacle` says why."""

    verdict: str
    outcome: Outcome

    @staticmethod
    def blocked(obstacle: str) -> Judgement:
        return Judgement(UNDECIDED, Outcome(obstacle, 0, obstacle=obstacle))

    @staticmethod
    def of(outcome: Outcome, holds: bool, alpha: float) -> Judgement:
        if not outcome.obstacle and outcome.least_p >= alpha:  # it could not have come out the other way
            outcome = replace(outcome, obstacle=NEVER_SIGNIFICANT)
        if outcome.obstacle:
            return Judgement(UNDECIDED, outcome)
        return Judgement(PASS if holds else FAIL, outcome)


@dataclass(frozen=True)
class Expectation(ABC):
    text: str

    form: ClassVar[str]  # how it is written
    compares_conditions: ClassVar[bool] = False
    is_tested: ClassVar[bool] = True  # if not, there is no error term, and so nothing to generalise over

    @classmethod
    @abstractmethod
    def read(cls, text: str) -> Self | None:
        """Return the expectation that a phrase states, if it is of this kind."""

    @property
    def conditions(self) -> tuple[str, ...]:
        """Return the conditions that it names."""
        return ()

    @property
    def trend(self) -> str | None:
        """Return the label that it follows a trend along."""
        return None

    @abstractmethod
    def keys_used(self, settings: Settings) -> set[str]:
        """Return the claim's keys that make a difference to it."""

    def flaw(self, observations: Observations, settings: Settings) -> str | None:
        """Say why these materials could never decide it, whatever their values."""
        for level in self.conditions:
            if level not in observations.levels:
                return f'under "{settings.by_name}", {unknown("condition", level, observations.levels)}'
        return None

    @abstractmethod
    def select(self, observations: Observations) -> Observations:
        """Return the values that it is about. Repeats that it does not tell apart are averaged, so each counts once."""

    @abstractmethod
    def judge(self, selected: Observations, settings: Settings, levels: int) -> Judgement:
        """Judge it over the units of the observations. The claim has so many `levels` in all."""

    def summary(self, selected: Observations, settings: Settings) -> dict[str, float]:
        """Return what one network gives to the test over networks."""
        return selected.condition_means()

    def judge_networks(self, summaries: Sequence[Mapping[str, float]], settings: Settings, levels: int) -> Judgement:
        return self.judge(Observations.of_networks(summaries), settings, levels)

    def describe(self, outcome: Outcome, settings: Settings) -> str:
        """Name the test behind an outcome, to follow the words "was judged by"."""
        phrase = _TESTS_IN_WORDS[outcome.method]
        if outcome.correction:
            phrase += f" with the {outcome.correction.replace('_', '-').title()} correction"
        if outcome.comparisons > 1:
            phrase += f" (Bonferroni-adjusted for {outcome.comparisons:,} pairs)"
        return phrase


@dataclass(frozen=True)
class Threshold(Expectation):
    limit: float
    sign: int

    form = "mean >= x, mean <= x"
    is_tested = False

    @classmethod
    def read(cls, text: str) -> Self | None:
        match = re.fullmatch(rf"mean\s*([<>])=\s*({NUMBER.pattern})", text)
        return cls(text, float(match[2]), 1 if match[1] == ">" else -1) if match else None

    def keys_used(self, settings: Settings) -> set[str]:
        return set()

    def select(self, observations: Observations) -> Observations:
        return observations

    def summary(self, selected: Observations, settings: Settings) -> dict[str, float]:
        return {"": statistics.mean_of(selected.values)}

    def judge(self, selected: Observations, settings: Settings, levels: int) -> Judgement:
        outcome = statistics.mean_interval(statistics.mean_of(selected.values), selected.averaged().values)
        if math.isnan(outcome.estimate):
            return Judgement(UNDECIDED, replace(outcome, obstacle=statistics.NOT_FINITE))
        # 17 of 20 is at least 0.85, whichever way each was rounded.
        holds = self.sign * (outcome.estimate - self.limit) >= -1e-12 * abs(self.limit)
        return Judgement(PASS if holds else FAIL, outcome)

    def describe(self, outcome: Outcome, settings: Settings) -> str:
        return "the untested mean"


@dataclass(frozen=True)
class Differ(Expectation):
    form = "differ"
    compares_conditions = True

    @classmethod
    def read(cls, text: str) -> Self | None:
        return cls(text) if text == "differ" else None

    def keys_used(self, settings: Settings) -> set[str]:
        return {"test", "alpha", "within"} if settings.is_by_rank else {"test", "alpha", "within", "sphericity"}

    def flaw(self, observations: Observations, settings: Settings) -> str | None:
        is_alone = len(observations.levels) < 2
        return f'"{settings.by_name}" has one condition, and nothing to differ from.' if is_alone else None

    def select(self, observations: Observations) -> Observations:
        return observations.averaged(by_condition=True)

    def judge(self, selected: Observations, settings: Settings, levels: int) -> Judgement:
        if len(selected.levels) < 2:
            return Judgement.blocked("only one condition was run")
        if (cells := selected.paired_cells()) is None:
            outcome = statistics.one_way(selected.groups(), settings.is_by_rank)
        else:
            outcome = statistics.repeated_measures(cells, settings.sphericity, settings.is_by_rank)
        return Judgement.of(outcome, outcome.p < settings.alpha, settings.alpha)


@dataclass(frozen=True)
class _Comparison(Expectation):
    """Each side is a condition, or the difference between two."""

    first: tuple[str, ...]
    second: tuple[str, ...]
    multiple: float = 1.0  # of the second

    compares_conditions = True

    @property
    def conditions(self) -> tuple[str, ...]:
        return self.first + self.second

    @property
    def is_interaction(self) -> bool:
        return len(self.first) > 1

    def flaw(self, observations: Observations, settings: Settings) -> str | None:
        flaw = super().flaw(observations, settings)
        has_minus = not self.is_interaction and all(" - " in level for level in self.conditions)
        return f"{flaw} To compare differences, write (A - B) > (C - D)." if flaw and has_minus else flaw

    def select(self, observations: Observations) -> Observations:
        return observations.only(self.conditions).averaged(by_condition=True)

    def _compare(self, selected: Observations, settings: Settings, shift: float = 0) -> Outcome:
        if self.is_interaction:
            first, *others = selected.contributions(np.array([1.0, -1.0, -1.0, 1.0]))
            scale = float(np.abs(selected.values).max())
            return statistics.contrast([first + shift, *others], settings.is_by_rank, scale)
        cells = selected.paired_cells()
        a, b = selected.groups() if cells is None else cells.T
        test = statistics.unpaired if cells is None else statistics.paired
        return test(a + shift, self.multiple * b, settings.is_by_rank)

    def _adjusted(self, outcome: Outcome, settings: Settings, levels: int) -> Outcome:
        """An interaction is one planned contrast, and not one of all the pairs."""
        pairs = 1 if settings.adjust == "none" or self.is_interaction else math.comb(levels, 2)
        if outcome.obstacle:
            return outcome
        return replace(outcome, p=min(1.0, outcome.p * pairs), least_p=outcome.least_p * pairs, comparisons=pairs)

    @property
    def _adjustment_keys(self) -> set[str]:
        return set() if self.is_interaction else {"adjust"}

    def describe(self, outcome: Outcome, settings: Settings) -> str:
        test = super().describe(outcome, settings)
        return f"{test} of the difference between the differences" if self.is_interaction else test


def _sides(text: str) -> tuple[tuple[str, ...], str, tuple[str, ...]] | None:
    """Split a phrase at its sign. Spaces round a sign come first, so that a condition's own name may hold one."""
    match = re.fullmatch(r"(.+?)\s+([<>~])\s+(.+)", text) or re.fullmatch(r"(.+?)\s*([<>~])\s*([^=].*)", text)
    if match is None:
        return None
    first, second = _difference(match[1]), _difference(match[3])
    return (first, match[2], second) if first and second else ((match[1],), match[2], (match[3],))


def _difference(side: str) -> tuple[str, ...] | None:
    """A condition's name may hold a dash, so a difference needs brackets unless its conditions are of two labels."""
    crossed = rf"(.+?{CROSSING}.+?)\s+-\s+(.+{CROSSING}.+)"
    match = re.fullmatch(r"\(\s*(.+?)\s+-\s+(.+?)\s*\)", side) or re.fullmatch(crossed, side)
    return match.groups() if match else None


@dataclass(frozen=True)
class Greater(_Comparison):
    form = "A > B, A > 2 * B, (A - B) > (C - D)"

    @classmethod
    def read(cls, text: str) -> Self | None:
        if match := re.fullmatch(rf"(.+?)\s+>\s+({NUMBER.pattern})\s*\*\s*(.+)", text):
            return cls(text, (match[1],), (match[5],), float(match[2]))
        match _sides(text):
            case (first, ">", second) | (second, "<", first):
                return cls(text, first, second)
        return None

    def keys_used(self, settings: Settings) -> set[str]:
        return {"test", "alpha", "within", *self._adjustment_keys}

    def judge(self, selected: Observations, settings: Settings, levels: int) -> Judgement:
        outcome = self._adjusted(self._compare(selected, settings), settings, levels)
        return Judgement.of(outcome, outcome.p < settings.alpha and outcome.direction > 0, settings.alpha)


@dataclass(frozen=True)
class Alike(_Comparison):
    """Without a margin it asks for a p that is not small, so adjusting p would make it easier. It is never adjusted."""

    form = "A ~ B"
    _EQUIVALENCE = "equivalence by "

    @classmethod
    def read(cls, text: str) -> Self | None:
        sides = _sides(text)
        return cls(text, sides[0], sides[2]) if sides and sides[1] == "~" else None

    def keys_used(self, settings: Settings) -> set[str]:
        return {"test", "alpha", "within"} | (set() if settings.margin is None else {"margin", *self._adjustment_keys})

    def judge(self, selected: Observations, settings: Settings, levels: int) -> Judgement:
        if settings.margin is None:
            outcome = self._compare(selected, settings)
            return Judgement.of(outcome, outcome.p >= settings.alpha, settings.alpha)
        outcome = self._adjusted(self._equivalence(selected, settings, settings.margin), settings, levels)
        return Judgement.of(outcome, outcome.p < settings.alpha, settings.alpha)

    def _equivalence(self, selected: Observations, settings: Settings, margin: float) -> Outcome:
        """Two one-sided tests: the difference is above -margin, and below +margin. The weaker one counts."""
        sides = []
        for sign in (1, -1):
            side = self._compare(selected, settings, sign * margin)
            one_sided = side.p / 2 if side.direction == sign else 1 - side.p / 2
            sides.append(replace(side, p=one_sided, least_p=side.least_p / 2))
        weaker = max(sides, key=lambda side: (bool(side.obstacle), side.p))
        plain = self._compare(selected, settings)
        sizes = {key: getattr(plain, key) for key in ("estimate", "low", "high", "effect_size")}
        return replace(weaker, method=self._EQUIVALENCE + plain.method, is_of_equivalence=True, **sizes)

    def describe(self, outcome: Outcome, settings: Settings) -> str:
        test = super().describe(replace(outcome, method=outcome.method.removeprefix(self._EQUIVALENCE)), settings)
        if settings.margin is None:
            return f"finding no significant difference in {test}"
        return f"two one-sided tests of equivalence within {settings.margin:g}, each {test}"


@dataclass(frozen=True)
class Trend(Expectation):
    """Where every unit has values all along the label, each gives a slope. Otherwise each gives one point."""

    label: str
    sign: int

    form = "rises with COLUMN, falls with COLUMN"
    _OF_SLOPES = " on slopes"

    @classmethod
    def read(cls, text: str) -> Self | None:
        match = re.fullmatch(r"(rises|falls) with (.+)", text)
        return cls(text, match[2], 1 if match[1] == "rises" else -1) if match else None

    @property
    def trend(self) -> str:
        return self.label

    def keys_used(self, settings: Settings) -> set[str]:
        return {"test", "alpha", "within"}

    def flaw(self, observations: Observations, settings: Settings) -> str | None:
        is_constant = statistics.is_constant(observations.trends[self.label])
        return f'"{self.label}" has one value, so nothing can rise or fall with it.' if is_constant else None

    def select(self, observations: Observations) -> Observations:
        return observations.averaged(trend=self.label)

    def judge(self, selected: Observations, settings: Settings, levels: int) -> Judgement:
        unit, x, y = distinct_rows(selected.unit[:, None])[1], selected.trends[self.label], selected.values
        if np.bincount(unit).min() > 1:
            return self._of_slopes(self._slopes(selected, settings), settings)
        return self._judged(statistics.correlation(means_by(unit, x), means_by(unit, y), settings.is_by_rank), settings)

    def summary(self, selected: Observations, settings: Settings) -> dict[str, float]:
        return {"": statistics.mean_of(np.array(self._slopes(selected, settings)))}

    def judge_networks(self, summaries: Sequence[Mapping[str, float]], settings: Settings, levels: int) -> Judgement:
        return self._of_slopes([summary[""] for summary in summaries], settings)

    def _slopes(self, selected: Observations, settings: Settings) -> list[float]:
        """Return a slope for each unit or, if some have a single point, one slope through the units' means."""
        unit, x, y = distinct_rows(selected.unit[:, None])[1], selected.trends[self.label], selected.values
        if np.bincount(unit).min() == 1:
            return [statistics.slope(means_by(unit, x), means_by(unit, y), settings.is_by_rank)]
        lines = zip(split_by(unit, x), split_by(unit, y), strict=True)
        return [statistics.slope(xs, ys, settings.is_by_rank) for xs, ys in lines]

    def _of_slopes(self, slopes: Sequence[float], settings: Settings) -> Judgement:
        outcome = statistics.one_sample(np.array(slopes), settings.is_by_rank)
        quantity = "mean rho" if settings.is_by_rank else "mean slope"
        return self._judged(replace(outcome, method=outcome.method + self._OF_SLOPES, quantity=quantity), settings)

    def _judged(self, outcome: Outcome, settings: Settings) -> Judgement:
        return Judgement.of(outcome, outcome.p < settings.alpha and outcome.direction == self.sign, settings.alpha)

    def describe(self, outcome: Outcome, settings: Settings) -> str:
        test = super().describe(replace(outcome, method=outcome.method.removesuffix(self._OF_SLOPES)), settings)
        if not outcome.method.endswith(self._OF_SLOPES):
            return test
        return f"{test} of the {'rank correlations' if settings.is_by_rank else 'least-squares slopes'}"


KINDS: tuple[type[Expectation], ...] = (Differ, Threshold, Trend, Greater, Alike)


def read_expectation(text: str) -> Expectation | None:
    return next((found for kind in KINDS if (found := kind.read(text))), None)
