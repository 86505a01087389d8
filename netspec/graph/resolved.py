"""A spec as plain values, with the defaults that depend on the graph written out too."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from netspec.files import without_home
from netspec.formulas.local_rules import BACKPROPAGATION
from netspec.graph.network import Network
from netspec.spec.merging import COMPUTED_LAYER_FIELDS
from netspec.spec.model import Spec
from netspec.spec.network import Layer
from netspec.spec.procedure import INHERITED, Learn, Presentation, Stage, Test
from netspec.spec.tree import Map
from netspec.spec.writing import written

_NOTHING_TO_LEARN_BY = {"rule": BACKPROPAGATION, "phases": {}, "force": [], "penalties": {}, "freeze": []}


def resolved_document(spec: Spec, network: Network, file_name: Callable[[Path], str] = str) -> dict[str, Any]:
    """`file_name` says how to write each file but those of people's data, which stay where they are."""
    of_people = {name: spec.data[name] for name in spec.tables_of_people}
    document = written(spec.model_copy(update={"data": spec.data | dict.fromkeys(of_people)}), file_name)
    for name, table in of_people.items():
        document["data"][name] = written(table, without_home)
    # The library's units are written out, so that a run folder keeps the equations that made it.
    named = {str(layer.unit): spec.unit_of(name) for name, layer in spec.layers.items() if isinstance(layer.unit, str)}
    if units := spec.units | named:
        document["units"] = written(units, file_name)
    document.setdefault("projections", {})  # equations alone can make a model
    document = {key: document[key] for key in Spec.keys(Map()) if key in document}
    for name, layer in document["layers"].items():
        layer |= {"initial": network.initial(name), "level": network.level(name)}
        layer.setdefault("bias", False)
        if network.role(name) != "computed":
            for key in COMPUTED_LAYER_FIELDS:
                layer.pop(key, None)
        elif network.layers[name].integrates_input:
            layer["initial_net"] = network.initial_net(name)
    for name, stage in spec.stages.items():
        document["stages"][name]["loss"] = _losses(network, stage)
    for name, test in spec.tests.items():
        (stage_name, run), *others = spec.occasions(test).items()
        if others:  # it takes different settings from each stage, so they cannot be written once
            kept = document["tests"][name].items()
            document["tests"][name] = {key: value for key, value in kept if key not in INHERITED or test.gives(key)}
        else:
            document["tests"][name] = written(run, file_name) | {
                "after": str(stage_name),
                "loss": _losses(network, run),
            }
        document["tests"][name].setdefault("inputs", {})
        if test.queries and not test.learn:
            document["tests"][name]["queries"].pop("feedback", None)
        if test.lesson:  # even what is empty, or it would be taken from the stage again
            learn = _NOTHING_TO_LEARN_BY | document["tests"][name]["learn"] | {"loss": _losses(network, test.lesson)}
            document["tests"][name]["learn"] = {key: learn[key] for key in Learn.keys(Map()) if key in learn}
    for stage_document in document.get("stages", {}).values():
        stage_document.setdefault("inputs", {})
    for section, model in (("layers", Layer), ("stages", Stage), ("tests", Test)):  # so that it resolves to itself
        for name, fields in document.get(section, {}).items():
            document[section][name] = {key: fields[key] for key in model.keys(Map()) if key in fields}
    return document


def _losses(network: Network, presentation: Presentation) -> dict[str, Any]:
    return {
        str(layer): dict(zip(("kind", "scale"), network.loss(presentation, layer), strict=True))
        for layer in presentation.all_targets
    }
