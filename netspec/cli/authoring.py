"""The commands that help to write a spec. A docstring here is the command's line in `netspec --help`."""

import csv
import sys
import textwrap
from argparse import Namespace
from pathlib import Path

from netspec.authoring.convert import convert as convert_script
from netspec.authoring.new import from_template, schema_text
from netspec.authoring.show import shown_equations, shown_spec
from netspec.cli.options import origin_of, variants_of
from netspec.data.cache import Cache
from netspec.errors import Fault, InputError, Position, raise_faults
from netspec.files import user_path, users_file
from netspec.report.text import aligned
from netspec.search.settings import check_ranges
from netspec.spec.loading import bundled_specs, gallery_specs, read_origin, resolve, resolve_variants
from netspec.spec.model import BASE, Origin
from netspec.spec.search import SEARCH, search_in
from netspec.spec.variants import ALL, declared_variants, variant_names
from netspec.training.checking import checked_plan, reviewed_plan
from netspec.training.engine import Engine
from netspec.training.gradcheck import TOLERANCE, compare_gradients, departures
from netspec.training.review import folder_clashes
from netspec.words import plural


def check(options: Namespace) -> None:
    """Look for faults in a spec, its data and all its variants, without training."""
    origin = origin_of(options)
    names = variant_names(origin.document, variants_of(options, ALL))
    raise_faults(folder_clashes("variant", [BASE, *declared_variants(origin.document)]))
    if SEARCH in origin.document:
        check_ranges(origin, search_in(origin.document))
    faults: dict[Fault, list[str]] = {}
    warnings: dict[Fault, list[str]] = {}
    cache = Cache()
    for name in names:
        try:
            plan = reviewed_plan(resolve(Origin(origin.document, name, origin.overrides)), options.seed, cache)
            plan.materials.make_all()
            raise_faults(plan.remarks.objections)
            found, into = plan.remarks.warnings, warnings
        except InputError as error:
            found, into = error.faults, faults
        for fault in found:
            into.setdefault(fault, []).append(name)

    def naming_variant(found: dict[Fault, list[str]]) -> list[Fault]:
        return [
            f if BASE in where else Fault(f"{f.message} (in variant {where[0]})", f.at) for f, where in found.items()
        ]

    for warning in naming_variant(warnings):
        print(Fault(f"warning: {warning.message}", warning.at), file=sys.stderr)
    raise_faults(naming_variant(faults))
    print(
        f"{options.spec}: no faults"
        + (f" in {len(names)} variants" if len(names) > 1 else "")
        + (f", {plural(len(warnings), 'warning')}" if warnings else "")
    )


def gradcheck(options: Namespace) -> int:
    """Compare each stage's gradients with finite differences, in float64."""
    all_agree, engine = True, Engine.chosen(options.backend or "numpy", "float64")
    for spec in resolve_variants(origin_of(options), variants_of(options, BASE)):
        with engine.in_use():
            comparisons = list(compare_gradients(checked_plan(spec, options.seed), engine))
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
            print(*aligned(rows or [["Nothing here learns by a gradient."]]), sep="\n")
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
    print("Miniatures to start from:", *textwrap.wrap(", ".join(gallery_specs()), 100), sep="\n    ")


def show(options: Namespace) -> None:
    """Print a spec's layers, projections, stages and tables, and draw its architecture."""
    plans = [
        checked_plan(spec, options.seed) for spec in resolve_variants(origin_of(options), variants_of(options, BASE))
    ]
    kind = Path(options.out or "").suffix.lower().lstrip(".")
    if options.out and (kind not in ("svg", "png", "pdf") or len(plans) > 1):
        raise InputError("this draws one variant, to a file that ends in .svg, .png or .pdf.", Position("--out"))
    print(*map(shown_equations if options.equations else shown_spec, plans), sep="\n\n")
    if options.out:
        from netspec.report.architecture import architecture_drawing
        from netspec.report.style import house_style, saved

        with house_style(), users_file(options.out, may_replace=True) as partial:
            partial.write_bytes(saved(architecture_drawing(plans[0].spec, plans[0].network).figure, (kind,))[kind])
        print(f"\nWrote {options.out}")


def new(options: Namespace) -> None:
    """Start a spec from a commented template."""
    path = Path(options.path if options.path.endswith((".yaml", ".yml")) else f"{options.path}.yaml")
    from_template(path, options.template)
    print(f"Wrote {path}. Edit it, then: netspec run {path}")


def schema(_: Namespace) -> None:
    """Print a JSON Schema of the spec format, for completion in editors."""
    print(schema_text(), end="")


def convert(options: Namespace) -> None:
    """Turn a Mesh script into a spec."""
    out = Path(options.out or Path(options.script).stem + ".yaml")
    for note in convert_script(Path(options.script), out):
        print(Fault(f"warning: {note.message}", note.at), file=sys.stderr)
    print(f"Wrote {out}")


def coals(options: Namespace) -> None:
    """Make COALS word vectors from plain text."""
    from netspec.data.coals import coals as vectors_from

    given = map(user_path, options.corpus)
    corpus = [
        file
        for path in given
        for file in (sorted(filter(Path.is_file, path.rglob("[!.]*"))) if path.is_dir() else [path])
    ]
    if not corpus:
        raise InputError("there is no file in this folder.", Position(options.corpus[0]))
    with users_file(options.out) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        words, vectors = vectors_from(corpus, options.words, options.columns, options.size, binary=not options.real)
        csv.writer(file, lineterminator="\n").writerows(
            [word, *vector] for word, vector in zip(words, vectors.tolist(), strict=True)
        )
    print(f"Wrote {len(words):,} words of {options.size} units to {options.out}")
