"""Activation functions on each backend's own exp and log, and what happens at the extremes."""

import numpy as np
import pytest
from scipy import special

import netspec
from netspec.formulas.activations import ACTIVATIONS
from netspec.training.engine import Engine
from tests.support.running import advance, plan_of, record_of, run, small, trainer_of, values

NET = np.concatenate([np.linspace(-30, 30, 601), np.geomspace(1e-20, 1, 50), -np.geomspace(1e-20, 1, 50), [-80, 80]])
NET = NET.astype(np.float32).astype(np.float64)


def activations(activation, engine):
    spec = {
        "netspec": 1,
        "name": "curve",
        "layers": {"x": {"size": 1}, "y": {"size": 1, "activation": activation, "bias": False}},
        "projections": {"x -> y": {"init": {"constant": 1}}},
        "data": {"grid": {"rows": [{"x": x} for x in NET]}},
        "tests": {"t": {"data": "grid", "inputs": {"x": "x"}, "measures": {"y": {"kind": "mean", "layer": "y"}}}},
    }
    return values(record_of(spec, engine), "t", "y")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("activation", "expected"),
    [
        ("logistic", special.expit),
        ("tanh", np.tanh),
        ("elu", lambda x: np.where(x > 0, x, np.expm1(x))),
        ("softplus", lambda x: np.logaddexp(0, x)),
        ({"formula": "exp(x)"}, np.exp),
        ({"formula": "log(x * x + 2)"}, lambda x: np.log(x * x + 2)),
        ({"formula": "sqrt(abs(x))"}, lambda x: np.sqrt(abs(x))),
        (
            {"formula": "x^3 if -1 < x <= 2 else clip(k * x, -4, 16)", "k": 2},
            lambda x: np.where((x > -1) & (x <= 2), x**3, np.clip(2 * x, -4, 16)),
        ),
    ],
)
@pytest.mark.conformance
def test_activations_are_right_to_a_few_units_in_the_last_place(backend, activation, expected, dtype):
    info = np.finfo(dtype)
    np.testing.assert_allclose(
        activations(activation, Engine(backend, dtype)), expected(NET), rtol=4 * info.eps, atol=info.tiny
    )


@pytest.mark.parametrize("layer", [{}, {"flat_spot": 0.1}, {"dt": 0.9}, {"dt": 0.9, "integrate": "input"}])
@pytest.mark.parametrize("activation", ["logistic", {"formula": "1 / (1 + exp(-x))"}])
@pytest.mark.parametrize("bias", [-500, 500])
def test_saturated_units_stay_finite_in_float32(single, layer, activation, bias):
    saturated = layer | {"activation": activation, "bias": {"init": {"constant": bias}}}
    spec = small(
        layers__hidden=saturated | {"size": 3}, layers__output=saturated | {"size": 1}, stages__learn__ticks=12
    )
    trainer, _ = trainer_of(plan_of(spec), single)
    assert np.isfinite(advance(trainer, 5)).all()
    assert all(np.isfinite(weights).all() for weights in trainer.connections().weights.values())


def test_a_confidently_wrong_logistic_unit_still_gets_its_whole_error(single):
    trainer, _ = trainer_of(plan_of(small(layers__output__bias={"init": {"constant": 100}})), single)
    assert advance(trainer)[0] == pytest.approx(200, rel=1e-2)
    assert trainer.gradient("bias -> output")[0, 0] == pytest.approx(2)


def test_the_ranges_that_the_checks_rely_on():
    ranges = {name: function.range(function.parameters) for name, function in ACTIVATIONS.items()}
    assert {name for name, (low, high) in ranges.items() if low >= 0 and high <= 1} == {"logistic", "softmax"}
    assert {name for name, (low, _) in ranges.items() if low >= 0} == {"logistic", "softmax", "relu", "softplus"}


def test_divergence_stops_at_once_and_names_stage_and_update(backend):
    spec = small(
        layers__output__activation="linear",
        stages__learn__loss="squared_error",
        stages__learn__updates=10_000,
        stages__learn__optimizer__rate=50,
    )
    with pytest.raises(netspec.DivergenceError, match=r'stage "learn": at update \d+ ') as caught:
        run(spec, out="out", backend=backend)
    losses = netspec.open_study("out").training.loss
    assert f"update {len(losses)} " in str(caught.value)
    assert np.isfinite(losses[:-1]).all()
    assert not np.isfinite(losses.iloc[-1])


@pytest.mark.parametrize(("bias", "state"), [(-50, "silent"), (50, "saturated")])
def test_a_stuck_layer_is_named(bias, state):
    record = record_of(small(layers__hidden__bias={"init": {"constant": bias}}))
    assert record.warnings == [f'after stage "learn", layer "hidden" is {state} for every item.']
    assert record_of(small(stages__learn__updates=2000)).warnings == []


def test_weights_that_a_stage_does_not_run_do_not_decay():
    spec = small(
        layers__aside={"size": 2},
        stages__learn__optimizer__weight_decay=0.1,
        **{"projections__hidden -> aside": "full"},
    )
    before, after = record_of(spec).weights.values()
    assert {name for name in before if (before[name] == after[name]).all()} == {"hidden -> aside", "bias -> aside"}


def test_a_schedule_may_count_in_percentages_of_the_stage():
    def trained(every):
        return (
            record_of(small(stages__learn__optimizer__schedule={"every": every, "factor": 0.5}))
            .whole_losses()["learn"]
            .tolist()
        )

    assert trained("25%") == trained(5) != trained(4)


def test_adam_follows_kingma_and_ba():
    trainer, connections = trainer_of(plan_of(small(stages__learn__optimizer={"kind": "adam", "rate": 0.1})))
    w, m, v = connections.weights["input -> hidden"], 0, 0
    for t in range(1, 8):
        advance(trainer)
        g = trainer.gradient("input -> hidden")
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        w = w - 0.1 * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
        np.testing.assert_allclose(trainer.connections().weights["input -> hidden"], w, rtol=1e-10)


def test_a_stage_stops_at_its_criterion_and_is_tested_there(exact):
    record = record_of(small(stages__learn__updates=5000, stages__learn__stop_below=0.5, tests__recall__every=4000,
                             defaults={"projection": {"init": {"range": 1}}}), exact)  # fmt: skip
    losses = record.whole_losses()["learn"]
    assert losses[-1] < 0.5 <= losses[:-1].min()
    assert set(record.whole_series()["recall", "response"].columns["update"]) == {len(losses)}
