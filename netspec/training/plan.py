"""One network's stages and tests, bound to their data. Making a plan finds the faults that they would meet."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netspec.analysis.instruments import instrument_for
from netspec.analysis.measures import Instrument
from netspec.analysis.series import Series, item_labels, label_name
from netspec.arrays import Array
from netspec.data.bindings import Sequences
from netspec.data.cache import Cache
from netspec.data.items import INPUTS, TARGETS, TableItems
from netspec.data.materials import Materials
from netspec.data.order import Order
from netspec.errors import InputError, unknown
from netspec.formulas.losses import LOSSES
from netspec.formulas.measures import RSA
from netspec.graph.checks import checked_network
from netspec.graph.learning_checks import copy_without_bptt
from netspec.graph.scope import Scope
from netspec.graph.wiring import signed_links
from netspec.limits import COMPARED_PATTERNS, MEASURED_VALUES, TRUNCATED_TICKS
from netspec.model.procedure import Procedure
from netspec.spec.model import Spec
from netspec.spec.procedure import START, Damage, Presentation, Stage, Test
from netspec.spec.tree import place
from netspec.training.building import Bound, bound_to_data, gates_of, learning_of, procedure_of
from netspec.training.weights import numbered_lesion


@dataclass(frozen=True)
class StagePlan:
    name: str
    stage: Stage
    items: TableItems  # of its first phase, if it has several
    scope: Scope
    order: Order
    procedure: Procedure


@dataclass(frozen=True)
class TestPlan:
    """A test as it runs in, or after, one stage."""

    __test__ = False  # not pytest's
    name: str
    stage: str
    test: Test
    items: TableItems
    scope: Scope
    instruments: dict[str, Instrument]
    procedure: Procedure
    lesion: dict[str, Damage]  # with units by their numbers

    @cached_property
    def labels(self) -> dict[str, tuple[dict[str, list[str]], Array]]:
        """Return the labels of each measure's items, and each item's place in them. Measures share them if they can."""
        kinds = {name: (id(one.items), one.measure.average_by) for name, one in self.instruments.items()}
        examples = {kinds[name]: one for name, one in self.instruments.items()}
        labels = {kind: item_labels(one.items, one.measure.average_by) for kind, one in examples.items()}
        return {name: labels[kind] for name, kind in kinds.items()}

    @cached_property
    def empty_series(self) -> dict[str, Series]:
        return {
            name: Series(
                self.name, name, {"item": [""]} if one.reference else self.labels[name][0], {}, one.value_labels
            )
            for name, one in self.instruments.items()
        }

    @property
    def is_repeated(self) -> bool:
        return bool(self.test.lesion) or self.test.repeats > 1

    def trials(self) -> Iterator[tuple[int, float, int]]:
        """Yield each run through the items: the place of its severity, that severity as a label, and its repeat."""
        severities = self.test.severities
        for number, severity in enumerate(severities or [np.nan]):
            for repeat in range(1, self.test.repeats + 1):
                yield number, severity, repeat


class Plan:
    def __init__(self, spec: Spec, seed: int, cache: Cache | None = None) -> None:
        self.spec, self.seed = spec, seed
        self.network = checked_network(spec)
        self.materials = Materials(spec, seed, cache)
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

    def _bound(self, presentation: Presentation, subject: str) -> Bound:
        bound = bound_to_data(self.network, self.materials, presentation, subject)
        for one in filter(None, (presentation, presentation.lesson)):
            for items in (*bound.stretches, *([bound.queries.rows] if bound.queries else [])):
                self._check_values(items, one)
        numbered_lesion(presentation.lesion, self.materials)
        return bound

    def _check_values(self, items: TableItems, presentation: Presentation) -> None:
        for layer in (layer for layer in presentation.scored_layers if layer in items.targets):
            kind, _ = self.network.loss(presentation, layer)
            if LOSSES[kind].needs_probabilities:
                rule = f"{kind} needs targets from 0 to 1. Use `loss: squared_error` for others"
                _refuse_outside(items.sources[TARGETS, layer], 1, rule)
        for (role, layer), given in items.sources.items():
            senders = [name for name in self.network.layers if layer in (name, self.network.original(name))]
            signed = [link for name in senders for link in signed_links(self.network, name)]
            if signed and (role == INPUTS or layer in presentation.force):
                rule = f'by Dale\'s law what the {signed[0].kind} "{signed[0].name}" carries cannot be negative'
                _refuse_outside(given, np.inf, rule)

    def _stage(self, name: str, stage: Stage) -> StagePlan:
        bound = self._bound(stage, f'stage "{name}"')
        order = Order(name, stage, bound.stretches[0], self.seed)
        _check_lesson(bound, stage, order.presented, f'stage "{name}"')
        procedure = procedure_of(bound, self.materials, learning_of(bound, stage, order.updates, order.counts))
        return StagePlan(name, stage, bound.stretches[0], bound.scope, order, procedure)

    def _test(self, name: str, stage: str, test: Test) -> TestPlan:
        bound, learning = self._bound(test, f'test "{name}"'), None
        items, scope = bound.stretches[0], bound.scope
        if test.learn and test.lesson:
            gates = gates_of(test.learn, items.table, self.remarks)
            _check_lesson(bound, test.lesson, gates.teaches, f'test "{name}"')
            learning = learning_of(bound, test.lesson, self.updates_in(test.learn.like), gates=gates)
        instruments = {}
        for key, measure in test.measures.items():
            seen = bound.queries.asked if bound.queries and scope.asks(measure) else items
            instruments[str(key)] = instrument_for(measure, test, seen, self.materials, f'measure "{name}.{key}"')
        plan = TestPlan(
            name,
            stage,
            test,
            items,
            scope,
            instruments,
            procedure_of(bound, self.materials, learning),
            numbered_lesion(test.lesion, self.materials),
        )
        for key, measure in test.measures.items():
            subject, labels = f'measure "{name}.{key}"', plan.labels[key][0]
            if measure.groups is not None:
                _check_groups(labels, measure.groups, subject)
            if measure.kind == RSA:
                COMPARED_PATTERNS.check(len(labels["item"]), subject, measure.place())
                if len(labels["item"]) < 3:
                    raise InputError(
                        f"{subject} needs at least three items, to have distances to correlate.", measure.place()
                    )
            MEASURED_VALUES.check(self.values_of(plan, key), subject, measure.place())
        return plan

    def values_of(self, plan: TestPlan, key: str) -> int:
        """Return how many values a measure gives over all of a test's runs, at most."""
        test, instrument = plan.test, plan.instruments[key]
        runs = len(self.updates_of(plan)) * max(1, len(test.severities)) * test.repeats
        values = min(len(instrument.windows), len(plan.labels[key][0]["item"]) * int(plan.items.lengths.max()))
        return runs * values * (instrument.quantity.width if instrument.is_per_unit else 1)


