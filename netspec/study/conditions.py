"""Which conditions a study has: each variant at each setting of what is varied. No two may be the same in disguise."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from netspec.errors import Fault, InputError, Position, Remarks, unknown
from netspec.limits import NETWORKS
from netspec.spec.loading import located_overrides
from netspec.spec.model import BASE, Origin
from netspec.spec.tree import Node, place
from netspec.spec.variants import ALL, declared_variants, variant_names
from netspec.study.provenance import Labelled


@dataclass(frozen=True)
class Request:
    """What a user asked to run. No `variants` means the default: base, or all that a run folder's spec records."""

    origin: Origin
    variants: Sequence[str]
    vary: Mapping[str, Sequence[Any]]
    recorded: Sequence[Labelled] = ()

    def conditions(self, seeds: int) -> Iterator[tuple[Labelled, Origin]]:
        """Yield each condition's labels, and what to resolve for it."""
        settings, starts = self._settings(), self._starting_points()
        paths = list(settings)
        if starts and all(start.varied.keys() >= settings.keys() for start in starts):
            # A folder's spec has each setting worked in already, perhaps through defaults that are gone by now.
            chosen = [s for s in starts if all(s.varied[path] in settings[path] for path in paths)]
            if all({start.varied[path] for start in chosen} == settings[path].keys() for path in paths):
                NETWORKS.check(len(chosen) * seeds, "the study", None)
                yield from ((start, replace(self.origin, variant=start.name)) for start in chosen)
                return
        kept = {
            (start.variant, *(item for item in start.varied.items() if item[0] not in settings)): start
            for start in starts
        }
        NETWORKS.check(len(kept) * math.prod(map(len, settings.values())) * seeds, "the study", None)
        numbers: Counter[str] = Counter()
        for start in kept.values():
            for texts in itertools.product(*settings.values()):
                numbers[start.variant] += 1
                varied = start.varied | dict(zip(paths, texts, strict=True))
                overrides = tuple(settings[path][text] for path, text in zip(paths, texts, strict=True))
                yield (
                    Labelled(f"{start.variant}+setting_{numbers[start.variant]}", start.variant, varied),
                    Origin(self.origin.document, start.name, self.origin.overrides + overrides),
                )

    def _settings(self) -> dict[str, dict[str, tuple[str, Node]]]:
        """Return the override that gives each value of each varied path, by the value's text."""
        settings = {}
        for path, values in self.vary.items():
            overrides = [located_overrides({path: value})[0] for value in values]
            settings[str(path)] = {node_as_text(override[1]): override for override in overrides}
            if not overrides or len(settings[path]) < len(overrides):
                raise InputError(f'vary "{path}" over values that differ from each other.', place(path))
        return settings

    def _starting_points(self) -> list[Labelled]:
        document = self.origin.document
        if not self.recorded:
            return [Labelled(name, name, {}) for name in variant_names(document, self.variants or [BASE])]
        # In a folder's spec the top level is the first condition, which is `base` only if that was run.
        added = [Labelled(str(name), str(name), {}) for name in declared_variants(document)]
        added = [one for one in added if one.name not in {known.name for known in self.recorded}]
        found: dict[str, Labelled] = {}
        for asked in self.variants or [one.name for one in self.recorded]:
            matches = [one for one in self.recorded if asked in (ALL, one.variant, one.name)]
            matches += [one for one in added if asked in (ALL, one.name)]
            if not matches:
                known = dict.fromkeys(one.variant for one in (*self.recorded, *added))
                raise InputError(unknown("variant in this study", asked, known), Position("--variant"))
            found |= {one.name: one for one in matches}
        paths = next(iter(found.values())).varied.keys()
        if any(one.varied.keys() != paths for one in found.values()):
            raise InputError("run a new variant on its own, as the recorded ones were varied.", Position("--variant"))
        return list(found.values())


def node_as_text(value: Node) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {node_as_text(inner)}" for key, inner in value.items()) + "}"
    return f"[{', '.join(map(node_as_text, value))}]" if isinstance(value, list) else str(value)


def check_distinct(conditions: Sequence[Labelled], documents: Sequence[dict[str, Any]], remarks: Remarks) -> None:
    """Object to a sweep that changes nothing. Warn of two conditions that are the same model, which may be meant."""
    for path in conditions[0].varied:
        sweeps: dict[object, list[str]] = {}
        for one, document in zip(conditions, documents, strict=True):
            others = tuple(item for item in one.varied.items() if item[0] != path)
            sweeps.setdefault((one.variant, others), []).append(json.dumps(document))
        if all(len(set(sweep)) == 1 < len(sweep) for sweep in sweeps.values()):
            message = f'every value of "{path}" gives the same model. Does the spec, or a later option, override it?'
            remarks.object_to(Fault(message, Position("--vary")))
            return
    first: dict[str, Labelled] = {}
    for one, document in zip(conditions, documents, strict=True):
        model = {key: section for key, section in document.items() if key not in ("claims", "description", "name")}
        of_claims = [item for item in one.varied.items() if item[0].startswith("claims")]
        if (twin := first.setdefault(json.dumps([model, of_claims]), one)) is not one:
            remarks.warn(Fault(f"{_title(twin)} and {_title(one)} are the same model, under two labels."))


def _title(condition: Labelled) -> str:
    return '"' + ", ".join([condition.variant, *(f"{path}={value}" for path, value in condition.varied.items())]) + '"'
