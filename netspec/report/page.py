"""report.html: one file that needs nothing else, with the claims first."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from html import escape

from netspec.analysis.judging import ClaimSummary
from netspec.inference.expectations import FAIL, PASS
from netspec.inference.verdicts import Finding
from netspec.report import figures, fit_text, inside, phrases
from netspec.report.architecture import architecture_drawing
from netspec.report.example import ExampleNetwork
from netspec.report.fit_figures import fit_drawings
from netspec.report.methods import methods
from netspec.report.style import Drawing, house_style, saved
from netspec.report.summary import ConditionSummary, Summary
from netspec.report.text import as_text
from netspec.words import plural

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h2 { border-bottom: 1px solid #ccc; margin-top: 2.2rem; } h4 { margin: 1.2rem 0 .3rem; }
table { border-collapse: collapse; margin: .5rem 0; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .15rem 1.2rem .15rem 0; border-bottom: 1px solid #e6e6e6; vertical-align: top; }
.scroll { overflow-x: auto; } th { min-width: 4.5em; }
summary { cursor: pointer; font-weight: 600; margin-top: .6rem; }
.pass { color: #00694d; font-weight: 600; } .fail { color: #b3261e; font-weight: 600; } .undecided { color: #7a5c00; }
.trouble { background: #fff4e0; padding: .4rem .7rem; } figure { margin: 1.5rem 0; } img { max-width: 100%; }
figcaption, .note { color: #555; font-size: 13px; font-weight: normal; }
"""
_MOST_DETAILED, _MOST_FITS_DRAWN = 40, 6  # conditions


class Html(str):
    """Markup. Any other text that goes into an element is escaped."""


def element(tag: str, *children: str | Iterable[str], **attributes: str) -> Html:
    flat = [text for child in children for text in ([child] if isinstance(child, str) else child)]
    opening = tag + "".join(f' {name.rstrip("_")}="{escape(value)}"' for name, value in attributes.items())
    inner = "".join(text if isinstance(text, Html) else escape(text) for text in flat)
    return Html(f"<{opening}>" if tag in ("img", "meta") else f"<{opening}>{inner}</{tag}>")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Html:
    head = element("tr", (element("th", cell) for cell in header))
    return element(
        "div", element("table", head, (element("tr", (element("td", c) for c in row)) for row in rows)), class_="scroll"
    )


def claims_html(summary: Summary) -> str:
    """Return the claims alone, for a notebook."""
    return element("div", element("h3", summary.name), list(_claims(summary)) or element("pre", as_text(summary)))


def draw_report(summary: Summary, example: ExampleNetwork | None) -> tuple[str, dict[str, bytes]]:
    """Return the page, and the files of its figures by name."""
    files: dict[str, bytes] = {}

    def shown(drawings: Iterable[Drawing]) -> Iterator[Html]:
        for drawing in drawings:
            while f"{drawing.name}.svg".casefold() in map(str.casefold, files):  # some systems ignore case
                drawing = replace(drawing, name=f"{drawing.name}_")
            formats = saved(drawing.figure, ("svg", "pdf"))
            files.update({f"{drawing.name}.{kind}": content for kind, content in formats.items()})
            source = f"data:image/svg+xml;base64,{base64.b64encode(formats['svg']).decode()}"
            caption = f"{drawing.caption} (figures/{drawing.name}.svg and .pdf)"
            width = f"width: {2 * float(re.findall(rb'width=.([0-9.]+)pt', formats['svg'][:1000])[0]):.0f}px"
            yield element(
                "figure", element("img", src=source, alt=drawing.caption, style=width), element("figcaption", caption)
            )

    with house_style():
        sections = {
            "Claims": [*_claims(summary), *shown(figures.claim_drawings(summary))],
            "Fits": list(_fits(summary, shown)),
            "Measures": [*shown(figures.measure_drawings(summary)), *_means(summary)],
            "Learning": list(shown(figures.learning_drawings(summary))),
        }
        if example:
            sections["Network"] = list(shown(_network_drawings(example)))
            sections["Methods"] = list(_methods(summary, example))
    networks = sum(len(condition.seeds) for condition in summary.conditions)
    size = f"{plural(networks, 'network')} in {plural(len(summary.conditions), 'condition')}"
    software = ", ".join(f"{name} {version}" for name, version in summary.software.items())
    body = [
        element("h1", summary.name),
        element("p", summary.conditions[0].spec.description or ""),
        element(
            "p",
            f"{size}; {software}.",
            class_="note",
        ),
        *(
            element("p", f"{c.title}: {line}", class_="trouble")
            for c in summary.conditions
            for line in phrases.troubles(c)
        ),
        *(
            element("section", element("h2", title), parts, id=title.lower())
            for title, parts in sections.items()
            if parts
        ),
    ]
    head = [
        element("meta", charset="utf-8"),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("title", f"{summary.name}: netspec report"),
        element("style", Html(_STYLE)),
    ]
    return "<!doctype html>\n" + element("html", element("head", head), element("body", body), lang="en"), files


