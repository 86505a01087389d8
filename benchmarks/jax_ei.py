"""The E/I model of specs/ei.yaml in JAX, tuned by hand.

Each layer and its inhibitory bank are one loop over ticks; whatever does not depend on that loop's previous tick is
one large product outside it. The second stage computes the frozen layers once, and not on every update.
"""

import time

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid

import netspec
from netspec.training.plan import Plan
from netspec.training.weights import initial_connections

TICKS, GRACE = 16, 12
FIXED_BIAS = {"orth": -7.0, "hidden": -3.0, "semantics": -3.0}


def level(w, name, drive, unroll):
    """Return a layer's activations on every tick, given what the layer below sends on each."""
    to_bank, from_bank = w[f"{name} -> {name}_inh"], w[f"{name}_inh -> {name}"]

    def tick(state, arriving):
        y, bank = state
        y, bank = y + 0.8 * (sigmoid(arriving + bank @ from_bank) - y), bank + 0.4 * (sigmoid(y @ to_bank + 1) - bank)
        return (y, bank), y

    start = jnp.zeros(drive.shape[1:]), jnp.zeros((drive.shape[1], to_bank.shape[1]))
    return jax.lax.scan(tick, start, drive + w.get(f"bias -> {name}", FIXED_BIAS.get(name)), unroll=unroll)[1]


def one_tick_late(sent):
    return jnp.concatenate([jnp.zeros_like(sent[:1]), sent[:-1]])


@jax.custom_jvp
def cross_entropy(y, target):
    return -(target * jnp.log(y) + (1 - target) * jnp.log1p(-y)).sum()


@cross_entropy.defjvp
def _floored_slope(primals, tangents):
    y, target = primals
    return cross_entropy(y, target), ((y - target) / jnp.maximum(y * (1 - y), 1e-7) * tangents[0]).sum()


def stages(spelling, meaning, unroll):
    """Return each stage's loss given the frozen weights, its rate, its decay, and the layers whose weights learn."""

    def orth(w):
        sent = spelling @ w["input -> orth"]
        return level(w, "orth", one_tick_late(jnp.broadcast_to(sent, (TICKS, *sent.shape))), unroll)

    def autoencode(_):
        return lambda w: cross_entropy(
            level(w, "echo", one_tick_late(orth(w) @ w["orth -> echo"]), unroll)[GRACE:], spelling
        )

    def read(frozen):
        below = one_tick_late(orth(frozen))

        def loss(w):
            hidden = level(w, "hidden", below @ w["orth -> hidden"], unroll)
            return cross_entropy(
                level(w, "semantics", one_tick_late(hidden @ w["hidden -> semantics"]), unroll)[GRACE:], meaning
            )

        return loss

    return {
        "autoencode": (autoencode, 0.1, 0.003, ("orth", "echo")),
        "read": (read, 0.5, 0.00005, ("hidden", "semantics")),
    }


def _keep_sign(name, w):
    return w if name.startswith("bias") else jnp.minimum(w, 0) if "_inh ->" in name else jnp.maximum(w, 0)


def trainer(weights, stage, updates):
    """Return a compiled function that makes the updates, and the weights to call it with."""
    make_loss, rate, decay, layers = stage
    learning = {
        name: jnp.asarray(w)
        for name, w in weights.items()
        if name.split(" -> ")[1].removesuffix("_inh") in layers
        and (name == "bias -> echo" or not name.startswith("bias"))
    }
    gradient = jax.grad(make_loss(weights))

    def update(state, _):
        w, step = state
        g = gradient(w)
        scale = rate / jnp.maximum(1, jnp.sqrt(sum((x * x).sum() for x in g.values())))
        moved = {k: _keep_sign(k, w[k] + 0.9 * step[k] - scale * g[k] - decay * w[k]) for k in w}
        return (moved, {k: moved[k] - w[k] for k in w}), None

    def train(w):
        return jax.lax.scan(update, (w, jax.tree.map(jnp.zeros_like, w)), None, updates)[0][0]

    return jax.jit(train).lower(learning).compile(), learning


def train(weights, spelling, meaning, updates, unroll=1):
    """Return the weights after so many updates of each stage, and the seconds that those took."""
    seconds = 0.0
    for name, stage in stages(jnp.asarray(spelling), jnp.asarray(meaning), unroll).items():
        function, learning = trainer(weights, stage, updates[name])
        times = []
        for _ in range(3):
            began = time.perf_counter()
            learned = jax.block_until_ready(function(learning))
            times.append(time.perf_counter() - began)
        weights, seconds = weights | learned, seconds + min(times)
    return weights, seconds


def seconds_per_update():
    """Check that this reaches netspec's weights, then time the whole model at the best of several unrollings."""
    spec = netspec.load("ei")
    plan = Plan(spec, seed=0)
    start, items = initial_connections(plan.network, 0, "float32").weights, plan.stages["read"].items
    data = [
        given.vectors[given.of_event].astype("float32") for given in (items.inputs["input"], items.targets["semantics"])
    ]
    expected = netspec.run(spec, set={"stages.*.updates": 3}, report=False, progress=False).weights()
    for name, found in train(start, *data, dict.fromkeys(spec.stages, 3))[0].items():
        np.testing.assert_allclose(found, expected[name], atol=1e-4, err_msg=name)
    updates = {name: stage.updates for name, stage in spec.stages.items()}
    return min(train(start, *data, updates, unroll)[1] for unroll in (1, 4, TICKS)) / sum(updates.values())
