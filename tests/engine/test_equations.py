"""Random equations, ties, penalties and narrowed bindings, on items that share their beginnings."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from netspec.formulas import reductions
from netspec.formulas.expression import ZERO, max_of_units, stop_gradient
from netspec.program import penalties
from netspec.program.compile import Passes, Usage, compile_procedure
from netspec.program.forward import ForwardPass
from netspec.program.ops import NODES, Buffer, Gather, Index, Product, Reduce
from netspec.training.engine import Engine
from netspec.training.gradcheck import compare_gradients
from tests.support.equations import Evaluator, models
from tests.support.running import (
    EXACT,
    REFERENCE,
    REFERENCE_WITH_PASSES,
    advance,
    assert_same_course,
    plan_of,
    record_of,
    small,
    trainer_of,
    values,
)

FEWER = settings(max_examples=settings().max_examples // 8)  # each drawn equation is a kernel to compile


def has_true_gradients(document, engine=REFERENCE_WITH_PASSES):
    comparisons = list(compare_gradients(plan_of(document), engine))
    assert comparisons
    assert [comparison for comparison in comparisons if not comparison.agrees] == []


def matches_the_evaluator(document, engine=REFERENCE_WITH_PASSES):
    trainer, connections = trainer_of(plan_of(document), engine)
    assert advance(trainer)[0] == pytest.approx(Evaluator(document, connections.weights).run()[0], rel=1e-8)


@FEWER
@given(models())
def test_gradients_match_finite_differences(document):
    has_true_gradients(document)


@given(models())
def test_losses_and_activations_match_an_independent_evaluator(document):
    matches_the_evaluator(document)
    record = record_of(document, REFERENCE_WITH_PASSES)
    for name, expected in Evaluator(document, record.weights["learn"]).run()[1].items():
        np.testing.assert_allclose(values(record, "look", name)[-np.size(expected) :], np.ravel(expected), atol=1e-10)


@FEWER
@given(models(sizes=(1, 3, 9, 17)))
def test_each_backend_matches_the_reference(exact, document):
    assert_same_course(record_of(document, exact), record_of(document, REFERENCE))


@FEWER
@given(models(), st.sampled_from(Passes), st.sampled_from([1, 2]))
def test_small_batches_and_any_pass_left_out_match_the_reference(document, without, batch):
    document["stages"]["learn"]["batch"] = batch
    engine = Engine("numpy", "float64", EXACT.passes & ~without)
    assert_same_course(record_of(document, engine), record_of(document, REFERENCE))


@FEWER
@given(models(), st.sampled_from([0, 1, "full"]))
def test_a_stream_with_truncated_error_matches_the_reference(document, bptt):
    document["stages"]["learn"] |= {"reset": False, "order": "ordered", "batch": 2, "bptt": bptt, "updates": 3}
    assert_same_course(record_of(document), record_of(document, REFERENCE))


def test_state_runs_on_through_a_stream_and_a_learned_start_is_used_once(exact):
    unit = {"state": {"n": "start"}, "parameters": {"start": {"init": {"constant": 10}}}}
    unit["equations"] = {"n": "previous(n) + 1", "y": "n + 100 * tick"}
    measures = {"y": {"kind": "mean", "layer": "clock"}}
    spec = small(layers__clock={"size": 1, "unit": unit}, tests__recall__reset=False, tests__recall__measures=measures)
    assert values(record_of(spec, exact), "recall", "y").tolist() == [111, 112, 113, 114]


def _the_largest_passes_no_error(patch):
    patch.setattr(reductions, "largest", lambda x, _: stop_gradient(max_of_units(x)))


def _tied_weights_get_an_untransposed_gradient(patch):
    original = Product.adjoint

    def adjoint(self, operand, error, out):
        is_square = self.transpose_b and operand is self.b and self.b.rows == self.b.width
        return Product(out, self.a, error, transpose_a=True) if is_square else original(self, operand, error, out)

    patch.setattr(Product, "adjoint", adjoint)


def _penalties_ignore_frequencies(patch):
    patch.setattr(ForwardPass, "times_counted", lambda *_: ZERO + 1)


@pytest.mark.parametrize(
    ("plant", "check", "needed"),
    [
        (_the_largest_passes_no_error, has_true_gradients, "* max("),
        (_tied_weights_get_an_untransposed_gradient, has_true_gradients, "tied"),
        (_penalties_ignore_frequencies, matches_the_evaluator, "often"),
    ],
)
def test_the_properties_catch_a_planted_bug(monkeypatch, plant, check, needed):
    plant(monkeypatch)

    @settings(max_examples=100, phases=[Phase.generate], report_multiple_bugs=False)
    @given(models(sizes=(3,)).filter(lambda document: needed in str(document)))
    def search(document):
        check(document)

    with pytest.raises(AssertionError):
        search()


def test_an_operation_refuses_an_adjoint_that_it_does_not_have():
    rows, one, fill = Buffer("rows", NODES, 3), Buffer("one", NODES, 1), Buffer("fill", 1, 3)
    with pytest.raises(NotImplementedError):
        Reduce(one, rows, "max").adjoint(rows, one, rows)
    with pytest.raises(NotImplementedError):
        Gather(rows, rows, Index("parent", NODES), fill).adjoint(fill, rows, fill)


@settings(max_examples=1)
@given(models())
def test_a_sum_over_shared_nodes_is_refused(document):
    """It would count a node once, however many items pass through it, and finite differences would agree."""
    document["stages"]["learn"]["penalties"] = {"out": "y"}
    plan = plan_of(document)
    stage, connections = plan.stages["learn"], trainer_of(plan, REFERENCE)[1]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(NotImplementedError, match="shared node"):
        patch.setattr(penalties, "_on_activity", lambda forward, name, *_: forward.activations[name])
        compile_procedure(stage.procedure, connections, Usage(len(stage.items)))


@settings(max_examples=1)
@given(models())
def test_a_program_prints_as_equations(document):
    listing = str(trainer_of(plan_of(document), REFERENCE)[0].machine.program)
    assert "`sent by b -> out` = b @ `b -> out`" in listing
    assert " object at " not in listing
