"""Which of a function's variables may still be read, at each statement of its text."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from optimizer.ir.expr import Symbol
from optimizer.ir.function import Function
from optimizer.ir.stmt import Block, If, Jump, Opaque, Source, Stmt, While
from optimizer.ir.walk import reads, statements, target_of

Live = frozenset[Symbol]


@dataclass(frozen=True)
class _Targets:
    on_break: Live = frozenset()
    on_continue: Live = frozenset()


class Liveness:
    def __init__(self, function: Function, hidden: Callable[[Source], Live], always: Live) -> None:
        """`hidden` gives what a statement may read in another build. What is in `always` never dies."""
        self._hidden = hidden
        self._always = always
        self._result = frozenset([function.result] if function.result else [])
        self._after: dict[Source, tuple[Live, _Targets]] = {}
        self._labels: dict[str, Live] = {}
        self._heads: dict[int, Live] = {}
        self._changed = True
        while self._changed:
            self._changed = False
            self._block(function.body, frozenset(), _Targets())

    def leaving(self, source: Source, jump: Jump | None) -> Live:
        """What is live when control leaves `source` by this jump, or at its end."""
        after, targets = self._after[source]
        return (self._jump(jump, targets) if jump else after) | self._always

    def _jump(self, jump: Jump, targets: _Targets) -> Live:
        if jump.kind == "goto":
            return self._labels.get(jump.label, frozenset()) | self._labels.get("*", frozenset())
        after = {"break": targets.on_break, "continue": targets.on_continue, "return": self._result}
        return after.get(jump.kind, frozenset())

    def _block(self, block: Block, live: Live, targets: _Targets) -> Live:
        for stmt in reversed(block):
            live = self._statement(stmt, live, targets)
        return live

    def _statement(self, stmt: Stmt, live: Live, targets: _Targets) -> Live:
        match stmt:
            case Source():
                self._after[stmt] = (live, targets)
                return self._block(stmt.body, live, targets) | self._hidden(stmt)
            case Jump():
                return self._jump(stmt, targets)
            case If():
                return self._block(stmt.then, live, targets) | self._block(stmt.orelse, live, targets) | reads(stmt)
            case While():
                step = self._block(stmt.step, self._heads.get(id(stmt), frozenset()), _Targets(live))
                body = self._block(stmt.body, step, _Targets(live, step))
                return self._grow(id(stmt), self._block(stmt.test, body | live | reads(stmt), targets))
            case Opaque():
                return self._opaque(stmt, live, targets)
        return live - {target_of(stmt)} | reads(stmt)

    def _opaque(self, stmt: Opaque, live: Live, targets: _Targets) -> Live:
        """It may hide any jump."""
        if stmt.label:
            self._grow(stmt.label, live | reads(stmt))
        if stmt.code == "label":
            return live
        live = live.union(reads(stmt), targets.on_break, targets.on_continue, *self._labels.values())
        live = live.union(*(reads(inner) for block in stmt.inner for inner in statements(block)))
        for block in stmt.inner:
            live |= self._block(block, live, _Targets(live, live))
        return live

    def _grow(self, key: str | int, live: Live) -> Live:
        table: dict[Any, Live] = self._labels if isinstance(key, str) else self._heads
        if not live <= table.setdefault(key, frozenset()):
            table[key] |= live
            self._changed = True
        return table[key]
