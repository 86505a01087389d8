"""The conformance suite: every backend, and every optimisation, gives what the plain evaluator gives."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import netspec
from netspec.backends.cpu import calls, memory, updates
from netspec.backends.cpu.kernels import products
from netspec.backends.cpu.machine import _Trials
from netspec.backends.machine import Run
from netspec.formulas.optimizers import OPTIMIZERS
from netspec.program.compile import ALL_PASSES, Passes, Usage, compile_procedure
from netspec.program.ops import Fused, Gather, Product, Scatter, SparseProduct, Transpose
from netspec.program.passes import transposes
from netspec.program.program import Walk
from netspec.training.engine import Engine
from netspec.training.weights import initial_connections
from tests.support.running import (
    EXACT,
    REFERENCE,
    advance,
    assert_same_course,
    dense,
    plan_of,
    record_of,
    small,
    trainer_of,
)
from tests.support.strategies import WIDE, documents, is_trainable

ANY_DOCUMENT = documents(sizes=st.one_of(st.integers(1, 4), WIDE), random_parts=True)
# Quickprop compounds rounding from one update to the next, so it is compared update by update, below.
STEADY = tuple(kind for kind in OPTIMIZERS if kind != "quickprop")


@given(documents(sizes=WIDE, random_parts=True))
@pytest.mark.conformance
def test_each_backend_matches_the_reference(exact, document):
    assert_same_course(record_of(document, exact), record_of(document, REFERENCE))


@given(documents(sizes=WIDE, random_parts=True, kinds=tuple(OPTIMIZERS)))
def test_each_backend_matches_the_reference_update_by_update_under_any_optimizer(exact, document):
    """Each starts from the same state, as Quickprop divides by differences of gradients and compounds rounding."""
    plan = plan_of(document)
    tuned, reference = trainer_of(plan, exact)[0], trainer_of(plan, REFERENCE)[0]
    while not reference.is_finished:
        tuned.restore(*reference.save())
        np.testing.assert_allclose(advance(tuned), advance(reference), rtol=1e-9, atol=1e-9)
        for name, expected in reference.save()[1].items():
            np.testing.assert_allclose(tuned.save()[1][name], expected, rtol=1e-9, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("only", Passes)
@settings(max_examples=settings().max_examples // 2)
@given(ANY_DOCUMENT)
def test_each_pass_alone_changes_nothing(only, document):
    backend = "numpy" if only in Passes.FUSE | Passes.FROZEN_START else "reference"  # which ignores those two
    passes = only | {Passes.DOTS: Passes.TRANSPOSES, Passes.FROZEN_START: Passes.HOIST}.get(
        only, only
    )  # they need these
    if only is Passes.FROZEN_START:
        document["stages"]["learn"] |= {
            "batch": "all",
            "order": "ordered",
            "reset": True,
            "noise": {},
            "freeze": ["h0"],
        }
        assume(is_trainable(document))
    assert_same_course(record_of(document, Engine(backend, "float64", passes)), record_of(document, REFERENCE))


@settings(max_examples=settings().max_examples // 2)
@given(documents(sizes=WIDE, kinds=STEADY), st.sampled_from(["one row", "frozen start"]), st.data())
def test_the_passes_for_single_rows_and_frozen_layers_match_the_reference(exact, document, case, data):
    """Few specs meet their conditions by chance."""
    stage, table = document["stages"]["learn"], document["data"]["items"]
    stage["updates"], document["tests"] = 2, {}
    if case == "one row":
        stage |= {"batch": 1, "ticks": 1, "grace": 0}
        bound = {**stage["inputs"], **stage["targets"]}
        random = np.random.default_rng(data.draw(st.integers(0, 99)))
        table["rows"] = [{name: random.random(document["layers"][name]["size"]) for name in bound} for _ in range(3)]
        stage |= {role: {name: name for name in stage[role]} for role in ("inputs", "targets")} | {"frequency": None}
    else:
        stage |= {"batch": "all", "order": "ordered", "reset": True, "freeze": ["h0"]}
    assume(is_trainable(document))
    assert_same_course(record_of(document, exact), record_of(document, REFERENCE))


@settings(max_examples=settings().max_examples // 2)
@given(documents(sizes=st.sampled_from([8, 17, 33]), kinds=("momentum",)))
def test_updates_that_skip_the_rows_of_absent_words_match_the_reference(document):
    """Rows must not be skipped under weight decay, or where the batch runs in parts."""
    stage, table = document["stages"]["learn"], document["data"]["items"]
    words = np.eye(document["layers"]["in0"]["size"])
    table["rows"] = [row | {"in0": word} for row, word in zip(table["rows"] * 4, words, strict=False)]
    stage["inputs"]["in0"], stage["batch"], document["tests"] = "in0", 3, {}
    document["codes"].pop("in0", None)
    assume(is_trainable(document))
    for decay, at_once in ((0, 3), (0, 1), (0.01, 3)):
        stage["optimizer"] |= {"momentum": 0, "weight_decay": decay}
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(updates, "_FEW_TOUCHED", np.inf)
            patch.setattr(EXACT.machine, "items_at_once", lambda *_, items=at_once: items)
            assert_same_course(record_of(document), record_of(document, REFERENCE))


@given(ANY_DOCUMENT, st.sampled_from(Passes))
def test_no_pass_depends_on_another(document, without):
    assert_same_course(
        record_of(document, replace(EXACT, chosen_passes=ALL_PASSES & ~without)), record_of(document, EXACT)
    )


@given(ANY_DOCUMENT)
@pytest.mark.conformance
def test_float32_gives_the_same_gradients_to_its_own_rounding(backend, document):
    plan = plan_of(document)
    single, double = trainer_of(plan, Engine(backend))[0], trainer_of(plan)[0]
    assert advance(single) == pytest.approx(advance(double), rel=1e-3, abs=1e-4)
    for link in plan.stages["learn"].scope.learning(plan.spec.stages["learn"]):
        expected = double.gradient(link.name)
        assert single.gradient(link.name).dtype == np.float32
        np.testing.assert_allclose(single.gradient(link.name), expected, atol=1e-3 * max(1, np.abs(expected).max()))


@settings(max_examples=settings().max_examples // 2)
@given(ANY_DOCUMENT)
def test_a_batch_run_in_parts_gives_what_it_gives_whole(exact, document):
    document["data"]["items"]["rows"] *= 2  # as many of the drawn batches have one item
    document["stages"]["learn"]["batch"] = 3 if document["stages"]["learn"]["batch"] == 1 else "all"
    whole = record_of(document)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exact.machine, "items_at_once", lambda *_: 1)
        assert_same_course(record_of(document, exact), whole)


@settings(max_examples=settings().max_examples // 2)
@given(ANY_DOCUMENT)
def test_products_with_untransposed_weights_match_the_reference(exact, document):
    """On the CPU these go through BLAS."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (calls, transposes):
            patch.setattr(module, "suits_blas", lambda *_: True)
        assert_same_course(record_of(document, exact), record_of(document, REFERENCE))


