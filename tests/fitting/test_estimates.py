"""The numbers of a fit, against results that netspec had no part in."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from tests.fitting.support import HUMAN, experiment, passing_through, run, waves

ITEMS = HUMAN / "aurnhammer2021-items.csv"
TERMS = {"given.surprisal": "surprisal", "given.association": "association"}


def of_all(study):
    return study.fits[study.fits.seed == "all"]


def test_reading_times_equal_the_reference():
    fit = {
        "data": "people", "observed": "log(rt)", "match": ["frame", "condition"], "predictors": "given.surprisal",
        "covariates": "association", "per": "region", "subject": "subject",
    }  # fmt: skip
    people = {"people": {"file": str(HUMAN / "aurnhammer2021-reading.csv")}}
    study = run(passing_through(ITEMS, ["surprisal"], {"reading": fit}, people))
    reference = pd.read_csv(HUMAN / "reference-reading.csv")
    reference["added_r2"] = reference.r2 - reference.r2_without_surprisal
    for table in (of_all(study), pd.read_csv(study.path / "fits.csv").query("seed == 'all'")):
        both = reference.merge(table.replace({"term": TERMS}), on=["over", "region", "term"], validate="1:1")
        assert len(both) == len(table) == 24
        for column in ("estimate", "se", "t", "df", "p", "r2", "added_r2"):
            np.testing.assert_allclose(both[f"{column}_y"], both[f"{column}_x"], rtol=1e-6)
    assert "360 of the model's 480 items match no row" in str(study)


def test_regression_erps_equal_the_reference():
    fit = {
        "data": "eeg",
        "observed": "voltage",
        "match": "condition",
        "predictors": list(TERMS),
        "per": ["electrode", "time"],
    }
    fit["windows"] = {"early": {"time": [350, 450]}}
    eeg = {"eeg": {"file": str(HUMAN / "aurnhammer2021-erp.csv")}}
    found = of_all(run(passing_through(ITEMS, ["surprisal", "association"], {"erp": fit}, eeg))).replace(
        {"term": TERMS}
    )
    samples = (
        found[found.window == ""]
        .astype({"time": int})
        .pivot(index=["electrode", "time"], columns="term", values="estimate")
    )
    reference = pd.read_csv(HUMAN / "reference-erp.csv", index_col=["electrode", "time"])
    np.testing.assert_allclose(samples.loc[reference.index], reference[samples.columns], atol=1e-6)
    early = found.query("window == 'early' and electrode == 'Pz'").set_index("term").estimate
    assert early[["surprisal", "association"]].tolist() == pytest.approx([-1.789, 0.544], abs=5e-4)


def by_hand(trials):
    """Return statsmodels' fit over items, and the people's coefficients."""
    items = pd.read_csv("items.csv", index_col="name")
    items[["a", "b", "length"]] = items[["a", "b", "length"]].apply(stats.zscore, ddof=1)
    trials = trials.assign(baseline=(trials.baseline - trials.centre) / trials.spread).join(items, on="word")
    means = trials.groupby("word")[["voltage", "baseline"]].mean().join(items)
    formula = "voltage ~ a + b + length + onset + baseline"
    each = pd.DataFrame(smf.ols(formula, own).fit().params for _, own in trials.groupby("subject"))
    return smf.ols(formula, means).fit(), smf.ols("voltage ~ length + onset + baseline", means).fit(), each


def test_gaps_repeats_dummies_and_covariates_of_trials_equal_statsmodels():
    trials, random = experiment(), np.random.default_rng(1)
    trial = trials.groupby(["subject", "block", "word"]).ngroup()
    trials["baseline"] = random.normal(size=trial.max() + 1).round(3)[trial]
    trials.loc[random.random(len(trials)) < 0.1, "voltage"] = np.nan
    trials.to_csv("eeg.csv", index=False)
    found = of_all(run(waves(covariates=["length", "onset", "baseline"])))
    by_item = trials.groupby("word").baseline.mean()
    trials = trials.dropna().assign(centre=by_item.mean(), spread=by_item.std())
    window = (
        trials.query("300 <= time <= 500").groupby(["subject", "block", "word"], as_index=False).mean(numeric_only=True)
    )
    names = {"intercept": "Intercept", "given.a": "a", "given.b": "b", "onset=p": "onset[T.p]", "onset=t": "onset[T.t]"}
    for chosen, rows in (
        ("electrode == 'Pz' and time == '400'", trials.query("electrode == 'Pz' and time == 400")),
        ("window == 'both'", window),
    ):
        whole, without, each = by_hand(rows)
        ours = found.query(chosen).replace({"term": names}).set_index(["over", "term"])
        items, subjects = ours.loc["items"].loc[whole.params.index], ours.loc["subjects"].loc[each.columns]
        np.testing.assert_allclose(
            items[["estimate", "se", "p"]].T, [whole.params, whole.bse, whole.pvalues], rtol=1e-7
        )
        np.testing.assert_allclose(items.added_r2, whole.rsquared - without.rsquared)
        np.testing.assert_allclose(
            subjects[["estimate", "p"]].T, [each.mean(), stats.ttest_1samp(each, 0).pvalue], rtol=1e-7
        )
    samples = found.query("window == '' and over == 'subjects' and term == 'given.a'")
    np.testing.assert_allclose(samples.p_fdr, stats.false_discovery_control(samples.p))
    assert found.query("window != ''").p_fdr.isna().all()


def test_shuffled_data_are_significant_one_time_in_twenty():
    """Each of 1,000 columns has the real reading times, in another order."""
    people = pd.read_csv(HUMAN / "aurnhammer2021-reading.csv").query("region == 'after1'").reset_index(drop=True)
    shuffled = np.random.default_rng(0).permuted(np.tile(np.log(people[["rt"]]), 1000), axis=0)
    people.join(pd.DataFrame(shuffled.round(3)).add_prefix("s")).to_csv("people.csv", index=False)
    fit = {
        "data": "people", "observed": "shuffled", "match": ["frame", "condition"], "predictors": "given.surprisal",
        "per": "shuffle", "wide": {"shuffle": "s0..s999"}, "subject": "subject",
    }  # fmt: skip
    found = of_all(run(passing_through(ITEMS, ["surprisal"], {"null": fit}, {"people": {"file": "people.csv"}})))
    found = found[found.term == "given.surprisal"]
    assert (found.p < 0.05).groupby(found.over).mean().between(0.03, 0.07).tolist() == [True, True]
    assert not (found.p_fdr < 0.05).any()


def test_the_ceiling_is_the_share_of_item_variance_that_is_not_noise():
    experiment(subjects=16, items=400, times=5).query("electrode == 'Cz'").to_csv("eeg.csv", index=False)
    ceilings = of_all(run(waves(windows=None))).groupby("time").ceiling.first()
    signal = pd.read_csv("items.csv").a.var()
    assert ceilings["400"] == pytest.approx(signal / (signal + 1 / 32), abs=0.01)
    assert ceilings["0"] < 0.25


def test_seed_all_fits_the_mean_measure_and_each_network_is_fitted_too():
    trials = experiment().query("electrode == 'Cz' and time == 400")
    trials.to_csv("eeg.csv", index=False)
    spec = waves(
        per=None,
        windows=None,
        covariates=None,
        predictors="exp(given.a)",
        claims={"c": {"of": "waves", "expect": "exp(given.a) < 0"}},
    )
    spec["projections"]["x -> y"] = {"init": {"range": 1}}
    study = run(spec, seeds=5)
    measured = study.measures.query("measure == 'a'").pivot(index="name", columns="seed", values="value")
    measured["all"] = measured.mean(axis=1)
    found, observed = study.fits.query("over == 'items' and term != 'intercept'"), trials.groupby("word").voltage.mean()
    expected = [stats.linregress(stats.zscore(np.exp(measured[seed]), ddof=1), observed).slope for seed in found.seed]
    assert found.estimate.tolist() == pytest.approx(expected) and len(set(expected)) == 6
    holds = (
        study.fits.query("term != 'intercept'")
        .assign(holds=lambda f: (f.p < 0.05) & (f.t < 0))
        .groupby("seed", sort=False)
        .holds.all()
    )
    claims = study.claims.set_index("seed")
    assert ((claims.verdict == "pass") == holds[claims.index]).all() and 0 < holds.sum() < 6
    assert claims.share["all"] == holds.drop("all").mean()


def test_variants_are_compared_by_what_each_adds_to_the_other():
    trials = experiment().query("electrode == 'Cz' and time == 400")
    trials.to_csv("eeg.csv", index=False)
    spec = waves(per=None, windows=None, covariates="length", predictors="given.a")
    spec["variants"] = {"blurred": {"set": {"tests.given.measures.a.formula": "y[0] + y[1]"}}}
    found = run(spec, variant="all").fit_comparisons.query("over == 'items'").set_index(["variant", "beyond"])
    items = (
        pd.read_csv("items.csv", index_col="name").join(trials.groupby("word").voltage.mean()).eval("blurred = a + b")
    )
    both = smf.ols("voltage ~ a + blurred + length", items).fit()
    for pair, own, other in ((("base", "blurred"), "a", "blurred"), (("blurred", "base"), "blurred", "a")):
        added = both.rsquared - smf.ols(f"voltage ~ {other} + length", items).fit().rsquared
        assert found.loc[pair, ["t", "added_r2"]].tolist() == pytest.approx([both.tvalues[own], added])


def test_the_halves_share_no_item_and_leave_none_out():
    experiment(items=60, times=6).to_csv("eeg.csv", index=False)
    first, second, whole = (of_all(run(waves(half=half))).query("over == 'items'").iloc[0] for half in (1, 2, None))
    assert first.n + second.n == whole.n == 60
