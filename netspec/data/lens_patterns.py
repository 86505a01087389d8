"""The inputs or targets of one Lens example. The file gives no sizes, so they become vectors only when bound."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from netspec.arrays import Array
from netspec.data.table import Table
from netspec.errors import Fault, InputError, Position, unknown


@dataclass
class Range:
    """Values for some units: a dense run from `first`, or else one value for the listed spans (None is all)."""

    at: Position = field(repr=False)
    group: str | None
    values: list[float]
    first: int = 0
    is_dense: bool = True
    spans: list[tuple[int, int] | None] | None = None


@dataclass
class Event:
    default: float
    ranges: list[Range]


class LensTimes(list[str]):
    """One example's `ticks` or `grace` for each event, where the file gives times and a spec need not."""

    @staticmethod
    def in_table(table: Table, key: str) -> set[str]:
        cells = table.columns[key].compact().cells if key in table.columns else ()
        return {ticks for cell in cells if isinstance(cell, LensTimes) for ticks in cell}


class LensPatterns(list[Event]):
    def vectors(self, layer: str, groups: Mapping[str, int], warn: Callable[[Fault], None]) -> Array:
        """Return [event, unit] for one of the `groups`, which a range without a name runs over end to end."""
        starts = dict(zip(groups, np.cumsum([0, *groups.values()]).tolist(), strict=False))
        whole = np.empty((len(self), sum(groups.values())))
        for vector, event in zip(whole, self, strict=True):
            vector[:] = event.default
            for given in event.ranges:
                if given.group is not None and given.group not in groups:
                    raise InputError(
                        f"among those bound to this column, {unknown('layer', given.group, groups)}", given.at
                    )
                units = vector if given.group is None else vector[starts[given.group] :][: groups[given.group]]
                _apply(given, units)
                if len(event.ranges) == 1 and given.is_dense and 0 < len(given.values) < len(units) and not given.first:
                    warn(Fault("a short vector is padded with the default, as in Lens.", given.at))
        return whole[:, starts[layer] :][:, : groups[layer]]


def _apply(given: Range, units: Array) -> None:
    spans = [(given.first, given.first + len(given.values) - 1)] if given.is_dense else given.spans or []
    for first, last in (span or (0, len(units) - 1) for span in spans):
        if last >= len(units):
            raise InputError(f"this reaches unit {last}, and there are only {len(units)} (counted from 0).", given.at)
        units[first : last + 1] = given.values
