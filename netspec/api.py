"""The Python interface. The command line is a thin shell over it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import networkx as nx

from netspec.errors import InputError, Position
from netspec.graph.checks import checked_network
from netspec.search.result import SearchResult
from netspec.search.running import Searcher
from netspec.spec.loading import Source, located_overrides, read_origin, resolve
from netspec.spec.model import BASE, Origin, Spec
from netspec.spec.search import search_in
from netspec.study.conditions import Request
from netspec.study.design import Design
from netspec.study.folder import RunFolder
from netspec.study.provenance import Recorded
from netspec.study.running import Destination, retest_study, run_study
from netspec.study.study import Study
from netspec.study.trained import TrainedNetwork
from netspec.training.engine import Engine

__all__ = [
    "SearchResult",
    "Spec",
    "Study",
    "TrainedNetwork",
    "graph_of",
    "load",
    "open_study",
    "retest",
    "run",
    "run_search",
]


def load(source: Source, variant: str = BASE, set: Mapping[str, Any] | None = None) -> Spec:
    """Read a spec from a path, the name of a bundled one, or a mapping. Its data is not read until it is run.

    `set` maps dotted paths to new values, as a variant's does. Any fault raises an InputError.
    """
    spec = resolve(read_origin(source, variant or BASE, set))
    checked_network(spec)
    return spec


def graph_of(spec: Spec) -> nx.DiGraph:
    """Return the network's graph: nodes have `size` and `level`, and edges `kind` and `delay`."""
    return checked_network(spec).graph


def run(
    spec: Spec | Source,
    *,
    out: str | PathLike[str] | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    variant: str | Sequence[str] | None = None,
    set: Mapping[str, Any] | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    backend: str | None = None,
    dtype: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    overwrite: bool = False,
    progress: bool = True,
) -> Study:
    """Train and test `seeds` networks, numbered from `seed`, for each variant and each setting in `vary`.

    The results are written to `out` (by default runs/NAME-HASH), and returned. If that folder holds the same study,
    only what is missing is run. `variant` is a name, several, or "all". `jobs` defaults to all the cores;
    `scheduler` is the address of a Dask scheduler to use instead.

    By default there is one network, of seed 0 and the base variant, on the "numpy" backend in "float32". For a run
    folder's spec, the defaults are that folder's, so that its study is repeated.
    """
    _check_options(scheduler, seed=seed, seeds=seeds, jobs=jobs)
    origin = spec.origin if isinstance(spec, Spec) else read_origin(spec)
    changes, recorded = located_overrides(set or {}), Recorded.of(origin)
    variants = [name.strip() for name in variant.split(",")] if isinstance(variant, str) else variant or []
    if not variants and origin.variant != BASE:
        variants = [origin.variant]
    request = Request(replace(origin, overrides=origin.overrides + changes), variants, vary or {}, recorded.conditions)
    all_seeds: Sequence[int] = range(seed or 0, (seed or 0) + (seeds or 1))
    if seed is None and seeds is None and recorded.seeds:
        all_seeds = recorded.seeds
    engine = Engine.chosen(backend or recorded.backend or "numpy", dtype or recorded.dtype or "float32")
    design, output = Design.of(request, changes, engine, all_seeds), Destination(out, report, overwrite)
    return run_study(design, all_seeds, output, scheduler or jobs, progress)


def _check_options(scheduler: str | None, **numbers: int | None) -> None:
    for name, value in numbers.items():
        least = 0 if name == "seed" else 1
        if value is not None and not (hasattr(value, "__index__") and least <= value < 2**62):
            raise InputError(f"expected a whole number from {least}, not {value!r}.", Position(f"--{name}"))
    if scheduler and numbers["jobs"]:
        raise InputError(
            "the cluster decides how many networks train at once, so leave out --jobs.", Position("--scheduler")
        )


def run_search(
    spec: Spec | Source,
    search: Mapping[str, Any] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    variant: str | None = None,
    set: Mapping[str, Any] | None = None,
    backend: str | None = None,
    dtype: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: bool = True,
) -> SearchResult:
    """Search for settings of one variant, and confirm the best on other seeds. It needs Optuna.

    The keys of `search` replace those of the spec's section of that name; an aim replaces all its aims. If `out` (by
    default searches/NAME-HASH) holds the same search, it is continued. The other arguments are those of `run`.
    """
    _check_options(scheduler, jobs=jobs)
    origin = spec.origin if isinstance(spec, Spec) else read_origin(spec)
    origin = Origin(origin.document, variant or origin.variant, origin.overrides + located_overrides(set or {}))
    engine = Engine.chosen(backend or "numpy", dtype or "float32")
    searcher = Searcher(
        origin, search_in(origin.document, located_overrides(search or {})), engine, scheduler or jobs, progress
    )
    return searcher.run(out, report)


def open_study(path: str | PathLike[str]) -> Study:
    """Open a run folder, with all the networks that are finished in it."""
    return Study(RunFolder(path))


def retest(
    path: str | PathLike[str],
    spec: Source | None = None,
    *,
    out: str | PathLike[str] | None = None,
    backend: str | None = None,
    report: bool = True,
    overwrite: bool = False,
) -> Study:
    """Run the tests, fits and claims of `spec` on the networks saved in a run folder, without training.

    `spec` may be a whole spec, or just `tests` or `fits`, with any `data`, `codes` and `claims` that they need. The
    results go to a run folder of their own: `out`, or by default one under tests/ in the saved folder. The `backend`
    is by default the one that trained them.
    """
    return retest_study(RunFolder(path), spec, backend, Destination(out, report, overwrite))
