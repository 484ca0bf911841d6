"""Loading annotation files: what a routine holds, whose entry wins, and how slips are reported."""

import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest

from optimizer.errors import InputError
from optimizer.library.catalog import Clause, check_routine, load_catalog

HEAD = "format: 1\nlibrary: mine\n"
FILL = "void fill(int n, double *x, const double *y) { for (int i = 0; i < n; i++) x[i] = y[i]; }"


@pytest.fixture
def load(tmp_path):
    """The text starts on line 3 of the file."""

    def write_and_load(text):
        path = tmp_path / "mine.yaml"
        path.write_text(HEAD + dedent(text).lstrip("\n"))
        return load_catalog([path])

    return write_and_load


def entry(means=FILL, clause="n >= 0", key="requires", top="link: []"):
    """The clause is on line 7, and the meaning starts on line 9."""
    body = indent(means, " " * 6)
    return f'{top}\nfunctions:\n  - name: fill\n    {key}:\n      - "{clause}"\n    means: |\n{body}\n'


def test_shipped_routines_pass_the_checks_of_a_users_file():
    catalog = load_catalog([])
    for name, overloads in catalog.items():
        for routine in overloads:
            check_routine(routine, catalog)
            assert routine.name == name
            assert routine.library.shipped
            assert bool(routine.means) != bool(routine.effects)


def test_every_real_blas_routine_has_both_interfaces_and_types():
    level_1 = ["swap", "scal", "copy", "axpy", "axpby", "dot", "nrm2", "asum", "rot", "rotm", "rotg"]
    products = ["gemv", "gbmv", "symv", "sbmv", "spmv", "trmv", "tbmv", "tpmv", "trsv", "tbsv", "tpsv", "gemm"]
    updates = ["ger", "syr", "spr", "syr2", "spr2"]
    stems = [p + stem for p in "sd" for stem in level_1 + products + updates] + ["isamax", "idamax", "dsdot", "sdsdot"]
    assert {name for stem in stems for name in (f"cblas_{stem}", f"{stem}_")} - set(load_catalog([])) == set()


def test_shipped_files_load_without_pycparser():
    code = "import sys, optimizer.library.catalog as c; c.load_catalog([]); print('pycparser' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"


def test_a_routine_holds_its_entry_and_lines(load):
    (routine,) = load("""
        headers: [mine.h]
        prelude: |
          #define LEAST 4
        summation: open
        functions:
          - name: total
            threaded: true
            requires:
              - n >= LEAST
              - "*step != 0"
            usually: [n > 8]
            means: |
              real total(int n, const int *step) { return n * *step; }
        """)["total"]
    assert routine.means == "real total(int n, const int *step) { return n * *step; }\n"
    assert routine.requires == (Clause("n >= LEAST", 11, is_rule=True), Clause("*step != 0", 12, is_rule=True))
    assert routine.usually == (Clause("n > 8", 13),)
    assert (routine.line, routine.open_sums, routine.threaded, routine.effects) == (15, True, True, "")
    library = routine.library
    assert (library.name, library.headers, library.prelude_line, library.shipped) == ("mine", ("mine.h",), 5, False)


def test_families_multiply_with_variants(load):
    catalog = load("""
        families: [{T: double, p: d}, {T: float, p: s}]
        functions:
          - name: ${p}${verb}
            variants: [{verb: half, value: x / 2, fits: ""}, {verb: bytes, value: "x * sizeof(${T})", fits: x > 0}]
            requires: ["${fits}"]
            means: ${T} ${p}${verb}(${T} x) { return ${value}; }
          - {name: same, means: "${T} same(${T} x) { return x; }"}
          - {names: [tick, tock], effects: clock}
        """)
    assert catalog["sbytes"][0].means == "float sbytes(float x) { return x * sizeof(float); }"
    assert [[clause.text for clause in catalog[name][0].requires] for name in ("dhalf", "dbytes")] == [[], ["x > 0"]]
    assert [routine.means.split()[0] for routine in catalog["same"]] == ["double", "float"]
    assert [(routine.effects, routine.line) for routine in catalog["tock"]] == [("clock", 10)]


def test_later_files_replace_every_overload_of_a_name(tmp_path):
    (tmp_path / "a.yaml").write_text(HEAD + "functions: [{names: [memcpy, note], effects: io}]")
    (tmp_path / "b.yml").write_text(HEAD + "functions: [{name: note, effects: clock}]")
    (tmp_path / "README").write_text("[")
    catalog = load_catalog([tmp_path])
    assert [routine.effects for name in ("memcpy", "note") for routine in catalog[name]] == ["io", "clock"]
    assert len(catalog["memset"]) > 1
    assert catalog.get("absent") is None


