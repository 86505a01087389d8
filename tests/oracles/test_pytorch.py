"""The library's `lstm` and `gru` beside stored results of PyTorch's."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.support.running import advance, plan_of, record_of, trainer_of, values

CASES = json.loads((Path(__file__).parent / "pytorch" / "recurrent_units.json").read_text(encoding="utf-8"))


def by_link(kind, stacked, joins_biases):
    """Split PyTorch's stacked gates. It has two biases on each: their weights add, and their gradients are equal."""
    gates = "ifgo" if kind == "lstm" else "rzn"
    blocks = [
        np.split(np.array(stacked[f"{name}_l0"]), len(gates))
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    ]
    links = {}
    for gate, from_input, from_self, bias, second_bias in zip(gates, *blocks, strict=True):
        own = "h" if gate == "n" else gate
        links |= {f"x -> cell.{gate}": from_input.T, f"cell -> cell.{own}": from_self.T}
        links[f"bias -> cell.{own}"] = second_bias[None]
        links[f"bias -> cell.{gate}"] = (bias + second_bias if joins_biases and own == gate else bias)[None]
    return {name: np.ascontiguousarray(weights) for name, weights in links.items()}


@pytest.mark.parametrize("kind", ["lstm", "gru"])
def test_activations_loss_and_gradients_equal_pytorchs(exact, kind):
    case = CASES[kind]
    save_file(by_link(kind, case["weights"], joins_biases=True), "start.safetensors")
    shown = {"data": "items", "inputs": {"x": "x"}}
    document = {
        "netspec": 1,
        "name": kind,
        "defaults": {"projection": {"init": {"file": "start.safetensors"}}},
        "layers": {"x": {"size": 3}, "cell": {"size": 4, "unit": kind}},
        "projections": {"x -> cell": "full", "cell -> cell": {"delay": 1}},
        "data": {"items": {"rows": [{"x": x, "d": d} for x, d in zip(case["inputs"], case["targets"], strict=True)]}},
        "stages": {
            "learn": shown
            | {
                "targets": {"cell": "d"},
                "loss": "squared_error",
                "updates": 1,
                "optimizer": {"kind": "adam", "rate": 0.1},
            }
        },
        "tests": {"look": shown | {"after": "start", "measures": {"y": {"kind": "activation", "layer": "cell"}}}},
    }
    np.testing.assert_allclose(values(record_of(document, exact), "look", "y"), np.ravel(case["outputs"]), atol=1e-12)
    trainer, connections = trainer_of(plan_of(document), exact)
    assert advance(trainer)[0] == pytest.approx(case["loss"], rel=1e-12)
    expected = by_link(kind, case["gradients"], joins_biases=False)
    assert set(connections.weights) == set(expected)
    for name, gradient in expected.items():
        np.testing.assert_allclose(trainer.gradient(name), gradient, atol=1e-12, err_msg=name)
