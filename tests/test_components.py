"""Each component, named in a schedule: where it is legal the results stay, and where it is not the cause is given."""

import pytest
from comparison import Comparer
from generated import written

from optimizer.components.registry import COMPONENTS

OVER_I, OVER_J = "for (int i = 0; i < n; i++)", "for (int j = 0; j < n; j++)"
OVER_ROWS = f"for (int i = 0; i < m; i++) {OVER_J}"
SEARCH = f"{OVER_I} {{ if (x[i] == 3) break; y[i] = x[i]; }}"
RECURRENCE = f"{OVER_I} x[i + 1] = y[i] - x[i];"
SUM = f"{OVER_I} s += x[i] * y[i];"
SKEWED = f"{OVER_ROWS} A[(i + 1) * ld + j] = x[j] - A[i * ld + j + 1];"
IN_GRID = f"{OVER_ROWS} B[i * n + j] += x[j];"
INSIDE = "for (int i = 1; i < n - 1; i++)"
ROWS, ROW = "for (int i = 0; i < m; i++)", "for (int l = row[i]; l < row[i + 1]; l++)"
THREADED = ("parallelize", "tile", "time-tile", "pipeline", "localize", "converge")
BREADTH_FIRST = f"""if (m < 1) return 0;
int *q = __builtin_malloc(m * sizeof(int)), head = 0;
{ROWS} y[i] = -1;
y[0] = 0, q[c++] = 0;
while (head < c) {{
    int i = q[head++];
    {ROW} if (col[l] < m && y[col[l]] < 0) y[col[l]] = y[i] + 1, q[c++] = col[l];
}}
__builtin_free(q);"""


def in_rounds(update):
    sweep = f"{ROWS} {ROW} if (x[col[l]] < x[i]) {{ {update} c = 1; }}"
    return f"for (int t = 0; t < 9; t++) {{ c = 0; {sweep} if (!c) break; }}"


def repeated(sweep):
    return f"for (int t = 0; t < k + 2; t++) {{ {sweep} }}"


def product(right):
    return f"{OVER_ROWS} for (int l = 0; l < m; l++) A[i * ld + j] += B[i + l] * {right};"


def in_steps(sweep):
    return f"for (int t = 0; t < k + 3; t++) {{ {sweep} {INSIDE} x[i] = y[i] / 2; }}"


def in_rows(fill):
    return f"for (int i = 0; i < m; i++) {{ {fill} {OVER_J} A[i * ld + j] = z[n - 1 - j]; }}"


def with_temporary(uses):
    return f"real *w = malloc((n + 1) * sizeof *w);\n{OVER_I} w[i] = a * x[i];\n{uses}\nfree(w);"