def test_a_folder_without_annotations_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"holds no \.yaml"):
        load_catalog([tmp_path])


@pytest.mark.parametrize(
    "text",
    [
        entry(clause="same_or_disjoint(x, y + 1)"),
        entry(clause="abs(n) < 9 && (unsigned long)n % sizeof(double) == 0"),
        entry(clause="n != ';' /* a comment; */"),
        entry(clause="FITS(n) && n > LEAST", top='prelude: "#define FITS(n) ((n) < 9)\\n#define LEAST 1"'),
        entry(clause="(size_t)n < LIMIT && valid((const cell *)x)", top="headers: [mine.h]"),
        entry("void fill(int n, real *x) { /* { */ *x = n; // }\n}", top='prelude: "#define real double"'),
        entry("void fill(int n, cell *x) { x->value = n; }", "x->value > n", top='prelude: "typedef struct c cell;"'),
        entry("void fill(int n, double *__restrict x) { *x = n; }"),
        entry("void fill(int n, double *x) { EACH(i) { x[i] = 0; } }", top='prelude: "#define EACH(i) for (;;)"'),
        entry("void fill(int n, std::vector<double> &x) { x[0] = n; }", top="headers: [vector]"),
    ],
)
def test_accepted(load, text):
    assert len(load(text)["fill"][0].requires) == 1


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (entry(key="require"), 6, "did you mean `requires`?"),
        (entry(clause="n >="), 7, "is not one C expression"),
        (entry(clause="n > 0; n < 9"), 7, "is not one C expression"),
        (entry(clause="n) || (n"), 7, "is not one C expression"),
        (entry(clause="n > 0, n < 9"), 7, "more than one expression"),
        (entry(clause="n = 0"), 7, "did you mean `==`?"),
        (entry(clause="n++ > 0", top="headers: [mine.h]"), 7, "has a side effect"),
        (entry(clause="rand() > 0"), 7, "calls `rand`, which is not known to be pure"),
        (entry(clause="disjiont(x, y)"), 7, "did you mean `disjoint`?"),
        (entry(clause="nn > 0"), 7, "names `nn`, which is no parameter or prelude macro; did you mean `n`?"),
        (entry(clause="disjoint(x)"), 7, "must compare two pointers"),
        (entry(clause="n == 0 || disjoint(x, y)"), 7, "must be a whole clause"),
        (entry(clause="disjoint(x, y)", key="usually"), 7, "must be a whole clause of `requires`"),
        (entry(clause="(" * 3000 + "n" + ")" * 3000), 7, "nests too deeply"),
        (entry("void other(int n) {}"), 9, "must define the function `fill`"),
        (entry("void fill(int n);"), 9, "must define the function `fill`"),
        (entry("void fill(int n) {}\nvoid more(void) {}"), 10, "text follows the body"),
        (entry("void fill(int n) {\n  if (n) {\n}"), 11, "lacks a closing `}`"),
        (entry("void fill(int n) {\n  int a = n\n  int b;\n}"), 11, "is not valid C"),
        (entry("void fill(int n) {\n  n = 1;\n  n = * ;\n}"), 11, "is not valid C"),
        (entry("void fill(int n) {\n  ${T} a;\n}"), 10, "`${T}` has no value"),
        (entry("void fill(int n) {\n  int a$;\n}"), 10, "write `$$`"),
        ("functions:\n  - name: fill\n", 4, "either `means` or `effects`"),
        ("functions:\n  - effects: io\n", 4, "either `name` or `names`"),
        ("functions:\n  - {name: a, effects: io, requires: [n]}\n", 4, "`requires` needs `means`"),
        ("functions:\n  - {name: a, effects: io, cost: 1}\n", 4, "`cost` needs `effects: pure`"),
        ("functions:\n  - {name: a b, effects: io}\n", 4, "not the name of a function"),
        ("functions:\n  - {name: a, effects: io}\n  - {name: a, effects: pure}\n", 5, "is on line 4 too"),
        ("functions:\n  - {name: a, means: 'int a() {}', requires: [disjoint(x, y)]}\n", 4, "needs quotes"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_refused(load, text, line, cause):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert cause in refusal.value.cause
    assert (refusal.value.path.name, refusal.value.line) == ("mine.yaml", line)


def test_the_examples_in_the_docs_load(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "annotations.md").read_text()
    for index, example in enumerate(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)):
        (tmp_path / f"{index}.yaml").write_text(example)
    added = set(load_catalog([tmp_path])) - set(load_catalog([]))
    assert added == {"signal_mix", "signal_log", "dadd", "dsub", "sadd", "ssub"}
