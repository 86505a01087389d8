"""One trained network from a study, for looking inside and presenting new items to."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import networkx as nx

from netspec.arrays import Array
from netspec.data.items import present
from netspec.data.materials import Materials
from netspec.data.phases import presentations_by_phase
from netspec.errors import InputError, Position, listing, unknown
from netspec.graph.network import Network
from netspec.graph.scope import widest_scope
from netspec.model.network import Connections
from netspec.model.procedure import Procedure
from netspec.spec.data import TableSpec
from netspec.spec.model import Spec
from netspec.spec.procedure import START, Presentation
from netspec.spec.tree import composed_tree, from_python
from netspec.spec.validation import validate
from netspec.study.folder import Condition, RunFolder
from netspec.training.activations import activations
from netspec.training.building import network_model
from netspec.training.engine import Engine
from netspec.training.weights import entering_stage, initial_connections
from netspec.training.work import alone

_PRESENTED = "the item given"


class Matrices(Mapping[str, Array]):
    """Arrays by name. A notebook shows them as heat maps."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = dict(arrays)

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        return "\n".join(
            f"{name}: {len(a)} x {a.shape[1]}, from {a.min():.3g} to {a.max():.3g}" for name, a in self.items()
        )

    def _repr_svg_(self) -> str:
        from netspec.report.inside import heat_maps
        from netspec.report.style import house_style, saved

        with house_style():
            return saved(heat_maps(self), ("svg",))["svg"].decode()


class TrainedNetwork:
    """A network as it was after one stage. A notebook shows its architecture."""

    def __init__(self, folder: RunFolder, condition: Condition, seed: int, after: str | None = None) -> None:
        self._folder, self._condition = folder, condition
        self.spec: Spec = folder.spec(condition)
        self.seed = seed
        self._stages = [START, *map(str, self.spec.stages)]
        self.after: str = after or self._stages[-1]
        if self.after not in self._stages:
            raise InputError(unknown("stage", self.after, self._stages))
        self._network = Network(self.spec)
        self._engine = Engine(dtype=folder.manifest.dtype)

    @property
    def graph(self) -> nx.DiGraph:
        return self._network.graph

    @cached_property
    def connections(self) -> Connections:
        """The saved weights, with the patterns and lesions that the seed gives again."""
        self._folder.check_unreplaced()
        if any(link.weights.init.file for link in self._network.weighted.values()):
            self._folder.check_inputs()
        connections = initial_connections(self._network, self.seed, self._engine.dtype)
        materials = Materials(self.spec, self.seed, self._folder.cache)
        for name in self._stages[1 : self._stages.index(self.after) + 1]:
            connections = entering_stage(self._network, materials, connections, name)
        if self.after == START != self._stages[-1]:
            return connections
        saved = self._folder.weights(self._condition, self.seed, None if self.after == self._stages[-1] else self.after)
        return Connections(saved, connections.masks)

    @property
    def weights(self) -> Matrices:
        """Each projection's weights, as [from, to]."""
        return Matrices(self.connections.weights)

    def present(self, item: Any = None, /, *, like: str | None = None, **columns: Any) -> Matrices:
        """Run one new item, and return every layer's activations as [tick, unit].

        Give the item's cells by column or, if the inputs read one column, that cell alone. It is presented `like` a
        stage or a test; by default, like the stage that the network has just been through.
        """
        presentation = self._presentation(like)
        if item is not None:
            read = {name for binding in presentation.inputs_by_phase[0].values() for name in binding.column_names}
            if len(read) != 1:
                raise InputError(f"the inputs read the columns {listing(sorted(read))}. Give each by its name.")
            columns[read.pop()] = item
        table = validate(TableSpec, composed_tree(from_python({"rows": [columns]}, Position("present()"))))
        spec = self.spec.model_copy(update={"data": self.spec.data | {_PRESENTED: table}})
        return self._run(spec, presentation.model_copy(update={"data": _PRESENTED}), most_ticks=0)

    def first_items(self, most_ticks: int) -> tuple[str, Matrices]:
        """Return a table's name, and the activations on its first items."""
        presentation = self._presentation(None)
        return presentation.data, self._run(self.spec, presentation, most_ticks)

    def _presentation(self, like: str | None) -> Presentation:
        tests = {name: next(reversed(self.spec.occasions(test).values())) for name, test in self.spec.tests.items()}
        presentations: dict[str, Presentation] = {**self.spec.stages, **tests}
        name = like or (self.after if self.after != START else next(iter(presentations), ""))
        if name not in presentations:
            raise InputError(unknown("stage or test", name, presentations))
        return presentations[name] if like else self.spec.stages.get(name, presentations[name])

    def _run(self, spec: Spec, presentation: Presentation, most_ticks: int) -> Matrices:
        first, materials = presentations_by_phase(presentation)[0], Materials(spec, self.seed, self._folder.cache)
        shown = Presentation.model_construct(data=first.data, inputs=first.inputs, ticks=first.ticks, reset=first.reset)
        items = present(materials, shown)
        network = network_model(widest_scope(self._network, shown, items.released()), shown, materials)
        count = max(1, int((items.first_moment[1:] <= most_ticks).sum()))
        procedure = Procedure(network, items, reset=shown.reset)
        by_layer = alone(activations(procedure, range(count), self.connections, self._engine))[1]
        return Matrices({str(name): by_layer[name] for name in spec.layers if name in by_layer})

    def __repr__(self) -> str:
        return f"<TrainedNetwork {self.spec.name}, {self._condition.title}, seed {self.seed}, after {self.after}>"

    def _repr_svg_(self) -> str:
        from netspec.report.architecture import architecture_drawing
        from netspec.report.style import house_style, saved

        with house_style():
            return saved(architecture_drawing(self.spec, self._network).figure, ("svg",))["svg"].decode()