def _check_lesson(bound: Bound, stage: Stage, presented: Array, subject: str) -> None:
    items = bound.items
    scored = [items.scored(layer) for layer in stage.targets]
    if bound.queries and any(bound.queries.rows.targeted(layer).any() for layer in bound.queries.rows.targets):
        scored.append(items.past_grace())
    if stage.all_targets and not any(moments[np.repeat(presented, items.lengths)].any() for moments in scored):
        message = f"{subject} has no scored tick: every target is missing, or `grace` covers all the `ticks`."
        raise InputError(message, stage.place("grace" if stage.gives("grace") else "targets"))
    if copy_without_bptt(bound.scope, stage):
        raise InputError(f"{subject} runs a copy on its unclamped events, so it must give `bptt`.", stage.place())
    if stage.bptt != "full" and stage.bptt < items.lengths.max() - 1:
        TRUNCATED_TICKS.check(stage.bptt, subject, stage.place("bptt"))


def _check_groups(labels: dict[str, list[str]], column: str, subject: str) -> None:
    if label_name(column) not in labels:
        raise InputError(f"{subject}: among its items' labels, {unknown('label', column, labels)}", place(column))
    if len(set(labels[label_name(column)])) < 2:
        raise InputError(f'{subject}: all its items are in one group of "{column}".', place(column))
    COMPARED_PATTERNS.check(len(labels["item"]), subject, place(column))


def _refuse_outside(patterns: Sequences, high: float, rule: str) -> None:
    if np.nanmin(patterns.vectors, initial=0) < 0 or np.nanmax(patterns.vectors, initial=0) > high:
        outside = (patterns.vectors < 0) | (patterns.vectors > high)
        vector = int(np.argmax(outside.any(axis=1)))
        message = f'column "{patterns.column.name}" gives {patterns.vectors[outside][0]:g}, and {rule}.'
        raise InputError(message, patterns.place_of(vector))
