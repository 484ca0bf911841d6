"""A block's statements as steps that can be put in another order, with the text of wrappers in place of their calls."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from optimizer.ir.expr import Address, Element, Expr, Symbol, nodes, symbols
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Assign, Block, Call, Clause, Cold, Effect, If, Jump, Opaque, Source, Stmt, While
from optimizer.ir.types import Span, is_scalar
from optimizer.ir.walk import mentions, statements
from optimizer.library.inline import bind, inline
from optimizer.messages.frames import Frame, Range, Written, bracketed, unbracketed
from optimizer.messages.library import Communication, Passing
from optimizer.messages.places import ANYWHERE, Memory, Place, Touch, names_in
from optimizer.messages.wrappers import Wrapper, is_substitutable, wrapper_of

_MAX_DEPTH = 4
_CHANGES = re.compile(r"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=")
_PRECONDITIONS = ("requires", "usually", "disjoint", "same_or_disjoint")


@dataclass(frozen=True, eq=False)
class Step:
    text: str
    source: Source
    """What it does, in the terms of `frame`."""
    frame: Frame
    touch: Touch = field(default_factory=Touch)
    obstacle: Refusal | None = None
    """Why nothing may move across it."""
    has_work: bool = False
    calls: tuple[tuple[Communication, Written], ...] = ()
    """All that it makes of the library, if they stand plainly in its text."""
    edits: tuple[tuple[Range, str], ...] = ()
    """In which its text differs from that of `source`."""

    def edited(self, edits: Iterable[tuple[Range, str]]) -> str:
        return self.frame.spell(self.source.start, self.source.end or 0, (*self.edits, *edits))

    def declaring(self, variable: Symbol) -> Step:
        return replace(self, touch=self.touch | Touch(writes=frozenset({Place(variable.name)})))


@dataclass(frozen=True, eq=False)
class Statement:
    """One of the user's."""

    source: Source
    end: int
    """Of the text that its steps replace. An `if` keeps its branches."""
    steps: tuple[Step, ...]
    wrappers: tuple[Function, ...] = ()


