"""A table of queries, matched to the items that they are put to."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from netspec.arrays import Array, unpack
from netspec.data.bindings import bind
from netspec.data.items import TableItems, present
from netspec.data.joins import about_unmatched, partners, side_by_side_rows
from netspec.data.materials import Materials
from netspec.errors import Fault, InputError
from netspec.limits import ITEM_ACTIVATIONS, QUERY_TICKS
from netspec.model.items import Items, Patterns, Queries
from netspec.spec.data import Binding, pairs_of
from netspec.spec.procedure import Presentation, QuerySpec


@dataclass(frozen=True)
class AskedItems(TableItems):
    """Each item once for each of its queries, which is how a measure of the layers that queries reach sees them."""

    of_item: Array = field(compare=False)  # each one's item, among `own`
    of_query: Array = field(compare=False)  # and which of that item's queries it is
    own: TableItems = field(compare=False)

    def item_names(self) -> list[str]:
        return np.array(self.own.item_names(), object)[self.of_item].tolist()

    def words(self, role: str, layer: str, binding: Binding) -> tuple[list[str], Array]:
        words, of_event = self.own.words(role, layer, binding)
        return words, of_event[_own_events(self.own, self.of_item)]


class MatchedQueries:
    def __init__(self, materials: Materials, spec: QuerySpec, items: TableItems, subject: str) -> None:
        self._items, self._match = items, pairs_of(spec.match)
        for bindings in (spec.inputs, spec.targets):
            for layer in bindings:
                bind(materials, spec.data, bindings, layer).one_for_each_row("a query's input or target")
        self.rows = present(
            materials, Presentation.model_construct(data=spec.data, inputs=spec.inputs, targets=spec.targets)
        )
        table = self.rows.table
        self.partners = found = partners(items.table, table, self._match)
        if not found.counts.all():
            fault = Fault(f"{subject}: {about_unmatched(items.table, table, self._match, found)}.", spec.place("match"))
            if not found.counts.any():
                raise InputError(*fault)
            materials.remarks.warn(fault._replace(message=f"{fault.message} They get no queries."))
        QUERY_TICKS.check(found.counts.astype(float) @ items.lengths, subject, spec.place())
        units = sum(layer.size for layer in materials.spec.layers.values())
        ITEM_ACTIVATIONS.check(float((found.counts * items.lengths).max()) * units, subject, spec.place())
        inputs, targets = (
            {name: _taken(one, found.order) for name, one in role.items()}
            for role in (self.rows.inputs, self.rows.targets)
        )
        feedback = table.column(spec.feedback).numbers()[found.order] if spec.feedback else None
        self.queries = Queries(
            Items(inputs, targets, self.rows.events, self.rows.ticks, self.rows.grace),
            found.first,
            found.counts,
            feedback,
        )

    @cached_property
    def asked(self) -> AskedItems:
        own, (of_item, row) = self._items, self.partners.pairs()
        events, row_of_event = _own_events(own, of_item), np.repeat(row, own.events[of_item])
        inputs, targets = (
            {name: _taken(one, events) for name, one in of_items.items()}
            | {name: _taken(one, row_of_event) for name, one in of_queries.items()}
            for of_items, of_queries in ((own.inputs, self.rows.inputs), (own.targets, self.rows.targets))
        )
        table = side_by_side_rows(own.table, self.rows.table, self._match, self.partners, "query")
        numeric = own.numeric_columns | {
            f"query.{n}" if n in own.table.columns else n for n in self.rows.numeric_columns
        }
        timing = own.events[of_item], own.ticks[events], own.grace[events]
        of_query = unpack(self.partners.counts)[1]
        return AskedItems(
            inputs,
            targets,
            *timing,
            table,
            own.sources,
            numeric,
            False,
            of_item,
            of_query,
            own,
            layer_targets=own.layer_targets,
        )


def _taken(patterns: Patterns, events: Array) -> Patterns:
    return Patterns(
        patterns.vectors, patterns.of_event[events], None if patterns.during is None else patterns.during[events]
    )


def _own_events(items: Items, of_item: Array) -> Array:
    which, position = unpack(items.events[of_item])
    return items.first_event[of_item][which] + position
