"""Reading the user's text files, and writing files so that a reader never meets half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from netspec.errors import InputError, Position, shown

PARTIAL_SUFFIX = ".netspec-partial"


def read_bytes(path: Path, named_at: Position | None) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f'cannot read "{shown(path)}": {error.strerror}.', named_at) from None


def read_text(path: Path, named_at: Position | None) -> str:
    content = read_bytes(path, named_at)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        at = Position(str(path), content.count(b"\n", 0, error.start) + 1)
        raise InputError('this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").', at) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It replaces `path` if the block succeeds, and is removed if not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
