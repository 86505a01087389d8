"""The rule by which a study's networks give one verdict on a claim.

One network is judged over its items. A few give their verdict if they agree. More are tested over networks and over
items, as a psycholinguist's F1 and F2: all networks meet the same items, so a chance pattern among those would
otherwise count once for every network.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netspec.inference.expectations import CROSSING, FAIL, PASS, UNDECIDED, Expectation, Judgement, Settings
from netspec.inference.observations import MeansOverNetworks, Observations
from netspec.inference.statistics import NO_VARIANCE, NOT_FINITE, TOO_FEW, Outcome
from netspec.words import plural

FEWEST_NETWORKS_TO_TEST = 5
DIVERGED = "diverged"
OVER_NETWORKS = "networks"
AGREEMENT = "agreement"  # the method, where the networks are too few to test


@dataclass
class VerdictCounts:
    """How many networks gave each verdict. One that diverged is counted as that."""

    verdicts: Counter[str] = field(default_factory=Counter)

    @property
    def share(self) -> float:
        return self.verdicts[PASS] / self.verdicts.total()

    def agreed(self) -> str:
        """Return the verdict that all the networks share, if there is one. Divergence counts against a claim."""
        found = {verdict for verdict, count in self.verdicts.items() if count}
        if found == {PASS}:
            return PASS
        return FAIL if found - {DIVERGED} == {FAIL} else UNDECIDED

    def __str__(self) -> str:
        total = self.verdicts.total()
        if self.verdicts[UNDECIDED] == total:
            return f"undecided in {total:,} of {plural(total, 'network')}"
        apart = [f"{self.verdicts[key]:,} {key}" for key in (UNDECIDED, DIVERGED) if self.verdicts[key]]
        holds = f"holds in {self.verdicts[PASS]:,} of {plural(total, 'network')}"
        return f"{holds} ({', '.join(apart)})" if apart else holds


@dataclass(frozen=True)
class Finding:
    """The verdict on one expectation, in a network or in a study."""

    expectation: Expectation
    verdict: str
    units: str  # what it is tested over besides networks: items, or repeats
    tests: dict[str, Judgement]  # by what each is over
    note: str = ""  # why it is undecided, or what the verdict does not rest on
    count: VerdictCounts | None = None  # in a study
    example: Outcome | None = None  # in a study: of the test that one of its networks was given

    @property
    def made(self) -> dict[str, Outcome]:
        """Return an outcome of each kind of test that was really made, by what it was over."""
        outcomes = {f"the {self.units} within each network": self.example} if self.example else {}
        outcomes |= {over: test.outcome for over, test in self.tests.items() if test.outcome.method != AGREEMENT}
        return {over: outcome for over, outcome in outcomes.items() if not outcome.obstacle}


@dataclass(frozen=True)
class Verdict:
    """The verdict on a whole claim."""

    verdict: str
    findings: list[Finding]
    count: VerdictCounts | None = None  # in a study


def all_of(findings: Iterable[Finding]) -> str:
    verdicts = {finding.verdict for finding in findings}
    if FAIL in verdicts:
        return FAIL
    return PASS if verdicts == {PASS} else UNDECIDED


def _bounded(judgement: Judgement, is_share: bool) -> Judgement:
    """Cut an interval back to what a share, or a difference between shares, can be."""
    outcome = judgement.outcome
    if not is_share or outcome.quantity not in ("mean", "difference"):
        return judgement
    least = 0 if outcome.quantity == "mean" else min(-1, outcome.estimate)
    low, high = np.clip([outcome.low, outcome.high], least, 1).tolist()
    return replace(judgement, outcome=replace(outcome, low=low, high=high))


class Evidence:
    """What a study's networks show about one claim, added one network at a time."""

    def __init__(self, expectations: Sequence[Expectation], settings: Settings) -> None:
        self.count = VerdictCounts()
        self._parts = [_ExpectationEvidence(expectation, settings) for expectation in expectations]
        self._first: Verdict | None = None

    @property
    def networks(self) -> int:
        return self.count.verdicts.total()

    def add(self, observations: Observations, diverged: Sequence[str] = ()) -> Verdict:
        """Judge one more network. Where the conditions are variants, some of those may have `diverged`."""
        return self._counted([part.add(observations, diverged) for part in self._parts])

    def add_without_values(self, reason: str) -> Verdict:
        return self._counted([part.add_without_values(reason) for part in self._parts])

    def _counted(self, findings: list[Finding]) -> Verdict:
        verdict = Verdict(all_of(findings), findings)
        has_diverged = verdict.verdict == UNDECIDED and any(finding.note == DIVERGED for finding in findings)
        self.count.verdicts[DIVERGED if has_diverged else verdict.verdict] += 1
        self._first = self._first or verdict
        return verdict

    def verdict(self) -> Verdict:
        """Return the study's verdict which, if it has one network, is that network's."""
        if self._first and self.networks == 1:
            return self._first
        findings = [part.finding() for part in self._parts]
        is_few = self.networks < FEWEST_NETWORKS_TO_TEST
        return Verdict(self.count.agreed() if is_few else all_of(findings), findings, self.count)


