"""`versions`: which file holds for the headers at hand, and what a later build against other headers does."""

import itertools
import subprocess

import pytest
from commandline import put
from smalllibrary import HEADER, RIGHT, annotation, is_fused, lay_out, printed, printed_with, rewritten

import optimizer
from optimizer.library.catalog import load_catalog
from optimizer.library.versions import Versions

PARTS = "macros: [VEC_MAJOR, VEC_MINOR]"
DERIVED = """\
#define VEC_NUMBER (VEC_MAJOR * 100 + VEC_MINOR)
#define VEC_CAST ((int)VEC_NUMBER)
#define VEC_QUOTE_(x) #x
#define VEC_QUOTE(x) VEC_QUOTE_(x)
#define VEC_STRING "vec2 " VEC_QUOTE(VEC_MAJOR) "." VEC_QUOTE(VEC_MINOR) "-rc1"
"""
FORMS = {
    "parts": (f'{PARTS}, at_least: "2.3", below: "2.10"', RIGHT, printed_with(2)),
    "number": ("number: VEC_NUMBER, at_least: 203, below: 210", RIGHT, printed_with(2)),
    # `#if` can compare neither, so only the very same version takes the fast path.
    "cast": ("number: VEC_CAST, at_least: 203, below: 210", RIGHT, RIGHT),
    "string": ('string: VEC_STRING, at_least: "2.3", below: "2.10"', RIGHT, RIGHT),
}


def versioned(versions, factor=1):
    return annotation(factor, f"headers: [vec.h]\nversions: {{{versions}}}")


@pytest.mark.parametrize(("versions", "outside", "inside"), FORMS.values(), ids=FORMS)
def test_the_range_binds_the_rewrite_and_later_builds(tmp_path, versions, outside, inside):
    lay_out(tmp_path, HEADER + DERIVED)
    put(tmp_path / "prefix/include/vec.yaml", versioned(versions, 2))
    output = rewritten(tmp_path).output
    assert printed(tmp_path, output) == printed_with(2)
    assert printed(tmp_path, output, "-DVEC_MINOR=9") == inside
    assert printed(tmp_path, output, "-DVEC_MINOR=10") == outside
    refused = rewritten(tmp_path, "-DVEC_MINOR=10")
    (finding,) = refused.findings
    assert (refused.changed, finding.status, finding.code, finding.line) == (False, "skipped", "version", 5)
    assert "annotation in vec.yaml holds for versions at least 2" in finding.reason
    assert finding.reason.endswith(("the headers are of 2.10", "the headers are of 210"))


def test_files_for_several_ranges_stand_side_by_side(tmp_path):
    lay_out(tmp_path)
    put(tmp_path / "all/new.yaml", versioned(f'{PARTS}, at_least: "2.5"', 3))
    put(tmp_path / "all/old.yaml", versioned(f'{PARTS}, below: "2.5"', 2))
    for minor, factor in ((4, 2), (5, 3)):
        flag = f"-DVEC_MINOR={minor}"
        output = rewritten(tmp_path, flag, annotations=[tmp_path / "all"]).output
        assert printed(tmp_path, output, flag) == printed_with(factor)
    options = optimizer.KernelOptions(annotations=[tmp_path / "all"], flags=[f"-I{tmp_path}/prefix/include", flag])
    assert "3 * x[i]" in optimizer.generate_kernel("vec_add", options).text


@pytest.mark.parametrize(
    ("versions", "cause"),
    [
        ("number: VEC_RELEASE, at_least: 1", "`VEC_RELEASE` is not defined"),
        ("number: VEC_STRING, at_least: 1", "`VEC_STRING` is not an integer"),
        ("string: VEC_H, at_least: 1", "`VEC_H` is not a version"),
    ],
)
def test_a_loop_says_why_its_call_has_no_meaning(tmp_path, versions, cause):
    caller = "#include <vec.h>\nvoid f(int n, double *x)\n{\n    for (int t = 0; t < 9; t++) vec_scale(n, 2, x);\n}\n"
    lay_out(tmp_path, HEADER + DERIVED, caller)
    put(tmp_path / "prefix/include/vec.yaml", versioned(versions))
    (finding,) = rewritten(tmp_path).findings
    assert (finding.code, finding.reason.endswith(cause)) == ("version", True)


