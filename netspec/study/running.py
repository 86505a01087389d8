"""Running a study: from its design to a folder of results."""

import contextlib
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

from netspec.data.cache import Cache
from netspec.errors import DivergenceError, Fault, InputError, Position, raise_faults, shown
from netspec.files import user_path
from netspec.fitting.people import Trials
from netspec.report.summary import Summary
from netspec.spec.loading import Source
from netspec.study import format_1
from netspec.study.checksums import digest_of
from netspec.study.cluster import Cluster
from netspec.study.design import Design
from netspec.study.fits import FIT_TABLES, fit_blocks, fit_header
from netspec.study.folder import SPEC_FILE, Manifest, RunFolder
from netspec.study.gathering import gather
from netspec.study.jobs import jobs_left, local_jobs
from netspec.study.local import run_here, run_on_cores
from netspec.study.ownership import Tenant, check_room, claim_folder, writing
from netspec.study.progress import Progress
from netspec.study.provenance import with_seeds
from netspec.study.reporting import remove_report, write_report
from netspec.study.retesting import retest_design, retest_networks, weight_digests
from netspec.study.study import Study
from netspec.study.tables import csv_table, headers
from netspec.training.engine import Engine

log = logging.getLogger("netspec")
_ANOTHER_STUDY = "another study (the spec, its data, the variants or the precision differ)"


@dataclass(frozen=True)
class Destination:
    folder: str | PathLike[str] | None  # None for the default
    report: bool
    overwrite: bool

    def path(self, default: Path) -> Path:
        return user_path(default if self.folder is None else self.folder, Position("--out"))


def run_study(
    design: Design, seeds: Sequence[int], output: Destination, workers: int | str | None, progress: bool
) -> Study:
    """`workers` is a number of processes, the address of a Dask scheduler, or None for all the cores."""
    manifest, files = design.described()
    path = output.path(Path("runs", f"{manifest.name}-{manifest.identity[:8]}"))
    tenant = Tenant(manifest, files, design.inputs, output.report, partial(_difference, design, manifest))
    with contextlib.nullcontext() if isinstance(workers, str) else design.engine.in_use():
        train = partial(_train, seeds=seeds, workers=workers, progress=progress)
        folder, summary = _fill(path, tenant, design, seeds, output.overwrite, train)
    others = {seed for condition in summary.conditions for seed in condition.seeds} - set(seeds)
    if others:
        log.info('The files in "%s" also cover %d other seed(s), from earlier runs.', shown(folder.path), len(others))
    study = Study(folder, seeds, None if others else summary)
    if all(len(condition.divergences) == len(condition.seeds) for condition in study.summary.conditions):
        raise DivergenceError(next(iter(study.summary.conditions[0].divergences.values())))
    return study


def retest_study(saved: RunFolder, source: Source | None, backend: str | None, output: Destination) -> Study:
    seeds = finished_study(saved).seeds
    saved.check_inputs()
    engine = Engine.chosen(backend or saved.manifest.backend, saved.manifest.dtype)
    design = retest_design(saved, source, engine, seeds[0])
    (manifest, files), weights = design.described(), weight_digests(saved)

    def difference(existing: RunFolder) -> str:
        is_of_these = weight_digests(existing).items() <= weights.items()
        return _difference(design, manifest, existing) or ("" if is_of_these else "tests of other networks")

    identity = digest_of(json.dumps([manifest.identity, weights]).encode())
    path = output.path(saved.path / "tests" / f"{manifest.name}-{identity[:8]}")
    if path == saved.path:
        raise InputError("new tests go in a folder of their own, so that the saved results stay.", Position("--out"))
    tenant = Tenant(manifest, files, design.inputs, output.report, difference)
    with engine.in_use():
        folder, summary = _fill(path, tenant, design, seeds, output.overwrite, partial(retest_networks, saved))
    return Study(folder, None, summary)


def _difference(design: Design, manifest: Manifest, existing: RunFolder) -> str:
    """Say what a folder holds, unless it is the designed study."""
    if existing.manifest.format > 1:
        return "" if existing.manifest.identity == manifest.identity else _ANOTHER_STUDY
    if format_1.can_continue(existing, design, manifest):
        return ""
    is_same_spec = existing.manifest.identity == manifest.identity
    return "this study as an earlier netspec ran it, by rules that have changed" if is_same_spec else _ANOTHER_STUDY


