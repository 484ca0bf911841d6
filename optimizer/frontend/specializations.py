"""The instances of the project's templates that a translation unit uses. libclang shows them only at their uses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from optimizer.frontend import clang, linkage
from optimizer.frontend.pointers import candidates
from optimizer.frontend.spellings import spelling_of
from optimizer.frontend.typetable import Unsupported
from optimizer.ir.function import TypeTest
from optimizer.ir.types import Span

MAX_INSTANCES = 4
"""That one template is rewritten for."""

_CLASSES = (*clang.CLASSES, "CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION")
_USES = ("CALL_EXPR", "DECL_REF_EXPR")


def instances(scope: Iterable[clang.Cursor]) -> list[clang.Cursor]:
    """Their definitions, as the plain functions of `scope` come to need them."""
    pending = [cursor for cursor in candidates(scope) if not linkage.is_in_template(cursor)][::-1]
    found: dict[int, clang.Cursor] = {}
    while pending:
        used = (node.referenced for node in clang.descendants(pending.pop()) if clang.kind_of(node) in _USES)
        for function in (each for each in used if each is not None and clang.kind_of(each) in clang.FUNCTIONS):
            if clang.identity(function) not in found and not clang.in_system_header(function):  # noqa: SIM102
                if clang.template_of(function) is not None and (definition := function.get_definition()) is not None:
                    found[clang.identity(function)] = definition
                    pending.append(definition)
    return list(found.values())


def templates(scope: Iterable[clang.Cursor], file: str) -> dict[int, tuple[clang.Cursor, clang.Cursor]]:
    """The file's generic functions by where their names stand, each with the declaration that holds it."""

    def visit(cursors: Iterable[clang.Cursor], holder: clang.Cursor) -> Iterator[tuple[clang.Cursor, clang.Cursor]]:
        for cursor in cursors:
            kind = clang.kind_of(cursor)
            if (
                kind not in (*clang.SCOPES, *_CLASSES, *clang.FUNCTIONS, "FUNCTION_TEMPLATE")
                or place(cursor)[0] != file
            ):
                continue
            if kind in (*clang.SCOPES, *_CLASSES):
                yield from visit(clang.children(cursor), holder or (cursor if kind in _CLASSES else None))
            elif clang.is_definition(cursor) and (kind == "FUNCTION_TEMPLATE" or linkage.is_in_template(cursor)):
                yield cursor, holder or cursor

    found = list(visit(scope, None))
    counts = Counter(place(cursor) for cursor, _ in found)  # One use of a macro may define several.
    return {place(cursor)[1]: (cursor, holder) for cursor, holder in found if counts[place(cursor)] == 1}


def place(function: clang.Cursor) -> tuple[str, int]:
    file, _, offset = clang.position(function.location)
    return file, offset


def type_test(instance: clang.Cursor, template: clang.Cursor) -> TypeTest:
    """Within a class, its bare name stands for the instance."""
    types, values = {}, {}
    if linkage.is_in_template(template):
        types[instance.semantic_parent.spelling] = instance.semantic_parent.type
    if clang.kind_of(template) == "FUNCTION_TEMPLATE":
        parameters = [each for each in clang.children(template) if clang.kind_of(each).startswith("TEMPLATE_")]
        for parameter, argument in zip(parameters, clang.template_arguments(instance), strict=False):
            if argument is None:
                raise Unsupported("its template takes a pack, a template or an address", "template")
            if isinstance(argument, int):
                values[parameter.spelling] = argument
            else:
                types[parameter.spelling] = argument
    if not types and not values:
        raise Unsupported("its template's arguments are not known", "template")
    if not all(name.isidentifier() for name in (*types, *values)):
        raise Unsupported("a parameter of its template has no name", "template")
    spelt, needs = [], set[Span]()
    for name, type_ in types.items():
        if (found := spelling_of(type_)) is None or "__attribute__" in found[0]:
            raise Unsupported(f"its template is used with `{type_.spelling}`, which has no public name", "template")
        spelt.append((name, found[0]))
        needs |= found[1]
    return TypeTest(tuple(spelt), tuple(values.items()), frozenset(needs))
