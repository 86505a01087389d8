"""The networks with a copy of the previous tick, which no error crosses."""

from benchmarks.peers.framework import flat, into


def next_word(on, stage, frozen, data):
    """One item per update, with one-hot words."""
    given, wanted = data.inputs["input"], data.targets["output"]
    forms, targets = given.vectors[given.rows], wanted.vectors[wanted.rows]
    is_squared = (loss := stage.loss_of("output")) is not None and loss.kind == "squared_error"

    def gradient(w, items, before):
        def tick(context, arriving):
            hidden = on.sigmoid(arriving[0] + context @ w["context -> hidden"])
            return hidden, (context, hidden)

        form, target, scored = (table[items][0] for table in (forms, targets, wanted.rows))
        drive = form @ w["input -> hidden"] + w["bias -> hidden"]
        first = on.xp.full(drive.shape[1:], 0.5) if stage.reset else before
        last, (context, hidden) = on.scan(tick, first, (drive,))
        out = on.sigmoid(hidden @ w["hidden -> output"] + w["bias -> output"])
        d_out = (out - target) * out * (1 - out) if is_squared else out - target
        d_out = d_out * (scored >= 0)[:, None]
        d_hidden = d_out @ w["hidden -> output"].T * hidden * (1 - hidden)
        gradients = into("output", d_out, hidden=hidden) | into("hidden", d_hidden, input=form, context=context)
        return gradients, () if stage.reset else last

    return gradient, () if stage.reset else on.xp.full((150,), 0.5)  # the stream is that of specs/elman.yaml


def _slope(y):
    return y * (1 - y) + 0.1  # the flat spot


def ri(on, stage, frozen, data):
    """Either stage of specs/ri.yaml. Each word's effect on the first layer is worked out once, and looked up."""
    ((first, given),), wanted = data.inputs.items(), data.targets["output"]
    one_hot = on.xp.eye(len(given.vectors))

    def through_integration(w, items, tick, effects):
        """Return each tick's activations, the errors on the top two layers, and the words as one-hot rows."""
        words = given.rows[items].T
        _, states = on.scan(tick, on.xp.full((len(items), 200), 0.5), (effects[words],))
        states = [flat(state) for state in states]
        out = on.sigmoid(states[0] @ w["integration -> output"] + w["bias -> output"])
        miss = out.reshape(*words.shape, -1) - wanted.vectors[wanted.rows[items, 0]]
        d_out = flat(miss * ((abs(miss) >= stage.zero_error_radius) & (words >= 0)[..., None])) * _slope(out)
        return states, d_out, d_out @ w["integration -> output"].T * _slope(states[0]), flat(one_hot[words])

    def integrate(w, items, _):
        def tick(context, arriving):
            hidden = on.sigmoid(arriving[0] + context @ w["context -> integration"])
            return hidden, (hidden, context)

        effects = given.vectors @ w["retrieval_output -> integration"] + w["bias -> integration"]
        (hidden, context), d_out, d_hidden, words = through_integration(w, items, tick, effects)
        by_word = words.T @ d_hidden
        return {
            "context -> integration": context.T @ d_hidden,
            **into("integration", by_word, retrieval_output=given.vectors),
            **into("output", d_out, integration=hidden),
        }, ()

    def retrieve(w, items, _):
        def tick(context, arriving):
            low = on.sigmoid(arriving[0] + context @ w["context -> retrieval"])
            meaning = on.sigmoid(low @ w["retrieval -> retrieval_output"] + w["bias -> retrieval_output"])
            net = meaning @ frozen["retrieval_output -> integration"] + context @ frozen["context -> integration"]
            hidden = on.sigmoid(net + frozen["bias -> integration"])
            return hidden, (hidden, context, low, meaning)

        effects = given.vectors @ w["input -> retrieval"] + w["bias -> retrieval"]
        (_, context, low, meaning), _, d_hidden, words = through_integration(frozen, items, tick, effects)
        d_meaning = d_hidden @ frozen["retrieval_output -> integration"].T * _slope(meaning)
        d_low = d_meaning @ w["retrieval -> retrieval_output"].T * _slope(low)
        return {
            "context -> retrieval": context.T @ d_low,
            **into("retrieval", words.T @ d_low, input=given.vectors),
            **into("retrieval_output", d_meaning, retrieval=low),
        }, ()

    return retrieve if first == "input" else integrate, ()
