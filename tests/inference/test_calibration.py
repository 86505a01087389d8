"""How often a claim passes by chance, and how often a real effect is found.

The claims and their labels are real, and only the measured values are simulated. Each item has a quirk in each
condition that all networks share, and each network one that all its items share. Those are what mislead a test that
takes the wrong unit.
"""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from scipy import stats

from netspec.analysis.judging import ClaimSummary
from netspec.analysis.observing import NetworkMeasures
from netspec.training.claim_checks import blank_series
from netspec.training.plan import Plan
from tests.support.running import small

ALPHA, STUDIES = 0.05, 200
MOST_FALSE_PASSES = stats.binom.ppf(0.995, STUDIES, ALPHA)


@dataclass(frozen=True)
class Case:
    claim: dict
    along: str  # the label whose levels a real effect would tell apart
    sizes: tuple = (12, 12, 12)  # items in the conditions a, b and c
    changes: dict = field(default_factory=dict)
    networks: int = 6
    diverging: float = 0.0
    stopping: bool = False
    null_at: float = 0.0  # the largest effect at which a pass is false
    found_at: float = 3.0


PAIRED = {"by": "level", "within": "pair"}
UPDATES = {"tests__recall__every": 2}
SEVERITIES = {"tests__recall__lesion": {"hidden": {"noise": [0, 0.2, 0.4, 0.6]}}, "tests__recall__repeats": 5}
TICKS = {"tests__recall__ticks": 3}
NOISY = {"tests__recall__noise": {"hidden": 0.1}, "tests__recall__repeats": 12}
CROSSED = {"by": ["level", "half"], "expect": "b/late - a/late > b/early - a/early"}
MIXED = {"by": ["level", "tick"], "expect": "b/2 - a/2 > b/1 - a/1"}
SHUFFLED = {"data__items__shuffle": True}
CASES = {
    "greater": Case({"by": "level", "expect": "b > a", "adjust": "none"}, "level"),
    "greater, paired": Case(PAIRED | {"expect": "b > a", "adjust": "none"}, "level"),
    "greater, unbalanced": Case({"by": "level", "expect": "b > a"}, "level", (4, 40), found_at=5),
    "greater, by rank": Case({"by": "level", "expect": "b > a", "test": "rank"}, "level", (7, 20), networks=8),
    "greater, in two networks": Case({"by": "level", "expect": "b > a"}, "level", (12, 12), networks=2),
    "greater, over repeats": Case({"by": "level", "expect": "b > a"}, "level", (12, 12), SEVERITIES),
    "greater, shuffled": Case({"by": "level", "expect": "b > a"}, "level", (12, 12), SHUFFLED),
    "greater, drawn many times": Case({"by": "level", "expect": "b > a"}, "level", (8, 8), {"data__items__sample": 90}),
    "greater, some diverged": Case(PAIRED | {"expect": "b > a"}, "level", (12, 12), networks=10, diverging=0.2),
    "differ": Case({"by": "level", "expect": "differ"}, "level", (5, 12, 25)),
    "differ, paired": Case(PAIRED | {"expect": "differ"}, "level"),
    "differ, by rank": Case(PAIRED | {"expect": "differ", "test": "rank"}, "level"),
    "differ by update": Case({"by": "update", "expect": "differ"}, "update", (10,), UPDATES, found_at=6),
    "equivalent": Case(PAIRED | {"expect": "b ~ a", "margin": 3}, "level", (20, 20), null_at=3, found_at=0),
    "interaction, between items": Case(CROSSED, "level x half", (16, 30), found_at=5),
    "interaction, within items": Case(CROSSED | {"within": "four"}, "level x half", (20, 20), found_at=5),
    "interaction, mixed": Case(MIXED, "level x half", (8, 20), TICKS, found_at=5),
    "interaction, mixed, by rank": Case(MIXED | {"test": "rank"}, "level x half", (10, 12), TICKS, 8, found_at=5),
    "greater, by position": Case({"by": "tick", "expect": "2 > 1"}, "tick", (12,), TICKS, found_at=9),
    "greater, over noisy trials": Case({"by": "level", "within": "repeat", "expect": "b > a"}, "level", (1, 1), NOISY),
    "trend along items": Case({"expect": "rises with size"}, "size", found_at=6),
    "trend along items, by rank": Case({"expect": "rises with size", "test": "rank"}, "size", networks=8, found_at=6),
    "trend over updates": Case({"expect": "rises with update"}, "update", (10,), UPDATES, found_at=6),
    "trend over severities": Case({"expect": "rises with severity"}, "severity", (10,), SEVERITIES, found_at=6),
    "trend, some stopped": Case({"expect": "rises with update"}, "update", (10,), UPDATES, stopping=True, found_at=8),
}  # fmt: skip


