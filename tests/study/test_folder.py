"""The run folder: what it holds, continuing it, and keeping out of other people's files."""

import csv
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file

import netspec
from netspec.study import progress
from netspec.study.folder import RunFolder
from netspec.training import course
from tests.support.running import SMALL, command, contents, run, small, write

WITH_FILE = SMALL[: SMALL.index("    rows:")] + "    file: items.csv\n" + SMALL[SMALL.index("stages:") :]
VARIANTS = """\
variants:
  longer: {set: {stages.again: {data: items, inputs: {input: x}, targets: {output: y}, updates: 5, optimizer: {kind: adam, rate: 0.1}}}}
  direct: {drop: [layers.hidden, projections.input -> hidden, projections.hidden -> output], set: {projections.input -> output: full}}
  soft: {factor: units, set: {layers.*.activation: {formula: k + k * x / (1 + abs(x)), k: 0.5}}}
"""  # noqa: E501


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def trained(monkeypatch):
    """The names of the stages that are trained, as they are."""
    names, original = [], course.Trainer
    monkeypatch.setattr(course, "Trainer", lambda plan, *more: names.append(plan.name) or original(plan, *more))
    return names


def test_the_command_writes_the_documented_files_and_python_gives_the_same(capsys):
    assert command(capsys, "run", "xor", "--seed", 3)[0] == 0
    (folder,) = Path("runs").iterdir()
    assert folder.name.startswith("xor-")
    assert {"spec.yaml", "measures.csv", "training.csv", "claims.csv", "report.html", "figures"} < {
        p.name for p in folder.iterdir()
    }
    weights = load_file(folder / "networks/base/3/weights.safetensors")
    assert {name: w.shape for name, w in weights.items()} == {
        "input -> hidden": (2, 4), "bias -> hidden": (1, 4), "hidden -> output": (4, 1), "bias -> output": (1, 1),
    }  # fmt: skip
    study = run(netspec.load("xor"), seed=3, out="python")
    assert [float(row["value"]) for row in rows(folder / "measures.csv")] == study.measures.value.tolist()
    assert [float(row["loss"]) for row in rows(folder / "training.csv")] == study.training.loss.tolist()
    assert list(rows(folder / "measures.csv")[0]) == list(study.measures.columns)


def test_a_label_stays_text_in_the_csv_and_as_typed_in_python():
    labels = ["=1+1", "-2", "@a", "007", "null", "", "<b>", 'say "x", y', "\u8a9e", "5%d"]
    study = run(small(data__items={"rows": [{"x": [0, 1], "y": 1, "kind": label} for label in labels]}), out="out")
    assert study.measures.kind.tolist() == labels
    assert [row["kind"] for row in rows("out/measures.csv")] == ["'=1+1", "-2", "'@a", *labels[3:]]


def test_a_varied_percentage_is_written_as_typed():
    spec = small(stages__learn__optimizer__schedule={"every": 2, "factor": 0.5})
    run(spec, vary={"stages.learn.optimizer.schedule.every": ["20%", "50%"]}, out="out")
    assert {row["stages.learn.optimizer.schedule.every"] for row in rows("out/training.csv")} == {"20%", "50%"}


def test_the_time_left_does_not_count_the_wait_for_the_compiler(capsys, monkeypatch):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=iter([60.0, 70.0]).__next__))
    display = progress.Progress("Training", updates=301, shown=True)
    display.show(1)
    display.show(101)
    assert capsys.readouterr().err == "Training: 34% of 301 updates, 00:20 left\n"


def test_a_moved_folder_opens_and_repeats_without_the_original_files(capsys):
    write('name,x,y\na,0 1,1\n"007",1 1,0\n', "home/items.csv")
    run(write(WITH_FILE + VARIANTS, "home/spec.yaml"), variant="all", seeds=2, out="home/out")
    shutil.move("home/out", "moved")
    shutil.rmtree("home")
    assert (
        command(
            capsys,
            "run",
            "moved/spec.yaml",
            "--variant",
            "all",
            "--seeds",
            2,
            "--jobs",
            1,
            "--no-report",
            "--out",
            "again",
        )[0]
        == 0
    )
    order = ["variant", "seed", "item"]
    first, second = (
        netspec.open_study(path).measures.sort_values(order, ignore_index=True) for path in ("moved", "again")
    )
    assert first.equals(second)
    assert first.variant.nunique() == 6


