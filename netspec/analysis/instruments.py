"""Setting a measure up for a test's items, with the defaults that depend on them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from netspec.analysis.measures import Instrument
from netspec.analysis.quantity import quantity_of
from netspec.analysis.responses import DISTANCE, Responses, ResponseValue, response_labels
from netspec.analysis.series import BLANK
from netspec.analysis.windows import Windows, windows_of
from netspec.arrays import Array, distinct_rows, unpack
from netspec.data.bindings import Receiver, bind, bound_where, natural_size
from netspec.data.items import INPUTS, TARGETS, TableItems
from netspec.data.materials import Materials
from netspec.errors import Fault, InputError
from netspec.formulas.measures import ERROR, IS_NEAREST, LOSS, RESPONSE, RSA, TARGET
from netspec.limits import COMPARED_TARGETS
from netspec.model.items import NONE, Patterns
from netspec.spec.data import Binding
from netspec.spec.measure import Measure
from netspec.spec.procedure import Test
from netspec.spec.tree import place

_NO_COSINES = (
    "a cosine cannot tell targets apart that are all zeros, one unit, or multiples of each other. "
    "Use `metric: euclidean`."
)


def instrument_for(measure: Measure, test: Test, items: TableItems, materials: Materials, subject: str) -> Instrument:
    if measure.plot_by is not None:
        column = items.table.column(measure.plot_by)
        if not column.is_scalar or column.name in items.numeric_columns:
            message = f'{subject}: "{column.name}" holds a layer\'s numbers, and so is no label to plot by.'
            materials.remarks.object_to(Fault(message, measure.place("plot_by")))
    quantity = quantity_of(measure, items, materials, subject)
    if measure.when and quantity.width > 1:
        problem = "`when` needs one answer on each tick, and this has one for each unit. Use max(), or one unit."
        raise InputError(f"{subject}: {problem}", measure.place("when"))
    reference = _reference(measure, test, items, materials, subject) if measure.kind == RSA else None
    windows = windows_of(measure, items, subject, materials.remarks, reference)
    instrument = Instrument(measure, items, windows, quantity, words=_words(measure, test, items, windows))
    if reference:
        metric = measure.metric or "correlation"
        return replace(
            instrument, measure=measure.model_copy(update={"metric": metric}), reference=reference, words=None
        )
    if measure.kind == RESPONSE:
        return _with_responses(instrument, test, materials, subject)
    return _with_rivals(instrument, test, materials, subject) if measure.kind == "correct" else instrument


def _words(
    measure: Measure, test: Test, items: TableItems, windows: Windows
) -> tuple[dict[str, list[str]], Array] | None:
    """Find the word that each event is about: the target's if the measure reads that, and otherwise the input's."""
    read = [(TARGETS, layer) for layer in measure.looked_up(TARGET, IS_NEAREST, LOSS, ERROR) if layer in test.targets]
    unshifted = [(TARGETS, layer) for layer, binding in test.targets.items() if not binding.ahead]
    for role, layer in (*read, *((INPUTS, layer) for layer in test.inputs), *unshifted):
        binding = (test.inputs if role == INPUTS else test.targets)[layer]
        is_sequence = binding.ahead or items.sources[role, layer].lengths.max() > 1
        if binding.code and is_sequence and windows.event[0] != BLANK:
            words, of_event = items.words(role, layer, binding)
            return {"event.word" if "word" in items.table.columns else "word": [*words, ""]}, of_event
    return None


def _binding_for(measure: Measure, test: Test, materials: Materials, subject: str) -> Binding:
    """Return the measure's own binding, or else the layer's: its target in the test, or as it is bound elsewhere."""
    layer = str(measure.layer)
    choices = (measure.binding, test.all_targets.get(layer), *materials.spec.bindings_of(layer))
    binding = next((binding for binding in choices if binding and binding.column_names), None)
    if binding is None:
        message = f'{subject}: "{layer}" is never bound to a column, so say what to compare it with, under `binding`.'
        raise InputError(message, measure.place())
    return binding


def _reference(measure: Measure, test: Test, items: TableItems, materials: Materials, subject: str) -> Patterns:
    binding = _binding_for(measure, test, materials, subject).model_copy(update={"only_active": False})
    code, layer = materials.code(binding.code) if binding.code else None, str(measure.layer)
    size = natural_size(items.table, binding, code)
    given = bound_where(materials.remarks, items.table, binding, code, Receiver(layer, size, {layer: size}))
    if len(unfit := np.flatnonzero((given.row_lengths() > 1) & (given.row_lengths() != items.events))):
        given.column.fail(given.column.index[unfit[0]], "give one vector, or one for each of the item's events.")
    if given.vectors.dtype.kind == "f" and np.isnan(given.vectors).any():
        raise InputError(
            f"{subject}: distances need a value on every unit, and some here are missing.", binding.place()
        )
    row, position = unpack(items.events)
    of_event = given.at_events(row, np.minimum(position, np.maximum(given.row_lengths()[row], 1) - 1))
    return Patterns(given.vectors, items.so_many_on(of_event, binding.ahead))


def _with_responses(instrument: Instrument, test: Test, materials: Materials, subject: str) -> Instrument:
    measure, layer = instrument.measure, str(instrument.measure.layer)
    binding = _binding_for(measure, test, materials, subject)
    binding = binding.model_copy(update={"only_active": False, "where": binding.where if measure.binding else {}})
    is_of_queries = test.queries is not None and layer in test.queries.targets
    table = materials.table(measure.among or (test.queries.data if test.queries and is_of_queries else test.data))
    given = bind(materials, table.name, {layer: binding}, layer)
    numbers = given.one_for_each_row("a response")
    used, rows = np.unique(numbers, return_index=True)
    rows = np.sort(rows[used != NONE])
    if not len(rows):
        raise InputError(f'table "{table.name}" has no vectors to choose among.', measure.place("among"))
    vectors = np.nan_to_num(given.vectors[numbers[rows]]).astype(np.float64)
    COMPARED_TARGETS.check(len(instrument.windows) * len(vectors), subject, measure.place())
    has_cosines = measure.metric != "euclidean" and _differ_in_direction(vectors, None)
    if measure.metric == "cosine" and not has_cosines:
        raise InputError(f"{subject}: {_NO_COSINES}", measure.place("metric"))
    metric, labels = "cosine" if has_cosines else "euclidean", response_labels(table, binding, instrument.items)
    try:
        value = ResponseValue(measure.value or DISTANCE, labels, instrument.items)
    except InputError as error:
        raise InputError(
            f"{subject}: {error.faults[0].message}", error.faults[0].at or measure.place("value")
        ) from None
    responses = Responses(vectors, rows, metric, measure.limit, measure.gap, labels, value)
    return replace(
        instrument, measure=measure.model_copy(update={"metric": metric, "among": table.name}), responses=responses
    )


def _with_rivals(instrument: Instrument, test: Test, materials: Materials, subject: str) -> Instrument:
    measure, items, windows = instrument.measure, instrument.items, instrument.windows
    own, among = items.targets[str(measure.layer)].vectors, _among(measure, test, materials)
    rivals = own if among is None else among
    if fault := COMPARED_TARGETS.fault(len(windows.moments) * len(rivals), subject, measure.place()):
        advice = " Test a `sample` of the items, or name a smaller table under `among`."
        materials.remarks.object_to(Fault(fault.message + advice, fault.at))
        metric = measure.metric or "euclidean"
        return replace(instrument, measure=measure.model_copy(update={"metric": metric}), among=among)
    faults = []
    if len(rivals) == 1 and _is_among(rivals[0], own):
        advice = "Name a table with other targets under `among`, or measure `similarity` or `error`."
        faults.append(
            Fault(f"{subject} could never be wrong, as there is one target to choose from. {advice}", measure.place())
        )
    has_cosines = measure.metric != "euclidean" and _differ_in_direction(own, among)
    if measure.metric == "cosine" and not has_cosines:
        faults.append(Fault(f"{subject}: {_NO_COSINES}", measure.place("metric")))
    for fault in faults:
        materials.remarks.object_to(fault)
    metric = measure.metric or ("cosine" if has_cosines else "euclidean")
    return replace(instrument, measure=measure.model_copy(update={"metric": metric}), among=among)


def _among(measure: Measure, test: Test, materials: Materials) -> Array | None:
    if measure.among is None:
        return None
    table = materials.table(measure.among)
    layer = str(measure.layer)
    binding = test.all_targets[layer]
    # A list of the candidates need not say which task they are for.
    if not binding.where.keys() <= table.columns.keys():
        binding = binding.model_copy(update={"where": {}})
    vectors = bind(materials, table.name, test.all_targets | {layer: binding}, layer).vectors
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
