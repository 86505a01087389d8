"""What a Mesh script builds and does, found by following its commands."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from netspec.data.mesh_files import as_name, mesh_lines, read_set
from netspec.data.table import Table
from netspec.errors import InputError, Position, unknown
from netspec.words import NUMBER

NUMERIC_SETTINGS: dict[str, float | None] = {
    "LearningRate": 0.05, "Momentum": 0.4, "WeightDecay": 0, "MaxEpochs": 1000, "BatchSize": None,
    "ErrorThreshold": 0.05, "ZeroErrorRadius": 0, "TargetRadius": 0, "BackTicks": 0,
    "LRScaleFactor": 0, "LRScaleAfter": 0, "RandomMin": -1, "RandomMax": 1, "RandomMu": 0, "RandomSigma": 0.5,
    "LogisticFSC": 0.1, "InitContextUnits": 0.5, "RpropInitUpdate": 0.0125, "RpropEtaPlus": 1.2, "RpropEtaMinus": 0.5,
    "DBDRateIncrement": 0.1, "DBDRateDecrement": 0.9,
}  # fmt: skip
_RPROPS = ("rprop+", "rprop-", "irprop+", "irprop-")
# Mesh's words for a setting, each with ours. The first is Mesh's default.
WORD_SETTINGS = {
    "UpdateAlgorithm": {
        "steepest": "momentum",
        "gradient": "momentum",
        "bounded": "bounded",
        "qprop": "quickprop",
        "dbd": "delta_bar_delta",
    }
    | dict(zip(_RPROPS, _RPROPS, strict=True)),
    "TrainingOrder": {"ordered": "ordered", "permuted": "permuted", "randomized": "sampled"},
    "RandomAlgorithm": {"range": "uniform", "gaussian": "normal"},
    "LearningAlgorithm": {"bp": "", "bptt": ""},  # the network's type decides
}
_ACTIVATIONS = {"binary_sigmoid": "logistic", "bipolar_sigmoid": "bipolar"} | {
    name: name for name in ("logistic", "tanh", "linear", "softmax", "softplus", "relu")
}
_LOSSES = {
    "sum_of_squares": "squared_error",
    "sum_squares": "squared_error",
    "cross_entropy": "cross_entropy",
    "divergence": "divergence",
}
_DISPLAY_SETTINGS = ("ReportAfter", "RandomSeed", "ColorScheme", "PrettyPrinting")
_DISPLAY_COMMANDS = (
    "togglePrettyPrinting", "toggleMultithreading", "inspect", "groups", "projections", "sets", "items", "networks",
    "showVector", "showMatrix", "showItem", "weightStats", "testItem", "testVerbose", "similarityMatrix",
    "similarityStats", "confusionMatrix", "confusionStats", "saveWeights", "recordUnits", "help", "quit", "exit",
)  # fmt: skip


@dataclass
class Group:
    size: int
    activation: str = "linear"
    loss: str = "squared_error"
    flat_spot: float | None = None


@dataclass(frozen=True)
class Training:
    at: Position
    set_name: str
    settings: dict[str, float | None]
    words: dict[str, str]
    frozen: frozenset[tuple[str, str]]
    resets: bool


@dataclass
class Script:
    path: Path
    name: str = ""
    kind: str = ""
    groups: dict[str, Group] = field(default_factory=dict)
    bias_groups: set[str] = field(default_factory=set)
    links: dict[tuple[str, str], str] = field(default_factory=dict)  # full or copy; a bias's source is "bias"
    frozen: set[tuple[str, str]] = field(default_factory=set)
    ends: dict[str, str] = field(default_factory=dict)  # InputGroup and OutputGroup
    sets: dict[str, Path] = field(default_factory=dict)
    active_set: str = ""
    settings: dict[str, float | None] = field(default_factory=lambda: dict(NUMERIC_SETTINGS))
    words: dict[str, str] = field(
        default_factory=lambda: {key: next(iter(v.values())) for key, v in WORD_SETTINGS.items()}
    )
    weights: list[tuple[Path, Position]] = field(default_factory=list)
    trainings: list[Training] = field(default_factory=list)
    resets: bool = True
    drawn: dict[str, list[float | None]] | None = None  # how the weights were last randomised, as an `init`
    _tables: dict[Path, Table] = field(default_factory=dict)

    @staticmethod
    def read(path: Path) -> "Script":
        script = Script(path)
        for at, line in mesh_lines(path, None):
            try:
                script._follow(line.split(), at)
            except InputError as error:
                raise InputError(error.faults[0].message, error.faults[0].at or at) from None
        if missing := [key for key in ("InputGroup", "OutputGroup") if key not in script.ends]:
            raise InputError(f"the script never says `set {missing[0]}`.", Position(str(path), 1))
        return script

    def table(self, name: str) -> Table:
        path = self.sets[name]
        if path not in self._tables:
            self._tables[path] = read_set(name, path, None, lambda _: None)
        return self._tables[path]

    def randomisation(self) -> dict[str, list[float | None]]:
        kind = self.words["RandomAlgorithm"]
        keys = ("RandomMu", "RandomSigma") if kind == "normal" else ("RandomMin", "RandomMax")
        return {kind: [self.settings[key] for key in keys]}

    def training(self, at: Position) -> Training:
        return Training(at, self.active_set, dict(self.settings), dict(self.words), frozenset(self.frozen), self.resets)

    def _follow(self, words: list[str], at: Position) -> None:
        match words:
            case [command, *_] if command in _DISPLAY_COMMANDS or command == "test":
                pass
            case ["set", setting, *_] if setting in _DISPLAY_SETTINGS:
                pass
            case ["loadSet" | "loadLegacySet", name, *file] if file:
                self.active_set = as_name(name)
                self.sets[self.active_set] = self.path.parent / " ".join(file)
                self.table(self.active_set)  # so that a missing file is told with this line
            case ["changeSet", name]:
                self.active_set = _known("set", as_name(name), self.sets)
            case ["freezeProjection" | "unfreezeProjection" as command, source, target]:
                link = self._link(source, target)
                _known("projection", " -> ".join(link), [" -> ".join(known) for known in self.links])
                (self.frozen.add if command == "freezeProjection" else self.frozen.discard)(link)
            case ["toggleResetContexts"]:
                self.resets = not self.resets
            case ["set", setting, value] if setting in NUMERIC_SETTINGS and setting not in (
                "LogisticFSC",
                "InitContextUnits",
            ):
                self.settings[setting] = _number(value)
            case ["set", setting, value] if setting in WORD_SETTINGS:
                self.words[setting] = WORD_SETTINGS[setting][
                    _known(f"{setting} that netspec has", value, WORD_SETTINGS[setting])
                ]
            case ["train"]:
                _known("set", self.active_set, self.sets)
                self.trainings.append(self.training(at))
            case _ if self.trainings:
                raise InputError(
                    f'"{" ".join(words)}" after `train` has no counterpart in a spec. Convert the script up to here.'
                )
            case _:
                self._build(words, at)

    def _build(self, words: list[str], at: Position) -> None:
        match words:
            case ["createNetwork", name, "ffn" | "srn" | "rnn" as kind] if not self.kind:
                self.name, self.kind = as_name(name), kind
            case _ if not self.kind:
                raise InputError(
                    "expected `createNetwork NAME ffn|srn|rnn`. Only Mesh scripts convert; data files go under `data`."
                )
            case ["createGroup", name, size] if size.isdigit():
                self.groups[as_name(name)] = Group(int(size))
            case ["createBiasGroup", name]:
                self.bias_groups.add(as_name(name))
            case ["attachBias", name]:
                self.bias_groups.add(as_name(f"{name}_bias"))
                self.links[self._link(f"{name}_bias", name)] = "full"
            case ["createProjection" | "createElmanProjection" as command, source, target]:
                if self._link(source, target) in self.links:
                    raise InputError(f'"{target}" has this projection, or a bias, already.')
                self.links[self._link(source, target)] = "full" if command == "createProjection" else "copy"
            case ["set", "InputGroup" | "OutputGroup" as end, name]:
                self.ends[end] = _known("group", as_name(name), self.groups)
            case ["set", "ActFunc", name, function]:
                self._group(name).activation = _ACTIVATIONS[_known("activation that converts", function, _ACTIVATIONS)]
            case ["set", "ErrFunc", name, function]:
                self._group(name).loss = _LOSSES[_known("error function", function, _LOSSES)]
            case ["set", "LogisticFSC", name, value]:
                self._group(name).flat_spot = _number(value)
            case ["set", "LogisticFSC" | "InitContextUnits" as setting, value]:
                self.settings[setting] = _number(value)
            case ["init" | "reset" as command]:
                self.weights.clear()
                self.drawn = self.randomisation()
                if command == "init" and not self.settings["BatchSize"] and self.active_set:
                    self.settings["BatchSize"] = len(self.table(self.active_set))  # and so it stays, for any set
            case ["loadWeights", *file] if file:
                self.weights.append((self.path.parent / " ".join(file), at))
            case _:
                raise InputError(f'"{" ".join(words)}" may change the model, and netspec cannot convert it.')

    def _group(self, name: str) -> Group:
        return self.groups[_known("group", as_name(name), self.groups)]

    def _link(self, source: str, target: str) -> tuple[str, str]:
        sender = "bias" if as_name(source) in self.bias_groups else _known("group", as_name(source), self.groups)
        return sender, _known("group", as_name(target), self.groups)


def _known(kind: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        raise InputError(unknown(kind, name, known))
    return name


def _number(text: str) -> float:
    if not NUMBER.fullmatch(text):
        raise InputError(f'expected a number, not "{text}".')
    return int(float(text)) if float(text).is_integer() else float(text)
