"""Running a study's jobs on a Dask cluster, whose workers need not see the run folder.

A worker keeps a copy of the study's spec and data. It asks for a network's files when it starts on it, and posts
each file that it writes to a queue, from which the study's own process puts it in the folder. So a job that Dask
starts again, after losing a worker, goes on from the latest checkpoint.
"""

import itertools
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from netspec.errors import InputError, NetspecError, Position
from netspec.study.folder import CHECKPOINT, MANIFEST_FILE, RunFolder
from netspec.study.jobs import Family, Job
from netspec.study.worker import PostingFolder, do_job, posting_progress
from netspec.version import __version__

_SECONDS_TO_CONNECT = 10
_SECONDS_TO_ANSWER = 300  # after which a worker takes the study's process for dead
_MESSAGES_WAITING = 256


class Cluster:
    def __init__(self, address: str) -> None:
        at = Position(f"--scheduler {address}")
        try:
            import distributed
        except ImportError:
            raise InputError('this needs Dask. In the checkout of netspec, run: pip install ".[cluster]"', at) from None
        try:
            self._client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers there ({error}).", at) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def run(self, folder: RunFolder, jobs: Sequence[Job], show: Callable[[int], None]) -> None:
        from distributed import KilledWorker, Queue

        inbox = Queue(f"netspec-{uuid.uuid4()}", self._client, _MESSAGES_WAITING)
        files = {name: (folder.path / name).read_bytes() for name in (MANIFEST_FILE, *folder.manifest.sha256)}
        study = self._client.submit(_Study, files, __version__, pure=False)  # a task, so it outlives any one worker
        waiting, running, done = enumerate(jobs), dict[int, Any](), dict[int, int]()
        while True:
            for number, job in itertools.islice(waiting, max(0, 4 * self.threads() + 16 - len(running))):
                running[number] = self._client.submit(_work, study, inbox.name, number, job, pure=False)
            if not running:
                return
            finished = [number for number, future in running.items() if future.done()]  # before their last messages
            messages = inbox.get(batch=True)
            for kind, *details in messages:
                if kind == "progress":
                    done[details[0]] = details[1]
                elif kind == "ask":
                    Queue(details[1], self._client).put([_state_of(folder, one) for one in jobs[details[0]].families])
                else:
                    {"put": folder.put, "remove": folder.remove}[kind](*details)  # type: ignore[operator]
            for number in finished:
                try:
                    running.pop(number).result()
                except KilledWorker:
                    raise NetspecError(
                        f"seed {jobs[number].families[0].seed} lost its worker again and again. Is there enough memory?"
                    ) from None
                done[number] = jobs[number].updates
            show(sum(done.values()))
            time.sleep(0 if messages else 0.01)


def _state_of(folder: RunFolder, family: Family) -> dict[str, bytes]:
    """Return the family's unfinished conditions, each with its checkpoint if it has one."""
    left = [condition for condition in family.conditions if not folder.is_finished(condition, family.seed)]
    paths = {c.name: folder.path / folder.network_file(c, family.seed, CHECKPOINT) for c in left}
    return {name: path.read_bytes() if path.exists() else b"" for name, path in paths.items()}


class _Study:
    def __init__(self, files: Mapping[str, bytes], version: str) -> None:
        self.files, self.version = files, version


_resolving = threading.Lock()  # pydantic builds its validators on first use, which two threads must not do at once


def _work(study: _Study, inbox_name: str, number: int, job: Job) -> None:
    from distributed import Queue, get_client

    if study.version != __version__:
        raise NetspecError(
            f"a worker has netspec {__version__}, and the study has {study.version}. Install the same on all."
        )
    inbox, answers = Queue(inbox_name, get_client()), Queue(f"netspec-{uuid.uuid4()}", get_client())

    def post(*message: object) -> None:
        inbox.put(message, timeout=_SECONDS_TO_ANSWER)

    post("ask", number, answers.name)
    states = answers.get(timeout=_SECONDS_TO_ANSWER)
    answers.close()
    with tempfile.TemporaryDirectory() as scratch:
        copy, folder = RunFolder(Path(scratch)), PostingFolder(Path(scratch), post)
        for name, content in study.files.items():
            copy.put(name, content)
        families = []
        for family, checkpoints in zip(job.families, states, strict=True):
            left = tuple(condition for condition in family.conditions if condition.name in checkpoints)
            if left:
                families.append(replace(family, conditions=left))
            for condition in left:
                if checkpoints[condition.name]:
                    copy.put(copy.network_file(condition, family.seed, CHECKPOINT), checkpoints[condition.name])
                with _resolving:
                    folder.spec(condition)
        if families:
            do_job(
                folder,
                replace(job, families=tuple(families)),
                posting_progress(lambda kind, done: post(kind, number, done)),
            )