def _fits(summary: Summary, shown: Callable[[Iterable[Drawing]], Iterator[Html]]) -> Iterator[Html]:
    for number, condition in enumerate(summary.conditions[:_MOST_DETAILED]):
        for name, result in condition.fits.items():
            fit, is_alone = condition.spec.fits[name], len(summary.conditions) == 1
            yield element("h4", ("" if is_alone else f"{condition.title}, ") + fit_text.heading(name, fit, result))
            for rows in filter(None, (fit_text.estimate_rows(fit, result), fit_text.comparison_rows(fit, result))):
                yield table(rows[0], rows[1:])
            yield from (element("p", remark, class_="note") for remark in fit_text.remarks(fit, result))
            if number < _MOST_FITS_DRAWN:
                stem, about = (name, name) if is_alone else (f"{name}-{number + 1}", f"{name} in {condition.title}")
                yield from shown(fit_drawings(f"fit-{stem}", about, fit, result))


def _network_drawings(example: ExampleNetwork) -> Iterator[Drawing]:
    yield architecture_drawing(example.plan.spec, example.plan.network)
    for series in example.patterns:
        grouping = example.condition.profiles[series.test, series.measure].grouping
        yield from inside.representation_drawings(series, grouping, example.title)
    if example.weights:
        yield inside.weight_drawing(example.weights, example.title)
    if example.activations:
        yield inside.activation_drawing(example.activations, example.title, example.table)


def _methods(summary: Summary, example: ExampleNetwork) -> Iterator[Html]:
    if len(summary.conditions) > 1:
        note = f"This describes {example.condition.title}. spec.yaml says how each other condition differs."
        yield element("p", note, class_="note")
    compared = (claim for varied, claim in summary.comparisons if varied == example.condition.varied)
    claims = [*example.condition.claims.values(), *compared]
    for heading, paragraphs in methods(example.plan, claims, summary.software).items():
        if paragraphs:
            yield element("h4", heading)
            yield from (element("p", paragraph) for paragraph in paragraphs)


def _verdict(summary: ClaimSummary) -> Html:
    """Colour says whether the outcome was the predicted one."""
    found, count = summary.verdict.verdict, summary.verdict.count
    shade = found if summary.claim.holds else {PASS: FAIL, FAIL: PASS}.get(found, found)
    word = element("span", phrases.verdict(summary), class_=shade)
    return word if count is None else element("span", f"{count}; verdict: ", word)


def _claims(summary: Summary) -> Iterator[Html]:
    conditions = summary.conditions
    names = list(dict.fromkeys(name for condition in conditions for name in condition.claims))
    if names and len(conditions) > 1:
        yield table(
            ["", *names],
            ([c.title, *(_verdict(c.claims[n]) if n in c.claims else "" for n in names)] for c in conditions),
        )
    for condition in (condition for condition in conditions[:_MOST_DETAILED] if condition.claims):
        parts = [part for claim in condition.claims.values() for part in _claim(claim)]
        opened = {"open": ""} if condition is conditions[0] else {}
        yield element("details", element("summary", condition.title), parts, **opened)
    for varied, claim in summary.comparisons[:_MOST_DETAILED]:
        yield element("h3", ", ".join(["Between variants", *(f"{path}={value}" for path, value in varied.items())]))
        yield from _claim(claim)


def _claim(summary: ClaimSummary) -> Iterator[Html]:
    claim = summary.claim
    published = f" Published: {claim.published}" if claim.published and not summary.published else ""
    note = element("span", f" {', '.join(claim.of)}.{published}", class_="note")
    yield element("h4", f"{summary.name}: ", _verdict(summary), note)
    header = ["Expectation", "Verdict", "Statistics", "95% interval", "Effect size"]
    yield table(header, (row for finding in summary.verdict.findings for row in _finding(finding)))
    if rows := phrases.condition_means(summary):
        yield table([claim.by_name, "Mean (SE)", "Published" if summary.published else ""], rows)


def _finding(finding: Finding) -> Iterator[list[str]]:
    notes = (element("div", str(note), class_="note") for note in (finding.count, phrases.remark(finding)) if note)
    opening = [finding.expectation.text, element("div", element("strong", finding.verdict), notes)]
    for heading, outcome in phrases.tests(finding):
        yield [*opening, heading + phrases.evidence(outcome), phrases.interval(outcome), phrases.effect_size(outcome)]
        opening = ["", ""]


def _means(summary: Summary) -> Iterator[Html]:
    """Tabulate the measures that are one number for a whole test, for which a figure says little."""

    def mean(condition: ConditionSummary, key: tuple[str, str]) -> str:
        profile = condition.profiles.get(key)
        if profile is None or profile.axis or profile.grouping:
            return ""
        return phrases.with_error(profile.cells[""][0].mean, profile.cells[""][0].error)

    if keys := list(dict.fromkeys(key for c in summary.conditions for key in c.profiles if mean(c, key))):
        yield table(
            ["Mean (SE)", *map(".".join, keys)],
            ([c.title, *(mean(c, key) for key in keys)] for c in summary.conditions),
        )
