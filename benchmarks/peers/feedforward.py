"""The networks without time."""

from benchmarks.peers.framework import into


def one_hidden_layer(on, stage, frozen, data):
    """Cross-entropy, with every item in every batch."""
    ((below, given),), ((above, wanted),) = data.inputs.items(), data.targets.items()
    x, target = given.held(), wanted.held()

    def gradient(w, *_):
        hidden = on.sigmoid(x @ w[f"{below} -> hidden"] + w["bias -> hidden"])
        d_out = on.sigmoid(hidden @ w[f"hidden -> {above}"] + w[f"bias -> {above}"]) - target
        if data.counts is not None:
            d_out = d_out * data.counts[:, None]
        d_hidden = d_out @ w[f"hidden -> {above}"].T * (hidden * (1 - hidden))
        return into(above, d_out, hidden=hidden) | into("hidden", d_hidden, **{below: x}), ()

    return gradient, ()


def rumelhart(on, stage, frozen, data):
    tables = [coded.held() for coded in (data.inputs["item"], data.inputs["relation"], data.targets["attribute"])]

    def gradient(w, items, _):
        item, relation, target = (table[items] for table in tables)
        concept = on.sigmoid(item @ w["item -> representation"] + w["bias -> representation"])
        hidden = on.sigmoid(
            concept @ w["representation -> hidden"] + relation @ w["relation -> hidden"] + w["bias -> hidden"]
        )
        out = on.sigmoid(hidden @ w["hidden -> attribute"] + frozen["bias -> attribute"])
        d_out = (out - target) * out * (1 - out)
        d_hidden = d_out @ w["hidden -> attribute"].T * hidden * (1 - hidden)
        d_concept = d_hidden @ w["representation -> hidden"].T * concept * (1 - concept)
        return {
            "hidden -> attribute": hidden.T @ d_out,
            **into("hidden", d_hidden, representation=concept, relation=relation),
            **into("representation", d_concept, item=item),
        }, ()

    return gradient, ()
