"""A code from its spec."""

from collections.abc import Iterable
from dataclasses import replace

from netspec.data.code_files import file_code
from netspec.data.codes import Code, feature_code, localist_code, random_code
from netspec.data.data_file import DataFile
from netspec.data.table import NOTHING, Column, Table
from netspec.errors import Fault, InputError, Remarks
from netspec.spec.data import CodeSpec
from netspec.spec.tree import place
from netspec.words import plural


def make_code(remarks: Remarks, name: str, spec: CodeSpec, table: Table | None, seed: int | None) -> Code:
    if spec.file is not None:
        code = file_code(name, DataFile.of(spec))
    elif spec.features is not None:
        code = feature_code(name, _features(spec, table), spec.place())
    elif spec.size is None or seed is None:
        code = localist_code(name, _words(name, spec, table), spec.place())
    else:
        code = random_code(name, _words(name, spec, table), spec.size, spec.active, seed, spec.place())
        if code.distinct_vectors < len(code.words):
            counts = f"its {len(code.words):,} words have only {plural(code.distinct_vectors, 'distinct vector')}"
            message = f'code "{name}": {counts}, so no network can tell them all apart. Give it a larger `size`.'
            remarks.warn(Fault(message, spec.place()))
    return replace(code, joiner=spec.joiner) if spec.joiner else code


def _column(spec: CodeSpec, table: Table) -> Column:
    return table.column(str(spec.table_column).partition(".")[2], place(spec.table_column))


def _words(name: str, spec: CodeSpec, table: Table | None) -> list[str]:
    if table is not None:
        distinct = _column(spec, table).all_words()
        if spec.joiner:
            distinct = {word for token in distinct for word in token.split(spec.joiner) if word} - {NOTHING}
        if not distinct:
            raise InputError(f'code "{name}": {spec.words} holds no words.', place(spec.words))
        return sorted(distinct)
    seen: dict[str, None] = {}
    for word in spec.words or ():
        if word in seen:
            raise InputError(f'code "{name}": "{word}" is listed twice.', place(word))
        seen[str(word)] = None
    return list(seen)


def _features(spec: CodeSpec, table: Table | None) -> dict[str, set[str]]:
    """Return each word's features, from all the rows or entries that name it."""
    rows: Iterable[tuple[list[str], list[str]]]
    if table is None:
        assert isinstance(spec.features, dict)
        rows = ((key.split(), own.split() if isinstance(own, str) else own) for key, own in spec.features.items())
    else:
        words, listed = table.column(spec.of or ""), _column(spec, table)
        rows = zip(map(words.words, words.index), map(listed.words, listed.index), strict=True)
    features: dict[str, set[str]] = {}
    for named, own in rows:
        for word in (word for word in named if word != NOTHING):
            features.setdefault(str(word), set()).update(set(map(str, own)) - {NOTHING})
    return features
