"""Random models that are written as equations, and a plain evaluator of them that shares no code with netspec."""

import re

import numpy as np
from hypothesis import strategies as st

# Each stays finite, and is smooth away from ties, whatever is put in it.
_FORMS = (
    "{} + {}",
    "{} - 0.5 * {}",
    "tanh({}) * {}",
    "logistic({} + {})",
    "softplus({}) - {}",
    "{} / (1 + ({}) ** 2)",
    "{} - 0.3 * mean({})",
    "{} + 0.2 * max({})",
    "{} + 0.2 * min({})",
    "softmax({}) + 0.1 * sum({})",
    "{} + winner(first) * {}",
    "({} if tick > 1 and not tick == 3 or tick > 4 else {})",
)
_WORDS = ["north", "south", "east"]


@st.composite
def formulas(draw, words, depth=2):
    if depth == 0 or draw(st.integers(0, 3)) == 0:
        return draw(st.sampled_from(words))
    return "(" + draw(st.sampled_from(_FORMS)).format(*(f"({draw(formulas(words, depth - 1))})" for _ in "ab")) + ")"


@st.composite
def units(draw, size):
    """Return a unit that uses all its nets and parameters, with each kind of start."""
    earlier = ["previous(u)", "previous(v)", "previous(y)", "previous(second)"]
    given = ["first", "second", "fixed", "listed", "learned", *earlier]
    equations = {
        "u": f"tanh(first + listed * previous(u) + {draw(formulas(given))})",
        "v": f"0.5 * fixed * u + 0.3 * tanh(second + learned + {draw(formulas([*given, 'u']))})",
        "y": draw(st.sampled_from(["logistic({})", "softmax({})", "0.5 + 0.4 * tanh({})"])).format(
            f"v + {draw(formulas([*given, 'u', 'v']))}"
        ),
    }
    return {
        "nets": ["first", "second"],
        "state": {name: draw(st.sampled_from([0.2, "fixed", "listed", "learned"])) for name in ("u", "v", "second")},
        "parameters": {
            "fixed": 0.7,
            "listed": np.linspace(-0.5, 0.6, size).tolist(),
            "learned": {"init": {"range": 1}},
        },
        "equations": dict(draw(st.permutations(list(equations.items())))),
        "range": [0, 1],
    }


