"""Dividing a study's unfinished networks into jobs, each of which one process does."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from netspec.backends.cuda import device
from netspec.errors import shown
from netspec.study.folder import RESULTS, Condition, RunFolder

_NETWORKS_TO_FILL_A_GPU = 256
_MOST_FAMILIES_IN_A_JOB = 1024
_MOST_PROCESSES_ON_A_GPU = 8


@dataclass(frozen=True)
class Family:
    """Networks of one seed that begin with the same stage. They are trained in turn, and take over what they share."""

    seed: int
    conditions: tuple[Condition, ...]


@dataclass(frozen=True)
class Job:
    """Families that are trained side by side: one on a core, and many on a GPU."""

    families: tuple[Family, ...]
    process_count: int = 1  # how many processes share the machine, this one included
    threads: int = 1

    @property
    def networks(self) -> int:
        return sum(len(family.conditions) for family in self.families)

    @property
    def updates(self) -> int:
        return sum(condition.updates for family in self.families for condition in family.conditions)


def cores() -> int:
    from joblib import cpu_count  # it knows about affinity masks and container quotas

    return cpu_count()


def _default_processes(folder: RunFolder, networks: int) -> int:
    """A GPU gets a second process only when both can fill it. One then prepares networks while the other's train."""
    if not folder.engine.traits.is_gpu:
        return cores()
    most = min(cores(), _MOST_PROCESSES_ON_A_GPU) if device.can_be_shared() else 1
    return max(1, min(most, round(networks / _NETWORKS_TO_FILL_A_GPU)))


def jobs_left(folder: RunFolder, seeds: Sequence[int], workers: int) -> list[Job]:
    """Return jobs for workers that each have one core, and a GPU of their own if they need one."""
    if not folder.engine.traits.is_gpu:
        return [Job((family,)) for family in _families_left(folder, seeds, workers)]
    families = _families_left(folder, seeds, workers * _NETWORKS_TO_FILL_A_GPU // 2)
    count = min(len(families), workers * math.ceil(len(families) / (workers * _MOST_FAMILIES_IN_A_JOB)))
    return [Job(tuple(families[start::count])) for start in range(count)]


def local_jobs(folder: RunFolder, seeds: Sequence[int], processes: int) -> list[Job]:
    """Return jobs that share this machine. Cores that they leave idle help them, as threads. 0 is the default."""
    processes = processes or _default_processes(folder, len(seeds) * len(folder.manifest.conditions))
    jobs = jobs_left(folder, seeds, processes)
    process_count = max(1, min(processes, len(jobs)))
    usable = cores() if folder.engine.traits.is_gpu else min(processes, cores())
    return [replace(job, process_count=process_count, threads=max(1, usable // process_count)) for job in jobs]


def _families_left(folder: RunFolder, seeds: Sequence[int], places: int) -> list[Family]:
    """A family is divided only if some of the `places` to train one would otherwise stand idle."""
    families: dict[tuple[int, str], list[Condition]] = {}
    for seed in seeds:
        for condition in folder.manifest.conditions:
            if folder.is_finished(condition, seed) and (broken := folder.broken_weights(condition, seed)):
                logging.getLogger("netspec").warning('"%s" is missing or damaged, so it is made again.', shown(broken))
                folder.remove(folder.network_file(condition, seed, RESULTS))
            if not folder.is_finished(condition, seed):
                families.setdefault((seed, condition.family), []).append(condition)
    pieces = math.ceil(places / max(1, len(families)))
    return [
        Family(seed, tuple(family[start::pieces]))
        for (seed, _), family in families.items()
        for start in range(min(pieces, len(family)))
    ]
