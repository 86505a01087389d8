"""Running a search. Each round of settings is an ordinary study, which uses the cores or a cluster and can resume."""

import contextlib
import itertools
import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path

from netspec.digests import digest
from netspec.errors import DivergenceError, InputError, Position, Remarks, shown
from netspec.files import PARTIAL_SUFFIX, read_bytes, user_path, write_bytes
from netspec.search.aims import Score, aimed_claims, merit, score_of
from netspec.search.result import SearchResult, Tried
from netspec.search.settings import Overrides, Setting, check_ranges, overrides_of, propose
from netspec.spec.loading import resolve
from netspec.spec.model import Origin
from netspec.spec.search import Search
from netspec.spec.tree import Text, place
from netspec.study.conditions import Request, node_as_text
from netspec.study.design import Design
from netspec.study.folder import LOCK_FILE, RunFolder
from netspec.study.provenance import Labelled
from netspec.study.running import Destination, run_study
from netspec.study.study import Study
from netspec.training.engine import Engine

_JOURNAL, _SCRATCH = "search.json", ".round-"
# Settings in a round. They do not depend on the cores, so that the result does not.
_RANDOM_AT_ONCE, _GUIDED_AT_ONCE = 32, 6


@dataclass(frozen=True)
class _Listed(Request):
    """Conditions that are listed one by one, and not crossed."""

    listed: Sequence[tuple[Labelled, Overrides]] = ()

    def conditions(self, seeds: int) -> Iterator[tuple[Labelled, Origin]]:
        for labelled, overrides in self.listed:
            yield labelled, replace(self.origin, overrides=self.origin.overrides + overrides)


