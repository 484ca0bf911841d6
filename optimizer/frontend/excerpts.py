"""Copy a function out of a library's source, with all that it needs beyond the library's header.

A function is copied as it is written where its macros are sure to mean the same in the copy. Otherwise the copy is
the compiler's own print of it, which has no macro and no conditional left.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from optimizer.frontend import clang
from optimizer.frontend.clang import Cursor, Node
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.copiedmacros import CopiedMacros, code_words
from optimizer.frontend.declarations import CType, Declarations, Prototype, included
from optimizer.frontend.parts import Excerpt, Needs, Obstacle, Part
from optimizer.frontend.preconditions import ASSERT_HEADER, HiddenByMacro, is_assertion, preconditions, returns
from optimizer.frontend.text import SourceText, words_of
from optimizer.frontend.toolchain import clang_arguments
from optimizer.frontend.trimming import edited, removal, tidy

MAX_TABLE = 64
"""The most elements of a constant array that becomes a function."""

_STAND_INS = "/annopt/include"
_COPY = "annopt_copy_"
_HINT = re.compile(
    r"omp (parallel for|simd)\b(?!.*\b(firstprivate|lastprivate|linear|ordered)\b)"
    r"|GCC |clang loop|(no)?unroll|ivdep|vector"
)
_REFERENCES = ("DECL_REF_EXPR", "TYPE_REF", "MEMBER_REF_EXPR")
_EFFECTS = {"io": "does input or output", "clock": "reads a clock", "exits": "ends the program"}


class Source:
    """One translation unit of a library."""

    def __init__(self, command: CompileCommand, text: bytes, header: Source | None = None) -> None:
        """`header` has what a meaning can use without a copy. Raises `InputError` if the text does not compile."""
        self.command, self._text, self.header = command, text, header or self
        self.name = str(command.file)
        self.effects: Callable[[str], str] = lambda _: ""
        """Of an annotated routine."""
        self.others: Sequence[Source] = ()
        """Where the functions are that this one only declares."""
        self.declared = self._parse(text)
        if error := clang.first_error(self.declared.parsed):
            raise error
        self.files = set(map(os.path.realpath, clang.files_of(self.declared.parsed)))
        self.project = {self.name, *(file for file, _ in clang.project_includes(self.declared.parsed))}
        self.text_of = cache(self._read)
        self.macros = CopiedMacros(self)
        self._parts: dict[tuple[str, int], Part | None] = {}

    def prototypes(self, is_wanted: Callable[[str], bool]) -> list[Prototype]:
        """Of the functions that the wanted files declare."""
        functions = (each for each in self.declared.top_level if clang.kind_of(each) == "FUNCTION_DECL")
        found: dict[str, Prototype] = {}
        for each in (
            each
            for each in functions
            if is_wanted(clang.file_of(each)) and not clang.file_of(each).startswith(_STAND_INS)
        ):
            found[each.spelling] = Prototype.of(each)
        return list(found.values())

    def defines(self, name: str) -> bool:
        """A static function is the header's only if the header defines it."""
        definition = self._definition(name)
        return definition is not None and (
            self.header is self or not (self.is_public(definition) or definition.linkage.name == "INTERNAL")
        )

    def excerpt(self, name: str) -> Excerpt:
        """Raises `Obstacle`."""
        return self._function(self._definition(name), is_helper=False)

    def _parse(self, text: bytes) -> Declarations:
        arguments = [f"-I{_STAND_INS}", *clang_arguments(self.command)]
        return Declarations(self.command, arguments, text, {f"{_STAND_INS}/assert.h": ASSERT_HEADER})

    def _read(self, file: str) -> SourceText:
        skipped = partial(clang.skipped_ranges, self.declared.parsed, file)
        if file == self.name or file.startswith(_STAND_INS):
            return SourceText(self._text, skipped) if file == self.name else SourceText(ASSERT_HEADER)
        return SourceText(Path(file).read_bytes(), skipped)

    def _definition(self, name: str) -> Cursor | None:
        declaration = self.declared.functions.get(name)
        return None if declaration is None else declaration.get_definition()

    def is_public(self, cursor: Cursor) -> bool:
        return not clang.file_of(cursor) or os.path.realpath(clang.file_of(cursor)) in self.header.files

    def _function(self, definition: Cursor, *, is_helper: bool) -> Excerpt:
        span = clang.span_of(definition)
        text = self.text_of(span.file)
        pragmas = [each.argument for each in text.directives_in(span.start, span.end) if each.name == "pragma"]
        reached = b" ".join(self.macros.texts_reached(words_of(text.plain[span.start : span.end].decode("latin-1"))))
        pragmas += [each.decode("latin-1") for each in re.findall(rb"\bomp [^\"]*", reached * (b"_Pragma" in reached))]
        if other := next((each for each in pragmas if not _HINT.match(each)), None):
            raise Obstacle(f"it has `#pragma {other}`")
        if Prototype.of(definition).is_variadic:
            raise Obstacle("it takes a variable number of arguments")
        try:
            if name := _outlasting_private(definition, text):
                raise Obstacle(f"it reads `{name}` after a loop in which each thread has its own")
            try:
                found = self._copy(definition, text, is_helper=is_helper, is_written=True)
            except HiddenByMacro:
                found = self._copy(*self._printed(definition), is_helper=is_helper, is_written=False)
        except HiddenByMacro:
            raise Obstacle("a type that it uses depends on a macro that changes within the source") from None
        except clang.TooDeep:
            raise Obstacle("it nests too deeply") from None
        own = replace(found.function, threaded=any("omp parallel" in each for each in pragmas))
        is_open = any(re.search(r"reduction\s*\(\s*\+", each) for each in pragmas)
        return Excerpt(replace(own, open_sums=is_open), Prototype.of(definition), found.requires)

    def _printed(self, definition: Cursor) -> tuple[Cursor, SourceText]:
        name = definition.spelling
        printed = re.sub(rf"\b{name}(?=\()", _COPY + name, clang.printed(definition), count=1)
        printed = re.sub(r"(?m)^\s*#pragma .*\n", "", printed)
        undone = "".join(f"#undef {word}\n" for word in set(words_of(printed)) & self.declared.macros)
        text = self._text + f"\n\n{undone}{printed}\n".encode(errors="surrogateescape")
        again = self._parse(text)
        if error := clang.first_error(again.parsed):
            raise Obstacle(f"it cannot be copied without its macros ({error.cause})")
        return again.functions[_COPY + name], SourceText(text)

    def _copy(self, definition: Cursor, text: SourceText, *, is_helper: bool, is_written: bool) -> Excerpt:
        root, needs = Node.tree(definition), Needs()
        prototype = replace(Prototype.of(definition), name=definition.spelling.removeprefix(_COPY))
        body = root.children[-1]
        start, end = body.start, clang.span_of(body.cursor).end
        directives = text.directives_in(clang.span_of(definition).start, end)
        if text.code[start : start + 1] + text.code[end - 1 : end] != b"{}" or any(
            d.name != "pragma" for d in directives
        ):
            raise HiddenByMacro
        needs.edits += [(each.start, each.end, b"") for each in directives]

        checks = preconditions(body, text, self._fails)
        removed = [] if is_helper else list(checks.statements)
        if "NDEBUG" in self.declared.macros:
            removed += [node for node in body.walk() if is_assertion(node) and node not in removed]
        gone = {inner for node in removed for inner in node.walk()}
        gone -= set() if is_helper else {inner for node in checks.conditions for inner in node.walk()}
        needs.edits += [removal(node, text) for node in removed]
        for node in root.walk():
            if node not in gone and (node.kind in _REFERENCES or node.kind == "VAR_DECL"):
                self._refer(node, text, needs, prototype.name)

        code = tidy(edited(text, start, end, needs.edits))
        code = code if re.search(r"[^{;\s}]", code) else "{ return; }"
        code = f"{'static inline ' * is_helper}{prototype.head()} {code}"
        requires = () if is_helper else tuple(checks.clauses)
        if not all(each.isprintable() or each in "\t\n" for each in code):
            raise HiddenByMacro
        words = code_words(" ".join((code if is_written else prototype.head(), "\n", *requires * is_written)))
        self.macros.add(words, needs)
        part = Part(self.name, (prototype.name,), code, tuple(needs.parts), tuple(needs.headers))
        return Excerpt(part, prototype, requires)

    def _fails(self, branch: Node) -> bool:
        """Whether it ends the program, or returns after it has printed or kept a message or an error number."""
        pending, seen, kinds = list(branch.walk()), set[str](), set[str]()
        while pending:
            node = pending.pop()
            if node.kind == "STRING_LITERAL" or (node.assigns and not _is_own(node.children[0])):
                kinds.add("io")
            elif is_assertion(node):
                kinds.add("exits" if clang.evaluate(node.children[1].cursor) == 0 else "")
            elif node.kind == "CALL_EXPR" and (name := node.cursor.spelling) not in seen:
                seen.add(name)
                kinds.add(self.effects(name))
                if (definition := self._definition(name)) is not None:
                    # What a function does only under a condition is no failure of the branch that calls it.
                    own = Node.tree(definition).children[-1].children
                    pending += (each for stmt in own if stmt.is_expression for each in stmt.walk())
        return "exits" in kinds or ("io" in kinds and returns(branch))

    def _refer(self, node: Node, text: SourceText, needs: Needs, function: str) -> None:
        target = node.cursor if node.kind == "VAR_DECL" else node.referenced
        kind, name = ("", "") if target is None else (clang.kind_of(target), target.spelling)
        is_local = kind not in ("", "FUNCTION_DECL") and _is_in_function(target)
        if kind == "VAR_DECL" and (not is_local or target.storage_class.name in ("STATIC", "EXTERN")):
            return self._constant(node, target, text, needs, function if is_local else "")
        if not kind or is_local or name.startswith("__builtin_"):
            return None
        if name == "assert":
            raise Obstacle("it has an `assert` that cannot become a clause; with `-DNDEBUG` that is left out")
        if kind == "FUNCTION_DECL" and self._definition(name) is None and self.effects(name) in _EFFECTS:
            raise Obstacle(f"it calls `{name}`, which {_EFFECTS[self.effects(name)]}")
        if kind == "FUNCTION_DECL" and name in self.header.declared.functions:
            return None
        if self.is_public(target):
            return None
        if clang.file_of(target) not in self.project:
            return self.add_header(clang.file_of(target), needs)
        if kind == "FIELD_DECL" and self.is_public((record := target.semantic_parent).canonical):
            raise Obstacle(f"it uses the members of `{record.type.spelling}`, which the header hides from callers")
        if kind == "FUNCTION_DECL":
            needs.parts[self._helper(target)] = None
        elif part := self._type(target):
            needs.parts[part] = None
        return None

    def _helper(self, declaration: Cursor) -> Part:
        name = declaration.spelling
        home = self if self._definition(name) is not None else next((s for s in self.others if s.defines(name)), None)
        if home is None:
            needs = Needs()
            for node in Node.tree(declaration).walk():
                if node.kind == "TYPE_REF":
                    self._refer(node, self.text_of(self.name), needs, "")
            return Part(self.name, (), f"{Prototype.of(declaration).head()};", tuple(needs.parts), tuple(needs.headers))
        if (name, 0) not in home._parts:
            home._parts[name, 0] = None
            try:
                home._parts[name, 0] = home._function(home._definition(name), is_helper=True).function
            except Obstacle as why:
                del home._parts[name, 0]
                raise Obstacle(str(why) if str(why).startswith("in ") else f"in `{name}`, {why}") from None
        if (part := home._parts[name, 0]) is None:
            raise Obstacle(f"it calls `{name}` again")
        return part

    def _type(self, declaration: Cursor) -> Part | None:
        """The outermost declaration of a type that holds this one. None within that very declaration."""
        file, _, offset = clang.position(declaration.location)
        spans = ((clang.span_of(each), each) for each in self.declared.top_level if clang.kind_of(each) in clang.TYPES)
        around = [(span, each) for span, each in spans if span.file == file and span.start <= offset < span.end]
        if not around:
            raise Obstacle(f"the declaration of `{declaration.spelling}` cannot be copied")
        span, holder = max(around, key=lambda each: each[0].end - each[0].start)
        if (file, span.start) not in self._parts:
            self._parts[file, span.start], needs, text = None, Needs(), self.text_of(file)
            try:
                tree = list(Node.tree(holder).walk())
                for node in (node for node in tree if node.kind in _REFERENCES):
                    self._refer(node, text, needs, "")
                code = " ".join(text.code[span.start : span.end].decode(errors="replace").split())
                self.macros.add(code_words(code), needs)
            except (Obstacle, HiddenByMacro):
                del self._parts[file, span.start]
                raise
            named = (node.cursor.spelling for node in tree if node.kind in (*clang.TYPES, "ENUM_CONSTANT_DECL"))
            names = tuple(dict.fromkeys(name for name in named if name.isidentifier()))
            self._parts[file, span.start] = Part(self.name, names, f"{code};", tuple(needs.parts), tuple(needs.headers))
        return self._parts[file, span.start]

    def _constant(self, node: Node, variable: Cursor, text: SourceText, needs: Needs, function: str) -> None:
        """No caller has a library's variables, so a number becomes a macro and a table a function."""
        name, type_ = variable.spelling, clang.canonical(variable.type)
        is_table = type_.kind.name == "CONSTANTARRAY"
        scalar = CType.of(*[type_.element_type if is_table else type_] * 2)
        if not (type_.is_const_qualified() and not type_.is_volatile_qualified()):
            is_stream = clang.file_of(variable) not in self.project and not self.is_public(variable)
            raise Obstacle(
                f"it uses `{name}`" + ("" if is_stream else ", a variable that keeps its value between calls")
            )
        definition = variable.get_definition()
        value = None if definition is None else Node.tree(definition).initializer
        items = (value.children if is_table and value.kind == "INIT_LIST_EXPR" else [value]) if value else []
        numbers = [_literal(clang.evaluate(item.cursor), scalar) for item in items]
        is_whole = not is_table or (len(numbers) == type_.element_count <= MAX_TABLE and not _has_designator(items))
        if not (numbers and all(numbers) and is_whole):
            raise Obstacle(
                f"it uses `{name}`, which is neither a known number nor a table of up to {MAX_TABLE} of them"
            )
        if node.kind == "VAR_DECL":
            if not (node.parent and len(node.parent.children) == 1):
                raise Obstacle(f"it declares `{name}` and other static variables at once")
            needs.edits.append(removal(node.parent, text))
            return
        if text.code[node.start : node.start + len(name)] != name.encode():
            raise HiddenByMacro
        own = f"{function}_{name}" if function else name
        own += "_at" if is_table else "_value" if self.is_public(variable) else ""
        needs.edits.append((node.start, node.start + len(name), own.encode()))
        if not is_table:
            needs.parts[Part(self.name, (own,), f"#define {own} {numbers[0]}")] = None
            return
        opening = text.next_token(node.start + len(name))
        if text.code[opening : opening + 1] != b"[" or text.code[: text.previous_token(node.start)].endswith(b"&"):
            raise Obstacle(f"it uses the table `{name}` other than by a subscript")
        closing = text.find(b"]", opening + 1) or opening
        needs.edits += [(opening, opening + 1, b"("), (closing, closing + 1, b")")]
        choices = " ".join(f"i == {at} ? {each} :" for at, each in enumerate(numbers[:-1]))
        code = f"static inline {scalar.plain} {own}(long i) {{\n  return {choices} {numbers[-1]};\n}}"
        needs.parts[Part(self.name, (own,), code)] = None

    def add_header(self, file: str, needs: Needs) -> None:
        """The least of the project's own `#include`s that leads there."""
        own = (each for name in sorted(self.project) for each in self.declared.inclusions(name))
        reaches = ((each, self.declared.reach(each)) for each in own if included(each) not in self.project)
        leading = [(len(reach), each.spelling) for each, reach in reaches if file in reach]
        needs.headers |= dict.fromkeys(name for _, name in sorted(leading)[:1])


