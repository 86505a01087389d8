"""Faults in a spec's claims, found before any time is spent on training."""

from collections.abc import Sequence

import numpy as np

from netspec.analysis.observations import Source, check_conditions, check_variant, observe
from netspec.data.materials import Materials
from netspec.errors import InputError
from netspec.spec.claims import Claim
from netspec.spec.tree import place
from netspec.training.plan import Plan


def check_claims(plan: Plan, variants: Sequence[str] | None) -> None:
    for name, claim in plan.spec.claims.items():
        for written, (test, measure) in zip(claim.of, claim.measures, strict=True):
            if not _has_one_value_per_item(plan, test, measure):
                raise InputError(
                    f'claim "{name}" needs one value per item, and "{written}" gives several. Give that measure '
                    "`at: last`, `at: mean` or a window; for a whole layer, use `kind: mean`.",
                    place(written),
                )
        for variant in claim.where.get("variant", ()):
            check_variant(f'claim "{name}"', variant, variants, variant)
        if "variant" in claim.where and plan.spec.variant not in claim.where["variant"]:
            continue
        source = Source(plan.spec.variant, plan.stage_names, {key: plan.blank_series(*key) for key in claim.measures})
        check_conditions(name, claim, observe(name, claim, [source]), variants)
        published_values(name, claim, plan.materials)


def _has_one_value_per_item(plan: Plan, test: str, measure: str) -> bool:
    instruments = [run.instruments[measure] for run in plan.tests if run.name == test]
    is_wide = instruments[0].measure.kind == "activation" and plan.network.size(instruments[0].measure.layer) > 1
    return not is_wide and all(np.diff(instrument.windows.item).all() for instrument in instruments)


def published_values(name: str, claim: Claim, materials: Materials) -> dict[str, str]:
    """Return the published value of each condition, as written in its table."""
    if claim.published_column is None or claim.by is None:
        return {}
    table = materials.table(claim.published_column[0])
    levels, values = (
        table.column(key, claim.place("published")).texts() for key in (claim.by, claim.published_column[1])
    )
    published: dict[str, str] = {}
    for level, value in zip(levels, values, strict=True):
        if published.setdefault(level, value) != value:
            message = f'claim "{name}": table "{table.name}" has several values for "{level}". Narrow it with `where`.'
            raise InputError(message, claim.place("published"))
    return published
