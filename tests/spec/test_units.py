"""What is said of a faulty model of equations, and how such a model is named, changed, stored and shown."""

from pathlib import Path

import numpy as np
import pytest

import netspec
from tests.support.running import command, run, write

TIRING = """\
netspec: 1
name: tiring
units:
  tiring:
    state: {v: 0, trace: 0}
    parameters: {rate: 0.06, depth: 0.8}
    equations:
      v: previous(v) + 0.2 * (logistic(net) - previous(v))
      trace: previous(trace) + rate * (previous(y) - previous(trace))
      y: v * (1 - depth * trace)
    range: [0, 1]
layers:
  words: {size: 2}
  memory: {size: 3, unit: lstm}
  meaning: {size: 2, unit: tiring, parameters: {depth: 0.5}}
projections:
  words -> memory: full
  memory -> memory: {delay: 1}
  memory.c -> meaning: full
data:
  items: {rows: [{x: [1, 0], d: [0, 1], n: 2}, {x: [0, 1], d: [1, 0], n: 3}]}
stages:
  learn:
    data: items
    inputs: {words: x}
    targets: {meaning: d}
    ticks: 3
    optimizer: {kind: momentum, rate: 0.1}
    updates: 5
tests:
  look:
    data: items
    inputs: {words: x}
    measures:
      size: {formula: sum(abs(memory.c))}
"""
SENT, TICKS, SIZE = "  memory.c -> meaning: full\n", "    ticks: 3\n", "{formula: sum(abs(memory.c))}"

# The text to replace, its replacement, a part of the line that is blamed, and a part of the message.
FAULTS = [
    ("depth * trace", "depth * trcae", "trcae", '"trcae"'),
    ("v * (1 -", "v * (1 - (", "y: v", "cannot be read"),
    ("rate * (previous(y)", "rate * (y", "y", "the loop"),
    ("{v: 0, trace: 0}", "{v: 0}", "trace: prev", "previous(trace) has no value on the first tick"),
    ("{v: 0, trace: 0}", "{v: 0, trace: deep}", "deep", '"deep"'),
    ("previous(y) -", "previous(previous(y)) -", "trace: prev", "looks back too far"),
    ("      y: v", "      z: v", "v: prev", 'an equation for "y"'),
    ("depth: 0.8}", "depth: 0.8, idle: 1}", "idle", "no equation reads it"),
    ("depth: 0.8}", "depth: 0.8, v: 1}", "v: prev", "already a parameter"),
    ("logistic(net)", "logistic(memory.c)", "v: prev", "arrives by a projection"),
    ("logistic(net)", "logistic(0)", "memory.c ->", "has no effect"),
    ("    range: [0, 1]\n", "", "targets", "`range`"),
    ("unit: lstm", "unit: lsmt", "lsmt", '"lstm"'),
    ("unit: lstm", "unit: lstm, dt: 0.5", "dt: 0.5", "`unit` takes its place"),
    ("{depth: 0.5}", "{dept: 0.5}", "dept", '"depth"'),
    ("{depth: 0.5}", "{depth: [1, 2, 3]}", "[1, 2, 3]", "each of its 2 units"),
    ("{depth: 0.5}", "{depth: items.x}", "items:", "number"),
    ("memory.c ->", "memory.d ->", "memory.d", 'variable of "memory"'),
    ("words -> memory:", "words -> memory.q:", "memory.q", 'net of "memory"'),
    ("{delay: 1}", "full", "memory -> memory", "has no delay"),
    (SENT, SENT + "  words -> memory.f: full\n", "memory.f", "both make"),
    (SENT, SENT + "  meaning -> memory.i: {tied: words -> memory, delay: 1}\n", "tied", "which has several"),
    (SENT, SENT + "  meaning -> meaning: {tied: memory.c -> meaning, delay: 1}\n", "tied", "from 2 to 3 units"),
    (SENT, SENT + "  memory -> meaning: {shared: memory.c -> meaning, frozen: true}\n", "shared", "belong to"),
    (SENT, "  memory.c -> meaning: excitatory\n", "memory -> memory", "Dale's law"),
    (SENT, SENT + "  words -> meaning: {links: {data: items, from: n, to: n}}\n", "items:", "from 0 to 1"),
    (TICKS, TICKS + "    penalties: {memory: c * w}\n", "penalties", '"w"'),
    (TICKS, TICKS + "    penalties: {words -> memory: y}\n", "penalties", '"y"'),
    (TICKS, TICKS + "    loss: {scale: log(n - 2)}\n", "scale", "on tick 1 of row 1"),
    (TICKS, TICKS + "    loss: {scale: often}\n", "scale", '"often"'),
    ("{meaning: d}", "{meaning: {column: d, during: [2, 4]}}", "during", "no event has more than 3"),
    ("{meaning: d}", "{meaning: {column: d, where: {n: [2, 4]}}}", "where", '"4"'),
    ("{words: x}\n    targets", "{words: x, meaning: d}\n    targets", "targets", "`force`"),
    (SIZE, "{formula: sum(memory + meaning)}", "size: {f", "different numbers of units"),
    (SIZE, "{formula: sum(memory.x)}", "size: {f", '"x"'),
    (SIZE, "{formula: sum(memroy)}", "size: {f", '"memory"'),
    (SIZE, "{formula: sum(memory) * m}", "size: {f", "layer or column"),
    (SIZE, '{formula: "memory[3]"}', "size: {f", "numbered from 0"),
    (SIZE, '{formula: "memory[dog]"}', "size: {f", "have no names"),
    (SIZE, "{formula: target(meaning)}", "size: {f", "under `targets`"),
    (SIZE, "{formula: error(memory)}", "size: {f", '"memory.f"'),
    (SIZE, "{when: memory > 0}", "size: {w", "one for each unit"),
    (SIZE, "{formula: __import__(memory)}", "size: {f", "function"),
]


