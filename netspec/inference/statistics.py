"""Significance tests. They are SciPy's, but for two that it lacks: repeated-measures ANOVA, and exact tests with ties.

A test that cannot be made gives an outcome with an `obstacle`, and no p.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netspec.arrays import Array

NAN = math.nan
CONFIDENCE = 0.95
NOT_FINITE = "a value is NaN or infinite"
TOO_FEW = "there are too few values"
NO_VARIANCE = "the values do not vary"
_ROUNDING = 1e-12  # values this close, relative to their size, are equal
# Up to these sizes the normal approximation to a rank test is poor. They are where SciPy, too, turns to exact tests.
_FEW_PAIRS, _FEW_IN_A_GROUP = 13, 8
_MOST_RANKS_COUNTED = 300


@dataclass(frozen=True)
class Outcome:
    method: str
    n: int
    quantity: str = ""  # what the estimate is, such as "difference"
    estimate: float = NAN
    low: float = NAN  # its confidence interval
    high: float = NAN
    effect: str = ""  # what the effect size is
    effect_size: float = NAN
    symbol: str = ""  # what the statistic is
    statistic: float = NAN
    df1: float = NAN
    df2: float = NAN
    p: float = NAN  # two-sided
    direction: int = 0
    least_p: float = 0.0  # a rank test on few values cannot give less, whatever they are
    obstacle: str = ""  # why there is no p
    correction: str = ""  # of the degrees of freedom
    comparisons: int = 1  # what p has been multiplied by
    is_of_equivalence: bool = False


@contextmanager
def _scipy_stats() -> Iterator[Any]:
    from scipy import stats  # half a second to import, which a study without tests is spared

    # It warns of a group that is constant, which is common at ceiling, and harmless where the other one varies.
    warnings.filterwarnings("ignore", "Precision loss occurred in moment calculation", RuntimeWarning)
    with np.errstate(all="ignore"):
        yield stats


def _scale(*samples: Array) -> float:
    return max(float(np.abs(sample).max(initial=0)) for sample in samples)


def is_constant(values: Array, scale: float | None = None) -> bool:
    return bool(np.ptp(values) <= _ROUNDING * (scale or _scale(values)))


def mean_of(values: Array) -> float:
    with np.errstate(invalid="ignore"):
        return float(values.mean()) if len(values) else NAN


def standard_error(values: Array) -> float:
    with np.errstate(invalid="ignore"):
        return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else NAN


def _obstacle(samples: Sequence[Array], fewest: int, scale: float | None = None) -> str:
    if not all(np.isfinite(sample).all() for sample in samples):
        return NOT_FINITE
    if min(map(len, samples)) < fewest:
        return TOO_FEW
    scale = scale or _scale(*samples)
    return NO_VARIANCE if all(is_constant(sample, scale) for sample in samples) else ""


def mean_interval(mean: float, values: Array) -> Outcome:
    """Give a mean the interval that follows from the spread of independent values. There is no test."""
    outcome = Outcome("mean", len(values), "mean", mean)
    if _obstacle([values], fewest=2):
        return outcome
    from scipy.special import stdtrit

    reach = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * float(values.std(ddof=1)) / math.sqrt(len(values))
    return replace(outcome, low=outcome.estimate - reach, high=outcome.estimate + reach)


def _with_t(outcome: Outcome, result: Any, sd: float) -> Outcome:
    low, high = result.confidence_interval(CONFIDENCE)
    return replace(
        outcome,
        low=float(low),
        high=float(high),
        effect="Cohen's d",
        effect_size=outcome.estimate / sd,
        symbol="t",
        statistic=float(result.statistic),
        df1=float(result.df),
        p=float(result.pvalue),
        direction=int(np.sign(result.statistic)),
    )


def one_sample(values: Array, rank: bool = False, scale: float | None = None) -> Outcome:
    """Test a mean against 0, by t or by Wilcoxon's signed ranks."""
    obstacle = _obstacle([values], 2, scale)
    outcome = Outcome("signed-rank" if rank else "t", len(values), "mean", mean_of(values), obstacle=obstacle)
    if not obstacle:
        with _scipy_stats() as stats:
            outcome = _with_t(outcome, stats.ttest_1samp(values, 0), float(values.std(ddof=1)))
    if not rank or obstacle in (NOT_FINITE, TOO_FEW):
        return outcome
    untied = values[np.abs(values) > _ROUNDING * (scale or _scale(values))]
    return _with_signed_ranks(outcome, untied) if len(untied) else outcome


