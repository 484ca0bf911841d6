"""Declarations: how they are read, and the loops that they give to threads."""

import shutil
from pathlib import Path

import pytest
from commandline import annopt, put, succeed
from sidebyside import Pair, findings

import optimizer
from optimizer.harness.programs import execute

HERE = Path(__file__).with_name("promised")
LOOP = "double f(int);\nvoid g(int n, double *y)\n{\n%s\n    for (int i = 0; i < n; i++)\n        y[i] = f(i);\n}\n"
BUILDS = [
    ("gcc", "-O2", "-fopenmp", "-Wshadow", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    pytest.param(("clang-19", "-O2", "-fopenmp", "-Wshadow"), marks=pytest.mark.exhaustive),
    pytest.param(("g++", "-O2", "-fopenmp", "-x", "c++"), marks=pytest.mark.exhaustive),
]


@pytest.fixture(scope="module", params=BUILDS, ids=lambda build: build[0])
def pair(request, tmp_path_factory):
    path = shutil.copy(HERE / "threads.c", tmp_path_factory.mktemp("threads") / "threads.c")
    build = (*request.param, "-Wno-unknown-pragmas")
    return Pair.run(path, "-Wno-unknown-pragmas", build=build, planned=True, libraries=[HERE / "unseen.c"])


@pytest.mark.parametrize("name", ["permuted", "old_style", "many_terms", "histogram", "least", "work_arrays"])
def test_a_declared_loop_runs_on_threads(pair, name):
    assert [(each.status, each.patterns) for each in pair.of(name)] == [("optimized", ("declared loop",))]
    assert pair.marks[name] == {"@team"}
    pair.check_same(name)


def test_one_term_an_iteration_keeps_the_bits_of_a_sum(pair):
    assert pair.after["old_style"] == pair.before["old_style"]


@pytest.mark.parametrize(
    ("name", "step"), [("open_array", "privatize"), ("open_scalar", "privatize"), ("provable", "unroll")]
)
def test_the_recipes_keep_what_they_can_share_out(pair, name, step):
    pair.check_whole(name)
    assert any(each.startswith(step) for each in pair.of(name)[0].steps)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ordered", "`commutes(total)` would free it"),
        ("carried", "share `previous`"),
        ("last_value", "share `last`"),
        ("common_array", "all its iterations write `work`"),
        ("leaves", "may end early"),
        ("prints", "input or output"),
        ("split_update", "reads what other iterations update"),
        ("strided", "its head is not like"),
    ],
)
def test_a_declaration_that_the_code_belies(pair, name, cause):
    pair.check_refused(name, cause)
    assert not pair.marks[name]


TRUE_BUT_UNSAFE = """double weigh(int);
void fill(int, double *);
static __thread double scale;
static double held;
static int at, bins[4];
struct work { double *buffer; };
static double scaled(int i) { return scale * weigh(i); }
static double current(void) { return weigh(at) + held; }
static void count(int k) { bins[k]++; }
// annopt: commutes(bins)
static void tally(int k) { bins[k]++; }
void f(int n, double *y)
{
    %s
    // annopt: independent %s
    for (%s; i++) { %s }
}
"""
UP = "int i = 0; i < n"


def declared(path, before, clauses, head, body, includes=""):
    return findings(put(path, includes + TRUE_BUT_UNSAFE % (before, clauses, head, body)), planned=True)


@pytest.mark.parametrize(
    ("before", "clauses", "head", "body", "cause"),
    [
        ("", "", UP, "y[i] = scaled(i);", "another `scale`"),
        ("static int i;", "", "i = 0; i < n", "y[i] = weigh(i);", "may read its counter"),
        ("", "", "int i = 0, j; i < n", "j = i, y[i] = weigh(j);", "its head is not like"),
        ("int i = 1;", "", "i = i + 1; i < n", "y[i] = weigh(i);", "its head is not like"),
        ("", "scratch(held)", UP, "held = i; y[i] = current();", "a copy of `held`"),
        ("double t[2], *p = t;", "scratch(t)", UP, "fill(i, t); y[i] = *p;", "a copy of `t`"),
        ("double t, *p = &t;", "scratch(t)", UP, "t = weigh(i); y[i] = *p;", "a copy of `t`"),
        ("struct work w = {y + n};", "scratch(w)", UP, "fill(i, w.buffer); y[i] = *w.buffer;", "a copy of `w`"),
        ("", "commutes(bins)", UP, "count((int)weigh(i));", "updates `bins`"),
        ("int *p = bins + 1, *q = n ? p : 0;", "commutes(bins)", UP, "q[(int)weigh(i)]++;", "updates `q`"),
        ("double *p = y;", "commutes(p)", UP, "y[(int)weigh(i)] += 1;", "updates `y`"),
        ("struct work w; w.buffer = y;", "commutes(y)", UP, "w.buffer[(int)weigh(i)] += 1;", "updates `buffer`"),
        ("", "", UP, "tally((int)weigh(i));", "updates `bins`"),
        ("", "commutes(at)", UP, "at |= (f(n - 1, y), 1);", "wait forever"),
    ],
)
def test_a_true_declaration_that_threads_would_break(tmp_path, before, clauses, head, body, cause):
    (finding,) = declared(tmp_path / "a.c", before, clauses, head, body).findings
    assert (finding.status, cause in finding.reason) == ("skipped", True), finding


