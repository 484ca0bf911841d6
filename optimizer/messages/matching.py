"""Which collective calls of two ranks may match each other.

Ranks may take different sides of any branch. The premise is that they enter a function of the file together and leave
it together, so both ways through it make the same sequence of calls. A merged call is right if all that it may meet on
such a pair of ways are merged alike.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from optimizer.ir.expr import Address, Element, Expr, Symbol, nodes, symbols
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import bound, constant, number
from optimizer.ir.stmt import Assign, Block, Call, If, Jump, Opaque, Origin, Source, Stmt, While
from optimizer.ir.walk import assigned, statements, target_of
from optimizer.messages.batches import Batch
from optimizer.messages.frames import Frame
from optimizer.messages.library import Passing
from optimizer.messages.places import skipped_words, uncast

_MAX_SITES = 400
_MAX_PAIRS = 500_000
_RANK = re.compile(r"(?i)\w*(rank|master|root|leader)(_?id)?_?|(my|proc|task|node)?_?(p?id|me|proc|pe)_?")
Path = tuple[int, ...]


@dataclass(eq=False)
class _Node:
    following: list[_Node] = field(default_factory=list)
    path: Path = ()
    """The calls that lead to it. Empty unless it communicates."""
    origin: Origin | None = None
    label: tuple[str, ...] = ()
    """The routine, and the arguments that all ranks give alike. Empty for code that may make any calls."""
    communicator: object = None
    loops: int = 0
    is_ranked: bool = False
    """Whether a test of the rank decides if it is reached."""


@dataclass(frozen=True)
class _Way:
    frame: Frame
    on_return: _Node
    labels: dict[str, _Node]
    statuses: Mapping[Symbol, Expr]
    on_break: _Node | None = None
    on_continue: _Node | None = None
    source: Source | None = None
    loops: int = 0
    is_conditional: bool = False
    is_ranked: bool = False


class _Graph:
    """The ways through one function and those that it calls."""

    def __init__(self, passing: Passing, function: Function) -> None:
        self._passing = passing
        self.sites: list[_Node] = []
        self.exit = _Node()
        self.entry = self._function(function, (), {}, self.exit, None)

    def _function(
        self, function: Function, path: tuple[Call, ...], given: Mapping[Symbol, Expr], after: _Node, way: _Way | None
    ) -> _Node:
        values, every = dict(given), statements(function.body)
        writes: dict[Symbol, list[Expr]] = defaultdict(list)
        for stmt in every:
            if isinstance(target := target_of(stmt), Symbol):
                writes[target].append(stmt.value if isinstance(stmt, Assign) else target)
        results = {s.result for s in every if isinstance(s, Call) and s.result and self._passing.message(s)}
        statuses: dict[Symbol, Expr] = {}
        for symbol, written in writes.items():
            values.pop(symbol, None)
            if symbol.storage != "automatic" or symbol.exposed or symbol in function.parameters:
                continue
            if all(each in results or self._passing.number(each, {}) == 0 for each in written):
                statuses |= {} if self._is_lent(symbol, function) else {symbol: constant(0, symbol.type)}
            if len(written) == 1 and not self._is_lent(symbol, function):
                values[symbol] = bound(written[0], values)
        texts = zip(function.parameters, _arguments(path[-1], way) if way else (), strict=False)
        names = {parameter.name: text for parameter, text in texts if parameter in values and not parameter.exposed}
        frame = Frame(function, self._passing.unit.text_of(function.span.file), path, names, values)
        own = _Way(frame, after, defaultdict(_Node), statuses)
        own = replace(own, is_conditional=way.is_conditional, is_ranked=way.is_ranked, loops=way.loops) if way else own
        if not skipped_words(self._passing, function).isdisjoint(self._passing.merging_words):
            return self._anything(
                function.body[0], own, self._block(function.body, own, self._anything(function.body[0], own, after))
            )
        return self._block(function.body, own, after)

    def _is_lent(self, symbol: Symbol, function: Function) -> bool:
        """Or changed by code that is not modelled."""
        every = statements(function.body)
        parts = (node for stmt in every for expr in stmt.exprs for node in nodes(expr))
        is_hidden = any(isinstance(s, Opaque) and symbol in s.mentions and not s.reports for s in every)
        return is_hidden or any(isinstance(node, Address) and node.place is symbol for node in parts)

    def _block(self, block: Block, way: _Way, after: _Node) -> _Node:
        ways = []
        for stmt in block:
            ways.append(way)
            for fork in (s for s in statements((stmt,)) if isinstance(s, If)):
                if self._passing.number(fork.condition, way.statuses) is None and _leaves(fork):
                    way = replace(
                        way, is_conditional=way.is_conditional or "collective" in self._passing.kinds((fork,))
                    )
                    way = replace(way, is_ranked=way.is_ranked or self._tests_rank(fork, way))
        for stmt, own in zip(reversed(block), reversed(ways), strict=True):
            after = self._statement(stmt, own, after)
        return after

    def _statement(self, stmt: Stmt, way: _Way, after: _Node) -> _Node:
        match stmt:
            case Source():
                return self._block(stmt.body, replace(way, source=stmt) if stmt.end or not way.source else way, after)
            case If(condition, then, orelse):
                if (holds := self._passing.number(condition, way.statuses)) is not None:
                    return self._block(then if holds else orelse, way, after)
                way = replace(way, is_conditional=True, is_ranked=way.is_ranked or self._tests_rank(stmt, way))
                return _Node([self._block(then, way, after), self._block(orelse, way, after)])
            case While():
                head, way = _Node(), replace(way, loops=way.loops + 1)
                step = self._block(stmt.step, replace(way, on_break=after), head)
                body = self._block(stmt.body, replace(way, on_break=after, on_continue=step), step)
                head.following.append(
                    self._block(stmt.test, way, _Node([body] if number(stmt.condition) else [body, after]))
                )
                return head
            case Jump(kind):
                targets = {"break": way.on_break, "continue": way.on_continue, "return": way.on_return}
                return way.labels[stmt.label] if kind == "goto" else targets.get(kind) or _Node()
            case Opaque():
                return self._opaque(stmt, way, after)
            case Call():
                return self._call(stmt, way, after)
        return after

    def _tests_rank(self, branch: If, way: _Way) -> bool:
        """A guess from the names in its condition. A wrong one leaves calls as they are."""
        parts = (*nodes(branch.condition), *nodes(way.frame.value(branch.condition)))
        names = {each.name for each in parts if isinstance(each, Symbol)}
        names |= {member.name for each in parts if isinstance(each, Element) for member in each.path}
        return any(map(_RANK.fullmatch, names))

    def _opaque(self, stmt: Opaque, way: _Way, after: _Node) -> _Node:
        if stmt.code == "label":
            way.labels[stmt.label].following.append(after)
            return after
        assert way.source
        source, span = way.source, way.frame.function.span
        inner = [each.start for block in stmt.inner for each in block if isinstance(each, Source)]
        end = min(inner, default=source.end or span.end)
        words = self._passing.unit.words_reached(span.file, source.start, max(end - 1, source.start))
        jumps = {"break": way.on_break, "continue": way.on_continue, "return": way.on_return}
        hub = _Node([after, *(target for word, target in jumps.items() if target and word in words)])
        hub.following += [way.labels[word] for word in words] if "goto" in words else []
        hub.following += [way.labels["case"]] if "switch" in words else []
        within = replace(way, is_conditional=True, on_break=_Node([after, *filter(None, [way.on_break])]))
        within = replace(within, on_continue=_Node([hub, *filter(None, [way.on_continue])]))
        hub.following += [self._block(block, within, hub) for block in stmt.inner]
        is_unknown = stmt.code == "unknown-call" and way.is_conditional and not stmt.reports
        if is_unknown or not words.isdisjoint(self._passing.merging_words):
            hub.following.append(self._anything(stmt, way, hub))
        return hub

    def _call(self, call: Call, way: _Way, after: _Node) -> _Node:
        passing, frame = self._passing, way.frame
        if (message := passing.message(call)) and message.kind == "collective":
            texts = dict(zip(message.parameters, _arguments(call, way), strict=False))
            known = {*passing.names.datatypes, *passing.names.operations}
            alike = [texts.get(role, "") for role in ("operation", "datatype", "count")]
            alike = [
                each if "operation" in message.parameters and (each in known or each.isdigit()) else ""
                for each in alike
            ]
            alike[1] = passing.names.datatypes.get(alike[1], "").replace("long long", "long")
            value = uncast(frame.value(call.arguments[message.parameters.index("communicator")]))
            is_moving = not symbols(value).isdisjoint(assigned(frame.function.body))
            node = self._site(call, way, [after])
            node.label = (call.callee.name, *alike)
            node.communicator = node if is_moving else value
            return node
        if (message and message.kind == "ends") or passing.routines.effects(call.callee) == "exits":
            return _Node()
        helper = passing.body(call.callee)
        if helper and (
            helper.name.rpartition("::")[2] in passing.merging_words or "collective" in passing.kinds((call,))
        ):
            if helper is frame.function or any(each.callee is call.callee for each in frame.path):
                return self._anything(call, way, after)
            given = dict(zip(helper.parameters, map(frame.value, call.arguments), strict=False))
            return self._function(helper, (*frame.path, call), given, after, way)
        return (
            self._anything(call, way, after) if way.is_conditional and passing.may_communicate(call.callee) else after
        )

    def _anything(self, stmt: Stmt, way: _Way, after: _Node) -> _Node:
        hub = _Node([after])
        hub.following.append(self._site(stmt, way, [hub]))
        return hub

    def _site(self, stmt: Stmt, way: _Way, following: list[_Node]) -> _Node:
        if len(self.sites) == _MAX_SITES:
            raise Refusal("too-large", stmt.origin, f"a function leads to more than {_MAX_SITES} collective calls")
        self.sites.append(
            _Node(
                following,
                tuple(map(id, (*way.frame.path, stmt))),
                stmt.origin,
                loops=way.loops,
                is_ranked=way.is_ranked,
            )
        )
        return self.sites[-1]

    def pairs(self, communicator: object) -> set[tuple[_Node, _Node]]:
        """A call on what may be another communicator need not be matched."""
        reached: dict[_Node, list[_Node]] = {}

        def next_sites(node: _Node) -> list[_Node]:
            if node not in reached:
                seen, pending = set(), list(node.following)
                while pending:
                    if (each := pending.pop()) not in seen:
                        seen.add(each)
                        pending += () if each.label and each.communicator == communicator else each.following
                reached[node] = [each for each in seen if each.path or each is self.exit]
            return reached[node]

        start = _Node([self.entry])
        before: dict[tuple[_Node, _Node], list[tuple[_Node, _Node]]] = defaultdict(list)
        pending, work = [(start, start)], 0
        while pending:
            pair = pending.pop()
            if (work := work + len(next_sites(pair[0])) * len(next_sites(pair[1]))) > _MAX_PAIRS:
                raise Refusal(
                    "too-large", pair[0].origin, "there are too many ways in which two ranks' calls may match"
                )
            for new in ((a, b) for a in next_sites(pair[0]) for b in next_sites(pair[1]) if _may_match(a, b)):
                pending += [] if new in before else [new]
                before[new].append(pair)
        found: set[tuple[_Node, _Node]] = set()
        # A program may also end in a call that does not return.
        pending = [pair for pair in before if not (next_sites(pair[0]) or next_sites(pair[1]))]
        while pending:
            if (pair := pending.pop()) not in found:
                found.add(pair)
                pending += before.get(pair, ())
        return {pair for pair in found if pair[0].path}


def _arguments(call: Call, way: _Way) -> list[str]:
    """Their texts, unless a macro hides them."""
    assert way.source
    calls = [stmt for stmt in statements(way.source.body) if isinstance(stmt, Call) and stmt.callee is call.callee]
    written = way.frame.written(way.source, calls)
    ranges = written[[each is call for each in calls].index(True)].arguments if written else ()
    return [way.frame.spell(*each) for each in ranges] if len(ranges) == len(call.arguments) else []


def _may_match(one: _Node, other: _Node) -> bool:
    if not (one.path and other.path):
        return one is other
    return all(a == b or not (a and b) for a, b in zip(one.label, other.label, strict=False))


def _leaves(branch: If) -> bool:
    return any(isinstance(stmt, Jump) and stmt.kind != "break" for stmt in statements((branch,)))


def unmatched(passing: Passing, batches: Sequence[Batch]) -> dict[Batch, Refusal]:
    """Those that some rank may meet with calls that are not merged alike."""
    members = {tuple(map(id, m.call.path)): (batch, at) for batch in batches for at, m in enumerate(batch.members)}

    def member(node: _Node) -> tuple[Batch, int] | None:
        return next((members[node.path[at:]] for at in range(len(node.path)) if node.path[at:] in members), None)

    graphs: dict[Function, _Graph] = {}
    pairs: list[tuple[_Node, _Node]] = []
    refused: dict[Batch, Refusal] = {}
    for function in (each for each in passing.functions if each.name.rpartition("::")[2] in passing.merging_words):
        try:
            graph = graphs[function] = _Graph(passing, function)
            for communicator in {site.communicator for site in graph.sites if member(site)}:
                pairs += [pair for pair in graph.pairs(communicator) if pair[0].communicator == communicator]
        except Refusal as refusal:
            reached = set(map(id, passing.calls(function.body)))
            refused |= {batch: refusal for path, (batch, _) in members.items() if path[-1] in reached}
    pairs += _twins(passing, graphs)
    pairs.sort(key=lambda pair: [each.origin.line for each in pair if each.origin])
    known = {site.path[at:] for graph in graphs.values() for site in graph.sites for at in range(len(site.path))}
    for batch, _ in (members[path] for path in members.keys() - known):
        refused.setdefault(batch, Refusal("unmatched", None, "it cannot be told how the ranks come here"))
    for site in (site for graph in graphs.values() for site in graph.sites if site.loops > 1):
        if (found := members.get(site.path)) and found[0].series:
            refused[found[0]] = Refusal(
                "unmatched", site.origin, "its loop is in another, and may be longer on some ranks"
            )
    for site in (site for graph in graphs.values() for site in graph.sites if site.is_ranked):
        if (own := member(site)) and not any(one is site and other is not site for one, other in pairs):
            cause = "only some ranks seem to come here, and the others may match its calls in another file"
            refused[own[0]] = Refusal("unmatched", site.origin, cause)
    while True:
        count = len(refused)
        for one, other in pairs:
            own, theirs = member(one), member(other)
            is_alike = (
                own and theirs and theirs[0] not in refused and (own[0].shape, own[1]) == (theirs[0].shape, theirs[1])
            )
            if own and not is_alike:
                cause = "another rank may match one of its calls from other code"
                refused.setdefault(own[0], Refusal("unmatched", other.origin, cause))
        if len(refused) == count:
            return refused


def _twins(passing: Passing, graphs: Mapping[Function, _Graph]) -> Iterator[tuple[_Node, _Node]]:
    """Another file may call one function on some ranks, and on the others one that makes the same calls."""
    called = {passing.body(s.callee) for each in graphs for s in statements(each.body) if isinstance(s, Call)}
    entries = [graph for function, graph in graphs.items() if function not in called and function.name != "main"]
    for one, other in ((a, b) for a in entries for b in entries if a is not b and len(a.sites) == len(b.sites)):
        if all(a.loops == b.loops and _may_match(a, b) for a, b in zip(one.sites, other.sites, strict=True)):
            yield from zip(one.sites, other.sites, strict=True)