@dataclass
class Searcher:
    origin: Origin
    search: Search
    engine: Engine
    workers: int | str | None
    progress: bool
    tried: list[Tried] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.search.ranges:
            raise InputError("there is nothing to search: add `search: {ranges: ...}` to the spec, or give --range.")
        self.spec = resolve(self.origin)
        self.aimed = aimed_claims(self.search, self.spec)
        check_ranges(self.origin, self.search)
        for fit in (fit for fit in self.spec.fits.values() if fit.half):
            raise InputError("a search divides the items itself. Remove `half`.", fit.place("half"))
        for path in (path for path in self.search.ranges if path.partition(".")[0].strip() == "claims"):
            raise InputError("a search changes the model, and not the claims that judge it.", place(path))
        middle = self.search.first_seed + self.search.seeds
        self.seeds, self.new_seeds = range(self.search.first_seed, middle), range(middle, middle + self.search.confirm)

    def run(self, out: str | PathLike[str] | None, report: bool) -> SearchResult:
        as_written = Labelled(self.origin.variant, self.origin.variant, {})
        identity = digest([self._design([(as_written, ())], self.seeds).described()[0].identity, self.search])
        path = user_path(
            Path("searches", f"{self.spec.name}-{identity[:8]}") if out is None else out, Position("--out")
        )
        propose(self.search, [], 0, is_guided=False)  # without Optuna, leave no folder behind
        with self._in_folder(path, identity):
            while len(self.tried) < self.search.settings:
                self._round(path)
                journal = {"identity": identity, "tried": list(map(asdict, self.tried))}
                write_bytes(path / _JOURNAL, json.dumps(journal).encode())
                if self.progress:
                    logging.getLogger("netspec").info("Tried %d of %d settings.", len(self.tried), self.search.settings)
            for scratch in path.glob(f"{_SCRATCH}*"):
                shutil.rmtree(scratch)
            best = max(self.tried, key=self._merit)
            if best.score.diverged == self.search.seeds:
                raise DivergenceError("every setting that was tried diverged. Lower the rates in the ranges.")
            names = itertools.chain(["searched"], (f"searched_{number}" for number in itertools.count(2)))
            name = next(name for name in names if name not in self.origin.document.section("variants"))
            pair = [(as_written, ()), (Labelled(name, name, {}), overrides_of(self.search, best.setting))]
            study = self._study(self._design(pair, self.new_seeds), self.new_seeds, path / "confirmed", report)
            result = SearchResult(
                path, self.origin, self.search, self.aimed, self.tried, best, name, study, self._scores(study)
            )
            result.write()
        return result

    @contextlib.contextmanager
    def _in_folder(self, path: Path, identity: str) -> Iterator[None]:
        def journal() -> dict[str, object] | None:
            with contextlib.suppress(ValueError, InputError):
                return json.loads(read_bytes(path / _JOURNAL, None))
            return None

        is_empty = all(entry.name == LOCK_FILE or entry.name.endswith(PARTIAL_SUFFIX) for entry in path.glob("*"))
        if path.is_file() or not (
            is_empty or (isinstance(found := journal(), dict) and found.get("identity") == identity)
        ):
            raise InputError(f'"{shown(path)}" already holds another search, or other files. Choose another --out.')
        path.mkdir(parents=True, exist_ok=True)
        with RunFolder(path).locked():
            if journal() is None:
                write_bytes(path / _JOURNAL, json.dumps({"identity": identity, "tried": []}).encode())
            for one in json.loads(read_bytes(path / _JOURNAL, None))["tried"]:
                self.tried.append(Tried(one["setting"], one["is_guided"], Score(**one["score"])))
            yield

    def _merit(self, tried: Tried) -> tuple[float, ...]:
        return merit(self.search, self.aimed, tried.score)

    def _round(self, path: Path) -> None:
        random_left = (self.search.settings + 1) // 2 - len(self.tried)
        count = (
            min(_RANDOM_AT_ONCE, random_left)
            if random_left > 0
            else min(_GUIDED_AT_ONCE, self.search.settings - len(self.tried))
        )
        ranks = {one: rank for rank, one in enumerate(sorted(set(map(self._merit, self.tried))))}
        settings = propose(
            self.search, [(one.setting, ranks[self._merit(one)]) for one in self.tried], count, random_left <= 0
        )
        scores = {json.dumps(one.setting): one.score for one in self.tried}
        if new := {key: one for one in settings if (key := json.dumps(one)) not in scores}:
            scratch = path / f"{_SCRATCH}{digest(list(new))[:8]}"
            for earlier in (earlier for earlier in path.glob(f"{_SCRATCH}*") if earlier != scratch):
                shutil.rmtree(earlier)
            design = self._design(
                [self._condition(number, one) for number, one in enumerate(new.values(), 1)], self.seeds
            )
            design.remarks = Remarks()  # the study that confirms gives the warnings, once
            scores |= dict(zip(new, self._scores(self._study(design, self.seeds, scratch, report=False)), strict=True))
        self.tried += [Tried(one, random_left <= 0, scores[json.dumps(one)]) for one in settings]

    def _condition(self, number: int, setting: Setting) -> tuple[Labelled, Overrides]:
        overrides, variant = overrides_of(self.search, setting), self.origin.variant
        return Labelled(
            f"{variant}+setting_{number}", variant, {str(path): node_as_text(value) for path, value in overrides}
        ), overrides

    def _design(self, listed: Sequence[tuple[Labelled, Overrides]], seeds: range) -> Design:
        half, at = "1" if seeds == self.seeds else "2", Position("the search")
        halves = tuple((Text(f"fits.{name}.half", at), Text(half, at)) for name in self.spec.fits)
        request = _Listed(self.origin, [], {}, listed=[(labelled, changes + halves) for labelled, changes in listed])
        must_have_effect = listed[-1][1] or self.origin.overrides
        return Design.of(request, must_have_effect, self.engine, seeds)

    def _study(self, design: Design, seeds: range, path: Path, report: bool) -> Study:
        try:
            return run_study(design, seeds, Destination(path, report, overwrite=False), self.workers, self.progress)
        except DivergenceError:  # which is a result like any other
            return Study(RunFolder(path))

    def _scores(self, study: Study) -> list[Score]:
        folder, summaries = RunFolder(study.path), {one.title: one for one in study.summary.conditions}
        return [score_of(self.search, folder, one, summaries[one.title]) for one in folder.manifest.conditions]
