"""The run folder: where each thing lies, and how it is read and written."""

from __future__ import annotations

import contextlib
import itertools
import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from netspec.arrays import Array
from netspec.data.cache import Cache
from netspec.data.weight_files import read_tensors, tensor_bytes
from netspec.errors import InputError, shown
from netspec.files import file_digest, read_bytes, replacing, user_path, write_bytes
from netspec.spec.loading import read_origin, resolve
from netspec.spec.model import Origin, Spec
from netspec.spec.procedure import START
from netspec.study.checksums import CHECKSUMS_FILE, Checksums, digest_of
from netspec.study.provenance import without_seeds
from netspec.training.engine import Engine
from netspec.training.record import Record

FORMAT = 2
MANIFEST_FILE, SPEC_FILE, REPORT_FILE, FIGURE_LIST = "run.json", "spec.yaml", "report.html", "figures/index.txt"
TABLE_FILES = ("measures.csv", "training.csv", "claims.csv", "networks.csv")
RESULTS, CHECKPOINT, WEIGHTS_FILE = "results.safetensors", "checkpoint.safetensors", "weights.safetensors"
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
    as_written: str = ""  # a digest of the user's own layers, projections and stages, before any `--set`

    @property
    def title(self) -> str:
        return ", ".join([self.variant, *(f"{path}={value}" for path, value in self.varied.items())])

    @property
    def weight_files(self) -> list[str]:
        """Return the names of those that a network has, if it does not diverge."""
        return [*(f"after-{stage}.safetensors" for stage in self.stages[:-1]), WEIGHTS_FILE]


@dataclass(frozen=True)
class Manifest:
    format: int
    name: str
    identity: str  # a digest of all that decides a network's results, apart from its seed
    backend: str
    dtype: str
    versions: dict[str, str]  # that trained the networks
    sha256: dict[str, str]  # of each data file, and of spec.yaml without its seeds
    labels: list[str]
    conditions: list[Condition]
    tested_with: dict[str, str] = field(default_factory=dict)  # versions, where saved networks were tested again


