"""The networks in continuous time, with error carried back through every tick."""

from benchmarks.peers.framework import after_grace, cross_entropy_slopes, flat, into


def continuous(on, stage, frozen, data):
    x, target, dt = data.inputs["input"].held(), data.targets["output"].held(), 0.25

    def gradient(w, *_):
        drive = x @ w["input -> hidden"] + w["bias -> hidden"]
        ho, oh, oo = w["hidden -> output"], w["output -> hidden"], w["output -> output"]

        def tick(state, _):
            h, o = state
            aim_h, aim_o = on.sigmoid(drive + o @ oh), on.sigmoid(h @ ho + o @ oo + w["bias -> output"])
            return (h + dt * (aim_h - h), o + dt * (aim_o - o)), (h, o, aim_h, aim_o)

        def back(errors, saved):
            aim_h, aim_o, injected = saved
            e_h, e_o = errors[0], errors[1] + injected
            d_h, d_o = dt * e_h * aim_h * (1 - aim_h), dt * e_o * aim_o * (1 - aim_o)
            return ((1 - dt) * e_h + d_o @ ho.T, (1 - dt) * e_o + d_h @ oh.T + d_o @ oo.T), (d_h, d_o)

        start = on.xp.full(drive.shape, 0.5), on.xp.full(target.shape, 0.5)
        (_, last), (h, o, aim_h, aim_o) = on.scan(tick, start, (), stage.ticks)
        injected = cross_entropy_slopes(on.xp, stage, o, last, target)
        none = tuple(map(on.xp.zeros_like, start))
        _, (d_h, d_o) = on.scan(back, none, (aim_h, aim_o, injected), reverse=True)
        return {
            "output -> hidden": flat(o).T @ flat(d_h),
            **into("hidden", d_h.sum(0), input=x),
            **into("output", d_o, hidden=h, output=o),
        }, ()

    return gradient, ()


def attractor(on, stage, frozen, data):
    """Each item starts where the last ended, so ticks run one by one. Error stops between items, and runs for all."""
    forms, targets, dt = data.inputs["form"].held(), data.targets["meaning"].held(), 0.2
    (_, inputs), (_, outputs), hidden = forms.shape, targets.shape, 60
    xp, others = on.xp, 1 - on.xp.eye(outputs)

    def gradient(w, items, carried):
        # Both layers are one vector, so that a tick is one product.
        from_hidden = xp.concatenate([xp.zeros((hidden, hidden)), w["hidden -> meaning"]], 1)
        loop = xp.concatenate([from_hidden, xp.concatenate([w["meaning -> hidden"], w["meaning -> meaning"]], 1)])

        def tick(state, arriving):
            x, y = state
            x = x + dt * (arriving[0] + y @ loop - x)
            return (x, on.sigmoid(x)), (y,)

        def back(later, saved):
            y, injected = saved
            d = (1 - dt) * later + dt * (later @ loop.T * y * (1 - y) + injected)
            return d, (d,)

        form_before, state = carried
        form = xp.concatenate([form_before, forms[items]])
        # The form arrives a tick late, so an item's first tick still has the one before.
        own = xp.broadcast_to(form[1:, None], (len(items), stage.ticks - 1, inputs))
        late = xp.concatenate([form[:-1, None], own], 1)
        drive = flat(late) @ w["form -> hidden"] + w["bias -> hidden"]
        drive = xp.concatenate([drive, xp.broadcast_to(w["bias -> meaning"], (len(drive), outputs))], 1)
        state, (before,) = on.scan(tick, state, (drive,))
        y = xp.concatenate([before[1:], state[1][None]]).reshape(len(items), stage.ticks, -1).swapaxes(0, 1)
        miss = y[stage.grace :, :, hidden:] - targets[items]
        injected = after_grace(xp, stage, xp.concatenate([xp.zeros((*miss.shape[:2], hidden)), miss], 2))
        _, (d,) = on.scan(back, xp.zeros_like(y[0]), (y, injected), reverse=True)
        d = flat(d.swapaxes(0, 1))
        gradients = into("hidden", d[:, :hidden], form=late, meaning=before[:, hidden:]) | into(
            "meaning", d[:, hidden:], hidden=before[:, :hidden], meaning=before[:, hidden:]
        )
        return gradients | {"meaning -> meaning": gradients["meaning -> meaning"] * others}, (form[-1:], state)

    y = xp.concatenate([xp.full((hidden,), 0.5), xp.full((outputs,), 0.2)])
    return gradient, (xp.zeros((1, inputs)), (xp.zeros_like(y), y))
