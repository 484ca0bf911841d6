"""Find the calls of annotated routines whose results nothing reads."""

from __future__ import annotations

import re
from collections.abc import Iterator

from optimizer.frontend.unit import Unit
from optimizer.ir.expr import Address, Binary, Element, Expr, Symbol, symbols, uncast
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Call, Opaque, Source, Stmt, While
from optimizer.ir.types import Int, Pointer, Real, is_scalar
from optimizer.ir.walk import holds, statements, target_of
from optimizer.library.routines import Routines
from optimizer.misuse.arguments import Fault
from optimizer.normalize.sites import Sites
from optimizer.scope.rules import UNUSED

_DISCARDED = re.compile(rb"\(\s*void\s*\)|static_cast\s*<\s*void\s*>")


def unused_results(unit: Unit, routines: Routines, function: Function) -> Iterator[Fault]:
    results = _Results(unit, routines, function)
    for source in results.sources:
        match source.body:
            case (Call(result=None) as call,):
                message = results.why_useless(source, call, None)
            case (Call(result=Symbol() as result) as call, Assign(Symbol() as kept, value)) if uncast(value) is result:
                message = results.why_useless(source, call, kept)
            case _:
                continue
        if message:
            yield Fault(UNUSED, source, message)


class _Results:
    def __init__(self, unit: Unit, routines: Routines, function: Function) -> None:
        self._unit = unit
        self._routines = routines
        self._function = function
        self._sites = Sites(unit, function, routines)
        self._every = statements(function.body)
        self.sources = [stmt for stmt in self._every if isinstance(stmt, Source)]

    def why_useless(self, source: Source, call: Call, kept: Symbol | None) -> str:
        routines, name = self._routines, call.callee.name
        if not (source.opens and source.end and any(each.means for each in routines.annotations(call.callee))):
            return ""
        if _DISCARDED.match(self._unit.text_of(self._unit.main).code, source.start):
            return ""
        if not routines.has_work((call,)) or (kept and not self._is_dead(kept, source)):
            return ""
        try:
            function, parts = routines.meaning(call).function, self._sites.inlined(source)
        except Refusal:
            return ""
        written = [target_of(stmt) for stmt in statements(parts.body)]
        if any(isinstance(each, Symbol) and each.storage == "static" for each in written):
            return ""
        pointers = [at for at, each in enumerate(function.parameters) if isinstance(each.type, Pointer)]
        outputs = [call.arguments[at] for at in pointers if routines.borrows(call.callee, at) != "read"]
        if not outputs:
            if any(isinstance(each, Element) for each in written) or function.result is None:
                return ""
            return f"the result of `{name}`{f', in `{kept.name}`,' if kept else ''} is never read"
        variables = [_variable(output) for output in outputs]
        if all(v and self._is_unread(v, output, source) for v, output in zip(variables, outputs, strict=True)):
            names = " and ".join(dict.fromkeys(f"`{each.name}`" for each in variables if each))
            return f"what `{name}` writes to {names} is never read"
        return ""

    def _is_dead(self, variable: Symbol, source: Source) -> bool:
        is_own = variable.storage == "automatic" and variable.declared and not (variable.exposed or variable.spelling)
        return bool(is_own) and is_scalar(variable.type) and variable not in self._sites.live_after(source)

    def _is_unread(self, variable: Symbol, output: Expr, source: Source) -> bool:
        if isinstance(uncast(output), Address):
            return not isinstance(variable.type, Pointer) and self._is_dead(variable, source)
        return self._owns(variable) and not self._may_repeat(source) and not self._is_named_after(variable, source)

    def _owns(self, pointer: Symbol) -> bool:
        """Whether it is a local array, or holds only new memory, and no other pointer is made from it."""
        if pointer.storage != "automatic" or pointer.exposed or pointer in self._function.parameters:
            return False
        if not (declared := pointer.declared) or pointer.spelling.startswith("&"):
            return False
        text = self._unit.text_of(declared.file).code[declared.start : declared.end]
        is_array = re.search(rb"\b%b\s*\[" % re.escape(pointer.name.encode(errors="surrogateescape")), text)
        own = [each for each in self.sources if each.start < declared.end <= (each.end or 0)][-1:]
        declaration = {id(stmt) for stmt in statements(own)} if is_array else set()
        calls = (
            stmt
            for stmt in self._every
            if isinstance(stmt, Call) and not any(isinstance(a.type, Pointer) for a in stmt.arguments)
        )
        new = {call.result for call in calls if self._routines.effects(call.callee) == "allocates"}
        for stmt in (stmt for stmt in self._every if id(stmt) not in declaration):
            if target_of(stmt) is pointer:
                if not isinstance(stmt, Assign) or not (uncast(stmt.value) in new or number(stmt.value) == 0):
                    return False
            elif self._hands_on(stmt, pointer):
                return False
        return True

    def _hands_on(self, stmt: Stmt, pointer: Symbol) -> bool:
        if isinstance(stmt, Call):
            if self._routines.effects(stmt.callee) == "releases":
                return False
            given = (at for at, each in enumerate(stmt.arguments) if _leads_into(each, pointer))
            return not all(self._routines.borrows(stmt.callee, at) for at in given)
        if isinstance(stmt, Assign):
            return _leads_into(stmt.value, pointer) or (
                isinstance(stmt.target, Element)
                and isinstance(stmt.target.type, Pointer)
                and pointer in symbols(stmt.target)
            )
        return isinstance(stmt, Opaque) and pointer in stmt.mentions

    def _may_repeat(self, source: Source) -> bool:
        """A later iteration may read it."""
        jumps_back = any(isinstance(s, Opaque) and s.label and s.origin.line <= source.origin.line for s in self._every)
        return jumps_back or any(isinstance(stmt, While | Opaque) and holds(stmt, source) for stmt in self._every)

    def _is_named_after(self, pointer: Symbol, source: Source) -> bool:
        """In any build, other than to free it."""
        start = source.end or source.start
        for later in (each for each in self.sources if each.start >= (source.end or 0) and each.end):
            match later.body:
                case (Call(callee=callee),) if self._routines.effects(callee) == "releases":
                    if pointer.name in self._unit.words_reached(self._unit.main, start, later.start - 1):
                        return True
                    start = later.end or start
        return pointer.name in self._unit.words_reached(self._unit.main, start, self._function.span.end)


def _variable(pointer: Expr) -> Symbol | None:
    match uncast(pointer):
        case (Symbol() as variable) | Address(Symbol() as variable):
            return variable
        case Binary("+", base) if not isinstance(base, Address):
            return _variable(base)
    return None


def _leads_into(expr: Expr, pointer: Symbol) -> bool:
    return not isinstance(expr.type, Int | Real) and pointer in symbols(expr)
