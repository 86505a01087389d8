"""Turning a generated module into machine code, and keeping that on disk for the next run."""

import contextlib
import hashlib
import os
import threading
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import ParamSpec, cast

import llvmlite
import llvmlite.binding as llvm
from llvmlite import ir

from netspec.backends.compiling import cache_folder
from netspec.files import write_bytes

ENTRY = "kernel"  # the name of the function in a module
P = ParamSpec("P")
_lock = threading.Lock()
_DIGEST_SIZE = hashlib.sha256().digest_size
# The source that a kernel's code could depend on. It is read now, as the files may be replaced while this process runs.
_SOURCES = sorted(
    file for package in ("formulas", "backends") for file in (Path(__file__).parents[3] / package).rglob("*.py")
)
_GENERATORS = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()


@cache
def _processor() -> tuple[str, str]:
    """Return the processor to compile for, and its features. Numba's own settings can name another."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def is_x86() -> bool:
    return llvm.get_process_triple().startswith("x86_64")


def vector_registers() -> tuple[int, int]:
    """Return the size of a vector register in bytes, and how many there are."""
    features = _processor()[1].split(",")
    if "+avx512f" in features:
        return 64, 32
    return (32, 16) if "+avx" in features else (16, 16 if is_x86() else 32)


def _target_machine() -> llvm.TargetMachine:
    name, features = _processor()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(name, features, opt=2, jit=True)


@cache
def _engine() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())


def compiled(build: Callable[P, ir.Module]) -> Callable[P, int]:
    """Turn a function that builds a module into one that returns the address of its kernel.

    The code is stored under the `repr` of the arguments, so that later runs do not even build it.
    """

    @wraps(build)
    def address(*arguments: P.args, **options: P.kwargs) -> int:
        recipe = build.__qualname__, arguments, options, _GENERATORS, _processor(), llvmlite.__version__
        name = "kernel_" + hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]
        with _lock:
            return _engine().get_function_address(name) or _load(name, lambda: build(*arguments, **options))

    return cast(Callable[P, int], cache(address))


def _load(name: str, build: Callable[[], ir.Module]) -> int:
    path = cache_folder() / f"{name}.bin"
    code = _read(path)
    if code is None:
        code = _compile(str(build()).replace(f'@"{ENTRY}"', f'@"{name}"'))
        with contextlib.suppress(OSError):  # without a cache that can be written to, each run compiles
            write_bytes(path, hashlib.sha256(code).digest() + code)
    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return _engine().get_function_address(name)


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, code = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
    return code if hashlib.sha256(code).digest() == digest else None


def _compile(source: str) -> bytes:
    target = _target_machine()
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    # The loops are vectorised and unrolled as written; LLVM's own attempts only cost compile time.
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
    builder = llvm.create_pass_builder(target, options)
    builder.getModulePassManager().run(module, builder)
    return target.emit_object(module)