def _with_signed_ranks(outcome: Outcome, untied: Array) -> Outcome:
    with _scipy_stats() as stats:
        ranks = stats.rankdata(np.abs(untied))
        above, below = float(ranks[untied > 0].sum()), float(ranks[untied < 0].sum())
        if len(untied) <= _FEW_PAIRS:
            p, _ = _exact_p(_subsets_by_sum(ranks, len(ranks)).sum(axis=0), above)
        else:
            p = float(stats.wilcoxon(untied).pvalue)
    return _with_ranks(outcome, "W", min(above, below), p, above - below, least_p=2.0 ** (1 - len(untied)))


def _with_ranks(outcome: Outcome, symbol: str, statistic: float, p: float, lead: float, least_p: float) -> Outcome:
    return replace(
        outcome, symbol=symbol, statistic=statistic, df1=NAN, p=p, direction=int(np.sign(lead)), least_p=least_p,
        obstacle="",
    )  # fmt: skip


def _subsets_by_sum(ranks: Array, largest: int) -> Array:
    """Count the subsets of the ranks, as [size, twice their sum]. A tied rank may end in a half."""
    doubled = np.sort(np.rint(2 * ranks).astype(int))
    counts = np.zeros((largest + 1, doubled[-largest:].sum() + 1))
    counts[0, 0] = 1
    for rank in doubled:
        counts[1:, rank:] += counts[:-1, :-rank].copy()
    return counts


def _exact_p(counts: Array, rank_sum: float) -> tuple[float, float]:
    """Return the two-sided p of a sum of ranks, and the least that any sum could give."""
    chances, place = counts / counts.sum(), round(2 * rank_sum)
    possible = chances[chances > 0]
    smaller_tail = min(chances[: place + 1].sum(), chances[place:].sum())
    return min(1.0, 2 * float(smaller_tail)), 2 * float(min(possible[0], possible[-1]))


def paired(a: Array, b: Array, rank: bool = False) -> Outcome:
    with np.errstate(invalid="ignore"):
        outcome = one_sample(a - b, rank, _scale(a, b))
    return replace(outcome, method="signed-rank" if rank else "paired t", quantity="difference")


def unpaired(a: Array, b: Array, rank: bool = False) -> Outcome:
    """Welch's t test, or the rank-sum test."""
    n, obstacle = len(a) + len(b), _obstacle([a, b], fewest=2)
    outcome = Outcome("rank-sum" if rank else "Welch t", n, "difference", mean_of(a) - mean_of(b), obstacle=obstacle)
    if not obstacle:
        pooled_sd = math.sqrt((len(a) * a.var() + len(b) * b.var()) / (n - 2))
        with _scipy_stats() as stats:
            outcome = _with_t(outcome, stats.ttest_ind(a, b, equal_var=False), pooled_sd)
    if not rank or obstacle in (NOT_FINITE, TOO_FEW) or is_constant(np.concatenate([a, b])):
        return outcome
    smaller, larger = sorted((a, b), key=len)
    with _scipy_stats() as stats:
        u, p = map(float, stats.mannwhitneyu(a, b))
        least_p = 2 / math.comb(n, min(len(smaller), 30))
        if len(smaller) <= _FEW_IN_A_GROUP and n <= _MOST_RANKS_COUNTED:
            ranks = stats.rankdata(np.concatenate([smaller, larger]))
            p, least_p = _exact_p(_subsets_by_sum(ranks, len(smaller))[-1], ranks[: len(smaller)].sum())
    return _with_ranks(outcome, "U", u, p, u - len(a) * len(b) / 2, least_p)


