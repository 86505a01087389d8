"""Changing a spec by dotted path, as variants and `--set` do."""

from collections.abc import Iterator

from netspec.errors import InputError, unknown
from netspec.spec.merging import COMPUTED_LAYER_FIELDS, computed_layers, means_removal
from netspec.spec.network import Projection
from netspec.spec.procedure import Damage
from netspec.spec.shorthands import expand, tidy_arrow
from netspec.spec.tree import Map, Node, Text, clone, place

# Keys under these may hold a dot, and have no keys under them: columns, variables and projections.
_FLAT_MAPPINGS = ("where", "each", "compute", "noise", "penalties")
_DEFAULTS = {"layers": "layer", "projections": "projection", "stages": "stage", "tests": "test"}


def set_value(document: Map, path: str, value: Node) -> None:
    for parent, key in _matches(document, path, must_exist=False):
        section = next((name for name, entries in document.entries() if entries is parent), "")
        if means_removal(section, key, value, exists=key in parent):
            del parent[key]
        else:
            parent[Text(key, place(path))] = clone(value)
    expand(document)


def drop_value(document: Map, path: str) -> None:
    for parent, key in _matches(document, path, must_exist=True):
        del parent[key]


def _matches(document: Map, path: str, must_exist: bool) -> list[tuple[Map, str]]:
    keys = [key.strip() for key in path.split(".")]
    if keys[0] in ("variants", "extends", "materials"):
        raise InputError(f'"{keys[0]}" cannot be changed by path: it has been applied by then.', place(path))
    search = _PathSearch(document, path, must_exist)
    matches = list(search.follow(document, keys, ()))
    if not matches:
        raise InputError(f'"{path}" matches nothing in the spec.', place(path))
    return matches


class _PathSearch:
    def __init__(self, document: Map, path: str, must_exist: bool) -> None:
        self.document = document
        self.path = path
        self.must_exist = must_exist
        self.past_wildcard = False

    def follow(self, parent: Map, keys: list[str], walked: tuple[str, ...]) -> Iterator[tuple[Map, str]]:
        if len(walked) >= 3 and walked[-1] in _FLAT_MAPPINGS:
            keys = [".".join(keys)]
        key, *rest = keys = self._with_dotted_key(parent, keys, walked)
        if key == "*":
            self.past_wildcard = True
            for name in self._wildcard_keys(parent, walked, rest):
                yield from self.follow(parent, [name, *rest], walked)
        elif not rest and (key in parent or not self.must_exist):
            yield parent, key
        elif rest and isinstance(inner := parent.get(key), Map):
            yield from self.follow(inner, rest, (*walked, key))
        elif not self.past_wildcard:
            raise InputError(f'"{self.path}": {self._dead_end(parent, keys, walked)}', place(self.path))

    def _with_dotted_key(self, parent: Map, keys: list[str], walked: tuple[str, ...]) -> list[str]:
        """Join the first parts of a path into the longest key that exists, as a projection's name may hold dots."""
        joined = [str(tidy_arrow(".".join(keys[: count + 1]))) for count in range(len(keys))]
        existing = [count for count, key in enumerate(joined) if key in parent]
        arrows = [count for count, key in enumerate(joined) if " -> " in key]
        count = max(existing, default=0)
        if arrows and not existing and walked[-1:] in (("projections",), ("lesion",)):  # it names a new projection
            ends_on_net = len(arrows) == 2 and keys[-1] not in (*Projection.keys(Map()), *Damage.keys(Map()))
            count = arrows[-1] if ends_on_net else arrows[0]
        return [joined[count], *keys[count + 1 :]]

    def _wildcard_keys(self, parent: Map, walked: tuple[str, ...], rest: list[str]) -> list[str]:
        if walked == ("projections",):
            return [name for name in parent if parent.section(name).get("kind") != "copy"]
        if walked == ("layers",) and rest and rest[0] in COMPUTED_LAYER_FIELDS:
            return [name for name in parent if name in computed_layers(self.document)]
        return list(parent)

    def _dead_end(self, parent: Map, keys: list[str], walked: tuple[str, ...]) -> str:
        key, here = keys[0], ".".join((*walked, keys[0]))
        if key in parent:
            return f'"{here}" is not a mapping. Set it whole.'
        kind = _DEFAULTS.get(walked[0], "") if len(walked) == 2 else ""
        if key in self.document.section("defaults").section(kind):
            return f'"{here}" comes from the defaults. Change "{".".join(("defaults", kind, *keys))}", or set it whole.'
        hint = "" if self.must_exist else f' Only the last key of a path can be new: to add "{key}", set it whole.'
        return unknown(f'key under "{".".join(walked)}"' if walked else "top-level key", key, parent) + hint
