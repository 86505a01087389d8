"""Verdicts on a claim: within a network, where the unit is the item, and across networks, where it is the network."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netspec.analysis import statistics
from netspec.analysis.observations import Observations
from netspec.analysis.statistics import Outcome
from netspec.arrays import Array
from netspec.spec.claims import Claim, Expectation

PASS, FAIL, UNDECIDED = "pass", "fail", "undecided"


@dataclass(frozen=True)
class Finding:
    expectation: Expectation
    verdict: str
    outcome: Outcome


@dataclass(frozen=True)
class Digest:
    """What the judgement across networks needs of each one."""

    mean: float
    conditions: dict[str, float]
    slopes: dict[str, float]

    @staticmethod
    def of(observations: Observations, claim: Claim) -> Digest:
        def slope(x: Array) -> float:
            if claim.test == "rank":
                return statistics.correlation(x, observations.values, rank=True).estimate
            return statistics.slope(x, observations.values)

        return Digest(
            float(observations.values.mean()),
            {level: float(values.mean()) for level, values in observations.groups.items()},
            {column: slope(x) for column, x in (observations.trends or {}).items()},
        )


def verdict_of(findings: Iterable[Finding]) -> str:
    verdicts = {finding.verdict for finding in findings}
    return FAIL if FAIL in verdicts else PASS if verdicts == {PASS} else UNDECIDED


def judge_within(claim: Claim, observations: Observations) -> list[Finding]:
    def trend(column: str) -> Outcome:
        return statistics.correlation((observations.trends or {})[column], observations.values, claim.test == "rank")

    judge = _Judge(claim, observations.values, observations.groups, observations.pairing is not None, trend)
    return [judge.finding(expectation) for expectation in claim.expect]


def judge_across(claim: Claim, networks: Sequence[Digest]) -> list[Finding]:
    def trend(column: str) -> Outcome:
        outcome = statistics.one_sample(
            np.array([network.slopes[column] for network in networks]), claim.test == "rank"
        )
        return replace(
            outcome, method=f"{outcome.method} on the networks' {'correlations' if claim.test == 'rank' else 'slopes'}"
        )

    levels = dict.fromkeys(level for network in networks for level in network.conditions)
    groups = {level: np.array([network.conditions.get(level, math.nan) for network in networks]) for level in levels}
    judge = _Judge(claim, np.array([network.mean for network in networks]), groups, True, trend)
    return [judge.finding(expectation) for expectation in claim.expect]


@dataclass(frozen=True)
class _Judge:
    claim: Claim
    values: Array
    groups: dict[str, Array]
    is_paired: bool
    trend: Callable[[str], Outcome]

    def finding(self, expectation: Expectation) -> Finding:
        alpha = self.claim.alpha
        match expectation.kind:
            case "at_least" | "at_most":
                outcome = self._mean()
                margin = (outcome.estimate - expectation.number) * (1 if expectation.kind == "at_least" else -1)
                # 17 of 20 is at least 0.85, whichever way each was rounded.
                verdict = PASS if margin >= -1e-12 * abs(expectation.number) else FAIL
                return Finding(expectation, UNDECIDED if math.isnan(margin) else verdict, outcome)
            case "differ":
                outcome = self._omnibus()
                holds = outcome.p < alpha
            case "rises" | "falls":
                outcome = self.trend(expectation.names[0])
                holds = outcome.p < alpha and outcome.direction == (1 if expectation.kind == "rises" else -1)
            case "greater":
                outcome = self._adjusted(self._compare(expectation))
                holds = outcome.p < alpha and outcome.direction > 0
            case "alike" if self.claim.margin is not None:
                outcome = self._adjusted(self._equivalence(expectation, self.claim.margin))
                holds = outcome.p < alpha
            case "alike":
                outcome = self._adjusted(self._compare(expectation))
                holds = outcome.p >= alpha
        if math.isnan(outcome.p) or outcome.least_p >= alpha:  # the test could not have come out the other way
            return Finding(expectation, UNDECIDED, outcome)
        return Finding(expectation, PASS if holds else FAIL, outcome)

    def _mean(self) -> Outcome:
        tested = statistics.one_sample(self.values)
        return Outcome("mean", tested.n, tested.estimate, tested.low, tested.high)

    def _omnibus(self) -> Outcome:
        groups, rank = list(self.groups.values()), self.claim.test == "rank"
        if not groups:
            return Outcome("no values", 0)
        if self.is_paired:
            return statistics.repeated_measures(np.column_stack(groups), self.claim.sphericity, rank)
        return statistics.one_way(groups, rank)

    def _compare(self, expectation: Expectation, shift: float = 0) -> Outcome:
        if missing := [name for name in expectation.names if name not in self.groups]:
            return Outcome(f"{missing[0]} was not run", 0)
        a, b = (self.groups[name] for name in expectation.names)
        test = statistics.paired if self.is_paired else statistics.unpaired
        return test(a + shift, expectation.number * b, self.claim.test == "rank")

    def _equivalence(self, expectation: Expectation, margin: float) -> Outcome:
        """Two one-sided tests: the difference is above -margin, and below +margin."""
        sides = [(self._compare(expectation, sign * margin), sign) for sign in (1, -1)]
        p, weaker = max(
            ((side.p / 2 if side.direction == sign else 1 - side.p / 2, side) for side, sign in sides),
            key=lambda x: x[0],
        )
        plain = self._compare(expectation)
        return replace(
            plain, method=f"equivalence by {plain.method}", statistic=weaker.statistic, p=p, least_p=plain.least_p / 2
        )

    def _adjusted(self, outcome: Outcome) -> Outcome:
        if self.claim.adjust == "none" or math.isnan(outcome.p):
            return outcome
        pairs = math.comb(len(self.groups), 2)
        return replace(outcome, p=min(1.0, outcome.p * pairs), least_p=outcome.least_p * pairs)
