"""The values that an expectation is judged on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netspec.arrays import Array, distinct_rows, means_by, numbered, split_by


@dataclass(frozen=True)
class Observations:
    """Values, each with its unit, its condition, and its place along any trends.

    The units are what a test generalises over: items, groups of items paired by `within`, or networks.
    """

    values: Array
    unit: Array  # a whole number, which is the same for the same unit in any network
    condition: Array  # a place in `levels`
    levels: Sequence[str] = ("",)
    trends: Mapping[str, Array] = field(default_factory=dict)
    may_pair: bool = False  # a unit can have values in several conditions
    must_pair: bool = False  # and one that lacks a condition is left out of the comparison
    is_share: bool = False  # the values lie from 0 to 1 by their nature

    @staticmethod
    def of_networks(means: Sequence[Mapping[str, float]]) -> Observations:
        """Make a unit of each network, from its mean in each condition."""
        levels, condition = numbered(np.array([level for network in means for level in network], object))
        values = np.array([value for network in means for value in network.values()])
        unit = np.repeat(np.arange(len(means)), list(map(len, means)))
        return Observations(values, unit, condition, levels, may_pair=True, must_pair=True)

    @staticmethod
    def joined(pieces: Sequence[Observations]) -> Observations:
        levels = {level: number for number, level in enumerate(dict.fromkeys(x for p in pieces for x in p.levels))}
        return replace(
            pieces[0],
            values=np.concatenate([piece.values for piece in pieces]),
            unit=np.concatenate([piece.unit for piece in pieces]),
            condition=np.concatenate(
                [np.array([levels[x] for x in piece.levels])[piece.condition] for piece in pieces]
            ),
            levels=list(levels),
            trends={name: np.concatenate([piece.trends[name] for piece in pieces]) for name in pieces[0].trends},
        )

    def take(self, rows: Array) -> Observations:
        trends = {name: places[rows] for name, places in self.trends.items()}
        return replace(
            self, values=self.values[rows], unit=self.unit[rows], condition=self.condition[rows], trends=trends
        )

    def cells(self) -> tuple[Array, Array]:
        """Group the rows that agree in unit, condition and trends. Return each cell's first row, and each row's."""
        places = [(places + 0.0).view(np.int64) for places in self.trends.values()]
        cell = distinct_rows(np.column_stack([self.unit, self.condition, *places]))[1]
        return np.unique(cell, return_index=True)[1], cell

    def averaged(self, by_condition: bool = False, trend: str | None = None) -> Observations:
        """Return one value for each unit: in each condition, or at each place along a trend, if those are asked for."""
        kept = replace(self, trends={} if trend is None else {trend: self.trends[trend]})
        if not by_condition:
            kept = replace(kept, condition=np.zeros_like(self.condition), levels=("",))
        first, cell = kept.cells()
        return replace(kept.take(first), values=means_by(cell, self.values))

    def only(self, levels: Sequence[str]) -> Observations:
        """Return the rows of these conditions, which take this order."""
        place = np.array([levels.index(level) if level in levels else -1 for level in self.levels])[self.condition]
        return replace(self, condition=place, levels=levels).take(place >= 0)

    def groups(self) -> list[Array]:
        return split_by(self.condition, self.values, len(self.levels))

    def condition_means(self) -> dict[str, float]:
        return dict(zip(self.levels, means_by(self.condition, self.values, len(self.levels)).tolist(), strict=True))

    def paired_cells(self) -> Array | None:
        """Return averaged values as [unit, condition], or None if the conditions do not have the same units."""
        if not self.may_pair:
            return None
        unit = distinct_rows(self.unit[:, None])[1]
        is_complete = np.bincount(unit) == len(self.levels)
        if not (self.must_pair or is_complete.all()):
            return None
        cells, kept = np.empty((is_complete.sum(), len(self.levels))), is_complete[unit]
        cells[(np.cumsum(is_complete) - 1)[unit[kept]], self.condition[kept]] = self.values[kept]
        return cells

    def contributions(self, weights: Array) -> list[Array]:
        """Return independent samples whose means add up to a weighted sum of the conditions' means.

        A unit that has several conditions gives one number for them all, as long as the design is regular: units either
        have the same conditions, or none in common. Otherwise each condition is a sample of its own.
        """
        unit = distinct_rows(self.unit[:, None])[1]
        has, cells = np.zeros((unit.max() + 1, len(weights)), bool), np.zeros((unit.max() + 1, len(weights)))
        has[unit, self.condition], cells[unit, self.condition] = True, self.values
        designs, design = distinct_rows(has)
        with np.errstate(invalid="ignore"):
            if self.may_pair and (designs.sum(axis=0) == 1).all():
                return split_by(design, cells @ weights)
            if self.must_pair:
                return [cells[has.all(axis=1)] @ weights]
        return [weight * group for weight, group in zip(weights, self.groups(), strict=True)]


class MeansOverNetworks:
    """Each cell's mean over the networks that have it. Memory follows the cells, and not the networks."""

    def __init__(self) -> None:
        self._sums: list[Observations] = []  # the first holds all that have been merged
        self._counts: list[Array] = []

    def add(self, observations: Observations) -> None:
        self._sums.append(observations)
        self._counts.append(np.ones(len(observations.values)))
        if len(self._sums) >= 16:
            self._merge()

    def means(self) -> Observations:
        self._merge()
        return replace(self._sums[0], values=self._sums[0].values / self._counts[0])

    def _merge(self) -> None:
        rows = Observations.joined(self._sums)
        first, cell = rows.cells()
        self._sums = [replace(rows.take(first), values=np.bincount(cell, rows.values))]
        self._counts = [np.bincount(cell, np.concatenate(self._counts))]
