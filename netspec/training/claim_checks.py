"""Faults in a spec's claims, found before any time is spent on training."""

from collections.abc import Container, Iterator, Sequence

import numpy as np

from netspec.analysis.observing import REPEATED_LABELS, NetworkMeasures, Selection, own_label
from netspec.analysis.readings import layout
from netspec.analysis.series import BLANK, RESPONSE_COLUMN, WORD_COLUMN, Series, label_name
from netspec.arrays import distinct_rows, numbered
from netspec.data.derived import unknown_values
from netspec.data.materials import Materials
from netspec.errors import Fault, InputError, unknown
from netspec.inference.expectations import CROSSING, Expectation
from netspec.inference.observations import Observations
from netspec.spec.claims import Claim
from netspec.spec.tree import place
from netspec.training.plan import Plan


def check_claims(plan: Plan, variants: Sequence[str] | None) -> None:
    """Refuse a claim that its materials could never decide. `variants` are all that could be run, if that is known."""
    for name, claim in plan.spec.claims.items():
        if claim.fit:
            _check_variants(f'claim "{name}"', claim, variants)
            continue
        for written, (test, measure) in zip(claim.of, claim.measures, strict=True):
            if not _has_one_value_per_item(plan, claim, test, measure):
                raise InputError(
                    f'claim "{name}" needs one value per item, and "{written}" gives several. Give that measure '
                    "`at: last`, `at: mean` or a window; for a whole layer, use `kind: mean`. Or have the claim name "
                    "the `event`, `tick` or `word`.",
                    place(written),
                )
        blanks = {key: blank_series(plan, *key, claim.labels) for key in claim.measures}
        source = NetworkMeasures(plan.spec.variant, plan.materials, blanks)
        hint = _about_reserved_names(claim, list(source.series.values()))
        try:
            for fault in _objections(name, claim, source, variants):
                plan.remarks.object_to(Fault(fault.message + hint, fault.at))
        except InputError as error:
            raise InputError(error.faults[0].message + hint, error.faults[0].at) from None
        published_values(name, claim, plan.materials)


def _has_one_value_per_item(plan: Plan, claim: Claim, test: str, measure: str) -> bool:
    """Or one for each event or tick, if the claim tells those apart."""
    runs = [run for run in plan.tests if run.name == test]
    first, series = runs[0].instruments[measure], runs[0].empty_series[measure]
    if first.is_per_unit and first.quantity.width > 1:
        return False
    named = {key for key in claim.labels if own_label(key, series) is None}
    if "tick" in named:
        return True
    is_by_event = "event" in named or not named.isdisjoint(series.value_labels.get(WORD_COLUMN, ()))
    windows = [run.instruments[measure].windows for run in runs]
    return all(((np.diff(one.item) != 0) | (is_by_event & (np.diff(one.event) != 0))).all() for one in windows)


def blank_series(plan: Plan, test: str, measure: str, named: Container[str]) -> Series:
    """Return a measure's series with every value 0, at every level of the labels that a claim names."""
    pieces = []
    for run in (run for run in plan.tests if run.name == test):
        instrument, empty = run.instruments[measure], run.empty_series[measure]
        about = layout(instrument, run.labels[measure][1], 0, len(instrument.windows))
        about["item"] = np.minimum(about["item"], len(empty.labels["item"]) - 1)  # a measure of all items has one place
        rows, responses = distinct_rows(np.column_stack(list(about.values())))[0], np.zeros(1, int)
        if asked := [texts for key, texts in empty.value_labels.get(RESPONSE_COLUMN, {}).items() if key in named]:
            kinds = distinct_rows(np.column_stack([numbered(np.array(texts, object))[1] for texts in asked]))[1]
            responses = np.unique(kinds, return_index=True)[1]
        repeats = np.arange(1, run.test.repeats + 1) if "repeat" in named and run.is_repeated else [BLANK]
        axes = (plan.updates_of(run), run.test.severities or [np.nan], repeats, responses, np.arange(len(rows)))
        *occasion, row = (grid.ravel() for grid in np.meshgrid(*axes, indexing="ij"))
        columns = dict(
            zip(("update", "severity", "repeat", RESPONSE_COLUMN, *about), (*occasion, *rows[row].T), strict=True)
        )
        pieces.append(
            empty.filled(
                {"stage": plan.stage_names.index(run.stage), "unit": 0, **columns, "value": np.zeros(len(row))}
            )
        )
    return Series.joined(pieces)


def _about_reserved_names(claim: Claim, series: Sequence[Series]) -> str:
    for key in claim.labels:
        if key in REPEATED_LABELS and any(label_name(key) in one.labels for one in series):
            return f' The name "{key}" is reserved: for the table\'s own column, write "{label_name(key)}".'
    return ""


