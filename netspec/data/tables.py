"""A table from its spec: a source, and then each step in turn."""

import numpy as np

from netspec.data import derived
from netspec.data.human_data import peoples_table
from netspec.data.joins import joined_table
from netspec.data.sentences import sentences
from netspec.data.sources import file_table, inline_table
from netspec.data.table import Table
from netspec.errors import Remarks
from netspec.spec.data import TableSpec
from netspec.streams import stream


def make_table(
    remarks: Remarks, name: str, spec: TableSpec, parents: dict[str, Table], seed: int | None, is_of_people: bool
) -> Table:
    """There is a seed only if the spec says that the table is drawn."""

    def random(purpose: str) -> np.random.Generator:
        assert seed is not None
        return stream(seed, purpose, name)

    if spec.file and is_of_people:
        table = peoples_table(name, spec, remarks)
    elif spec.grammar is None:
        table = _source(name, spec, parents, remarks)
    else:
        table = sentences(name, spec.grammar, spec.sample or 0, spec.keep, random("grammar"), spec.place("sample"))
    for join in spec.join:
        table = joined_table(table, parents[join.data], join, remarks)
    if spec.where:
        table = table.take(derived.matching_rows(table, spec.where, remarks))
    if spec.each:
        table = derived.expanded(table, spec.each, spec.place("each"))
    for column, formula in spec.compute.items():
        table = derived.with_computed(table, column, formula)
    if spec.sample and spec.weight:
        table = derived.drawn_by_weight(table, spec.sample, spec.weight, random("sample"), spec.place("sample"))
    elif spec.sample and spec.grammar is None:
        table = derived.sampled(table, spec.sample, spec.balance, random("sample"), spec.place("sample"))
    if spec.shuffle:
        table = table.take(random("shuffle").permutation(len(table)))
    return derived.unrolled(table, spec.unroll) if spec.unroll else table


def _source(name: str, spec: TableSpec, parents: dict[str, Table], remarks: Remarks) -> Table:
    if spec.rows is not None:
        return inline_table(name, spec.rows, spec.place("rows"))
    if spec.file is not None:
        return file_table(name, spec, remarks)
    if spec.cross:
        return derived.crossed(name, {key: parents[table] for key, table in spec.cross.items()}, spec.place("cross"))
    return derived.end_to_end(name, [parents[table] for table in spec.from_], spec.place("from"))
