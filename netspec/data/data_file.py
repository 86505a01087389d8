"""A file that a spec names, with what the spec says about reading it."""

import re
from pathlib import Path
from typing import NamedTuple

from netspec.errors import InputError, Position, shown
from netspec.files import format_of, read_start
from netspec.spec.data import CodeSpec, TableSpec

_SAVE_AS_TEXT = "Write its contents out as a CSV file."
# Binary formats that people try: how each ends or begins, what it is, and the way to something that can be read.
_NOT_READ = (
    ((".bex",), rb"\xaa{4}", "a binary Lens example file", "In Lens, `saveExamples` writes it as text."),
    ((".wt",), rb"1431655766\s|UUUV", "a Lens weights file", "Give each projection a table of numbers instead."),
    ((".bin",), None, "a binary file, such as word2vec's", "Save the vectors as text (in gensim, `binary=False`)."),
    ((".npy", ".npz"), rb"\x93NUMPY", "a NumPy file", "Write it out with `numpy.savetxt`."),
    ((".rds", ".rda", ".rdata"), None, "an R data file", "Write it out with `write.csv`."),
    ((".mat",), rb"MATLAB \d\.\d MAT-file", "a MATLAB file", "Write it out with `writematrix`."),
    ((".sav",), rb"\$FL[23]@", "an SPSS file", _SAVE_AS_TEXT),
    ((".parquet", ".feather", ".h5", ".hdf5", ".pkl", ".pickle", ".pt", ".pth"), None, "a binary file", _SAVE_AS_TEXT),
)


class Row(NamedTuple):
    at: Position
    cells: list[str]


class DataFile(NamedTuple):
    path: Path
    named_at: Position | None
    sheet: str | None = None
    quoted: bool | None = None  # None leaves it to the file
    is_legacy: bool = False  # it belongs to a run folder of format 1, and must give what it gave then

    @staticmethod
    def of(spec: TableSpec | CodeSpec) -> "DataFile":
        assert spec.file is not None
        return DataFile(spec.file, spec.place("file"), spec.sheet, spec.quoted, bool(spec.legacy_reading))

    def refuse_binary(self) -> None:
        start = read_start(self.path, self.named_at)
        is_text = not re.search(rb"[\x00-\x08]", start) and "\ufffd" not in start.decode(errors="replace")[:-1]
        for endings, opening, what, advice in _NOT_READ:
            if (opening and re.match(opening, start)) or (format_of(self.path) in endings and not is_text):
                message = f'"{shown(self.path)}" is {what}, which netspec does not read. {advice}'
                raise InputError(message, self.named_at)
