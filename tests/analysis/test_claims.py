"""Verdicts, on networks whose measure is simply the number that they are given."""

import numpy as np
import pytest
from scipy import stats

import netspec
from tests.support.running import run, small

RANDOM = np.random.default_rng(1)
ITEM = RANDOM.normal(0, 5, 12)
SCORES = {level: ITEM + shift + RANDOM.normal(0, 0.3, 12) for level, shift in (("low", 0), ("same", 0), ("high", 1))}
PAIRED = {"by": "level", "within": "pair"}


def spec(claim, scores=SCORES, **more):
    rows = [
        {"level": level, "pair": i, "x": x, "size": round(x)} for level, xs in scores.items() for i, x in enumerate(xs)
    ]
    measures = {"y": {"kind": "mean", "layer": "y"}, "x": {"kind": "mean", "layer": "x"}}
    return {
        "netspec": 1,
        "name": "echo",
        "layers": {"x": {"size": 1}, "y": {"size": 1, "activation": "linear", "bias": False}},
        "projections": {"x -> y": {"init": {"constant": 1}}},
        "data": {"items": {"rows": rows}},
        "tests": {"t": {"data": "items", "inputs": {"x": "x"}, "measures": measures}},
        "claims": {"c": {"of": "t.y"} | claim},
    } | more


def judged(claim, scores=SCORES, **options):
    return run(spec(claim, scores), dtype="float64", **options).claims


@pytest.mark.parametrize(
    ("claim", "verdicts"),
    [
        (PAIRED | {"expect": ["differ", "high > low", "low < high", "low ~ same"]}, "pass pass pass pass"),
        (PAIRED | {"expect": ["low > high", "high ~ low", "same > low"]}, "fail fail fail"),
        (PAIRED | {"expect": ["differ", "high > low"], "test": "rank"}, "pass pass"),
        ({"by": "level", "expect": ["differ", "high > low"]}, "fail fail"),  # the items differ more than the levels
        (PAIRED | {"expect": ["low ~ same", "low ~ high"], "margin": 0.6}, "pass fail"),
        (PAIRED | {"expect": ["low ~ same"], "margin": 0.01}, "fail"),
        (PAIRED | {"expect": ["differ"], "where": {"level": ["low", "same"]}}, "fail"),
        (
            PAIRED | {"expect": ["high > low", "high ~ low"], "test": "rank", "where": {"pair": [0, 1, 2, 3]}},
            "undecided undecided",
        ),
        ({"expect": ["rises with size", "falls with size"]}, "pass fail"),
        ({"expect": ["mean >= -50", "mean <= -50"]}, "pass fail"),
    ],
)
def test_verdicts_within_a_network(claim, verdicts):
    rows = judged(claim)
    assert rows.expect_verdict.tolist() == verdicts.split()
    assert set(rows.verdict) == {next(verdict for verdict in ("fail", "undecided", "pass") if verdict in verdicts)}


def test_bonferroni_counts_all_pairs_of_levels():
    plain = stats.ttest_rel(SCORES["high"], SCORES["low"]).pvalue
    assert judged(PAIRED | {"expect": "high > low"}).p[0] == pytest.approx(3 * plain)
    assert judged(PAIRED | {"expect": "high > low", "adjust": "none"}).p[0] == pytest.approx(plain)


@pytest.mark.parametrize(
    ("scores", "options", "by_rank"),
    [
        ({"a": ITEM, "b": ITEM}, PAIRED, "undecided undecided undecided"),
        ({"a": ITEM + 0.1, "b": ITEM}, PAIRED, "pass pass fail"),
        ({"a": [2.0] * 9, "b": [1.0] * 9}, {"by": "level"}, "pass pass fail"),
    ],
)
def test_zero_variance_leaves_a_t_test_undecided_but_not_a_test_of_ranks(scores, options, by_rank):
    claim = options | {"expect": ["differ", "a > b", "a ~ b"]}
    assert set(judged(claim, scores).expect_verdict) == {"undecided"}
    assert judged(claim | {"test": "rank"}, scores).expect_verdict.tolist() == by_rank.split()


def test_nan_is_undecided():
    silent = {"tests.t.measures.y": {"kind": "change", "layer": "y"}}  # the cosine with an initial state of zeros
    rows = judged(PAIRED | {"expect": ["mean <= 5", "low ~ same", "differ"]}, set=silent)
    assert set(rows.expect_verdict) == {"undecided"}


