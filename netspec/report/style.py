"""How figures look, and how they are saved."""

import io
import math
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_DASHES = ("-", "--", ":")
_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "text.parse_math": False,  # a label with dollar signs is text
    "axes.formatter.use_mathtext": False,
    "svg.hashsalt": "netspec",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}
_drawing = threading.RLock()


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    figure: Figure


@contextmanager
def house_style() -> Iterator[None]:
    """matplotlib's settings are the whole process's. Two threads that each put them back would leave ours in place."""
    with (
        _drawing,
        mpl.rc_context(_SETTINGS),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):  # of missing glyphs
        yield


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def line_style(number: int) -> dict[str, Any]:
    return {"color": colour(number), "linestyle": _DASHES[number // len(_COLOURS) % len(_DASHES)]}


def panels(
    count: int, width: float = 2.7, height: float = 2.2, across: int = 3, share: bool = True
) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 > across else min(count, across)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(3.4, width * columns), height * rows))
    axes = list(
        figure.subplots(
            rows, columns, squeeze=False, sharey=share, gridspec_kw={"hspace": 0.55, "wspace": 0.12 if share else 0.35}
        ).flat
    )
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def top_right(all_axes: Sequence[Axes]) -> Axes:
    return max(all_axes, key=lambda axes: (axes.get_position().y0, axes.get_position().x0))


def legend_beside(axes: Axes, marks: Mapping[str, Any], title: str | None = None) -> None:
    axes.legend(marks.values(), marks, title=title, loc="upper left", bbox_to_anchor=(1.02, 1), alignment="left")


def saved(figure: Figure, formats: tuple[str, ...]) -> dict[str, bytes]:
    """Return the figure's files by format. They hold no date, so the same results give the same bytes."""
    bounds, files = figure.get_tightbbox().padded(0.05), {}
    for kind in formats:
        content = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        figure.savefig(content, format=kind, bbox_inches=bounds, dpi=200, metadata=undated)
        files[kind] = content.getvalue()
    return files
