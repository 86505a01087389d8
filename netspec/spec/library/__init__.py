"""The kinds of unit that come with netspec. To add one, write it in units.yaml."""

from functools import cache
from pathlib import Path
from typing import ClassVar

from netspec.model.network import ACTIVATION, CLAMPED
from netspec.spec.tree import Map, parse
from netspec.spec.unit import Unit
from netspec.spec.validation import validate


class ShortForm(Unit):
    """What a layer without a `unit` computes. Its keys supply some of the words."""

    supplied_values: ClassVar[tuple[str, ...]] = ("dt", "initial_net", CLAMPED)
    supplied_functions: ClassVar[tuple[str, ...]] = (ACTIVATION,)


def _read(file_name: str, model: type[Unit]) -> dict[str, Unit]:
    path = Path(__file__).with_name(file_name)
    entries = parse(path.read_text(encoding="utf-8"), str(path))
    assert isinstance(entries, Map)
    return {str(name): validate(model, entry, [name]) for name, entry in entries.items()}


@cache
def library_units() -> dict[str, Unit]:
    return _read("units.yaml", Unit)


@cache
def short_forms() -> dict[str, Unit]:
    return _read("short_forms.yaml", ShortForm)
