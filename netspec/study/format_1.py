"""Run folders of format 1, which have no list of checksums. spec/migration.py has what their specs need."""

import base64
import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np

from netspec.data.materials import Materials
from netspec.graph.resolved import resolved_document
from netspec.study.design import Design
from netspec.study.folder import FIGURE_LIST, REPORT_FILE, RESULTS, SPEC_FILE, TABLE_FILES, Manifest, RunFolder
from netspec.training.plan import Plan


def unlisted_files(folder: RunFolder) -> list[str]:
    """Return the study's own files in a folder that has no list of them: its inputs, and its networks'."""
    manifest = folder.manifest
    inputs = [name for name in manifest.sha256 if ".." not in Path(name).parts and folder.is_input_as_written(name)]
    networks = [
        path.relative_to(folder.path).as_posix()
        for condition in manifest.conditions
        for name in (RESULTS, *condition.weight_files)
        for path in (folder.path / "networks" / Path(condition.name).name).glob(f"[0-9]*/{name}")
    ]
    return [*inputs, *networks]


def unlisted_outputs(folder: RunFolder) -> list[str]:
    """Return the tables, figures and page that look like netspec's. A small edit to one could not be told."""

    def content(name: str) -> bytes:
        return (folder.path / name).read_bytes() if (folder.path / name).is_file() else b""

    page = content(REPORT_FILE)
    figures = [f"figures/{Path(name).name}" for name in content(FIGURE_LIST).decode(errors="replace").splitlines()]
    # The page holds a copy of each SVG.
    unchanged = [name for name in figures if name.endswith(".svg") and base64.b64encode(content(name)) + b'"' in page]
    unchanged += [name for name in figures if name.endswith(".pdf") and b"Matplotlib pdf backend" in content(name)]
    is_our_page = b": netspec report</title>" in page and page.endswith(b"</html>")
    names = [*TABLE_FILES, FIGURE_LIST, *unchanged, *([REPORT_FILE] if is_our_page else [])]
    return [name for name in names if (folder.path / name).is_file()]


def start_checksums(folder: RunFolder) -> Path | None:
    """Give a folder its list. Outputs that may have been edited are set aside, and their new folder is returned."""
    names = (f"earlier-results-{number}" if number > 1 else "earlier-results" for number in itertools.count(1))
    aside = next(folder.path / name for name in names if not (folder.path / name).exists())
    outputs = unlisted_outputs(folder)
    for name in outputs:
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        (folder.path / name).rename(aside / name)
    folder.checksums.begin(unlisted_files(folder))
    return aside if outputs else None


def can_continue(folder: RunFolder, design: Design, manifest: Manifest) -> bool:
    """Tell whether networks trained now, from a design, would be like those that the folder has."""
    old = folder.manifest
    conditions = {condition.name: condition for condition in old.conditions}

    def facts(one: Manifest) -> tuple[object, ...]:
        data = {name: digest for name, digest in one.sha256.items() if name != SPEC_FILE}
        return one.backend, one.dtype, data, {condition.name: condition.varied for condition in one.conditions}

    if facts(old) != facts(manifest):
        return False
    for condition, document in zip(design.conditions, design.documents, strict=True):
        plan = Plan(folder.spec(conditions[condition.name]), design.seed, folder.cache)
        stored = resolved_document(plan.spec, plan.network, lambda path: path.relative_to(folder.path).as_posix())
        reads_as_then = json.dumps(stored) == json.dumps(document)
        if not reads_as_then and not (_without_legacy_keys(stored) == json.dumps(document) and _reads_alike(plan)):
            return False
        if _has_new_rules(plan):
            return False
    return True


def _without_legacy_keys(document: dict[str, Any]) -> str:
    for source in (*document.get("data", {}).values(), *document.get("codes", {}).values()):
        source.pop("legacy_reading", None)
    return json.dumps(document)


def _reads_alike(plan: Plan) -> bool:
    """Tell whether today's readers find in the folder's files what its networks met."""
    spec, then = plan.spec, plan.materials
    sources = {
        key: {name: one.model_copy(update={"legacy_reading": None}) for name, one in getattr(spec, key).items()}
        for key in ("data", "codes")
    }
    now = Materials(spec.model_copy(update=sources), plan.seed)
    tables = (name for name, table in spec.data.items() if table.file)
    codes = ((then.code(name), now.code(name)) for name, code in spec.codes.items() if code.file)
    return all(np.array_equal(then.table(name).row_keys, now.table(name).row_keys) for name in tables) and all(
        a.words == b.words and np.array_equal(a.vectors, b.vectors) for a, b in codes
    )


def _has_new_rules(plan: Plan) -> bool:
    """`stop_below` judged a batch and not a pass, and the end of a stage was tested only if `every` fell on it."""
    stages = plan.stages.values()
    stops = any(
        one.stage.stop_below and (one.order.items_per_update != one.order.pass_length or one.stage.order == "sampled")
        for one in stages
    )
    return stops or any(one.test.every and plan.updates_in(one.stage) % one.test.every for one in plan.tests)
