"""One update of the weights, by netspec's rules, in either framework."""

import math


def updater(on, model, lesson, frozen, data, weights):
    """Return a function from a state and an update's items, rate and number to the next state; and the first state.

    A state is the learning weights, the optimiser's memory, and the activations that pass from item to item.
    """
    gradient, carried = model(on, lesson.stage, frozen, data)
    kind, settings = lesson.stage.optimizer.kind, lesson.stage.optimizer.parameters
    slots = 2 if kind == "adam" else 1 if settings["momentum"] else 0

    def update(state, items, rate, number):
        w, memory, carried = state
        g, carried = gradient(w, items, carried)
        if kind == "bounded":
            rate = rate / on.xp.sqrt(sum((x * x).sum() for x in g.values())).clip(min=1)
        moved, remembered = {}, {}
        for name in w:
            if kind == "adam":
                step, remembered[name] = _adam(on.xp, g[name], *memory[name], rate, number, settings)
            else:
                step = settings["momentum"] * memory[name][0] - rate * g[name] if slots else -rate * g[name]
            if settings["weight_decay"]:
                step = step - settings["weight_decay"] * w[name]
            moved[name] = w[name] + step
            if any(map(math.isfinite, lesson.limits[name])):
                moved[name] = moved[name].clip(*lesson.limits[name])
                step = moved[name] - w[name]
            if kind != "adam":
                remembered[name] = (step,) * slots  # momentum remembers the clipped step
        return moved, remembered, carried

    memory = {name: tuple(on.xp.zeros_like(w) for _ in range(slots)) for name, w in weights.items()}
    return update, (weights, memory, carried)


def _adam(xp, g, mean, square, rate, number, settings):
    beta1, beta2 = settings["beta1"], settings["beta2"]
    mean, square = beta1 * mean + (1 - beta1) * g, beta2 * square + (1 - beta2) * g * g
    for_mean, for_square = (-1 / xp.expm1(number * math.log(beta)) for beta in (beta1, beta2))
    return -(rate * for_mean) * mean / (xp.sqrt(square * for_square) + settings["epsilon"]), (mean, square)
