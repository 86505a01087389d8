"""YAML as a tree of text, lists and mappings in which every value knows where it was written.

Scalars stay as typed until a field asks for a number, so `007`, `null` and `no` can be words. A value that a
variant, a default or `--set` moves takes its position along, so a fault always points at what the user wrote.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Any, TypeAlias, TypeVar, cast

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode
from ruamel.yaml.reader import ReaderError

from netspec.errors import InputError, Position
from netspec.limits import SPEC_DEPTH, SPEC_VALUES
from netspec.words import composed

NULL_WORDS = ("", "~", "null", "Null", "NULL")


class Text(str):
    at: Position | None
    quoted: bool
    _typed: str | None = None

    def __new__(cls, value: str, at: Position | None = None, quoted: bool = False) -> Text:
        text = super().__new__(cls, value)
        text.at, text.quoted = at, quoted
        return text

    @property
    def typed(self) -> str:
        """Return the text in the Unicode form that it was typed in, which a file's name must keep."""
        return self._typed or str(self)

    def composed(self) -> Text:
        if (form := composed(self)) == self:
            return self
        text = Text(form, self.at, self.quoted)
        text._typed = self.typed
        return text


class List(list["Node"]):
    def __init__(self, values: Iterable[Node] = (), at: Position | None = None) -> None:
        super().__init__(values)
        self.at = at


class Map(dict[str, "Node"]):
    def __init__(self, pairs: Iterable[tuple[str, Node]] = (), at: Position | None = None) -> None:
        super().__init__(pairs)
        self.at = at

    def section(self, key: str) -> Map:
        """Return the mapping under a key, or an empty one if something else is there: validation reports that."""
        value = self.get(key)
        return value if isinstance(value, Map) else Map()

    def entries(self) -> list[tuple[str, Map]]:
        return [(key, value) for key, value in self.items() if isinstance(value, Map)]


Node: TypeAlias = Text | List | Map
N = TypeVar("N", bound=Node)


def place(value: object) -> Position | None:
    """Return where a value from the spec was written."""
    return getattr(value, "at", None)


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, Text) and not value.quoted and value in NULL_WORDS)


def clone(node: Node) -> Node:
    if isinstance(node, Map):
        return Map(((key, clone(value)) for key, value in node.items()), node.at)
    return List(map(clone, node), node.at) if isinstance(node, List) else node


def composed_tree(node: N) -> N:
    """Return a tree with all its text in one Unicode form."""
    if isinstance(node, Map):
        mapping = Map(at=node.at)
        for key, value in node.items():
            add_once(mapping, key.composed() if isinstance(key, Text) else key, composed_tree(value))
        return cast(N, mapping)
    return cast(N, List(map(composed_tree, node), node.at) if isinstance(node, List) else cast(Text, node).composed())


def places_in(node: Node) -> Iterator[Position | None]:
    """Yield where each part of a tree was written."""
    yield node.at
    if not isinstance(node, Text):
        for inner in node.values() if isinstance(node, Map) else node:
            yield from places_in(inner)


def from_python(value: Any, at: Position) -> Node:
    """Return the tree that writing a Python value as YAML would give."""
    if isinstance(value, Text | List | Map):
        return clone(value)
    if isinstance(value, Mapping):
        return Map(((Text(str(key), at), from_python(inner, at)) for key, inner in value.items()), at)
    if hasattr(value, "tolist"):
        return from_python(value.tolist(), at)
    if isinstance(value, list | tuple | range):
        return List((from_python(inner, at) for inner in value), at)
    if value is None or isinstance(value, bool):
        return Text({None: "null", True: "true", False: "false"}[value], at)
    if isinstance(value, str | int | float | PathLike):
        return Text(str(value), at)
    raise InputError(f"a spec cannot hold a Python {type(value).__name__}.", at)


