"""Guess the members of handles for which code is specialized, such as the type of a vector's elements.

The clauses that compare such a member vote, and so does the call that created the object. A wrong guess costs speed
alone, since a guard tests it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from optimizer.analysis.facts import conjuncts
from optimizer.ir.expr import Address, Apply, Binary, Const, Expr, Symbol, nodes
from optimizer.ir.function import Function
from optimizer.ir.handles import Accessor, accessor_of
from optimizer.ir.stmt import Assign, Block, Call, Clause, If
from optimizer.ir.walk import map_exprs, statements
from optimizer.library.handles import handles_of
from optimizer.library.routines import Routines

_REQUIRED, _CREATED, _USUAL = 10_000, 100, 1

_Member = tuple[str, Expr]
"""The name of its accessor, and the handle."""


def with_guesses(body: Block, function: Function, routines: Routines) -> Block:
    every = statements(body)
    types = {n.operands[0].type for stmt in every for expr in stmt.exprs for n in nodes(expr) if _guessed(n)}
    if not types:
        return body
    poll = _Poll()
    for stmt in every:
        if isinstance(stmt, Assign) and stmt.target.type in types and not isinstance(stmt.value, Const):
            poll.join(stmt.target, stmt.value)
    for clause in _clauses(body):
        for part in conjuncts(clause.operands[0]):
            if isinstance(part, Binary) and part.op == "==":
                poll.equate(part.left, part.right, _USUAL if clause.kind == "usually" else _REQUIRED)
    for left, right in _creations(function, routines):
        poll.equate(left, right, _CREATED)
    chosen = poll.chosen()

    def change(expr: Expr) -> Expr:
        if isinstance(expr := expr.map(change), Apply) and (accessor := _guessed(expr)):
            guess = chosen.get(poll.member(expr), dict(accessor.handle.guessed)[accessor.member])
            return replace(expr, routine=replace(accessor, guess=guess))
        return expr

    return map_exprs(body, change)


def _clauses(block: Block) -> Iterator[Clause]:
    """Not those in a meaning's branches, as it may have one for each value."""
    for stmt in block:
        if isinstance(stmt, Clause):
            yield stmt
        elif not (isinstance(stmt, If) and stmt.origin.routine):
            yield from (clause for inner in stmt.blocks for clause in _clauses(inner))


def _guessed(expr: Expr) -> Accessor | None:
    accessor = accessor_of(expr)
    return accessor if accessor and any(member == accessor.member for member, _ in accessor.handle.guessed) else None


def _creations(function: Function, routines: Routines) -> Iterator[tuple[Expr, Expr]]:
    """A member of the new object, and what the member of that name is for another argument."""
    for call in (stmt for stmt in statements(function.body) if isinstance(stmt, Call)):
        for routine in (each for each in routines.annotations(call.callee) if each.entry.lifetime == "creates"):
            handles, (made, *others) = handles_of(routine.library), call.arguments
            for handle, member in ((each, name) for each in handles for name, _ in each.guessed):
                if isinstance(made, Address):
                    accessor = Accessor(f"{handle.name}_{member}", 0, handle=handle, member=member)
                    own = Apply(accessor, (made.place,), made.type)
                    named = (each.members_of(x) or {} for x in others if isinstance(x, Symbol) for each in handles)
                    yield from ((own, Const(known[member], own.type)) for known in named if member in known)
                    yield from ((own, replace(own, arguments=(x,))) for x in others if x.type == made.place.type)


class _Poll:
    def __init__(self) -> None:
        self._leaders: dict[Expr, Expr] = {}
        self._votes: dict[_Member, Counter[int]] = defaultdict(Counter)
        self._links: list[tuple[_Member, _Member]] = []

    def _leader(self, handle: Expr) -> Expr:
        while handle in self._leaders:
            handle = self._leaders[handle]
        return handle

    def join(self, one: Expr, other: Expr) -> None:
        """Two places that may hold the same object."""
        if (one := self._leader(one)) != (other := self._leader(other)):
            self._leaders[one] = other

    def member(self, call: Apply) -> _Member:
        return call.routine.name, self._leader(call.arguments[0])

    def equate(self, left: Expr, right: Expr, weight: int) -> None:
        for one, other in ((left, right), (right, left)):
            if isinstance(one, Apply) and _guessed(one):
                if isinstance(other, Const):
                    self._votes[self.member(one)][int(other.value)] += weight
                elif isinstance(other, Apply) and _guessed(other):
                    self._links.append((self.member(one), self.member(other)))

    def chosen(self) -> dict[_Member, int]:
        """A member with no vote, or only one that is usual, follows one that it is compared with, or else most."""
        best = {member: votes.most_common(1)[0] for member, votes in self._votes.items()}
        found = {member: value for member, (value, weight) in best.items() if weight > _USUAL}
        for rest in ({}, {member: value for member, (value, _) in best.items()}):
            found = rest | found
            while new := {one: found[other] for one, other in self._links if other in found and one not in found}:
                found |= new
        for member, _ in self._links:
            if most := Counter(value for other, value in found.items() if other[0] == member[0]).most_common(1):
                found.setdefault(member, most[0][0])
        return found
