"""How `extends` and `defaults` lay one mapping over another."""

import itertools

from netspec.errors import InputError, unknown
from netspec.formulas.optimizers import OPTIMIZERS
from netspec.spec.fields import Section, as_list, described
from netspec.spec.network import NET_FIELDS, OWNERS_FIELDS, SHORT_FORM_FIELDS, Layer, Projection, ends
from netspec.spec.optimizer import Optimizer
from netspec.spec.procedure import LESSON_KEYS, START, Stage, Test
from netspec.spec.shorthands import is_single_loss
from netspec.spec.tree import List, Map, Node, Text, clone, is_null, place

KeyPath = tuple[str, ...]

_UNIT_FIELDS = ("unit", "parameters")
# The fields of a layer that only mean something if it computes its activation from weights.
COMPUTED_LAYER_FIELDS = ("bias", *_UNIT_FIELDS, *SHORT_FORM_FIELDS)
_NAMED_SECTIONS = ("units", "layers", "projections", "data", "codes", "stages", "tests", "fits", "claims", "variants")
DEFAULT_MODELS: dict[str, type[Section]] = {"layer": Layer, "projection": Projection, "stage": Stage, "test": Test}


def merge(under: Node, over: Node, path: KeyPath = ()) -> Node:
    """Return `over`, with the keys of `under` that it lacks."""
    if not (isinstance(under, Map) and isinstance(over, Map)) or _replaces_whole(under, over, path):
        return over
    return _merge_keys(under, over, path)


def means_removal(section: str, name: str, value: Node, exists: bool) -> bool:
    """Tell a null that removes a named thing. A new projection that is just left empty is a full one."""
    if section not in _NAMED_SECTIONS or not is_null(value):
        return False
    if not exists and section == "projections" and value != "":
        raise InputError(f'null removes a projection, and there is no "{name}". To add one, write `full`.', value.at)
    return exists


def remove_nulled(under: Map, over: Map) -> None:
    """Remove from both specs what the one that extends the other sets to null."""
    for section, entries in over.entries():
        for name, value in list(entries.items()):
            if means_removal(section, name, value, exists=name in under.section(section)):
                del entries[name], under.section(section)[name]


def _merge_keys(under: Map, over: Map, path: KeyPath) -> Map:
    if len(path) == 2 and (layers := _targets(over) or _targets(under)):
        under, over = _with_like_losses(under, over, layers), _with_like_losses(over, under, layers)
    merged = Map(at=over.at)
    own_keys = {key: key for key in over}
    for key in (*under, *(key for key in over if key not in under)):
        if key in over:
            merged[own_keys[key]] = merge(under[key], over[key], (*path, key)) if key in under else over[key]
        else:
            merged[key] = clone(under[key])
    return merged


def _targets(procedure: Map) -> Map:
    return Map([*procedure.section("targets").items(), *procedure.section("queries").section("targets").items()])


def _with_like_losses(procedure: Map, other: Map, targets: Map) -> Map:
    """Where one loss for all targets is to merge with losses by layer, write it out for each layer."""
    loss, others = procedure.section("loss"), other.section("loss")
    if not (is_single_loss(loss) and others and not is_single_loss(others)):
        return procedure
    return Map([*procedure.items(), ("loss", Map(((layer, clone(loss)) for layer in targets), loss.at))], procedure.at)


def _replaces_whole(under: Map, over: Map, path: KeyPath) -> bool:
    match path:
        case ("data" | "codes", _) | ("variants", _, "set", _) | ("search", "ranges"):
            return True
        case (_, _, *_, "inputs" | "targets" | "init" | "clip" | "links" | "match" | "binding" | "wide") | (
            _,
            _,
            "lesion",
            _,
        ):
            return True
        case (_, _, "activation") if "formula" in under or "formula" in over:
            return "kind" in over or over.get("formula", under.get("formula")) != under.get("formula")
        case (_, _, "loss") if is_single_loss(under) != is_single_loss(over):
            return True
    kinds = under.get("kind"), over.get("kind")
    return all(isinstance(kind, Text) for kind in kinds) and kinds[0] != kinds[1]


def computed_layers(document: Map) -> set[str]:
    """Return the layers that weights lead to, or that have equations: neither input layers nor copies."""
    projections = document.section("projections").entries()
    copies = {ends(name)[1] for name, projection in projections if projection.get("kind") == "copy"}
    with_units = {name for name, layer in document.section("layers").entries() if not is_null(layer.get("unit"))}
    return ({ends(name)[1] for name, _ in projections} | with_units) - copies


def apply_defaults(document: Map) -> None:
    """Fill each layer, projection, stage and test with those defaults that apply to it, in place."""
    defaults = _checked_defaults(document.pop("defaults", Map()))
    _fill_layers(document, defaults)
    _size_copies(document)
    projections = document.section("projections")
    for name, projection in projections.entries():
        if projection.get("kind") != "copy":
            is_given = not all(is_null(projection.get(key)) for key in ("tied", "shared", "links"))
            default = _without(defaults.section("projection"), OWNERS_FIELDS if is_given else ())
            projections[name] = _merge_keys(default, projection, ("projections", name))
    for section, kind in (("stages", "stage"), ("tests", "test")):
        procedures = document.section(section)
        for name, procedure in procedures.entries():
            procedures[name] = _filled_procedure(procedure, defaults.section(kind), (section, name))
    for name, test in document.section("tests").entries():
        if test.section("learn"):
            test["learn"] = _filled_lesson(test, document.section("stages"), f'test "{name}"')


