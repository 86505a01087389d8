"""Checks that the words of a penalty or a measure refer to something in the network."""

from netspec.errors import InputError, listing, unknown
from netspec.formulas.measures import ERROR, IS_NEAREST
from netspec.formulas.parser import PREVIOUS, Reference, parse_formula
from netspec.spec.model import Spec
from netspec.spec.procedure import Test
from netspec.spec.unit import check_formula


def fault_in_penalty(spec: Spec, name: str, text: str) -> str | None:
    try:
        formula = parse_formula(str(text))
        if name not in spec.layers:
            formula.check(["w"])
            return None if formula.names else 'the formula must use "w", the weight.'
        if spec.role_of(name) != "computed":
            return "only a layer that computes its activation can have one."
        check_formula(formula, [*spec.variables_of(name), *spec.parameters_of(name)])
    except InputError as error:
        return error.faults[0].message
    return next(filter(None, map(spec.unit_of(name).lacks_start, formula.previous_names)), None)


def fault_in_reference(spec: Spec, test: Test, reference: Reference) -> str | None:
    """Check a word of a measure's formula. One that is no layer may be a column, which is known only with the data."""
    layer, variable, lookup = reference.layer, reference.variable, reference.lookup
    if layer not in spec.layers:
        return f"takes {lookup}() of a layer: {unknown('layer', layer, spec.layers)}" if lookup else None
    if lookup == ERROR:
        nets = spec.nets_of(layer)
        if not (variable in nets if variable else len(nets) == 1):
            choices = f"Name one of {listing(f'{layer}.{net}' for net in nets)}." if nets else f'"{layer}" has none.'
            return f"takes error() of a net input. {choices}"
        return None if test.all_targets else "takes error(), so the test needs `targets`."
    if lookup not in ("", PREVIOUS):
        if variable:
            return f'takes {lookup}() of "{reference.name}", and only a layer has one.'
        if layer not in test.all_targets:
            return f'compares "{layer}" with its target. Give it one under `targets`.'
        is_open_ended = lookup == IS_NEAREST and test.all_targets[layer].layer
        return "needs targets to choose among, and a layer's activity gives none." if is_open_ended else None
    if variable and variable not in spec.variables_of(layer):
        return f'reads "{reference.name}": {unknown("variable", variable, spec.variables_of(layer))}'
    problem = spec.unit_of(layer).lacks_start(variable) if lookup and variable else None
    return problem and f"looks back: {problem}"
