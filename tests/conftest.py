import os

import pytest
from hypothesis import HealthCheck, Phase, settings

_PATIENT = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, phases=[Phase.generate], **_PATIENT)
settings.register_profile("thorough", max_examples=1000, phases=[Phase.generate, Phase.shrink], **_PATIENT)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
