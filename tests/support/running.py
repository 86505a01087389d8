"""Short ways to run a spec, and parts of one."""

import copy
import textwrap
from pathlib import Path

import numpy as np

import netspec
from netspec.cli import main
from netspec.program.compile import ALL_PASSES
from netspec.training.course import Course
from netspec.training.engine import Engine
from netspec.training.plan import Plan
from netspec.training.stage import Trainer
from netspec.training.weights import entering_stage, initial_connections
from netspec.training.work import alone

EXACT = Engine("numpy", "float64")
REFERENCE = Engine("reference", "float64")
REFERENCE_WITH_PASSES = Engine("reference", "float64", ALL_PASSES)  # which compiles no kernel, and so is quick

SMALL = """\
netspec: 1
name: small
layers:
  input: {size: 2}
  hidden: {size: 3}
  output: {size: 1}
projections:
  input -> hidden: full
  hidden -> output: full
data:
  items:
    rows:
      - {name: a, kind: even, x: [0, 0], y: [0]}
      - {name: b, kind: odd, x: [0, 1], y: [1]}
      - {name: c, kind: odd, x: [1, 0], y: [1]}
      - {name: d, kind: even, x: [1, 1], y: [0]}
stages:
  learn:
    data: items
    inputs: {input: x}
    targets: {output: y}
    optimizer: {kind: momentum, rate: 0.5, momentum: 0.9}
    updates: 20
tests:
  recall:
    data: items
    inputs: {input: x}
    measures:
      response: {kind: mean, layer: output}
"""


def write(text, name="spec.yaml"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def small(**overrides):
    """Load SMALL. A double underscore in a keyword stands for a dot."""
    return netspec.load(write(SMALL), set={path.replace("__", "."): value for path, value in overrides.items()})


def dense(sizes, batch, updates=2):
    """Return SMALL with layers of these sizes, and three items."""
    random = np.random.default_rng(0)
    rows = [{"x": random.random(sizes[0]).round(2), "y": random.integers(0, 2, sizes[2])} for _ in range(3)]
    shape = {f"layers__{name}__size": size for name, size in zip(("input", "hidden", "output"), sizes, strict=True)}
    return small(**shape, data__items={"rows": rows}, stages__learn__batch=batch, stages__learn__updates=updates,
                 stages__learn__optimizer__rate=1e-4)  # fmt: skip


def run(spec, **options):
    return netspec.run(spec, **{"report": False, "progress": False, "jobs": 1} | options)


def command(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


def plan_of(document, seed=0):
    return Plan(document if isinstance(document, netspec.Spec) else netspec.load(copy.deepcopy(document)), seed)


def trainer_of(plan, engine=EXACT):
    """Return the first stage's trainer, and the connections that it starts from."""
    stage = next(iter(plan.stages.values()))
    connections = initial_connections(plan.network, plan.seed, engine.dtype)
    connections = entering_stage(plan.network, plan.materials, connections, stage.name)
    return Trainer(stage, connections, plan.seed, engine, keeps_gradients=True), connections


def advance(trainer, updates=1):
    return alone(trainer.advance(updates)).losses


def record_of(document, engine=EXACT, seed=0):
    return alone(Course(plan_of(document, seed), engine).run())


def values(record, test, measure):
    return record.whole_series()[test, measure].columns["value"]


def assert_same_course(found, expected, tolerance=1e-9):
    close = {"rtol": tolerance, "atol": tolerance}
    assert found.divergence == expected.divergence
    np.testing.assert_allclose(found.whole_losses()["learn"], expected.whole_losses()["learn"], **close)
    for name, weights in expected.weights.get("learn", {}).items():
        np.testing.assert_allclose(found.weights["learn"][name], weights, **close)
    for key, series in expected.whole_series().items():
        assert found.whole_series()[key].all_labels == series.all_labels
        for name, column in series.columns.items():
            np.testing.assert_allclose(found.whole_series()[key].columns[name], column, **close)


def contents(folder):
    """Return every file in a folder by name, but for the lock."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".netspec-lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
