"""How many networks can be on a GPU at once, by its memory and by the host's."""

import tracemalloc
from collections.abc import Callable

import numpy as np

from netspec.analysis.series import COLUMN_TYPES
from netspec.backends.cuda import device
from netspec.backends.machine import Machine
from netspec.training.engine import Engine
from netspec.training.plan import Plan
from netspec.training.stage import Trainer
from netspec.training.testing import Tester
from netspec.training.weights import initial_connections

_SHARE_OF_GPU = 0.7  # the rest is for index tables and measures
_SHARE_OF_HOST = 0.5  # less, since a host that runs out kills the process, and there is no second try
_BYTES_PER_VALUE = sum(np.dtype(kind).itemsize for kind in COLUMN_TYPES.values())


def networks_that_fit(make_plan: Callable[[], Plan], engine: Engine, process_count: int) -> int:
    """Judge by one network, at its largest stage with its largest test. What it holds on the host is watched."""
    import psutil

    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        before, plan = tracemalloc.get_traced_memory()[0], make_plan()
        connections = initial_connections(plan.network, plan.seed, engine.dtype)
        stages = (Trainer(stage, connections, plan.seed, engine).machine for stage in plan.stages.values())
        tests = (Tester(test, plan.seed, engine).loaded(connections) for test in plan.tests)
        largest = [max(machines, key=_bytes, default=None) for machines in (stages, tests)]
        on_host = tracemalloc.get_traced_memory()[0] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()
    on_host += _BYTES_PER_VALUE * sum(plan.values_of(test, key) for test in plan.tests for key in test.instruments)
    on_host += 8 * sum(stage.order.updates for stage in plan.stages.values())  # the losses
    on_host += len(plan.stages) * sum(weights.nbytes for weights in connections.weights.values())
    on_gpu = sum(_bytes(machine) for machine in largest if machine)
    by_gpu = _SHARE_OF_GPU * device.free_bytes() / max(1, on_gpu)
    by_host = _SHARE_OF_HOST * psutil.virtual_memory().available / max(1, on_host)
    return max(1, int(min(by_gpu, by_host) / process_count))


def _bytes(machine: Machine) -> int:
    return sum(len(array) * array.strides[0] for array in machine.arrays.values())
