"""Routines of a user's library, each with a meaning that is right or wrong."""

import yaml
from commandline import put

TYPES = """\
#include <stddef.h>
typedef struct { size_t size; double *data; } vec;
typedef struct { int rows, cols, ld; float *data; } mat;
typedef struct { int rows, cols, nnz; int *start, *column; double *value; } csr;
typedef struct { float x, y; int id; } point;
enum way { UP = 3, DOWN = 70 };
"""
INCLUDES = "".join(f"#include <{name}.h>\n" for name in ("assert", "math", "stdio", "stdlib", "string", "unistd"))
XY, APART = "int n, const double *x, double *y", ["n >= 0", "disjoint(x, y)"]
EACH = "for (int i = 0; i < n; i++)"
COPY = f"{EACH} y[i] = x[i];"
SUM = f"double s = 0; {EACH} s += x[i]; return s;"
VEC_COPY, SAME_SIZE = "for (size_t i = 0; i < x->size; i++) y->data[i] = x->data[i];", "x->size == y->size"
BACKWARDS = "for (int i = n - 1; i >= 0; i--)"


def routine(parameters, meaning, library=None, requires=(), result="void", **keys):
    return parameters, meaning, library or meaning, result, {"requires": list(requires), **keys}


# The library's code differs from the meaning's, and leans on all that the clauses and the types promise.
RIGHT = {
    "copy": routine(XY, COPY, "memcpy(y, x, n * sizeof *x);", APART),
    "copy_call": routine(XY, "memcpy(y, x, n * sizeof *x);", COPY, APART),
    "sum": routine(
        "int n, const float *x",
        f"float s = 0; {EACH} s += x[i]; return s;",
        f"float s = 0; {BACKWARDS} s += x[i]; return s;",
        result="float",
    ),
    "cancels": routine(
        "int n, double a, const double *x, double *y",
        f"{EACH} y[i] = a * (x[i] - y[i]);",
        f"{EACH} y[i] = a * x[i] - a * y[i];",
        APART,
    ),
    "by_sixteen": routine(
        XY,
        COPY,
        "for (int i = 0; i < n; i += 16) memcpy(y + i, x + i, 16 * sizeof *x);",
        [*APART, "n % 16 == 0", "n > 0"],
    ),
    "related": routine(
        "int m, int n, double *y",
        f"{EACH} y[i] = m;",
        "for (int i = 0; i <= 2 * m; i++) y[i] = m;",
        ["m > 0", "n == 2 * m + 1"],
    ),
    "vec_add": routine(
        "const vec *x, vec *y",
        "for (size_t i = 0; i < x->size; i++) y->data[i] += x->data[i];",
        "assert(x->size == y->size); for (size_t i = y->size; i--;) y->data[i] += x->data[i];",
        [SAME_SIZE, "same_or_disjoint(x->data, y->data)"],
    ),
    "by_value": routine("vec v", "for (size_t i = 0; i < v.size; i++) v.data[i] *= 2; return v;", result="vec"),
    "mat_ramp": routine(
        "mat *a",
        "for (int i = 0; i < a->rows; i++) for (int j = 0; j < a->cols; j++) a->data[i * a->ld + j] = i - j;",
        "for (int j = a->cols; j--;) for (int i = a->rows; i--;) a->data[i * a->ld + j] = i - j;",
    ),
    "spmv": routine(
        "const csr *a, const double *x, double *y",
        "for (int i = 0; i < a->rows; i++) { y[i] = 0;"
        "for (int k = a->start[i]; k < a->start[i + 1]; k++) y[i] += a->value[k] * x[a->column[k]]; }",
        "int k = 0; for (int i = 0; i < a->rows; i++) { double s = 0; for (; k != a->start[i + 1]; k++) {"
        "assert(a->column[k] < a->cols); s += a->value[k] * x[a->column[k]]; } y[i] = s; } assert(k == a->nnz);",
        ["disjoint(x, y)"],
    ),
    "running_offsets": routine(
        "int n, const int *start, const double *x, double *y",
        f"int k = 0; {EACH} while (k < start[i + 1]) y[i] += x[k++];",
        f"{BACKWARDS} for (int k = start[i]; k < start[i + 1]; k++) y[i] += x[k];",
        ["disjoint(x, y)"],
    ),
    "rows": routine(
        "int m, int n, float **a",
        f"for (int j = 0; j < m; j++) {EACH} a[j][i] *= 3;",
        f"{EACH} for (int j = 0; j < m; j++) a[j][i] *= 3;",
    ),
    "grid": routine(
        "int m, int n, double a[m][n]", f"for (int j = 0; j < m; j++) {EACH} a[j][i] += j;", requires=["m > 0", "n > 0"]
    ),
    "points": routine("int n, point *p", f"{EACH} p[i].y += p[i].x * p[i].id;"),
    "histogram": routine("int n, const unsigned char *x, long *y", f"{EACH} y[x[i]]++;", f"{BACKWARDS} y[x[i]]++;"),
    "conjugate": routine(
        "int n, const void *x",
        f"double _Complex s = 0; {EACH} s += ~((const double _Complex *)x)[i]; return s;",
        result="double _Complex",
    ),
    "solve": routine(
        "int n, const float *a, float *x",
        f"{EACH} {{ for (int j = 0; j < i; j++) x[i] -= a[i * n + j] * x[j]; x[i] /= a[i * n + i]; }}",
        f"{EACH} {{ float s = 0; for (int j = i; j--;) s += a[i * n + j] * x[j];"
        f"x[i] = (x[i] - s) * (1 / a[i * n + i]); }}",
        ["disjoint(a, x)"],
    ),
    "logs": routine(XY, f"{EACH} y[i] = log(x[i]);", f'puts("called"); {EACH} y[i] = log2(x[i]) * M_LN2;'),
    "both_trap": routine("int n, int by, int *y", f"{EACH} y[i] = i % by;"),
    "prepared": routine(
        "int n, double *x",
        SUM,
        f"if (n) assert(x[0] == 7); {SUM}",
        ["n >= 0"],
        "double",
        testing={"prepare": "x[0] = 7;"},
    ),
    "ranged": routine(XY, f"{EACH} y[i] = fabs(x[i]);", COPY, APART, testing={"arguments": {"x": {"range": [0, 5]}}}),
    "permuted": routine(
        "int n, const int *p, double *y",
        f"{EACH} y[p[i]] = i;",
        f"{BACKWARDS} y[p[i]] = i;",
        testing={"arguments": {"p": {"role": "permutation"}}},
    ),
    "only": routine(XY, COPY, f"assert(n != 2); {COPY}", testing={"only": ["n != 2"]}),
    "roughly": routine(XY, COPY, f"{EACH} y[i] = x[i] * 1.0001;", APART, testing={"tolerance": 0.001}),
}

