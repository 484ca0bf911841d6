"""Copy out of a file what other code needs in order to compile without it, and without the project's headers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

from optimizer.frontend import clang
from optimizer.frontend.clang import Cursor
from optimizer.frontend.text import words_of
from optimizer.frontend.unit import Unit
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Origin
from optimizer.ir.types import Span


@dataclass(frozen=True)
class _Part:
    span: Span
    text: str


def parameters_of(unit: Unit, function: Cursor) -> list[str]:
    """As they are written."""
    return [" ".join(_text(unit, clang.span_of(each)).split()) for each in function.get_arguments()]


def extents_of(unit: Unit, function: Cursor) -> dict[str, str]:
    """What stands in the first brackets of each parameter that has some, if that is sure to change nothing."""
    pattern = r"\b{}\s*\[(?:\s*(?:static|const|restrict|__restrict)\b)*([\w\s()*/+-]+)\]"
    texts = zip((each.spelling for each in function.get_arguments()), parameters_of(unit, function), strict=True)
    found = {name: match[1].strip() for name, text in texts if (match := re.search(pattern.format(name), text))}
    return {name: text for name, text in found.items() if not re.search(r"\+\+|--", text)}


def row_lengths_of(function: Cursor) -> dict[str, int]:
    """The number of scalars in a row of each parameter such as `double p[][3]`."""
    found = {}
    for parameter in function.get_arguments():
        whole, length = parameter.type.get_canonical(), 1
        row = (whole.get_pointee() if whole.kind.name == "POINTER" else whole.get_array_element_type()).get_canonical()
        while row.kind.name == "CONSTANTARRAY":
            row, length = row.element_type.get_canonical(), length * row.element_count
        found[parameter.spelling] = length
    return {name: length for name, length in found.items() if length > 1}


def declarations_for(unit: Unit, function: Cursor, words: Set[str], variables: Mapping[str, Span | None]) -> list[str]:
    """The includes, macros, types and prototypes that `words` need, and the `variables` of the file or the function.

    A constant is copied, and any other variable is declared `extern`. Raises a `Refusal` if it is `static`.
    """
    holders = (function, *(each for each, _ in unit.definitions() if variables and not clang.same(each, function)))
    local = [
        each for own in holders for each in clang.descendants(own) if clang.kind_of(each) in ("VAR_DECL", *clang.TYPES)
    ]
    local = [
        each for each in local if clang.kind_of(each) in clang.TYPES or each.storage_class.name in ("STATIC", "EXTERN")
    ]
    cursors = [*unit.declarations(), *local]
    named: dict[str, list[int]] = {}
    for at, cursor in enumerate(cursors):
        for name in _names(cursor):
            if clang.kind_of(cursor) != "VAR_DECL" or (name in variables and _is_meant(cursor, variables[name])):
                named.setdefault(name, []).append(at)
    macros: dict[str, str] = {}
    parts: dict[int, _Part] = {}
    seen, pending = set(words), sorted(words)
    while pending:
        word, texts = pending.pop(), []
        for macro in unit.preprocessor.active(word)[-1:]:
            head = word if macro.parameters is None else f"{word}({macro.parameters})"
            macros[word] = f"#undef {word}\n#define {head} {' '.join(macro.body.split())}"
            texts.append(macro.body)
        for at in named.get(word, ())[-1:] if word in variables else named.get(word, ()):
            if clang.kind_of(cursors[at]) != "FUNCTION_DECL" or word in words:
                parts[at] = _part(unit, cursors[at])
                texts.append(parts[at].text)
        pending += sorted(new := set(words_of(" ".join(texts))) - seen)
        seen |= new
    is_alone = (seen & unit.taken_names) <= {*named, *macros, *(word for word in seen if word.startswith("__builtin"))}
    spans = [part.span for part in parts.values()]
    kept = [parts[at].text for at in sorted(parts) if not any(_is_inside(parts[at].span, span) for span in spans)]
    includes = [] if is_alone else list(dict.fromkeys(_system_includes(unit)))
    groups = (includes, [macros[name] for name in sorted(macros)], list(dict.fromkeys(kept)))
    return [line for group in groups if group for line in (*"\n".join(group).split("\n"), "")]


def _is_meant(variable: Cursor, declared: Span | None) -> bool:
    span = clang.span_of(variable)
    return variable.linkage.name != "NO_LINKAGE" or (declared is not None and span.start == declared.start)


def _names(cursor: Cursor) -> Iterator[str]:
    """With those of the tags and enumerators that are declared within it."""
    kind = clang.kind_of(cursor)
    inner = clang.descendants(cursor) if kind in clang.TYPES[1:] else ()
    own = (cursor, *(each for each in inner if clang.kind_of(each) in ("ENUM_CONSTANT_DECL", *clang.TYPES)))
    return (each.spelling for each in own if kind in ("VAR_DECL", "FUNCTION_DECL", *clang.TYPES))


def _text(unit: Unit, span: Span) -> str:
    code = unit.text_of(span.file).code[span.start : span.end].decode(errors="surrogateescape")
    return re.sub(r"\s*\n", "\n", code)


def _part(unit: Unit, cursor: Cursor) -> _Part:
    span, name, kind = clang.span_of(cursor), cursor.spelling, clang.kind_of(cursor)
    origin = Origin(*clang.position(cursor.location)[:2])
    if kind in clang.TYPES:
        end = unit.text_of(span.file).find(b";", span.end) or span.end
        tail = _text(unit, Span(span.file, span.end, end))
        text = f"{_text(unit, span)}{tail if re.fullmatch(r'(?s) *__attribute__.*[)] *', tail) else ''};"
        spelt, size = cursor.type.spelling, cursor.type.get_size()
        # A pragma or a flag may have packed it.
        if (
            clang.kind_of(clang.canonical(cursor.type).get_declaration()) in clang.TYPES[1:3]
            and size > 0
            and "(" not in spelt
        ):
            is_defined = clang.is_definition(cursor) and "{" in text
            text += f'\n_Static_assert(sizeof({spelt}) == {size}, "the layout has changed");' if is_defined else ""
        return _Part(span, text)
    nowhere, declared = Span("", 0, 0), f"__typeof__({cursor.type.spelling}) {name}"
    if cursor.linkage.name == "EXTERNAL" and not (kind == "VAR_DECL" and _initializer(unit, cursor)):
        return _Part(nowhere, f"extern {'__thread ' * (kind == 'VAR_DECL' and cursor.tls_kind.value != 0)}{declared};")
    if kind == "VAR_DECL" and (value := _initializer(unit, cursor)):
        return _Part(nowhere, f"static {declared} = {value};")
    raise Refusal("linkage", origin, f"it uses `{name}`, which is `static`, so that no other file can reach it")


def _initializer(unit: Unit, variable: Cursor) -> str:
    """Of a constant."""
    span = clang.span_of(variable)
    whole = _text(unit, Span(span.file, clang.position(variable.location)[2], span.end))
    is_constant = re.match(r"const\b[^*]*$", clang.canonical(variable.type).spelling)
    return whole.partition("=")[2].strip() if is_constant else ""


def _is_inside(inner: Span, outer: Span) -> bool:
    return inner != outer and inner.file == outer.file and outer.start <= inner.start and inner.end <= outer.end


def _system_includes(unit: Unit) -> Iterator[str]:
    project = unit.preprocessor.files
    for cursor in (each for each in unit.top_level if clang.kind_of(each) == "INCLUSION_DIRECTIVE"):
        if clang.file_of(cursor) in project and cursor.get_included_file().name not in project:
            yield f"#include <{cursor.spelling}>"
