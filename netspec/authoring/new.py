"""Starting a spec from a template."""

import json
import re
from pathlib import Path

from netspec.authoring.schema import json_schema
from netspec.errors import InputError, Position, unknown
from netspec.files import users_file, write_bytes

SCHEMA_FILE = "netspec.schema.json"
TEMPLATES = {path.stem: path for path in sorted(Path(__file__).with_name("templates").glob("*.yaml"))}
_SCHEMA_LINE = f"# yaml-language-server: $schema=./{SCHEMA_FILE}\n"


def schema_text() -> str:
    return json.dumps(json_schema(), indent=1) + "\n"


def write_spec(path: Path, text: str) -> None:
    """Write a new spec, and beside it the schema that its first line points editors to."""
    with users_file(path) as partial:
        partial.write_text(_SCHEMA_LINE + text, "utf-8")
        write_bytes(partial.with_name(SCHEMA_FILE), schema_text().encode())


def from_template(path: Path, template: str) -> None:
    key = re.sub(r"[-_/]", "", template.lower())
    if key not in TEMPLATES:
        raise InputError(unknown("template", template, TEMPLATES), Position("--template"))
    name = re.sub(r"[^\w.-]", "_", path.stem)
    write_spec(path, TEMPLATES[key].read_text("utf-8").replace("name: NAME", f"name: {name}"))
