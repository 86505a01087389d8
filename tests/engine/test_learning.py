"""Queries, local rules, updates by event, layers as targets and tests that learn, on random networks."""

import copy
import re

import numpy as np
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from netspec.analysis.series import Series
from netspec.program import local_rules
from netspec.program.forward import ForwardPass
from netspec.training.gradcheck import compare_gradients
from tests.support.running import (
    REFERENCE,
    REFERENCE_WITH_PASSES,
    advance,
    assert_same_course,
    plan_of,
    record_of,
    trainer_of,
)
from tests.support.strategies import documents, is_trainable, with_queries, with_rules
from tests.support.textbook import Textbook

SOME = settings(max_examples=settings().max_examples // 2)
FEW = settings(max_examples=settings().max_examples // 8)  # where each is kernels to compile
_WRITTEN_OUT = {
    "hebb": "pre * post",
    "oja": "post * (pre - post * w)",
    "contrastive_hebbian": "pre.plus * post.plus - pre.minus * post.minus",
    "generec": "pre.minus * (post.plus - post.minus)",
}


def first_batch(plan):
    order = plan.stages["learn"].order
    (batch,) = order.batches(0, 1)
    return batch if order.counts is None else np.repeat(batch, order.counts[batch].astype(int))


def assert_gradients(trainer, expected):
    learners = trainer.plan.procedure.learning.learners
    assert learners
    for name in (learner.matrix for learner in learners):
        np.testing.assert_allclose(trainer.gradient(name), expected[name], rtol=1e-7, atol=1e-9, err_msg=name)


def queries_match_the_textbook(document):
    plan = plan_of(document)
    trainer, connections = trainer_of(plan, REFERENCE_WITH_PASSES)
    loss, gradients, _ = Textbook(document, connections.weights).run(first_batch(plan))
    assert advance(trainer)[0] == pytest.approx(loss, rel=1e-8, abs=1e-10)
    assert_gradients(trainer, gradients)


def rule_value(rule, pre, post, w):
    """Work a rule out for every weight at once, as it is written. `pre` and `post` are by phase."""
    text = re.sub(r"\((.*) if (.*) else (.*?)\) -", r"where(\2, \1, \3) -", _WRITTEN_OUT.get(rule, rule))
    words = {"w": w, "where": np.where, "tanh": np.tanh, "mean": np.mean, "max": np.max}
    words["winner"] = lambda x: np.arange(x.size).reshape(x.shape) == x.argmax()
    for phase in pre:
        for suffix in (f"_{phase}", ""):  # a word alone is of the last phase
            words |= {f"pre{suffix}": pre[phase][:, None], f"post{suffix}": post[phase][None]}
    return eval(re.sub(r"(pre|post)\.", r"\1_", text), words)


def rules_match_the_textbook(document):
    plan, stage = plan_of(document), document["stages"]["learn"]
    trainer, connections = trainer_of(plan, REFERENCE_WITH_PASSES)
    textbook = Textbook(document, connections.weights)
    textbook.loss, textbook.gradient = 0.0, np.zeros(textbook.count)
    rules = {name: document["projections"].get(name, {}).get("rule", stage["rule"]) for name in connections.weights}
    summed = dict.fromkeys((name for name, rule in rules.items() if rule != "backpropagation"), 0)
    for row in (textbook.rows[item] for item in first_batch(plan)):
        ends = {}
        for name, phase in stage["phases"].items():
            own = {"inputs": stage["inputs"] | phase.get("inputs", {})}
            textbook.stage = stage if name == "minus" else stage | own | phase | own | {"targets": {}}
            textbook.begin(stage.get("reset", True) if name == "minus" else phase.get("reset", True))
            states = [textbook.run_event(row, *event) for event in textbook.events(row)]
            ends[name] = {layer: dual.value for layer, dual in states[-1][-1].items()} | {"bias": np.ones(1)}
        for name in summed:
            pre, post = ({phase: ends[phase][end] for phase in ends} for end in name.split(" -> "))
            summed[name] = summed[name] - rule_value(rules[name], pre, post, connections.weights[name])
    assert advance(trainer)[0] == pytest.approx(textbook.loss, rel=1e-8, abs=1e-10)
    assert_gradients(trainer, textbook.gradients() | {n: s + 0 * connections.weights[n] for n, s in summed.items()})


@given(with_queries(documents()))
def test_queries_train_as_the_textbook_does_with_each_one_run_by_itself(document):
    queries_match_the_textbook(document)


@SOME
@given(with_queries(documents()))
def test_a_test_gives_each_query_the_textbooks_answer(document):
    record, rows = record_of(document, REFERENCE_WITH_PASSES), document["data"]["items"]["rows"]
    textbook = Textbook(document, record.weights["start"], is_test=True)
    textbook.run(range(len(rows)), forcing=False)
    found = record.whole_series()["look", "q1"]
    in_order = np.lexsort([found.columns["tick"], found.label("item").astype(int)])  # the queries stay in theirs
    np.testing.assert_allclose(found.columns["value"][in_order], np.ravel(textbook.answers["q1"]), atol=1e-10)
    assert found.label("story").tolist() == [rows[int(item) - 1]["story"] for item in found.label("item")]


@FEW
@given(with_queries(documents(exact=True, random_parts=True)))
def test_the_gradients_of_queries_match_finite_differences(document):
    comparisons = list(compare_gradients(plan_of(document), REFERENCE_WITH_PASSES))
    assert comparisons
    assert [comparison for comparison in comparisons if not comparison.agrees] == []


@given(with_rules(documents()))
def test_local_rules_give_what_they_say_weight_by_weight(document):
    rules_match_the_textbook(document)


@SOME
@given(documents() | with_queries(documents()))
def test_updates_by_event_follow_the_textbook_while_state_runs_on(document):
    document["stages"]["learn"] |= {"batch": "event", "order": "ordered", "frequency": None, "updates": 50}
    assume(is_trainable(document))
    trainer, connections = trainer_of(plan_of(document), REFERENCE_WITH_PASSES)
    textbook = Textbook(document, connections.weights)
    for row in textbook.rows * 2:
        for number, event in enumerate(textbook.events(row)):
            textbook.begin(number == 0 and textbook.stage.get("reset", True))
            textbook.loss, textbook.gradient = 0.0, np.zeros(textbook.count)
            textbook.run_event(row, *event)
            assert advance(trainer)[0] == pytest.approx(textbook.loss, rel=1e-8, abs=1e-10)
            assert_gradients(trainer, textbook.gradients())
            textbook.weights = trainer.connections().weights


@SOME
@given(documents(), st.sampled_from([1, 2]), st.data())
def test_a_layer_as_a_target_is_its_activity_held_constant(document, ahead, data):
    stage, layers = document["stages"]["learn"], document["layers"]
    name = data.draw(st.sampled_from(sorted(stage["targets"])))
    source = data.draw(st.sampled_from([other for other in layers if layers[other]["size"] == layers[name]["size"]]))
    ahead -= source != name
    stage |= {"force": [], "reset": True}
    stage["loss"][name]["kind"], document["tests"] = "squared_error", {}
    with_layer = copy.deepcopy(document)
    with_layer["stages"]["learn"]["targets"][name] = {"layer": source, "ahead": ahead}
    assume(is_trainable(with_layer) and is_trainable(document))
    plan = plan_of(with_layer)
    assume(plan.stages["learn"].items.events.tolist() == plan_of(document).stages["learn"].items.events.tolist())
    trainer, connections = trainer_of(plan, REFERENCE_WITH_PASSES)
    textbook = Textbook(document, connections.weights)
    textbook.loss, textbook.gradient = 0.0, np.zeros(textbook.count)
    for row in (textbook.rows[item] for item in first_batch(plan)):
        textbook.begin(resets=True)
        events = [(vectors | {name: vectors[name] * np.nan}, *timing) for vectors, *timing in textbook.events(row)]
        states = [textbook.run_event(row, *event) for event in events]
        for (_, ticks, grace), now, later in zip(events, states, states[ahead:], strict=False):
            for tick in range(grace, ticks):
                textbook.add_loss(name, now[tick][name], later[min(tick, len(later) - 1)][source].value)
    assert advance(trainer)[0] == pytest.approx(textbook.loss, rel=1e-8, abs=1e-10)
    assert_gradients(trainer, textbook.gradients())


def learning_as_it_goes(document):
    """Add a test that learns from the start, and one that watches the stage go through the same items."""
    stage, look = document["stages"]["learn"], document["tests"]["look"]
    stage |= {"batch": 1, "order": "ordered", "frequency": None, "updates": len(document["data"]["items"]["rows"])}
    look["measures"].pop("drawn")
    look["measures"]["sent_back"] = {"formula": f"sum(error({sorted(stage['targets'])[0]}))"}
    if "queries" in stage:
        look["queries"] = stage["queries"]
    document["tests"] |= {"watch": look | {"after": None, "every": 1}, "learning": look | {"learn": {"like": "learn"}}}
    assume(is_trainable(document))
    return document


ANY_WAY_TO_LEARN = st.one_of(
    *(
        kind(documents(kinds=("momentum", "adam", "bounded", "rprop")))
        for kind in (lambda d: d, with_queries, with_rules)
    )
).map(learning_as_it_goes)


def learning_matches_the_stage(document):
    document["stages"]["learn"]["reset"] = True
    assume(is_trainable(document))
    series = record_of(document, REFERENCE_WITH_PASSES).whole_series()
    for measure in document["tests"]["look"]["measures"]:
        both = Series.joined([series["look", measure], series["watch", measure]])
        just_before = both.label("item").astype(int) == both.columns["update"] + 1
        found = series["learning", measure].columns["value"]
        np.testing.assert_allclose(found, both.columns["value"][just_before], rtol=1e-8, atol=1e-10, err_msg=measure)


@given(ANY_WAY_TO_LEARN)
def test_a_test_that_learns_measures_each_item_as_the_stage_would_have_met_it(document):
    learning_matches_the_stage(document)


@FEW
@given(with_queries(documents(random_parts=True)) | with_rules(documents(random_parts=True)), st.booleans())
def test_each_backend_matches_the_reference(exact, document, is_by_event):
    if is_by_event and "queries" in document["stages"]["learn"]:
        document["stages"]["learn"]["batch"] = "event"
    document["tests"]["learning"] = document["tests"]["look"] | {"after": None, "learn": {"like": "learn"}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exact.machine, "items_at_once", lambda *_: 2)
        assert_same_course(record_of(document, exact), record_of(document, REFERENCE))


def _feedback_is_ignored(patch):
    patch.setattr(ForwardPass, "_feedback", None)


def _phases_never_restart(patch):
    patch.setattr(ForwardPass, "_restarts", None)


def _a_term_is_lost(patch):
    original = local_rules.terms_of
    patch.setattr(local_rules, "terms_of", lambda rule: original(rule)[:1])


def _the_update_is_not_forced(patch):
    original = ForwardPass.__init__
    patch.setattr(
        ForwardPass, "__init__", lambda self, given, _, *rest: original(self, given, given.procedure.forced, *rest)
    )


@pytest.mark.parametrize(
    ("plant", "check", "drawn"),
    [
        (_feedback_is_ignored, queries_match_the_textbook, with_queries(documents())),
        (_phases_never_restart, rules_match_the_textbook, with_rules(documents())),
        (_a_term_is_lost, rules_match_the_textbook, with_rules(documents())),
        (
            _the_update_is_not_forced,
            learning_matches_the_stage,
            documents().filter(lambda d: d["stages"]["learn"]["force"]).map(learning_as_it_goes),
        ),
    ],
)
def test_the_properties_catch_a_planted_bug(monkeypatch, plant, check, drawn):
    plant(monkeypatch)

    @settings(max_examples=200, phases=[Phase.generate], report_multiple_bugs=False)
    @given(drawn)
    def search(document):
        check(document)

    with pytest.raises(AssertionError):
        search()
