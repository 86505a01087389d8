"""What must hold of any network, whatever its gradients."""

import copy

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from netspec.formulas.optimizers import OPTIMIZERS
from netspec.training.engine import Engine
from tests.support.running import advance, plan_of, record_of, trainer_of
from tests.support.strategies import documents

ANY_OPTIMIZER = documents(random_parts=True, kinds=tuple(OPTIMIZERS))


@given(ANY_OPTIMIZER)
def test_signs_bounds_patterns_and_frozen_weights_hold_after_every_update(single, document):
    stage = document["stages"]["learn"]
    stage["optimizer"]["rate"], stage["updates"] = 0.4, 5  # high enough to hit the bounds
    plan = plan_of(document)
    trainer, before = trainer_of(plan, single)
    while not trainer.is_finished and np.isfinite(advance(trainer)).all():
        for name, weights in trainer.connections().weights.items():
            source, target = name.split(" -> ")
            written = (
                (document["layers"][target].get("bias") or {}) if source == "bias" else document["projections"][name]
            )
            signs = {"excitatory": (0, np.inf), "inhibitory": (-np.inf, 0)}.get(written.get("kind"), (-np.inf, np.inf))
            low, high = (
                sign if bound is None else bound
                for sign, bound in zip(signs, written.get("bounds", (None, None)), strict=True)
            )
            present = before.masks.get(name, np.ones(weights.shape, bool))
            assert not ((weights[present] < np.float32(low)) | (weights[present] > np.float32(high))).any()
            assert (weights[~present] == 0).all()
            if written.get("frozen") or target in stage["freeze"]:
                assert weights.tobytes() == before.weights[name].tobytes()


@given(documents())
def test_an_item_gives_the_same_alone_or_among_others(document):
    document["stages"]["learn"]["reset"] = True
    rows = document["data"]["items"]["rows"]
    look = document["tests"]["look"]
    look["measures"] = {name: measure for name, measure in look["measures"].items() if measure["kind"] == "activation"}
    for number, row in enumerate(rows):
        document["data"][f"only{number}"] = {"rows": [row]}
        document["tests"][f"only{number}"] = look | {"data": f"only{number}"}
    series = record_of(document).whole_series()
    for measure in look["measures"]:
        alone = np.concatenate([series[f"only{number}", measure].columns["value"] for number in range(len(rows))])
        np.testing.assert_allclose(alone, series["look", measure].columns["value"], rtol=1e-12, atol=1e-14)


@given(ANY_OPTIMIZER)
def test_a_saved_trainer_goes_on_with_the_same_bits(single, document):
    plan = plan_of(document)
    unbroken, first, second = (trainer_of(plan, single)[0] for _ in range(3))
    expected = advance(unbroken, 3)
    begun = advance(first)
    second.restore(*copy.deepcopy(first.save()))
    np.testing.assert_array_equal(np.concatenate([begun, advance(second, 2)]), expected)
    for name, weights in unbroken.connections().weights.items():
        np.testing.assert_array_equal(second.connections().weights[name], weights)


@settings(max_examples=settings().max_examples // 2)
@given(ANY_OPTIMIZER, st.integers(0, 5))
def test_a_stage_that_stops_at_a_criterion_ends_as_one_that_was_that_long(single, document, chosen):
    document["stages"]["learn"] |= {"updates": 6, "batch": "all", "order": "permuted"}
    trainer, connections = trainer_of(plan_of(document), single)
    losses, weights = [], [connections.weights]
    while not trainer.is_finished:
        losses += advance(trainer).tolist()
        weights.append(trainer.connections().weights)
    assume(np.isfinite(losses).all() and losses[chosen] > 0)
    document["stages"]["learn"]["stop_below"] = criterion = losses[chosen] * 1.0001
    first = next(update for update, loss in enumerate(losses) if loss < criterion)
    record = record_of(document, single)
    assert record.whole_losses()["learn"].tolist() == losses[: first + 1]
    for name, found in record.weights["learn"].items():
        np.testing.assert_array_equal(found, weights[first][name])


@given(documents(random_parts=True))
def test_reordering_the_file_or_adding_tests_changes_no_bit_of_training(document):
    expected = record_of(document, Engine()).weights["learn"]
    for section in ("layers", "projections"):
        document[section] = dict(reversed(document[section].items()))
    document["tests"]["along"] = document["tests"]["look"] | {"after": "learn", "every": 1}
    for name, weights in record_of(document, Engine()).weights["learn"].items():
        np.testing.assert_array_equal(weights, expected[name])


@given(documents())
def test_the_update_follows_the_documented_rule(document):
    plan = plan_of(document)
    stage, settings = plan.stages["learn"], document["stages"]["learn"]["optimizer"]
    trainer, connections = trainer_of(plan)
    learning = stage.scope.learning(stage.stage)
    counted = [link for link in stage.scope.links if link.is_weighted] if settings.get("count_frozen") else learning
    weights, steps = dict(connections.weights), {link.name: 0 for link in learning}
    for update in (1, 2, 3):
        advance(trainer)
        gradients = {link.name: trainer.gradient(link.name) * connections.masks.get(link.name, 1) for link in counted}
        rate = settings["rate"] * (0.5 if "schedule" in settings and update == 3 else 1)
        if settings["kind"] == "bounded":
            rate /= max(1, np.sqrt(sum((g**2).sum() for g in gradients.values())))
        for link in learning:
            old = weights[link.name]
            step = -rate * gradients[link.name] + settings["momentum"] * steps[link.name] - 0.01 * old
            weights[link.name] = np.clip(old + step, *link.weights.limits) * connections.masks.get(link.name, 1)
            steps[link.name] = weights[link.name] - old
        for name, found in trainer.connections().weights.items():
            assert found == pytest.approx(weights[name], rel=1e-10, abs=1e-12)
