"""The bundled models that are written as equations."""

import numpy as np
import pandas as pd
import pytest

from netspec.spec.loading import bundled_specs
from tests.models.test_classics import across
from tests.support.running import run


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_predictive_model_gives_its_authors_n400_in_every_condition(dtype):
    trials = pd.read_csv(bundled_specs()["predictive"].with_name("predictive-trials.csv"), keep_default_na=False)
    chosen = trials.groupby(["experiment", "condition"]).sample(3, random_state=0)
    chosen.to_csv("trials.csv", index=False)
    study = run("predictive", set={"data.trials.file": "trials.csv", "claims": {}}, dtype=dtype)
    found = study.measures.set_index("name").value[chosen.name]
    np.testing.assert_allclose(found, chosen.n400, rtol=0, atol=1e-3)


def test_stroop_without_noise_takes_the_cycles_that_a_plain_simulation_does():
    def cycles(ink, word, task):
        pools, net, evidence = np.zeros((2, 2)), np.zeros(2), 0
        for tick in range(-99, 400):
            shown = np.outer([2.2 * ink, 2.6 * word], [1, -1]) * (tick > 0)
            pools += 0.1 * (shown - 4 + 4 * np.eye(2)[task][:, None] - pools)
            sent = np.array([1.3, 2.5]) @ (1 / (1 + np.exp(-pools)))
            net += 0.1 * (sent - sent[::-1] - net)
            evidence += 0.1 * -np.diff(1 / (1 + np.exp(-net)))[0] * (tick > 0)
            if abs(evidence) >= 1:
                return tick

    found = run("stroop", set={"tests.stroop.noise.lead": 0}).measures.groupby("cell").value.mean()
    for condition, other in {"control": 0, "conflict": -1, "congruent": 1}.items():
        assert found[f"naming {condition}"] == cycles(1, other, 0)
        assert found[f"reading {condition}"] == cycles(other, 1, 1)


def test_noisy_stroop_trials_show_the_effects():
    assert set(across(run("stroop", seed=5, seeds=5)).values()) == {"pass"}


def test_word_superiority_needs_feedback_from_words():
    study = run("interactive_activation", variant="all")
    assert set(study.claims.query("variant == 'base'").verdict) == {"pass"}
    without = study.measures.query("variant == 'no_feedback' and measure == 'correct'").groupby("context").value.mean()
    assert np.ptp(without) < 1e-6


def test_ri2021_finds_both_kinds_of_implausible_sentence_surprising():
    verdicts = across(run("ri2021", seed=40, seeds=2))
    assert (verdicts["comprehends"], verdicts["surprisal"]) == ("pass", "pass")
