"""All that netspec asks of CuPy: memory, copies, launches, and what to tell the user when there is no GPU."""

import contextlib
import gc
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from netspec.arrays import Array
from netspec.errors import InputError, NetspecError, Position

_INSTALL = (
    'In the checkout of netspec, run: pip install ".[cuda13]" (or ".[cuda12]", if nvidia-smi shows CUDA 12 or the '
    "card is older than Turing). To use the CPU, give --backend numpy."
)


def _cupy() -> Any:
    import cupy

    return cupy


def _require() -> None:
    """Refuse to go on without CuPy, a GPU and a compiler for it. This takes none of the GPU's memory."""
    at = Position("--backend cupy")
    try:
        cuda = _cupy().cuda
    except ImportError:
        raise InputError(f"this needs CuPy and an NVIDIA GPU. {_INSTALL}", at) from None
    try:
        cuda.runtime.getDeviceCount()
    except cuda.runtime.CUDARuntimeError as error:
        raise InputError(f"CuPy finds no GPU with a driver that it can use ({error}). {_INSTALL}", at) from None
    try:
        depth = min(cuda.nvrtc.getSupportedArchs())
    except RuntimeError:
        raise InputError(f"CuPy finds no CUDA compiler (NVRTC). {_INSTALL}", at) from None
    if int(cuda.Device().compute_capability) < depth:
        raise InputError(f"this GPU is too old for the CUDA compiler that is installed. {_INSTALL}", at)


@contextlib.contextmanager
def failures_explained() -> Iterator[None]:
    _require()
    cuda = _cupy().cuda
    try:
        yield
        release()
    except cuda.memory.OutOfMemoryError as error:
        advice = "Free some, make the batch or the layers smaller, or give --backend numpy."
        raise NetspecError(f"the GPU has too little free memory for even one network ({error}) {advice}") from None
    except (cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError, cuda.compiler.CompileException) as error:
        raise NetspecError(
            f"the GPU failed ({error}). What was finished is kept, and the same command continues."
        ) from None


def release() -> None:
    """Give unused memory back, which CuPy would otherwise keep from other processes."""
    gc.collect()
    _cupy().get_default_memory_pool().free_all_blocks()


def can_be_shared() -> bool:
    """Tell whether several processes may use the GPU at once. A cluster's administrators often forbid it."""
    return _cupy().cuda.Device().attributes["ComputeMode"] == 0


def free_bytes() -> int:
    cupy = _cupy()
    return cupy.cuda.Device().mem_info[0] + cupy.get_default_memory_pool().free_bytes()


def zeros(count: int, dtype: np.dtype[Any]) -> Array:
    return _cupy().zeros(count, dtype)


def to_device(array: Array) -> Array:
    return _cupy().asarray(array)


def to_host(array: Array) -> Array:
    return _cupy().asnumpy(array)


def address(array: Any) -> int:
    return array.data.ptr


def wait() -> None:
    _cupy().cuda.get_current_stream().synchronize()


@cache
def kernel(source: str, threads: int) -> tuple[Any, int]:
    """Return the compiled kernel, which CuPy keeps on disk, and how many of its blocks the GPU can hold at once."""
    cupy = _cupy()
    # A cooperative launch starts all its blocks together or not at all, so that none waits for one that has no place.
    compiled = cupy.RawKernel(source, "run", ("-std=c++17",), enable_cooperative_groups=True)
    per_processor = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(compiled.kernel.ptr, threads, 0)
    return compiled, per_processor * cupy.cuda.Device().attributes["MultiProcessorCount"]
