"""Check an annotation's C text with pycparser, so that a slip is reported at its YAML line on loading.

libclang has the last word, once a meaning is used. These checks need no headers, and so they pass whatever a header
or the preprocessor might make right.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from pycparser import c_ast, c_parser

from optimizer.errors import InputError, suggestion
from optimizer.frontend.lexicon import OVERLAP_FORMS

SKELETON = "#error TODO"
"""Stands in the body of a draft, so that the draft cannot pass for a routine that does nothing."""

_COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
_DEFINITION = re.compile(r"\s*#\s*define\s+(\w+)(\(?)(.*)", re.DOTALL)
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_BEYOND_PLAIN_C = re.compile(r"\b(?:__(?!builtin_)\w+|typeof|asm|__builtin_(?:va_|offsetof|types_)\w*)|\(\s*\{|::|#")
_CAST_TYPE = re.compile(r"\(\s*(?:const\s+)?([A-Za-z_]\w*)\s*(?:\*[\s*]*\)|\)(?=\s*\w))")
_TYPE_KEYWORDS = frozenset({"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool"})
_PARSER_MESSAGE = re.compile(r"[^:]*(?::(\d+))?(?::(\d+))?: (.*)", re.DOTALL)


class TextError(InputError):
    """A fault in a meaning or a clause."""

    offset = 0
    """In that text."""
    is_syntax = False
    """Whether a C compiler would tell it better."""


class Scope:
    """What the meanings and clauses of one annotation file can see."""

    def __init__(
        self, path: Path, prelude: str, prelude_line: int, has_headers: bool, is_pure: Callable[[str], bool]
    ) -> None:
        self._path = path
        self._is_pure = is_pure
        prelude = blank_comments(prelude)
        definitions = [_DEFINITION.match(directive) for directive in _DIRECTIVE.findall(prelude)]
        self._constants = {m[1]: m[3].replace("\\\n", " ") for m in definitions if m and not m[2]}
        self._function_macros = {m[1] for m in definitions if m and m[2]}
        declarations = _DIRECTIVE.sub(_blanks, prelude)
        self._declarations = f"#line {prelude_line}\n{declarations}\n"
        self._declared = set(_WORD.findall(declarations))
        self._self_contained = not has_headers and all(definitions) and self._is_plain(declarations)

    def check_meaning(self, name: str, means: str, line: int) -> tuple[str, ...] | None:
        """Returns the parameters' names, or None if only libclang can tell them."""
        text = blank_comments(means)
        if (at := text.find(SKELETON)) >= 0:
            cause = f"the meaning of `{name}` is still a skeleton; write its body, or keep `unfinished: true`"
            raise self._error(text, line, at, cause)
        self._check_outline(name, text, line)
        if not self._self_contained or not self._is_plain(text):
            return None
        source = self._expand(f"{self._declarations}#line {line}\n{text}")
        function = self._parse(source, line, f"the meaning of `{name}` is not valid C", text).ext[-1]
        if not isinstance(function, c_ast.FuncDef) or function.decl.name != name:
            raise self._error(text, line, 0, f"`means` must define the function `{name}`")
        arguments = function.decl.type.args
        return tuple(p.name for p in (arguments.params if arguments else ()) if getattr(p, "name", None))

    def check_clause(self, text: str, line: int, parameters: Collection[str] | None, *, overlap_forms: bool) -> None:
        """A clause is one expression with no side effect. `parameters` is the result of `check_meaning`."""
        roots = [self._expression(text, line)]
        if _callee(roots[0]) in OVERLAP_FORMS and overlap_forms:
            roots = roots[0].args.exprs if roots[0].args else []
            if len(roots) != 2:
                raise self._error(text, line, 0, f"`{text}` must compare two pointers")
        for node in _operands(roots):
            if fault := self._fault(node, parameters):
                raise self._error(text, line, node.coord.column - 1, f"the clause `{text}` {fault}")

    def _error(self, text: str, line: int, offset: int, cause: str) -> TextError:
        """`text` starts on `line`."""
        error = TextError(self._path, line + text.count("\n", 0, offset), cause)
        error.offset = min(offset, len(text))
        return error

    def _fault(self, node: c_ast.Node, parameters: Collection[str] | None) -> str:
        if isinstance(node, c_ast.Assignment):
            return "assigns" + ("; did you mean `==`?" if node.op == "=" else "")
        if isinstance(node, c_ast.UnaryOp) and node.op.removeprefix("p") in ("++", "--"):
            return "has a side effect"
        if isinstance(node, c_ast.ExprList | c_ast.Compound):
            return "is more than one expression"
        if isinstance(node, c_ast.FuncCall):
            callee = _callee(node)
            if callee in OVERLAP_FORMS:
                return f"misuses `{callee}`, which must be a whole clause of `requires`"
            known = callee in self._function_macros or callee in self._declared or self._is_pure(callee)
            if parameters is not None and not known:
                return f"calls `{callee}`, which is not known to be pure{suggestion(callee, OVERLAP_FORMS)}"
        if isinstance(node, c_ast.ID) and parameters is not None:
            names = {*parameters, *self._constants, *self._declared}
            if node.name not in names:
                return f"names `{node.name}`, which is no parameter or prelude macro{suggestion(node.name, names)}"
        return ""

    def _expression(self, text: str, line: int) -> c_ast.Node:
        """It is parsed as a line of its own, so a column tells the offset."""
        complaint = f"the clause `{text}` is not one C expression"
        code = re.sub(r"\s", " ", blank_comments(text))
        if stray := re.search(r"[;{}#]", _blank_literals(code)):
            raise self._error(text, line, stray.start(), complaint)
        if code.count("(") > code.count(")"):
            raise self._error(text, line, 0, f"{complaint}; between `[` and `]`, a clause with a comma needs quotes")
        # pycparser must know which names are types, and a cast is the only place for one.
        typedefs = "".join(f"typedef int {name};" for name in set(_CAST_TYPE.findall(code)) - _TYPE_KEYWORDS)
        source = f"{typedefs} int clause(void) {{ return\n#line {line}\n{code}; }}"
        if (expression := self._parse(source, line, complaint, code).ext[-1].body.block_items[0].expr) is None:
            raise self._error(text, line, 0, complaint)
        return expression

    def _check_outline(self, name: str, text: str, line: int) -> None:
        """One head that names the function, then one body, then nothing: true of C and C++ alike."""
        code = _DIRECTIVE.sub(_blanks, _blank_literals(text))
        head = code.partition("{")[0]
        if "{" not in code or ";" in head or not re.search(rf"\b{name.rpartition('::')[2]}\s*\(", head):
            other = re.search(r"\w+(?=\s*\()", head)
            cause = f"`means` must define the function `{name}`, and nothing else"
            cause += f"; it names `{other[0]}`" if other and other[0] != name else ""
            raise self._error(text, line, other.start() if other else 0, cause)
        depth = 0
        for brace in re.finditer(r"[{}]", code):
            depth += 1 if brace[0] == "{" else -1
            if depth <= 0:
                if rest := code[brace.end() :].lstrip("; \t\n"):
                    cause = f"text follows the body of `{name}`; helpers go in `prelude`"
                    raise self._error(text, line, len(code) - len(rest), cause)
                return
        raise self._error(text, line, len(code.rstrip()), f"the body of `{name}` lacks a closing `}}`")

    def _is_plain(self, text: str) -> bool:
        """Whether replacing the prelude's constants once is all the preprocessing that the text needs."""
        code = _blank_literals(self._expand(text))
        macros = self._function_macros | self._constants.keys()
        return not _BEYOND_PLAIN_C.search(code) and macros.isdisjoint(_WORD.findall(code))

    def _expand(self, text: str) -> str:
        return _WORD.sub(lambda word: self._constants.get(word[0], word[0]), text)

    def _parse(self, source: str, line: int, complaint: str, text: str) -> c_ast.FileAST:
        """`source` ends with `text`, which starts on `line`."""
        parser = c_parser.CParser()
        try:
            return parser.parse(source, "annotation")
        except c_parser.ParseError as error:
            message = _PARSER_MESSAGE.match(str(error))
            where, column, detail = message.groups() if message else (None, None, str(error))
            if detail == "Invalid expression" and (token := parser._peek()):  # This message carries no place.
                where, column = token.lineno, token.column
            before = text.splitlines(keepends=True)[: max(int(where or line) - line, 0)]
            fault = TextError(self._path, int(where or line), f"{complaint} ({detail})")
            fault.offset, fault.is_syntax = min(len("".join(before)) + int(column or 1) - 1, len(text)), True
            raise fault from None
        except RecursionError:
            raise self._error(text, line, 0, "this C text nests too deeply") from None


def _operands(roots: list[c_ast.Node]) -> Iterator[c_ast.Node]:
    """Every expression under the roots. Field names, callees and type names are not expressions of their own."""
    stack = list(roots)
    while stack:
        yield (node := stack.pop())
        if isinstance(node, c_ast.StructRef):
            stack.append(node.name)
        elif isinstance(node, c_ast.FuncCall):
            stack += node.args.exprs if node.args else []
        elif not isinstance(node, c_ast.Typename):
            stack += [child for _, child in node.children()]


def _callee(node: c_ast.Node) -> str:
    return str(node.name.name) if isinstance(node, c_ast.FuncCall) and isinstance(node.name, c_ast.ID) else ""


def _blanks(match: re.Match[str]) -> str:
    """Every offset and line stays as it is."""
    return re.sub(r"[^\n]", " ", match[0])


def blank_comments(text: str) -> str:
    return _COMMENT_OR_LITERAL.sub(lambda match: _blanks(match) if match[0][0] == "/" else match[0], text)


def _blank_literals(text: str) -> str:
    return _COMMENT_OR_LITERAL.sub(lambda match: "0" + _blanks(match)[1:], text)
