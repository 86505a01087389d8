"""People's trials beside the model's items: what is matched, what is left out, and the terms of the regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netspec.arrays import Array, distinct_rows, means_by, numbered
from netspec.data.cache import recipe
from netspec.data.materials import Materials
from netspec.digests import digest
from netspec.errors import InputError, listing, unknown
from netspec.fitting.columns import numbers_or_texts
from netspec.fitting.people import Key, Trials, read_trials
from netspec.fitting.predictors import Measured, Predictions
from netspec.fitting.terms import formula_of, names_in
from netspec.inference.regression import collinear_terms, design
from netspec.inference.statistics import is_constant
from netspec.limits import FITTED_TERMS
from netspec.spec.fits import INTERCEPT, Fit
from netspec.spec.tree import place
from netspec.words import joined, plural


@dataclass(frozen=True)
class Matched:
    keys: list[Key]  # of the items that both sides have
    item: Array  # of each trial
    subject: Array
    predictors: Array  # [network, item, term], with the mean over networks first
    covariates: Array  # [trial, term]
    terms: list[str]  # the intercept, the predictors and the covariates
    values: Array  # [trial, regression]
    cells: Array
    notes: list[str]

    def of_items(self, kept: Array) -> "Matched":
        trials = kept[self.item]
        return replace(
            self,
            keys=[key for key, is_kept in zip(self.keys, kept, strict=True) if is_kept],
            item=(np.cumsum(kept) - 1)[self.item[trials]],
            subject=self.subject[trials],
            predictors=self.predictors[:, kept],
            covariates=self.covariates[trials],
            values=self.values if kept.all() else self.values[trials],
        )


def trials_of(name: str, fit: Fit, materials: Materials) -> Trials:
    return materials.made(recipe(read_trials, str(name), fit, materials.table_recipe(fit.data)))


def match(predictions: Predictions) -> Matched:
    """Raise an InputError if no regression can be made."""
    assert predictions.first is not None
    name, fit, subject = predictions.name, predictions.fit, f'fit "{predictions.name}"'
    trials, keys = trials_of(name, fit, predictions.first.materials), predictions.keys
    places = {key: number for number, key in enumerate(keys)}
    item_of_key = np.array([places.get(key, -1) for key in trials.keys])
    if (item_of_key < 0).all():
        sides = f'The model has {_examples(keys)}; table "{fit.data}" has {_examples(trials.keys)}.'
        raise InputError(f"{subject}: nothing matches. {sides}", fit.place("match"))
    item, measures = item_of_key[trials.key], predictions.measures()
    predictors = np.stack([formula_of(text, measures) for text in fit.predictors], axis=2)
    columns = _covariate_columns(predictions, trials, item)
    covariates = {text: formula_of(text, columns) for text in fit.covariates}

    kept, notes = (item >= 0) & ~np.isnan(trials.values).all(axis=1), list(_unmatched(fit, trials, keys, item_of_key))
    if fit.half:
        kept &= np.array([int(digest(key), 16) % 2 + 1 == fit.half for key in keys])[item]
    complete = {"a predictor is not a number in every network": np.isfinite(predictors).all(axis=(0, 2))[item]}
    for text, values in covariates.items():
        complete[f'"{text}" has no value'] = values != "" if values.dtype == object else np.isfinite(values)
    for reason, is_complete in complete.items():
        if len(lost := np.flatnonzero(kept & ~is_complete)):
            examples = _examples([keys[number] for number in np.unique(item[lost])[:5]])
            notes.append(f"Left out, as {reason}: {plural(len(lost), 'trial')}, of items such as {examples}.")
        kept &= is_complete
    used, item = np.unique(item[kept], return_inverse=True)
    if len(used) < 2:
        raise InputError(
            " ".join([f"{subject} has {plural(len(used), 'item')} with data.", *notes]), fit.place("match")
        )

    terms = dict(
        term for text, values in covariates.items() for term in _covariate_terms(subject, text, values[kept], item)
    )
    matched = Matched(
        [keys[number] for number in used],
        item,
        np.unique(trials.subject[kept], return_inverse=True)[1],
        _z_scores(predictors[:, used]),
        np.array(list(terms.values())).reshape(len(terms), len(item)).T,
        [INTERCEPT, *map(str, fit.predictors), *terms],
        trials.values if kept.all() else trials.values[kept],
        trials.cells,
        notes,
    )
    _check_design(subject, fit, matched)
    return matched


def _examples(keys: Sequence[Key]) -> str:
    return listing(" ".join(key) for key in keys[:5])


def _unmatched(fit: Fit, trials: Trials, keys: list[Key], item_of_key: Array) -> Iterator[str]:
    if len(strays := np.flatnonzero(item_of_key < 0)):
        rows = f"{trials.rows_per_key[strays].sum():,} of the {plural(trials.rows_per_key.sum(), 'row')}"
        yield f'{rows} of "{fit.data}" match no item, such as {_examples([trials.keys[n] for n in strays[:5]])}.'
    if len(strays := np.setdiff1d(np.arange(len(keys)), item_of_key)):
        items = f"{len(strays):,} of the model's {plural(len(keys), 'item')}"
        yield f"{items} match no row, such as {_examples([keys[n] for n in strays[:5]])}."


def _covariate_columns(predictions: Predictions, trials: Trials, item: Array) -> dict[str, Array]:
    """Return each trial's value in the columns that the covariates read, from whichever table has them."""
    assert predictions.first is not None
    fit, columns = predictions.fit, {}
    sides = [Measured.of(predictions.name, fit, predictions.first, measure) for measure in fit.measures]
    known = [*trials.column_names, *(name for side in sides for name in side.column_names)]
    for name in (name for text in fit.covariates for name in names_in(text, known)):
        found = (_by_item(side, name, predictions.keys) for side in sides)
        ours, theirs = next((values[item] for values in found if values is not None), None), trials.columns.get(name)
        if ours is not None and theirs is not None and not _agree(ours[item >= 0], theirs[item >= 0]):
            table = sides[0].test.data
            problem = f'both tables have a column "{name}", and they differ. Write {fit.data}.{name} or {table}.{name}.'
            raise InputError(f"{sides[0].subject}: {problem}", place(name))
        if (values := ours if theirs is None else theirs) is None:
            raise InputError(f"{sides[0].subject}: in either table, {unknown('column', name, known)}", place(name))
        columns[name] = values
    return columns


