"""Routines that grow forests, compiled by Numba once per machine."""

import contextlib
import hashlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from filelock import FileLock
from numba.core import event
from numba.extending import register_jitable

from netspec.files import write_bytes
from netspec.program import forest as forests
from netspec.program.forest import Moments, empty_forest, grow, look_up, rows_of_turn, turns
from netspec.version import __version__

for _function in (grow, look_up, turns, rows_of_turn):  # none allocates, so none need count references
    register_jitable(_nrt=False, forceinline=True)(_function)


def cache_folder() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen) / "netspec-kernels" if chosen else platformdirs.user_cache_path("netspec", appauthor=False)


class _Announcer(event.Listener):  # type: ignore[misc]
    has_spoken = False

    def on_start(self, _: Any) -> None:
        if not self.has_spoken:  # printed, not logged, so that a worker process or a notebook shows it too
            print("Compiling for this machine. That takes a few seconds, and happens once.", file=sys.stderr)
        self.has_spoken = True

    def on_end(self, _: Any) -> None:
        pass


@contextlib.contextmanager
def _one_process_at_a_time() -> Iterator[None]:
    """Numba does not lock its cache, and two first runs at once can leave it corrupt."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            stack.enter_context(FileLock(cache_folder() / "runner.lock"))
        yield


def compiled_over_forests(define: Callable[[str], Callable[..., int]], *examples: Any) -> Callable[..., int]:
    """Compile a routine of a forest, its moments, batches of int32, and further arguments like the `examples`.

    `define` returns it as a closure that holds the text given: Numba's cache key covers a closure's values, but not
    the other files that it calls into.
    """
    whole, table = np.zeros(1, np.int64), np.zeros((2, 2), np.int32)
    moments = Moments(whole, table[0], table.astype(bool), table, table.astype(np.int64), False, 0, table)
    signature = numba.int64(*map(numba.typeof, (empty_forest(moments, 1), moments, table, *examples)))
    routine = define(hashlib.sha256(inspect.getsource(forests).encode()).hexdigest())
    with _one_process_at_a_time(), event.install_listener("numba:compile", _Announcer()):
        try:
            return _through_checked_cache(routine, signature)
        except (RuntimeError, OSError):  # there is nowhere to write a cache
            return numba.njit(signature, nogil=True, _nrt=False)(routine)


def _through_checked_cache(routine: Callable[..., int], signature: Any) -> Callable[..., int]:
    """Numba trusts its cache, and would run damaged machine code. So each file gets a hash, and must match it.

    The hash covers netspec's version too: Numba unpickles an older release's index before it finds that it is stale.
    """
    compiled = numba.njit(cache=True, nogil=True, _nrt=False)(routine)
    folder = Path(compiled.stats.cache_path)
    stem = Path(inspect.getfile(routine)).stem

    def seals() -> dict[Path, bytes]:
        files = folder.glob(f"{stem}.*.py{sys.version_info.major}{sys.version_info.minor}*.nb[ic]")
        return {path: hashlib.sha256(__version__.encode() + path.read_bytes()).digest() for path in files}

    def is_sealed(path: Path, digest: bytes) -> bool:
        seal = path.with_name(f"{path.name}.sha256")
        return seal.is_file() and seal.read_bytes() == digest

    if not all(is_sealed(*entry) for entry in seals().items()):
        for path in seals():
            path.unlink()
    compiled.compile(signature)
    compiled.disable_compile()
    if compiled.stats.cache_misses:
        for path, digest in seals().items():
            write_bytes(path.with_name(f"{path.name}.sha256"), digest)
    return compiled
