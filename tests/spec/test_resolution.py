"""Defaults, extends, variants and overrides."""

import subprocess
import sys

import numpy as np
import pytest

import netspec
from netspec.graph.network import Network
from netspec.spec.loading import read_origin
from netspec.spec.variants import variant_names
from tests.support.running import SMALL, plan_of, record_of, small, write


def test_numbers_may_be_written_with_exponents():
    spec = netspec.load(write(SMALL.replace("rate: 0.5", "rate: 3e-4").replace("updates: 20", "updates: 2e3")))
    assert (spec.stages["learn"].optimizer.rate, spec.stages["learn"].updates) == (0.0003, 2000)


def test_defaults_fill_only_what_they_apply_to():
    spec = small(
        defaults={
            "layer": {"flat_spot": 0.1, "activation": "tanh", "initial": 0.2},
            "projection": {"init": {"constant": 0.3}, "frozen": True, "delay": 1},
            "stage": {"passes": 4, "bptt": 0, "optimizer": {"kind": "momentum", "weight_decay": 0.01}},
        },
        layers__context={"size": 3},
        layers__output__activation="softmax",
        **{"projections__hidden -> context": "copy", "projections__context -> hidden": {"init": {"range": 1}}},
    )
    assert [layer.flat_spot for layer in spec.layers.values()] == [0, 0.1, 0, 0]
    assert [layer.initial for layer in spec.layers.values()] == [0.2] * 4
    assert (spec.layers["hidden"].bias.init.constant, spec.layers["hidden"].bias.frozen) == (0.3, False)
    assert spec.projections["context -> hidden"].init.constant is None
    assert (spec.projections["context -> hidden"].delay, spec.projections["hidden -> context"].frozen) == (1, False)
    stage = spec.stages["learn"]
    assert (stage.updates, stage.passes, stage.optimizer.parameters) == (
        20,
        None,
        {"momentum": 0.9, "weight_decay": 0.01},
    )


def test_a_default_of_another_kind_is_replaced_whole():
    spec = small(defaults={"stage": {"optimizer": {"kind": "bounded", "rate": 1, "weight_decay": 0.5}}})
    assert spec.stages["learn"].optimizer.parameters["weight_decay"] == 0


def test_initial_activations_follow_the_activation_and_the_copy():
    spec = small(
        layers__hidden__activation="softmax",
        layers__one={"size": 3},
        layers__two={"size": 3},
        **{"projections__hidden -> one": "copy", "projections__one -> two": "copy"},
    )
    assert [Network(spec).initial(layer) for layer in spec.layers] == pytest.approx([0, 1 / 3, 0.5, 1 / 3, 1 / 3])


def test_extends_merges_by_key_and_keeps_each_path_relative_to_its_own_file(tmp_path, monkeypatch):
    write("x,y\n0 1,1\n1 1,0\n", "base/items.csv")
    base = SMALL[: SMALL.index("    rows:")] + "    file: items.csv\n" + SMALL[SMALL.index("stages:") :]
    write(base.replace("input -> hidden: full", "input -> hidden: excitatory"), "base/spec.yaml")
    child = write(
        """\
        extends: ../base/spec.yaml
        layers: {hidden: {activation: relu}}
        projections: {input->hidden: {frozen: true}}
        stages: {learn: {optimizer: {rate: 0.1}}}
        """,
        "child/spec.yaml",
    )
    spec = netspec.load(child)
    monkeypatch.chdir(tmp_path / "child")
    assert (spec.layers["hidden"].size, spec.layers["hidden"].activation.kind) == (3, "relu")
    assert (spec.projections["input -> hidden"].kind, spec.projections["input -> hidden"].frozen) == (
        "excitatory",
        True,
    )
    assert (spec.stages["learn"].optimizer.rate, spec.stages["learn"].optimizer.parameters["momentum"]) == (0.1, 0.9)
    assert len(plan_of(spec).stages["learn"].items) == 2


def test_a_change_to_an_alias_leaves_its_anchor_alone():
    spec = netspec.load("ei", set={"projections.orth -> hidden.init.uniform": [0, 1]})
    assert [spec.projections[name].init.uniform for name in ("orth -> echo", "orth -> hidden")] == [(0, 0.5), (0, 1)]