def _agree(ours: Array, theirs: Array) -> bool:
    if object in (ours.dtype, theirs.dtype):
        return bool((ours == theirs).all())
    return np.allclose(ours, theirs, rtol=1e-9, atol=0, equal_nan=True)


def _by_item(side: Measured, name: str, all_keys: list[Key]) -> Array | None:
    """Return a column of the model's for each item: the mean of its numbers, or its one text."""
    if (column := side.column(name)) is None:
        return None
    values, (keys, item) = numbers_or_texts(column), side.items()
    if values.dtype != object:
        means = dict(zip(keys, means_by(item, values), strict=True))
        return np.array([means.get(key, np.nan) for key in all_keys])
    first = values[np.unique(item, return_index=True)[1]]
    if len(others := np.flatnonzero(values != first[item])):
        problem = f'the item {_examples([keys[item[others[0]]]])} has several values of "{name}". Add it to `match`.'
        raise InputError(f"{side.subject}: {problem}", place(name))
    texts = dict(zip(keys, first, strict=True))
    return np.array([texts.get(key, "") for key in all_keys], object)


def _z_scores(values: Array) -> Array:
    """Standardise [network, item, term] over the items. What is constant becomes 0."""
    spread = values.std(axis=1, ddof=1, keepdims=True)
    varies = spread > 1e-12 * np.abs(values).max(axis=1, keepdims=True)
    return (values - values.mean(axis=1, keepdims=True)) * varies / np.where(varies, spread, 1)


def _covariate_terms(subject: str, text: str, values: Array, item: Array) -> Iterator[tuple[str, Array]]:
    if values.dtype == object:
        levels, level = numbered(values)
        FITTED_TERMS.check(len(levels), subject, place(text))
        if len(levels) > 1:
            yield from ((f"{text}={name}", 1.0 * (level == levels.index(name))) for name in sorted(levels)[1:])
            return
    elif not is_constant(means := means_by(item, values)):
        yield str(text), (values - means.mean()) / means.std(ddof=1)
        return
    raise InputError(
        f'{subject}: "{text}" is the same for all the matched items, so it can explain nothing.', place(text)
    )


def _check_design(subject: str, fit: Fit, matched: Matched) -> None:
    covariates = np.array([means_by(matched.item, column) for column in matched.covariates.T])
    rows = design(matched.predictors[:1], covariates.reshape(-1, len(matched.keys)).T)[0]
    for text, column in zip(fit.predictors, matched.predictors[0].T, strict=True):
        if not column.any():
            raise InputError(f'{subject}: "{text}" is the same for all the matched items.', place(text))
    if (distinct := len(distinct_rows(rows.round(9))[0])) <= len(matched.terms):
        counts = f"{plural(distinct, 'distinct item')} for {len(matched.terms)} terms, with the intercept"
        message = f"{subject} has too few items: {counts}. Any predictors at all would fit them exactly."
        raise InputError(" ".join([message, *matched.notes]), fit.place("predictors"))
    if culprits := [term for term, is_made_up in zip(matched.terms, collinear_terms(rows), strict=True) if is_made_up]:
        named = joined([f'"{term}"' for term in culprits if term != INTERCEPT][:8])
        message = (
            f"{named} are collinear: one follows from the others, so their effects cannot be told apart. Leave one out."
        )
        raise InputError(f"{subject}: {message}", fit.place("predictors"))
