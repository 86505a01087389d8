"""Whose folder a path is, and what may be removed from it: only what netspec wrote, as it wrote it."""

import contextlib
import json
import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from netspec.errors import InputError, listing, shown
from netspec.files import PARTIAL_SUFFIX
from netspec.study import format_1
from netspec.study.checksums import CHECKSUMS_FILE
from netspec.study.folder import (
    CHECKPOINT,
    LOCK_FILE,
    MANIFEST_FILE,
    REPORT_FILE,
    RESULTS,
    TABLE_FILES,
    Manifest,
    RunFolder,
)

_LITTER = (LOCK_FILE, CHECKSUMS_FILE, ".DS_Store", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Tenant:
    """A study that wants a folder."""

    manifest: Manifest
    files: Mapping[str, bytes]  # its spec and data, by name
    inputs: Collection[Path]  # the user's files that those came from
    writes_report: bool
    difference: Callable[[RunFolder], str]  # what else a folder holds, if it does not hold this study


@contextlib.contextmanager
def claim_folder(path: Path, tenant: Tenant, overwrite: bool) -> Iterator[RunFolder]:
    """Make this the folder of a study, or find that it is already, and keep other runs out meanwhile."""
    _what_to_remove(RunFolder(path), tenant, overwrite)  # a refusal leaves no trace, not even a lock
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f'cannot make the folder "{shown(path)}": {error.strerror}.') from None
    with writing(RunFolder(path)) as before:
        _remove_all(before, _what_to_remove(before, tenant, overwrite))
        folder = RunFolder(path)
        folder.checksums.tidy()
        if not (path / MANIFEST_FILE).exists():
            folder.put(MANIFEST_FILE, json.dumps(asdict(tenant.manifest), indent=1).encode())
        for name, content in tenant.files.items():
            if not (path / name).exists():
                folder.put(name, content)
        folder.check_inputs()
        yield folder


@contextlib.contextmanager
def writing(folder: RunFolder) -> Iterator[RunFolder]:
    """Lock a folder, and keep its list of checksums in order."""
    with folder.locked():
        is_unlisted = (folder.path / MANIFEST_FILE).exists() and not folder.checksums.exists()
        if is_unlisted and (aside := format_1.start_checksums(folder)):
            message = 'The tables and figures that were here may have been edited, so they are kept in "%s".'
            logging.getLogger("netspec").info(message, shown(aside))
        folder.checksums.tidy()
        yield folder
        folder.checksums.tidy()


def check_room(folder: RunFolder, writes_report: bool, more: Sequence[str] = ()) -> None:
    """Refuse where a file of the user's has a name under which results are looked for."""
    ours: Collection[str] = ()
    if (folder.path / MANIFEST_FILE).exists() and not folder.checksums.exists():
        ours = {*format_1.unlisted_files(folder), *format_1.unlisted_outputs(folder)}
    wanted = [*more, *TABLE_FILES, *([REPORT_FILE] if writes_report else [])]
    if in_the_way := [shown(folder.path / name) for name in wanted if name not in ours and folder.is_users(name)]:
        raise InputError(
            f"netspec did not write {listing(in_the_way)} as it is now, and leaves it be. Move it away, or give it "
            "another name."
        )


def _what_to_remove(folder: RunFolder, tenant: Tenant, overwrite: bool) -> list[Path]:
    entries = [p for p in folder.path.glob("*") if p.name not in _LITTER and not p.name.endswith(PARTIAL_SUFFIX)]
    is_run_folder = (folder.path / MANIFEST_FILE).exists()
    partials = [
        p
        for inner in ("", "data/", "figures/", "fits/", "networks/*/*/")
        for p in folder.path.glob(f"{inner}.*{PARTIAL_SUFFIX}")
    ]
    if entries and not overwrite:
        if held := tenant.difference(folder) if is_run_folder else "other files":
            raise InputError(
                f'"{shown(folder.path)}" already holds {held}. Choose another --out, or add --overwrite, which '
                "removes only what netspec wrote there."
            )
        check_room(folder, tenant.writes_report)
        return partials
    ours = _written_files(folder) if is_run_folder else []
    if needed := [shown(path) for path in tenant.inputs if path in ours]:
        raise InputError(f"this study reads {listing(needed)}, which --overwrite would remove. Choose another --out.")
    # A network's file that is left behind would pass for one of this study's.
    networks = [
        path.relative_to(folder.path).as_posix()
        for condition in tenant.manifest.conditions
        for name in (RESULTS, *condition.weight_files)
        for path in (folder.path / "networks" / condition.name).glob(f"*/{name}")
    ]
    check_room(folder, tenant.writes_report, [*tenant.files, *networks])
    return [*partials, *ours]


def _written_files(folder: RunFolder) -> list[Path]:
    """The manifest comes last, so that a removal that is cut short can be finished."""
    checkpoints = [
        path
        for condition in folder.manifest.conditions
        for path in (folder.path / "networks" / Path(condition.name).name).glob(f"[0-9]*/{CHECKPOINT}")
    ]
    if folder.checksums.exists():
        names = [name for name in folder.checksums.names() if name != MANIFEST_FILE and not folder.is_users(name)]
    else:
        names = format_1.unlisted_files(folder)
    return [*checkpoints, *(folder.path / name for name in names), folder.path / MANIFEST_FILE]


def _remove_all(folder: RunFolder, paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
    inner = {parent for path in paths for parent in path.parents if folder.path in parent.parents}
    for emptied in sorted(inner, reverse=True):
        with contextlib.suppress(OSError):  # it stays if it holds something of the user's
            emptied.rmdir()
