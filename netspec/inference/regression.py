"""Least squares, for many designs and many columns of observations at once, and the statistics that go with it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netspec.arrays import Array, distinct_rows, split_by

_SINGULAR = 1e-11  # an eigenvalue this small, beside the largest, is 0
_NUMBERS_AT_ONCE = 4_000_000


class Solution(NamedTuple):
    """What the data cannot tell is NaN: a term that others make up, and all of a fit that must be exact."""

    estimate: Array  # [design, column, term]
    error: Array  # the standard error, likewise
    df: Array  # [design]
    r2: Array  # [design, column]


def least_squares(varying: Array, fixed: Array, observed: Array) -> Solution:
    """Regress each column of `observed` on an intercept, each design's [row, term] in `varying`, and `fixed`."""
    step = max(1, _NUMBERS_AT_ONCE // (len(fixed) * (1 + varying.shape[2] + fixed.shape[1])))
    pieces = [_solve(design(varying[start : start + step], fixed), observed) for start in range(0, len(varying), step)]
    return pieces[0] if len(pieces) == 1 else Solution(*map(np.concatenate, zip(*pieces, strict=True)))


def design(varying: Array, fixed: Array) -> Array:
    designs, rows, _ = varying.shape
    return np.concatenate(
        [np.ones((designs, rows, 1)), varying, np.broadcast_to(fixed, (designs, *fixed.shape))], axis=2
    )


def _decomposed(designs: Array) -> tuple[Array, Array, Array]:
    """Return each design's pseudo-inverse of X'X, its rank, and which of its terms others make up."""
    sizes, directions = np.linalg.eigh(designs.mT @ designs)
    is_real = sizes > _SINGULAR * sizes[:, -1:]
    inverse = (directions * (is_real / np.where(is_real, sizes, 1))[:, None]) @ directions.mT
    return inverse, is_real.sum(axis=1), (directions**2 * ~is_real[:, None]).sum(axis=2) > 1e-8


def collinear_terms(one_design: Array) -> Array:
    return _decomposed(one_design[None])[2][0]


def _solve(designs: Array, observed: Array) -> Solution:
    inverse, rank, is_collinear = _decomposed(designs)
    mean = observed.mean(axis=0)
    centred = observed - mean
    total, products = (centred**2).sum(axis=0), centred.T @ designs
    estimate, df = products @ inverse, len(observed) - rank
    residual = np.maximum(total - (estimate * products).sum(axis=2), 0)
    estimate[:, :, 0] += mean
    is_constant = total <= 1e-24 * len(observed) * mean**2  # what is left is rounding, and would be taken for data
    estimate[:, is_constant, 1:], residual[:, is_constant] = 0, 0
    with np.errstate(all="ignore"):
        error = np.sqrt((residual / df[:, None])[:, :, None] * np.diagonal(inverse, axis1=1, axis2=2)[:, None])
        r2 = np.where((df < 1)[:, None] | is_constant, np.nan, 1 - residual / total)
    is_unknown = (is_collinear | (df < 1)[:, None])[:, None]
    return Solution(np.where(is_unknown, np.nan, estimate), np.where(is_unknown, np.nan, error), df, r2)


def complete_blocks(observed: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the rows and the columns of blocks without NaN, which between them have every number once."""
    is_present = ~np.isnan(observed)
    pattern = distinct_rows(np.packbits(is_present, axis=0).T)[1]
    for columns in split_by(pattern, np.arange(len(pattern))):
        if len(rows := np.flatnonzero(is_present[:, columns[0]])):
            yield rows, columns


def two_sided_p(t: Array, df: Array) -> Array:
    from scipy.special import stdtr

    return 2 * stdtr(df, -np.abs(t))


def reach_of_interval(error: Array, df: Array) -> Array:
    """Return half the width of the 95% interval."""
    from scipy.special import stdtrit

    return stdtrit(df, 0.975) * error


def false_discovery_rates(p: Array) -> Array:
    """Adjust p values by Benjamini and Hochberg's rule, along the last axis. NaN stands for no test."""
    order = np.argsort(p, axis=-1)
    tests = (~np.isnan(p)).sum(axis=-1, keepdims=True)
    scaled = np.take_along_axis(p, order, axis=-1) * tests / np.arange(1, p.shape[-1] + 1)
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.fmin.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1], axis=-1)
    return np.minimum(adjusted, 1)
