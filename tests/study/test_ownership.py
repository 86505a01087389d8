"""netspec never loses a user's file, never computes from an edited copy, and never serves another study's results."""

import hashlib
import json
import os
import threading
from pathlib import Path

import matplotlib as mpl
import pytest
from safetensors.numpy import load_file, save_file

import netspec
from netspec.report.style import house_style
from tests.study.test_folder import WITH_FILE, rows
from tests.support.running import SMALL, command, contents, run, small, write

EARLY = "variants: {early: {set: {stages.learn.updates: 10}}}\n"
QUIET = ["--no-report", "--jobs", 1]


def append(name, text="<!-- mine -->"):
    with Path(name).open("a") as file:
        file.write(text)
    return Path(name).read_bytes()


def test_the_users_own_page_and_figure_outlast_overwrite_and_report(capsys):
    run(small(), out="out")
    mine = {name: write("mine", f"out/{name}").read_bytes() for name in ("report.html", "figures/learning.pdf")}
    run(small(), out="out", overwrite=True)
    status, _, error = command(capsys, "report", "out")
    assert (status, 'did not write "out/report.html"' in error) == (2, True)
    assert mine.items() <= contents("out").items()


@pytest.mark.parametrize("options", [{"seeds": 2}, {"seeds": 2, "report": True}, {"overwrite": True, "report": True}])
def test_a_figure_that_was_edited_for_a_paper_is_kept_and_the_user_is_told(options, capsys):
    run(small(), out="out", report=True)
    edited = append("out/figures/learning.svg")
    flags = [
        *(["--seeds", 2] if "seeds" in options else ["--overwrite"]),
        *([] if "report" in options else ["--no-report"]),
    ]
    status, _, error = command(capsys, "run", "spec.yaml", "--out", "out", "--jobs", 1, *flags)
    assert (status, Path("out/figures/learning.svg").read_bytes()) == (0, edited)
    assert '"out/figures/learning.svg"' in error
    assert (
        Path("out/figures/learning.new.svg").exists()
        == Path("out/figures/weights.svg").exists()
        == ("report" in options)
    )


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_edited_table_is_neither_replaced_nor_left_to_pass_for_new_results(overwrite):
    run(small(), out="out")
    append("out/measures.csv", "my,own,notes\n")
    before = contents("out")
    with pytest.raises(netspec.InputError, match='did not write "out/measures.csv"'):
        run(small(), out="out", seeds=2, overwrite=overwrite)
    assert contents("out") == before


@pytest.mark.parametrize("name", ["spec.yaml", "data/items.csv"])
@pytest.mark.parametrize("verb", ["test", "report"])
def test_nothing_is_computed_from_an_edited_copy(capsys, name, verb):
    write("x,y\n0 1,1\n", "items.csv")
    run(write(WITH_FILE), out="out")
    append(f"out/{name}", "1 1,0\n" if name.endswith("csv") else "description: mine\n")
    status, _, error = command(capsys, verb, "out")
    assert (status, f'"out/{name}" has been edited' in error) == (2, True)
    with pytest.raises(netspec.InputError, match="has been edited"):
        netspec.open_study("out").network().present("0 1")


def test_a_folders_spec_does_not_repeat_on_edited_data_and_its_tables_open_without_any():
    write("x,y\n0 1,1\n", "items.csv")
    expected = run(write(WITH_FILE), out="out").measures
    append("out/data/items.csv", "1 1,0\n")
    with pytest.raises(netspec.InputError, match="would not repeat it"):
        run("out/spec.yaml")
    Path("out/data/items.csv").unlink()
    assert netspec.open_study("out").measures.equals(expected)


def test_edited_weights_are_not_used_or_removed():
    run(small(), out="out")
    name = "out/networks/base/0/weights.safetensors"
    save_file({key: 2 * weights for key, weights in load_file(name).items()}, name)
    before = contents("out")
    for attempt in (lambda: netspec.retest("out", out="new"), lambda: netspec.open_study("out").weights()):
        with pytest.raises(netspec.InputError, match="not as netspec wrote it"):
            attempt()
    with pytest.raises(netspec.InputError, match="did not write"):
        run(small(), out="out", overwrite=True)
    assert contents("out") == before


def test_a_test_is_of_the_networks_that_are_in_the_folder_now():
    run(small(), out="out", seeds=3)
    assert netspec.retest("out", report=False).seeds == netspec.retest("out", out="named", report=False).seeds
    run(small(), out="out", seeds=4)
    assert netspec.retest("out", out="named", report=False).seeds == [0, 1, 2, 3]
    run(small(), out="out", seed=7, overwrite=True)
    assert netspec.retest("out", report=False).seeds == [7]
    with pytest.raises(netspec.InputError, match="holds tests of other networks"):
        netspec.retest("out", out="named", report=False)


