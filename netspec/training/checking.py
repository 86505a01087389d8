"""A spec's plan, with everything checked that can be before training."""

from dataclasses import replace

from netspec.data.cache import Cache
from netspec.data.lens_patterns import LensTimes
from netspec.data.materials import Materials
from netspec.errors import Position, raise_faults
from netspec.spec.loading import resolve
from netspec.spec.migration import PROVENANCE
from netspec.spec.model import BASE, Spec
from netspec.spec.procedure import Presentation
from netspec.spec.tree import Node, Text, from_python
from netspec.spec.variants import declared_variants
from netspec.training.claim_checks import check_claims
from netspec.training.fit_checks import check_fits
from netspec.training.plan import Plan
from netspec.training.review import review


def checked_plan(spec: Spec, seed: int, cache: Cache | None = None) -> Plan:
    plan = reviewed_plan(spec, seed, cache)
    raise_faults(plan.remarks.objections)
    return plan


def reviewed_plan(spec: Spec, seed: int, cache: Cache | None = None) -> Plan:
    """Return a plan whose `remarks` are complete. It raises only what would stop the work itself."""
    cache = cache or Cache()
    plan = Plan(_with_times_from_files(spec, Materials(spec, seed, cache)), seed, cache)
    document = spec.origin.document
    # A run folder's spec has only the variants that were run, and its claims may name others.
    check_claims(plan, None if PROVENANCE in document else [BASE, *declared_variants(document)])
    check_fits(plan)
    review(plan)
    return plan


def _with_times_from_files(spec: Spec, materials: Materials) -> Spec:
    """Where a Lens file gives times and the spec does not, events last as long as the file says."""
    timed: list[tuple[str, Presentation]] = [(f"stages.{name}", stage) for name, stage in spec.stages.items()]
    for name, test in spec.tests.items():
        followed = [spec.stages[stage] for stage in spec.occasions(test) if stage in spec.stages]
        if not any(stage.gives("ticks") for stage in followed):
            timed.append((f"tests.{name}", test))
    overrides: list[tuple[str, Node]] = []
    for path, presentation in timed:
        table, at = materials.table(presentation.data), presentation.place("data") or Position("the spec")
        for key in ("ticks", "grace"):
            takes_ticks = key == "ticks" or not isinstance(presentation.source.get("ticks"), Text)
            if takes_ticks and not presentation.gives(key) and LensTimes.in_table(table, key):
                overrides.append((Text(f"{path}.{key}", at), from_python({"column": key}, at)))
    return resolve(replace(spec.origin, overrides=(*spec.origin.overrides, *overrides))) if overrides else spec
