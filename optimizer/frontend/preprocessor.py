"""What a piece of code owes to the preprocessor.

The tree shows one configuration. A fast path made from it must switch itself off in a build where a conditional takes
another branch, or where a macro that was expanded into it has another body.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from optimizer.frontend.macros import DirectiveIndex, Macro, MacroTable
from optimizer.frontend.text import Conditional, Directive, SourceText, words_of
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Origin
from optimizer.ir.types import Span


@dataclass
class Premises:
    conditions: dict[str, None] = field(default_factory=dict)
    """For `#if`."""
    expansions: dict[str, str] = field(default_factory=dict)
    """Uses of macros, and the text that each must give."""
    overridable: set[str] = field(default_factory=set)
    """Macros that stay symbolic, but whose type another build may change."""
    macros: dict[str, str] = field(default_factory=dict)
    """Every definition that is built in."""


class Preprocessor:
    def __init__(
        self,
        main: str,
        target: str,
        text_of: Callable[[str], SourceText],
        includes: Sequence[tuple[str, Span]],
        defines: Sequence[str],
        expand: Callable[[Sequence[str]], Mapping[str, str]],
    ) -> None:
        """`target` is the file that gets the fast paths: `main` or a header. `includes` has each inclusion of a file
        of the project, and `defines` the values of the `-D` flags."""
        self._main = main
        self._target = target
        self._text_of = text_of
        self._included_at = dict(reversed(includes))
        self._inclusions = Counter([main, *(file for file, _ in includes)])
        self._defines = defines
        self._expand = expand

    @property
    def files(self) -> list[str]:
        return list(self._inclusions)

    @cached_property
    def macros(self) -> MacroTable:
        return MacroTable(self._defines, self.files, self._text_of)

    @cached_property
    def _undefs(self) -> DirectiveIndex:
        return DirectiveIndex("undef", self.files, self._text_of)

    def _undefined(self, name: str) -> list[Span]:
        return [span for span, _ in self._undefs.find(name)]

    def active(self, name: str) -> list[Macro]:
        return [macro for macro in self.macros.get(name, ()) if macro.active]

    def is_stable(self, name: str) -> bool:
        """Whether the name has one meaning from its definition to the end of the file."""
        active = self.active(name)
        if len({(macro.parameters, macro.body) for macro in active}) > 1:
            return False
        if any(macro.span and self._inclusions[macro.span.file] > 1 for macro in active):
            return not self._undefined(name)
        first = self.order(active[0].span) if active and active[0].span else ()
        return all(self.order(span) < first for span in self._undefined(name) if self._is_live(span))

    def _is_live(self, span: Span) -> bool:
        return not self._text_of(span.file).is_skipped(span.start)

    def order(self, span: Span) -> tuple[int, ...]:
        """Compares as the places do in the preprocessed file. System headers come first."""
        if span.file == self._main:
            return (span.start,)
        return (*self.order(self._included_at[span.file]), span.start) if span.file in self._included_at else ()

    def precedes(self, span: Span | None, offset: int) -> bool:
        """`offset` is in the target. What only another translation unit has read precedes nothing."""
        if span is None or span.guest:
            return span is None
        return self.order(Span(span.file, span.end - 1, span.end)) < self.order(Span(self._target, offset, offset))

    def origin(self, span: Span) -> Origin:
        return Origin(span.file, self._text_of(span.file).line(span.start))

    def premises(
        self,
        code: Iterable[Span],
        declarations: Iterable[Span],
        function: Span,
        is_symbolic: Callable[[str], bool] = lambda _: True,
    ) -> Premises:
        """In `code` a macro that is one literal may stay symbolic. In `declarations` its value is built in.

        The fast path stands just before `function`.
        """
        premises = Premises()
        built_in: dict[str, Macro] = {}
        self._reproduce(function, function, premises)
        for spans, symbolic in ((code, True), (declarations, False)):
            names: set[str] = set()
            for span in sorted(set(spans)):
                if span.file in self._inclusions:
                    self._reproduce(span, function, premises)
                    names |= self._text_of(span.file).words(span.start, span.end)
            reached = self.reach(names)
            # Pasting makes names and numbers that no text shows.
            symbolic &= not any(re.search(r"##\s*\d|\d\s*##", macro.body) for macro in reached)
            for macro in reached:
                overridable = self._settle(macro, function, premises)
                if not macro.active:
                    continue
                if symbolic and macro.is_literal and self.is_stable(macro.name) and is_symbolic(macro.name):
                    premises.overridable |= {macro.name} if overridable else set()
                    continue
                premises.macros[macro.name] = macro.body
                if overridable:
                    built_in[macro.use] = macro
            if "assert" in names and self.active("NDEBUG"):
                premises.conditions["defined(NDEBUG)"] = None
        for macro in built_in.values():
            for used in self.reach({macro.name}):
                if used.active and not (self.is_stable(used.name) and self.precedes(used.span, function.start)):
                    origin = self.origin(used.span) if used.span else None
                    raise Refusal("macro", origin, f"the macro `{used.name}` changes within the file")
        if built_in:
            premises.expansions = dict(self._expand(sorted(built_in)))
        return premises

    def settle_conditions(self, premises: Premises, function: Span) -> None:
        """Adds what selects the definitions of the macros that the conditions test, for a file that lacks them."""
        seen: set[str] = set()
        while names := {word for condition in premises.conditions for word in words_of(condition)} - seen:
            seen |= names
            for macro in self.reach(names):
                if self._settle(macro, function, premises) and macro.active:
                    premises.expansions |= self._expand([macro.use])
                premises.macros |= {macro.name: macro.body} if macro.active else {}

    def reach(self, names: set[str]) -> list[Macro]:
        """Every definition, skipped ones too, of the names and of the macros that those use."""
        pending, seen, found = sorted(names & self.macros.candidates), set(), []
        while pending:
            if (name := pending.pop()) in self.macros and name not in seen:
                seen.add(name)
                found += self.macros[name]
                pending += [word for macro in self.active(name) for word in words_of(macro.body)]
        return found

    def _settle(self, macro: Macro, function: Span, premises: Premises) -> bool:
        """Adds the conditions that select this definition. True if they cannot pin it down."""
        if macro.span is None:
            return True
        try:
            return self._reproduce(macro.span, function, premises)
        except Refusal:
            if not self.active(macro.name):
                raise
            return True

    def _reproduce(self, span: Span, function: Span, premises: Premises) -> bool:
        """Adds the conditions of the conditionals around and in `span`. True if one gives a macro its default."""
        text = self._text_of(span.file)
        is_default = False
        for conditional in text.conditionals:
            if conditional.start >= span.end:
                break
            shared = span.file == function.file and conditional.start < function.start < conditional.end
            if conditional.end <= span.start or shared or text.is_skipped(conditional.start - 1):
                continue
            names = {word for directive in conditional.directives for word in words_of(directive.condition)}
            whole = Span(span.file, conditional.start, conditional.end)
            inside = text.directives_in(whole.start, whole.end)
            if any(d.name == "define" and set(words_of(d.argument)[:1]) & names for d in inside):
                if function.file == span.file and function.start <= whole.start < function.end:
                    raise Refusal("macro", self.origin(whole), "a conditional in the function defines its own macro")
                is_default |= text.next_token(0) < whole.start or not _is_last(text, conditional)
                continue
            self._check_repeatable(whole, names, function)
            premises.conditions |= dict.fromkeys(_taken(text, conditional))
        if span.file in self._included_at and span.file != self._target:
            is_default |= self._reproduce(self._included_at[span.file], function, premises)
        return is_default

    def _check_repeatable(self, conditional: Span, names: set[str], function: Span) -> None:
        """The condition must have the same value before the function as where it stands."""
        low, high = sorted((self.order(conditional), self.order(function)))
        for name in {macro.name for macro in self.reach(names)} | names:
            changes = [macro.span for macro in self.macros.get(name, ()) if macro.span] + self._undefined(name)
            repeated = self._inclusions[conditional.file] > 1 and self._undefined(name)
            if repeated or name in ("__LINE__", "__COUNTER__") or any(low < self.order(at) < high for at in changes):
                cause = f"the code depends on a condition on `{name}`, which changes within the file"
                raise Refusal("macro", self.origin(conditional), cause)


def _is_last(text: SourceText, conditional: Conditional) -> bool:
    """With nothing before it, such a conditional is an include guard."""
    first = [directive for directive in text.directives if directive.name != "pragma"][0]  # noqa: RUF015
    return first is conditional.directives[0] and not text.lexed[conditional.end :].strip()


def _taken(text: SourceText, conditional: Conditional) -> list[str]:
    conditions: list[str] = []
    for directive in conditional.directives[:-1]:
        if not text.is_skipped(directive.end + 1):
            return [*conditions, *([_bracketed(directive)] if directive.condition else [])]
        conditions.append(f"!{_bracketed(directive)}".removeprefix("!!"))
    return conditions


def _bracketed(directive: Directive) -> str:
    return directive.condition if directive.name.endswith("def") else f"({directive.condition})"
