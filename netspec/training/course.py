"""One network's whole course: its stages in order, with each test where it belongs."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from netspec.analysis.series import Series
from netspec.arrays import Array
from netspec.errors import DivergenceError
from netspec.model.network import Connections
from netspec.spec.procedure import START
from netspec.training.criterion import holds_of_means
from netspec.training.engine import Engine
from netspec.training.fingerprint import fingerprint
from netspec.training.health import is_about_training, stuck_layers, unmet_criterion, unmet_test
from netspec.training.plan import Plan, StagePlan
from netspec.training.record import Record
from netspec.training.stage import Trainer
from netspec.training.testing import Tester, timeout_warning
from netspec.training.weights import entering_stage, initial_connections
from netspec.training.work import Work

CHECKPOINT_SECONDS = 3.0
_CHECKPOINT_SHARE = 0.01  # of the time, at most
_SECONDS_TO_SAVE_A_WEIGHT = 2e-8  # a guess, until one checkpoint has been timed


@dataclass(frozen=True)
class Trained:
    """All that a stage yields, for other networks with the same stage to take over."""

    learned: dict[str, Array]
    losses: Array
    series: list[Series]
    warnings: list[str]


@dataclass
class Course:
    plan: Plan
    engine: Engine
    record: Record = field(default_factory=Record)  # a checkpoint, to go on from
    shared: dict[str, Trained] | None = None  # by fingerprint
    on_progress: Callable[[int], None] = lambda updates: None  # told how many are done, over all stages
    on_checkpoint: Callable[[Record], None] = lambda record: None
    group_size: int = 1  # how many networks this process is training, all of which wait for each checkpoint
    _next_checkpoint: float = field(init=False)

    def __post_init__(self) -> None:
        weights = sum(link.shape[0] * link.shape[1] for link in self.plan.network.weighted.values())
        self._put_off_checkpoint(cost=weights * _SECONDS_TO_SAVE_A_WEIGHT)

    def run(self) -> Work[Record]:
        plan, record = self.plan, self.record
        if record.weights:
            connections = Connections(list(record.weights.values())[-1], record.masks)
        else:
            connections = initial_connections(plan.network, plan.seed, self.engine.dtype)
            yield from _close_stage(plan, self.engine, record, START, connections)
        done = 0
        for stage in plan.stages.values():
            if stage.name not in record.weights:
                connections = entering_stage(plan.network, plan.materials, connections, stage.name)
                try:
                    connections = yield from self._train_or_share(stage, connections, done)
                except DivergenceError as error:
                    record.divergence = str(error)
                    break
                yield from _close_stage(plan, self.engine, record, stage.name, connections)
            done += stage.order.updates
        self.on_progress(sum(stage.order.updates for stage in plan.stages.values()))
        return record

    def _train_or_share(self, stage: StagePlan, connections: Connections, done: int) -> Work[Connections]:
        record = self.record
        key = "" if self.shared is None else fingerprint(self.plan, stage, connections)
        if self.shared and key in self.shared and record.trainer is None:
            trained = self.shared[key]
            record.losses[stage.name] = [trained.losses]
            record.add(trained.series)
        else:
            trained = yield from self._train(stage, connections, done)
            if self.shared is not None:
                self.shared[key] = trained
        record.warn(trained.warnings)
        return Connections(connections.weights | trained.learned, connections.masks)

    def _train(self, stage: StagePlan, connections: Connections, done: int) -> Work[Trained]:
        plan, record, number = self.plan, self.record, self.plan.stage_names.index(stage.name)
        trainer = Trainer(stage, connections, plan.seed, self.engine)
        if record.trainer is not None:
            trainer.restore(*record.trainer)
            record.trainer = None
        tests = [test for test in plan.tests if test.stage == stage.name and test.test.runs_during_training]
        testers = [Tester(test, plan.seed, self.engine) for test in tests]
        schedules = {tester: plan.updates_of(tester.plan) for tester in testers}
        stopping = [test for test in tests if test.test.stop_when]
        stride = 1
        while not trainer.is_finished:
            most = int(min([stride, *(_next_due(due, trainer.update) - trainer.update for due in schedules.values())]))
            losses, seconds = yield from trainer.advance(most)
            stride = max(1, min(32 * stride, int(self.engine.traits.seconds_per_run / (seconds + 1e-12))))
            record.losses.setdefault(stage.name, []).append(losses)
            trainer.check(losses)
            yield from self._test_if_due(schedules, trainer, number)
            self.on_progress(done + trainer.update)
            if time.monotonic() > self._next_checkpoint and not trainer.is_finished:
                self._checkpoint(trainer)
        after = trainer.connections()
        unmet = [unmet_criterion(stage)] if stage.stage.stop_below and not trainer.has_stopped_early else []
        unmet += [unmet_test(stage, test) for test in stopping if not trainer.has_stopped_early]
        del trainer, testers, schedules  # their memory, before the look for stuck layers takes its own
        along_the_way = [
            series for (name, _), series in record.whole_series().items() if name in (t.name for t in tests)
        ]
        timeouts = {timeout_warning(test.name, measure) for test in tests for measure in test.instruments}
        stuck = yield from stuck_layers(stage, after, self.engine)
        return Trained(
            {link.name: after.weights[link.name] for link in stage.scope.learning(stage.stage)},
            record.whole_losses()[stage.name],
            [series.take(series.columns["stage"] == number) for series in along_the_way],
            [warning for warning in record.warnings if warning in timeouts] + unmet + stuck,
        )

    def _test_if_due(self, testers: dict[Tester, Array], trainer: Trainer, stage: int) -> Work[None]:
        """Go through the tests twice, since one may end the stage, and they all run at its end."""
        found: dict[Tester, list[Series]] = {}
        for tester in (*testers, *testers):
            test = tester.plan.test
            is_due = trainer.is_finished or _next_due(testers[tester], trainer.update - 1) == trainer.update
            if is_due and tester not in found:
                found[tester] = yield from tester.run(trainer.connections(), stage, trainer.update)
                if test.stop_when and holds_of_means(test.stop_when, found[tester]):
                    trainer.has_stopped_early = True
        for tester in (tester for tester in testers if tester in found):
            self.record.add(found[tester])
            self.record.warn(tester.warnings)

    def _checkpoint(self, trainer: Trainer) -> None:
        began = time.monotonic()
        self.on_checkpoint(replace(self.record, trainer=trainer.save()))
        self._put_off_checkpoint(cost=time.monotonic() - began)

    def _put_off_checkpoint(self, cost: float) -> None:
        self._next_checkpoint = time.monotonic() + max(CHECKPOINT_SECONDS, cost * self.group_size / _CHECKPOINT_SHARE)


def _next_due(schedule: Array, update: int) -> int:
    """Return after how many updates a test next runs. Its schedule ends with the stage."""
    return int(schedule[np.searchsorted(schedule, update, side="right")])


def _close_stage(plan: Plan, engine: Engine, record: Record, stage: str, connections: Connections) -> Work[None]:
    update = len(record.whole_losses().get(stage, ()))
    if stage == START:  # a random code is drawn anew for each network, so the first one's check does not cover it
        record.warn(f'in the code "{name}", some words share a vector.' for name in plan.materials.ambiguous_codes())
    for test in plan.tests:
        if test.stage == stage and not test.test.runs_during_training:
            tester = Tester(test, plan.seed, engine)
            record.add((yield from tester.run(connections, plan.stage_names.index(stage), update)))
            record.warn(tester.warnings)
    record.weights[stage], record.masks = connections.weights, connections.masks


def tested_again(plan: Plan, engine: Engine, trained: Record, states: Mapping[str, Connections]) -> Work[Record]:
    """Return the record that a plan's tests give of a trained network, from its state after each stage."""
    record = replace(trained, series={}, weights={}, warnings=list(filter(is_about_training, trained.warnings)))
    for stage, connections in states.items():
        yield from _close_stage(plan, engine, record, stage, connections)
    return record
