"""How many networks can be on a GPU at once."""

from netspec.backends.cuda import device
from netspec.backends.machine import Machine
from netspec.training.engine import Engine
from netspec.training.plan import Plan
from netspec.training.stage import Trainer
from netspec.training.testing import Tester
from netspec.training.weights import initial_connections

_SHARE_OF_MEMORY = 0.7  # the rest is for index tables and measures


def networks_that_fit(plan: Plan, engine: Engine, neighbours: int) -> int:
    """Judge by one network, at its largest stage with its largest test. The host holds less for each than the GPU."""
    import psutil

    connections = initial_connections(plan.network, plan.seed, engine.dtype)
    stages = (Trainer(stage, connections, plan.seed, engine).machine for stage in plan.stages.values())
    tests = (Tester(test, plan.seed, engine).loaded(connections) for test in plan.tests)
    each = max(map(_bytes, stages), default=0) + max(map(_bytes, tests), default=0)
    room = _SHARE_OF_MEMORY * min(device.free_bytes(), psutil.virtual_memory().available) / neighbours
    return max(1, int(room / max(1, each)))


def _bytes(machine: Machine) -> int:
    return sum(len(array) * array.strides[0] for array in machine.arrays.values())