# The code, and its steps. The last step is the one on trial.
LEGAL = {
    "reformat": (repeated(f"{ROWS} {ROW} y[i] += B[l] * x[col[l]];"), ["reformat: {loop: i}"]),
    "block-edges": (repeated(f"{ROWS} {ROW} y[i] += x[col[l]];"), ["block-edges: {loop: i}"]),
    "level-synchronize": (BREADTH_FIRST, ["level-synchronize: {loop: u}"]),
    "converge": (in_rounds("x[i] = x[col[l]];"), ["converge: {loop: i}"]),
    "precompute": (
        repeated(f"{ROWS} {{ real w = 9; {ROW} w += B[l] * B[l]; y[i] = y[i] / w + a; }}"),
        ["precompute: {loop: i}"],
    ),
    "defer": (f"{ROWS} {{ {ROW} y[i] += x[col[l]]; s += y[i]; }}", ["defer: {loop: i}"]),
    "levels": (repeated(f"{ROWS} {ROW} x[i] -= B[l] * x[col[l]] / 8;"), ["levels: {loop: i}"]),
    "panel": (f"{ROWS} {ROW} {OVER_J} A[i * ld + j] += B[l] * x[col[l] + j];", ["panel: {loop: i}"]),
    "specialize": (f"{OVER_I} y[i * inc] += a * x[i];", ["specialize: {loop: i}"]),
    "reorder": (
        f"{OVER_I} x[i] += a;\nfor (int l = 0; l < m; l++) z[l] = b;\n{OVER_J} y[j] = x[j];",
        ["reorder: {loop: j, after: i}"],
    ),
    "distribute": (f"{OVER_I} {{ x[i + 1] = y[i] - x[i]; z[i] = x[i]; }}", ["distribute: {loop: i}"]),
    "hoist": (f"{OVER_ROWS} y[i] += A[i * ld + j] * x[j];", ["hoist: {loop: j}"]),
    "fuse": (f"{OVER_I} x[i + 1] += a;\ns = b;\n{OVER_J} y[j] = s * x[j];", ["fuse: {loop: i, other: j}"]),
    "split": (RECURRENCE, ["split: {loop: i, size: 16}"]),
    "peel": (f"{OVER_I} y[i] = (i > 1 ? x[i - 2] : a) + (i + 1 < n ? x[i + 1] : b);", ["peel: {loop: i, first: 2}"]),
    "clip": (f"{OVER_I} y[i] = 2 * i > k + 2 && 3 * i <= m + n && a > 0 ? x[i] : b;", ["clip: {loop: i}"]),
    "double-buffer": (f"{OVER_ROWS} {{ A[i * ld + j] += x[j]; s -= A[i * ld + j]; }}", ["double-buffer: {loop: i}"]),
    "unswitch": (f"{OVER_I} {{ if (k > 0) y[i] += x[i]; else s -= x[i]; }}", ["unswitch: {loop: i}"]),
    "interchange": (f"{OVER_ROWS} B[j * m + i] += x[i] * y[j];", ["interchange: {loop: i}"]),
    "unroll-and-jam": (f"{OVER_ROWS} y[j] += A[i * ld + j] * x[i];", ["unroll-and-jam: {loop: i, factor: 3}"]),
    "contract": (with_temporary(f"{OVER_J} y[j] += w[j];"), ["contract: {loop: i}"]),
    "privatize": (f"{OVER_I} c += x[i] > y[i];", ["privatize: {loop: i}"]),
    "parallelize": (
        "cblas_dgemv(CblasRowMajor, CblasTrans, m, n, a, A, ld, x, 1, 1, y, 1);",
        ["privatize", "parallelize"],
    ),
    "vectorize": (f"{OVER_I} y[i] = a * x[i + 1] - y[i];", ["vectorize: {loop: i}"]),
    "vectorize-outer": (
        f"{OVER_I} {{ real r = a; for (int l = 0; l < m; l++) r += z[l] * x[i + l]; y[i] = r; }}",
        ["vectorize-outer: {loop: i}"],
    ),
    "reshape": (f"{IN_GRID}\nfor (int l = 0; l < m * n; l++) B[l] -= a;", ["reshape: {loop: l}"]),
    "collapse": (f"{OVER_ROWS} B[i * n + j] += a;", ["collapse: {loop: i}"]),
    "version": (f"{OVER_ROWS} A[i * ld + j] += x[j];", ["version: {loop: i}"]),
    "forward": (RECURRENCE, ["forward: {loop: i}"]),
    "sink": (f"{OVER_ROWS} y[j] += A[i * ld + j] * x[i];", ["sink: {loop: i}"]),
    "tile": (product("x[j + l]"), ["tile: {loop: i}"]),
    "isolate": (product("x[j + l]"), ["isolate: {loop: i}"]),
    "recompute": (with_temporary(f"{INSIDE} y[i] = w[i - 1] + w[i + 1];"), ["recompute: {loop: i}"]),
    "time-tile": (in_steps(f"{INSIDE} y[i] = x[i - 1] - x[i + 1];"), ["time-tile: {loop: t, depth: 2}"]),
    "pipeline": (with_temporary(f"{INSIDE} y[i] = w[i - 1] + w[i + 1];"), ["pipeline: {loop: i, height: 4}"]),
    "localize": (in_rows(f"{OVER_J} z[j] = A[i * ld + j];"), ["localize: {loop: i}", "parallelize: {loop: i}"]),
}

