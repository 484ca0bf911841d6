"""The head of a declared loop, which must count as OpenMP's loops do."""

from __future__ import annotations

import re
from dataclasses import dataclass

from optimizer.frontend.text import SourceText
from optimizer.frontend.unit import Unit
from optimizer.ir.expr import Binary, Cast, Symbol, symbols
from optimizer.ir.promises import DISTRIBUTED
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Block, Jump, Opaque, Source, While
from optimizer.ir.types import INT, Int
from optimizer.ir.walk import statements

_HEAD = re.compile(
    r"\s*(?P<type>[\w:<>\s]*?)\b(?P<counter>\w+)\s*=(?P<first>[^;]+);\s*(?P=counter)\s*<(?P<inclusive>=?)(?P<bound>[^;]+);"
    r"\s*(?:\+\+\s*(?P=counter)|(?P=counter)\s*(?:\+\+|\+=\s*1|=\s*(?P=counter)\s*\+\s*1))\s*"
)
_LEAVING = frozenset({"return", "goto", "throw", "longjmp", "siglongjmp", "co_return", "co_yield", "co_await"})


@dataclass(frozen=True)
class Head:
    counter: Symbol
    first: str
    end: str
    """As C, of type `long`."""
    body_start: int
    loop: While


def head_of(unit: Unit, source: Source) -> Head:
    text = unit.text_of(unit.main)
    opening = text.code.find(b"(", text.next_token(source.start))
    closing = text.find(b")", opening + 1) or opening
    if not (source.opens and source.end) or text.directives_in(opening, closing):
        raise Refusal("macro", source.origin, "a macro or a directive hides a part of the loop")
    *before, loop = own = [each for each in source.body if getattr(each, "code", "") != DISTRIBUTED]
    for opaque in (each for each in own if isinstance(each, Opaque)):
        raise Refusal(opaque.code, opaque.origin, opaque.cause)
    parts = _HEAD.fullmatch(text.plain[opening + 1 : closing].decode(errors="surrogateescape"))
    is_single = parts and "," not in _without_brackets(parts["first"])
    if not (parts and is_single and isinstance(loop, While) and (counter := _counter(tuple(before), loop))):
        raise Refusal("no-loop", source.origin, "its head is not like `for (i = first; i < end; i++)`")
    if not parts["type"].strip() and (counter.exposed or counter.storage == "static"):
        cause = f"other code may read its counter `{counter.name}`; declare that in the loop's head"
        raise Refusal("promise", source.origin, cause)
    _check_stays(unit, text, source, loop)
    first, bound = (" ".join(parts[name].split()) for name in ("first", "bound"))
    return Head(counter, f"(long)({first})", f"(long)({bound}){' + 1' * bool(parts['inclusive'])}", closing + 1, loop)


def _without_brackets(code: str) -> str:
    shorter = re.sub(r"\([^()]*\)", "", code)
    return code if shorter == code else _without_brackets(shorter)


def _counter(before: Block, loop: While) -> Symbol | None:
    """If the head has no other effect, and compares the counter as the number that it is."""
    match before, loop.test, loop.condition:
        case (Assign(Symbol(type=Int() as type_) as counter, first),), (), Binary("<" | "<=", left, bound):
            is_exact = not isinstance(left, Cast) or (isinstance(left.type, Int) and left.type.holds(type_))
            is_exact = is_exact or (isinstance(left.type, Int) and (known := number(first)) is not None and known >= 0)
            is_own = (left.operand if isinstance(left, Cast) else left) is counter
            is_own &= counter not in symbols(bound) | symbols(first)
            return counter if is_exact and is_own and type_.bits >= INT.bits and not type_.enum else None
    return None


def _check_stays(unit: Unit, text: SourceText, source: Source, loop: While) -> None:
    if words := _LEAVING & unit.words_reached(unit.main, source.start, source.end or 0):
        raise Refusal("early-exit", source.origin, f"it may be left by `{min(words)}`")
    for label in (
        each for each in statements(loop.body) if isinstance(each, Opaque) and each.label not in ("", "case")
    ):
        raise Refusal("early-exit", label.origin, "control can jump into it")
    pending = [(stmt, source) for stmt in loop.body]
    while pending:
        stmt, around = pending.pop()
        hides = isinstance(stmt, Opaque) and not text.starts_with(b"switch", around.start) and not stmt.inner
        hides = hides and "break" in unit.words_reached(unit.main, around.start, around.end or source.end or 0)
        if hides or (isinstance(stmt, Jump) and stmt.kind == "break"):
            raise Refusal("early-exit", stmt.origin, f"it may end early, on line {stmt.origin.line}")
        own = (text.starts_with(word, around.start) for word in (b"switch", b"for", b"while", b"do"))
        if not isinstance(stmt, While) and not (isinstance(stmt, Opaque) and around is not source and any(own)):
            pending += [(each, stmt if isinstance(stmt, Source) else around) for b in stmt.blocks for each in b]
