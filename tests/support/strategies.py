"""Whole random specs: architectures, data and training settings.

Hypothesis draws the structure, which is what is worth shrinking. The numbers come from a seed that it also draws.
"""

import copy

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

import netspec
from netspec.formulas.activations import ACTIVATIONS
from netspec.formulas.optimizers import OPTIMIZERS
from tests.support.running import plan_of

UNIT_RANGE = ["logistic", "logistic", "softmax", {"formula": "0.5 + 0.5 * x / (1 + abs(x))"}]
NON_NEGATIVE = ["relu", "softplus", {"formula": "max(x, 0) / 4 + k * max(x - 0.3, 0)", "k": 0.5}]
SIGNED = ["tanh", "bipolar", "linear", {"kind": "leaky_relu", "alpha": 0.2}, "elu", {"kind": "tanh", "gain": 1.5}]


# A new activation must be put in one of these lists, and in the textbook.
assert ACTIVATIONS.keys() <= {a if isinstance(a, str) else a.get("kind") for a in UNIT_RANGE + NON_NEGATIVE + SIGNED}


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
    """Draw a spec. If `exact`, it follows the true gradient; `random_parts` allows noise, lesions
    and a second stage, and has the test follow the training.
    """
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
    if random_parts:
        look = document["tests"]["look"]
        look["after"] = None
        look["measures"]["pooled"] = {
            "formula": computed[0],
            "at": [1, "last"],
            "pool": draw(st.sampled_from(["max", "sum"])),
        }
        if rarely(draw):
            look |= {"lesion": {computed[0]: {"remove": [0, 0.5]}}, "repeats": 2}
        if rarely(draw, 6):
            document["stages"]["again"] = copy.deepcopy(stage) | {"updates": 1, "optimizer": _optimizer(draw, kinds)}
    assume(is_trainable(document))
    return document


@st.composite
def with_queries(draw, documents):
    """Add layers that run once for each query. Stories have different numbers of queries, and one has none."""
    document, random = draw(documents), np.random.default_rng(draw(st.integers(0, 99)))
    layers, projections, stage = document["layers"], document["projections"], document["stages"]["learn"]
    senders = [
        n
        for n in layers
        if all(p == "copy" or p["kind"] == "full" for k, p in projections.items() if k.startswith(f"{n} "))
    ]
    assume(senders)
    sizes = {name: draw(st.sampled_from([1, 2, 3, 9, 17])) for name in ("probe", "q0", "q1")}
    layers["probe"] = {"size": sizes["probe"]}
    layers |= {name: {"size": sizes[name], "activation": draw(st.sampled_from(UNIT_RANGE))} for name in ("q0", "q1")}
    pairs = [("probe", "q0"), ("q0", "q1"), *([("probe", "q1")] if rarely(draw) else [])]
    projections |= {f"{source} -> {target}": {"kind": "full", "delay": 0} for source, target in pairs}
    for target in draw(st.lists(st.sampled_from(["q0", "q1"]), min_size=1, max_size=3)):
        projections[f"{draw(st.sampled_from(senders))} -> {target}"] = {"kind": "full", "delay": int(rarely(draw))}
    for number, row in enumerate(document["data"]["items"]["rows"]):
        row["story"] = "abac-"[number]
    stories = ["a", *draw(st.lists(st.sampled_from("abcd"), min_size=1, max_size=6))]
    columns = {"story": stories, "gain": random.choice([0, 0.5, 3], len(stories)).tolist()}
    for name, layer in (("ask", "probe"), ("q0", "q0"), ("q1", "q1")):
        pool = [*random.random((2, sizes[layer])).round(2).tolist(), np.eye(sizes[layer])[-1].tolist()]
        columns[name] = [pool[0], *([*pool, None][random.integers(4)] for _ in stories[1:])]
    document["data"]["probes"] = {
        "rows": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    }
    scored = ["q1", "q0"] if rarely(draw) else ["q1"]
    queries = {
        "data": "probes",
        "match": "story",
        "inputs": {"probe": "ask"},
        "targets": {name: name for name in scored},
    }
    stage["queries"] = queries | ({"feedback": "gain"} if draw(st.booleans()) else {})
    stage["loss"] |= {name: _loss(draw, layers[name]["activation"]) for name in scored}
    look = document["tests"]["look"]
    look["queries"] = queries
    document["stages"].pop("again", None)
    look["measures"] |= {"q1": {"kind": "activation", "layer": "q1"}, "error_q1": {"kind": "error", "layer": "q1"}}
    assume(is_trainable(document))
    return document


RULE_FORMS = [
    "hebb",
    "oja",
    "contrastive_hebbian",
    "generec",
    "(pre.plus - 0.5) * (post.minus - mean(post)) / (1 + w ** 2) - 0.1 * w + post.plus",
    "(pre.minus if post > 0.4321 else w * pre) - tanh(pre) + 0.3",
    "winner(post.minus + 0.001 * post.plus) * (pre - w) * max(pre.minus)",
]


@st.composite
def with_rules(draw, documents):
    """Have a drawn network learn by local rules, over two phases that may differ in their clamps and their length."""
    document = draw(documents)
    stage, rows = document["stages"]["learn"], document["data"]["items"]["rows"]
    assume(not any("ahead" in binding or "only_active" in binding for binding in stage["targets"].values()))
    later = {"inputs": stage["targets"]} | ({"reset": False} if draw(st.booleans()) else {})
    if "ticks" not in rows[0]:
        later["ticks"] = draw(st.integers(1, 3))
    stage |= {"rule": draw(st.sampled_from(RULE_FORMS)), "phases": {"minus": {}, "plus": later}, "force": []}
    for projection in document["projections"].values():
        if projection != "copy" and rarely(draw):
            projection["rule"] = draw(st.sampled_from([*RULE_FORMS, "backpropagation"]))
    assume(is_trainable(document))
    return document


def is_trainable(document):
    try:
        plan_of(document)
    except netspec.InputError as error:
        if not any(
            reason in str(error)
            for reason in ("nothing can learn", "no scored tick", "has no value", "never puts", "no weight has a local")
        ):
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