@pytest.mark.parametrize(
    ("before", "clauses", "body", "cause"),
    [
        ("std::vector<double> t(2);", "scratch(t)", "t[0] = weigh(i); y[i] = t[0];", "a copy of `t`"),
        ("std::vector<bool> t(n);", "", "t[i] = weigh(i) > 1;", "share a word"),
        ("auto [a, b] = std::pair(1, 2);", "", "y[i] = weigh(i) * a + b;", "structured binding"),
        ("", "", "std::vector<bool> t(n);\nt[i] = weigh(i) > 1;", "declared loop"),
    ],
)
def test_what_threads_cannot_share_in_cxx(tmp_path, before, clauses, body, cause):
    rewrite = declared(tmp_path / "a.cpp", before, clauses, UP, body, "#include <vector>\n")
    assert [cause in each.reason for each in rewrite.findings] == [True], rewrite.findings


@pytest.mark.parametrize(
    ("clauses", "body"),
    [
        ("commutes(bins)", "int k = (int)weigh(i); (void)bins[k]++;"),
        ("", "\n// annopt: commutes\ntally((int)weigh(i));"),
    ],
)
def test_an_update_that_cannot_be_atomic(tmp_path, clauses, body):
    rewrite = declared(tmp_path / "a.c", "", clauses, UP, body)
    assert b"omp critical" in rewrite.output
    execute(["gcc", "-fopenmp", "-fsyntax-only", put(tmp_path / "b.c", rewrite.output)])


@pytest.mark.parametrize(
    "failing", [(), ("-fopenmp", "-D__builtin_calloc(count, size)=((void)(count), (void)(size), (void *)0)")]
)
def test_without_threads_or_memory_the_loop_runs_as_written(tmp_path, failing):
    path = shutil.copy(HERE / "threads.c", tmp_path / "threads.c")
    execute(["gcc", "-fopenmp", "-c", HERE / "unseen.c", "-o", tmp_path / "unseen.o"])
    libraries = [tmp_path / "unseen.o", "-lgomp"]
    pair = Pair.run(path, "-Wno-unknown-pragmas", build=("gcc", *failing), planned=True, libraries=libraries)
    assert not pair.marks["old_style"]
    assert pair.after["old_style"] == pair.before["old_style"]


@pytest.mark.parametrize(
    "words",
    [
        "#pragma annopt independent",
        "  #  pragma annopt \\\r\n Independent // why",
        "/* annopt: independent */",
        "/** @annopt independent\n */",
        "// ANNOPT: independent, commutes(y)\r",
        "#pragma annopt independent\n#pragma annopt commutes: y\n",
    ],
)
def test_spellings(tmp_path, words):
    rewrite = findings(put(tmp_path / "a.c", LOOP % words), planned=True)
    assert [each.status for each in rewrite.findings] == ["optimized"]


@pytest.mark.parametrize("words", ["/* annopt: fixed the bounds */", "#if 0\n#pragma annopt independent\n#endif"])
def test_what_declares_nothing(tmp_path, words):
    assert not findings(put(tmp_path / "a.c", LOOP % words), planned=True).changed


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("#pragma annopt independant", "did you mean `independent`?"),
        ("#pragma annopt independent(y)", "takes no arguments"),
        ("#pragma annopt commutes(y", "not closed"),
        ("#pragma annopt distribute(a; exit(1))", "as in `distribute(comm)`"),
        ("// annopt: distribute(comm) results(y[i /* ])", "is written as in"),
        ("#pragma annopt results(y[i])", "goes with `distribute`"),
        ("#pragma annopt distribute(comm)", "include <mpi.h>"),
        ("#pragma annopt independent\nn++;", "directly above a `for` loop"),
        ("n++; // annopt: independent", "on a line of its own"),
    ],
)
def test_a_faulty_declaration(tmp_path, words, cause):
    (error,) = optimizer.optimize([put(tmp_path / "a.c", LOOP % words)], flags=[]).errors
    assert (error.line, cause in error.cause) == (4, True), error


def test_a_region_is_stale_without_its_declaration(tmp_path):
    source = LOOP % "// annopt: independent"
    path = put(tmp_path / "a.c", source)
    succeed(tmp_path, "optimize", "--in-place", "a.c")
    rewritten = path.read_text()
    succeed(tmp_path, "check", "a.c")
    put(path, rewritten.replace("// annopt: independent", ""))
    assert b"stale-region" in annopt(tmp_path, "check", "a.c").stdout
    put(path, rewritten)
    succeed(tmp_path, "revert", "a.c")
    assert path.read_text() == source


def test_explain_names_the_declaration(tmp_path):
    source = (LOOP % "    double s = 0;").replace("y[i] = f(i);", "s += f(i), s += y[i];\n    y[0] = s;")
    told = optimizer.explain(put(tmp_path / "a.c", source), 5, flags=[])
    assert "loop on line 5" in told
    declaration = told[told.index("#pragma") :].splitlines()[0]
    assert declaration == "#pragma annopt independent commutes(s)"
    assert findings(put(tmp_path / "a.c", source.replace("    for", f"{declaration}\n    for")), planned=True).changed


def test_explain_names_none_that_the_code_belies(tmp_path):
    path = put(tmp_path / "a.c", (LOOP % "").replace("y[i] =", "y[0] ="))
    assert "#pragma" not in optimizer.explain(path, 5, flags=[])


def test_a_fixed_matrix_is_packed_for_a_single_product(tmp_path):
    source = """%s
void product(int n, const int *first, const int *column, const double *value, const double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int k = first[i]; k < first[i + 1]; k++)
            sum += value[k] * x[column[k]];
        y[i] = sum;
    }
}
"""
    plain, declared = (
        findings(put(tmp_path / "a.c", source % words), planned=True).findings[0].reason
        for words in ("", "// annopt: fixed(first, column, value)")
    )
    assert ("reformat" in plain, "reformat" in declared) == (False, True)
