"""Spreadsheets, word embeddings, and the files of Lens and Mesh."""

import gzip
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import netspec
from netspec.data.materials import Materials
from tests.support.running import plan_of, record_of, small, write

NAN = pytest.approx(np.nan, nan_ok=True)


def workbook(rows, merge=None, second_sheet=False):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if merge:
        book.active.merge_cells(merge)
    book.create_sheet("notes").append(["a note"] * second_sheet)
    book.save("items.xlsx")


def table(**definition):
    return Materials(small(data__t=definition), 0).table("t")


def test_a_spreadsheet_gives_what_it_shows():
    workbook(
        [["Stimuli"], [], ["type", "word", "n"], ["a", "007", 3.0], [None, "null", 0.1], ["b", True, 1e-7]],
        merge="A4:A5",
    )
    found = {name: column.texts().tolist() for name, column in table(file="items.xlsx").columns.items()}
    assert found == {"type": ["a", "a", "b"], "word": ["007", "null", "TRUE"], "n": ["3", "0.1", "1e-07"]}


def test_faults_in_a_spreadsheet_name_its_row_or_its_sheets():
    workbook([["word", "n"], ["a", 1], ["b", "many"]], second_sheet=True)
    with pytest.raises(netspec.InputError, match='several sheets, "Sheet", "notes"'):
        table(file="items.xlsx")
    with pytest.raises(netspec.InputError, match='items.xlsx:3: column "n"'):
        table(file="items.xlsx", sheet="Sheet").column("n").numbers()
    Path("items.xlsx").write_bytes(Path("items.xlsx").read_bytes()[:500])
    with pytest.raises(netspec.InputError, match="cannot be read as a spreadsheet"):
        table(file="items.xlsx")


@pytest.mark.parametrize("first_line", ["", "3 2\n"], ids=["GloVe", "word2vec"])
def test_word_embeddings_are_codes(first_line):
    write(f'{first_line}the 0.5 -1e-2 \n" 1 2\n, 3 4\n', "vectors.txt")
    code = Materials(small(codes={"k": {"file": "vectors.txt"}}), 0).code("k")
    assert (code.words, code.vectors.tolist()) == (["the", '"', ","], [[0.5, -0.01], [1, 2], [3, 4]])
    write(f"{first_line}the 0.5 1\nof 1\nto 1 2\n", "vectors.txt")
    with pytest.raises(netspec.InputError, match=f"vectors.txt:{2 + bool(first_line)}: expected a word and 2 numbers"):
        Materials(small(codes={"k": {"file": "vectors.txt"}}), 0).code("k")


def presented(text, name, **more):
    """Return a plan that binds a file's columns `input` and `target` to layers of 3 and 2 units."""
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    settings = {
        "data__items": {"file": name},
        "layers__input__size": 3,
        "layers__output__size": 2,
        "stages__learn__inputs": {"input": "input"},
        "stages__learn__targets": {"output": "target"},
        "tests": {},
    }
    return plan_of(small(**settings | more))


def events(plan, layer):
    items = plan.stages["learn"].items
    patterns = (items.inputs | items.targets)[layer]
    return [None if number < 0 else patterns.vectors[number].tolist() for number in patterns.of_event]


