"""What a run folder's spec.yaml records of its study, so that running it repeats that study and no other."""

import itertools
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from netspec.errors import InputError, Position, shown
from netspec.files import file_digest
from netspec.limits import NETWORKS
from netspec.spec.migration import PROVENANCE
from netspec.spec.model import BASE, Origin
from netspec.spec.tree import Map, place

# The seeds are the file's last line, as they alone change when a study grows.
_SEEDS_LINE = re.compile(rb"  seeds: [-0-9 ]*\n\Z")


def without_seeds(spec: bytes) -> bytes:
    return _SEEDS_LINE.sub(b"", spec)


def with_seeds(spec: bytes, seeds: Iterable[int]) -> bytes:
    """Return a spec that ends in its seeds, such as "0-4 7"."""
    runs = itertools.groupby(enumerate(sorted(seeds)), key=lambda pair: pair[1] - pair[0])
    spans = ([seed for _, seed in run] for _, run in runs)
    text = " ".join(str(span[0]) if len(span) == 1 else f"{span[0]}-{span[-1]}" for span in spans)
    return without_seeds(spec) + f"  seeds: {text}\n".encode()


class Labelled(NamedTuple):
    """A condition, as a folder's spec has it."""

    name: str  # of the variant there that gives it
    variant: str
    varied: dict[str, str]


@dataclass(frozen=True)
class Recorded:
    """Each part is empty unless the spec is a run folder's."""

    conditions: list[Labelled] = field(default_factory=list)
    seeds: list[int] = field(default_factory=list)
    backend: str | None = None
    dtype: str | None = None

    @staticmethod
    def of(origin: Origin) -> "Recorded":
        document, provenance = origin.document, origin.document.section(PROVENANCE)
        if not (provenance.at and document.at and provenance.at.source == document.at.source):
            return Recorded()  # a spec that extends a folder's is another study
        folder = Path(provenance.at.source).parent
        _check_data(folder, provenance.section("sha256"))
        if "format" in provenance:
            conditions = [
                Labelled(name, str(entry.get("variant", name)), {k: str(v) for k, v in entry.section("varied").items()})
                for name, entry in provenance.section("conditions").entries()
            ]
            seeds = _read_seeds(str(provenance.get("seeds", "")), place(provenance.get("seeds")))
        else:
            conditions, seeds = _from_format_1(Path(provenance.at.source))
        declared = [one for one in conditions if one.name == BASE or one.name in document.section("variants")]
        backend, dtype = (str(provenance[key]) if key in provenance else None for key in ("backend", "dtype"))
        return Recorded(declared, seeds, backend, dtype)


def _check_data(folder: Path, hashes: Map) -> None:
    for name, digest in hashes.items():
        if (folder / name).is_file() and file_digest(folder / name) != digest:
            raise InputError(
                f'"{shown(folder / name)}" has been edited since the study began, so this would not repeat it. To use '
                "it as it is now, remove this line.",
                place(name),
            )


def _read_seeds(text: str, at: Position | None) -> list[int]:
    spans = [re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", word) for word in text.split()]
    if not all(spans):
        raise InputError(f'expected seeds such as "0-4 7", not "{text}".', at)
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) for span in spans if span]
    NETWORKS.check(sum(map(len, ranges)), "the study", at)
    return sorted(set().union(*ranges))


def _from_format_1(spec: Path) -> tuple[list[Labelled], list[int]]:
    """Format 1 has these in the folder round the spec alone."""
    try:
        manifest = json.loads(spec.with_name("run.json").read_bytes())
        conditions = [Labelled(one["name"], one["variant"], one["varied"]) for one in manifest["conditions"]]
    except (OSError, ValueError, KeyError, TypeError):
        return [], []
    finished = (path.parent.name for path in spec.parent.glob("networks/*/*/results.safetensors"))
    return conditions, sorted({int(seed) for seed in finished if seed.isdecimal()})
