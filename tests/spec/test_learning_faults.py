"""Faults in queries, rules, tests that learn, made tables, responses and crossed claims."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import netspec
from netspec.spec.tree import parse
from netspec.spec.writing import written
from netspec.training.checking import checked_plan
from netspec.training.course import Course
from netspec.training.work import alone
from tests.spec.test_faults import ODD_VALUES, _slots
from tests.support.running import REFERENCE, SMALL, command, run, write

EVERYTHING = """\
netspec: 1
name: everything
layers:
  word: {size: 4}
  state: {size: 3}
  echo: {size: 3}
  probe: {size: 2}
  answer: {size: 2}
projections:
  word -> state: full
  state -> state: {delay: 1}
  state -> echo: {rule: oja}
  state -> answer: full
  probe -> answer: full
data:
  corpus:
    grammar: {S: N VP, N: [cat, dog], VP: {runs: 0.75, sees+dog VP: 1/4}}
    sample: 9
    keep: N
    seed: 1
  nouns: {rows: [{N: cat, size: 2, has: furry}, {N: dog, size: 3, has: furry loyal}]}
  items: {from: corpus, join: {data: nouns, match: N}, compute: {p: size / 5}}
  drawn: {from: items, sample: 8, weight: p, seed: 2}
  probes: {rows: [{N: cat, ask: cat, gain: 2}, {N: dog, ask: dog, gain: 1}, {N: dog, ask: cat, gain: 1}]}
codes:
  words: {localist: corpus.sentence, joiner: +}
  meanings: {features: nouns.has, of: N}
stages:
  ask:
    data: items
    inputs: {word: &words {column: sentence, code: words}}
    queries: &queries
      data: probes
      match: N
      inputs: {probe: {column: ask, code: meanings}}
      targets: {answer: {column: N, code: meanings}}
      feedback: gain
    loss: {scale: gain}
    noise: {state: 0.1}
    batch: event
    passes: 0.2
    optimizer: {kind: momentum, rate: 0.1}
  settle:
    data: drawn
    inputs: {word: *words}
    phases: {minus: {ticks: 2}, plus: {inputs: {echo: 1}, reset: false}}
    rule: contrastive_hebbian
    updates: 2
    optimizer: {kind: adam, rate: 0.1}
tests:
  asked:
    data: items
    inputs: {word: *words}
    queries: *queries
    updates: [1]
    stop_when: said > 5
    lesion: {word: {units: [cat]}}
    measures:
      said: {kind: response, layer: answer, among: nouns, limit: 1, value: response.N == N, at: last}
      shape: {kind: representational_similarity, layer: state, binding: size, metric: euclidean, at: last}
  again:
    data: items
    inputs: {word: *words}
    targets: {state: {layer: state, ahead: 1}}
    learn: {like: ask, loss: squared_error, restore: N, where: {N: cat}}
    repeats: 2
    noise: {word.y: 0.1}
    measures:
      moved: {formula: sum(abs(state - target(state)))}
      start: {kind: mean, layer: state}
claims:
  crossed: {of: again.start, by: [N, event], expect: cat/1 - cat/2 > dog/1 - dog/2}
  trials: {of: again.start, by: event, within: repeat, expect: 1 > 2}
