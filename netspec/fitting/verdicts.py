"""Claims about a fit. Networks all meet the same people, so no test is over networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from netspec.analysis.judging import ClaimSummary
from netspec.arrays import Array
from netspec.data.derived import unknown_values
from netspec.errors import InputError, raise_faults, unknown
from netspec.fitting.columns import as_numbers
from netspec.fitting.estimating import ADDED_R2, DF, ESTIMATE, OVER, SE, N, P, T
from netspec.fitting.results import FitResult
from netspec.inference.expectations import COEFFICIENT_TESTS, FAIL, PASS, UNDECIDED, Expectation, Greater, Judgement
from netspec.inference.regression import reach_of_interval
from netspec.inference.statistics import Outcome
from netspec.inference.verdicts import DIVERGED, Finding, Verdict, VerdictCounts, all_of
from netspec.spec.claims import Claim
from netspec.spec.fits import Fit
from netspec.spec.tree import place

WINDOW = "window"


def claimed_cell(name: str, claim: Claim, fit: Fit, cells: Array) -> int:
    """Return the one regression that a claim is about. A choice among many, after the fact, would be no test."""
    subject, columns = f'claim "{name}"', dict(zip([*fit.per, WINDOW], cells.T, strict=True))
    if WINDOW in fit.per and not fit.windows:  # the people's own column of that name
        columns[WINDOW] = cells[:, fit.per.index(WINDOW)]
    keep = cells[:, -1] == "" if WINDOW not in claim.where else np.ones(len(cells), bool)
    for key, wanted in claim.where.items():
        if key == "variant":
            continue
        if key not in columns:
            raise InputError(f"{subject}: {unknown('column under `per`', key, columns)}", place(key))
        raise_faults(unknown_values(subject, key, wanted, dict.fromkeys(filter(None, columns[key].tolist()))))
        keep &= np.isin(columns[key], wanted)
    if keep.sum() != 1:
        open_keys = [key for key, texts in columns.items() if len(set(texts[keep].tolist())) > 1]
        is_time = any(as_numbers(columns[key][keep].tolist()) is not None for key in open_keys)
        advice = f"Choose a {' and a '.join(open_keys)} with `where`" + (", or name a `window`." if is_time else ".")
        problem = (
            f"it is about {keep.sum():,} regressions, and needs one. {advice}"
            if keep.any()
            else "no regression is left by `where`."
        )
        raise InputError(f"{subject}: {problem}", claim.place("where"))
    return int(np.argmax(keep))


def claimed_term(name: str, expectation: Expectation, terms: Sequence[str]) -> tuple[int, int]:
    """Return the term that an expectation names, and the sign that it should have."""
    sides = expectation.conditions
    if not isinstance(expectation, Greater) or len(sides) != 2 or "0" not in sides or expectation.multiple != 1:
        message = f'claim "{name}" is of a fit, so write "{terms[1]} > 0" or "{terms[1]} < 0".'
        raise InputError(message, place(expectation.text))
    term, sign = (sides[0], 1) if sides[1] == "0" else (sides[1], -1)
    if term not in terms:
        raise InputError(f'claim "{name}": {unknown("term", term, terms)}', place(expectation.text))
    return terms.index(term), sign


def outcome_of(statistics: Array, over: str) -> Outcome:
    estimate, error, t, df, p, n, added = statistics[[ESTIMATE, SE, T, DF, P, N, ADDED_R2]].tolist()
    method = list(COEFFICIENT_TESTS)[OVER.index(over)]
    if np.isnan(p):
        reason = "other terms make it up" if np.isnan(estimate) else "nothing varies"
        return Outcome(method, int(n), "b", estimate, obstacle=f"{reason}, or the {over} are too few")
    reach = float(reach_of_interval(np.array(error), np.array(df)))
    effect = "" if np.isnan(added) else "r2 added by the predictors"
    return Outcome(
        method, int(n), "b", estimate, estimate - reach, estimate + reach, effect, added, "t", t, df, p=p,
        direction=int(np.sign(t)),
    )  # fmt: skip


@dataclass
class FitClaim(ClaimSummary):
    """The verdict is that of the measures averaged over networks. Each network is fitted too, and counted."""

    by_seed: dict[int, Verdict] = field(default_factory=dict)
    _count: VerdictCounts = field(default_factory=VerdictCounts)

    @property
    def count(self) -> VerdictCounts:
        return self._count

    def judge(self, fit: Fit, result: FitResult | str, seeds: Sequence[int], diverged: Sequence[int]) -> None:
        """In place of a result there may be the reason why there is none."""
        fitted = [] if isinstance(result, str) else result.seeds.tolist()
        for seed in seeds:
            if seed in fitted:
                findings = self._findings(fit, result, 1 + fitted.index(seed))
            else:
                findings = self._findings(fit, DIVERGED if seed in diverged else result, 0)
            self.by_seed[seed] = Verdict(all_of(findings), findings)
            self._count.verdicts[DIVERGED if seed in diverged else all_of(findings)] += 1
        if len(seeds) > 1 and 0 < 2 * len(fitted) <= len(seeds):
            result = f"only {len(fitted):,} of the {len(seeds):,} networks finished with values"
        findings = self._findings(fit, result, 0)
        self.verdict = Verdict(all_of(findings), findings, self._count if len(seeds) > 1 else None)

    def _findings(self, fit: Fit, result: FitResult | str, network: int) -> list[Finding]:
        if isinstance(result, str):
            return [
                Finding(one, UNDECIDED, OVER[0], {OVER[0]: Judgement.blocked(result)}, result)
                for one in self.claim.expect
            ]
        cell = claimed_cell(self.name, self.claim, fit, result.cells)
        return [
            self._finding(one, result.statistics[:, network, cell], result.terms.tolist()) for one in self.claim.expect
        ]

    def _finding(self, expectation: Expectation, statistics: Array, terms: list[str]) -> Finding:
        term, sign = claimed_term(self.name, expectation, terms)
        tests = dict(reversed(list(self._tests(statistics[:, term], sign))))
        verdicts = {test.verdict: over for over, test in tests.items()}
        if UNDECIDED in verdicts:
            return Finding(expectation, UNDECIDED, OVER[0], tests, tests[verdicts[UNDECIDED]].outcome.obstacle)
        if len(verdicts) > 1:
            note = f"it holds over {verdicts[PASS]}, but does not generalise over {verdicts[FAIL]}"
            return Finding(expectation, UNDECIDED, OVER[0], tests, note)
        return Finding(expectation, next(iter(verdicts)), OVER[0], tests)

    def _tests(self, statistics: Array, sign: int) -> Iterator[tuple[str, Judgement]]:
        for over, row in zip(OVER, statistics, strict=False):
            outcome, alpha = outcome_of(row, over), self.claim.alpha
            yield over, Judgement.of(outcome, outcome.p < alpha and outcome.direction == sign, alpha)
