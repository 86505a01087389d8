"""Numbers and findings in words, shared by the terminal and the report."""

import math
from typing import TypeVar

from netspec.analysis.judging import ClaimSummary
from netspec.inference.expectations import FAIL, PASS, UNDECIDED
from netspec.inference.statistics import Outcome
from netspec.inference.verdicts import Finding
from netspec.report.summary import ConditionSummary
from netspec.words import plural

T = TypeVar("T")
_MOST_CONDITIONS = 40


def number(value: float) -> str:
    if not math.isfinite(value):
        return str(value)
    return (
        f"{value:.3f}"
        if value == 0 or 0.001 <= abs(value) < 100
        else f"{value:,.0f}"
        if 100 <= abs(value) < 1e7
        else f"{value:.2e}"
    )


def with_error(mean: float, error: float) -> str:
    return number(mean) if math.isnan(error) else f"{number(mean)} ({number(error)})"


def p_value(p: float) -> str:
    return "p < .001" if p < 0.001 else f"p = {p:.3f}".replace("0.", ".")


def evidence(outcome: Outcome) -> str:
    """Return the statistics of one test, as a paper would give them."""
    parts = []
    if outcome.quantity and not math.isnan(outcome.estimate):
        estimate = f"{outcome.estimate:.4g}" if outcome.quantity == "mean" else number(outcome.estimate)
        parts.append(f"{outcome.quantity} = {estimate}")
    if outcome.obstacle or math.isnan(outcome.p):
        return ", ".join([*parts, outcome.obstacle] if outcome.obstacle else parts)
    degrees = ", ".join(f"{round(df, 2):g}" for df in (outcome.df1, outcome.df2) if not math.isnan(df))
    if not degrees:
        parts.append(f"{outcome.symbol} = {outcome.statistic:g}")
    elif outcome.quantity not in ("r", "rho"):
        parts.append(f"{outcome.symbol}({degrees}) = {outcome.statistic:.2f}")
    remarks = ["of equivalence"] if outcome.is_of_equivalence else []
    if outcome.comparisons > 1:
        remarks.append(f"Bonferroni-adjusted, x {outcome.comparisons:,}")
    parts.append(f"{p_value(outcome.p)} ({'; '.join(remarks)})" if remarks else p_value(outcome.p))
    return ", ".join(parts)


def interval(outcome: Outcome) -> str:
    if not outcome.low <= outcome.high:
        return ""
    ends = f"{number(outcome.low)} to {number(outcome.high)}"
    return f"{ends} (not adjusted)" if outcome.comparisons > 1 else ends


def effect_size(outcome: Outcome) -> str:
    return "" if math.isnan(outcome.effect_size) else f"{outcome.effect} = {number(outcome.effect_size)}"


def tests(finding: Finding) -> list[tuple[str, Outcome]]:
    """Return a finding's tests. Where there are two, each has a heading that says what it is over, and its result."""
    results = {PASS: "holds", FAIL: "does not hold", UNDECIDED: "undecided"}
    return [
        (f"over {over}, {results[test.verdict]}: " if len(finding.tests) > 1 else "", test.outcome)
        for over, test in finding.tests.items()
    ]


def remark(finding: Finding) -> str:
    """Return a finding's note, unless its statistics say the same."""
    return "" if any(finding.note == test.outcome.obstacle for test in finding.tests.values()) else finding.note


def verdict(summary: ClaimSummary) -> str:
    found = summary.verdict.verdict
    if summary.claim.holds or found == UNDECIDED:
        return found
    return {FAIL: "fail, as predicted", PASS: "pass, though predicted to fail"}[found]


def tally(summary: ClaimSummary) -> str:
    """Return a verdict in brief, with how many networks show the finding."""
    count = summary.verdict.count
    shown = f"{count.verdicts[PASS]}/{summary.networks} " if count else ""
    return shown + summary.verdict.verdict


def condition_means(summary: ClaimSummary) -> list[list[str]]:
    """Return a row for each condition, or for some of very many: its name, its mean, and any published value."""
    means = summary.condition_means()
    levels = evenly_spaced(list(means), _MOST_CONDITIONS)
    rows = [[level, with_error(*means[level]), summary.published.get(level, "")] for level in levels]
    return rows if len(levels) == len(means) else [*rows, [f"({len(levels)} of {len(means):,} shown)", "", ""]]


def evenly_spaced(values: list[T], most: int) -> list[T]:
    """Return all the values or, if there are too many, ten from the first to the last."""
    return values if len(values) <= most else [values[round(step * (len(values) - 1) / 9)] for step in range(10)]


def troubles(condition: ConditionSummary) -> list[str]:
    networks = len(condition.seeds)
    lines = [
        f"warning: {text} ({count} of {networks} networks)" if networks > 1 else f"warning: {text}"
        for text, count in condition.warnings.items()
    ]
    lines += [f"not fitted: {fault}" for fault in condition.fit_faults.values()]
    if condition.divergences:
        seed, message = next(iter(condition.divergences.items()))
        lines.append(
            f"{len(condition.divergences)} of {plural(networks, 'network')} diverged; see networks.csv. "
            f"Seed {seed}: {message}"
        )
    return lines
