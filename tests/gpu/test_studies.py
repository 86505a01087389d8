"""Whole studies with `--backend cupy`."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import netspec
from netspec.backends.cpu.machine import CpuMachine
from netspec.backends.cuda import device, launch
from netspec.spec.loading import bundled_specs
from netspec.study import jobs, worker
from netspec.training import course, work
from netspec.training.engine import Engine
from tests.study.test_interruptions import SPEC
from tests.support.emulated_gpu import cupy as emulated
from tests.support.gpus import why_there_is_no_gpu
from tests.support.processes import ROOT, netspec_process
from tests.support.running import SMALL, command, contents, plan_of, run, small, write

# It has a stream, noise, a lesion, a schedule, tests along the way, and a first stage that its variants share.
VARIED = SPEC.replace("30000", "12").replace("7000", "5")
STUDY = {"variant": "all", "seeds": 3, "backend": "cupy"}
# What makes each bundled spec short enough to emulate, beyond having few updates.
SHORTER = {
    "predictive": {"data.trials.where": {"frame": 1, "experiment": ["lexical", "repetition", "cloze"]}},
    "interactive_activation": {"data.displays.sample": 3},
    "gestalt": {
        "tests.development": None,
        "tests.comprehension.updates": 2,
        "tests.comprehension.data": "few",
        "data.few": {"from": "sentences", "sample": 3},
    },
    "hub": {"stages.learn.passes": 0.2, "data.nameable.sample": 3, "tests.naming.repeats": 1},
    "stroop": {"data.trials.sample": 12},
    "ri": {"defaults.stage.batch": 20, "tests.*.data": "hoeks"},
    "ei": {"data.items.sample": 60},
    "elman": {"data.stream.sample": 32, "stages.predict.passes": 0.2},
    "rumelhart": {"tests.development.every": 2, "tests.damage.repeats": 2},
    "reading": {"data.trained.sample": 300},
    "attractor": {"stages.learn.passes": 0.25, "data.pairs.sample": 6, "tests.recognition.ticks": 13},
}


def networks(folder):
    return contents(Path(folder) / "networks")


@pytest.fixture
def launches(emulated_gpu):
    emulated.kernels.launches.clear()
    return emulated.kernels.launches


@pytest.mark.parametrize("name", bundled_specs())
def test_a_bundled_spec_gives_the_cpus_weights_and_measures_to_rounding(gpu, name):
    changes = {"claims": {}} | SHORTER.get(name, {})
    if netspec.load(name).stages and not any(path.endswith("passes") for path in changes):
        changes["stages.*.updates"] = 4
    found, expected = (run(name, set=changes, backend=backend) for backend in (gpu, "numpy"))
    start = expected.network(after="start").weights
    for key, weights in expected.weights().items():
        assert found.weights()[key].dtype == np.float32
        np.testing.assert_allclose(
            found.weights()[key], weights, rtol=1e-6, atol=2e-3 * abs(weights - start[key]).max()
        )
    np.testing.assert_allclose(list(found.training.loss), list(expected.training.loss), rtol=1e-4)
    np.testing.assert_allclose(found.measures.value, expected.measures.value, rtol=1e-3, atol=1e-4)


def test_a_networks_bits_do_not_depend_on_its_company_or_on_how_launches_are_cut(gpu, monkeypatch):
    run(write(VARIED), **STUDY, out="together")
    monkeypatch.setattr(launch, "_TABLE_WORDS", 1)
    monkeypatch.setattr(jobs, "_NETWORKS_TO_FILL_A_GPU", 2)  # so that variants take over their first stage
    for seed in range(3):
        run("spec.yaml", **STUDY | {"seed": seed, "seeds": 1}, out="alone")
    assert networks("alone") == networks("together")


def test_networks_take_turns_where_there_are_more_than_the_gpu_has_blocks(gpu, monkeypatch):
    run(small(), seeds=5, backend=gpu, out="roomy")
    kernel = device.kernel
    monkeypatch.setattr(launch, "device", SimpleNamespace(**vars(device) | {"kernel": lambda *a: (kernel(*a)[0], 2)}))
    run(small(), seeds=5, backend=gpu, out="crowded")
    assert networks("crowded") == networks("roomy")


def test_a_network_that_starts_a_stage_late_catches_up_with_the_pace(monkeypatch):
    """The clock is one on which each round takes as long as its longest run, at 100 updates to the usual round."""
    now, lengths, original = [0.0], [], CpuMachine.run

    def timed(runs):
        lengths.append([len(one.batches) for one in runs])
        now[0] += max(lengths[-1]) * 0.001
        return original(runs)

    monkeypatch.setattr(CpuMachine, "run", staticmethod(timed))
    monkeypatch.setattr(work, "time", SimpleNamespace(monotonic=lambda: now[0]))
    second = {"data": "items", "inputs": {"input": "x"}, "targets": {"output": "y"}, "updates": 1000}
    second["optimizer"] = {"kind": "momentum", "rate": 0.1}
    plans = [plan_of(small(stages__learn__updates=updates, stages__second=second)) for updates in (300, 3000)]
    work.side_by_side(course.Course(plan, Engine()).run() for plan in plans)
    assert sum(len(one) == 2 for one in lengths) < 25


def test_groups_shrink_to_fit_the_hosts_memory_too(launches, monkeypatch):
    """Each network holds a few arrays as long as its table, of which the GPU sees only a batch at a time."""
    spec = small(data__many={"from": "items", "sample": 100_000}, stages__learn__data="many", stages__learn__batch=2)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=150_000_000))
    run(spec, seeds=8, backend="cupy")
    assert 1 < max(count for _, count, _ in launches) < 8


def test_a_gpu_that_is_too_old_for_the_compiler_is_refused(emulated_gpu, monkeypatch, capsys):
    monkeypatch.setattr(emulated.cuda.nvrtc, "getSupportedArchs", lambda: (75, 90))
    status, _, error = command(capsys, "run", "xor", "--backend", "cupy")
    assert status == 2
    assert "too old" in error


def test_seeds_rates_sizes_and_tables_share_every_launch(launches):
    vary = {"stages.learn.optimizer.rate": [0.1, 0.5], "layers.hidden.size": [3, 9]}
    found, expected = (run(small(), seeds=2, vary=vary, backend=backend) for backend in ("cupy", "numpy"))
    assert {count for _, count, _ in launches} == {8}
    assert len(launches) < 10  # for 20 updates, a test and a look for stuck layers
    np.testing.assert_allclose(found.measures.value, expected.measures.value, rtol=1e-4)


def test_networks_diverge_and_stop_early_each_on_its_own(gpu, monkeypatch):
    monkeypatch.setattr(launch, "_TABLE_WORDS", 3000)  # so that a stopped network meets further launches
    spec = small(layers__output__activation="linear", stages__learn__loss="squared_error", stages__learn__batch=3,
                 stages__learn__updates=200, stages__learn__stop_below=0.51)  # fmt: skip
    options = {"seeds": 3, "vary": {"stages.learn.optimizer.rate": [0, 0.05, 500]}, "dtype": "float64"}
    found, expected = (run(spec, **options, backend=backend) for backend in (gpu, "numpy"))
    assert found.networks.equals(expected.networks)
    assert found.training["update"].tolist() == expected.training["update"].tolist()
    assert found.training.groupby(["seed", "stages.learn.optimizer.rate"]).size().nunique() > 3
    np.testing.assert_allclose(found.measures.value, expected.measures.value, rtol=1e-8)


def test_a_study_goes_on_from_its_checkpoints_with_the_same_bits(gpu, monkeypatch):
    run(write(VARIED), **STUDY, out="unbroken")
    with monkeypatch.context() as patch:
        patch.setattr(course, "CHECKPOINT_SECONDS", 0)
        patch.setattr(course, "_CHECKPOINT_SHARE", 1e9)
        original, calls = course.Trainer.check, []
        patch.setattr(course.Trainer, "check", lambda *given: calls.append(original(*given)) or 1 / (len(calls) - 33))
        with pytest.raises(ZeroDivisionError):
            run("spec.yaml", **STUDY, out="out")
    assert len(list(Path("out").rglob("checkpoint*"))) == 6
    run("spec.yaml", **STUDY, out="out")
    assert networks("out") == networks("unbroken")


@pytest.mark.parametrize("is_foreseen", [True, False])
def test_groups_shrink_to_fit_the_memory(launches, monkeypatch, is_foreseen):
    spec = small(layers__hidden__size=2000, stages__learn__updates=2)
    run(spec, seeds=7, backend="cupy", out="roomy")
    assert max(count for _, count, _ in launches) == 7
    launches.clear()
    monkeypatch.setattr(emulated.arrays, "MEMORY", emulated.arrays.used + 2_000_000)
    failures = []
    monkeypatch.setattr(emulated.OutOfMemoryError, "__init__", lambda *_: failures.append(1))
    if not is_foreseen:
        monkeypatch.setattr(worker, "networks_that_fit", lambda *_: 7)
    run(spec, seeds=7, backend="cupy", out="tight")
    assert 1 < max(count for _, count, _ in launches) < 7
    assert bool(failures) != is_foreseen
    assert networks("tight") == networks("roomy")


@pytest.mark.parametrize("seeds", [1, 3])
def test_too_little_memory_for_one_network_is_said_plainly(emulated_gpu, monkeypatch, capsys, seeds):
    monkeypatch.setattr(emulated.arrays, "MEMORY", 100)
    status, _, error = command(capsys, "run", "xor", "--backend", "cupy", "--seeds", seeds)
    assert status == 1
    assert error.startswith("the GPU has too little free memory for even one network")


def test_weights_from_one_backend_load_on_the_other(gpu, capsys):
    for trained_on, tested_on in ((gpu, "numpy"), ("numpy", gpu)):
        study = run(small(), backend=trained_on, out=trained_on)
        assert command(capsys, "test", trained_on, "--backend", tested_on, "--out", "again", "--overwrite")[0] == 0
        np.testing.assert_allclose(netspec.open_study("again").measures.value, study.measures.value, rtol=1e-5)
        assert netspec.open_study("again").summary.software["backend"] == tested_on


def test_gradcheck_runs_on_a_gpu(gpu, capsys):
    status, text, _ = command(capsys, "gradcheck", "xor", "--backend", gpu)
    assert (status, text.count("  agrees")) == (0, 4)


def test_several_processes_can_share_a_gpu(emulated_gpu):
    run(write(VARIED), **STUDY, out="one")
    path = f"{ROOT}:{Path(emulated.__file__).parents[1]}"
    options = ["--variant", "all", "--seeds", "3", "--backend", "cupy", "--no-report", "--jobs", "2", "--out", "two"]
    with netspec_process("run", "spec.yaml", *options, PYTHONPATH=path) as child:
        assert child.wait() == 0
    assert networks("two") == networks("one")


def test_a_dask_worker_trains_its_networks_side_by_side(launches):
    from distributed import LocalCluster

    run(write(VARIED), **STUDY, out="here")
    launches.clear()
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "protocol": "tcp://"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        run("spec.yaml", **STUDY, jobs=None, scheduler=cluster.scheduler_address, out="there")
    assert max(count for _, count, _ in launches) == 6
    assert networks("there") == networks("here")


@pytest.mark.parametrize("missing", ["CuPy", "GPU"])
def test_without_cupy_or_a_gpu_a_run_is_refused_and_says_what_to_install(capsys, monkeypatch, missing):
    if missing == "CuPy":
        monkeypatch.setitem(sys.modules, "cupy", None)
    elif pytest.importorskip("cupy") and not why_there_is_no_gpu():
        pytest.skip("there is a GPU")
    status, _, error = command(capsys, "run", write(SMALL), "--backend", "cupy")
    assert status == 2
    assert ("needs CuPy" if missing == "CuPy" else "finds no GPU") in error
    assert 'pip install ".[cuda13]"' in error
    assert not Path("runs").exists()


def test_a_gpus_study_opens_where_there_is_no_gpu(emulated_gpu, monkeypatch, capsys):
    expected = run(small(), backend="cupy", out="out").measures.value
    monkeypatch.setattr(device, "_cupy", lambda: __import__("a_missing_module"))
    assert command(capsys, "report", "out")[0] == 0
    assert netspec.open_study("out").network().present([0, 0])["output"] == pytest.approx(expected[0], rel=1e-5)
    status, _, error = command(capsys, "test", "out")
    assert status == 2
    assert "--backend numpy" in error
