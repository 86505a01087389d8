"""Seconds per update for one contestant on one workload. Run as a process of its own, so nothing is shared."""

import sys
import tempfile
import time

from benchmarks.workloads import WORKLOADS


def netspec_seconds(workload):
    """Time `netspec.run` whole, less a run of one update: batches, checkpoints and training.csv all count."""
    import netspec

    spec = netspec.load(WORKLOADS[workload]())

    def seconds(**options):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            netspec.run(spec, out=folder, report=False, progress=False, **options)
            return time.perf_counter() - began

    shortest = {f"stages.{name}.updates": 1 for name in spec.stages}
    around = min(seconds(set=shortest) for _ in range(3))
    return (min(seconds() for _ in range(3)) - around) / sum(stage.updates - 1 for stage in spec.stages.values())


def jax_seconds(workload):
    from benchmarks import jax_ei, jax_peers

    if workload == "ei":
        return jax_ei.seconds_per_update()
    usual = {"ri": 200, "online": 20000, "feedforward": 100, "continuous": 500}
    return getattr(jax_peers, workload)(usual[workload])


if __name__ == "__main__":
    print({"netspec": netspec_seconds, "jax": jax_seconds}[sys.argv[1]](sys.argv[2]))
