"""Run folders of earlier releases open, report and test as they did. The stored ones must never be regenerated.

format_1 was written by netspec 0.1.0, and format_1_changed_rules by 0.3.0. The second has all that format 2 does
otherwise or refuses: integrated input, a pattern drawn over loaded weights, decomposed accents, a list between tabs, a
misspelt `where`, and a window that `grace` cuts.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netspec
from tests.support.running import command, contents, run, small, write


@pytest.fixture(params=["format_1", "format_1_changed_rules"])
def stored(request):
    """The measures of a copy of the folder, which is called "old"."""
    shutil.copytree(Path(__file__).parent / request.param, "old")
    return pd.read_csv("old/measures.csv", converters={"value": float})


def test_it_opens_with_the_same_measures_and_is_left_untouched(stored):
    before = contents("old")
    assert netspec.open_study("old").measures.value.tolist() == stored.value.tolist()
    assert contents("old") == before


def test_its_networks_give_the_same_measures_again_and_so_do_their_copies(stored):
    again = netspec.retest("old", report=False)
    expected = stored[stored.test.isin(again.measures.test)].value
    np.testing.assert_allclose(again.measures.value, expected, rtol=1e-9)
    np.testing.assert_allclose(netspec.retest(again.path, report=False).measures.value, expected, rtol=1e-9)
    assert again.summary.software["netspec"] in ("0.1.0", "0.3.0")


def test_it_is_reported_and_what_it_held_is_kept(stored, capsys):
    before = contents("old")
    assert command(capsys, "report", "old")[0] == 0
    after = contents("old")
    assert pd.read_csv("old/measures.csv", converters={"value": float}).equals(stored)
    assert after["earlier-results/claims.csv"] == before["claims.csv"]
    assert b"holds in" in after["claims.csv"] or b"undecided in" in after["claims.csv"]
    assert "report.html" in after


@pytest.mark.parametrize("stored", ["format_1"], indirect=True)
def test_its_spec_repeats_it_with_no_options_and_can_add_seeds_to_it(stored):
    np.testing.assert_allclose(run("old/spec.yaml").measures.value, stored.value, rtol=1e-9)
    assert run("old", seeds=3, out="old").seeds == netspec.open_study("old").seeds == [0, 1, 2]


@pytest.mark.parametrize("stored", ["format_1_changed_rules"], indirect=True)
def test_networks_of_new_rules_are_not_mixed_into_it(stored):
    text = Path("old/spec.yaml").read_text().partition("provenance:")[0].replace(", misspelt", "")
    spec = write(
        text.replace("data/", "old/data/").replace("at: [1, 4]", "at: [3, 4]").replace("density: 0.5", "density: 1")
    )
    with pytest.raises(netspec.InputError, match="already holds another study"):
        run(spec, out="old", dtype="float64")


def test_a_folder_without_checksums_keeps_the_figure_that_was_edited(capsys):
    run(small(), out="out", report=True)
    Path("out/netspec.sha256").unlink()
    edited = write(
        Path("out/figures/learning.svg").read_text() + "<!-- mine -->", "out/figures/learning.svg"
    ).read_bytes()
    assert command(capsys, "report", "out")[0] == 0
    assert Path("out/figures/learning.svg").read_bytes() == edited
    assert Path("out/earlier-results/figures/weights.svg").exists()


def test_a_folder_of_format_2_opens_tests_and_takes_more_seeds():
    """It was written by netspec 0.4.0."""
    shutil.copytree(Path(__file__).parent / "format_2", "old")
    before, stored = contents("old"), pd.read_csv("old/measures.csv", converters={"value": float})
    assert netspec.open_study("old").measures.value.tolist() == stored.value.tolist()
    assert contents("old") == before
    np.testing.assert_allclose(netspec.retest("old", report=False).measures.value, stored.value, rtol=1e-9)
    np.testing.assert_allclose(run("old/spec.yaml", out="again").measures.value, stored.value, rtol=1e-9)
    assert run("old", seeds=3, out="old").seeds == [0, 1, 2]
    assert pd.read_csv("old/measures.csv", converters={"value": float}).iloc[: len(stored)].equals(stored)


def test_a_folder_with_fits_opens_without_the_peoples_data():
    """It was written by netspec 0.5.0."""
    shutil.copytree(Path(__file__).parent / "format_2_fits", "old")
    before, study = contents("old"), netspec.open_study("old")
    for table in ("fits", "fit_comparisons"):
        np.testing.assert_allclose(getattr(study, table).t, pd.read_csv(f"old/{table}.csv").t)
    assert study.claims.verdict.tolist() == ["pass", "pass"]
    assert contents("old") == before
