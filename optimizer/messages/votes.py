"""Merge collectives whose results go through pointers, and so may be among what the work between them reads.

Only a guard can tell, and it tells each rank something else. So the first merged call has one more element, by which
the ranks vote. A rank whose fast path has not run makes that call before its next piece of work. If any has, all go on
with the calls one by one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from optimizer.ir.expr import ONE, ZERO, Address, Element, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.printing import UNARY, Printer
from optimizer.ir.region import Region
from optimizer.ir.simplify import constant, fold
from optimizer.ir.stmt import Assign, Block, Exit, Origin, Stmt
from optimizer.ir.types import INT, Int, Pointer, Real, size_of
from optimizer.ir.walk import assigned, rewrite, statements
from optimizer.messages.batches import Batch
from optimizer.messages.members import Member
from optimizer.messages.places import Touch
from optimizer.messages.steps import Step, Steps
from optimizer.normalize.sites import Site

SEEMING = "/* annmsg: only for the guards */"
"""Ends a line of the draft whose store is never made."""


@dataclass(frozen=True)
class Vote:
    flag: str
    """The variable that the fast path sets. The draft only declares it."""
    detours: tuple[tuple[str, tuple[str, ...]], ...]
    """Comments of the draft, each with the lines that take its place. The last only marks the end of the work."""
    outputs: tuple[tuple[str, Int | Real, int], ...]
    """The text of each pointer through which a result is stored, with the type and the number of the elements."""
    names: frozenset[str]
    """The variables in those."""


def can_vote(owner: Steps, batch: Batch) -> bool:
    if not can_be_told(owner, batch.members):
        return False
    # The late steps may run twice.
    touches = [_late(each) for each in batch.late]
    changes = [Touch(writes=frozenset(p for p in each.writes if not isinstance(p.root, str))) for each in touches]
    is_repeatable = not any(
        Touch(one.reads).conflict(other) for at, one in enumerate(touches) for other in changes[at:]
    )
    is_private = not any(place.is_open for each in batch.early if isinstance(each, Step) for place in each.touch.writes)
    pointers = [pointer for pointer, _ in outputs(batch.late[: batch.doubted[-1][1]])]
    where = Touch(owner.memory.reads(filter(None, pointers)))
    is_fixed = all(each and not loads(each) for each in pointers) and not any(map(where.conflict, changes))
    return is_repeatable and is_private and is_fixed


def can_be_told(owner: Steps, members: Sequence[Member]) -> bool:
    """Whether all ranks learn of a vote in the first, and no sum of votes can wrap."""
    first, operations = members[0], owner.passing.names.operations
    is_plain = all(m.source.is_plain and m.target.is_plain and not (m.is_checked or m.kind[-1]) for m in members)
    has_outcome = operations.get(first.call.text("operation")) is not None
    return is_plain and has_outcome and size_of(_target(first.target.pointer)) >= 4


def ballots(owner: Steps, member: Member, helper: str) -> tuple[str, str, str]:
    """The outcome if no rank objects, an objection, and the vote of a rank that has none of its own.

    Between two groups a rank learns only the other group's votes, so there all must object. Only there does a
    rank have no part in a call whose root is nobody."""
    agreed = owner.passing.names.operations[member.call.text("operation")] or 0
    is_whole = f"{helper}part({member.call.text('communicator')}, {owner.passing.names.nobody})"
    return str(agreed), str(1 - agreed), f"({member.type})({is_whole} ? {agreed} : {1 - agreed})"


class _Spelt(Printer):
    def name(self, symbol: Symbol) -> str:
        return f"({symbol.spelling})" if symbol.spelling else symbol.name


def pointer_text(pointer: Expr) -> str:
    return _Spelt()(pointer, UNARY)


def _late(each: Step | Member) -> Touch:
    return each.takes if isinstance(each, Member) else each.touch


def outputs(late: Sequence[Step | Member]) -> Iterator[tuple[Expr | None, int]]:
    """The pointers through which they store, each with a length. None stands for one that cannot be told."""
    for each in late:
        if all(place.is_direct for place in _late(each).writes):
            continue
        if isinstance(each, Member):
            yield each.target.pointer, each.count
            continue
        for stmt in each.source.body:
            target = each.frame.value(stmt.target) if isinstance(stmt, Assign) else None
            if isinstance(target, Element) and isinstance(target.type, Int | Real):
                yield fold(Address(target, Pointer(target.type))), 1
            elif not isinstance(target, Symbol):
                yield None, 0


def voting_text(owner: Steps, batch: Batch, stem: str, helper: str) -> tuple[list[str], Vote]:
    """The results take the place of the values that were sent."""
    declarations, early, values = batch.packed(stem, helper)
    flag, apart, (voting, *others) = f"{stem}clear", f"{stem}apart", batch.groups
    agreed, objection, ballot = ballots(owner, voting[0], helper)

    def call(group: Sequence[Member], vote: str = "") -> list[str]:
        """It leaves a block open, in which `got` has the results."""
        sent = [*(value for each in group for value in values[each]), *filter(None, [vote])]
        arrays = f"{group[0].type} {stem}sent[{len(sent)}] = {{{', '.join(sent)}}}, {stem}got[{len(sent)}] = {{0}};"
        return [arrays, group[0].called(f"{stem}sent", f"{stem}got", len(sent))]

    def results(group: Sequence[Member]) -> list[str]:
        return [f"{value} = {stem}got[{at}];" for at, value in enumerate(v for each in group for v in values[each])]

    def calls(groups: Sequence[Sequence[Member]]) -> list[str]:
        return [line for group in groups for line in braced("", [*call(group), *results(group)])]

    def late(steps: Sequence[Step | Member]) -> list[str]:
        texts = (each.unpacked(values[each], "", helper) if isinstance(each, Member) else [each.text] for each in steps)
        return [line for lines in texts for text in lines for line in text.split("\n")]

    lines, detours, sent = list(declarations), list[tuple[str, tuple[str, ...]]](), list[Member]()
    for each in batch.early:
        if passed := next((count for step, count in batch.doubted if step is each), 0):
            due = [member for member in batch.late[:passed] if isinstance(member, Member) and member not in sent]
            veto = [] if sent else braced("", call(voting, objection))
            # What the late steps declare is theirs again after the last call.
            unused = [
                f"(void){p.root};" for s in batch.late[:passed] for p in _late(s).writes if isinstance(p.root, str)
            ]
            detour = [*veto, *calls([[member] for member in due]), *late(batch.late[:passed]), *sorted(unused)]
            detours.append((f"/* {stem}detour{len(detours)} */", tuple(braced(f"if (!{flag}) ", detour))))
            lines.append(detours[-1][0])
            sent += due
        lines += early[each]
        if each is batch.doubted[-1][0]:
            detours.append((f"/* {stem}done */", ()))
            lines.append(detours[-1][0])
    outcome = f"{apart} = {stem}got[{sum(each.count for each in voting)}] != {agreed};"
    counted = [
        outcome,
        *braced(f"if (!{apart}) ", results(voting)),
        *braced(f"if ({apart}) ", calls([[m] for m in sent])),
    ]
    lines += [f"int {apart} = 1;", *braced(f"if ({flag}) ", [*call(voting, ballot), *counted])]
    lines += braced(f"if ({apart}) ", calls([[each] for each in batch.members if each not in sent]))
    lines += braced(f"if (!{apart}) ", calls(others)) if others else []
    pointers = [
        (pointer, count) for pointer, count in outputs(batch.late[: batch.doubted[-1][1]]) if pointer is not None
    ]
    stored = ((pointer_text(pointer), _target(pointer), count) for pointer, count in pointers)
    names = frozenset(symbol.name for pointer, _ in pointers for symbol in symbols(pointer))
    return lines + late(batch.late), Vote(flag, tuple(detours), tuple(stored), names)


def _target(pointer: Expr) -> Int | Real:
    assert isinstance(pointer.type, Pointer)
    assert isinstance(pointer.type.target, Int | Real)
    return pointer.type.target


def braced(head: str, lines: Sequence[str]) -> list[str]:
    return [f"{head}{{", *(f"    {line}" for line in lines), "}"]


def with_outputs(site: Site, vote: Vote) -> Site | None:
    """It then seems to store the results, so that its guards keep them apart from all that it uses.

    None if their pointers cannot be named where it starts."""
    declared = (each.symbol for s in statements(site.sources) for each in getattr(s, "declarations", None) or ())
    if any(each.name in vote.names for each in (*assigned(site.sources), *declared)):
        return None
    stores: list[Stmt] = []
    pointers = [Symbol(vote.flag, Pointer(type_), spelling=text) for text, type_, _ in vote.outputs]
    for output, (_, type_, count) in zip(pointers, vote.outputs, strict=True):
        places = (Element(output, Poly.of(at) if at else ZERO, type_) for at in range(count))
        stores += (Assign(place, constant(0, type_), site.closed.body[0].origin) for place in places)
    closed = replace(site.closed, body=(*stores, *site.closed.body), inputs=(*site.closed.inputs, *pointers))
    return replace(site, closed=closed)


def with_vote(region: Region, vote: Vote, is_seeming: Callable[[Origin], bool]) -> Region:
    """It stores no result after all, and sets the flag as it ends."""
    flag = Symbol(vote.flag, INT)

    def one(stmt: Stmt) -> Block:
        if isinstance(stmt, Exit) and stmt.jump is None:
            return (replace(stmt, results=(*stmt.results, (flag, ONE))),)
        target = stmt.target if isinstance(stmt, Assign) else None
        is_idle = isinstance(target, Element) and (target.buffer.name == vote.flag or is_seeming(stmt.origin))
        return () if is_idle else (stmt,)

    return replace(region, body=rewrite(region.body, one))
