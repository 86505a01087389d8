"""A resolved spec written out again, in a form that loads as the same spec."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from netspec.inference.expectations import Expectation
from netspec.spec.fields import Parameterised, Section
from netspec.spec.network import Activation
from netspec.spec.tree import Text

_WIDTH = 100


def written(value: Any, file_name: Callable[[Path], str] = str) -> Any:
    """Return a model as plain values, with every field that applies and has a value."""
    match value:
        case Expectation():
            return value.text
        case Section():
            skipped = value.inapplicable()
            fields = {field.alias or name: getattr(value, name) for name, field in type(value).model_fields.items()}
            if isinstance(value, Parameterised):
                fields |= value.named_parameters if isinstance(value, Activation) else value.parameters
            given = {key: inner for key, inner in fields.items() if key not in skipped and inner not in (None, [], {})}
            return written(given, file_name)
        case dict():
            return {str(key): written(inner, file_name) for key, inner in value.items()}
        case list() | tuple():
            return [written(inner, file_name) for inner in value]
        case Path():
            return file_name(value)
    return value


def differences(base: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """Return the variant that turns one written spec into another."""
    drop = [key for key in base if key not in other]
    changes: dict[str, Any] = {}
    for key, section in other.items():
        old = base.get(key)
        if isinstance(section, dict) and isinstance(old, dict):
            order = [*(name for name in old if name in section), *(name for name in section if name not in old)]
            if order == list(section):
                drop += [f"{key}.{name}" for name in old if name not in section]
                changes |= {
                    f"{key}.{name}": entry for name, entry in section.items() if repr(old.get(name)) != repr(entry)
                }
                continue
        if repr(old) != repr(section):
            changes[key] = section
    return {key: value for key, value in (("drop", drop), ("set", changes)) if value}


def as_yaml(document: dict[str, Any]) -> str:
    """Write YAML with each short thing on one line, and each cell as it was typed."""
    yaml = YAML(typ="safe", pure=True)
    yaml.width, yaml.allow_unicode = 1_000_000, True
    yaml.indent(mapping=2, sequence=4, offset=2)

    def node(value: Any, depth: int) -> Any:
        if isinstance(value, dict | list):
            is_numbers = isinstance(value, list) and not any(isinstance(inner, dict | list) for inner in value)
            on_one_line = depth > 1 and (is_numbers or len(repr(value)) < _WIDTH)
            if isinstance(value, list):
                return SequenceNode(
                    "tag:yaml.org,2002:seq", [node(inner, depth + 1) for inner in value], flow_style=on_one_line
                )
            pairs = [(node(key, depth), node(inner, depth + 1)) for key, inner in value.items()]
            return MappingNode("tag:yaml.org,2002:map", pairs, flow_style=on_one_line)
        if isinstance(value, str) and (not isinstance(value, Text) or value.quoted or value in ("", "<<", "=")):
            return ScalarNode(
                "tag:yaml.org,2002:str", str(value), style='"' if getattr(value, "quoted", False) else None
            )
        typed = str(value) if isinstance(value, str) else json.dumps(value)
        return ScalarNode(yaml.resolver.resolve(ScalarNode, typed, (True, False)), typed)

    text = io.StringIO()
    yaml.serialize(node(document, 0), text)
    return text.getvalue()
