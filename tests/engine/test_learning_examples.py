"""Local rules and tests that learn, on cases whose answers are known."""

import numpy as np
import pytest

import netspec
from netspec.training import testing
from tests.support.running import EXACT, record_of, run, small, values


def by_contrast(inputs, targets, hidden, rate):
    """Return logistic units with symmetric weights, which settle with and without their outputs clamped."""
    sizes = {"input": len(inputs[0]), "hidden": hidden, "output": len(targets[0])}
    return {
        "netspec": 1,
        "name": "contrast",
        "defaults": {"projection": {"init": {"range": 0.5}}, "layer": {"dt": 0.4}},
        "layers": {name: {"size": size} for name, size in sizes.items()},
        "projections": {
            "input -> hidden": "full",
            "hidden -> output": "full",
            "output -> hidden": {"tied": "hidden -> output", "delay": 1},
        },
        "data": {"items": {"rows": [{"x": x, "t": t} for x, t in zip(inputs, targets, strict=True)]}},
        "stages": {
            "learn": {
                "data": "items",
                "ticks": 25,
                "phases": {"minus": {"inputs": {"input": "x"}}, "plus": {"inputs": {"input": "x", "output": "t"}}},
                "rule": "contrastive_hebbian",
                "optimizer": {"kind": "momentum", "rate": rate},
                "updates": 1000,
            }
        },
        "tests": {
            "look": {
                "data": "items",
                "inputs": {"input": "x"},
                "targets": {"output": "t"},
                "every": 10,
                "stop_when": "right >= 1",
                "measures": {"right": {"formula": "max(abs(output - target(output))) < 0.3", "at": "last"}},
            }
        },
    }


@pytest.mark.parametrize(
    "document",
    [
        by_contrast([[0, 0], [0, 1], [1, 0], [1, 1]], [[0], [1], [1], [0]], 4, 0.7),
        by_contrast(np.eye(4), np.eye(4), 2, 0.5),
    ],
    ids=["xor", "4-2-4"],
)
def test_contrastive_hebbian_learning_solves_the_classic_problems(document):
    study = run(document, seeds=8, report=True)
    assert study.training.groupby("seed")["update"].max().lt(1000).all()
    assert "contrastive Hebbian learning" in (study.path / "report.html").read_text("utf-8")
    assert study.network().present(document["data"]["items"]["rows"][1]["x"])["output"].shape[0] == 25


def test_ojas_rule_finds_the_first_principal_component(exact):
    x = np.random.default_rng(0).normal(size=(200, 2)) @ [[2, 1], [0, 0.5]]
    spec = small(
        data__items={"rows": [{"x": row} for row in x.round(4)]}, stages__learn__targets={}, stages__learn__rule="oja",
        stages__learn__optimizer={"kind": "momentum", "rate": 2e-4}, stages__learn__updates=200,
        stages__learn__freeze="output",
        layers__hidden={"size": 1, "activation": "linear", "bias": False},
    )  # fmt: skip
    found = record_of(spec, exact).weights["learn"]["input -> hidden"][:, 0]
    np.testing.assert_allclose(np.abs(found), np.abs(np.linalg.svd(x)[2][0]), atol=1e-3)


def test_hebbs_rule_teaches_weights_between_two_clamped_layers_once_for_each_item():
    """The items are alike, so they share their node."""
    spec = small(
        data__items={"rows": [{"x": [1, 2], "h": [1, 0, 3]}] * 5}, stages__learn__targets={},
        stages__learn__rule="hebb",
        stages__learn__inputs={"input": "x", "hidden": "h"}, stages__learn__updates=1,
        stages__learn__optimizer={"kind": "momentum", "rate": 1},
    )  # fmt: skip
    start, end = record_of(spec).weights.values()
    np.testing.assert_allclose(end["input -> hidden"] - start["input -> hidden"], 5 * np.outer([1, 2], [1, 0, 3]))
    np.testing.assert_allclose(end["bias -> hidden"] - start["bias -> hidden"], [[5, 0, 15]])


def learning(blocks, teaches, changes=(), **learn):
    """Return a test that presents one item again and again."""
    rows = [
        {"x": [0, 1], "y": [0], "block": block, "teaches": flag} for block, flag in zip(blocks, teaches, strict=True)
    ]
    test = {"data": "again", "inputs": {"input": "x"}, "targets": {"output": "y"}, "learn": {"like": "learn", **learn}}
    return small(
        data__again={"rows": rows},
        tests__again=test | {"measures": {"y": {"kind": "mean", "layer": "output"}}},
        **dict(changes),
    )


@pytest.mark.parametrize("at_once", [2, 2048])
def test_where_limits_what_teaches_and_restore_puts_back_the_optimiser_too(exact, monkeypatch, at_once):
    monkeypatch.setattr(testing, "_MOMENTS_LEARNED_AT_ONCE", at_once)
    adam = {"kind": "adam", "rate": 0.1, "schedule": {"every": 2, "factor": 0.5}}
    record = record_of(learning("aaaaa", "11111", optimizer=adam), exact)
    plain = values(record, "again", "y")
    gated = learning("aaabbbbbbba", "11110101111", optimizer=adam, restore="block", where={"teaches": 1})
    assert (np.diff(plain) < 0).all()
    np.testing.assert_allclose(
        values(record_of(gated, exact), "again", "y"), plain[[0, 1, 2, 0, 1, 1, 2, 2, 3, 4, 0]], rtol=1e-12
    )
    assert plain[0] == pytest.approx(values(record, "recall", "response")[1])
    np.testing.assert_array_equal(
        record.weights["learn"]["input -> hidden"], record_of(small(), exact).weights["learn"]["input -> hidden"]
    )


def test_a_test_that_learns_returns_to_python_once_for_many_items(monkeypatch):
    sizes, original = [], EXACT.machine.run
    monkeypatch.setattr(
        EXACT.machine, "run", staticmethod(lambda runs: sizes.append(len(runs[0].batches)) or original(runs))
    )
    record_of(learning("ab" * 150, "1" * 300, restore="block"))
    assert sizes[-1] == 300


def test_a_key_beside_like_replaces_the_stages_even_when_it_is_empty_and_the_folder_keeps_that():
    spec = learning("aaa", "111", {"stages__learn__freeze": "hidden"}, freeze=[], optimizer={"rate": 0.2})
    study = run(spec, out="out")
    for lesson in (spec.tests["again"].lesson, study.network().spec.tests["again"].lesson):
        assert (lesson.freeze, lesson.optimizer.rate, lesson.optimizer.parameters["momentum"]) == ([], 0.2, 0.9)
    assert netspec.retest("out", report=False).measures.equals(study.measures)


def test_each_severity_of_a_lesion_learns_within_its_own_damage():
    def found(severities):
        lesion = {"tests__again__lesion": {"hidden -> output": {"remove": severities}}}
        return values(record_of(learning("aaa", "111", lesion)), "again", "y")

    np.testing.assert_array_equal(found([0.7, 0.3]), [*found([0.7]), *found([0.3])])
