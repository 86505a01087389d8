"""The layers that a procedure runs, each as equations over named signals, and the weights between them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from netspec.arrays import Array, SparseTable
from netspec.formulas.activations import ActivationFunction, activation_function
from netspec.formulas.parser import Formula

Signal: TypeAlias = tuple[str, str]  # a layer, and one of its variables or nets

BIAS = "bias"
# The words that have a meaning of their own in a unit's equations.
OUTPUT, TICK, CONSTANT = "y", "tick", "constant"
ACTIVATION, CLAMPED = "activation", "clamped"  # in the short forms alone


@dataclass
class Connections:
    """One network's weights, and what patterns and lesions have taken away."""

    weights: dict[str, Array]  # by matrix, as [from, to]
    masks: dict[str, Array] = field(default_factory=dict)  # by matrix or layer, true for what is left; by default all


@dataclass(frozen=True)
class WeightMatrix:
    """A matrix of weights, a bias or a learned parameter. Several inflows may use one."""

    name: str
    shape: tuple[int, int]
    limits: tuple[float, float]

    @property
    def is_bounded(self) -> bool:
        return any(map(math.isfinite, self.limits))


class SparseMatrix(NamedTuple):
    """Fixed weights, held as only those that are not 0, both ways round."""

    by_sender: SparseTable
    by_receiver: SparseTable


@dataclass(frozen=True)
class Inflow:
    """One term of a net input: a signal times a matrix, or a bias."""

    name: str
    source: Signal | None
    net: str
    matrix: str
    delay: int = 0
    is_transposed: bool = False


@dataclass(frozen=True)
class Squashing:
    """What `activation()` stands for in a short form: a function by its name, or a formula."""

    kind: str | None
    formula: str | None
    parameters: dict[str, float]
    gain: float
    flat_spot: float

    @property
    def function(self) -> ActivationFunction:
        return activation_function(self.kind, self.formula, [name for name in self.parameters if name.isidentifier()])


@dataclass(frozen=True)
class Equations:
    nets: list[str]
    inflows: list[Inflow]
    formulas: dict[str, Formula]
    starts: dict[str, float | str]  # a number, or a parameter's name
    constants: dict[str, Array]  # the fixed parameters, each as one row. A learned one is the matrix `layer.name`.
    stored: list[str]  # the variables and nets, besides `y`, that are read beyond one formula
    squashing: Squashing | None = None  # only a short form has one


@dataclass(frozen=True)
class LayerModel:
    """A layer follows its equations, or copies a signal's previous tick, or else holds its input."""

    size: int
    initial: float
    equations: Equations | None = None
    copy_of: Signal | None = None
    runs_per_query: bool = False

    @property
    def only_holds_input(self) -> bool:
        return self.equations is None and self.copy_of is None


@dataclass(frozen=True)
class NetworkModel:
    layers: dict[str, LayerModel]
    order: list[Signal]  # in which they can be computed on each tick
    matrices: dict[str, WeightMatrix]
    fixed_matrices: dict[str, SparseMatrix]

    def signal_name(self, signal: Signal) -> str:
        """Return the name of a net or an output, which keys the stream of its noise."""
        layer, variable = signal
        equations = self.layers[layer].equations
        is_only_net = equations is not None and equations.nets == [variable]
        return layer if is_only_net else f"{layer}.{variable}"
