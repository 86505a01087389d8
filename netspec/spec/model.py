"""The model of a whole spec."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator, PrivateAttr

from netspec.model.network import OUTPUT
from netspec.spec.claims import Claim
from netspec.spec.data import Binding, CodeSpec, TableSpec
from netspec.spec.fields import (
    AnyValue,
    ByName,
    ByWord,
    Maybe,
    Name,
    OneOrMore,
    Section,
    Whole,
    Word,
    read_word,
    reject,
)
from netspec.spec.fits import Fit
from netspec.spec.library import library_units, short_forms
from netspec.spec.network import Layer, Projection, ends
from netspec.spec.procedure import START, Stage, Test
from netspec.spec.tree import Map, Node, place
from netspec.spec.unit import Parameter, Unit, table_of

FORMAT_VERSION = 1
BASE = "base"


def _check_version(version: int) -> int:
    if version != FORMAT_VERSION:
        reject(f"this release reads format {FORMAT_VERSION}, not {version}. Write `netspec: 1`, or upgrade netspec.")
    return version


def _read_title(value: Any) -> str:
    name = read_word(value)
    if not f"_{re.sub('[-. ]', '_', name)}".isidentifier():
        reject('a spec\'s name becomes a folder\'s: use letters, digits, spaces, "_", "-" and ".".', place(name))
    return name


class Variant(Section):
    """A named set of changes to the spec."""

    extends: Maybe[Word] = None
    """Another variant to apply first."""
    factor: Name = "model"
    """Variants of different factors combine, as `a+b`; `--variant all` crosses the factors."""
    drop: OneOrMore[Word] = Field(default_factory=list)
    """Dotted paths to remove. They go before `set`."""
    set: ByWord[AnyValue] = Field(default_factory=dict)
    """Dotted paths, each with its new value."""


@dataclass(frozen=True)
class Origin:
    """What a spec was resolved from, so that its other variants can be resolved too."""

    document: Map  # with `extends` merged and shorthands expanded
    variant: str = BASE
    overrides: tuple[tuple[str, Node], ...] = ()

    @cached_property
    def words_in_fits(self) -> set[str]:
        """Return every value that is written in a fit, in any variant."""
        changes = (one.section("set") for _, one in self.document.section("variants").entries())
        waiting = [
            value for part in (self.document, *changes) for path, value in part.items() if path.split(".")[0] == "fits"
        ]
        for node in waiting:
            waiting += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        return {node for node in waiting if isinstance(node, str)}


class Spec(Section):
    """One model and its experiment, with a variant and any overrides applied and the defaults filled in."""

    netspec: Annotated[Whole, AfterValidator(_check_version)]
    """The version of the format: 1."""
    name: Annotated[str, PlainValidator(_read_title)]
    """Names the run folder and the report."""
    description: Maybe[Word] = None
    """A few sentences for the report and for `netspec list`."""
    units: ByName[Unit] = Field(default_factory=dict)
    """Kinds of unit, by name, for layers to use."""
    layers: ByName[Layer]
    """The layers, by name."""
    projections: ByWord[Projection]
    """The projections, each keyed `from -> to`."""
    data: ByName[TableSpec] = Field(default_factory=dict)
    """The tables, by name."""
    codes: ByName[CodeSpec] = Field(default_factory=dict)
    """The codes that turn words into vectors, by name."""
    stages: ByName[Stage] = Field(default_factory=dict)
    """The stages of training, by name. They run in the order written."""
    tests: ByName[Test] = Field(default_factory=dict)
    """The tests, by name."""
    fits: ByName[Fit] = Field(default_factory=dict)
    """Regressions of people's data on the measures, by name."""
    claims: ByName[Claim] = Field(default_factory=dict)
    """The findings that the model should show, by name."""

    _origin: Origin = PrivateAttr()

    @property
    def origin(self) -> Origin:
        return self._origin

    @property
    def variant(self) -> str:
        return self._origin.variant

    def unit_of(self, name: str) -> Unit:
        """Return the equations that a layer follows, if it computes its activation."""
        layer = self.layers[name]
        if layer.unit is None:
            return short_forms()[layer.short_form]
        if isinstance(layer.unit, Unit):
            return layer.unit
        return self.units.get(layer.unit) or library_units()[layer.unit]

    def role_of(self, name: str) -> Literal["input", "copy", "computed"]:
        kinds = [projection.kind for key, projection in self.projections.items() if ends(key)[1] == name]
        if "copy" in kinds:
            return "copy"
        return "computed" if kinds or self.layers[name].unit else "input"

    def nets_of(self, name: str) -> list[str]:
        return self.unit_of(name).net_names if self.role_of(name) == "computed" else []

    def variables_of(self, name: str) -> list[str]:
        return self.unit_of(name).variables if self.role_of(name) == "computed" else [OUTPUT]

    def parameters_of(self, name: str) -> dict[str, Parameter]:
        layer = self.layers[name]
        return self.unit_of(name).parameters | layer.parameters if layer.unit else {}

    def bindings_of(self, layer: str) -> list[Binding]:
        """Return a layer's bindings in all the stages and tests, with each one's target first."""
        presentations = (*self.stages.values(), *self.tests.values())
        pairs = (pair for one in presentations for pair in (*one.all_targets.items(), *one.all_inputs))
        return [binding for name, binding in pairs if name == layer]

    def codes_naming(self, layer: str) -> list[str]:
        """Return the codes that name a layer's units: localist or of features, and bound one word or set at a time."""
        bindings = self.bindings_of(layer)
        for name, projection in self.projections.items():
            pairs = (zip(ends(name), (links.from_, links.to), strict=True) for links in projection.links)
            bindings += [binding for pair in pairs for end, binding in pair if end == layer]
        codes = (one.code for one in bindings if one.code and one.column and one.as_ in ("events", "set"))
        return [code for code in dict.fromkeys(codes) if self.codes[code].names_units]

    def sources_of(self, table: str) -> list[TableSpec]:
        """Return a table's spec, and those of all the tables that it is made from."""
        return [self.data[name] for name in self._with_ancestors([table])]

    def _with_ancestors(self, tables: Iterable[str]) -> list[str]:
        names = list(dict.fromkeys(tables))
        for name in names:
            names += [parent for parent in self.data[name].parents if parent not in names]
        return names

    @property
    def tables_of_people(self) -> list[str]:
        """Return the tables that fits alone need. Their files may be large and private, and are never copied.

        That holds too where a variant or an override has taken the fit away.
        """
        named = {*(fit.data for fit in self.fits.values()), *self._origin.words_in_fits}
        if not (roots := [name for name, table in self.data.items() if name in named or table.sha256]):
            return []
        needed = self._with_ancestors(filter(None, self._tables_of_model()))
        return [name for name in self._with_ancestors(roots) if name not in needed]

    def _tables_of_model(self) -> Iterator[str | None]:
        for one in (*self.stages.values(), *self.tests.values()):
            yield from (one.data, one.queries.data if one.queries else None)
        yield from (measure.among for test in self.tests.values() for measure in test.measures.values())
        yield from ((code.table_column or "").partition(".")[0] for code in self.codes.values())
        yield from (links.data for projection in self.projections.values() for links in projection.links)
        yield from (claim.published_column[0] for claim in self.claims.values() if claim.published_column)
        for layer in self.layers:
            yield from (table_of(value) for value in self.parameters_of(layer).values() if isinstance(value, str))

    def occasions(self, test: Test) -> dict[str, Test]:
        """Return the stages in or after which a test runs, each with the settings that the test then has."""
        stages = list(self.stages)
        if test.after == START or not stages:
            return {START: test.following(next(iter(self.stages.values()), None))}
        names = [test.after] if test.after else stages if test.runs_during_training else stages[-1:]
        return {name: test.following(self.stages[name]) for name in names}

    def __repr__(self) -> str:
        return f"<Spec {self.name}, variant {self.variant}: {len(self.layers)} layers, {len(self.stages)} stages>"
