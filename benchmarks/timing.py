"""One contestant's seconds per update, and peak memory, on one workload. It runs as a process of its own."""

import resource
import sys
import tempfile
import time

import numpy as np

import netspec
from benchmarks import stack_peers
from benchmarks.stacks import LARGE, random_stacks
from benchmarks.workloads import WORKLOADS

_AGREEMENT_UPDATES = 4
_SECONDS = 1.0  # of training in each timing


def best_of(repeats, function):
    def seconds():
        began = time.perf_counter()
        function()
        return time.perf_counter() - began

    return min(seconds() for _ in range(repeats))


def run(spec, updates=None):
    with tempfile.TemporaryDirectory() as folder:
        changes = {} if updates is None else {"stages.*.updates": updates}
        return netspec.run(spec, set=changes, out=folder, report=False, progress=False).weights()


def netspec_seconds(spec):
    """Time `netspec.run` whole, less a run of one update: batches, checkpoints and training.csv all count."""
    around = best_of(3, lambda: run(spec, updates=1))
    return (best_of(3, lambda: run(spec)) - around) / sum(stage.updates - 1 for stage in spec.stages.values())


def jax_seconds(workload):
    from benchmarks import jax_ei, jax_peers

    if workload == "ei":
        return jax_ei.seconds_per_update()
    return getattr(jax_peers, workload)({"ri": 200, "online": 20000, "feedforward": 100, "continuous": 500}[workload])


def stack_seconds(contestant, stack):
    """netspec goes first, and leaves the weights that each peer must reach before it is timed."""
    if contestant == "netspec":
        spec = stack.spec(_AGREEMENT_UPDATES)
        np.savez("expected.npz", **run(spec))
        train = lambda updates: run(spec, updates)  # noqa: E731
    else:
        weights, *data = stack.arrays()
        train = getattr(stack_peers, f"{contestant}_trainer")(stack, weights, *data)
        for name, found in train(_AGREEMENT_UPDATES).items():
            change = np.load("expected.npz")[name] - weights[name]
            np.testing.assert_allclose(
                found - weights[name], change, atol=1e-3 * abs(change).max() + 1e-7, err_msg=name
            )
    around, updates = best_of(2, lambda: train(1)), 4
    while (seconds := best_of(1, lambda: train(1 + updates)) - around) < max(_SECONDS, 4 * around):  # noqa: B023
        updates = int(updates * min(20, max(2, 1.2 * max(_SECONDS, 4 * around) / max(seconds, 1e-3))))
    return min(seconds, best_of(1, lambda: train(1 + updates)) - around) / updates


def sgemm_rate():
    """Return the multiplications per second of BLAS on large matrices."""
    a = np.ones((2048, 2048), "float32")
    return len(a) ** 3 / best_of(5, lambda: a @ a)


def main(contestant, workload):
    if contestant == "sgemm":
        return sgemm_rate()
    if workload in WORKLOADS:
        return (
            netspec_seconds(netspec.load(WORKLOADS[workload]())) if contestant == "netspec" else jax_seconds(workload)
        )
    seed, _, number = workload.partition(":")
    return stack_seconds(contestant, LARGE.get(workload) or list(random_stacks(int(seed)))[int(number)])


if __name__ == "__main__":
    print(main(*sys.argv[1:]), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