class RunFolder:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = user_path(path)
        self.checksums = Checksums(self.path)
        self.cache = Cache(before_making=self.check_inputs)
        self._checked_spec = ""  # its hash
        self._resolved = lru_cache(maxsize=64)(lambda name: resolve(replace(self._origin, variant=name)))

    @cached_property
    def _manifest_bytes(self) -> bytes:
        if not (self.path / MANIFEST_FILE).is_file():
            raise InputError(f'"{shown(self.path)}" is not a run folder: it has no {MANIFEST_FILE}.')
        return read_bytes(self.path / MANIFEST_FILE, None)

    @cached_property
    def manifest(self) -> Manifest:
        try:
            fields = json.loads(self._manifest_bytes)
            if fields["format"] > FORMAT:
                raise InputError(f'"{shown(self.path)}" was written by a later netspec. Upgrade to open it.')
            return Manifest(**fields | {"conditions": [Condition(**condition) for condition in fields["conditions"]]})
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f'"{shown(self.path / MANIFEST_FILE)}" is damaged, or was not written by netspec.'
            ) from None

    @property
    def engine(self) -> Engine:
        return Engine.chosen(self.manifest.backend, self.manifest.dtype)

    @cached_property
    def _origin(self) -> Origin:
        self.check_unreplaced()
        self._check_input(SPEC_FILE)
        return read_origin(self.path / SPEC_FILE)

    def spec(self, condition: Condition) -> Spec:
        return self._resolved(condition.name)

    # Nothing is computed from a file that has changed

    def check_unreplaced(self) -> None:
        """Refuse to go on if the folder has been overwritten since it was opened."""
        path = self.path / MANIFEST_FILE
        if self._manifest_bytes != (path.read_bytes() if path.is_file() else None):
            raise InputError(f'"{shown(self.path)}" now holds another study, or none. Give each study its own `out`.')

    def check_inputs(self) -> None:
        self.check_unreplaced()
        for name in self.manifest.sha256:
            self._check_input(name)

    def is_input_as_written(self, name: str) -> bool:
        digest, expected = self.checksums.digest_now(name), self.manifest.sha256[name]
        if name != SPEC_FILE or digest is None:
            return digest == expected
        if digest != self._checked_spec and (
            digest_of(without_seeds((self.path / name).read_bytes())) == expected or self.checksums.knows(name, digest)
        ):
            self._checked_spec = digest
        return digest == self._checked_spec

    def _check_input(self, name: str) -> None:
        if not self.is_input_as_written(name):
            state = (
                "has been edited since the study began. Move it away, and"
                if (self.path / name).exists()
                else "is missing. Put it back, or"
            )
            raise InputError(f'"{shown(self.path / name)}" {state} the command that made the folder writes it again.')

    def _check_network_file(self, name: str) -> None:
        if self.checksums.exists() and not self.checksums.is_as_written(name):
            self.check_unreplaced()
            raise InputError(
                f'"{shown(self.path / name)}" is not as netspec wrote it. Move it away, and the command that made the '
                f"folder makes it again; or, to vouch for all the networks as they are, remove {CHECKSUMS_FILE}."
            )

    # Writing

    def put(self, name: str, content: bytes) -> None:
        """Write one of the study's own files. A checkpoint is scratch, and is not listed."""
        if not name.endswith(CHECKPOINT):
            if self.is_users(name):
                raise InputError(f'netspec did not write "{shown(self.path / name)}" as it is now, and leaves it be.')
            self.checksums.note(name, digest_of(content))
        write_bytes(self.path / name, content)

    @contextlib.contextmanager
    def publishing(self, name: str) -> Iterator[Path]:
        """Yield a path to write a table, figure or page to. If a user's file has that name, ours goes beside it."""
        with replacing(
            self.path / name, finally_at=lambda partial: self._place_for(name, file_digest(partial))
        ) as path:
            yield path

    def _place_for(self, name: str, digest: str) -> Path:
        stem, _, ending = name.rpartition(".")
        others = (f"{stem}.new{number if number > 1 else ''}.{ending}" for number in itertools.count(1))
        free = next(
            n for n in itertools.chain([name], others) if not self.is_users(n) or self.checksums.digest_now(n) == digest
        )
        if free != name:
            message = '"%s" is yours now, and is left as it is. The current one is "%s".'
            logging.getLogger("netspec").warning(message, shown(self.path / name), shown(self.path / free))
        self.checksums.note(free, digest)
        return self.path / free

    def is_users(self, name: str) -> bool:
        """Tell a file that netspec did not write as it is now. A network's file that cannot be read is just damaged."""
        path = self.path / name
        if not (path.exists() or path.is_symlink()) or self.checksums.is_as_written(name):
            return False
        return not (name in self.checksums.names() and name.endswith(".safetensors") and not _can_be_opened(path))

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
        for name in (self.network_file(condition, seed, name) for name in condition.weight_files):
            if not _can_be_opened(self.path / name):
                return None if self.results(condition, seed).divergence else self.path / name
            self._check_network_file(name)
        return None

    def finished_seeds(self, condition: Condition) -> list[int]:
        results = (self.path / "networks" / condition.name).glob(f"*/{RESULTS}")
        return sorted(int(path.parent.name) for path in results if path.parent.name.isdecimal())

    def seeds(self) -> list[int]:
        """Return those that are finished in any condition."""
        return sorted({seed for condition in self.manifest.conditions for seed in self.finished_seeds(condition)})

    def results(self, condition: Condition, seed: int) -> Record:
        name = self.network_file(condition, seed, RESULTS)
        record = Record.read(self.path / name)
        self._check_network_file(name)
        return record

    def checkpoint(self, condition: Condition, seed: int) -> Record:
        path = self.path / self.network_file(condition, seed, CHECKPOINT)
        return Record.read(path) if path.exists() else Record()

    def weights(self, condition: Condition, seed: int, after: str | None = None) -> dict[str, Array]:
        name = self.network_file(condition, seed, WEIGHTS_FILE if after is None else f"after-{after}.safetensors")
        weights = read_tensors(self.path / name)
        self._check_network_file(name)
        return dict(sorted(weights.items()))

    def save_checkpoint(self, condition: Condition, seed: int, record: Record) -> None:
        self.put(self.network_file(condition, seed, CHECKPOINT), record.to_bytes())

    def save_results(self, condition: Condition, seed: int, record: Record) -> None:
        """The results go last, as they mark the network as finished."""
        files = {f"after-{stage}.safetensors": weights for stage, weights in record.weights.items()}
        if record.divergence is None:
            files[WEIGHTS_FILE] = files.pop(list(files)[-1])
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
        except PermissionError as error:
            raise InputError(f'cannot write in "{shown(self.path)}": {error.strerror}.') from None
        with lock:
            yield


def _can_be_opened(path: Path) -> bool:
    try:
        safe_open(path, "numpy")
    except (OSError, SafetensorError):
        return False
    return True
