"""Joins, computed columns, grammars, codes of features, and materials that are shared between specs."""

import shutil
from collections import Counter

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import netspec
from netspec.data.cache import Cache
from netspec.data.materials import Materials
from tests.support.running import SMALL, record_of, run, small, values, write

RELATIVES = {
    "S": "NP VP",
    "NP": {"the N": 0.7, "the N that VP": 0.3},
    "VP": {"sleeps": "1/2", "sees NP": "1/2"},
    "N": {"boy": 0.6, "girl": 0.399, "aardvark": 0.001},
}


def materials_of(data, codes=None, seed=0):
    changes = {f"data__{name}": table for name, table in data.items()}
    return Materials(small(**changes, codes=codes or {}), seed)


def rows_of(table):
    return list(zip(*(column.texts() for column in table.columns.values()), strict=True))


KEYED_ROWS = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["1", "2", "x y"])), min_size=1, max_size=8)


@given(KEYED_ROWS, KEYED_ROWS)
def test_a_join_gives_the_rows_that_pandas_does_and_counts_those_left_out(left, right):
    mine = pd.DataFrame([*left, right[0]], columns=["a", "b"]).assign(n=lambda rows: rows.index.astype(str))
    theirs = pd.DataFrame(right, columns=["a", "c"]).assign(n=lambda rows: rows.index.astype(str))
    tables = {"mine": {"rows": mine.to_dict("records")}, "theirs": {"rows": theirs.to_dict("records")}}
    materials = materials_of(
        tables | {"both": {"from": "mine", "join": {"data": "theirs", "match": {"a": "a", "b": "c"}}}}
    )
    expected = mine.merge(theirs, left_on=["a", "b"], right_on=["a", "c"])
    assert list(materials.table("both").columns) == ["a", "b", "n", "c", "theirs.n"]
    assert rows_of(materials.table("both")) == sorted(
        expected.itertuples(index=False, name=None), key=lambda row: (row[2], row[4])
    )
    lost = len(mine) - expected.n_x.nunique()
    assert [f"{lost} of the {len(mine)} rows match nothing" in str(one) for one in materials.remarks.warnings] == [
        True
    ] * (lost > 0)


def test_a_join_of_large_tables_never_builds_their_product():
    write("key,v\n" + "".join(f"k{n},{n}\n" for n in range(30_000)), "big.csv")
    table = materials_of(
        {"big": {"file": "big.csv"}, "both": {"from": "big", "join": {"data": "big", "match": "key"}}}
    ).table("both")
    assert table.column("v").numbers().tolist() == table.column("big.v").numbers().tolist() == list(range(30_000))


def test_probabilities_multiply_and_rows_are_drawn_by_them():
    tables = {
        "who": {"rows": [{"word": "man", "p": 0.9}, {"word": "boy", "p": 0.1}, {"word": "ghost", "p": 0}]},
        "what": {"rows": [{"word": "eats", "p": 0.7}, {"word": "sings", "p": 0.3}]},
        "all": {
            "cross": {"a": "who", "b": "what"},
            "each": {"words": "$a.word $b.word"},
            "compute": {"p": "a.p * b.p", "n": "p * 100"},
        },
        "drawn": {"from": "all", "sample": 5000, "weight": "p"},
    }
    materials = materials_of(tables, {"words": {"localist": "drawn.words"}})
    assert materials.table("all").column("n").texts().tolist() == ["63", "27", "7", "3", "0", "0"]
    counts = Counter(materials.table("drawn").column("words").texts())
    assert (
        stats.chisquare(
            [counts[w] for w in ("man eats", "man sings", "boy eats", "boy sings")], [3150, 1350, 350, 150]
        ).pvalue
        > 0.001
    )
    assert materials.code("words").words == ["boy", "eats", "ghost", "man", "sings"]