def redraw(folder: RunFolder) -> None:
    finished_study(folder)
    folder.check_inputs()
    check_room(folder, writes_report=True)
    with writing(folder):
        write_report(folder, write_tables(folder))


def finished_study(folder: RunFolder) -> Study:
    if not (study := Study(folder)).seeds:
        raise InputError(f'no network in "{shown(folder.path)}" has finished. The command that began it continues it.')
    return study


def _fill(
    path: Path,
    tenant: Tenant,
    design: Design,
    seeds: Sequence[int],
    overwrite: bool,
    make_networks: Callable[[RunFolder], None],
) -> tuple[RunFolder, Summary]:
    # Networks are made from the folder's own copies, so what was read of the originals can go. People's data have none.
    of_people = Cache()
    of_people.take_from(design.cache, Trials)
    design.cache = Cache()
    for warning in design.remarks.warnings:
        log.warning("%s", warning)
    with claim_folder(path, tenant, overwrite) as folder:
        begun, now = (one.tested_with or one.versions for one in (folder.manifest, tenant.manifest))
        if others := sorted(map(" ".join, begun.items() - now.items())):
            log.warning(
                "This folder was begun with other versions (%s), which may round differently.", ", ".join(others)
            )
        _record_seeds(folder, {*seeds, *folder.seeds()})
        finished = sum(len(folder.finished_seeds(condition)) for condition in folder.manifest.conditions)
        make_networks(folder)
        folder.cache.take_from(of_people, Trials)
        summary = write_tables(folder)
        if sum(len(condition.seeds) for condition in summary.conditions) > finished:
            remove_report(folder, warns=not tenant.writes_report)  # it would not match the tables
        if tenant.writes_report:
            write_report(folder, summary)
    made = {name for condition in summary.conditions for name in condition.fits}
    advice = f'The networks are saved in "{shown(folder.path)}", where `netspec test` can fit them anew.'
    faults = (fault for one in summary.conditions for name, fault in one.fit_faults.items() if name not in made)
    raise_faults(Fault(f"{fault.message} {advice}", fault.at) for fault in faults)
    return folder, summary


def _record_seeds(folder: RunFolder, seeds: set[int]) -> None:
    spec = (folder.path / SPEC_FILE).read_bytes()
    if folder.manifest.format > 1 and (recorded := with_seeds(spec, seeds)) != spec:
        folder.put(SPEC_FILE, recorded)


def _train(folder: RunFolder, seeds: Sequence[int], workers: int | str | None, progress: bool) -> None:
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(Cluster(workers)) if isinstance(workers, str) else None
        jobs = jobs_left(folder, seeds, cluster.threads()) if cluster else local_jobs(folder, seeds, int(workers or 0))
        networks = sum(job.networks for job in jobs)
        title = f"Training {folder.manifest.name}" + (f" ({networks:,} networks)" if networks > 1 else "")
        display = stack.enter_context(Progress(title, sum(job.updates for job in jobs), progress))
        if cluster:
            cluster.run(folder, jobs, display.show)
        elif jobs and jobs[0].process_count > 1:
            run_on_cores(folder, jobs, jobs[0].process_count, display.show)
        else:
            run_here(folder, jobs, display.show)


def write_tables(folder: RunFolder) -> Summary:
    with contextlib.ExitStack() as stack:
        tables = {
            name: stack.enter_context(csv_table(stack.enter_context(folder.publishing(f"{name}.csv")), header))
            for name, header in headers(folder.manifest).items()
        }
        summary = gather(folder, None, lambda name, block: tables[name].add(block), may_write=True)
    for name in FIT_TABLES:
        if next(fit_blocks(summary, name), None):
            with folder.publishing(f"{name}.csv") as path, csv_table(path, fit_header(summary, name)) as table:
                for block in fit_blocks(summary, name):
                    table.add(block)
        elif folder.checksums.is_as_written(f"{name}.csv"):  # it would not match the other tables
            folder.remove(f"{name}.csv")
    return summary
