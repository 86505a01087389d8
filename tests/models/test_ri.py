"""The Retrieval-Integration model and its ablations, trained in full."""

import numpy as np
import pytest

from tests.support.running import run

ANOMALOUS = ["reversal_active", "mismatch_passive", "mismatch_active"]
ABLATIONS = ["integration_context", "perfect_integration_context", "no_context", "retrieval_context"]
pytestmark = pytest.mark.xdist_group("ri")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    variants = [
        name for model in ("base", *ABLATIONS) for name in (model, f"{model}+simulation_2".removeprefix("base+"))
    ]
    return run("ri", variant=variants, out=tmp_path_factory.mktemp("ri"))


def means(study, variant, measure):
    rows = study.measures
    return rows[(rows.variant == variant) & (rows.measure == measure)].groupby("condition").value.mean()


def verdicts(study, variant, claim):
    rows = study.claims
    return rows[(rows.variant == variant) & (rows.claim == claim)].set_index("expect").expect_verdict


@pytest.mark.parametrize("variant", ["base", "simulation_2"])
def test_the_model_comprehends_and_shows_the_papers_effects(study, variant):
    for claim in ("integrates", "comprehends", "p600"):
        assert set(verdicts(study, variant, claim)) == {"pass"}
    n400, p600 = means(study, variant, "n400"), means(study, variant, "p600")
    assert (p600[ANOMALOUS] > 2.5 * p600["control_passive"]).all()
    assert verdicts(study, variant, "n400")[["differ", "mismatch_passive > control_passive"]].tolist() == [
        "pass",
        "pass",
    ]
    # The whole N400 pattern is significant in only about half of all networks, so the rest is asserted of the means.
    assert n400[["mismatch_passive", "mismatch_active"]].min() > n400[["reversal_active", "control_passive"]].max()


@pytest.mark.parametrize("simulation", ["", "+simulation_2"])
@pytest.mark.parametrize("ablation", ABLATIONS)
def test_each_ablation_keeps_the_p600_and_loses_the_n400(study, ablation, simulation):
    assert set(verdicts(study, ablation + simulation, "p600")) == {"pass"}
    n400 = verdicts(study, ablation + simulation, "n400")
    assert "pass" not in n400[["mismatch_passive > control_passive", "mismatch_active > control_passive"]].tolist()
    assert np.ptp(means(study, ablation + simulation, "n400")) < 0.05


def test_the_second_stage_leaves_the_integration_module_as_it_was(study):
    first, last = study.weights(after="integrate"), study.weights()
    assert {name.split(" -> ")[1] for name in last if (first[name] != last[name]).any()} == {
        "retrieval",
        "retrieval_output",
    }


def test_each_variant_is_printed_beside_its_own_published_values(study):
    printed = str(study).split("ri, no_context+simulation_2:")[1]
    assert next(line for line in printed.splitlines() if "mismatch_passive" in line).endswith("0.307")
