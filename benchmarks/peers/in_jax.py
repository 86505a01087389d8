"""A model's whole loop over updates, as one compiled JAX function."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.agreement import UPDATES
from benchmarks.peers.framework import Framework
from benchmarks.peers.optimizers import updater


class Tuning(NamedTuple):
    options: dict  # XLA's
    ticks: int = 1  # how far the loop over ticks is unrolled
    updates: int = 1  # and that over updates


_WIDE = {"xla_cpu_prefer_vector_width": 512}
_NO_YNN = _WIDE | {"xla_cpu_experimental_ynn_fusion_type": ""}  # leaves products to Eigen, or inlines them
_LOOP_EMITTER = _WIDE | {"xla_cpu_use_fusion_emitters": False}


def tunings(lesson):
    """Return the settings that are worth a try."""
    if jax.default_backend() != "cpu":
        return [Tuning({}, ticks=20), Tuning({})]
    if lesson.batch == 1:
        return [Tuning(_NO_YNN, 4), Tuning(_NO_YNN, 4, updates=2), Tuning(_NO_YNN | _LOOP_EMITTER, 4), Tuning(_WIDE, 4)]
    return [Tuning(_WIDE), Tuning(_NO_YNN), Tuning(_LOOP_EMITTER), Tuning(_NO_YNN, ticks=16)]


def framework(tuning):
    return Framework(jnp, jax.nn.sigmoid, partial(jax.lax.scan, unroll=tuning.ticks))


def together(networks):
    """Return several networks' first weights and lessons as those of one, with a leading axis over the networks."""

    def stacked(trees):
        return jax.tree.map(lambda *arrays: np.stack(arrays), *trees)

    weights, courses = zip(*networks, strict=True)
    return stacked(weights), [
        replace(same[0], data=stacked(each.data for each in same), batches=stacked(each.batches for each in same))
        for same in zip(*courses, strict=True)
    ]


def trainer(tuning, model, weights, lesson):
    """Return a function that makes a multiple of UPDATES updates, and returns the weights that learned.

    Their number is an argument, so the code that is checked is the code that is timed. Each stretch of UPDATES is a
    scan of fixed length, since a GPU waits for the host on every turn of a loop of unknown length.
    """
    on = framework(tuning)

    def train(learning, frozen, data, batches, rates, stretches):
        update, first = updater(on, model, lesson, frozen, data, learning)
        feeds = batches, rates, jnp.arange(1.0, len(rates) + 1)

        def stretch(number, state):
            part = [jax.lax.dynamic_slice_in_dim(feed, number * UPDATES, UPDATES) for feed in feeds]
            return jax.lax.scan(lambda now, fed: (update(now, *fed), None), state, part, unroll=tuning.updates)[0]

        return jax.lax.fori_loop(0, stretches, stretch, first)[0]

    function = jax.vmap(train, (0, 0, 0, 0, None, None)) if lesson.batches.ndim == 3 else train
    given = jax.device_put((*lesson.split(weights), lesson.data, lesson.batches, lesson.rates))
    compiled = jax.jit(function).lower(*given, 1).compile(tuning.options)
    return lambda updates: jax.block_until_ready(compiled(*given, updates // UPDATES))
