"""Reading the options that several commands share."""

import re
from argparse import Namespace
from collections.abc import Sequence

from netspec.errors import InputError, Position
from netspec.spec.loading import read_origin
from netspec.spec.model import Origin
from netspec.spec.tree import Node, Text, parse


def assignments(option: str, texts: Sequence[str], template: str = "{}") -> dict[str, Node]:
    """Read PATH=VALUE options. Each value is YAML, and the option itself is its position."""
    found: dict[str, Node] = {}
    for text in texts:
        (path, equals, value), source = text.partition("="), f"{option} {text}"
        if not equals or not path.strip():
            raise InputError(f"write this as PATH={'A,B' if option == '--vary' else 'VALUE'}.", Position(source))
        if option == "--vary" and re.search(r"\d,0\d+(,|$)", value):
            raise InputError("commas separate the values here, so write a decimal point in each.", Position(source))
        if path.strip() in found:
            raise InputError(f'"{path.strip()}" is given twice.', Position(source))
        found[Text(path.strip(), Position(source))] = parse(template.format(value), source, numbered=False)
    return found


def variants_of(options: Namespace, *default: str) -> list[str]:
    return [name.strip() for names in options.variant or default for name in names.split(",")]


def origin_of(options: Namespace) -> Origin:
    return read_origin(options.spec, overrides=assignments("--set", options.set))
