"""`annopt annotation lint`: every fault at once, each at its line and column."""

import re
from textwrap import dedent

import pytest
from commandline import ROOT, annopt, put

from optimizer import yamlfile
from optimizer.authoring.lint import lint_annotations
from optimizer.library.schema import AnnotationFile

HEADER = """\
#include <stddef.h>
#define LEAST 4
#define vec_twice(v) vec_scale(v, 2)
typedef struct { size_t size; double *data; } vec;
enum order { ROWS, COLUMNS };
void vec_scale(vec *v, double alpha);
void copy(int n, const double *src, double *dst);
void mix(int n, double *first, double *second);
double total(size_t n, const double x[]);
void walk(enum order order, void *data);
void fill_(const char *part, double *x, size_t length);
void note(const char *text);
"""
HEAD = "format: 1\nlibrary: mine\nheaders: [mine.h]\n"
COPY = "void copy(int n, const double *src, double *dst) { for (int i = 0; i < n; i++) dst[i] = src[i]; }"
MARK = "§"


@pytest.fixture
def lint(tmp_path):
    """Returns the faults, and the places that `MARK` stands before."""

    def run(text, head=HEAD, newline="\n", encoding="utf-8"):
        lines = (head + dedent(text).lstrip("\n")).split("\n")
        marks = [
            (number, found.start() + 1 - earlier)
            for number, line in enumerate(lines, 1)
            for earlier, found in enumerate(re.finditer(MARK, line))
        ]
        put(tmp_path / "mine.h", HEADER)
        path = put(tmp_path / "mine.yaml", newline.join(lines).replace(MARK, "").encode(encoding))
        return lint_annotations([path]).faults, marks

    return run


def assert_faults(result, *causes, level="error"):
    faults, marks = result
    assert [(fault.line, fault.column) for fault in faults] == marks, faults
    for fault, cause in zip(faults, causes, strict=True):
        assert (fault.level, cause in fault.cause) == (level, True), fault


MANY = """
    §prelud: |
      #define HALF 0.5
      static double halved(double v) { return v * §HALFF; }  /* é */
    families: [{T: double}]
    functions:
      - name: vec_scale
        §require:
          - v->§sise >= LEAST
          - 'alpha != ''a'' && §LEASTT > 0'
          - "alpha\\t!= '\\x41' && \\
             §alpah > 0"
        means: |
          void vec_scale(vec *v, ${T} alpha) {
            /* ${T} é */ for (size_t i = 0; i < v->size; i++) v->data[§j] *= (${T})§halve(alpha);
          }
      - name: copy
        means: >
          void copy(int n, const §${Type} *src, double *dst) {}
      - name: mix
        requires: [n > 0, "disjoint(§n, first)", §n = 0, "§disjiont(first, second)"]
        means: >
          void mix(§long n, double *first,
          §float *second) { first[0] = second[0]§ }
      - {name: total, means: "§float total(size_t n, const double *x) { return x[n]; }"}
      - {name: walk, §effects: compute}
      - names: [note, §nope, §vec_twice]
        effects: io
"""


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_all_faults_at_once_each_at_its_column(lint, newline, encoding):
    assert_faults(
        lint(MANY, newline=newline, encoding=encoding),
        "unknown key `prelud`; did you mean `prelude`?",
        "did you mean `HALF`?",
        "unknown key `require`; did you mean `requires`?",
        "no member named `sise` in `vec`; did you mean `size`?",
        "did you mean `LEAST`?",
        "did you mean `alpha`?",
        "undeclared identifier `j`; the names here are alpha, i, v",
        "did you mean `halved`?",
        "`${Type}` has no value",
        "this must be a pointer, not `long`",
        "did you mean `==`?",
        "did you mean `disjoint`?",
        "parameter 1 of `mix`, `n`, is `long` here, but `int` in its header",
        "parameter 3 of `mix`, `second`, is `float *` here, but `double *` in its header",
        "expected `;`",
        "`total` returns `float` here, but `double` in its header",
        "did you mean `computes`?",
        "the headers do not declare `nope`; did you mean `note`?",
        "`vec_twice` is a macro",
    )


def test_what_a_call_accepts_is_no_fault(lint):
    assert_faults(
        lint("""
        functions:
          - {name: total, means: "double total(unsigned long count, const double *x) { return x[count]; }"}
          - name: walk
            variants: [{T: float}, {T: double}]
            means: void walk(int order, ${T} *data) { *data = order; }
          - {name: fill_, means: "void fill_(const char *part, double *x) { shared(x); }"}
          - {name: shared, internal: true, means: "void shared(double *x) { *x = sqrt(2.0); }"}
        """)
    )


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("means: void §copy(int n, const double *src) { return; }", "has 2 parameters here, but its header declares"),
        ("means: void copy(§unsigned n, const double *s, double *d) { *d = n; }", "`unsigned int` here, but `int`"),
        ("means: void §cpy(int n, const double *src, double *dst) { return; }", "it names `cpy`"),
        ("means: void copy(§size n, const double *src, double *dst) { return; }", "did you mean `size_t`?"),
        ("means: |\n      void copy(int n) {\n        §#error TODO: write it\n      }", "is still a skeleton"),
        (f"means: {COPY}\n  - name: §copy\n    means: {COPY}", "already has a meaning for these types, on line 5"),
        ("effects: io\n  - name: §copy\n    effects: pure", "is on line 5 too"),
        (f"means: {COPY}\n    requires: [n >=§]", "is not one C expression"),
        (f"means: {COPY}\n    requires: [§i > 0]", "undeclared identifier `i`"),
    ],
    ids=lambda value: value[-25:],
)
def test_errors(lint, entry, cause):
    assert_faults(lint(f"functions:\n  - name: copy\n    {entry}\n"), cause)


