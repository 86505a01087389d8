"""A model's update in PyTorch, without autograd: compiled as one graph, or run operation by operation."""

import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_map_only

from benchmarks.peers.framework import Framework
from benchmarks.peers.optimizers import updater

_LARGE_PRODUCT = 1e6  # multiplications
_LARGE_BATCH = 100  # below it, the cost of each call from Python rules out all but compiling


def tunings(lesson):
    """Return whether to compile, and whether to leave large products to oneDNN: on AMD, MKL is half as fast."""
    return [(True, True), (True, False), (False, True)] if lesson.batch >= _LARGE_BATCH else [(True, False)]


def _scan(function, carry, arrays, length=None, reverse=False):
    order = -1 if reverse else 1
    results = []
    for step in (list(zip(*arrays, strict=True)) or [()] * length)[::order]:
        carry, result = function(carry, step)
        results.append(result)
    return carry, tuple(map(torch.stack, zip(*results[::order], strict=True)))


@torch.library.custom_op("peers::onednn_product", mutates_args=())
def _onednn_product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """An operation of its own, because the compiler takes oneDNN's only with constant weights."""
    return torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")


_onednn_product.register_fake(lambda a, b: a.new_empty(len(a), b.shape[1]))


def _product(a, b):
    return _onednn_product(a, b) if a.numel() * b.shape[1] > _LARGE_PRODUCT else NotImplemented


ON = Framework(torch, torch.sigmoid, _scan)


def tuned(tuning, update, *example):
    """Return an update as a graph of operations, compiled or not."""
    is_compiled, uses_onednn = tuning
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.set_grad_enabled(False)
    update = make_fx(update, {torch.ops.aten.mm.default: _product} if uses_onednn else {})(*example)
    return torch.compile(update, fullgraph=True, dynamic=False) if is_compiled else update


def trainer(tuning, model, weights, lesson):
    """Return a function that makes so many updates, and returns the weights that learned."""
    numbers = np.arange(1, len(lesson.rates) + 1, dtype="float32")
    learning, frozen, data, feeds = tree_map_only(
        np.ndarray, torch.tensor, (*lesson.split(weights), lesson.data, (lesson.batches, lesson.rates, numbers))
    )
    update, first = updater(ON, model, lesson, frozen, data, learning)
    update = tuned(tuning, update, first, *(feed[0] for feed in feeds))

    def train(updates):
        state = first
        for fed in zip(*(feed[:updates] for feed in feeds), strict=True):
            state = update(state, *fed)
        return state[0]

    return train
