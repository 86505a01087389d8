"""pydantic's complaints, retold in a modeller's terms and at the place in the file."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from netspec.errors import Fault, raise_faults
from netspec.spec.fields import Section, described
from netspec.spec.tree import List, Map, Node, place

M = TypeVar("M", bound=Section)

_MESSAGES = {
    "greater_than": "must be above {gt:g}, not {input}.",
    "greater_than_equal": "must be at least {ge:g}, not {input}.",
    "less_than": "must be below {lt:g}, not {input}.",
    "less_than_equal": "must be at most {le:g}, not {input}.",
    "dict_type": "expected a mapping (key: value), not {described}.",
    "list_type": "expected a list, not {described}.",
}


def validate(model: type[M], node: Node, path: Sequence[str] = ()) -> M:
    try:
        return model.model_validate(node)
    except ValidationError as error:
        faults = [_fault(details, node, path) for details in error.errors(include_url=False)]
        # A faulty default is found once in each thing that it fills.
        first_at_each_place = {(fault.at, fault.message.partition(": ")[2]): fault for fault in reversed(faults)}
        raise_faults(reversed(first_at_each_place.values()))
        raise


def _fault(details: ErrorDetails, node: Node, path: Sequence[str]) -> Fault:
    keys = [key for key in details["loc"] if key != "[key]"]
    context = details.get("ctx", {})
    named_at, walked = None, list(path)
    for key in keys:
        if isinstance(node, Map) and key in node:
            named_at = place(next(written for written in node if written == key))
            node = node[str(key)]
            walked.append(str(key))
        elif isinstance(node, List) and isinstance(key, int):
            node = node[key]
    at = context.get("at") or node.at
    if details["type"] == "missing":
        message, at = f'"{keys[-1]}" is missing.', named_at or at
    elif details["type"] in _MESSAGES:
        message = _MESSAGES[details["type"]].format(**context, input=node, described=described(node))
    else:
        message = context.get("message", details["msg"])
    return Fault(f"{'.'.join(walked)}: {message}" if walked else message, at)
