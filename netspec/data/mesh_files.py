"""Mesh's sets, in both formats, and its weights. What Mesh would misread in silence is refused."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from netspec.arrays import Array
from netspec.data.table import Cell, Column, RowNumber, Table
from netspec.errors import Fault, InputError, Position
from netspec.files import read_text
from netspec.model.network import BIAS
from netspec.spec.fields import RESERVED_NAMES
from netspec.spec.network import ends, projection_name
from netspec.words import NUMBER

_LEGACY_HEADER = re.compile(r'Item\s+"([^"]*)"\s+(\d{1,9})(?:\s+"([^"]*)")?')


def mesh_lines(path: Path, named_at: Position | None) -> Iterator[tuple[Position, str]]:
    for number, line in enumerate(read_text(path, named_at).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith(("#", "%")):
            yield Position(str(path), number), line.strip()


def as_name(name: str) -> str:
    """Return a name from Mesh as a spec can use it."""
    name = re.sub(r"\W", "_", name)
    return name + "_" if name in RESERVED_NAMES else name if name.isidentifier() else "_" + name


def _numbers(words: list[str], at: Position) -> list[float]:
    for word in words:
        if not NUMBER.fullmatch(word) or not abs(float(word)) < 3e38:
            raise InputError(f'expected a number, not "{word}".', at)
    return list(map(float, words))


@dataclass
class _Item:
    at: Position
    name: str
    meta: str = ""
    promised_events: int | None = None  # only the legacy format says
    inputs: list[list[float]] = field(default_factory=list)
    targets: list[list[float] | None] = field(default_factory=list)


class _SetReader:
    def __init__(self) -> None:
        self.items: list[_Item] = []
        self.open: _Item | None = None
        self.sizes: dict[str, int] = {}

    def read(self, at: Position, line: str) -> None:
        keyword, *words = line.split()
        item, header = self.open, _LEGACY_HEADER.fullmatch(line)
        if item is None and keyword == "Dimensions" and len(words) == 2 and not self.items:
            self.sizes = dict(zip(("input", "target"), map(int, _numbers(words, at)), strict=True))
        elif line == "BeginItem" or header:
            self.finish()
            self.open = _Item(at, header[1], header[3] or "", int(header[2])) if header else _Item(at, "")
            self.items.append(self.open)
        elif item and keyword in ("Name", "Meta") and (quoted := re.fullmatch(r'\w+\s+"(.*)"', line)):
            setattr(item, keyword.lower(), quoted[1])
        elif item and keyword == "Input":
            split = words.index("Target") if "Target" in words else len(words)
            item.inputs.append(self._vector("input", words[:split], at))
            item.targets.append(self._vector("target", words[split + 1 :], at) if "Target" in words else None)
            self.open = None if len(item.inputs) == item.promised_events else item
        elif item and line == "EndItem" and item.inputs and item.promised_events is None:
            self.open = None
        else:
            expected = "Name, Meta, Input or (after an Input) EndItem" if item else "BeginItem or Item"
            raise InputError(f'expected {expected}, not "{line[:40]}".', at)

    def _vector(self, role: str, words: list[str], at: Position) -> list[float]:
        if len(words) != self.sizes.setdefault(role, len(words)) or not words:
            raise InputError(f"this {role} has {len(words)} numbers, where the set's have {self.sizes[role]}.", at)
        return _numbers(words, at)

    def finish(self) -> None:
        if self.open:
            lack = (
                "no EndItem"
                if self.open.promised_events is None
                else f"not the {self.open.promised_events} events it says"
            )
            raise InputError(f"this item has {lack}.", self.open.at)


def read_set(name: str, path: Path, named_at: Position | None, warn: Callable[[Fault], None]) -> Table:
    reader = _SetReader()
    for at, line in mesh_lines(path, named_at):
        reader.read(at, line)
    reader.finish()
    if not (items := reader.items):
        raise InputError("this set has no items.", Position(str(path), 1))
    zeros = [0.0] * reader.sizes.get("target", 0)
    if bare := [item for item in items if None in item.targets and item.promised_events is None and zeros]:
        warn(Fault("an Input without a Target has a target of all zeros, as in Mesh.", bare[0].at))
        for item in bare:
            item.targets = [target or zeros for target in item.targets]
    cells: dict[str, Sequence[Cell]] = {
        "name": [item.name or RowNumber(number) for number, item in enumerate(items, 1)],
        "meta": [item.meta for item in items],
        "input": [list(item.inputs) for item in items],
        "target": [[target or "null" for target in item.targets] for item in items],
    }
    return Table(name, {key: Column.of(key, column, [item.at for item in items]) for key, column in cells.items()})


def read_blocks(path: Path, named_at: Position | None) -> dict[tuple[str, str], Array]:
    """Return a weights file's matrices by the two groups that they join."""
    blocks: list[tuple[Position, tuple[str, str], list[float], list[list[float]]]] = []
    for at, line in mesh_lines(path, named_at):
        if header := re.fullmatch(r"Projection\s+(\S+)\s+(\S+)", line) or re.fullmatch(r"(\S+)\s+->\s+(\S+)", line):
            blocks.append((at, (as_name(header[1]), as_name(header[2])), [], []))
        elif not blocks:
            raise InputError(f'expected "Projection FROM TO", not "{line[:40]}".', at)
        elif line.startswith("Dimensions"):
            blocks[-1][2][:] = _numbers(line.split()[1:], at)
        else:
            blocks[-1][3].append(_numbers(line.split(), at))
    for at, _, shape, rows in blocks:
        if len(set(map(len, rows))) != 1 or (shape and shape != [len(rows), len(rows[0])]):
            raise InputError("this block is incomplete: its rows differ in length, or from its Dimensions.", at)
    return {groups: np.array(rows) for _, groups, _, rows in blocks}


def mesh_weights(path: Path, wanted: Mapping[str, object], named_at: Position | None) -> dict[str, Array]:
    """Return the blocks by projection. A layer's bias is the block from a one-unit group that nothing else explains."""
    blocks = read_blocks(path, named_at)
    found = {projection_name(*groups): weights for groups, weights in blocks.items()}
    for target in (target for source, target in map(ends, wanted) if source == BIAS):
        spare = [
            source
            for (source, to), w in blocks.items()
            if to == target and len(w) == 1 and projection_name(source, to) not in wanted
        ]
        if len(biases := [source for source in spare if "bias" in source.lower()] or spare) == 1:
            found[projection_name(BIAS, target)] = blocks[biases[0], target]
    return found
