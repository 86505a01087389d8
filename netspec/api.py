"""The Python interface. The command line is a thin shell over it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx

from netspec.errors import InputError, Position
from netspec.graph.checks import checked_network
from netspec.spec.loading import Source, located_overrides, read_origin, resolve
from netspec.spec.model import BASE, Spec
from netspec.study.design import Design
from netspec.study.folder import RunFolder
from netspec.study.running import Output, retest_study, run_study
from netspec.study.study import Study
from netspec.training.engine import Engine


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
    seed: int = 0,
    seeds: int = 1,
    variant: str | Sequence[str] | None = None,
    set: Mapping[str, Any] | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    backend: str = "numpy",
    dtype: str = "float32",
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
    """
    for name, value, least in (("seed", seed, 0), ("seeds", seeds, 1), ("jobs", 1 if jobs is None else jobs, 1)):
        if not hasattr(value, "__index__") or not least <= value < 2**62:
            raise InputError(f"expected a whole number from {least}, not {value!r}.", Position(f"--{name}"))
    if scheduler and jobs:
        raise InputError(
            "the cluster decides how many networks train at once, so leave out --jobs.", Position("--scheduler")
        )
    origin = spec.origin if isinstance(spec, Spec) else read_origin(spec)
    origin = replace(origin, overrides=origin.overrides + located_overrides(set or {}))
    variants = (
        [name.strip() for name in variant.split(",")] if isinstance(variant, str) else variant or [origin.variant]
    )
    all_seeds = range(seed, seed + seeds)
    design = Design.of(origin, variants, vary or {}, Engine.chosen(backend, dtype), all_seeds)
    output = Output(None if out is None else Path(out), report, overwrite)
    return run_study(design, all_seeds, output, scheduler or jobs, progress)


def open_study(path: str | PathLike[str]) -> Study:
    """Open a run folder, with all the networks that are finished in it."""
    return Study(RunFolder(Path(path)))


def retest(
    path: str | PathLike[str],
    spec: Source | None = None,
    *,
    out: str | PathLike[str] | None = None,
    backend: str | None = None,
    report: bool = True,
    overwrite: bool = False,
) -> Study:
    """Run the tests and claims of `spec` on the networks saved in a run folder, without training.

    `spec` may be a whole spec, or just `tests` with any `data`, `codes` and `claims` that they need. The results go
    to a run folder of their own: `out`, or by default one under tests/ in the saved folder. The `backend` is by
    default the one that trained them.
    """
    output = Output(None if out is None else Path(out), report, overwrite)
    return retest_study(RunFolder(Path(path)), spec, backend, output)
