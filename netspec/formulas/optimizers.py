"""The optimisers, weight by weight. To add one, write its rule and add an entry to OPTIMIZERS.

A rule names what it needs as its arguments: the weight `w` and its gradient `g`; the scheduled `rate`, the number
of the `update`, the gradient's `norm`, the batch's `loss` and the `previous_loss`; its own parameters; and its
state, which starts at 0 and may include the last `step`. It returns the new state, always with a `step`.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from netspec.formulas.expression import Expr, equal, expm1, lift, log, sqrt, where
from netspec.formulas.functions import maximum, minimum, sign

State = dict[str, Expr]
Rule = Callable[..., State]


class Setting(NamedTuple):
    default: float
    low: float = 0.0
    high: float = float("inf")


@dataclass(frozen=True)
class OptimizerKind:
    rule: Rule
    parameters: Mapping[str, Setting]
    state: tuple[str, ...] = ()  # beyond `step`
    variants: Mapping[str, Rule] = field(default_factory=dict)
    adapts_rate: bool = False  # `rate` is then only where each weight's own rate starts


@cache
def needs(rule: Rule) -> list[str]:
    return list(inspect.signature(rule).parameters)


def _momentum(w: Expr, g: Expr, step: Expr, rate: Expr, momentum: Expr, weight_decay: Expr) -> State:
    return {"step": momentum * step - rate * g - weight_decay * w}


def _bounded(w: Expr, g: Expr, step: Expr, rate: Expr, momentum: Expr, weight_decay: Expr, norm: Expr) -> State:
    return _momentum(w, g, step, rate / maximum(norm, 1), momentum, weight_decay)


def _adam(
    w: Expr, g: Expr, mean: Expr, square: Expr, rate: Expr, update: Expr,
    beta1: Expr, beta2: Expr, epsilon: Expr, weight_decay: Expr,
) -> State:  # fmt: skip
    mean, square = beta1 * mean + (1 - beta1) * g, beta2 * square + (1 - beta2) * g * g
    mean_share, square_share = (-expm1(update * log(beta)) for beta in (beta1, beta2))  # 1 - beta^update
    step = -(rate / mean_share) * mean / (sqrt(square / square_share) + epsilon) - weight_decay * w
    return {"step": step, "mean": mean, "square": square}


def _rprop(
    on_turn: Callable[[Expr, Expr, Expr], tuple[Expr, Expr]], g: Expr, step: Expr, last_g: Expr, size: Expr,
    rate: Expr, update: Expr, loss: Expr, previous_loss: Expr, eta_plus: Expr, eta_minus: Expr,
) -> State:  # fmt: skip
    """The variants differ only where a gradient turns: `on_turn` gives the step, and how much of g to keep."""
    size, agreement = where(equal(update, 1), rate, size), sign(g) * sign(last_g)
    size = where(
        agreement > 0, minimum(size * eta_plus, 50), where(agreement < 0, maximum(size * eta_minus, 1e-6), size)
    )
    turned_step, kept = on_turn(-sign(g) * size, -step, loss > previous_loss)
    return {
        "step": where(agreement < 0, turned_step, -sign(g) * size),
        "last_g": where(agreement < 0, kept * g, g),
        "size": size,
    }


_RPROPS: dict[str, Rule] = {
    "rprop+": partial(_rprop, lambda onward, back, is_worse: (back, lift(0))),
    "rprop-": partial(_rprop, lambda onward, back, is_worse: (onward, lift(1))),
    "irprop+": partial(_rprop, lambda onward, back, is_worse: (where(is_worse, back, 0), lift(0))),
    "irprop-": partial(_rprop, lambda onward, back, is_worse: (lift(0), lift(0))),
}


def _quickprop(w: Expr, g: Expr, step: Expr, last_g: Expr, rate: Expr, max_growth: Expr, weight_decay: Expr) -> State:
    downhill, was_downhill = sign(step) * g, sign(step) * last_g
    to_minimum = where(equal(last_g, g), 0, step * g / (last_g - g))
    jump = where(downhill < was_downhill * max_growth / (1 + max_growth), max_growth * step, to_minimum)
    new = where(equal(step, 0), -rate * g, jump - where(downhill < 0, rate * g, 0))
    return {"step": new - weight_decay * w, "last_g": g}


def _delta_bar_delta(
    w: Expr, g: Expr, step: Expr, own_rate: Expr, mean: Expr, rate: Expr, update: Expr,
    momentum: Expr, weight_decay: Expr, rate_increment: Expr, rate_decrement: Expr,
) -> State:  # fmt: skip
    own_rate, agreement = where(equal(update, 1), rate, own_rate), sign(mean) * sign(g)
    next_rate = where(
        agreement > 0, own_rate + rate_increment, where(agreement < 0, own_rate * (1 - rate_decrement), own_rate)
    )
    return _momentum(w, g, step, own_rate, momentum, weight_decay) | {
        "own_rate": next_rate,
        "mean": 0.3 * g + 0.7 * mean,
    }


def _delta_bar_delta_lens(
    w: Expr, g: Expr, step: Expr, gain: Expr, rate: Expr, update: Expr,
    momentum: Expr, weight_decay: Expr, rate_increment: Expr, rate_decrement: Expr,
) -> State:  # fmt: skip
    gain, goes_on = where(equal(update, 1), 1, gain), where(g < 0, 1, -1) * where(step < 0, -1, 1) > 0
    gain = where(goes_on, gain + rate_increment, gain * rate_decrement)
    return _momentum(w, g, step, rate * gain, momentum, weight_decay) | {"gain": gain}


_DECAY = {"weight_decay": Setting(0, high=1)}
_DESCENT = {"momentum": Setting(0, high=1), **_DECAY}
_ADAM = {
    "beta1": Setting(0.9, high=0.99999),
    "beta2": Setting(0.999, high=0.99999),
    "epsilon": Setting(1e-8, 1e-30),
}
_RPROP = {"eta_plus": Setting(1.2, low=1), "eta_minus": Setting(0.5, high=1)}
_ADAPTIVE = {**_DESCENT, "rate_increment": Setting(0.1), "rate_decrement": Setting(0.9, high=1)}

OPTIMIZERS = {
    "momentum": OptimizerKind(_momentum, _DESCENT),
    "bounded": OptimizerKind(_bounded, _DESCENT),
    "adam": OptimizerKind(_adam, _ADAM | _DECAY, ("mean", "square")),
    "rprop": OptimizerKind(_RPROPS["rprop+"], _RPROP, ("last_g", "size"), _RPROPS, adapts_rate=True),
    "quickprop": OptimizerKind(_quickprop, {"max_growth": Setting(1.75), **_DECAY}, ("last_g",)),
    "delta_bar_delta": OptimizerKind(_delta_bar_delta, _ADAPTIVE, ("own_rate", "mean"), adapts_rate=True),
    "delta_bar_delta_lens": OptimizerKind(_delta_bar_delta_lens, _ADAPTIVE, ("gain",)),
}
