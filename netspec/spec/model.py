"""The model of a whole spec."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainValidator, PrivateAttr

from netspec.spec.claims import Claim
from netspec.spec.data import CodeSpec, TableSpec
from netspec.spec.fields import ByName, ByWord, Cell, Maybe, Model, Name, OneOrMore, Whole, Word, read_word, reject
from netspec.spec.network import Layer, Projection
from netspec.spec.procedure import START, Stage, Test
from netspec.spec.tree import Map, Node, place

FORMAT_VERSION = 1
BASE = "base"


def _check_version(version: int) -> int:
    if version != FORMAT_VERSION:
        reject(f"this release reads format {FORMAT_VERSION}, not {version}. Write `netspec: 1`, or upgrade netspec.")
    return version


def _read_title(value: Any) -> str:
    name = read_word(value)
    if not name.replace("-", "_").replace(".", "_").replace(" ", "_").rjust(len(name) + 1, "_").isidentifier():
        reject('a spec\'s name becomes a folder\'s: use letters, digits, spaces, "_", "-" and ".".', place(name))
    return name


class Variant(Model):
    extends: Maybe[Word] = None
    factor: Name = "model"
    drop: OneOrMore[Word] = Field(default_factory=list)
    set: ByWord[Cell] = Field(default_factory=dict)


@dataclass(frozen=True)
class Origin:
    """What a spec was resolved from, so that its other variants can be resolved too."""

    document: Map  # with `extends` merged and shorthands expanded
    variant: str = BASE
    overrides: tuple[tuple[str, Node], ...] = ()


class Spec(Model):
    """One model and its experiment, with a variant and any overrides applied and the defaults filled in."""

    netspec: Annotated[Whole, AfterValidator(_check_version)]
    name: Annotated[str, PlainValidator(_read_title)]
    description: Maybe[Word] = None
    layers: ByName[Layer]
    projections: ByWord[Projection]
    data: ByName[TableSpec] = Field(default_factory=dict)
    codes: ByName[CodeSpec] = Field(default_factory=dict)
    stages: ByName[Stage] = Field(default_factory=dict)
    tests: ByName[Test] = Field(default_factory=dict)
    claims: ByName[Claim] = Field(default_factory=dict)

    _origin: Origin = PrivateAttr()

    @property
    def origin(self) -> Origin:
        return self._origin

    @property
    def variant(self) -> str:
        return self._origin.variant

    def occasions(self, test: Test) -> dict[str, Test]:
        """Return the stages in or after which a test runs, each with the settings that the test then has."""
        stages = list(self.stages)
        if test.after == START or not stages:
            return {START: test.following(next(iter(self.stages.values()), None))}
        names = [test.after] if test.after else stages if test.every else stages[-1:]
        return {name: test.following(self.stages[name]) for name in names}

    def __repr__(self) -> str:
        return f"<Spec {self.name}, variant {self.variant}: {len(self.layers)} layers, {len(self.stages)} stages>"
