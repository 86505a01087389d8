"""The model's side of a fit: each measure's mean for each item, as the fit's `match` tells items apart."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from netspec.analysis.observing import Label, NetworkMeasures, label_of, labels_in, occasions
from netspec.analysis.series import BLANK, WORD_COLUMN, Series
from netspec.arrays import Array, means_by
from netspec.data.derived import unknown_values
from netspec.data.table import Column, Table
from netspec.errors import InputError, raise_faults, unknown
from netspec.fitting.columns import grouped, key_text
from netspec.fitting.people import Key
from netspec.formulas.measures import ERROR, IS_NEAREST, LOSS, TARGET
from netspec.spec.data import pairs_of
from netspec.spec.fits import Fit
from netspec.spec.procedure import Test
from netspec.spec.tree import place

POSITION = "position"  # in its sentence, of the word that a value is about


@dataclass(frozen=True)
class Measured:
    """One measure in one network, after the fit's `where`."""

    subject: str
    fit: Fit
    source: NetworkMeasures
    series: Series

    @staticmethod
    def of(name: str, fit: Fit, source: NetworkMeasures, measure: str) -> "Measured":
        test, _, short_name = measure.partition(".")
        whole = Measured(f'fit "{name}"', fit, source, occasions(source.series[test, short_name], named_labels(fit)))
        keep = np.ones(len(whole.series), bool)
        for key, wanted in fit.where.items():
            label = whole.label(key)
            raise_faults(unknown_values(whole.subject, key, wanted, label.levels))
            keep &= np.isin(label.levels, wanted)[label.level]
        if not keep.any():
            raise InputError(f"{whole.subject}: no value is left by `where`.", fit.place("where"))
        return replace(whole, series=whole.series.take(keep))

    @property
    def test(self) -> Test:
        return self.source.materials.spec.tests[self.series.test]

    @property
    def table(self) -> Table:
        return self.source.materials.table(self.test.data)

    @property
    def ahead(self) -> int:
        """Return how many events later the word comes that a value is about."""
        test = self.test
        layers = test.measures[self.series.measure].looked_up(TARGET, IS_NEAREST, LOSS, ERROR)
        return next((test.targets[layer].ahead for layer in layers if layer in test.targets), 0)

    def label(self, key: str) -> Label:
        if (label := label_of(key, self.source, self.series, self.fit.where.get(key, ()))) is not None:
            return label
        has_events = (self.series.columns["event"] != BLANK).all()
        if key == POSITION and has_events:
            numbers, level = np.unique(self.series.columns["event"] + self.ahead, return_inverse=True)
            return Label(list(map(str, numbers.tolist())), level)
        known = [*labels_in(self.series), *([POSITION] if has_events else [])]
        about = f'{self.subject}: for "{self.series.test}.{self.series.measure}"'
        raise InputError(f"{about}, {unknown('label', key, known)}", place(key))

    def column(self, name: str) -> Column | None:
        """Return a column of the test's table, or a label, with a row for each value."""
        test, table = self.test, self.table
        name = name if name in table.columns else name.removeprefix(f"{table.name}.")
        has_its_rows = not (test.queries or test.measures[self.series.measure].average_by)
        if name in table.columns and has_its_rows and len(table) == len(self.series.labels["item"]):
            return table.column(name).take(self.series.columns["item"])
        try:
            levels, level = self.label(name)
        except InputError:
            return None
        return Column(name, levels, [place(name)] * len(levels), level)

    @property
    def column_names(self) -> list[str]:
        return [*self.table.columns, *labels_in(self.series)]

    def items(self) -> tuple[list[Key], Array]:
        """Return the items' keys, and each value's item."""
        labels = [self.label(key) for key in pairs_of(self.fit.match)]
        first, item = grouped([label.level for label in labels], len(self.series))
        texts = (np.array(list(map(key_text, label.levels)), object)[label.level[first]] for label in labels)
        return list(zip(*texts, strict=True)), item

    def mixed_up(self) -> Iterator[str]:
        """Yield what an item's values differ in, which averaging would hide. Repeats are there to be averaged."""
        columns, named = self.series.columns, named_labels(self.fit)
        by_event = not named.isdisjoint(["event", "tick", POSITION, *self.series.value_labels.get(WORD_COLUMN, ())])
        apart = [columns["item"]]
        for key, is_named in (
            ("event", by_event),
            ("tick", "tick" in named),
            ("unit", False),
            ("severity", "severity" in named),
        ):
            groups = len(grouped(apart, len(self.series))[0])
            apart.append(np.unique(columns[key], return_inverse=True)[1])
            if len(grouped(apart, len(self.series))[0]) > groups and not is_named:
                yield key


def named_labels(fit: Fit) -> set[str]:
    return {*pairs_of(fit.match), *fit.where}


@dataclass
class Predictions:
    """What one variant's networks give to a fit. It is gathered one network at a time."""

    name: str
    fit: Fit
    seeds: list[int] = field(default_factory=list)
    first: NetworkMeasures | None = None
    _places: dict[Key, int] = field(default_factory=dict)
    _means: list[list[tuple[Array, Array]]] = field(default_factory=list)  # by network and measure: places, values

    def add(self, seed: int, source: NetworkMeasures) -> None:
        means = []
        for measure in self.fit.measures:
            measured = Measured.of(self.name, self.fit, source, measure)
            keys, item = measured.items()
            places = np.array([self._places.setdefault(key, len(self._places)) for key in keys])
            means.append((places, means_by(item, measured.series.columns["value"])))
        self._means.append(means)
        self.seeds.append(seed)
        self.first = self.first or source

    @property
    def keys(self) -> list[Key]:
        return list(self._places)

    def measures(self) -> dict[str, Array]:
        """Return each measure as [network, item], with the mean over networks first, and NaN for no value."""
        values = np.full((len(self.fit.measures), 1 + len(self.seeds), len(self._places)), np.nan)
        for network, means in enumerate(self._means, 1):
            for measure, (places, found) in enumerate(means):
                values[measure, network, places] = found
        with np.errstate(invalid="ignore"):
            values[:, 0] = values[:, 1:].mean(axis=1)
        return dict(zip(self.fit.measures, values, strict=True))
