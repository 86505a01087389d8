"""Which row a network names, how it arranges its items, and the word that each value is about."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, pdist

from netspec.analysis import geometry
from netspec.inference import statistics
from tests.support.running import run

WORDS = [
    {"name": "cat", "kind": "mammal", "legs": 4, "v": [1, 0, 0]},
    {"name": "dog", "kind": "mammal", "legs": 4, "v": [0, 1, 0]},
    {"name": "hen", "kind": "bird", "legs": 2, "v": [0, 0, 1]},
]
SAID = [[0.9, 0.1, 0], [0.1, 0.8, 0], [0.2, 0.1, 0.9], [0.3, 0.2, 0.1], [0.8, 0.75, 0]]


def saying(measures, claims=None, **test):
    """Return a spec whose output is its input. Every item should be called a cat."""
    return {
        "netspec": 1,
        "name": "saying",
        "layers": {"given": {"size": 3}, "said": {"size": 3, "activation": "linear", "bias": False}},
        "projections": {"given -> said": {"pattern": "one_to_one", "init": {"constant": 1}}},
        "data": {"words": {"rows": WORDS}, "items": {"rows": [WORDS[0] | {"x": x, "size": sum(x)} for x in SAID]}},
        "tests": {
            "look": {"data": "items", "inputs": {"given": "x"}, "targets": {"said": "v"}, "measures": measures, **test}
        },
        "claims": claims or {},
    }


def response(**keys):
    return {"kind": "response", "layer": "said", "among": "words", "metric": "euclidean", **keys}


def test_a_response_names_the_nearest_row_or_none(backend):
    found = run(
        saying({"near": response(limit=0.5), "clear": response(gap=0.1)}), backend=backend, dtype="float64", out="out"
    )
    for table in (found.measures, pd.read_csv("out/measures.csv")):
        near, clear = (table[table.measure == name] for name in ("near", "clear"))
        assert near.response.tolist() == ["cat", "dog", "hen", "none", "none"]
        assert near["response.kind"].tolist() == ["mammal", "mammal", "bird", "none", "none"]
        assert clear.response.tolist() == ["cat", "dog", "hen", "cat", "none"]
        np.testing.assert_allclose(near.value, cdist(SAID, np.eye(3)).min(axis=1))


def test_kinds_of_error_are_counted_and_claimed():
    measures = {
        "semantic": response(limit=0.5, value="response.kind == kind and response != name"),
        "omitted": response(limit=0.5, value="response == 'none'"),
        "legs_lost": response(value="legs - response.legs"),
    }
    claims = {
        "rate": {"of": "look.omitted", "expect": ["mean >= 0.4", "mean <= 0.4"]},
        "birds": {"of": "look.legs_lost", "where": {"response.kind": "bird"}, "expect": "mean >= 2"},
    }
    study = run(saying(measures, claims))
    found = study.measures.groupby("measure").value.agg(list)
    assert (found.semantic, found.omitted, found.legs_lost) == ([0, 1, 0, 0, 0], [0, 0, 0, 1, 1], [0, 0, 2, 0, 0])
    assert set(study.claims.verdict) == {"pass"}


@pytest.mark.parametrize("metric", ["correlation", "cosine", "euclidean"])
def test_representational_similarity_is_the_correlation_of_all_distances(monkeypatch, metric):
    monkeypatch.setattr(geometry, "_PAIRS_AT_ONCE", 9)
    reference = np.random.default_rng(0).random((len(SAID), 7)).round(3)
    document = saying(
        {"r": {"kind": "representational_similarity", "layer": "said", "binding": "other", "metric": metric}}
    )
    for row, vector in zip(document["data"]["items"]["rows"], reference, strict=True):
        row["other"] = vector
    (found,) = run(document, dtype="float64").measures.value
    assert found == pytest.approx(stats.pearsonr(pdist(SAID, metric), pdist(reference, metric)).statistic)


def sentences(measures, claims=None):
    words = {"column": "words", "code": "words"}
    rows = [{"words": f"{a} {b} {c}", "kind": a} for a in ("cat", "dog") for b, c in ("xy", "yx", "xx")]
    return {
        "netspec": 1,
        "name": "sentences",
        "defaults": {"projection": {"init": {"range": 2}}},
        "layers": {"word": {"size": 4}, "next": {"size": 4, "activation": "softmax"}},
        "projections": {"word -> next": "full"},
        "data": {"items": {"rows": rows}},
        "codes": {"words": {"localist": "items.words"}},
        "tests": {
            "look": {
                "data": "items",
                "inputs": {"word": words},
                "targets": {"next": words | {"ahead": 1}},
                "measures": measures,
            }
        },
        "claims": claims or {},
    }


def test_a_value_for_an_event_names_its_word_and_under_ahead_the_predicted_one():
    kinds = {"surprisal": {}, "entropy": {}, "mean": {"at": "mean"}}
    found = run(sentences({kind: {"kind": kind, "layer": "next", **keys} for kind, keys in kinds.items()})).measures
    first = found[found.item == "1"].groupby("measure").word.agg(list)
    assert (first.surprisal, first.entropy) == (["x", "y"], ["cat", "x", "y"])
    assert pd.isna(first["mean"]).all()


def test_claims_by_position_and_of_interactions_are_the_usual_tests():
    claims = {
        "position": {"of": "look.s", "by": "event", "expect": "1 > 2"},
        "mixed": {"of": "look.s", "by": ["kind", "event"], "expect": "(cat/1 - cat/2) > (dog/1 - dog/2)"},
        "words": {"of": "look.s", "by": "word", "expect": "differ"},
    }
    study = run(sentences({"s": {"kind": "surprisal", "layer": "next"}}, claims), dtype="float64")
    found, s = study.claims.set_index("claim"), study.measures.value.to_numpy().reshape(2, 3, 2)
    assert found.p.position == pytest.approx(stats.ttest_rel(s[..., 0].ravel(), s[..., 1].ravel()).pvalue)
    assert found.p.mixed == pytest.approx(stats.ttest_ind(*(s[..., 0] - s[..., 1]), equal_var=False).pvalue)
    assert found.estimate.mixed == pytest.approx(np.diff((s[..., 1] - s[..., 0]).mean(axis=1))[0])
    assert found.method.words == "one-way ANOVA"


def test_an_interaction_between_four_groups_is_welchs_contrast():
    groups = [np.random.default_rng(n).normal(n == 0, 1 + n, 8 + n) for n in range(4)]
    found = statistics.contrast([sign * group for sign, group in zip((1, -1, -1, 1), groups, strict=True)], False, 1)
    errors = np.array([stats.sem(group) ** 2 for group in groups])
    assert found.statistic == pytest.approx(
        (groups[0].mean() - groups[1].mean() - groups[2].mean() + groups[3].mean()) / errors.sum() ** 0.5
    )
    assert found.df1 == pytest.approx(errors.sum() ** 2 / (errors**2 / (7, 8, 9, 10)).sum())


def test_noisy_repeats_can_be_the_observations():
    claim = {"of": "look.y", "by": "size", "within": "repeat", "where": {"size": ["1.0", "0.9"]}, "expect": "1.0 > 0.9"}
    study = run(
        saying({"y": {"kind": "mean", "layer": "said"}}, {"c": claim}, noise={"said": 0.05}, repeats=30),
        dtype="float64",
    )
    by_item = study.measures.value.to_numpy().reshape(30, -1)
    assert study.claims.p.item() == pytest.approx(stats.ttest_rel(by_item[:, 0], by_item[:, 1]).pvalue)


def test_a_claim_by_variant_can_be_an_interaction():
    document = sentences({"s": {"kind": "surprisal", "layer": "next", "at": "mean"}})
    document["variants"] = {"flat": {"set": {"projections.word -> next.init": {"constant": 0}}}}
    document["claims"] = {
        "c": {"of": "look.s", "by": ["variant", "kind"], "expect": "base/cat - flat/cat > base/dog - flat/dog"}
    }
    study = run(document, variant="all", dtype="float64")
    s = study.measures.value.to_numpy().reshape(2, 2, 3)
    assert study.claims.p.item() == pytest.approx(stats.ttest_ind(*(s[0] - s[1]), equal_var=False).pvalue)
