"""Measures and losses reduced to what a figure shows. The spec decides the shape, never the model's name."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from netspec.analysis.series import BLANK, Series, label_name
from netspec.arrays import Array, distinct_rows
from netspec.spec.model import Spec

NETWORKS_SHOWN = 30  # as points or lines of their own; means and errors are over all of them
_MOST_GROUPS = 12
_CURVE_POINTS = 200


@dataclass
class Tally:
    """A running mean and variance over networks."""

    count: int = 0
    mean: float = 0.0
    squares: float = 0.0
    points: list[float] = field(default_factory=list)
    item_error: float = math.nan  # stands in for the error over networks while there is only one

    def add(self, value: float) -> None:
        self.count += 1
        step = value - self.mean
        self.mean += step / self.count
        self.squares += step * (value - self.mean)
        if self.count <= NETWORKS_SHOWN:
            self.points.append(value)

    @property
    def error(self) -> float:
        return math.sqrt(abs(self.squares) / (self.count - 1) / self.count) if self.count > 1 else self.item_error


@dataclass
class Profile:
    """One measure's mean in each group of items, at each place along an axis."""

    axis: str | None  # update, severity, event or tick
    grouping: str | None
    title: str
    averaged_over: list[str]  # the other axes that the measure has
    is_per_unit: bool = False
    stage_ends: list[float] = field(default_factory=list)  # along an axis of updates, on which stages lie end to end
    cells: dict[str, dict[float, Tally]] = field(default_factory=dict)

    @property
    def axis_title(self) -> str:
        return f"{self.axis}, counted over all stages" if self.stage_ends else self.axis or ""

    @property
    def note(self) -> str:
        return "".join(f", averaged over every {axis}" for axis in self.averaged_over)

    @staticmethod
    def suited_to(series: Series, spec: Spec) -> Profile:
        test = spec.tests[series.test]
        measure, columns = test.measures[series.measure], series.columns
        per_item = np.diff(columns[measure.per])[np.diff(columns["item"]) == 0]
        is_course = measure.at == "every" and bool((per_item > 0).any())
        candidates = {"update": test.runs_during_training, "severity": len(test.severities) > 1, measure.per: is_course}
        axes = [axis for axis, applies in candidates.items() if applies]
        claims = sorted(spec.claims.values(), key=lambda claim: (series.test, series.measure) not in claim.measures)
        claimed = [label_name(by) for claim in claims if series.test in dict(claim.measures) for by in claim.factors]
        sizes = {label: len(set(texts)) for label, texts in series.labels.items()}
        # The claims' own conditions or, for a measure that no claim is about, a few named items or the coarsest label.
        named = [label_name(key) for key in (measure.groups, "name") if key]
        coarsest = sorted(sizes, key=lambda label: (sizes[label], label == "item"))
        is_claimed = any((series.test, series.measure) in claim.measures for claim in claims)
        labels = [label for label in (*claimed, *(() if is_claimed else (*named, *coarsest))) if label in sizes]
        grouping = next((label for label in labels if 1 < sizes[label] <= _MOST_GROUPS), None)
        if measure.plot_by and label_name(measure.plot_by) in sizes:
            grouping = label_name(measure.plot_by)
        title, is_per_unit = str(measure.title or series.measure), bool(columns["unit"][0] != BLANK)
        return Profile(axes[0] if axes else None, grouping, title, axes[1:], is_per_unit)

    def add(self, series: Series) -> None:
        columns = series.columns
        groups, group = np.unique(series.labels[self.grouping], return_inverse=True) if self.grouping else ([""], None)
        place = np.zeros(len(series)) if self.axis is None else columns[self.axis].astype(np.float64)
        if self.axis == "update":  # stages end to end
            ends = np.zeros(columns["stage"].max() + 1)
            np.maximum.at(ends, columns["stage"], place)
            self.stage_ends = self.stage_ends or np.cumsum(ends)[ends > 0][:-1].tolist()
            place = place + (np.cumsum(ends) - ends)[columns["stage"]]
        keys, cell = distinct_rows(np.column_stack([place * 0 if group is None else group[columns["item"]], place]))
        # An item's values in one cell, such as its repeated lesions, are averaged before the error over items.
        pairs, pair = distinct_rows(np.column_stack([cell, columns["item"]]))
        cell, counts = pairs[:, 0], np.bincount(pairs[:, 0])
        with np.errstate(invalid="ignore", divide="ignore"):
            values = np.bincount(pair, columns["value"]) / np.bincount(pair)
            means = np.bincount(cell, values) / counts
            errors = np.sqrt(np.bincount(cell, (values - means[cell]) ** 2) / (counts - 1) / counts)
        for (number, x), mean, error in zip(keys.tolist(), means.tolist(), errors.tolist(), strict=True):
            self.cells.setdefault(str(groups[int(number)]), {}).setdefault(x, Tally(item_error=error)).add(mean)


@dataclass
class LearningCurve:
    curves: list[tuple[Array, Array]] = field(default_factory=list)  # updates and mean losses, for some networks
    first: Tally = field(default_factory=Tally)
    last: Tally = field(default_factory=Tally)
    updates: Tally = field(default_factory=Tally)

    def add(self, losses: Array) -> None:
        self.first.add(float(losses[0]))
        self.last.add(float(losses[-1 - len(losses) // _CURVE_POINTS :].mean()))  # one small batch says little
        self.updates.add(len(losses))
        if len(self.curves) < NETWORKS_SHOWN:
            starts = np.unique(np.linspace(0, len(losses), _CURVE_POINTS, endpoint=False).astype(int))
            lengths = np.diff(starts, append=len(losses))
            self.curves.append((starts + (lengths + 1) / 2, np.add.reduceat(losses, starts) / lengths))
