"""What a search found, as text, as a table, and as a variant."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from netspec.files import replacing, user_path, without_home, write_bytes
from netspec.report import phrases
from netspec.report.text import aligned
from netspec.search.aims import Score
from netspec.search.settings import Setting, overrides_of
from netspec.spec.loading import bundled_specs, gallery_specs
from netspec.spec.model import BASE, Origin
from netspec.spec.search import Search
from netspec.spec.tree import Text
from netspec.spec.writing import as_yaml
from netspec.study.conditions import node_as_text
from netspec.study.study import Study
from netspec.study.tables import Block, csv_table, data_frame
from netspec.words import joined


@dataclass(frozen=True)
class Tried:
    setting: Setting
    is_guided: bool
    score: Score


@dataclass(frozen=True)
class SearchResult:
    path: Path
    _origin: Origin
    _search: Search
    _aimed: list[str]
    _tried: list[Tried]
    _best: Tried
    variant: str  # the name of the chosen setting, in best.yaml and in the study that confirms it
    confirmed: Study
    _confirmed_scores: list[Score]  # as written, and as chosen

    @property
    def chosen(self) -> dict[str, str]:
        """Each path's value, as YAML."""
        return self._texts(self._best)

    @property
    def settings(self) -> Any:
        """A DataFrame of all that was tried, as in settings.csv."""
        rows = list(self._rows())
        return data_frame(rows, list(rows[0]))

    def _texts(self, tried: Tried) -> dict[str, str]:
        return {str(path): node_as_text(value) for path, value in overrides_of(self._search, tried.setting)}

    def _rows(self) -> Iterator[Block]:
        for number, one in enumerate(self._tried, 1):
            about = {"setting": number, "drawn": "guided" if one.is_guided else "at random", **self._texts(one)}
            shares = {f"claims.{name}": count / self._search.seeds for name, count in one.score.claims.items()}
            quantity = {"aim": one.score.quantity} if self._search.quantity else {}
            yield about | shares | quantity | {"diverged": one.score.diverged, "chosen": one is self._best}

    def write(self) -> None:
        """A finished search gives the same files again, so any that are there, perhaps edited, stay."""
        if not (path := self.path / "settings.csv").exists():
            rows = list(self._rows())
            with replacing(path) as partial, csv_table(partial, list(rows[0])) as table:
                for row in rows:
                    table.add(row)
        for name, text in (("best.yaml", as_yaml(self._document())), ("summary.txt", f"{self}\n")):
            if not (self.path / name).exists():
                write_bytes(self.path / name, text.encode())

    def _document(self) -> dict[str, Any]:
        document, changes = (
            self._origin.document,
            self._origin.overrides + overrides_of(self._search, self._best.setting),
        )
        variant = {"factor": self.variant, "set": {path: _portable(value, path) for path, value in changes}}
        if not (document.at and document.at.line):  # a spec from Python has no file
            whole = _portable(document)
            return whole | {"variants": whole.get("variants", {}) | {self.variant: variant}}
        source = Path(document.at.source)
        bundled = {path: name for name, path in (bundled_specs() | gallery_specs()).items()}
        return {"netspec": 1, "extends": bundled.get(source, without_home(source)), "variants": {self.variant: variant}}

    def __str__(self) -> str:
        search, random = self._search, [one for one in self._tried if not one.is_guided]
        middle, written = search.first_seed + search.seeds, self._origin.variant
        distinct = len({tuple(one.setting.values()) for one in self._tried})
        aims = [f"the {'claim' if len(self._aimed) == 1 else 'claims'} {joined(self._aimed)}"] if self._aimed else []
        aims += [f"{'high' if search.maximise else 'low'} {search.quantity}"] if search.quantity else []
        halves = " Fits were chosen on half of the items, and confirmed on the other half." if self._has_fits else ""
        lines = [
            f"Tried {distinct:,} settings, aiming at {', and then at '.join(aims)}.",
            f"They were compared on seeds {search.first_seed} to {middle - 1}, and the best was confirmed on seeds "
            f"{middle} to {middle + search.confirm - 1}.{halves}",
            "",
            *aligned(list(map(list, self.chosen.items()))),
            "",
            *aligned(self._table(random)),
            "",
            "Counts are networks in which a claim came out as predicted. Report the confirmed ones: choosing flatters.",
            f"The last column is the share of the {len(random):,} random settings in which most networks did so.",
            f"The chosen setting is the variant {'' if written == BASE else f'{written}+'}{self.variant} of best.yaml.",
        ]
        return "\n".join(lines)

    @property
    def _has_fits(self) -> bool:
        return bool(self.confirmed.summary.conditions[0].spec.fits)

    def _table(self, random: list[Tried]) -> list[list[str]]:
        search, scores = self._search, self._confirmed_scores[::-1]
        summaries = {one.variant: one for one in self.confirmed.summary.conditions}
        rows = [["", "when chosen", "confirmed", "as written", "of the space"]]
        for name, count in self._best.score.claims.items():
            confirmed = [
                f"{score.claims[name]}/{search.confirm} {phrases.verdict(summaries[variant].claims[name])}"
                if name in score.claims
                else ""
                for score, variant in zip(scores, (self.variant, self._origin.variant), strict=True)
            ]
            holding = sum(2 * one.score.claims.get(name, 0) > search.seeds for one in random)
            rows.append([name, f"{count}/{search.seeds}", *confirmed, f"{holding / len(random):.0%}"])
        if search.quantity:
            title = search.quantity if "." in search.quantity else f"{search.quantity}, added r2"
            rows.append([title, *(phrases.number(score.quantity) for score in (self._best.score, *scores)), ""])
        if any(diverged := [score.diverged for score in (self._best.score, *scores)]):
            rows.append(["diverged", *map(str, diverged), ""])
        return rows


def _portable(value: Any, key: str = "") -> Any:
    """Return a part of a spec with whole paths for its files, as it is to be written in another folder."""
    if isinstance(value, dict):
        return {inner_key: _portable(inner, inner_key) for inner_key, inner in value.items()}
    if isinstance(value, list):
        return [_portable(inner) for inner in value]
    if isinstance(value, Text) and key.rpartition(".")[2] == "file":
        folder = Path(value.at.source).parent if value.at and value.at.line else Path()
        return without_home(user_path(value.typed, value.at, folder))
    return value
