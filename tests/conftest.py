import os

import pytest
from hypothesis import HealthCheck, Phase, settings

from netspec.training.engine import Engine
from tests.support.gpus import GPUS, backend_for

_PATIENT = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=32, derandomize=True, phases=[Phase.generate], **_PATIENT)
settings.register_profile("thorough", max_examples=1000, phases=[Phase.generate, Phase.shrink], **_PATIENT)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["numpy", *GPUS])
def backend(request, monkeypatch):
    """Each backend that users train on."""
    return backend_for(request.param, monkeypatch)


@pytest.fixture(params=GPUS)
def gpu(request, monkeypatch):
    return backend_for(request.param, monkeypatch)


@pytest.fixture
def emulated_gpu(monkeypatch):
    return backend_for("emulated", monkeypatch)


@pytest.fixture
def exact(backend):
    return Engine(backend, "float64")


@pytest.fixture
def single(backend):
    return Engine(backend, "float32")


@pytest.fixture(params=["numpy", GPUS[1]])
def exact_and_real(request, monkeypatch):
    """Leaves out the emulated GPU, where being held to the reference implies the property, and each case is slow."""
    return Engine(backend_for(request.param, monkeypatch), "float64")
