"""Significance tests. Where there is no variance to test against, or a value is NaN, p is NaN."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netspec.arrays import Array

NAN = math.nan
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Outcome:
    method: str
    n: int
    estimate: float = NAN  # a mean, a difference of means, a correlation or a slope
    low: float = NAN  # its confidence interval
    high: float = NAN
    effect_size: float = NAN
    statistic: float = NAN
    df1: float = NAN
    df2: float = NAN
    p: float = NAN  # two-sided
    direction: int = 0
    least_p: float = 0.0  # a rank test on few values cannot give less, whatever they are


def _scipy_stats() -> Any:
    from scipy import stats  # half a second to import, which t and F tests are spared

    return stats


def _is_flat(values: Array, scale: float) -> bool:
    """Tell values that cannot be tested: too few, not all numbers, or equal but for rounding."""
    return values.size < 2 or not np.isfinite(values).all() or bool(np.ptp(values) <= 1e-12 * scale)


def _scale(*samples: Array) -> float:
    return max(float(np.abs(sample).max(initial=0)) for sample in samples)


def _mean(values: Array) -> float:
    with np.errstate(invalid="ignore"):
        return float(values.mean()) if len(values) else NAN


def _t(method: str, n: int, estimate: float, error: float, df: float, effect_size: float) -> Outcome:
    from scipy import special

    t, reach = estimate / error, error * special.stdtrit(df, (1 + CONFIDENCE) / 2)
    p = 2 * special.stdtr(df, -abs(t))
    return Outcome(method, n, estimate, estimate - reach, estimate + reach, effect_size, t, df, NAN, p, int(np.sign(t)))


def one_sample(values: Array, rank: bool = False, scale: float | None = None) -> Outcome:
    """Test a mean against 0, by t or by Wilcoxon's signed ranks. The effect size is Cohen's d."""
    method, n = "signed-rank" if rank else "t", len(values)
    if _is_flat(values, scale or _scale(values)):
        return Outcome(method, n, _mean(values))
    sd = float(values.std(ddof=1))
    outcome = _t(method, n, _mean(values), sd / math.sqrt(n), n - 1, _mean(values) / sd)
    if not rank:
        return outcome
    stats, signed = _scipy_stats(), values[values != 0]
    result = stats.wilcoxon(values)
    direction = int(np.sign((np.sign(signed) * stats.rankdata(np.abs(signed))).sum()))
    return replace(
        outcome,
        statistic=float(result.statistic),
        df1=NAN,
        p=float(result.pvalue),
        direction=direction,
        least_p=2.0 ** (1 - n),
    )


def paired(a: Array, b: Array, rank: bool = False) -> Outcome:
    with np.errstate(invalid="ignore"):
        outcome = one_sample(a - b, rank, _scale(a, b))
    return outcome if rank else replace(outcome, method="paired t")


def unpaired(a: Array, b: Array, rank: bool = False) -> Outcome:
    """Welch's t test, or the rank-sum test."""
    method, n, difference = "rank-sum" if rank else "Welch t", len(a) + len(b), _mean(a) - _mean(b)
    if min(len(a), len(b)) < 2 or not math.isfinite(difference) or all(_is_flat(x, _scale(a, b)) for x in (a, b)):
        return Outcome(method, n, difference)
    shares = [float(x.var(ddof=1)) / len(x) for x in (a, b)]
    df = sum(shares) ** 2 / (shares[0] ** 2 / (len(a) - 1) + shares[1] ** 2 / (len(b) - 1))
    pooled_sd = math.sqrt((len(a) * a.var() + len(b) * b.var()) / (n - 2))
    outcome = _t(method, n, difference, math.sqrt(sum(shares)), df, difference / pooled_sd)
    if not rank:
        return outcome
    u, p = _scipy_stats().mannwhitneyu(a, b)
    direction, least_p = int(np.sign(u - len(a) * len(b) / 2)), 2 / math.comb(n, min(len(a), len(b), 100))
    return replace(outcome, statistic=float(u), df1=NAN, p=float(p), direction=direction, least_p=least_p)


def _f(method: str, n: int, effect: float, error: float, df: tuple[float, float], epsilon: float = 1) -> Outcome:
    """The effect size is partial eta squared."""
    from scipy import special

    f, df1, df2 = (effect / df[0]) / (error / df[1]), epsilon * df[0], epsilon * df[1]
    return Outcome(
        method, n, effect_size=effect / (effect + error), statistic=f, df1=df1, df2=df2, p=special.fdtrc(df1, df2, f)
    )