def test_across_networks_the_unit_is_the_network():
    study = run(
        spec(PAIRED | {"expect": "high > low", "adjust": "none"}),
        seeds=8,
        set={"projections.x -> y.init": {"uniform": [-1, 2]}},
    )
    weights = np.array([study.weights(seed=seed)["x -> y"][0, 0] for seed in range(8)], float)
    within, across = study.claims.iloc[:8], study.claims.iloc[8]
    assert (within.verdict == "pass").tolist() == (weights > 0).tolist()
    assert (across.seed, across.n, across.share) == ("all", 8, (weights > 0).mean())
    assert across.p == pytest.approx(stats.ttest_1samp(weights, 0).pvalue, rel=1e-4)


def test_measures_can_be_compared_with_each_other_and_with_a_multiple():
    claim = {"of": ["t.y", "t.x"], "by": "measure", "expect": ["y > x", "y > 2 * x", "y > 4 * x"]}
    rows = judged(claim, {"a": np.arange(5.0, 15)}, set={"projections.x -> y.init.constant": 3})
    assert rows.expect_verdict.tolist() == ["pass", "pass", "fail"]


def test_variants_can_be_compared_item_by_item():
    document = spec({"by": "variant", "expect": "louder > base"}, {"a": np.arange(5.0, 15)},
                    variants={"louder": {"set": {"projections.x -> y.init.constant": 1.1}}})  # fmt: skip
    assert run(document, variant="all").claims[["variant", "verdict", "n"]].values.tolist() == [["all", "pass", 10]]
    assert run(document).claims.verdict.tolist() == ["undecided"]


def test_a_prediction_of_failure_is_shown_beside_the_verdict():
    study = run(spec(PAIRED | {"expect": "low > high", "holds": False, "published": "no effect"}))
    assert study.claims[["verdict", "predicted", "published"]].values.tolist() == [["fail", "fail", "no effect"]]
    assert "c: fail, as predicted" in str(study)


def test_a_tables_own_item_column_can_pair_the_rows():
    document = spec({"by": "level", "within": "item", "expect": "high > low"})
    document["data"]["items"]["each"] = {"item": "$pair"}
    assert run(document).claims[["verdict", "n"]].values.tolist() == [["pass", 12]]


def test_variants_are_paired_by_the_items_names_whatever_their_order():
    louder = {"projections.x -> y.init.constant": 1.01, "data.items.shuffle": True}
    document = spec(
        {"by": "variant", "expect": "louder > base"}, {"a": np.arange(5.0, 15)}, variants={"louder": {"set": louder}}
    )
    document["data"]["items"]["each"] = {"name": "item $pair"}
    assert run(document, variant="all").claims.verdict.tolist() == ["pass"]


def test_naming_a_stage_takes_its_last_test_and_a_severity_may_be_spelled_any_way():
    along = {"tests__recall__every": 5, "tests__recall__lesion": {"hidden -> output": {"scale": [1, 0]}}}
    claims = {
        name: {"of": "recall.response", "expect": "mean >= 0", "where": where | {"severity": "1.0"}}
        for name, where in (
            ("plain", {}),
            ("staged", {"stage": "learn"}),
            ("last", {"update": "2e1"}),
            ("first", {"update": 5}),
        )
    }
    plain, staged, last, first = run(small(**along, claims=claims)).claims.estimate
    assert plain == staged == last != first


def test_a_variant_that_diverges_leaves_claims_about_the_others_standing():
    variants = {name: {"set": {"stages.learn.optimizer.rate": rate}} for name, rate in (("wild", 1e4), ("slow", 0.001))}
    claims = {"c": {"of": "recall.response", "by": "variant", "expect": ["base ~ slow", "base ~ wild"], "alpha": 1e-9}}
    document = small(
        layers__output__activation="linear", stages__learn__loss="squared_error", stages__learn__optimizer__rate=0.01
    ).source
    assert run(document | {"variants": variants, "claims": claims}, variant="all").claims.expect_verdict.tolist() == [
        "pass",
        "undecided",
    ]


def test_updates_of_several_stages_are_never_averaged_together():
    again = small().source["stages"]["learn"]
    claim = {"of": "recall.response", "by": "update", "expect": "10 > 20"}
    with pytest.raises(netspec.InputError, match="updates count within a stage"):
        run(small(stages__again=again, tests__recall__every=10, claims={"c": claim}))
    assert (
        run(
            small(stages__again=again, tests__recall__every=10, claims={"c": claim | {"where": {"stage": "again"}}})
        ).claims.n[0]
        == 4
    )