def test_warnings(lint):
    result = lint("""
        prelude: static double scale = 2;
        functions:
          - §name: note
            unfinished: true
          - name: copy
            means: |
              void copy(int n, §double *src, double *dst) {
                for (int i = 0; i < n; i++)
                  §note("again");
              }
          - name: mix
            usually: [§n > 0 && n < 9]
            means: void mix(int n, double *second, §double *first) { *first = *second; }
          - {name: walk, means: "§void walk(int order, void *data) {}"}
          - {name: vec_scale, means: "§void vec_scale(vec *v, double alpha) { *v->data = scale; }"}
          - {name: total, means: "double total(size_t n, const double *x) { double sum; return §sum; }"}
        """)
    assert_faults(
        result,
        "`note` is unfinished",
        "`src` points to `const` in the header",
        "cannot model the meaning of `copy`, so its calls are left alone: it calls `note`",
        "is one comparison",
        "the other way round",
        "is empty, so its calls are dropped",
        "the static variable `scale`",
        "uninitialized",
        level="warning",
    )


def test_a_missing_header_is_the_only_fault(lint):
    head = "format: 1\nlibrary: mine\nheaders: [mine.h, §absent.h]\n"
    assert_faults(lint("functions: [{name: other, means: 'real other(void) { return 1; }'}]", head), "file not found")


def test_a_file_without_headers_says_what_was_not_checked(lint):
    head = "format: 1\n§library: mine\n"
    assert_faults(lint(f"functions:\n- name: copy\n  means: {COPY}", head), "no routine was compared", level="warning")


def test_faults_of_a_template(lint, tmp_path):
    put(tmp_path / "dsp.hpp", "namespace dsp { template <class T> struct Signal { T sum(); }; void amplify(int); }")
    result = lint(
        """
        types:
          - name: dsp::Signal
            means: template <class T> struct Signal { T *samples; long length§ };
        functions:
          - name: dsp::Signal::sum
            requires: [§signl.length > 0]
            means: template <class T> T sum(Signal<T> &signal) { return signal.samples[0]; }
          - name: §dsp::amplfy
            means: void amplify(int) {}
        """,
        "format: 1\nlibrary: dsp\nlanguage: c++\ntesting: {headers: [dsp.hpp]}\n",
    )
    assert_faults(result, "expected `;`", "did you mean `signal`?", "did you mean `dsp::amplify`?")


def test_exit_statuses(tmp_path):
    put(tmp_path / "include/mine.h", HEADER)
    put(tmp_path / "good/a.yaml", f"{HEAD}functions:\n- name: copy\n  means: {COPY}\n- {{name: mix, unfinished: true}}")
    put(tmp_path / "bad.yaml", "format: 1\nfunctions: [\n")
    assert annopt(tmp_path, "annotation", "lint", "good", "--", "-Iinclude").returncode == 0
    assert annopt(tmp_path, "annotation", "lint", "--strict", "good", "--", "-Iinclude").returncode == 1
    done = annopt(tmp_path, "annotation", "lint", "good", "bad.yaml", "absent.yaml")
    assert done.returncode == 2
    assert re.findall(r"(?m)^(\S+): error", done.stderr.decode()) == ["good/a.yaml:3:11", "bad.yaml:3:1", "absent.yaml"]
    assert "    3 | headers: [mine.h]\n      |           ^\n" in done.stderr.decode()


@pytest.mark.parametrize("path", sorted((ROOT / "annotations").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_character_of_a_shipped_meaning_is_found_in_its_file(path):
    document = yamlfile.load(path, AnnotationFile)
    for index, entry in enumerate(document.value.functions):
        places = document.places("functions", index, "means")
        found = (document.lines[line - 1][column - 1 : column] for line, column in places)
        assert all(own == other for own, other in zip(entry.means, found, strict=False) if not own.isspace())


@pytest.mark.exhaustive
def test_the_shipped_files_pass():
    result = lint_annotations()
    assert [str(fault) for fault in result.faults if "is not installed" not in fault.cause] == []
    assert result.compared > 1000


def test_a_sample_of_the_shipped_files_passes():
    result = lint_annotations(ROOT / f"annotations/{name}.yaml" for name in ("cblas-vector", "libm", "cxx-standard"))
    assert result.faults == ()
    assert result.compared > 150
