"""Noise beyond net inputs, lesions of chosen units, and tests that run at chosen updates or end a stage."""

import numpy as np
import pytest

import netspec
from netspec.training.gradcheck import compare_gradients
from tests.support.running import REFERENCE, assert_same_course, plan_of, record_of, run, small, values

LINEAR = {"layers__hidden__activation": "linear", "layers__hidden__bias": False, "tests__recall__after": "start"}
SEEN = {name: {"kind": "activation", "layer": name} for name in ("input", "hidden")}
INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def noisy_test(engine, noise):
    """Return the inputs, the hidden activations and the weights between them, over many repeats."""
    spec = small(**LINEAR, tests__recall__noise=noise, tests__recall__repeats=200, tests__recall__measures=SEEN)
    record = record_of(spec, engine)
    found = (values(record, "recall", name).reshape(200, 4, -1) for name in SEEN)
    return *found, record.weights["start"]["input -> hidden"]


def test_noise_on_an_input_layer_is_sent_on(exact):
    inputs, hidden, weights = noisy_test(exact, {"input": 0.5})
    assert np.std(inputs - INPUTS) == pytest.approx(0.5, rel=0.1)
    np.testing.assert_allclose(hidden, inputs @ weights, atol=1e-12)


def test_noise_on_an_output_is_added_after_the_activation():
    spec = small(tests__recall__noise={"hidden.y": 2}, tests__recall__repeats=200, tests__recall__measures=SEEN)
    assert np.std(values(record_of(spec), "recall", "hidden")) == pytest.approx(2, rel=0.1)


def test_noise_on_weights_is_one_draw_for_a_whole_repeat(exact):
    _, hidden, weights = noisy_test(exact, {"input -> hidden": 0.5})
    assert np.std(hidden[:, [2, 1]] - weights) == pytest.approx(0.5, rel=0.1)
    np.testing.assert_allclose(hidden[:, 3], hidden[:, 1] + hidden[:, 2], atol=1e-12)


def test_noise_on_weights_is_drawn_for_each_update_and_never_stored():
    record = record_of(small(stages__learn__noise={"hidden -> output": 1}, stages__learn__optimizer__rate=0))
    assert len(set(record.whole_losses()["learn"])) == 20
    np.testing.assert_array_equal(*(record.weights[stage]["hidden -> output"] for stage in ("start", "learn")))


def test_training_under_every_kind_of_noise_has_true_gradients_on_each_backend(exact):
    noise = {"input": 0.1, "hidden": 0.1, "hidden.y": 0.1, "input -> hidden": 0.1, "bias -> output": 0.1}
    spec = small(
        stages__learn__noise=noise,
        stages__learn__updates=3,
        **{"projections__input -> hidden": {"delay": 1}},
        stages__learn__ticks=2,
    )
    assert [one.agrees for one in compare_gradients(plan_of(spec), exact)] == [True] * 4
    assert_same_course(record_of(spec, exact), record_of(spec, REFERENCE))


def test_a_lesion_removes_just_the_listed_units():
    spec = small(tests__recall__lesion={"hidden": {"units": [0, 2]}}, tests__recall__measures=SEEN)
    assert values(record_of(spec), "recall", "hidden").reshape(4, 3).any(axis=0).tolist() == [False, True, False]


def test_a_test_runs_at_the_listed_updates_and_at_the_end():
    study = run(small(tests__recall__updates=[7, 1], tests__recall__every=9))
    assert study.measures["update"].unique().tolist() == [1, 7, 9, 18, 20]


def criterion(condition):
    shown = {"data": "items", "inputs": {"input": "x"}, "targets": {"output": "y"}}
    shown["measures"] = {"error": {"kind": "error", "layer": "output"}}
    tests = {"rarely": shown | {"every": 999}, "often": shown | {"every": 10, "stop_when": condition}}
    return small(tests=tests, stages__learn__updates=1000, defaults={"projection": {"init": {"range": 1}}})


def test_a_stage_ends_on_the_first_test_that_meets_its_criterion():
    record = record_of(criterion("error < 0.3"))
    errors = values(record, "often", "error").reshape(-1, 4).mean(axis=1)
    assert errors[-1] < 0.3 <= errors[:-1].min()
    assert len(record.whole_losses()["learn"]) == 10 * len(errors) < 999
    np.testing.assert_array_equal(values(record, "rarely", "error"), values(record, "often", "error")[-4:])
    assert record.warnings == []


def test_a_network_that_met_the_criterion_keeps_its_values_and_one_that_did_not_is_marked():
    assert run(criterion("error < 0.3")).measures.query("test == 'often'")["update"].max() == 1000
    assert "had not met its `stop_when`" in run(criterion("error < 0")).networks.notes[0]


@pytest.mark.parametrize(("condition", "message"), [("eror < 1", '"error"'), ("error", "a comparison")])
def test_a_faulty_criterion_is_refused(condition, message):
    with pytest.raises(netspec.InputError, match=message):
        criterion(condition)
