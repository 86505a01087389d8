"""Codes, bindings, and the order of items."""

import numpy as np
import pytest

import netspec
from netspec.data.materials import Materials
from tests.support.running import plan_of, small, write

A, B, C, NO = [1, 0, 0], [0, 1, 0], [0, 0, 1], None


def events(rows, binding, size=3, **more):
    """Return what a binding gives a target layer, per item and event."""
    settings = {
        "data__items": {"rows": rows},
        "codes": {"abc": {"localist": ["a", "b", "c"]}},
        "layers__output__size": size,
        "stages__learn__inputs": {"input": 0},
        "stages__learn__targets": {"output": binding},
        "tests": {},
    }
    items = plan_of(small(**settings | more)).stages["learn"].items
    patterns = items.targets["output"]
    vectors = [None if number < 0 else patterns.vectors[number].tolist() for number in patterns.of_event]
    return [vectors[first:stop] for first, stop in zip(items.first_event, items.first_event[1:], strict=False)]


@pytest.mark.parametrize(
    ("cells", "options", "size", "expected"),
    [
        (["a c", "b _ b", ["c", "a"]], {}, 3, [[A, C], [B, NO, B], [C, A]]),
        (["ac", "b"], {"split": "letters"}, 3, [[A, C], [B]]),
        (["ac", "_b", "b"], {"split": "letters", "as": "slots"}, 6, [[A + C], [[0, 0, 0, *B]], [[*B, 0, 0, 0]]]),
        (["a c a"], {"as": "set"}, 3, [[[1, 0, 1]]]),
        (["a b c", "b a"], {"ahead": 1}, 3, [[B, C, NO], [A, NO]]),
    ],
)
def test_words_become_vectors(cells, options, size, expected):
    assert events([{"w": cell} for cell in cells], {"column": "w", "code": "abc"} | options, size) == expected


def test_a_stream_looks_ahead_into_the_next_row():
    stream = {"stages__learn__reset": False, "stages__learn__order": "ordered", "stages__learn__batch": 1}
    assert events([{"w": "a b"}, {"w": "c"}], {"column": "w", "code": "abc", "ahead": 1}, **stream) == [[B, C], [NO]]


def test_several_columns_lie_end_to_end():
    assert events([{"p": "c", "q": "a"}], {"columns": ["q", "p"], "code": "abc"}, 6) == [[A + C]]
    assert events([{"id": 9, "p": 1, "q": 0, "r": 0.5, "z": 9}], {"columns": "p..r"}) == [[[1, 0, 0.5]]]


def test_numbers_are_held_or_given_per_event_in_a_spec_or_a_file():
    expected = [[A], [B, NO, C]]
    assert events([{"y": A}, {"y": [B, None, C]}], "y") == expected
    write('y\n1 0 0\n"[[0, 1, 0], null, [0, 0, 1]]"\n', "items.csv")
    assert events([], "y", data__items={"file": "items.csv"}) == expected


def test_an_empty_cell_in_a_file_is_not_taken_for_a_missing_value():
    write("p,q,r\n1,0,0\n1,,0\n", "items.csv")
    with pytest.raises(netspec.InputError, match='items.csv:3: column "q": expected a number, not an empty cell'):
        events([], {"columns": "p..r"}, data__items={"file": "items.csv"})


def test_an_unknown_word_is_told_where_it_was_written():
    write("w\na b\nb cc\n", "items.csv")
    with pytest.raises(netspec.InputError, match='items.csv:3: .*no word is called "cc". Did you mean "c"'):
        events([], {"column": "w", "code": "abc"}, data__items={"file": "items.csv"})


def test_a_random_vector_depends_on_seed_code_and_word_alone():
    def vector(words, network=0, name="k", **more):
        code = Materials(small(codes={name: {"random": words, "size": 50, "active": 0.3} | more}), network).code(name)
        assert (code.vectors.sum(axis=1) == 15).all()
        return code.vectors[code.row_of["cat"]].tolist()

    assert vector(["cat"]) == vector(["dog", "cat"]) == vector(["cat"], network=3, seed=0)
    assert vector(["cat"]) not in (vector(["cat"], network=3), vector(["cat"], name="other"))


@pytest.mark.parametrize("header", ["", "word,one,two\n", ",0,1\n"])
def test_a_codes_file_may_have_a_header(header):
    write(f"{header}null,1,0.5\n007,0,2\n", "code.csv")
    code = Materials(small(codes={"k": {"file": "code.csv"}}), 0).code("k")
    assert (code.words, code.vectors.tolist()) == (["null", "007"], [[1, 0.5], [0, 2]])


def order(counts=(1, 1, 1, 1), **settings):
    rows = [{"x": [0, 0], "y": [0], "n": count} for count in counts]
    stage = {f"stages__learn__{key}": value for key, value in settings.items()}
    return plan_of(small(data__items={"rows": rows}, stages__learn__frequency="n", **stage)).stages["learn"].order


def test_ordered_batches_wrap_round_and_repeat_by_frequency():
    assert order((2, 0, 1, 1), order="ordered", batch=3).batches(0, 3).tolist() == [[0, 0, 2], [3, 0, 0], [2, 3, 0]]


def test_each_pass_is_permuted_anew_and_any_stretch_can_be_had_alone():
    permuted = order((1, 2, 1, 1), batch=3)
    everything = permuted.batches(0, 50_000)  # long enough to span several blocks of draws
    passes = everything.reshape(-1, 5)
    assert (np.sort(passes) == [0, 1, 1, 2, 3]).all()
    assert len(np.unique(passes, axis=0)) == 60
    np.testing.assert_array_equal(permuted.batches(21_000, 2000), everything[21_000:23_000])


def test_sampling_follows_the_weights():
    drawn = order((0.5, 0, 1.5, 2), order="sampled", batch=10).batches(0, 10_000)
    assert np.bincount(drawn.ravel()) / drawn.size == pytest.approx([0.125, 0, 0.375, 0.5], abs=0.01)


def test_passes_count_the_repeats_and_round_up():
    assert order((2, 2, 2, 1), batch=2, updates=None, passes=3).updates == 11


def test_only_active_leaves_the_other_units_unscored():
    ((target,),) = events([{"w": "b"}], {"column": "w", "code": "abc", "only_active": True})
    np.testing.assert_array_equal(target, [np.nan, 1, np.nan])
