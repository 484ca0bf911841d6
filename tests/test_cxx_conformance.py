"""`annopt annotation test` on C++ files: the shipped ones, a user's, and mutants of both."""

import re
from functools import partial

import pytest
from commandline import ROOT, annopt, put

from optimizer.conformance import cxx, cxx_calls, cxx_rewrite
from optimizer.conformance.cxx_uses import uses_of
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.isolation import run_isolated
from optimizer.library.catalog import load_catalog

STANDARD, EIGEN = (ROOT / f"annotations/{name}.yaml" for name in ("cxx-standard", "eigen"))


def loaded(path):
    catalog = load_catalog([path])
    return catalog.template_libraries[-1], catalog


def verdicts(path, *flags, **options):
    return cxx.check_cxx(*loaded(path), [*map(str, flags)], **options)


def edited(text, changes):
    for old, new in changes:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def keep_uses(monkeypatch, wanted):
    monkeypatch.setattr(cxx, "uses_of", lambda *file: list(filter(wanted, uses_of(*file))))


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("path", "excused"),
    [
        (
            STANDARD,
            {"std::swap", "std::vector::swap", "std::vector::pop_back"}
            | {f"std::shared_ptr::{n}" for n in ("get", "operator->", "operator*")},
        ),
        (EIGEN, {"Eigen::*::swap"}),
    ],
    ids=["standard", "eigen"],
)
def test_every_shipped_meaning_passes(path, excused):
    found = verdicts(path)
    assert [each for each in found if each.failed or each.is_blocked] == []
    assert {each.name for each in found if each.status != "passed"} == excused
    assert min(each.calls for each in found if each.status == "passed") >= 20


# Each is the text that a mutant replaces, its own, and the start of a use that must show it and has no other mutant.
STANDARD_MUTANTS = [
    ("return p - n;", "return p + n;", "r[0] = *std::next(x);"),
    ("for (N i = 0; i < n; i++) *out++", "for (N i = 0; i <= n; i++) *out++", "r[0] = std::fill_n"),
    ("++first, ++x) *first = x;", "++first, ++x) *first += x;", "std::iota"),
    ("if (first[i] ${beats} best)", "if (first[i] ${beats}= best)", "r[0] = std::max_element"),
    ("return v.data[v.size - 1];", "return v.data[v.size - 2];", "r[0] = v[i];"),
    ("i < v.size; i++) v.data[i] = first[i]", "i <= v.size; i++) v.data[i] = first[i]", "std::vector<double> made(y,"),
    ("    requires: [i < v.size]\n", "    # No clause.\n", "r[0] = v.at(k);"),
]
EIGEN_MUTANTS = [
    ("{ return -a; }", "{ return a; }", "x = -y;"),
    ("start: length(view) - n", "start: length(view) - n - 1", "x.head(k % 4)"),
    ('{name: "*::fill", op: Set}', '{name: "*::fill", op: Plus}', "x.fill(a);"),
]
MORE_EIGEN_MUTANTS = [
    ("k < a.starts[i + 1]", "k < a.starts[i + 1] - 1", "y = (S * a) * x;"),
    ("for (long k = 0; k < left.cols; k++)", "for (long k = 1; k < left.cols; k++)", "D = A * C;"),
    ("sum += left.at(i, j) * right.at(j, 0)", "sum = left.at(i, j) * right.at(j, 0)", "y.noalias() = A * x;"),
    ("T a) { return a * (a * a); }", "T a) { return -a * (a * a); }", "u = v.cube();"),
    ("if (squares > 0) write", "if (squares >= 0) write", "x.normalize();"),
    ("        ANNOPT_REQUIRES(all.rows > 0 && all.cols > 0);\n", "\n", "r[0] = A.mean();"),
    ("ANNOPT_REQUIRES(step == 1);", "", "A = a * R.cwiseAbs();"),
    ("{x, e.rows, e.cols}", "{x + 1, e.rows, e.cols}", "u = a + v;"),
]


@pytest.mark.parametrize(
    ("path", "mutants", "sound"),
    [
        (STANDARD, STANDARD_MUTANTS, "r[0] = std::inner_product(x, x + n, y, a);"),
        (EIGEN, EIGEN_MUTANTS, "x += y;"),
        pytest.param(EIGEN, MORE_EIGEN_MUTANTS[:-1], "x += y;", marks=pytest.mark.exhaustive),
        pytest.param(EIGEN, MORE_EIGEN_MUTANTS[-1:], "x += y;", marks=pytest.mark.exhaustive),
    ],
    ids=["standard", "eigen", "more-eigen", "eigen-constants"],
)
def test_a_sample_passes_but_for_its_mutants(tmp_path, monkeypatch, path, mutants, sound):
    text = edited(path.read_text(), [mutant[:2] for mutant in mutants])
    starts = [start for _, _, start in mutants]
    keep_uses(monkeypatch, lambda use: use.text.startswith((*starts, sound)))
    found = verdicts(put(tmp_path / path.name, text))
    assert {each.line for each in found if each.failed} == {line_of(text, f"- {start}") for start in starts}
    assert not [each for each in found if each.is_blocked and each.name.startswith("the use")]
    assert any(each.status == "passed" for each in found)


