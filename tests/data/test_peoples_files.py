"""Tables, word vectors and matrices as they are really saved."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest

import netspec
from netspec.data.materials import Materials
from netspec.training.checking import checked_plan
from tests.data.test_tables import CLEAN, columns
from tests.support.running import run, small, write


def table(content, name, **keys):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Materials(small(data__t={"file": name} | keys), 0).table("t")


def code(content, name):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    found = Materials(small(codes={"k": {"file": name}}), 0).code("k")
    return dict(zip(found.words, found.vectors.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.tsv", '"word"\t"size"\n"1"\t"cat"\t0.5\n"2"\t"sea lion"\t12\n"3"\t"dog"\t-1.25\n'),
        ("r.txt", '"word" "size"\n"7" "cat" 0.5\n"2" "sea lion" 12\n"9" "dog" -1.25\n'),
        ("r.csv", '"word","size"\n"1","cat",0.5\n"2","sea lion",12\n"3","dog",-1.25\n'),
        ("bare.tsv", "word\tsize\n1\tcat\t0.5\n2\tsea lion\t12\n3\tdog\t-1.25\n"),
        ("aligned.txt", "word       size\r\ncat         0.5 \r\nsea lion     12\r\ndog       -1.25\r\n"),
        ("padded.txt", "word\t\tsize\ncat\t\t0.5\nsea lion\t12\ndog\t\t-1.25\n"),
        ("commas.tsv", "word\tsize\ncat\t0,5\nsea lion\t12\ndog\t-1,25\n"),
        ("margin.csv", "word,size,,\ncat,0.5,,\nsea lion,12,checked,\ndog,-1.25,,3\n,,,see Ann\n"),
        ("typed.csv", "word,size\ncat,0.5\nsea lion,12,ask Ann\ndog,-1.25\n"),
        ("margin.tsv", "word\tsize\ncat\t0.5\tnew\nsea lion\t12\ndog\t-1.25\n"),
    ],
)
def test_a_table_gives_the_clean_files_cells(name, content):
    assert columns(table(content, name)) == CLEAN


def test_notes_in_a_spreadsheets_margin_are_passed_over():
    book = openpyxl.Workbook()
    for row in (["word", "size"], ["cat", 0.5], ["sea lion", 12, 7], ["dog", -1.25, None, "note"]):
        book.active.append(row)
    book.save("book.xlsx")
    assert columns(Materials(small(data__t={"file": "book.xlsx"}), 0).table("t")) == CLEAN


@pytest.mark.parametrize(
    "words",
    [["She", '"go', "home", 'now"', "today"], ['"Wait," he called.', "She ran."], ['"', "Hello", '"'], ['5"', '"a']],
)
def test_quotation_marks_between_tabs_are_text(words):
    assert columns(table("word\tn\n" + "".join(f"{word}\t1\n" for word in words), "t.tsv"))["word"] == words
    assert columns(table("word\n" + "".join(f"{word}\n" for word in words), "t.tsv"))["word"] == words


def test_a_spreadsheets_quoting_between_tabs_is_still_understood():
    assert columns(table('word\tn\n"two\nlines"\t1\n"say ""hi"""\t2\n', "t.tsv"))["word"] == ["two\nlines", 'say "hi"']


def test_a_csv_whose_quotes_could_swallow_rows_must_say_which_it_means():
    content = 'word,n\n"go,1\nhome,2\nnow",3\n'
    with pytest.raises(netspec.InputError, match="t.csv:2: a quotation mark here makes one cell of several lines"):
        table(content, "t.csv")
    assert (len(table(content, "t.csv", quoted=True)), len(table(content, "t.csv", quoted=False))) == (1, 3)


@pytest.mark.parametrize(
    "content",
    [
        "cat\t1\t0.5\ndog\t0\t0.2\n",
        "0\t1\t0\n1\t0\t0\n",
        "cat\tnoun\tx\nrun\tverb\ty\ndog\tnoun\tz\n",
        "a\t0 1\t1\nb\t1 1\t0\n",
    ],
)
def test_a_first_row_that_looks_like_an_item_is_not_taken_for_the_header(content):
    with pytest.raises(netspec.InputError, match=r"t.tsv:1: this first row looks like an item.*`columns: \[a, b\]`"):
        table(content, "t.tsv")
    assert columns(table(content, "t.tsv", columns=["a", "b", "c"]))["a"] == [
        line.split("\t")[0] for line in content.splitlines()
    ]


def test_a_header_of_numbers_is_one_where_it_counts_columns_or_the_spec_says_so():
    assert list(table("0,1,2\n0.5,0.1,1\n", "t.csv").columns) == ["0", "1", "2"]
    assert len(table("word,0,100,200,300\ncat,0.5,1,2,3\n", "t.csv")) == 1
    assert list(table("word,n,2010\ncat,1,5\n", "t.csv").columns) == ["word", "n", "2010"]
    assert list(table("word,2010\ncat,5\n", "t.csv", header=True).columns) == ["word", "2010"]


def test_columns_does_not_turn_a_header_into_an_item():
    with pytest.raises(netspec.InputError, match="looks like a header"):
        table("w,s\ncat,1\n", "t.csv", columns=["word", "size"])
    assert columns(table("w,s\ncat,1\n", "t.csv", columns=["word", "size"], header=True)) == {
        "word": ["cat"],
        "size": ["1"],
    }
    with pytest.raises(netspec.InputError, match="t.csv:1: this row has more cells than the 2 under `columns`"):
        table("cat,1,2\n", "t.csv", columns=["word", "size"])


