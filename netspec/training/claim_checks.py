"""Faults in a spec's claims, found before any time is spent on training."""

from collections.abc import Iterator, Sequence

import numpy as np

from netspec.analysis.observing import REPEATED_LABELS, Selection, Source, own_label
from netspec.analysis.series import Series, label_name
from netspec.data.derived import unknown_values
from netspec.data.materials import Materials
from netspec.errors import Fault, InputError, unknown
from netspec.inference.observations import Observations
from netspec.spec.claims import Claim
from netspec.spec.tree import place
from netspec.training.plan import Plan


def check_claims(plan: Plan, variants: Sequence[str] | None) -> None:
    """Refuse a claim that its materials could never decide. `variants` are all that could be run, if that is known."""
    for name, claim in plan.spec.claims.items():
        for written, (test, measure) in zip(claim.of, claim.measures, strict=True):
            if not _has_one_value_per_item(plan, test, measure):
                raise InputError(
                    f'claim "{name}" needs one value per item, and "{written}" gives several. Give that measure '
                    "`at: last`, `at: mean` or a window; for a whole layer, use `kind: mean`.",
                    place(written),
                )
        source = Source(plan.spec.variant, plan.materials, {key: plan.blank_series(*key) for key in claim.measures})
        hint = _about_reserved_names(claim, list(source.series.values()))
        try:
            for fault in _objections(name, claim, source, variants):
                plan.remarks.object_to(Fault(fault.message + hint, fault.at))
        except InputError as error:
            raise InputError(error.faults[0].message + hint, error.faults[0].at) from None
        published_values(name, claim, plan.materials)


def _has_one_value_per_item(plan: Plan, test: str, measure: str) -> bool:
    instruments = [run.instruments[measure] for run in plan.tests if run.name == test]
    is_wide = instruments[0].is_per_unit and instruments[0].quantity.width > 1
    return not is_wide and all(np.diff(instrument.windows.item).all() for instrument in instruments)


def _about_reserved_names(claim: Claim, series: Sequence[Series]) -> str:
    for key in claim.labels:
        if key in REPEATED_LABELS and any(label_name(key) in one.labels for one in series):
            return f' The name "{key}" is reserved: for the table\'s own column, write "{label_name(key)}".'
    return ""


def _objections(name: str, claim: Claim, source: Source, variants: Sequence[str] | None) -> Iterator[Fault]:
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
        if claim.by == "variant" and expectation.compares_conditions:
            if variants is not None and len(variants) < 2:
                message = f"{subject} compares variants, and the spec declares none."
                yield Fault(message, place(expectation.text))
        elif flaw := expectation.flaw(observations, claim):
            fault = Fault(f"{subject}: {flaw}", place(expectation.text))
            if expectation.compares_conditions:
                raise InputError(*fault)
            yield fault
    _check_pairs(subject, selection, observations)


def _check_variants(subject: str, claim: Claim, variants: Sequence[str] | None) -> None:
    """A variant need not be run this time, which leaves the claim undecided, but it must exist."""
    named = {variant: variant for variant in claim.where.get("variant", ())}
    if claim.by == "variant":
        named |= {level: expectation.text for expectation in claim.expect for level in expectation.conditions}
    for name, written in named.items():
        if variants is not None and not all(part in variants for part in name.split("+")):
            raise InputError(f"{subject}: {unknown('variant', name, variants)}", place(written))


def _known_values(key: str, selection: Selection, source: Source) -> dict[str, None]:
    """Return a label's values, with those that this network's tables happen to leave out."""
    label, materials = selection.labels[key], source.materials
    known = dict.fromkeys(label.take(np.ones(len(label.level), bool)).levels)
    for series in source.series.values():
        table = materials.table(materials.spec.tests[series.test].data)
        for name, column in table.columns.items():
            if own_label(key, series) in (label_name(name), "item" if name == "name" else label_name(name)):
                known |= column.known_texts()
    return known


def _check_one_stage(subject: str, selection: Selection) -> None:
    claim = selection.claim
    is_of_several = len(np.unique(selection.stages[selection.kept()])) > 1
    if "update" in claim.labels and claim.by != "stage" and len(claim.of) == 1 and is_of_several:
        message = (
            "updates count within a stage, and this test runs in several. Choose one, with `where: {stage: NAME}`."
        )
        raise InputError(f"{subject}: {message}", place(claim.labels["update"]))


def _check_pairs(subject: str, selection: Selection, observations: Observations) -> None:
    claim = selection.claim
    if claim.within is None:
        return
    pairs = selection.labels[claim.within].take(selection.kept())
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
    levels, values = (
        table.column(key, claim.place("published")).texts() for key in (claim.by, claim.published_column[1])
    )
    published: dict[str, str] = {}
    for level, value in zip(levels, values, strict=True):
        if published.setdefault(level, value) != value:
            message = f'claim "{name}": table "{table.name}" has several values for "{level}". Narrow it with `where`.'
            raise InputError(message, claim.place("published"))
    return published
