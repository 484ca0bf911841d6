"""Routines that are known by their effects alone: LAPACK and FFTW."""

from commandline import put
from sidebyside import Pair

PROGRAM = """
#include <fftw3.h>
#include <stdio.h>
void dgtsv_(int *n, int *columns, double *below, double *diagonal, double *above, double *b, int *ldb, int *info);
enum { SIZE = 64 };
static double below[SIZE], diagonal[SIZE], above[SIZE], x[SIZE], y[SIZE];

void solves(int n, double *b, double *total) {
  int one = 1, info;
  for (int step = 0; step < 3; step++) {
    for (int i = 0; i < n; i++) below[i] = above[i] = -1, diagonal[i] = 4 + step;  // NOANNOPT
    dgtsv_(&n, &one, below, diagonal, above, b, &n, &info);
    for (int i = 0; i < n; i++) b[i] += i;
    for (int i = 0; i < n; i++) total[i] += b[i];
  }
}

void transforms(int n, double *out) {
  double work[SIZE];
  fftw_plan plan = fftw_plan_r2r_1d(n, work, out, FFTW_REDFT10, FFTW_ESTIMATE);
  for (int i = 0; i < n; i++) work[i] = x[i] * 2;
  for (int i = 0; i < n; i++) x[i] += work[i];
  fftw_execute(plan);
  fftw_destroy_plan(plan);
}

static void show(const char *name) {
  printf("== %s\\n", name);
  for (int i = 0; i < SIZE; i++) printf("%.17g %.17g\\n", x[i], y[i]);
}

int main(void) {
  solves(SIZE, x, y);
  show("solves");
  transforms(SIZE, y);
  show("transforms");
}
"""


def test_loops_fuse_next_to_them(tmp_path):
    libraries = ("-Wl,--no-as-needed", "-lopenblas", "-lfftw3")
    pair = Pair.run(put(tmp_path / "a.c", PROGRAM), build=("gcc", "-O2", "-fopenmp"), planned=True, libraries=libraries)
    steps = {}
    for name in ("solves", "transforms"):
        pair.check_same(name)  # The plan reads `work`, though no later statement names it.
        (region,) = (finding for finding in pair.of(name) if finding.status == "optimized")
        steps[name] = {step.split()[0] for step in region.steps}
        assert "fuse" in steps[name]
    assert "parallelize" not in steps["solves"], "LAPACK's threads would fight with these"