OPERATORS = [
    (r" \+ ", " - "),
    (r"(?<!last) - ", " + "),
    (r" \+= ", " -= "),
    (r" \+= ", " = "),
    (r"(?<=\*first) = |(?<=\*out) = |(?<=\*out\+\+) = |(?<=\*other) = |(?<=\[i\]) = ", " += "),
    (r"(?<=; i) < ", " <= "),
    (r"(?<=; i) < ", " + 1 < "),
    (r"(?<=; first) != ", " + 1 < "),
]


@pytest.mark.exhaustive
def test_every_mutant_of_the_standard_entries_is_caught(tmp_path, monkeypatch):
    """Mutants that share no use are tried in one program."""
    text, (library, catalog) = STANDARD.read_text(), loaded(STANDARD)
    uses = [use for use in uses_of(library, catalog) if not use.routine]
    command = CompileCommand(tmp_path / "uses.cpp", tmp_path, "c++", ("-std=c++17",))
    ((_, reached),) = run_isolated([partial(cxx_rewrite.survey, library, catalog, uses, command)], 1, 600)
    first, last = text.index("\nfunctions:"), text.index("\ntesting:")
    batches = []
    for pattern, new in OPERATORS:
        for found in re.compile(pattern).finditer(text, first, last):
            line = text.count("\n", 0, found.start()) + 1
            own = {
                use.line
                for use, subjects in zip(uses, reached, strict=True)
                if any(0 <= line - each.line <= each.means.rstrip().count("\n") for each in subjects)
            }
            if own:  # Else it is YAML's own dash, or in a clause.
                batch = next((each for each in batches if all(own.isdisjoint(other) for *_, other in each)), [])
                batches += [] if batch else [batch]
                batch.append((found.span(), new, line, own))
    assert sum(map(len, batches)) > 50
    missed = []
    for batch in batches:
        mutated = text
        for (start, end), new, *_ in sorted(batch, key=lambda mutant: mutant[0], reverse=True):
            mutated = mutated[:start] + new + mutated[end:]
        lines = set().union(*(own for *_, own in batch))
        keep_uses(monkeypatch, lambda use, lines=lines: use.line in lines)
        failed = {each.line for each in verdicts(put(tmp_path / STANDARD.name, mutated)) if each.failed}
        missed += [f"{line}: {mutated.splitlines()[line - 1].strip()}" for _, _, line, own in batch if not own & failed]
    assert not missed, "\n".join(missed)


DSP_HEADER = """\
namespace dsp {
template <class T> class Signal {
 public:
  Signal(T *first, long length) : first_(first), length_(length) {}
  T *samples() const { return first_; }
  long length() const { return length_; }
 private:
  T *first_;
  long length_;
};
template <class T> T energy(const Signal<T> &s) {
  T sum = 0;
  for (long i = s.length(); i--;) sum += s.samples()[i] * s.samples()[i];
  return sum;
}
template <class T> void amplify(Signal<T> &s, T gain) { for (long i = s.length(); i--;) s.samples()[i] *= gain; }
}
"""
PAGE = (ROOT / "docs/cxx.md").read_text()
MEANINGS, EXERCISES = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def dsp(tmp_path):
    put(tmp_path / "dsp.hpp", DSP_HEADER)
    return lambda *changes: put(tmp_path / "dsp.yaml", edited(MEANINGS + EXERCISES, changes))


def test_the_documented_exercises_pass(dsp):
    done = annopt(dsp().parent, "annotation", "test", "dsp.yaml")
    assert done.returncode == 0, done.stderr
    assert done.stdout.decode().endswith("dsp.yaml: 3 passed, 0 failed, 0 not tested\n")


def test_a_mismatch_reads_as_documented(dsp):
    done = annopt(dsp(("*= gain", "+= gain")).parent, "annotation", "test", "dsp.yaml", "--routine", "dsp::amplify")
    assert done.returncode == 1, done.stderr
    assert re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)[-1] in done.stdout.decode()
    assert "dsp::energy" not in done.stdout.decode()


def test_what_did_not_run_is_never_passed(dsp):
    found = verdicts(
        dsp(
            ("- dsp::amplify(s, gain);", "- dsp::amplify(s, gain); __builtin_trap();\n        - dsp::energy(s);"),
            ("    summation: open", "    requires: [s.length > 99]"),
            ("functions:\n", "functions:\n  - {name: dsp::idle, means: 'template <class T> void idle(T x) {}'}\n"),
            ("[{T: double}, {T: float}]", "[{T: double}]"),
        )
    )
    assert all(each.is_blocked and each.status == "untested" for each in found)
    causes = {each.name: each.cause for each in found}
    assert "__builtin_trap" in causes["dsp::amplify"]
    assert causes["dsp::energy"] == "no call that was made up meets its conditions"
    assert causes["dsp::idle"] == "no use under `testing.exercises` reaches it"


