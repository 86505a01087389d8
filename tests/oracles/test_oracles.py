"""Mesh's and Lens's own results, reproduced from ordinary specs at the tolerances that the cases state."""

import json
from pathlib import Path

import numpy as np
import pytest

from netspec.formulas.optimizers import OPTIMIZERS
from netspec.training.engine import Engine
from tests.support.gpus import GPUS
from tests.support.running import advance, plan_of, run, trainer_of

EVERYWHERE = ["reference", "numpy", *GPUS]
CASES = {path.stem: json.loads(path.read_text()) for path in sorted((Path(__file__).parent / "cases").glob("*.json"))}
LOSSES = {"half_sum_of_squares": ("squared_error", 1), "sum_of_squares": ("squared_error", 2)}
KINDS = {
    "steepest": "momentum",
    "dougsMomentum": "bounded",
    "deltaBarDelta": "delta_bar_delta_lens",
    "dbd": "delta_bar_delta",
    "qprop": "quickprop",
}


def optimizer(case):
    settings = case["settings"]
    kind = KINDS.get(settings["algorithm"], settings["algorithm"])
    written = {"kind": kind, "rate": settings.get("rprop_initial_step", settings["learning_rate"])}
    if "rprop" in kind:
        written |= {"kind": "rprop", "variant": kind}
    written |= {key: settings[key] for key in OPTIMIZERS[written["kind"]].parameters if key in settings}
    return written | ({"count_frozen": settings["frozen_in_norm"]} if kind == "bounded" else {})


def as_spec(case):
    network, settings = case["network"], case["settings"]
    is_continuous, dt = network["type"] == "CONTINUOUS", 1 / settings.get("ticks_per_interval", 1)
    layers, projections = {}, {}
    for group in network["groups"]:
        layers[group["name"]] = {
            key: group[key] for key in ("size", "activation", "flat_spot", "initial") if key in group
        }
        if "activation" in group:
            layers[group["name"]] |= {"dt": dt, "bias": False, "level": "one"}
        if "copy_of" in group:
            projections[f"{group['copy_of']} -> {group['name']}"] = "copy"
    for link in network["projections"]:
        source, target = link["from"], link["to"]
        weights = {
            "init": {"values": case["initial_weights"][f"{source}->{target}"]},
            "frozen": link.get("frozen", False),
        }
        if source == "bias":
            layers[target]["bias"] = weights
        else:
            kind = "excitatory" if link.get("min") == 0 else "inhibitory" if link.get("max") == 0 else "full"
            projections[f"{source} -> {target}"] = weights | {"kind": kind, "delay": int(is_continuous)}
    columns = {"x": "input", "y": "target"} | ({"ticks": "ticks", "grace": "grace_ticks"} if is_continuous else {})
    rows = [{name: [event[key] for event in item["events"]] for name, key in columns.items()} for item in case["items"]]
    loss, scale = LOSSES.get(settings["error"], (settings["error"], 1))
    presented = {"data": "items", "inputs": {"input": "x"}, "targets": {"output": "y"}}
    stage = presented | {
        "loss": {"kind": loss, "scale": scale * dt},
        "zero_error_radius": settings.get("zero_error_radius", 0),
        "bptt": 0 if network["type"] == "srn" else "full",
        "updates": settings["updates"],
        "batch": settings["batch_size"],
        "order": "ordered",
        "optimizer": optimizer(case),
    }
    if is_continuous:
        stage |= {"ticks": {"column": "ticks"}, "grace": {"column": "grace"}}
    measures = {name: {"kind": "activation", "layer": name} for name in case["results"]["activations"][0]}
    if "erp" in case["results"]:
        measures |= {
            "N400": {"kind": "change", "layer": "retrieval"},
            "P600": {"kind": "change", "layer": "integration"},
        }
    # Mesh reports the error on each item's last event only.
    error = {
        "error": {"kind": "error", "layer": "output", "at": "last" if case["peer"].startswith("Mesh") else "every"}
    }
    return {
        "netspec": 1,
        "name": case["name"],
        "layers": layers,
        "projections": projections,
        "data": {"items": {"rows": rows}},
        "stages": {"learn": stage},
        "tests": {
            "before": presented | {"after": "start", "measures": measures | error},
            "along": presented | {"every": 1, "measures": error},
        },
    }


def assert_close(found, expected, case, key="default"):
    np.testing.assert_allclose(np.asarray(found, float), expected, rtol=0, atol=case["tolerance"][key])


@pytest.mark.parametrize("backend", EVERYWHERE, indirect=True)
@pytest.mark.parametrize("name", CASES)
def test_activations_errors_and_trained_weights(name, backend):
    case, results = CASES[name], CASES[name]["results"]
    study = run(as_spec(case), dtype="float64", backend=backend)
    before, along = (study.measures[study.measures.test == test] for test in ("before", "along"))
    tick_zero = int(case["network"]["type"] == "CONTINUOUS")  # Lens lists the initial state as a tick
    for layer in results["activations"][0]:
        expected = np.concatenate([item[layer][tick_zero:] for item in results["activations"]])
        assert_close(before[before.measure == layer].value, expected.ravel(), case)
    for measure in ("N400", "P600") if "erp" in results else ():
        assert_close(
            before[before.measure == measure].value, np.concatenate([item[measure] for item in results["erp"]]), case
        )
    first_error = before[before.measure == "error"].value.sum()
    assert_close(first_error, results["test_error"], case)
    if "error_per_update" in results:
        mean_errors = np.array([first_error, *along.groupby("update").value.sum()[:-1]]) / len(case["items"])
        assert_close(
            mean_errors if case["peer"].startswith("Mesh") else study.training.loss, results["error_per_update"], case
        )
    for updates, expected in results.get("weights_after", {}).items():
        weights = run(
            as_spec(case), set={"stages.learn.updates": int(updates)}, dtype="float64", backend=backend
        ).weights()
        assert weights.keys() == {key.replace("->", " -> ") for key in expected}
        for key, values in expected.items():
            assert_close(weights[key.replace("->", " -> ")], values, case)


@pytest.mark.parametrize("backend", EVERYWHERE, indirect=True)
@pytest.mark.parametrize(
    ("name", "key"),
    [
        (name, key)
        for name in CASES
        for key in ("gradient", "finite_difference_gradient")
        if key in CASES[name]["results"]
    ],
)
def test_gradients(name, key, backend):
    case, spec = CASES[name], as_spec(CASES[name])
    spec["stages"]["learn"]["optimizer"] = {
        "kind": "bounded",
        "rate": 0,
        "count_frozen": True,
    }  # so that all are computed
    trainer, _ = trainer_of(plan_of(spec), Engine.chosen(backend, "float64"))
    advance(trainer)
    for projection, expected in case["results"][key].items():
        assert_close(
            trainer.gradient(projection.replace("->", " -> ")),
            expected,
            case,
            key if key in case["tolerance"] else "default",
        )
