"""Setting a measure up for a test's items, with the defaults that depend on them."""

from collections.abc import Iterator

import numpy as np

from netspec.analysis.measures import Instrument
from netspec.analysis.quantity import quantity_of
from netspec.analysis.windows import windows_of
from netspec.arrays import Array, distinct_rows
from netspec.data.bindings import bind
from netspec.data.items import Items
from netspec.data.materials import Materials
from netspec.errors import Fault, InputError
from netspec.limits import COMPARED_TARGETS
from netspec.spec.measure import Measure
from netspec.spec.procedure import Test
from netspec.spec.tree import place


def instrument_for(measure: Measure, test: Test, items: Items, materials: Materials, subject: str) -> Instrument:
    if measure.plot_by is not None:
        column = items.table.column(measure.plot_by)
        if not column.is_scalar or column.name in items.numeric_columns:
            message = f'{subject}: "{column.name}" holds a layer\'s numbers, and so is no label to plot by.'
            materials.remarks.object_to(Fault(message, measure.place("plot_by")))
    quantity = quantity_of(measure, items, materials, subject)
    if measure.when and quantity.width > 1:
        problem = "`when` needs one answer on each tick, and this has one for each unit. Use max(), or one unit."
        raise InputError(f"{subject}: {problem}", measure.place("when"))
    windows = windows_of(measure, items, subject, materials.remarks)
    if measure.kind != "correct":
        return Instrument(measure, items, windows, quantity)
    own, among = items.targets[str(measure.layer)].vectors, _among(measure, test, materials)
    rivals = own if among is None else among
    if fault := COMPARED_TARGETS.fault(len(windows.moments) * len(rivals), subject, measure.place()):
        advice = " Test a `sample` of the items, or name a smaller table under `among`."
        materials.remarks.object_to(Fault(fault.message + advice, fault.at))
        return Instrument(
            measure.model_copy(update={"metric": measure.metric or "euclidean"}), items, windows, quantity, among
        )
    faults = []
    if len(rivals) == 1 and _is_among(rivals[0], own):
        advice = "Name a table with other targets under `among`, or measure `similarity` or `error`."
        faults.append(
            Fault(f"{subject} could never be wrong, as there is one target to choose from. {advice}", measure.place())
        )
    has_cosines = measure.metric != "euclidean" and _differ_in_direction(own, among)
    if measure.metric == "cosine" and not has_cosines:
        problem = "a cosine cannot tell targets apart that are all zeros, one unit, or multiples of each other"
        faults.append(Fault(f"{subject}: {problem}. Use `metric: euclidean`.", measure.place("metric")))
    for fault in faults:
        materials.remarks.object_to(fault)
    metric = measure.metric or ("cosine" if has_cosines else "euclidean")
    return Instrument(measure.model_copy(update={"metric": metric}), items, windows, quantity, among)


def _among(measure: Measure, test: Test, materials: Materials) -> Array | None:
    if measure.among is None:
        return None
    table = materials.table(measure.among)
    layer = str(measure.layer)
    binding = test.targets[layer]
    if (
        not binding.where.keys() <= table.columns.keys()
    ):  # a list of the candidates need not say which task they are for
        binding = binding.model_copy(update={"where": {}})
    vectors = bind(materials, table, test.targets | {layer: binding}, layer).vectors
    if not len(vectors):
        raise InputError(f'table "{table.name}" has no targets to choose among.', place(measure.among))
    return vectors


def _is_among(vector: Array, targets: Array) -> bool:
    return bool(((targets == vector) | np.isnan(targets)).all(axis=1).any())


def _differ_in_direction(own: Array, among: Array | None) -> bool:
    """Tell whether targets that differ always have different cosines with something."""
    for targets in _on_scored_units(own, among):
        if targets.shape[1] == 1 or not targets.any(axis=1).all():
            return False
        if targets.dtype.kind == "f" and not ((targets == 0) | (targets == 1)).all():
            distinct = distinct_rows(targets)[0]
            directions = distinct / np.linalg.norm(distinct, axis=1, keepdims=True)
            if len(distinct_rows(directions.round(4))[0]) < len(distinct):
                return False
    return True


def _on_scored_units(own: Array, among: Array | None) -> Iterator[Array]:
    """Yield all the targets that compete, once for each set of units that some item is scored on."""
    targets = own if among is None else np.concatenate([own, among])
    if targets.dtype.kind != "f":
        yield targets
        return
    filled = np.nan_to_num(targets)
    for is_scored in distinct_rows(~np.isnan(own))[0]:
        yield filled[:, is_scored]