def _checked_defaults(defaults: Node) -> Map:
    if is_null(defaults):
        return Map()
    if not isinstance(defaults, Map):
        raise InputError(f"defaults: expected a mapping, not {described(defaults)}.", defaults.at)
    for kind, fields in defaults.items():
        if kind not in DEFAULT_MODELS:
            raise InputError(f"defaults: {unknown('key', kind, DEFAULT_MODELS)}", place(kind))
        if not isinstance(fields, Map) and not is_null(fields):
            raise InputError(f"defaults.{kind}: expected a mapping, not {described(fields)}.", fields.at)
        for key in defaults.section(kind):
            if key not in (known := DEFAULT_MODELS[kind].keys(Map())):
                raise InputError(f"defaults.{kind}: {unknown('key', key, known)}", place(key))
    return defaults


def _without(mapping: Map, keys: tuple[str, ...]) -> Map:
    return Map(((key, value) for key, value in mapping.items() if key not in keys), mapping.at)


def _fill_layers(document: Map, defaults: Map) -> None:
    layers, computed = document.section("layers"), computed_layers(document)
    for name, own in layers.entries():
        if name not in computed:
            layers[name] = _merge_keys(
                _without(defaults.section("layer"), COMPUTED_LAYER_FIELDS), own, ("layers", name)
            )
            continue
        layers[name] = layer = _merge_keys(_fitting(defaults.section("layer"), own), own, ("layers", name))
        if layer.section("activation").get("kind") == "softmax" and "flat_spot" not in own:
            layer.pop("flat_spot", None)
        if layer.get("integrate") != "input":
            layers[name] = layer = _without(layer, tuple(key for key in NET_FIELDS if key not in own))
        bias = layer.setdefault("bias", Map(at=own.at))
        if isinstance(bias, Map) and "init" in defaults.section("projection"):
            bias.setdefault("init", clone(defaults.section("projection")["init"]))


def _fitting(default: Map, own: Map) -> Map:
    """Return the defaults without those that describe another kind of unit than the layer's own."""
    unit = own.get("unit", None if any(key in own for key in SHORT_FORM_FIELDS) else default.get("unit"))
    if is_null(unit):
        return _without(default, _UNIT_FIELDS)
    is_another = unit != default.get("unit", unit)
    return _without(default, SHORT_FORM_FIELDS + (_UNIT_FIELDS if is_another else ()))


def _size_copies(document: Map) -> None:
    """A copy that gives no size has its source's, so that one change resizes both."""
    layers = document.section("layers")
    copies = [
        ends(name) for name, projection in document.section("projections").entries() if projection.get("kind") == "copy"
    ]
    for _, (source, target) in itertools.product(copies, copies):  # often enough for a chain in any order
        if target in layers and is_null(layers[target]):
            layers[target] = Map(at=layers[target].at)
        if "size" in layers.section(source):
            layers.section(target).setdefault("size", layers.section(source)["size"])


def _filled_procedure(own: Map, default: Map, path: KeyPath) -> Map:
    if "updates" in own or "passes" in own:
        default = _without(default, ("updates", "passes"))
    if own.get("after") == START:
        default = _without(default, ("every", "updates", "stop_when"))
    procedure = _merge_keys(default, own, path)
    if (kind := str(own.section("optimizer").get("kind"))) in OPTIMIZERS:
        unfit = tuple(key for key in Optimizer.unfit_keys(kind) if key not in own.section("optimizer"))
        procedure["optimizer"] = _without(procedure.section("optimizer"), unfit)
    return _narrowed_to_targets(procedure, own, procedure)


def _narrowed_to_targets(filled: Map, own: Map, procedure: Map) -> Map:
    """Drop what has been filled in about layers that a procedure has no target for."""
    if "force" not in own and "force" in filled:
        forced, targets = as_list(filled["force"]), procedure.section("targets")
        filled["force"] = List((name for name in forced if not isinstance(name, str) or name in targets), forced.at)
    if (loss := filled.section("loss")) and not is_single_loss(loss):
        wanted = {*_targets(procedure), *own.section("loss")}
        filled["loss"] = _without(loss, tuple(layer for layer in loss if layer not in wanted))
    return filled


def _filled_lesson(test: Map, stages: Map, subject: str) -> Map:
    """Return a test's `learn`, with what it leaves out taken from the stage that it is like."""
    own = test.section("learn")
    if not isinstance(like := own.get("like"), Text):
        raise InputError(f"{subject}: `learn` needs `like`, the name of a stage.", own.at)
    if like not in stages:
        raise InputError(f"{subject}, learn: {unknown('stage', like, stages)}", like.at)
    staged = stages.section(like)
    taken = [(key, clone(value)) for key, value in staged.items() if key in LESSON_KEYS]
    filled = Map([*taken, *own.items()], own.at)
    if "loss" in test:
        filled.setdefault("loss", clone(test["loss"]))
    if own.section("optimizer") and "kind" not in own.section("optimizer"):
        filled["optimizer"] = merge(staged.section("optimizer"), own["optimizer"])
    return _narrowed_to_targets(filled, own, test)
