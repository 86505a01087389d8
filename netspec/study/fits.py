"""A study's fits: made when its networks have been read, and kept in the folder, which has no copy of the data."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from netspec.analysis.observing import NetworkMeasures
from netspec.analysis.series import RESERVED
from netspec.arrays import Array
from netspec.digests import digest
from netspec.errors import InputError
from netspec.fitting.estimating import OVER, STATISTICS
from netspec.fitting.matching import Matched, match
from netspec.fitting.predictors import Predictions
from netspec.fitting.results import FitResult, result_of, with_rivals
from netspec.inference.verdicts import DIVERGED
from netspec.report.summary import ConditionSummary, Summary
from netspec.spec.data import pairs_of
from netspec.spec.fits import Fit
from netspec.study.folder import Condition, RunFolder
from netspec.study.tables import EVERY, Block

FIT_TABLES = ("fits", "fit_comparisons")
_OWN_COLUMNS = (*RESERVED, "fit", "beyond", "window", "over", "term", *STATISTICS, "ceiling")


class Fits:
    """Those of the variants at one setting of whatever is varied, which are compared with each other."""

    def __init__(
        self, folder: RunFolder, conditions: Sequence[Condition], summaries: Sequence[ConditionSummary]
    ) -> None:
        self._folder, self._conditions, self._summaries = folder, conditions, summaries
        self._predictions = [{name: Predictions(name, fit) for name, fit in one.spec.fits.items()} for one in summaries]

    def add(self, number: int, seed: int, source: NetworkMeasures) -> None:
        for name, predictions in self._predictions[number].items():
            try:
                predictions.add(seed, source)
            except InputError as error:  # the fit was checked on the first seed's tables, and this one drew others
                self._summaries[number].fit_faults[name] = error.faults[0]

    def finish(self, may_write: bool) -> None:
        for name in dict.fromkeys(name for by_name in self._predictions for name in by_name):
            given = {n: one[name] for n, one in enumerate(self._predictions) if name in one and one[name].seeds}
            given = {n: one for n, one in given.items() if name not in self._summaries[n].fit_faults}
            basis = digest([(number, one.seeds) for number, one in given.items()])
            files = {
                n: f"fits/{self._conditions[n].name}-{list(self._predictions[n]).index(name) + 1}.npz" for n in given
            }
            kept = {number: self._kept(file, basis) for number, file in files.items()}
            results = {n: one for n, one in kept.items() if one}
            if len(results) < len(kept):
                results = self._fitted(name, given) or results
            for number, result in results.items():
                self._summaries[number].fits[name] = result
                self._summaries[number].fit_faults.pop(name, None)
                if may_write and result is not kept[number] and not self._folder.is_users(files[number]):
                    np.savez(content := io.BytesIO(), basis=basis, **asdict(result))
                    self._folder.put(files[number], content.getvalue())

    def _kept(self, file: str, basis: str) -> FitResult | None:
        if not self._folder.checksums.is_as_written(file):
            return None
        with np.load(self._folder.path / file) as stored:
            arrays = dict(stored)
        return FitResult(**arrays) if arrays.pop("basis") == basis else None

    def _fitted(self, name: str, given: dict[int, Predictions]) -> dict[int, FitResult]:
        matched: dict[int, Matched] = {}
        results = {}
        for number, predictions in given.items():
            try:
                found = match(predictions)
                results[number], matched[number] = result_of(name, predictions.fit, found, predictions.seeds), found
            except InputError as error:
                self._summaries[number].fit_faults[name] = error.faults[0]
        for number, own in matched.items():
            data = self._data_of(number, given[number].fit)
            rivals = (n for n in matched if n != number and self._data_of(n, given[n].fit) == data)
            others = {self._conditions[n].variant: matched[n] for n in rivals}
            results[number] = with_rivals(results[number], given[number].fit, own, others)
        return results

    def _data_of(self, number: int, fit: Fit) -> str:
        """Return a digest of the people's side, which two variants must share if they are to be compared."""
        tables = self._summaries[number].spec.sources_of(fit.data)
        return digest([tables, fit.observed, list(pairs_of(fit.match).values()), fit.per, fit.wide, fit.subject])


def result_or_reason(summary: ConditionSummary, name: str) -> FitResult | str:
    return summary.fits.get(name) or ("the fit could not be made" if name in summary.fit_faults else DIVERGED)


def _column_name(per: str) -> str:
    return f"data.{per}" if per in _OWN_COLUMNS else str(per)


def fit_header(summary: Summary, table: str) -> list[str]:
    fits = (fit for condition in summary.conditions for fit in condition.spec.fits.values())
    per = dict.fromkeys(_column_name(name) for fit in fits for name in fit.per)
    varied = summary.conditions[0].varied if summary.conditions else ()
    opening = ["variant", "seed" if table == "fits" else "beyond", *varied, "fit", *per]
    return [*opening, "window", "over", "term", *STATISTICS, *(["ceiling"] if table == "fits" else [])]


def fit_blocks(summary: Summary, table: str) -> Iterator[Block]:
    for condition in summary.conditions:
        for name, result in condition.fits.items():
            fit, common = condition.spec.fits[name], {"variant": condition.variant, **condition.varied, "fit": name}
            if table == "fits":
                for number, seed in enumerate([EVERY, *result.seeds.tolist()]):
                    yield common | {"seed": seed} | _rows(fit, result, result.statistics[:, number], result.terms)
            for number, rival in enumerate(result.rivals.tolist() if table != "fits" else ()):
                yield common | {"beyond": rival} | _rows(fit, result, result.beyond[:, number], result.terms[1:])


def _rows(fit: Fit, result: FitResult, statistics: Array, terms: Array) -> dict[str, Any]:
    over, cell, term = (grid.ravel() for grid in np.indices(statistics.shape[:3]))
    labels = dict(zip([*map(_column_name, fit.per), "window"], result.cells.astype(object)[cell].T, strict=True))
    names = {"over": np.array(OVER, object)[over], "term": terms.astype(object)[term]}
    numbers = dict(zip(STATISTICS, statistics.reshape(-1, len(STATISTICS)).T, strict=True))
    return labels | names | numbers | {"n": numbers["n"].astype(np.int64), "ceiling": result.ceilings[cell]}
