"""Tables from files and from other tables."""

from pathlib import Path

import pytest

import netspec
from netspec.data.materials import Materials
from tests.support.running import SMALL, small, write

CLEAN = {"word": ["cat", "sea lion", "dog"], "size": ["0.5", "12", "-1.25"]}
AWKWARD_WORDS = ["no", "on", "null", "true", "NA", "nan", "007", "1_000", "2020-01-02", "~", "1e3"]


def columns(table):
    return {name: column.texts().tolist() for name, column in table.columns.items()}


def from_file(content, name="table.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Materials(small(data__t={"file": name}), 0).table("t")


def derived(definition, seed=0):
    rows = [{"a": "x", "n": 1}, {"a": "y", "n": 2}, {"a": "z", "n": 1}]
    return columns(Materials(small(data__p={"rows": rows}, data__t=definition), seed).table("t"))


@pytest.mark.parametrize(
    "content",
    [
        "word,size\ncat,0.5\nsea lion,12\ndog,-1.25",
        "\ufeffword,size\r\ncat,0.5\r\nsea lion,12\r\ndog,-1.25\r\n",
        "word,size\rcat,0.5\rsea lion,12\rdog,-1.25\r",
        "word;size\ncat;0,5\nsea lion;12\ndog;-1,25\n",
        "sep=;\nword;size\ncat;0,5\nsea lion;12\ndog;-1,25\n",
        "word\tsize\ncat\t0.5\nsea lion\t12\ndog\t-1.25\n",
        'word, size\ncat , 0.5\n"sea lion", "12"\ndog, -1.25 \n',
        "\nword,size\n\ncat,0.5\n,\nsea lion,12\ndog,-1.25\n,\n\n",
        "Stimuli,\nsecond draft,\n,\nword,size\ncat,0.5\nsea lion,12\ndog,-1.25\n",
        "Stimuli\nword,size\ncat,0.5\nsea lion,12\ndog,-1.25\n",
        ",word,size,,\n,cat,0.5,,\n,sea lion,12,,\n,dog,-1.25,,\n",
        '"",word,size\n1,cat,0.5\n2,sea lion,12\n3,dog,-1.25\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_table(content):
    assert columns(from_file(content)) == CLEAN


def test_one_column_of_phrases_is_not_split():
    assert columns(from_file('words\nthe cat; the dog\n"yes, it is"\nno\n')) == {
        "words": ["the cat; the dog", "yes, it is", "no"]
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("word,size\ncat,1\ndog\nfox,2\n", r'table.csv:3: .*before the column "size"'),
        ("word,size\ncat,1\ndog,2,5\n", "table.csv:3: .*decimal comma"),
        ('word,size\ncat,1\n"dog,2\nfox,3\n', "table.csv:3: a quotation mark"),
        ("word;size\ncat;0,5\ndog;1.234\n", 'table.csv:3: "1.234" is ambiguous'),
        ("word;size\ncat;5\ndog;1.234\n", 'table.csv:3: "1.234" is ambiguous'),
        ("word,size\ncat,5\ndog,2\nTotal,7\n", "table.csv:4: this row holds the totals"),
        ("word,size\n", "header and no rows"),
        ("", "is empty"),
        ("word,size\ncaf\xe9,1\n".encode("latin-1"), "table.csv:2: this is not UTF-8"),
        ("word,size\ncat,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_unclear_file_is_refused_with_its_line(content, message):
    with pytest.raises(netspec.InputError, match=message):
        from_file(content)


def test_text_in_a_numeric_column_is_told_with_file_line_and_column():
    with pytest.raises(netspec.InputError, match=r'table.csv:4: column "size": expected a number, not "NA"'):
        from_file("word,size\ncat,1\n\ndog,NA\n").column("size").numbers()


def test_words_stay_as_typed_in_a_file_an_inline_row_and_a_word_list():
    assert columns(from_file("word\n" + "\n".join(AWKWARD_WORDS)))["word"] == AWKWARD_WORDS
    rows = ", ".join(f"{{word: {word}}}" for word in AWKWARD_WORDS)
    text = SMALL.replace(
        "data:\n", f"codes:\n  c: {{localist: [{', '.join(AWKWARD_WORDS)}]}}\ndata:\n  t: {{rows: [{rows}]}}\n"
    )
    materials = Materials(netspec.load(write(text)), 0)
    assert columns(materials.table("t"))["word"] == list(materials.code("c").words) == AWKWARD_WORDS


def test_cross_varies_the_last_table_fastest():
    table = derived({"cross": {"l": "p", "r": "p"}, "where": {"l.n": 1}})
    assert list(zip(table["l.a"], table["r.a"], strict=True)) == [(left, right) for left in "xz" for right in "xyz"]


def test_each_gives_a_row_per_mapping_and_reads_the_incoming_row():
    table = derived({"from": "p", "where": {"a": ["x", "y"]}, "each": [{"a": "$n", "b": "$a-$n."}, {"b": "${a}s $$"}]})
    assert table == {"a": ["1", "x", "2", "y"], "n": ["1", "1", "2", "2"], "b": ["x-1.", "xs $", "y-2.", "ys $"]}


def test_tables_end_to_end_keep_the_columns_they_share():
    spec = small(data__p={"rows": [{"kind": "new", "other": 1}]}, data__t={"from": ["items", "p"]})
    assert columns(Materials(spec, 0).table("t")) == {"kind": ["even", "odd", "odd", "even", "new"]}


def test_unroll_gives_a_row_per_word():
    table = derived({"from": "p", "where": {"n": 1}, "each": {"words": "$a saw $a"}, "unroll": "words"})
    assert (table["words"], table["a"]) == (["x", "saw", "x", "z", "saw", "z"], list("xxxzzz"))


def test_a_sample_uses_rows_evenly_and_depends_on_the_seed_unless_it_has_its_own():
    def drawn(**more):
        return {"".join(derived({"from": "p", "sample": 8, "shuffle": True} | more, seed)["a"]) for seed in range(6)}

    assert len(drawn()) > 3
    assert len(drawn(seed=5)) == 1
    assert all(sorted(map(rows.count, "xyz")) == [2, 3, 3] for rows in drawn())


def test_an_empty_result_names_the_value():
    with pytest.raises(netspec.InputError, match='no row is left by `where`. In "a", no value is called "w"'):
        derived({"from": "p", "where": {"a": "w"}})


def test_where_can_join_crossed_tables():
    table = derived({"cross": {"l": "p", "r": "p"}, "where": {"l.n": "$r.n"}})
    assert list(map(str.__add__, table["l.a"], table["r.a"])) == ["xx", "xz", "yy", "zx", "zz"]


def test_a_balanced_sample_draws_equally_from_each_group():
    assert sorted(derived({"from": "p", "sample": 12, "balance": "n"})["a"]) == list("xxxyyyyyyzzz")


def test_a_comma_that_may_mark_thousands_is_not_taken_for_a_decimal_sign():
    with pytest.raises(netspec.InputError, match='table.tsv:3: .*not "1,200"'):
        from_file("word\tn\ncat\t3\ndog\t1,200\n", "table.tsv").column("n").numbers()
    assert from_file("word\tn\ncat\t0,3\ndog\t1,200\n", "table.tsv").column("n").numbers().tolist() == [0.3, 1.2]
    assert from_file("word,n\ncat,\u22123\ndog,4\ntotal,9\n").column("n").numbers().tolist() == [-3, 4, 9]
