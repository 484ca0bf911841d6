"""Annotations in comments and pragmas, at the declarations themselves."""

import subprocess

import pytest
from commandline import put, put_database
from smalllibrary import CALLER, RIGHT, annotation, is_fused, lay_out, printed, printed_with, rewritten

import optimizer

SCALE = """\
/* annopt: means: for (int i = 0; i < n; i++) x[i] *= a; */
void vec_scale(int n, double a, double *x);
"""
ADD = "void vec_add(int n, const double *x, double *y);\n"
LOOP = "for (int i = 0; i < n; i++) y[i] += 2 * x[i];"
"""Not what the library does, so the output tells whether it was used."""
FORMS = {
    "block": f"/**\n * Adds: x.\n *\n * annopt:\n *  requires: n >= 0; disjoint(x, y)\n *  means:\n *   {LOOP}\n */\n",
    "lines": f"// annopt: requires: n >= 0\n// requires: disjoint(x, y)\n// tuned: false\n// means: {{ {LOOP} }}\n",
    "yaml": f'/* @annopt\n  requires: [n >= 0, "disjoint(x, y)"]\n  means: |\n    {ADD[:-2]} {{\n {LOOP} }}\n*/\n',
    "list": f"/* annopt:\n  requires:\n    - n >= 0\n    - disjoint(x, y)\n  means: {LOOP}\n*/\n",
    "pragma": f"#pragma annopt requires(n >= 0) // A remark.\n#pragma annopt means: \\\n    {LOOP}\n",
}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("note", FORMS.values(), ids=FORMS)
def test_each_form_gives_a_meaning(tmp_path, note, end):
    lay_out(tmp_path, (SCALE + note + ADD).replace("\n", end))
    assert is_fused(rewrite := rewritten(tmp_path))
    assert printed(tmp_path, rewrite.output, *["-Wno-unknown-pragmas"] * ("#pragma" in note)) == printed_with(2)


def test_requires_becomes_a_guard_and_a_rule(tmp_path):
    lay_out(tmp_path, f"{SCALE}// annopt: requires: n > 3\n// means: {LOOP}\n{ADD}")
    assert is_fused(rewrite := rewritten(tmp_path))
    assert printed(tmp_path, rewrite.output) == RIGHT
    put(tmp_path / "src/step.c", CALLER.replace("add(n", "add(2"))
    assert [each.rule for each in rewritten(tmp_path).misuses] == ["invalid-argument"]


def test_it_overrides_a_found_file_but_not_a_given_one(tmp_path):
    lay_out(tmp_path, SCALE + FORMS["lines"] + ADD)
    file = put(tmp_path / "prefix/include/vec.yaml", annotation(3))
    assert printed(tmp_path, rewritten(tmp_path).output) == printed_with(2)
    assert printed(tmp_path, rewritten(tmp_path, annotations=[file]).output) == printed_with(3)


def test_a_meaning_in_a_source_uses_its_typedefs_constants_and_macros(tmp_path):
    own = "#include <stddef.h>\n#ifndef GAIN\n#define GAIN 2\n#endif\ntypedef double real;\nenum { FIRST };\n"
    note = "// annopt: means: for (ptrdiff_t i = FIRST; i < n; i++) y[i] += (real)GAIN * x[i];\n"
    source = lay_out(tmp_path, caller=CALLER.replace("#include <vec.h>", own + SCALE + note + ADD))
    output = put(source, rewritten(tmp_path).output).read_bytes()
    assert printed(tmp_path, output) == printed_with(2)
    assert printed(tmp_path, output, "-DGAIN=3") == RIGHT
    assert rewritten(tmp_path).output == output
    assert optimizer.check([source], flags=[]).diagnostics == ()
    for old, new in ((b"{ FIRST }", b"{ FIRST = 1 }"), (b"= FIRST; i", b"= 1; i")):
        put(source, output.replace(old, new))
        assert [each.rule.name for each in optimizer.check([source], flags=[]).diagnostics] == ["stale-region"]


