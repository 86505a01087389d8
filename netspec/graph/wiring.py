"""Faults in how a network is wired, whatever is run on it."""

import math
from collections.abc import Iterator

import networkx as nx

from netspec.errors import Fault, listing, raise_faults, unknown
from netspec.graph.network import Network
from netspec.limits import UNITS, WEIGHTS
from netspec.model.network import OUTPUT
from netspec.spec.links import Link, owners_named
from netspec.spec.merging import COMPUTED_LAYER_FIELDS
from netspec.spec.network import SIGN_BOUNDS, Projection
from netspec.spec.tree import place


def check_wiring(network: Network) -> None:
    for name, layer in network.layers.items():
        UNITS.check(layer.size, f'layer "{name}"', layer.place("size"))
    weights = 0
    for link in network.weighted.values():
        weights += link.shape[0] * link.shape[1]
        WEIGHTS.check(weights, f'with "{link.name}" the network', place(link.name) or link.weights.place())
    raise_faults(
        [*_layers(network), *_repeats(network), *_copies(network), *_loops(network), *_shapes(network), *_ties(network)]
    )
    raise_faults([*_signs(network), *_starts(network)])


def _layers(network: Network) -> Iterator[Fault]:
    for name, layer in network.layers.items():
        if network.graph.degree(name) == 0 and not layer.unit:
            yield Fault(f'layer "{name}" is unconnected: no projection leads to it or from it.', place(name))
        elif network.role(name) == "input" and layer.bias:
            yield Fault(
                f'layer "{name}" is an input layer, as no projection leads to it, and has no bias.', layer.place("bias")
            )


def _repeats(network: Network) -> Iterator[Fault]:
    seen: dict[str, Link] = {}
    for link in network.links:
        if (first := seen.setdefault(link.name, link)) is not link:
            message = f'"{first.declared}" and "{link.declared}" both make "{link.name}". Name each net once.'
            yield Fault(message, link.at)


def _ties(network: Network) -> Iterator[Fault]:
    for link in network.links:
        if not isinstance(projection := link.weights, Projection) or projection.owner is None:
            continue
        subject, owner = f'"{link.name}" uses the weights of "{projection.owner}"', link.owner
        at = place(projection.owner)
        if owner is None and (several := owners_named(link, network.links)):
            yield Fault(f"{subject}, which has several. Name one of {listing(one.name for one in several)}.", at)
        elif owner is None:
            known = [one.name for one in network.links if one.net and one.name != link.name]
            yield Fault(f'"{link.name}": {unknown("weighted projection", projection.owner, known)}', at)
        elif isinstance(owner.weights, Projection) and owner.weights.owner:
            yield Fault(f"{subject}, which has none of its own.", at)
        elif link.shape != (needed := owner.shape[::-1] if link.is_transposed else owner.shape):
            sizes = "from {} to {} units, not from {} to {}".format(*needed, *link.shape)
            yield Fault(f"{subject}{', transposed' if link.is_transposed else ''}, so it must lead {sizes}.", at)
        elif projection.kind not in ("full", owner.kind):
            yield Fault(f"{subject}, which are {owner.kind}, so it cannot be {projection.kind}.", at)


def _copies(network: Network) -> Iterator[Fault]:
    for link in network.links:
        if link.is_weighted:
            continue
        subject, layer = f'"{link.target}" is a copy of "{link.source}"', network.layers[link.target]
        if link.shape[0] != link.shape[1]:
            yield Fault(f"{subject}, so its size must be {link.shape[0]}, not {link.shape[1]}.", layer.place("size"))
        for other in network.incoming(link.target):
            if other is not link:
                yield Fault(f'{subject}, so it can have no other input, such as "{other.name}".', place(other.name))
        for key in COMPUTED_LAYER_FIELDS:
            if layer.gives(key) and getattr(layer, key) is not None:
                yield Fault(f'{subject}, so it takes no "{key}".', layer.place(key))


