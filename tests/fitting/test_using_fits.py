"""Fits as a user meets them: layouts, faults, claims, figures and the run folder."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netspec
from netspec.data import human_data
from tests.fitting.support import WAVES, experiment, run, waves

N400 = {"of": "waves", "where": {"window": "n400", "electrode": "Pz"}, "expect": "given.a < 0"}


@pytest.fixture
def trials():
    found = experiment()
    found.to_csv("eeg.csv", index=False)
    return found


@pytest.fixture(params=["careful", "quick"])
def either_reader(request, monkeypatch):
    monkeypatch.setattr(human_data, "_LARGE", 0 if request.param == "quick" else 10**9)


def wide(trials, column):
    others = [name for name in trials if name not in (column, "voltage")]
    return trials.pivot(index=others, columns=column, values="voltage")


def test_every_layout_gives_the_same_fit(trials, either_reader):
    trials.loc[::17, "voltage"] = np.nan
    trials.to_csv("eeg.csv", index=False)
    wide(trials, "electrode").to_csv("mne.csv.gz", na_rep="NA")
    trials.to_csv("german.csv", sep=";", decimal=",", index=False)
    trials.to_csv("tabs.tsv", sep="\t", decimal=",", index=False)
    trials.to_csv("r.csv", quoting=2, encoding="utf-8-sig", lineterminator="\r\n")
    trials.astype({"time": float}).to_csv("bids.tsv", sep="\t", na_rep="n/a", index=False)
    Path("padded.csv").write_text(Path("eeg.csv").read_text() + ",,,,,\n")
    Path("people").mkdir()
    for subject, own in trials.groupby("subject"):
        wide(own.drop(columns="subject"), "time").add_prefix("t").to_csv(f"people/s{subject}.csv")
    layouts = [
        waves("mne.csv.gz", wide={"electrode": ["Cz", "Pz"]}),
        waves("people/*.csv", wide={"time": "t0..t900"}, subject="file"),
        *map(waves, ["german.csv", "tabs.tsv", "r.csv", "bids.tsv", "padded.csv"]),
    ]
    expected = run(waves()).fits
    for spec in layouts:
        pd.testing.assert_frame_equal(run(spec).fits, expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0,1,w3,Cz,0,bad", 'eeg.csv:2001: column "voltage": expected a number, not "bad"'),
        ("0,1,w3,Cz,0,inf", 'eeg.csv:2001: column "voltage": expected a number, not "inf"'),
        ("0,1,w\0,Cz,0,1.5", "eeg.csv:2001: there is a null character"),
        ("0,1,w3,Cz,0", "eeg.csv:2001: this row has 5 cells"),
        ("0,1,w3,Cz,0,1,5", "eeg.csv:2001: this row has more cells"),
        (",1,w3,Cz,0,1.5", 'eeg.csv:2001: column "subject": this cell is empty'),
        ("\n0,1,w3,Cz,0,bad", "eeg.csv:2002: "),
    ],
)
def test_a_bad_row_is_found_by_its_line(trials, either_reader, line, message):
    lines = Path("eeg.csv").read_text().split("\n")
    Path("eeg.csv").write_text("\n".join([*lines[:2000], line, *lines[2000:]]))
    with pytest.raises(netspec.InputError, match=message):
        run(waves())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"match": {"name": "block"}}, 'nothing matches. The model has "w0", "w1".* has "1", "2"'),
        ({"match": {"nmae": "word"}}, 'no label is called "nmae". Did you mean "name"'),
        ({"where": {"name": ["w1", "w2", "w3"]}, "covariates": None}, "too few items: 3 distinct items for 3 terms"),
        ({"covariates": ["length", "2 * length"]}, '"length" and "2 . length" are collinear'),
        ({"covariates": "lenght"}, 'no column is called "lenght". Did you mean "length"'),
        ({"covariates": 1}, 'no column is called "1"'),
        ({"covariates": "log(onset)"}, '"onset" holds text'),
        ({"covariates": "block"}, '"block" is the same for all the matched items'),
        ({"covariates": "given.b", "predictors": "given.a"}, "goes under `predictors`"),
        ({"predictors": "length", "covariates": None}, "goes under `covariates`"),
        ({"observed": "log(voltage)"}, r"eeg.csv:\d+: .* is nan here"),
        ({"windows": {"late": {"time": [0.3, 5000]}}}, '"time" runs from 0 to 900'),
        ({"windows": {"late": {"electrode": "Oz"}}}, 'no value is called "Oz"'),
        ({"windows": {"late": {"block": 1}}}, 'no column under `per` is called "block"'),
        ({"wide": {"time": "voltage"}}, 'has a column "time" already'),
        ({"file": "people/*.csv"}, "no file matches"),
        ({"claims": {"c": N400 | {"where": {}}}}, "about 20 regressions, and needs one"),
        ({"claims": {"c": N400 | {"expect": "given.c < 0"}}}, 'no term is called "given.c"'),
        ({"claims": {"c": N400 | {"expect": "given.a < given.b"}}}, 'write "given.a > 0"'),
        ({"claims": {"c": N400 | {"by": "onset"}}}, '"by" does not apply'),
    ],
)
def test_a_fault_is_found_before_training(trials, changes, message):
    with pytest.raises(netspec.InputError, match=message):
        run(waves(**changes), out="out")
    assert not Path("out").exists()


def test_collinear_measures_are_refused_and_the_networks_are_kept(trials):
    with pytest.raises(netspec.InputError, match='"given.a" and "a" are collinear.*`netspec test`'):
        run(waves(covariates="a"), out="out")
    assert len(netspec.retest("out", {"fits": {"waves": WAVES}}, report=False).fits)


def test_a_column_that_differs_between_the_tables_must_be_told_apart(trials):
    trials.assign(length=trials.word.str[1:].astype(int)).to_csv("eeg.csv", index=False)
    with pytest.raises(netspec.InputError, match="Write eeg.length or items.length"):
        run(waves())
    assert {"eeg.length", "items.length"} < set(run(waves(covariates=["eeg.length", "items.length"])).fits.term)


def test_a_claim_needs_both_people_and_items(trials):
    """Quirks of the items give every person the same slope for `b`, which other items would not."""
    items = pd.read_csv("items.csv", index_col="name")
    quirks = pd.Series(np.random.default_rng(3).normal(size=len(items)), items.index)
    quirks -= np.polyval(np.polyfit(items.b, quirks, 1), items.b) - 0.1 * items.b
    trials.assign(voltage=trials.voltage + 10 * trials.word.map(quirks) * (trials.electrode == "Cz")).to_csv(
        "eeg.csv", index=False
    )
    claims = {
        "real": N400,
        "wrong_way": N400 | {"expect": "given.a > 0"},
        "of_these_items": N400 | {"where": {"electrode": "Cz", "time": 0}, "expect": "given.b > 0"},
    }
    study = run(
        waves(claims=claims, predictors=["given.b"], covariates=None) | {"claims": {"c": claims["of_these_items"]}}
    )
    assert study.claims.note.tolist() == ["it holds over subjects, but does not generalise over items"]
    assert run(waves(claims=claims)).claims.verdict.tolist()[:2] == ["pass", "fail"]


def test_the_folder_keeps_the_results_and_a_hash_but_not_the_data(trials):
    study = run(waves(claims={"n400": N400}), out="out", report=True)
    assert [path.name for path in Path("out/data").iterdir()] == ["items.csv"]
    assert {f"fit-waves-{kind}.svg" for kind in ("waves", "residuals", "coefficients", "items")} <= {
        path.name for path in Path("out/figures").iterdir()
    }
    assert "negative up" in Path("out/figures/fit-waves-waves.svg").read_text()
    assert (
        "given.a in 6 and given.b in 0" in str(study)
        and "each person&#x27;s coefficient" in Path("out/report.html").read_text()
    )
    pd.testing.assert_frame_equal(run("out/spec.yaml", out="again").fits, study.fits)

    trials.assign(voltage=-trials.voltage).to_csv("eeg.csv", index=False)
    with pytest.raises(netspec.InputError, match="has changed since the study began"):
        run("out/spec.yaml", out="changed")
    Path("eeg.csv").unlink()
    opened = netspec.open_study("out")
    pd.testing.assert_frame_equal(opened.fits, study.fits)
    assert str(opened) == str(study)


def test_a_fit_is_added_to_saved_networks_and_its_data_never_enter_a_folder(trials):
    spec = waves()
    run(spec | {"fits": None, "data": {"items": spec["data"]["items"]}}, out="out")
    added = netspec.retest("out", {"data": {"eeg": spec["data"]["eeg"]}, "fits": spec["fits"]}, report=False)
    pd.testing.assert_frame_equal(added.fits, run(spec).fits)
    assert netspec.retest(added.path, {"tests": spec["tests"]}, report=False).fits.empty
    without = run(spec | {"variants": {"unfitted": {"drop": "fits.waves"}}}, variant="all")
    assert set(without.fits.variant) == {"base"}
    assert run(run(spec, set={"fits": {}}).path, out="again").fits.empty
    assert not list(Path().rglob("data/*eeg*"))


def test_more_seeds_are_fitted_anew(trials):
    run(waves(), out="out")
    run(waves(), out="out", seed=1)
    assert set(netspec.open_study("out").fits.seed) == {"all", 0, 1}


def reading(match):
    return {
        "netspec": 1,
        "name": "reading",
        "layers": {"word": {"size": 6}, "next": {"size": 6, "activation": "softmax"}},
        "projections": {"word -> next": "full"},
        "data": {"sentences": {"file": "sentences.csv"}, "people": {"file": "people.csv"}},
        "codes": {"words": {"localist": "sentences.words"}},
        "tests": {
            "read": {
                "data": "sentences",
                "inputs": {"word": {"column": "words", "code": "words"}},
                "targets": {"next": {"column": "words", "code": "words", "ahead": 1}},
                "measures": {"surprisal": {"kind": "error", "layer": "next", "at": "every"}},
            }
        },
        "fits": {"rt": {"data": "people", "observed": "rt", "match": match, "predictors": "read.surprisal"}},
    }


def test_a_join_that_is_one_event_off_is_refused():
    random = np.random.default_rng(0)
    sentences = {f"s{n}": random.permutation(list("abcdef")).tolist() for n in range(12)}
    pd.DataFrame({"name": list(sentences), "words": map(" ".join, sentences.values())}).to_csv(
        "sentences.csv", index=False
    )
    rows = [(name, n + 1, n, word) for name, words in sentences.items() for n, word in enumerate(words)]
    people = pd.DataFrame(rows, columns=["name", "place", "from_0", "text"])
    measured = run(reading("name") | {"fits": None, "data": {"sentences": {"file": "sentences.csv"}}}).measures
    people = people.merge(
        measured[["name", "word", "value"]].rename(columns={"word": "text", "value": "rt"}), how="left"
    )
    people.to_csv("people.csv", index=False)
    for right in ({"position": "place"}, {"word": "text"}, {"event": "from_0"}):
        assert run(reading({"name": "name"} | right)).fits.r2.tolist() == pytest.approx([1] * 4)
    for wrong, message in (
        ({"event": "place"}, "one behind"),
        ({"position": "from_0"}, "one ahead"),
        ({}, "one per event"),
    ):
        with pytest.raises(netspec.InputError, match=message):
            run(reading({"name": "name"} | wrong))
    people.drop(columns="text").to_csv("people.csv", index=False)
    with pytest.raises(netspec.InputError, match=re.escape("Match on `position` instead")):
        run(reading({"name": "name", "event": "place"}))
