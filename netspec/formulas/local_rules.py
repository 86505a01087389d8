"""Local learning rules, as sums of products. To add one to the library, add an entry to RULES.

A rule is a formula in `pre`, `post` and `w`. Once it is a sum of terms f(pre) g(post) h(w), each term's sum over a
batch is one matrix product, whatever the number of weights.
"""

import operator
from functools import cache, partial
from typing import NamedTuple

from netspec.errors import InputError, unknown
from netspec.formulas.expression import ONE, ZERO, Expr, Symbol, fold, node, parts, value_only, where
from netspec.formulas.parser import FUNCTIONS, Formula, Meanings, parse_formula
from netspec.formulas.reductions import ACROSS_UNITS
from netspec.words import joined

BACKPROPAGATION = "backpropagation"
PRE, POST, WEIGHT = SIDES = "pre", "post", "w"
_MOST_TERMS = 64


class LibraryRule(NamedTuple):
    formula: str
    phrase: str  # for a methods section


RULES = {
    "hebb": LibraryRule("pre * post", "Hebb's rule"),
    "oja": LibraryRule("post * (pre - post * w)", "Oja's rule"),
    "contrastive_hebbian": LibraryRule("pre.plus * post.plus - pre.minus * post.minus", "contrastive Hebbian learning"),
    "generec": LibraryRule("pre.minus * (post.plus - post.minus)", "generalised recirculation"),
}


class Term(NamedTuple):
    """A product, with a factor for each of SIDES."""

    pre: Expr = ONE
    post: Expr = ONE
    w: Expr = ONE


def rule_formula(text: str) -> Formula:
    return parse_formula(RULES[text].formula if text in RULES else str(text))


def phases_read(formula: Formula) -> list[str]:
    return list(dict.fromkeys(reference.variable for reference in formula.references if reference.variable))


def terms_of(formula: Formula) -> list[Term]:
    """Return a rule as a sum of products, or raise with the reason why it is none."""
    if len(formula.names) == 1 and formula.names[0].partition(".")[0] not in SIDES:
        raise InputError(unknown("rule", formula.names[0], [BACKPROPAGATION, *RULES]))
    across = {(name, 1): partial(_across_units, name) for name in ACROSS_UNITS}
    expression = value_only(formula.expression(Meanings(cache(_end), {**FUNCTIONS, **across})))
    if expression is ZERO or not formula.names:
        raise InputError("a rule must use `pre`, `post` or `w`.")
    return fold(_expanded)(expression)


def _end(name: str) -> Symbol:
    side, _, phase = name.partition(".")
    if side not in SIDES or (side == WEIGHT and phase):
        raise InputError(unknown("end of a weight", name, SIDES))
    return Symbol(name)


def _across_units(function: str, x: Expr) -> Expr:
    if _sides(x) not in ({PRE}, {POST}):
        raise InputError(f"in a rule, {function}() goes over the units of one end: give it `pre` or `post` alone.")
    return node(function, x)


def _sides(expr: Expr) -> set[str]:
    return {part.name.partition(".")[0] for part in parts(expr) if isinstance(part, Symbol)}


def _expanded(expr: Expr, operands: list[list[Term]]) -> list[Term]:
    if len(sides := _sides(expr)) < 2:
        return [Term(**{next(iter(sides), POST): expr})]
    match expr.op, operands:
        case "add", [first, second]:
            terms = first + second
        case "subtract", [first, second]:
            terms = first + _negated(second)
        case "negative", [first]:
            terms = _negated(first)
        case "multiply", [first, second]:
            terms = [Term(*map(operator.mul, a, b)) for a in first for b in second]
        case "divide", [first, [divisor]]:
            terms = [Term(*map(operator.truediv, term, divisor)) for term in first]
        case "where", [_, then, otherwise]:  # the condition is of one side, or it would have been refused already
            condition, side = expr.args[0], next(iter(_sides(expr.args[0])), POST)
            terms = [term._replace(**{side: where(condition, getattr(term, side), 0)}) for term in then]
            terms += [term._replace(**{side: where(condition, 0, getattr(term, side))}) for term in otherwise]
        case _:
            mixed = _sides(expr.args[1]) if expr.op == "divide" else sides
            named = joined(side for side in SIDES if side in mixed)
            raise InputError(
                f"a rule must be a sum of terms f(pre) * g(post) * h(w), and {_OPERATIONS.get(expr.op, 'a function')} "
                f"here takes {named} together. Apply it to each alone, and multiply or add the results."
            )
    return _collected(terms)


_OPERATIONS = {
    "divide": "a divisor",
    "abs": "abs()",
    "sqrt": "sqrt()",
    **dict.fromkeys(("less", "less_equal", "equal"), "a comparison, as in max(), min(), clip() or sign(),"),
}


def _negated(terms: list[Term]) -> list[Term]:
    return [term._replace(post=-term.post) for term in terms]


def _collected(terms: list[Term]) -> list[Term]:
    """Join the terms that differ in one end alone, as each costs a product."""
    for side in (POST, PRE):
        sums: dict[Term, Expr] = {}
        for term in terms:
            rest = term._replace(**{side: ONE})
            sums[rest] = sums.get(rest, ZERO) + getattr(term, side)
        terms = [rest._replace(**{side: factor}) for rest, factor in sums.items()]
    if len(terms) > _MOST_TERMS:
        raise InputError(f"multiplied out, this rule has more than {_MOST_TERMS} terms.")
    return terms
