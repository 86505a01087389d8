"""The check that a peer trains the same network as netspec. netspec goes first, and leaves its weights in files."""

import numpy as np

from benchmarks import runs

UPDATES = 8  # in each stage
_SHARE = 1e-3  # of a projection's largest change
_ROUNDING = 1e-7  # of the weights themselves, in float32


def leave_weights(spec, seeds=1, **options):
    with runs.study(spec, UPDATES, seeds=seeds, **options) as study:
        for seed in range(seeds):
            np.savez(f"expected-{seed}.npz", **study.weights(seed=seed))


def check(first, found, seed=0):
    """Compare the changes in the weights, since a few updates leave the weights themselves much as they were."""
    with np.load(f"expected-{seed}.npz") as expected:
        for name, start in first.items():
            change = expected[name] - start
            np.testing.assert_allclose(
                np.asarray(found[name]) - start,
                change,
                atol=_SHARE * abs(change).max() + _ROUNDING,
                equal_nan=False,
                err_msg=f'the peer and netspec changed "{name}" differently',
            )