def _objections(name: str, claim: Claim, source: NetworkMeasures, variants: Sequence[str] | None) -> Iterator[Fault]:
    """Raise what leaves a claim with no meaning, and yield what would give it another than the one intended."""
    subject = f'claim "{name}"'
    _check_variants(subject, claim, variants)
    if source.variant not in claim.where.get("variant", [source.variant]):
        return
    selection = Selection.of(name, claim, [source])
    strays = [
        fault
        for key, wanted in claim.where.items()
        if key != "variant"
        for fault in unknown_values(subject, key, wanted, _known_values(key, selection, source))
    ]
    if (observations := selection.observations()) is None:
        raise InputError(
            *strays[0] if strays else Fault(f"{subject}: no row is left by `where`.", claim.place("where"))
        )
    yield from strays
    _check_one_stage(subject, selection)
    for expectation in claim.expect:
        if claim.compares_variants and expectation.compares_conditions:
            yield from _other_factor(subject, claim, expectation, source.variant, observations)
            if variants is not None and len(variants) < 2:
                message = f"{subject} compares variants, and the spec declares none."
                yield Fault(message, place(expectation.text))
        elif flaw := expectation.flaw(observations, claim):
            fault = Fault(f"{subject}: {flaw}", place(expectation.text))
            if expectation.compares_conditions:
                raise InputError(*fault)
            yield fault
    _check_pairs(subject, selection, observations)


def _other_factor(
    subject: str, claim: Claim, expectation: Expectation, variant: str, found: Observations
) -> Iterator[Fault]:
    """Each variant is checked for the conditions that name it."""
    for level in expectation.conditions:
        if claim.variant_in(level) == variant and level not in found.levels:
            yield Fault(f"{subject}: {unknown('condition', level, found.levels)}", place(expectation.text))


def _check_variants(subject: str, claim: Claim, variants: Sequence[str] | None) -> None:
    """A variant need not be run this time, which leaves the claim undecided, but it must exist."""
    named = {variant: variant for variant in claim.where.get("variant", ())}
    if claim.compares_variants:
        named |= {claim.variant_in(level): one.text for one in claim.expect for level in one.conditions}
    for name, written in named.items():
        if variants is not None and not all(part in variants for part in name.split("+")):
            raise InputError(f"{subject}: {unknown('variant', name, variants)}", place(written))


def _known_values(key: str, selection: Selection, source: NetworkMeasures) -> dict[str, None]:
    """Return a label's values, with those that this network's tables happen to leave out."""
    label, materials = selection.labels[key], source.materials
    known = dict.fromkeys(label.take(np.ones(len(label.level), bool)).levels)
    for series in source.series.values():
        table = materials.table(materials.spec.tests[series.test].data)
        for name, texts in series.value_labels.get(RESPONSE_COLUMN, {}).items():
            known |= dict.fromkeys(texts if name == key else ())
        for name, column in table.columns.items():
            if own_label(key, series) in (label_name(name), "item" if name == "name" else label_name(name)):
                known |= column.known_texts()
    return known


def _check_one_stage(subject: str, selection: Selection) -> None:
    claim = selection.claim
    is_of_several = len(np.unique(selection.stages[selection.kept()])) > 1
    if "update" in claim.labels and "stage" not in claim.factors and len(claim.of) == 1 and is_of_several:
        message = (
            "updates count within a stage, and this test runs in several. Choose one, with `where: {stage: NAME}`."
        )
        raise InputError(f"{subject}: {message}", place(claim.labels["update"]))


def _check_pairs(subject: str, selection: Selection, observations: Observations) -> None:
    claim = selection.claim
    if claim.within is None:
        return
    pairs = selection.labels[claim.within].take(selection.kept())
    if len(claim.factors) == 2:  # one of them may lie between the pairs
        cells = distinct_rows(np.column_stack([pairs.level, observations.condition]))[0]
        if not claim.compares_variants and (conditions := np.bincount(cells[:, 0])).min() < 2:
            message = (
                f'rows are paired by "{claim.within}", but "{pairs.levels[np.argmin(conditions)]}" has one condition.'
            )
            raise InputError(f"{subject}: {message}", claim.place("within"))
        return
    for number, level in enumerate(observations.levels):
        is_present = np.bincount(pairs.level[observations.condition == number], minlength=len(pairs.levels)) > 0
        if not is_present.all():
            raise InputError(
                f'{subject}: rows are paired by "{claim.within}", but "{pairs.levels[np.argmin(is_present)]}" has '
                f'none in the condition "{level}".',
                claim.place("within"),
            )


def published_values(name: str, claim: Claim, materials: Materials) -> dict[str, str]:
    """Return the published value of each condition, as written in its table."""
    if claim.published_column is None or claim.by is None:
        return {}
    table = materials.table(claim.published_column[0])
    *factors, values = (
        table.column(key, claim.place("published")).texts() for key in (*claim.factors, claim.published_column[1])
    )
    levels = map(CROSSING.join, zip(*factors, strict=True))
    published: dict[str, str] = {}
    for level, value in zip(levels, values, strict=True):
        if published.setdefault(level, value) != value:
            message = f'claim "{name}": table "{table.name}" has several values for "{level}". Narrow it with `where`.'
            raise InputError(message, claim.place("published"))
    return published
