"""The commands that make and read run folders. A docstring here is the command's line in `netspec --help`."""

from argparse import Namespace

from netspec import api
from netspec.cli.options import assignments, variants_of
from netspec.errors import InputError, Position, shown
from netspec.spec.model import BASE
from netspec.spec.tree import List, Text
from netspec.spec.variants import ALL
from netspec.study.folder import REPORT_FILE, RunFolder
from netspec.study.running import redraw
from netspec.study.study import Study


def run(options: Namespace) -> None:
    """Train and test networks, and judge the spec's claims."""
    varied = assignments("--vary", options.vary, "[{}]")
    study = api.run(
        options.spec,
        out=options.out,
        seed=options.seed,
        seeds=options.seeds,
        variant=variants_of(options),
        set=assignments("--set", options.set),
        vary={path: values for path, values in varied.items() if isinstance(values, List)},
        backend=options.backend,
        dtype=options.dtype,
        jobs=options.jobs,
        scheduler=options.scheduler,
        report=not options.no_report,
        overwrite=options.overwrite,
    )
    _print(study, options)


def test(options: Namespace) -> None:
    """Run new tests or fits on a run folder's saved networks, without training."""
    study = api.retest(
        options.folder,
        options.spec,
        out=options.out,
        backend=options.backend,
        report=not options.no_report,
        overwrite=options.overwrite,
    )
    _print(study, options)


def search(options: Namespace) -> None:
    """Search for settings on some seeds, and confirm the best on others."""
    if len(variants := variants_of(options, BASE)) > 1 or variants == [ALL]:
        raise InputError("a search is of one variant.", Position("--variant"))
    lists = assignments("--range", options.range, "[{}]")
    ranges = {
        path: values[0] if isinstance(values, List) and len(values) == 1 else values for path, values in lists.items()
    }
    given = {
        "ranges": ranges or None,
        "claims": options.claims and options.claims.split(","),
        "first_seed": options.seed,
    }
    given |= {key: getattr(options, key) for key in ("maximise", "minimise", "settings", "seeds", "confirm")}
    places = {key: Position({"ranges": "--range", "first_seed": "--seed"}.get(key, f"--{key}")) for key in given}
    result = api.run_search(
        options.spec,
        {Text(key, places[key]): value for key, value in given.items() if value is not None},
        out=options.out,
        variant=variants[0],
        set=assignments("--set", options.set),
        backend=options.backend,
        dtype=options.dtype,
        jobs=options.jobs,
        scheduler=options.scheduler,
        report=not options.no_report,
    )
    print(f"{result}\n\nResults are in {shown(result.path)}")


def report(options: Namespace) -> None:
    """Write a run folder's tables, figures and report.html again."""
    folder = RunFolder(options.folder)
    redraw(folder)
    print(f"Wrote {shown(folder.path / REPORT_FILE)}")


def _print(study: Study, options: Namespace) -> None:
    print(f"{study}\n\nResults are in {shown(study.path)}" + ("" if options.no_report else "; open report.html there."))
