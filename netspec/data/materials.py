"""All the tables and codes of one network, each built when it is first needed."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

from netspec.data import derived
from netspec.data.code_files import file_code
from netspec.data.codes import Code, localist_code, random_code
from netspec.data.data_file import DataFile
from netspec.data.sources import file_table, inline_table
from netspec.data.store import Store
from netspec.data.table import NOTHING, Table
from netspec.errors import Fault, InputError, Remarks, listing
from netspec.spec.data import TableSpec
from netspec.spec.model import Spec
from netspec.spec.tree import place
from netspec.spec.writing import written
from netspec.streams import stream
from netspec.words import plural

T = TypeVar("T")


class Materials:
    def __init__(self, spec: Spec, seed: int, store: Store | None = None) -> None:
        self.spec, self.seed, self.store = spec, seed, store or Store()
        self.remarks = Remarks()
        self._recipes: dict[str, object] = {}

    def table_recipe(self, name: str, needed_by: tuple[str, ...] = ()) -> object:
        if name in needed_by:
            raise InputError(f"tables are made from each other in a loop: {listing((*needed_by, name))}.", place(name))
        if name not in self._recipes:
            spec = self.spec.data[name]
            parents = [self.table_recipe(parent, (*needed_by, name)) for parent in spec.parents]
            seed = self.seed if spec.is_drawn else None
            self._recipes[name] = hashlib.sha256(repr((name, written(spec), parents, seed)).encode()).digest()
        return self._recipes[name]

    def code_recipe(self, name: str) -> object:
        spec = self.spec.codes[name]
        table = self.table_recipe(spec.words.partition(".")[0]) if isinstance(spec.words, str) else None
        return name, repr(written(spec)), table, self.seed if spec.random else None

    def table(self, name: str) -> Table:
        spec = self.spec.data[name]
        recipe = self.table_recipe(name)

        def make() -> Table:
            parents = {parent: self.table(parent) for parent in spec.parents}
            return self._derive(_source(str(name), spec, parents, self.remarks), spec)

        return self.made(recipe, make)

    def made(self, recipe: object, make: Callable[[], T]) -> T:
        """Make something once for all the networks that share the store. What was remarked of it is kept with it."""

        def with_remarks() -> tuple[T, Remarks]:
            outer, self.remarks = self.remarks, Remarks()  # those on its ingredients are on it too
            try:
                return make(), self.remarks
            finally:
                self.remarks = outer

        result, remarks = self.store.get(recipe, with_remarks)
        self.remarks.add(remarks)
        return result

    def _derive(self, table: Table, spec: TableSpec) -> Table:
        seed = self.seed if spec.seed is None else spec.seed
        if spec.where:
            table = table.take(derived.matching_rows(table, spec.where, self.remarks))
        if spec.each:
            table = derived.expanded(table, spec.each, spec.place("each"))
        if spec.sample:
            table = derived.sampled(
                table, spec.sample, spec.balance, stream(seed, "sample", table.name), spec.place("sample")
            )
        if spec.shuffle:
            table = table.take(stream(seed, "shuffle", table.name).permutation(len(table)))
        return derived.unrolled(table, spec.unroll) if spec.unroll else table

    def code(self, name: str) -> Code:
        def make() -> Code:
            spec = self.spec.codes[name]
            if spec.file is not None:
                return file_code(name, DataFile.of(spec))
            if spec.size is None:
                return localist_code(name, self._words(name), spec.place())
            seed = self.seed if spec.seed is None else spec.seed
            code = random_code(name, self._words(name), spec.size, spec.active, seed, spec.place())
            if code.distinct_vectors < len(code.words):
                counts = f"its {len(code.words):,} words have only {plural(code.distinct_vectors, 'distinct vector')}"
                message = f'code "{name}": {counts}, so no network can tell them all apart. Give it a larger `size`.'
                self.remarks.warn(Fault(message, spec.place()))
            return code

        return self.made(self.code_recipe(name), make)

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

    def _words(self, code: str) -> list[str]:
        words = self.spec.codes[code].words
        if isinstance(words, str):
            table, _, key = words.partition(".")
            column = self.table(table).column(key, place(words)).compact()
            distinct = {word for cell in range(len(column.cells)) for word in column.words(cell)} - {NOTHING}
            if not distinct:
                raise InputError(f'code "{code}": {words} holds no words.', place(words))
            return sorted(distinct)
        seen: dict[str, None] = {}
        for word in words or ():
            if word in seen:
                raise InputError(f'code "{code}": "{word}" is listed twice.', place(word))
            seen[str(word)] = None
        return list(seen)


def _source(name: str, spec: TableSpec, parents: dict[str, Table], remarks: Remarks) -> Table:
    if spec.rows is not None:
        return inline_table(name, spec.rows, spec.place("rows"))
    if spec.file is not None:
        return file_table(name, spec, remarks)
    if spec.cross:
        return derived.crossed(name, {key: parents[table] for key, table in spec.cross.items()}, spec.place("cross"))
    return derived.end_to_end(name, [parents[table] for table in spec.from_], spec.place("from"))
