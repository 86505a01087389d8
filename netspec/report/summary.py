"""What is kept of a study while its networks are read one by one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from netspec.analysis.claims import PASS, UNDECIDED, Digest, Finding, judge_across, judge_within, verdict_of
from netspec.analysis.observations import Source, observe
from netspec.analysis.statistics import Outcome
from netspec.errors import InputError
from netspec.report.profiles import LearningCurve, Profile, standard_error
from netspec.spec.claims import Claim
from netspec.spec.model import Spec
from netspec.training.record import Record


@dataclass(frozen=True)
class ClaimRow:
    """A claim as judged in one network or, with no seed, across them."""

    variant: str
    seed: int | None
    name: str
    claim: Claim
    findings: list[Finding]
    published: str
    share: float | None = None

    @property
    def verdict(self) -> str:
        return verdict_of(self.findings)


@dataclass
class ClaimSummary:
    name: str
    claim: Claim
    variant: str
    published: Mapping[str, str]  # by condition
    digests: list[Digest] = field(default_factory=list)
    networks: int = 0  # including any that could not be judged
    passes: Counter[str | None] = field(default_factory=Counter)  # by expectation; None counts the whole claim
    first: ClaimRow | None = None
    item_errors: dict[str, float] = field(default_factory=dict)  # standard errors over the first network's items

    def add(self, seed: int, sources: Sequence[Source] | None) -> ClaimRow:
        """Judge one more network. One that diverged has no sources, and counts as not showing the finding."""
        findings = self._undecided("diverged") if sources is None else self._judge(sources)
        row = self._row(seed, findings)
        self.networks += 1
        self.first = self.first or row
        self.passes.update({finding.expectation.text for finding in findings if finding.verdict == PASS})
        self.passes[None] += row.verdict == PASS
        return row

    def _judge(self, sources: Sequence[Source]) -> list[Finding]:
        try:
            measured = [source for source in sources if set(self.claim.measures) <= set(source.series)]
            observations = observe(self.name, self.claim, measured)
        except InputError:  # the claim was checked against the plan, but this network stopped early or drew other items
            return self._undecided("no values")
        if not self.digests:
            self.item_errors = {level: standard_error(values) for level, values in observations.groups.items()}
        self.digests.append(Digest.of(observations, self.claim))
        return judge_within(self.claim, observations)

    def _undecided(self, reason: str) -> list[Finding]:
        return [Finding(expectation, UNDECIDED, Outcome(reason, 0)) for expectation in self.claim.expect]

    def _row(self, seed: int | None, findings: list[Finding], share: float | None = None) -> ClaimRow:
        by_condition = "; ".join(f"{level}: {value}" for level, value in self.published.items())
        return ClaimRow(
            self.variant, seed, self.name, self.claim, findings, by_condition or self.claim.published or "", share
        )

    def across(self) -> ClaimRow:
        return self._row(None, judge_across(self.claim, self.digests), self.passes[None] / self.networks)

    def headline(self) -> ClaimRow:
        """Return the judgement across networks, or that of the only one."""
        return self.first if self.first and self.networks == 1 else self.across()

    def condition_means(self) -> dict[str, tuple[float, float]]:
        """Return each condition's mean and standard error: over networks or, if there is only one, over its items."""
        levels = dict.fromkeys(level for digest in self.digests for level in digest.conditions)
        means = {
            level: np.array([d.conditions[level] for d in self.digests if level in d.conditions]) for level in levels
        }
        return {
            level: (float(values.mean()), standard_error(values) if len(self.digests) > 1 else self.item_errors[level])
            for level, values in means.items()
        }


@dataclass
class ConditionSummary:
    title: str
    variant: str
    varied: Mapping[str, str]
    spec: Spec
    claims: dict[str, ClaimSummary]
    seeds: list[int] = field(default_factory=list)
    divergences: dict[int, str] = field(default_factory=dict)
    warnings: Counter[str] = field(default_factory=Counter)
    profiles: dict[tuple[str, str], Profile] = field(default_factory=dict)  # by test and measure
    learning: dict[str, LearningCurve] = field(default_factory=dict)  # by stage

    @staticmethod
    def of(
        title: str, variant: str, varied: Mapping[str, str], spec: Spec, published: Mapping[str, Mapping[str, str]]
    ) -> ConditionSummary:
        claims = {
            str(name): ClaimSummary(str(name), claim, variant, published[name])
            for name, claim in spec.claims.items()
            if claim.by == "variant" or variant in claim.where.get("variant", [variant])
        }
        return ConditionSummary(title, variant, varied, spec, claims)

    def add(self, seed: int, record: Record) -> None:
        self.seeds.append(seed)
        self.warnings.update(record.warnings)
        if record.divergence:
            self.divergences[seed] = record.divergence
            return
        for stage, losses in record.whole_losses().items():
            self.learning.setdefault(stage, LearningCurve()).add(losses)
        for key, series in record.whole_series().items():
            if key not in self.profiles:
                self.profiles[key] = Profile.suited_to(series, self.spec)
            self.profiles[key].add(series)


@dataclass
class Summary:
    name: str
    software: dict[str, str]
    conditions: list[ConditionSummary] = field(default_factory=list)
    comparisons: list[tuple[Mapping[str, str], ClaimSummary]] = field(default_factory=list)  # claims by variant