class Steps:
    """Of one function."""

    def __init__(self, passing: Passing, function: Function, stems: Iterator[str]) -> None:
        """The whole file shares `stems`."""
        self.passing = passing
        self.function = function
        self.memory = Memory(passing, function)
        self._stems = stems
        self._frame = Frame(function, passing.unit.text_of(function.span.file))

    def stem(self) -> str:
        """For the names of new variables."""
        return next(self._stems)

    def varies(self, frame: Frame, start: int, end: int, *, with_numbers: bool = True) -> bool:
        """Whether another build may give this text another meaning. `with_numbers`, another value is one too."""
        return bool(self._variation([Span(frame.function.span.file, start, end)], with_numbers=with_numbers))

    def _variation(self, code: Sequence[Span], *, with_numbers: bool = False) -> str:
        """A condition or a macro on which it depends. Those of the library's own headers are alike on all ranks."""
        passing, unit = self.passing, self.passing.unit
        place = replace(self.function.span, end=self.function.span.start)
        premises = unit.premises(code, (), place)
        words = {
            word for span in code if not span.guest for word in unit.text_of(span.file).words(span.start, span.end)
        }
        library = [each.span for each in unit.preprocessor.reach(words) if each.span and passing.owns(each.span.file)]
        conditions = premises.conditions.keys() - unit.premises((), library, place).conditions
        macros = (*premises.expansions, *(premises.overridable if with_numbers else ()))
        found = conditions | {each for each in macros if not passing.is_constant(each.partition("(")[0])}
        return min((each for each in found if "NDEBUG" not in each), default="")

    def statement(self, source: Source) -> Statement:
        end, wrappers = self._end(source), list[Function]()
        try:
            steps = self._flat(source, self._frame, end, wrappers)
        except Refusal as refusal:
            return Statement(source, source.end or 0, (Step("", source, self._frame, obstacle=refusal),))
        return Statement(source, end if wrappers else source.end or 0, tuple(steps), tuple(wrappers))

    def _end(self, source: Source) -> int:
        """Branches stay where they are if they communicate, loop or name their lines."""
        passing, text, end = self.passing, self._frame.text, source.end or 0
        if not _is_branch(source, self._frame):
            return end
        words = passing.unit.words_reached(passing.unit.main, source.start, end - 1)
        branches = source.body[-1:]
        stay = passing.calls(branches) or passing.routines.has_work(branches) or words & {"__LINE__", "assert"}
        closing = text.find(b")", text.code.find(b"(", source.start) + 1)
        return closing + 1 if stay and closing else end

    def _flat(self, source: Source, frame: Frame, end: int, wrappers: list[Function], returns: str = "") -> list[Step]:
        """A `return` becomes `returns`. The calls of wrappers come first, as the language allows."""
        steps: list[Step] = []
        rest: list[Stmt] = []
        replaced: list[tuple[Range, str]] = []
        values = dict(frame.values)
        holds_others = not _is_branch(source, frame) and any(
            isinstance(each, Source | While) for each in statements(source.body)
        )
        is_open = not (source.pragma or holds_others) and len(frame.path) < _MAX_DEPTH
        for stmt in source.body:
            wrapper = wrapper_of(self.passing, stmt, self.function) if is_open and isinstance(stmt, Call) else None
            if not (wrapper and isinstance(stmt, Call)):
                rest.append(stmt)
                continue
            written, own = self._written(source, stmt, frame), replace(frame, values=dict(values))
            is_varying = self.varies(frame, *written.whole, with_numbers=False)
            if written.whole[1] > end or is_varying or not self._is_unconditional(source, frame, written):
                raise Refusal("macro", stmt.origin, f"a macro decides how `{stmt.callee.name}` is called")
            new, result = self._inlined(wrapper, stmt, written, own, source, rest, replaced, wrappers)
            earlier = self._step("", replace(source, body=tuple(rest), declarations=None), own)
            if rest and (earlier.obstacle or any(s.obstacle and not s.calls for s in new) or _meet(earlier, new)):
                raise Refusal("unsequenced", stmt.origin, f"its statement does more before `{stmt.callee.name}`")
            steps += new
            replaced.append((written.whole, result.name if result and stmt.result else "(void)0"))
            steps += (
                [Step(f"(void){result.name};", source, own, self._reading(result))]
                if result and not stmt.result
                else []
            )
            values |= {stmt.result: result} if stmt.result and result else {}
        if returns:
            replaced.append(((source.start, source.start + len("return")), returns))
            rest.pop()
        text = frame.spell(source.start, end if steps else source.end or 0, replaced)
        if steps and not rest and not source.declarations and text == "(void)0;":
            return steps
        own = replace(frame, values=values)
        last = replace(
            self._step(text, replace(source, body=tuple(rest)), own, is_whole=not steps), edits=tuple(replaced)
        )
        if steps and end != source.end:
            last = replace(last, obstacle=Refusal("effects", source.origin, "a branch follows it"))
        return [*steps, last]

    def _is_unconditional(self, source: Source, frame: Frame, written: Written) -> bool:
        """Another build may do something else with the argument of a macro."""
        words = frame.text.words(source.start, written.whole[0]) | frame.text.words(*written.whole)
        macros = self.passing.unit.preprocessor.macros
        return "assert" not in words and not any(
            len(macros[word]) > 1 and macros[word][0].parameters is not None for word in words if word in macros
        )

    def _written(self, source: Source, call: Call, frame: Frame) -> Written:
        calls = [s for s in statements(source.body) if isinstance(s, Call) and s.callee.name == call.callee.name]
        if call.callee.name in self.passing.unit.macro_names or not (found := frame.written(source, calls)):
            raise Refusal("macro", call.origin, f"a macro or another call hides the call of `{call.callee.name}`")
        return found[[each is call for each in calls].index(True)]

    def _inlined(
        self,
        wrapper: Wrapper,
        call: Call,
        written: Written,
        caller: Frame,
        source: Source,
        earlier: list[Stmt],
        replaced: Sequence[tuple[Range, str]],
        wrappers: list[Function],
    ) -> tuple[list[Step], Symbol | None]:
        """It takes out of `earlier` the calls that give its arguments."""
        function = wrapper.function
        is_method = any(each.storage == "receiver" for each in function.parameters)
        pairs = list(zip(function.parameters, call.arguments, strict=False))[is_method:]
        texts = [" ".join(caller.spell(*each, replaced).split("\n")) for each in written.arguments]
        if not len(texts) == len(pairs) == len(function.parameters) - is_method or any(map(_CHANGES.search, texts)):
            raise Refusal("wrapper", call.origin, f"the arguments of `{function.name}` are not plain values")
        if found := set(re.findall(r"\w+", " ".join(texts))) & function.local_names - {
            s.name for s in wrapper.variables
        }:
            raise Refusal("wrapper", call.origin, f"a macro in `{function.name}` has a `{min(found)}` of its own")
        feeding = [_feeding(argument, earlier) for _, argument in pairs]
        copied = {
            parameter
            for (parameter, argument), text, calls in zip(pairs, texts, feeding, strict=True)
            if calls or not is_substitutable(self.passing, wrapper, parameter, argument, text)
        }
        stem, own = self.stem(), Frame(function, self.passing.unit.text_of(function.span.file))
        while True:
            variables = [each for each in (*wrapper.variables, function.result) if each and each.storage != "receiver"]
            copies = {each: self._copy(each, stem, function) for each in variables}
            names = {each.name: copy.name for each, copy in copies.items() if each.declared}
            values: dict[Symbol, Expr] = {
                **copies,
                **dict(zip(function.parameters[:is_method], map(caller.value, call.arguments), strict=False)),
            }
            steps = []
            for (parameter, argument), text, calls in zip(pairs, texts, feeding, strict=True):
                if parameter not in copied:
                    is_macro = text in self.passing.unit.preprocessor.macros
                    names[parameter.name] = f"({text})" if is_macro else bracketed(text)
                    values[parameter] = caller.value(argument)
                    continue
                declared = _declaration(parameter, caller.value(argument), replace(own, names=names), call)
                body = (*calls, Assign(copies[parameter], argument, call.origin))
                first = replace(source, body=body, declarations=None)
                steps.append(self._step(f"{declared} = {text};", first, caller).declaring(copies[parameter]))
            frame = replace(own, path=(*caller.path, call), names=names, values=values)
            result, inner = function.result and copies[function.result], list[Function]()
            for each in wrapper.sources:
                if not any(isinstance(stmt, Jump) for stmt in each.body):
                    steps += self._flat(each, frame, each.end or 0, inner)
                else:
                    returns = (
                        f"{wrapper.result_type} {result.name} =" if result else "(void)0," * (len(each.body) > 1) + " "
                    )
                    steps += self._flat(each, frame, each.end or 0, inner, returns)
                    steps[-1] = steps[-1].declaring(result) if result else steps[-1]
            # An argument is read again wherever its parameter stood.
            changed = Touch(writes=frozenset().union(*map(self._may_write, steps)))
            reread = ((p, Touch(self.memory.reads([values[p]]))) for p, _ in pairs if p not in copied)
            if not (more := {parameter for parameter, reads in reread if changed.conflict(reads)}):
                wrappers += [function, *inner]
                return steps, result
            copied |= more

    def _may_write(self, step: Step) -> frozenset[Place]:
        if not step.obstacle:
            return step.touch.writes
        if not step.calls:
            lent = (s for value in step.frame.values.values() for s in _addressed(value))
            return frozenset({ANYWHERE, *map(Place, lent)})
        written = (each for call, _ in step.calls for each in call.each("receive", "shared", "writes"))
        return frozenset().union(*(self.memory.buffer(value, None) for _, _, value in written))

    def _copy(self, variable: Symbol, stem: str, function: Function) -> Symbol:
        name = variable.name if variable.declared else "result"
        is_taken = not variable.declared and name in function.local_names
        copy = replace(variable, name=stem + "_" * is_taken + name, serial=variable.fresh().serial)
        self.memory.adopt(copy, variable, function)
        return copy

    def _reading(self, variable: Symbol) -> Touch:
        return Touch(self.memory.reads([variable]))

    def _step(self, text: str, source: Source, frame: Frame, *, is_whole: bool = False) -> Step:
        """With `is_whole`, `source` is a statement as it stands."""
        declared = (frame.names.get(each.symbol.name, each.symbol.name) for each in source.declarations or ())
        names = Touch(names_in(text), frozenset(map(Place, declared)))
        step = Step(text, source, frame, names, has_work=self.passing.routines.has_work(source.body))
        if unset := re.fullmatch(r"(?!static\b|extern\b)([\w ]+?) [\w\s*,]+(\[\d+\][\w\s*,]*)*;", text):
            library = self.passing.names
            if source.declarations is not None and unset[1] in (library.request, library.status):
                return replace(step, touch=Touch(writes=names.reads - {Place(unset[1])}))
        try:
            return replace(step, touch=names | self._touch(source, frame))
        except Refusal as refusal:
            return replace(step, obstacle=refusal, calls=tuple(self._communications(source, frame) if is_whole else ()))

    def _touch(self, source: Source, frame: Frame) -> Touch:
        unit, file = self.passing.unit, frame.function.span.file
        if source.is_blank or any(each.is_blank for each in statements(source.body) if isinstance(each, Source)):
            raise Refusal("macro", source.origin, "a macro is empty here, and may be code in another build")
        inlined = inline(source, self.passing.routines, lambda _: ())
        words = unit.words_reached(file, source.start, (source.end or 0) - 1)
        is_asserted = "assert" in words
        for cause in _disturbances(inlined.body, is_asserted=is_asserted):
            raise Refusal("effects", source.origin, cause)
        spans = [Span(file, source.start, source.end or 0), *inlined.helpers]
        if varying := self._variation(spans):
            raise Refusal("macro", source.origin, f"it depends on `{varying}`, in which the ranks may differ")
        touch = self.memory.touch(bind(inlined.body, frame.values))
        if not is_asserted:
            return touch
        # Without `NDEBUG` it may read more.
        named = (each for each in mentions(frame.function.body) if each.name in words)
        return touch | Touch(self.memory.reads(map(frame.value, named)) | {ANYWHERE})

    def _communications(self, source: Source, frame: Frame) -> Iterator[tuple[Communication, Written]]:
        every = [stmt for stmt in statements(source.body) if isinstance(stmt, Call)]
        direct = [(call, message) for call in every if (message := self.passing.message(call))]
        if source.pragma or len(direct) != len(self.passing.calls(source.body)):
            return
        direct = [(call, message) for call, message in direct if message.kind != "ends"]
        try:
            places = [self._written(source, call, frame) for call, _ in direct]
        except Refusal:
            return
        if all(len(each.arguments) == len(call.arguments) for each, (call, _) in zip(places, direct, strict=True)):
            for (call, message), written in zip(direct, places, strict=True):
                texts = tuple(unbracketed(" ".join(frame.spell(*each).split())) for each in written.arguments)
                values = tuple(self.passing.values(message, texts, map(frame.value, call.arguments)))
                yield Communication((*frame.path, call), message, texts, values), written


