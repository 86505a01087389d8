"""A spec's variants: which there are, how they combine, and what each changes."""

import itertools
from collections.abc import Iterable, Sequence

from netspec.errors import InputError, Position, listing, unknown
from netspec.spec.edits import drop_value, set_value
from netspec.spec.fields import described
from netspec.spec.model import BASE, Variant
from netspec.spec.tree import Map, is_null, place
from netspec.spec.validation import validate

ALL = "all"
_OPTION = Position("--variant")


def declared_variants(document: Map) -> dict[str, Variant]:
    section = document.get("variants")
    if not isinstance(section, Map) and not is_null(section):
        raise InputError(f"variants: expected a mapping, not {described(section)}.", place(section))
    variants = {}
    for name, node in document.section("variants").items():
        # A run folder's spec declares the combinations it ran, such as a+b, as variants of their own.
        if name in (BASE, ALL) or not all(part.isidentifier() for part in name.split("+")):
            raise InputError(
                f'"{name}" cannot name a variant: use letters, digits and "_", not base or all.', place(name)
            )
        variants[name] = validate(Variant, node, ("variants", name))
    for name in variants:
        _lineage(name, variants)
    return variants


def variant_names(document: Map, requested: Sequence[str]) -> list[str]:
    """Return the requested names, with `all` replaced by every combination of one level from each factor."""
    factors: dict[str, list[str]] = {}
    variants = declared_variants(document)
    for name, variant in variants.items():
        factors.setdefault(variant.factor, [""]).append(str(name))
    combinations = (list(filter(None, levels)) for levels in itertools.product(*factors.values()))
    crossed = (
        ["+".join(names) or BASE for names in combinations if not _rivals(names, variants)] if ALL in requested else []
    )
    return list(dict.fromkeys(name for asked in requested for name in (crossed if asked == ALL else [asked])))


def apply_variant(document: Map, combination: str) -> None:
    """Apply a variant, or several joined by "+", in place, and remove the section that declares them."""
    variants = declared_variants(document)
    document.pop("variants", None)
    names = [combination] if combination in variants else [name for name in combination.split("+") if name != BASE]
    for name in names:
        if name not in variants:
            raise InputError(unknown("variant", name, [BASE, *variants]), _OPTION)
    if rivals := _rivals(names, variants):
        raise InputError(
            f'{listing(rivals)} cannot be combined, as they are levels of one factor, "{variants[rivals[0]].factor}". '
            "Give one of them a `factor` of its own, or separate them with a comma to run each.",
            _OPTION,
        )
    for name in dict.fromkeys(ancestor for named in names for ancestor in _lineage(named, variants)):
        for path in variants[name].drop:
            drop_value(document, path)
        for path, value in variants[name].set.items():
            set_value(document, path, value)


def _rivals(names: Iterable[str], variants: dict[str, Variant]) -> tuple[str, ...]:
    """Return two variants of one factor that a combination would apply together, counting those that it extends."""
    for first, second in itertools.combinations(names, 2):
        one, other = _lineage(first, variants), _lineage(second, variants)
        pairs = [
            (first, second),
            *itertools.product((n for n in one if n not in other), (n for n in other if n not in one)),
        ]
        for pair in pairs:
            if variants[pair[0]].factor == variants[pair[1]].factor:
                return pair
    return ()


def _lineage(name: str, variants: dict[str, Variant]) -> list[str]:
    """Return the variants to apply for this one, the most basic first."""
    lineage = [name]
    while (parent := variants[lineage[0]].extends) not in (None, BASE):
        assert parent is not None
        if parent not in variants:
            raise InputError(unknown("variant", parent, variants), place(parent))
        if parent in lineage:
            raise InputError(f"variants extend each other in a loop: {listing(lineage)}.", place(parent))
        lineage.insert(0, parent)
    return lineage
