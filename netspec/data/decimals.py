"""Decimal commas. Where it is unclear what a comma means, its cell stays text, and is refused as a number."""

import re

from netspec.data.data_file import Row
from netspec.errors import InputError
from netspec.words import NUMBER

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
_NO_LIST = re.compile(r"(^|\s)([-+]|0,)|[eE]")  # in a number with a comma that cannot be a list such as 1,2


def use_decimal_points(rows: list[Row], delimiter: str, everywhere: bool = False) -> None:
    """Rewrite the decimal commas in columns of numbers, or `everywhere`, if some cell shows that that is what they are.

    Semicolons between cells are a sign of decimal commas, so there one column speaks for the others.
    """
    commas: dict[int, list[Row]] = {}  # by column
    for row in rows:
        for place, cell in enumerate(row.cells):
            if "," in cell and all(_DECIMAL_COMMA.fullmatch(n) or n.lstrip("-").isdigit() for n in cell.split()):
                commas.setdefault(place, []).append(row)
    if not commas and delimiter != ";":
        return
    if not everywhere:
        commas = {place: found for place, found in commas.items() if _holds_numbers(rows, place)}
    telling = {p: found for p, found in commas.items() if any(not _THOUSANDS.fullmatch(r.cells[p]) for r in found)}
    points = [(row, cell) for row in rows for cell in row.cells if "." in cell and NUMBER.match(cell)]
    grouped = [(row, cell) for row, cell in points if _THOUSANDS.fullmatch(cell.partition(",")[0])]
    if everywhere or delimiter == ";":
        decimal = commas if telling else {}
    else:
        decimal = _without_lists(telling, len(rows) - 1) if len(points) == len(grouped) else {}
        decimal = commas if len(decimal) > 1 else decimal  # several columns show what the file's custom is
    if grouped and (decimal or (delimiter == ";" and len(grouped) == len(points))):
        raise InputError(
            f'"{grouped[0][1]}" is ambiguous in a file with semicolons or decimal commas: the point may mark '
            "thousands. Save the file with commas between cells, and no thousands separators.",
            grouped[0][0].at,
        )
    for place, found in decimal.items():
        for row in found:
            row.cells[place] = row.cells[place].replace(",", ".")


def _holds_numbers(rows: list[Row], place: int) -> bool:
    """Tell whether most of a column's cells are numbers. Its heading, and a few such as NA, need not be."""
    cells = [row.cells[place] for row in rows if place < len(row.cells) and row.cells[place]]
    numbers = sum(all(NUMBER.fullmatch(part.replace(",", ".")) for part in cell.split()) for cell in cells)
    return 2 * numbers > len(cells) - 1


def _without_lists(commas: dict[int, list[Row]], rows: int) -> dict[int, list[Row]]:
    """Between tabs, a few cells such as 1,2 may as well list two numbers."""
    if any(_NO_LIST.search(row.cells[place]) for place, found in commas.items() for row in found):
        return commas
    return {place: found for place, found in commas.items() if len(found) > max(1, rows / 2)}