@pytest.mark.parametrize(
    ("text", "inputs", "targets"),
    [
        ("I: 1 0 .5 T: 0 1;\n# a comment\nI:0\n-1 1e-1 T:1 -;", [[1, 0, 0.5], [0, -1, 0.1]], [[0, 1], [1, NAN]]),
        (";\n;\ni:1-2 t:0;\ni:*;", [[0, 0, 0], [0, 1, 1], [1, 1, 1]], [[0, 0], [1, 0], [0, 0]]),
        ("actI:0.5 actT:0.9; b:1;", [[0, 0.5, 0]], [[0, 0.5]]),
        ("defT:-; 3 I:1 0 0 I:0 1 0 I:0 0 1 T:1 1;", [[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[1, 1], None, None]),
        (
            "defT:-; 3 [0-1] i:0 [2] i:{0.2} 1 2 t:{0.5} *;",
            [[1, 0, 0], [1, 0, 0], [0, 0.2, 0.2]],
            [None, None, [0.5, 0.5]],
        ),
        ("; 2 [] t:1 [1 defI:1] I:(1) 0 (input 2) 7;", [[0, 0, 0], [1, 0, 7]], [[0, 1], [0, 1]]),
        ("proc:{exec rm {a} \\}}; name:{a {b}} proc:[x] i:0 t:{-} * {} 1;", [[1, 0, 0]], [[NAN, 1]]),
    ],
)
@pytest.mark.parametrize("name", ["items.ex", "items.ex.gz"])
def test_lens_examples_give_the_vectors_that_lens_builds(text, inputs, targets, name):
    plan = presented(text, name)
    assert (events(plan, "input"), events(plan, "output")) == (inputs, targets)


def test_a_lens_file_gives_names_frequencies_and_times():
    plan = presented(
        "max:2 grace:0.5;\nname:{a cat} freq:2.5 2 [1 max:1.1 grace:-] i:0 t:0;\nb:0;",
        "items.ex",
        data__items={"file": "items.ex", "ticks_per_interval": 4},
        stages__learn__ticks={"column": "ticks"},
        stages__learn__grace={"column": "grace"},
    )
    items = plan.stages["learn"].items
    assert (items.ticks.tolist(), items.grace.tolist()) == ([8, 5, 8], [2, 2, 2])
    assert (items.table.item_names(), items.table.column("freq").numbers().tolist()) == (["a cat", "2"], [2.5, 1])


def test_lens_units_run_over_the_input_layers_end_to_end():
    more = {
        "layers__cue": {"size": 2},
        "projections__cue -> hidden": "full",
        "stages__learn__inputs": {"cue": "input", "input": "input"},
    }
    plan = presented("i: 0 4 t:0;\nI: (cue) 1 0 t:0;", "items.ex", **more)
    assert (events(plan, "input"), events(plan, "cue")) == ([[1, 0, 0], [0, 0, 0]], [[0, 1], [1, 0]])


def test_what_lens_or_mesh_fills_in_silently_is_warned_of():
    warnings = " ".join(map(str, presented("I: 1 T: 1 1;\ni: 2;\nproc:{puts hi} b:0;", "items.ex").remarks.warnings))
    assert all(
        text in warnings
        for text in ("items.ex:1:4: a short vector", "items.ex:2:1: an event without a target", "is not run")
    )
    plan = presented("BeginItem\nInput 1 0 0\nInput 0 1 0 Target 1 0\nEndItem", "items.set")
    assert events(plan, "output") == [[0, 0], [1, 0]]
    assert "all zeros" in str(plan.remarks.warnings[0])


CURRENT = 'Dimensions 3 2\n# a comment\nBeginItem\nName "dog barks"\nMeta "control"\n'
CURRENT += "Input 1 0 0 Target 0 1\nInput 0 1 0 Target 1 0\nEndItem\n"


@pytest.mark.parametrize("text", [CURRENT, CURRENT.replace("\n", " \r\n").replace("Input ", "Input\t").rstrip()])
def test_mesh_sets(text):
    plan = presented(text, "items.set")
    assert (events(plan, "input"), events(plan, "output")) == ([[1, 0, 0], [0, 1, 0]], [[0, 1], [1, 0]])
    assert [plan.stages["learn"].items.table.column(key).texts()[0] for key in ("name", "meta")] == [
        "dog barks",
        "control",
    ]


def test_in_a_legacy_mesh_set_an_event_may_have_no_target():
    plan = presented('Item "dog barks" 2 ""\nInput 1 0 0\nInput 0 1 0 Target 1 0\n', "items.set")
    assert events(plan, "output") == [None, [1, 0]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ex", "2 i:0 i:1;", "a.ex:1:1: Lens drops a number"),
        ("a.ex", "name:foo;I: 1 0 0;", 'a.ex:1:6: Lens would take all of "foo;I:"'),
        ("a.ex", "b:0;\ni:3 t:0;", "a.ex:2:3: this reaches unit 3"),
        ("a.ex", "b:0;\nI: (inptu) 1 t:0;", 'a.ex:2:4: .*Did you mean "input"'),
        ("a.ex", "b:0;\ni:0 i:1;", "a.ex:2:5: this input has no event left"),
        ("a.ex", "I: 1,0,0;", "a.ex:1:5: expected I:"),
        ("a.ex", "b:0;\nb:1", "a.ex:2:4: .*the end of the file"),
        ("a.ex", "name:{open b:0;", "a.ex:1:6: this { is never closed"),
        ("a.ex", "; 999999999 b:0;", "the limit is"),
        ("a.set", CURRENT.replace("EndItem\n", "") + CURRENT.partition("\n")[2], "a.set:3: this item has no EndItem"),
        ("a.set", CURRENT.replace("0 1 0 Target", "0 1 0 1 Target"), "a.set:7: this input has 4 numbers"),
        ("a.set", CURRENT.replace("Target 0 1", "Target 0,5 1"), 'a.set:6: expected a number, not "0,5"'),
        ("a.set", CURRENT.replace("Input 0 1", "Imput 0 1"), "a.set:7: expected Name, Meta, Input"),
        ("a.set", 'Item "a" 2 "b"\nInput 1 0 0 Target 1 0\n', "a.set:1: this item has not the 2 events"),
    ],
)
def test_what_lens_or_mesh_would_misread_is_refused(name, text, message):
    with pytest.raises(netspec.InputError, match=message):
        presented(text, name)


def test_mesh_weights_under_either_header_start_a_network():
    start = {"layers__hidden__size": 1, "defaults": {"projection": {"init": {"file": "net.weights"}}}, "stages": {}}
    blocks = "input -> hidden\n1\n2\n\nProjection hidden_bias hidden\nDimensions 1 1\n3\n"
    blocks += "hidden -> output\n9\nhidden -> output\n4\n"
    write(blocks + "Projection shared output\n5\n", "net.weights")
    weights = {name: w.ravel().tolist() for name, w in record_of(small(**start)).weights["start"].items()}
    assert weights == {"input -> hidden": [1, 2], "bias -> hidden": [3], "hidden -> output": [4], "bias -> output": [5]}
    write(blocks, "net.weights")
    with pytest.raises(netspec.InputError, match='it lacks "bias -> output"'):
        record_of(small(**start))