def test_a_wildcard_passes_over_copies_and_over_keys_without_the_parents():
    spec = netspec.load("ri", variant="simulation_2", set={"projections.*.bounds": [-5, 5], "layers.*.dt": 0.5})
    assert {name for name, projection in spec.projections.items() if not projection.bounds} == {
        "integration -> context"
    }
    assert {name for name, table in spec.data.items() if table.where.get("simulation") == ["2"]} == {
        "materials",
        "published",
    }


def test_variants_come_before_overrides_and_both_before_defaults():
    spec = netspec.load(
        "ri", "retrieval_context+simulation_2", {"stages.retrieve.updates": 5, "defaults.layer.dt": 0.5}
    )
    assert "context -> retrieval" not in spec.projections
    assert [stage.updates for stage in spec.stages.values()] == [7000, 5]
    assert spec.projections["memory -> retrieval"].init.uniform == (-0.25, 0.25)
    assert spec.layers["retrieval"].dt == 0.5


def test_all_crosses_the_factors():
    names = variant_names(read_origin("ri").document, ["all"])
    assert len(set(names)) == 12
    assert {"base", "simulation_2", "no_context", "no_context+simulation_2"} < set(names)


def test_a_test_takes_its_settings_from_the_stage_it_follows():
    spec = small(
        stages__learn__ticks=3,
        stages__learn__loss="squared_error",
        stages__learn__zero_error_radius=0.1,
        tests__recall__targets={"output": "y"},
        tests__recall__zero_error_radius=0,
    )
    (test,) = spec.occasions(spec.tests["recall"]).values()
    assert (test.ticks, test.loss_of("output").kind, test.zero_error_radius) == (3, "squared_error", 0)


def test_adding_a_layer_changes_no_other_initial_weight_and_no_batch():
    plain = small(stages__learn__batch=3)
    more = small(stages__learn__batch=3, layers__aside={"size": 2}, **{"projections__input -> aside": "full"})
    for name, weights in record_of(plain).weights["start"].items():
        np.testing.assert_array_equal(record_of(more).weights["start"][name], weights)
    np.testing.assert_array_equal(*(plan_of(spec).stages["learn"].order.batches(0, 9) for spec in (plain, more)))


def test_the_graph_is_a_networkx_graph():
    graph = netspec.graph_of(netspec.load("ri"))
    assert sorted(graph.predecessors("integration")) == ["bias", "context", "retrieval_output"]
    assert (graph.nodes["output"]["size"], graph.edges["integration", "context"]["delay"]) == (300, 1)


def test_checking_loads_no_compiler():
    script = "import sys; from netspec.cli import main; main(['check', 'ei']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "networkx" in loaded
    assert not {"numba", "llvmlite", "matplotlib", "pandas", "scipy"} & set(loaded)


def test_a_loss_that_gives_only_its_scale_keeps_the_kind_from_the_defaults_or_the_stage():
    targets = {"output": "y", "hidden": 0}
    spec = small(
        defaults={"stage": {"loss": "squared_error"}},
        stages__learn__targets=targets,
        stages__learn__loss={"hidden": {"scale": 0.5}},
        tests__recall__targets=targets,
        tests__recall__loss={"scale": 2},
    )
    network, (test,) = Network(spec), spec.occasions(spec.tests["recall"]).values()
    assert [network.loss(spec.stages["learn"], layer) for layer in targets] == [
        ("squared_error", 1),
        ("squared_error", 0.5),
    ]
    assert network.loss(test, "hidden") == ("squared_error", 2)


def test_defaults_that_do_not_fit_a_stage_or_test_are_left_out():
    defaults = {"stage": {"optimizer": {"momentum": 0.9}, "force": ["hidden"]}, "test": {"every": 2}}
    spec = small(
        defaults=defaults, stages__learn__optimizer={"kind": "rprop", "rate": 0.1}, tests__recall__after="start"
    )
    assert (spec.stages["learn"].force, spec.tests["recall"].every) == ([], None)


def test_two_levels_of_a_factor_cannot_meet_through_extends():
    path = write(SMALL + "variants: {a: {factor: f}, b: {extends: a, factor: g}, c: {factor: f}}")
    assert variant_names(read_origin(path).document, ["all"]) == ["base", "b", "a", "a+b", "c"]
    with pytest.raises(netspec.InputError, match='"c", "a" cannot be combined'):
        netspec.load(path, "c+b")


def test_a_copy_without_a_size_follows_its_source():
    chain = {"projections__one -> two": "copy", "projections__hidden -> one": "copy"}
    assert small(layers__hidden__size=7, layers__one={}, layers__two=None, **chain).layers["two"].size == 7
