"""Running tests on `--backend cupy`: on an emulated GPU everywhere, and on a real one where there is one."""

import importlib
import shutil
from functools import cache

import pytest

from netspec.backends.cuda import device, machine
from netspec.errors import InputError
from netspec.training.engine import Engine
from tests.support.emulated_gpu import cupy as emulated

# In one group, so that only one process takes the card.
GPUS = ["emulated", pytest.param("gpu", marks=[pytest.mark.gpu, pytest.mark.xdist_group("gpu")])]


@cache
def why_there_is_no_gpu():
    try:
        with Engine("cupy").in_use():
            return None
    except InputError as error:
        return str(error)


def backend_for(name, monkeypatch):
    """Return the backend that runs on `name`, which may be one of GPUS, and set that up for one test."""
    if name not in ("emulated", "gpu"):
        return name
    if name == "gpu" and (reason := why_there_is_no_gpu()):
        pytest.skip(reason)
    if name == "emulated" and not shutil.which("g++"):
        pytest.skip("emulating a GPU needs g++")
    chosen = emulated if name == "emulated" else importlib.import_module("cupy")
    monkeypatch.setattr(device, "_cupy", lambda: chosen)
    monkeypatch.setattr(machine, "_NUMBERS_PER_BLOCK", 8)  # so that even small networks get teams of several blocks
    device.kernel.cache_clear()
    return "cupy"
