"""The columns of a study's tables, network by network. The CSV files and the data frames are both made of these."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from pydantic_core import to_json

from netspec.analysis.judging import ClaimSummary
from netspec.analysis.series import BLANK, Series
from netspec.arrays import Array
from netspec.inference.statistics import Outcome
from netspec.inference.verdicts import OVER_NETWORKS, Verdict
from netspec.study.checksums import digest_of
from netspec.study.folder import Condition, Manifest
from netspec.training.record import Record
from netspec.words import NUMBER

# Some rows of a table: each column is an array, or one value for them all. A column that is left out is empty.
Block: TypeAlias = Mapping[str, Any]

EVERY = "all"  # in place of a variant or a seed
OPTIONAL_COUNTS = ("repeat", "event", "tick", "unit")
STATISTICS = ("method", "n", "estimate", "low", "high", "effect_size", "statistic", "df1", "df2", "p")
_ROWS_AT_ONCE = 100_000
LONGEST_LABEL, _OPENING = 300, 30  # characters


def headers(manifest: Manifest) -> dict[str, list[str]]:
    network = ["variant", "seed", *manifest.conditions[0].varied]
    return {
        "measures": [
            *network,
            "test",
            "stage",
            "update",
            "item",
            *manifest.labels,
            *OPTIONAL_COUNTS,
            "measure",
            "value",
        ],
        "training": [*network, "stage", "update", "loss"],
        "claims": [
            *network,
            "claim",
            "verdict",
            "predicted",
            "share",
            "expect",
            "expect_verdict",
            *STATISTICS,
            "published",
            "holds",
            "expect_holds",
            "note",
            "effect",
            "comparisons",
            "networks_verdict",
            "items_verdict",
            *(f"items_{key}" for key in (*STATISTICS, "effect")),
        ],
        "networks": [*network, "status", "notes"],
    }


def network_blocks(
    condition: Condition, seed: int, stages: Sequence[str], record: Record, measures: Iterable[Series]
) -> Iterator[tuple[str, Block]]:
    """Yield one network's rows, each block with the name of its table."""
    network = {"variant": condition.variant, "seed": seed, **condition.varied}
    for series in measures:
        for start in range(0, len(series), _ROWS_AT_ONCE):
            some = series.take(np.arange(start, min(len(series), start + _ROWS_AT_ONCE)))
            names = {
                "test": some.test,
                "measure": some.measure,
                "stage": np.array(stages, dtype=object)[some.columns["stage"]],
            }
            yield (
                "measures",
                {**some.columns, **{label: some.label(label) for label in some.all_labels}, **names, **network},
            )
    for stage, losses in record.whole_losses().items():
        for start in range(0, len(losses), _ROWS_AT_ONCE):
            loss = losses[start : start + _ROWS_AT_ONCE]
            yield "training", {**network, "stage": stage, "update": np.arange(len(loss)) + start + 1, "loss": loss}
    notes = " ".join([*filter(None, [record.divergence]), *record.warnings])
    yield "networks", {**network, "status": "diverged" if record.divergence else "finished", "notes": notes}


def claim_blocks(claim: ClaimSummary, seed: int | str, verdict: Verdict, varied: Mapping[str, str]) -> Iterator[Block]:
    """Yield a row for each expectation. The statistics are its first test's: over items in a network, else networks."""
    common: dict[str, Any] = {
        "variant": claim.variant,
        "seed": seed,
        **varied,
        "claim": claim.name,
        "verdict": verdict.verdict,
    }
    common |= {"predicted": "pass" if claim.claim.holds else "fail", "published": claim.published_text}
    if verdict.count:
        common |= {"share": verdict.count.share, "holds": str(verdict.count)}
    for finding in verdict.findings:
        first = next(iter(finding.tests.values())).outcome
        row = {"expect": finding.expectation.text, "expect_verdict": finding.verdict, "note": finding.note}
        row |= {"expect_holds": str(finding.count)} if finding.count else {}
        comparisons = max(test.outcome.comparisons for test in finding.tests.values())
        both: dict[str, Any] = {}
        if len(finding.tests) > 1:
            both = {
                "networks_verdict": finding.tests[OVER_NETWORKS].verdict if OVER_NETWORKS in finding.tests else None,
                "items_verdict": finding.tests[finding.units].verdict,
            }
            both |= _statistics(finding.tests[finding.units].outcome, "items_")
        yield {**common, **row, **_statistics(first), "comparisons": comparisons, **both}


