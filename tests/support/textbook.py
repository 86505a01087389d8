"""The spec format's rules, worked straight from a spec's plain values, item by item and tick by tick.

It shares no code with netspec, and differentiates the other way round: every activation carries its derivative by
every weight forwards (as in real-time recurrent learning), kept apart by how many ticks ago the weight was used.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq


@dataclass
class Dual:
    value: np.ndarray  # [unit]
    slopes: np.ndarray  # [age, unit, weight]

    def __add__(self, other):
        return Dual(self.value + other.value, self.slopes + other.slopes)

    def times(self, factor):
        return Dual(self.value * factor, self.slopes * np.reshape(factor, (-1, 1)))

    def replaced(self, given):
        """Put fixed values in place of some units."""
        known = ~np.isnan(given)
        return Dual(np.where(known, given, self.value), self.slopes * ~known[:, None])


def _logistic(x):
    return 1 / (1 + np.exp(-x))


@np.errstate(over="ignore")  # at a huge net input, an overflow gives the right limit
def _activate(activation, x):
    """Return the activations and their Jacobian."""
    settings = {"kind": activation} if isinstance(activation, str) else activation
    kind = settings.get("kind") or ("kinked" if "k" in settings else "softsign")
    if kind == "softmax":
        y = np.exp(x - x.max()) / np.exp(x - x.max()).sum()
        return y, np.diag(y) - np.outer(y, y)
    y, slope = {
        "logistic": lambda: (_logistic(x), _logistic(x) * _logistic(-x)),
        "tanh": lambda: (np.tanh(x), 1 / np.cosh(x) ** 2),
        "bipolar": lambda: (2 * _logistic(x) - 1, 2 * _logistic(x) * _logistic(-x)),
        "linear": lambda: (x, np.ones_like(x)),
        "relu": lambda: (np.maximum(x, 0), 1.0 * (x > 0)),
        "leaky_relu": lambda: (np.where(x > 0, x, 0.2 * x), np.where(x > 0, 1, 0.2)),
        "elu": lambda: (np.where(x > 0, x, np.expm1(x)), np.where(x > 0, 1, np.exp(x))),
        "softplus": lambda: (np.logaddexp(0, x), _logistic(x)),
        "softsign": lambda: (0.5 + 0.5 * x / (1 + abs(x)), 0.5 / (1 + abs(x)) ** 2),
        "kinked": lambda: (np.maximum(x, 0) / 4 + 0.5 * np.maximum(x - 0.3, 0), (x > 0) / 4 + 0.5 * (x > 0.3)),
    }[kind]()
    return y, np.diag(slope)


def _gain(layer):
    return layer["activation"].get("gain", 1) if isinstance(layer["activation"], dict) else 1


def _loss(kind, y, d):
    """Return each unit's loss and its slope."""

    def term(p, q):
        return p * np.log(np.where(p > 0, p, 1) / np.maximum(q, 1e-7))

    if kind == "squared_error":
        return (y - d) ** 2 / 2, y - d
    if kind == "divergence":
        return term(d, y), -d / np.maximum(y, 1e-7)
    return term(d, y) + term(1 - d, 1 - y), (y - d) / np.maximum(y * (1 - y), 1e-7)


def _with_words_as_vectors(document, is_in_order):
    stage, rows = document["stages"]["learn"], [dict(row) for row in document["data"]["items"]["rows"]]
    for name, code in document["codes"].items():
        binding, words = (stage["inputs"] | stage["targets"])[name], code["localist"]
        cells, size = [row[name].split() for row in rows], document["layers"][name]["size"]
        off = None if binding.get("only_active") else 0
        for number, (row, cell) in enumerate(zip(rows, cells, strict=True)):
            if "ahead" in binding:
                goes_on = is_in_order and not stage.get("reset", True) and number + 1 < len(rows)
                cell = [*cell[1:], cells[number + 1][0] if goes_on else None]
            if binding.get("as") == "set":
                row[name] = [1 if word in cell else off for word in words]
            elif binding.get("as") == "slots":
                on = [slot * len(words) + words.index(word) for slot, word in enumerate(cell)]
                row[name] = [1 if unit in on else off for unit in range(size)]
            else:
                row[name] = [[(1 if word == own else off) if own else None for word in words] for own in cell]
    return rows


