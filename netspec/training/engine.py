"""How programs are run: on which backend, in which precision, and with which optimisations."""

import contextlib
import importlib
from dataclasses import dataclass
from typing import NamedTuple

from netspec.backends.cuda import device
from netspec.backends.machine import Machine
from netspec.errors import InputError, Position, unknown
from netspec.program.compile import ALL_PASSES, NO_PASSES, Passes
from netspec.program.program import Contents, Program


class Backend(NamedTuple):
    module: str  # imported on first use, so that checking a spec never loads a compiler
    machine: str
    passes: Passes = ALL_PASSES  # those that suit it
    is_gpu: bool = False
    seconds_per_run: float = 0.1  # between looks at the clock, the progress bar and Ctrl-C


BACKENDS = {
    "numpy": Backend("netspec.backends.cpu.machine", "CpuMachine"),
    "cupy": Backend(
        "netspec.backends.cuda.machine", "CudaMachine", ALL_PASSES & ~Passes.DOTS, is_gpu=True, seconds_per_run=0.5
    ),
    "reference": Backend("netspec.backends.reference", "ReferenceMachine", NO_PASSES),
}
DTYPES = ("float32", "float64")


@dataclass(frozen=True)
class Engine:
    backend: str = "numpy"
    dtype: str = "float32"
    chosen_passes: Passes | None = None  # by default, those that suit the backend
    threads: int = 1

    @staticmethod
    def chosen(backend: str, dtype: str) -> "Engine":
        """Return the engine that a user's options name."""
        for option, value, known in (("backend", backend, BACKENDS), ("dtype", dtype, DTYPES)):
            if value not in known:
                raise InputError(unknown(option, str(value), known), Position(f"--{option}"))
        return Engine(backend, dtype)

    @property
    def passes(self) -> Passes:
        return self.traits.passes if self.chosen_passes is None else self.chosen_passes

    @property
    def traits(self) -> Backend:
        return BACKENDS[self.backend]

    @property
    def machine(self) -> type[Machine]:
        return getattr(importlib.import_module(self.traits.module), self.traits.machine)

    def in_use(self) -> contextlib.AbstractContextManager[None]:
        """Refuse at once if the backend cannot run here, and put its failures in the user's terms."""
        return device.failures_explained() if self.traits.is_gpu else contextlib.nullcontext()

    def load(self, program: Program, contents: Contents, batch: int, capacity: int | None = None) -> Machine:
        return self.machine(program, contents, self.dtype, batch, capacity, self.threads)
