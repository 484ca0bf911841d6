"""Types as code at file scope can spell them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from optimizer.frontend import clang
from optimizer.ir.types import Span

_SCOPES = ("TRANSLATION_UNIT", *clang.SCOPES)


def spelling_of(type_: Any) -> tuple[str, frozenset[Span]] | None:
    """With the declarations that must come before the text. None if it holds a local, private or unnamed type."""
    tags = list(_tags(type_))
    text = clang.canonical(type_).spelling.replace("(anonymous namespace)::", "")
    if any(word in text for word in ("(lambda", "(unnamed", "(anonymous")) or not all(map(_is_public, tags)):
        return None
    return text, frozenset(clang.span_of(tag.get_definition() or tag) for tag in tags)


def _tags(type_: Any) -> Iterator[clang.Cursor]:
    type_ = clang.canonical(type_)
    if (declaration := type_.get_declaration()).location.file:
        yield declaration
        parts = [type_.get_template_argument_type(at) for at in range(type_.get_num_template_arguments())]
        parts += [declaration.semantic_parent.type]
    elif is_function(type_):
        parts = [type_.get_result(), *type_.argument_types()]
    else:
        parts = [type_.get_pointee(), type_.get_array_element_type()]
    for part in (part for part in parts if part._kind_id):
        yield from _tags(part)


def is_function(type_: Any) -> bool:
    """With a prototype."""
    return bool(clang.canonical(type_)._kind_id == 111)


def _is_public(tag: clang.Cursor) -> bool:
    scope = clang.kind_of(tag.semantic_parent)
    return scope in _SCOPES or (scope not in clang.FUNCTIONS and tag.access_specifier.name == "PUBLIC")
