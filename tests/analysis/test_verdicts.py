"""A study's verdict from its networks': the rule, and the cases that once misled."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import netspec
from tests.analysis.test_claims import ITEM, PAIRED, SCORES, judged, spec
from tests.support.running import run, small, write

POSITIVE = {"projections.x -> y.init": {"uniform": [0.5, 2]}}
EITHER_SIGN = {"projections.x -> y.init": {"uniform": [-1, 1]}}
HIGH = PAIRED | {"expect": "high > low"}
UNSTABLE = """\
netspec: 1
name: unstable
layers: {i: {size: 2}, h: {size: 4, activation: linear}, o: {size: 1, activation: linear}}
projections: {i -> h: {init: {range: 1}}, h -> o: {init: {range: 1}}}
data: {d: {rows: [{name: a, x: [0, 1], y: [1]}, {name: b, x: [3, 0], y: [3]}, {name: c, x: [3, 3], y: [6]}]}}
stages:
  learn: {data: d, inputs: {i: x}, targets: {o: y}, loss: squared_error, updates: 300,
          optimizer: {kind: momentum, rate: 0.012, momentum: 0.9}}
tests: {t: {data: d, inputs: {i: x}, targets: {o: y}, measures: {err: {kind: error, layer: o}}}}
claims: {learns: {of: t.err, expect: [mean <= 0.05]}}
"""


def overall(study):
    return study.claims.query("seed == 'all'").iloc[0]


@pytest.mark.parametrize("seeds", [2, 3, 4])
def test_a_few_networks_that_agree_give_their_verdict_and_no_test_overrules_them(seeds):
    study = run(spec(HIGH), seeds=seeds, set=POSITIVE, report=True)
    row, words = overall(study), f"holds in {seeds} of {seeds} networks"
    assert (row.verdict, row.holds, row.method) == ("pass", words, "agreement")
    assert all(
        words in text
        for text in (str(study), *(Path(study.path, n).read_text() for n in ("claims.csv", "report.html")))
    )
    assert overall(run(spec(PAIRED | {"expect": "low > high"}), seeds=seeds, set=POSITIVE)).verdict == "fail"


def test_a_few_networks_that_disagree_are_undecided():
    study = run(spec(HIGH), seeds=4, set=EITHER_SIGN)
    assert set(study.claims.verdict[:4]) == {"pass", "fail"}
    assert (overall(study).verdict, overall(study).note[:25]) == ("undecided", "the networks do not agree")


def test_both_tests_are_shown_and_are_scipys():
    study = run(spec(HIGH | {"adjust": "none"}), seeds=6, set=POSITIVE, dtype="float64")
    cells = study.measures.query("measure == 'y'")
    row = overall(study)
    for unit, p in (("seed", row.p), ("pair", row.items_p)):
        means = cells.pivot_table("value", unit, "level")
        assert p == pytest.approx(stats.ttest_rel(means.high, means.low).pvalue)
    assert (row.verdict, row.n, row.items_n) == ("pass", 6, 12)
    assert "over networks, holds" in str(study)
    assert "over items, holds" in str(study)


def test_a_chance_pattern_among_the_items_does_not_count_once_for_each_network():
    row = overall(run(spec({"by": "level", "expect": "high > low"}), seeds=10, set=POSITIVE))
    assert (row.networks_verdict, row.items_verdict, row.verdict) == ("pass", "fail", "undecided")
    assert "does not generalise over items" in row.note


def test_an_effect_that_turns_with_the_network_does_not_generalise_over_networks():
    study = run(spec(PAIRED | {"expect": "differ"}), seeds=10, set=EITHER_SIGN)
    assert overall(study).verdict == "undecided"
    assert "does not generalise over networks" in str(study)


def test_with_a_single_item_the_networks_decide_and_that_is_said():
    row = overall(run(spec({"by": "level", "expect": "a > b"}, {"a": [2.0], "b": [1.0, 0.5]}), seeds=6, set=POSITIVE))
    assert (row.verdict, row.holds) == ("pass", "undecided in 6 of 6 networks")
    assert "a condition has a single item" in row.note


def test_networks_that_are_all_the_same_leave_it_to_the_items():
    row = overall(run(spec(HIGH | {"test": "rank"}), seeds=5))
    assert (row.verdict, row.note) == ("pass", "the networks do not differ, so the test over items alone decides")


def test_the_survivors_of_a_study_that_mostly_diverged_do_not_pass_for_it():
    row = overall(run(write(UNSTABLE), seeds=20, set={"stages.learn.optimizer.rate": 0.03}))
    assert row.share < 0.5
    assert row.verdict == "undecided"
    assert "diverged" in row.holds


def test_a_few_diverged_networks_count_alike_within_a_variant_and_between_variants():
    claim = {"of": "t.err", "by": "variant", "expect": "mean <= 5"}
    more = "variants: {slow: {set: {stages.learn.optimizer.rate: 0.001}}}\n"
    study = run(write(UNSTABLE + more), seeds=20, variant="all", set={"claims.between": claim})
    rows = study.claims.query("seed == 'all' and variant != 'slow'")
    assert 0.5 < rows.share.iloc[0] == rows.share.iloc[1] < 1
    assert rows.verdict.tolist() == ["pass", "pass"]


def test_alike_is_not_made_easier_by_other_conditions_in_the_table():
    scores = {level: np.linspace(0, 3, 12) + (1.1 if level == "b" else 0) for level in "abcdef"}
    row = judged({"by": "level", "expect": "a ~ b"}, scores).iloc[0]
    assert (row.verdict, row.p) == ("fail", pytest.approx(stats.ttest_ind(scores["a"], scores["b"]).pvalue))


def test_an_adjusted_p_says_so_and_an_effect_size_has_its_name():
    study = run(spec(HIGH), report=True)
    assert "(Bonferroni-adjusted, x 3)" in str(study)
    page = (study.path / "report.html").read_text()
    assert "(not adjusted)" in page
    assert "Cohen&#x27;s d = " in page


def test_the_interval_of_a_share_stays_between_0_and_1():
    row = judged({"expect": "mean >= 0.5"}, {"a": [1, 1, 1, 0]}).iloc[0]
    assert (row.low, row.high) == (0, 1)


def test_a_trend_over_updates_has_one_slope_for_each_item():
    claims = {"c": {"of": "recall.response", "expect": "rises with update"}}
    study = run(small(tests__recall__every=2, claims=claims), dtype="float64")
    slopes = [np.polyfit(rows["update"], rows.value, 1)[0] for _, rows in study.measures.groupby("item")]
    assert (study.claims.n[0], study.claims.p[0]) == (4, pytest.approx(stats.ttest_1samp(slopes, 0).pvalue))


def test_a_comparison_beside_a_trend_still_counts_each_item_once():
    claims = {"c": {"of": "recall.response", "by": "kind", "expect": ["odd > even", "rises with update"]}}
    assert run(small(tests__recall__every=2, claims=claims)).claims.n.tolist() == [4, 4]


def test_a_network_that_stopped_keeps_its_last_values_and_one_that_never_did_is_marked():
    changes = {"layers.hidden.size": 2, "stages.learn.stop_below": 0.1, "stages.learn.updates": 600}
    late = {"of": "recall.correct", "where": {"update": 500}, "expect": "mean <= 0.8"}
    study = run("xor", seeds=20, set=changes | {"tests.recall.every": 50, "claims.late": late}, out="out")
    curves = study.measures.query("measure == 'correct'").pivot_table("value", "seed", "update")
    assert list(curves.columns) == list(range(50, 601, 50))
    assert curves.notna().all().all()
    assert study.claims.query("seed == 'all' and claim == 'late'")[["verdict", "n"]].values.tolist() == [["fail", 20]]
    went_on = study.training.groupby("seed").size() == 600
    with Path("out/networks.csv").open() as file:
        assert ["stop_below" in row["notes"] for row in csv.DictReader(file)] == went_on.tolist()
    assert 0 < went_on.sum() < 10


def test_the_end_of_each_stage_is_tested():
    brief = small().source["stages"]["learn"] | {"updates": 3}
    rows = run(small(stages__brief=brief, tests__recall__every=8)).measures
    assert rows[["stage", "update"]].drop_duplicates().values.tolist() == [
        ["learn", 8], ["learn", 16], ["learn", 20], ["brief", 3],
    ]  # fmt: skip


@pytest.mark.parametrize(("other", "method"), [("others", "Welch t"), ("same", "paired t")])
def test_only_the_same_items_are_paired(other, method):
    document = spec({"of": ["t.y", "u.z"], "by": "measure", "expect": "z > y"}, {"a": np.sort(ITEM)})
    document["data"] |= {
        "same": {"from": "items", "shuffle": True},
        "others": {"rows": [{"x": x + 0.1} for x in np.sort(ITEM)]},
    }
    document["tests"]["u"] = document["tests"]["t"] | {"data": other, "measures": {"z": {"kind": "mean", "layer": "x"}}}
    row = run(document, set={"projections.x -> y.init.constant": 0.5}, dtype="float64").claims.iloc[0]
    assert row.method == method
    if other == "same":
        assert row.p == pytest.approx(stats.ttest_1samp(ITEM, 0).pvalue)


def test_unnamed_lens_examples_are_not_paired_by_their_numbers():
    document = spec({"of": ["t.y", "u.z"], "by": "measure", "expect": "z > y"})
    for name, shift in (("items", 0), ("others", 0.1)):
        document["data"][name] = {
            "file": write("defT:-;" + "".join(f"I: {x + shift:.2f};" for x in ITEM), f"{name}.ex")
        }
    document["tests"]["t"]["inputs"] = {"x": "input"}
    document["tests"]["u"] = document["tests"]["t"] | {
        "data": "others",
        "measures": {"z": {"kind": "mean", "layer": "y"}},
    }
    assert run(document).claims.method[0] == "Welch t"


@pytest.mark.parametrize(("untied", "verdict"), [(3, "undecided"), (4, "undecided"), (6, "pass")])
def test_a_signed_rank_test_counts_only_the_pairs_that_differ(untied, verdict):
    scores = {"a": [1] * 20, "b": [0] * untied + [1] * (20 - untied)}
    assert judged(PAIRED | {"expect": "a > b", "test": "rank"}, scores).verdict[0] == verdict


def test_a_measure_that_is_not_a_number_is_explained_and_its_networks_are_counted_apart():
    study = run(spec(HIGH), seeds=4, set={"tests.t.measures.y": {"kind": "change", "layer": "y"}})
    assert '"t.y" is not a number for every item. That happens where "y" is all zeros' in str(study)
    assert overall(study).holds == "undecided in 4 of 4 networks"


def test_the_methods_name_just_the_tests_that_were_made():
    claims = {
        "c": {"of": "t.y", "expect": "mean >= -9"},
        "d": HIGH | {"of": "t.y", "test": "rank", "where": {"level": ["low", "high"]}},
    }
    study = run(spec({}, SCORES, claims=claims), seeds=2, set=POSITIVE, report=True)
    methods = (study.path / "report.html").read_text().partition("<h4>Analysis</h4>")[2]
    assert "where level was low or high, by level, with items paired by pair" in methods
    assert "signed-rank test over the items within each network" in methods
    assert "t test" not in methods
    assert "Bonferroni" not in methods


@pytest.mark.parametrize("reserved", ["stage", "variant", "measure"])
def test_a_claim_that_means_a_tables_own_column_is_told_how_to_name_it(reserved):
    document = spec({"by": reserved, "expect": "high > low"})
    document["data"]["items"]["each"] = {reserved: "$level"}
    with pytest.raises(netspec.InputError, match=f'reserved: for the table\'s own column, write "data.{reserved}"'):
        run(document)
    assert run(document, set={"claims.c.by": f"data.{reserved}"}).claims.n[0] == 24
