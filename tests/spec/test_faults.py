"""Each fault in a spec exits with 2, and says where it is and what is wrong."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import netspec
from netspec.spec.loading import bundled_specs
from netspec.spec.tree import parse
from netspec.spec.writing import written
from netspec.training.checking import checked_plan
from tests.support.running import SMALL, command, write

HIDDEN, FIRST, SECOND = "hidden: {size: 3}", "input -> hidden: full", "hidden -> output: full"
UPDATES, RESPONSE = "updates: 20", "response: {kind: mean, layer: output}"
CONTEXT = (
    (HIDDEN, f"{HIDDEN}\n  context: {{size: 3}}"),
    (FIRST, f"{FIRST}\n  hidden -> context: copy\n  context -> hidden: full"),
)


def claim(text):
    return RESPONSE, f"{RESPONSE}\nclaims:\n  c: {text}"


def variant(text):
    return RESPONSE, f"{RESPONSE}\nvariants:\n  v: {text}"


# The edits to SMALL, the text that the message must point at, and what it must say.
FAULTS = [
    ([(SECOND, "hiden -> output: full")], "hiden ->", 'no layer is called "hiden". Did you mean "hidden"?'),
    ([(HIDDEN, "hidden: {sise: 3}")], "sise", 'Did you mean "size"?'),
    ([(HIDDEN, "hidden: {size:3}")], "size:3", "Put a space"),
    ([(HIDDEN, "hidden: {}")], "hidden: {}", '"size" is missing'),
    ([(HIDDEN, "hidden: {size: true}")], "true", "expected a number"),
    ([(HIDDEN, "hidden: {size: 2.5}")], "2.5", "whole number"),
    ([(HIDDEN, 'hidden: {size: "3"}')], '"3"', "in quotes"),
    ([(HIDDEN, "hidden: {size: 3, dt: 1.5}")], "1.5", "at most 1"),
    ([(HIDDEN, "hidden: {size: 3e9}")], "3e9", "the limit is"),
    ([(HIDDEN, "hidden: {size: 3, activation: logistc}")], "logistc", 'Did you mean "logistic"?'),
    ([(HIDDEN, "hidden: {size: 3, activation: softmax, flat_spot: 0.1}")], "0.1}", "softmax"),
    ([(HIDDEN, "hidden: {size: 3, activation: {formula: x.real}}")], "x.real", "not allowed"),
    ([(HIDDEN, "hidden: {size: 3, activation: {formula: \"__import__(x)\"}}")], '"__import__', "no function"),
    ([(HIDDEN, "hidden: {size: 3, activation: {formula: log(x)}}")], "log(x)", "no finite value at x = 0"),
    ([(HIDDEN, "hidden: {size: 3, activation: {formula: k * x}}")], "k * x", 'no variable is called "k"'),
    ([(HIDDEN, f"{HIDDEN}\n  hidden: {{size: 4}}")], "hidden: {size: 4}", "given twice; it is first given on line 5"),
    ([(HIDDEN, "hidden: {<<: {dt: 1}, size: 3, size: 4}")], "size: 4", "given twice"),
    ([(HIDDEN, f"{HIDDEN}\n  spare: {{size: 4}}")], "spare", "unconnected"),
    ([(HIDDEN, f"{HIDDEN}\n  bias: {{size: 4}}")], "bias", "reserved"),
    ([(HIDDEN, "\thidden: {size: 3}")], "\t", "spaces, not tabs"),
    ([(HIDDEN, "hidden: &a {size: 3, level: *a}")], "&a", "alias to itself"),
    ([(HIDDEN, "hidden: !!python/object:os.system {size: 3}")], "!!python", "tag"),
    ([("netspec: 1", "netspec: 7")], "7\n", "reads format 1"),
    ([("name: small", "name: ../up")], "../up", "folder"),
    ([("stages:", "stage:")], "stage:", 'Did you mean "stages"?'),
    ([(FIRST, f"{FIRST}\n  input->hidden: full")], "input->hidden", "given twice"),
    ([(FIRST, "input hidden: full")], "input hidden", '"from -> to"'),
    ([(FIRST, f"{FIRST}\n  bias -> hidden: full")], "bias ->", "layers.hidden.bias"),
    ([(FIRST, f"{FIRST}\n  output -> hidden: full")], "output -> hidden", "the loop hidden -> output -> hidden has no delay"),
    ([(FIRST, "input -> hidden: {delay: 2}")], "2}\n  hidden ->", "chain of copies"),
    ([(FIRST, "input -> hidden: {init: {values: [[1, 2, 3]]}}")], "[[1", "2 row(s)"),
    ([(FIRST, "input -> hidden: {pattern: one_to_one}")], "one_to_one", "one size"),
    ([(FIRST, "input -> hidden: {init: {file: gone.csv}}")], "gone.csv", "cannot read"),
    ([(FIRST, "input -> hidden: {kind: excitatory, init: {normal: [1, 0.1]}}")], "{normal", "outside the bounds"),
    ([(FIRST, "input -> hidden: {bounds: [0, 1], init: {values: [[0, 0, 0], [0, 2, 0]]}}")], "{values", "outside the bounds"),
    ([(FIRST, "input -> hidden: {kind: excitatory, bounds: [-1, 1]}")], "[-1", "only narrow"),
    ([(FIRST, "input -> hidden: excitatory\n  input -> output: full")], "input -> output", 'layer "input" breaks Dale\'s law'),
    ([(SECOND, "hidden -> output: inhibitory")], "hidden -> output", "`level: output`"),
    ([(SECOND, "hidden -> output: excitatory"), (HIDDEN, "hidden: {size: 3, activation: tanh}")], "tanh", "can be negative"),
    ([(FIRST, "input -> hidden: excitatory"), ("x: [1, 0]", "x: [-1, 0]")], "[-1, 0]", "Dale's law"),
    ([*CONTEXT], "learn:", "`bptt: 0`"),
    ([*CONTEXT, ("context: {size: 3}", "context: {size: 4}")], "4}", "its size must be 3"),
    ([*CONTEXT, ("context: {size: 3}", "context: {size: 3, activation: tanh}")], "tanh", 'takes no "activation"'),
    ([*CONTEXT, ("context: copy", "context: {kind: copy, frozen: true}")], "true", "a copy has no weights"),
    ([("output: {size: 1}", "output: {size: 1, activation: linear}")], "output: y", "needs activations from 0 to 1"),
    ([("x: [1, 1], y: [0]", "x: [1, 1], y: [-1]")], "[-1]", "needs targets from 0 to 1"),
    ([("x: [1, 0]", "x: [1, 0, 1]")], "[1, 0, 1]", 'layer "input" has 2 unit(s)'),
    ([("x: [1, 0]", "x: [1, one]")], "one]", 'column "x": expected a number, not "one"'),
    ([("x: [1, 0], y: [1]", "x: [[1, 0], [1, 1]], y: [[1], [0], [1]]")], "[[1, 0]", "gives 2 event(s)"),
    ([("x: [1, 0], y: [1]", "x: [1, 0]")], "name: c", 'lacks "y"'),
    ([("{output: y}", "{output: z}")], "z}", 'no column is called "z"'),
    ([("{output: y}", "{output: y, input: x}")], "input: x}\n    opt", "nothing to be scored on"),
    ([("inputs: {input: x}\n    targets", "inputs: {}\n    targets")], "{}", "`input: 0`"),
    ([("rate: 0.5", "rate: .nan")], ".nan", "expected a number"),
    ([("momentum: 0.9", "momentum: 9")], "9}", "from 0 to 1"),
    ([(UPDATES, f"{UPDATES}\n    passes: 3")], "3\ntests", "cannot go together"),
    ([(UPDATES, f"{UPDATES}\n    freeze: [hidden, output]")], "learn:", "nothing can learn"),
    ([(UPDATES, f"{UPDATES}\n    freeze: [input]")], "input]", "matches nothing"),
    ([(UPDATES, f"{UPDATES}\n    ticks: 2\n    grace: 3")], "3\ntests", "no scored tick"),
    ([(UPDATES, f"{UPDATES}\n    reset: false")], "false", "write `order` and `batch`"),
    ([(UPDATES, f"{UPDATES}\n    ticks: 1e9")], "1e9", "the limit is"),
    ([(UPDATES, f"{UPDATES}\n    frequency: kind")], "even", "expected a number"),
    ([(RESPONSE, "response: {kind: error, layer: output}")], "output}\n", "under `targets`"),
    ([(RESPONSE, "response: {kind: mean, layer: output, at: [1, 5]}")], "[1, 5]", "there are only 1"),
    ([(RESPONSE, "response: {kind: mean, layer: output, metric: cosine}")], "cosine", "does not apply"),
    ([(RESPONSE, f"{RESPONSE}\n    every: 50")], "50", "would never run"),
    ([claim("{of: recall.respons, expect: [mean >= 0]}")], "recall.respons,", 'Did you mean "recall.response"?'),
    ([claim("{of: recall.response, expect: [odd > even]}")], "odd >", "`by`"),
    ([claim("{of: recall.response, by: kind, expect: [od > even]}")], "od >", 'Did you mean "odd"?'),
    ([claim("{of: recall.response, by: knd, expect: [differ]}")], "knd", 'Did you mean "kind"?'),
    ([claim("{of: recall.response, by: kind, within: name, expect: [differ]}")], "name, expect", "has none in the condition"),
    ([claim("{of: recall.response, expect: [rises with kind]}")], "rises", "needs numbers"),
    ([claim("{of: recall.response, expect: [is large]}")], "is large", "not an expectation"),
    ([(UPDATES, f"{UPDATES}\n    ticks: 2"), claim("{of: recall.response, expect: [mean >= 0]}")], "recall.resp", "one value per item"),
    ([variant("{set: {layers.hiden.size: 4}}")], "layers.hiden", 'Did you mean "hidden"?'),
    ([variant("{set: {layers.hidden.size: -4}}")], "-4", "(in variant v)"),
    ([variant("{drop: [layers.*.nothing]}")], "layers.*", "matches nothing"),
    ([variant("{extends: v}")], "v}", "loop"),
    ([("layers:", "defaults: {layer: {dt: 7}}\nlayers:")], "7}}", "at most 1"),
    ([("layers:", "defaults: {test: {tiks: 7}}\nlayers:")], "tiks", 'Did you mean "ticks"?'),
    ([("layers:", "extends: spec.yaml\nlayers:")], "spec.yaml", "extends itself"),
    ([("data:\n", "data:\n  loop: {from: loop}\n"), ("data: items\n    inputs: {input: x}\n    m", "data: loop\n    inputs: {input: x}\n    m")], "loop}", "in a loop"),
]  # fmt: skip


@pytest.mark.parametrize(("edits", "culprit", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_is_located_and_explained(capsys, edits, culprit, message):
    text = SMALL
    for old, new in edits:
        assert text.count(old) == 1
        text = text.replace(old, new)
    status, out, error = command(capsys, "check", write(text))
    before = text[: text.index(culprit)]
    assert (status, out) == (2, "")
    assert error.startswith(f"spec.yaml:{before.count(chr(10)) + 1}:{len(before) - before.rfind(chr(10))}: ")
    assert message in error
    assert len(error.splitlines()) == 1


def test_several_faults_are_told_at_once(capsys):
    text = SMALL.replace("{size: 3}", "{size: 0}").replace("rate: 0.5", "rate: fast").replace("kind: mean", "kind: men")
    error = command(capsys, "check", write(text))[2]
    assert [line.split(":")[1] for line in error.splitlines()] == ["5", "22", "29"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.yaml"], 'no file or bundled spec is called "nowhere.yaml"'),
        (
            ["xor", "--set", "layers.hidden.size=many"],
            "--set layers.hidden.size=many: layers.hidden.size: expected a number",
        ),
        (["xor", "--set", "layers.hidden.size"], "PATH=VALUE"),
        (["xor", "--set", "layers.hidden.size=[1"], "not valid YAML"),
        (["xor", "--vary", "layers.hidden.size=2,2"], "values that differ"),
        (["xor", "--vary", "stages.learn.optimizer.rate=0,02,0.05"], "write a decimal point"),
        (["xor", "--set", "stages.learn.optimizer.kind=dougsMomentum"], 'Did you mean "bounded"?'),
        (["xor", "--seeds", "0"], "--seeds: expected a whole number from 1"),
        (["xor", "--backend", "numpi"], 'Did you mean "numpy"?'),
        (["ri", "--variant", "no_contxt"], 'Did you mean "no_context"?'),
        (["ri", "--variant", "no_context+retrieval_context"], "levels of one factor"),
        (["ri", "--set", "stages.retrieve.optimizer.rate=1"], 'Change "defaults.stage.optimizer.rate"'),
    ],
)
def test_a_fault_in_an_option_leaves_nothing_behind(capsys, tmp_path, arguments, message):
    status, _, error = command(capsys, "run", *arguments)
    assert status == 2
    assert message in error
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(30)),
        "netspec: " + "[" * 5000,
        SMALL.replace("data:\n", "data:\n  many: {from: items, sample: 1e4}\n  all: {cross: {a: many, b: many, c: many}}\n").replace("data: items", "data: all"),
    ],
    ids=["aliases", "nesting", "cross"],
)  # fmt: skip
def test_something_huge_is_refused_from_its_size(capsys, text):
    status, _, error = command(capsys, "check", write(text))
    assert status == 2
    assert "the limit is" in error or "levels deep" in error


def test_check_warns_of_untrained_weights_and_of_targets_out_of_reach(capsys):
    text = SMALL.replace(SECOND, "hidden -> output: {delay: 1}\n  hidden -> spare: full").replace(
        HIDDEN, f"{HIDDEN}\n  spare: {{size: 1}}"
    )
    status, _, warnings = command(capsys, "check", write(text))
    assert status == 0
    assert 'no stage trains "hidden -> spare"' in warnings
    assert 'input first reaches "output" on tick 2, and the last scored tick is 1' in warnings


def _slots(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _slots(node[key])


ODD_VALUES = [
    None,
    -1,
    0,
    3,
    0.5,
    1e30,
    True,
    "",
    "x",
    "a.b",
    "$x",
    "input",
    "all",
    "*",
    [],
    [[]],
    [1, 2],
    ["x"],
    {},
    {"kind": "x"},
    {"column": "x"},
]


@settings(max_examples=6 * settings().max_examples)
@given(st.sampled_from(sorted(bundled_specs())), st.randoms(use_true_random=False))
def test_no_edit_to_a_spec_gives_a_traceback(name, random):
    path = bundled_specs()[name]
    document = written(parse(path.read_text(), str(path)))
    document.pop("variants", None)
    if name == "predictive":  # a few trials of each condition
        document["data"]["trials"]["where"] = {"frame": [1, 2]}
    parent, key = random.choice(list(_slots(document)))
    if random.random() < 0.25:
        del parent[key]
    else:
        parent[key] = random.choice(ODD_VALUES)
    try:
        plan = checked_plan(netspec.load(document), seed=0)
    except netspec.InputError as error:
        assert all(fault.at is not None for fault in error.faults)
    else:
        assert plan.network.links