def test_effects_let_a_loop_keep_its_call(tmp_path):
    loops = "for (int i = 0; i < n; i++) x[i] = bend(x[i]);\nfor (int i = 0; i < n; i++) y[i] += x[i];"
    text = f"double bend(double);\nvoid step(int n, double *x, double *y)\n{{\n{loops}\n}}\n"
    lay_out(tmp_path, caller=f"// annopt: slow, but: exact.\n{text}")
    assert not is_fused(rewritten(tmp_path))
    lay_out(tmp_path, caller=f"// annopt: effects: pure\n// cost: 2\n{text}")
    assert is_fused(rewrite := rewritten(tmp_path))
    put(tmp_path / "bend.c", "double bend(double x) { return -x; }\n")
    assert printed(tmp_path, rewrite.output, "bend.c") == "9 18 27"


STRUCT = "typedef struct { int n; double *at; } span;\n"
ON_STRUCTS = """\
// annopt: means: for (int i = 0; i < v->n; i++) v->at[i] += 1;
void lift(span *v);
// annopt: means: for (int i = 0; i < v->n; i++) v->at[i] *= fabs(a);
void stretch(span *v, double a);
"""
PROGRAMS = {
    "struct-in-header": (
        "c",
        STRUCT + ON_STRUCTS,
        "",
        "span s = {3, x}, *v = &s;",
        "span *v",
        "v",
        "lift(v); stretch(v, -2);",
    ),
    "struct-in-source": (
        "c",
        "",
        STRUCT + ON_STRUCTS,
        "span s = {3, x}, *v = &s;",
        "span *v",
        "v",
        "lift(v); stretch(v, -2);",
    ),
    "struct-in-c++": (
        "cpp",
        STRUCT + ON_STRUCTS,
        "",
        "span s = {3, x}, *v = &s;",
        "span *v",
        "v",
        "lift(v); stretch(v, -2);",
    ),
    "namespace": (
        "cpp",
        """\
namespace dsp {
using real = double;
constexpr real step = 1;
// annopt: means: for (int i = 0; i < n; i++) x[i] += step;
void change(int n, real *x);
// annopt: means: for (int i = 0; i < n; i++) if (on == true) x[i] *= (real)by;
void change(real *x, int n, const real &by, bool on);
}
""",
        "",
        "",
        "int n, double *x",
        "3, x",
        "dsp::change(n, x); dsp::change(x, n, 2.0, true);",
    ),
    "vector": (
        "cpp",
        """\
#include <vector>
// annopt: requires: x.size() > 0
// means: for (std::size_t i = 0; i < x.size(); i++) x[i] += 1;
void lift(std::vector<double> &x);
// annopt: means: for (unsigned long i = 0; i < x.size(); i++) x[i] *= a;
void stretch(std::vector<double> &x, double a);
""",
        "",
        "std::vector<double> v(x, x + 3); x = v.data();",
        "std::vector<double> &v",
        "v",
        "lift(v); stretch(v, 2.0);",
    ),
}


@pytest.mark.parametrize("parts", PROGRAMS.values(), ids=PROGRAMS)
def test_structs_references_and_containers(tmp_path, parts):
    """The routines are defined nowhere, so the program runs only if it takes the fast path."""
    suffix, header, own, start, parameters, arguments, calls = parts
    main = f"double a[] = {{1, 2, 3}}, *x = a; {start} run({arguments}); return x[0] != 4 || x[2] != 8;"
    text = f"#include <vec.h>\n{own}void run({parameters})\n{{\n    {calls}\n}}\nint main(void) {{ {main} }}\n"
    put(tmp_path / "prefix/include/vec.h", header)
    source = put(tmp_path / f"a.{suffix}", text)
    rewrite = rewritten(tmp_path, file=source.name)
    assert is_fused(rewrite), rewrite.findings
    put(source, rewrite.output)
    assert rewritten(tmp_path, file=source.name).output == rewrite.output
    words = ["gcc" if suffix == "c" else "g++", "-Iprefix/include", "-no-pie", "-Wl,--unresolved-symbols=ignore-all"]
    subprocess.run([*words, source, "-o", "program"], cwd=tmp_path, check=True)
    subprocess.run(["./program"], cwd=tmp_path, check=True)


def test_an_overload_does_not_take_the_meaning(tmp_path):
    lay_out(tmp_path, SCALE + FORMS["lines"] + ADD + "void vec_add(int n, const double *x, double *y, int stride);\n")
    put(tmp_path / "a.cpp", CALLER.replace("x, y);", "x, y, 2);"))
    rewrite = rewritten(tmp_path, file="a.cpp")
    assert not is_fused(rewrite)
    assert [each.line for each in rewrite.findings if each.code == "namesake"] == [6]


