"""A spec gets the meaning that its author intended, or says why not. Nothing is accepted and then ignored."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest

import netspec
from netspec.training.checking import checked_plan
from tests.support.running import SMALL, command, record_of, run, small, values, write

CLAIM = {"of": "recall.response", "by": "kind", "expect": "odd > even"}
SCORED = {"tests__recall__targets": {"output": "y"}}
RAGGED = {"rows": [{"x": [[0, 1]] * events, "y": 1} for events in (3, 2, 2)]}


def measure(**keys):
    return {"tests__recall__measures": {"m": {"layer": "output"} | keys}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data__items__where": {"kind": ["odd", "evn"]}}, 'in "kind", no value is called "evn". Did you mean "even"'),
        ({"claims": {"c": CLAIM | {"where": {"name": ["a", "b", "e"]}}}}, 'no value is called "e"'),
        ({"tests__recall__every": 5, "claims": {"c": CLAIM | {"where": {"update": [5, 12]}}}}, 'called "12"'),
        ({"claims": {"c": CLAIM | {"margin": 0.1}}}, "`margin` has no effect"),
        ({"claims": {"c": CLAIM | {"expect": "rises with update"}}}, '"update" has one value'),
        ({"layers__input__activation": "tanh"}, '`activation` has no effect on "input"'),
        ({"layers__input__dt": 0.5}, '`dt` has no effect on "input"'),
        ({"layers__hidden__initial_net": 1}, "it needs `integrate: input`"),
        ({"layers__hidden": {"size": 3, "dt": 0.5, "integrate": "input", "initial": 0}}, "no net input gives"),
        ({"data__items__sheet": "one"}, "`sheet` has no effect"),
        ({"data__items__shuffle": True, "data__t": {"from": "items", "seed": 1}}, "`seed` has no effect here"),
        (measure(kind="mean", plot_by="x"), "no label to plot by"),
        ({"data__items": RAGGED} | measure(kind="mean", at=3), "for 2 of the 3 items.*runs past the end"),
        ({"data__items": RAGGED} | measure(kind="mean", at=[2, 3]), "Use `last` as its end"),
        (SCORED | {"stages__learn__ticks": 4, "stages__learn__grace": 2} | measure(kind="error", at=[1, 4]), "`grace` covers"),
        (SCORED | {"data__items__where": {"kind": "odd"}} | measure(kind="correct"), "could never be wrong"),
        ({"stages__learn__ticks": 2000, "stages__learn__bptt": 1500}, "the limit is 1,000"),
        ({"stages__Learn": {"data": "items", "inputs": {"input": "x"}, "targets": {"output": "y"}, "updates": 1,
                            "optimizer": {"kind": "adam", "rate": 0.1}}}, "differ only in case"),
    ],
)  # fmt: skip
def test_what_nobody_could_mean_is_refused_with_its_place(changes, message):
    with pytest.raises(netspec.InputError, match=message) as raised:
        run(small(**changes))
    assert raised.value.faults[0].at


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tests__recall__repeats": 3}, "`repeats` are all alike"),
        ({"tests__recall__lesion": {"hidden": {"remove": 0.1}}}, "rounds to none"),
        ({"tests__recall__lesion": {"output": {"noise": 1}}, "tests__recall__measures__response__layer": "hidden"}, "depends on the lesioned"),
        ({"stages__learn__force": ["output"]}, "`force` has no effect"),
        ({"stages__learn__optimizer__schedule": {"every": 50, "factor": 0.5}}, "before its `schedule`"),
        ({"claims": {"c": {"of": "recall.response", "expect": "mean >= 0", "test": "rank"}}}, "`test` has no effect"),
        ({"layers__hidden__size": 2, "projections__input -> hidden": {"pattern": "one_to_one", "init": {"constant": 1}},
          "projections__input -> hidden__init": {"values": [[1, 1], [0, 1]]}}, "1 of the given weights lie outside"),
    ],
)  # fmt: skip
def test_what_may_be_meant_gets_a_warning(changes, message):
    (warning,) = checked_plan(small(**changes), 0).remarks.warnings
    assert message in warning.message


def test_a_value_that_an_earlier_step_left_out_is_no_misspelling():
    odd = {"from": "items", "where": {"kind": "odd"}}
    plan = checked_plan(small(data__odd=odd, data__t={"from": "odd", "where": {"name": ["a", "b"]}}), 0)
    assert len(plan.materials.table("t")) == 1
    assert plan.remarks.objections == []


def test_a_window_can_run_to_each_items_own_end():
    echo = {"data__items": {"rows": [{"x": [[n, n] for n in range(events)], "y": 1} for events in (4, 2)]}}
    assert run(small(**echo, **measure(kind="mean", layer="input", at=[2, "last"]))).measures.value.tolist() == [2, 1]


@pytest.mark.parametrize("targets", [[[0.1, 0.1], [0.9, 0.9]], [[1, 2], [2, 4], [0, 1]], [[1, None], [0.2, None]]])
def test_a_perfect_network_is_correct_on_targets_that_differ_only_in_size(targets):
    rows = [{"x": [y or 0 for y in target], "y": target} for target in targets]
    test = {"data": "items", "inputs": {"input": "x"}, "targets": {"output": "y"}}
    test["measures"] = {"m": {"kind": "correct", "layer": "output"}}
    document = {
        "netspec": 1,
        "name": "perfect",
        "layers": {"input": {"size": 2}, "output": {"size": 2, "activation": "linear", "bias": False}},
        "projections": {"input -> output": {"init": {"values": [[1, 0], [0, 1]]}}},
        "data": {"items": {"rows": rows}},
        "tests": {"t": test},
    }
    assert set(run(document).measures.value) == {1}
    with pytest.raises(netspec.InputError, match="Use `metric: euclidean`"):
        run(document, set={"tests.t.measures.m.metric": "cosine"})


def test_too_many_targets_to_choose_among_are_refused_before_any_work():
    write("x,y\n" + "".join(f"0 1,{n / 1e5}\n" for n in range(80_000)), "many.csv")
    with pytest.raises(netspec.InputError, match="6,400,000,000 comparisons"):
        checked_plan(small(data__items={"file": "many.csv"}, **SCORED, **measure(kind="correct")), 0)


def test_null_removes_a_projection_under_extends_and_by_path():
    write(SMALL.replace("projections:", "projections:\n  input -> output: full"), "parent.yaml")
    child = netspec.load(write("extends: parent.yaml\nprojections: {input->output: null}\ntests: {recall: null}\n"))
    assert (list(child.projections), child.tests) == (["input -> hidden", "hidden -> output"], {})
    assert list(netspec.load("parent.yaml", set={"projections.input -> output": None}).projections) == list(
        child.projections
    )
    with pytest.raises(netspec.InputError, match='spec.yaml:2:.*there is no "input -> outptu"'):
        netspec.load(write("extends: parent.yaml\nprojections: {input -> outptu: null}\n"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--vary", "defaults.layer.size=4,9"], "gives the same model"),
        (["--vary", "stages.learn.optimizer.rate=0.1,0.9", "--vary", "stages.learn.optimizer={kind: adam, rate: 1}"], "gives the same model"),
        (["--set", "defaults.layer.size=4"], "changes nothing"),
        (["--set", "layers.hidden.size=4", "--vary", "layers.hidden.size=5,6"], "changes nothing"),
        (["--variant", "Low,low"], "differ only in case"),
    ],
)  # fmt: skip
def test_an_option_that_would_give_false_labels_is_refused(capsys, options, message):
    more = "defaults: {layer: {size: 5}}\nvariants: {Low: {set: {layers.hidden.size: 1}}, low: {}}\n"
    status, _, error = command(capsys, "run", write(SMALL + more), *options)
    assert (status, message in error) == (2, True)
    assert not Path("runs").exists()


def test_a_set_that_erases_a_variant_is_warned_of(capsys):
    spec = write(SMALL + "variants: {early: {set: {stages.learn.updates: 10}}}\n")
    options = ["run", spec, "--variant", "all", "--no-report", "--jobs", 1]
    assert '"base" and "early" are the same model' in command(capsys, *options, "--set", "stages.learn.updates=5")[2]
    assert "same model" not in command(capsys, *options)[2]


def test_loaded_weights_keep_their_sparse_pattern():
    sparse = {"projections__input -> hidden": {"pattern": {"density": 0.5}}, "layers__hidden__size": 8}
    first = run(small(**sparse), seed=1, out="first")
    loaded = {"defaults": {"projection": {"init": {"file": "first/networks/base/1/weights.safetensors"}}}}
    assert run(small(**sparse, **loaded, stages={})).measures.value.tolist() == first.measures.value.tolist()
    again = run(small(**sparse, **loaded)).weights()["input -> hidden"]
    np.testing.assert_array_equal(again == 0, first.weights()["input -> hidden"] == 0)
    sparser = sparse | {"projections__input -> hidden": {"pattern": {"density": 0.25}}}
    with pytest.raises(netspec.InputError, match="8 of the given weights are not 0.*`prune: true`"):
        run(small(**sparser, **loaded))


@pytest.mark.parametrize("order", ["permuted", "sampled"])
@pytest.mark.parametrize("batch", [1, 3, 10])
def test_stop_below_is_met_by_the_whole_table(order, batch):
    changes = {"stop_below": 0.2, "batch": batch, "order": order, "updates": 5000, "optimizer.rate": 0.2}
    changes = {f"stages.learn.{key}": value for key, value in changes.items()}
    study = run("xor", seeds=4, set=changes | {"tests.recall.measures.error": {"kind": "error", "layer": "output"}})
    errors = study.measures.query("measure == 'error'").groupby("seed").value.sum()
    stopped = study.training.groupby("seed").size() < 5000
    assert stopped.any()
    assert (errors[stopped] < 0.2).all()
    assert (errors[stopped] > 0.1).all()  # nor much later than it could have


@pytest.mark.parametrize(
    ("activation", "initial"),
    [
        ("logistic", 0.1),
        ({"kind": "tanh", "gain": 3}, -0.6),
        ("relu", 0.4),
        ("softplus", 2),
        ({"formula": "x ** 3"}, 8),
    ],
)
def test_a_unit_that_integrates_its_input_starts_where_initial_says(activation, initial):
    slow = {"size": 3, "dt": 1e-9, "integrate": "input", "activation": activation, "initial": initial}
    record = record_of(small(layers__hidden=slow, stages={}, **measure(kind="mean", layer="hidden")))
    np.testing.assert_allclose(values(record, "recall", "m"), initial, rtol=1e-6)


@pytest.mark.parametrize(("holds", "expected"), [(False, 0.875), (True, 0.5)])
def test_input_goes_on_integrating_under_a_clamp(holds, expected):
    unit = {"size": 1, "dt": 0.5, "integrate": "input", "activation": "linear", "clamp_holds_net": holds}
    spec = small(
        layers__output=unit | {"bias": {"init": {"constant": 1}}},
        data__items={"rows": [{"x": [0, 0], "y": [[9], [9], None]}]},
        stages={},
        tests__recall__inputs={"input": "x", "output": "y"},
        **{"projections__hidden -> output": {"init": {"constant": 0}}},
    )
    assert values(record_of(spec), "recall", "response").tolist() == [9, 9, expected]


def test_check_reads_unused_tables_and_counts_a_random_codes_vectors(capsys):
    assert command(capsys, "check", write(SMALL), "--set", "data.spare={file: gone.csv}")[0] == 2
    words = ", ".join(f"w{number}" for number in range(40))
    error = command(capsys, "check", "spec.yaml", "--set", f"codes={{k: {{random: [{words}], size: 6}}}}")[2]
    assert "its 40 words have only 1" in error


def test_the_two_unicode_forms_of_a_word_are_one_word():
    def results(in_file, in_spec):
        write(unicodedata.normalize(in_file, "wört,y\nété,1\nfée,0\nzoo,1\n"), "é.csv")
        binding = {"input": {"column": "wört", "code": "k"}}
        changes = {
            "layers__input__size": 3,
            "data__items": {"file": "é.csv", "where": {"wört": [unicodedata.normalize(in_spec, "été"), "zoo", "fée"]}},
            "codes": {"k": {"localist": "items.wört"}},
            "stages__learn__inputs": binding,
            "tests__recall__inputs": binding,
        }
        return run(small(**changes)).measures

    assert results("NFD", "NFC").equals(results("NFC", "NFC"))
    assert results("NFC", "NFD").equals(results("NFC", "NFC"))


def test_a_files_name_keeps_the_unicode_form_that_it_was_typed_in():
    name = write("x,y\n0 1,1\n", unicodedata.normalize("NFD", "é.csv"))
    assert len(run(small(data__items={"file": name})).measures) == 1


def test_a_long_bptt_gives_the_full_gradient_where_the_rest_has_died_away():
    def weights(bptt):
        loop = {"projections__hidden -> hidden": {"delay": 1}, "stages__learn__optimizer__rate": 1e-3}
        spec = small(stages__learn__ticks=600, stages__learn__bptt=bptt, stages__learn__updates=2, **loop)
        return record_of(spec).weights["learn"]["hidden -> hidden"]

    np.testing.assert_allclose(weights(520), weights("full"), rtol=1e-9)
