"""What becomes of the variables from outside a declared loop, and of the statements that commute."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Set
from dataclasses import dataclass, replace

from optimizer.analysis.scalars import needs
from optimizer.frontend.text import words_of
from optimizer.frontend.unit import Unit
from optimizer.ir.expr import TRUE, Address, Binary, Cast, Element, Expr, Select, Symbol, nodes, symbols
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Assign, Block, Call, Opaque, Source, Stmt, While
from optimizer.ir.types import INT, Int, Pointer, Real, is_scalar
from optimizer.ir.walk import assigned, mentions, ordered, reads, statements, target_of
from optimizer.normalize.sources import own_statements
from optimizer.promised.head import Head
from optimizer.promised.results import name_behind

_WRITES = r"(\+\+|--|&)[\s(]*{0}\b|\b{0}[\s)]*(\+\+|--|([-+*/%&|^]|<<|>>)?=(?!=))"


@dataclass(frozen=True)
class Roles:
    outer: frozenset[Symbol]
    """The automatic variables that the loop names, and that are declared before its body."""
    changed: frozenset[Symbol]
    """Those, and the static ones, that it may assign."""
    sums: tuple[Symbol, ...]
    private: tuple[Symbol, ...]
    work_arrays: frozenset[str]
    """What is declared as `scratch`, and cannot be private."""
    commuting: tuple[Source, ...]
    """Statements that only one thread at a time may run."""


def named(function: Function, source: Source, kind: str) -> set[str]:
    """The arguments of the declarations of this kind that hold for the loop, or within it."""
    every = function.promises_within(source)
    return {"".join(argument.split()) for each in every if each.kind == kind for argument in each.arguments}


def last_words(names: Collection[str]) -> set[str]:
    return {words_of(name)[-1] for name in names}


def kin(function: Function, names: Set[str]) -> set[str]:
    """With the pointers that the function copies from these, or these from."""
    links = []
    for stmt in statements(function.body):
        if (target := target_of(stmt)) is not None and isinstance(target.type, Pointer):
            given = _choices((stmt.value,) if isinstance(stmt, Assign) else stmt.exprs)
            links.append({name_behind(each) for each in (target, *given) if isinstance(each.type, Pointer)} - {"?"})
    found = set(names)
    while wider := [link for link in links if link & found and link - found]:
        found = found.union(*wider)
    return found


def _choices(values: Iterable[Expr]) -> Iterator[Expr]:
    for value in values:
        yield from _choices((value.then, value.orelse)) if isinstance(value, Select) else (value,)


def roles(unit: Unit, function: Function, source: Source, head: Head, live: Set[Symbol], *, is_open: bool) -> Roles:
    """`live` may be read after the loop. With `is_open`, any sum may be reordered."""
    body = head.loop.body
    every = {s for s in mentions((head.loop,)) if s.declared and s.storage in ("automatic", "static", "receiver")}
    inside = {s for s in every if s.declared and s.declared.file == unit.main and s.storage == "automatic"}
    inside = {s for s in inside if s.declared and head.body_start <= s.declared.start < (source.end or 0)}
    outer = frozenset(s for s in mentions((head.loop,)) if s in every - inside or s.storage == "receiver")
    changed = outer & _changed(unit, body)
    if held := ordered(changed & {head.counter, *symbols(head.loop.condition)}):
        raise Refusal("no-loop", source.origin, f"its body changes `{held[0].name}`, by which it counts")
    commutes, scratch = last_words(named(function, source, "commutes")), named(function, source, "scratch")
    sums = [s for s in ordered(changed) if _is_sum(s, body)]
    commuting = tuple(_commuting(unit, body, commutes - {s.name for s in sums}, set(sums)))
    marked = [stmt for each in statements(body) if _is_bare(each) for stmt in statements((each,))]
    for total in ordered_sums(sums, body):
        is_free = is_open or total.name in commutes
        is_free |= bool(source.pragma and total in source.pragma.sums) or total in assigned(marked)
        if not is_free:
            cause = f"the sum into `{total.name}` must keep its order; `commutes({total.name})` would free it"
            raise Refusal("ordered-sum", source.origin, cause)
    apart = _plain(body, commuting)
    exposed, elsewhere = needs(apart), mentions(apart)
    private = [s for s in ordered(outer) if s.name in scratch and (s.length or not is_scalar(s.type) or s in changed)]
    work = [s for s in private if not _can_copy(unit, function, s)]
    private = [s for s in private if s not in work]
    for symbol in (s for s in ordered(changed & elsewhere) if s not in (*sums, *private, *work)):
        if symbol in exposed or symbol in live or symbol.exposed or symbol in mentions(commuting):
            hint = f"`scratch({symbol.name})` if each iteration sets it first, or `commutes({symbol.name})`"
            raise Refusal("promise", source.origin, f"its iterations share `{symbol.name}`; declare {hint}")
        private.append(symbol)
    for symbol in (s for s in (*sums, *private) if s.spelling or s.per_thread or s.length < 0):
        raise Refusal("promise", source.origin, f"a thread cannot have a copy of `{symbol.name}`")
    work_arrays = frozenset(scratch - {symbol.name for symbol in private})
    return Roles(outer, frozenset(changed), tuple(sums), tuple(private), work_arrays, commuting)


def _can_copy(unit: Unit, function: Function, symbol: Symbol) -> bool:
    """A thread's copy starts empty, and is reached only by its name in the loop's own text."""
    if symbol.storage != "automatic" or not symbol.declared:
        return False
    if is_scalar(symbol.type) and not (symbol.exposed or symbol.length):
        return True
    text, declared = unit.text_of(unit.main), symbol.declared
    declarator = text.code[declared.start : text.next_token(declared.end) + 1].decode("latin-1")
    is_empty = re.search(rf"\b{re.escape(symbol.name)}\s*[;,]$", declarator) and symbol not in function.parameters
    if not (is_scalar(symbol.type) or symbol.length or is_empty):
        return False
    sources = (stmt for stmt in statements(function.body) if isinstance(stmt, Source) and stmt.start > declared.end)
    own = (s for s in sources if any(p.kind == "scratch" and symbol.name in p.arguments for p in s.promises))
    at, elsewhere = declared.end, set[str]()
    for start, end in (
        *((text.previous_token(each.start), each.end or each.start) for each in own),
        (function.span.end, 0),
    ):
        elsewhere |= unit.words_reached(unit.main, at, start) if at < start else set()
        at = max(at, end)
    return symbol.name not in elsewhere


def _changed(unit: Unit, body: Block) -> set[Symbol]:
    """A scalar whose address is taken counts. In C++, so does any that unmodelled code might bind a reference to."""
    found = assigned(body)
    for source in (stmt for stmt in statements(body) if isinstance(stmt, Source)):
        for stmt in own_statements(source):
            every = (node for expr in stmt.exprs for node in nodes(expr))
            lent = (node.place for node in every if isinstance(node, Address))
            found |= {s for s in lent if isinstance(s, Symbol) and is_scalar(s.type) and not s.const} - _read_only(stmt)
            if isinstance(stmt, Opaque):
                found |= {s for s in stmt.mentions if not s.const and _may_write(unit, source, s)}
    return found


def _read_only(stmt: Stmt) -> set[Symbol]:
    """What a call is given only as a pointer or a reference to `const`."""
    parameters = stmt.callee.definition().parameters if isinstance(stmt, Call) and stmt.callee.definition else ()
    found: dict[bool, set[Symbol]] = {True: set(), False: set()}
    for parameter, argument in zip(parameters, stmt.exprs, strict=False):
        found[isinstance(parameter.type, Pointer) and parameter.type.const] |= symbols(argument)
    return found[True] - found[False]


def _may_write(unit: Unit, source: Source, symbol: Symbol) -> bool:
    text = unit.text_of(unit.main)
    end = source.end or len(text.raw)
    has_macro = not text.words(source.start, end - 1).isdisjoint(unit.preprocessor.macros)
    is_seen = re.search(_WRITES.format(re.escape(symbol.name)), text.code[source.start : end].decode("latin-1"))
    is_hidden = (has_macro and (symbol.is_assigned or symbol.storage == "static")) or (unit.is_cxx and symbol.exposed)
    return is_scalar(symbol.type) and (bool(is_seen) or is_hidden)


def _term(stmt: Stmt, total: Symbol) -> Expr | None:
    """What the statement adds to it, in its own type."""
    match stmt:
        case Assign(target, Binary("+" | "-" as op, left, right)) if target is total:
            term = right if left is total else left if right is total and op == "+" else total
            return None if total in symbols(term) else term
        case Assign(target, Cast(Binary("+" | "-", Cast(left), term, Int()))) if target is total is left:
            return None if total in symbols(term) else term
    return None


def _is_sum(total: Symbol, body: Block) -> bool:
    is_number = isinstance(total.type, Real) or (isinstance(total.type, Int) and total.type.bits >= INT.bits)
    uses = (stmt for stmt in statements(body) if total in reads(stmt) or target_of(stmt) is total)
    return is_number and not total.exposed and all(_term(stmt, total) is not None for stmt in uses)


def ordered_sums(sums: Iterable[Symbol], body: Block) -> list[Symbol]:
    """Those that would round differently. With one term an iteration, adding up the parts in order is the same sum."""
    every = statements(body)
    repeated = assigned(stmt for stmt in every if isinstance(stmt, While | Opaque))
    reals = (total for total in sums if isinstance(total.type, Real))
    return [total for total in reals if total in repeated or sum(target_of(stmt) is total for stmt in every) > 1]


def _is_bare(stmt: Stmt) -> bool:
    return isinstance(stmt, Source) and any(each.kind == "commutes" and not each.arguments for each in stmt.promises)


def _commuting(unit: Unit, block: Block, names: Set[str], sums: Set[Symbol]) -> Iterator[Source]:
    """The outermost statements that are declared so, or that themselves name something that is."""
    for stmt in block:
        if isinstance(stmt, Source):
            own = own_statements(stmt)
            only_sums = [target_of(each) in sums for each in own] == [True]
            if (_is_bare(stmt) and not only_sums) or not names.isdisjoint(_names_in(own)):
                if not (stmt.opens and stmt.end) or stmt.declarations is not None or _leaves(unit, stmt):
                    raise Refusal("promise", stmt.origin, "what commutes must be one whole statement, with no jump")
                yield stmt
                continue
        for inner in stmt.blocks:
            yield from _commuting(unit, inner, names, sums)


def _names_in(own: list[Stmt]) -> set[str]:
    parts = [node for stmt in own for expr in (*stmt.exprs, *filter(None, [target_of(stmt)])) for node in nodes(expr)]
    fields = {field.name for node in parts if isinstance(node, Element) for field in node.path}
    return fields | {symbol.name for node in parts for symbol in symbols(node) if symbol.declared}


def _leaves(unit: Unit, source: Source) -> bool:
    return not unit.words_reached(unit.main, source.start, source.end or 0).isdisjoint(("continue", "break"))


def _plain(block: Block, without: Collection[Source]) -> Block:
    """In the statements that `needs` knows."""
    result: list[Stmt] = []
    for stmt in block:
        if isinstance(stmt, Source):
            result += () if stmt in without else _plain(stmt.body, without)
        elif isinstance(stmt, Opaque):
            parts = (While((), TRUE, _plain(inner, without), (), stmt.origin) for inner in stmt.inner)
            result += [replace(stmt, inner=()), *parts]
        elif isinstance(stmt, Call) and stmt.result:
            result += [stmt, Assign(stmt.result, TRUE, stmt.origin)]
        else:
            result.append(stmt.map_blocks(lambda inner: _plain(inner, without)))
    return tuple(result)
