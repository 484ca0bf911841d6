"""Misuse is reported where it is certain, and nowhere else."""

import re
from pathlib import Path

import pytest
from commandline import ROOT, put

import optimizer

CALLS = ROOT / "tests/misuse/calls.c"
EXPECTED = re.compile(r"// (overlapping-arguments|invalid-argument|unused-result): (.*)")


def faults(path: Path, *flags: str, **options):
    review = optimizer.check([path], flags=flags, options=optimizer.Options(**options))
    assert not review.errors, review.errors
    return {each.line: each for each in review.diagnostics if each.finding is None}


def check_as_marked(path: Path, *flags: str, **options):
    found = faults(path, *flags, **options)
    lines = dict(enumerate(path.read_text().splitlines(), 1))
    expected = {at: match.groups() for at, line in lines.items() if (match := EXPECTED.search(line))}
    assert expected
    assert {lines[at]: each.rule.name for at, each in found.items()} == {lines[at]: e[0] for at, e in expected.items()}
    for at, (_, text) in expected.items():
        assert text in found[at].message


@pytest.mark.parametrize("flags", [("-DNDEBUG",), pytest.param(("-x", "c++"), marks=pytest.mark.exhaustive)])
def test_blas_and_libc(tmp_path, flags):
    text = CALLS.read_text()
    if "c++" in flags:
        text = text.replace("= malloc", "= (double *)malloc").replace("void dgemv_", 'extern "C" void dgemv_')
    check_as_marked(put(tmp_path / "calls.c", text), *flags)


def test_gsl(tmp_path):
    text = """\
#include <gsl/gsl_blas.h>
void same(gsl_matrix *a, gsl_vector *x) { gsl_blas_dgemv(CblasNoTrans, 1, a, x, 0, x); } // overlapping-arguments: `x`
void flip(gsl_matrix *a) { gsl_matrix_transpose_memcpy(a, a); } // overlapping-arguments: `dst->data` and `src->data`
double past(gsl_vector *v) { return gsl_vector_get(v, v->size); } // invalid-argument: `i < v->size`
double last(gsl_vector *v) { return gsl_vector_get(v, v->size - 1); }
void twice(gsl_vector *x) { gsl_vector_add(x, x); }
void dot(gsl_vector *x) { double d; gsl_blas_ddot(x, x, &d); } // unused-result: writes to `d`
double used(gsl_vector *x) { double d; gsl_blas_ddot(x, x, &d); return d; }
void lost(gsl_matrix *a, gsl_vector *x)
{
    gsl_vector *y = gsl_vector_alloc(a->size1);
    gsl_blas_dgemv(CblasNoTrans, 1, a, x, 0, y); // unused-result: writes to `y`
    gsl_vector_free(y);
}
double through_its_data(gsl_matrix *a, gsl_vector *x)
{
    gsl_vector *y = gsl_vector_alloc(a->size1);
    double *data = y->data;
    gsl_blas_dgemv(CblasNoTrans, 1, a, x, 0, y);
    return data[0];
}
void onto_other_data(gsl_matrix *a, gsl_vector *x, double *out)
{
    gsl_vector *y = gsl_vector_alloc(a->size1);
    y->data = out;
    gsl_blas_dgemv(CblasNoTrans, 1, a, x, 0, y);
}
"""
    check_as_marked(put(tmp_path / "a.c", text))


def test_a_users_annotation(tmp_path):
    annotation = """\
format: 1
library: signal
functions:
  - name: smooth
    requires: [n >= 3, "disjoint(in, out)"]
    covers: [passes == 1]
    means: |
      void smooth(int n, int passes, const float *in, float *out) {
        for (int i = 1; i < n - 1; i++) out[i] = in[i - 1] + in[i + 1];
      }
"""
    text = """\
void smooth(int, int, const float *, float *);
void tiny(float *a, float *b) { smooth(2, 1, a, b); } // invalid-argument: `smooth` requires `n >= 3`, but `n` is 2
void same(int n, float *a) { smooth(n, 1, a, a); } // overlapping-arguments: `in` and `out`
void more(int n, float *a, float *b) { smooth(n, 2, a, b); }
"""
    check_as_marked(put(tmp_path / "a.c", text), annotations=[put(tmp_path / "signal.yaml", annotation)])


def test_a_wrapper_in_another_file(tmp_path):
    gemv = "cblas_dgemv(CblasRowMajor, CblasNoTrans, n, n, 1, a, n, x, 1, 0, y, 1)"
    head = "void apply(int n, const double *a, const double *x, double *y)"
    files = [
        put(tmp_path / "apply.c", f"#include <cblas.h>\n{head} {{ {gemv}; }}\n"),
        put(tmp_path / "power.c", f"{head};\nvoid power(int n, double *a, double *x) {{ apply(n, a, x, x); }}\n"),
    ]
    found = [each for each in optimizer.check(files, flags=[]).diagnostics if each.finding is None]
    assert [(each.path, each.line, each.rule.name) for each in found] == [(files[1], 2, "overlapping-arguments")]