@given(documents(sizes=WIDE, random_parts=True), st.integers(2, 5), st.sampled_from([0, 16]), st.booleans())
def test_the_number_of_threads_changes_no_bit(document, threads, rows_for_a_piece, uses_blas):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(calls, "_SMALLEST_PIECE", 1)
        patch.setattr(calls, "_ROWS_FOR_A_PIECE", rows_for_a_piece)
        patch.setattr(calls, "_BLAS_COLUMNS", 20)
        for module in (calls, transposes):
            patch.setattr(module, "suits_blas", lambda *_: uses_blas)
        found = record_of(document, replace(EXACT, threads=threads))
        assert_same_course(found, record_of(document, EXACT), tolerance=0)
    assert_same_course(found, record_of(document, REFERENCE))


def test_threads_that_really_share_the_work_give_the_same_bits():
    """The networks above are done before a second thread has started."""
    spec = dense((300, 270, 200), 300, updates=100)
    engines = [Engine(chosen_passes=ALL_PASSES & ~Passes.SHARED_PREFIXES, threads=threads) for threads in (1, 3)]
    assert [trainer_of(plan_of(spec), engine)[0].machine._assembly.threads for engine in engines] == [1, 3]
    assert_same_course(*(record_of(spec, engine) for engine in engines), tolerance=0)


@pytest.mark.parametrize("fastest", [1, 4, 6])
def test_the_number_of_threads_settles_on_the_fastest(fastest):
    trials, chosen = _Trials(6), []
    for _ in range(100):
        chosen.append(trials.choose())
        trials.seconds[chosen[-1]] = 1 + abs(chosen[-1] - fastest)
    assert set(chosen) == {1, 4, 6}
    assert chosen.count(fastest) > 90


@pytest.mark.conformance
def test_sums_longer_than_a_block_match_the_reference_on_numpy(monkeypatch):
    """The forward, backward and gradient products each have one, as the batch is kept in one part."""
    long = products._INNER_BLOCK + 7
    spec, unshared = dense((long, 20, long), long), replace(EXACT, chosen_passes=Passes.FUSE | Passes.TRANSPOSES)
    monkeypatch.setattr(EXACT.machine, "items_at_once", lambda _, batch: batch)
    assert_same_course(record_of(spec, unshared), record_of(spec, REFERENCE))