class Textbook:
    def __init__(self, document, weights, is_test=False):
        self.stage, self.sizes = document["stages"]["learn"], {n: one["size"] for n, one in document["layers"].items()}
        self.query_layers = {name: layer for name, layer in document["layers"].items() if name.startswith("q")}
        self.layers = {n: one for n, one in document["layers"].items() if n not in ("probe", *self.query_layers)}
        self.queries, self.answers = document["data"].get("probes", {"rows": []})["rows"], {}
        self.rows = _with_words_as_vectors(document, self.stage["order"] == "ordered" or is_test)
        self.links = {tuple(name.split(" -> ")): link for name, link in document["projections"].items()}
        self.copies = {target: source for (source, target), link in self.links.items() if link == "copy"}
        self.weights = weights
        ends = np.cumsum([w.size for w in weights.values()])
        self.places = {
            name: np.arange(end - w.size, end).reshape(w.shape)
            for (name, w), end in zip(weights.items(), ends, strict=True)
        }
        self.count = int(ends[-1])
        self.ages = 1 if self.stage["bptt"] == "full" else self.stage["bptt"] + 1
        self.state = None

    def fixed(self, value):
        return Dual(np.array(value, float), np.zeros((self.ages, len(value), self.count)))

    def older(self, dual):
        if self.stage["bptt"] == "full":
            return dual
        return Dual(dual.value, np.concatenate([np.zeros_like(dual.slopes[:1]), dual.slopes[:-1]]))

    def initial(self, name):
        layer = self.layers[name]
        if "initial" in layer:
            return np.full(layer["size"], layer["initial"])
        if name in self.copies:
            return self.initial(self.copies[name])
        return (
            _activate(layer["activation"], np.full(layer["size"], _gain(layer) * layer.get("initial_net", 0)))[0]
            if "activation" in layer
            else np.zeros(layer["size"])
        )

    def initial_net(self, name):
        layer = self.layers[name]
        if layer.get("integrate") != "input" or "initial_net" in layer or "initial" not in layer:
            return np.full(layer["size"], layer.get("initial_net", 0.0))
        root = brentq(
            lambda x: _activate(layer["activation"], np.array([x]))[0][0] - layer["initial"], -9, 9, xtol=1e-15
        )
        return np.full(layer["size"], root / _gain(layer))

    def events(self, row):
        """Return each event's vectors by layer, its ticks and its grace."""

        def is_sequence(cell):
            return cell is not None and any(isinstance(event, list) for event in cell)

        bound = [*self.stage["inputs"], *self.stage["targets"]]
        count = max([len(row.get("ticks", [1])), *(len(row[name]) for name in bound if is_sequence(row[name]))])
        for event in range(count):
            cells = {name: row[name][event] if is_sequence(row[name]) else row[name] for name in bound}
            vectors = {
                name: np.array(cell or [None] * self.layers[name]["size"], float) for name, cell in cells.items()
            }
            timing = [
                row[key][event] if key in row else self.stage.get(key, default)
                for key, default in (("ticks", 1), ("grace", 0))
            ]
            yield vectors, *timing

    def begin(self, resets):
        """Start an item, or anything else that error does not cross."""
        if self.state is None or resets:
            own = {name: self.fixed(self.initial(name)) for name in self.layers}
            self.state = own, own, {name: self.fixed(self.initial_net(name)) for name in self.layers}
            self.is_first_tick = True
        self.state = [{name: self.fixed(dual.value) for name, dual in part.items()} for part in self.state]

    def run(self, items, forcing=True):
        """Return a batch's loss, its gradients, and each layer's activations on every tick."""
        self.loss, self.gradient, activations = 0.0, np.zeros(self.count), {name: [] for name in self.layers}
        for item in items:
            self.begin(self.stage.get("reset", True))
            for event in self.events(self.rows[item]):
                for own in self.run_event(self.rows[item], *event, forcing):
                    for name, dual in own.items():
                        activations[name].append(dual.value)
        return self.loss, self.gradients(), activations

    def run_event(self, row, vectors, ticks, grace, forcing=True):
        """Add to the loss and the gradient, and return each tick's activations."""
        states = []
        for tick in range(ticks):
            states.append(self.tick(vectors, self.stage["force"] if forcing else []))
            if tick >= grace:
                for name in self.stage["targets"]:
                    self.add_loss(name, states[-1][name], vectors[name])
                self.put_queries(row)
        return states

    def gradients(self):
        return {name: self.gradient[places] for name, places in self.places.items()}

    def add_loss(self, name, output, target):
        value, slope = self.score(name, output.value, target)
        self.loss += value
        self.gradient += slope @ output.slopes.sum(axis=0)

    def put_queries(self, row):
        """The layers that queries reach are `probe`, `q0`, `q1` and so on. Each query is run by itself."""
        for query in (query for query in self.queries if query["story"] == row["story"]):
            factor = query["gain"] if "feedback" in self.stage["queries"] else 1
            now, before = (
                {name: Dual(dual.value, factor * dual.slopes) for name, dual in seen.items()}
                for seen in (self.state[1], self.seen_before)
            )
            now["probe"] = self.fixed(query["ask"] or np.zeros(self.sizes["probe"]))
            for name, layer in self.query_layers.items():
                net = self.net_input(name, now, before).times(_gain(layer))
                value, jacobian = _activate(layer["activation"], net.value)
                now[name] = Dual(value, (jacobian + layer.get("flat_spot", 0) * np.eye(len(value))) @ net.slopes)
                self.answers.setdefault(name, []).append(value)
            for name in self.stage["queries"]["targets"]:
                self.add_loss(name, now[name], np.array(query[name] or [None] * self.sizes[name], float))

    def score(self, name, y, given):
        loss, radius = self.stage["loss"][name], self.stage.get("target_radius", 0)
        counts = abs(y - given) >= max(self.stage["zero_error_radius"], radius)  # never true of a missing target
        value, slope = _loss(loss["kind"], y, np.nan_to_num(np.clip(y, given - radius, given + radius)))
        return loss["scale"] * value[counts].sum(), loss["scale"] * np.where(counts, slope, 0)

    def tick(self, vectors, forced):
        own_before, seen_before, inner_before = ({n: self.older(d) for n, d in part.items()} for part in self.state)
        own, seen, inner = {}, {}, dict(inner_before)
        for name in sorted(self.layers, key=lambda name: (name.startswith("h"), name)):
            layer = self.layers[name]
            clamp = vectors[name] if name in self.stage["inputs"] else np.full(layer["size"], np.nan)
            if name in self.copies:
                y = own_before[name] if self.is_first_tick else seen_before[self.copies[name]]
            elif name.startswith("in"):
                y = self.fixed(np.zeros(layer["size"]))
            else:
                net, dt = self.net_input(name, seen, seen_before), layer.get("dt", 1)
                if layer.get("integrate") == "input":
                    rests = ~np.isnan(clamp) & layer.get("clamp_holds_net", False)
                    net = inner[name] = inner_before[name].times(np.where(rests, 1, 1 - dt)) + net.times(dt * ~rests)
                net = net.times(_gain(layer))
                value, jacobian = _activate(layer["activation"], net.value)
                y = Dual(value, (jacobian + layer.get("flat_spot", 0) * np.eye(len(value))) @ net.slopes)
                if layer.get("integrate") == "output":
                    y = own_before[name].times(1 - dt) + y.times(dt)
            own[name] = y.replaced(clamp)
            seen[name] = own[name].replaced(vectors[name]) if name in forced else own[name]
        self.state, self.seen_before, self.is_first_tick = (own, seen, inner), seen_before, False
        return own

    def net_input(self, target, seen, seen_before):
        net = self.fixed(np.zeros(self.sizes[target]))
        for name, weights in self.weights.items():
            source, receiver = name.split(" -> ")
            if receiver == target:
                x = (
                    self.fixed([1])
                    if source == "bias"
                    else (seen_before if self.links[source, target]["delay"] else seen)[source]
                )
                net += Dual(x.value @ weights, weights.T @ x.slopes)
                net.slopes[0, np.arange(weights.shape[1]), self.places[name]] += x.value[:, None]
        return net
