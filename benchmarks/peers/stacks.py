"""A stack in JAX and in PyTorch. In both, only the recurrence is inside the loop over ticks."""

from benchmarks.stacks import BATCHES, MOMENTUM


def _above_the_first(stack, w, hidden, sigmoid):
    """Return the last layer's net input."""
    for number in range(2, len(stack.sizes)):
        net = hidden @ w[f"l{number - 1} -> l{number}"] + w[f"bias -> l{number}"]
        hidden = sigmoid(net)
    return net


def tunings(framework, stack):
    """Return the settings that are worth a try. PyTorch has none here."""
    if framework == "torch":
        return [None]
    from benchmarks.peers import in_jax

    return in_jax.tunings(stack)


def jax_trainer(tuning, stack, weights, inputs, targets):
    """Return a function that makes so many updates from the first weights, all inside one compiled loop."""
    import jax
    import jax.numpy as jnp

    @jax.custom_jvp
    def cross_entropy(net, target):
        return (jax.nn.softplus(net) - target * net).sum()

    cross_entropy.defjvp(lambda at, by: (cross_entropy(*at), ((jax.nn.sigmoid(at[0]) - at[1]) * by[0]).sum()))

    def loss(w, x, y):
        drive = (w["l0 -> l1"][x] if stack.of_words else x @ w["l0 -> l1"]) + w["bias -> l1"]
        if stack.ticks > 1:
            tick = lambda before, arriving: (jax.nn.sigmoid(arriving + before @ w["l1 -> l1"]),) * 2  # noqa: E731
            hidden = jax.lax.scan(
                tick,
                jnp.full((stack.batch, stack.sizes[1]), 0.5),
                drive.reshape(stack.ticks, stack.batch, -1),
                unroll=tuning.ticks,
            )[1]
        else:
            hidden = jax.nn.sigmoid(drive)
        net = _above_the_first(stack, w, hidden.reshape(-1, stack.sizes[1]), jax.nn.sigmoid)
        if stack.of_words:
            return (jax.nn.logsumexp(net, axis=1) - jnp.take_along_axis(net, y[:, None], 1)[:, 0]).sum()
        return cross_entropy(net, y)

    @jax.jit
    def train(w, xs, ys, updates):
        def update(number, state):
            w, step = state
            g = jax.grad(loss)(w, xs[number % BATCHES], ys[number % BATCHES])
            step = {k: MOMENTUM * step[k] - stack.rate * g[k] for k in w}
            return {k: w[k] + step[k] for k in w}, step

        return jax.lax.fori_loop(0, updates, update, (w, jax.tree.map(jnp.zeros_like, w)))[0]

    given = jax.device_put((weights, *(a.reshape(BATCHES, -1, *a.shape[3:]) for a in (inputs, targets))))
    compiled = train.lower(*given, 1).compile(tuning.options)
    return lambda updates: jax.block_until_ready(compiled(*given, updates))


def torch_trainer(_, stack, weights, inputs, targets):
    """Eager mode, with the fused optimiser."""
    import torch
    from torch.nn import functional

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    xs, ys = (torch.from_numpy(a).flatten(1, 2) for a in (inputs, targets))

    def loss(w, x, y):
        drive = (
            functional.embedding(x, w["l0 -> l1"]) + w["bias -> l1"]
            if stack.of_words
            else torch.addmm(w["bias -> l1"], x, w["l0 -> l1"])
        )
        if stack.ticks > 1:
            states = [torch.full((stack.batch, stack.sizes[1]), 0.5)]
            for arriving in drive.split(stack.batch):
                states.append(torch.addmm(arriving, states[-1], w["l1 -> l1"]).sigmoid_())
            hidden = torch.cat(states[1:])
        else:
            hidden = drive.sigmoid()
        score = functional.cross_entropy if stack.of_words else functional.binary_cross_entropy_with_logits
        return score(_above_the_first(stack, w, hidden, torch.sigmoid), y, reduction="sum")

    def train(updates):
        w = {name: torch.tensor(values, requires_grad=True) for name, values in weights.items()}
        optimizer = torch.optim.SGD(w.values(), stack.rate, MOMENTUM, fused=True)
        for number in range(updates):
            optimizer.zero_grad()
            loss(w, xs[number % BATCHES], ys[number % BATCHES]).backward()
            optimizer.step()
        return {name: values.detach().numpy() for name, values in w.items()}

    return train