def test_a_use_without_a_result_proves_nothing(dsp):
    found = verdicts(dsp(("result[0] = dsp::energy(s);", "dsp::energy(s);")), names=["dsp::energy"])
    assert {(each.status, each.cause) for each in found} == {("untested", "it changes nothing that can be compared")}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("dsp::amplify(s, gain);", "dsp::amplify(s, gian);", "undeclared identifier 'gian'"),
        ("(samples, n);", "(samples);", "no matching constructor"),
        ("[dsp.hpp]", "[dps.hpp]", "dps.hpp"),
        ("Signal<${T}> s", "Signal<${U}> s", r"`\$\{U\}` has no value"),
        ("long n, ${T} gain", "char **words, long n, ${T} gain", "`words` must be a number or a pointer"),
        ("T sum = 0;", "T sum = nought;", "nought"),
        ("    summation: open", "    testing: {only: [s.length > 0]}", "`only` does not apply to `dsp::energy`"),
    ],
)
def test_a_slip_has_its_line(dsp, old, new, cause):
    path = dsp((old, new))
    with pytest.raises(InputError, match=cause) as caught:
        verdicts(path)
    assert (caught.value.path, caught.value.line) == (path, line_of(path.read_text(), new))


PLAIN = """\
format: 1
library: plain
language: c++
functions:
  - name: num::${name}
    variants: [{name: add}, {name: add_unshared}, {name: add_one_more}, {name: add_crashing}, {name: add_hanging},
               {name: add_throwing}]
    requires: [n >= 0, "same_or_disjoint(x, y)"]
    means: |
      void add(int n, const double *x, double *y) {
        for (int i = 0; i < n; i++) y[i] += x[i];
      }
  - name: num::tiny
    means: float tiny(float x) { return x * 1e-20f; }
  - name: num::deep::count
    requires: [mode == 101]
    means: |
      size_t count(int mode, size_t n, const int *values, bool negative, long &sum) {
        size_t found = 0;
        for (size_t i = 0; i < n; i++) if ((values[i] < 0) == negative) { found++; sum += values[i]; }
        return found;
      }
  - name: num::half
    testing: {only: [n >= 0]}
    means: int half(int n) { return n / 2; }
prelude: using size_t = decltype(sizeof 0);
"""
PLAIN_SOURCE = """\
#include <cstdio>
#include <cstdlib>
#include <unistd.h>
namespace num {
void add(int n, const double *x, double *y) { if (n < 0) abort(); while (n--) y[n] += x[n]; }
void add_unshared(int n, const double *x, double *y) { while (n--) { double v = y[n]; y[n] = 0; y[n] += x[n] + v; } }
void add_one_more(int n, const double *x, double *y) { add(n + (n > 8), x, y); }
void add_crashing(int n, const double *x, double *y) { if (n == 3) fputs("too odd\\n", stderr), abort(); add(n, x, y); }
void add_hanging(int n, const double *x, double *y) { if (n == 2) pause(); add(n, x, y); }
void add_throwing(int n, const double *x, double *y) { if (n == 0) throw 0; add(n, x, y); }
float tiny(float x) { return x * 2e-20f; }
int half(int n) { return n >> 1; }
namespace deep {
size_t count(int mode, size_t n, const int *values, bool negative, long &sum) {
  if (mode != 101) abort();
  size_t found = 0;
  while (n--) if (negative ? values[n] < 0 : values[n] >= 0) found++, sum += values[n];
  return found;
}
}
}
"""


def test_plain_functions_need_no_exercise(tmp_path, monkeypatch):
    monkeypatch.setattr(cxx_calls, "SECONDS", 2)
    path = put(tmp_path / 'a "b"/plain.yaml', PLAIN)
    found = {each.name.rpartition(":")[2]: each for each in verdicts(path, put(tmp_path / "num.cpp", PLAIN_SOURCE))}
    assert {name: each.status for name, each in found.items()} == {
        **dict.fromkeys(("add", "count", "half"), "passed"),
        **dict.fromkeys(("add_unshared", "add_one_more", "add_throwing", "tiny"), "mismatch"),
        "add_crashing": "crash",
        "add_hanging": "hang",
    }
    assert found["add_unshared"].call.startswith("num::add_unshared(n, y, y);\nn = 1\n")
    assert found["add_one_more"].cause.startswith("y[9] is ")
    assert re.fullmatch("the library dies of .*: too odd", found["add_crashing"].cause)
    assert "n = 3\n" in found["add_crashing"].call
    with pytest.raises(InputError, match="nothing defines `num::half"):
        verdicts(path, names=["num::half"])
