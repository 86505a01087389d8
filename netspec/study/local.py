"""Running a study's jobs on this machine's cores.

A worker is a process that lasts for one run, and never writes to the run folder: it posts its files to the run, which
holds the folder's lock. The standard pools would not do. They import the user's script again, or outlive the run.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

from netspec.errors import NetspecError
from netspec.study.folder import RunFolder
from netspec.study.jobs import Job
from netspec.study.worker import do_job

_SECONDS_BETWEEN_LOOKS = 0.2
_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def run_here(folder: RunFolder, jobs: Sequence[Job], show: Callable[[int], None]) -> None:
    before = 0
    for job in jobs:
        do_job(folder, job, lambda done: show(before + done))  # noqa: B023
        before += job.updates


def run_on_cores(folder: RunFolder, jobs: Sequence[Job], count: int, show: Callable[[int], None]) -> None:
    waiting = deque(jobs)
    with ThreadPoolExecutor(count) as threads, contextlib.ExitStack() as stack:
        workers = [stack.enter_context(contextlib.closing(_Worker(folder))) for _ in range(count)]
        going = {threads.submit(worker.work_through, waiting) for worker in workers}
        while going:
            over, going = wait(going, _SECONDS_BETWEEN_LOOKS, FIRST_EXCEPTION)
            for future in over:
                future.result()
            show(sum(worker.updates for worker in workers))


class _Worker:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self.updates = 0
        environment = os.environ | dict.fromkeys(_THREAD_SETTINGS, "1") | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "netspec.study.worker_process", folder.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # so that Ctrl-C reaches the run alone, whose end is the worker's
        )

    def work_through(self, waiting: deque[Job]) -> None:
        try:
            while (job := _next_of(waiting)) is not None:
                self._do(job)
        finally:
            self.close()
            for pipe in filter(None, (self._process.stdin, self._process.stdout)):
                with contextlib.suppress(OSError):
                    pipe.close()

    def _do(self, job: Job) -> None:
        before = self.updates
        self._send(job)
        while True:
            match self._receive(job):
                case "put", name, content:
                    self._folder.put(name, content)
                case "remove", name:
                    self._folder.remove(name)
                case "progress", done:
                    self.updates = before + done
                case "failed", error:
                    raise error
                case _:
                    self.updates = before + job.updates
                    return

    def _send(self, job: Job) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # its death is told when no answer comes
            self._process.stdin.write(len(pickled := pickle.dumps(job)).to_bytes(8) + pickled)
            self._process.stdin.flush()

    def _receive(self, job: Job) -> tuple[Any, ...]:
        assert self._process.stdout
        try:
            return pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise NetspecError(
                f"the process that was training seed {job.families[0].seed} was killed. If memory ran out, try fewer "
                "--jobs. What was finished is kept, and the same command continues."
            ) from None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


def _next_of(waiting: deque[Job]) -> Job | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
