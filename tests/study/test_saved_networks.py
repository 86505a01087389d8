"""Going back to a finished study: new tests, new items, and damage."""

from pathlib import Path

import numpy as np
import pytest

import netspec
from netspec.authoring.new import TEMPLATES
from netspec.training import course
from tests.support.running import command, contents, record_of, run, small, values, write

SRN = TEMPLATES["srn"].read_text()
NEW_TEST = """\
data:
  odd: {rows: [{words: cow often purrs}, {words: often dog}]}
tests:
  states:
    data: odd
    inputs: {input: {column: words, code: words}}
    measures: {hidden: {kind: activation, layer: hidden}}
"""


@pytest.fixture
def saved(monkeypatch):
    damage = "variants:\n  hurt: {set: {stages.predict.lesion: {hidden: {remove: 0.5}}}}\n"
    study = run(write(SRN + damage), variant="all", seeds=2, out="out")
    monkeypatch.delattr(course, "Trainer")  # nothing below may train
    return study


def test_new_tests_run_on_the_saved_networks_and_leave_their_results_alone(saved, capsys):
    before = contents("out")
    assert command(capsys, "test", "out", write(NEW_TEST, "more.yaml"), "--no-report")[0] == 0
    assert before.items() <= contents("out").items()
    (folder,) = Path("out/tests").iterdir()
    rows = netspec.open_study(folder).measures.query("variant == 'hurt' and seed == 1 and item == '1'")
    hidden = saved.network("hurt", 1).present("cow often purrs")["hidden"]
    np.testing.assert_array_equal(rows.value, hidden.ravel())
    assert (hidden == 0).all(axis=0).sum() == 10


@pytest.mark.parametrize("spec", [None, "spec.yaml"])
def test_the_same_tests_again_give_the_same_results(saved, spec):
    again = netspec.retest("out", spec, report=False)
    assert again.path != saved.path
    assert again.measures.equals(saved.measures)
    assert again.claims.equals(saved.claims)


def test_a_table_that_would_change_the_networks_codes_is_refused(saved):
    with pytest.raises(netspec.InputError, match='change what stage "predict"'):
        netspec.retest("out", write(SRN.replace("cow", "ant"), "edited.yaml"))


def test_a_network_gives_its_weights_graph_and_every_layers_activations(saved):
    network = saved.network(seed=1)
    states = network.present(words="dog often")
    assert {name: a.shape for name, a in states.items()} == {
        "input": (2, 9),
        "hidden": (2, 20),
        "context": (2, 20),
        "output": (2, 9),
    }
    np.testing.assert_array_equal(states["context"][1], states["hidden"][0])
    net = states["hidden"] @ network.weights["hidden -> output"] + network.weights["bias -> output"]
    np.testing.assert_allclose(states["output"], np.exp(net) / np.exp(net).sum(axis=1, keepdims=True), rtol=1e-4)
    assert network.graph.has_edge("hidden", "context")
    assert "<svg" in network._repr_svg_()
    assert "<svg" in states._repr_svg_()
    assert "remembers_the_noun" in saved._repr_html_()
    with pytest.raises(netspec.InputError, match='Did you mean "dog"'):
        network.present("dogs often")


def test_report_draws_a_moved_folder(saved, capsys):
    Path("out").rename("moved")
    assert command(capsys, "report", "moved")[0] == 0
    assert "remembers_the_noun" in Path("moved/report.html").read_text()
    assert command(capsys, "report", ".")[0] == 2


def test_a_tests_lesions_are_graded_repeated_and_leave_the_network_whole():
    looked = {"data": "items", "inputs": {"input": "x"}, "measures": {"h": {"kind": "activation", "layer": "hidden"}}}
    hurt = looked | {"lesion": {"hidden": {"remove": [0, 0.2, 0.5]}}, "repeats": 4}
    record = record_of(small(layers__hidden__size=10, tests={"hurt": hurt, "whole": looked}))
    activations = values(record, "hurt", "h").reshape(3, 4, 4, 10)  # severity, repeat, item, unit
    removed = (activations == 0).all(axis=2)
    assert removed.sum(axis=2).tolist() == [[0] * 4, [2] * 4, [5] * 4]
    assert (removed[1] <= removed[2]).all()
    assert len(np.unique(removed[2], axis=0)) > 1
    np.testing.assert_array_equal(activations[0, 3].ravel(), values(record, "whole", "h"))


def test_a_stages_lesion_lasts_and_removed_weights_do_not_relearn():
    spec = small(layers__hidden__size=10, stages__learn__lesion={"input -> hidden": {"remove": 0.3}})
    again = {key: value for key, value in spec.source["stages"]["learn"].items() if key != "lesion"}
    weights = record_of(netspec.load(spec.source, set={"stages.again": again})).weights
    assert [(weights[stage]["input -> hidden"] == 0).sum() for stage in ("start", "learn", "again")] == [0, 6, 6]


def test_noise_has_its_sd_and_is_fresh_for_every_item_and_tick():
    measures = {"y": {"kind": "activation", "layer": "hidden"}}
    same_items = {"data": "items", "inputs": {"input": 0}, "ticks": 50, "noise": {"hidden": 0.3}, "measures": measures}
    spec = small(layers__hidden={"size": 20, "activation": "linear", "bias": False}, stages={}, tests={"t": same_items})
    noise = values(record_of(spec), "t", "y")
    assert len(set(noise)) == len(noise) == 4000
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.3), abs=0.015)


def test_saved_weights_carry_a_stages_lesion_with_them(saved):
    start = {"defaults": {"projection": {"init": {"file": "out/networks/hurt/0/weights.safetensors"}}}, "stages": {}}
    assert (
        run("spec.yaml", set=start).measures.value.tolist()
        == saved.measures.query("variant == 'hurt' and seed == 0").value.tolist()
    )
