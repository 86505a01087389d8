"""The measures, tick by tick. To add one, add an entry to MEASURES.

They are NumPy functions. On a GPU they are given CuPy's arrays, so they may use only what CuPy has too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from netspec.arrays import Array


class Ticks(Protocol):
    """A layer on some ticks. Everything is float64, as [tick, unit]."""

    def y(self) -> Array: ...

    def before(self) -> Array:
        """Return the activations on the tick before or, under `per: event`, before the event."""

    def target(self) -> Array:
        """Return the targets, with NaN for a unit that has none."""

    def loss(self) -> Array: ...

    def is_nearest_to_target(self) -> Array: ...


@dataclass(frozen=True)
class MeasureKind:
    function: Callable[[Ticks], Array]
    phrase: str  # for a methods section; it may name the measure's keys
    options: tuple[str, ...] = ()  # the keys that only this kind takes
    needs_target: bool = False
    needs_softmax: bool = False
    undefined_if: str = "the activations of {layer} have overflowed"


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)


def _cosine(a: Array, b: Array) -> Array:
    return _dot(a, b) / np.sqrt(_dot(a, a) * _dot(b, b))


def _similarity(ticks: Ticks) -> Array:
    target = ticks.target()
    return _cosine(np.where(np.isnan(target), 0, ticks.y()), np.nan_to_num(target))


def _entropy(ticks: Ticks) -> Array:
    y = ticks.y()
    return -np.where(y == 0, 0, y * np.log2(y)).sum(axis=1)


MEASURES = {
    "activation": MeasureKind(lambda ticks: ticks.y(), "each unit's activation in {layer}"),
    "mean": MeasureKind(lambda ticks: ticks.y().mean(axis=1), "the mean activation of {layer}"),
    "change": MeasureKind(
        lambda ticks: 1 - _cosine(ticks.y(), ticks.before()),
        "one minus the cosine between successive states of {layer} (per {per})",
        options=("per",),
        undefined_if="{layer} is all zeros, now or just before (as its `initial` may be), and so has no cosine",
    ),
    "error": MeasureKind(lambda ticks: ticks.loss(), "the loss on {layer}", needs_target=True),
    "similarity": MeasureKind(
        _similarity,
        "the cosine between {layer} and its target",
        needs_target=True,
        undefined_if="{layer} or its target is all zeros, and so has no cosine",
    ),
    "correct": MeasureKind(
        lambda ticks: ticks.is_nearest_to_target(),
        "whether {layer} was nearer ({metric}) to its own target than to any other",
        options=("metric", "among"),
        needs_target=True,
    ),
    "surprisal": MeasureKind(
        lambda ticks: -np.log2(np.nansum(ticks.y() * ticks.target(), axis=1)),
        "the surprisal of the target under {layer}, in bits",
        needs_target=True,
        needs_softmax=True,
        undefined_if="{layer} gives its target no probability at all",
    ),
    "entropy": MeasureKind(_entropy, "the entropy of {layer}, in bits", needs_softmax=True),
    # These two are finished in analysis/, which looks across ticks for one and across items for the other.
    "settle": MeasureKind(
        lambda ticks: np.abs(ticks.y() - ticks.before()).max(axis=1),
        "the number of ticks until no unit of {layer} moved by more than {below}",
        options=("below",),
    ),
    "silhouette": MeasureKind(
        lambda ticks: ticks.y(),
        "the silhouette of each pattern in {layer} among the groups of {groups}",
        options=("groups",),
        undefined_if="the patterns in {layer} are all the same",
    ),
}
