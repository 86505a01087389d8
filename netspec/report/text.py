"""A study's findings as plain text."""

from collections.abc import Iterator, Sequence

from netspec.report import phrases
from netspec.report.summary import ClaimSummary, ConditionSummary, Summary

_MOST_CONDITIONS = 40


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
    return "\n".join(lines).rstrip()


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
        if ((test, measure) in claimed and not profile.axis) or condition.spec.tests[test].measures[
            measure
        ].kind == "activation":
            continue
        places = sorted({place for cells in profile.cells.values() for place in cells})
        places = places if len(places) <= 16 else [places[round(step * (len(places) - 1) / 9)] for step in range(10)]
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
    for claim in condition.claims.values():
        yield from _claim(claim)


def _cell(mean: float, error: float, axis: str | None) -> str:
    return f"{mean:.2f}" if axis and abs(mean) < 1000 else phrases.with_error(mean, error)


def _claim(summary: ClaimSummary) -> Iterator[str]:
    claim, is_several = summary.claim, summary.networks > 1
    verdict = phrases.verdict(summary) + f" (across networks; it holds within {phrases.share(summary)})" * is_several
    published = f"   (published: {claim.published})" if claim.published and not summary.published else ""
    yield f"{summary.name}: {verdict}{published}"
    if means := summary.condition_means():
        header = [
            claim.by or "",
            f"{', '.join(claim.of)} (SE)" if len(claim.of) == 1 else "mean (SE)",
            "published" * bool(summary.published),
        ]
        rows = [[level, phrases.with_error(*mean), summary.published.get(level, "")] for level, mean in means.items()]
        yield from aligned([header, *rows])
    yield from aligned(
        [
            [
                finding.verdict,
                finding.expectation.text,
                phrases.evidence(finding),
                f"within {phrases.share(summary, finding.expectation.text)}" * is_several,
            ]
            for finding in summary.headline().findings
        ]
    )
    yield ""
