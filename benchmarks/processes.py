"""Timed processes, and the conditions that they run under."""

import os
import pickle
import platform
import subprocess
import sys
import time
from pathlib import Path

ALL_CORES = sorted(os.sched_getaffinity(0))


def pin(cores):
    """Keep this process, and those that it starts, on so many cores."""
    os.sched_setaffinity(0, ALL_CORES[:cores])


def environment(**more):
    """Settings that hold OpenBLAS to an older processor's kernels are dropped, for every contestant alike."""
    kept = {name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    return kept | {"PYTHONPATH": str(Path(__file__).parents[1]), "JAX_PLATFORMS": "cpu"} | more


def processor():
    facts = Path("/proc/cpuinfo").read_text()
    name = next(
        (line.partition(":")[2].strip() for line in facts.splitlines() if "model name" in line), platform.machine()
    )
    return name + (", AVX-512" if "avx512f" in facts else ", AVX2" if "avx2" in facts else "")


def apart(folder, function, *arguments, limit=None, **settings):
    """Return the result of a call in a process of its own, which works in `folder` and is killed at `limit` seconds."""
    call = Path(folder, "call.pickle")
    call.write_bytes(pickle.dumps((function, arguments)))
    command = [sys.executable, "-m", "benchmarks.worker", call.name]
    subprocess.run(command, cwd=folder, env=environment(**settings), timeout=limit, check=True)
    return pickle.loads(call.read_bytes())


def cost(command, folder, **settings):
    """Return a command's seconds, and its peak memory in MB."""
    began = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, env=environment(**settings), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1024
