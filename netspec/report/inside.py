"""Figures of what is inside one network: its weights, its activations, and how it arranges the items."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from netspec.analysis.series import Series
from netspec.arrays import Array
from netspec.report.style import Drawing, colour, legend_beside, panels

_MOST_PANELS = 16
_MOST_CELLS = 400  # along each side of a heat map; beyond that, every so many are shown
_MOST_ITEMS, _MOST_NAMED = 300, 60


def _heat_map(axes: Axes, matrix: Array, title: str) -> None:
    """Colours run from 0, or both ways from it, to the largest size, which the title gives."""
    rows, columns = matrix.shape
    limit = float(np.abs(matrix[np.isfinite(matrix)]).max(initial=0)) or 1.0
    is_signed = bool((matrix < 0).any())
    shown = matrix[:: 1 + rows // _MOST_CELLS, :: 1 + columns // _MOST_CELLS]
    extent = (-0.5, columns - 0.5, rows + 0.5, 0.5)
    axes.imshow(
        shown,
        "RdBu_r" if is_signed else "Reds",
        vmin=-limit if is_signed else 0,
        vmax=limit,
        aspect="auto",
        interpolation="none",
        extent=extent,
    )
    axes.set_title(
        f"{title}\n{rows} x {columns}, {'from ' + format(-limit, '.2g') if is_signed else '0'} to {limit:.2g}", y=1
    )
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(True)


def heat_maps(matrices: Mapping[str, Array]) -> Figure:
    shown = dict(list(matrices.items())[:_MOST_PANELS])
    figure, all_axes = panels(len(shown), width=2.3, height=1.6, across=4, share=False)
    for axes, (title, matrix) in zip(all_axes, shown.items(), strict=True):
        _heat_map(axes, matrix, title)
    return figure


def weight_drawing(weights: Mapping[str, Array], whose: str) -> Drawing:
    ordered = sorted(weights, key=lambda name: name.startswith("bias "))
    caption = f"The final weights of {whose}: a row per sending unit. Red is positive, and blue negative."
    return Drawing("weights", caption, heat_maps({name: weights[name] for name in ordered}))


def activation_drawing(activations: Mapping[str, Array], whose: str, table: str) -> Drawing:
    caption = f"Each layer's activations in {whose}, on the first items of {table}: a row per tick, a column per unit."
    return Drawing("activations", caption, heat_maps(activations))


def representation_drawings(series: Series, grouping: str | None, whose: str) -> Iterator[Drawing]:
    """Draw the similarities, clusters and principal components of an `activation` measure, at each item's last tick."""
    from scipy.cluster import hierarchy

    names, groups, vectors = _vectors(series.last_occasion(), grouping)
    if len(vectors) < 3 or vectors.shape[1] < 2 or not np.isfinite(vectors).all() or not np.ptp(vectors, axis=0).any():
        return
    is_named = len(names) <= _MOST_NAMED
    height = max(3.0, 0.115 * len(names)) if is_named else 4.0
    figure = Figure(figsize=(2 * height + 2.2, height))
    tree_axes, matrix_axes, plane = figure.subplots(
        1, 3, width_ratios=[1.5, height, height], gridspec_kw={"wspace": 0.4}
    )
    tree = hierarchy.dendrogram(hierarchy.linkage(vectors, "ward"), no_plot=True)
    for along, distances in zip(tree["icoord"], tree["dcoord"], strict=True):
        tree_axes.plot(distances, (np.array(along) - 5) / 10, color="#333333", linewidth=0.7)
    order, kinds = tree["leaves"], list(dict.fromkeys(groups))
    tree_axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(tree_axes.get_xlim()[1], 0), xlabel="distance", yticks=[])
    tree_axes.spines["left"].set_visible(False)
    centred = vectors - vectors.mean(axis=0)
    directions = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
    matrix_axes.imshow(
        (directions @ directions.T)[np.ix_(order, order)],
        "RdBu_r",
        vmin=-1,
        vmax=1,
        aspect="auto",
        interpolation="none",
    )
    matrix_axes.set(xticks=[], yticks=[], xlabel="similarity, from -1 (blue) to 1 (red)")
    if is_named:
        matrix_axes.set_yticks(range(len(names)), [names[item][:18] for item in order], fontsize=6.5)
        for label, item in zip(matrix_axes.get_yticklabels(), order, strict=True):
            label.set_color(colour(kinds.index(groups[item])))
    _components(plane, centred, names if is_named else [], groups, grouping)
    caption = (
        f"{series.test}.{series.measure} in {whose}: Ward's clusters, the cosines between the mean-centred "
        "patterns in the same order, and the first two principal components."
    )
    yield Drawing(f"{series.test}-{series.measure}", caption, figure)


def _vectors(series: Series, grouping: str | None) -> tuple[list[str], list[str], Array]:
    """Return the last pattern of each item in the first trial, which is the least damaged."""
    columns, units = series.columns, int(series.columns["unit"].max()) + 1
    item, patterns = columns["item"][::units], columns["value"].reshape(-1, units)
    trial = np.column_stack([np.nan_to_num(columns["severity"][::units]), columns["repeat"][::units]])
    in_first = np.flatnonzero((trial == trial[0]).all(axis=1))
    last = in_first[np.append(np.diff(item[in_first]) != 0, True)]
    last = last[:: 1 + (len(last) - 1) // _MOST_ITEMS]
    # The label that tells most items apart names them, unless they only have numbers.
    naming = max(series.labels, key=lambda label: (len(set(series.labels[label])), label != "item"))
    groups = series.labels[grouping] if grouping and grouping != naming else [""] * len(series.labels[naming])
    return [series.labels[naming][i] for i in item[last]], [groups[i] for i in item[last]], patterns[last]


def _components(axes: Axes, centred: Array, names: Sequence[str], groups: Sequence[str], grouping: str | None) -> None:
    u, s, _ = np.linalg.svd(centred, full_matrices=False)
    places, shares = u[:, :2] * s[:2], s**2 / (s**2).sum()
    marks = {}
    for number, group in enumerate(dict.fromkeys(groups)):
        (marks[group],) = axes.plot(*places[np.array(groups) == group].T, "o", color=colour(number), markersize=3)
    labelled, room = np.full((1, 2), np.inf), np.ptp(places, axis=0) * (0.12, 0.035)
    for name, place in zip(names, places, strict=False):
        if not (np.abs(labelled - place) < room).all(axis=1).any():  # it would print over another name
            axes.annotate(name[:18], tuple(place), (2, 2), textcoords="offset points", fontsize=5.5)
            labelled = np.vstack([labelled, place])
    axes.set(xlabel=f"component 1 ({shares[0]:.0%})", ylabel=f"component 2 ({shares[1]:.0%})")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4))
    if len(marks) > 1:
        legend_beside(axes, marks, grouping)