def test_a_grammar_draws_each_sentence_with_its_probability():
    table = materials_of({"corpus": {"grammar": RELATIVES, "sample": 20_000, "keep": "N"}}).table("corpus")
    counts = Counter(table.column("sentence").texts())
    chances = {
        "the boy sleeps": 0.7 * 0.6 * 0.5,
        "the girl sees the boy": 0.7 * 0.399 * 0.5 * 0.7 * 0.6,
        "the boy that sleeps sleeps": 0.3 * 0.6 * 0.5 * 0.5,
        "the boy that sees the boy that sleeps sleeps": 0.3 * 0.6 * 0.5 * 0.3 * 0.6 * 0.5 * 0.5,
    }
    for sentence, chance in chances.items():
        assert stats.binomtest(counts[sentence], 20_000, chance).pvalue > 0.001
    for sentence, nouns in rows_of(table):
        assert nouns.split() == [word for word in sentence.split() if word in RELATIVES["N"]]


def test_each_network_draws_its_own_sentences_and_all_have_one_vocabulary():
    tables = {
        "corpus": {"grammar": RELATIVES, "sample": 3},
        "ended": {"from": "corpus", "each": {"words": "$sentence ."}},
    }
    each = [materials_of(tables, {"words": {"localist": "ended.words"}}, seed) for seed in range(4)]
    assert len({tuple(rows_of(one.table("corpus"))) for one in each}) == 4
    assert {tuple(one.code("words").words) for one in each} == {
        (".", "aardvark", "boy", "girl", "sees", "sleeps", "that", "the")
    }


def test_networks_that_share_a_cache_do_not_share_their_draws():
    spec, cache = small(data__corpus={"grammar": RELATIVES, "sample": 9}), Cache()
    first, second, again = (Materials(spec, seed, cache).table("corpus") for seed in (0, 1, 0))
    assert rows_of(first) != rows_of(second)
    assert again is first


def test_a_phrase_may_be_empty():
    grammar = {"S": "A b", "A": ["", "a"]}
    text = SMALL.replace("data:\n", 'data:\n  corpus: {grammar: {S: A b, A: ["", a]}, sample: 50, keep: A}\n', 1)
    study = run(write(text), out="out")
    for spec in (netspec.load("spec.yaml"), study.network().spec):
        assert list(spec.data["corpus"].grammar) == list(grammar)
        assert set(rows_of(Materials(spec, 0).table("corpus"))) == {("b", "_"), ("a b", "a")}


def test_features_name_their_units_and_joined_words_share_an_event():
    lexicon = {
        "rows": [{"word": "cat dog", "has": "furry"}, {"word": "dog", "has": "loyal"}, {"word": "eel", "has": "wet"}]
    }
    rows = [{"x": "cat+eel dog", "y": 1}]
    code = {"features": "lexicon.has", "of": "word", "joiner": "+"}
    binding = {"input": {"column": "x", "code": "c"}}
    changes = dict(  # noqa: C408
        data__lexicon=lexicon, data__items={"rows": rows}, codes={"c": code}, layers__input__size=3,
        stages__learn__inputs=binding, tests__recall__inputs=binding,
        tests__recall__measures={"all": {"kind": "activation", "layer": "input"}, "wet": {"formula": "input[wet]"}},
    )  # fmt: skip
    record = record_of(small(**changes))
    assert values(record, "recall", "all").tolist() == [1, 0, 1, 1, 1, 0]
    assert values(record, "recall", "wet").tolist() == [1, 0]
    lesioned = small(**changes, tests__recall__lesion={"input": {"units": "furry"}})
    assert values(record_of(lesioned), "recall", "all").tolist() == [0, 0, 1, 0, 1, 0]


def test_a_spec_takes_another_specs_materials_and_its_folder_keeps_them():
    write("x,y,kind\n0 1,1,a\n1 1,0,b\n1 0,1,c\n", "lab/items.csv")
    write("netspec: 1\ndata:\n  all: {file: items.csv}\n  items: {from: all, sample: 2}\n", "lab/shared.yaml")
    text = SMALL[: SMALL.index("data:")] + "materials: lab/shared.yaml\n" + SMALL[SMALL.index("stages:") :]
    study = run(write(text), seeds=3, out="out")
    shutil.rmtree("lab")
    assert netspec.retest("out", report=False).measures.equals(study.measures)
    assert study.measures.groupby("seed").kind.sum().nunique() > 1
