"""Check that all that a fast path names can be named where it stands, before the user's function, and at its call."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from optimizer.frontend.text import words_of
from optimizer.frontend.unit import Unit
from optimizer.ir.expr import Address, Apply, Element, Expr, Symbol, Text, is_message, nodes
from optimizer.ir.lists import POSITION, inspected, query_of
from optimizer.ir.region import Assume, Let, Refusal, Region
from optimizer.ir.stmt import Effect, Exit, Origin
from optimizer.ir.types import VOID, Code, Field, Int, Other, Pointer, Record, Span, Type
from optimizer.ir.walk import effects, statements, target_of
from optimizer.normalize.sites import Site


def check_function(unit: Unit, function: Span) -> None:
    text = unit.text_of(unit.main)
    body = text.find(b"{", function.start) or function.end
    head = unit.words_reached(unit.main, function.start, body)
    above = text.directives_in(text.previous_token(function.start), function.start)
    origin = unit.preprocessor.origin(function)
    if head & {"constexpr", "consteval", "__device__", "__global__"}:
        raise Refusal("unmodelled", origin, "its function cannot call ordinary code")
    if not unit.is_cxx and "static" not in head and head & {"inline", "__inline", "__inline__"}:
        raise Refusal("unmodelled", origin, "its function is an external inline one, which cannot call a static one")
    if any(each.name == "pragma" and each.argument.startswith(("omp declare", "acc")) for each in above):
        raise Refusal("pragma", origin, "a pragma governs its function")


def check_names(unit: Unit, site: Site, region: Region, place: int) -> None:
    """`place` is where the fast path will stand."""
    precedes, function = unit.preprocessor.precedes, site.function
    for symbol in region.inputs:
        if symbol.name.startswith("["):
            raise Refusal("invisible", None, "it uses a structured binding that is declared outside it")
        where = symbol.declared
        is_own = where and where.file == unit.main and function.span.start <= where.start < function.span.end
        is_hidden = not unit.is_cxx and symbol.name in function.local_names
        if symbol.storage == "code" and where and (is_hidden or not precedes(where, site.start)):
            raise Refusal("invisible", None, f"its guard needs the function `{symbol.name}`, which is not known here")
        if symbol.storage == "static" and not is_own and (is_hidden or not precedes(where, site.start)):
            raise Refusal("invisible", None, f"a helper uses `{symbol.name}`, which cannot be named here")
    for field in site.closed.members.fields:
        # A method sees its whole class.
        if not unit.can_name((where := field.owner.defined) and replace(where, end=where.start + 1), site.start):
            raise Refusal("invisible", None, f"a helper uses the member `{field.name}`, which is not known here")
    for field in site.closed.members.hidden:
        if field.is_reference or not (field.owner.name and unit.can_name(field.owner.defined, place)):
            raise Refusal("invisible", None, f"the non-public member `{field.name}` cannot be reached from here")
    for effect in effects(region.body):
        if not all(unit.can_name(span, place) and unit.includes(span) for span in effect.needs):
            raise Refusal("invisible", effect.origin, f"`{effect.name}` is not declared before `{function.name}`")
        if words := [word for word in words_of(" ".join(effect.pieces)) if unit.preprocessor.active(word)]:
            raise Refusal("invisible", effect.origin, f"`{min(words)}` is a macro too")
    for origin, node in _nodes(region):
        if isinstance(node, Element) and node.path and not unit.includes(defined := node.path[0].owner.defined):
            header = Path(defined.file if defined else "").name
            raise Refusal("invisible", origin, f"its guards need `{header}`, which this file does not include")
        if name := _invisible(node, unit, place):
            raise Refusal(
                "invisible", origin, f"{name} cannot be named before `{function.name}`, where the fast path goes"
            )


def _nodes(region: Region) -> Iterator[tuple[Origin | None, Expr]]:
    for stmt in statements(region.body):
        if isinstance(stmt, Effect):
            parts = (node for argument in stmt.arguments for node in nodes(argument))
            yield from ((stmt.origin, node) for node in parts if not _is_printed(node, stmt))
            continue
        outputs = [output for output, _ in stmt.results] if isinstance(stmt, Exit) else [target_of(stmt)]
        yield from ((stmt.origin, node) for expr in (*stmt.exprs, *outputs) if expr for node in nodes(expr))
    values = (
        guard.value if isinstance(guard, Let) else guard.condition
        for guard in region.guards
        if isinstance(guard, Let | Assume)
    )
    yield from ((None, node) for expr in (*values, *region.inputs) for node in nodes(expr))
    hidden = (part for guard in region.guards if isinstance(guard, Let) for part in inspected(guard.value))
    yield from ((None, n) for part in hidden for n in nodes(part) if not (n.type == POSITION or query_of(n)))


def _is_printed(node: Expr, effect: Effect) -> bool:
    return isinstance(node, Text) and any(is_message(each) and node in nodes(each) for each in effect.arguments)


def _is_known(field: Field, unit: Unit, place: int) -> bool:
    defined = field.owner.defined
    return not (defined and defined.guest) or (unit.can_name(defined, place) and field.name not in unit.macro_names)


def _invisible(node: Expr, unit: Unit, place: int) -> str:
    precedes = unit.can_name
    match node:
        case Symbol(name, _, "macro") if not precedes(node.declared, place):
            return f"the macro `{name}`"
        case Apply(routine) if not precedes(routine.declared, place):
            return f"`{routine.name}`"
        case Text():
            return "a string"
        case Address(Element(type=Record()) as member) if name := _invisible(member, unit, place):
            return name
        case Element(path=path) if hidden := [field.name for field in path if field.access != "public"]:
            return f"the non-public member `{hidden[0]}`"
        case Element(path=path) if unknown := [field for field in path if not _is_known(field, unit, place)]:
            return f"the member `{unknown[0].name}`"
    type_: Type = node.type
    while isinstance(type_, Pointer):
        type_ = type_.target
    if isinstance(type_, Code) and not (type_.name and all(precedes(span, place) for span in type_.needs)):
        return "the type of a function"
    if isinstance(type_, Int) and type_.name == "_Bool" and unit.is_cxx:
        return "C's `_Bool`"
    is_nameless = isinstance(type_, Record) and not (type_.name and precedes(type_.defined, place))
    return (
        f"the type `{type_.name or 'of a struct'}`"
        if is_nameless or (isinstance(type_, Other) and type_ != VOID)
        else ""
    )