def _is_in_function(declaration: Cursor) -> bool:
    while (declaration := declaration.lexical_parent) is not None:
        if clang.kind_of(declaration) in clang.FUNCTIONS:
            return True
    return False


def _is_own(place: Node) -> bool:
    """Whether it is reached from a parameter or an automatic variable, as `errno` and a global are not."""
    named = [node.referenced for node in place.walk() if node.kind == "DECL_REF_EXPR"]
    return bool(named) and _is_in_function(named[0]) and named[0].storage_class.name not in ("STATIC", "EXTERN")


def _outlasting_private(definition: Cursor, text: SourceText) -> str:
    """A variable whose value after a loop would change if the loop lost its pragma."""
    whole = clang.span_of(definition)
    loops = [clang.span_of(node.cursor) for node in Node.tree(definition).walk() if node.kind == "FOR_STMT"]
    for pragma in text.directives_in(whole.start, whole.end):
        lists = " ".join(re.findall(r"\bprivate\s*\((.*?)\)", pragma.argument))
        loop = next((each for each in loops if each.start > pragma.start and "omp parallel" in pragma.argument), whole)
        counter = re.findall(r"\Afor\s*\(\s*(\w+)\s*=", text.code[loop.start : loop.end].decode("latin-1"))
        for name in (*words_of(lists), *counter):
            use = re.search(rf"\b{name}\b(\s*=(?!=))?", text.code[loop.end : whole.end].decode("latin-1"))
            if use and not use[1]:
                return name
    return ""


def _has_designator(items: Sequence[Node]) -> bool:
    return any(item.kind == "UNEXPOSED_EXPR" and len(item.children) > 1 for item in items)


def _literal(value: int | float | None, type_: CType) -> str:
    """Empty unless the value is a number that a literal gives exactly."""
    if value is None or not (type_.signed is not None or type_.plain in ("float", "double")) or not abs(value) < 1e308:
        return ""
    is_natural = type_.plain == ("double" if isinstance(value, float) else "int")
    text = f"{value!r}{'L' * (isinstance(value, int) and not abs(value) < 2**31)}"
    return f"(({type_.plain}){text})" if not is_natural else f"({text})" if text[0] == "-" else text
