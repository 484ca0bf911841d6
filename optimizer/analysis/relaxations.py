"""Loops that lower the elements of an array along edges until nothing changes, or likewise raise them.

Each update is `x[t] = min(x[t], x[s] + w)`, perhaps only where `x[s]` is finite. Such updates are monotone, so every
order of them ends in the same array, and a run that leaves some out is never ahead of one that makes them all.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from optimizer.analysis.accesses import Storage, footprint, storage_of
from optimizer.analysis.facts import Facts, conjuncts
from optimizer.analysis.scalars import needs, private, read_outside
from optimizer.analysis.visits import may_trap, replaced, without_casts
from optimizer.ir.expr import (
    COMPARISONS,
    Binary,
    Cast,
    Element,
    Expr,
    Poly,
    Select,
    Symbol,
    Unary,
    loads,
    nodes,
    symbols,
)
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal, is_fixed
from optimizer.ir.simplify import compare, fold, negate, number, truth
from optimizer.ir.stmt import Assign, Block, Exit, If, Jump, Loop, Reduce, Stmt, While
from optimizer.ir.types import INT, OFFSET, Int, Real
from optimizer.ir.walk import assigned, replace_places, statements, stores

_OUTCOMES = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "=", "!=": "<>?"}
"""The relations under which a comparison holds. `?` is that of a NaN."""
_MIRROR = str.maketrans("<>", "><")


@dataclass(frozen=True)
class Sweep:
    loops: tuple[Loop, ...]
    """A perfect nest, with no bodies."""
    source: Element
    target: Element
    weight: Expr | None
    op: str
    """`<` if it lowers."""
    limit: tuple[str, Expr] | None
    """How the source must compare with a fixed value to count."""
    is_mutual: bool = False
    """Whether each edge also counts backwards."""


@dataclass(frozen=True)
class Rounds:
    loop: Loop | While
    nests: Block
    sweeps: tuple[Sweep, ...]
    stops: bool
    """Whether it ends after a round that changes nothing."""

    @property
    def allowed(self) -> Poly | None:
        """The rounds within which one must change nothing. A test before the sweeps sees that a round later."""
        if not isinstance(self.loop, Loop):
            return None
        before = takewhile(lambda stmt: stmt is not self.nests[0], self.loop.body)
        return self.loop.trips - int(any(isinstance(stmt, If) for stmt in before))


class _Other(Exception):
    """The loop does something else."""


def read_rounds(body: Block, loop: Loop | While, fixed: frozenset[Symbol]) -> Rounds | None:
    """Raises a `Refusal` for a relaxation that shows its order."""
    at = [at for at, stmt in enumerate(loop.body) if isinstance(stmt, Loop)]
    nests = tuple(loop.body[each] for each in at)
    written = {storage_of(store): store for store in stores(nests)}
    if not at or at[-1] - at[0] >= len(at):
        return None
    for storage, store in written.items():
        try:
            readers = [_Reader(body, nest, storage, fixed) for nest in nests if isinstance(nest, Loop)]
            sweeps = tuple(reader.sweep() for reader in readers)
        except _Other:
            continue
        is_indirect = all(loads(each.source.index) or loads(each.target.index) for each in sweeps)
        read = {storage_of(load) for each in sweeps for load in _structure(each)}
        if len({each.op for each in sweeps}) > 1 or not is_indirect or not read.isdisjoint(footprint(body)[1]):
            return None
        if others := [stmt for reader in readers for stmt in reader.others]:
            if not any(reader.flags for reader in readers):
                return None
            name = show(others[0].target)
            cause = f"`{name}` on line {others[0].origin.line} shows in which order `{store.buffer.name}` is relaxed"
            raise Refusal("visible-order", others[0].origin, cause)
        stops = _check_control(body, loop, (loop.body[: at[0]], loop.body[at[-1] + 1 :]), readers)
        return None if stops is None else Rounds(loop, nests, sweeps, stops)
    return None


def _structure(sweep: Sweep) -> Iterator[Element]:
    edges = (edge for loop in sweep.loops for edge in (loop.start, loop.stop))
    for expr in (*edges, sweep.source.index, sweep.target.index, *filter(None, [sweep.weight])):
        yield from loads(expr)


def _check_control(
    body: Block, loop: Loop | While, around: tuple[Block, Block], readers: Sequence[_Reader]
) -> bool | None:
    """Whether a flag ends the rounds, or None if they may end while the array still changes."""
    sets = [stmt for reader in readers for stmt in reader.flags]
    flags = {stmt.target for stmt in sets}
    resets = [stmt for stmt in around[0] if isinstance(stmt, Assign) and stmt.target in flags]
    tests = [stmt for block in around for stmt in block if isinstance(stmt, If)]
    rest = [stmt for block in around for stmt in block if not any(stmt is each for each in (*resets, *tests))]
    if flags and rest and isinstance(rest[0], Assign | Reduce) and isinstance(rest[0].target, Symbol):
        cause = f"`{rest[0].target.name}` on line {rest[0].origin.line} shows how many rounds the relaxation takes"
        raise Refusal("visible-order", rest[0].origin, cause)
    if len({(type(stmt), number(stmt.value)) for stmt in sets}) > 1:
        return None
    if not flags:
        return False if isinstance(loop, Loop) and not any(around) else None
    flag = next(iter(flags))
    if rest or len(flags) > 1 or len(resets) > 1 or not resets or not isinstance(idle := number(resets[0].value), int):
        return None
    if not all(reader.is_flagged for reader in readers) or not isinstance(flag, Symbol):
        return None
    if idle and any(reader.joins for reader in readers):
        return None
    more = Poly.of(Symbol("more", OFFSET)) + idle + 1
    states = [more if isinstance(stmt, Reduce) else _state(stmt, idle) for stmt in sets]
    early = around[0][: next(at for at, stmt in enumerate(around[0]) if stmt is resets[0])]
    for test in tests:
        leaves = len(test.then) == 1 and isinstance(test.then[0], Jump | Exit) and not test.orelse
        is_placed = any(test is each for each in (*early, *around[1]))
        stays = all(s is not None and Facts().decide(replaced(test.condition, {flag: s})) is False for s in states)
        shown = (symbols(expr) for stmt in (test, *test.then) for expr in stmt.exprs)
        if not (leaves and is_placed and stays) or any(isinstance(loop, Loop) and loop.index in own for own in shown):
            return None
    stops = any(Facts().decide(replaced(test.condition, {flag: Poly.of(idle)})) for test in tests)
    return stops if stops or (isinstance(loop, Loop) and flag not in read_outside(body, loop)) else None


def _state(stmt: Assign | Reduce, idle: int) -> Poly | None:
    """Of a flag that it has set."""
    return Poly.of(stmt.value) if number(stmt.value) != idle else None


def _flag_value(stmt: Assign | Reduce) -> int | None:
    """What it sets a flag to, or adds to a count."""
    known = number(stmt.value)
    if isinstance(stmt, Reduce):
        return known if isinstance(known, int) and known > 0 else None
    return known if isinstance(known, int) else 1 if _joined_with(stmt) == 1 else None


def _joined_with(stmt: Assign | Reduce) -> float | None:
    """The number in `flag |= 1`."""
    value = stmt.value
    while isinstance(value, Cast) and isinstance(value.operand.type, Int):
        value = value.operand
    if isinstance(stmt, Assign) and isinstance(value, Binary) and value.op == "|":
        return number(value.right) if without_casts(value.left) is stmt.target else None
    return 0 if isinstance(stmt, Assign) and value is stmt.target else None


@dataclass(frozen=True)
class _Cell:
    place: Element
    time: int
    """How many stores may have come before it was read."""


@dataclass(frozen=True)
class _Leaf:
    tests: tuple[Expr, ...]
    stmt: Assign | Reduce
    loops: tuple[Loop, ...]


class _Reader:
    """Of one nest. Each load of the array becomes a symbol, which tells when it was made."""

    def __init__(self, body: Block, nest: Loop, storage: Storage, fixed: frozenset[Symbol]) -> None:
        self._storage, self._fixed, self._temporaries = storage, fixed, private(body, nest)
        self._cells: dict[Symbol, _Cell] = {}
        self._time = self._entered = 0
        self._stores: list[_Leaf] = []
        self._flags: list[_Leaf] = []
        self._row_flags: list[_Leaf] = []
        """Those that are set where the best of a row is stored."""
        self._kept: set[str] | None = None
        """If a variable collects the best of a row: how it compares with the element when it is stored."""
        self.others: list[Assign | Reduce] = []
        self.joins = False
        """Whether it sets the flag by `|=`."""
        self.is_flagged = False
        """Whether the flag is set exactly if an element changes."""
        self._walk((nest,), {}, (), ())

    @property
    def flags(self) -> list[Assign | Reduce]:
        return [leaf.stmt for leaf in (*self._flags, *self._row_flags)]

    def _value(self, expr: Expr, known: dict[Expr, Expr]) -> Expr:
        if isinstance(expr, Element) and storage_of(expr) == self._storage:
            cell = _Cell(expr.map(partial(self._value, known=known)), self._time)
            symbol = next((s for s, own in self._cells.items() if own == cell), Symbol("cell", expr.type))
            self._cells[symbol] = cell
            return symbol
        return fold(expr.map(partial(self._value, known=known))) if expr.operands else replaced(expr, known)

    def _walk(self, block: Block, known: dict[Expr, Expr], tests: tuple[Expr, ...], loops: tuple[Loop, ...]) -> None:
        rest = list(block)
        while rest:
            stmt = rest.pop(0)
            value = partial(self._value, known=known)
            if isinstance(stmt, If):
                # What follows joins each side, if it reads a temporary that they set.
                is_joined = not (assigned((stmt,)) & self._temporaries).isdisjoint(needs(tuple(rest)))
                condition, (later, rest) = value(stmt.condition), (rest, []) if is_joined else ([], rest)
                times = [self._time]
                for side, claim in zip(stmt.blocks, (truth(condition), negate(condition)), strict=True):
                    if (outcome := number(claim)) != 0:
                        self._time = times[0]
                        self._walk((*side, *later), dict(known), (*tests, *conjuncts(claim)[bool(outcome) :]), loops)
                        times.append(self._time)
                self._time = max(times)
            elif isinstance(stmt, Loop):
                head, inner = replace(stmt, body=()).map(value), self._uncollected(stmt, rest, known, tests, loops)
                assert isinstance(head, Loop)
                self._time = self._entered = self._time + 1
                self._walk(inner, {k: v for k, v in known.items() if k not in assigned(inner)}, tests, (*loops, head))
            elif not isinstance(stmt, Assign | Reduce):
                raise _Other
            elif isinstance(stmt, Assign) and stmt.target in self._temporaries:
                known[stmt.target] = value(stmt.value)
            else:
                self._note(stmt, _Leaf(tests, stmt.map(value), loops))  # type: ignore[arg-type]
            for symbol in assigned((stmt,)) if stmt.blocks or isinstance(stmt, Reduce) else ():
                known.pop(symbol, None)

    def _note(self, stmt: Assign | Reduce, leaf: _Leaf) -> None:
        if storage_of(stmt.target) == self._storage:
            self._stores += _split(leaf)
            self._time += 1
        elif not isinstance(stmt.target, Symbol) or not isinstance(stmt.target.type, Int):
            self.others.append(stmt)
        elif (amount := _flag_value(leaf.stmt)) is None:
            self.others += [stmt] * (number(leaf.stmt.value) != 0 and _joined_with(leaf.stmt) != 0)
        else:
            self.joins |= isinstance(stmt, Assign) and number(leaf.stmt.value) is None
            self._flags.append(replace(leaf, stmt=replace(leaf.stmt, value=Poly.of(amount))))

    def _uncollected(
        self, row: Loop, rest: list[Stmt], known: dict[Expr, Expr], tests: tuple[Expr, ...], loops: tuple[Loop, ...]
    ) -> Block:
        """Its body. `b = x[u]; for ...: lower b; if (b < x[u]) x[u] = b;` counts as lowering `x[u]` itself."""
        best = next(
            (s for s in assigned(row.body) if isinstance(own := known.get(s), Symbol) and own in self._cells), None
        )
        if best is None:
            return row.body
        cell = known[best]
        assert isinstance(cell, Symbol)
        place, keep = self._cells[cell].place, rest.pop(0) if rest else None
        if not isinstance(keep, If) or keep.orelse or rest or self._stores or stores(row.body) or tests:
            raise _Other
        after = {key: value for key, value in known.items() if key is not best}
        earlier = len(self._flags)
        for stmt in keep.then:
            if not isinstance(stmt, Assign | Reduce):
                raise _Other
            if isinstance(stmt.target, Symbol) or storage_of(stmt.target) != self._storage:
                self._note(stmt, _Leaf((), stmt, loops))
        self._flags, self._row_flags = self._flags[:earlier], self._flags[earlier:]
        stored = [s.map(partial(self._value, known=after)) for s in keep.then if stores((s,)) and s not in self.others]
        self._kept = _outcomes(self._value(keep.condition, after), best, cell)
        if stored != [Assign(place, best, keep.origin)] or self._kept is None or assigned(row.body) - self._temporaries:
            raise _Other
        return replace_places(row.body, lambda each: place if each is best else each)

    def sweep(self) -> Sweep:
        rules = [rule for leaf in self._stores if (rule := self._rule(leaf))]
        if not rules:
            raise _Other
        first = rules[0][0]
        back = replace(first, source=first.target, target=first.source)
        if [sweep for sweep, _, _ in rules[1:]] not in ([], [back]):
            raise _Other
        # Edges that count both ways change their source, so a value from before the row lags behind the element.
        if rules[1:] and any(self._cells[self._parts(new)[0]].time < self._entered for _, new, _ in rules):
            raise _Other
        free = self._fixed | {loop.index for loop in first.loops}
        exprs = (first.source, first.target, *filter(None, [first.weight]), *(e for x in first.loops for e in x.exprs))
        if any(map(may_trap, exprs)) or not all(
            is_fixed(s, free) or s.storage == "heap" for expr in exprs for s in symbols(expr)
        ):
            raise _Other
        if self._kept is None:
            self.is_flagged = self._flags_agree(rules)
        elif len(rules) > 1 or not {first.op} <= self._kept <= {"<", ">", "?"}:
            raise _Other
        else:
            self.is_flagged = self._flags_agree(rules) if self._flags else bool(self._row_flags)
        return replace(first, is_mutual=len(rules) > 1)

    def _rule(self, leaf: _Leaf) -> tuple[Sweep, Expr, Symbol] | None:
        """With the new value and the old. None if it stores what is there."""
        target, value = leaf.stmt.target, leaf.stmt.value
        assert isinstance(target, Element)
        is_real = isinstance(target.type, Real)
        if isinstance(leaf.stmt, Reduce) or not (is_real or isinstance(target.type, Int)) or target.buffer.levels:
            raise _Other
        value = value.operand if isinstance(value, Cast) and not is_real else value
        source, weight = self._parts(value)
        if weight is None and self._cells[source].place == target and self._cells[source].time >= self._entered:
            return None
        read = set().union(*map(symbols, leaf.tests))
        olds = [
            s for s, cell in self._cells.items() if s in read and cell.place == target and cell.time >= self._entered
        ]
        if len(olds) != 1 or self._cells[source].place == target:
            raise _Other
        outcomes, limits = self._meaning(leaf.tests, value, olds[0], source)
        op = next((op for op in "<>" if outcomes == {op} or (outcomes == {op, "="} and not is_real)), None)
        if op is None or len(limits) > 1 or any(own not in ("!=", op) for own, _ in limits):
            raise _Other
        sweep = Sweep(leaf.loops, self._cells[source].place, target, weight, op, limits[0] if limits else None)
        return sweep, value, olds[0]

    def _parts(self, value: Expr) -> tuple[Symbol, Expr | None]:
        """The element that it reads, and what it adds to that."""
        cells = [each for each in symbols(value) if each in self._cells]
        if len(cells) != 1:
            raise _Other
        cell, type_ = cells[0], cells[0].type
        if isinstance(type_, Int):
            weight = _linear(value) - cell
            low, high = Facts().interval(weight)
            is_plain = type_.bits >= INT.bits and type_.least <= low and high <= type_.greatest
            is_plain &= all(isinstance(n.type, Int) and n.type.holds(type_) for n in _above(value, cell))
            if cell not in symbols(weight) and (is_plain or without_casts(value) is cell):
                return cell, weight if weight.terms else None
        elif value is cell:
            return cell, None
        elif isinstance(value, Binary) and value.op == "+" and cell in value.operands and value.type == type_:
            other = value.right if value.left is cell else value.left
            if cell not in symbols(other):
                return cell, other
        raise _Other

    def _meaning(
        self, tests: Sequence[Expr], new: Expr, old: Symbol, source: Symbol
    ) -> tuple[set[str], list[tuple[str, Expr]]]:
        """How the new value may compare with the old, and how the source must compare with fixed values."""
        outcomes, limits = set("<=>?" if isinstance(old.type, Real) else "<=>"), []
        sources = [each for each, cell in self._cells.items() if cell.place == self._cells[source].place]
        for test in tests:
            if (own := _outcomes(test, new, old)) is not None:
                outcomes &= own
            elif isinstance(test, Binary) and test.op in COMPARISONS and without_casts(test.left) in sources:
                if not is_fixed(test.right, self._fixed):
                    raise _Other
                limits.append((test.op, test.right))
            else:
                raise _Other
        return outcomes, list(dict.fromkeys(limits))

    def _flags_agree(self, rules: Sequence[tuple[Sweep, Expr, Symbol]]) -> bool:
        """Each update sets the flag, and nothing else does."""
        covered = set()
        for leaf in self._flags:
            fired = set()
            for at, (sweep, new, old) in enumerate(rules):
                try:
                    outcomes, limits = self._meaning(leaf.tests, new, old, self._parts(new)[0])
                except _Other:
                    continue
                is_either = outcomes == {"<", ">"} and len(rules) == 2 and sweep.weight is None and not limits
                is_same = leaf.loops == sweep.loops and limits == list(filter(None, [sweep.limit]))
                fired |= {at} if is_same and (outcomes == {sweep.op} or is_either) else set()
            if not fired:
                return False
            covered |= fired
        return len(covered) == len(rules)


def _split(leaf: _Leaf) -> list[_Leaf]:
    """A choice between two values becomes two stores."""
    value = without_casts(leaf.stmt.value)
    if isinstance(value, Binary) and value.op in ("min", "max"):
        value = Select(compare("<" if value.op == "min" else ">", *value.operands), value.left, value.right, value.type)
    choice = value if isinstance(value, Select) else None
    if choice is None:
        return [leaf]
    sides = ((choice.condition, choice.then), (negate(choice.condition), choice.orelse))
    others = [replaced(test, {choice: side}) for _, side in sides for test in leaf.tests]
    count = len(leaf.tests)
    return [
        each
        for at, (test, side) in enumerate(sides)
        for each in _split(
            _Leaf(
                (*others[at * count : (at + 1) * count], *conjuncts(test)), replace(leaf.stmt, value=side), leaf.loops
            )
        )
    ]


def _above(expr: Expr, cell: Symbol) -> Iterator[Expr]:
    """The sums and conversions through which the cell passes. A polynomial has its true value."""
    return (node for node in nodes(expr) if cell in symbols(node) and not isinstance(node, Poly))


def _linear(expr: Expr) -> Poly:
    """As if no sum wrapped."""
    match expr := without_casts(expr):
        case Poly():
            return expr.put({atom: _linear(atom) for atom in expr.operands})
        case Binary("+", left, right):
            return _linear(left) + _linear(right)
        case Binary("-", left, right, Int(signed=True)):
            return _linear(left) - _linear(right)
    return Poly.of(expr)


def _outcomes(test: Expr, new: Expr, old: Expr) -> set[str] | None:
    """The relations of the two under which the test holds, if it compares just them."""
    if isinstance(test, Unary) and test.op == "!":
        inner = _outcomes(test.operand, new, old)
        return None if inner is None else set("<=>?") - inner
    if not isinstance(test, Binary) or test.op not in COMPARISONS:
        return None
    if isinstance(old.type, Real):
        sides, wanted = (test.left, test.right), (new, old)
        is_same, is_mirrored = sides == wanted, sides == wanted[::-1]
    elif isinstance(test.left.type, Int):
        sides, wanted = (_linear(test.left), _linear(test.right)), (_linear(new), _linear(old))
        is_same, is_mirrored = sides == wanted, sides == wanted[::-1]
    else:
        return None
    outcomes = _OUTCOMES[test.op]
    return set(outcomes) if is_same else set(outcomes.translate(_MIRROR)) if is_mirrored else None


def every_rounds(body: Block, fixed: frozenset[Symbol]) -> Iterator[Rounds]:
    for stmt in statements(body):
        if isinstance(stmt, Loop | While) and (found := read_rounds(body, stmt, fixed)):
            yield found
