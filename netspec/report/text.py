"""A study's findings as plain text."""

from collections.abc import Iterator, Sequence

from netspec.analysis.judging import ClaimSummary
from netspec.fitting.results import FitResult
from netspec.inference.verdicts import Finding
from netspec.report import fit_text, phrases
from netspec.report.summary import ConditionSummary, Summary
from netspec.spec.fits import Fit

_MOST_CONDITIONS = 40
_MOST_COLUMNS = 8


def as_text(summary: Summary) -> str:
    lines = [
        line for condition in summary.conditions[:_MOST_CONDITIONS] for line in _condition(summary.name, condition)
    ]
    for varied, claim in summary.comparisons[:_MOST_CONDITIONS]:
        lines += [
            ", ".join(["Between variants", *(f"{path}={value}" for path, value in varied.items())]),
            "",
            *_claim(claim),
        ]
    if (more := len(summary.conditions) - _MOST_CONDITIONS) > 0:
        diverged = sum(len(condition.divergences) for condition in summary.conditions[_MOST_CONDITIONS:])
        lines.append(f"{more:,} more conditions are in the tables; {diverged:,} of their networks diverged.")
    if 1 < len(summary.conditions) <= _MOST_COLUMNS:
        lines += _overview(summary.conditions)
    return "\n".join(lines).rstrip()


def _overview(conditions: Sequence[ConditionSummary]) -> list[str]:
    """Return one table of the claims by the conditions, with the networks in which each holds."""
    claims = {name: summary.claim for condition in conditions for name, summary in condition.claims.items()}
    if not claims:
        return []
    rows = [["", *(condition.title for condition in conditions), "published"]]
    for name, claim in claims.items():
        cells = (phrases.tally(one.claims[name]) if name in one.claims else "" for one in conditions)
        rows.append([name, *cells, "" if claim.published_column else claim.published or ""])
    if not any(row[-1] for row in rows[1:]):
        rows[0][-1] = ""
    return ["At a glance", "===========", *aligned(rows)]


def aligned(rows: Sequence[Sequence[str]], indent: int = 2) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(" " * indent + "   ".join(map(str.ljust, row, widths))).rstrip() for row in rows]


def _condition(name: str, condition: ConditionSummary) -> Iterator[str]:
    seeds = condition.seeds
    title = f"{name}, {condition.title}: " + (f"seed {seeds[0]}" if len(seeds) == 1 else f"{len(seeds):,} networks")
    yield from (title, "=" * len(title), *phrases.troubles(condition))
    for stage, curve in condition.learning.items():
        first, last = phrases.number(curve.first.mean), phrases.number(curve.last.mean)
        yield f"{stage}: loss {first} -> {last} in {curve.updates.mean:,.0f} updates"
    yield ""
    claimed = {key for claim in condition.claims.values() for key in claim.claim.measures}
    for (test, measure), profile in condition.profiles.items():
        if ((test, measure) in claimed and not profile.axis) or profile.is_per_unit:
            continue
        places = sorted({place for cells in profile.cells.values() for place in cells})
        places = phrases.evenly_spaced(places, 16)
        header = [profile.grouping or "", *(f"{place:g}" if profile.axis else "mean" for place in places)]
        rows = [
            [
                group,
                *(
                    _cell(cells[place].mean, cells[place].error, profile.axis) if place in cells else ""
                    for place in places
                ),
            ]
            for group, cells in profile.cells.items()
        ]
        yield from (
            f"{test}.{measure}" + (f", by {profile.axis_title}{profile.note}" if profile.axis else ""),
            *aligned([header, *rows]),
            "",
        )
    for fit_name, result in condition.fits.items():
        yield from _fit(fit_name, condition.spec.fits[fit_name], result)
    for claim in condition.claims.values():
        yield from _claim(claim)


def _fit(name: str, fit: Fit, result: FitResult) -> Iterator[str]:
    yield fit_text.heading(name, fit, result)
    yield from aligned(fit_text.estimate_rows(fit, result))
    yield from aligned(fit_text.comparison_rows(fit, result))
    yield from (f"  {remark}" for remark in fit_text.remarks(fit, result))
    yield ""


def _cell(mean: float, error: float, axis: str | None) -> str:
    return phrases.number(mean) if axis else phrases.with_error(mean, error)


def _claim(summary: ClaimSummary) -> Iterator[str]:
    claim, count = summary.claim, summary.verdict.count
    headline = phrases.verdict(summary) if count is None else f"{count}; verdict: {phrases.verdict(summary)}"
    published = f"   (published: {claim.published})" if claim.published and not summary.published else ""
    yield f"{summary.name}: {headline}{published}"
    if rows := phrases.condition_means(summary):
        measured = f"{claim.of[0]} (SE)" if len(claim.of) == 1 else "mean (SE)"
        yield from aligned([[claim.by_name, measured, "published" if summary.published else ""], *rows])
    yield from aligned([row for finding in summary.verdict.findings for row in _finding(finding)])
    yield ""


def _finding(finding: Finding) -> Iterator[list[str]]:
    details = [heading + phrases.evidence(outcome) for heading, outcome in phrases.tests(finding)]
    if finding.count is not None:
        details = (
            [f"{finding.count}; {details[0]}"] if len(details) == 1 and details[0] else [str(finding.count), *details]
        )
    first, *others = filter(None, [*details, phrases.remark(finding)])
    yield [finding.verdict, finding.expectation.text, first]
    yield from (["", "", detail] for detail in others)
