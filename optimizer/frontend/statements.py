"""Lower a function's statements, and find the bytes of each."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.aggregates import with_aggregates
from optimizer.frontend.bindings import simplify_bindings
from optimizer.frontend.blanks import Blank, blanks
from optimizer.frontend.checks import check_of, reports
from optimizer.frontend.clang import Node
from optimizer.frontend.commuting import as_promised
from optimizer.frontend.conduct import FunctionConducts
from optimizer.frontend.cxxtree import simplify, written
from optimizer.frontend.declarators import Declarators
from optimizer.frontend.expressions import Expressions, is_rare
from optimizer.frontend.listtree import simplify_queries
from optimizer.frontend.pragmas import governing, read_clauses
from optimizer.frontend.promises import promises_in
from optimizer.frontend.ranges import range_loop
from optimizer.frontend.selections import resolve_generics
from optimizer.frontend.sharing import check_replicated, sharing
from optimizer.frontend.switches import as_branches, case_labels
from optimizer.frontend.text import words_of
from optimizer.frontend.typetable import Unsupported, is_reference
from optimizer.frontend.variables import Variables
from optimizer.ir.expr import FALSE, TRUE, Binary, Cast, Const, Expr, Symbol, nodes, symbols
from optimizer.ir.function import Function
from optimizer.ir.printing import show
from optimizer.ir.simplify import negate
from optimizer.ir.stmt import Block, Clause, If, Jump, Opaque, Origin, Pragma, Source, Stmt, While
from optimizer.ir.types import VOID, Int, Pointer, Record
from optimizer.ir.walk import assigned, ordered, statements

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit

_LABELS = ("LABEL_STMT", "CASE_STMT", "DEFAULT_STMT")
_LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT")
_WITH_BODY = ("IF_STMT", "FOR_STMT", "WHILE_STMT", "SWITCH_STMT", "CXX_FOR_RANGE_STMT")
_ENDS_WITH_STATEMENT = (*_WITH_BODY, *_LABELS, "UNEXPOSED_STMT")
_SEALED = Pragma(False, False, None, frozenset(), frozenset(), frozenset(), frozenset())
"""For a statement after an empty macro, which another build may turn into a pragma."""
_OPAQUE_STATEMENTS = {
    "CXX_TRY_STMT": "a `try` block",
    "ASM_STMT": "inline assembly",
    "UNEXPOSED_STMT": "under a pragma or an attribute",
}


def lower_function(unit: Unit, cursor: clang.Cursor) -> Function:
    span = clang.span_of(cursor)
    origin = Origin(span.file, clang.position(cursor.location)[1])
    text = unit.text_of(span.file)
    directives = text.directives_in(span.start, span.end)
    includes = any(directive.name == "include" and not text.is_skipped(directive.start) for directive in directives)
    if includes or clang.position(cursor.extent.end)[0] != span.file:
        return opaque_function(unit, cursor, Unsupported(f"part of `{cursor.spelling}` is in another file"))
    try:
        root = Node.tree(cursor)
        if unit.is_cxx:
            simplify_bindings(root, unit.types)
            simplify_queries(root, unit)
            simplify(root, unit.types)
        else:
            resolve_generics(root)
        return _Statements(unit, root, origin).function()
    except clang.TooDeep:
        cause = f"`{cursor.spelling}` nests more than {Node.MAX_DEPTH} levels deep"
        return opaque_function(unit, cursor, Unsupported(cause, "too-deep"))


def opaque_function(unit: Unit, cursor: clang.Cursor, why: Unsupported) -> Function:
    """The function as one site that is left alone."""
    span = clang.span_of(cursor)
    origin = Origin(span.file, clang.position(cursor.location)[1])
    body = Opaque(why.cause, (), (), origin, code=why.code, has_work=True)
    source = Source((body,), span.start, None, False, None, frozenset(), origin)
    return Function(unit.qualified(cursor), (), None, (source,), span, frozenset())


class _Statements:
    def __init__(self, unit: Unit, root: Node, origin: Origin) -> None:
        self._unit = unit
        self._root = root
        self._file = origin.file
        self._text = unit.text_of(origin.file)
        self._variables = Variables(unit, root)
        self._lower = Expressions(unit, self._variables, origin)
        self._declarators = Declarators(unit, root, origin.file, self._variables, self._lower)
        self._result: Symbol | None = None
        self._promises = dict(promises_in(self._text, self._file))
        self._team: frozenset[Symbol] | None = None
        """Where all threads of a team run the statements: the variables that each of them has."""

    def function(self) -> Function:
        cursor, types = self._root.cursor, self._unit.types
        parameters = [self._variables.of(parameter) for parameter in cursor.get_arguments()]
        if self._root.kind in ("CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR") and not cursor.is_static_method():
            owner = types.convert(cursor.semantic_parent.type, set())
            parameters.insert(0, receiver := Symbol("this", Pointer(owner), "receiver"))
            self._enter(cursor, receiver)
        if (returned := types.convert(cursor.result_type, set())) != VOID:
            # With a spelling, a fast path cannot hand it back.
            is_wrapped = types.is_iterator(cursor.result_type) or types.is_listed(cursor.result_type)
            spelling = "*" if is_reference(cursor.result_type) else "?" * is_wrapped
            self._result = Symbol("value", returned, spelling=spelling)
        span = clang.span_of(cursor)
        body = self._root.children[-1]
        head = range(self._text.previous_boundary(span.start), body.start + 1)
        self._promises[body.start] = tuple(each for at, own in self._promises.items() if at in head for each in own)
        block = self._statement(body, len(self._text.raw), opens=False, after=self._text.previous_token(body.start))
        conducts = FunctionConducts(self._unit, cursor)
        names = frozenset(symbol.name for symbol in self._variables.locals)
        return Function(self._unit.qualified(cursor), tuple(parameters), self._result, block, span, names, conducts)

    def _enter(self, method: clang.Cursor, receiver: Symbol) -> None:
        """In a lambda, `this` is that of the function around it."""
        lower, closures = self._lower, self._unit.closures
        if (closure := closures.get(clang.identity(method.semantic_parent))) is None:
            lower.receiver = receiver
            return
        lower.closure, scope = (closure, receiver), method
        while clang.kind_of(scope) in clang.FUNCTIONS or clang.identity(scope) in closures:
            scope = scope.semantic_parent
        if closure.uses_this:
            lower.receiver = lower.records.captured_this(receiver, self._unit.types.convert(scope.type, set()))

    def _statement(self, node: Node, limit: int, *, opens: bool, after: int | None = None) -> Block:
        """`limit` is where the next statement starts, and `after` where the one before ends."""
        if node.kind == "UNEXPOSED_STMT" and node.children and node.children[-1].kind == "FOR_STMT":  # noqa: SIM102
            if after is not None and self._text.next_token(after) == node.children[-1].start:  # Under `unroll`.
                node = node.children[-1]
        file, line, start = node.position
        origin = Origin(file, line)
        if node.kind in _LABELS:
            label = node.cursor.spelling if node.kind == "LABEL_STMT" else "case"
            marker = Opaque("control can jump to this label", (), (), origin, label, "label")
            inner = node.children[-1]
            labelled = opens and self._text.before(inner.start) == b":"
            return (
                Source((marker,), start, None, False, None, frozenset(), origin),
                *self._statement(inner, limit, opens=labelled),
            )
        end = self._end(node, limit) if file == self._file else None
        outer, self._lower.relies_on = self._lower.relies_on, set()
        outer_helpers, self._lower.helpers = self._lower.helpers, set()
        declarations = pragma = None
        is_blank = False
        promises = self._promises.pop(start, ()) if file == self._file else ()
        with self._lower.collecting() as body:
            self._lower.origin = origin
            try:
                prefix = self._blanks(after, start) if end else []
                governor = self._governor(prefix[-1].end if prefix else after, start)
                if prefix and not governor:
                    start, is_blank = prefix[0].start, node.kind == "NULL_STMT"
                    pragma = None if is_blank or node.kind == "DECL_STMT" else _SEALED
                if governor and after is not None and end:
                    try:
                        start, pragma = self._under_pragmas(node, after, limit)
                    except Unsupported as why:
                        self._lower.origin = origin
                        body[:] = [self._opaque(node, why, (), after, end)]
                elif governor:
                    body.append(self._opaque(node, governor, (), start if after is None else after, end))
                elif node.kind == "DECL_STMT":
                    declarations = tuple(map(self._declarators.declare, self._declarators.of(node)))
                else:
                    self._dispatch(node, limit)
            except Unsupported as unsupported:
                self._lower.origin = origin
                blocks = () if pragma else self._inner_blocks(node, limit)
                opaque = self._opaque(node, unsupported, blocks, start, end)
                meaning = () if pragma else self._with_aggregates(node, blocks)
                is_enough = meaning and node.kind == "DECL_STMT" and not self._unit.is_rewritten
                body[:] = meaning if is_enough else [replace(opaque, meaning=meaning)]
        body[:] = as_promised(body, promises, origin) if promises else body
        relies_on, self._lower.relies_on = self._lower.relies_on, outer
        outer |= relies_on
        helpers, self._lower.helpers = frozenset(self._lower.helpers), outer_helpers
        if node.kind == "DECL_STMT":
            declarations = declarations or ()
        opens &= file == self._file
        source = Source(tuple(body), start, end, opens, declarations, frozenset(relies_on), origin, pragma, helpers)
        return (replace(source, is_blank=is_blank, promises=promises) if is_blank or promises else source,)

    def _with_aggregates(self, node: Node, blocks: tuple[Block, ...]) -> Block:
        """Empty if the statement cannot be lowered even so. `blocks` are the statements that it holds."""
        lower, origin = self._lower, self._lower.origin
        with suppress(Unsupported), with_aggregates(lower) as aggregates, lower.collecting() as body:
            if node.kind == "DECL_STMT":
                for child in node.children:
                    _ = aggregates.declare(child) or self._declarators.declare(child)
            elif node.kind == "IF_STMT" and self._head_parts(node) == 1 and node.children[0].is_expression:
                condition = lower.condition(node.children[0])
                body.append(If(condition, blocks[0], blocks[1] if blocks[1:] else (), origin))
            elif node.is_expression or node.kind == "RETURN_STMT":
                self._dispatch(node, 0)
            return tuple(body)
        return ()

    def _blanks(self, after: int | None, start: int) -> list[Blank]:
        is_plain = after is not None and self._team is None and self._unit.has_macros
        return blanks(self._unit, self._file, after or 0, start) if is_plain else []

    def _blank_statements(self, after: int | None, start: int, *, is_last: bool = False) -> int | None:
        """Lowers those that lead the text between two statements, and tells where they end."""
        for blank in takewhile(lambda each: is_last or each.is_statement, self._blanks(after, start)):
            origin = Origin(self._file, self._text.line(blank.start))
            self._lower.out.append(
                Source((), blank.start, after := blank.end, True, None, frozenset(), origin, is_blank=True)
            )
        return after

    def _under_pragmas(self, node: Node, after: int, limit: int) -> tuple[int, Pragma]:
        """Lowers the statement as one thread would run it, and tells where its pragmas start."""
        text, team = self._text, self._team
        pragmas = governing(text, after, node.start, in_team=team is not None)
        if text.next_token(after) != node.start or not pragmas or node.kind == "DECL_STMT":
            raise self._governor(after, node.start) or Unsupported("a pragma governs it", "pragma")
        clauses = read_clauses(text, pragmas, after, node.start, self._unit.preprocessor.macros)
        if clauses.shares and team is None:
            raise Unsupported("it shares out work among the threads of a team that starts elsewhere", "pragma")
        pragma = sharing(node, clauses, self._variables, team)
        declared = (self._variables.of(inner.cursor) for inner in node.walk() if inner.kind == "VAR_DECL")
        own = pragma.private.union(pragma.firstprivate, declared)
        self._team = own if pragma.is_team else None
        try:
            self._dispatch(node, limit)
        finally:
            self._team = team
        if pragma.is_team:
            check_replicated(tuple(self._lower.out), own, self._variables)
        return clauses.start, pragma

    def _governor(self, after: int | None, start: int) -> Unsupported | None:
        """Text between two statements is a `_Pragma`, or a macro that another build may turn into one."""
        if self._unit.is_instance:  # There it is the branch that an `if constexpr` has dropped.
            return None
        text = self._text
        since = text.previous_boundary(start) if after is None else after
        words = self._unit.words_reached(self._file, since, start + 1)
        if "_Pragma" in words or governing(text, since, start, in_team=self._team is not None):
            return Unsupported("a pragma governs it", "pragma")
        if after is not None and (between := words_of(text.code[after:start].decode("latin-1"))):
            return Unsupported(f"the macro `{between[0]}` is empty here, and may be code in another build", "macro")
        return None

    def _end(self, node: Node, limit: int) -> int | None:
        start = node.start
        while node.kind in _ENDS_WITH_STATEMENT and node.children and node.children[-1].start > start:
            node = node.children[-1]
            start = node.start
        if node.kind == "COMPOUND_STMT" and self._text.code[start] == ord("{"):
            last = self._text.find(b"}", start + 1)
        elif node.kind == "DO_STMT" and self._text.starts_with(b"do", start):
            last = self._text.find(b";", self._end(node.children[0], node.children[1].start) or limit)
        elif node.kind in ("CXX_TRY_STMT", "UNEXPOSED_STMT"):
            last = None
        else:
            last = self._text.find(b";", start)
        if last is None or not clang.span_of(node.cursor).end <= last + 1 <= limit:
            return None
        return last + 1

    def _compound(self, node: Node, limit: int) -> None:
        literal = self._text.code[node.start] == ord("{")
        after = node.start + 1 if literal else None
        limits = [*(child.start for child in node.children[1:]), limit]
        for child, child_limit in zip(node.children, limits, strict=False):
            if child.kind != "NULL_STMT" and child.position[0] == self._file:
                after = self._blank_statements(after, child.start)
            block = self._statement(child, child_limit, opens=literal and after is not None, after=after)
            self._lower.out += block
            last = block[-1]
            after = last.end if literal and isinstance(last, Source) else None
        # A pragma such as `omp barrier` needs no statement after it.
        closing = clang.span_of(node.cursor).end - 1
        after = self._blank_statements(after, closing, is_last=True)
        if literal and (why := self._governor(after, closing)):
            origin = Origin(self._file, self._text.line(closing))
            words = self._unit.words_reached(self._file, node.start if after is None else after, closing)
            mentions = tuple(symbol for symbol in self._variables.locals if symbol.name in words)
            opaque = Opaque(why.cause, mentions, (), origin, code=why.code)
            self._lower.out.append(Source((opaque,), closing, None, False, None, frozenset(), origin))

    def _body(self, node: Node, limit: int) -> Block:
        """A statement that another one holds."""
        parent, text, origin = node.parent, self._text, self._lower.origin
        assert parent
        start, after = node.start, None
        opens = start > parent.start
        if opens and node.kind != "COMPOUND_STMT":
            # Its text must follow the head's closing bracket, an `else` or a `do`, with nothing between.
            after = text.previous_token(start)
            if not text.code.endswith((b"else", b"do"), 0, after):
                bracket = text.code.find(b"(", parent.start, start)
                closing = text.find(b")", bracket + 1) if bracket >= 0 else None
                opens = closing is not None and closing < start
                after = closing + 1 if closing is not None and opens else None
        block = self._statement(node, limit, opens=opens and node.kind != "COMPOUND_STMT", after=after)
        self._lower.origin = origin
        return block

    def _inner_blocks(self, node: Node, limit: int) -> tuple[Block, ...]:
        if node.kind == "IF_STMT":
            has_else = self._head_parts(node) == 1 and len(node.children) == 3 and node.children[0].is_expression
            if has_else:
                return (self._body(node.children[1], node.children[2].start), self._body(node.children[2], limit))
            return (self._body(node.children[-1], limit),)
        if node.kind == "DO_STMT":
            return (self._body(node.children[0], node.children[1].start),)
        if node.kind in _WITH_BODY:
            return (self._body(node.children[-1], limit),)
        return (self._body(node.children[0], limit),) if node.kind == "CXX_TRY_STMT" else ()

    def _opaque(self, node: Node, why: Unsupported, blocks: tuple[Block, ...], start: int, end: int | None) -> Opaque:
        nodes = list(node.walk())
        words = self._unit.words_reached(self._file, start, end or clang.span_of(node.cursor).end)
        mentions = {symbol for inner in nodes if (symbol := self._variables.references.get(inner))}
        mentions |= {symbol for symbol in self._variables.locals if symbol.name in words}
        if node.kind == "DECL_STMT" and why.code == "unmodelled":
            arrays = {self._variables.of(child.cursor) for child in node.children if child.kind == "VAR_DECL"}
            mentions -= {array for array in arrays if array.length} - set(map(self._variables.references.get, nodes))
        has_work = any(map(self._may_loop, [node] if blocks else nodes))
        # Control may enter at a label that stays hidden in it.
        label = "*" if not blocks and any(inner.kind in _LABELS for inner in nodes) else ""
        return Opaque(
            why.cause, tuple(ordered(mentions)), blocks, self._lower.origin, label, why.code, has_work, reports(node)
        )

    def _may_loop(self, node: Node) -> bool:
        unit, call = self._unit, written(node)
        if call and call.kind != "CONSTRUCTOR" and unit.template_kind(call.declaration):
            return unit.routines.templates.may_loop(unit.template_name(call.declaration))
        return node.kind in _LOOPS and node.kind != "DO_STMT"

    def _head_parts(self, node: Node) -> int:
        return len(self._semicolons(node)) + 1

    def _semicolons(self, node: Node) -> list[int]:
        """In the brackets after its keyword; none if it comes from a macro."""
        keyword = b"for" if "FOR" in node.kind else node.kind.removesuffix("_STMT").lower().encode()
        found: list[int] = []
        if self._text.starts_with(keyword, node.start):
            at = self._text.code.find(b"(", node.start)
            while (semicolon := self._text.find(b";", at + 1)) is not None:
                found.append(at := semicolon)
        return found

    def _dispatch(self, node: Node, limit: int) -> None:
        lower, kind, origin = self._lower, node.kind, self._lower.origin
        if (check := check_of(node, is_cxx=self._unit.is_cxx)) and not self._semicolons(node):
            self._check(node, *check)
        elif node.is_expression:
            lower.effect(node)
        elif kind == "COMPOUND_STMT":
            self._compound(node, limit)
        elif kind in _WITH_BODY[:3] and any(child.kind == "VAR_DECL" for child in node.children):
            raise Unsupported("its condition declares a variable")
        elif kind == "IF_STMT":
            if self._head_parts(node) > 1 or not node.children[0].is_expression:
                raise Unsupported("its condition has an initializer")
            condition = lower.condition(node.children[0])
            then, *orelse = self._inner_blocks(node, limit)
            lower.out.append(If(condition, then, orelse[0] if orelse else (), origin, is_rare(node.children[0])))
        elif kind == "SWITCH_STMT":
            self._switch(node, limit)
        elif kind == "FOR_STMT":
            self._for(node, limit)
        elif kind == "CXX_FOR_RANGE_STMT":
            self._range_for(node, limit)
        elif kind == "WHILE_STMT":
            self._loop(node.children[0], node.children[1], None, limit)
        elif kind == "DO_STMT":
            self._do(node, limit)
        elif kind == "RETURN_STMT":
            if node.children and self._result:
                lower.store(self._result, self._root.cursor.result_type, node.children[0])
            elif node.children:
                lower.effect(node.children[0])
            lower.out.append(Jump("return", origin))
        elif kind == "GOTO_STMT":
            lower.out.append(Jump("goto", origin, node.children[0].cursor.spelling))
        elif kind in ("BREAK_STMT", "CONTINUE_STMT"):
            lower.out.append(Jump("break" if kind == "BREAK_STMT" else "continue", origin))
        elif kind != "NULL_STMT":
            raise Unsupported(f"it is {_OPAQUE_STATEMENTS.get(kind, 'a kind of statement that is not modelled')}")

    def _check(self, statement: Node, condition: Node, expected: bool) -> None:
        """It becomes a premise, so that the user's own code is what fails."""
        lower, origin = self._lower, replace(self._lower.origin, routine="assert" if expected else "if")
        if any(inner.assigns for inner in condition.walk()):
            raise Unsupported("it is a check that changes something")
        with lower.collecting() as effects:
            holds = lower.condition(condition)
        if effects:
            raise Unsupported("it is a check that calls a function")
        # The code that reports the failure may read a container's elements, where the condition asks only its size.
        named = {self._variables.references.get(n) for part in statement.children[1:] for n in part.walk()}
        for symbol in ordered(each for each in named if each and isinstance(each.type, Record) and not lower.closure):
            lower.temporary(lower.address(symbol))
        holds = holds if expected else negate(holds)
        lower.out.append(Clause("requires", (holds,), show(holds), origin))

    def _switch(self, node: Node, limit: int) -> None:
        lower, labels = self._lower, case_labels(node)
        if self._head_parts(node) > 1 or self._text.directives_in(node.start, clang.span_of(node.cursor).end):
            raise Unsupported("it is a `switch` with an initializer or a directive")
        selector = lower.temporary(lower.scalar(node.children[0], alone=True))
        values = [None if own is None else [lower.scalar(label) for label in own] for own in labels]
        lower.out += as_branches(selector, values, self._body(node.children[1], limit), lower.origin)

    def _leave_unless(self, condition: Expr) -> Stmt:
        return If(negate(condition), (Jump("break", self._lower.origin),), (), self._lower.origin)

    def _do(self, node: Node, limit: int) -> None:
        lower = self._lower
        with lower.collecting() as step:
            condition = lower.condition(node.children[1])
        (body,) = self._inner_blocks(node, limit)
        jumps = any(inner.kind in ("BREAK_STMT", "CONTINUE_STMT") for inner in node.walk())
        if condition == FALSE and not step and not jumps:
            lower.out += body
        else:
            lower.out.append(While((), TRUE, body, (*step, self._leave_unless(condition)), lower.origin))

    def _for(self, node: Node, limit: int) -> None:
        *head, body = node.children
        parts: list[Node | None] = list(head)
        if len(head) != 3:  # libclang leaves out the parts that are missing.
            semicolons = self._semicolons(node)
            if len(semicolons) != 2:
                raise Unsupported("a macro hides the parts of its `for`")
            by_slot = {sum(part.start > semicolon for semicolon in semicolons): part for part in head}
            parts = [by_slot.get(slot) for slot in range(3)]
        first, condition, step = parts
        if first and first.kind == "DECL_STMT":
            for child in first.children:
                self._declarators.declare(child)
        elif first:
            self._lower.effect(first)
        self._loop(condition, body, step, limit)

    def _range_for(self, node: Node, limit: int) -> None:
        lower, (variable, range_, body) = self._lower, node.children
        if variable.kind != "VAR_DECL" or self._semicolons(node) or not self._text.starts_with(b"for", node.start):
            raise Unsupported("its range-based `for` has an initializer, unpacks its element or comes from a macro")
        loop = range_loop(self._unit, lower, self._variables.of(variable.cursor), variable, range_)
        lower.out.append(replace(loop, body=(*loop.body, *self._body(body, limit))))

    def _loop(self, condition: Node | None, body: Node, step: Node | None, limit: int) -> None:
        """Of `a && b`, only one is the loop's condition: the one that may count."""
        lower = self._lower
        others: list[Node] = []
        while condition and condition.bare.operator == "&&":
            condition, other = condition.bare.children
            others.insert(0, other)
        with lower.collecting() as test:
            tested = lower.condition(condition) if condition else TRUE
        with lower.collecting() as checks:
            for other in others:
                checks.append(self._leave_unless(lower.condition(other)))
        with lower.collecting() as steps:
            if step:
                lower.effect(step)
        inner = self._body(body, limit)
        if checks and not test:
            tested, checks = _counting_first(tested, checks, assigned((*inner, *steps)))
        lower.out.append(While(tuple(test), tested, (*checks, *inner), tuple(steps), lower.origin))


def _counting_first(tested: Expr, checks: list[Stmt], changed: set[Symbol]) -> tuple[Expr, list[Stmt]]:
    """In `ok && k < n`, the comparison reads only variables, so it may as well come first."""

    def may_count(test: Expr) -> bool:
        if not isinstance(test, Binary) or (test.op == "!=" and test.right == FALSE):
            return False
        is_order = test.op in ("<", "<=", ">", ">=", "!=") and isinstance(test.left.type, Int | Pointer)
        return is_order and not changed.isdisjoint(symbols(test))

    for at, check in enumerate(checks if not may_count(tested) else ()):
        if not (isinstance(check, If) and [type(each) for each in statements((check,))] == [If, Jump]):
            break
        test = negate(check.condition)
        if may_count(test) and all(isinstance(n, Symbol | Const | Cast) for side in test.operands for n in nodes(side)):
            return test, [replace(check, condition=negate(tested)), *checks[:at], *checks[at + 1 :]]
    return tested, checks
