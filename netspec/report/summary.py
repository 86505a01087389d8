"""What is kept of a study while its networks are read one by one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from netspec.analysis.judging import ClaimSummary
from netspec.analysis.series import Series
from netspec.errors import Fault
from netspec.fitting.results import FitResult
from netspec.fitting.verdicts import FitClaim
from netspec.formulas.measures import MEASURES
from netspec.report.profiles import LearningCurve, Profile
from netspec.spec.model import Spec
from netspec.training.record import Record


@dataclass(frozen=True)
class Misses:
    """How often the condition of a `when` never held."""

    measure: str
    missing: int = 0
    values: int = 0

    def __str__(self) -> str:
        return (
            f'the condition of "{self.measure}" never held for {self.missing:,} of its {self.values:,} values. They '
            "are missing, and so is any mean or verdict that needs them."
        )


@dataclass
class ConditionSummary:
    title: str
    variant: str
    varied: Mapping[str, str]
    spec: Spec
    claims: dict[str, ClaimSummary]
    seeds: list[int] = field(default_factory=list)
    divergences: dict[int, str] = field(default_factory=dict)
    misses: dict[str, Misses] = field(default_factory=dict)
    warnings: Counter[str] = field(default_factory=Counter)
    profiles: dict[tuple[str, str], Profile] = field(default_factory=dict)  # by test and measure
    learning: dict[str, LearningCurve] = field(default_factory=dict)  # by stage
    fits: dict[str, FitResult] = field(default_factory=dict)
    fit_faults: dict[str, Fault] = field(default_factory=dict)  # why a fit could not be made

    @staticmethod
    def of(
        title: str, variant: str, varied: Mapping[str, str], spec: Spec, published: Mapping[str, Mapping[str, str]]
    ) -> ConditionSummary:
        claims = {
            str(name): (FitClaim if claim.fit else ClaimSummary)(str(name), claim, variant, published[name])
            for name, claim in spec.claims.items()
            if claim.compares_variants or variant in claim.where.get("variant", [variant])
        }
        return ConditionSummary(title, variant, varied, spec, claims)

    def add(self, seed: int, record: Record, measures: Mapping[tuple[str, str], Series]) -> None:
        self.seeds.append(seed)
        self.warnings.update(record.warnings)
        if record.divergence:
            self.divergences[seed] = record.divergence
            return
        for stage, losses in record.whole_losses().items():
            if self.spec.stages[stage].has_loss:
                self.learning.setdefault(stage, LearningCurve()).add(losses)
        for key, series in measures.items():
            if self.spec.tests[series.test].measures[series.measure].when:
                self._count_misses(series)
            else:
                self.warnings.update(self._about_missing_numbers(series))
            if key not in self.profiles:
                self.profiles[key] = Profile.suited_to(series, self.spec)
            self.profiles[key].add(series)

    def _count_misses(self, series: Series) -> None:
        """Keep one warning for a `when`, with the count so far over all the networks."""
        name, missing = f"{series.test}.{series.measure}", int(np.isnan(series.columns["value"]).sum())
        before = self.misses.get(name, Misses(name))
        after = self.misses[name] = Misses(name, before.missing + missing, before.values + len(series))
        networks = self.warnings.pop(str(before), 0) + bool(missing)
        if networks:
            self.warnings[str(after)] = networks

    def _about_missing_numbers(self, series: Series) -> Iterator[str]:
        is_number = np.isfinite(series.columns["value"])
        if not is_number.all():
            measure = self.spec.tests[series.test].measures[series.measure]
            reason = "its formula divides by 0, takes the logarithm of 0 or less, or reads a unit without a target"
            if measure.kind:
                reason = MEASURES[measure.kind].undefined_if.format(layer=f'"{measure.layer}"')
            extent = "some of its values" if is_number.any() else "every item"
            yield f'"{series.test}.{series.measure}" is not a number for {extent}. That happens where {reason}.'


@dataclass
class Summary:
    name: str
    software: dict[str, str]
    conditions: list[ConditionSummary] = field(default_factory=list)
    comparisons: list[tuple[Mapping[str, str], ClaimSummary]] = field(default_factory=list)  # claims by variant