def test_a_static_function_of_another_file_does_not_take_the_meaning(tmp_path):
    add = "void vec_add(int n, const double *x, double *y) { for (int i = 0; i < n; i++) y[i] += %d * x[i]; }\n"
    thin = "void add(int n, const double *x, double *y)"
    put(tmp_path / "thin.c", f"static {add % 1}{thin} {{ vec_add(n, x, y); }}\n")
    own = f"{SCALE}{FORMS['lines']}static inline {add % 2}{thin};"
    source = lay_out(tmp_path, caller=CALLER.replace("vec_add", "add").replace("#include <vec.h>", own))
    put_database(tmp_path, "src/step.c", "thin.c")
    (rewrite,) = optimizer.optimize([source], build=tmp_path).rewrites
    assert is_fused(rewrite)
    assert printed(tmp_path, rewrite.output, "thin.c") == RIGHT


def test_a_helper_in_another_file_brings_the_notes_of_its_headers(tmp_path):
    thin = "void add(int n, const double *x, double *y)"
    put(tmp_path / "thin.c", f"#include <vec.h>\n{thin} {{ vec_add(n, x, y); }}\n")
    caller = CALLER.replace("vec_add", "add").replace("#include <vec.h>", f"{SCALE}{thin};")
    source = lay_out(tmp_path, FORMS["lines"] + ADD, caller)
    put_database(tmp_path, "src/step.c", "thin.c", flags=("-Iprefix/include",))
    (rewrite,) = optimizer.optimize([source], build=tmp_path).rewrites
    assert printed(tmp_path, rewrite.output, "thin.c") == printed_with(2)


BAD = {
    "misspelt-key": (f"// annopt: means: {LOOP}\n// require: n > 0\n{ADD}", 4, "did you mean `requires`?"),
    "unknown-name": (f"// annopt: requires: n > 0;\n//   m > 0\n// means: {LOOP}\n{ADD}", 4, "`m`"),
    "bad-c": (f"/* annopt: means:\n int k = 0;\n y[k] = ;\n*/\n{ADD}", 5, "valid C"),
    "undeclared": (f"/* annopt: means:\n {LOOP}\n y[0] = gain;\n*/\n{ADD}", 5, "gain"),
    "bad-value": (f"#pragma annopt effects: none\n{ADD}", 3, "`effects` must be"),
    "no-meaning": (f"// annopt: requires: n > 0\n{ADD}", 3, "either `means` or `effects`"),
    "no-value": (f"// annopt: means:\n{ADD}", 3, "`means` has no value"),
    "twice": (f"// annopt: means: {LOOP}\n#pragma annopt means: {LOOP}\n{ADD}", 4, "duplicate key `means`"),
    "name": (f"// annopt: name: other\n// effects: io\n{ADD}", 3, "takes no `name`"),
    "bare-pragma": (f"#pragma annopt pure\n{ADD}", 3, "takes one key and its value"),
    "no-function": (f"// annopt: effects: io\nextern int count;\n{ADD}", 3, "just before a function"),
    "conditional": (f"// annopt: effects: io\n#if 0\nvoid f(void);\n#endif\n{ADD}", 3, "a conditional directive"),
    "two-functions": (f"// annopt: effects: io\nvoid f(void), g(void);\n{ADD}", 3, "several functions"),
    "variadic": (f"// annopt: means: return;\nvoid f(int, ...);\n{ADD}", 3, "variable number of arguments"),
}


@pytest.mark.parametrize(("text", "line", "cause"), BAD.values(), ids=BAD)
def test_a_fault_names_the_line_of_the_header(tmp_path, text, line, cause):
    lay_out(tmp_path, SCALE + text)
    with pytest.raises(optimizer.InputError) as caught:
        rewritten(tmp_path)
    assert (caught.value.path.name, caught.value.line) == ("vec.h", line), caught.value
    assert cause in caught.value.cause


def test_a_note_in_a_skipped_branch_is_not_read(tmp_path):
    lay_out(tmp_path, f"{SCALE}#if 0\n{FORMS['lines']}{FORMS['pragma']}#endif\n{ADD}")
    assert not is_fused(rewritten(tmp_path))
