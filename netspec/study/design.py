"""The conditions of a study, checked and written out as the files that describe it."""

import json
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from netspec.analysis.series import RESERVED
from netspec.data.cache import Cache
from netspec.errors import Fault, InputError, Position, Remarks, listing, raise_faults
from netspec.files import read_bytes, without_home
from netspec.graph.resolved import resolved_document
from netspec.spec.loading import resolve
from netspec.spec.migration import PROVENANCE
from netspec.spec.model import BASE, Origin, Spec
from netspec.spec.tree import Map, Node, clone, is_null, place, places_in
from netspec.spec.variants import apply_variant
from netspec.spec.writing import as_yaml, differences, written
from netspec.study.checksums import digest_of
from netspec.study.conditions import Request, check_distinct, node_as_text
from netspec.study.folder import FORMAT, SPEC_FILE, Condition, Manifest
from netspec.study.provenance import Labelled
from netspec.training.checking import reviewed_plan
from netspec.training.claim_checks import published_values
from netspec.training.engine import Engine
from netspec.training.fingerprint import fingerprint
from netspec.training.plan import Plan
from netspec.training.review import folder_clashes
from netspec.training.weights import entering_stage, initial_connections
from netspec.version import __version__

MODEL_SECTIONS = ("units", "layers", "projections", "stages")  # what a network's training depends on, besides its data
_RECORDED_PACKAGES = ("numpy", "scipy", "numba", "llvmlite")


def versions(engine: Engine) -> dict[str, str]:
    packages = {name: metadata.version(name) for name in _RECORDED_PACKAGES}
    if engine.traits.is_gpu:  # CuPy's packages are named after the CUDA that they are for
        packages |= {name: metadata.version(name) for name in metadata.packages_distributions().get("cupy", ())}
    return {"netspec": __version__, "python": platform.python_version(), **packages}


def model_as_written(origin: Origin) -> str:
    """Return a digest of a variant's model before any override, by which the spec that trained a study is known."""
    document = clone(origin.document)
    assert isinstance(document, Map)
    apply_variant(document, origin.variant)
    defaults = [document.section("defaults").section(key) for key in ("layer", "projection", "stage")]
    return digest_of("\n".join(map(node_as_text, [*map(document.section, MODEL_SECTIONS), *defaults])).encode())[:16]


