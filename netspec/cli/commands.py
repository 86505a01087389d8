"""What each command does. A docstring here is the command's line in `netspec --help`."""

import sys
import textwrap
from argparse import Namespace
from collections.abc import Sequence

from netspec import api
from netspec.errors import Fault, InputError, Position, raise_faults, shown
from netspec.report.phrases import plural
from netspec.report.text import aligned
from netspec.spec.loading import bundled_specs, read_origin, resolve, resolve_variants
from netspec.spec.model import BASE, Origin
from netspec.spec.tree import List, Node, Text, parse
from netspec.spec.variants import ALL, variant_names
from netspec.study.design import checked_plan
from netspec.training.engine import Engine
from netspec.training.gradcheck import TOLERANCE, compare_gradients, departures


def _assignments(option: str, texts: Sequence[str], template: str = "{}") -> dict[str, Node]:
    """Read PATH=VALUE options. Each value is YAML, and the option itself is its position."""
    assignments: dict[str, Node] = {}
    for text in texts:
        (path, equals, value), source = text.partition("="), f"{option} {text}"
        if not equals or not path.strip():
            raise InputError(f"write this as PATH={'A,B' if option == '--vary' else 'VALUE'}.", Position(source))
        if path.strip() in assignments:
            raise InputError(f'"{path.strip()}" is given twice.', Position(source))
        assignments[Text(path.strip(), Position(source))] = parse(template.format(value), source, numbered=False)
    return assignments


def _variants(options: Namespace, default: str) -> list[str]:
    return [name.strip() for names in options.variant or [default] for name in names.split(",")]


def _origin(options: Namespace) -> Origin:
    return read_origin(options.spec, overrides=_assignments("--set", options.set))


def run(options: Namespace) -> None:
    """Train and test networks, and judge the spec's claims."""
    varied = _assignments("--vary", options.vary, "[{}]")
    study = api.run(
        options.spec,
        out=options.out,
        seed=options.seed,
        seeds=options.seeds,
        variant=_variants(options, BASE),
        set=_assignments("--set", options.set),
        vary={path: values for path, values in varied.items() if isinstance(values, List)},
        backend=options.backend,
        dtype=options.dtype,
        jobs=options.jobs,
        scheduler=options.scheduler,
        report=not options.no_report,
        overwrite=options.overwrite,
    )
    print(f"{study}\n\nResults are in {shown(study.path)}" + ("" if options.no_report else "; open report.html there."))


def check(options: Namespace) -> None:
    """Look for faults in a spec, its data and all its variants, without training."""
    origin = _origin(options)
    names = variant_names(origin.document, _variants(options, ALL))
    faults: dict[Fault, list[str]] = {}
    warnings: dict[Fault, list[str]] = {}
    for name in names:
        try:
            found, into = (
                list(checked_plan(resolve(Origin(origin.document, name, origin.overrides)), options.seed).warnings()),
                warnings,
            )
        except InputError as error:
            found, into = error.faults, faults
        for fault in found:
            into.setdefault(fault, []).append(name)

    def naming_variant(found: dict[Fault, list[str]]) -> list[Fault]:
        return [
            Fault(f.message + f" (in variant {where[0]})" * (BASE not in where), f.at) for f, where in found.items()
        ]

    for warning in naming_variant(warnings):
        print(Fault(f"warning: {warning.message}", warning.at), file=sys.stderr)
    raise_faults(naming_variant(faults))
    print(
        f"{options.spec}: no faults"
        + f" in {len(names)} variants" * (len(names) > 1)
        + f", {plural(len(warnings), 'warning')}" * bool(warnings)
    )


def gradcheck(options: Namespace) -> int:
    """Compare each stage's gradients with finite differences, in float64."""
    all_agree = True
    for spec in resolve_variants(_origin(options), _variants(options, BASE)):
        comparisons = list(compare_gradients(checked_plan(spec, options.seed), Engine()))
        all_agree &= all(comparison.agrees for comparison in comparisons)
        if not spec.stages:
            raise InputError("this spec has no stage, so there is no gradient to check.", spec.place())
        for name, stage in spec.stages.items():
            print(f"{spec.name}, {spec.variant}, stage {name}: relative error (at most {TOLERANCE:g} agrees)")
            rows = [
                [c.projection, f"{c.error:.1e}", "agrees" if c.agrees else "DIFFERS"]
                for c in comparisons
                if c.stage == name
            ]
            print(*aligned(rows), sep="\n")
            if settings := departures(spec, stage):
                print(f"  Checked without {' and '.join(settings)}, by which training departs from it on purpose.")
    return 0 if all_agree else 1


def list_bundled(_: Namespace) -> None:
    """List the specs that come with netspec."""
    for name, path in bundled_specs().items():
        origin = read_origin(path)
        variants = ", ".join(origin.document.section("variants"))
        lines = [
            *textwrap.wrap(str(origin.document.get("description", "")), 100),
            *textwrap.wrap(variants and f"Variants: {variants}", 100),
        ]
        print(name, *(f"    {line}" for line in [*lines, str(path)]), sep="\n")
