"""Gathering the values that a claim is about, with the labels that it selects and groups them by."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from netspec.analysis.identity import is_by_query, item_keys
from netspec.analysis.series import BLANK, Series, label_name
from netspec.arrays import Array, distinct_rows, numbered
from netspec.data.materials import Materials
from netspec.errors import InputError, unknown
from netspec.inference.expectations import CROSSING
from netspec.inference.observations import Observations
from netspec.spec.claims import Claim
from netspec.spec.procedure import START
from netspec.spec.tree import place
from netspec.words import NUMBER

# Labels that netspec gives every value. An item can be measured at several levels of each.
REPEATED_LABELS = ("variant", "measure", "stage", "update", "severity")
WITHIN_ITEM_LABELS = ("event", "tick", "repeat")  # but a table's own column of such a name comes first


@dataclass(frozen=True)
class NetworkMeasures:
    """One network's measures, and the materials that they were taken on."""

    variant: str
    materials: Materials
    series: Mapping[tuple[str, str], Series]


class Label(NamedTuple):
    levels: list[str]
    level: Array  # of each value, as a place among those

    @staticmethod
    def joined(pieces: Sequence[Label]) -> Label:
        levels = {text: number for number, text in enumerate(dict.fromkeys(x for p in pieces for x in p.levels))}
        return Label(list(levels), np.concatenate([np.array([levels[x] for x in p.levels])[p.level] for p in pieces]))

    def crossed(self, other: Label) -> Label:
        pairs, level = distinct_rows(np.column_stack([self.level, other.level]))
        return Label([f"{self.levels[a]}{CROSSING}{other.levels[b]}" for a, b in pairs.tolist()], level)

    def take(self, rows: Array) -> Label:
        """Keep some values, and only the levels that those have."""
        used, level = distinct_rows(self.level[rows, None])
        return Label([self.levels[number] for number in used[:, 0].tolist()], level)


@dataclass(frozen=True)
class Selection:
    """A claim's values before its `where`, with each label that it names."""

    name: str
    claim: Claim
    values: Array
    items: Array
    stages: Array
    labels: dict[str, Label]
    is_share: bool
    is_repeated: bool  # an item can have values in several conditions

    @staticmethod
    def of(name: str, claim: Claim, sources: Sequence[NetworkMeasures]) -> Selection:
        """Gather from one network or, for a claim by variant, from one seed's networks."""
        named = claim.labels
        pieces = [(source, occasions(source.series[key], named)) for source in sources for key in claim.measures]
        across_tables = bool({"variant", "measure"} & {*claim.factors}) and claim.within is None
        items = [item_keys(one, source.materials, across_tables)[one.columns["item"]] for source, one in pieces]
        labels = {key: Label.joined([_label(name, claim, key, *piece) for piece in pieces]) for key in named}
        values, stages = (np.concatenate([one.columns[key] for _, one in pieces]) for key in ("value", "stage"))
        kinds = {source.materials.spec.tests[one.test].measures[one.measure].kind for source, one in pieces}
        is_share = kinds == {"correct"} or bool(((values == 0) | (values == 1)).all())
        source, series = pieces[0]
        is_repeated = any(own_label(key, series) is None for key in claim.factors) or is_by_query(
            series, source.materials
        )
        return Selection(name, claim, values, np.concatenate(items), stages, labels, is_share, is_repeated)

    def kept(self) -> Array:
        """Return which values the claim's `where` keeps."""
        keep = np.ones(len(self.values), bool)
        for key, wanted in self.claim.where.items():
            label, choices = self.labels[key], set(wanted)
            keep &= np.array([text in choices for text in label.levels])[label.level]
        return keep

    def observations(self) -> Observations | None:
        """Return the values that the claim is about, or None if its `where` leaves none."""
        claim, kept = self.claim, self.kept()
        if not kept.any():
            return None
        labels = {key: label.take(kept) for key, label in self.labels.items()}
        factors = [labels[key] for key in claim.factors] or [Label([""], np.zeros(kept.sum(), int))]
        conditions = reduce(Label.crossed, factors)
        units = self.items[kept]
        if claim.within:
            pairs = labels[claim.within]
            units = np.array(list(map(hash, pairs.levels)))[pairs.level]
        return Observations(
            self.values[kept],
            units,
            conditions.level,
            conditions.levels,
            {one.trend: self._numbers(labels[one.trend], one.text) for one in claim.expect if one.trend},
            may_pair=claim.within is not None or self.is_repeated,
            must_pair=claim.within is not None and len(claim.factors) < 2,
            is_share=self.is_share,
        )

    def _numbers(self, label: Label, written: str) -> Array:
        for text in label.levels:
            if not NUMBER.fullmatch(text):
                message = f'claim "{self.name}": "{written}" needs numbers in that column, not "{text}".'
                raise InputError(message, place(written))
        return np.array(label.levels, np.float64)[label.level]


def occasions(series: Series, named: Container[str]) -> Series:
    return series if "update" in named else series.last_occasion(of_each_stage="stage" in named)


def own_label(key: str, series: Series) -> str | None:
    """Return the label of a table's own that a claim means by a name, if it means one. So a table's "item" wins."""
    if key not in REPEATED_LABELS and label_name(key) in series.labels:
        return label_name(key)
    return key if key in series.labels else None


def _label(name: str, claim: Claim, key: str, source: NetworkMeasures, series: Series) -> Label:
    if key == "measure" and own_label(key, series) is None:
        is_ambiguous = sum(measure == series.measure for _, measure in claim.measures) > 1
        return _same(f"{series.test}.{series.measure}" if is_ambiguous else series.measure, series)
    conditions = (text for one in claim.expect for level in one.conditions for text in level.split(CROSSING))
    if (label := label_of(key, source, series, [*claim.where.get(key, ()), *conditions])) is None:
        known = [*labels_in(series), "measure"]
        raise InputError(f'claim "{name}": {unknown("label", key, known)}', place(claim.labels[key]))
    return label


def label_of(key: str, source: NetworkMeasures, series: Series, spellings: Sequence[str] = ()) -> Label | None:
    """Return a label of a series' values, if it has one of this name. Numbers are written as in `spellings`."""
    if (name_there := own_label(key, series) or key) in series.all_labels:
        texts, column = series.all_labels[name_there]
        levels, level = numbered(np.array(texts, object))
        return Label(levels, level[series.columns[column]])
    match key:
        case "variant":
            return _same(source.variant, series)
        case "stage":
            return Label([START, *map(str, source.materials.spec.stages)], series.columns["stage"])
        case "update" | "severity" | "event" | "tick" | "repeat" if _has_values(series, key):
            spelled = {float(text): str(text) for text in spellings if NUMBER.fullmatch(text)}  # 1.0 names 1 as well
            numbers, level = np.unique(series.columns[key], return_inverse=True)
            return Label([spelled.get(x, f"{x:.12g}") for x in numbers.tolist()], level)
    return None


def labels_in(series: Series) -> list[str]:
    optional = (key for key in ("severity", *WITHIN_ITEM_LABELS) if _has_values(series, key))
    return [*series.all_labels, "variant", "stage", "update", *optional]


def _same(text: str, series: Series) -> Label:
    return Label([text], np.zeros(len(series), int))


def _has_values(series: Series, key: str) -> bool:
    column = series.columns[key]
    return bool((column != BLANK).all() if key in WITHIN_ITEM_LABELS else np.isfinite(column).all())
