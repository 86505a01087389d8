"""The conditions of a study, checked and written out as the files that describe it."""

import hashlib
import itertools
import json
import math
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from netspec.analysis.series import RESERVED
from netspec.data.store import Store
from netspec.errors import Fault, InputError, Position, listing
from netspec.files import read_bytes
from netspec.graph.resolved import resolved_document
from netspec.limits import NETWORKS
from netspec.spec.loading import PROVENANCE, located_overrides, resolve
from netspec.spec.model import BASE, Origin, Spec
from netspec.spec.tree import Node, place
from netspec.spec.variants import declared_variants, variant_names
from netspec.spec.writing import as_yaml, differences, written
from netspec.study.folder import FORMAT, SPEC_FILE, Condition, Manifest
from netspec.training.claim_checks import check_claims, published_values
from netspec.training.engine import Engine
from netspec.training.fingerprint import fingerprint
from netspec.training.plan import Plan
from netspec.training.weights import entering_stage, given_weights, initial_connections
from netspec.version import __version__

_RECORDED_PACKAGES = ("numpy", "scipy", "numba", "llvmlite")


def checked_plan(spec: Spec, seed: int, store: Store | None = None) -> Plan:
    plan = Plan(spec, seed, store)
    given_weights(plan.network)
    document = spec.origin.document
    # A run folder's spec has only the variants that were run, and its claims may name others.
    check_claims(plan, None if PROVENANCE in document else [BASE, *declared_variants(document)])
    return plan


def versions(engine: Engine) -> dict[str, str]:
    packages = {name: metadata.version(name) for name in _RECORDED_PACKAGES}
    if engine.traits.is_gpu:  # CuPy's packages are named after the CUDA that they are for
        packages |= {name: metadata.version(name) for name in metadata.packages_distributions().get("cupy", ())}
    return {"netspec": __version__, "python": platform.python_version(), **packages}


@dataclass
class Design:
    """Making one finds every fault in every condition, before anything is trained or written."""

    engine: Engine
    seed: int
    conditions: list[Condition] = field(default_factory=list)
    documents: list[dict[str, Any]] = field(default_factory=list)
    inputs: dict[Path, str] = field(default_factory=dict)  # each data file, with its name in the run folder
    contents: dict[str, bytes] = field(default_factory=dict)  # by that name
    store: Store = field(default_factory=Store)
    labels: dict[str, None] = field(default_factory=dict)
    warnings: dict[Fault, None] = field(default_factory=dict)

    @staticmethod
    def of(
        origin: Origin, variants: Sequence[str], vary: Mapping[str, Sequence[Any]], engine: Engine, seeds: range
    ) -> "Design":
        design, names = Design(engine, seeds[0]), variant_names(origin.document, variants)
        for path, values in vary.items():
            texts = [_as_text(located_overrides({path: value})[0][1]) for value in values]
            if not texts or len(set(texts)) < len(texts):
                raise InputError(f'vary "{path}" over values that differ from each other.', place(path))
        count = len(names) * math.prod(map(len, vary.values()))
        NETWORKS.check(count * len(seeds), "the study", None)
        for variant in names:
            for number, values in enumerate(itertools.product(*vary.values()), 1):
                varied = located_overrides(dict(zip(vary, values, strict=True)))
                name = f"{variant}+setting_{number}" if vary else variant
                spec = resolve(Origin(origin.document, variant, origin.overrides + varied))
                design.add(
                    name, variant, {str(path): _as_text(value) for path, value in varied}, spec, may_share=count > 1
                )
        return design

    def add(self, name: str, variant: str, varied: dict[str, str], spec: Spec, may_share: bool = False) -> None:
        plan = checked_plan(spec, self.seed, self.store)
        self.warnings |= dict.fromkeys(plan.warnings())
        for test in plan.tests:
            self.labels |= dict.fromkeys(
                label for labels, _ in test.labels.values() for label in labels if label != "item"
            )
            self.labels |= dict.fromkeys(["severity"] if test.test.lesion else [])
        if clash := varied.keys() & {*self.labels, *RESERVED}:
            raise InputError(
                f"{listing(clash)} cannot be varied, as a column of the results has that name.", Position("--vary")
            )
        self.documents.append(document := resolved_document(spec, plan.network, self._copy))
        for test in plan.tests:  # the one default that depends on the data
            measures = document["tests"][test.name]["measures"]
            measures |= {key: written(instrument.measure) for key, instrument in test.instruments.items()}
        self.conditions.append(
            Condition(
                name=str(name),
                variant=str(variant),
                varied=varied,
                stages=list(plan.stages),
                updates=sum(stage.order.updates for stage in plan.stages.values()),
                family=self._first_stage(plan) if may_share else "",
                published={
                    str(key): published_values(key, claim, plan.materials) for key, claim in spec.claims.items()
                },
            )
        )

    def _first_stage(self, plan: Plan) -> str:
        if (stage := next(iter(plan.stages.values()), None)) is None:
            return ""
        connections = initial_connections(plan.network, plan.seed, self.engine.dtype)
        connections = entering_stage(plan.network, connections, stage.name, stage.stage, plan.seed)
        return fingerprint(plan, stage, connections)[:16]

    def _copy(self, path: Path) -> str:
        if path not in self.inputs:
            content, name = read_bytes(path, None), f"data/{path.name}"
            if any(name.lower() == taken.lower() for taken in self.contents):
                name = f"data/{len(self.contents)}-{path.name}"
            self.inputs[path], self.contents[name] = name, content
        return self.inputs[path]

    def described(self) -> tuple[Manifest, dict[str, bytes]]:
        """Return the study's manifest, and its files by name: spec.yaml and the data that it reads."""
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in self.contents.items()}
        engine = {"backend": self.engine.backend, "dtype": self.engine.dtype}
        conditions = sorted(
            (c.name, c.varied, document) for c, document in zip(self.conditions, self.documents, strict=True)
        )
        identity = hashlib.sha256(json.dumps([conditions, sorted(hashes.items()), engine]).encode()).hexdigest()
        software = versions(self.engine)
        spec = as_yaml(self._document() | {PROVENANCE: engine | {"versions": software, "sha256": hashes}}).encode()
        manifest = Manifest(
            format=FORMAT,
            name=str(self.documents[0]["name"]),
            identity=identity,
            versions=software,
            sha256=hashes | {SPEC_FILE: hashlib.sha256(spec).hexdigest()},
            labels=list(self.labels),
            conditions=self.conditions,
            **engine,
        )
        return manifest, {SPEC_FILE: spec, **self.contents}

    def _document(self) -> dict[str, Any]:
        """Return the base (or else the first) condition, with each of the others as a variant of it."""
        documents = {
            condition.name: document for condition, document in zip(self.conditions, self.documents, strict=True)
        }
        first = documents.get(BASE, self.documents[0])
        variants = {name: differences(first, document) for name, document in documents.items() if name != BASE}
        return first | ({"variants": variants} if variants else {})


def _as_text(value: Node) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_as_text(inner)}" for key, inner in value.items()) + "}"
    return f"[{', '.join(map(_as_text, value))}]" if isinstance(value, list) else str(value)
