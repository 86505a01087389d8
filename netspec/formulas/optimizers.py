"""The optimisers, weight by weight. To add one, write its rule and add an entry to OPTIMIZERS.

A rule names what it needs among its arguments: the weight `w`, its gradient `g`, the scheduled `rate`, its own
parameters, and its state, of which the last `step` is always part. It returns the new state.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from netspec.formulas.expression import Expr
from netspec.formulas.functions import maximum

State = dict[str, Expr]


class Parameter(NamedTuple):
    default: float
    low: float = 0.0
    high: float = float("inf")


@dataclass(frozen=True)
class OptimizerRule:
    rule: Callable[..., State]
    parameters: Mapping[str, Parameter]
    state: Mapping[str, float] = field(default_factory=dict)  # beyond `step`, each with its starting value

    @property
    def needs(self) -> list[str]:
        return list(inspect.signature(self.rule).parameters)


def _momentum(w: Expr, g: Expr, step: Expr, rate: Expr, momentum: Expr, weight_decay: Expr) -> State:
    return {"step": momentum * step - rate * g - weight_decay * w}


def _bounded(w: Expr, g: Expr, step: Expr, rate: Expr, momentum: Expr, weight_decay: Expr, norm: Expr) -> State:
    return _momentum(w, g, step, rate / maximum(norm, 1), momentum, weight_decay)


_DESCENT = {"momentum": Parameter(0, high=1), "weight_decay": Parameter(0, high=1)}

OPTIMIZERS = {
    "momentum": OptimizerRule(_momentum, _DESCENT),
    "bounded": OptimizerRule(_bounded, _DESCENT),
}
