"""Running a study's jobs on this machine's cores."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from netspec.study.folder import RunFolder
from netspec.study.jobs import Job
from netspec.study.worker import do_job

_SECONDS_BETWEEN_LOOKS = 0.2


def run_here(folder: RunFolder, jobs: Sequence[Job], show: Callable[[int], None]) -> None:
    before = 0
    for job in jobs:
        do_job(folder, job, lambda done: show(before + done))  # noqa: B023
        before += job.updates


def run_on_cores(folder: RunFolder, jobs: Sequence[Job], workers: int, show: Callable[[int], None]) -> None:
    """Each worker writes its own networks' files, and its count of updates to a small shared file."""
    from joblib import Parallel, delayed, parallel_config

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        counters = Path(scratch) / "updates"
        counters.write_bytes(bytes(8 * len(jobs)))
        is_over = threading.Event()

        def watch() -> None:
            while not is_over.wait(_SECONDS_BETWEEN_LOOKS):
                show(int(np.fromfile(counters, np.int64).sum()))

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        study = (folder.path, folder.manifest.identity, counters, os.getpid())
        try:
            with parallel_config(backend="loky", inner_max_num_threads=1):
                Parallel(workers)(delayed(_work)(*study, number, job) for number, job in enumerate(jobs))
        finally:
            is_over.set()
            watcher.join()


@lru_cache(maxsize=1)
def _opened(path: Path, _identity: str) -> RunFolder:
    """Read a study's spec once per worker, not once per job."""
    return RunFolder(path)


@cache
def _end_with(parent: int) -> None:
    """A worker whose study was killed must not go on writing to a folder that is no longer locked."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS / 4)
        os._exit(1)

    if os.getppid() == parent:  # not so if joblib chose to run the job in the study's own process
        threading.Thread(target=watch, daemon=True).start()


def _work(path: Path, identity: str, counters: Path, parent: int, number: int, job: Job) -> None:
    _end_with(parent)
    with counters.open("r+b", buffering=0) as file:

        def report(done: int) -> None:
            file.seek(8 * number)
            file.write(np.int64(done).tobytes())

        do_job(_opened(path, identity), job, report)
