"""One network's stages and tests, bound to their data. Making a plan finds the faults that they would meet."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netspec.analysis.instruments import instrument_for
from netspec.analysis.measures import Instrument
from netspec.analysis.series import Series, item_labels, label_name
from netspec.arrays import Array
from netspec.data.items import Items, Patterns, present
from netspec.data.materials import Materials
from netspec.data.order import Order
from netspec.data.store import Store
from netspec.errors import InputError, unknown
from netspec.formulas.losses import LOSSES
from netspec.graph.checks import checked_network
from netspec.graph.scope import Scope, scope_of
from netspec.graph.wiring import signed_links
from netspec.limits import COMPARED_PATTERNS, MEASURED_VALUES, TRUNCATED_TICKS
from netspec.spec.model import Spec
from netspec.spec.procedure import START, Presentation, Stage, Test
from netspec.spec.tree import place


@dataclass(frozen=True)
class StagePlan:
    name: str
    stage: Stage
    items: Items
    scope: Scope
    order: Order


@dataclass(frozen=True)
class TestPlan:
    """A test as it runs in, or after, one stage."""

    __test__ = False  # not pytest's
    name: str
    stage: str
    test: Test
    items: Items
    scope: Scope
    instruments: dict[str, Instrument]

    @cached_property
    def labels(self) -> dict[str, tuple[dict[str, list[str]], Array]]:
        """Return each measure's labels, and each item's place in them."""
        by_grouping = {measure.average_by: measure for measure in self.test.measures.values()}
        labels = {grouping: item_labels(self.items, measure) for grouping, measure in by_grouping.items()}
        return {name: labels[measure.average_by] for name, measure in self.test.measures.items()}

    def trials(self) -> Iterator[tuple[int, float, int]]:
        """Yield each run through the items: the place of its severity, that severity as a label, and its repeat."""
        severities = self.test.severities
        for number, severity in enumerate(severities or [np.nan]):
            for repeat in range(1, self.test.repeats + 1):
                yield number, severity, repeat


class Plan:
    def __init__(self, spec: Spec, seed: int, store: Store | None = None) -> None:
        self.spec, self.seed = spec, seed
        self.network = checked_network(spec)
        self.materials = Materials(spec, seed, store)
        self.remarks = self.materials.remarks
        self.stage_names = [START, *map(str, spec.stages)]
        self.stages = {str(name): self._stage(str(name), stage) for name, stage in spec.stages.items()}
        self.tests = [
            self._test(str(name), str(stage), run)
            for name, test in spec.tests.items()
            for stage, run in spec.occasions(test).items()
        ]
        for name, test in spec.tests.items():
            longest = max((self.updates_in(stage) for stage in spec.occasions(test)), default=0)
            if test.every and test.every > longest:
                raise InputError(
                    f'test "{name}" would never run along the way: no stage is that long.', test.place("every")
                )
            if max(test.updates, default=0) > longest:
                raise InputError(
                    f'test "{name}": no stage reaches update {max(test.updates):,}.', test.place("updates")
                )

    def updates_in(self, stage: str) -> int:
        return 0 if stage == START else self.stages[stage].order.updates

    def updates_of(self, test: TestPlan) -> Array:
        return test.test.schedule(self.updates_in(test.stage))

    def _bound(self, presentation: Presentation, subject: str) -> tuple[Items, Scope]:
        items = present(self.materials, presentation)
        for layer in presentation.scored_layers:
            kind, _ = self.network.loss(presentation, layer)
            if LOSSES[kind].needs_probabilities:
                _refuse_outside(
                    items.targets[layer], 1, f"{kind} needs targets from 0 to 1. Use `loss: squared_error` for others"
                )
        forced = [(name, items.targets[name]) for name in getattr(presentation, "force", ())]
        for layer, patterns in (*items.inputs.items(), *forced):
            senders = [name for name in self.network.layers if layer in (name, self.network.original(name))]
            if signed := [link for name in senders for link in signed_links(self.network, name)]:
                _refuse_outside(
                    patterns,
                    np.inf,
                    f'by Dale\'s law what the {signed[0].kind} "{signed[0].name}" carries cannot be negative',
                )
        return items, scope_of(self.network, presentation, subject, items.released())

    def _stage(self, name: str, stage: Stage) -> StagePlan:
        items, scope = self._bound(stage, f'stage "{name}"')
        order = Order(name, stage, items.table, self.seed)
        presented = np.repeat(order.presented, items.lengths)
        if not any(items.scored(layer)[presented].any() for layer in stage.targets):
            message = f'stage "{name}" has no scored tick: every target is missing, or `grace` covers all the `ticks`.'
            raise InputError(message, stage.place("grace" if stage.gives("grace") else "targets"))
        if not stage.gives("bptt") and not all(link.is_weighted for link in scope.links):
            raise InputError(
                f'stage "{name}" runs a copy on its unclamped events, so it must give `bptt`.', stage.place()
            )
        if stage.bptt != "full" and stage.bptt < items.lengths.max() - 1:
            TRUNCATED_TICKS.check(stage.bptt, f'stage "{name}"', stage.place("bptt"))
        return StagePlan(name, stage, items, scope, order)

    def _test(self, name: str, stage: str, test: Test) -> TestPlan:
        items, scope = self._bound(test, f'test "{name}"')
        instruments = {
            str(key): instrument_for(measure, test, items, self.materials, f'measure "{name}.{key}"')
            for key, measure in test.measures.items()
        }
        plan = TestPlan(name, stage, test, items, scope, instruments)
        for key, measure in test.measures.items():
            if measure.groups is not None:
                _check_groups(plan.labels[key][0], measure.groups, f'measure "{name}.{key}"')
            MEASURED_VALUES.check(self.values_of(plan, key), f'measure "{name}.{key}"', measure.place())
        return plan

    def values_of(self, plan: TestPlan, key: str) -> int:
        """Return how many values a measure gives over all of a test's runs, at most."""
        test, instrument = plan.test, plan.instruments[key]
        runs = len(self.updates_of(plan)) * max(1, len(test.severities)) * test.repeats
        values = min(len(instrument.windows), len(plan.labels[key][0]["item"]) * int(plan.items.lengths.max()))
        return runs * values * (instrument.quantity.width if instrument.is_per_unit else 1)

    def blank_series(self, test: str, measure: str) -> Series:
        """Return a measure's series with every value 0, for checking the claims about it before training."""
        pieces = []
        for plan in (plan for plan in self.tests if plan.name == test):
            labels, place_of_item = plan.labels[measure]
            item = np.unique(place_of_item[plan.instruments[measure].windows.item])
            update, severity, item = np.meshgrid(
                self.updates_of(plan), plan.test.severities or [np.nan], item, indexing="ij"
            )
            varying = {"update": update.ravel(), "severity": severity.ravel(), "item": item.ravel()}
            fixed = {"stage": self.stage_names.index(plan.stage), "event": 0, "tick": 0, "unit": 0, "repeat": 0}
            pieces.append(Series.of(test, measure, labels, varying | fixed | {"value": np.zeros(item.size)}))
        return Series.joined(pieces)


def _check_groups(labels: dict[str, list[str]], column: str, subject: str) -> None:
    if label_name(column) not in labels:
        raise InputError(f"{subject}: among its items' labels, {unknown('label', column, labels)}", place(column))
    if len(set(labels[label_name(column)])) < 2:
        raise InputError(f'{subject}: all its items are in one group of "{column}".', place(column))
    COMPARED_PATTERNS.check(len(labels["item"]), subject, place(column))


def _refuse_outside(patterns: Patterns, high: float, rule: str) -> None:
    if np.nanmin(patterns.vectors, initial=0) < 0 or np.nanmax(patterns.vectors, initial=0) > high:
        outside = (patterns.vectors < 0) | (patterns.vectors > high)
        vector = int(np.argmax(outside.any(axis=1)))
        message = f'column "{patterns.source.column.name}" gives {patterns.vectors[outside][0]:g}, and {rule}.'
        raise InputError(message, patterns.source.place_of(vector))