# With the status, and patterns for the cause and for the smallest call.
WRONG = {
    "sign": (
        routine(XY, f"{EACH} y[i] = -x[i];", COPY, APART),
        "mismatch",
        r"y\[0\] is -(\d) by the meaning, but \1 from",
        r"\(n = 1, x = \{\d\}, y =",
    ),
    "one_more": (routine(XY, COPY, f"{COPY} y[n] = 0;", APART), "mismatch", r"writes y\[0\]", "n = 0,"),
    "one_fewer": (
        routine(XY, COPY, "for (int i = 0; i < n - 1; i++) y[i] = x[i];", APART),
        "mismatch",
        r"y\[0\] is",
        "n = 1,",
    ),
    "adds": (routine(XY, COPY, f"{EACH} y[i] += x[i];", APART), "mismatch", r"y\[0\] is", "n = 1,"),
    "before": (routine(XY, COPY, f"{COPY} if (n > 2) y[-1] = 0;", APART), "mismatch", r"writes y\[-1\]", "n = 3,"),
    "far_beyond": (routine(XY, COPY, f"{COPY} y[n + 1000] = 0;", APART), "mismatch", r"writes y\[1000\]", "n = 0,"),
    "clobbers": (routine(XY, COPY, f"{COPY} if (n) *(double *)x = 0;", APART), "mismatch", r"writes x\[0\]", "n = 1,"),
    "peeks": (
        routine(
            "int n, const double *x", SUM, f"double s = 0 * x[n]; {EACH} s += x[i]; return s;", ["n >= 0"], "double"
        ),
        "mismatch",
        "but NaN",
        "n = 0,",
    ),
    "blocked": (
        routine(XY, COPY, f"if (n > 300) n -= n % 8; {COPY}", APART),
        "mismatch",
        r"y\[\d+\] is",
        "n = 3[0-9][0-9],",
    ),
    "long_ones": (routine(XY, COPY, f"if (n > 4096) n--; {COPY}", APART), "mismatch", r"y\[4096\] is", "n = 4097,"),
    "long_structs": (
        routine("const vec *x, vec *y", VEC_COPY, f"if (x->size < 100) {VEC_COPY}", [SAME_SIZE, "disjoint(x, y)"]),
        "mismatch",
        r"y->data\[0\] is",
        r"x = \{.size = 100, .*y = \{.size = 100,",
    ),
    "tiny": (
        routine(XY, f"{EACH} y[i] = 1e-23 * x[i];", f"{EACH} y[i] = 2e-23 * x[i];", APART),
        "mismatch",
        r"y\[0\] is",
        "n = 1,",
    ),
    "negative_stride": (
        routine("int n, double *y, int inc", f"{EACH} y[i * inc] = i;", f"{EACH} y[i * abs(inc)] = i;"),
        "mismatch",
        r"y\[-1\]",
        r"n = 2, .*inc = -1\)",
    ),
    "zero_factor": (
        routine("int n, double b, double *y", f"{EACH} y[i] = b == 0 ? 0 : b * y[i];", f"{EACH} y[i] *= b;"),
        "mismatch",
        "does not read",
        "n = 1, b = 0, y = .(NaN|inf)",
    ),
    "in_place": (
        routine(XY, f"{EACH} y[i] = 2 * x[i];", f"{EACH} y[i] = 0, y[i] += 2 * x[i];", ["same_or_disjoint(x, y)"]),
        "mismatch",
        r"x\[0\] is",
        r"y = x\)",
    ),
    "shifted": (routine(XY, COPY, f"{BACKWARDS} y[i] = x[i];"), "mismatch", r"x\[-?\d\] is", r"y = x [-+] \d\)"),
    "letter": (
        routine("char how", "return how == 'T';", "return how == 'T' || how == 't';", result="int"),
        "mismatch",
        "the result is 0 by the meaning, but 1",
        "how = 't'",
    ),
    "option": (
        routine("int mode", "switch (mode) { case 4711: return 1; } return 0;", "return 0;", result="int"),
        "mismatch",
        "the result is 1",
        "mode = 4711",
    ),
    "member": (
        routine("enum way way", "return 1;", "return way == UP;", result="int"),
        "mismatch",
        "the result is 1",
        "way = 70",
    ),
    "tie": (
        routine("int n, double at, double *y", f"{EACH} y[i] = y[i] > at;", f"{EACH} y[i] = y[i] >= at;"),
        "mismatch",
        r"y\[\d\] is 0",
        "",
    ),
    "ceiling": (routine(XY, f"{EACH} y[i] = x[i] > 5000 ? 5000 : x[i];", COPY, APART), "mismatch", "is 5000 by", ""),
    "optional": (
        routine(XY, f"{EACH} y[i] = x ? x[i] : 0;", f"{EACH} y[i] = x ? x[i] : 1;", APART),
        "mismatch",
        r"y\[0\] is 0",
        "x = NULL",
    ),
    "field": (routine("vec *v", "v->size = 0;", "v->size = 0, v->data = 0;"), "mismatch", "writes v->data", ""),
    "overflows": (
        routine(
            "int n, const double *x",
            f"double s = 0; {EACH} s = hypot(s, x[i]); return s;",
            f"double s = 0; {EACH} s += x[i] * x[i]; return sqrt(s);",
            result="double",
            testing={"arguments": {"x": {"extremes": True}}},
        ),
        "mismatch",
        "the result is",
        "",
    ),
    "objects_to": (
        routine(XY, COPY, f'if (n < 0) fputs("bad n", stderr); {COPY}'),
        "mismatch",
        "it printed: bad n",
        "n = -1,",
    ),
    "runs_away": (
        routine(
            "size_t n, double *y",
            "for (size_t i = 0; i < n - 1; i++) y[i] = 0;",
            "for (size_t i = 1; i < n; i++) y[i - 1] = 0;",
        ),
        "mismatch",
        "without bound",
        "n = 0,",
    ),
    "crashes": (routine(XY, COPY, f"if (n >= 5) *(volatile int *)0 = 0; {COPY}"), "crash", "library crashes", "n = 5,"),
    "aborts": (routine(XY, COPY, f"assert(n < 2); {COPY}"), "crash", "library aborts.*n < 2", "n = 2,"),
    "exits": (routine(XY, COPY, f"if (n == 3) exit(0); {COPY}"), "crash", "ends the program with status 0", "n = 3,"),
    "hangs": (routine(XY, COPY, f"while (n >= 2) pause(); {COPY}"), "hang", "does not return", "n = 2,"),
}


def write(folder, routines, **keys):
    """Returns the annotation file and the library's source."""
    heads = {name: f"{each[3]} my_{name}({each[0]})" for name, each in routines.items()}
    put(folder / "mine.h", TYPES + "".join(f"{head};\n" for head in heads.values()))
    bodies = "".join(f"{heads[name]} {{ {each[2]} }}\n" for name, each in routines.items())
    entries = [
        {"name": f"my_{name}", "means": f"{heads[name]} {{ {each[1]} }}", **each[4]} for name, each in routines.items()
    ]
    file = {"format": 1, "library": "mine", "headers": ["mine.h", "string.h"], **keys, "functions": entries}
    text = yaml.safe_dump(file, sort_keys=False, width=1000)
    return put(folder / "mine.yaml", text), put(folder / "mine.c", f'{INCLUDES}#include "mine.h"\n{bodies}')