class Simulation:
    def __init__(self, name, case):
        self.case = case
        self.random = np.random.default_rng(zlib.crc32(name.encode()))
        rows = [
            {"id": sum(case.sizes[:number]) + pair, "level": level, "pair": pair, "size": pair, "x": [0, 1], "y": 1}
            | {"half": ["early", "late"][pair % 2], "four": pair // 2}
            for number, (level, size) in enumerate(zip("abc", case.sizes, strict=False))
            for pair in range(size)
        ]
        spec = small(data__items={"rows": rows}, claims={"c": {"of": "recall.response"} | case.claim}, **case.changes)
        self.claim, self.items = spec.claims["c"], len(rows)
        self.plans = [Plan(spec, seed) for seed in range(case.networks)]
        self.blanks = [self._blank(plan) for plan in self.plans]

    def _blank(self, plan):
        """Return a network's series, the item of each value, and its place along the effect, from 0 to 1."""
        series = blank_series(plan, "recall", "response", ["repeat"])
        along = self.case.along
        if along == "level x half":  # the effect of the level is in one half of the design alone
            late = series.columns["tick"] == 2 if "tick" in self.claim.factors else series.label("half") == "late"
            return series, series.label("id").astype(int), ((series.label("level") == "b") & late).astype(float)
        if along == "level":
            return series, series.label("id").astype(int), (series.label("level") == "b").astype(float)
        places = series.columns[along] if along in series.columns else series.label(along).astype(float)
        return series, series.label("id").astype(int), places / places.max()

    def verdict(self, effect, item_sd, network_sd):
        normal, summary = self.random.normal, ClaimSummary("c", self.claim, "base", {})
        # Over repeats a claim is about the very items that it has, so their quirks would be real effects.
        item_level, item_slope = normal(0, 0 if self.claim.within == "repeat" else item_sd, (2, self.items))
        for plan, (series, item, place) in zip(self.plans, self.blanks, strict=True):
            slope = effect + normal(0, network_sd) + (item_slope[item] if self.case.along in series.columns else 0)
            values = normal() + item_level[item] + slope * place + normal(0, 0.2, len(series))
            values += item_slope[item] * (series.columns["tick"] == 2)
            series = replace(series, columns=series.columns | {"value": values})
            if self.case.stopping:
                stopped = series.take(series.columns["update"] <= self.random.integers(8, 21))
                series = stopped.carried_forward(1, plan.updates_of(plan.tests[0]))
            has_diverged = self.random.random() < self.case.diverging
            summary.add(
                {
                    "base": None
                    if has_diverged
                    else NetworkMeasures("base", plan.materials, {("recall", "response"): series})
                }
            )
        return summary.verdict.verdict


@pytest.mark.parametrize(
    ("name", "quirks"),
    # A few networks get no test over networks, so nothing guards them against quirks of their own.
    [(name, "items") for name in CASES] + [(name, "networks") for name, case in CASES.items() if case.networks >= 5],
)
def test_a_true_null_passes_no_more_often_than_alpha(name, quirks):
    simulation = Simulation(name, CASES[name])
    spreads = (1.0, 0.0) if quirks == "items" else (0.0, 1.0)
    verdicts = [simulation.verdict(simulation.case.null_at, *spreads) for _ in range(STUDIES)]
    assert verdicts.count("pass") <= MOST_FALSE_PASSES


@pytest.mark.parametrize("name", CASES)
def test_a_real_effect_is_found(name):
    simulation = Simulation(name, CASES[name])
    verdicts = [simulation.verdict(simulation.case.found_at, 1.0, 0.5) for _ in range(20)]
    assert verdicts.count("pass") >= 16


def test_alike_passes_without_an_effect_and_never_with_a_large_one():
    simulation = Simulation("alike", Case(PAIRED | {"expect": "a ~ b"}, "level"))
    assert [simulation.verdict(0, 0.0, 0.0) for _ in range(100)].count("pass") >= 85
    assert "pass" not in [simulation.verdict(3, 1.0, 0.5) for _ in range(100)]
