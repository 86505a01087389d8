"""A batch laid out as a forest: nodes grouped by tick, each with its parent on the tick before.

A delayed read is then a gather by parent, whether the items are plain sequences, share their beginnings, or form
one stream. A stream must go forward node by node, but error stops at each item's start, so it comes back tick by tick.
`grow` is plain Python over arrays, which the backends compile.
"""

from typing import NamedTuple

import numpy as np

from netspec.arrays import Array, distinct_rows

# The rows of Forest.indices. Each set of batch rows has some of its own after these, and the lookups come last.
PARENT, ERROR_PARENT, CHILD, SERIAL, LAST, FIRST_OF_SETS = range(6)
# A row's place is its moment's serial number within the part or, for a query, which of the moment's queries it is.
MOMENT, NODE, ROW, _PLACE, PER_SET = range(5)
# What a lookup gives a row: its moment's entry; its query's; its moment's, plus which query it is; or the node that
# lies as many ticks on in the same item as its moment's entry says.
BY_MOMENT, BY_QUERY, COUNTING_QUERIES, NODE_AHEAD = range(4)
ROOT = -1  # in place of a parent, a child or a row that is not there


class Moments(NamedTuple):
    """What a forest is grown from. Set 0 of batch rows is the nodes; each other set selects some moments."""

    first: Array  # per item, and then the total
    prefix: Array  # per moment, equal where the network must be in the same state; empty if nothing is shared
    selected: Array  # [set - 1, moment]
    lookups: Array  # [lookup, moment or query]
    lookup_sets: Array  # [lookup, 2]: the set of rows that it is for, and how it is looked up
    is_stream: bool
    query_set: int  # which has a row for each query of each moment; 0 if there is none
    queries: Array  # [2, moment]: the number of its first query, and how many it has


class Forest(NamedTuple):
    indices: Array  # [index, row]
    rows: Array  # per set, how many rows it has now
    tick_starts: Array  # the first node of each tick, and then the total
    stream: Array  # the nodes in order of presentation; empty unless the items are a stream
    node_of_serial: Array  # each moment's node, in that order
    node_of_prefix: Array
    growing: Array  # [3, item]: the moment, the last node and the serial number of each item that goes on
    last_moments: Array


def empty_forest(moments: Moments, capacity: int) -> Forest:
    sets, most_rows = 1 + len(moments.selected), capacity * int(moments.queries[1].max(initial=1))
    return Forest(
        indices=np.zeros((FIRST_OF_SETS + PER_SET * sets + len(moments.lookups), most_rows), np.int32),
        rows=np.zeros(sets, np.int64),
        tick_starts=np.zeros(capacity + 1, np.int64),
        stream=np.zeros(capacity if moments.is_stream else 0, np.int64),
        node_of_serial=np.zeros(capacity, np.int32),
        node_of_prefix=np.zeros(int(moments.prefix.max(initial=0)) + 1, np.int32),
        growing=np.zeros((3, capacity), np.int64),
        last_moments=np.zeros(capacity, np.int64),
    )


def shared_prefixes(first: Array, given: list[Array]) -> Array:
    """Number the moments so that two match if their items have been `given` the same up to then."""
    symbol = distinct_rows(np.column_stack([np.zeros(first[-1], np.int32), *given]))[1]
    symbols = int(symbol.max()) + 1
    prefix = np.zeros(first[-1], np.int32)
    moments, ends, history, count = first[:-1], first[1:], np.zeros(len(first) - 1, np.int64), 0
    while len(moments):
        distinct, history = np.unique(history * symbols + symbol[moments], return_inverse=True)
        prefix[moments] = count + history
        count += len(distinct)
        goes_on = moments + 1 < ends
        moments, ends, history = moments[goes_on] + 1, ends[goes_on], history[goes_on]
    return prefix


def turns(forest: Forest, ticks: int, is_forward: bool) -> int:
    return forest.rows[0] if is_forward and len(forest.stream) > 0 else ticks


def rows_of_turn(forest: Forest, ticks: int, is_forward: bool, turn: int) -> tuple[int, int]:
    """Return the first node that a walk through time does on one of its turns, and the end."""
    if is_forward and len(forest.stream) > 0:
        return forest.stream[turn], forest.stream[turn] + 1
    tick = turn if is_forward else ticks - 1 - turn
    return forest.tick_starts[tick], forest.tick_starts[tick + 1]


