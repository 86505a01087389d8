"""The gallery's miniatures run, for a few updates each."""

import numpy as np
import pytest

import netspec
from netspec.spec.loading import gallery_specs
from netspec.training.checking import checked_plan
from netspec.training.course import Course
from netspec.training.work import alone
from tests.support.running import REFERENCE_WITH_PASSES, plan_of
from tests.test_docs import ROOT


@pytest.mark.parametrize("name", gallery_specs())
def test_a_miniature_runs_without_a_warning_and_is_in_the_docs(name):
    spec = netspec.load(name)
    assert checked_plan(spec, 0).remarks.warnings == []
    changes = {
        f"stages.{stage}.{key}": value for stage in spec.stages for key, value in (("passes", None), ("updates", 20))
    }
    changes |= {"data.strings.sample": 10} if "strings" in spec.data else {}
    record = alone(Course(plan_of(netspec.load(name, set=changes)), REFERENCE_WITH_PASSES).run())
    assert record.divergence is None
    assert all(np.isfinite(series.columns["value"]).any() for series in record.whole_series().values())
    for stage, before in zip(spec.stages, record.weights.values(), strict=False):
        assert any((weights != before[key]).any() for key, weights in record.weights[stage].items())
    assert f"specs/{name}.yaml" in (ROOT / "docs/gallery.md").read_text("utf-8")
