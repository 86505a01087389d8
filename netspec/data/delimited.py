"""CSV and TSV files, as people and their spreadsheets save them."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from netspec.errors import InputError, Position
from netspec.files import NOT_UTF_8, format_of, read_text
from netspec.limits import TABLE_ROWS
from netspec.words import NUMBER

_DELIMITERS = ",;\t"
_ROWS_TO_JUDGE_BY = 40
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")


class Row(NamedTuple):
    at: Position
    cells: list[str]


def read_delimited(path: Path, named_at: Position | None) -> list[Row]:
    """Return the rows that are not empty, with their cells trimmed."""
    text = read_text(path, named_at)
    if "\0" in text:
        raise InputError(
            f"there is a null character here, so {NOT_UTF_8}",
            Position(str(path), text.count("\n", 0, text.index("\0")) + 1),
        )
    TABLE_ROWS.check(text.count("\n") - 1, "the table", Position(str(path)))
    if declared := re.match(r'"?sep=(.)"?(?=\r|\n)', text):  # Excel's own way to name the delimiter
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = "\t" if format_of(path) == ".tsv" and "\t" in text else _delimiter(text, path)
    rows = list(_rows(text, delimiter, path))
    if delimiter != ",":
        _use_decimal_points(rows, delimiter)
    return rows


def _rows(text: str, delimiter: str, path: Path) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line, source = 1, str(path)
    try:
        for cells in reader:
            if any(trimmed := [cell.strip() for cell in cells]):
                yield Row(Position(source, line), trimmed)
            line = reader.line_num + 1
    except csv.Error as error:
        message = f"a quotation mark in this row is not closed, or has text right after it ({error})."
        raise InputError(message, Position(source, line)) from None


def _delimiter(text: str, path: Path) -> str:
    """Return the delimiter that splits the most rows. Of two that split all alike, a comma may be a decimal sign."""

    def evidence(delimiter: str) -> tuple[int, bool]:
        widths = []
        try:
            for row in itertools.islice(_rows(text[:1_000_000], delimiter, path), _ROWS_TO_JUDGE_BY):
                widths.append(len(row.cells))
        except InputError:
            pass  # the rows before the fault still count; if this is the delimiter, reading the file reports it
        split = [width for width in widths if width > 1]
        # A delimiter that is missing from most rows is punctuation in a file with one column.
        return (len(split), delimiter != ",") if 2 * len(split) >= len(widths) and split else (0, delimiter == ",")

    return max(_DELIMITERS, key=evidence)


def _use_decimal_points(rows: list[Row], delimiter: str) -> None:
    """Rewrite decimal commas, if some number shows that they are not thousands separators.

    Where none does, a cell such as 1,200 stays text, and is an error if it is ever needed as a number.
    """
    commas = [
        (row, place)
        for row in rows
        for place, cell in enumerate(row.cells)
        if "," in cell and all(_DECIMAL_COMMA.fullmatch(part) or part.lstrip("-").isdigit() for part in cell.split())
    ]
    has_decimal_commas = any(not _THOUSANDS.fullmatch(row.cells[place]) for row, place in commas)
    if not has_decimal_commas and delimiter != ";":
        return
    points = [(row, cell) for row in rows for cell in row.cells if "." in cell and NUMBER.match(cell)]
    grouped = [(row, cell) for row, cell in points if _THOUSANDS.fullmatch(cell.partition(",")[0])]
    if grouped and (has_decimal_commas or len(grouped) == len(points)):
        raise InputError(
            f'"{grouped[0][1]}" is ambiguous in a file with semicolons or decimal commas: the point may mark '
            "thousands. Save the file with commas between cells, and no thousands separators.",
            grouped[0][0].at,
        )
    for row, place in commas if has_decimal_commas else ():
        row.cells[place] = row.cells[place].replace(",", ".")
