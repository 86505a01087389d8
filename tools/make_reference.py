"""Write docs/reference.md from the spec's models: python tools/make_reference.py"""

import json
from pathlib import Path

from netspec import limits
from netspec.authoring.schema import WORD, json_schema

_TYPES = {"integer": "whole number", "boolean": "true or false", "string": "text", "object": "mapping"}


def kinds(schema):
    """Return the kinds of value that a schema allows, in words."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return [f"[{name}](#{name.lower()})"]
    if options := schema.get("anyOf", schema.get("allOf")):
        return list(dict.fromkeys(kind for option in options for kind in kinds(option)))
    if "enum" in schema:
        return [f"`{word}`" for word in schema["enum"]]
    kind = schema.get("type", "anything")
    if kind == "array":
        return [f"{'pair' if 'maxItems' in schema else 'list'} of {' or '.join(kinds(schema['items']))}"]
    if kind == ["object", "null"]:
        return [f"mapping to {' or '.join(kinds(schema['additionalProperties']))}"]
    if kind == WORD["type"]:
        return ["text"]
    return [_TYPES.get(one, one) for one in (kind if isinstance(kind, list) else [kind]) if one != "null"]


def section(title, schema):
    yield from (
        f"## {title}",
        "",
        schema["description"],
        "",
        "| Key | Value | Default | Meaning |",
        "|---|---|---|---|",
    )
    for key, field in schema["properties"].items():
        default = f"`{json.dumps(field['default']).strip(chr(34))}`" if "default" in field else ""
        yield f"| `{key}` | {', '.join(kinds(field))} | {default} | {field['description']} |"
    yield ""


def reference():
    schema = json_schema()
    lines = [
        "# Reference",
        "",
        "Generated from the models by `tools/make_reference.py`. [spec.md](spec.md) gives the rules.",
        "",
    ]
    for title, definition in {"The top level": schema, **schema["definitions"]}.items():
        lines += section(title, definition)
    lines += ["## Limits", "", "| Limit | At most |", "|---|---|"]
    stated = {name: limit for name, limit in vars(limits).items() if isinstance(limit, limits.Limit)}
    lines += [
        f"| {name.replace('_', ' ').capitalize()} | {limit.most:,} {limit.of} |" for name, limit in stated.items()
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/reference.md").write_text(reference(), "utf-8")
