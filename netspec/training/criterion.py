"""When a stage has learned enough: by a test's `stop_when`, or by `stop_below` over a whole pass."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from netspec.analysis.series import Series
from netspec.arrays import Array
from netspec.backends.machine import Machine, Run
from netspec.formulas.parser import parse_formula
from netspec.model.network import Connections
from netspec.program.compile import Usage, compile_procedure
from netspec.training.engine import Engine
from netspec.training.plan import StagePlan
from netspec.training.work import Work


def holds_of_means(condition: str, found: list[Series]) -> bool:
    """Tell whether a condition holds of the means of one run of a test."""
    formula = parse_formula(str(condition))
    means = {
        name: np.concatenate([one.columns["value"] for one in found if one.measure == name]).mean()
        for name in formula.names
    }
    is_known = not np.isnan(list(means.values())).any()
    return is_known and bool(formula.values(means))


class Criterion:
    """The losses of a pass's worth of updates say when it may have been met.

    Unless each batch is the whole table, they come from changing weights and may miss some items. So the whole table
    then has the last word.
    """

    def __init__(self, plan: StagePlan, below: float, connections: Connections, engine: Engine) -> None:
        self._plan, self._below, self._connections, self._engine = plan, below, connections, engine
        order = plan.order
        self.updates = math.ceil(order.pass_length / order.items_per_update)  # that make up a pass
        self._sum_below = below * (self.updates * order.items_per_update / order.pass_length)
        self.needs_confirming = plan.stage.order == "sampled" or order.items_per_update % order.pass_length != 0

    @property
    def batch_below(self) -> float:
        """Return the loss of a single batch below which a backend need go no further."""
        return self._sum_below if self.updates == 1 else -np.inf

    def first_candidate(self, losses: Array) -> int | None:
        """Return the last update of the first pass whose loss is low enough. The losses start with a pass."""
        passes = losses[: len(losses) - len(losses) % self.updates].reshape(-1, self.updates)
        low = np.flatnonzero(passes.sum(axis=1) < self._sum_below)
        return int(low[0] + 1) * self.updates - 1 if len(low) else None

    def is_met(self, weights: dict[str, Array]) -> Work[bool]:
        """Take the loss of the whole table at these weights, without noise."""
        machine = self._whole_table
        for name in machine.program.state:
            if name in machine.contents.values:  # the weights, and where a stream starts
                machine.write(name, weights.get(name, machine.contents.values[name]))
        items = np.flatnonzero(self._plan.order.presented).astype(np.int32)
        result = yield Run(machine, items[None], np.array([[0.0, 1.0]]))
        return bool(result.losses[0] < self._below)

    @cached_property
    def _whole_table(self) -> Machine:
        plan, order = self._plan, self._plan.order
        batch, counts = int(order.presented.sum()), order.frequencies * (order.items_in_pass / order.frequencies.sum())
        learning = plan.procedure.learning
        assert learning is not None
        counted = replace(learning, objective=replace(learning.objective, counts=counts), is_by_event=False)
        quiet = replace(plan.procedure.without_noise(), learning=counted)
        return self._engine.load(*compile_procedure(quiet, self._connections, Usage(batch, self._engine.passes)), batch)
