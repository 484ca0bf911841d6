"""C++ as scientists write it. The kernels are in `cxx/`, each under a comment that says what must become of it."""

import re
from itertools import product

import pytest
from commandline import ROOT, put
from sidebyside import Pair, findings

from optimizer.errors import InputError
from optimizer.harness.programs import execute
from optimizer.library.catalog import load_catalog

FLAGS = {"standard": (), "eigen": ("-I/usr/include/eigen3",)}
SANITIZED = ("g++", "-fopenmp", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
BUILDS = {
    "modelled": (False, SANITIZED),
    "planned": (True, ("g++", "-O1", "-fopenmp")),
    "clang": (True, ("clang-19", "--driver-mode=g++", "-std=c++14", "-Wno-unneeded-internal-declaration")),
}


def expectations(file):
    text = (ROOT / f"tests/cxx/{file}.cpp").read_text()
    return {name: what for what, name in re.findall(r"// ((?:whole|runs|refused).*)\n *\w+ (\w+)\(", text)}


def programs():
    for file, build in [*product(FLAGS, ("modelled", "planned")), ("standard", "clang")]:
        marks = () if (file, build) == ("standard", "modelled") else pytest.mark.exhaustive
        yield pytest.param(file, build, marks=marks)


def check(pair, name, what):
    """`whole` is one region, and after a comma comes a step that the recipes must take. `runs` takes some fast path."""
    pair.check_same(name)
    kind, _, step = what.partition(", ")
    if what.startswith("refused: "):
        pair.check_refused(name, what.removeprefix("refused: "))
    elif pair.planned:
        steps = {each.split()[0] for finding in pair.of(name) for each in finding.steps}
        assert not step or step in steps, f"{name}: {pair.of(name)}"
    elif kind == "whole":
        pair.check_whole(name)
    else:
        assert pair.fast[name], name


@pytest.mark.parametrize(("file", "build"), list(programs()))
def test_kernels(tmp_path, file, build):
    runs = "".join(f'  run("{name}", {name});\n' for name in expectations(file))
    text = f"{(ROOT / f'tests/cxx/{file}.cpp').read_text()}\nint main() {{\n{runs}}}\n"
    planned, command = BUILDS[build]
    pair = Pair.run(put(tmp_path / "a.cpp", text), *FLAGS[file], build=command, planned=planned)
    failures = []
    for name, what in expectations(file).items():
        try:
            check(pair, name, what)
        except AssertionError as failure:
            failures.append(str(failure))
    assert not failures, "\n".join(failures)


def documented():
    """The example of a library's annotation on the page about C++."""
    return re.search(r"```yaml\n(.*?)```", (ROOT / "docs/cxx.md").read_text(), re.DOTALL)[1]


SIGNALS = """
#include <cstdio>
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
template <class T> T energy(const Signal<T> &s);
template <class T> void amplify(Signal<T> &s, T gain);
}
double louder(dsp::Signal<double> &s) {
  amplify(s, 3.0);
  return energy(s);
}
template <class T> T dsp::energy(const Signal<T> &s) {
  T sum = 0;
  for (T *p = s.samples(); p != s.samples() + s.length(); p++) sum += *p * *p;
  return sum;
}
template <class T> void dsp::amplify(Signal<T> &s, T gain) { for (long i = s.length(); i--;) s.samples()[i] *= gain; }
int main() {
  double samples[] = {1, 2, 3};
  dsp::Signal<double> s(samples, 3);
  std::printf("== louder\\n");
  std::printf("%g\\n", louder(s));
}
"""


def test_a_users_library_needs_only_yaml(tmp_path):
    notes = put(tmp_path / "dsp.yaml", documented())
    pair = Pair.run(put(tmp_path / "a.cpp", SIGNALS), build=("g++",), planned=True, annotations=[notes])
    pair.check_whole("louder")
    assert pair.after["louder"] == [126]
    assert "privatize" in pair.of("louder")[0].reason  # Only the annotation opens the order of the sum.


def test_a_fault_in_a_template_has_its_line(tmp_path):
    text = documented().replace("T sum = 0;", "T sum = nought;")
    line = text[: text.index("nought")].count("\n") + 1
    with pytest.raises(AssertionError, match=rf"dsp\.yaml:{line}: error: .*nought"):
        findings(put(tmp_path / "a.cpp", SIGNALS), annotations=[put(tmp_path / "dsp.yaml", text)])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("language: c++\n", "", "`types` needs `language: c\\+\\+`"),
        ("library: dsp", "library: dsp\nheaders: [dsp.h]", "`headers` needs `language: c`"),
        ("count: length", "count: size", "`count` must be one of the `members`"),
        ("name: dsp::energy", "name: dsp::energy<T>", "not the name of a function"),
    ],
)
def test_slips_in_a_file_are_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        load_catalog([put(tmp_path / "dsp.yaml", documented().replace(old, new))])


def test_a_programs_own_swap_is_not_the_librarys(tmp_path):
    text = """#include <utility>
    struct Grid { double *cells; };
    void count();
    namespace std { template <> void swap(Grid &, Grid &) noexcept { count(); } }
    void f(Grid &u, Grid &v, int n) { for (int t = 0; t < n; t++) std::swap(u, v); }
    """
    (finding,) = findings(put(tmp_path / "a.cpp", text), planned=True).findings
    assert "it calls `count`" in finding.reason


def test_before_cxx14_private_members_stay_out_of_reach(tmp_path):
    text = """class Row { double *p_; public: double &at(int i) { return p_[i]; } };
    void f(Row &row, int n) { for (int i = 0; i < n; i++) row.at(i) += 1; }
    """
    path = put(tmp_path / "a.cpp", text)
    output = findings(path).output
    assert b"&::Row::p_" in output
    execute(["g++", "-std=c++11", "-Wall", "-Werror", "-fsyntax-only", put(path, output)])
