"""A library of two routines, its annotation, and a caller that fuses them."""

import subprocess

from commandline import put

import optimizer

HEADER = """\
#ifndef VEC_H
#define VEC_H
#ifndef VEC_MINOR
#define VEC_MINOR 4
#endif
#define VEC_MAJOR 2
void vec_scale(int n, double a, double *x);
void vec_add(int n, const double *x, double *y);
#endif
"""
SOURCE = """\
void vec_scale(int n, double a, double *x) { for (int i = 0; i < n; i++) x[i] *= a; }
void vec_add(int n, const double *x, double *y) { for (int i = 0; i < n; i++) y[i] += x[i]; }
"""
CALLER = """\
#include <vec.h>

void step(int n, double *x, double *y)
{
    vec_scale(n, 2.0, x);
    vec_add(n, x, y);
    vec_scale(n, 0.5, y);
}
"""
MAIN = """\
#include <stdio.h>
void step(int n, double *x, double *y);
int main(void)
{
    double x[] = {1, 2, 3}, y[] = {10, 20, 30};
    step(3, x, y);
    printf("%g %g %g", y[0], y[1], y[2]);
}
"""
RIGHT = "6 12 18"


def annotation(factor=1, keys="headers: [vec.h]"):
    """With another `factor` it is wrong, so a program's output tells which file was used."""
    return f"""\
format: 1
library: vec
{keys}
functions:
  - name: vec_scale
    means: |
      void vec_scale(int n, double a, double *x) {{ for (int i = 0; i < n; i++) x[i] *= a; }}
  - name: vec_add
    requires: ["disjoint(x, y)"]
    means: |
      void vec_add(int n, const double *x, double *y) {{ for (int i = 0; i < n; i++) y[i] += {factor} * x[i]; }}
"""


def printed_with(factor):
    return " ".join(f"{(10 + 2 * factor) * k / 2:g}" for k in (1, 2, 3))


def lay_out(folder, header=HEADER, caller=CALLER):
    put(folder / "prefix/include/vec.h", header)
    put(folder / "vec.c", SOURCE)
    put(folder / "main.c", MAIN)
    return put(folder / "src/step.c", caller)


def rewritten(folder, *flags, file="src/step.c", **options):
    flags = [f"-I{folder}/prefix/include", *flags]
    outcome = optimizer.optimize([folder / file], flags=flags, options=optimizer.Options(**options))
    if outcome.errors:
        raise outcome.errors[0]
    return outcome.rewrites[0]


def is_fused(rewrite):
    return any(step.startswith("fuse") for finding in rewrite.findings for step in finding.steps)


def printed(folder, text, *flags):
    put(folder / "out.c", text)
    words = ["gcc", "-Wall", "-Werror", "-Iprefix/include", *flags, "out.c", "main.c", "vec.c", "-o", "program"]
    subprocess.run(words, cwd=folder, check=True)
    return subprocess.run(["./program"], cwd=folder, check=True, capture_output=True, text=True).stdout


def put_package(folder, name, group, entries, version="1.0"):
    """As an installer leaves it, for PYTHONPATH."""
    put(folder / f"{name}-{version}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    put(folder / f"{name}-{version}.dist-info/entry_points.txt", f"[{group}]\n{entries}\n")