def _is_branch(source: Source, frame: Frame) -> bool:
    return frame.text.starts_with(b"if", source.start) and any(isinstance(stmt, If) for stmt in source.body[-1:])


def _meet(one: Step, others: Sequence[Step]) -> bool:
    """A call that communicates may touch whatever its wrapper is given."""
    is_private = not any(place.is_open for place in one.touch.reads | one.touch.writes)
    return any(one.touch.conflict(each.touch) or (each.calls and not is_private) for each in others)


def _feeding(argument: Expr, earlier: list[Stmt]) -> list[Stmt]:
    """Takes out the statements that work out its temporaries."""
    needed, found = {symbol for symbol in symbols(argument) if not symbol.declared}, list[Stmt]()
    for stmt in reversed(earlier):
        if any(not each.declared and each in needed for each in mentions((stmt,))):
            needed |= {symbol for symbol in mentions((stmt,)) if not symbol.declared and symbol.storage == "automatic"}
            found.insert(0, stmt)
    earlier[:] = [stmt for stmt in earlier if not any(stmt is each for each in found)]
    return found


def _declaration(parameter: Symbol, argument: Expr, frame: Frame, call: Call) -> str:
    """Of a variable that holds a copy of the argument."""
    text = frame.spell(parameter.declared.start, parameter.declared.end) if parameter.declared else "["
    is_lent = bool(_addressed(argument)) or any(symbol.length for symbol in symbols(argument))
    if is_lent or not is_scalar(parameter.type) or not re.fullmatch(r"[\w\s:*]+", text):
        raise Refusal("wrapper", call.origin, f"`{call.callee.name}` needs its own `{parameter.name}`")
    return text


def _addressed(expr: Expr) -> set[Symbol]:
    """The variables into which it may point."""
    if isinstance(expr, Element):
        return set()
    places = (node.place for node in nodes(expr) if isinstance(node, Address))
    return {each for each in places if isinstance(each, Symbol)} | {each for each in symbols(expr) if each.length}


def _disturbances(body: Block, *, is_asserted: bool, in_loop: bool = False) -> Iterator[str]:
    """What it does beyond computing. A failed `assert` ends all ranks, so it may come sooner."""
    for stmt in body:
        if isinstance(stmt, Jump) and not (in_loop and stmt.kind == "break"):
            yield "it may leave the block"
        elif isinstance(stmt, Effect) or (isinstance(stmt, Cold | Opaque) and stmt.cause):
            yield stmt.cause
        elif isinstance(stmt, Clause) and stmt.kind not in _PRECONDITIONS:
            yield "it allocates, frees or sets the number of threads"
        elif isinstance(stmt, Clause) and (
            stmt.origin.routine == "if" or (stmt.origin.routine == "assert" and not is_asserted)
        ):
            yield "it may leave the block"
        for inner in stmt.blocks:
            yield from _disturbances(inner, is_asserted=is_asserted, in_loop=in_loop or isinstance(stmt, While))