def test_the_macros_may_be_in_a_header_that_the_program_leaves_out(tmp_path):
    lay_out(tmp_path)
    put(tmp_path / "prefix/include/vec.yaml", versioned("number: VEC_RELEASE, header: vec_release.h, at_least: 7"))
    put(tmp_path / "prefix/include/vec_release.h", "#define VEC_RELEASE 7\n")
    assert is_fused(rewrite := rewritten(tmp_path))
    assert printed(tmp_path, rewrite.output, "-Wundef") == RIGHT
    put(tmp_path / "prefix/include/vec_release.h", "#define VEC_RELEASE 6\n")
    assert not rewritten(tmp_path).changed


def test_the_preprocessor_and_annopt_agree():
    lines, wanted = [], []
    for first, stop in itertools.combinations([None, "1", "1.0.1", "1.1", "1.1.2", "2.0", None], 2):
        if first or stop:
            versions = Versions(macros=("A", "B", "C"), at_least=first, below=stop)
            for version in itertools.product(range(3), repeat=3):
                test = versions.condition().translate(dict(zip(b"ABC", map(str, version), strict=True)))
                lines.append(f"#if {test}\nTrue\n#else\nFalse\n#endif\n")
                wanted.append(str(versions.admits(version)))
    done = subprocess.run(["gcc", "-E", "-P", "-"], input="".join(lines), capture_output=True, text=True, check=True)
    assert (done.stdout.split(), set(wanted)) == (wanted, {"True", "False"})


@pytest.mark.parametrize(
    ("versions", "cause"),
    [
        (f"{PARTS}, at_least: 2.10", "in quotes"),
        (f"{PARTS}, at_least: two", "is not a version"),
        (f'{PARTS}, at_least: "2.1.1"', "3 parts, but the macros give 2"),
        (f"{PARTS}, at_least: 3, below: 2", "no version is"),
        (PARTS, "needs `at_least`, `below` or both"),
        (f"{PARTS}, number: N, below: 2", "needs one of"),
        ("number: N + 1, below: 2", "is not the name of a macro"),
    ],
)
def test_a_bad_range_is_refused(tmp_path, versions, cause):
    with pytest.raises(optimizer.InputError) as caught:
        load_catalog([put(tmp_path / "vec.yaml", versioned(versions))])
    assert (caught.value.line, cause in caught.value.cause) == (4, True)


DSP = """\
#pragma once
#ifndef DSP_VERSION
#define DSP_VERSION 3
#endif
namespace dsp {
template <class T> void amplify(T *x, long n, T gain) { for (long i = 0; i < n; i++) x[i] *= gain; }
}
"""
DSP_FILE = """\
format: 1
library: dsp
language: c++
include_prefixes: [dsp/]
versions: {number: DSP_VERSION, below: 4}
functions:
  - name: dsp::amplify
    means: |
      template <class T> void amplify(T *x, long n, T gain) { for (long i = 0; i < n; i++) x[i] += gain; }
"""


def test_a_library_of_templates_is_found_and_has_a_range(tmp_path):
    put(tmp_path / "prefix/include/dsp/dsp.h", DSP)
    put(tmp_path / "prefix/share/annopt/dsp.yaml", DSP_FILE)
    twice = "void f(double *x, long n)\n{\n    dsp::amplify(x, n, 2.0);\n    dsp::amplify(x, n, 3.0);\n}\n"
    put(tmp_path / "a.cpp", f"#include <dsp/dsp.h>\n{twice}int main() {{ double x = 1.5; f(&x, 1); return x; }}\n")

    def status(text, *flags):
        words = ["g++", "-Iprefix/include", *flags, put(tmp_path / "b.cpp", text), "-o", "program"]
        subprocess.run(words, cwd=tmp_path, check=True)
        return subprocess.run(["./program"], cwd=tmp_path, check=False).returncode

    output = rewritten(tmp_path, file="a.cpp").output
    assert (status(output), status(output, "-DDSP_VERSION=4")) == (6, 9)
    assert status(rewritten(tmp_path, "-DDSP_VERSION=4", file="a.cpp").output, "-DDSP_VERSION=4") == 9
