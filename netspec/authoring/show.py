"""What a spec says, laid out in tables for the terminal."""

from collections.abc import Iterator
from typing import Any

from netspec.data.lens_patterns import LensPatterns
from netspec.report.equations import equations
from netspec.report.methods import activation_phrase, borrowing_phrase, init_phrase
from netspec.report.text import aligned
from netspec.spec.weights import Density
from netspec.training.plan import Plan

_FIRST_ROWS, _MOST_COLUMNS, _CELL_WIDTH = 3, 8, 36


def shown_spec(plan: Plan) -> str:
    sections = {
        "Layers": _layers(plan),
        "Projections": _projections(plan),
        "Stages": _stages(plan),
        "Tables": _tables(plan),
        "Codes": (
            f"  {name}: {len(code.words):,} words of {code.size:,} units"
            for name in plan.spec.codes
            for code in [plan.materials.code(name)]
        ),
    }
    parts = [f"{title}\n{text}" for title, lines in sections.items() if (text := "\n".join(lines))]
    return "\n\n".join([f"{plan.spec.name}, {plan.spec.variant}", *parts])


def shown_equations(plan: Plan) -> str:
    return "\n".join([f"{plan.spec.name}, {plan.spec.variant}", "", *equations(plan.network)])


def _layers(plan: Plan) -> list[str]:
    network, rows = plan.network, [["name", "units", "activation", "initial", "dt", "level"]]
    for name, layer in network.layers.items():
        role = network.role(name)
        kind, dt = str(role), ""
        if role == "copy":
            kind = f"copy of {network.incoming(name)[0].sender}"
        elif layer.unit:
            kind = layer.unit if isinstance(layer.unit, str) else "its own equations"
        elif role == "computed":
            kind, dt = activation_phrase(layer), f"{layer.dt:g} ({layer.integrate})" if layer.dt < 1 else "1"
        rows.append([name, f"{layer.size:,}", kind, f"{network.initial(name):g}", dt, network.level(name)])
    return aligned(rows)


def _projections(plan: Plan) -> list[str]:
    rows, counts = [["name", "kind", "delay", "weights", "bounds", "init", ""]], _counts(plan)
    for link in plan.network.links:
        bounds = "[{:g}, {:g}]".format(*link.weights.limits).replace("[-inf, inf]", "")
        details = [""] * 4
        if link.owner or link.is_fixed:
            details[2] = borrowing_phrase(link)
        elif link.is_weighted:
            details = [f"{counts[link.name]:,}", bounds, init_phrase(link), "frozen" if link.weights.frozen else ""]
        rows.append([link.name, "parameter" if link.parameter else link.kind, str(link.delay), *details])
    return aligned([*rows, ["in all", "", "", f"{sum(counts.values()):,}", "", "", ""]])


def _counts(plan: Plan) -> dict[str, int]:
    counts = {}
    for name, link in plan.network.weighted.items():
        rows, full = link.shape[0], link.shape[0] * link.shape[1]
        sparse = round(link.pattern.density * full) if isinstance(link.pattern, Density) else None
        counts[name] = (
            {"all": full, "one_to_one": rows, "no_self": full - rows}[str(link.pattern)] if sparse is None else sparse
        )
    return counts


def _stages(plan: Plan) -> Iterator[str]:
    counts = _counts(plan)
    for name, stage in plan.stages.items():
        learning = [link.name for link in stage.scope.learning(stage.stage)]
        fixed = [link.name for link in stage.scope.weighted if link.name not in learning]
        count = sum(counts[name] for name in learning)
        yield f"  {name}: {stage.order.updates:,} updates on {stage.items.table.name}; {count:,} weights learn"
        yield f"    learn: {', '.join(learning)}"
        if fixed:
            yield f"    frozen: {', '.join(fixed)}"


def _tables(plan: Plan) -> Iterator[str]:
    for name in plan.spec.data:
        table = plan.materials.table(name)
        columns = dict(list(table.columns.items())[-_MOST_COLUMNS:])  # `each` adds the telling ones last
        left_out = list(table.columns)[:-_MOST_COLUMNS]
        hidden = f" (not shown: {_cell(left_out, 100)})" if left_out else ""
        yield f"  {name}: {len(table):,} rows{hidden}"
        rows = [[_cell(c.cells[c.index[row]]) for c in columns.values()] for row in range(min(_FIRST_ROWS, len(table)))]
        yield from aligned([list(columns), *rows], indent=4)


def _cell(cell: Any, width: int = _CELL_WIDTH) -> str:
    if isinstance(cell, LensPatterns):
        return f"({len(cell)} events)"
    text = (
        f"[{', '.join(map(_cell, cell[:width]))}]"
        if isinstance(cell, list)
        else f"{cell:g}"
        if isinstance(cell, float)
        else str(cell)
    )
    return text if len(text) <= width else text[: width - 3] + "..."
