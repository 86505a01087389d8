"""Faults in a spec's fits, and in the claims about them, found before any time is spent on training."""

from dataclasses import replace

import numpy as np

from netspec.analysis.observing import NetworkMeasures
from netspec.analysis.series import WORD_COLUMN, Series
from netspec.errors import InputError
from netspec.fitting.matching import match, trials_of
from netspec.fitting.predictors import POSITION, Measured, Predictions, named_labels
from netspec.fitting.verdicts import claimed_cell, claimed_term
from netspec.spec.data import pairs_of
from netspec.spec.fits import Fit
from netspec.spec.tree import place
from netspec.streams import stream
from netspec.training.claim_checks import blank_series
from netspec.training.plan import Plan

_ADVICE = {
    "event": f"Give it `at: last`, `at: mean` or an `event`, or match on `word` or `{POSITION}`.",
    "tick": "Give it `at: last`, `at: mean` or a window.",
    "unit": "For a whole layer, use `kind: mean`.",
    "severity": "Choose one with `where`, or match on it.",
}


def check_fits(plan: Plan) -> None:
    """Match each fit with random numbers in place of its measures."""
    for name, fit in plan.spec.fits.items():
        if any(table.is_drawn and table.seed is None for table in plan.spec.sources_of(fit.data)):
            message = f'fit "{name}": all networks must meet the same people. Give the table that is drawn a `seed`.'
            raise InputError(message, fit.place("data"))
        keys = [(test, measure) for test, _, measure in (one.partition(".") for one in fit.measures)]
        source = NetworkMeasures(
            plan.spec.variant, plan.materials, {key: _random_series(plan, fit, *key) for key in keys}
        )
        for written, (test, measure) in zip(fit.measures, keys, strict=True):
            measured = Measured.of(name, fit, source, written)
            instrument = next(run for run in plan.tests if run.name == test).instruments[measure]
            is_per_unit = instrument.is_per_unit and instrument.quantity.width > 1
            for mixed in (*(["unit"] if is_per_unit else []), *measured.mixed_up()):
                message = f'fit "{name}" needs one value per item, and "{written}" gives one per {mixed}.'
                raise InputError(f"{message} {_ADVICE[mixed]}", fit.place("predictors"))
            _check_alignment(name, measured)
        predictions = Predictions(name, fit)
        predictions.add(plan.seed, source)
        matched = match(predictions)
        for claim_name, claim in plan.spec.claims.items():
            for expectation in claim.expect if claim.fit == name else ():
                claimed_term(claim_name, expectation, matched.terms)
                claimed_cell(claim_name, claim, fit, matched.cells)


def _random_series(plan: Plan, fit: Fit, test: str, measure: str) -> Series:
    blank = blank_series(plan, test, measure, named_labels(fit))
    values = stream(0, "trial fit", test, measure).uniform(0.1, 0.9, len(blank))
    return replace(blank, columns=blank.columns | {"value": values})


def _check_alignment(name: str, measured: Measured) -> None:
    """A join that is one event off gives a fit, and loses the effect. Words on both sides show it."""
    fit, series = measured.fit, measured.series
    by_place = [key for key in ("event", POSITION) if key in fit.match and key not in series.labels]
    words = list(series.value_labels.get(WORD_COLUMN, ()))
    if not by_place or not words:
        return
    trials, (keys, item) = trials_of(name, fit, measured.source.materials), measured.items()
    row_of_key = {key: row for row, key in enumerate(trials.keys)}
    rows, ours = (
        np.array([row_of_key.get(key, -1) for key in keys])[item],
        np.char.lower(series.label(words[0]).astype(str)),
    )
    at, agreement = np.flatnonzero(rows >= 0), dict.fromkeys((0, -1, 1), 0.0)
    for column in trials.labels if len(at) else ():
        theirs = np.char.strip(np.char.lower(column.take(rows[at]).texts().astype(str)), '.,;:!?"')
        for shift in agreement:
            agreement[shift] = max(agreement[shift], float((theirs == np.roll(ours, -shift)[at]).mean()))
    best, column_name = max(agreement, key=agreement.__getitem__), pairs_of(fit.match)[by_place[0]]
    advice = f"`{POSITION}` counts, from 1, the word that a value is about; `compute` can add 1 to a column."
    if best and agreement[best] > 0.5:
        problem = f'matched so, the words of "{fit.data}" are one {"ahead of" if best > 0 else "behind"} the model\'s.'
        raise InputError(f'fit "{name}": {problem} {advice}', place(column_name))
    if measured.ahead and by_place == ["event"] and agreement[0] <= 0.5:
        problem = f"under `ahead`, the value at an `event` is about a later word. Match on `{POSITION}` instead."
        raise InputError(f'fit "{name}": {problem} {advice}', place(by_place[0]))