@pytest.mark.parametrize(("old", "new", "blamed", "message"), FAULTS, ids=[fault[1][-40:] for fault in FAULTS])
def test_a_fault_is_located_and_names_its_cause(capsys, old, new, blamed, message):
    assert TIRING.count(old) == 1
    text = TIRING.replace(old, new)
    status, _, error = command(capsys, "check", write(text))
    assert status == 2
    assert message in error
    assert blamed in text.splitlines()[int(error.split(":")[1]) - 1]


def test_weights_are_saved_by_net_and_a_projections_name_stands_for_them_all():
    changes = {"stages.learn.freeze": ["words -> memory", "bias -> memory.f"], "layers.meaning.parameters.depth": {}}
    study = run(write(TIRING), set=changes)
    before, after = (study.network(after=stage).weights for stage in ("start", "learn"))
    of_memory = {f"{source} -> memory.{net}" for source in ("words", "memory", "bias") for net in "ifgo"}
    assert set(after) == of_memory | {"memory.c -> meaning", "bias -> meaning", "meaning.depth"}
    assert after["meaning.depth"].shape == (1, 2)
    unchanged = {name for name in after if np.array_equal(before[name], after[name])}
    assert {"bias -> memory.f", *(f"words -> memory.{net}" for net in "ifgo")} <= unchanged
    assert not unchanged & {"meaning.depth", "bias -> memory.i", "memory -> memory.g"}


def test_a_path_matches_the_longest_key():
    changes = {
        "projections.memory.c -> meaning.delay": 1,
        "projections.meaning.v->memory.o": {"delay": 1},
        "projections.meaning.v -> memory.o.frozen": True,
    }
    projections = netspec.load(write(TIRING), set=changes).projections
    assert projections["memory.c -> meaning"].delay == 1
    assert projections["meaning.v -> memory.o"].frozen
    with pytest.raises(netspec.InputError, match='"delay"'):
        netspec.load(write(TIRING), set={"projections.words -> memory.dealy": 1})


def test_a_loop_of_layers_is_allowed_if_its_variables_have_none():
    study = run(write(TIRING), set={"projections.meaning.trace -> memory.f": "full"})
    assert np.isfinite(study.measures.value).all()


def test_a_run_folder_keeps_the_librarys_equations_and_repeats_its_study(capsys):
    first = run(write(TIRING), out="first", report=True)
    assert "logistic(o) * tanh(c)" in (Path("first") / "spec.yaml").read_text("utf-8")
    assert "logistic(o) * tanh(c)" in (Path("first") / "report.html").read_text("utf-8")
    assert run("first/spec.yaml").measures.equals(first.measures)
    assert command(capsys, "gradcheck", "first/spec.yaml")[0] == 0


def test_networks_that_differ_only_in_a_units_equation_are_trained_apart():
    study = run(write(TIRING), vary={"units.tiring.equations.y": ["v * (1 - depth * trace)", "v * depth * trace"]})
    assert study.training.groupby("units.tiring.equations.y").loss.last().nunique() == 2


def test_show_prints_the_equations(capsys):
    lines = command(capsys, "show", write(TIRING), "--equations")[1].splitlines()
    assert "  f = previous(memory) W[memory -> memory.f] + words W[words -> memory.f] + b[memory.f]" in lines
    assert "  where rate = 0.06; depth = 0.5; v starts at 0; trace starts at 0; y starts at 0" in lines


def test_a_column_of_parameters_follows_the_words_that_name_the_units():
    document = {
        "netspec": 1,
        "name": "named",
        "layers": {"words": {"size": 3, "unit": {"parameters": {"p": "2 * lexicon.p"}, "equations": {"y": "p"}}}},
        "projections": {},
        "data": {"lexicon": {"rows": [{"word": "pear", "p": 1}, {"word": "apple", "p": 2}, {"word": "fig", "p": 3}]}},
        "codes": {"words": {"localist": "lexicon.word"}},
        "tests": {
            "look": {
                "data": "lexicon",
                "inputs": {},
                "targets": {"words": {"column": "word", "code": "words"}},
                "measures": {"own": {"formula": "sum(words * target(words))"}, "fig": {"formula": "words[fig]"}},
            }
        },
    }
    values = run(document).measures.groupby("measure").value.agg(list)
    assert (values["own"], values["fig"]) == ([2, 4, 6], [6, 6, 6])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("rate: 0.06", "rate: 0.5", '"units.tiring" differs'), ("n: 3}", "n: 4}", "change the parameters")],
)
def test_saved_networks_are_not_tested_as_another_model(capsys, old, new, message):
    text = TIRING.replace("{depth: 0.5}", "{depth: items.n / 10}")
    run(write(text), out="saved")
    assert command(capsys, "test", "saved", write(text, "same.yaml"))[0] == 0
    status, _, error = command(capsys, "test", "saved", write(text.replace(old, new), "other.yaml"))
    assert status == 2
    assert message in error