class _ExpectationEvidence:
    def __init__(self, expectation: Expectation, settings: Settings) -> None:
        self.expectation, self.settings, self.units = expectation, settings, settings.units
        self.count = VerdictCounts()
        self.obstacles: Counter[str] = Counter()  # why networks were undecided
        self.summaries: list[dict[str, float]] = []  # of the networks that have the values
        self.items = MeansOverNetworks()
        self.levels = 0
        self.is_share = True
        self.example: Outcome | None = None

    def add(self, observations: Observations, diverged: Sequence[str]) -> Finding:
        expectation = self.expectation
        named = {part for level in expectation.conditions for part in level.split(CROSSING)}
        if diverged and (not named or named & set(diverged)):
            return self.add_without_values(DIVERGED)
        if missing := [level for level in expectation.conditions if level not in observations.levels]:
            return self.add_without_values(f"{missing[0]} was not run")
        selected, levels = expectation.select(observations), len(observations.levels) + len(diverged)
        summary = expectation.summary(selected, self.settings)
        means = np.array(list(summary.values()))
        if (np.isfinite(means) if expectation.is_tested else ~np.isnan(means)).all():
            self.summaries.append(summary)
            self.levels = max(self.levels, levels)
            if expectation.is_tested:
                self.items.add(selected)
        self.is_share &= observations.is_share
        return self._counted(_bounded(expectation.judge(selected, self.settings, levels), observations.is_share))

    def add_without_values(self, reason: str) -> Finding:
        return self._counted(Judgement.blocked(reason))

    def _counted(self, judgement: Judgement) -> Finding:
        obstacle = judgement.outcome.obstacle
        self.count.verdicts[DIVERGED if obstacle == DIVERGED else judgement.verdict] += 1
        if obstacle:
            self.obstacles[obstacle] += 1
        else:
            self.example = self.example or judgement.outcome
        return Finding(self.expectation, judgement.verdict, self.units, {self.units: judgement}, obstacle)

    def finding(self) -> Finding:
        started, usable = self.count.verdicts.total(), len(self.summaries)
        if not usable:
            obstacle = self.obstacles.most_common(1)[0][0] if self.obstacles else NOT_FINITE
            return self._finding(UNDECIDED, {OVER_NETWORKS: Judgement.blocked(obstacle)}, obstacle)
        over_networks = self.expectation.judge_networks(self.summaries, self.settings, self.levels)
        if started < FEWEST_NETWORKS_TO_TEST:
            return self._by_agreement(over_networks.outcome)
        tests = {OVER_NETWORKS: over_networks}
        if self.expectation.is_tested:
            if usable > 1 and all(summary == self.summaries[0] for summary in self.summaries):
                same = Outcome(over_networks.outcome.method, usable, obstacle=NO_VARIANCE)  # even by rank
                tests[OVER_NETWORKS] = Judgement(UNDECIDED, same)
            tests[self.units] = self.expectation.judge(self.items.means(), self.settings, self.levels)
        verdict, note = self._of_both(tests) if self.units in tests else (over_networks.verdict, "")
        if verdict == PASS and 2 * usable <= started:
            verdict, note = UNDECIDED, f"only {usable:,} of the {started:,} networks finished with values"
        return self._finding(verdict, tests, note)

    def _by_agreement(self, over_networks: Outcome) -> Finding:
        """A test with so few degrees of freedom would overrule networks that all show the effect, so none is shown."""
        verdict, note = self.count.agreed(), ""
        if self.count.verdicts[UNDECIDED] == self.count.verdicts.total():
            note = self.obstacles.most_common(1)[0][0]
        elif verdict == UNDECIDED:
            note = f"the networks do not agree, and a test takes {FEWEST_NETWORKS_TO_TEST} or more"
        outcome = Outcome(AGREEMENT, over_networks.n, over_networks.quantity, over_networks.estimate)
        return self._finding(verdict, {OVER_NETWORKS: Judgement(verdict, outcome)}, note)

    def _of_both(self, tests: dict[str, Judgement]) -> tuple[str, str]:
        """Return the verdict of the tests over networks and over items, and what it does not rest on."""
        networks, items = tests[OVER_NETWORKS], tests[self.units]
        if networks.verdict == items.verdict != UNDECIDED:
            return networks.verdict, ""
        if UNDECIDED not in (networks.verdict, items.verdict):
            holding, other = (OVER_NETWORKS, self.units) if networks.verdict == PASS else (self.units, OVER_NETWORKS)
            return UNDECIDED, f"it holds over {holding}, but does not generalise over {other}"
        if items.outcome.obstacle == TOO_FEW and networks.verdict != UNDECIDED and self._has_a_single_item():
            return networks.verdict, "a condition has a single item, so the test over networks alone decides"
        for alike, other in ((OVER_NETWORKS, self.units), (self.units, OVER_NETWORKS)):
            if tests[alike].outcome.obstacle == NO_VARIANCE and tests[other].verdict != UNDECIDED:
                return tests[other].verdict, f"the {alike} do not differ, so the test over {other} alone decides"
        over = OVER_NETWORKS if networks.verdict == UNDECIDED else self.units
        return UNDECIDED, f"no test over {over} can be made, as {tests[over].outcome.obstacle}"

    def _has_a_single_item(self) -> bool:
        means = self.items.means()
        return bool(np.bincount(replace(means, trends={}).averaged(by_condition=True).condition).min() == 1)

    def _finding(self, verdict: str, tests: dict[str, Judgement], note: str) -> Finding:
        tests = {over: _bounded(judgement, self.is_share) for over, judgement in tests.items()}
        return Finding(self.expectation, verdict, self.units, tests, note, self.count, self.example)
