"""All the tables and codes of one network, each built when it is first needed."""

from typing import TypeVar

from netspec.data.cache import Cache, Recipe, recipe
from netspec.data.code_sources import make_code
from netspec.data.codes import Code
from netspec.data.human_data import with_hash
from netspec.data.table import Table
from netspec.data.tables import make_table
from netspec.errors import InputError, Remarks, listing, unknown
from netspec.spec.data import CodeSpec, TableSpec
from netspec.spec.model import Spec
from netspec.spec.tree import place

T = TypeVar("T")


class Materials:
    def __init__(self, spec: Spec, seed: int, cache: Cache | None = None) -> None:
        self.spec, self.seed, self.cache = spec, seed, cache or Cache()
        self.remarks = Remarks()
        self._tables: dict[str, Recipe[Table]] = {}

    def made(self, wanted: Recipe[T]) -> T:
        """Make something once for all the networks that share the store."""
        return self.cache.made(wanted, self.remarks)

    def table_recipe(self, name: str, needed_by: tuple[str, ...] = ()) -> Recipe[Table]:
        if name in needed_by:
            raise InputError(f"tables are made from each other in a loop: {listing((*needed_by, name))}.", place(name))
        if name not in self._tables:
            spec = self.table_spec(name)
            parents = {parent: self.table_recipe(parent, (*needed_by, name)) for parent in spec.parents}
            seed = self._seed_for(spec) if spec.is_drawn else None
            self._tables[name] = recipe(make_table, str(name), spec, parents, seed, name in self.spec.tables_of_people)
        return self._tables[name]

    def table_spec(self, name: str) -> TableSpec:
        """Return a table's spec, with the hash of its files if they are people's data."""
        spec = self.spec.data[name]
        return self.made(recipe(with_hash, spec)) if spec.file and name in self.spec.tables_of_people else spec

    def code_recipe(self, name: str) -> Recipe[Code]:
        spec = self.spec.codes[name]
        table = self.table_recipe(spec.table_column.partition(".")[0]) if spec.table_column else None
        return recipe(make_code, str(name), spec, table, self._seed_for(spec) if spec.random else None)

    def _seed_for(self, spec: TableSpec | CodeSpec) -> int:
        return self.seed if spec.seed is None else spec.seed

    def table(self, name: str) -> Table:
        return self.made(self.table_recipe(name))

    def code(self, name: str) -> Code:
        return self.made(self.code_recipe(name))

    def unit_number(self, layer: str, name: str) -> int:
        """Return the unit that has a name, in a code that the layer is bound to."""
        codes = [self.code(code) for code in self.spec.codes_naming(layer)]
        for code in codes:
            if name in code.unit_of:
                return code.unit_of[name]
        if codes:
            raise InputError(f'in "{layer}", {unknown("unit", name, codes[0].units)}', place(name))
        reason = "as it is never bound to a localist code, or one of features"
        raise InputError(f'the units of "{layer}" have no names, {reason}. Use a number.', place(name))

    def make_all(self) -> None:
        """Make the tables and codes that nothing uses too, to find their faults."""
        for name in self.spec.data:
            self.table(name)
        for name in self.spec.codes:
            self.code(name)

    def ambiguous_codes(self) -> list[str]:
        """Return the random codes in which some words have drawn the same vector."""
        codes = (self.code(name) for name, spec in self.spec.codes.items() if spec.random)
        return [code.name for code in codes if code.distinct_vectors < len(code.words)]
