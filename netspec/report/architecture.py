"""The network as papers draw it: inputs at the bottom, with levels, copies, signs and frozen weights told apart."""

import math
from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle

from netspec.graph.network import Network
from netspec.model.network import BIAS
from netspec.report.style import Drawing, legend_beside
from netspec.spec.links import Link
from netspec.spec.model import Spec

_HEIGHT, _ROW, _GAP = 0.32, 0.85, 0.55  # inches: a box, from row to row, and between boxes
_COLOURS = {"full": "#222222", "excitatory": "#d55e00", "inhibitory": "#0072b2", "copy": "#666666"}
_FILLS = {"input": "white", "copy": "#eeeeee", "computed": "#fdf0dc", "inhibitory": "#d9ecf7"}
Box = tuple[float, float, float]  # the centre's x and y, and the width


def architecture_drawing(spec: Spec, network: Network) -> Drawing:
    boxes = _layout(network)
    left = min(x - width / 2 for x, _, width in boxes.values()) - 0.6
    right = max(x + width / 2 for x, _, width in boxes.values()) + 0.4
    top = max(y for _, y, _ in boxes.values()) + 0.35
    figure = Figure(figsize=(right - left, top + 0.35))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(-0.35, top))
    axes.set_axis_off()
    key: dict[str, Any] = _draw_levels(axes, network, boxes)
    patches = {name: _draw_layer(axes, network, name, box) for name, box in boxes.items()}
    projections = {link.declared: link for link in network.links if link.source != BIAS}  # one arrow for all its nets
    for link in projections.values():
        stages = [name for name, stage in spec.stages.items() if link.stored.name in network.frozen_in(stage)]
        frozen = (
            "frozen"
            if link.stored.weights.frozen or link.is_fixed
            else f"frozen in {', '.join(stages)}"
            if stages and link.is_weighted
            else ""
        )
        _draw_link(axes, link, boxes, patches, frozen)
        marker = "o" if link.kind == "inhibitory" else ">"
        key[link.kind] = Line2D(
            [], [], color=_COLOURS[link.kind], linestyle="-" if link.is_weighted else "--", marker=marker, markersize=3
        )
        if frozen:
            key[frozen] = Line2D([], [], color="#555555", linestyle=":")
    legend_beside(axes, key)
    delayed = [name for name, link in projections.items() if link.is_weighted and link.delay]
    everywhere = len(delayed) == sum(link.is_weighted for link in projections.values())
    delays = f" One tick late: {'every projection' if everywhere else ', '.join(delayed)}." if delayed else ""
    return Drawing(
        "architecture", f"The architecture, with each layer's number of units. Biases are not drawn.{delays}", figure
    )


def _is_inhibitory(network: Network, layer: str) -> bool:
    return any(link.kind == "inhibitory" for link in network.outgoing(layer))


def _ranks(network: Network) -> dict[str, int]:
    """Put each layer above those that feed it. A copy goes below its readers, and a bank beside what it inhibits."""
    banks = [name for name in network.layers if _is_inhibitory(network, name) and network.role(name) != "copy"]
    copies = [name for name in network.layers if network.role(name) == "copy"]
    main = [name for name in network.layers if name not in banks + copies]
    inputs = {name for name in main if network.role(name) == "input"}
    depth = nx.multi_source_dijkstra_path_length(network.graph, inputs) if inputs else {}
    upward = nx.DiGraph()
    upward.add_nodes_from(main)
    # Whichever projection would close a loop is feedback; those without a delay, or nearer the input, come first.
    for link in sorted(network.links, key=lambda link: (link.delay, depth.get(link.source, math.inf))):
        if link.source in main and link.target in main and not nx.has_path(upward, link.target, link.source):
            upward.add_edge(link.source, link.target)
    ranks = {name: rank for rank, names in enumerate(nx.topological_generations(upward)) for name in names}
    for name in banks:
        ranks[name] = max(ranks.get(link.target, 0) for link in network.outgoing(name))
    for name in copies:
        readers = [ranks[link.target] for link in network.outgoing(name) if link.target in ranks]
        ranks[name] = max(0, max(readers, default=ranks.get(network.original(name), 0) + 1) - 1)
    return ranks


