"""The E/I model of specs/ei.yaml.

Each layer and its inhibitory bank are one loop over ticks; whatever does not depend on that loop's previous tick is
one large product outside it. Arrays are [tick, unit, item], since a bank's few units would not fill a vector register.
"""

from benchmarks.peers.framework import cross_entropy_slopes

_DT, _BANK_DT = 0.8, 0.4


def _mixed(weights, y):
    """Return weights.T @ y. From a bank's few units, a sum of rows is quicker, as it fuses with what follows."""
    if len(weights) > 3:
        return weights.T @ y
    return sum(weights[unit][:, None] * y[unit] for unit in range(len(weights)))


def _on_each_tick(xp, matrix, y):
    return xp.broadcast_to(matrix, (len(y), *matrix.shape)) @ y


def _over_ticks(sent, delta):
    return (sent @ delta.swapaxes(1, 2)).sum(0)


def _level(on, w, name, drive):
    """Return a layer's activations before each tick and after the last, and a function that carries error back."""
    to_bank, from_bank = w[f"{name} -> {name}_inh"], w[f"{name}_inh -> {name}"]

    def tick(state, arriving):
        y, bank = state
        aim = on.sigmoid(arriving[0] + w[f"bias -> {name}"].T + _mixed(from_bank, bank))
        bank_aim = on.sigmoid(_mixed(to_bank, y) + w[f"bias -> {name}_inh"].T)
        return (y + _DT * (aim - y), bank + _BANK_DT * (bank_aim - bank)), (y, bank, aim, bank_aim)

    def back(errors, saved):
        aim, bank_aim, injected = saved
        error, bank_error = errors[0] + injected, errors[1]
        d, d_bank = _DT * error * aim * (1 - aim), _BANK_DT * bank_error * bank_aim * (1 - bank_aim)
        earlier = (1 - _DT) * error + _mixed(to_bank.T, d_bank), (1 - _BANK_DT) * bank_error + _mixed(from_bank.T, d)
        return earlier, (d, d_bank)

    def backward(injected):
        """Return the error on the net input, and the gradients within the level, given that on each tick's result."""
        _, (d, d_bank) = on.scan(back, zeros, (aim, bank_aim, injected), reverse=True)
        return d, {
            f"{name} -> {name}_inh": _over_ticks(y, d_bank),
            f"{name}_inh -> {name}": _over_ticks(bank, d),
        }

    zeros = on.xp.zeros(drive.shape[1:]), on.xp.zeros((len(from_bank), drive.shape[2]))
    (last, _), (y, bank, aim, bank_aim) = on.scan(tick, zeros, (drive,))
    return y, last, backward


def ei(on, stage, frozen, data):
    """Either stage trains two levels, one above the other. The second computes the frozen level below them once."""
    ((top, wanted),), xp = data.targets.items(), on.xp
    spelling, target = data.inputs["input"].held().T, wanted.held().T
    below = xp.stack([xp.zeros_like(spelling), *[spelling] * (stage.ticks - 1)])
    source, middle = "input", "orth"
    if top == "semantics":
        source, middle = "orth", "hidden"
        below, _, _ = _level(on, frozen, "orth", _on_each_tick(xp, frozen["input -> orth"].T, below))

    def gradient(learning, *_):
        w = frozen | learning
        lower, upper = f"{source} -> {middle}", f"{middle} -> {top}"
        sent, _, middle_backward = _level(on, w, middle, _on_each_tick(xp, w[lower].T, below))
        y, last, top_backward = _level(on, w, top, _on_each_tick(xp, w[upper].T, sent))
        d_top, of_top = top_backward(cross_entropy_slopes(xp, stage, y, last, target))
        error = _on_each_tick(xp, w[upper], d_top[1:])
        d_middle, of_middle = middle_backward(xp.concatenate([error, xp.zeros_like(error[:1])]))
        gradients = {lower: _over_ticks(below, d_middle), upper: _over_ticks(sent, d_top)}
        if f"bias -> {top}" in learning:
            gradients[f"bias -> {top}"] = d_top.sum((0, 2))[None]
        return gradients | of_top | of_middle, ()

    return gradient, ()
