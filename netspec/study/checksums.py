"""What netspec has written in a run folder, by hash. Anything else there is the user's."""

import hashlib
import re
import threading
from collections.abc import Iterable
from pathlib import Path

from netspec.files import file_digest, write_bytes

CHECKSUMS_FILE = "netspec.sha256"  # in the form that `sha256sum -c` reads


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Checksums:
    """A hash is noted before its file is replaced, and the old one dropped later. So a kill disowns nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / CHECKSUMS_FILE
        self._noted: dict[str, set[str]] = {}
        self._version: tuple[int, ...] | None = None  # of the list, when it was last read or written
        self._digests: dict[str, tuple[tuple[int, ...], str]] = {}  # of files, each as it then was
        self._lock = threading.RLock()

    def exists(self) -> bool:
        return self._path.exists()

    def _entries(self) -> dict[str, set[str]]:
        with self._lock:
            if (version := _version(self._path)) != self._version:
                self._noted, self._version = {}, version
                text = self._path.read_text("utf-8", errors="replace") if version else ""
                for digest, name in re.findall(r"(?m)^([0-9a-f]{64})  (.+)$", text):
                    if not re.search(r"^[/\\]|^.:|(^|[/\\])\.\.[/\\]", name):  # nothing outside the folder is ours
                        self._noted.setdefault(name, set()).add(digest)
            return self._noted

    def names(self) -> list[str]:
        return list(self._entries())

    def knows(self, name: str, digest: str) -> bool:
        return digest in self._entries().get(name, ())

    def digest_now(self, name: str) -> str | None:
        """Return the hash of a file as it is, or None if there is none."""
        path = self._folder / name
        if not path.is_file() or (version := _version(path)) is None:
            return None
        if self._digests.get(name, (None, ""))[0] != version:
            self._digests[name] = version, file_digest(path)
        return self._digests[name][1]

    def is_as_written(self, name: str) -> bool:
        return name in self._entries() and self.knows(name, self.digest_now(name) or "")

    def note(self, name: str, digest: str) -> None:
        with self._lock:
            entries = self._entries()
            with self._path.open("ab") as file:
                file.write(_line(name, digest))
            entries.setdefault(name, set()).add(digest)
            self._version = _version(self._path)

    def begin(self, names: Iterable[str]) -> None:
        """Start the list with some files as they are now."""
        write_bytes(self._path, b"".join(_line(name, self.digest_now(name) or "") for name in names))

    def tidy(self) -> None:
        """Keep one hash for each file that is still there, in order, so that equal folders have equal lists."""
        lines = []
        for name, digests in sorted(self._entries().items()):
            if (self._folder / name).is_file():
                is_replaced = len(digests) > 1 and self.is_as_written(name)
                lines.append(_line(name, self.digest_now(name) or "" if is_replaced else min(digests)))
        if self.exists() and self._path.read_bytes() != b"".join(lines):
            write_bytes(self._path, b"".join(lines))


def _line(name: str, digest: str) -> bytes:
    return f"{digest}  {name}\n".encode()


def _version(path: Path) -> tuple[int, ...] | None:
    """Return something that changes whenever a file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
