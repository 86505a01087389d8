"""Print netspec's speed beside its peers', each under the same conditions, in one run."""

import argparse
import secrets
import statistics
import tempfile

from benchmarks import commands, contestants, fits, gpu
from benchmarks.arithmetic import sgemm_rate
from benchmarks.processes import ALL_CORES, apart, pin, processor
from benchmarks.stacks import FOR_TWO_CORES, LARGE, random_stacks
from benchmarks.tables import header, microseconds, row
from benchmarks.workloads import WORKLOADS

_PEERS = ("jax", "torch")
# XLA then compiles the whole loop over updates as one kernel. Its products are naive, so it suits few items only.
_ONE_KERNEL = {"XLA_FLAGS": "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"}
_FEW_ITEMS = 10
_ONE_ITEM_AT_A_TIME = ("online", "elman", "rumelhart")


def _race_header(folder, subject, *more):
    """Return the rate of sgemm."""
    rate = apart(folder, sgemm_rate)
    share = f"Share of sgemm's {rate / 5e8:.0f} GFLOPS"
    header(subject, "netspec (us)", "JAX (us)", "PyTorch (us)", "Speed-up", share, *more)
    return rate


def _race_row(subject, seconds, at_sgemm_rate, *more):
    """Return the speed-up over the faster peer."""
    ours, *peers = seconds
    speed_up = min(peers) / ours
    row(subject, *map(microseconds, seconds), f"{speed_up:.1f}x", f"{at_sgemm_rate / ours:.0%}", *more)
    return speed_up


def models(_):
    with tempfile.TemporaryDirectory() as folder:
        rate = _race_header(folder, "Workload", "jax_peers.py (us)")
        for name in WORKLOADS:
            ours, multiplications = apart(folder, contestants.netspec_on_model, name)
            settings = _ONE_KERNEL if name in _ONE_ITEM_AT_A_TIME else {}
            jax, torch = (apart(folder, contestants.peer_on_model, peer, name, **settings) for peer in _PEERS)
            floor = [apart(folder, contestants.floor_on_model, name)] if name in contestants.FLOOR_UPDATES else []
            seconds = ours, min([jax, *floor]), torch
            _race_row(name, seconds, multiplications / rate, microseconds(*floor) if floor else "")


def _stacks(stacks):
    with tempfile.TemporaryDirectory() as folder:
        rate = _race_header(folder, "Stack", "MB: ours, JAX, PyTorch")
        for stack in stacks:
            *ours, multiplications = apart(folder, contestants.netspec_on_stack, stack)
            peers = [apart(folder, contestants.peer_on_stack, peer, stack) for peer in _PEERS]
            if stack.batch <= _FEW_ITEMS:
                peers[0] = min(peers[0], apart(folder, contestants.peer_on_stack, "jax", stack, **_ONE_KERNEL))
            seconds, memory = zip(ours, *peers, strict=True)
            yield _race_row(str(stack), seconds, multiplications / rate, ", ".join(f"{m:.0f}" for m in memory))


def large(_):
    list(_stacks(LARGE.values()))


def random(options):
    speed_ups = list(_stacks(random_stacks(options.seed)))
    mean = statistics.geometric_mean(speed_ups)
    print(f"\nSeed {options.seed}: geometric mean {mean:.1f}x, least {min(speed_ups):.1f}x")


def cores(_):
    if len(ALL_CORES) < 2:
        print("\n`cores` is left out: it needs two cores, and this process may use only one.")
        return
    header("Stack", "One core (us)", "Two cores (us)", "Speed-up")
    with tempfile.TemporaryDirectory() as folder:
        for stack in FOR_TWO_CORES:
            seconds = []
            for count in (1, 2):
                pin(count)
                seconds.append(apart(folder, contestants.netspec_on_stack, stack)[0])
            row(str(stack), *map(microseconds, seconds), f"{seconds[0] / seconds[1]:.2f}x")


def whole_commands(_):
    header("Command", "Seconds", "Peak memory (MB)", "Kernels compiled")
    for title, seconds, memory, kernels in commands.start_up():
        row(title, f"{seconds:.2f}", f"{memory:.0f}", str(kernels))


def scale(_):
    header("Command", "Seconds", "Peak memory (MB)")
    for title, seconds, memory in commands.at_scale():
        row(title, f"{seconds:.1f}", f"{memory:.0f}")


USUAL = {
    "models": models,
    "large": large,
    "random": random,
    "cores": cores,
    "commands": whole_commands,
    "scale": scale,
    "fits": fits.compare,
}
PARTS = USUAL | {"gpu": gpu.compare}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=list(USUAL), help=f"any of {', '.join(PARTS)} (default: all but gpu)"
    )
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**6), help="for the random stacks (default: a new one)"
    )
    parser.add_argument("--rows", nargs="+", choices=gpu.ROWS, default=gpu.ROWS, help="for gpu (default: all)")
    parser.add_argument("--rehearse", action="store_true", help="for gpu: run its code on the CPU, at tiny sizes")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f'no part is called "{unknown[0]}". There are: {", ".join(PARTS)}.')
    print(f"{processor()}; float32; times are per update", flush=True)
    for part in options.parts:
        pin(cores=1)
        PARTS[part](options)


if __name__ == "__main__":
    main()
