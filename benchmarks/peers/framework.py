"""What a model needs of JAX or PyTorch, so that it can be written once for both.

A model is a function of a Framework, the stage, the frozen weights and the data. It does all the work that updates
share, and returns its gradient and the activations that the first item starts from. The gradient is a function of the
learning weights, a batch's items and those activations; it returns the weights' gradients, and the activations that the
next batch starts from. Gradients are derived by hand, and those of weights are products outside the loop over ticks.
"""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple


class Framework(NamedTuple):
    xp: ModuleType  # for the functions that jax.numpy and torch name alike
    sigmoid: Callable
    scan: Callable  # as jax.lax.scan, over a tuple of arrays and yielding a tuple


def flat(array):
    """Return [tick, item, unit] as one row for each tick of each item."""
    return array.reshape(-1, array.shape[-1])


def into(layer, delta, **senders):
    """Return the gradients of a layer's bias and of the weights from each sender, given the error on its net input."""
    delta = flat(delta)
    return {f"bias -> {layer}": delta.sum(0)[None]} | {
        f"{name} -> {layer}": flat(sent).T @ delta for name, sent in senders.items()
    }


def after_grace(xp, stage, errors):
    """Return the errors of all ticks, given those of the scored ones."""
    return xp.concatenate([xp.zeros((stage.grace, *errors.shape[1:])), errors])


def cross_entropy_slopes(xp, stage, before, last, target):
    """Return the cross-entropy's slope on each tick, from the activations before every tick and after the last."""
    y = xp.concatenate([before[stage.grace + 1 :], last[None]])
    return after_grace(xp, stage, (y - target) / (y * (1 - y)).clip(min=1e-7))
