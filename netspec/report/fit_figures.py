"""Figures of fits: waves where there is time, and scatter plots."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from netspec.arrays import Array, numbered, split_by
from netspec.fitting.estimating import DF, ESTIMATE, OVER, SE
from netspec.fitting.results import FitResult, time_column
from netspec.inference.regression import reach_of_interval
from netspec.report.fit_text import FDR, survives
from netspec.report.phrases import evenly_spaced
from netspec.report.style import Drawing, colour, legend_beside, line_style, panels, top_right
from netspec.spec.fits import Fit

_MOST_PANELS = 10
_MOST_VECTOR_POINTS = 500


def fit_drawings(name: str, about: str, fit: Fit, result: FitResult) -> Iterator[Drawing]:
    """`name` begins the files' names, and `about` the captions."""
    if (column := time_column(result.cells)) is not None:
        waves = _Waves(fit, result, column)
        shown = f" {len(waves.panels)} of {waves.count} are shown." if waves.count > len(waves.panels) else ""
        yield waves.observed(f"{name}-waves", f"{about}: observed (solid) and estimated (dashed).{shown}")
        yield waves.residuals(f"{name}-residuals", f"{about}: observed minus estimated.{shown}")
        over = OVER[: len(result.statistics)]
        caption = (
            f"{about}: coefficients, with 95% intervals over {over[-1]}. Marks show where one survives a false "
            f"discovery rate of {FDR:g}, over {' and over '.join(over)}.{shown}"
        )
        yield waves.coefficients(f"{name}-coefficients", caption)
    if len(result.scattered):
        yield _scatter(
            f"{name}-items", f"{about}: a point per item, with the other terms taken out of both axes.", fit, result
        )


class _Waves:
    """A panel for each combination of the columns under `per`, other than time."""

    def __init__(self, fit: Fit, result: FitResult, column: int) -> None:
        self.fit, self.result, self.column = fit, result, column
        samples = np.flatnonzero(result.cells[:, -1] == "")
        others = np.delete(result.cells[samples, :-1], column, axis=1).tolist()
        titles, panel = numbered(np.array([", ".join(levels) for levels in others], object))
        self.count = len(titles)
        self.panels = dict(evenly_spaced(list(zip(titles, split_by(panel, samples), strict=True)), _MOST_PANELS))
        self.is_voltage = bool(np.nanmin(result.waves[0]) < 0 < np.nanmax(result.waves[0]))

    def _each(self, all_axes: list[Axes], label: str) -> Iterator[tuple[Axes, Array, Array]]:
        for axes, (title, cells) in zip(all_axes, self.panels.items(), strict=True):
            axes.set(title=title, xlabel=self.fit.per[self.column])
            axes.yaxis.set_inverted(self.is_voltage)
            yield axes, self.result.cells[cells, self.column].astype(np.float64), cells
        all_axes[0].set_ylabel(f"{label} (negative up)" if self.is_voltage else label)

    def observed(self, name: str, caption: str) -> Drawing:
        (figure, all_axes), lines = panels(len(self.panels)), {}
        for axes, times, cells in self._each(all_axes, self.fit.observed):
            for number, group in enumerate(self.result.groups.tolist()):
                (lines[group],) = axes.plot(
                    times, self.result.waves[0, number, cells], color=colour(number), linewidth=0.9
                )
                axes.plot(
                    times, self.result.waves[1, number, cells], color=colour(number), linestyle="--", linewidth=0.9
                )
        legend_beside(top_right(all_axes), lines)
        return Drawing(name, caption, figure)

    def residuals(self, name: str, caption: str) -> Drawing:
        (figure, all_axes), lines = panels(len(self.panels)), {}
        for axes, times, cells in self._each(all_axes, "residual"):
            axes.axhline(0, color="#999999", linewidth=0.6)
            for number, group in enumerate(self.result.groups.tolist()):
                (lines[group],) = axes.plot(
                    times, np.subtract(*self.result.waves[:, number, cells]), **line_style(number)
                )
        legend_beside(top_right(all_axes), lines)
        return Drawing(name, caption, figure)

    def coefficients(self, name: str, caption: str) -> Drawing:
        (figure, all_axes), lines = panels(len(self.panels)), {}
        for axes, times, cells in self._each(all_axes, f"{self.fit.observed} per SD"):
            axes.axhline(0, color="#999999", linewidth=0.6)
            for number, text in enumerate(self.fit.predictors):
                statistics = self.result.statistics[:, 0, :, 1 + number][:, cells]
                estimate, reach = (
                    statistics[-1, :, ESTIMATE],
                    reach_of_interval(statistics[-1, :, SE], statistics[-1, :, DF]),
                )
                axes.fill_between(
                    times, estimate - reach, estimate + reach, color=colour(number), alpha=0.2, linewidth=0
                )
                (lines[text],) = axes.plot(times, estimate, **line_style(number))
                marked = times[survives(statistics)]
                heights = np.full(len(marked), 0.02 + 0.03 * number)
                axes.plot(
                    marked, heights, "s", markersize=1.5, color=colour(number), transform=axes.get_xaxis_transform()
                )
        legend_beside(top_right(all_axes), lines)
        return Drawing(name, caption, figure)


def _scatter(name: str, caption: str, fit: Fit, result: FitResult) -> Drawing:
    pairs = list(np.ndindex(result.points.shape[:2]))[: 2 * _MOST_PANELS]
    figure, all_axes = panels(len(pairs), width=3, share=False)
    for axes, (number, term) in zip(all_axes, pairs, strict=True):
        (x, y), cell = result.points[number, term], int(result.scattered[number])
        axes.plot(x, y, ".", markersize=2.5, alpha=0.6, color=colour(term), rasterized=len(x) > _MOST_VECTOR_POINTS)
        if np.isfinite(slope := result.statistics[0, 0, cell, 1 + term, ESTIMATE]):
            axes.axline((0, 0), slope=slope, color="black", linewidth=0.9)
        axes.set(title=result.title(fit, cell), xlabel=f"{fit.predictors[term]} (SD)", ylabel=fit.observed)
    return Drawing(name, caption, figure)