def contrast(samples: Sequence[Array], rank: bool, scale: float) -> Outcome:
    """Test whether the means of independent samples add up to 0. They were made from values of about this scale."""
    if len(samples) == 1:
        outcome = one_sample(samples[0], rank, scale)
    elif len(samples) == 2:
        outcome = unpaired(samples[0], -samples[1], rank)
    else:
        outcome = _welch_contrast(samples, rank, scale)
    return replace(outcome, quantity="interaction")


def _welch_contrast(samples: Sequence[Array], rank: bool, scale: float) -> Outcome:
    obstacle = "no rank test compares the differences of independent groups" if rank else _obstacle(samples, 2, scale)
    outcome = Outcome("Welch contrast", sum(map(len, samples)), estimate=sum(map(mean_of, samples)), obstacle=obstacle)
    if obstacle:
        return outcome
    sizes, variances = np.array([[len(sample), sample.var(ddof=1)] for sample in samples]).T
    error = math.sqrt((variances / sizes).sum())
    df, t = float(error**4 / ((variances / sizes) ** 2 / (sizes - 1)).sum()), outcome.estimate / error
    with _scipy_stats() as stats:
        reach, p = error * float(stats.t.ppf((1 + CONFIDENCE) / 2, df)), 2 * float(stats.t.sf(abs(t), df))
    size = outcome.estimate / math.sqrt(np.average(variances, weights=sizes - 1))
    return replace(
        outcome, low=outcome.estimate - reach, high=outcome.estimate + reach, effect="Cohen's d", effect_size=size,
        symbol="t", statistic=t, df1=df, p=p, direction=int(np.sign(t)),
    )  # fmt: skip


def _with_f(outcome: Outcome, f: float, df: tuple[int, int], epsilon: float = 1) -> Outcome:
    df1, df2 = epsilon * df[0], epsilon * df[1]
    with _scipy_stats() as stats:
        p = float(stats.f.sf(f, df1, df2))
    size = f * df[0] / (f * df[0] + df[1])
    return replace(
        outcome, effect="partial eta squared", effect_size=size, symbol="F", statistic=f, df1=df1, df2=df2, p=p
    )


def _with_chi_squared(outcome: Outcome, result: Any, groups: int, log_least_p: float) -> Outcome:
    statistic, p = map(float, result)
    return replace(outcome, symbol="chi2", statistic=statistic, df1=groups - 1, p=p, least_p=math.exp(log_least_p))


def repeated_measures(cells: Array, sphericity: str = "huynh_feldt", rank: bool = False) -> Outcome:
    """Test whether the columns of [subject, condition] differ, by ANOVA or by Friedman's test."""
    n, k = cells.shape
    if rank and k == 2:
        return paired(cells[:, 0], cells[:, 1], rank)
    outcome = Outcome("Friedman" if rank else "repeated-measures ANOVA", n)
    if min(n, k) < 2 or not np.isfinite(cells).all():
        return replace(outcome, obstacle=TOO_FEW if min(n, k) < 2 else NOT_FINITE)
    about_subject = cells - cells.mean(axis=1, keepdims=True)
    residuals = about_subject - about_subject.mean(axis=0)
    if is_constant(about_subject if rank else residuals, _scale(cells)):
        return replace(outcome, obstacle=NO_VARIANCE)
    if rank:
        untied = int((np.ptp(cells, axis=1) > 0).sum())
        with _scipy_stats() as stats:
            return _with_chi_squared(outcome, stats.friedmanchisquare(*cells.T), k, (1 - untied) * math.lgamma(k + 1))
    effect, error = n * float((about_subject.mean(axis=0) ** 2).sum()), float((residuals**2).sum())
    outcome = replace(outcome, correction="" if sphericity == "none" or k == 2 else sphericity)
    return _with_f(outcome, (n - 1) * effect / error, (k - 1, (k - 1) * (n - 1)), _epsilon(residuals, sphericity))


