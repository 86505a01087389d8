"""Whole random networks, against finite differences and against an independent implementation."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings

from netspec.formulas.expression import ZERO
from netspec.program import backward, layer
from netspec.program.ops import Product
from netspec.training.gradcheck import compare_gradients
from tests.support.running import EXACT, advance, plan_of, record_of, trainer_of, values
from tests.support.strategies import documents
from tests.support.textbook import Textbook


def matches_finite_differences(document, engine=EXACT):
    comparisons = list(compare_gradients(plan_of(document), engine))
    assert comparisons
    assert [comparison for comparison in comparisons if not comparison.agrees] == []


def matches_the_textbook(document, engine=EXACT):
    plan = plan_of(document)
    stage, (trainer, connections) = plan.stages["learn"], trainer_of(plan, engine)
    textbook = Textbook(document, dict(connections.weights))
    counts = np.ones(len(stage.items), int) if stage.order.counts is None else stage.order.counts.astype(int)
    for update in range(2):  # the second begins where the first left a stream
        (batch,) = stage.order.batches(update, 1)
        loss, gradients, _ = textbook.run(np.repeat(batch, counts[batch]))
        assert advance(trainer)[0] == pytest.approx(loss, rel=1e-8, abs=1e-10)
        for link in stage.scope.learning(stage.stage):
            np.testing.assert_allclose(trainer.gradient(link.name), gradients[link.name], rtol=1e-7, atol=1e-9)
        textbook.weights = trainer.connections().weights


@given(documents(exact=True, random_parts=True))
def test_gradients_match_finite_differences(exact_and_real, document):
    matches_finite_differences(document, exact_and_real)


@settings(max_examples=2 * settings().max_examples)
@given(documents())
def test_training_matches_the_textbook_under_flat_spots_truncation_and_forcing(exact, document):
    matches_the_textbook(document, exact)


@given(documents())
def test_a_test_measures_the_textbooks_activations_and_loss(exact_and_real, document):
    record = record_of(document, exact_and_real)
    items = range(len(document["data"]["items"]["rows"]))
    loss, _, activations = Textbook(document, record.weights["start"], is_test=True).run(items, forcing=False)
    measures = document["tests"]["look"]["measures"]
    for name in measures.keys() & activations.keys():
        np.testing.assert_allclose(values(record, "look", name), np.ravel(activations[name]), rtol=1e-9, atol=1e-12)
    errors = [values(record, "look", name).sum() for name in measures if name.startswith("error")]
    assert sum(errors) == pytest.approx(loss, rel=1e-8, abs=1e-10)


def _error_stops_at_every_delay(patch):
    original = backward._BackwardPass.__init__
    patch.setattr(backward._BackwardPass, "__init__", lambda self, *given: original(self, *given[:-1], 0))


def _error_goes_one_tick_too_far(patch):
    original = backward._BackwardPass.__init__
    patch.setattr(
        backward._BackwardPass,
        "__init__",
        lambda self, *given: original(self, *given[:-1], given[-1] and given[-1] + 1),
    )


def _square_weights_are_not_transposed(patch):
    original = Product.adjoint

    def adjoint(*given):
        op = original(*given)
        return Product(op.out, op.a, op.b) if op.transpose_b and op.b.rows == op.b.width else op

    patch.setattr(Product, "adjoint", adjoint)


def _slopes_are_one_per_cent_off(patch):
    original = backward.derivative
    patch.setattr(backward, "derivative", lambda *given: 1.01 * original(*given))


def _the_flat_spot_is_left_out(patch):
    original = layer.with_flat_spot
    patch.setattr(layer, "with_flat_spot", lambda function, net, _: original(function, net, ZERO))


@pytest.mark.parametrize(
    ("plant", "check", "is_exact"),
    [
        (_error_stops_at_every_delay, matches_finite_differences, True),
        (_square_weights_are_not_transposed, matches_finite_differences, True),
        (_slopes_are_one_per_cent_off, matches_finite_differences, True),
        (_error_goes_one_tick_too_far, matches_the_textbook, False),
        (_the_flat_spot_is_left_out, matches_the_textbook, False),
    ],
)
def test_the_properties_catch_a_planted_bug(monkeypatch, plant, check, is_exact):
    plant(monkeypatch)
    unshrunk = settings(max_examples=300, phases=[Phase.generate], report_multiple_bugs=False)

    @unshrunk
    @given(documents(exact=is_exact))
    def search(document):
        check(document)

    with pytest.raises(AssertionError):
        search()
