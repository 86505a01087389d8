"""Fits in words and in small tables, shared by the terminal and the report."""

from collections.abc import Iterator

import numpy as np

from netspec.arrays import Array
from netspec.fitting.estimating import ADDED_R2, ESTIMATE, OVER, P_FDR, R2, N
from netspec.fitting.results import FitResult
from netspec.fitting.verdicts import outcome_of
from netspec.report import phrases
from netspec.spec.data import pairs_of
from netspec.spec.fits import Fit
from netspec.words import joined, plural

FDR = 0.05
_MOST_LISTED = 12  # regressions


def _listed(result: FitResult) -> Array:
    return np.arange(len(result.cells)) if len(result.cells) <= _MOST_LISTED else result.windows[:_MOST_LISTED]


def survives(statistics: Array) -> Array:
    """Tell, from [over, ..., statistic], what passes the control of false discoveries over both items and people."""
    has_one_sign = np.abs(np.sign(statistics[..., ESTIMATE]).sum(axis=0)) == len(statistics)
    return (statistics[..., P_FDR] < FDR).all(axis=0) & has_one_sign


def heading(name: str, fit: Fit, result: FitResult) -> str:
    counts = result.statistics[:, 0, :, :, N].max(axis=(1, 2))
    sizes = joined(plural(int(count), noun) for count, noun in zip(counts, ("item", "subject"), strict=False))
    averaged = f", averaged over {len(result.seeds):,} networks" if len(result.seeds) > 1 else ""
    return f"fit {name}: {fit.observed} of {sizes}, per SD of each predictor{averaged}"


def _share(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.3f}"


def _evidence(statistics: Array) -> list[str]:
    return [phrases.evidence(outcome_of(row, over)) for over, row in zip(OVER, statistics, strict=False)]


def estimate_rows(fit: Fit, result: FitResult) -> list[list[str]]:
    """Return a table of the predictors in the windows, or in every regression if there are few; or else nothing."""
    overs = [f"over {over}" for over in OVER[: len(result.statistics)]]
    rows = [["", "", *overs, "r2", "added", "ceiling" if fit.subject else ""]]
    for cell in _listed(result):
        shares = [*result.statistics[0, 0, cell, 0, [R2, ADDED_R2]], result.ceilings[cell]]
        for term, text in enumerate(fit.predictors, 1):
            title, ending = (result.title(fit, cell), list(map(_share, shares))) if term == 1 else ("", ["", "", ""])
            rows.append([title, text, *_evidence(result.statistics[:, 0, cell, term]), *ending])
    return rows if len(rows) > 1 else []


def comparison_rows(fit: Fit, result: FitResult) -> list[list[str]]:
    rows = [["beyond", "", "", *(f"over {over}" for over in OVER[: len(result.statistics)]), "added"]]
    for number, rival in enumerate(result.rivals.tolist()):
        for cell in _listed(result):
            for term, text in enumerate(fit.predictors):
                statistics = result.beyond[:, number, cell, term]
                added = "" if term else _share(statistics[0, ADDED_R2])
                rows.append([rival, result.title(fit, cell), text, *_evidence(statistics), added])
    return rows if len(rows) > 1 else []


def remarks(fit: Fit, result: FitResult) -> Iterator[str]:
    if (samples := len(result.cells) - len(result.windows)) > 1:
        counts = survives(result.statistics[:, 0]).sum(axis=0)
        found = joined(f"{text} in {counts[term]:,}" for term, text in enumerate(fit.predictors, 1))
        yield f"Of {samples:,} regressions, these survive a false discovery rate of {FDR:g}: {found}."
    yield from result.notes.tolist()


def method_sentences(name: str, fit: Fit) -> Iterator[str]:
    covariates = f", with {joined(fit.covariates)} as covariates" if fit.covariates else ""
    each = f", separately for each {joined(fit.per)}" if fit.per else ""
    yield f"In the fit {name}, people's {fit.observed} was regressed on {joined(fit.predictors)}{covariates}{each}."
    matched = f"Items were matched by {joined(pairs_of(fit.match).values())}"
    yield f"{matched}, and half {fit.half} of a fixed random split was used." if fit.half else f"{matched}."
    if fit.where:
        chosen = joined(f"{key} was {' or '.join(values)}" for key, values in fit.where.items())
        yield f"The model's values were those where {chosen}."
    for window, bounds in fit.windows.items():
        extent = joined(f"{key} [{', '.join(values)}]" for key, values in bounds.items())
        yield f"The window {window} averaged over {extent}."
    yield "Measures were averaged over networks, and numeric terms were z-scored over the matched items."
    yield "The regression over items was of each item's mean."
    if fit.subject:
        yield f"Each {fit.subject} was also fitted alone, and the coefficients were tested against 0."
    if fit.per:
        yield "False discoveries were controlled for each term by Benjamini and Hochberg's method, windows apart."
