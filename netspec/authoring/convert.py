"""A Mesh script as a spec that behaves the same. Mesh's defaults are written out, as several differ from ours."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from netspec.authoring.mesh_script import Script, Training
from netspec.authoring.new import write_spec
from netspec.data.mesh_files import read_blocks
from netspec.errors import Fault, InputError, Position
from netspec.files import user_path
from netspec.model.network import BIAS
from netspec.spec.loading import read_origin, resolve
from netspec.spec.network import projection_name
from netspec.spec.writing import as_yaml
from netspec.training.checking import checked_plan


def convert(source: Path, out: Path) -> list[Fault]:
    """Write the spec, and return what could not be carried over exactly."""
    converter = _Converter(Script.read(user_path(source)))
    try:
        checked_plan(resolve(read_origin(converter.document(str))), seed=0)
    except InputError as error:
        fault = error.faults[0]
        raise InputError(fault.message, fault.at if fault.at and fault.at.line else Position(str(source))) from None
    document = converter.document(lambda path: Path(os.path.relpath(path, user_path(out).parent)).as_posix())
    notes = "".join(f"# Note: {note.message}\n" for note in converter.notes)
    write_spec(out, notes + as_yaml(document))
    return list(converter.notes)


class _Converter:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.notes: dict[Fault, None] = {}
        self.tables = {name: script.table(name) for name in script.sets}
        self.trainings = script.trainings or self._left_to_the_prompt()
        self.loaded = {
            (BIAS if source in script.bias_groups else source, target): path
            for path, at in script.weights
            for source, target in read_blocks(path, at)
        }
        self.frozen_throughout = frozenset.intersection(
            *[t.frozen for t in self.trainings] or [frozenset(script.frozen)]
        )

    def _left_to_the_prompt(self) -> list[Training]:
        """Most scripts set everything up, and leave `train` to be typed. One that loads weights is trained already."""
        script, at = self.script, Position(str(self.script.path))
        targets = self.tables[script.active_set].columns["target"].cells if script.active_set else []
        if script.weights or not any(isinstance(event, list) for events in targets for event in events):
            reason = "it loads weights" if script.weights else "it has no set with targets"
            self.notes[Fault(f"the script never says `train` and {reason}, so the spec does not train.", at)] = None
            return []
        self.notes[Fault("the script never says `train`. The stage does what typing that would.", at)] = None
        return [script.training(at)]

    def document(self, file_name: Callable[[Path], str]) -> dict[str, Any]:
        script = self.script
        names = [f"train_{number}" for number in range(1, len(self.trainings) + 1)]
        trainings = dict(zip(["train"] if len(names) == 1 else names, self.trainings, strict=True))
        document = {
            "netspec": 1,
            "name": script.name or script.path.stem,
            "description": f"Converted from the Mesh script {script.path.name}.",
            "defaults": {"projection": {"init": script.drawn or script.randomisation()}},
            "layers": {name: self._layer(name, file_name) for name in script.groups},
            "projections": {
                projection_name(*link): kind if kind == "copy" else self._weights(link, file_name) or kind
                for link, kind in script.links.items()
                if link[0] != BIAS
            },
            "data": {name: {"file": file_name(path)} for name, path in script.sets.items()},
            "stages": {name: self._stage(training) for name, training in trainings.items()},
            "tests": {name: self._test(name) for name in script.sets},
        }
        return {key: section for key, section in document.items() if section}

    def _layer(self, name: str, file_name: Callable[[Path], str]) -> dict[str, Any]:
        script, group = self.script, self.script.groups[name]
        incoming = {source: kind for (source, target), kind in script.links.items() if target == name}
        layer: dict[str, Any] = {"size": group.size}
        if "copy" in incoming.values() or name in incoming:
            layer["initial"] = script.settings["InitContextUnits"]
        if "full" in incoming.values():
            layer["activation"] = group.activation
            if group.activation == "logistic":
                layer["flat_spot"] = script.settings["LogisticFSC"] if group.flat_spot is None else group.flat_spot
            layer["bias"] = BIAS in incoming and (self._weights((BIAS, name), file_name) or True)
        return layer

    def _weights(self, link: tuple[str, str], file_name: Callable[[Path], str]) -> dict[str, Any]:
        weights: dict[str, Any] = {"init": {"file": file_name(self.loaded[link])}} if link in self.loaded else {}
        if self.script.weights and not weights:
            message = f'the loaded weights lack "{projection_name(*link)}", which stays random.'
            self.notes[Fault(message, self.script.weights[-1][1])] = None
        return (
            weights
            | ({"frozen": True} if link in self.frozen_throughout else {})
            | ({"delay": 1} if link[0] == link[1] else {})
        )

    def _presentation(self, training: Training, table: str) -> dict[str, Any]:
        output, settings = self.script.ends["OutputGroup"], training.settings
        radii = {"zero_error_radius": settings["ZeroErrorRadius"], "target_radius": settings["TargetRadius"]}
        return {
            "data": table,
            "inputs": {self.script.ends["InputGroup"]: "input"},
            "targets": {output: "target"},
            "loss": self.script.groups[output].loss,
            **{key: radius for key, radius in radii.items() if radius},
            **({} if training.resets else {"reset": False}),
        }

    def _stage(self, training: Training) -> dict[str, Any]:
        settings, table, kind = training.settings, self.tables[training.set_name], self.script.kind
        batch = settings["BatchSize"] or len(table)
        stage = self._presentation(training, training.set_name) | {
            "updates": settings["MaxEpochs"],
            "batch": "all" if batch == len(table) else batch,
            "order": training.words["TrainingOrder"],
            "optimizer": self._optimizer(training),
        }
        if kind != "ffn":
            stage["bptt"] = settings["BackTicks"] if kind == "rnn" else 0
        if kind == "rnn":
            message = f"every event's error travels {stage['bptt']} tick(s) back; Mesh's rnn may differ."
            self.notes[Fault(message, training.at)] = None
        if frozen := sorted(training.frozen - self.frozen_throughout):
            stage["freeze"] = [projection_name(*link) for link in frozen]
        if threshold := settings["ErrorThreshold"]:
            if all(len(events) == 1 for events in table.columns["input"].cells):
                stage["stop_below"] = round(threshold * len(table), 12)
                if batch % len(table):
                    message = "`stop_below` judges the error of a whole pass, where ErrorThreshold judges one batch's."
                    self.notes[Fault(message, training.at)] = None
            else:
                message = (
                    "unlike in Mesh, training makes all its updates: ErrorThreshold judges each item's last event, "
                    "and `stop_below` would judge all its events."
                )
                self.notes[Fault(message, training.at)] = None
        return stage

    def _optimizer(self, training: Training) -> dict[str, Any]:
        kind, settings = training.words["UpdateAlgorithm"], training.settings
        if "rprop" in kind:
            etas = {"eta_plus": settings["RpropEtaPlus"], "eta_minus": settings["RpropEtaMinus"]}
            return {"kind": "rprop", "variant": kind, "rate": settings["RpropInitUpdate"], **etas}
        optimizer: dict[str, Any] = {"kind": kind, "rate": settings["LearningRate"]}
        optimizer |= {} if kind == "quickprop" else {"momentum": settings["Momentum"]}
        optimizer |= {"weight_decay": settings["WeightDecay"]} if settings["WeightDecay"] else {}
        optimizer |= {"count_frozen": True} if kind == "bounded" else {}
        if kind == "delta_bar_delta":
            optimizer |= {
                "rate_increment": settings["DBDRateIncrement"],
                "rate_decrement": settings["DBDRateDecrement"],
            }
        elif every := int((settings["LRScaleAfter"] or 0) * (settings["MaxEpochs"] or 0)):
            optimizer["schedule"] = {"every": every, "factor": settings["LRScaleFactor"]}
        return optimizer

    def _test(self, table: str) -> dict[str, Any]:
        output = self.script.ends["OutputGroup"]
        test = self._presentation(self.script.training(Position("")), table)
        measures = {
            "error": {"kind": "error", "layer": output, "at": "last"},
            "output": {"kind": "activation", "layer": output},
        }
        if not any(isinstance(events[-1], list) for events in self.tables[table].columns["target"].cells):
            del measures["error"], test["targets"], test["loss"]
        return test | {"measures": measures}
