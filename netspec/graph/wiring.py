"""Faults in how a network is wired, whatever is run on it."""

import math
from collections.abc import Iterator

import networkx as nx

from netspec.errors import Fault, listing, raise_faults
from netspec.graph.network import Link, Network
from netspec.limits import UNITS, WEIGHTS
from netspec.spec.merging import COMPUTED_LAYER_FIELDS
from netspec.spec.network import SIGN_BOUNDS
from netspec.spec.tree import place


def check_wiring(network: Network) -> None:
    for name, layer in network.layers.items():
        UNITS.check(layer.size, f'layer "{name}"', layer.place("size"))
    weights = 0
    for link in network.weighted.values():
        weights += link.shape[0] * link.shape[1]
        WEIGHTS.check(weights, f'with "{link.name}" the network', place(link.name) or link.weights.place())
    raise_faults([*_layers(network), *_copies(network), *_loops(network), *_shapes(network)])
    raise_faults([*_signs(network), *_starts(network)])


def _layers(network: Network) -> Iterator[Fault]:
    for name, layer in network.layers.items():
        if network.graph.degree(name) == 0:
            yield Fault(f'layer "{name}" is unconnected: no projection leads to it or from it.', place(name))
        elif network.role(name) == "input" and layer.bias:
            yield Fault(
                f'layer "{name}" is an input layer, as no projection leads to it, and has no bias.', layer.place("bias")
            )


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
    for graph, problem in (
        (network.undelayed(), "has no delay, so none of its layers can update first. Give one projection `delay: 1`."),
        (copies, "holds only copies, so nothing ever enters it."),
    ):
        if not nx.is_directed_acyclic_graph(graph):
            loop = nx.find_cycle(graph)
            path = " -> ".join([loop[0][0], *(target for _, target in loop)])
            yield Fault(f"the loop {path} {problem}", place(network.graph.edges[loop[-1]]["link"].name))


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
        if network.role(original) == "computed" and network.activation_range(name)[0] < 0:
            message = "but its activation can be negative, which would flip the sign. Use one that cannot be."
            yield Fault(f"{breach}, {message}", network.layers[original].place("activation"))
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
