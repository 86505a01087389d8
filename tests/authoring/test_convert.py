"""Mesh scripts, converted and then held to Mesh's own results."""

import numpy as np
import pytest

import netspec
from tests.oracles.test_oracles import CASES
from tests.support.running import command, run, write

SETTINGS = {
    "updates": "MaxEpochs", "batch_size": "BatchSize", "learning_rate": "LearningRate", "momentum": "Momentum",
    "weight_decay": "WeightDecay", "zero_error_radius": "ZeroErrorRadius", "algorithm": "UpdateAlgorithm",
    "rprop_initial_step": "RpropInitUpdate", "rate_increment": "DBDRateIncrement", "rate_decrement": "DBDRateDecrement",
}  # fmt: skip


def numbers(values):
    return " ".join(map(str, values))


def write_script(case, threshold=0):
    """Write an oracle case as the files that Mesh would be given, and return the script's lines."""
    network, settings = case["network"], {"momentum": 0} | case["settings"]
    events = (
        "".join(f"Input {numbers(e['input'])} Target {numbers(e['target'])}\n" for e in item["events"])
        for item in case["items"]
    )
    write("".join(f"BeginItem\n{lines}EndItem\n" for lines in events), "mesh/items.set")
    blocks, lines = [], [f"createNetwork net {network['type']}"]
    lines += [f"createGroup {group['name']} {group['size']}" for group in network["groups"]]
    for group in network["groups"]:
        lines += [f"createElmanProjection {group['copy_of']} {group['name']}"] if "copy_of" in group else []
        lines += [f"set ActFunc {group['name']} {group['activation']}"] if "activation" in group else []
        lines += [f"set LogisticFSC {group['name']} 0"] if group.get("flat_spot") == 0 else []
    for link in network["projections"]:
        source, target = link["from"].replace("bias", f"{link['to']}_bias"), link["to"]
        lines.append(f"attachBias {target}" if link["from"] == "bias" else f"createProjection {source} {target}")
        lines += [f"freezeProjection {source} {target}"] * link.get("frozen", False)
        blocks += [f"Projection {source} {target}", *map(numbers, case["initial_weights"][f"{link['from']}->{target}"])]
    write("\n".join(blocks), "mesh/net.weights")
    lines += [
        "set InputGroup input",
        "set OutputGroup output",
        f"set ErrFunc output {settings['error'].removeprefix('half_')}",
    ]
    lines += [f"set {name} {settings[key]}" for key, name in SETTINGS.items() if key in settings]
    lines += [
        f"set ErrorThreshold {threshold}",
        "togglePrettyPrinting",
        "loadSet items items.set",
        "init",
        "loadWeights net.weights",
        "train",
    ]
    write("\n".join(lines), "mesh/net.mesh")
    return lines


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("mesh")])
def test_a_converted_script_trains_to_meshs_weights(capsys, name):
    case = CASES[name]
    write_script(case)
    assert command(capsys, "convert", "mesh/net.mesh", "--out", "specs/net.yaml")[::2] == (0, "")
    study = run("specs/net.yaml", dtype="float64")
    for key, expected in case["results"]["weights_after"]["10"].items():
        np.testing.assert_allclose(
            study.weights()[key.replace("->", " -> ")], expected, rtol=0, atol=case["tolerance"]["default"]
        )
    assert set(study.measures.test) == {"items"}


def test_training_stops_where_mesh_would_and_keeps_those_weights(capsys):
    case = CASES["mesh_c_ff_cross_entropy_decay"]
    first, second = case["results"]["error_per_update"][:2]
    write_script(case, threshold=(first + second) / 2)
    assert command(capsys, "convert", "mesh/net.mesh")[0] == 0
    expected = case["results"]["weights_after"]["1"]["input->hidden"]
    np.testing.assert_allclose(run("net.yaml", dtype="float64").weights()["input -> hidden"], expected, atol=1e-11)


def test_a_second_train_is_a_second_stage_and_a_threshold_on_sequences_is_noted(capsys):
    lines = write_script(CASES["mesh_a_srn_bounded"], threshold=0.05)
    write("\n".join([*lines, "freezeProjection input hidden", "set LearningRate 0.25", "train"]), "mesh/net.mesh")
    status, _, warnings = command(capsys, "convert", "mesh/net.mesh")
    assert status == 0
    assert f"net.mesh:{len(lines)}: warning: unlike in Mesh" in warnings
    assert [(s.optimizer.rate, s.freeze) for s in netspec.load("net.yaml").stages.values()] == [
        (0.2, []),
        (0.25, ["input -> hidden"]),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tunnelProjection input 1 2 hidden 1 2", "cannot convert it"),
        ("createProjection input hiden", 'Did you mean "hidden"?'),
        ("set LearningRate 0,5", "expected a number"),
        ("set UpdateAlgorithm adagrad", "The choices are"),
    ],
)
def test_a_command_that_cannot_be_converted_is_refused_with_its_line(capsys, tmp_path, line, message):
    lines = write_script(CASES["mesh_a_srn_bounded"])
    write("\n".join([*lines[:-1], line, "train"]), "mesh/net.mesh")
    status, _, error = command(capsys, "convert", "mesh/net.mesh")
    assert status == 2
    assert error.startswith(f"mesh/net.mesh:{len(lines)}: ")
    assert message in error
    assert not (tmp_path / "net.yaml").exists()


def converted(capsys, *lines):
    for name, items in (("small", 2), ("big", 6)):
        write("BeginItem\nInput 0 1 Target 1\nEndItem\n" * items, f"{name}.set")
    network = ["createNetwork n ffn", "createGroup a 2", "createGroup b 1", "createProjection a b"]
    write("\n".join([*network, "set InputGroup a", "set OutputGroup b", "loadSet big big.set", *lines]), "n.mesh")
    status, _, warnings = command(capsys, "convert", "n.mesh")
    assert status == 0
    return netspec.load("n.yaml"), warnings


def test_a_script_that_leaves_train_to_the_prompt_keeps_its_training(capsys):
    spec, warnings = converted(capsys, "set LearningRate 0.4", "init", "set MaxEpochs 500")
    assert [(stage.optimizer.rate, stage.updates) for stage in spec.stages.values()] == [(0.4, 500)]
    assert "never says `train`" in warnings


def test_a_script_that_loads_weights_and_never_trains_is_not_trained_again(capsys):
    write("Projection a b\n0.5\n0.25\n", "n.weights")
    spec, warnings = converted(capsys, "init", "loadWeights n.weights")
    assert (spec.stages, "does not train" in warnings) == ({}, True)


def test_init_fixes_the_range_of_the_weights_and_the_size_of_the_batch(capsys):
    before = ["loadSet small small.set", "set RandomMin -0.1", "set RandomMax 0.1", "init"]
    spec, _ = converted(capsys, *before, "set RandomMin -5", "set RandomMax 5", "changeSet big", "train")
    assert (spec.projections["a -> b"].init.uniform, spec.stages["train"].batch) == ((-0.1, 0.1), 2)
