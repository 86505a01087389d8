"""A stack in JAX and in PyTorch. Only the recurrence is inside the loop over ticks, and batches are laid out ahead."""

import itertools
from dataclasses import replace
from functools import partial

from benchmarks.peers.framework import flat, into
from benchmarks.stacks import BATCHES, MOMENTUM


def _forward(on, stack, w, x):
    """Return each hidden layer's activations, the first one's on the tick before, and the last layer's net input."""
    drive = (w["l0 -> l1"][x] if stack.of_words else x @ w["l0 -> l1"]) + w["bias -> l1"]
    if stack.ticks > 1:

        def tick(before, arriving):
            hidden = on.sigmoid(arriving[0] + before @ w["l1 -> l1"])
            return hidden, (hidden,)

        start = on.xp.full((stack.batch, stack.sizes[1]), 0.5)
        _, (hidden,) = on.scan(tick, start, (drive.reshape(stack.ticks, stack.batch, -1),))
        layers, before = [flat(hidden)], on.xp.concatenate([start[None], hidden[:-1]])
    else:
        layers, before = [on.sigmoid(drive)], None
    for number in range(2, len(stack.sizes)):
        net = layers[-1] @ w[f"l{number - 1} -> l{number}"] + w[f"bias -> l{number}"]
        layers.append(on.sigmoid(net))
    return layers[:-1], before, net


def _by_hand(on, softmax, summed_by_word, stack, w, x, y):
    layers, before, net = _forward(on, stack, w, x)
    delta = (
        softmax(net) - 1.0 * (on.xp.arange(stack.sizes[-1]) == y[:, None]) if stack.of_words else on.sigmoid(net) - y
    )
    gradients = {}
    for number, hidden in reversed(list(enumerate(layers, 1))):
        gradients |= into(f"l{number + 1}", delta, **{f"l{number}": hidden})
        error, slope = delta @ w[f"l{number} -> l{number + 1}"].T, hidden * (1 - hidden)
        delta = error * slope
    if stack.ticks > 1:

        def back(later, saved):
            delta = (saved[0] + later @ w["l1 -> l1"].T) * saved[1]
            return delta, (delta,)

        last, earlier = delta[-stack.batch :], [a.reshape(before.shape)[:-1] for a in (error, slope)]
        delta = on.xp.concatenate([flat(on.scan(back, last, earlier, reverse=True)[1][0]), last])
        gradients["l1 -> l1"] = flat(before).T @ delta
    first = summed_by_word(on.xp.zeros_like(w["l0 -> l1"]), x, delta) if stack.of_words else x.T @ delta
    return gradients | into("l1", delta) | {"l0 -> l1": first}


def _updated(stack, gradient, state, x, y):
    w, step = state
    g = gradient(w, x, y)
    step = {k: MOMENTUM * step[k] - stack.rate * g[k] for k in w}
    return {k: w[k] + step[k] for k in w}, step


def tunings(framework, stack):
    """Return the settings that are worth a try. JAX has each with its own gradients, and with those derived by hand."""
    if framework == "torch":
        from benchmarks.peers import in_torch

        return in_torch.tunings(replace(stack, batch=stack.batch * stack.ticks))
    from benchmarks.peers import in_jax

    return list(itertools.product((False, True), in_jax.tunings(stack)))


def jax_trainer(settings, stack, weights, inputs, targets):
    """Return a function that makes so many updates from the first weights, all inside one compiled loop."""
    import jax
    import jax.numpy as jnp

    from benchmarks.peers.in_jax import framework

    is_by_hand, tuning = settings
    on = framework(tuning)

    @jax.custom_jvp
    def cross_entropy(net, target):
        return (jax.nn.softplus(net) - target * net).sum()

    cross_entropy.defjvp(lambda at, by: (cross_entropy(*at), ((jax.nn.sigmoid(at[0]) - at[1]) * by[0]).sum()))

    def loss(w, x, y):
        net = _forward(on, stack, w, x)[-1]
        if stack.of_words:
            return (jax.nn.logsumexp(net, axis=1) - jnp.take_along_axis(net, y[:, None], 1)[:, 0]).sum()
        return cross_entropy(net, y)

    by_hand = partial(_by_hand, on, jax.nn.softmax, lambda zeros, words, rows: zeros.at[words].add(rows), stack)

    @jax.jit
    def train(w, xs, ys, updates):
        def update(number, state):
            gradient = by_hand if is_by_hand else jax.grad(loss)
            return _updated(stack, gradient, state, xs[number % BATCHES], ys[number % BATCHES])

        return jax.lax.fori_loop(0, updates, update, (w, jax.tree.map(jnp.zeros_like, w)))[0]

    given = jax.device_put((weights, *(a.reshape(BATCHES, -1, *a.shape[3:]) for a in (inputs, targets))))
    compiled = train.lower(*given, 1).compile(tuning.options)
    return lambda updates: jax.block_until_ready(compiled(*given, updates))


def torch_trainer(tuning, stack, weights, inputs, targets):
    import torch

    from benchmarks.peers.in_torch import ON, tuned

    xs, ys = (torch.from_numpy(a).flatten(1, 2) for a in (inputs, targets))
    w = {name: torch.tensor(values) for name, values in weights.items()}
    first = w, {name: torch.zeros_like(values) for name, values in w.items()}
    gradient = partial(
        _by_hand, ON, partial(torch.softmax, dim=1), lambda zeros, words, rows: zeros.index_add(0, words, rows), stack
    )
    update = tuned(tuning, lambda state, x, y: _updated(stack, gradient, state, x, y), first, xs[0], ys[0])

    def train(updates):
        state = first
        for number in range(updates):
            state = update(state, xs[number % BATCHES], ys[number % BATCHES])
        return {name: values.numpy() for name, values in state[0].items()}

    return train
