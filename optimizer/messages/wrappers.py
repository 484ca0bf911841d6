"""The project's wrappers whose text can take the place of a call: a `dot` with its reduction, or an exchange."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from optimizer.ir.expr import Address, Cast, Const, Expr, Symbol, nodes
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Call, Jump, Opaque, Source, While
from optimizer.ir.types import INT, Int, Real
from optimizer.ir.walk import assigned, mentions, ordered, statements
from optimizer.messages.frames import Frame
from optimizer.messages.library import Passing

_SPECIFIERS = re.compile(r"\b(static|extern|inline|__inline|__inline__)\b")
_UNMOVABLE = frozenset({"static", "extern", "goto", "typedef", "using", "auto", "decltype", "sizeof", "throw", "try"})
_UNMOVABLE |= {"__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "__COUNTER__", "alloca", "__attribute__"}


@dataclass(frozen=True)
class Wrapper:
    function: Function
    sources: tuple[Source, ...]
    """Only the last may return."""
    result_type: str
    variables: tuple[Symbol, ...]
    """Its parameters too."""


def wrapper_of(passing: Passing, call: Call, host: Function) -> Wrapper | None:
    """None if the callee is no wrapper. Raises a `Refusal` if it is one whose text cannot stand in `host`."""
    if not (function := passing.body(call.callee)):
        return None
    kinds = [kind for kind in passing.kinds(function.body) if kind not in ("local", "ends")]
    whole, *_ = function.body
    sources = tuple(each for block in whole.blocks for each in block if isinstance(each, Source))
    is_in_loop = any(isinstance(stmt, While) and passing.calls((stmt,)) for stmt in statements(sources))
    if not kinds or is_in_loop or ("collective" in kinds and len(kinds) > 1):
        return None
    declared = (each.symbol for s in statements(sources) if isinstance(s, Source) for each in s.declarations or ())
    own = {s for s in mentions(sources) if s.storage == "automatic" and s.declared}.union(function.parameters, declared)
    frame = Frame(function, passing.unit.text_of(function.span.file))
    # A variable that only a macro names keeps its name, in the macro's own braces.
    words = frame.free_words(function.span.start, function.span.end)
    top = {each.symbol for source in sources for each in source.declarations or ()}
    own = {each for each in own if each.name in words or each in top or each in function.parameters}
    head = frame.spell(function.span.start, frame.text.code.find(b"(", function.span.start))
    result_type = " ".join(_SPECIFIERS.sub("", re.sub(r"[\w:]+\s*$", "", head)).split())
    wrapper = Wrapper(function, sources, result_type, tuple(ordered(own)))
    for cause in _obstacles(passing, wrapper, call, host):
        raise Refusal("wrapper", call.origin, f"`{function.name}` cannot be inlined, as {cause}")
    return wrapper


def _obstacles(passing: Passing, wrapper: Wrapper, call: Call, host: Function) -> Iterator[str]:
    unit, function, sources = passing.unit, wrapper.function, wrapper.sources
    text, every = unit.text_of(function.span.file), statements(sources)
    if not (sources and all(each.opens and each.end and not each.is_blank for each in sources)):
        yield "a macro hides its statements"
    start, end = sources[0].start, function.span.end
    frame = Frame(function, text)
    if any(each.name != "pragma" for each in text.directives_in(function.span.start, end)):
        yield "it has a directive"
    last = sources[-1].body[-1:]
    if any(isinstance(s, Jump) and s.kind == "return" and not (last and s is last[0]) for s in every):
        yield "it may return early"
    returns = sum("return" in unit.words_reached(function.span.file, s.start, (s.end or 0) - 1) for s in sources)
    is_returning = bool(last) and isinstance(last[0], Jump) and text.starts_with(b"return", sources[-1].start)
    if returns != is_returning or (function.result and not is_returning):
        yield "it may return early"
    if function.result and not (isinstance(function.result.type, Int | Real) and _is_type(wrapper.result_type)):
        yield "it does not return a plain number"
    code = set(re.findall(r"\w+", text.code[start:end].decode("latin-1")))
    if found := code & _UNMOVABLE:
        yield f"it uses `{min(found)}`"
    if unit.is_cxx and any(isinstance(s, Opaque) and not s.inner and s.code != "effects" and s.mentions for s in every):
        yield "it may hold an object with a destructor"

    named = {each.name for each in wrapper.variables if each.storage != "receiver"}
    names = [each.name for each in wrapper.variables]
    outside = {each.name for each in mentions(sources) if each.storage in ("static", "macro", "shape", "code")}
    if any(names.count(each.name) > 1 for each in function.parameters) or (outside & function.local_names):
        yield "one of its names has two meanings"
    macros = [each for each in unit.preprocessor.reach(code) if not (each.span and passing.owns(each.span.file))]
    hidden = {word for each in macros for word in _free_words(each.body, each.parameters)}
    if found := hidden & function.local_names & named or code & function.local_names - named:
        yield f"a macro or an unusual statement uses its variable `{min(found)}`"
    if unstable := [each.name for each in macros if each.active and not unit.preprocessor.is_stable(each.name)]:
        yield f"the macro `{unstable[0]}` changes within the file"
    free = (frame.free_words(start, end) | hidden | set(wrapper.result_type.split())) - function.local_names
    if found := free & host.local_names:
        yield f"`{host.name}` has a `{min(found)}` of its own"
    pragmas = {word for each in text.directives_in(start, end) for word in re.findall(r"\w+", each.argument)}
    if "default" in pragmas or pragmas & {each.name for each in function.parameters}:
        yield "a pragma names its parameters"

    scope, hosts = (each.name.rpartition("::")[0] for each in (function, host))
    is_method = any(each.storage == "receiver" for each in function.parameters)
    if is_method and not (scope == hosts and getattr(call.arguments[0], "storage", "") == "receiver"):
        yield "it is a method of another object"
    if not is_method and not unit.preprocessor.precedes(function.span, host.span.start):
        yield f"it is defined after `{host.name}`"
    uses_project = outside or any(isinstance(s, Call) and not passing.routines.annotations(s.callee) for s in every)
    if scope != hosts and (scope or uses_project):
        yield "its names may mean other things in that scope"


def is_substitutable(passing: Passing, wrapper: Wrapper, parameter: Symbol, argument: Expr, text: str) -> bool:
    """Whether the argument's text has the parameter's type, and the wrapper leaves the parameter as it is."""
    every = statements(wrapper.sources)
    parts = (node for stmt in every for expr in stmt.exprs for node in nodes(expr))
    is_lent = any(isinstance(node, Address) and node.place is parameter for node in parts)
    span = wrapper.function.span
    code = passing.unit.text_of(span.file).code[wrapper.sources[0].start : span.end].decode("latin-1")
    name = re.escape(parameter.name)
    is_changed = re.search(
        rf"(\+\+|--|&)[\s(]*{name}\b(?!\s*(->|\[))|\b{name}[\s)]*(\+\+|--|[-+*/%&|^<>]*=(?!=))", code
    )
    is_hidden = any(
        isinstance(s, Opaque) and parameter in s.mentions and (is_changed or s.code != "effects") for s in every
    )
    if parameter in assigned(wrapper.sources) or is_lent or (is_hidden and not parameter.const):
        return False
    if isinstance(parameter.type, Real) or not passing.is_constant(text):
        if isinstance(argument, Const):
            return parameter.type == INT and text.isdigit()
        aliases = {getattr(each.type, "alias", "") for each in (parameter, argument)}
        return not isinstance(argument, Cast) and argument.type == parameter.type and len(aliases - {""}) < 2
    return True


def _is_type(text: str) -> bool:
    return bool(re.fullmatch(r"[\w: ]+", text)) and not {"auto", "virtual", "constexpr"} & set(text.split())


def _free_words(body: str, parameters: str | None) -> set[str]:
    words = set(re.findall(r"(?<![\w.>])[A-Za-z_]\w*", re.sub(r'"(\\.|[^"\\])*"', "", body)))
    return words - set(re.findall(r"\w+", parameters or ""))
