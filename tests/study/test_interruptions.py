"""Real processes, really killed: the same command ends with the same bits as an unbroken run."""

import contextlib
import errno
import os
import random
import signal
import socket
import time
from pathlib import Path

import psutil
import pytest

from netspec.training import course
from tests.support.processes import OFTEN, netspec_process, process
from tests.support.running import SMALL, command, contents, run, write

# Every kind of state that a checkpoint has to hold: a stream, noise, a lesion, a schedule and tests along the way.
SPEC = """\
netspec: 1
name: long
defaults:
  stage: {data: items, inputs: &in {input: {column: w, code: k}}, targets: {output: {column: w, code: k, ahead: 1}},
          bptt: 1, batch: 3, order: permuted, updates: 30000}
layers: {input: {size: 3}, hidden: {size: 40}, context: {size: 40}, output: {size: 3}}
projections: {input -> hidden: full, context -> hidden: full, hidden -> context: copy, hidden -> output: full}
codes: {k: {localist: [a, b, c]}}
data: {items: {rows: [{w: a b c}, {w: b b a c}, {w: c a}, {w: a a b}, {w: c b}]}}
stages:
  first: {reset: false, noise: {hidden: 0.1}, optimizer: {kind: adam, rate: 0.001}}
  second: {lesion: {hidden: {remove: 0.2}}, optimizer: {kind: bounded, rate: 0.1, momentum: 0.5, schedule: {every: 7%, factor: 0.9}}}
tests:
  along: {data: items, inputs: *in, every: 7000, measures: {y: {kind: mean, layer: output, at: last}}}
variants:
  slower: {set: {stages.second.optimizer.rate: 0.01}}
"""  # noqa: E501
STUDY = ["run", "spec.yaml", "--variant", "all", "--seeds", "2", "--no-report", "--out", "out"]
pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    run(write(SPEC, folder / "spec.yaml"), variant="all", seeds=2, out=folder / "out")
    return contents(folder / "out")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def saved():
    with contextlib.suppress(FileNotFoundError):
        return {(path, path.stat().st_mtime_ns) for path in Path("out").rglob("[cr]*.safetensors")}
    return set()


@pytest.mark.parametrize(
    ("jobs", "how"), [(1, signal.SIGKILL), (2, signal.SIGKILL), (1, signal.SIGINT), (2, signal.SIGINT)]
)
def test_kills_at_random_moments_change_nothing(unbroken, capsys, jobs, how):
    write(SPEC)
    chance, stopped = random.Random(jobs * how), 0
    for _ in range(3):
        before = saved()
        with netspec_process(*STUDY, "--jobs", str(jobs)) as child:
            wait_for(lambda: saved() - before or child.poll() is not None)  # noqa: B023
            time.sleep(chance.uniform(0, 0.2))
            with contextlib.suppress(ProcessLookupError):
                (os.killpg if how == signal.SIGINT else os.kill)(child.pid, how)  # as a terminal would, or `kill -9`
            error = child.communicate(timeout=60)[1]  # this ends only when the workers have, too
        stopped += not Path("out/measures.csv").exists()
        assert "Traceback" not in error
    assert stopped
    assert command(capsys, *STUDY, "--jobs", 1)[0] == 0
    assert contents("out") == unbroken


