"""The regressions of a fit, over items and over people."""

from collections.abc import Iterator

import numpy as np

from netspec.arrays import Array, split_by
from netspec.fitting.matching import Matched
from netspec.inference.regression import complete_blocks, false_discovery_rates, least_squares, two_sided_p
from netspec.streams import stream

STATISTICS = ("estimate", "se", "t", "df", "p", "n", "r2", "added_r2", "p_fdr")
ESTIMATE, SE, T, DF, P, N, R2, ADDED_R2, P_FDR = range(len(STATISTICS))
OVER = ("items", "subjects")
_SPLITS = 10


def estimates(matched: Matched, has_subjects: bool) -> Array:
    """Return [over, network, regression, term, statistic]."""
    networks, _, predictors = matched.predictors.shape
    shape = (1 + has_subjects, networks, len(matched.cells), 1 + predictors + matched.covariates.shape[1])
    found = np.full((*shape, len(STATISTICS)), np.nan)
    found[..., N] = 0
    _over_items(matched, found[0])
    if has_subjects:
        _over_subjects(matched, found[1])
    with np.errstate(all="ignore"):
        found[..., T] = found[..., ESTIMATE] / found[..., SE]
    found[..., P] = two_sided_p(found[..., T], found[..., DF])
    samples = np.flatnonzero(matched.cells[:, -1] == "")  # windows were named in advance, and are no part of the family
    found[..., P_FDR][:, :, samples] = false_discovery_rates(found[..., P][:, :, samples].mT).mT
    return found


def _sums_by(group: Array, values: Array, groups: int) -> Array:
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(group), values.dtype), (group, np.arange(len(group)))), (groups, len(group))) @ values


def item_means(matched: Matched) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Yield regressions that have the same trials, with their items, and those items' mean covariates and values."""
    for rows, cells in complete_blocks(matched.values):
        items, item, counts = np.unique(matched.item[rows], return_inverse=True, return_counts=True)
        observed = (
            matched.values if len(rows) * len(cells) == matched.values.size else matched.values[np.ix_(rows, cells)]
        )
        covariates, values = (
            _sums_by(item, x, len(items)) / counts[:, None] for x in (matched.covariates[rows], observed)
        )
        yield cells, items, covariates, values


def _over_items(matched: Matched, found: Array) -> None:
    for cells, items, covariates, values in item_means(matched):
        whole = least_squares(matched.predictors[:, items], covariates, values)
        without = least_squares(np.zeros((1, len(items), 0)), covariates, values)
        found[..., ESTIMATE][:, cells], found[..., SE][:, cells] = whole.estimate, whole.error
        found[..., DF][:, cells], found[..., N][:, cells] = whole.df[:, None, None], len(items)
        found[..., R2][:, cells] = whole.r2[:, :, None]
        found[..., ADDED_R2][:, cells] = (whole.r2 - without.r2)[:, :, None]


def _over_subjects(matched: Matched, found: Array) -> None:
    """Fit each person, and test the mean of the coefficients. A person's data may tell some terms and not others."""
    count, mean, squares = np.zeros((3, *found.shape[:-1]))
    for trials in split_by(matched.subject, np.arange(len(matched.subject))):
        values, own = matched.values[trials], np.full(count.shape, np.nan)
        for rows, cells in complete_blocks(values):
            predictors, covariates = matched.predictors[:, matched.item[trials[rows]]], matched.covariates[trials[rows]]
            own[:, cells] = least_squares(predictors, covariates, values[np.ix_(rows, cells)]).estimate
        is_told = ~np.isnan(own)
        count += is_told
        step = np.where(is_told, own - mean, 0)  # Welford's running variance
        mean += step / np.maximum(count, 1)
        squares += step * np.where(is_told, own - mean, 0)
    with np.errstate(all="ignore"):
        found[..., SE] = np.sqrt(squares / (count - 1) / count)
    found[..., ESTIMATE], found[..., N] = np.where(count > 0, mean, np.nan), count
    found[..., DF] = np.where(count > 1, count - 1, np.nan)


def ceilings(matched: Matched) -> Array:
    """Return each regression's split-half reliability of the item means, which no r2 can be expected to pass."""
    people = int(matched.subject.max()) + 1
    matched = matched.of_items(np.bincount(matched.item) > 1)
    items, is_present = len(matched.keys), (~np.isnan(matched.values)).astype(np.float32)
    filled = np.where(is_present, matched.values, 0)
    correlations = []
    for split in range(_SPLITS):
        group = stream(split, "halves").permutation(people)[matched.subject] % 2 * items + matched.item
        with np.errstate(all="ignore"):
            halves = _sums_by(group, filled, 2 * items) / _sums_by(group, is_present, 2 * items)
            halves = halves.reshape(2, items, len(matched.cells))
            in_both = ~np.isnan(halves).any(axis=0)
            halves = np.where(in_both, halves, 0)
            a, b = (halves - halves.sum(axis=1, keepdims=True) / in_both.sum(axis=0)) * in_both
            r = (a * b).sum(axis=0) / np.sqrt((a * a).sum(axis=0) * (b * b).sum(axis=0))
        correlations.append(np.where(in_both.sum(axis=0) > 2, r, np.nan))
    r = np.maximum(np.mean(correlations, axis=0), 0)
    return 2 * r / (1 + r)  # Spearman and Brown's step from half of the people to all