def _epsilon(residuals: Array, sphericity: str) -> float:
    """Return the factor on the degrees of freedom that allows for unequal variances of the differences."""
    n, d = len(residuals), residuals.shape[1] - 1
    if sphericity == "none" or d == 1:
        return 1.0
    # The residuals are centred both ways, so either product has the contrasts' eigenvalues. Take the smaller.
    products = residuals.T @ residuals if d < n else residuals @ residuals.T
    greenhouse_geisser = float(np.trace(products) ** 2 / (d * (products**2).sum()))
    if sphericity == "greenhouse_geisser" or n == 2:  # with two subjects, Huynh and Feldt's estimate is 0 / 0
        return greenhouse_geisser
    divisor = d * (n - 1 - d * greenhouse_geisser)
    return min(1.0, (n * d * greenhouse_geisser - 2) / divisor) if divisor > 0 else 1.0


def one_way(groups: Sequence[Array], rank: bool = False) -> Outcome:
    """Test whether independent groups differ, by ANOVA or by Kruskal and Wallis's test."""
    n, k = sum(map(len, groups)), len(groups)
    outcome = Outcome("Kruskal-Wallis" if rank else "one-way ANOVA", n)
    if k < 2 or n == k:
        return replace(outcome, obstacle=TOO_FEW)
    if obstacle := _obstacle([np.concatenate(groups)] if rank else groups, fewest=1):
        return replace(outcome, obstacle=obstacle)
    with _scipy_stats() as stats:
        if not rank:
            return _with_f(outcome, float(stats.f_oneway(*groups).statistic), (k - 1, n - k))
        # Complete separation, in any order of the groups, among all the ways to deal out the ranks.
        log_least_p = math.lgamma(k + 1) + sum(math.lgamma(len(group) + 1) for group in groups) - math.lgamma(n + 1)
        return _with_chi_squared(outcome, stats.kruskal(*groups), k, log_least_p)


def correlation(x: Array, y: Array, rank: bool = False) -> Outcome:
    """Pearson's r, or Spearman's."""
    outcome = Outcome("Spearman" if rank else "Pearson", len(x), "rho" if rank else "r")
    if obstacle := _obstacle([y], fewest=3) or _obstacle([x], fewest=3):
        return replace(outcome, obstacle=obstacle)
    with _scipy_stats() as stats:
        result = stats.pearsonr(stats.rankdata(x), stats.rankdata(y)) if rank else stats.pearsonr(x, y)
        low, high = map(float, result.confidence_interval(CONFIDENCE))
    r = float(result.statistic)
    return replace(
        outcome,
        estimate=r,
        low=low,
        high=high,
        effect=outcome.quantity,
        effect_size=r,
        symbol="t",
        statistic=r * math.sqrt((len(x) - 2) / max(1 - r * r, 1e-16)),
        df1=len(x) - 2,
        p=float(result.pvalue),
        direction=int(np.sign(r)),
        least_p=2 / math.factorial(min(len(x), 20)) if rank else 0.0,
    )


def slope(x: Array, y: Array, rank: bool = False) -> float:
    """Return the least-squares slope of y on x or, by rank, Spearman's rho."""
    if not np.isfinite(y).all() or is_constant(x):
        return NAN
    if is_constant(y):
        return 0.0  # and not the rounding error, which a test of several slopes would take for data
    if rank:
        with _scipy_stats() as stats:
            return float(np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1])
    return float((x - x.mean()) @ (y - y.mean()) / ((x - x.mean()) ** 2).sum())
