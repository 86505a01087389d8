"""Reading the user's text files, and writing files so that a reader never meets half of one."""

import bz2
import contextlib
import gzip
import hashlib
import json
import os
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from netspec.errors import InputError, Position, shown
from netspec.limits import FILE_BYTES

PARTIAL_SUFFIX = ".netspec-partial"
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_PIECE = 1 << 22
_partials: set[Path] = set()
NOT_UTF_8 = 'this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").'


def user_path(name: str | os.PathLike[str], at: Position | None = None, folder: Path = Path()) -> Path:
    """Return the absolute path that a user means, or say why no file could have it."""
    try:
        path = (folder / Path(name).expanduser()).resolve()
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # these are told on use
            path.stat()
    except (OSError, RuntimeError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"{json.dumps(os.fspath(name), ensure_ascii=False)} cannot be a path: {reason}.", at) from None
    return path


def without_home(path: Path) -> str:
    """Return a whole path for a file that may be passed on, without the name of the user's own folder."""
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else path.as_posix()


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


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_binary(path: Path) -> BinaryIO:
    """Open a file, compressed or not."""
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def read_start(path: Path, named_at: Position | None) -> bytes:
    """Return the first bytes of a file, compressed or not."""
    try:
        with open_binary(path) as file:
            return file.read(4096)
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, error, named_at) from None


def read_pieces(path: Path, named_at: Position | None = None) -> Iterator[str]:
    """Yield a text file, compressed or not, in pieces that end where a line does."""
    lines = 0
    try:
        with open_binary(path) as file:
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
def replacing(path: Path, finally_at: Callable[[Path], Path] | None = None) -> Iterator[Path]:
    """Yield a path to write to. It replaces `path` if the block succeeds, and is removed if not.

    `finally_at` is shown the finished file, and may name another place for it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:50]}.{os.getpid()}-{threading.get_ident()}{PARTIAL_SUFFIX}")
    _partials.add(partial)
    try:
        yield partial
        partial.replace(path if finally_at is None else finally_at(partial))
    finally:
        partial.unlink(missing_ok=True)
        _partials.discard(partial)


def remove_partial_files() -> None:
    """Remove what is being written, for a process that is about to end without unwinding."""
    for partial in list(_partials):
        with contextlib.suppress(OSError):
            partial.unlink()


@contextmanager
def users_file(name: str | os.PathLike[str], may_replace: bool = False) -> Iterator[Path]:
    """As `replacing`, for a file that the user named, which as a rule must not take the place of another."""
    path = user_path(name)
    if path.is_dir() or (path.exists() and not may_replace):
        raise InputError(f'"{shown(path)}" exists already. Choose another name, or remove it.')
    try:
        with replacing(path) as partial:
            yield partial
    except OSError as error:
        raise InputError(f'cannot write "{shown(path)}": {error.strerror}.') from None


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
