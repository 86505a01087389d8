"""The run folder: where each thing lies, whose folder it is, and what may be removed from it."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from netspec.data.store import Store
from netspec.data.weight_files import read_tensors, tensor_bytes
from netspec.errors import InputError, listing, shown
from netspec.files import PARTIAL_SUFFIX, read_bytes, write_bytes
from netspec.formulas.evaluate import Array
from netspec.spec.loading import read_origin, resolve
from netspec.spec.model import Origin, Spec
from netspec.spec.procedure import START
from netspec.training.engine import Engine
from netspec.training.record import Record

FORMAT = 1
MANIFEST_FILE, SPEC_FILE, REPORT_FILE, FIGURE_LIST = "run.json", "spec.yaml", "report.html", "figures/index.txt"
TABLE_FILES = ("measures.csv", "training.csv", "claims.csv", "networks.csv")
RESULTS, CHECKPOINT, WEIGHTS = "results.safetensors", "checkpoint.safetensors", "weights.safetensors"
_LOCK = ".netspec-lock"
_LITTER = (_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini")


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
            lock = FileLock(self.path / _LOCK, timeout=0).acquire()
        except Timeout:
            raise InputError(f'"{shown(self.path)}" is in use by another run.') from None
        with lock:
            yield

    @contextlib.contextmanager
    def holding(
        self, manifest: Manifest, files: Mapping[str, bytes], inputs: Collection[Path], overwrite: bool
    ) -> Iterator[None]:
        """Make this the folder of a study, or find that it is already, and keep other runs out meanwhile."""
        self._what_to_remove(manifest, files, inputs, overwrite)  # a refusal leaves no trace, not even a lock
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f'cannot make the folder "{shown(self.path)}": {error.strerror}.') from None
        with self.locked():
            self._remove_all(self._what_to_remove(manifest, files, inputs, overwrite))
            if not (self.path / MANIFEST_FILE).exists():
                self.put(MANIFEST_FILE, json.dumps(asdict(manifest), indent=1).encode())
            self.__dict__.pop("manifest", None)
            for name, content in files.items():
                if not (self.path / name).exists():
                    self.put(name, content)
            self._check_unedited(files)
            yield

    def _what_to_remove(
        self, manifest: Manifest, files: Collection[str], inputs: Collection[Path], overwrite: bool
    ) -> list[Path]:
        entries = [p for p in self.path.glob("*") if p.name not in _LITTER and not p.name.endswith(PARTIAL_SUFFIX)]
        partials = list(self.path.glob(f".*{PARTIAL_SUFFIX}"))
        try:
            existing = RunFolder(self.path).manifest
        except InputError:
            if (self.path / MANIFEST_FILE).exists():
                raise
            existing = None
        if existing and existing.identity == manifest.identity and not overwrite:
            return partials
        if entries and not overwrite:
            held = (
                "another study (the spec, its data, the variants or the precision differ)"
                if existing
                else "other files"
            )
            raise InputError(
                f'"{shown(self.path)}" already holds {held}. Choose another --out, or add --overwrite, which '
                "removes only what netspec wrote there."
            )
        ours = self._written_files(existing) if existing else []
        if needed := [shown(path) for path in inputs if path in ours]:
            raise InputError(
                f"this study reads {listing(needed)}, which --overwrite would remove. Choose another --out."
            )
        wanted = (
            self.path / name
            for name in (*files, *TABLE_FILES, REPORT_FILE, *(() if existing else ("figures", "networks")))
        )
        if in_the_way := [shown(path) for path in wanted if path.exists() and path not in ours]:
            raise InputError(
                f"netspec did not write {listing(in_the_way)} as it is now, and leaves it be. Choose another --out."
            )
        return [*partials, *ours]

    def figure_files(self) -> list[Path]:
        index = self.path / FIGURE_LIST
        return (
            [index.with_name(Path(name).name) for name in index.read_text("utf-8").splitlines()]
            if index.exists()
            else []
        )

    def _written_files(self, manifest: Manifest) -> list[Path]:
        """The manifest comes last, so that a removal that is cut short can be finished."""
        networks = [
            path
            for condition in manifest.conditions
            for name in (
                RESULTS,
                CHECKPOINT,
                WEIGHTS,
                f".*{PARTIAL_SUFFIX}",
                *(f"after-{s}.safetensors" for s in condition.stages),
            )
            for path in (self.path / "networks" / Path(condition.name).name).glob(f"[0-9]*/{name}")
        ]
        # A spec or a data file that has been edited is the user's now.
        inputs = [
            self.path / name
            for name in manifest.sha256
            if ".." not in Path(name).parts and self._is_as_written(name, manifest)
        ]
        others = (self.path / name for name in (FIGURE_LIST, *TABLE_FILES, REPORT_FILE, MANIFEST_FILE))
        return [*networks, *inputs, *self.figure_files(), *others]

    def _is_as_written(self, name: str, manifest: Manifest) -> bool:
        path = self.path / name
        return path.is_file() and hashlib.sha256(read_bytes(path, None)).hexdigest() == manifest.sha256[name]

    def _remove_all(self, paths: list[Path]) -> None:
        for path in paths:
            path.unlink(missing_ok=True)
        for folder in sorted(
            {parent for path in paths for parent in path.parents if self.path in parent.parents}, reverse=True
        ):
            with contextlib.suppress(OSError):  # it stays if it holds something of the user's
                folder.rmdir()

    def _check_unedited(self, files: Mapping[str, bytes]) -> None:
        """Networks are trained from the folder's own spec and data, so those must still be the study's."""
        for name, content in files.items():
            if not self._is_as_written(name, self.manifest) and read_bytes(self.path / name, None) != content:
                raise InputError(
                    f'"{shown(self.path / name)}" has been edited since the study began. Move it away, and the same '
                    "command writes it again."
                )