def grow(forest: Forest, moments: Moments, items: Array, start: int, serial: int) -> tuple[int, int, int]:
    """Lay out as many of `items[start:]` as fit. Moments get serial numbers in order of presentation.

    Return where the next part starts, the number of ticks, and the next serial number.
    """
    indices, rows, growing = forest.indices, forest.rows, forest.growing
    stop, room, first_serial = start, len(forest.last_moments), serial
    while stop < len(items):
        first, end = moments.first[items[stop]], moments.first[items[stop] + 1]
        room -= end - first
        if room < 0:
            break
        slot = stop - start
        growing[0, slot], growing[1, slot], growing[2, slot], forest.last_moments[slot] = first, ROOT, serial, end - 1
        serial += end - first
        stop += 1
    for row_set in range(len(rows)):
        rows[row_set] = 0
    shares = len(moments.prefix) > 0
    ticks, nodes, going_on = 0, 0, stop - start
    while going_on:
        tick_start = forest.tick_starts[ticks] = nodes
        ticks += 1
        slots, going_on = going_on, 0
        for slot in range(slots):
            moment, parent = growing[0, slot], growing[1, slot]
            node = forest.node_of_prefix[moments.prefix[moment]] if shares else ROOT
            # node_of_prefix is never cleared, so an entry counts only if the node it names has this prefix.
            if not (
                tick_start <= node < nodes and moments.prefix[indices[FIRST_OF_SETS, node]] == moments.prefix[moment]
            ):
                node = nodes
                nodes += 1
                indices[PARENT, node] = indices[ERROR_PARENT, node] = parent
                indices[CHILD, node], indices[SERIAL, node] = ROOT, growing[2, slot]
                if parent != ROOT:
                    indices[CHILD, parent] = node
                indices[FIRST_OF_SETS, node] = moment
                if shares:
                    forest.node_of_prefix[moments.prefix[moment]] = node
                if moments.is_stream:
                    forest.stream[growing[2, slot] - first_serial] = node
            place = growing[2, slot] - first_serial
            forest.node_of_serial[place] = node
            for row_set in range(1, len(rows)):
                own, row = FIRST_OF_SETS + PER_SET * row_set, ROOT
                if moments.selected[row_set - 1, moment]:
                    is_of_queries = row_set == moments.query_set
                    for query in range(moments.queries[1, moment] if is_of_queries else 1):
                        row = rows[row_set]
                        indices[own + MOMENT, row], indices[own + NODE, row], rows[row_set] = moment, node, row + 1
                        indices[own + _PLACE, row] = query if is_of_queries else place
                indices[own + ROW, node] = row
            if moment < forest.last_moments[slot]:
                growing[0, going_on], growing[1, going_on] = moment + 1, node
                growing[2, going_on], forest.last_moments[going_on] = growing[2, slot] + 1, forest.last_moments[slot]
                going_on += 1
    rows[0] = forest.tick_starts[ticks] = nodes
    if moments.is_stream:
        for place in range(1, nodes):
            indices[PARENT, forest.stream[place]] = forest.stream[place - 1]
        indices[LAST, 0] = forest.stream[nodes - 1]
    look_up(forest, moments)
    return stop, ticks, serial


def look_up(forest: Forest, moments: Moments) -> None:
    """Fill the indices that are looked up in tables."""
    indices, first_lookup = forest.indices, FIRST_OF_SETS + PER_SET * len(forest.rows)
    for lookup in range(len(moments.lookups)):
        row_set, how = moments.lookup_sets[lookup, 0], moments.lookup_sets[lookup, 1]
        own = FIRST_OF_SETS + PER_SET * row_set
        for row in range(forest.rows[row_set]):
            moment = indices[own + MOMENT, row]
            if how == BY_MOMENT:
                entry = moments.lookups[lookup, moment]
            elif how == BY_QUERY:
                entry = moments.lookups[lookup, moments.queries[0, moment] + indices[own + _PLACE, row]]
            elif how == COUNTING_QUERIES:
                entry = moments.lookups[lookup, moment] + indices[own + _PLACE, row]
            else:
                entry = forest.node_of_serial[indices[own + _PLACE, row] + moments.lookups[lookup, moment]]
            indices[first_lookup + lookup, row] = entry