def _statistics(outcome: Outcome, prefix: str = "") -> dict[str, Any]:
    return {prefix + key: getattr(outcome, key) for key in (*STATISTICS, "effect")}


def block_length(block: Block) -> int:
    return max((len(column) for column in block.values() if isinstance(column, np.ndarray)), default=1)


@lru_cache(maxsize=1 << 16)
def _field(label: str) -> bytes:
    """Return a text as a CSV file has it. One that a spreadsheet would run gets the apostrophe that it would use."""
    line = io.StringIO()
    is_formula = label[:1] in tuple("=+-@\t\r") and not NUMBER.fullmatch(label)
    csv.writer(line).writerow([f"'{label}" if is_formula else label, ""])
    return line.getvalue().removesuffix(",\r\n").encode()


@lru_cache(maxsize=1 << 16)
def _label_field(label: str) -> bytes:
    """A label stands on every row of its item, so a whole text is cut to its opening, and a tag that tells it apart."""
    if len(label) > LONGEST_LABEL:
        label = f"{label[:_OPENING]}... #{digest_of(label.encode())[:8]}"
    return _field(label)


def _pattern(name: str, column: Any) -> tuple[bytes, list[Any] | None]:
    """Return a column's part of a row's `%` pattern and, if it varies, what fills that in each row."""
    if not isinstance(column, np.ndarray):
        is_blank = column is None or (isinstance(column, float) and math.isnan(column))
        return b"" if is_blank else _field(str(column)).replace(b"%", b"%%"), None
    if column.dtype == object:
        return b"%b", list(map(_label_field, column.tolist()))
    is_real = column.dtype.kind == "f"
    if not is_real and name not in OPTIONAL_COUNTS:
        return b"%d", column.tolist()
    levels, which = np.unique(column, return_inverse=True)
    is_blank = np.isnan(levels) if is_real else levels == BLANK
    numerals = _numerals(np.where(is_blank, 0, levels)).split(b",")
    return b"%b", np.where(is_blank, b"", np.array(numerals, object))[which].tolist()


def _numerals(numbers: Array) -> bytes:
    """Return the shortest texts that read back exactly, between commas. pydantic is ten times as fast as `str`."""
    if not np.isfinite(numbers).all():
        return ",".join(map(str, numbers.tolist())).encode()
    return to_json(numbers.tolist())[1:-1]


class CsvTable:
    """A small network makes an update in less time than `csv` takes to write its row, so rows are joined here."""

    def __init__(self, file: BinaryIO, header: Sequence[str]) -> None:
        self._header, self._file = header, file
        file.write(b",".join(map(_field, header)) + b"\n")

    def add(self, block: Block) -> None:
        ending = block.get(self._header[-1]) if self._header[-1] in ("value", "loss") else None  # seldom repeated
        names = self._header if ending is None else self._header[:-1]
        patterns, columns = zip(*(_pattern(name, block.get(name)) for name in names), strict=True)
        start, varying = b",".join(patterns), [column for column in columns if column is not None]
        if ending is None:
            rows = (start + b"\n") * block_length(block)
        else:
            rows = b"".join([start, b",", _numerals(ending).replace(b",", b"\n" + start + b","), b"\n"])
        cells: list[Any] = [None] * (len(varying) * block_length(block))
        for place, column in enumerate(varying):
            cells[place :: len(varying)] = column
        self._file.write(rows % tuple(cells))


@contextmanager
def csv_table(path: Path, header: Sequence[str]) -> Iterator[CsvTable]:
    with path.open("wb") as file:
        yield CsvTable(file, header)


def data_frame(blocks: Sequence[Block], header: Sequence[str]) -> Any:
    import pandas as pd

    lengths = list(map(block_length, blocks))

    def column(name: str) -> Any:
        pieces = [block.get(name) for block in blocks]
        if not any(isinstance(piece, np.ndarray) for piece in pieces):
            return pd.Series(pieces).repeat(lengths).array
        filled = [
            p if isinstance(p, np.ndarray) else np.full(n, p, object) for p, n in zip(pieces, lengths, strict=True)
        ]
        values = np.concatenate(filled)
        if values.dtype == object and any(len(text or "") > LONGEST_LABEL for text in set(values.tolist())):
            return pd.Series(values, dtype=object)  # as text, pandas may copy a long one for every row
        return pd.arrays.IntegerArray(values.astype(np.int64), values == BLANK) if name in OPTIONAL_COUNTS else values

    return pd.DataFrame({name: column(name) for name in header})