def test_more_seeds_add_only_the_missing_ones_and_lose_none(trained):
    run(small(), seeds=2, out="out")
    assert run(small(), seed=1, seeds=3, out="out").seeds == [1, 2, 3]
    assert len(trained) == 4
    run(small(), seeds=4, out="whole")
    assert contents("out") == contents("whole")


def test_a_shared_stage_is_trained_once_and_changes_nothing(trained):
    spec = write(SMALL + VARIANTS)
    together = run(spec, variant="base,longer,direct")
    assert sorted(trained) == ["again", "learn", "learn"]
    alone = run(spec, variant="longer")
    assert together.training.query("variant == 'longer'").loss.tolist() == alone.training.loss.tolist()
    np.testing.assert_array_equal(together.weights("longer")["input -> hidden"], alone.weights()["input -> hidden"])


def test_a_varied_setting_is_a_column_and_gives_what_set_gives(capsys):
    path, spec = "stages.learn.optimizer.rate", write(SMALL)
    assert (
        command(
            capsys,
            "run",
            spec,
            "--vary",
            f"{path}=0.1,3e-1",
            "--vary",
            "layers.hidden.size=2,3",
            "--jobs",
            1,
            "--out",
            "o",
        )[0]
        == 0
    )
    swept = netspec.open_study("o").measures
    assert swept[[path, "layers.hidden.size"]].drop_duplicates().values.tolist() == [
        ["0.1", "2"],
        ["0.1", "3"],
        ["3e-1", "2"],
        ["3e-1", "3"],
    ]
    assert swept.value[-4:].tolist() == run(spec, set={path: 0.3}).measures.value.tolist()
    assert Path("o/figures/recall-response-along-2.pdf").exists()


def test_a_network_that_diverges_is_counted_and_the_rest_go_on(capsys):
    text = SMALL.replace("output: {size: 1}", "output: {size: 1, activation: linear}").replace(
        "updates: 20", "updates: 200\n    loss: squared_error"
    )
    spec = write(text + "claims:\n  c: {of: recall.response, expect: [mean <= 9]}\n")
    status, out, _ = command(
        capsys, "run", spec, "--vary", "stages.learn.optimizer.rate=100,0.01", "--seeds", 2, "--out", "o", "--jobs", 1
    )
    assert status == 0
    assert "2 of 2 networks diverged" in out
    assert [row["status"] for row in rows("o/networks.csv")] == ["diverged"] * 2 + ["finished"] * 2
    assert [(row["verdict"], row["share"]) for row in rows("o/claims.csv") if row["seed"] == "all"] == [
        ("undecided", "0.0"),
        ("pass", "1.0"),
    ]
    assert command(capsys, "run", spec, "--set", "stages.learn.optimizer.rate=100", "--no-report")[0] == 1


@pytest.mark.parametrize("change", [{"set": {"layers.hidden.size": 4}}, {"dtype": "float64"}, "data"])
def test_a_folder_with_another_study_is_refused_untouched(change):
    write("x,y\n0 1,1\n", "items.csv")
    run(write(WITH_FILE), out="out")
    before = contents("out")
    if change == "data":
        write("x,y\n0 1,0\n", "items.csv")
    with pytest.raises(netspec.InputError, match="already holds another study"):
        run("spec.yaml", out="out", **({} if change == "data" else change))
    assert contents("out") == before


def test_overwrite_removes_only_what_netspec_wrote():
    run(small(), out="out", seeds=2, report=True)
    mine = {
        name: write("mine", f"out/{name}").read_bytes()
        for name in ("notes.txt", "figures/mine.svg", "networks/base/1/after-mine.safetensors")
    }
    run(small(layers__hidden__size=5), out="out", overwrite=True)
    run(small(layers__hidden__size=5), out="fresh")
    assert contents("out") == contents("fresh") | mine