def _layout(network: Network) -> dict[str, Box]:
    ranks, boxes = _ranks(network), {}
    for rank in sorted(set(ranks.values())):
        row = [name for name in network.layers if ranks[name] == rank]
        leads_on = {
            network.level(n)
            for n in row
            if any(ranks[link.target] > rank for link in network.outgoing(n)) and network.role(n) != "copy"
        }
        row.sort(
            key=lambda n: (
                network.role(n) == "copy",
                network.level(n) not in leads_on,
                network.level(n),
                _is_inhibitory(network, n),
            )
        )
        edge = None
        for name in row:
            width = max(0.2 + 0.068 * len(name), min(1.8, 0.45 + 0.06 * math.sqrt(network.size(name))))
            x = 0.0 if edge is None else edge + _GAP + width / 2
            boxes[name], edge = (x, rank * _ROW, width), x + width / 2
    return boxes


def _draw_levels(axes: Axes, network: Network, boxes: Mapping[str, Box]) -> dict[str, Any]:
    key = {}
    for level in dict.fromkeys(map(network.level, boxes)):
        members = [box for name, box in boxes.items() if network.level(name) == level]
        if len(members) > 1:
            left, right = min(x - w / 2 for x, _, w in members) - 0.08, max(x + w / 2 for x, _, w in members) + 0.08
            low, high = min(y for _, y, _ in members) - 0.24, max(y for _, y, _ in members) + 0.24
            key["one level"] = axes.add_patch(
                Rectangle((left, low), right - left, high - low, color="#f1f1f1", linewidth=0, zorder=0)
            )
    return key


def _draw_layer(axes: Axes, network: Network, name: str, box: Box) -> FancyBboxPatch:
    x, y, width = box
    fill = _FILLS["inhibitory" if _is_inhibitory(network, name) else network.role(name)]
    patch = FancyBboxPatch(
        (x - width / 2, y - _HEIGHT / 2),
        width,
        _HEIGHT,
        "round,pad=0,rounding_size=0.08",
        facecolor=fill,
        edgecolor="#222222",
        linewidth=0.8,
        zorder=2,
    )
    axes.add_patch(patch)
    axes.text(x, y, f"{name}\n{network.size(name):,}", ha="center", va="center", fontsize=7.5, linespacing=1, zorder=3)
    return patch


def _draw_link(
    axes: Axes, link: Link, boxes: Mapping[str, Box], patches: Mapping[str, FancyBboxPatch], frozen: str
) -> None:
    (x0, y0, width), (x1, y1, other_width) = boxes[link.source], boxes[link.target]
    start, end, bend = (x0, y0), (x1, y1), 0.0
    ends: dict[str, Any] = {"patchA": patches[link.source], "patchB": patches[link.target]}
    in_between = [box for box in boxes.values() if _lies_between(box, start, end)]
    if link.source == link.target:
        start, end, bend, ends = (x0 - width / 2, y0 + 0.09), (x0 - width / 2, y0 - 0.09), 2.2, {}
    elif in_between:
        bend = (-1 if y1 > y0 or x1 > x0 else 1) * min(
            0.9, (max(box[2] for box in in_between) + 0.5) / math.dist(start, end)
        )
    elif y0 == y1:  # the two directions run side by side
        side = math.copysign(1, x1 - x0)
        start, end, ends = (
            (x0 + side * width / 2, y0 + side * 0.07),
            (x1 - side * other_width / 2, y1 + side * 0.07),
            {},
        )
    elif y1 < y0 and x0 == x1:
        start, end = (x0 + 0.2, y0), (x1 + 0.2, y1)
    elif not link.is_weighted:
        bend = -0.3
    route: dict[str, Any] = {
        "connectionstyle": f"arc3,rad={bend}",
        "color": _COLOURS[link.kind],
        "shrinkA": 0,
        "zorder": 1,
        **ends,
    }
    dashes = "--" if not link.is_weighted else ":" if frozen else "-"
    line = FancyArrowPatch(start, end, arrowstyle="-", linestyle=dashes, linewidth=1.1, shrinkB=2, **route)
    axes.add_patch(line)
    if link.kind == "inhibitory":  # by convention, inhibition ends in a dot
        axes.plot(*np.asarray(line.get_path().vertices)[-1], "o", color=_COLOURS[link.kind], markersize=4.5, zorder=4)
    else:  # the head is drawn apart, or it would be dashed too
        axes.add_patch(
            FancyArrowPatch(start, end, arrowstyle="-|>", mutation_scale=13, linewidth=0, shrinkB=0, **route)
        )


def _lies_between(box: Box, start: tuple[float, float], end: tuple[float, float]) -> bool:
    x, y, width = box
    if start[1] == end[1]:
        return y == start[1] and min(start[0], end[0]) < x < max(start[0], end[0])
    share = (y - start[1]) / (end[1] - start[1])
    return 0 < share < 1 and abs(start[0] + share * (end[0] - start[0]) - x) < width / 2
