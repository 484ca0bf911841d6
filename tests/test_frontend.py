"""What the front end and the inliner make of small programs."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pytest

from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.isolation import run_isolated
from optimizer.frontend.preprocessor import Premises
from optimizer.frontend.text import SourceText
from optimizer.frontend.unit import Unit
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Assign, Block, Clause, If, Jump, Source, While
from optimizer.ir.walk import mentions, statements
from optimizer.library.catalog import Catalog, load_catalog
from optimizer.library.inline import inline
from optimizer.library.routines import Routines

CATALOG = load_catalog([])
SCALARS = "float f, char c, unsigned u, long l, int i, int j, double *p, double *q"


class Program:
    """The last function of a text."""

    def __init__(self, folder: Path, text: str, language: str = "c", catalog: Catalog = CATALOG) -> None:
        self.text = text.encode()
        command = CompileCommand(folder / "a.c", folder, "gcc", ("-x", language))
        self.routines = Routines(catalog, command, self.text)
        self.unit = Unit.parse(command, self.text, self.routines, lambda text, _: text)
        *_, (self.function, self.holder) = self.unit.functions()
        self.whole = self.function.body[0]

    def lowered(self) -> str:
        return spell(inline(self.whole, self.routines, lambda _: ()).body)

    def premises(self) -> Premises:
        inlined = inline(self.whole, self.routines, lambda _: ())
        return self.unit.preprocessor.premises([self.function.span, *inlined.helpers], inlined.relies_on, self.holder)

    def sources(self) -> list[Source]:
        return [stmt for stmt in statements(self.whole.body) if isinstance(stmt, Source)]

    def exposed(self) -> str:
        return " ".join(parameter.name for parameter in self.function.parameters if parameter.exposed)


def spell(block: Block) -> str:
    return "; ".join(_parts(block))


def _parts(block: Block) -> Iterator[str]:
    for stmt in block:
        match stmt:
            case Assign(target, value):
                yield f"{show(target)} = {show(value)}"
            case If(condition, then, orelse):
                yield f"if {show(condition)} {{{spell(then)}}}" + (f" else {{{spell(orelse)}}}" if orelse else "")
            case While(test, condition, body, step):
                yield f"while ({spell(test)}; {show(condition)}; {spell(step)}) {{{spell(body)}}}"
            case Jump(kind):
                yield kind
            case _:
                assert isinstance(stmt, Clause)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("f += 1.0;", "f = (float)((double)f + 1.0)"),
        ("c += f;", "c = (char)((float)c + f)"),
        ("u /= l;", "u = (unsigned)((long)u / l)"),
        ("c <<= 1;", "c = (char)((int)c << 1)"),
        ("l = u - 1;", "l = (long)(u - 1U)"),
        ("i = c < u;", "i = (unsigned)c < u"),
        ("f = 1 / 2; f = 0.1; f = -0.0;", "f = 0.0f; f = 0.1f; f = -0.0f"),
        ("u = -1; l = (short)70000;", "u = 4294967295U; l = 4464L"),
        ("p -= u; 2[p] = 0;", "p = p + -((long)u); p[2] = 0.0"),
        ("i = !(f < 0);", "i = !(f < 0.0f)"),
        ("*p++ = q[--i];", "held = p; p = p + 1; held = i - 1; i = held; held[0] = q[held]"),
        ("i = j && l--;", "held = j != 0; if held != 0 {held = l; l = l - 1L; held = held != 0L}; i = held"),
        ("l = sizeof(i++);", "l = 4L"),
        ("for (; i; ) i--;", "while (; i != 0; ) {i = i - 1}"),
        ("for (;; i++) break;", "while (; 1; i = i + 1) {break}"),
        ("while (i < j && p[i] > 0) i++;", "while (; i < j; ) {if !(p[i] > 0.0) {break}; i = i + 1}"),
        ("for (;; i++) { if (j) continue; l = 0; }", "while (; 1; i = i + 1) {if j != 0 {} else {l = 0L}}"),
        ("do i++; while (j);", "while (; 1; if j == 0 {break}) {i = i + 1}"),
        ("do { i++; } while (0);", "i = i + 1"),
        ("do { if (j) break; i++; } while (0);", "while (; 1; if 1 {break}) {if j != 0 {break}; i = i + 1}"),
    ],
)
def test_statements_keep_their_meaning(tmp_path, code, expected):
    assert Program(tmp_path, f"void f({SCALARS}) {{ {code} }}").lowered() == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("c", "void f(double a[][4], int i) { a[i][1] = 0; }", "a[(long)i * 4L + 1L] = 0.0"),
        ("c", "void f(double a[], void **out) { *out = &a; }", "out[0] = (void *)&a"),
        ("c", "#define N 8\nvoid f(int i) { i = N; }", "i = N"),
        ("c", "static void g(int *i) { *i = 1; } void f(int i) { (g)(&i); }", "i = 1"),
        (
            "c",
            "struct l { struct l *next; int v; }; void f(struct l *p) { *p = *p->next; }",
            "held = p->next; p->next = held->next; p->v = held->v",
        ),
        (
            "c",
            "static void g(int n, int *p) { *p = 1; p[1] = n; } void f(int *p) { g(*p, p); }",
            "n = p[0]; p[0] = 1; p[1] = n",
        ),
        (
            "c",
            "static void g(int n, int *p) { if (n) return; *p = 1; } void f(int *p) { g(1, p); g(0, p); }",
            "p[0] = 1",
        ),
        (
            "c",
            "void cblas_dscal(int n, int a, double *x) { *x = a; } void f(double *x) { cblas_dscal(1, 2, x); }",
            "x[0] = 2.0",
        ),
        (
            "c++",
            "#include <utility>\nvoid f(int i, int *p) { std::swap(i, p[i]); }",
            "held = p + i; held = i; i = held[0]; held[0] = held",
        ),
        ("c++", "static void g(int &i) { i++; } void f(int i) { g(i); }", "i = i + 1"),
        ("c++", "struct s { int x; void g() { x = 1; } }; void f(s &a) { a.g(); }", "a->x = 1"),
        (
            "c++",
            "static int g(const int &a) { return a; } void f(int i) { i = g(2); }",
            "held = 2; i = held",
        ),
    ],
)
def test_objects_and_calls(tmp_path, language, text, expected):
    assert Program(tmp_path, text, language).lowered() == expected


@pytest.mark.parametrize(
    ("language", "text", "cause"),
    [
        ("c", "void f(volatile int *p) { (void)*p; }", "volatile"),
        ("c", "struct s { int x; }; void f(volatile struct s *p) { p->x = 1; }", "volatile"),
        ("c", "void f(float *p) { *(int *)p = 0; }", "casts a pointer"),
        ("c", "void f(int i) { i = __LINE__; }", "__LINE__"),
        ("c", "void f(void (*g)(void)) { (*g)(); }", "through a pointer"),
        ("c", "struct s { void (*g)(void); }; void f(struct s *p) { (p->g)(); }", "through a pointer"),
        ("c", "static int g(int *p) { return ++*p; } int f(int *p) { return *p + g(p); }", "leaves open"),
        ("c", "__attribute__((weak)) void g(void) {} void f(void) { g(); }", "is weak"),
        ("c", "void g(void) {}\n#pragma weak g\nvoid f(void) { g(); }", "is weak"),
        ("c", "void f(void) { f(); }", "calls itself"),
        ("c", "void f(int i) { i++;\n#pragma omp barrier\n}", "pragma"),
        ("c", "void f(int i) { i++;\n#pragma omp barrier\ni++; }", "pragma"),
        ("c", '#define S i++;\nvoid f(int i) { S _Pragma("omp simd") for (; i < 9; i++); }', "pragma"),
        ("c", "void f(void) {\n#include <stddef.h>\n}", "another file"),
        ("c", "inline void f(int i) { while (i) i--; }", "not `static`"),
        ("c++", "constexpr int f(int i) { while (i) i--; return i; }", "constexpr"),
        ("c++", "int f(float x) { return (int &)x; }", "casts to a reference"),
        ("c++", "void f(int *p, int i) { p[i++] = i; }", "left side"),
        ("c++", "struct s { virtual void g() {} }; void f(s &a) { a.g(); }", "virtual"),
        ("c++", "struct s { static void g() {} }; void f(s *p) { p++->g(); }", "static method"),
        ("c++", "struct s { s(); }; void f() { s a; }", "constructs"),
    ],
)
def test_what_is_not_modelled_is_refused(tmp_path, language, text, cause):
    with pytest.raises(Refusal, match=cause):
        Program(tmp_path, text, language).lowered()


def test_a_global_declared_in_a_function_is_not_used(tmp_path):
    program = Program(tmp_path, "void f(void) { extern int g; g = 1; }")
    with pytest.raises(Refusal, match="`extern`"):
        inline(program.sources()[1], program.routines, lambda _: ())


@pytest.mark.parametrize(
    ("language", "code", "exposed"),
    [
        ("c", "keep(&i); j++; s.x = 1;", "i"),
        ("c", "keep(&s.x);", "s"),
        ("c", "keep(s.a);", "s"),
        ("c", "keep(&p);", "p"),
        ("c", "daxpy_(&i, &d, p, &j, &d, &j);", ""),
        ("c++", "i = j = s.x; ++i, j++; p++; d = p[0];", ""),
        ("c++", "int &r = ++i; const int &k = j;", "i j"),
        ("c++", "int &r = s.x;", "s"),
        ("c++", "auto g = [&, j] { return i++ + j + d; };", "i"),
    ],
)
def test_a_variable_is_exposed_if_its_address_may_be_kept(tmp_path, language, code, exposed):
    text = f"""
    struct t {{ int x; double a[2]; }};
    void keep(void *);
    void daxpy_(const int *, const double *, const double *, const int *, double *, const int *);
    void f(int i, int j, double d, struct t s, const double p[]) {{ {code} }}
    """
    program = Program(tmp_path, text, language)
    assert program.exposed() == exposed
    assert not program.function.parameters[-1].const


@pytest.mark.parametrize(
    ("code", "pieces"),
    [
        ("/* é; */ i = ';'; // }\n i++ ;", ["i = ';';", "i++ ;"]),
        ("if (i) i--; else { i++; }", ["if (i) i--; else { i++; }", "i--;", "i++;"]),
        ("i = SAME(i);", ["i = SAME(i);"]),
        ("TWO; i--;", ["i--;"]),
        ("do WHOLE while (i);", []),
        ("again: i--;", ["i--;"]),
    ],
)
def test_statements_that_may_be_wrapped_have_their_exact_bytes(tmp_path, code, pieces):
    macros = "#define SAME(x) x\n#define TWO i++; i++\n#define WHOLE i++;\n"
    program = Program(tmp_path, f"{macros}void f(int i) {{ {code} }}")
    found = [
        program.text[source.start : source.end].decode() for source in program.sources() if source.opens and source.end
    ]
    assert found == pieces


@pytest.mark.parametrize(
    ("language", "before", "start"),
    [
        ("c", "int g;\n#pragma GCC optimize 2\n", "static "),
        ("c", "#define API\n", "API\n"),
        ("c", "", "#pragma omp declare simd\n"),
        ("c", "int g;\n", "#ifdef _WIN32\n__declspec(dllexport)\n#endif\n"),
        ("c", '#ifdef __cplusplus\nextern "C" {\n#endif\n', ""),
        ("c", "#ifndef SMALL\n#define SMALL\n#endif\n", ""),
        ("c++", "int g;\n", 'extern "C" '),
        ("c++", "int g;\n", "[[nodiscard]]\n"),
    ],
)
def test_a_function_starts_before_what_belongs_to_it(tmp_path, language, before, start):
    program = Program(tmp_path, f"{before}{start}int f(int i) {{ return i; }}\n", language)
    assert program.holder.start == len(before)
    assert program.lowered() == "value = i; return"


def test_constants_and_variables_that_are_never_written_have_hints(tmp_path):
    text = "static const char no = 'N'; int any = 1; void f(int i) { int one = 1, two = 2; two++; i = no + any + one; }"
    symbols = mentions(Program(tmp_path, text).whole.body)
    assert {symbol.name: symbol.hint.value for symbol in symbols if symbol.hint} == {"no": ord("N"), "one": 1}


def test_members_of_templates_are_passed_over(tmp_path):
    text = """
    template <int N> struct s { enum { size = N }; void g(); };
    template <class T> struct t { enum { size = T::size + 1 }; };
    int f() { return t<s<2>>::size; }
    template <int N> void s<N>::g() {}
    """
    assert Program(tmp_path, text, "c++").lowered() == "value = 3; return"


DEFAULT = "#ifndef N\n#define N 4\n#endif\n"


@pytest.mark.parametrize(
    "text",
    [
        "enum { E = N }; void f(int i) { i = E; }",
        "double a[N][N]; void f(int i) { a[i][0] = 0; }",
        "enum { E = N }; double a[E][E]; void f(int i) { a[i][0] = 0; }",
        "enum { E = N }; typedef double row[E]; void f(row *a) { a[1][0] = 0; }",
        "enum { E = N }; struct s { double (*a)[E]; }; void f(struct s *p) { p->a[1][0] = 0; }",
        "enum { E = N }; double a[E]; void f(long i) { i = sizeof a; }",
    ],
)
def test_a_macro_whose_value_is_built_in_becomes_a_premise(tmp_path, text):
    assert Program(tmp_path, DEFAULT + text).premises().expansions == {"N": '"4"'}


def test_a_symbolic_macro_and_a_conditional(tmp_path):
    premises = Program(tmp_path, DEFAULT + "void f(int i) {\n#ifdef A\ni++;\n#else\ni = N;\n#endif\n}").premises()
    assert (list(premises.conditions), premises.overridable, premises.expansions) == (["!defined(A)"], {"N"}, {})


def test_macros_are_found_in_headers_however_they_are_spelt(tmp_path):
    (tmp_path / "a.h").write_bytes(b"/* \xe9 #define NONE 1 */\r\n# define /* */ \\\r\n ONE 1\r\nenum { kind };\r\n")
    unit = Program(tmp_path, '#include <stdio.h>\n#include "a.h"\nvoid f(void) {}').unit
    assert [macro.body for macro in unit.preprocessor.active("ONE")] == ["1"]
    assert list(unit.preprocessor.macros) == ["ONE"]
    assert {"ONE", "kind", "f", "printf", "EOF"} <= unit.taken_names


def test_an_annotations_headers_may_lie_beside_it_or_beside_the_source(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "type.h").write_text("typedef double T;")
    entry = "{name: g, means: 'void g(T *p) { *p = V; }'}"
    (folder / "g.yaml").write_text(f"format: 1\nlibrary: g\nheaders: [type.h, value.h]\nfunctions: [{entry}]\n")
    text, catalog = "void g(double *); void f(double *p) { g(p); }", load_catalog([folder])
    with pytest.raises(InputError, match=r"g\.yaml:3: error: 'value\.h' file not found"):
        Program(tmp_path, text, catalog=catalog).lowered()
    (tmp_path / "value.h").write_text("#define V 3")
    assert Program(tmp_path, text, catalog=catalog).lowered() == "p[0] = 3.0"


def test_comments_and_literals_hide_what_they_hold():
    text = SourceText(b'\xef\xbb\xbf#if A // \\\n#else\nR"x(\n#else)")x" 1\'0;\'"\' /*\n#else */\r#endif')
    assert [(directive.name, directive.argument) for directive in text.directives] == [("if", "A"), ("endif", "")]
    assert text.find(b";", 0) == text.raw.index(b";")


@pytest.mark.parametrize(("depth", "expected"), [(390, "value = i + i"), (500, "`f` nests more than")])
def test_deep_trees_are_lowered_or_refused(tmp_path, depth, expected):
    def lower() -> str:
        try:
            return Program(tmp_path, f"int f(int i) {{ return {' + '.join('i' * depth)}; }}").lowered()
        except Refusal as refusal:
            return refusal.cause

    ((_, result),) = run_isolated([lower], 1, 60)
    assert str(result).startswith(expected)
