"""The Sentence Gestalt model, its rivals, and the hub-and-spoke model."""

import numpy as np
import pandas as pd
import pytest

import netspec
from netspec.data.materials import Materials
from tests.support.running import run


def table_of(name):
    table = Materials(netspec.load("gestalt"), 0).table(name)
    return pd.DataFrame({key: column.texts() for key, column in table.columns.items()})


def test_the_corpus_is_the_published_environment():
    sentences = table_of("sentences").astype({"p": float})
    p = sentences.set_index("words").p / sentences.p.sum()
    assert (
        len(sentences),
        sentences.words.nunique(),
        len(set(" ".join(sentences.words).replace("+", " ").split())),
    ) == (468, 468, 74)
    assert p["man play chess in+living_room"] == pytest.approx(0.28 / 12)
    assert p["during+breakfast toast was+eat by+girl in+balcony"] == pytest.approx(0.5 * 0.1 * 0.4 * 0.05 / 12)
    np.testing.assert_allclose(sentences.groupby("action").p.sum(), 1)
    assert (p * p.index.str.split().str.len()).sum() == pytest.approx(3.92, abs=0.005)


def test_each_event_has_two_probes_for_each_role_and_each_counts_twice_as_much_as_the_next():
    probes = table_of("probes").sort_values(["round", "place"], kind="stable")
    gains = probes.groupby(["action", "agent", "patient", "voice", "situation"]).gain.agg(
        lambda gains: tuple(map(int, gains))
    )
    assert set(gains) == {tuple(2 ** np.arange(count)[::-1]) for count in (4, 6, 8, 10)}


def test_a_gestalt_network_that_is_a_quarter_trained_shows_the_congruity_effect():
    short = {"stages.learn.updates": 196_000, "tests.development": None, "tests.comprehension": None}
    study = run("gestalt", set=short | {"claims.rises_and_falls": None, "claims.comprehension_rises": None})
    verdicts = study.claims.groupby("claim").verdict.first()
    assert (verdicts.congruity, verdicts.associative_priming) == ("pass", "pass")


def test_the_rivals_meet_the_same_stimuli_and_give_one_table():
    study = run("n400", variant=["gestalt", "ri", "srn", "lstm"], set={"stages.*.updates": 5})
    assert study.measures.query("test != 'comprehension'").groupby("variant").words.agg(tuple).nunique() == 1
    assert np.isfinite(study.measures.value).all()
    header, *rows = str(study).partition("At a glance")[2].splitlines()[2:]
    assert header.split() == ["gestalt", "ri", "srn", "lstm", "published"]
    assert [row.split()[0] for row in rows] == list(netspec.load("n400").claims)


def test_every_naming_response_of_the_hub_is_of_just_one_kind():
    found = run("hub", set={"tests.naming.repeats": 2}).measures
    kinds = found.pivot(index=["item", "severity", "repeat"], columns="measure", values="value")
    assert (kinds.sum(axis=1) == 1).all()
    by_severity = kinds.groupby("severity").mean()
    assert by_severity.correct[0] >= 0.95
    assert by_severity.omission[0.5] > 0.4