def test_a_repeated_heading_is_a_fault_only_if_it_is_used():
    found = table("word,notes,notes\ncat,x,y\n", "t.csv")
    assert found.column("word").texts().tolist() == ["cat"]
    with pytest.raises(netspec.InputError, match='t.csv:1: the header has "notes" more than once'):
        found.take(np.array([0])).column("notes")


@pytest.mark.parametrize(
    "content", ["word,size,\n1,cat,5\n2,dog,6\n", "word,size,\ncat,1,\ndog,0,5\n", "word,text\ncat,well, yes\n"]
)
def test_a_cell_that_may_have_slipped_is_not_taken_for_a_note(content):
    with pytest.raises(netspec.InputError, match="this row has more cells"):
        table(content, "t.csv")


def test_one_list_between_tabs_does_not_make_commas_decimal():
    found = table("lists\tcount\n1,2\t1,200\n1\t3\n2\t40\n", "t.tsv")
    assert columns(found) == {"lists": ["1,2", "1", "2"], "count": ["1,200", "3", "40"]}
    assert columns(table("word;size\n1,2;0,5\ncat;1\ndog;2\nfox;3\n", "t.csv"))["word"][0] == "1,2"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", '"","word","V1","V2"\n"1","cat",0.1,0.2\n"2","word",0.5,-0.6\n'),
        ("pandas.csv", ",word,0,1\n0,cat,0.1,0.2\n1,word,0.5,-0.6\n"),
        ("numbered.csv", "word,0,1\ncat,0.1,0.2\nword,0.5,-0.6\n"),
        ("r.txt", '"V1" "V2"\n"cat" 0.1 0.2\n"word" 0.5 -0.6\n'),
        ("tab.txt", "cat\t0.1 0.2\nword\t0.5 -0.6\n"),
        ("cell.csv", "token,vector\ncat,0.1 0.2\nword,0.5 -0.6\n"),
        ("aligned.txt", "cat   0.1  0.2\nword  0.5 -0.6\n"),
        ("headed.txt", "token a b\ncat 0.1 0.2\nword 0.5 -0.6\n"),
        ("model.w2v", "2 2\ncat 0.1 0.2\nword 0.5 -0.6\n"),
    ],
)
def test_word_vectors_give_the_clean_files_code(name, content):
    assert code(content, name) == {"cat": [0.1, 0.2], "word": [0.5, -0.6]}


def test_vectors_that_happen_to_count_up_or_are_for_numerals_are_all_kept():
    assert code("cat,1,2,3\ndog,4,5,6\n", "v.csv") == {"cat": [1, 2, 3], "dog": [4, 5, 6]}
    assert code('1 0.5 0.5\n" 0 1\n', "v.txt") == {"1": [0.5, 0.5], '"': [0, 1]}


def test_a_matrix_from_numpy_is_read():
    weights = np.arange(6).reshape(2, 3) / 4
    np.savetxt("w.txt", weights)
    study = run(small(**{"projections__input -> hidden": {"init": {"file": "w.txt"}}}, stages={}))
    np.testing.assert_array_equal(study.weights()["input -> hidden"], weights)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("items.bex", b"\xaa\xaa\xaa\xaa\0\0\0\x04", "binary Lens example file"),
        ("items.ex", b"\xaa\xaa\xaa\xaa\0\0\0\x04", "binary Lens example file"),
        ("w.wt", b"1431655766\n3\n1\n0\n", "Lens weights file"),
        ("v.bin", b"1 2\ncat \xcd\xcc\xcc=\xcd\xccL>\n", "word2vec"),
    ],
)
def test_a_format_that_is_not_read_is_named(name, content, message):
    for read in (table, code):
        with pytest.raises(netspec.InputError, match=f"{message}.* does not read"):
            read(content, name)


def lens_plan(examples, **changes):
    bindings = {"stages__learn__inputs": {"input": "input"}, "stages__learn__targets": {"output": "target"}}
    data = {"file": write(examples, "items.ex"), "ticks_per_interval": 4}
    return checked_plan(small(data__items=data, **bindings, tests__recall__inputs={"input": "input"}, **changes), 0)


def test_a_lens_files_times_apply_unless_the_spec_gives_its_own():
    examples = "max: 5 grace: 2; I: 1 0 T: 1;"
    plan = lens_plan(examples)
    for items in (plan.stages["learn"].items, plan.tests[0].items):
        assert (items.ticks.tolist(), items.grace.tolist()) == ([20], [8])
    plan = lens_plan(examples, stages__learn__ticks=3)
    assert plan.tests[0].items.ticks.tolist() == [3]
    assert "`ticks: 3` overrides the times in the Lens file" in plan.remarks.warnings[0].message


def test_lens_min_is_warned_of_and_nan_is_no_value():
    plan = lens_plan("min: 1 max: 2; I: 1 0 T: 1; I: NaN 1 T: NaN;")
    assert "`min:` is not used" in plan.remarks.warnings[0].message
    assert plan.stages["learn"].items.scored("output").tolist() == [True] * 8 + [False] * 8
