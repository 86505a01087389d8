"""A stand-in for CuPy that runs on the CPU. The backend's own launch logic and CUDA C run on it unchanged."""

from types import SimpleNamespace

import numpy as np

from . import arrays, kernels
from .arrays import OutOfMemoryError, ndarray
from .kernels import RawKernel

__all__ = ["RawKernel", "asarray", "asnumpy", "cuda", "get_default_memory_pool", "ndarray", "zeros"]


def zeros(shape, dtype):
    return arrays.allocated(np.zeros(shape, dtype))


def asarray(host):
    assert isinstance(host, np.ndarray)
    return arrays.allocated(host)


def asnumpy(array):
    return array.held.copy()


def get_default_memory_pool():
    return SimpleNamespace(free_bytes=lambda: 0, free_all_blocks=lambda: None)


def Device():
    return SimpleNamespace(
        attributes={"ComputeMode": 0, "MultiProcessorCount": kernels.PROCESSORS},
        compute_capability="70",
        mem_info=(arrays.MEMORY - arrays.used, arrays.MEMORY),
    )


cuda = SimpleNamespace(
    Device=Device,
    get_current_stream=lambda: SimpleNamespace(synchronize=lambda: None),
    driver=SimpleNamespace(
        CUDADriverError=type("CUDADriverError", (RuntimeError,), {}),
        occupancyMaxActiveBlocksPerMultiprocessor=lambda function, threads, shared: 1,
    ),
    compiler=SimpleNamespace(CompileException=type("CompileException", (Exception,), {})),
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
    nvrtc=SimpleNamespace(getSupportedArchs=lambda: (70, 90)),
    runtime=SimpleNamespace(CUDARuntimeError=type("CUDARuntimeError", (RuntimeError,), {}), getDeviceCount=lambda: 1),
)
