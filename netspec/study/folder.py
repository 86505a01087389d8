"""The run folder: where each thing lies, and how it is read and written."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from netspec.arrays import Array
from netspec.data.store import Store
from netspec.data.weight_files import read_tensors, tensor_bytes
from netspec.errors import InputError, shown
from netspec.files import read_bytes, write_bytes
from netspec.spec.loading import read_origin, resolve
from netspec.spec.model import Origin, Spec
from netspec.spec.procedure import START
from netspec.training.engine import Engine
from netspec.training.record import Record

FORMAT = 1
MANIFEST_FILE, SPEC_FILE, REPORT_FILE, FIGURE_LIST = "run.json", "spec.yaml", "report.html", "figures/index.txt"
TABLE_FILES = ("measures.csv", "training.csv", "claims.csv", "networks.csv")
RESULTS, CHECKPOINT, WEIGHTS = "results.safetensors", "checkpoint.safetensors", "weights.safetensors"
LOCK_FILE = ".netspec-lock"


@dataclass(frozen=True)
class Condition:
    name: str  # of its variant in spec.yaml, and of its folder under networks/
    variant: str
    varied: dict[str, str]  # by path
    stages: list[str]
    updates: int
    family: str  # conditions of one family have the same first stage
    published: dict[str, dict[str, str]]  # by claim, then by the claim's own conditions

    @property
    def title(self) -> str:
        return ", ".join([self.variant, *(f"{path}={value}" for path, value in self.varied.items())])


@dataclass(frozen=True)
class Manifest:
    format: int
    name: str
    identity: str  # a digest of all that decides a network's results, apart from its seed
    backend: str
    dtype: str
    versions: dict[str, str]
    sha256: dict[str, str]  # of each data file, and of spec.yaml
    labels: list[str]
    conditions: list[Condition]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.store = Store()
        self._resolved = lru_cache(maxsize=64)(lambda name: resolve(replace(self._origin, variant=name)))

    @cached_property
    def manifest(self) -> Manifest:
        path = self.path / MANIFEST_FILE
        if not path.is_file():
            raise InputError(f'"{shown(self.path)}" is not a run folder: it has no {MANIFEST_FILE}.')
        try:
            fields = json.loads(read_bytes(path, None))
            if fields["format"] > FORMAT:
                raise InputError(f'"{shown(self.path)}" was written by a later netspec. Upgrade to open it.')
            return Manifest(**fields | {"conditions": [Condition(**condition) for condition in fields["conditions"]]})
        except (ValueError, KeyError, TypeError):
            raise InputError(f'"{shown(path)}" is damaged, or was not written by netspec.') from None

    def forget_manifest(self) -> None:
        self.__dict__.pop("manifest", None)

    @property
    def engine(self) -> Engine:
        return Engine.chosen(self.manifest.backend, self.manifest.dtype)

    @cached_property
    def _origin(self) -> Origin:
        return read_origin(self.path / SPEC_FILE)

    def spec(self, condition: Condition) -> Spec:
        return self._resolved(condition.name)

    def put(self, name: str, content: bytes) -> None:
        write_bytes(self.path / name, content)

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    # One network's files

    @staticmethod
    def network_file(condition: Condition, seed: int, name: str) -> str:
        return f"networks/{condition.name}/{seed}/{name}"

    def is_finished(self, condition: Condition, seed: int) -> bool:
        return (self.path / self.network_file(condition, seed, RESULTS)).exists()

    def broken_weights(self, condition: Condition, seed: int) -> Path | None:
        """Return a finished network's weights file that is missing or cut short, if it has one."""
        for name in (*(f"after-{stage}.safetensors" for stage in condition.stages[:-1]), WEIGHTS):
            path = self.path / self.network_file(condition, seed, name)
            try:
                safe_open(path, "numpy")
            except (OSError, SafetensorError):
                return None if self.results(condition, seed).divergence else path
        return None

    def finished_seeds(self, condition: Condition) -> list[int]:
        results = (self.path / "networks" / condition.name).glob(f"*/{RESULTS}")
        return sorted(int(path.parent.name) for path in results if path.parent.name.isdigit())

    def results(self, condition: Condition, seed: int) -> Record:
        return Record.read(self.path / self.network_file(condition, seed, RESULTS))

    def checkpoint(self, condition: Condition, seed: int) -> Record:
        path = self.path / self.network_file(condition, seed, CHECKPOINT)
        return Record.read(path) if path.exists() else Record()

    def weights(self, condition: Condition, seed: int, after: str | None = None) -> dict[str, Array]:
        name = WEIGHTS if after is None else f"after-{after}.safetensors"
        return dict(sorted(read_tensors(self.path / self.network_file(condition, seed, name)).items()))

    def save_checkpoint(self, condition: Condition, seed: int, record: Record) -> None:
        self.put(self.network_file(condition, seed, CHECKPOINT), record.to_bytes())

    def save_results(self, condition: Condition, seed: int, record: Record) -> None:
        """The results go last, as they mark the network as finished."""
        files = {f"after-{stage}.safetensors": weights for stage, weights in record.weights.items()}
        if record.divergence is None:
            files[WEIGHTS] = files.pop(list(files)[-1])
        files.pop(f"after-{START}.safetensors", None)  # the seed gives them again
        for name, weights in files.items():
            self.put(self.network_file(condition, seed, name), tensor_bytes(weights))
        self.put(self.network_file(condition, seed, RESULTS), replace(record, weights={}).to_bytes())
        self.remove(self.network_file(condition, seed, CHECKPOINT))

    # The folder as a whole

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        try:
            lock = FileLock(self.path / LOCK_FILE, timeout=0).acquire()
        except Timeout:
            raise InputError(f'"{shown(self.path)}" is in use by another run.') from None
        with lock:
            yield

    def figure_files(self) -> list[Path]:
        index = self.path / FIGURE_LIST
        return (
            [index.with_name(Path(name).name) for name in index.read_text("utf-8").splitlines()]
            if index.exists()
            else []
        )