@pytest.mark.parametrize(("sizes", "batch"), [((300, 270, 3), 300), ((600, 520, 600), 300), ((600, 520, 600), 1)])
@pytest.mark.conformance
def test_layers_wider_than_a_block_match_the_reference(exact, sizes, batch):
    spec = dense(sizes, batch)
    unshared = replace(exact, chosen_passes=Passes.FUSE | Passes.HOIST | Passes.TRANSPOSES)
    assert_same_course(record_of(spec, unshared), record_of(spec, REFERENCE))


@settings(max_examples=2 * settings().max_examples)
@given(st.tuples(*[st.integers(1, 150)] * 3), st.integers(1, 40), st.sampled_from(["float32", "float64"]))
@pytest.mark.conformance
def test_numpy_kernels_of_any_shape_match_the_reference_whatever_the_padding_holds(sizes, batch, dtype):
    def poisoned(*arguments):
        arrays = allocate(*arguments)
        next(iter(arrays.values())).base.fill(255)  # which is NaN
        for buffer, array in arrays.items():
            array[...] = np.nan if buffer.is_batched else 0
        return arrays

    allocate, spec = memory.allocate, dense(sizes, batch)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memory, "allocate", poisoned)
        found = record_of(spec, Engine("numpy", dtype, ALL_PASSES & ~Passes.SHARED_PREFIXES))
    assert_same_course(found, record_of(spec, REFERENCE), tolerance=1e-5 if dtype == "float32" else 1e-9)


def _compiled(plan, passes=ALL_PASSES, stage="learn"):
    stage = plan.stages[stage]
    connections = initial_connections(plan.network, plan.seed, "float64")
    usage = Usage(stage.order.batch, passes, sample=stage.order.batches(0, 1)[0])
    return compile_procedure(stage.procedure, connections, usage)


def test_networks_that_run_together_do_not_touch_each_other(exact):
    spec = small(stages__learn__batch=2, stages__learn__optimizer={"kind": "bounded", "rate": 1, "momentum": 0.5})
    plans = [plan_of(spec, seed) for seed in range(4)]
    feeds = np.ones((4, 5, 2))
    feeds[1, 1, 0] = np.nan  # the second network's rate, on its second update

    def runs():
        machines = [exact.load(*_compiled(plan), 2) for plan in plans]
        return list(map(Run, machines, [plan.stages["learn"].order.batches(0, 5) for plan in plans], feeds))

    losses = exact.machine.run(together := runs())
    assert list(map(len, losses)) == [5, 3, 5, 5]
    for n, alone in enumerate(runs()):
        np.testing.assert_array_equal(exact.machine.run([alone])[0], losses[n])
        np.testing.assert_array_equal(*(run.machine.read("input -> hidden") for run in (alone, together[n])))


def test_each_pass_does_something_on_a_recurrent_network_of_words():
    """Otherwise the properties above could hold of passes that never apply."""
    plan = plan_of(netspec.load("ri"))

    def signs(passes):
        (program, contents), (upper, _) = _compiled(plan, passes, "retrieve"), _compiled(plan, passes, "integrate")
        return {
            Passes.SHARED_PREFIXES: contents.prefix is not None and contents.prefix.max() < len(contents.prefix) / 2,
            Passes.SPARSE_INPUTS: any(isinstance(op, SparseProduct) for op in program.ops()),
            Passes.CODED_INPUTS: any(isinstance(op, Gather) and "by code" in op.source.name for op in upper.ops()),
            Passes.TRANSPOSES: any(isinstance(op, Transpose) for op in program.setup.ops),
            Passes.HOIST: not any(step.walk is Walk.BACKWARD for step in program.batch),
            Passes.FUSE: any(isinstance(work, Fused) and work.private for step in program.batch for work in step.work),
        }

    for only in signs(ALL_PASSES):
        assert [name for name, applied in signs(only).items() if applied] == [only]


def test_the_passes_for_special_batches_apply_to_the_models_that_have_them():
    online, whole = plan_of(netspec.load("elman")), plan_of(netspec.load("ei"))

    def signs(passes):
        (frozen, contents), stream = _compiled(whole, passes, "read"), _compiled(online, passes, "predict")
        groups = [work for work in Engine().load(*stream, batch=1).program.finish.work if isinstance(work, Fused)]
        return [
            any(group.gradient for group in groups),
            any(group.only_rows_of for group in groups),
            any(isinstance(op, Product) and op.transpose_b and op.out.name.startswith("sent") for op in frozen.ops()),
            contents.prefix is None and not any(isinstance(op, Scatter) for op in frozen.ops()),
            frozen.frozen_steps > 0,
        ]

    assert (signs(ALL_PASSES), signs(Passes.HOIST | Passes.SHARED_PREFIXES)) == ([True] * 5, [False] * 5)
