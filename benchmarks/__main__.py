"""Print netspec's speed beside its peers', each on the same one core, in one run."""

import argparse
import secrets
import statistics
import subprocess
import sys
import tempfile

from benchmarks import commands
from benchmarks.processes import environment, pin, processor
from benchmarks.stacks import LARGE, random_stacks
from benchmarks.workloads import WORKLOADS


def measure(contestants, workload):
    """Return each contestant's seconds per update, and its peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.timing"]
        outputs = [
            subprocess.check_output([*command, name, workload], cwd=folder, env=environment()) for name in contestants
        ]
    return zip(*(map(float, output.split()) for output in outputs), strict=True)


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def models(_):
    header("Workload", "netspec (us)", "JAX (us)", "Speed-up")
    for workload in WORKLOADS:
        (ours, theirs), _ = measure(["netspec", "jax"], workload)
        row(workload, f"{ours * 1e6:,.1f}", f"{theirs * 1e6:,.1f}", f"{theirs / ours:.1f}x")


def stacks(by_name):
    (rate,), _ = measure(["sgemm"], "")
    header(
        "Stack",
        "netspec (us)",
        "JAX (us)",
        "PyTorch (us)",
        "Speed-up",
        f"Share of sgemm's {rate / 5e8:.0f} GFLOPS",
        "MB: ours, JAX, PyTorch",
    )
    for name, stack in by_name.items():
        seconds, memory = measure(["netspec", "jax", "torch"], name)
        speed_up, share = min(seconds[1:]) / seconds[0], stack.multiplications / seconds[0] / rate
        row(
            str(stack),
            *(f"{s * 1e6:,.1f}" for s in seconds),
            f"{speed_up:.1f}x",
            f"{share:.0%}",
            ", ".join(f"{m:.0f}" for m in memory),
        )
        yield speed_up


def large(_):
    list(stacks(LARGE))


def random(seed):
    speed_ups = list(stacks({f"{seed}:{number}": stack for number, stack in enumerate(random_stacks(seed))}))
    print(f"\nSeed {seed}: geometric mean {statistics.geometric_mean(speed_ups):.1f}x, least {min(speed_ups):.1f}x")


def whole_commands(_):
    header("Command", "Seconds", "Peak memory (MB)", "Kernels compiled")
    for title, seconds, memory, kernels in commands.start_up():
        row(title, f"{seconds:.2f}", f"{memory:.0f}", str(kernels))


def scale(_):
    header("Command", "Seconds", "Peak memory (MB)")
    for title, seconds, memory in commands.at_scale():
        row(title, f"{seconds:.1f}", f"{memory:.0f}")


PARTS = {"models": models, "large": large, "random": random, "commands": whole_commands, "scale": scale}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**6), help="for the random stacks (default: a new one)"
    )
    options = parser.parse_args()
    print(f"{processor()}; float32; times are per update")
    for part in options.parts:
        pin(cores=1)
        PARTS[part](options.seed)


if __name__ == "__main__":
    main()