def test_overwrite_never_takes_the_users_own_spec_or_a_file_that_the_study_reads():
    write(SMALL)
    with pytest.raises(netspec.InputError, match="already holds other files"):
        run("spec.yaml", out=".")
    with pytest.raises(netspec.InputError, match='did not write "spec.yaml"'):
        run("spec.yaml", out=".", overwrite=True)
    assert contents(".") == {"spec.yaml": SMALL.encode()}
    run("spec.yaml", out="out")
    with pytest.raises(netspec.InputError, match="--overwrite would remove"):
        run(
            "spec.yaml",
            out="out",
            overwrite=True,
            set={"defaults": {"projection": {"init": {"file": "out/networks/base/0/weights.safetensors"}}}},
        )


def test_a_second_run_in_a_folder_in_use_is_refused():
    run(small(), out="out")
    with RunFolder(Path("out")).locked(), pytest.raises(netspec.InputError, match="in use by another run"):
        run(small(), out="out", seeds=2)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("networks/base/0/results.safetensors", "is damaged"),
        ("spec.yaml", "has been edited"),
        ("run.json", "is damaged"),
    ],
)
def test_a_truncated_file_is_named(name, message):
    run(small(), out="out")
    Path("out", name).write_bytes(Path("out", name).read_bytes()[:-30])
    with pytest.raises(netspec.InputError, match=f'"out/{name}" {message}'):
        run(small(), out="out")


def test_saved_weights_start_another_network_or_say_how_they_differ():
    first = run(small(), out="out")
    start = {"defaults": {"projection": {"init": {"file": "out/networks/base/0/weights.safetensors"}}}}
    assert run(small(**start, stages={}), seed=9).measures.value.tolist() == first.measures.value.tolist()
    with pytest.raises(
        netspec.InputError, match=r'"input -> hidden" is 2 x 3 there and 2 x 4 here.*it lacks "input -> output"'
    ):
        run(small(**start, layers__hidden__size=4, **{"projections__input -> output": "full"}))


def test_a_folder_of_format_1_opens_whole_and_repeats():
    """tests/study/format_1 was written by netspec 0.1.0. It must never be regenerated."""
    shutil.copytree(Path(__file__).parent / "format_1", "old")
    stored = netspec.open_study("old")
    assert [float(row["value"]) for row in rows("old/measures.csv")] == stored.measures.value.tolist()
    assert [row["verdict"] for row in rows("old/claims.csv")] == stored.claims.verdict.tolist()
    repeated = run("old/spec.yaml", variant="all", seeds=2, dtype="float64")
    np.testing.assert_allclose(repeated.measures.value, stored.measures.value, rtol=1e-9)
    for name, weights in stored.weights("noisy", seed=1, after="first").items():
        np.testing.assert_allclose(repeated.weights("noisy", seed=1, after="first")[name], weights, rtol=1e-9)


def test_a_folders_own_spec_and_another_order_of_variants_continue_it(trained):
    claim = "claims: {c: {of: recall.response, by: variant, expect: [direct > longer]}}\n"
    run(write(SMALL + VARIANTS + claim), variant="base,direct", out="out")
    run("spec.yaml", variant="direct,base", out="out")
    run("out/spec.yaml", variant="all", out="out")
    assert len(trained) == 2


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-4])])
def test_lost_weights_are_named_and_made_again(capsys, damage):
    run(small(), out="out")
    before = contents("out")
    damage(Path("out/networks/base/0/weights.safetensors"))
    assert (
        'weights.safetensors" is missing or damaged'
        in command(capsys, "run", "spec.yaml", "--out", "out", "--no-report")[2]
    )
    assert contents("out") == before


def test_overwrite_spares_a_folders_spec_once_it_has_been_edited():
    run(small(), out="out")
    edited = Path("out/spec.yaml").read_text().replace("updates: 20", "updates: 30  # mine")
    with pytest.raises(netspec.InputError, match='did not write "out/spec.yaml"'):
        run(write(edited, "out/spec.yaml"), out="out", overwrite=True)
    assert Path("out/spec.yaml").read_text() == edited
