"""Measures that are written as formulas, against the same sums taken from the recorded activations."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from netspec.training.engine import Engine
from tests.support.equations import formulas
from tests.support.gpus import GPUS, backend_for
from tests.support.running import plan_of, record_of, run, values

WORDS = ["cat", "dog", "eel"]
TARGETS = np.eye(3)[[1, 1, 2, 2, 2, 2, 0, 0]]  # on each of two ticks of two words of two items


def document(measures, **test):
    words = {"column": "heard", "code": "words"}
    return {
        "netspec": 1,
        "name": "formulas",
        "defaults": {"projection": {"init": {"range": 2}}},
        "layers": {"word": {"size": 3}, "memory": {"size": 4, "unit": "lstm"}, "out": {"size": 3, "flat_spot": 0.1}},
        "projections": {"word -> memory": "full", "memory -> memory": {"delay": 1}, "memory -> out": "full"},
        "codes": {"words": {"localist": WORDS}},
        "data": {
            "items": {
                "rows": [
                    {"heard": "cat dog", "said": "dog eel", "size": 2, "each": "1 2"},
                    {"heard": "cat eel", "said": "eel cat", "size": 5, "each": "3 4"},
                ]
            }
        },
        "tests": {
            "look": {
                "data": "items",
                "inputs": {"word": words},
                "targets": {"out": words | {"column": "said"}},
                "ticks": 2,
                "measures": {"y": {"kind": "activation", "layer": "out"}, **measures},
                **test,
            }
        },
    }


def earlier(y, start, by=1):
    return np.concatenate([np.full_like(y.reshape(2, 4, -1)[:, :by], start), y.reshape(2, 4, -1)[:, :-by]], 1).reshape(
        8, -1
    )


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ({"formula": "sum(abs(out - previous(out)))"}, lambda y: np.abs(y - earlier(y, 0.5)).sum(1)),
        ({"formula": "sum(previous(out))", "per": "event"}, lambda y: earlier(y, 0.5, 2).sum(1)[1::2]),
        (
            {"formula": "out * size + each"},
            lambda y: y * np.repeat([2, 5], 4)[:, None] + np.repeat([1, 2, 3, 4], 2)[:, None],
        ),
        ({"formula": "out[dog] - out[0] + tick"}, lambda y: y[:, 1] - y[:, 0] + np.tile([1, 2, 3, 4], 2)),
        (
            {"formula": "max(out) - min(out)", "at": [2, 4], "pool": "sum"},
            lambda y: np.ptp(y, 1).reshape(2, 4)[:, 1:].sum(1),
        ),
        ({"formula": "cosine(out, target(out))"}, lambda y: (y * TARGETS).sum(1) / np.linalg.norm(y, axis=1)),
        ({"formula": "sum(winner(out) * out)", "event": "last", "at": 1}, lambda y: y.max(1)[[2, 6]]),
        ({"formula": "error(out)"}, lambda y: y - TARGETS),
        ({"formula": "logistic(out.net)"}, lambda y: y),
    ],
    ids=lambda given: given["formula"] if isinstance(given, dict) else "",
)
def test_a_formula_gives_its_value(exact, measure, expected):
    record = record_of(document({"found": measure}), exact)
    y = values(record, "look", "y").reshape(8, 3)
    np.testing.assert_allclose(values(record, "look", "found"), np.ravel(expected(y)), atol=1e-12)


def test_variables_and_their_past_can_be_read(exact):
    formula = "memory.c - logistic(memory.f) * previous(memory.c) - logistic(memory.i) * tanh(memory.g)"
    record = record_of(document({"rest": {"formula": formula}, "c": {"formula": "memory.c"}}), exact)
    assert np.abs(values(record, "look", "c")).min() > 1e-4
    np.testing.assert_allclose(values(record, "look", "rest"), np.zeros(32), atol=1e-12)


def test_the_error_of_a_hidden_net_is_the_derivative_of_that_ticks_loss(exact):
    measures = {
        name: {"formula": text}
        for name, text in {"e": "error(memory.o)", "o": "logistic(memory.o)", "h": "memory"}.items()
    }
    record = record_of(document(measures, loss="squared_error"), exact)
    y, found, gate, hidden = (values(record, "look", name).reshape(8, -1) for name in "yeoh")
    sent_back = ((y - TARGETS) * y * (1 - y)) @ record.weights["start"]["memory -> out"].T
    np.testing.assert_allclose(found, sent_back * hidden * (1 - gate), atol=1e-12)


def test_when_gives_the_first_tick_and_says_how_often_there_is_none(backend):
    measures = {
        "first": {"when": "sum(out) > 0 and tick >= size"},
        "in_event": {"when": "word[dog] or word[eel]", "event": 2},
    }
    study = run(document(measures), seeds=3, backend=backend)
    found = study.measures.query("seed == 0").groupby("measure").value.agg(list)
    np.testing.assert_array_equal(found["first"], [2, np.nan])
    assert found["in_event"] == [1, 1]
    assert "never held for 3 of its 6 values" in str(study)


def test_clamped_units_have_no_target_or_loss(exact):
    measures = {"error": {"kind": "error", "layer": "out"}, "scored": {"formula": "sum(known(target(out)))"}}
    spec = document(measures)
    spec["data"]["items"]["each"] = {"cue": [0.3, None, None]}
    spec["tests"]["look"]["inputs"]["out"] = {"column": "cue", "during": [1, 1]}
    record = record_of(spec, exact)
    y, is_free = values(record, "look", "y").reshape(8, 3), np.tile([[0, 1, 1], [1, 1, 1]], (4, 1))
    assert (y[::2, 0] == 0.3).all()
    assert values(record, "look", "scored").tolist() == is_free.sum(1).tolist()
    np.testing.assert_allclose(values(record, "look", "error"), -(np.log(np.abs(1 - TARGETS - y)) * is_free).sum(1))


def test_spellings_give_a_word_to_each_event():
    spec = document({})
    spec["layers"]["word"]["size"], spec["codes"]["letters"] = 6, {"localist": ["a", "b"]}
    spec["data"]["items"] = {"rows": [{"heard": "ab __ _ b_a", "said": "cat cat cat cat"}]}
    spec["tests"]["look"]["inputs"]["word"] = {"column": "heard", "code": "letters", "as": "spellings"}
    patterns = plan_of(spec).tests[0].items.inputs["word"]
    assert patterns.of_event[2] == -1
    assert patterns.vectors[patterns.of_event[[0, 1, 3]]].tolist() == [[1, 0, 0, 1, 0, 0], [0] * 6, [0, 1, 0, 0, 1, 0]]


@given(formulas(["out", "previous(out)", "target(out)", "size", "0.3"], depth=3), st.sampled_from([*GPUS[:1], "numpy"]))
@settings(max_examples=settings().max_examples // 2)
def test_a_drawn_formula_is_what_numpy_makes_of_it(text, name):
    text = f"out + {text.replace('first', 'out')}"
    with pytest.MonkeyPatch.context() as patch:
        record = record_of(document({"drawn": {"formula": text}}), Engine(backend_for(name, patch), "float64"))
    y, expected = values(record, "look", "y").reshape(8, 3), []
    for moment, before in enumerate(earlier(y, 0.5)):
        words = {
            "out": y[moment],
            "before": before,
            "wanted": TARGETS[moment],
            "size": np.array([2.0 if moment < 4 else 5.0]),
        }
        words |= {
            "tick": moment % 4 + 1,
            "tanh": np.tanh,
            "logistic": special.expit,
            "softplus": partial(np.logaddexp, 0),
        }
        words |= {"softmax": special.softmax, "winner": lambda x: np.eye(3)[np.argmax(x)]}
        words |= {key: getattr(np, key) for key in ("sum", "mean", "max", "min")}
        expected.append(eval(text.replace("previous(out)", "before").replace("target(out)", "wanted"), words))
    np.testing.assert_allclose(values(record, "look", "drawn"), np.ravel(expected), rtol=1e-9, atol=1e-12)


def test_a_target_that_is_another_layer_is_read_though_no_measure_names_it():
    record = record_of(
        document({"gap": {"formula": "out - target(out)"}}, targets={"out": {"layer": "word"}}),
        Engine("numpy", "float64"),
    )
    heard = np.eye(3)[[0, 0, 1, 1, 0, 0, 2, 2]]
    np.testing.assert_allclose(values(record, "look", "gap"), values(record, "look", "y") - heard.ravel())
