"""The conformance suite: every backend, and every optimisation, gives what the plain evaluator gives."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netspec.backends.cpu import assembler
from netspec.backends.cpu.machine import CpuMachine
from netspec.backends.reference import ReferenceMachine
from netspec.formulas.optimizers import OPTIMIZERS
from netspec.program.compile import ALL_PASSES, Passes, Task, compile_stage
from netspec.program.ops import Fused, Gather, SparseProduct, Transpose
from netspec.program.passes import transposes
from netspec.program.program import Walk
from netspec.training.engine import Engine
from netspec.training.weights import initial_connections
from tests.support.running import EXACT, REFERENCE, plan_of, record_of, small, trainer_of
from tests.support.strategies import WIDE, documents

ANY_DOCUMENT = documents(sizes=st.one_of(st.integers(1, 4), WIDE), random_parts=True)


def assert_same_course(found, expected, tolerance=1e-9):
    close = {"rtol": tolerance, "atol": tolerance}
    assert found.divergence == expected.divergence
    np.testing.assert_allclose(found.whole_losses()["learn"], expected.whole_losses()["learn"], **close)
    for name, weights in expected.weights.get("learn", {}).items():
        np.testing.assert_allclose(found.weights["learn"][name], weights, **close)
    for key, series in expected.whole_series().items():
        np.testing.assert_allclose(found.whole_series()[key].columns["value"], series.columns["value"], **close)


@given(documents(sizes=WIDE, random_parts=True))
def test_the_cpu_backend_matches_the_reference(document):
    assert_same_course(record_of(document, EXACT), record_of(document, REFERENCE))


@given(documents(sizes=WIDE, random_parts=True, kinds=tuple(OPTIMIZERS)))
def test_the_cpu_backend_matches_the_reference_update_by_update_under_any_optimizer(document):
    """Each starts from the same state, as Quickprop divides by differences of gradients and compounds rounding."""
    plan = plan_of(document)
    cpu, reference = trainer_of(plan, EXACT)[0], trainer_of(plan, REFERENCE)[0]
    while not reference.is_finished:
        cpu.restore(*reference.save())
        np.testing.assert_allclose(cpu.advance(1), reference.advance(1), rtol=1e-9, atol=1e-9)
        for name, expected in reference.save()[1].items():
            np.testing.assert_allclose(cpu.save()[1][name], expected, rtol=1e-9, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("only", Passes)
@settings(max_examples=settings().max_examples // 2)
@given(ANY_DOCUMENT)
def test_each_pass_alone_changes_nothing(only, document):
    backend = "numpy" if only is Passes.FUSE else "reference"  # fusion means something only where there are kernels
    assert_same_course(record_of(document, Engine(backend, "float64", only)), record_of(document, REFERENCE))


@given(ANY_DOCUMENT, st.sampled_from(Passes))
def test_no_pass_depends_on_another(document, without):
    assert_same_course(record_of(document, replace(EXACT, passes=ALL_PASSES & ~without)), record_of(document, EXACT))


@given(ANY_DOCUMENT)
def test_float32_gives_the_same_gradients_to_its_own_rounding(document):
    plan = plan_of(document)
    single, double = trainer_of(plan, Engine())[0], trainer_of(plan)[0]
    assert single.advance(1) == pytest.approx(double.advance(1), rel=1e-3, abs=1e-4)
    for link in plan.stages["learn"].scope.learning(plan.spec.stages["learn"]):
        expected = double.gradient(link.name)
        assert single.gradient(link.name).dtype == np.float32
        np.testing.assert_allclose(single.gradient(link.name), expected, atol=1e-3 * max(1, np.abs(expected).max()))


@given(ANY_DOCUMENT)
def test_a_batch_run_in_parts_gives_what_it_gives_whole(document):
    whole = record_of(document)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CpuMachine, "best_capacity", lambda *_: 1)
        assert_same_course(record_of(document), whole)


@given(ANY_DOCUMENT)
def test_products_through_blas_match_the_reference(document):
    with pytest.MonkeyPatch.context() as patch:
        for module in (assembler, transposes):
            patch.setattr(module, "suits_blas", lambda *_: True)
        assert_same_course(record_of(document), record_of(document, REFERENCE))


@pytest.mark.parametrize(("sizes", "batch"), [((300, 270, 3), 300), ((600, 520, 600), 300), ((600, 520, 600), 1)])
def test_layers_wider_than_a_block_match_the_reference(sizes, batch):
    random = np.random.default_rng(0)
    rows = [{"x": random.random(sizes[0]).round(2), "y": random.integers(0, 2, sizes[2])} for _ in range(3)]
    shape = {f"layers__{name}__size": size for name, size in zip(("input", "hidden", "output"), sizes, strict=True)}
    spec = small(**shape, data__items={"rows": rows}, stages__learn__batch=batch, stages__learn__updates=2,
                 stages__learn__optimizer__rate=1e-4)  # fmt: skip
    unshared = replace(EXACT, passes=Passes.FUSE | Passes.HOIST | Passes.TRANSPOSES)
    assert_same_course(record_of(spec, unshared), record_of(spec, REFERENCE))


def _compiled(plan, passes=ALL_PASSES, stage="learn"):
    stage = plan.stages[stage]
    task = Task(stage.scope, stage.items, initial_connections(plan.network, plan.seed, "float64"), stage.order.batch)
    return compile_stage(stage.stage, task, passes)


@pytest.mark.parametrize("machine", [ReferenceMachine, CpuMachine])
def test_networks_in_one_machine_do_not_touch_each_other(machine):
    spec = small(stages__learn__batch=2, stages__learn__optimizer={"kind": "bounded", "rate": 1, "momentum": 0.5})
    plans = [plan_of(spec, seed) for seed in range(3)]
    programs, contents = zip(*map(_compiled, plans), strict=True)
    batches = np.stack([plan.stages["learn"].order.batches(0, 5) for plan in plans])
    feeds = np.ones((3, 5, 2))
    feeds[1, 1, 0] = np.nan  # the second network's rate, on its second update
    together = machine(programs[0], contents, "float64", 2)
    losses = together.run(batches, feeds)
    assert list(map(len, losses)) == [5, 3, 5]
    for n in (0, 2):
        alone = machine(programs[n], [contents[n]], "float64", 2)
        np.testing.assert_array_equal(alone.run(batches[n, None], feeds[n, None])[0], losses[n])
        np.testing.assert_array_equal(alone["input -> hidden"][0], together["input -> hidden"][n])


def test_each_pass_does_something_on_a_recurrent_network_of_words():
    """Otherwise the properties above could hold of passes that never apply."""
    import netspec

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

    for only in Passes:
        assert [name for name, applied in signs(only).items() if applied] == [only]