@dataclass
class Design:
    """Making one finds every fault in every condition, before anything is trained or written."""

    engine: Engine
    seed: int
    trained_with: dict[str, str] | None = None  # versions, if the networks are saved ones
    conditions: list[Condition] = field(default_factory=list)
    documents: list[dict[str, Any]] = field(default_factory=list)
    inputs: dict[Path, str] = field(default_factory=dict)  # each data file, with its name in the run folder
    contents: dict[str, bytes] = field(default_factory=dict)  # by that name
    cache: Cache = field(default_factory=Cache)
    labels: dict[str, None] = field(default_factory=dict)
    remarks: Remarks = field(default_factory=Remarks)

    @staticmethod
    def of(request: Request, changes: Sequence[tuple[str, Node]], engine: Engine, seeds: Sequence[int]) -> "Design":
        """`changes` are those of the request's overrides that were given for this run, and so must have an effect."""
        design, asked = Design(engine, seeds[0]), list(request.conditions(len(seeds)))
        raise_faults(folder_clashes("variant", list(dict.fromkeys(labelled.variant for labelled, _ in asked))))
        heeded: set[Position | None] = set()
        digests: dict[str, str] = {}
        for labelled, origin in asked:
            spec = resolve(origin)
            if origin.variant not in digests:
                digests[origin.variant] = model_as_written(origin)
            design.add(labelled, spec, digests[origin.variant], may_share=len(asked) > 1)
            raise_faults(design.remarks.objections)
            if changes:
                heeded.update(places_in(spec.source))
        check_distinct([labelled for labelled, _ in asked], design.documents, design.remarks)
        for path, value in changes:
            if not is_null(value) and heeded.isdisjoint(places_in(value)):
                message = f'setting "{path}" changes nothing: the spec, or a later option, overrides it.'
                design.remarks.object_to(Fault(message, place(path)))
        raise_faults(design.remarks.objections)
        return design

    def add(self, labelled: Labelled, spec: Spec, as_written: str, may_share: bool = False) -> None:
        plan = reviewed_plan(spec, self.seed, self.cache)
        self.remarks.add(plan.remarks)
        for test in plan.tests:
            labels = (label for series in test.empty_series.values() for label in series.all_labels)
            self.labels |= dict.fromkeys(label for label in labels if label != "item")
            self.labels |= dict.fromkeys(["severity"] if test.test.lesion else [])
        if clash := labelled.varied.keys() & {*self.labels, *RESERVED}:
            raise InputError(
                f"{listing(clash)} cannot be varied, as a column of the results has that name.", Position("--vary")
            )
        self.documents.append(document := resolved_document(plan.spec, plan.network, self._copy))
        for name in (name for name in spec.tables_of_people if spec.data[name].file):
            document["data"][name] = written(plan.materials.table_spec(name), without_home)
        for test in plan.tests:  # a default that depends on the data
            measures = document["tests"][test.name]["measures"]
            measures |= {key: written(instrument.measure) for key, instrument in test.instruments.items()}
        self.conditions.append(
            Condition(
                name=str(labelled.name),
                variant=str(labelled.variant),
                varied={str(path): value for path, value in labelled.varied.items()},
                stages=list(plan.stages),
                updates=sum(stage.order.updates for stage in plan.stages.values()),
                family=self._first_stage(plan) if may_share else "",
                published={
                    str(key): published_values(key, claim, plan.materials) for key, claim in spec.claims.items()
                },
                as_written=as_written,
            )
        )

    def _first_stage(self, plan: Plan) -> str:
        if (stage := next(iter(plan.stages.values()), None)) is None:
            return ""
        connections = initial_connections(plan.network, plan.seed, self.engine.dtype)
        connections = entering_stage(plan.network, plan.materials, connections, stage.name)
        return fingerprint(plan, stage, connections)[:16]

    def _copy(self, path: Path) -> str:
        if path not in self.inputs:
            content, name = read_bytes(path, None), f"data/{path.name}"
            if any(name.lower() == taken.lower() for taken in self.contents):
                name = f"data/{len(self.contents)}-{path.name}"
            self.inputs[path], self.contents[name] = name, content
        return self.inputs[path]

    def described(self) -> tuple[Manifest, dict[str, bytes]]:
        """Return the study's manifest, and its files by name: spec.yaml, as yet without seeds, and its data."""
        hashes = {name: digest_of(content) for name, content in self.contents.items()}
        engine = {"backend": self.engine.backend, "dtype": self.engine.dtype}
        conditions = sorted(
            (c.name, c.varied, document) for c, document in zip(self.conditions, self.documents, strict=True)
        )
        identity = digest_of(json.dumps([conditions, sorted(hashes.items()), engine]).encode())
        software = self.trained_with or versions(self.engine)
        labels = {c.name: {"variant": c.variant} | ({"varied": c.varied} if c.varied else {}) for c in self.conditions}
        provenance = {"format": FORMAT, **engine, "versions": software, "sha256": hashes, "conditions": labels}
        spec = as_yaml(self._document() | {PROVENANCE: provenance}).encode()
        manifest = Manifest(
            format=FORMAT,
            name=str(self.documents[0]["name"]),
            identity=identity,
            backend=self.engine.backend,
            dtype=self.engine.dtype,
            versions=software,
            sha256=hashes | {SPEC_FILE: digest_of(spec)},
            labels=list(self.labels),
            conditions=self.conditions,
            tested_with=versions(self.engine) if self.trained_with else {},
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
