"""How programs are run: on which backend, in which precision, and with which optimisations."""

import importlib
from dataclasses import dataclass

from netspec.backends.machine import Machine
from netspec.errors import InputError, Position, unknown
from netspec.program.compile import ALL_PASSES, NO_PASSES, Passes
from netspec.program.program import Contents, Program

# Imported on first use, so that checking a spec never loads a compiler.
BACKENDS = {
    "numpy": ("netspec.backends.cpu.machine", "CpuMachine"),
    "reference": ("netspec.backends.reference", "ReferenceMachine"),
}
DTYPES = ("float32", "float64")


@dataclass(frozen=True)
class Engine:
    backend: str = "numpy"
    dtype: str = "float32"
    passes: Passes = ALL_PASSES

    @staticmethod
    def chosen(backend: str, dtype: str) -> "Engine":
        """Return the engine that a user's options name."""
        for option, value, known in (("backend", backend, BACKENDS), ("dtype", dtype, DTYPES)):
            if value not in known:
                raise InputError(unknown(option, str(value), known), Position(f"--{option}"))
        return Engine(backend, dtype, NO_PASSES if backend == "reference" else ALL_PASSES)

    def load(self, program: Program, contents: Contents, batch: int, capacity: int | None = None) -> Machine:
        module, name = BACKENDS[self.backend]
        return getattr(importlib.import_module(module), name)(program, [contents], self.dtype, batch, capacity)
