"""Short forms written out in full, so that variants, defaults and validation meet one form of each thing."""

from netspec.errors import InputError
from netspec.spec.network import projection_name
from netspec.spec.tree import List, Map, Node, Text, add_once, is_null, place
from netspec.words import NUMBER


def tidy_arrow(name: str) -> str:
    """Return "a -> b" however it was spaced; any other name is unchanged."""
    source, arrow, target = name.replace("\N{RIGHTWARDS ARROW}", "->").partition("->")
    return Text(projection_name(source.strip(), target.strip()), place(name)) if arrow else name


def _tidy_keys(mapping: Map) -> None:
    written = list(mapping.items())
    mapping.clear()
    for name, value in written:
        add_once(mapping, tidy_arrow(name), value)


def tidy_projection_names(document: Map) -> None:
    _tidy_keys(document.section("projections"))
    for name in document.section("projections"):
        if name.count("->") != 1:
            raise InputError(f'"{name}" is not a projection. Write one as "from -> to".', place(name))


def expand(document: Map) -> None:
    """Write out every shorthand, in place. Doing so twice changes nothing."""
    tidy_projection_names(document)
    projections = document.section("projections")
    for name, value in projections.items():
        projections[name] = Map(at=place(name)) if is_null(value) else _wrapped(value, "kind")
        for key, owner in projections.section(name).items():
            if key in ("tied", "shared") and isinstance(owner, Text):
                projections.section(name)[key] = Text(tidy_arrow(owner), owner.at)
        links = projections.section(name).get("links")
        for entry in (one for one in (links if isinstance(links, List) else [links]) if isinstance(one, Map)):
            entry.update({end: _binding(entry[end]) for end in ("from", "to") if end in entry})
    for layer in _with_default(document, "layers", "layer"):
        if "activation" in layer:
            layer["activation"] = _wrapped(layer["activation"], "kind")
        if isinstance(bias := layer.get("bias"), Text) and bias.lower() == "true":
            layer["bias"] = Map(at=bias.at)
    for procedure in _with_default(document, "stages", "stage") + _with_default(document, "tests", "test"):
        _expand_procedure(procedure)


def is_single_loss(loss: Map) -> bool:
    """Tell one loss for all the targets from a mapping of losses by layer."""
    return any(isinstance(loss.get(key), Text) for key in ("kind", "scale"))


def _expand_procedure(procedure: Map) -> None:
    for part in (
        procedure,
        procedure.section("queries"),
        *(phase for _, phase in procedure.section("phases").entries()),
    ):
        for bindings in (part.section("inputs"), part.section("targets")):
            for layer, binding in bindings.items():
                bindings[layer] = _binding(binding)
    for _, measure in procedure.section("measures").entries():
        if "binding" in measure:
            measure["binding"] = _binding(measure["binding"])
    if procedure.section("learn"):
        _expand_procedure(procedure.section("learn"))
    if "loss" in procedure:
        procedure["loss"] = _wrapped(procedure["loss"], "kind")
    if not is_single_loss(losses := procedure.section("loss")):
        for layer, loss in losses.items():
            losses[layer] = _wrapped(loss, "kind")
    for key in ("lesion", "penalties", "noise"):
        _tidy_keys(procedure.section(key))
    if isinstance(freeze := procedure.get("freeze"), Text) and not is_null(freeze):
        procedure["freeze"] = freeze = List([freeze], freeze.at)
    if isinstance(freeze, List):
        freeze[:] = [Text(tidy_arrow(name), name.at) if isinstance(name, Text) else name for name in freeze]


def _binding(value: Node) -> Node:
    is_number = isinstance(value, Text) and not value.quoted and NUMBER.fullmatch(value)
    return _wrapped(value, "constant" if is_number else "column")


def _wrapped(value: Node, key: str) -> Node:
    return Map([(Text(key, value.at), value)], value.at) if isinstance(value, Text) and not is_null(value) else value


def _with_default(document: Map, section: str, default: str) -> list[Map]:
    return [*(value for _, value in document.section(section).entries()), document.section("defaults").section(default)]
