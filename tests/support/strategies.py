"""Whole random specs: architectures, data and training settings.

Hypothesis draws the structure, which is what is worth shrinking. The numbers come from a seed that it also draws.
"""

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

import netspec
from netspec.formulas.optimizers import OPTIMIZERS
from tests.support.running import plan_of

UNIT_RANGE = ["logistic", "logistic", "softmax", {"formula": "0.5 + 0.5 * x / (1 + abs(x))"}]
NON_NEGATIVE = ["relu", "softplus", {"formula": "max(x, 0) / 4 + k * max(x - 0.3, 0)", "k": 0.5}]
SIGNED = ["tanh", "bipolar", "linear", {"kind": "leaky_relu", "alpha": 0.2}, "elu", {"kind": "tanh", "gain": 1.5}]


def rarely(draw, one_in=4):
    return draw(st.integers(0, one_in - 1)) == one_in - 1


def _layer(draw, sizes, exact):
    layer = {
        "size": draw(sizes),
        "activation": draw(st.sampled_from(UNIT_RANGE + NON_NEGATIVE + SIGNED)),
        "level": "one",
    }
    if rarely(draw, 3):
        layer |= {"dt": draw(st.sampled_from([0.3, 0.8])), "integrate": draw(st.sampled_from(["output", "input"]))}
    if not exact and layer["activation"] != "softmax" and rarely(draw, 3):
        layer["flat_spot"] = 0.1
    if rarely(draw):
        layer["initial"] = 0.25
    if layer.get("integrate") == "input":
        if rarely(draw) or (layer["activation"] == "softmax" and "initial" in layer):
            layer["initial_net"] = -0.4
        if rarely(draw):
            layer["clamp_holds_net"] = True
    if rarely(draw):
        layer["bias"] = draw(st.sampled_from([False, {"frozen": True}, {"bounds": [-0.8, 0.8]}]))
    return layer


def _projection(draw, kind, is_square, must_wait):
    projection = {"kind": kind, "delay": int(must_wait or rarely(draw))}
    if rarely(draw, 6):
        projection["frozen"] = True
    if rarely(draw, 6):
        projection["bounds"] = {"full": [-0.3, 0.5], "excitatory": [0.05, 0.6], "inhibitory": [-0.5, None]}[kind]
    if rarely(draw, 5):
        projection["pattern"] = draw(st.sampled_from([{"density": 0.6}] + ["one_to_one", "no_self"] * is_square))
    return projection


def _architecture(draw, sizes, exact):
    layers = {f"in{i}": {"size": draw(sizes), "level": "one"} for i in range(draw(st.integers(1, 2)))}
    computed = [f"h{i}" for i in range(draw(st.integers(1, 4)))]
    layers |= {name: _layer(draw, sizes, exact) for name in computed}
    can_be_signed = {name: layer.get("activation", "relu") not in SIGNED for name, layer in layers.items()}
    projections = {}
    for number in range(draw(st.integers(0, 2))):
        source = draw(st.sampled_from(list(layers)))
        layers[f"copy{number}"] = {"size": layers[source]["size"]} | ({"initial": 0.4} if rarely(draw) else {})
        projections[f"{source} -> copy{number}"] = "copy"
    kinds = {
        name: draw(st.sampled_from(["full", "full", "excitatory", "inhibitory"])) if can_be_signed.get(name) else "full"
        for name in layers
    }
    others = [name for name in layers if name not in computed]
    pairs = [(draw(st.sampled_from(others + computed[:i])), name) for i, name in enumerate(computed)]
    pairs += [(name, draw(st.sampled_from(computed))) for name in others]
    pairs += draw(st.lists(st.tuples(st.sampled_from(list(layers)), st.sampled_from(computed)), max_size=4))
    for source, target in dict.fromkeys(pairs):
        is_square, goes_back = layers[source]["size"] == layers[target]["size"], source in computed and source >= target
        projections[f"{source} -> {target}"] = _projection(draw, kinds[source], is_square, goes_back)
    return layers, projections, computed


def _cells(draw, random, lengths, size, may_lack):
    """Return a column of vectors. They come from a small pool, so that items share their beginnings."""
    style = draw(st.sampled_from(["graded", "binary", "one-hot"]))
    pool = {
        "graded": random.uniform(0.05, 0.95, (3, size)).round(3),
        "binary": random.integers(0, 2, (3, size)),
        "one-hot": np.eye(size)[random.integers(0, size, 3)],
    }[style].tolist()
    if may_lack and rarely(draw, 3):
        pool += [None, [None, *pool[0][1:]]] if size > 1 else [None]
    if rarely(draw):
        return [pool[random.integers(3)] for _ in lengths]
    cells = [[pool[random.integers(len(pool))] for _ in range(length)] for length in lengths]
    return [cell if any(cell) else None for cell in cells]


