"""The unit of work in a study: the networks of one seed that begin with the same stage."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from netspec.errors import shown
from netspec.study.folder import RESULTS, Condition, RunFolder
from netspec.training.course import Course, Trained
from netspec.training.engine import Engine
from netspec.training.plan import Plan

_STAGES_KEPT = 8  # so that a long sweep's memory stays flat


@dataclass(frozen=True)
class Job:
    seed: int
    conditions: tuple[Condition, ...]

    @property
    def updates(self) -> int:
        return sum(condition.updates for condition in self.conditions)


def jobs_left(folder: RunFolder, seeds: Sequence[int], workers: int) -> list[Job]:
    """Return the unfinished networks as jobs. A family is divided only if a worker would otherwise stand idle."""
    families: dict[tuple[int, str], list[Condition]] = {}
    for seed in seeds:
        for condition in folder.manifest.conditions:
            if folder.is_finished(condition, seed) and (broken := folder.broken_weights(condition, seed)):
                logging.getLogger("netspec").warning('"%s" is missing or damaged, so it is made again.', shown(broken))
                folder.remove(folder.network_file(condition, seed, RESULTS))
            if not folder.is_finished(condition, seed):
                families.setdefault((seed, condition.family), []).append(condition)
    pieces = math.ceil(workers / max(1, len(families)))
    return [
        Job(seed, tuple(family[start::pieces]))
        for (seed, _), family in families.items()
        for start in range(min(pieces, len(family)))
    ]


def do_job(folder: RunFolder, job: Job, on_progress: Callable[[int], None]) -> None:
    engine = Engine.chosen(folder.manifest.backend, folder.manifest.dtype)
    shared: dict[str, Trained] | None = {} if len(job.conditions) > 1 else None
    before = 0
    for condition in job.conditions:
        plan = Plan(folder.spec(condition), job.seed, folder.store)
        report, save = counting_from(before, on_progress), partial(folder.save_checkpoint, condition, job.seed)
        course = Course(plan, engine, folder.checkpoint(condition, job.seed), shared, report, save)
        folder.save_results(condition, job.seed, course.run())
        before += condition.updates
        if shared is not None:
            for key in list(shared)[_STAGES_KEPT:-_STAGES_KEPT]:
                del shared[key]


def counting_from(earlier: int, on_progress: Callable[[int], None]) -> Callable[[int], None]:
    return lambda done: on_progress(earlier + done)
