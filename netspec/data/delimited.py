"""Text files of rows and cells, as people, spreadsheets and R save them."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from netspec.data.data_file import DataFile, Row
from netspec.data.decimals import use_decimal_points
from netspec.errors import InputError, Position
from netspec.files import NOT_UTF_8, format_of, read_text
from netspec.limits import TABLE_ROWS

_DELIMITERS = ",;\t"
_ROWS_TO_JUDGE_BY = 40


def read_delimited(file: DataFile, may_use_spaces: bool) -> list[Row]:
    """Return the rows that are not empty, with their cells trimmed."""
    path, text = file.path, read_text(file.path, file.named_at)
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
    if file.is_legacy:
        rows = list(_rows(text, delimiter, path))
    elif may_use_spaces and delimiter not in text.lstrip().partition("\n")[0] and (spaced := _spaced(text, path)):
        delimiter, rows = " ", spaced
    else:
        rows = _without_padding(_quoted_or_plain(text, delimiter, file), delimiter)
    if not file.is_legacy and _has_row_names(rows, text, delimiter):
        rows[0].cells.insert(0, "")
    if delimiter != "," and any(len(row.cells) > 1 for row in rows):
        use_decimal_points(rows, delimiter, everywhere=file.is_legacy)
    return rows


def _rows(text: str, delimiter: str, path: Path, quoted: bool = True) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True, quoting=quoting)  # type: ignore[arg-type]
    line, source = 1, str(path)
    try:
        for cells in reader:
            if any(trimmed := [cell.strip() for cell in cells]):
                yield Row(Position(source, line), trimmed)
            line = reader.line_num + 1
    except csv.Error as error:
        problem = f"a quotation mark in this row is not closed, or has text right after it ({error})"
        raise InputError(
            f"{problem}. If the marks are part of the text, add `quoted: false`.", Position(source, line)
        ) from None


def _delimiter(text: str, path: Path) -> str:
    """Return the delimiter that splits the most rows. Of two that split all alike, a comma may be a decimal sign."""
    of_one_column = "," if format_of(path) == ".csv" else "\t"

    def evidence(delimiter: str) -> tuple[int, bool]:
        widths = []
        try:
            for row in itertools.islice(_rows(text[:1_000_000], delimiter, path), _ROWS_TO_JUDGE_BY):
                widths.append(len(row.cells))
        except InputError:
            pass  # the rows before the fault still count; if this is the delimiter, reading the file reports it
        split = [width for width in widths if width > 1]
        # A delimiter that is missing from most rows is punctuation in a file with one column.
        return (
            (len(split), delimiter != ",")
            if 2 * len(split) >= len(widths) and split
            else (0, delimiter == of_one_column)
        )

    return max(_DELIMITERS, key=evidence)


def _is_even(rows: list[Row]) -> bool:
    """Tell whether all rows are equally long, other than titles above the first that has several cells."""
    return len({len(row.cells) for row in itertools.dropwhile(lambda row: len(row.cells) == 1, rows)}) <= 1


def _quoted_or_plain(text: str, delimiter: str, file: DataFile) -> list[Row]:
    """In a CSV file, quotation marks wrap a cell. Between tabs they may as well be part of the text."""
    if file.quoted is not None or '"' not in text:
        return list(_rows(text, delimiter, file.path, file.quoted is not False))
    may_be_plain = delimiter == "\t"
    try:
        quoted = list(_rows(text, delimiter, file.path))
    except InputError:
        if not may_be_plain:
            raise
        return list(_rows(text, delimiter, file.path, quoted=False))
    spanning = _first_cell_of_several_lines(text, delimiter)
    if spanning is None and (_is_even(quoted) or not may_be_plain):
        return quoted
    plain = list(_rows(text, delimiter, file.path, quoted=False))
    if not _is_even(plain):
        return quoted
    if spanning and not may_be_plain:
        raise InputError(
            "a quotation mark here makes one cell of several lines, each of which could be a row. Say which is meant: "
            "`quoted: true` for one cell, or `quoted: false` if the marks are part of the text.",
            Position(str(file.path), spanning),
        )
    return plain


def _first_cell_of_several_lines(text: str, delimiter: str) -> int | None:
    """Return the line on which it begins."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return next((line for line, _ in enumerate(reader, 1) if reader.line_num > line), None)


def _spaced(text: str, path: Path) -> list[Row] | None:
    """Return the rows, if spaces divide them evenly: any spaces or, where cells hold several words, wide gaps."""
    lines = re.sub(r"(?m)[ \t]+(?=\r?$)", "", text)
    for gap, delimiter, quoted in ((r"\t", " ", True), (r"\t", " ", False), (r"(?<=\S)[ \t]{2,}", "\t", False)):
        try:
            rows = list(_rows(re.sub(gap, delimiter, lines), delimiter, path, quoted))
        except InputError:
            continue
        widths = {len(row.cells) for row in rows}
        if (len(widths) == 1 and widths != {1}) or (quoted and _has_row_names(rows, text, " ")):
            return rows
    return None


def _without_padding(rows: list[Row], delimiter: str) -> list[Row]:
    """Take out the extra tabs with which columns have been lined up by eye."""
    if delimiter != "\t" or _is_even(rows):
        return rows
    closed_up = [Row(row.at, list(filter(None, row.cells))) for row in rows]
    return closed_up if len({len(row.cells) for row in closed_up}) == 1 else rows


def _has_row_names(rows: list[Row], text: str, delimiter: str) -> bool:
    """Tell R's write.table, whose header has no cell for the names that begin the rows.

    It quotes them unless told not to. Without quotes, only row numbers between tabs or spaces leave no doubt.
    """
    if len(rows) < 2 or any(len(row.cells) != len(rows[0].cells) + 1 for row in rows[1:]):
        return False
    names = [row.cells[0] for row in rows[1:]]
    if re.match(r'\s*".*"\s*[\r\n]\s*"', text):
        return len(set(names)) == len(names) and any(row.cells[-1] for row in rows[1:])
    is_numbered = names == [str(number) for number in range(1, len(rows))]
    return is_numbered and delimiter in "\t " and len(rows[0].cells) > 1 and all(row.cells[-1] for row in rows[1:])
