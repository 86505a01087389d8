"""The one way in which anything is recognised as made before: by a digest of all that it was made from.

A digest goes through every field of what it is given, so a new field cannot be forgotten.
"""

import ast
import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
from pydantic import BaseModel


def digest(value: object) -> str:
    found = hashlib.sha256()
    _add(value, found.update)
    return found.hexdigest()


def _add(value: object, write: Callable[[Any], None]) -> None:
    if value is None or isinstance(value, str | int | float | np.generic | PurePath):
        write(f"{value!r},".encode())
    elif isinstance(value, np.ndarray):
        write(f"array {value.shape} {value.dtype},".encode())
        write(np.ascontiguousarray(value).data)
    elif isinstance(value, ast.AST):
        write(ast.dump(value).encode())
    else:
        write(b"(")
        for part in _parts(value):
            _add(part, write)
        write(b")")


def _parts(value: object) -> Iterable[object]:
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, BaseModel):
        return iter(value)
    if is_dataclass(value):  # a field that is not compared holds what has no effect, such as places for messages
        return [(one.name, getattr(value, one.name)) for one in fields(value) if one.compare]
    raise TypeError(f"a {type(value).__name__} has no digest")
