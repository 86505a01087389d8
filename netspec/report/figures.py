"""Figures of measures and of learning."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from netspec.report.profiles import NETWORKS_SHOWN, Profile, Tally
from netspec.report.style import Drawing, colour, legend_beside, line_style, panels, top_right
from netspec.report.summary import ConditionSummary, Summary
from netspec.words import NUMBER

MOST_CONDITIONS = 12  # side by side in one figure
Key = tuple[str, str]


def measure_drawings(summary: Summary) -> Iterator[Drawing]:
    for key in dict.fromkeys(key for condition in summary.conditions for key in condition.profiles):
        conditions = [condition for condition in summary.conditions if key in condition.profiles]
        if conditions[0].profiles[key].is_per_unit:
            continue
        if any(condition.profiles[key].axis for condition in conditions):
            yield _courses(key, conditions[:MOST_CONDITIONS])
        elif conditions[0].varied:
            yield from (_along(path, key, conditions) for path in conditions[0].varied)
        elif len(conditions) > 1 or len(conditions[0].seeds) > 1 or conditions[0].profiles[key].grouping:
            yield _bars(key, conditions[:MOST_CONDITIONS])


def _lines(title: str) -> str:
    """Put each varied setting on a line of its own, with only the end of its path."""
    return "\n".join(re.sub(r"^[^=]*\.(?=[^.=]+\.[^.=]+=)", "", part) for part in re.split(r", (?=[^,]*=)", title))


def _spread(conditions: Sequence[ConditionSummary], shown_as: str) -> str:
    networks = max(len(condition.seeds) - len(condition.divergences) for condition in conditions)
    return f"{shown_as} one standard error over {'items' if networks == 1 else f'{networks:,} networks'}."


def _published(condition: ConditionSummary, key: Key) -> Mapping[str, float]:
    """Return the published values of the claims that are about just what a figure shows."""
    shown: object = ([key], condition.profiles[key].grouping, {})
    claims = [c for c in condition.claims.values() if (c.claim.measures, c.claim.by, c.claim.where) == shown]
    return {level: float(text) for c in claims for level, text in c.published.items() if NUMBER.fullmatch(text)}


def _bars(key: Key, conditions: Sequence[ConditionSummary]) -> Drawing:
    groups = list(dict.fromkeys(group for condition in conditions for group in condition.profiles[key].cells))
    figure, (axes,) = panels(1, width=min(7.5, 1.2 + 0.3 * len(groups) * len(conditions)), height=2.4)
    width = 0.8 / len(groups)
    marks: dict[str, object] = {}
    for number, condition in enumerate(conditions):
        published = _published(condition, key)
        for group, cells in condition.profiles[key].cells.items():
            tally, x = cells[0], number + (groups.index(group) - (len(groups) - 1) / 2) * width
            marks[group] = axes.bar(x, tally.mean, width * 0.9, color=colour(groups.index(group)), alpha=0.75)
            axes.vlines(x, tally.mean - tally.error, tally.mean + tally.error, color="black", linewidth=1)
            if tally.count > 1:
                axes.plot(
                    x + np.linspace(-0.3, 0.3, len(tally.points)) * width,
                    tally.points,
                    ".",
                    color="#333",
                    markersize=1.5,
                )
            if group in published:
                (marks["published"],) = axes.plot(
                    x, published[group], "D", color="white", markeredgecolor="black", markersize=3.5
                )
    if len(conditions) > 1:
        axes.set_xticks(
            range(len(conditions)), [c.title for c in conditions], rotation=30, ha="right", rotation_mode="anchor"
        )
    else:
        axes.set_xticks([])
    axes.set_ylabel(conditions[0].profiles[key].title)
    if len(groups) > 1:
        order = [name for name in dict.fromkeys([*groups, "published"]) if name in marks]
        legend_beside(axes, {name: marks[name] for name in order}, conditions[0].profiles[key].grouping)
    has_points = any(len(condition.seeds) > 1 for condition in conditions)
    points = f" Points are networks (at most {NETWORKS_SHOWN})." if has_points else ""
    return Drawing("-".join(key), f"{'.'.join(key)}. {_spread(conditions, 'Error bars show')}{points}", figure)


def _band(axes: Axes, number: int, places: Sequence[float], tallies: Sequence[Tally]) -> object:
    mean, error = np.array([tally.mean for tally in tallies]), np.nan_to_num([tally.error for tally in tallies])
    axes.fill_between(places, mean - error, mean + error, color=colour(number), alpha=0.2, linewidth=0)
    return axes.plot(places, mean, marker="." if len(places) <= 20 else None, markersize=4, **line_style(number))[0]


def _courses(key: Key, conditions: Sequence[ConditionSummary]) -> Drawing:
    groups = list(dict.fromkeys(group for condition in conditions for group in condition.profiles[key].cells))
    figure, all_axes = panels(len(conditions), height=2.2 + 0.25 * len(conditions[0].varied))
    lines = {}
    for axes, condition in zip(all_axes, conditions, strict=True):
        profile: Profile = condition.profiles[key]
        for group, cells in profile.cells.items():
            lines[group] = _band(axes, groups.index(group), sorted(cells), [cells[place] for place in sorted(cells)])
        axes.set(xlabel=profile.axis_title, title=_lines(condition.title) if len(conditions) > 1 else "")
        for end in profile.stage_ends:
            axes.axvline(end, color="#999999", linestyle=":", linewidth=0.8)
        if profile.axis == "severity" and len(places := sorted(next(iter(profile.cells.values())))) <= 8:
            axes.set_xticks(places, [f"{place:g}" for place in places])
        else:
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=profile.axis != "severity"))
    all_axes[0].set_ylabel(conditions[0].profiles[key].title)
    if len(groups) > 1:
        legend_beside(top_right(all_axes), lines, conditions[0].profiles[key].grouping)
    return Drawing(
        "-".join(key), f"{'.'.join(key)}{conditions[0].profiles[key].note}. {_spread(conditions, 'Bands show')}", figure
    )


def _sweeps(path: str, conditions: Sequence[ConditionSummary]) -> dict[str, list[ConditionSummary]]:
    """Return the runs of conditions that differ only at one path, by what they share."""
    sweeps: dict[str, list[ConditionSummary]] = {}
    for condition in conditions:
        others = [f"{other}={value}" for other, value in condition.varied.items() if other != path]
        sweeps.setdefault(", ".join([condition.variant, *others]), []).append(condition)
    return dict(list(sweeps.items())[:MOST_CONDITIONS])


def _label_sweep(axes: Axes, path: str, title: str, sweep: Sequence[ConditionSummary]) -> None:
    """Settings stand evenly spaced, in the order given, as they need not be numbers."""
    places = range(0, len(sweep), 1 + len(sweep) // 9)
    axes.set_xticks(places, [sweep[place].varied[path] for place in places])
    axes.set(xlabel=".".join(path.split(".")[-3:]), title=_lines(title))


def _along(path: str, key: Key, conditions: Sequence[ConditionSummary]) -> Drawing:
    sweeps, lines = _sweeps(path, conditions), {}
    groups = list(dict.fromkeys(group for condition in conditions for group in condition.profiles[key].cells))
    figure, all_axes = panels(len(sweeps))
    for axes, (title, sweep) in zip(all_axes, sweeps.items(), strict=True):
        for number, group in enumerate(groups):
            cells = {
                place: c.profiles[key].cells[group][0]
                for place, c in enumerate(sweep)
                if group in c.profiles[key].cells
            }
            lines[group] = _band(axes, number, list(cells), list(cells.values()))
        _label_sweep(axes, path, title, sweep)
    all_axes[0].set_ylabel(conditions[0].profiles[key].title)
    if len(groups) > 1:
        legend_beside(top_right(all_axes), lines, conditions[0].profiles[key].grouping)
    name = f"{'-'.join(key)}-along-{list(conditions[0].varied).index(path) + 1}"
    return Drawing(name, f"{'.'.join(key)} along {path}. {_spread(conditions, 'Bands show')}", figure)


def claim_drawings(summary: Summary) -> Iterator[Drawing]:
    """Draw how the share of networks that pass each claim changes along each varied setting."""
    names = list(dict.fromkeys(name for condition in summary.conditions for name in condition.claims))
    if not names:
        return
    for order, path in enumerate(summary.conditions[0].varied, 1):
        sweeps, lines = _sweeps(path, summary.conditions), {}
        figure, all_axes = panels(len(sweeps))
        for axes, (title, sweep) in zip(all_axes, sweeps.items(), strict=True):
            for number, name in enumerate(names):
                shares = [c.claims[name].share if name in c.claims else np.nan for c in sweep]
                (lines[name],) = axes.plot(
                    shares, marker="o", markersize=8 - number % 6, fillstyle="none", **line_style(number)
                )
            _label_sweep(axes, path, title, sweep)
        all_axes[0].set(ylabel="share of networks that pass", ylim=(-0.05, 1.05))
        legend_beside(top_right(all_axes), lines, "claim")
        yield Drawing(f"claims-along-{order}", f"The claims along {path}.", figure)


def learning_drawings(summary: Summary) -> Iterator[Drawing]:
    conditions = summary.conditions[:MOST_CONDITIONS]
    if not (stages := list(dict.fromkeys(stage for condition in conditions for stage in condition.learning))):
        return
    figure, all_axes = panels(len(stages), share=False)
    lines = {}
    for axes, stage in zip(all_axes, stages, strict=True):
        for number, condition in enumerate(conditions):
            curves = condition.learning[stage].curves if stage in condition.learning else []
            for updates, losses in curves:
                (lines[condition.title],) = axes.plot(
                    updates, losses, alpha=1 if len(curves) == 1 else 0.5, linewidth=0.8, **line_style(number)
                )
        axes.set(xlabel="update", title=stage, ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    all_axes[0].set_ylabel("loss, summed over the batch")
    if len(conditions) > 1:
        legend_beside(top_right(all_axes), lines)
    yield Drawing(
        "learning",
        f"Learning curves: a line per network (at most {NETWORKS_SHOWN}), averaged in up to 200 bins.",
        figure,
    )