def _loops(network: Network) -> Iterator[Fault]:
    copies = network.graph.edge_subgraph((link.source, link.target) for link in network.links if not link.is_weighted)
    if not nx.is_directed_acyclic_graph(network.within_tick):
        yield _undelayed_loop(network)
    if not nx.is_directed_acyclic_graph(copies):
        loop = nx.find_cycle(copies)
        path = " -> ".join([loop[0][0], *(target for _, target in loop)])
        yield Fault(
            f"the loop {path} holds only copies, so nothing ever enters it.", copies.edges[loop[-1]]["links"][0].at
        )


def _undelayed_loop(network: Network) -> Fault:
    """Name the loop by what each of its projections sends."""
    edges = (network.within_tick.edges[edge] for edge in nx.find_cycle(network.within_tick))
    links: list[Link] = [edge["link"] for edge in edges if edge]
    path = " -> ".join(link.sender for link in (*links, links[0]))
    problem = "has no delay, so none of its layers can update first. Give one projection `delay: 1`."
    return Fault(f"the loop {path} {problem}", links[-1].at)


def _shapes(network: Network) -> Iterator[Fault]:
    for link in network.weighted.values():
        rows, columns = link.shape
        if link.pattern in ("one_to_one", "no_self") and rows != columns:
            message = f"`pattern: {link.pattern}` needs layers of one size, not {rows} and {columns}."
            yield Fault(f'"{link.name}": {message}', link.weights.place("pattern"))
        values = link.weights.init.values
        if values is not None and (len(values) != rows or any(len(row) != columns for row in values)):
            message = f"`values` needs {rows} row(s), one per sending unit, of {columns} number(s) each."
            yield Fault(f'"{link.name}": {message}', link.weights.init.place("values"))


def _starts(network: Network) -> Iterator[Fault]:
    for name, layer in network.layers.items():
        if layer.integrates_input and network.role(name) == "computed" and math.isnan(network.initial_net(name)):
            yield Fault(
                f'layer "{name}" integrates its input, and no net input gives its initial activation of '
                f"{network.initial(name):g}. Choose an `initial` that it can have, or give `initial_net` too.",
                layer.place("initial"),
            )


def signed_links(network: Network, layer: str) -> list[Link]:
    return [link for link in network.outgoing(layer) if link.kind in SIGN_BOUNDS]


def _signs(network: Network) -> Iterator[Fault]:
    for name, layer in network.layers.items():
        if not (signed := signed_links(network, name)):
            continue
        first = signed[0]
        breach = f'layer "{name}" breaks Dale\'s law: it sends the {first.kind} "{first.name}"'
        if others := [link for link in network.outgoing(name) if link.is_weighted and link.kind != first.kind]:
            yield Fault(
                f"{breach}, and also {', '.join(f'the {link.kind} {listing([link.name])}' for link in others)}. "
                "Send one kind, or opt out by making them all `full` with `bounds`.",
                place(others[0].name),
            )
        original = network.original(name)
        negative = [link for link in signed if network.activation_range(name, link.variable)[0] < 0]
        if negative and network.role(original) != "input":
            if network.layers[original].unit is None and negative[0].variable == OUTPUT:
                message = "its activation can be negative, which would flip the sign. Use one that cannot be."
            else:
                message = (
                    f'nothing says that "{negative[0].variable}" cannot be negative, which would flip the sign. Make '
                    "its equation a relu, softplus or logistic of the rest; or, for `y`, give the unit a `range`."
                )
            yield Fault(f"{breach}, but {message}", network.layers[original].place("activation"))
        elif network.initial(name) < 0:
            yield Fault(f"{breach}, but its initial activation is negative.", layer.place("initial"))
        for link in signed:
            if link.kind == "inhibitory" and network.level(name) != network.level(link.target):
                yield Fault(
                    f'the inhibitory "{link.name}" crosses from level "{network.level(name)}" to level '
                    f'"{network.level(link.target)}"; inhibition stays within one. '
                    f'Give "{name}" `level: {network.level(link.target)}`.',
                    place(link.name),
                )
