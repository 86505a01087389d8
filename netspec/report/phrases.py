"""Numbers and findings in words, shared by the terminal and the report."""

import math

from netspec.analysis.claims import FAIL, PASS, UNDECIDED, Finding
from netspec.report.summary import ClaimSummary, ConditionSummary
from netspec.words import plural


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


def evidence(finding: Finding) -> str:
    """Return the statistics behind a verdict, as a paper would give them."""
    outcome, kind = finding.outcome, finding.expectation.kind
    if outcome.n == 0:
        return outcome.method
    if kind in ("at_least", "at_most"):
        return f"mean = {outcome.estimate:.4g}"
    quantity = {"Pearson": "r", "Spearman": "rho"}.get(
        outcome.method, "difference" if kind in ("greater", "alike") else "mean trend"
    )
    parts = [] if kind == "differ" else [f"{quantity} = {number(outcome.estimate)}"]
    if math.isnan(outcome.p):
        return ", ".join([*parts, "no variance to test against, or a value is NaN"])
    if finding.verdict == UNDECIDED:
        return ", ".join([*parts, f"{outcome.n} values are too few for the {outcome.method} test"])
    degrees = ", ".join(f"{round(df, 2):g}" for df in (outcome.df1, outcome.df2) if not math.isnan(df))
    if "ANOVA" in outcome.method:
        parts.append(f"F({degrees}) = {outcome.statistic:.2f}")
    elif degrees and quantity not in ("r", "rho"):
        parts.append(f"{'chi2' if kind == 'differ' else 't'}({degrees}) = {outcome.statistic:.2f}")
    elif not degrees:
        parts.append(outcome.method)
    p = "p < .001" if outcome.p < 0.001 else f"p = {outcome.p:.3f}".replace("0.", ".")
    return ", ".join([*parts, p + " (equivalence)" * outcome.method.startswith("equivalence")])


def verdict(summary: ClaimSummary) -> str:
    found = summary.headline().verdict
    if summary.claim.holds or found == UNDECIDED:
        return found
    return {FAIL: "fail, as predicted", PASS: "pass, though predicted to fail"}[found]


def share(summary: ClaimSummary, expectation: str | None = None) -> str:
    return f"{summary.passes[expectation]} of {summary.networks}"


def troubles(condition: ConditionSummary) -> list[str]:
    networks = len(condition.seeds)
    lines = [
        f"warning: {text}" + f" ({count} of {networks} networks)" * (networks > 1)
        for text, count in condition.warnings.items()
    ]
    if condition.divergences:
        seed, message = next(iter(condition.divergences.items()))
        lines.append(
            f"{len(condition.divergences)} of {plural(networks, 'network')} diverged; see networks.csv. "
            f"Seed {seed}: {message}"
        )
    return lines
