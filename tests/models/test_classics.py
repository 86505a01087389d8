"""The four classic models, trained in full."""

from scipy.cluster import hierarchy

from tests.support.running import run


def across(study, variant="base"):
    rows = study.claims.query("seed == 'all' and variant == @variant")
    return dict(zip(rows.claim, rows.verdict, strict=True))


def first_split_follows(patterns, label):
    clusters = hierarchy.fcluster(hierarchy.linkage(patterns, "ward"), 2, "maxclust")
    return len(set(zip(patterns.index.get_level_values(label), clusters, strict=True))) == 2


def test_elmans_hidden_states_cluster_by_class_and_animacy_only_once_trained():
    study = run("elman", variant="all", seed=3, seeds=2)  # the settings were chosen on seeds 0 to 2
    assert set(across(study).values()) == {"pass"}
    assert set(across(study, "untrained").values()) == {"fail"}
    for _, rows in study.measures.query("variant == 'base' and measure == 'hidden'").groupby("seed"):
        patterns = rows.pivot_table("value", ["class", "kind", "word"], "unit")
        assert first_split_follows(patterns, "class")
        assert first_split_follows(patterns.loc["noun"], "kind")


def test_every_claim_of_the_attractor_holds_across_networks():
    assert set(across(run("attractor", seeds=4)).values()) == {"pass"}


def test_rumelharts_claims_hold_but_for_the_one_that_its_few_items_cannot_decide():
    verdicts = across(run("rumelhart", seeds=6))
    assert verdicts.pop("general_facts_go_last") == "undecided"
    assert set(verdicts.values()) == {"pass"}


def test_reading_shows_frequency_consistency_and_their_interaction():
    study = run("reading")
    assert set(study.claims.verdict) == {"pass"}
    error = study.measures.query("measure == 'error'").groupby("cell").value.mean()
    assert (
        error["low exception"] - error["high exception"] > 2 * (error["low consistent"] - error["high consistent"]) > 0
    )
