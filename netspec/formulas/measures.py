"""The kinds of measure, each a formula in `layer`. To add one, add an entry to MEASURES.

Measures are computed in float64 from what a test records. On a GPU the primitives here are given CuPy's arrays, so they
may use only what CuPy has too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from netspec.arrays import Array
from netspec.formulas.activations import ACTIVATIONS
from netspec.formulas.expression import Expr, equal, max_of_units, node, sqrt, sum_of_units, where
from netspec.formulas.parser import FUNCTIONS, PREVIOUS, Functions

LAYER = "layer"
RESPONSE, RSA = "response", "representational_similarity"
TARGET, LOSS, ERROR, IS_NEAREST = "target", "loss", "error", "is_nearest"
# Functions of a layer itself, not of its activations. Only the kind `correct` can say what is nearest.
USERS_LOOKUPS = (PREVIOUS, TARGET, LOSS, ERROR)


@dataclass(frozen=True)
class MeasureKind:
    formula: str
    phrase: str  # for a methods section; it may name the measure's keys
    options: tuple[str, ...] = ()  # the keys that only this kind takes
    needs_softmax: bool = False
    undefined_if: str = "the activations of {layer} have overflowed"


def _winner(x: Array) -> Array:
    is_largest = x == x.max(axis=-1, keepdims=True)
    return (is_largest & (np.cumsum(is_largest, axis=-1) == 1)).astype(x.dtype)


# What formulas of measures have beyond those that a backend runs.
PRIMITIVES: dict[str, Callable[..., Array]] = {
    "dot": lambda a, b: np.einsum("ij,ij->i", a, b)[:, None],
    "log2": np.log2,
    "mean": lambda x: x.mean(axis=-1, keepdims=True),
    "unit": lambda x, number: x[:, int(number), None],
    "winner": _winner,
}


def _cosine(a: Expr, b: Expr) -> Expr:
    return node("dot", a, b) / sqrt(node("dot", a, a) * node("dot", b, b))


MEASURE_FUNCTIONS: Functions = {
    **FUNCTIONS,
    ("cosine", 2): _cosine,
    ("known", 1): lambda x: where(equal(x, x), 1, 0),
    ("log2", 1): partial(node, "log2"),
    ("max", 1): max_of_units,
    ("mean", 1): partial(node, "mean"),
    ("min", 1): lambda x: -max_of_units(-x),
    ("softmax", 1): ACTIVATIONS["softmax"].function,
    ("sum", 1): sum_of_units,
    ("winner", 1): partial(node, "winner"),
}

MEASURES = {
    "activation": MeasureKind("layer", "each unit's activation in {layer}"),
    "mean": MeasureKind("mean(layer)", "the mean activation of {layer}"),
    "change": MeasureKind(
        "1 - cosine(layer, previous(layer))",
        "one minus the cosine between successive states of {layer} (per {per})",
        options=("per",),
        undefined_if="{layer} is all zeros, now or just before (as its `initial` may be), and so has no cosine",
    ),
    "error": MeasureKind("loss(layer)", "the loss on {layer}"),
    "similarity": MeasureKind(
        "cosine(layer if known(target(layer)) else 0, target(layer) if known(target(layer)) else 0)",
        "the cosine between {layer} and its target",
        undefined_if="{layer} or its target is all zeros, and so has no cosine",
    ),
    "correct": MeasureKind(
        "is_nearest(layer)",
        "whether {layer} was nearer ({metric}) to its own target than to any other",
        options=("metric", "among"),
    ),
    "surprisal": MeasureKind(
        "-log2(sum(layer * target(layer) if known(target(layer)) else 0))",
        "the surprisal of the target under {layer}, in bits",
        needs_softmax=True,
        undefined_if="{layer} gives its target no probability at all",
    ),
    "entropy": MeasureKind(
        "-sum(0 if layer == 0 else layer * log2(layer))", "the entropy of {layer}, in bits", needs_softmax=True
    ),
    # These are finished in analysis/, which looks across ticks, across items, or among a table's rows.
    "settle": MeasureKind(
        "max(abs(layer - previous(layer)))",
        "the number of ticks until no unit of {layer} moved by more than {below}",
        options=("below",),
    ),
    "silhouette": MeasureKind(
        "layer",
        "the silhouette of each pattern in {layer} among the groups of {groups}",
        options=("groups",),
        undefined_if="the patterns in {layer} are all the same",
    ),
    RSA: MeasureKind(
        "layer",
        "the correlation, over all pairs of items, between their distances ({metric}) in {layer} and in {reference}",
        options=("metric", "binding"),
        undefined_if="a pattern in {layer} or in its binding has no direction, or all are equally far apart",
    ),
    RESPONSE: MeasureKind(
        "layer",
        "the row of {among} that was nearest ({metric}) to {layer}",
        options=("metric", "among", "binding", "limit", "gap", "value"),
        undefined_if="{layer} is all zeros and has no cosine, or its `value` needs a number where there is none",
    ),
}
