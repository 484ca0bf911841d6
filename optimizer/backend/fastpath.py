"""A scheduled region as a C function. It returns 0, having written nothing, or the number of the exit it took."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from optimizer.analysis.legality import around, facts_of
from optimizer.analysis.work import MIN_PARALLEL_WORK, MOST_PIECES
from optimizer.backend import edges, packing
from optimizer.backend.bodies import Nests, Writer
from optimizer.backend.calls import prototypes, weak_references, written_by_calls
from optimizer.backend.expansions import other_expansions
from optimizer.backend.guards import GuardWriter, essential
from optimizer.backend.joint import with_joint_teams
from optimizer.backend.polish import with_named_quotients
from optimizer.backend.rendering import Lines, render, wrapped
from optimizer.backend.spelling import FileNames, Speller
from optimizer.backend.teams import work
from optimizer.frontend.preprocessor import Premises
from optimizer.frontend.text import words_of
from optimizer.ir.expr import Symbol
from optimizer.ir.packing import Multiply
from optimizer.ir.region import Disjoint, Let, Region, Rows, Scan
from optimizer.ir.stmt import DECLINE, Block, Exit, Jump
from optimizer.ir.types import Int, Pointer, Type, size_of
from optimizer.ir.walk import loops, mentions, ordered, statements, stores
from optimizer.normalize.form import guard_symbols

PLATFORM = "defined(__GNUC__) && defined(__LP64__) && defined(__SIZEOF_INT128__)"


@dataclass(frozen=True)
class FastPath:
    name: str
    lines: Lines
    arguments: tuple[str, ...]
    """For its inputs. The addresses of `outputs` follow them."""
    outputs: tuple[Symbol, ...]
    output_types: tuple[str, ...]
    exits: tuple[Jump | None, ...]
    casts: bool
    """Whether another build may give the arguments other types, though the function then returns 0."""
    conditions: tuple[str, ...]
    """Under which it is compiled."""
    parameters: tuple[tuple[str, str], ...] = ()
    """The name and the declaration of each of its inputs."""


def fast_path(
    region: Region,
    name: str,
    file: FileNames,
    typedefs: Collection[str],
    premises: Premises,
    *,
    needs_threads: bool,
    declared: Sequence[str] = (),
) -> FastPath:
    """`declared` are the prototypes of what it calls in a `.cu` file."""
    region = with_named_quotients(with_joint_teams(region))
    file.vector_calls, file.variants = region.reassociate, {}
    written = {store.buffer for store in stores(region.body)} | written_by_calls(region.body)
    written |= {stmt.sums.buffer for stmt in statements(region.body) if isinstance(stmt, Multiply)}
    speller = Speller(file, typedefs, written)
    leaving = [stmt for stmt in statements(region.body) if isinstance(stmt, Exit)]
    exits = tuple(dict.fromkeys(stmt.jump for stmt in leaving if stmt.jump != DECLINE))
    outputs = ordered({output for stmt in leaving for output, _ in stmt.results})
    inputs = [symbol for symbol in region.inputs if symbol not in outputs]
    types = {symbol: _parameter_type(symbol, written) for symbol in region.inputs}
    parameters = [speller.declare(types[symbol], speller.name(symbol)) for symbol in inputs]
    cells = {output: speller.unique(f"{output.name}_at") for output in outputs}
    parameters += [speller.declare(output.type, f"*{cell}") for output, cell in cells.items()]
    declarations = [
        f"{speller.declare(speller.type_of(s), speller.name(s))} = *{cells[s]};" for s in region.inputs if s in cells
    ]

    def leave(stmt: Exit) -> Lines:
        if stmt.jump and stmt.jump.kind == "halt":
            return ["__builtin_unreachable();"]
        if stmt.jump == DECLINE:
            return [*release, "return 0;"]
        handed = [f"*{cells[output]} = {writer.converted(value, output.type)};" for output, value in stmt.results]
        return [*handed, *guards.views.changes, *release, f"return {exits.index(stmt.jump) + 1};"]

    scans = tuple(stmt for guard in region.guards if isinstance(guard, Scan) for stmt in guard.body)
    results = frozenset(symbol for guard in region.guards if isinstance(guard, Scan) for symbol in guard.results)
    has_threads = any(loop.parallel for loop in loops(region.body))
    scanner = Writer(speller, scans, kept=results, is_scan=True, has_threads=has_threads)
    guards = GuardWriter(speller, scanner.block, has_threads=has_threads)
    checks = [f"if ({test}) return 0;" for test in other_build(region, premises, file)]
    enough = [f"if ({_too_little_work(region, speller)}) return 0;"] if needs_threads else []
    unnamed = {speller.name(g.symbol) for g in region.guards if isinstance(g, Let)} & set(words_of("".join(enough)))
    for guard in essential(region.guards):
        unnamed -= {speller.name(guard.symbol)} if isinstance(guard, Let) else set()
        if isinstance(guard, Disjoint | Scan | Rows) and not unnamed:
            checks, enough = checks + enough, []
        checks += guards.lines(guard)
    allocation, release = guards.allocation()
    for matrix in packing.packings(region.body):
        declaration, start = packing.declaration(matrix, speller)
        declarations.append(declaration)
        allocation.append(start)
        release.append(packing.forget(matrix, speller))
    for graph in edges.graphs(region.body):
        for lines, line in zip((declarations, allocation, release), edges.lifetime(graph, speller), strict=True):
            lines.append(line)
    nests = Nests(region, name, guards.pitches)
    writer = Writer(speller, region.body, nests=nests, leave=leave)
    body = writer.block(region.body)
    declarations += [*guards.declarations, *scanner.declarations(), *writer.declarations()]
    conditions = [PLATFORM, *premises.conditions]
    nests.lines += declared
    conditions += ["defined(__ELF__)", "!defined(ANNOPT_NO_CUDA)"] if declared else []
    references, weak = weak_references(region, name, speller)
    if called := prototypes(region, speller) + references:
        nests.lines += called
        conditions.append("defined(__ELF__)")  # Elsewhere a symbol may not be the routine's name.
    conditions += [f"defined({file.helper('threads', 'threads')})"] if needs_threads else []
    conditions += [f"defined({macro.name})" for macro in macros_of(region) if macro.name in premises.overridable]
    lines = render(
        "fast_path",
        name=name,
        conditions=conditions,
        nests=[line for variant in file.variants.values() for line in variant] + nests.lines,
        parameters=parameters,
        declarations=declarations,
        checks=checks + enough + allocation,
        body=body,
    )
    casts = bool(premises.expansions)
    arguments = tuple(weak.get(symbol) or argument(symbol, types[symbol], speller, casts=casts) for symbol in inputs)
    spelt = tuple(speller.type(output.type) for output in outputs)
    named = tuple(zip(map(speller.name, inputs), parameters, strict=False))
    return FastPath(name, wrapped(lines), arguments, tuple(outputs), spelt, exits, casts, tuple(conditions), named)


def prelude(file: FileNames) -> Lines:
    packed = {real: packing.support(file, real) for real in ("float", "double") if f"packed_{real}" in file.support}
    blocked = edges.support(file) if "edges" in file.support else []
    values = {"platform": PLATFORM, "p": file.prefix, "support": file.support, "min_work": MIN_PARALLEL_WORK}
    return wrapped(render("prelude", packed=packed, edges=blocked, most_pieces=MOST_PIECES, **values))


def _parameter_type(symbol: Symbol, written: Collection[Symbol]) -> Type:
    return replace(symbol.type, const=False) if isinstance(symbol.type, Pointer) and symbol in written else symbol.type


def argument(symbol: Symbol, type_: Type, speller: Speller, *, casts: bool) -> str:
    text = symbol.spelling or symbol.name
    if isinstance(type_, Pointer) and isinstance(symbol.type, Pointer) and (casts or symbol.type.const > type_.const):
        return f"({speller.type(type_)}){text}"
    return text


def macros_of(region: Region) -> list[Symbol]:
    found = mentions(region.body).union(*map(guard_symbols, region.guards))
    return [symbol for symbol in ordered(found) if symbol.storage == "macro"]


def other_build(region: Region, premises: Premises, file: FileNames) -> list[str]:
    """Tests that a compiler folds. A macro that stays symbolic must be one operand, of the type that it had."""
    tests = other_expansions(premises, file)
    for macro in macros_of(region):
        if macro.name in premises.overridable:
            name, type_ = macro.name, macro.type
            kind = f"__builtin_classify_type({name}) != {1 if isinstance(type_, Int) else 8}"
            sign = f" || (double)(({name}) * 0 - 1) {'>' if type_.signed else '<'} 0" if isinstance(type_, Int) else ""
            tests.append(f"(sizeof +{name}) != {size_of(type_)} || {kind}{sign}")
    return tests


def _too_little_work(region: Region, speller: Speller) -> str:
    body: Block = region.body
    parallel = [loop for loop in loops(body) if loop.parallel]
    amounts = dict.fromkeys(work(loop, around(body, loop), speller, facts_of(region.guards), body) for loop in parallel)
    return " && ".join(f"{speller.file.helper('threads', 'parts')}({amount}, 2) < 2" for amount in amounts) or "0"
