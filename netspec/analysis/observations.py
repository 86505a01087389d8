"""The values that a claim is about, one for each item, with the labels that it groups them by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netspec.analysis.series import Series, label_name
from netspec.arrays import Array, distinct_rows, numbered
from netspec.data.derived import matching
from netspec.errors import InputError, unknown
from netspec.spec.claims import Claim
from netspec.spec.tree import place
from netspec.words import NUMBER

# Every item is measured at each level of these, so they pair rows by item unless `within` says otherwise.
_REPEATED = ("variant", "measure", "stage", "update", "severity")
_VALUE, _ITEM, _STAGE = " value", " item", " stage"  # no label starts with a space


@dataclass(frozen=True)
class Source:
    """One network's measures, with what is needed to label them."""

    variant: str
    stages: Sequence[str]  # the start, then each stage
    series: Mapping[tuple[str, str], Series]

    def without_values(self, variant: str) -> Source:
        """Return a stand-in for a variant that diverged, which leaves undecided just the comparisons that it is in."""
        blank = {
            key: replace(s, columns=s.columns | {"value": np.full(len(s), np.nan)}) for key, s in self.series.items()
        }
        return Source(variant, self.stages, blank)


@dataclass(frozen=True)
class Observations:
    values: Array
    conditions: Array | None = None  # texts
    pairing: Array | None = None  # rows that share one of these belong together
    trends: Mapping[str, Array] | None = None

    @cached_property
    def groups(self) -> dict[str, Array]:
        """Return the values by condition. If paired, they are in step, and averaged where a pair has several."""
        if self.conditions is None:
            return {}
        levels, level = numbered(self.conditions)
        if self.pairing is None:
            return {name: self.values[level == number] for number, name in enumerate(levels)}
        pairs, pair = numbered(self.pairing)
        cells = _means(level * len(pairs) + pair, self.values, len(levels) * len(pairs))
        return dict(zip(levels, cells.reshape(len(levels), -1), strict=True))


def _means(group: Array, values: Array, groups: int = 0) -> Array:
    with np.errstate(invalid="ignore"):  # a group with no values is NaN
        return np.bincount(group, values, groups) / np.bincount(group, minlength=groups)


def pairing_column(claim: Claim) -> str | None:
    return claim.within or ("item" if claim.by in _REPEATED else None)


def observe(name: str, claim: Claim, sources: Sequence[Source]) -> Observations:
    """Gather a claim's values: from one network or, for a claim by variant, from one seed's networks."""
    trends = [expectation for expectation in claim.expect if expectation.kind in ("rises", "falls")]
    named = {column: column for column in (*claim.where, claim.by, claim.within) if column}
    named |= {trend.names[0]: trend.text for trend in trends}  # each with the text to point at
    pieces = []
    for source in sources:
        for key in claim.measures:
            series = source.series[key]
            series = series if "update" in named else series.last_occasion(of_each_stage="stage" in named)
            labels = {column: _label(name, column, written, series, source, claim) for column, written in named.items()}
            pieces.append(
                labels | {_VALUE: series.columns["value"], _ITEM: series.identities(), _STAGE: series.columns["stage"]}
            )
    columns = {key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]}
    kept = matching(columns, claim.where, len(columns[_VALUE]), f'claim "{name}"')
    if (
        "update" in named
        and claim.by != "stage"
        and len(claim.of) == 1
        and len(set(columns[_STAGE][kept].tolist())) > 1
    ):
        message = (
            "updates count within a stage, and this test runs in several. Choose one, with `where: {stage: NAME}`."
        )
        raise InputError(f'claim "{name}": {message}', place(named["update"]))
    values, item, columns = columns[_VALUE][kept], columns[_ITEM][kept], {key: columns[key][kept] for key in named}
    # Whatever the claim does not tell apart, such as an item's repeated lesions, is averaged.
    told_apart = [key for key in named if key in (claim.by, *(trend.names[0] for trend in trends))]
    _, unit = distinct_rows(np.column_stack([numbered(item)[1], *(numbered(columns[key])[1] for key in told_apart)]))
    first = np.unique(unit, return_index=True)[1]
    pairing = pairing_column(claim)
    return Observations(
        _means(unit, values),
        columns[claim.by][first] if claim.by else None,
        None if pairing is None else (columns[pairing] if claim.within else item)[first],
        {trend.names[0]: _numbers(name, columns[trend.names[0]][first], trend.text) for trend in trends},
    )


def _label(name: str, column: str, written: str, series: Series, source: Source, claim: Claim) -> Array:
    def same(text: str) -> Array:
        return np.full(len(series), text, dtype=object)

    own_label = label_name(column) in series.labels and column not in _REPEATED  # so a table's own "item" wins
    match column:
        case _ if own_label or column in series.labels:
            return series.label(label_name(column) if own_label else column)
        case "variant":
            return same(source.variant)
        case "measure":
            is_ambiguous = sum(measure == series.measure for _, measure in claim.measures) > 1
            return same(f"{series.test}.{series.measure}" if is_ambiguous else series.measure)
        case "stage":
            return np.array(source.stages, dtype=object)[series.columns["stage"]]
        case "update" | "severity" if np.isfinite(series.columns[column]).all():
            texts = [
                *claim.where.get(column, ()),
                *(text for expectation in claim.expect for text in expectation.names),
            ]
            spelled = {float(text): str(text) for text in texts if NUMBER.fullmatch(text)}  # 1.0 names 1 as well
            return np.array([spelled.get(x, f"{x:.12g}") for x in series.columns[column].tolist()], dtype=object)
    raise InputError(f'claim "{name}": {unknown("label", column, [*series.labels, *_REPEATED[:4]])}', place(written))


def _numbers(name: str, texts: Array, written: str) -> Array:
    for text in texts:
        if not NUMBER.fullmatch(text):
            raise InputError(f'claim "{name}": "{written}" needs numbers in that column, not "{text}".', place(written))
    return texts.astype(np.float64)


def check_conditions(name: str, claim: Claim, observations: Observations, variants: Sequence[str] | None) -> None:
    """Refuse a claim that its materials could never decide. `variants` are all that could be run, if that is known."""
    subject, groups = f'claim "{name}"', observations.groups
    for expectation in claim.expect:
        for level in expectation.names if expectation.kind in ("greater", "alike") else ():
            if claim.by == "variant":  # it may not be run this time, which leaves the claim undecided
                check_variant(subject, level, variants, expectation.text)
            elif level not in groups:
                message = f'{subject}: under "{claim.by}", {unknown("condition", level, groups)}'
                raise InputError(message, place(expectation.text))
        if expectation.kind == "differ" and len(groups) < 2 and claim.by != "variant":
            raise InputError(
                f'{subject}: "{claim.by}" has one condition, and nothing to differ from.', place(expectation.text)
            )
    if observations.pairing is not None:
        pairs = numbered(observations.pairing)[0]
        for level, values in groups.items():
            if np.isnan(values).any():
                raise InputError(
                    f'{subject}: rows are paired by "{pairing_column(claim)}", but '
                    f'"{pairs[np.argmax(np.isnan(values))]}" has none in the condition "{level}".',
                    claim.place("within"),
                )


def check_variant(subject: str, name: str, variants: Sequence[str] | None, written: str) -> None:
    if variants is not None and not all(part in variants for part in name.split("+")):
        raise InputError(f"{subject}: {unknown('variant', name, variants)}", place(written))
