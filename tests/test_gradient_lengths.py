"""A gradient fills as much of an output as the code shows to exist, and never more."""

import numpy as np
import pytest
from commandline import put
from differences import differentiated

import optimizer

ALL, INNER = "for (int i = 0; i < n; i++)", "for (int i = 1; i < n - 1; i++)"
GRID = f"{INNER} for (int j = 1; j < m - 1; j++)"
CROSS = "x[i * m + j - 1] * x[i * m + j + 1] + x[(i - 1) * m + j] * x[(i + 1) * m + j]"
COLOURS = f"for (int c = 0; c < 2; c++) {INNER} for (int j = 1 + (i + c) % 2; j < m - 1; j += 2)"
SIZES, TAGS = {"n": 6, "m": 5, "off": 0}, np.array([1, 0, 2, -1, 0, 0], np.int32)

LENGTHS = {
    "margins": (f"{INNER} s += sin(x[i]);", 5),
    "margins of rows": (f"{GRID} s += sin(x[i * m + j]);", 25),
    "an element under a flag": (f"{ALL} s += sin(x[i]); if (off) s += x[n];", 6),
    "all under a flag": (f"if (off) {ALL} s += sin(x[i]);", 6),
    "windows with gaps": (f"{ALL} for (int j = 0; j < 20; j++) s += sin(x[30 * i + j]);", 170),
    "rows of a fixed length": (f"m = 24; {GRID} s += {CROSS};", 144),
    "a sentinel": (f"{ALL} {{ s += sin(x[i]); if (tag[i] < 0) break; }}", 4),
    "a count in memory": (f"{ALL} if (i < tag[2]) s += sin(x[i]);", 2),
    "a mask at the edge": (f"{ALL} {{ int t = tag[i]; if (t) s += t * x[i] * x[i + 1]; }}", 6),
    "a mask within margins": (f"{INNER} if (tag[i]) s += x[i - 1] * x[i + 1];", 6),
    "a choice at the edge": (f"{ALL} s += x[i] * x[i == n - 1 ? 0 : i + 1] * x[i == 0 ? n - 1 : i - 1];", 6),
    "a remainder of either sign": (f"{ALL} s += x[i] * x[(i + m) % n];", 6),
    "colours": (f"{COLOURS} s += {CROSS};", 30),
    "colours on a line": (
        "for (int c = 1; c < 3; c++) for (int j = c; j < m - 1; j += 2) s += x[j - 1] * x[j + 1];",
        5,
    ),
    "an empty first row": (f"{ALL} for (int j = 0; j < i; j++) s += sin(j * x[i - 1]);", 5),
    "an empty last row": (f"{ALL} for (int j = i + 1; j < n; j++) s += sin(j * x[i + 1]);", 6),
    "a quotient and its remainder": ("for (int i = 0; i < m; i++) s += sin(x[i / 2 + i % 2]);", 3),
    "entries that are skipped": (
        "for (int t = 0; t < off; t++) for (int k = tag[1]; k < tag[2]; k++) if (tag[k]) s += sin(x[k]);",
        2,
    ),
    "columns": (f"{ALL} s += sin(x[tag[i] + 1]);", 4),
}
QUICK = ("margins", "an element under a flag", "colours on a line")


def source(tmp_path, body, x="const double *x"):
    head = f"#include <math.h>\ndouble f(int n, int m, int off, const int *tag, {x})"
    return put(tmp_path / "f.c", f"{head} {{ double s = 0; {body} return s; }}\n")


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.exhaustive] * (n not in QUICK)) for n in LENGTHS])
def test_exactly_the_elements_that_exist_are_written(tmp_path, name):
    body, length = LENGTHS[name]
    pair = differentiated(source(tmp_path, body), "f", "x", level="-O0")
    pair.check(**SIZES, tag=TAGS, x=np.linspace(-1, 1, length))


@pytest.mark.parametrize(("x", "width"), [("const double x[][3]", 3), ("const double (*x)[m]", 5)])
@pytest.mark.exhaustive
def test_a_type_gives_whole_rows(tmp_path, x, width):
    pair = differentiated(source(tmp_path, f"{ALL} s += x[i][0] * x[i][1];", x), "f", "x", level="-O0")
    pair.check(**SIZES, tag=TAGS, x=np.linspace(-1, 1, 6 * width))


def test_an_array_that_a_flag_turns_off_may_be_null(tmp_path):
    pair = differentiated(source(tmp_path, LENGTHS["all under a flag"][0]), "f", "x", level="-O0")
    assert pair.made.lengths == (("x_grad", "n (if x != 0)"),)
    assert pair.call("f_grad", (*SIZES.values(), TAGS, None, None)) == 0


def test_rows_of_different_sizes_are_no_rectangle(tmp_path):
    body = f"{ALL} s += sin(x[0][i]); for (int j = 0; j < m; j++) s += sin(x[1][j]);"
    with pytest.raises(optimizer.InputError, match="not used as one rectangle"):
        optimizer.generate_gradient(source(tmp_path, body, "double **x"), "f", ["x"])


def test_the_columns_of_padding_do_not_count(tmp_path):
    body = f"{ALL} if (values[i] != 0) s += values[i] * sin(x[tag[i]]);"
    pair = differentiated(source(tmp_path, body, "const double *values, const double *x"), "f", "x", level="-O0")
    columns = np.array([1, 0, 2, 9, 1, 9], np.int32)
    pair.check(**SIZES, tag=columns, values=np.array([1.0, 2, 3, 0, 4, 0]), x=np.linspace(-1, 1, 3))
