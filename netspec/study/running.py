"""Running a study: from its design to a folder of results."""

import contextlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from netspec.data.store import Store
from netspec.errors import DivergenceError, InputError, Position, shown
from netspec.report.summary import Summary
from netspec.spec.loading import Source
from netspec.study.cluster import Cluster
from netspec.study.design import Design
from netspec.study.folder import RunFolder
from netspec.study.gathering import gather
from netspec.study.jobs import jobs_left, local_jobs
from netspec.study.local import run_here, run_on_cores
from netspec.study.ownership import holding
from netspec.study.progress import Progress
from netspec.study.reporting import remove_report, write_report
from netspec.study.retesting import retest_design, retest_networks
from netspec.study.study import Study
from netspec.study.tables import csv_table, headers
from netspec.training.engine import Engine

log = logging.getLogger("netspec")


@dataclass(frozen=True)
class Output:
    folder: Path | None  # None for the default
    report: bool
    overwrite: bool


def run_study(design: Design, seeds: range, output: Output, workers: int | str | None, progress: bool) -> Study:
    """`workers` is a number of processes, the address of a Dask scheduler, or None for all the cores."""
    with contextlib.nullcontext() if isinstance(workers, str) else design.engine.in_use():
        folder, summary = _fill(design, output, Path("runs"), lambda folder: _train(folder, seeds, workers, progress))
    others = {seed for condition in summary.conditions for seed in condition.seeds} - set(seeds)
    if others:
        log.info('The files in "%s" also cover %d other seed(s), from earlier runs.', shown(folder.path), len(others))
    study = Study(folder, seeds, None if others else summary)
    if all(len(condition.divergences) == len(condition.seeds) for condition in study.summary.conditions):
        raise DivergenceError(next(iter(study.summary.conditions[0].divergences.values())))
    return study


def retest_study(saved: RunFolder, source: Source | None, backend: str | None, output: Output) -> Study:
    seed = finished_study(saved).seeds[0]
    engine = Engine.chosen(backend or saved.manifest.backend, saved.manifest.dtype)
    design = retest_design(saved, source, engine, seed)
    if output.folder and RunFolder(output.folder).path == saved.path:
        raise InputError("new tests go in a folder of their own, so that the saved results stay.", Position("--out"))
    with engine.in_use():
        folder, summary = _fill(design, output, saved.path / "tests", partial(retest_networks, saved))
    return Study(folder, None, summary)


def redraw(folder: RunFolder) -> None:
    finished_study(folder)
    with folder.locked():
        write_report(folder, write_tables(folder))


def finished_study(folder: RunFolder) -> Study:
    if not (study := Study(folder)).seeds:
        raise InputError(f'no network in "{shown(folder.path)}" has finished. The command that began it continues it.')
    return study


def _fill(
    design: Design, output: Output, parent: Path, make_networks: Callable[[RunFolder], None]
) -> tuple[RunFolder, Summary]:
    manifest, files = design.described()
    design.store = Store()  # networks are made from the folder's own copies, so what was read of the originals can go
    folder = RunFolder(output.folder or parent / f"{manifest.name}-{manifest.identity[:8]}")
    for warning in design.warnings:
        log.warning("%s", warning)
    with holding(folder, manifest, files, design.inputs, output.overwrite):
        if others := sorted(map(" ".join, folder.manifest.versions.items() - manifest.versions.items())):
            log.warning(
                "This folder was begun with other versions (%s), which may round differently.", ", ".join(others)
            )
        finished = sum(len(folder.finished_seeds(condition)) for condition in manifest.conditions)
        make_networks(folder)
        summary = write_tables(folder)
        if sum(len(condition.seeds) for condition in summary.conditions) > finished:
            remove_report(folder)  # it would not match the tables
        if output.report:
            write_report(folder, summary)
    return folder, summary


def _train(folder: RunFolder, seeds: range, workers: int | str | None, progress: bool) -> None:
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(Cluster(workers)) if isinstance(workers, str) else None
        jobs = jobs_left(folder, seeds, cluster.threads()) if cluster else local_jobs(folder, seeds, int(workers or 0))
        networks = sum(job.networks for job in jobs)
        title = f"Training {folder.manifest.name}" + f" ({networks:,} networks)" * (networks > 1)
        display = stack.enter_context(Progress(title, sum(job.updates for job in jobs), progress))
        if cluster:
            cluster.run(folder, jobs, display.show)
        elif jobs and jobs[0].neighbours > 1:
            run_on_cores(folder, jobs, jobs[0].neighbours, display.show)
        else:
            run_here(folder, jobs, display.show)


def write_tables(folder: RunFolder) -> Summary:
    with contextlib.ExitStack() as stack:
        tables = {
            name: stack.enter_context(csv_table(folder.path / f"{name}.csv", header))
            for name, header in headers(folder.manifest).items()
        }
        return gather(folder, None, lambda name, block: tables[name].add(block))