@st.composite
def models(draw, sizes=(1, 2, 3, 4)):
    """Return a spec whose items share prefixes, with ties, fixed links, penalties, a scaled loss and brief clamps."""
    size, other = draw(st.sampled_from(sizes)), draw(st.sampled_from(sizes))
    projections = {
        "word -> a": {},
        f"a.{draw(st.sampled_from(['u', 'v', 'y', 'second']))} -> b.first": {"delay": draw(st.integers(0, 1))},
        "a.v -> out": {},
        "b -> out": {},
    }
    extras = {
        "b -> a.second": {"delay": 1},
        "a.u -> a.first": {"delay": 1},
        "out -> b.second": {"tied": "b -> out", "delay": 1},
        "a.u -> out": {"shared": "a.v -> out"},
        "a.v -> b.second": {"links": {"data": "links", "from": "a", "to": "b", "weight": "w / 2"}, "delay": 1},
        "b.u -> a.first": {"tied": "a.v -> b.second", "delay": 1},
        "a.u -> word_again": {"tied": "word -> a.first"},
    }
    projections |= {name: extra for name, extra in extras.items() if draw(st.booleans())}
    if "a.v -> b.second" not in projections:
        projections.pop("b.u -> a.first", None)
    ends = st.tuples(st.integers(0, size - 1), st.integers(0, other - 1), st.sampled_from([-2, 1, 3]))
    links = [dict(zip("abw", link, strict=True)) for link in draw(st.lists(ends, min_size=1, max_size=6))]
    layers = {
        "word": {"size": 3},
        "a": {"size": size, "unit": "drawn", "initial": 0.3},
        "b": {"size": other, "unit": draw(units(other))},
        "out": {"size": 3},
    }
    targets = {"out": {"column": "said", "code": "words"}}
    if "a.u -> word_again" in projections:
        layers["word_again"], targets["word_again"] = {"size": 3}, {"column": "heard", "code": "words"}
    inputs = {"word": {"column": "heard", "code": "words"}}
    if draw(st.booleans()):
        inputs["out"] = {"column": "heard", "code": "words", "during": [1, 1], "where": {"task": "cued"}}
    if draw(st.booleans()):
        inputs["a"] = {"constant": 0.9, "during": [2, 2]}
    if draw(st.booleans()):
        targets["b"] = {"constant": 1, "where": {"task": "free"}, "during": [2, 2]}
    rows = []
    for task in ("cued", "cued", "free", "free", "free"):
        heard = ["north", *draw(st.lists(st.sampled_from(_WORDS), max_size=2))]
        said = [draw(st.sampled_from(_WORDS)) for _ in heard]
        rows.append({"heard": " ".join(heard), "said": " ".join(said), "task": task, "often": draw(st.integers(1, 3))})
    penalties = {
        "a": f"0.1 * ({draw(formulas(['y', 'u', 'first', 'previous(v)', 'learned'], 1))}) ** 2",
        "out": "0.2 * y",
        "word -> a": "0.05 * (w - 1) ** 2",
        "b.learned": "0.3 * w * w",
    }
    shown = {"data": "items", "inputs": inputs, "targets": targets, "ticks": 2}
    stage = shown | {
        "loss": {"kind": "cross_entropy", "scale": draw(st.sampled_from([1, "sqrt(often) * tick / ticks + event"]))},
        "penalties": {name: penalty for name, penalty in penalties.items() if draw(st.booleans())},
        "frequency": draw(st.sampled_from([None, "often"])),
        "optimizer": {"kind": "momentum", "rate": 0.02, "momentum": draw(st.sampled_from([0, 0.5]))},
        "updates": 2,
    }
    measures = {name: {"kind": "activation", "layer": name} for name in ("a", "b", "out")}
    return {
        "netspec": 1,
        "name": "drawn",
        "defaults": {"projection": {"init": {"range": 1}}},
        "units": {"drawn": draw(units(size))},
        "layers": layers,
        "projections": projections,
        "codes": {"words": {"localist": _WORDS}},
        "data": {"items": {"rows": rows}, "links": {"rows": links}},
        "stages": {"learn": stage},
        "tests": {"look": shown | {"every": 1, "measures": measures}},
    }


def _logistic(x):
    return 1 / (1 + np.exp(-x))


