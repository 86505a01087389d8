"""What a fit found in one variant. It is all arrays, so that a run folder can keep it without the people's data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netspec.arrays import Array, means_by, numbered
from netspec.fitting.columns import as_numbers
from netspec.fitting.estimating import ESTIMATE, ceilings, estimates, item_means
from netspec.fitting.matching import Matched
from netspec.inference.regression import design, least_squares
from netspec.limits import FITTED_ROWS
from netspec.spec.data import pairs_of
from netspec.spec.fits import Fit
from netspec.words import plural

MOST_SCATTERED = 6  # regressions
_FEWEST_SAMPLES = 8  # in a wave
_MOST_GROUPS = 8
_MOST_RIVALS = 8


def _nothing() -> Array:
    return np.zeros(0)


@dataclass(frozen=True)
class FitResult:
    seeds: Array  # of the networks that were fitted
    cells: Array  # [regression, column of `per`, and then window]
    terms: Array
    notes: Array
    statistics: Array  # [over, network, regression, term, statistic], with the mean over networks first
    ceilings: Array  # by regression
    groups: Array  # of items, which get a wave each
    waves: Array  # [observed or estimated, group, regression]
    scattered: Array  # the regressions that get scatter plots
    points: Array  # [scattered, predictor, x or y, item], with the other terms taken out
    rivals: Array = field(default_factory=_nothing)  # other variants
    beyond: Array = field(default_factory=_nothing)  # [over, rival, regression, predictor, statistic]

    @property
    def windows(self) -> Array:
        return np.flatnonzero(self.cells[:, -1] != "")

    def title(self, fit: Fit, cell: int) -> str:
        *levels, window = self.cells[cell].tolist()
        return ", ".join(
            filter(None, [window, *(f"{name} {level}" for name, level in zip(fit.per, levels, strict=True) if level)])
        )


def time_column(cells: Array) -> int | None:
    """Return the column of `per` that has the most numbers, if they are enough to make a wave."""
    samples = cells[cells[:, -1] == ""]
    columns = [np.unique(texts).tolist() for texts in samples.T[:-1]]
    sizes = [0 if as_numbers(levels) is None else len(levels) for levels in columns]
    return sizes.index(max(sizes)) if max(sizes, default=0) >= _FEWEST_SAMPLES else None


def result_of(name: str, fit: Fit, matched: Matched, seeds: Sequence[int]) -> FitResult:
    rows = (1 + len(seeds)) * len(matched.cells) * len(matched.terms) * (1 + bool(fit.subject))
    FITTED_ROWS.check(rows, f'fit "{name}"', fit.place())
    statistics, notes = estimates(matched, bool(fit.subject)), list(matched.notes)
    if unmade := int(np.isnan(statistics[:, 0, :, 1 : 1 + len(fit.predictors), ESTIMATE]).any(axis=(0, 2)).sum()):
        notes.append(
            f"In {plural(unmade, 'regression')} a predictor has no estimate: too few items, or collinear ones."
        )
    groups, group = _groups(fit, matched)
    is_window = matched.cells[:, -1] != ""
    scattered = (
        np.argsort(~is_window, kind="stable") if time_column(matched.cells) is None else np.flatnonzero(is_window)
    )
    return FitResult(
        np.array(seeds),
        matched.cells,
        np.array(matched.terms),
        np.array(notes, str),
        statistics,
        ceilings(matched) if fit.subject else np.full(len(matched.cells), np.nan),
        np.array(groups),
        _waves(matched, statistics[0, 0, :, :, ESTIMATE], group),
        scattered[:MOST_SCATTERED],
        _points(replace(matched, values=matched.values[:, scattered[:MOST_SCATTERED]])),
    )


def _groups(fit: Fit, matched: Matched) -> tuple[list[str], Array]:
    """Group the items by a label under `match` that has few values, or else by thirds of the first predictor."""
    for label, texts in zip(pairs_of(fit.match), zip(*matched.keys, strict=True), strict=True):
        levels, level = numbered(np.array(texts, object))
        if 1 < len(levels) <= _MOST_GROUPS:
            return [f"{label} {text}" for text in levels], level
    ranks = np.argsort(np.argsort(matched.predictors[0, :, 0], kind="stable"))
    return [f"{third} {fit.predictors[0]}" for third in ("low", "middle", "high")], 3 * ranks // len(ranks)


def _waves(matched: Matched, coefficients: Array, group: Array) -> Array:
    groups = group.max() + 1
    waves = np.full((2, groups, len(matched.cells)), np.nan)
    for cells, items, covariates, values in item_means(matched):
        estimated = design(matched.predictors[:1, items], covariates)[0] @ coefficients[cells].T
        for kind, by_item in enumerate((values, estimated)):
            waves[kind][:, cells] = np.column_stack([means_by(group[items], column, groups) for column in by_item.T])
    return waves


def _points(matched: Matched) -> Array:
    """Return added-variable plots: what the other terms leave of a predictor, and of the observations."""
    predictors = matched.predictors[0]
    points = np.full((matched.values.shape[1], predictors.shape[1], 2, len(predictors)), np.nan, np.float32)
    for cells, items, covariates, values in item_means(matched) if len(points) else ():
        for term in range(predictors.shape[1]):
            others, both = (
                np.delete(predictors[items], term, axis=1)[None],
                np.column_stack([predictors[items, term], values]),
            )
            left = both - design(others, covariates)[0] @ np.nan_to_num(
                least_squares(others, covariates, both).estimate[0].T
            )
            for number, cell in enumerate(cells, 1):
                points[cell, term][:, items] = left[:, [0, number]].T
    return points


def with_rivals(result: FitResult, fit: Fit, own: Matched, others: Mapping[str, Matched]) -> FitResult:
    """Add what a variant's predictors explain beyond each other variant's, on the items that both have."""
    found, count = {}, own.predictors.shape[2]
    for variant, other in list(others.items())[:_MOST_RIVALS]:
        places = {key: number for number, key in enumerate(other.keys)}
        place = np.array([places.get(key, -1) for key in own.keys])
        if (place < 0).all():
            continue
        shared, theirs = own.of_items(place >= 0), other.predictors[0, place[place >= 0]]
        covariates = np.column_stack([theirs[shared.item], shared.covariates])
        both = estimates(replace(shared, predictors=shared.predictors[:1], covariates=covariates), bool(fit.subject))
        found[variant] = both[:, 0, :, 1 : 1 + count]
    return (
        replace(result, rivals=np.array(list(found)), beyond=np.stack(list(found.values()), axis=1))
        if found
        else result
    )