def parse(text: str, source: str, *, numbered: bool = True) -> Node:
    """Read YAML. Text from the command line is not `numbered`: the option itself is its position."""
    builder = _Builder(source, numbered)
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = SPEC_DEPTH.most
    yaml.composer.warn_double_anchors = False  # YAML allows an anchor's name to be used again
    try:
        root = yaml.compose(text)
    except MaxDepthExceededError as error:
        message = f"this is nested more than {SPEC_DEPTH.most} levels deep."
        raise InputError(message, builder.position(error.problem_mark)) from None
    except MarkedYAMLError as error:
        raise InputError(_syntax_message(error), builder.position(error.problem_mark)) from None
    except ReaderError as error:
        at = Position(source, text.count("\n", 0, error.position) + 1)
        raise InputError(f"the character U+{error.character:04X} is not allowed in YAML.", at) from None
    except (YAMLError, AssertionError, ValueError) as error:
        raise InputError(f"this is not valid YAML: {error}", Position(source)) from None
    if root is None:
        return Text("", Position(source))
    SPEC_VALUES.check(builder.size(root), "the spec", builder.position(root.start_mark))
    return builder.build(root, depth=0)


def _syntax_message(error: MarkedYAMLError) -> str:
    problem = str(error.problem)
    message = f"this is not valid YAML: {problem}"
    if error.context and error.context_mark:
        message += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    hints = {
        "'\\t'": "Indent with spaces, not tabs.",
        "mapping values are not allowed": 'Check the indentation, and put quotes round text that has ": " in it.',
        "undefined alias": "Define it first with &name, or put quotes round text that starts with *.",
        "<block end>": "Check the indentation.",
    }
    return " ".join([f"{message}.", *(hint for sign, hint in hints.items() if sign in problem)])


class _Builder:
    """Turns ruamel's nodes, in which aliases are shared, into a tree in which they are copies."""

    def __init__(self, source: str, numbered: bool) -> None:
        self.source = source
        self.numbered = numbered
        self.sizes: dict[int, int | None] = {}

    def position(self, mark: Any) -> Position:
        if self.numbered and mark is not None:
            return Position(self.source, mark.line + 1, mark.column + 1)
        return Position(self.source)

    def size(self, node: Any) -> int:
        """Count the values that the copies would make, without making them."""
        if isinstance(node, ScalarNode):
            return 1
        if id(node) not in self.sizes:
            self.sizes[id(node)] = None
            inner = [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
            self.sizes[id(node)] = min(1 + sum(map(self.size, inner)), 10**15)
        size = self.sizes[id(node)]
        if size is None:
            raise InputError("this value contains an alias to itself.", self.position(node.start_mark))
        return size

    def build(self, node: Any, depth: int) -> Node:
        at = self.position(node.start_mark)
        SPEC_DEPTH.check(depth, "the spec", at)
        if not str(node.tag).startswith("tag:yaml.org,2002:") or "python/" in str(node.tag):
            raise InputError(f'the tag "{node.tag}" has no meaning here. Quote text that starts with "!".', at)
        if isinstance(node, ScalarNode):
            return Text(node.value, at, quoted=bool(node.style))
        if isinstance(node, MappingNode):
            return self._mapping(node, at, depth + 1)
        return List((self.build(inner, depth + 1) for inner in node.value), at)

    def _mapping(self, node: Any, at: Position, depth: int) -> Map:
        own = Map(at=at)
        for key_node, value_node in node.value:
            key = self.build(key_node, depth)
            if not isinstance(key, Text):
                raise InputError("a key must be a name, not a list or a mapping.", key.at)
            add_once(own, key, self.build(value_node, depth))
        merged = Map(at=at)
        for key_text, value in own.items():
            if key_text != "<<":
                merged.pop(key_text, None)  # so that the key, and its position, are the mapping's own
                merged[key_text] = value
                continue
            for other in value if isinstance(value, List) else [value]:
                if not isinstance(other, Map):
                    raise InputError('"<<" takes a mapping, or a list of them.', other.at)
                for name, inherited in other.items():
                    merged.setdefault(name, inherited)
        return merged


def add_once(mapping: Map, key: str, value: Node) -> None:
    if key in mapping:
        first = place(next(earlier for earlier in mapping if earlier == key))
        line = f"; it is first given on line {first.line}" if first and first.line else ""
        raise InputError(f'"{key}" is given twice{line}.', place(key))
    mapping[key] = value
