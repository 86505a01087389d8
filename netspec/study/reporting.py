"""Putting a study's report into its folder."""

import logging
from pathlib import Path

from netspec.errors import shown
from netspec.report.example import ExampleNetwork
from netspec.report.summary import Summary
from netspec.study.folder import FIGURE_LIST, REPORT_FILE, RunFolder
from netspec.study.trained import TrainedNetwork
from netspec.training.plan import Plan

_TICKS_SHOWN = 60


def remove_report(folder: RunFolder, warns: bool = False) -> None:
    """Remove the page and its figures, but for any that the user has edited. Those may get a warning."""
    for name in folder.checksums.names():
        if name.startswith(("figures/", Path(REPORT_FILE).stem)):
            if not folder.is_users(name):
                folder.remove(name)
            elif warns:
                message = '"%s" has been edited, so it is kept, but it does not cover the new networks.'
                logging.getLogger("netspec").warning(message, shown(folder.path / name))


def write_report(folder: RunFolder, summary: Summary) -> None:
    from netspec.report.page import draw_report  # matplotlib takes half a second to import

    page, figures = draw_report(summary, _example_network(folder, summary))
    remove_report(folder)
    files = {f"figures/{name}": content for name, content in figures.items()}
    files |= {FIGURE_LIST: "".join(f"{name}\n" for name in figures).encode(), REPORT_FILE: page.encode()}
    for name, content in files.items():
        with folder.publishing(name) as path:
            path.write_bytes(content)


def _example_network(folder: RunFolder, summary: Summary) -> ExampleNetwork | None:
    """Take the first network that did not diverge."""
    conditions = {condition.title: condition for condition in folder.manifest.conditions}
    for summarised in summary.conditions:
        for seed in (seed for seed in summarised.seeds if seed not in summarised.divergences):
            condition = conditions[summarised.title]
            network = TrainedNetwork(folder, condition, seed)
            spec, series = network.spec, folder.results(condition, seed).whole_series()
            patterns = [
                one for (test, name), one in series.items() if spec.tests[test].measures[name].kind == "activation"
            ]
            table, activations = network.first_items(_TICKS_SHOWN) if spec.stages or spec.tests else ("", {})
            return ExampleNetwork(
                summarised, Plan(spec, seed, folder.cache), dict(network.weights), table, dict(activations), patterns
            )
    return None
