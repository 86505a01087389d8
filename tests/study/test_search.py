"""The search for settings: what it finds, that it is honest, and that it can be stopped."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netspec
from netspec.search import running
from tests.fitting.support import experiment, waves
from tests.support.running import command, write

# No training: the output is the weight, plus a little that depends on the seed.
DIAL = """
netspec: 1
name: dial
layers: {x: {size: 1}, y: {size: 1, activation: linear, bias: {init: {range: 0.01}}}}
projections: {x -> y: {init: {constant: 0}}}
data: {one: {rows: [{x: 1}]}}
tests:
  t: {data: one, inputs: {x: x}, measures: {y: {kind: mean, layer: y}, miss: {formula: abs(y - 0.8)}}}
claims:
  high: {of: t.y, expect: mean >= 0.75}
  too_high: {of: t.y, expect: mean >= 0.9, holds: false}
search:
  ranges: {projections.x -> y.init.constant: 0..1}
  settings: 24
  seeds: 2
  confirm: 5
"""
WEIGHT = "projections.x -> y.init.constant"


def search(spec="dial.yaml", keys=None, **options):
    return netspec.run_search(spec, keys, **{"jobs": 1, "report": False, "progress": False, "out": "found"} | options)


@pytest.fixture(autouse=True)
def _dial():
    write(DIAL, "dial.yaml")


def test_the_best_is_confirmed_on_other_seeds_and_is_a_variant_that_repeats_it():
    result = search(keys={"minimise": "t.miss"})
    settings = pd.read_csv("found/settings.csv")
    assert settings.chosen.tolist() == (settings.index == settings.aim.idxmin()).tolist()
    assert float(result.chosen[WEIGHT]) == pytest.approx(0.8, abs=0.05)
    misses = settings.groupby("drawn").aim.median()
    assert misses["guided"] < misses["at random"]
    assert result.confirmed.seeds == [1002, 1003, 1004, 1005, 1006]
    again = netspec.run("found/best.yaml", variant=["base", "searched"], seed=1002, seeds=5, jobs=1, report=False)
    pd.testing.assert_frame_equal(again.measures, result.confirmed.measures)
    confirmed = result.confirmed.measures.query("variant == 'searched' and measure == 'miss'").value.mean()
    assert re.search(rf"t.miss +{settings.aim.min():.3f} +{confirmed:.3f} ", str(result))
    share = (settings.query("drawn == 'at random'")["claims.high"] > 0.5).mean()
    assert ["high", "2/2", "5/5", "pass", "0/5", "fail", f"{share:.0%}"] in [
        line.split() for line in str(result).split("\n")
    ]
    assert {path.name for path in Path("found").glob("[!.]*")} == {
        "best.yaml",
        "confirmed",
        "search.json",
        "settings.csv",
        "summary.txt",
    }


def test_claims_are_aimed_at_as_predicted(capsys):
    status, out, _ = command(
        capsys,
        "search",
        "dial.yaml",
        "--range",
        f"{WEIGHT}=1,0.8,0.2",
        "--settings",
        "12",
        "--jobs",
        "1",
        "--no-report",
    )
    assert status == 0 and f"{WEIGHT}   0.8" in out and "Tried 3 settings" in out


def test_a_fit_is_chosen_on_half_of_the_items_and_confirmed_on_the_rest():
    experiment(items=40, times=6).to_csv("eeg.csv", index=False)
    spec = waves(predictors="given.a", covariates=None)
    ranges = {"tests.given.measures.a.formula": ["y[1]", "y[0]", "y[0] + y[1]"]}
    result = search(spec, {"ranges": ranges, "maximise": "waves", "settings": 10, "seeds": 1, "confirm": 5})
    assert list(result.chosen.values()) == ["y[0]"]

    def added(fits):
        return fits.query("seed == 'all' and window != '' and over == 'items'").added_r2.mean()

    options = {"variant": "searched", "report": False, "jobs": 1}
    first, second = (added(netspec.run("found/best.yaml", set={"fits.waves.half": n}, **options).fits) for n in (1, 2))
    assert result.settings.query("chosen").aim.item() == pytest.approx(first)
    assert added(result.confirmed.fits.query("variant == 'searched'")) == pytest.approx(second) != first


def test_a_search_that_is_stopped_goes_on_to_the_same_result(monkeypatch):
    whole, rounds, run_study = search(out="whole", keys={"settings": 14}).settings, [], running.run_study

    def stopped_in_the_second_round(*arguments):
        rounds.append(run_study(*arguments))
        if len(rounds) == 2:
            raise KeyboardInterrupt
        return rounds[-1]

    monkeypatch.setattr(running, "run_study", stopped_in_the_second_round)
    with pytest.raises(KeyboardInterrupt):
        search(keys={"settings": 14})
    pd.testing.assert_frame_equal(search(keys={"settings": 14}).settings, whole)
    assert rounds[1].path == rounds[2].path != rounds[0].path


def test_settings_that_diverge_lose():
    ranges = {"stages.learn.optimizer.rate": [1e38, 0.1]}
    changes = {"layers.output.activation": "linear", "stages.learn.updates": 20, "stages.learn.loss": "squared_error"}
    result = search("xor", {"ranges": ranges, "settings": 8, "seeds": 1, "confirm": 5}, set=changes)
    assert list(result.chosen.values()) == ["0.1"] and result.settings.diverged.any()
    assert np.isfinite(result.confirmed.measures.value).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ranges": {}}, "nothing to search"),
        ({"ranges": {WEIGHT: "1..0"}}, "from a lower number"),
        ({"ranges": {WEIGHT: "log 0..1"}}, "starts above 0"),
        ({"ranges": {WEIGHT: 3}}, "two or more values"),
        ({"ranges": {"layers.y.size": "1..4"}}, "Begin the range with `whole`"),
        ({"ranges": {"layers.z.size": "whole 1..4"}}, 'called "z"'),
        ({"ranges": {"claims.high.alpha": "0.01..0.5"}}, "not the claims that judge it"),
        ({"claims": "hihg"}, 'Did you mean "high"'),
        ({"maximise": "t.z"}, 'no fit or test.measure is called "t.z"'),
        ({"maximise": "t.y", "minimise": "t.miss"}, "cannot go together"),
    ],
)
def test_a_fault_is_found_before_any_training(keys, message):
    with pytest.raises(netspec.InputError, match=message):
        search(keys=keys)
    assert not Path("found").exists()


def test_a_folder_of_other_files_is_left_alone():
    Path("found/.round-mine").mkdir(parents=True)
    with pytest.raises(netspec.InputError, match="already holds"):
        search()
    assert [path.name for path in Path("found").iterdir()] == [".round-mine"]
