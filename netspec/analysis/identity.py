"""Which item a value is about, so that it can be found again in another table, variant or network.

A row's number will not do: another table has other items there, and a shuffled one has others for every seed.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from netspec.analysis.series import Series, label_name
from netspec.arrays import Array
from netspec.data.joins import partners
from netspec.data.materials import Materials
from netspec.formulas.measures import RSA
from netspec.graph.network import Network
from netspec.graph.scope import scope_of
from netspec.spec.data import pairs_of


def item_keys(series: Series, materials: Materials, across_tables: bool) -> Array:
    """Return a number for each of a series' items. The same item has the same name or, lacking one, the same cells."""
    test = materials.spec.tests[series.test]
    names = series.labels["item"]
    measure = test.measures[series.measure]
    if measure.kind == RSA:
        return np.zeros(1, np.int64)
    if measure.average_by:
        return _told_apart(series.labels[label_name(measure.average_by)])
    if not test.queries:
        return _keys_of_rows(test.data, names, materials, across_tables)
    table = materials.table(test.data)
    keys = _keys_of_rows(test.data, table.item_names(), materials, across_tables)
    if not is_by_query(series, materials):
        return keys
    # The queries of one item all read one state, so they count as that item.
    return np.repeat(keys, partners(table, materials.table(test.queries.data), pairs_of(test.queries.match)).counts)


def is_by_query(series: Series, materials: Materials) -> bool:
    test = materials.spec.tests[series.test]
    if not test.queries:
        return False
    return scope_of(Network(materials.spec), test, series.test).asks(test.measures[series.measure])


def _keys_of_rows(data: str, names: list[str], materials: Materials, across_tables: bool) -> Array:
    is_drawn = any(source.is_drawn for source in materials.spec.sources_of(data))
    if not (is_drawn or across_tables):
        return np.arange(len(names))
    table = materials.table(data)
    if is_drawn and not (table.has_names and len(set(names)) == len(names)):
        return np.array([hash((key, 1)) for key in table.row_keys.tolist()])  # a row that was drawn twice is one item
    return _told_apart(names if table.has_names else table.row_keys.tolist())


def _told_apart(identities: Sequence[Hashable]) -> Array:
    """Rows that a table lists twice are two items, matched in their order."""
    seen: Counter[Hashable] = Counter()
    keys = []
    for identity in identities:
        seen[identity] += 1
        keys.append(hash((identity, seen[identity])))
    return np.array(keys, np.int64)
