"""Each measure, against the activations that it is made of."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, cosine

import netspec
from netspec.analysis.nearest import Candidates
from netspec.training import testing
from tests.support.running import record_of, run

WORDS = ["a b c", "c", "b b a c"]


def spec(measures, **test):
    coded = {"column": "words", "code": "abc"}
    return {
        "netspec": 1,
        "name": "measured",
        "defaults": {"projection": {"init": {"range": 2}}},
        "layers": {
            "input": {"size": 3},
            "hidden": {"size": 4, "dt": 0.5},
            "output": {"size": 3, "activation": "softmax"},
        },
        "projections": {"input -> hidden": "full", "hidden -> output": "full"},
        "codes": {"abc": {"localist": "items.words"}},
        "data": {
            "items": {
                "rows": [
                    {"words": w, "group": g, "critical": 1 + (len(w) > 1), "seed": 7}
                    for w, g in zip(WORDS, "pqp", strict=True)
                ]
            }
        },
        "tests": {
            "t": {
                "data": "items",
                "inputs": {"input": coded},
                "targets": {"output": coded},
                "ticks": 2,
                "measures": measures,
            }
            | test
        },
    }


@pytest.fixture
def measured(exact):
    """A function that returns a measure's rows, and each item's activations as [tick, unit]."""

    def rows_and_activations(measure, **test):
        both = {"m": measure, "y": {"kind": "activation", "layer": measure["layer"]}}
        series = record_of(spec(both, **test), exact).whole_series()
        raw = series["t", "y"].columns
        by_item = [raw["value"][raw["item"] == item].reshape(-1, raw["unit"].max() + 1) for item in range(3)]
        return series["t", "m"].columns, by_item

    return rows_and_activations


def own_is_nearest(engine, vectors, metric, outputs, own):
    device = engine.machine
    return device.to_host(Candidates(vectors, metric, device).own_is_nearest(device.to_device(outputs), own))


def targets(item):
    return np.repeat(["abc".index(word) for word in WORDS[item].split()], 2)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, lambda means, _: means),
        ({"at": "last"}, lambda means, _: means[-1:]),
        ({"at": "mean"}, lambda means, _: [means.mean()]),
        ({"at": [2, 5]}, lambda means, _: [means[1:5].mean()]),
        ({"at": [3, 4]}, lambda means, item: [] if item == 1 else [means[2:4].mean()]),
        ({"at": [1, 4], "pool": "max"}, lambda means, _: [means[:4].max()]),
        ({"event": "last", "at": 1}, lambda means, _: [means[-2]]),
        ({"event": 1, "at": "mean"}, lambda means, _: [means[:2].mean()]),
        ({"event": {"column": "critical"}}, lambda means, item: means[:2] if item == 1 else means[2:4]),
    ],
)
def test_at_and_event_choose_the_ticks(measured, options, expected):
    rows, activations = measured({"kind": "mean", "layer": "hidden"} | options)
    assert rows["value"] == pytest.approx(
        np.concatenate([expected(y.mean(axis=1), item) for item, y in enumerate(activations)])
    )


@pytest.mark.parametrize("reset", [True, False])
@pytest.mark.parametrize(("per", "step"), [("tick", 1), ("event", 2)])
def test_change_compares_with_the_state_before(measured, monkeypatch, per, step, reset):
    monkeypatch.setattr(testing, "_ACTIVATIONS_AT_ONCE", 1)  # so that a stream spans several runs
    rows, activations = measured({"kind": "change", "layer": "hidden", "per": per}, reset=reset)
    expected = []
    for y in activations if reset else [np.concatenate(activations)]:
        states = [np.full(4, 0.5), *y[step - 1 :: step]]
        expected += map(cosine, states, states[1:])
    assert rows["value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("surprisal", lambda y, own: -np.log2(own)),
        ("error", lambda y, own: -np.log(own)),
        ("entropy", lambda y, own: -(y * np.log2(y)).sum(axis=1)),
        ("similarity", lambda y, own: own / np.linalg.norm(y, axis=1)),
        ("correct", lambda y, own: 1.0 * (own == y.max(axis=1))),
    ],
)
def test_measures_of_a_distribution(measured, kind, expected):
    rows, activations = measured({"kind": kind, "layer": "output"})
    by_item = [expected(y, y[np.arange(len(y)), targets(item)]) for item, y in enumerate(activations)]
    assert rows["value"] == pytest.approx(np.concatenate(by_item))


def test_settle_counts_ticks_until_the_layer_is_still(
    measured,
):
    rows, activations = measured({"kind": "settle", "layer": "hidden", "below": 0.01, "event": 1}, ticks=12)
    moves = [np.abs(np.diff(y[:12], axis=0, prepend=0.5)).max(axis=1) for y in activations]
    assert rows["value"].tolist() == [1 + np.argmax(move <= 0.01) for move in moves]
    assert rows["value"].min() > 2


def test_average_by_gives_a_time_course_per_group(measured, monkeypatch):
    monkeypatch.setattr(testing, "_ACTIVATIONS_AT_ONCE", 1)
    rows, (first, second, third) = measured({"kind": "mean", "layer": "hidden", "average_by": "group"})
    expected = [*(first + third[:6]).mean(axis=1) / 2, *third[6:].mean(axis=1), *second.mean(axis=1)]
    assert rows["value"] == pytest.approx(expected)
    assert rows["tick"].tolist() == [*range(1, 9), 1, 2]


def test_rows_count_from_one_and_units_from_zero():
    frame = run(spec({"y": {"kind": "activation", "layer": "hidden", "at": "last"}})).measures
    assert list(frame.columns[6:10]) == ["words", "group", "critical", "data.seed"]
    last = frame.iloc[-1]
    assert (last["item"], last.event, last.tick, last.unit, last.stage, last["update"]) == ("3", 4, 8, 3, "start", 0)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_correct_agrees_with_all_the_distances(exact, metric):
    random = np.random.default_rng(0)
    vectors = np.unique(random.integers(0, 2, (300, 12)), axis=0)[1:].astype(float)
    own = random.integers(len(vectors), size=500)
    outputs = vectors[own] + random.normal(0, 0.45, (500, 12))
    expected = cdist(outputs, vectors, metric).argmin(axis=1) == own
    assert 0.2 < expected.mean() < 0.8
    np.testing.assert_array_equal(own_is_nearest(exact, vectors, metric, outputs, vectors[own]), expected)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_tie_is_wrong_and_the_least_lead_is_right(exact, metric):
    outputs, own = np.array([[0.3, 0.3], [0.3 + 1e-9, 0.3], [0.3, 0.3 + 1e-9]]), np.tile([1.0, 0], (3, 1))
    assert own_is_nearest(exact, np.eye(2), metric, outputs, own).tolist() == [0, 1, 0]


def test_silhouette_compares_each_items_pattern_with_its_own_and_the_other_group(
    measured,
):
    rows, activations = measured({"kind": "silhouette", "layer": "hidden", "at": "mean", "groups": "group"})
    distances = cdist(*[np.array([y.mean(axis=0) for y in activations])] * 2)
    own, other = distances[0, 2], distances[[0, 2], 1]
    first, third = (other - own) / np.maximum(other, own)
    assert rows["value"] == pytest.approx([first, 0, third])


def test_averaging_within_an_event_lines_the_items_up_on_it(
    measured,
):
    rows, (first, second, third) = measured({"kind": "mean", "layer": "hidden", "average_by": "group", "event": "last"})
    assert rows["value"] == pytest.approx([*(first[-2:] + third[-2:]).mean(axis=1) / 2, *second.mean(axis=1)])
    assert rows["tick"].tolist() == [1, 2, 1, 2]


def test_correct_does_not_use_a_cosine_where_there_is_none():
    correct = {"kind": "correct", "layer": "output"}
    assert set(run("xor", set={"tests.recall.measures": {"correct": correct}}).measures.value) == {1}
    with pytest.raises(netspec.InputError, match="Use `metric: euclidean`"):
        run("xor", set={"tests.recall.measures": {"correct": correct | {"metric": "cosine"}}})


@pytest.mark.parametrize("options", [{}, {"average_by": "group"}])
@pytest.mark.parametrize("when", [{}, {"every": 1}])
def test_items_that_never_settle_are_warned_of_once(options, when):
    def warnings(ticks):
        document = spec(
            {"m": {"kind": "settle", "layer": "hidden", "below": 0.01, "event": 1} | options}, ticks=ticks, **when
        )
        task = {key: document["tests"]["t"][key] for key in ("data", "inputs", "targets")}
        stage = task | {"updates": 2, "optimizer": {"kind": "momentum", "rate": 0.01}}
        return record_of(document | {"stages": {"learn": stage}}).warnings

    assert ["had not settled" in warning for warning in warnings(ticks=2)] == [True]
    assert warnings(ticks=20) == []


@pytest.mark.parametrize(("options", "axis"), [({}, "tick"), ({"event": {"column": "critical"}}, None)])
def test_only_a_measure_with_several_ticks_per_item_is_drawn_as_a_course(options, axis):
    study = run(spec({"m": {"kind": "mean", "layer": "hidden", "plot_by": "words"} | options}, ticks=1))
    profile = study.summary.conditions[0].profiles["t", "m"]
    assert (profile.axis, profile.grouping) == (axis, "words")
