"""The excitatory/inhibitory model and its control, trained in full on several seeds."""

import pytest

from tests.support.running import run

SEEDS = 5
pytestmark = pytest.mark.xdist_group("ei")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return run("ei", variant="all", seeds=SEEDS, out=tmp_path_factory.mktemp("ei"))


def share(study, variant, claim):
    return study.claims.query("variant == @variant and claim == @claim and seed == 'all'").share.iloc[0]


@pytest.mark.parametrize("claim", ["transient", "neighbours", "wordlike_strings_evoke_more"])
def test_each_finding_holds_in_every_network_and_in_no_control(study, claim):
    assert (share(study, "base", claim), share(study, "unconstrained", claim)) == (1, 0)


def test_the_transient_is_in_the_grand_average_too(study):
    waves = study.measures.query("measure == 'wave'").pivot_table("value", ["variant", "seed"], "tick")
    ratios = waves.loc[:, 2:12].max(axis=1) / waves.loc[:, 13:16].mean(axis=1)
    assert (ratios["base"] > 2).all()
    assert (ratios["unconstrained"] < 2).all()


def test_the_claim_of_accuracy_is_judged_on_all_the_strings(study):
    """It does not hold now. This passes whether or not it comes to."""
    correct = study.measures.query("measure == 'correct' and variant == 'base'").groupby("seed").value.mean()
    assert share(study, "base", "accurate") == (correct >= 0.85).mean()


def test_the_model_has_learned_words_which_answering_all_off_would_not(study):
    correct = study.measures.query("measure == 'correct'").groupby(["variant", "type"]).value.mean()
    assert correct["base", "word"] > 0.8
    assert correct["no_inhibition", "word"] < 0.1


def test_what_each_ablation_loses(study):
    assert share(study, "no_inhibition", "transient") == 0
    for variant in ("no_pretraining", "no_decay"):
        assert (share(study, variant, "transient"), share(study, variant, "wordlike_strings_evoke_more")) == (1, 0)


def test_the_signs_hold_in_the_model_and_not_in_its_control(study):
    def has_its_signs(variant):
        weights = {name: w for name, w in study.weights(variant).items() if not name.startswith("bias")}
        return all((w <= 0).all() if "_inh ->" in name else (w >= 0).all() for name, w in weights.items())

    assert has_its_signs("base")
    assert has_its_signs("contrastive")
    assert not has_its_signs("unconstrained")