def test_a_run_goes_on_from_its_checkpoint_after_a_full_disk(unbroken, capsys, monkeypatch):
    write(SPEC)
    original, writes, restored = Path.write_bytes, [], []

    def fill_up(path, content):
        writes.extend([path] * ("checkpoint" in path.name))
        if len(writes) == 6:
            original(path, content[: len(content) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        return original(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(course, "CHECKPOINT_SECONDS", 0)
        patch.setattr(course, "_CHECKPOINT_SHARE", 1e9)
        patch.setattr(Path, "write_bytes", fill_up)
        status, _, error = command(capsys, *STUDY, "--jobs", 1)
    assert status == 1
    assert "No space left" in error
    restore = course.Trainer.restore
    monkeypatch.setattr(
        course.Trainer, "restore", lambda *given: restored.append(given[1]["update"]) or restore(*given)
    )
    assert command(capsys, *STUDY, "--jobs", 1)[0] == 0
    assert len(restored) == 1
    assert contents("out") == unbroken


def test_the_bits_do_not_depend_on_the_jobs_or_the_hash_seed(unbroken):
    write(SPEC)
    with netspec_process(*STUDY, "--jobs", "3", PYTHONHASHSEED="12345") as child:
        assert child.wait() == 0
    assert contents("out") == unbroken


def test_a_cluster_gives_the_same_bits_though_a_worker_is_killed(unbroken, tmp_path):
    write(SPEC)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    quiet = {"DASK_LOGGING__DISTRIBUTED": "error"}
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def worker(threads):
        """It starts in a folder of its own, so it cannot reach the study's files by their names."""
        folder = tmp_path / f"worker{threads}"
        folder.mkdir()
        script = f"{OFTEN}; import os; os.chdir({str(folder)!r}); from distributed.cli.dask_worker import main; main()"
        return process(
            "-c", script, address, "--host", "127.0.0.1", "--no-nanny", "--nthreads", str(threads), *local, **quiet
        )

    scheduler = process("-m", "distributed.cli.dask_scheduler", "--host", address, *local, **quiet)
    with scheduler, worker(1) as doomed, netspec_process(*STUDY, "--scheduler", address) as study:
        wait_for(lambda: saved() or study.poll() is not None)
        doomed.kill()
        assert not Path("out/measures.csv").exists()
        with worker(2):
            error = study.communicate(timeout=120)[1]
    assert study.returncode == 0, error
    assert contents("out") == unbroken


@pytest.mark.parametrize("delay", [0.0, 0.3, 1.5])
def test_no_worker_outlives_its_run_or_writes_after_it(delay):
    with netspec_process(
        "run", "xor", "--seeds", "4", "--jobs", "2", "--set", "stages.learn.updates=3e7", "--out", "out"
    ) as child:
        wait_for(lambda: len(psutil.Process(child.pid).children()) == 2)
        workers = psutil.Process(child.pid).children()
        time.sleep(delay)
        child.kill()
        child.wait()
        before = contents("out")
        wait_for(lambda: not any(is_alive(worker) for worker in workers))
    assert contents("out") == before


def is_alive(worker):
    with contextlib.suppress(psutil.NoSuchProcess):
        return worker.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_run_from_python_leaves_no_process_behind():
    before = set(psutil.Process().children())
    run("xor", seeds=2, jobs=2)
    assert set(psutil.Process().children()) <= before


def test_a_worker_that_is_killed_ends_the_run_with_advice():
    with netspec_process("run", "xor", "--seeds", "2", "--jobs", "2", "--set", "stages.learn.updates=3e7") as child:
        wait_for(lambda: psutil.Process(child.pid).children())
        psutil.Process(child.pid).children()[0].kill()
        error = child.communicate(timeout=60)[1]
    assert (child.returncode, "was killed" in error, "Traceback" in error) == (1, True, False)


@pytest.mark.parametrize("module", ["numpy", "pydantic", "numba", "scipy.stats._stats_py", "matplotlib"])
def test_ctrl_c_during_any_import_gives_no_traceback(module):
    claim = "claims: {c: {of: recall.response, by: kind, expect: differ}}\n"
    on_import = f"lambda event, given: event == 'import' and given[0] == {module!r} and os.kill(os.getpid(), 2)"
    script = f"import os, runpy, sys; sys.addaudithook({on_import}); runpy.run_module('netspec', run_name='__main__')"
    with process("-c", script, "run", write(SMALL + claim)) as child:
        error = child.communicate(timeout=120)[1]
    assert (child.returncode, "Stopped" in error, "Traceback" in error) == (1, True, False)
