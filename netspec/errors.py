"""The exceptions that netspec raises on purpose, and the places they point to."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

# What users of Lens, Mesh and PyTorch will write, where the nearest spelling would mislead or there is none.
_OTHERS_WORDS = {
    "dougsmomentum": "bounded", "steepest": "momentum", "sgd": "momentum", "sigmoid": "logistic", "epochs": "passes",
    "learningrate": "rate", "lr": "rate", "units": "size", "mse": "squared_error", "sumofsquares": "squared_error",
}  # fmt: skip


def shown(path: Path) -> str:
    """Return a path as messages show it: relative, if it lies under the working folder."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


class Position(NamedTuple):
    """A place in the user's input. Without a line, `source` is a whole file or a command-line option."""

    source: str
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        source = shown(Path(self.source)) if Path(self.source).is_absolute() else self.source
        return ":".join(str(part) for part in (source, self.line, self.column) if part is not None)


class Fault(NamedTuple):
    """One thing that is wrong, or worth a warning, and where."""

    message: str
    at: Position | None = None

    def __str__(self) -> str:
        return f"{self.at}: {self.message}" if self.at else self.message


class Remarks:
    """What is wrong with a study, or may be, without stopping the work that found it.

    An objection would give a misleading result, and refuses a new study. A saved one must still open, as it was.
    """

    def __init__(self) -> None:
        self._warnings: dict[tuple[str, str], Fault] = {}  # the first of each kind in each file
        self._objections: dict[Fault, None] = {}

    def warn(self, fault: Fault) -> None:
        self._warnings.setdefault((fault.message, fault.at.source if fault.at else ""), fault)

    def object_to(self, fault: Fault) -> None:
        self._objections[fault] = None

    def add(self, other: "Remarks") -> None:
        self._warnings = other._warnings | self._warnings
        self._objections |= other._objections

    @property
    def warnings(self) -> list[Fault]:
        return list(self._warnings.values())

    @property
    def objections(self) -> list[Fault]:
        return list(self._objections)


class NetspecError(Exception):
    """Any failure that netspec can explain without a traceback."""


class InputError(NetspecError):
    """One or more faults in a spec, a data file or an option."""

    def __init__(self, message: str, at: Position | None = None, more: Sequence[Fault] = ()) -> None:
        super().__init__(message, at, more)
        self.faults = [Fault(message, at), *more]

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class DivergenceError(NetspecError):
    """Training left the range of finite numbers."""


def raise_faults(faults: Iterable[Fault]) -> None:
    """Raise all the faults at once, if there are any. A faulty default is found many times, and told once."""
    if distinct := list(dict.fromkeys(faults)):
        raise InputError(*distinct[0], more=distinct[1:])


def listing(names: Iterable[str], most: int = 24) -> str:
    """Return the names quoted and joined, cut short if there are many."""
    quoted = [f'"{name}"' for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that no `kind` has this name, and offer the nearest one, or else the choices."""
    choices = [str(choice) for choice in known]
    by_lower_case = {choice.lower(): choice for choice in choices}
    message = f'no {kind} is called "{name}".'
    if (ours := _OTHERS_WORDS.get(name.lower().replace("_", ""))) in choices:
        return f'{message} Did you mean "{ours}"?'
    if near := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f'{message} Did you mean "{by_lower_case[near[0]]}"?'
    return f"{message} The choices are {listing(choices)}." if choices else message
