"""Rates and decay of single projections, and clipping, against steps worked out by hand."""

import numpy as np
import pytest

from tests.support.running import advance, plan_of, small, trainer_of


def one_step(engine, optimizer, **changes):
    spec = small(stages__learn__optimizer={"kind": "momentum", "rate": 0.5, **optimizer}, **changes)
    trainer, start = trainer_of(plan_of(spec), engine)
    advance(trainer)
    steps = {name: weights - start.weights[name] for name, weights in trainer.connections().weights.items()}
    return start.weights, {name: trainer.gradient(name) for name in steps}, steps


def test_a_projection_has_its_own_rate_and_decay(exact):
    own = {
        "projections__input -> hidden": {"rate_scale": 3, "weight_decay": 0},
        "layers__output__bias": {"weight_decay": 0.2},
    }
    weights, gradients, steps = one_step(exact, {"weight_decay": 0.1}, **own)
    for name, (rate, decay) in {
        "input -> hidden": (1.5, 0),
        "bias -> output": (0.5, 0.2),
        "bias -> hidden": (0.5, 0.1),
    }.items():
        np.testing.assert_allclose(steps[name], -rate * gradients[name] - decay * weights[name], atol=1e-14)


@pytest.mark.parametrize("bound", [1e-3, 100])
@pytest.mark.parametrize("kind", ["norm", "value"])
def test_the_gradient_is_clipped(exact, kind, bound):
    _, gradients, steps = one_step(exact, {"clip": {kind: bound}})
    norm = np.sqrt(sum((gradient**2).sum() for gradient in gradients.values()))
    assert 1e-2 < norm < 100
    for name, gradient in gradients.items():
        clipped = np.clip(gradient, -bound, bound) if kind == "value" else gradient * min(1, bound / norm)
        np.testing.assert_allclose(steps[name], -0.5 * clipped, atol=1e-14)


def test_constant_passes_no_error(exact):
    unit = {"equations": {"y": "constant(logistic(net))"}}
    _, gradients, _ = one_step(exact, {}, layers__hidden__unit=unit)
    assert not gradients["input -> hidden"].any()
    assert gradients["hidden -> output"].any()
