"""What is done with a network. A stage learns, a test records, and a test that learns does both."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netspec.arrays import Array
from netspec.formulas.optimizers import OPTIMIZERS, Rule
from netspec.formulas.parser import Formula, Reference
from netspec.model.items import Items, Queries
from netspec.model.network import NetworkModel, Signal


@dataclass(frozen=True)
class LossTerm:
    kind: str
    scale: float | Array = 1.0  # a number, or one for each moment
    is_scaled_by_query: bool = False  # the scale is then one for each query


class Penalty(NamedTuple):
    on: str  # a layer, or a matrix
    formula: Formula


@dataclass(frozen=True)
class Objective:
    losses: dict[str, LossTerm] = field(default_factory=dict)  # by target layer
    zero_error_radius: float = 0.0
    target_radius: float = 0.0
    penalties: list[Penalty] = field(default_factory=list)
    counts: Array | None = None  # how many times each item counts


@dataclass(frozen=True)
class LocalRule:
    """A formula in the two ends of each weight, which stands in for minus its gradient."""

    formula: Formula
    pre: Signal | None  # a bias has none
    post: str


@dataclass(frozen=True)
class Learner:
    """A matrix that learns: by its local rule if it has one, and otherwise by backpropagation."""

    matrix: str
    rule: LocalRule | None = None
    rate_scale: float | None = None
    weight_decay: float | None = None


@dataclass(frozen=True)
class Descent:
    """How gradients become steps."""

    kind: str
    variant: str
    parameters: dict[str, float]
    rate: float
    rate_factor: float  # by which the rate is multiplied,
    rate_period: int  # every so many updates
    clip_norm: float | None
    clip_value: float | None
    counts_frozen: bool

    @property
    def rule(self) -> Rule:
        return OPTIMIZERS[self.kind].variants.get(self.variant, OPTIMIZERS[self.kind].rule)

    def feeds(self, done: Array) -> Array:
        """Return the rate and the number of each update, from how many were made before it."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.column_stack([self.rate * self.rate_factor ** (done // self.rate_period), done + 1])


class Gates(NamedTuple):
    """In a test that learns: whether each item teaches, and whether all is put back as it was after it."""

    teaches: Array
    restores: Array


@dataclass(frozen=True)
class Learning:
    learners: list[Learner]
    objective: Objective
    descent: Descent
    bptt: int | None  # how many ticks back error travels, unless it goes through the whole item
    forced: list[str]
    is_by_event: bool = False  # each event is then a batch of its own
    gates: Gates | None = None


@dataclass(frozen=True)
class Procedure:
    network: NetworkModel
    items: Items
    queries: Queries | None = None
    reset: bool = True
    forced: list[str] = field(default_factory=list)
    noise: dict[Signal, float] = field(default_factory=dict)  # each with its sd
    weight_noise: dict[str, float] = field(default_factory=dict)
    recorded: dict[Reference, Signal] = field(default_factory=dict)  # by the word that a measure reads it with
    measured: Objective = field(default_factory=Objective)  # what loss() and error() are taken of
    learning: Learning | None = None

    @property
    def is_by_event(self) -> bool:
        return self.learning is not None and self.learning.is_by_event

    @property
    def is_stream(self) -> bool:
        """Tell whether state runs on from each member of a batch to the next."""
        return self.is_by_event or not self.reset

    @property
    def first_moment(self) -> Array:
        """Return where each of the things that batches are made of begins, and then the total."""
        return self.items.first_moment_of_event if self.is_by_event else self.items.first_moment

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.first_moment)

    @cached_property
    def restarts(self) -> Array | None:
        """Return which moments begin from the initial state although a tick comes before them, if any do."""
        items = self.items
        events = items.first_event[:-1] if self.is_by_event and self.reset else items.restarts
        if events is None:
            return None
        restarts = np.zeros(items.moments, bool)
        restarts[items.first_moment_of_event[events]] = True
        return restarts

    @cached_property
    def queries_by_moment(self) -> Array:
        """Return how many queries are put on each moment."""
        assert self.queries is not None
        return np.repeat(self.queries.count, self.items.lengths) * self.items.past_grace()

    def items_of(self, layer: str) -> Items:
        """Return what a layer's inputs and targets come from."""
        return self.queries.items if self.queries and self.network.layers[layer].runs_per_query else self.items

    def without_noise(self) -> "Procedure":
        return replace(self, noise={}, weight_noise={})
