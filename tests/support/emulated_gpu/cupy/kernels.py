"""Kernels, built by the host's C++ compiler."""

import ctypes
import hashlib
import os
import subprocess
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from .arrays import ndarray

PROCESSORS = 3
launches = []  # the blocks and the scalar arguments of each
_HERE = Path(__file__).parents[1]
# A misaligned pack or an index outside an array would be a fault on a GPU too.
_CHECKS = ["-fsanitize=alignment,bounds,integer-divide-by-zero,shift", "-fsanitize-undefined-trap-on-error"]
_FAULTS = {1: "not all the threads of a block or a warp reach the same barrier", 2: "a team waits for ever"}


def _built(source, options, mode=ctypes.DEFAULT_MODE):
    """Libraries are kept by content, so that the processes of a test run share them."""
    folder = _HERE / "__pycache__"
    folder.mkdir(exist_ok=True)
    path = folder / f"{hashlib.sha256(repr((source, options)).encode()).hexdigest()}.so"
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        command = ["g++", "-x", "c++", "-", "-shared", "-fPIC", "-pipe", *options, "-o", partial]
        subprocess.run(command, input=source.encode(), check=True)
        partial.replace(path)
    return ctypes.CDLL(str(path), mode)


@cache
def _scheduler():
    return _built((_HERE / "scheduler.cpp").read_text(), ["-O2", "-fcf-protection=none"], ctypes.RTLD_GLOBAL)


class RawKernel:
    def __init__(self, code, name, options, *, enable_cooperative_groups):
        assert enable_cooperative_groups
        _scheduler()
        options = [*options, *_CHECKS, "-fno-strict-aliasing", "-fno-gnu-unique", "-nostdlib", "-Wl,-Bsymbolic"]
        self._function = _built((_HERE / "cuda.h").read_text() + code, options)[name]
        self.kernel = SimpleNamespace(ptr=0)

    def __call__(self, grid, block, arguments):
        (blocks,), (threads,) = grid, block
        assert 0 < blocks <= PROCESSORS, "a cooperative launch must fit on the GPU"
        assert all(isinstance(argument, ndarray | np.int64) for argument in arguments)
        words = [argument.data.ptr if isinstance(argument, ndarray) else int(argument) for argument in arguments]
        launches.append((blocks, *(int(argument) for argument in arguments if isinstance(argument, np.int64))))
        if fault := _scheduler().emulated_launch(self._function, blocks, threads, (ctypes.c_long * 5)(*words)):
            raise AssertionError(_FAULTS[fault])