def repeated_measures(cells: Array, sphericity: str = "huynh_feldt", rank: bool = False) -> Outcome:
    """Test whether the columns of [subject, condition] differ, by ANOVA or by Friedman's test."""
    (n, k), method = cells.shape, "Friedman" if rank else "repeated-measures ANOVA"
    if min(n, k) < 2 or not np.isfinite(cells).all():
        return Outcome(method, n)
    residuals = cells - cells.mean(axis=0) - cells.mean(axis=1, keepdims=True) + cells.mean()
    if _is_flat(residuals, _scale(cells)):
        return Outcome(method, n)
    if rank and k == 2:
        return paired(cells[:, 0], cells[:, 1], rank)
    if rank:
        chi_squared, p = _scipy_stats().friedmanchisquare(*cells.T)
        return Outcome(method, n, statistic=float(chi_squared), df1=k - 1, p=float(p))
    effect, error = n * float(((cells.mean(axis=0) - cells.mean()) ** 2).sum()), float((residuals**2).sum())
    return _f(method, n, effect, error, (k - 1, (k - 1) * (n - 1)), _epsilon(residuals, sphericity))


def _epsilon(residuals: Array, sphericity: str) -> float:
    """Return the factor on the degrees of freedom that allows for unequal variances of the differences."""
    n, d = len(residuals), residuals.shape[1] - 1
    if sphericity == "none" or d == 1:
        return 1.0
    covariance = residuals.T @ residuals  # already centred both ways, so its eigenvalues are the contrasts'
    greenhouse_geisser = float(np.trace(covariance) ** 2 / (d * (covariance**2).sum()))
    if sphericity == "greenhouse_geisser" or n == 2:  # with two subjects, Huynh and Feldt's estimate is 0 / 0
        return greenhouse_geisser
    divisor = d * (n - 1 - d * greenhouse_geisser)
    return min(1.0, (n * d * greenhouse_geisser - 2) / divisor) if divisor > 0 else 1.0


def one_way(groups: Sequence[Array], rank: bool = False) -> Outcome:
    """Test whether independent groups differ, by ANOVA or by Kruskal and Wallis's test."""
    everything = np.concatenate(groups)
    n, k, method = len(everything), len(groups), "Kruskal-Wallis" if rank else "one-way ANOVA"
    if k < 2 or not np.isfinite(everything).all() or all(_is_flat(group, _scale(everything)) for group in groups):
        return Outcome(method, n)
    if rank:
        h, p = _scipy_stats().kruskal(*groups)
        return Outcome(method, n, statistic=float(h), df1=k - 1, p=float(p))
    effect = sum(len(group) * float(group.mean() - everything.mean()) ** 2 for group in groups)
    return _f(method, n, effect, sum(len(group) * float(group.var()) for group in groups), (k - 1, n - k))


def correlation(x: Array, y: Array, rank: bool = False) -> Outcome:
    """Pearson's r, or Spearman's."""
    from scipy import special

    method, n = "Spearman" if rank else "Pearson", len(x)
    if n < 3 or _is_flat(x, _scale(x)) or _is_flat(y, _scale(y)):
        return Outcome(method, n)
    if rank:
        x, y = _scipy_stats().rankdata(x), _scipy_stats().rankdata(y)
    r = float(np.clip(np.corrcoef(x, y)[0, 1], -1 + 1e-16, 1 - 1e-16))
    outcome = _t(method, n, r, math.sqrt((1 - r * r) / (n - 2)), n - 2, r)
    reach = special.ndtri((1 + CONFIDENCE) / 2) / math.sqrt(n - 3) if n > 3 else math.inf
    return replace(outcome, low=math.tanh(math.atanh(r) - reach), high=math.tanh(math.atanh(r) + reach))


def slope(x: Array, y: Array) -> float:
    if _is_flat(x, _scale(x)) or not np.isfinite(y).all():
        return NAN
    if _is_flat(y, _scale(y)):
        return 0.0  # and not the rounding error, which a test across networks would take for data
    return float((x - x.mean()) @ (y - y.mean()) / ((x - x.mean()) ** 2).sum())