"""

RULE = "rule: contrastive_hebbian"
# What to replace, and with what; the text that the message must point at; and what it must say.
FAULTS = [
    ("runs: 0.75", "runs: 0.5", "VP: {runs", 'the probabilities of "VP" add up to 0.75, not 1'),
    ("{runs: 0.75, sees+dog VP: 1/4}", "{runs: 0.5, VP sees+dog VP: 0.5}", "VP: {runs", "may never end"),
    ("{runs: 0.75, sees+dog VP: 1/4}", "runs sees+dog VP", "VP: runs", "may never end"),
    ("sees+dog VP:", "sees+dog VPP:", "sees+dog VPP", 'Did you mean "VP"?'),
    ("N: [cat, dog],", "N: [cat, dog], adjective: big,", "adjective", "is never used in a sentence"),
    ("runs: 0.75", "runs: often", "often", "expected a probability"),
    ("    sample: 9\n", "", "{S: N VP", "needs `sample`"),
    ("sample: 9", "sample: 1e9", "1e9", "the limit is"),
    ("keep: N", "keep: [N, Verb]", "Verb", 'no symbol is called "Verb"'),
    ("match: N}", "match: {N: has}}", "{N: has}", '9 of the 9 rows match nothing in "has" of "nouns"'),
    ("size / 5", "size / has", "furry}", "expected a number"),
    ("size / 5", "sise / 5", "sise", 'Did you mean "size"?'),
    ("nouns.has, of: N}", "nouns.has}", "nouns.has", "with `of`"),
    (RULE, "rule: contrastive_hebian", "contrastive_hebian", 'Did you mean "contrastive_hebbian"?'),
    (RULE, "rule: tanh(pre * post)", "tanh(pre", "must be a sum of terms f(pre) * g(post) * h(w)"),
    (RULE, "rule: max(pre, post)", "max(pre", "a comparison"),
    (RULE, "rule: pre / (post + w)", "pre / (", "a divisor here takes post and w together"),
    (RULE, "rule: pre * mean(w)", "pre * mean", "goes over the units of one end"),
    (RULE, "rule: pre * psot", "pre * psot", 'Did you mean "post"?'),
    (RULE, "rule: pre.plos * post", "pre.plos", 'Did you mean "plus"?'),
    ("{rule: oja}", "{rule: generec}", "generec", "there are no `phases`"),
    ("probe -> answer: full", "probe -> answer: {rule: hebb}", "hebb}", "cannot learn by a local rule"),
    (RULE, RULE + "\n    penalties: {word -> state: w * w}", "word -> state: w", "would change nothing"),
    (RULE, RULE + "\n    stop_below: 0.25", "0.25", "without targets there is none"),
    (RULE, RULE + "\n    bptt: 17", "17", "`bptt` has no effect"),
    (RULE, RULE + "\n    batch: event #", "event #", "cannot go with them"),
    ("minus: {ticks: 2}", "minus: {reset: False}", "False", "the first phase begins the item"),
    ("answer: {size: 2}", "answer: {size: 2, dt: 0.5}", "{size: 2, dt", "has no tick before"),
    ("probe -> answer: full", "probe -> answer: full\n  answer -> answer: {delay: 1}", "answer -> answer", "through time"),
    ("noise: {state: 0.1}", "noise: {answer: 0.1}", "answer: 0.1", "takes no noise"),
    ("{N: cat, ask: cat,", "{N: cat, ask: dog cat,", "dog cat", "a query's input or target is one vector"),
    ("{scale: gain}", "{scale: gain * tick}", "gain * tick", "cannot mix them"),
    ("like: ask", "like: aks", "aks", 'no stage is called "aks"'),
    ("restore: N", "restore: block", "block", 'no column is called "block"'),
    ("{layer: state, ahead: 1}", "{layer: word, ahead: 1}", "word, ahead", 'its target "word" has 4'),
    ("{layer: state, ahead: 1}", "{layer: state}", "{layer: state}", "is its own target"),
    ("units: [cat]", "units: [kat]", "kat", 'Did you mean "cat"?'),
    ("response.N == N", "response.N + 1", "response.N +", "holds text"),
    ("response.N == N", "response.N == 'dogs'", "response.N ==", 'Did you mean "dog"?'),
    ("> dog/1 - dog/2", "> dog/1 - dgo/2", "cat/1 -", 'Did you mean "dog/2"?'),
    ("by: [N, event]", "by: [N, event, has]", "[N, event, has", "a list of two"),
    ("by: event, within", "by: has, within", "again.start, by: has", "needs one value per item"),
]  # fmt: skip


def test_it_runs_and_its_report_says_what_was_done():
    study = run(write(EVERYTHING), report=True)
    page = (study.path / "report.html").read_text("utf-8")
    for phrase in (
        "probabilistic grammar",
        "every query in probes",
        "multiplied by gain",
        "Phase plus went on",
        "over repeats",
    ):
        assert phrase in page
    assert run(study.path / "spec.yaml", out="again").measures.equals(study.measures)


@pytest.mark.parametrize(("old", "new", "culprit", "message"), FAULTS, ids=[fault[3] for fault in FAULTS])
def test_a_fault_is_located_and_explained(capsys, old, new, culprit, message):
    assert EVERYTHING.count(old) == 1
    text = EVERYTHING.replace(old, new)
    status, _, error = command(capsys, "check", write(text))
    before = text[: text.index(culprit)]
    assert status == 2
    assert error.startswith(f"spec.yaml:{before.count(chr(10)) + 1}:{len(before) - before.rfind(chr(10))}: ")
    assert message in error.splitlines()[0]


def test_shared_materials_cannot_be_changed_by_a_name_of_ones_own(capsys):
    write(EVERYTHING, "other.yaml")
    error = command(capsys, "check", write(SMALL + "materials: other.yaml\n"))[2]
    assert error.startswith('spec.yaml:11:3: "other.yaml" has a "items" under `data` too')


@settings(max_examples=3 * settings().max_examples)
@given(st.data())
def test_no_edit_gives_anything_but_a_run_or_a_located_fault(data):
    document = written(parse(EVERYTHING, "spec.yaml"))
    parent, key = data.draw(st.sampled_from(list(_slots(document))))
    parent[key] = data.draw(st.sampled_from([*ODD_VALUES, "state", "answer", "probe", "hebb", "N", "event", "probes"]))
    try:
        plan = checked_plan(netspec.load(document), 0)
    except netspec.InputError as error:
        assert all(fault.at for fault in error.faults)
    else:
        assert alone(Course(plan, REFERENCE).run()).weights