@pytest.mark.parametrize("later", [{"set": {"stages.learn.updates": 5}}, {"seed": 9}])
def test_a_study_whose_folder_was_overwritten_says_so(later):
    first = run(small(), out="out")
    network = first.network()
    run(small(), out="out", overwrite=True, **later)
    for attempt in (lambda: first.claims, lambda: first.training, first.weights, lambda: network.weights):
        with pytest.raises(netspec.InputError):
            attempt()


def test_a_folders_spec_repeats_its_own_study_with_no_options(capsys):
    vary = ["--vary", "stages.learn.optimizer.rate=0.1,0.3"]
    options = ["--variant", "all", "--seed", 4, "--seeds", 2, "--dtype", "float64", *vary]
    assert command(capsys, "run", write(SMALL + EARLY), *options, *QUIET, "--out", "a")[0] == 0
    write(Path("a/spec.yaml").read_text(), "alone/spec.yaml")
    for name, spec, more in (("b", "alone/spec.yaml", []), ("c", "a", options)):
        assert command(capsys, "run", spec, *more, *QUIET, "--out", name)[0] == 0
        assert contents(name)["measures.csv"] == contents("a")["measures.csv"]
    swept = run("a", variant="early", vary={"stages.learn.optimizer.rate": [0.2, 0.3]}, seeds=1).training
    assert swept.groupby(["variant", "stages.learn.optimizer.rate"]).size().to_dict() == {
        ("early", "0.2"): 10,
        ("early", "0.3"): 10,
    }


def test_a_folder_of_one_variant_has_no_base():
    run(write(SMALL + EARLY), variant="early", out="out")
    assert run("out").variants == run("out", variant="all").variants == ["early"]
    with pytest.raises(netspec.InputError, match='no variant in this study is called "base"'):
        run("out", variant="base")


@pytest.mark.parametrize(
    ("edited", "message"),
    [
        (SMALL.replace("size: 3", "size: 30"), 'changed.yaml:5:11: "layers.hidden" differs'),
        (SMALL.replace("updates: 20", "updates: 21"), '"stages.learn" differs'),
        (SMALL[SMALL.index("stages:") :], "changed.yaml:1:1: `stages` would have no effect"),
    ],
)
def test_a_test_refuses_a_spec_whose_model_is_not_the_saved_one(edited, message):
    run(write(SMALL), out="out")
    with pytest.raises(netspec.InputError, match=message):
        netspec.retest("out", write(edited, "changed.yaml"))


def test_the_spec_that_trained_the_networks_can_test_them_whatever_was_set():
    saved = run(write(SMALL), set={"layers.hidden.size": 5}, out="out")
    assert netspec.retest("out", "spec.yaml", report=False).measures.equals(saved.measures)


def test_a_long_cell_is_not_repeated_on_every_row_and_python_has_it_whole():
    texts = [" ".join(["a", "b"] * 500 + [last]) for last in "ab"]
    binding = {"input": {"column": "text", "code": "k"}}
    study = run(
        small(data__items={"rows": [{"text": text} for text in texts]}, codes={"k": {"localist": ["a", "b"]}},
              stages={}, tests__recall__inputs=binding), out="out",
    )  # fmt: skip
    assert Path("out/measures.csv").stat().st_size < 120 * len(study.measures)
    assert len({row["text"] for row in rows("out/measures.csv")}) == 2
    assert study.measures.text.unique().tolist() == texts


@pytest.mark.parametrize("path", ["loop", "~nobody-of-this-name/x", "x" * 300, "spec.yaml/inner", "a\0b"])
@pytest.mark.parametrize("verb", [["run", "xor"], ["show", "xor"], ["convert", "spec.yaml"], ["coals", "spec.yaml"]])
def test_an_odd_path_is_one_line_of_fault(capsys, path, verb):
    write(SMALL)
    if os.name == "posix":
        Path("loop.svg").symlink_to("loop.svg")
    status, _, error = command(capsys, *verb, "--out", f"{path}.svg")
    assert (status, len(error.splitlines())) == (2, 1)


def test_drawing_in_two_threads_leaves_matplotlibs_settings_alone():
    before, entered, may_leave = dict(mpl.rcParams), threading.Event(), threading.Event()

    def draw_across_the_first():
        with house_style():
            entered.set()
            may_leave.wait()

    other = threading.Thread(target=draw_across_the_first)
    with house_style():
        other.start()
        entered.wait(0.2)
    may_leave.set()
    other.join()
    assert dict(mpl.rcParams) == before


def test_the_checksums_are_those_of_the_files():
    run(small(), out="out", report=True)
    run(small(), out="out", seeds=2, report=True)
    files = contents("out")
    listed = dict(reversed(line.split("  ")) for line in files.pop("netspec.sha256").decode().splitlines())
    assert listed == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert json.loads(files["run.json"])["format"] == 2
