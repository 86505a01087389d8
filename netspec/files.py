"""Reading the user's text files, and writing files so that a reader never meets half of one."""

import bz2
import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from netspec.errors import InputError, Position, shown
from netspec.limits import FILE_BYTES

PARTIAL_SUFFIX = ".netspec-partial"
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_PIECE = 1 << 22
NOT_UTF_8 = 'this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").'


def format_of(path: Path) -> str:
    """Return the ending that says what a file holds, whether or not it is compressed."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def _unreadable(path: Path, error: Exception, named_at: Position | None) -> InputError:
    return InputError(f'cannot read "{shown(path)}": {getattr(error, "strerror", None) or error}.', named_at)


def read_bytes(path: Path, named_at: Position | None) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _unreadable(path, error, named_at) from None


def read_pieces(path: Path, named_at: Position | None = None) -> Iterator[str]:
    """Yield a text file, compressed or not, in pieces that end where a line does."""
    lines = 0
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            while piece := file.read(_PIECE) + file.readline(FILE_BYTES.most):
                yield piece.decode("utf-8-sig")
                lines += piece.count(b"\n")
    except UnicodeDecodeError as error:
        at = Position(str(path), lines + piece.count(b"\n", 0, error.start) + 1)
        raise InputError(NOT_UTF_8, at) from None
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, error, named_at) from None


def read_text(path: Path, named_at: Position | None) -> str:
    pieces = []
    for piece in read_pieces(path, named_at):
        pieces.append(piece)
        FILE_BYTES.check(sum(map(len, pieces)), f'"{shown(path)}"', named_at)
    return "".join(pieces)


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


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """As `replacing`, for a file that the user named, which must not take the place of another."""
    if path.exists():
        raise InputError(f'"{shown(path)}" exists already. Choose another name, or remove it.')
    try:
        with replacing(path) as partial:
            yield partial
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f'cannot write "{shown(path)}": {error.strerror}.') from None


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
