"""Doing one job: as many of its families at a time as memory allows."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from netspec.backends.cuda import device
from netspec.study.folder import RunFolder
from netspec.study.jobs import Family, Job
from netspec.training.course import Course, Trained
from netspec.training.engine import Engine
from netspec.training.footprint import networks_that_fit
from netspec.training.plan import Plan
from netspec.training.work import Work, side_by_side

_SECONDS_BETWEEN_REPORTS = 0.25
_STAGES_KEPT = 8  # so that a long sweep's memory stays flat


class PostingFolder(RunFolder):
    """The folder as a worker sees it. What it would write, it posts to the run, which alone holds the folder."""

    def __init__(self, path: str | Path, post: Callable[..., None]) -> None:
        super().__init__(path)
        self._post = post

    def put(self, name: str, content: bytes) -> None:
        self._post("put", name, content)

    def remove(self, name: str) -> None:
        self._post("remove", name)


def posting_progress(post: Callable[..., None]) -> Callable[[int], None]:
    """Return a function that posts how many updates are done, but not so often as to slow the work."""
    last = time.monotonic()

    def report(done: int) -> None:
        nonlocal last
        if time.monotonic() > last + _SECONDS_BETWEEN_REPORTS:
            last = time.monotonic()
            post("progress", done)

    return report


def do_job(folder: RunFolder, job: Job, on_progress: Callable[[int], None]) -> None:
    done, total = dict[tuple[int, str], int](), 0

    def report(network: tuple[int, str], updates: int) -> None:
        nonlocal total
        total += updates - done.get(network, 0)
        done[network] = updates
        on_progress(total)

    engine = replace(folder.engine, threads=job.threads)
    with engine.in_use():
        at_once = 1 if len(job.families) == 1 else _at_once(folder, engine, job)
        _in_groups(job.families, at_once, lambda group: (_train(folder, engine, f, len(group), report) for f in group))


def _at_once(folder: RunFolder, engine: Engine, job: Job) -> int:
    """The last family is the one judged, after the first has made the tables that all networks share."""
    first, last = (
        partial(Plan, folder.spec(family.conditions[0]), family.seed, folder.cache)
        for family in (job.families[0], job.families[-1])
    )
    first()
    return networks_that_fit(last, engine, job.process_count)


def _in_groups(
    families: Sequence[Family], at_once: int, work_on: Callable[[Sequence[Family]], Iterable[Work[None]]]
) -> None:
    """A group that runs out of memory goes on from its checkpoints in two halves, which changes no bit."""
    while families:
        groups = -(-len(families) // at_once)
        group = families[: -(-len(families) // groups)]
        try:
            side_by_side(work_on(group))
            families = families[len(group) :]
            continue
        except MemoryError:
            if len(group) == 1:
                raise
        at_once = len(group) // 2
        device.release()


def _train(
    folder: RunFolder, engine: Engine, family: Family, group_size: int, report: Callable[[tuple[int, str], int], None]
) -> Work[None]:
    shared: dict[str, Trained] | None = {} if len(family.conditions) > 1 else None
    for condition in family.conditions:
        if folder.is_finished(condition, family.seed):
            continue
        course = Course(
            Plan(folder.spec(condition), family.seed, folder.cache),
            engine,
            folder.checkpoint(condition, family.seed),
            shared,
            partial(report, (family.seed, condition.name)),
            partial(folder.save_checkpoint, condition, family.seed),
            group_size,
        )
        folder.save_results(condition, family.seed, (yield from course.run()))
        if shared is not None:
            for key in list(shared)[_STAGES_KEPT:-_STAGES_KEPT]:
                del shared[key]
