"""Whose folder a path is, and what may be removed from it: only what netspec wrote, as it wrote it."""

import contextlib
import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

from netspec.errors import InputError, listing, shown
from netspec.files import PARTIAL_SUFFIX, read_bytes
from netspec.study.folder import (
    CHECKPOINT,
    FIGURE_LIST,
    LOCK_FILE,
    MANIFEST_FILE,
    REPORT_FILE,
    RESULTS,
    TABLE_FILES,
    WEIGHTS,
    Manifest,
    RunFolder,
)

_LITTER = (LOCK_FILE, ".DS_Store", "Thumbs.db", "desktop.ini")


@contextlib.contextmanager
def holding(
    folder: RunFolder, manifest: Manifest, files: Mapping[str, bytes], inputs: Collection[Path], overwrite: bool
) -> Iterator[None]:
    """Make this the folder of a study, or find that it is already, and keep other runs out meanwhile."""
    _what_to_remove(folder, manifest, files, inputs, overwrite)  # a refusal leaves no trace, not even a lock
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f'cannot make the folder "{shown(folder.path)}": {error.strerror}.') from None
    with folder.locked():
        _remove_all(folder, _what_to_remove(folder, manifest, files, inputs, overwrite))
        if not (folder.path / MANIFEST_FILE).exists():
            folder.put(MANIFEST_FILE, json.dumps(asdict(manifest), indent=1).encode())
        folder.forget_manifest()
        for name, content in files.items():
            if not (folder.path / name).exists():
                folder.put(name, content)
        _check_unedited(folder, files)
        yield


def _what_to_remove(
    folder: RunFolder, manifest: Manifest, files: Collection[str], inputs: Collection[Path], overwrite: bool
) -> list[Path]:
    entries = [p for p in folder.path.glob("*") if p.name not in _LITTER and not p.name.endswith(PARTIAL_SUFFIX)]
    partials = list(folder.path.glob(f".*{PARTIAL_SUFFIX}"))
    try:
        existing = RunFolder(folder.path).manifest
    except InputError:
        if (folder.path / MANIFEST_FILE).exists():
            raise
        existing = None
    if existing and existing.identity == manifest.identity and not overwrite:
        return partials
    if entries and not overwrite:
        held = "another study (the spec, its data, the variants or the precision differ)" if existing else "other files"
        raise InputError(
            f'"{shown(folder.path)}" already holds {held}. Choose another --out, or add --overwrite, which '
            "removes only what netspec wrote there."
        )
    ours = _written_files(folder, existing) if existing else []
    if needed := [shown(path) for path in inputs if path in ours]:
        raise InputError(f"this study reads {listing(needed)}, which --overwrite would remove. Choose another --out.")
    wanted = (
        folder.path / name
        for name in (*files, *TABLE_FILES, REPORT_FILE, *(() if existing else ("figures", "networks")))
    )
    if in_the_way := [shown(path) for path in wanted if path.exists() and path not in ours]:
        raise InputError(
            f"netspec did not write {listing(in_the_way)} as it is now, and leaves it be. Choose another --out."
        )
    return [*partials, *ours]


def _written_files(folder: RunFolder, manifest: Manifest) -> list[Path]:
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
        for path in (folder.path / "networks" / Path(condition.name).name).glob(f"[0-9]*/{name}")
    ]
    # A spec or a data file that has been edited is the user's now.
    inputs = [
        folder.path / name
        for name in manifest.sha256
        if ".." not in Path(name).parts and _is_as_written(folder, name, manifest)
    ]
    others = (folder.path / name for name in (FIGURE_LIST, *TABLE_FILES, REPORT_FILE, MANIFEST_FILE))
    return [*networks, *inputs, *folder.figure_files(), *others]


def _is_as_written(folder: RunFolder, name: str, manifest: Manifest) -> bool:
    path = folder.path / name
    return path.is_file() and hashlib.sha256(read_bytes(path, None)).hexdigest() == manifest.sha256[name]


def _remove_all(folder: RunFolder, paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
    inner = {parent for path in paths for parent in path.parents if folder.path in parent.parents}
    for emptied in sorted(inner, reverse=True):
        with contextlib.suppress(OSError):  # it stays if it holds something of the user's
            emptied.rmdir()


def _check_unedited(folder: RunFolder, files: Mapping[str, bytes]) -> None:
    """Networks are trained from the folder's own spec and data, so those must still be the study's."""
    for name, content in files.items():
        if not _is_as_written(folder, name, folder.manifest) and read_bytes(folder.path / name, None) != content:
            raise InputError(
                f'"{shown(folder.path / name)}" has been edited since the study began. Move it away, and the same '
                "command writes it again."
            )
