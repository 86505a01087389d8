"""Measures of how a layer arranges the items, which look at all of them together."""

import numpy as np

from netspec.arrays import Array

_PAIRS_AT_ONCE = 1 << 22


def silhouettes(patterns: Array, groups: Array) -> Array:
    """Return (b - a) / max(a, b) for each pattern, or 0 for one that is alone in its group.

    a is its mean distance to the rest of its own group, and b that to the nearest other group.
    """
    from scipy.spatial.distance import cdist

    members = groups[:, None] == np.unique(groups)
    blocks = np.array_split(patterns, 1 + len(patterns) ** 2 // _PAIRS_AT_ONCE)
    sums, sizes = np.concatenate([cdist(block, patterns) @ members for block in blocks]), members.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        own = (sums / (sizes - 1))[members]
        other = np.where(members, np.inf, sums / sizes).min(axis=1)
        return np.where(members @ sizes > 1, (other - own) / np.maximum(own, other), 0)


def representational_similarity(patterns: Array, reference: Array, metric: str) -> float:
    """Return Pearson's r between the two sets' distances, over all pairs of items, a block of pairs at a time."""
    from scipy.spatial.distance import cdist

    count, means, products = 0, np.zeros(2), np.zeros((2, 2))
    for rows in np.array_split(np.arange(len(patterns) - 1), 1 + len(patterns) ** 2 // _PAIRS_AT_ONCE):
        if not len(rows):
            continue
        is_pair = rows[:, None] < np.arange(rows[0], len(patterns))
        pairs = np.array([cdist(one[rows], one[rows[0] :], metric)[is_pair] for one in (patterns, reference)])
        own_count, own_means = pairs.shape[1], pairs.mean(axis=1)
        centred, shift = pairs - own_means[:, None], own_means - means
        products += centred @ centred.T + np.outer(shift, shift) * count * own_count / (count + own_count)
        count += own_count
        means += shift * own_count / count
    varies = (np.diag(products) > count * (1e-12 * means) ** 2).all()
    return float(products[0, 1] / np.sqrt(products[0, 0] * products[1, 1])) if varies else np.nan
