"""What keeps a loop on one thread, although its iterations are independent."""

from __future__ import annotations

import re

from optimizer.frontend.text import words_of
from optimizer.frontend.unit import Unit
from optimizer.ir.function import Function
from optimizer.ir.stmt import Call, Source
from optimizer.ir.types import Span
from optimizer.ir.walk import ordered, statements
from optimizer.promised.trace import Trace
from optimizer.promised.variables import Roles

_BINDING = re.compile(r"\bauto\b[\s&]*(?:const\b[\s&]*)?\[([\w\s,]+)\]")
_SETS_BIT = re.compile(r"(bitset|[Bb]it_reference)\b.*::(operator[|&^]?=|set|reset|flip)`")
_OWN_BITS = re.compile(r"\b(?:vector\s*<\s*bool|bitset\s*<[^;>]*)\s*>\s*(\w+)")


def why_serial(unit: Unit, function: Function, source: Source, own: Roles, found: Trace) -> str:
    """Empty if threads may share it."""
    for name in sorted(own.work_arrays):
        return f"no thread can have a copy of `{name}`; declare it within the loop"
    for symbol in ordered(found.per_thread):
        return f"other threads would see another `{symbol.name}`"
    if _shares_bits(unit, source, found):
        return "it writes bits that may share a word"
    calls = any(isinstance(stmt, Call) for stmt in statements(own.commuting))
    if calls and function.span in found.helpers:
        return "a statement that commutes may come to itself again, and would wait forever"
    before = unit.text_of(unit.main).code[function.span.start : source.start].decode("latin-1")
    bound = {name for names in _BINDING.findall(before) for name in words_of(names)}
    for name in sorted(bound & unit.words_reached(unit.main, source.start, source.end or 0)):
        return f"`{name}` is a structured binding, which clang cannot hand to threads"
    return ""


def _shares_bits(unit: Unit, source: Source, found: Trace) -> bool:
    """Whether it sets an element of a `vector<bool>` or a `bitset` that is not an iteration's own."""
    origins = [each.origin for each in found.blind if each.origin and _SETS_BIT.search(each.cause)]
    spans = (Span(unit.main, source.start, source.end or 0), *found.helpers) if origins else ()
    texts = (unit.text_of(each.file).code[each.start : each.end].decode("latin-1") for each in spans)
    own = {name for text in texts for name in _OWN_BITS.findall(text)}
    lines = (unit.text_of(each.file).code.splitlines()[each.line - 1].decode("latin-1") for each in origins)
    return any(own.isdisjoint(words_of(line)) for line in lines)