# The code, its steps, and part of the cause for which the last is refused.
ILLEGAL = [
    (repeated(f"{ROWS} {ROW} x[i] += B[l] * x[col[l]];"), ["reformat: {loop: i}"], "`x`"),
    (repeated(f"{ROWS} {ROW} x[i] += x[col[l]];"), ["block-edges: {loop: i}"], "`x"),
    (f"{ROWS} {ROW} y[i] += x[col[l]];", ["level-synchronize: {loop: i}"], "does not take a level of a search"),
    (in_rounds("x[i] = x[col[l]] - x[i];"), ["converge: {loop: i}"], "does not start a round of a relaxation"),
    (
        repeated(f"{ROWS} {{ real w = 9; {ROW} w += y[col[l]]; y[i] = w / 64; }}"),
        ["precompute: {loop: i}"],
        "no sum over a sparse row that stays the same",
    ),
    (f"{OVER_I} {{ s += x[i]; y[i] = s; }}", ["defer: {loop: i}"], "what an earlier iteration has left"),
    (f"{ROWS} {ROW} x[i] -= B[l] * x[col[l]];", ["levels: {loop: i}"], "is not repeated"),
    (f"{ROWS} {ROW} {OVER_J} y[j] += B[l] * x[col[l] + j];", ["panel: {loop: i}"], "rows that depend on each other"),
    (f"{OVER_ROWS} A[i * ld + j] = a;", ["specialize: {loop: i}"], "has no stride or length to fix"),
    (
        f"{OVER_I} x[i] += a;\nfor (int l = 0; l < m; l++) y[l] = x[l];\n{OVER_J} z[j] = y[j];",
        ["reorder: {loop: j, after: i}"],
        "must stay between the loops: they depend on it through `y`",
    ),
    (f"{OVER_I} {{ x[i] = y[i]; y[i + 1] = x[i] + a; }}", ["distribute: {loop: i}"], "so `i` cannot be distributed"),
    (f"{OVER_I} y[k] += y[i];", ["hoist: {loop: i}"], "uses no element in every iteration"),
    (f"{OVER_I} if (x[i] > 0) y[k] += x[i];", ["hoist: {loop: i}"], "uses no element in every iteration"),
    (f"{OVER_I} x[i] += a;\n{OVER_J} y[j] = x[j + 1];", ["fuse: {loop: i}"], "so `i` and `j` cannot be fused"),
    (f"{SUM}\n{OVER_J} z[j] *= s;", ["fuse: {loop: i}"], "so `i` and `j` cannot be fused"),
    (SEARCH, ["split: {loop: i}"], "the loop `i` may end early"),
    (SEARCH, ["peel: {loop: i}"], "the loop `i` may end early"),
    (f"{OVER_I} if (s < 4) s += x[i];", ["unswitch: {loop: i}"], "no branch whose condition is the same"),
    (f"{OVER_I} if (i > k && x[i] > 0) y[i] = a;", ["clip: {loop: i}"], "no test that holds in one range"),
    (f"{OVER_I} if (i * k > m) y[i] = a;", ["clip: {loop: i}"], "no test that holds in one range"),
    (RECURRENCE, ["double-buffer: {loop: i}"], "uses an element that it writes in more than one iteration"),
    (f"{OVER_I} if (x[i] > 0) y[i] = a;", ["double-buffer: {loop: i}"], "does not write one element of `y`"),
    (SKEWED, ["interchange: {loop: i}"], "so `i` and `j` cannot be swapped"),
    (f"{OVER_ROWS} s += A[i * ld + j];", ["interchange: {loop: i}"], "the sum into `s` must keep its order"),
    (SKEWED, ["unroll-and-jam: {loop: i}"], "iterations of `i` cannot be interleaved"),
    (f"{OVER_I} z[i] = x[i];\n{OVER_J} y[j] += z[j];", ["contract: {loop: i}"], "writes no array that is dead"),
    (with_temporary(f"{OVER_J} y[j] += w[j / 2];"), ["contract: {loop: i}"], "`w` is not used element by element"),
    (SUM, ["privatize: {loop: i}"], "the sum into `s` must keep its order; `--fp reassociate` would free it"),
    (RECURRENCE, ["parallelize: {loop: i}"], "in an earlier iteration of `i`"),
    (f"{OVER_I} c += col[i];", ["parallelize: {loop: i}"], "all change `c`; privatize it first"),
    (RECURRENCE, ["vectorize: {loop: i}"], "in an earlier iteration of `i`"),
    (
        f"{OVER_I} for (int j = 0; j < i; j++) y[i] += x[j];",
        ["vectorize-outer: {loop: i}"],
        "holds a loop whose length differs from lane to lane",
    ),
    (f"{OVER_ROWS} y[j] += y[j + 1] * x[i];", ["sink: {loop: i}"], "so `i` and `j` cannot be swapped"),
    (f"{IN_GRID}\nfor (int l = 0; l < m; l++) B[l] -= a;", ["reshape: {loop: l}"], "does not cover whole rows"),
    (IN_GRID, ["collapse: {loop: i}"], "do not walk their arrays as one"),
    (product("x[j]"), ["version: {loop: i}"], "does not hold loops whose lengths depend on one size alone"),
    (f"{OVER_I} {{ x[i + 1] = y[i] - x[i]; x[k] = a; }}", ["forward: {loop: i}"], "only its previous iteration"),
    (product("A[l * ld + j]"), ["tile: {loop: i}"], "so the sums of `i` cannot be computed ahead"),
    (product("A[l * ld + j]"), ["isolate: {loop: i}"], "is no matrix product with independent elements"),
    (with_temporary(f"{OVER_J} x[j] = w[n - 1 - j];"), ["recompute: {loop: i}"], "changes before its results are used"),
    (in_steps(f"{INSIDE} y[i] = x[n - i];"), ["time-tile: {loop: t}"], "at no fixed distance from its own"),
    (with_temporary(f"{OVER_J} y[j] = w[j + 1];"), ["pipeline: {loop: i}"], "may leave elements of `w` unwritten"),
    (in_rows(f"{OVER_J} z[j] += A[i * ld + j];"), ["localize: {loop: i}"], "that each of them fills first"),
    (SKEWED.replace("j + 1", "j + 2"), ["unroll-and-jam: {loop: i, lag: 1}"], "cannot be interleaved"),
    # Legal in itself, but the verifier finds that it breaks the mark of the step before.
    (
        f"{OVER_I} x[i + 1] += a;\n{OVER_J} y[j] = x[j];",
        ["parallelize: {loop: i}", "fuse: {loop: i}"],
        "in an earlier iteration of `i`",
    ),
]