def _words(draw, random, lengths, size, is_target):
    """Return a column of words for a layer, the rest of its binding, and the words of its localist code."""
    style = draw(st.sampled_from(["events", "set", "slots", *["ahead"] * 2 * is_target]))
    slots = draw(st.sampled_from([n for n in (1, 2, 3) if size % n == 0])) if style == "slots" else 1
    words = [f"w{number}" for number in range(size // slots)]
    counts = {"set": random.integers(1, 4, len(lengths)), "slots": random.integers(1, slots + 1, len(lengths))}
    binding = {"set": {"as": "set"}, "slots": {"as": "slots"}, "ahead": {"ahead": 1}}.get(style, {})
    if is_target and rarely(draw):
        binding["only_active"] = True
    return [" ".join(random.choice(words[-3:], count)) for count in counts.get(style, lengths)], binding, words


def _measures(draw, layers, computed, scored):
    measures = {name: {"kind": "activation", "layer": name} for name in computed}
    measures |= {f"error_{name}": {"kind": "error", "layer": name} for name in scored}
    layer = draw(st.sampled_from(scored))
    kinds = [{"kind": "mean", "at": "mean"}, {"kind": "change"}, {"kind": "settle", "below": 0.0123}]
    kinds += [{"kind": "similarity"}, {"kind": "correct", "metric": "euclidean"}]
    kinds += [{"kind": "entropy"}, {"kind": "surprisal"}] * 3 * (layers[layer]["activation"] == "softmax")
    return measures | {"drawn": draw(st.sampled_from(kinds)) | {"layer": layer}}


@st.composite
def documents(draw, exact=False, sizes=None, random_parts=False, kinds=("momentum", "bounded")):
    """Draw a spec with one stage. If `exact`, it follows the true gradient; `random_parts` allows noise and lesions."""
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    layers, projections, computed = _architecture(draw, st.integers(1, 4) if sizes is None else sizes, exact)
    scored = sorted({computed[-1], draw(st.sampled_from(computed))})
    clamped = [name for name in layers if name.startswith("in") or (name not in scored and rarely(draw, 8))]
    lengths = draw(st.lists(st.integers(1, 4), min_size=1, max_size=5))
    columns = {name: _cells(draw, random, lengths, layers[name]["size"], may_lack=True) for name in clamped + scored}
    bindings, codes = {name: name for name in columns}, {}
    for name in [name for name in columns if rarely(draw)]:
        columns[name], binding, words = _words(draw, random, lengths, layers[name]["size"], name in scored)
        bindings[name], codes[name] = {"column": name, "code": name} | binding, {"localist": words}
    stage = {
        "data": "items",
        "inputs": {name: bindings[name] for name in clamped},
        "targets": {name: bindings[name] for name in scored},
        "force": [name for name in scored if rarely(draw, 5)],
        "loss": {name: _loss(draw, layers[name]["activation"]) for name in scored},
        "zero_error_radius": draw(st.sampled_from([0, 0, 0.1234])),
        "bptt": "full" if exact else draw(st.sampled_from(["full", 0, 1, 2])),
        "freeze": [name for name in computed if rarely(draw, 8)],
        "updates": 3,
        "batch": draw(st.sampled_from(["all", 1, 2, 7])),
        "order": draw(st.sampled_from(["permuted", "ordered", "sampled"])),
        "optimizer": _optimizer(draw, kinds),
    }
    if rarely(draw, 3):
        stage |= {"ticks": 3, "grace": draw(st.integers(0, 2))}
    elif rarely(draw, 3):
        columns["ticks"] = [random.integers(1, 4, length).tolist() for length in lengths]
        columns["grace"] = [random.integers(0, 2, length).tolist() for length in lengths]
        stage |= {"ticks": {"column": "ticks"}, "grace": {"column": "grace"}}
    if rarely(draw):
        columns["count"], stage["frequency"] = [1 + item % 3 for item in range(len(lengths))], "count"
    if not exact and rarely(draw, 5):
        stage["reset"] = False
    if not exact and rarely(draw, 6):
        stage["target_radius"] = 0.0789
    if random_parts and rarely(draw):
        stage["noise"] = {draw(st.sampled_from(computed)): 0.2}
    if random_parts and rarely(draw):
        weighted = [name for name, projection in projections.items() if projection != "copy"]
        damage = draw(st.sampled_from([{"remove": 0.4}, {"noise": 0.1}, {"scale": 0.5}]))
        stage["lesion"] = {draw(st.sampled_from(computed + weighted)): damage}
    document = {
        "netspec": 1,
        "name": "drawn",
        "defaults": {"projection": {"init": {"range": 0.7 / max(layer["size"] for layer in layers.values()) ** 0.25}}},
        "layers": layers,
        "projections": projections,
        "codes": codes,
        "data": {
            "items": {"rows": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]}
        },
        "stages": {"learn": stage},
        "tests": {
            "look": {key: stage[key] for key in ("data", "inputs", "targets")}
            | {"after": "start", "measures": _measures(draw, layers, computed, scored)}
        },
    }
    assume(is_trainable(document))
    return document


def is_trainable(document):
    try:
        plan_of(document)
    except netspec.InputError as error:
        if not any(reason in str(error) for reason in ("nothing can learn", "no scored tick", "has no value")):
            raise
        return False
    return True


def _loss(draw, activation):
    kinds = ["cross_entropy", "divergence", "squared_error"] if activation in UNIT_RANGE else ["squared_error"]
    return {"kind": draw(st.sampled_from(kinds)), "scale": draw(st.sampled_from([1, 0.5]))}


def _optimizer(draw, kinds):
    kind = draw(st.sampled_from(kinds))
    optimizer = {"kind": kind, "rate": 0.02}
    optimizer |= {
        name: value
        for name, value in (("momentum", 0 if rarely(draw) else 0.5), ("weight_decay", 0.01))
        if name in OPTIMIZERS[kind].parameters
    }
    if kind == "bounded":
        optimizer["count_frozen"] = draw(st.booleans())
    if OPTIMIZERS[kind].variants:
        optimizer["variant"] = draw(st.sampled_from(list(OPTIMIZERS[kind].variants)))
    if not OPTIMIZERS[kind].adapts_rate and rarely(draw):
        optimizer["schedule"] = {"every": 2, "factor": 0.5}
    return optimizer


# Widths on both sides of the vector sizes, where the CPU kernels change course.
WIDE = st.sampled_from([1, 2, 7, 8, 9, 16, 17, 20, 33, 70])
