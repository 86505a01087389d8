"""The part of a methods section that says how the claims were judged. It is made from the tests that were made."""

from collections.abc import Iterator, Sequence

from netspec.analysis.judging import ClaimSummary
from netspec.inference.expectations import UNDECIDED
from netspec.inference.verdicts import FEWEST_NETWORKS_TO_TEST, Finding
from netspec.words import joined


def analysis_sentences(claims: Sequence[ClaimSummary]) -> Iterator[str]:
    for summary in claims:
        yield from _claim(summary)
    if any(len(finding.tests) > 1 for one in claims if one.claim.fit for finding in one.verdict.findings):
        yield "A claim about a fit passed only if it held both over subjects and over items."
    claims = [summary for summary in claims if not summary.claim.fit]
    networks = max((summary.networks for summary in claims), default=0)
    if networks > 1:
        yield (
            f"There were {networks:,} networks, which differed in their seed. Each was judged on its own, and we "
            "count those in which a claim held; one that diverged counts against it."
        )
    if 1 < networks < FEWEST_NETWORKS_TO_TEST:
        yield "They were too few for a test over networks, so a verdict required that all of them agreed."
    if any(len(finding.tests) > 1 for summary in claims for finding in summary.verdict.findings):
        yield (
            "In a test over networks each gave its means over items, and in a test over items each gave its mean over "
            "networks. An expectation passed if it held in both, failed if it held in neither, and was otherwise "
            "undecided."
        )


def _claim(summary: ClaimSummary) -> Iterator[str]:
    claim = summary.claim
    parts = [f"The claim {summary.name} concerned {joined(claim.of)}"]
    if claim.where:
        parts.append(f"where {joined(f'{key} was {_either(values)}' for key, values in claim.where.items())}")
    if claim.by:
        parts.append(f"by {joined(claim.factors)}")
    if claim.units == "repeats":
        parts.append("with each repeat of the test as one observation, so that it speaks of these items alone")
    elif claim.within:
        parts.append(f"with items paired by {claim.within}")
    yield ", ".join(parts) + "."
    by_method: dict[str, list[str]] = {}
    for finding in summary.verdict.findings:
        by_method.setdefault(_method(summary, finding), []).append(f'"{finding.expectation.text}"')
    for method, texts in by_method.items():
        subject = f"The expectation {texts[0]} was" if len(texts) == 1 else f"The expectations {joined(texts)} were"
        yield f"{subject} {method}."


def _either(values: Sequence[str]) -> str:
    return " or ".join(values)


def _method(summary: ClaimSummary, finding: Finding) -> str:
    claim, expectation = summary.claim, finding.expectation
    tests = [f"{expectation.describe(outcome, claim)} over {over}" for over, outcome in finding.made.items()]
    if not tests:
        return f"not judged ({finding.note})"
    level = f", at alpha = {claim.alpha:g}" if expectation.is_tested else ""
    remark = f"; {finding.note}" if finding.note and finding.verdict != UNDECIDED else ""
    return f"judged by {', and by '.join(tests)}{level}{remark}"
