"""Print netspec's speed beside its peers', each on the same one core, in one run."""

import argparse
import subprocess
import sys
import tempfile

from benchmarks import startup
from benchmarks.processes import environment, pin, processor
from benchmarks.workloads import WORKLOADS


def seconds_per_update(contestant, workload):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.timing", contestant, workload]
        return float(subprocess.check_output(command, cwd=folder, env=environment()))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=[*WORKLOADS, "startup"], help=f"any of {', '.join(WORKLOADS)}, startup"
    )
    parts = parser.parse_args().parts
    pin(cores=1)
    print(f"{processor()}; one core; float32\n")
    print("| Workload | netspec (us/update) | JAX (us/update) | Speed-up |\n|---|---|---|---|")
    for workload in (part for part in parts if part != "startup"):
        ours, theirs = (seconds_per_update(contestant, workload) for contestant in ("netspec", "jax"))
        print(f"| {workload} | {ours * 1e6:,.1f} | {theirs * 1e6:,.1f} | {theirs / ours:.1f}x |", flush=True)
    if "startup" in parts:
        print("\n| Command | Seconds | Peak memory (MB) | Kernels compiled |\n|---|---|---|---|")
        for row in startup.rows():
            print("| {} | {:.2f} | {:.0f} | {} |".format(*row), flush=True)


if __name__ == "__main__":
    main()
