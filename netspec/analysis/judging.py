"""One claim, judged as a study's networks are read one by one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from netspec.analysis.observing import NetworkMeasures, Selection
from netspec.errors import InputError
from netspec.inference.observations import Observations
from netspec.inference.statistics import standard_error
from netspec.inference.verdicts import DIVERGED, Evidence, Verdict, VerdictCounts
from netspec.spec.claims import Claim


@dataclass
class ClaimSummary:
    name: str
    claim: Claim
    variant: str
    published: Mapping[str, str]  # by condition
    _means: dict[str, list[float]] = field(default_factory=dict)  # by condition, one for each network
    _item_errors: dict[str, float] = field(default_factory=dict)  # by condition, over the first network's items

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self.claim.expect, self.claim)

    @property
    def count(self) -> VerdictCounts:
        return self._evidence.count

    @property
    def networks(self) -> int:
        """Return how many there are, with those that could not be judged."""
        return self.count.verdicts.total()

    @property
    def share(self) -> float:
        """Return the share of the networks in which the claim holds."""
        return self.count.share

    def add(self, networks: Mapping[str, NetworkMeasures | None]) -> Verdict:
        """Judge one more seed, from its network in each variant. One that diverged has no source."""
        wanted = self.claim.where.get("variant", list(networks))
        diverged = [variant for variant, source in networks.items() if source is None and variant in wanted]
        sources = [source for source in networks.values() if source and set(self.claim.measures) <= set(source.series)]
        if (observations := self._observed(sources)) is None:
            return self._evidence.add_without_values(DIVERGED if diverged else "no values")
        if self.claim.factors:
            self._add_means(observations.averaged(by_condition=True))
        return self._evidence.add(observations, diverged)

    def _observed(self, sources: Sequence[NetworkMeasures]) -> Observations | None:
        if not sources:
            return None
        selection = Selection.of(self.name, self.claim, sources)
        try:
            return selection.observations()
        except InputError:  # the claim was checked on the first seed's tables, and this network drew other items
            return None

    def _add_means(self, observations: Observations) -> None:
        if not self._means:
            self._item_errors = dict(zip(observations.levels, map(standard_error, observations.groups()), strict=True))
        for level, mean in observations.condition_means().items():
            self._means.setdefault(level, []).append(mean)

    @cached_property
    def verdict(self) -> Verdict:
        """The study's verdict, once all its networks have been added."""
        return self._evidence.verdict()

    def condition_means(self) -> dict[str, tuple[float, float]]:
        """Return each condition's mean and standard error: over networks or, if there is only one, over its items."""
        if self.networks == 1:
            return {level: (means[0], self._item_errors[level]) for level, means in self._means.items()}
        return {level: (float(np.mean(means)), standard_error(np.array(means))) for level, means in self._means.items()}

    @property
    def published_text(self) -> str:
        by_condition = "; ".join(f"{level}: {value}" for level, value in self.published.items())
        return by_condition or self.claim.published or ""
