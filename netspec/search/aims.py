"""How well one setting did."""

import math
from dataclasses import dataclass

import numpy as np

from netspec.errors import InputError, unknown
from netspec.fitting.estimating import ADDED_R2
from netspec.inference.expectations import FAIL, PASS
from netspec.inference.statistics import mean_of
from netspec.report.summary import ConditionSummary
from netspec.spec.model import Spec
from netspec.spec.search import Search
from netspec.spec.tree import place
from netspec.study.folder import Condition, RunFolder


@dataclass(frozen=True)
class Score:
    claims: dict[str, int]  # the networks in which each came out as predicted
    quantity: float  # NaN if there is none, or if a network diverged
    diverged: int


def aimed_claims(search: Search, spec: Spec) -> list[str]:
    """Return the claims that count, having checked all the aims."""
    known = [
        name
        for name, claim in spec.claims.items()
        if not claim.compares_variants and spec.variant in claim.where.get("variant", [spec.variant])
    ]
    for name in (name for name in search.claims if name not in known):
        raise InputError(unknown("claim about this one variant", name, known), place(name))
    measures = [f"{name}.{measure}" for name, test in spec.tests.items() for measure in test.measures]
    kind, quantities = (
        ("fit or test.measure", [*spec.fits, *measures]) if search.maximise else ("test.measure", measures)
    )
    if search.quantity and search.quantity not in quantities:
        raise InputError(unknown(kind, search.quantity, quantities), place(search.quantity))
    if not (known or search.quantity):
        raise InputError(
            "there is nothing to aim at: give the spec a claim, or `maximise` or `minimise`.", search.place()
        )
    return list(map(str, search.claims or ([] if search.quantity else known)))


def score_of(search: Search, folder: RunFolder, condition: Condition, summary: ConditionSummary) -> Score:
    claims = {name: one.count.verdicts[PASS if one.claim.holds else FAIL] for name, one in summary.claims.items()}
    test, _, measure = (search.quantity or "").partition(".")
    quantity = math.nan
    if measure and not summary.divergences:
        series = (folder.results(condition, seed).whole_series()[test, measure] for seed in summary.seeds)
        quantity = mean_of(np.array([mean_of(one.last_occasion().columns["value"]) for one in series]))
    elif (fit := summary.fits.get(test)) and not summary.divergences:
        added = fit.statistics[0, 0, fit.windows if len(fit.windows) else slice(None), 0, ADDED_R2]
        quantity = mean_of(added[~np.isnan(added)])
    return Score(claims, quantity, len(summary.divergences))


def merit(search: Search, aimed: list[str], score: Score) -> tuple[float, ...]:
    """Return what settings are sorted by. The higher, the better."""
    quantity = -score.quantity if search.minimise else score.quantity
    return (
        sum(score.claims.get(name, 0) for name in aimed),
        -score.diverged,
        -math.inf if math.isnan(quantity) else quantity,
    )
