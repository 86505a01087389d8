"""The CUDA C itself: that NVIDIA's compilers take it, and that the emulator would notice if it were wrong."""

import re
from dataclasses import replace
from functools import reduce
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import netspec
from netspec.backends.cuda import machine, render
from netspec.formulas.evaluate import _PRIMITIVES
from netspec.formulas.expression import REDUCTIONS
from netspec.formulas.optimizers import OPTIMIZERS
from netspec.program.compile import Passes
from netspec.spec.loading import bundled_specs
from netspec.training import testing
from netspec.training.engine import Engine
from netspec.training.stage import Trainer
from netspec.training.weights import initial_connections
from tests.analysis.test_measures import spec as measured_spec
from tests.support.emulated_gpu import cupy as emulated
from tests.support.processes import process
from tests.support.running import REFERENCE, advance, assert_same_course, dense, plan_of, record_of, trainer_of
from tests.support.strategies import documents


def sources_of(plan, dtype):
    engine, connections = Engine("cupy", dtype), initial_connections(plan.network, plan.seed, dtype)
    machines = [Trainer(stage, connections, plan.seed, engine).machine for stage in plan.stages.values()]
    machines += [testing.Tester(test, plan.seed, engine).loaded(connections) for test in plan.tests]
    return {one._code.source for one in machines}


@pytest.mark.parametrize(
    ("package", "architecture", "dtype"),
    [("nvidia-cuda-nvrtc-cu12", "sm_70", "float64"), ("nvidia-cuda-nvrtc-cu12", "sm_80", "float32"),
     ("nvidia-cuda-nvrtc", "sm_90", "float32")],
)  # fmt: skip
def test_nvrtc_compiles_every_kernel_of_the_bundled_specs_and_of_drawn_ones(emulated_gpu, package, architecture, dtype):
    if not list(metadata.distributions(name=package)):
        pytest.skip(f"needs {package}")
    names = [*bundled_specs(), "gallery/contrastive"] if architecture == "sm_90" else ["ri", "interactive_activation"]
    sources = set().union(*(sources_of(plan_of(netspec.load(name)), dtype) for name in names))

    @settings(max_examples=settings().max_examples // 8)
    @given(documents(random_parts=True, kinds=tuple(OPTIMIZERS)))
    def draw(document):
        sources.update(sources_of(plan_of(document), dtype))

    draw()
    files = [Path(f"{number}.cu") for number in range(len(sources))]
    for file, source in zip(files, sources, strict=True):
        file.write_text(source)
    with process("-m", "tests.support.nvrtc", package, architecture, *files) as child:
        assert child.communicate(timeout=30 * len(files))[1] == ""
    assert child.returncode == 0
    for ptx in (file.with_suffix(".ptx").read_text() for file in files):
        assert not re.search(r"tf32|mma\.|atom\S*\.f(32|64)", ptx)  # nothing cut short, or summed in no fixed order
        assert dtype == "float64" or not re.search(r"\b(mul|fma|div)\.\S*f64", ptx)


def test_every_primitive_is_rendered():
    assert render._PRIMITIVES.keys() == _PRIMITIVES.keys() - set(REDUCTIONS)


def test_the_real_cupy_has_all_that_the_emulated_one_was_asked_for(emulated_gpu):
    cupy = pytest.importorskip("cupy")
    kinds = ("mean", "change", "error", "similarity", "correct", "surprisal", "entropy")
    measures = {kind: {"kind": kind, "layer": "output"} for kind in kinds}
    record_of(measured_spec(measures | {"settle": {"kind": "settle", "layer": "hidden", "below": 0.1}}), Engine("cupy"))
    paths = [[*module.split(".")[1:], name] for module, name in emulated.arrays.functions_used]
    paths += [["ndarray", name] for name in (*emulated.ndarray._PLAIN, *emulated.ndarray._METHODS)]
    paths += [[name] for name in emulated.__all__] + [["RawKernel", "kernel"]]
    paths += [["cuda", "Device", name] for name in vars(emulated.Device())]
    paths += [["cuda", "runtime", f"cudaDevAttr{name}"] for name in emulated.Device().attributes]
    paths += [["cuda", name] for name in vars(emulated.cuda)]
    paths += [["cuda", part, name] for part, inner in vars(emulated.cuda).items() for name in vars(inner)]
    assert ["einsum"] in paths
    assert [path for path in paths if reduce(lambda found, name: getattr(found, name, None), path, cupy) is None] == []


@pytest.mark.parametrize("passes", [Passes.FUSE, Passes.FUSE | Passes.TRANSPOSES])
def test_large_tiles_give_the_bits_of_small_ones_in_a_team_of_any_size(gpu, monkeypatch, passes):
    plan, engine = plan_of(dense((250, 243, 230), 241)), Engine(gpu, "float32", passes)

    def gradients(engine):
        trainer = trainer_of(plan, engine)[0]
        advance(trainer)
        return np.hstack([trainer.gradient("input -> hidden").ravel(), trainer.gradient("hidden -> output").ravel()])

    in_a_team = gradients(engine)
    np.testing.assert_allclose(in_a_team, gradients(replace(engine, backend="numpy")), rtol=1e-4, atol=1e-3)
    monkeypatch.setattr(machine, "_NUMBERS_PER_BLOCK", 1e18)
    np.testing.assert_array_equal(gradients(engine), in_a_team)
    monkeypatch.setattr("netspec.backends.cuda.call_table._LARGE_SIDE", 1e18)
    np.testing.assert_array_equal(gradients(engine), in_a_team)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("if (place == together - 1) team.meet();", "if (place == together - 1) __syncthreads();"),
        ("if (place == together - 1) team.meet();", "if (place == together - 1 && threadIdx.x) team.meet();"),
        ("b.put(b_tile);\n            __syncthreads();", "b.put(b_tile);"),
        ("scratch + stretch % 2 * 2 * a.PACKS", "scratch"),
        ("scratch[threadIdx.x] = found;\n            __syncthreads();", "scratch[threadIdx.x] = found;"),
        ("if (left > 0) held =", "if (left > -1) held ="),
    ],
)
def test_the_emulator_catches_a_planted_race_or_slip(emulated_gpu, monkeypatch, right, wrong):
    spec, original = dense((70, 33, 20), 70), emulated.RawKernel
    expected, engine, planted = record_of(spec, REFERENCE), Engine("cupy", "float64", Passes.FUSE), []

    def plant(source, *more, **options):
        planted.append(right in source)
        return original(source.replace(right, wrong), *more, **options)

    monkeypatch.setattr(emulated, "RawKernel", plant)
    with pytest.raises(AssertionError):
        assert_same_course(record_of(spec, engine), expected)
    assert set(planted) == {True}
