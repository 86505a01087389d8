"""Running a study: from its design to a folder of results."""

import contextlib
import logging
from pathlib import Path

from netspec.errors import DivergenceError, shown
from netspec.report.summary import Summary
from netspec.study.cluster import Cluster
from netspec.study.design import Design
from netspec.study.folder import FIGURE_LIST, REPORT_FILE, RunFolder
from netspec.study.gathering import gather
from netspec.study.local import cores, run_here, run_on_cores
from netspec.study.progress import Progress
from netspec.study.study import Study
from netspec.study.tables import csv_table, headers
from netspec.study.worker import jobs_left

log = logging.getLogger("netspec")


def run_study(
    design: Design,
    seeds: range,
    out: Path | None,
    workers: int | str | None,
    *,
    report: bool,
    overwrite: bool,
    progress: bool,
) -> Study:
    """`workers` is a number of processes, the address of a Dask scheduler, or None for all the cores."""
    manifest, files = design.described()
    folder = RunFolder(out or Path("runs") / f"{manifest.name}-{manifest.identity[:8]}")
    for warning in design.warnings:
        log.warning("%s", warning)
    with folder.holding(manifest, files, design.inputs, overwrite):
        if folder.manifest.versions != manifest.versions:
            log.warning(
                "This folder was begun with other versions (%s), which may round differently.", folder.manifest.versions
            )
        _train(folder, seeds, workers, progress)
        summary = write_tables(folder)
        remove_report(folder)  # an old one would not match the tables
        if report:
            write_report(folder, summary)
    others = {seed for condition in summary.conditions for seed in condition.seeds} - set(seeds)
    if others:
        log.info('The files in "%s" also cover %d other seed(s), from earlier runs.', shown(folder.path), len(others))
    study = Study(folder, seeds, None if others else summary)
    if all(len(condition.divergences) == len(condition.seeds) for condition in study.summary.conditions):
        raise DivergenceError(next(iter(study.summary.conditions[0].divergences.values())))
    return study


def _train(folder: RunFolder, seeds: range, workers: int | str | None, progress: bool) -> None:
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(Cluster(workers)) if isinstance(workers, str) else None
        is_one_network = len(seeds) * len(folder.manifest.conditions) == 1
        count = cluster.threads() if cluster else 1 if is_one_network else int(workers or cores())
        jobs = jobs_left(folder, seeds, count)
        networks = sum(len(job.conditions) for job in jobs)
        title = f"Training {folder.manifest.name}" + f" ({networks:,} networks)" * (networks > 1)
        display = stack.enter_context(Progress(title, sum(job.updates for job in jobs), progress))
        if cluster:
            cluster.run(folder, jobs, display.show)
        elif min(count, len(jobs)) > 1:
            run_on_cores(folder, jobs, min(count, len(jobs)), display.show)
        else:
            run_here(folder, jobs, display.show)


def write_tables(folder: RunFolder) -> Summary:
    with contextlib.ExitStack() as stack:
        tables = {
            name: stack.enter_context(csv_table(folder.path / f"{name}.csv", header))
            for name, header in headers(folder.manifest).items()
        }
        return gather(folder, None, lambda name, block: tables[name].add(block))


def remove_report(folder: RunFolder) -> None:
    for path in (*folder.figure_files(), folder.path / FIGURE_LIST, folder.path / REPORT_FILE):
        path.unlink(missing_ok=True)


def write_report(folder: RunFolder, summary: Summary) -> None:
    from netspec.report.page import draw_report  # matplotlib takes half a second to import

    page, figures = draw_report(summary)
    folder.put(FIGURE_LIST, "".join(f"{name}\n" for name in figures).encode())
    for name, content in figures.items():
        folder.put(f"figures/{name}", content)
    folder.put(REPORT_FILE, page.encode())
