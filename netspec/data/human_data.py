"""Files of people's data: one, or one for each person. They stay where they are, and are known by their hash."""

from pathlib import Path

import numpy as np

from netspec.data.data_file import DataFile
from netspec.data.large_tables import end_to_end, plain_table
from netspec.data.sources import file_table
from netspec.data.table import Column, Table
from netspec.digests import digest
from netspec.errors import InputError, Position, Remarks, listing, shown
from netspec.files import file_digest, format_of, read_start
from netspec.limits import TABLE_ROWS
from netspec.spec.data import TableSpec

_LARGE = 1_000_000  # bytes, in all the files
_FILE_COLUMN = "file"


def files_of(spec: TableSpec) -> list[Path]:
    assert spec.file is not None
    if "*" not in str(spec.file):
        return [spec.file]
    found = Path(spec.file.anchor).glob(str(spec.file.relative_to(spec.file.anchor)))
    if paths := sorted(path for path in found if path.is_file() and not path.name.startswith((".", "~$"))):
        return paths
    raise InputError(f'no file matches "{shown(spec.file)}".', spec.place("file"))


def hash_of(spec: TableSpec) -> str:
    """Return one file's SHA-256, or a digest of the names and hashes of several."""
    hashes = []
    for path in (paths := files_of(spec)):
        read_start(path, spec.place("file"))  # which says why it cannot be read
        hashes.append(file_digest(path))
    return hashes[0] if paths == [spec.file] else digest([*_told_apart(paths), *hashes])


def with_hash(_: Remarks, spec: TableSpec) -> TableSpec:
    return spec if spec.sha256 else spec.model_copy(update={"sha256": hash_of(spec)})


def peoples_table(name: str, spec: TableSpec, remarks: Remarks) -> Table:
    assert spec.file is not None
    if hash_of(spec) != spec.sha256:
        advice = "To fit it as it is now, give your own spec to `netspec test`."
        raise InputError(f'"{shown(spec.file)}" has changed since the study began. {advice}', spec.place("sha256"))
    paths = files_of(spec)
    is_large = sum(path.stat().st_size for path in paths if path.is_file()) > _LARGE
    may_be_plain = is_large and not spec.columns and spec.quoted is not False
    tables = []
    for path in paths:
        one = spec.model_copy(update={"file": path})
        DataFile.of(one).refuse_binary()
        plain = plain_table(name, DataFile.of(one)) if may_be_plain else None
        tables.append(file_table(name, one, remarks) if plain is None else plain)
        TABLE_ROWS.check(sum(map(len, tables)), f'table "{name}"', spec.place("file"))
    return tables[0] if paths == [spec.file] else _joined(name, tables, paths)


def _joined(name: str, tables: list[Table], paths: list[Path]) -> Table:
    for table, path in zip(tables, paths, strict=True):
        if others := table.columns.keys() ^ tables[0].columns.keys():
            rule = f'this file and "{shown(paths[0])}" must have the same columns'
            raise InputError(f"{rule}, and only one has {listing(sorted(others))}.", Position(str(path), 1))
    which = np.repeat(np.arange(len(paths), dtype=np.int32), list(map(len, tables)))
    files = Column(_FILE_COLUMN, _told_apart(paths), [Position(str(path)) for path in paths], which)
    columns = {
        key: end_to_end(key, [table.columns.pop(key) for table in tables], paths) for key in list(tables[0].columns)
    }
    return Table(name, {_FILE_COLUMN: files} | columns)


def _told_apart(paths: list[Path]) -> list[str]:
    """Name each file without its ending, and with as many of its folders as it takes."""
    shared = next(folder for folder in paths[0].parents if all(path.is_relative_to(folder) for path in paths))
    names = [path.relative_to(shared).as_posix() for path in paths]
    stems = [name[: name.lower().rfind(format_of(path))] for name, path in zip(names, paths, strict=True)]
    return stems if len(set(stems)) == len(stems) else names