@pytest.fixture(scope="module")
def comparer(tmp_path_factory):
    return Comparer(tmp_path_factory.mktemp("components"))


def kernel(code):
    return written("f", f"real s = 0;\nint c = 0;\n{code}\nreturn s + c;")


def schedule(steps):
    return "format: 1\nsteps:\n" + "".join(f"  - {step}\n" for step in steps)


def component_of(steps):
    return steps[-1].partition(":")[0]


def test_every_component_is_tried_both_ways():
    assert LEGAL.keys() == {component_of(steps) for _, steps, _ in ILLEGAL} == COMPONENTS.keys()


@pytest.mark.parametrize("build", ["sanitized", pytest.param("native", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize(
    "component", [pytest.param(name, marks=[pytest.mark.exhaustive] * (at % 3 > 0)) for at, name in enumerate(LEGAL)]
)
def test_a_legal_step_keeps_the_results(comparer, component, build):
    code, steps = LEGAL[component]
    counts = comparer.compare([kernel(code)], schedule=schedule(steps), builds=[build])
    assert counts[component.removesuffix("-outer")] >= 1
    assert counts["fast"] >= 5
    assert bool(counts["threaded"]) == (component in THREADED)


def test_reassociate_frees_a_sum(comparer):
    steps = schedule(f"{name}: {{loop: i}}" for name in ("privatize", "parallelize", "vectorize"))
    counts = comparer.compare([kernel(SUM)], fp="reassociate", schedule=steps, builds=["native"])
    assert counts["privatize"] == counts["parallelize"] == counts["vectorize"] == 1
    assert counts["threaded"]


@pytest.mark.parametrize(("code", "steps", "cause"), ILLEGAL, ids=[component_of(steps) for _, steps, _ in ILLEGAL])
def test_an_illegal_step_is_refused_with_its_cause(comparer, code, steps, cause):
    outcome = comparer.optimize([kernel(code)], schedule=schedule(steps))
    (error,) = outcome.errors
    assert (error.path.name, error.line) == ("schedule.yaml", 2 + len(steps))
    assert error.cause.startswith(f"cannot {component_of(steps)}: ")
    assert cause in error.cause
    assert not outcome.rewrites
