"""A JSON Schema of the format as people write it, made from the models and the docstrings of their fields.

It requires no key, since `extends` and `defaults` may supply any. `netspec check` has the last word.
"""

import ast
import inspect
import itertools
import types
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from netspec.formulas.optimizers import OPTIMIZERS
from netspec.inference.expectations import Expectation
from netspec.spec.data import Binding
from netspec.spec.fields import Choice, OneOrMore, Section, as_list
from netspec.spec.measure import Measure
from netspec.spec.merging import DEFAULT_MODELS
from netspec.spec.migration import PROVENANCE
from netspec.spec.model import Spec, Variant
from netspec.spec.network import Activation, Layer, Projection
from netspec.spec.optimizer import Optimizer
from netspec.spec.procedure import Loss
from netspec.spec.search import SEARCH, Search

Schema = dict[str, Any]

# An editor's YAML parser makes numbers and flags of words such as 007 and true, which netspec reads as typed.
WORD = {"type": ["string", "number", "boolean", "null"]}
_PLAIN: dict[Any, Schema] = {
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    type(None): {"type": "null"},
    str: WORD,
    Path: {"type": "string"},
    Expectation: {"type": "string"},
    Any: {},
}
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def json_schema() -> Schema:
    builder = _Builder()
    top = builder.mapping(Spec)
    top["properties"] |= {
        "extends": {"type": "string", "description": "Another spec, which this one is laid over."},
        "materials": builder.of(OneOrMore[Path])
        | {"description": "Other specs, whose tables and codes this one takes."},
        "defaults": {
            "type": "object",
            "description": "Fields for every layer, projection, stage or test that does not give them.",
            "properties": {kind: builder.of(model) for kind, model in DEFAULT_MODELS.items()},
            "additionalProperties": False,
        },
        "variants": builder.of(dict[str, Variant]) | {"description": "Named changes to the spec, for `--variant`."},
        SEARCH: builder.of(Search) | {"description": "Ranges and aims for `netspec search`."},
        PROVENANCE: {
            "type": "object",
            "description": "In a run folder's spec, what made it, so that `netspec run` repeats that study.",
        },
    }
    top["description"] = "One model, and the experiment that is run on it."
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "netspec",
        **top,
        "definitions": builder.definitions,
    }


@cache
def descriptions(model: type) -> dict[str, str]:
    """Return the text that stands under each field of a model, or of its bases."""
    found: dict[str, str] = {}
    for base in reversed([base for base in model.__mro__ if issubclass(base, Section)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for field, text in itertools.pairwise(definition.body):  # type: ignore[attr-defined]
            match field, text:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(description))):
                    found[name] = " ".join(description.split())
    return found


def _any_of(*schemas: Schema) -> Schema:
    flat = [option for schema in schemas for option in (schema["anyOf"] if set(schema) == {"anyOf"} else [schema])]
    return flat[0] if len(flat) == 1 else {"anyOf": flat}


class _Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}

    def of(self, annotation: Any, metadata: tuple[Any, ...] = ()) -> Schema:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return self.of(arguments[0], (*arguments[1:], *metadata))
        readers = [getattr(note, "func", None) for note in metadata]
        for reader in readers:
            if isinstance(reader, Choice):
                others = [
                    self.of(kind)
                    for kind in arguments
                    if reader.other and kind is not str and get_origin(kind) is not Literal
                ]
                return _any_of({"enum": list(reader.words)}, *others)
        if origin in (Union, types.UnionType):
            return _any_of(*map(self.of, arguments))
        if origin is list:
            several = {"type": "array", "items": self.of(arguments[0])}
            return _any_of(self.of(arguments[0]), several) if as_list in readers else several
        if origin is tuple:
            return {"type": "array", "items": self.of(arguments[-1]), "minItems": 2, "maxItems": 2}
        if origin is dict:
            return {"type": ["object", "null"], "additionalProperties": self.of(arguments[1])}
        if annotation in _PLAIN:
            notes = [inner for note in metadata for inner in (note.metadata if isinstance(note, FieldInfo) else [note])]
            return _PLAIN[annotation] | {
                word: getattr(n, key) for n in notes for key, word in _BOUNDS.items() if hasattr(n, key)
            }
        return self._reference(annotation)

    def _reference(self, model: type[Section]) -> Schema:
        name = model.__name__.removesuffix("Spec")
        if name not in self.definitions:
            self.definitions[name] = {}
            self.definitions[name] = self.mapping(model)
        reference = {"$ref": f"#/definitions/{name}"}
        if model in (Activation, Projection, Loss):
            return _any_of(
                self.of(model.model_fields["kind"].annotation, tuple(model.model_fields["kind"].metadata)), reference
            )
        return _any_of({"type": ["string", "number"]}, reference) if model is Binding else reference

    def mapping(self, model: type[Section]) -> Schema:
        properties = {}
        for name, field in model.model_fields.items():
            schema = self.of(field.annotation, tuple(field.metadata))
            if (model, name) in ((Layer, "bias"), (Measure, "at")):
                schema = _any_of({"type": "boolean" if model is Layer else "integer"}, schema)
            default = {"default": field.default} if isinstance(field.default, str | int | float) else {}
            # Draft 7 ignores whatever stands beside a $ref.
            properties[field.alias or name] = ({"allOf": [schema]} if "$ref" in schema else schema) | default
            properties[field.alias or name]["description"] = descriptions(model)[name]
        if model is Optimizer:
            for name in dict.fromkeys(name for kind in OPTIMIZERS.values() for name in kind.parameters):
                kinds = {
                    f"`{key}`": kind.parameters[name] for key, kind in OPTIMIZERS.items() if name in kind.parameters
                }
                default = {"default": next(iter(kinds.values())).default}
                properties[name] = {"type": "number", **default, "description": f"For {', '.join(kinds)}."}
        return {
            "type": "object",
            "description": " ".join((model.__doc__ or "").split()),
            "properties": properties,
            "additionalProperties": {"type": "number"} if model is Activation else False,
        }