class Evaluator:
    """Runs one item at a time, tick by tick, and finds each variable by asking for those that it needs."""

    def __init__(self, document, weights):
        fixed = np.zeros([document["layers"][name]["size"] for name in "ab"])
        for link in document["data"]["links"]["rows"]:
            fixed[link["a"], link["b"]] += link["w"] / 2
        self.document, self.stage = document, document["stages"]["learn"]
        self.weights = weights | {"a.v -> b.second": fixed}

    def unit(self, layer):
        unit = self.document["layers"][layer].get("unit", {"nets": ["net"], "equations": {"y": "logistic(net)"}})
        return self.document["units"][unit] if isinstance(unit, str) else unit

    def bound(self, role, layer):
        binding = self.stage[role].get(layer)
        event, tick = divmod(self.tick - 1, 2)
        if not binding or any(self.row[key] != value for key, value in binding.get("where", {}).items()):
            return None
        if not binding.get("during", [1, 2])[0] <= tick + 1 <= binding.get("during", [1, 2])[1]:
            return None
        if "constant" in binding:
            return np.full(self.document["layers"][layer]["size"], float(binding["constant"]))
        return np.eye(3)[_WORDS.index(self.row[binding["column"]].split()[event])]

    def parameter(self, layer, name):
        given = self.unit(layer)["parameters"][name]
        return self.weights[f"{layer}.{name}"][0] if isinstance(given, dict) else np.array(given)

    def previous(self, layer, name):
        if self.tick > 1:
            return self.earlier[layer, name]
        own = self.document["layers"][layer]
        start = own.get("initial", 0 if "unit" in own else 0.5) if name == "y" else self.unit(layer)["state"][name]
        return np.broadcast_to(self.parameter(layer, start) if isinstance(start, str) else start, own["size"])

    def net(self, layer, net):
        suffix = f".{net}" if len(self.unit(layer)["nets"]) > 1 else ""
        total = self.weights[f"bias -> {layer}{suffix}"][0]
        for name, projection in self.document["projections"].items():
            sender, receiver = name.split(" -> ")
            if receiver in (layer, f"{layer}.{net}"):
                source, _, variable = sender.partition(".")
                sent = (self.previous if projection.get("delay") else self.value)(source, variable or "y")
                own = f"{sender.removesuffix('.y')} -> {layer}{suffix}"
                weights = self.weights[projection.get("tied") or projection.get("shared") or own]
                total = total + sent @ (weights.T if "tied" in projection else weights)
        return total

    def value(self, layer, name):
        if (layer, name) not in self.now:
            if name == "y" and (clamp := self.bound("inputs", layer)) is not None:
                self.now[layer, name] = clamp
            elif name in self.unit(layer)["nets"]:
                self.now[layer, name] = self.net(layer, name)
            else:
                self.now[layer, name] = self.computed(layer, self.unit(layer)["equations"][name])
        return self.now[layer, name]

    def computed(self, layer, formula):
        unit, ones = self.unit(layer), np.ones(self.document["layers"][layer]["size"])
        text = re.sub(r"previous\((\w+)\)", r"previous_\1", formula)
        words = {
            "tick": self.tick,
            "tanh": np.tanh,
            "logistic": _logistic,
            "softplus": lambda x: np.logaddexp(0, x),
            "softmax": lambda x: np.exp(x * ones) / np.exp(x * ones).sum(),
            "winner": lambda x: np.eye(len(ones))[np.argmax(x * ones)],
        } | {name: lambda x, name=name: getattr(np, name)(x * ones) for name in ("sum", "mean", "max", "min")}
        for word in set(re.findall(r"\w+", text)):
            if word.startswith("previous_"):
                words[word] = self.previous(layer, word.removeprefix("previous_"))
            elif word in unit.get("parameters", {}):
                words[word] = self.parameter(layer, word)
            elif word in (*unit["nets"], *unit["equations"]):
                words[word] = self.value(layer, word)
        return eval(text, words) * ones

    def loss_of_tick(self, ticks):
        scale = self.stage["loss"]["scale"]
        times = {"sqrt": np.sqrt, "tick": self.tick, "ticks": ticks, "event": (self.tick + 1) // 2}
        loss = 0.0
        for layer in self.stage["targets"]:
            target, y = self.bound("targets", layer), self.value(layer, "y")
            if target is not None and self.bound("inputs", layer) is None:
                loss -= eval(str(scale), times | self.row) * np.log(np.where(target == 1, y, 1 - y)).sum()
        on_layers = [(name, text) for name, text in self.stage["penalties"].items() if name in self.document["layers"]]
        return loss + sum(self.computed(name, text).sum() for name, text in on_layers)

    def run(self):
        """Return the loss of the whole table, and each layer's activations."""
        loss, activations = 0.0, {"a": [], "b": [], "out": []}
        for row in self.document["data"]["items"]["rows"]:
            self.row, self.now, ticks = row, {}, 2 * len(row["heard"].split())
            for tick in range(1, ticks + 1):
                self.tick, self.earlier, self.now = tick, self.now, {}
                for layer, kept in activations.items():
                    kept.append(self.value(layer, "y"))
                    for name in (*self.unit(layer)["nets"], *self.unit(layer)["equations"]):
                        self.value(layer, name)
                loss += self.loss_of_tick(ticks) * (self.row["often"] if self.stage["frequency"] else 1)
        for name, text in self.stage["penalties"].items():
            named = (weights for key, weights in self.weights.items() if name in (key, key.rpartition(".")[0]))
            loss += 0 if name in self.document["layers"] else sum(eval(text, {"w": w}).sum() for w in named)
        return loss, activations
