"""The formulas of an annotated routine: one for each setting of its options and each way through its shortcuts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from optimizer.ir.expr import ZERO, Binary, Const, Element, Expr, Poly, Symbol, loads
from optimizer.ir.region import Assume, Disjoint, Let, Refusal, Region, is_fixed
from optimizer.ir.simplify import negate, substitute
from optimizer.ir.stmt import Assign, Block, Exit, If
from optimizer.ir.types import Pointer
from optimizer.ir.walk import replace_statement, statements
from optimizer.library.expansion import Expansion
from optimizer.library.variants import Variant, variants
from optimizer.normalize.form import Semantics, normalize
from optimizer.normalize.places import close
from optimizer.recognition.formulas import Formula, formula, with_values
from optimizer.recognition.matching import matches

_MAX_BRANCHES = 5
"""On one way through a meaning."""


@dataclass(frozen=True)
class Form:
    expansion: Expansion
    formula: Formula
    """If the routine has a result, its target is that."""
    values: Mapping[Symbol, Const]
    """For the parameters that are not in the formula."""
    conditions: tuple[Expr, ...]
    """On the parameters. Under them the library computes the formula."""


def forms(expansion: Expansion) -> list[Form]:
    found: list[Form] = []
    for variant in variants(expansion.body, expansion.numbers.values()):
        region = _normal_form(expansion, variant)
        if region is None or (guards := _conditions(region)) is None:
            continue
        ways = [
            Form(expansion, own, {**variant.values, **_equalities(taken)}, (*guards, *taken))
            for taken, block in _ways(region.body, region.fixed, ())
            if (own := _formula(block))
        ]
        found += [
            replace(form, conditions=tuple(c for c in form.conditions if not _is_idle(c, form, ways))) for form in ways
        ]
    return found


def _normal_form(expansion: Expansion, variant: Variant) -> Region | None:
    results = [expansion.result] if expansion.result else []
    try:
        closed = close(variant.body, expansion.owned, results, lambda _: results)
        return normalize(closed, (), {}, Semantics(reassociate=True))[0]
    except Refusal:
        return None


def _conditions(region: Region) -> list[Expr] | None:
    """The user's region has guards against overlap of its own, on the same elements."""
    values: dict[Symbol, Expr] = {}
    conditions = []
    for guard in region.guards:
        if isinstance(guard, Let) and not loads(guard.value):
            values[guard.symbol] = substitute(guard.value, values)
        elif isinstance(guard, Assume):
            conditions.append(substitute(guard.condition, values))
        elif not isinstance(guard, Disjoint):
            return None
    return conditions


def _ways(block: Block, fixed: frozenset[Symbol], taken: tuple[Expr, ...]) -> Iterator[tuple[tuple[Expr, ...], Block]]:
    branch = next((s for s in statements(block) if isinstance(s, If) and is_fixed(s.condition, fixed)), None)
    if branch is None:
        yield taken, block
    elif len(taken) < _MAX_BRANCHES:
        for claim, side in ((branch.condition, branch.then), (negate(branch.condition), branch.orelse)):
            if negate(claim) not in taken:
                yield from _ways(replace_statement(block, branch, side), fixed, tuple(dict.fromkeys((*taken, claim))))


def _formula(block: Block) -> Formula | None:
    """A result that is a constant, such as a status, is no part of it."""
    *body, last = block[: next((at for at, stmt in enumerate(block) if isinstance(stmt, Exit)), -1) + 1] or block
    if not isinstance(last, Exit):
        return None
    for result, value in last.results:
        if not isinstance(value, Const):
            cell = Element(Symbol(result.name, Pointer(result.type)), ZERO, result.type)
            body.append(Assign(cell, value, last.origin))
    return formula(tuple(body))


def _equalities(conditions: Sequence[Expr]) -> dict[Symbol, Const]:
    tests = (test for test in conditions if isinstance(test, Binary) and test.op == "==")
    return {t.left: t.right for t in tests if isinstance(t.left, Symbol) and isinstance(t.right, Const)}


def _is_idle(condition: Expr, form: Form, ways: Sequence[Form]) -> bool:
    """Whether it only rules out a shortcut that computes the same, as `beta == 1` does and `beta == 0` does not."""
    if not (values := _equalities([negate(condition)])):
        return False
    special = with_values(form.formula, {symbol: value.value for symbol, value in values.items()})
    parameters = {*form.expansion.parameters, *form.expansion.numbers.values()}
    return any(
        all(value in (parameter, Poly.of(parameter)) for parameter, value in arguments.items())
        for other in ways
        if set(other.conditions) <= {*form.conditions, negate(condition)} and negate(condition) in other.conditions
        for arguments in matches(other.formula, special, parameters)
    )
