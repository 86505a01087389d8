"""From a file to a validated spec, in the documented order: extends, shorthands, variants, overrides, defaults."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from netspec.errors import InputError, Position, raise_faults, shown, unknown
from netspec.files import read_text, user_path
from netspec.limits import SPEC_DEPTH
from netspec.spec.edits import set_value
from netspec.spec.fields import as_list, described
from netspec.spec.merging import apply_defaults, merge, remove_nulled
from netspec.spec.migration import PROVENANCE, migrate
from netspec.spec.model import BASE, Origin, Spec
from netspec.spec.references import dangling_references
from netspec.spec.search import SEARCH
from netspec.spec.shorthands import expand, tidy_projection_names
from netspec.spec.tree import Map, Node, Text, clone, composed_tree, from_python, parse, place
from netspec.spec.validation import validate
from netspec.spec.variants import apply_variant, variant_names
from netspec.words import composed

Source: TypeAlias = str | PathLike[str] | Mapping[str, Any]

_RESOLVED_KEYS = ("extends", "materials", "defaults", "variants", SEARCH, PROVENANCE)


def bundled_specs(pattern: str = "*.yaml") -> dict[str, Path]:
    """Return the specs that ship with netspec: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "bundled" if (package / "bundled").is_dir() else package.parent / "specs"
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in sorted(folder.glob(pattern))}


def gallery_specs() -> dict[str, Path]:
    return bundled_specs("gallery/*.yaml")


def read_origin(source: Source, variant: str = BASE, overrides: Mapping[str, Any] | None = None) -> Origin:
    if isinstance(source, Mapping):
        document = _extended(from_python(source, Position("the spec")), Path(), ())
    else:
        document = _read(_find(str(source), Path(), None), None, ())
    return Origin(document, variant, located_overrides(overrides or {}))


def located_overrides(overrides: Mapping[str, Any]) -> tuple[tuple[str, Node], ...]:
    places = {path: place(path) or Position(f"set {path}") for path in overrides}
    return tuple(
        (Text(composed(path), at), composed_tree(from_python(overrides[path], at))) for path, at in places.items()
    )


def resolve(origin: Origin) -> Spec:
    document = clone(origin.document)
    assert isinstance(document, Map)
    document.pop(PROVENANCE, None)
    document.pop(SEARCH, None)
    apply_variant(document, origin.variant)
    migrate(document, origin.document.section(PROVENANCE))
    for path, value in origin.overrides:
        set_value(document, path, value)
    apply_defaults(document)
    spec = validate(Spec, document)
    raise_faults(dangling_references(spec))
    spec._origin = origin
    return spec


def resolve_variants(origin: Origin, requested: Sequence[str]) -> list[Spec]:
    names = variant_names(origin.document, requested)
    return [resolve(Origin(origin.document, name, origin.overrides)) for name in names]


def _find(name: str, folder: Path, named_at: Position | None) -> Path:
    path = user_path(name, named_at, folder)
    if path.is_file():
        return path
    if name in (bundled := bundled_specs() | gallery_specs()):
        return bundled[name]
    if (path / "spec.yaml").is_file():
        return (path / "spec.yaml").resolve()
    nearby = [str(Path(name).with_name(other.name)) for other in path.parent.glob("*.y*ml")] if Path(name).name else []
    raise InputError(unknown("file or bundled spec", name, [*nearby, *bundled]), named_at)


def _read(path: Path, named_at: Position | None, extending: tuple[Path, ...]) -> Map:
    if path in extending:
        raise InputError(
            f'"{shown(path)}" extends itself or takes its own materials, directly or through other specs.', named_at
        )
    SPEC_DEPTH.check(len(extending), "the chain of `extends`", named_at)
    return _extended(parse(read_text(path, named_at), str(path)), path.parent, (*extending, path))


def _extended(document: Node, folder: Path, extending: tuple[Path, ...]) -> Map:
    if not isinstance(document, Map):
        raise InputError(
            f"a spec is a mapping that starts with `netspec: 1`, not {described(document)[:60]}.", document.at
        )
    if PROVENANCE not in document:  # a run folder's words stay as its networks met them
        document = composed_tree(document)
    known = [*Spec.keys(document), *_RESOLVED_KEYS]
    for key in document:
        if key not in known:
            raise InputError(unknown("top-level key", key, known), place(key))
    for other in as_list(document.pop("materials", None)):
        if not isinstance(other, Text):
            raise InputError(f"materials: expected the path of a spec, not {described(other)}.", other.at)
        _borrow(document, _read(_find(other.typed, folder, other.at), other.at, extending), other)
    parent = document.pop("extends", None)
    if parent is not None:
        if not isinstance(parent, Text):
            raise InputError(f"extends: expected the path of one spec, not {described(parent)}.", parent.at)
        tidy_projection_names(document)
        under = _read(_find(parent.typed, folder, parent.at), parent.at, extending)
        remove_nulled(under, document)
        document = merge(under, document)
        assert isinstance(document, Map)
    expand(document)
    return document


def _borrow(document: Map, other: Map, named: Text) -> None:
    """Put another spec's tables and codes before a document's own."""
    if not (other.section("data") or other.section("codes")):
        raise InputError(f'"{named}" has no tables or codes to take.', named.at)
    for section in ("data", "codes"):
        if not isinstance(own := document.get(section, Map()), Map):
            continue  # validation reports it
        for name in (name for name in own if name in other.section(section)):
            message = f'"{named}" has a "{name}" under `{section}` too, and materials that are shared stay as they are.'
            raise InputError(f"{message} Choose another name.", place(name))
        if other.section(section):
            document[Text(section, named.at)] = Map([*other.section(section).items(), *own.items()], named.at)
