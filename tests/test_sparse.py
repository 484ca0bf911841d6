"""Sparse loops in many spellings, on matrices of every structure. Under `--fp strict` each result keeps its bits."""

import pytest
from commandline import annopt, put
from sparsekernels import SANITIZED, program, run, steps

ROWS, ROW = "for (int i = 0; i < n; i++)", "for (int k = a->ptr[i]; k < a->ptr[i + 1]; k++)"
STEPS, CLEAR, UPDATE = "for (int t = 0; t < steps; t++)", f"{ROWS} y[i] = 0;", f"{ROWS} x[i] = y[i] / 2 + z[i];"
GATHER = f"{ROWS} {{ real s = 0; {ROW} s += a->val[k] * x[a->col[k]]; y[i] = s; }}"
SCATTER = f"{CLEAR} {ROWS} {ROW} y[a->col[k]] += a->val[k] * x[i];"
COLUMNS = "for (int j = 0; j < m; j++)"


def repeated(product):
    return f"{STEPS} {{ {product} {UPDATE} }}"


PACKED = {
    "rows": repeated(GATHER),
    "columns": repeated(SCATTER),
    "coordinates": repeated(f"{CLEAR} for (int k = 0; k < a->nnz; k++) y[a->row[k]] -= x[a->col[k]] * a->val[k];"),
    "offset_and_count": repeated(
        f"""{ROWS} {{ y[i] = z[i];
        for (int k = 0; k < a->count[i]; k++) y[i] -= a->val[a->ptr[i] + k] * x[a->col[a->ptr[i] + k]]; }}"""
    ),
    "row_pointers": repeated(
        f"""{ROWS} {{ const real *v = a->row_val[i]; const int *c = a->row_col[i], length = a->count[i]; real s = 0;
        for (int k = 0; k < length; k++) s += v[k] * x[c[k]];
        y[i] = s; }}"""
    ),
    "one_based": repeated(
        """for (int i = 1; i <= n; i++) { real s = 0;
        for (int k = a->ptr1[i - 1]; k <= a->ptr1[i] - 1; k++) s = s + a->val[k - 1] * x[a->col1[k - 1] - 1];
        y[i - 1] = s; }"""
    ),
    "long_indices": repeated(
        f"{CLEAR} {ROWS} for (long k = a->ptr64[i]; k < a->ptr64[i + 1]; k++) y[i] += a->val[k] * x[a->col64[k]];"
    ),
    "unsigned_indices": repeated(
        f"{CLEAR} {ROWS} for (size_t k = a->uptr[i]; k < a->uptr[i + 1]; k++) y[i] += a->val[k] * x[a->ucol[k]];"
    ),
    "pointer_walk": repeated(
        f"""const real *v = a->val; const int *c = a->col;
        {ROWS} {{ real s = 0; for (int left = a->count[i]; left > 0; left--) s += *v++ * x[*c++]; y[i] = s; }}"""
    ),
    "running_counter": repeated(
        f"""int k = 0; {ROWS} {{ real s = 0;
        while (k < a->ptr[i + 1]) {{ s += a->val[k] * x[a->col[k]]; k++; }} y[i] = s; }}"""
    ),
    "pointer_range": repeated(
        f"""{ROWS} {{ const real *v = a->val + a->ptr[i]; real s = 0;
        for (const int *c = a->col + a->ptr[i]; c < a->col + a->ptr[i + 1]; c++, v++) s += *v * x[*c];
        y[i] = s; }}"""
    ),
    "padded_rows": repeated(
        f"""{ROWS} {{ real s = 0;
        for (int k = 0; k < 4; k++)
            if (a->ell_col[4 * i + k] >= 0) s += a->ell_val[4 * i + k] * x[a->ell_col[4 * i + k]];
        y[i] = s; }}"""
    ),
    "without_diagonal": repeated(
        f"{ROWS} {{ real s = z[i]; {ROW} if (a->col[k] != i) s -= a->val[k] * x[a->col[k]]; y[i] = s; }}"
    ),
    "one_triangle": repeated(
        f"""{CLEAR} {ROWS} {{ real own = x[i]; {ROW} {{ int j = a->col[k];
        y[i] += a->val[k] * x[j]; if (j != i) y[j] += a->val[k] * own; }} }}"""
    ),
    "scaled": repeated(f"real f = x[0]; {CLEAR} {ROWS} {ROW} y[a->col[k]] += a->val[k] * (f * x[i]);"),
    "no_values": repeated(f"{ROWS} {{ real s = 0; {ROW} s += x[a->col[k]]; y[i] = s / 64; }}"),
    "two_vectors": f"""{STEPS} {{
        {ROWS} {{ real own = y[i], s = 0, u = 1;
                  {ROW} {{ s += a->val[k] * x[a->col[k]]; u += a->val[k] * z[a->col[k]]; }}
                  y[i] = own / 4 + s * u; }}
        {UPDATE} }}""",
    "converges": f"""real change = z[0] * z[0] + 1; int t = 0;
        while (change > (real)1e-30 && t < steps) {{ {GATHER} change = y[0] * y[0] + (real)0.5; {UPDATE} t++; }}""",
    "changing_values": f"""for (int outer = 0; outer < 2; outer++) {{
        for (int k = 0; k < a->nnz; k++) a->val[k] *= (real)-0.75;
        {repeated(GATHER)} }}""",
    "either_layout": repeated(f"if (a->n % 3) {{ {GATHER} }} else {{ {SCATTER} }}"),
    "not_finite": f"""x[n / 2] = (real)INFINITY; x[n / 3] = (real)NAN; fflush(0);
        {STEPS} {{ {GATHER} {ROWS} z[i] += y[i], x[i] /= 2; }}""",
}
OTHERS = {
    "block": (
        f"""{ROWS} {{ {COLUMNS} y[i * m + j] = z[i]; {ROW} {COLUMNS} y[i * m + j] += a->val[k] * x[a->col[k] * m + j];
        {COLUMNS} y[i * m + j] = y[i * m + j] > 0 ? y[i * m + j] : 0; }}""",
        "panel",
    ),
    "block_by_sums": (
        f"{ROWS} {COLUMNS} {{ real s = 0; {ROW} s += x[a->col[k] * m + j] * a->val[k]; y[i * m + j] += s; }}",
        "panel",
    ),
    "sampled": (
        f"{ROWS} {ROW} {{ real s = 0; {COLUMNS} s += x[i * m + j] * z[a->col[k] * m + j]; y[k] = a->val[k] * s; }}",
        "parallelize",
    ),
}
# No rewrite is asked of them, but they must stay right.
HAZARDS = {
    "in_place": f"{STEPS} {GATHER.replace('y[i]', 'x[i]')}",
    "overlapping": f"y = x + n / 2; fflush(0); {repeated(GATHER)}",
    "output_in_values": f"if (a->nnz > n) y = a->val; fflush(0); {PACKED['row_pointers']}",
    "rows_beyond_the_loops": f"""{STEPS} {{ for (int i = 0; i < n / 2; i++) y[i] = 0;
        {ROWS} {ROW} y[a->col[k]] += a->val[k] * x[i];
        for (int i = 0; i < n / 2; i++) x[i] = y[i] + 1; }}""",
    "falling_offsets": f"a->ptr[n / 2] = 0; fflush(0); {STEPS} {ROWS} {ROW} y[k] = y[k] / 2 + x[a->col[k]] + (real)i;",
    "huge_offset": f"a->uptr[0] = (size_t)-1; fflush(0); {PACKED['unsigned_indices']}",
    "never_starts": f"""matrix *none = m > 0 ? 0 : a; real change = m > 0 ? 0 : 1; fflush(0);
        for (int t = 0; change > 0 && t < steps; t++) {{
            {GATHER.replace("a->", "none->")} change = y[0]; {UPDATE} }}""",
    "moving_columns": f"{STEPS} {{ {GATHER} {UPDATE} a->col[0] = t % n; }}",
    "values_change_each_step": f"{STEPS} {{ {SCATTER} {UPDATE} a->val[0] = x[0]; }}",
    "rounded_scale": repeated(f"real f = x[0]; {CLEAR} {ROWS} {ROW} y[i] += f * a->val[k] * x[a->col[k]];"),
}
SWEEPS = {
    "forward": f"""{STEPS} {{ {ROWS} {{ real s = z[i] + y[i];
        for (int k = a->ptr[i]; k < a->ptr[i + 1] - 1; k++) s -= a->val[k] * x[a->col[k]];
        x[i] = s / 2; }} {ROWS} y[i] = x[i]; }}""",
    "backward_by_columns": f"""{STEPS} for (int i = n - 1; i >= 0; i--) {{
        x[i] /= 2; {ROW} if (a->col[k] != i) x[a->col[k]] -= a->val[k] * x[i]; }}""",
    "gauss_seidel": f"{STEPS} {ROWS} {{ real s = z[i]; {ROW} s -= a->val[k] * x[a->col[k]]; x[i] += s / 4; }}",
}
EVERY_FORMAT = {"@diagonals", "@blocks-2", "@blocks-3", "@blocks-4", "@slices", "@rows"}


@pytest.fixture(scope="module")
def spellings(tmp_path_factory):
    kernels = PACKED | {name: code for name, (code, _) in OTHERS.items()} | HAZARDS
    return run(tmp_path_factory.mktemp("sparse") / "kernels.c", program(kernels), "-DEXACT")


@pytest.mark.exhaustive
def test_every_spelling_keeps_its_bits(spellings):
    assert len(spellings.before) == len(PACKED | OTHERS | HAZARDS)
    assert [name for name, numbers in spellings.before.items() if spellings.after[name] != numbers] == []
    assert [name for name in PACKED if "@slices" not in spellings.marks[name]] == []
    assert spellings.marks["rows"] == EVERY_FORMAT
    assert [name for name, (_, step) in OTHERS.items() if step not in steps(spellings, name)] == []
    assert [name for name in OTHERS if not spellings.fast[name]] == []
    assert "@panel" in spellings.marks["block"] & spellings.marks["block_by_sums"]


@pytest.mark.parametrize(
    ("real", "build"),
    [
        ("float", ("gcc", "-O3", "-march=native", "-fopenmp")),
        ("double", ("clang-19", "-O2")),
        pytest.param("float", ("gcc", *SANITIZED), marks=pytest.mark.exhaustive),
        pytest.param("double", ("gcc", *SANITIZED, "-mavx2"), marks=pytest.mark.exhaustive),
        pytest.param("double", ("g++", "-O3", "-fopenmp", "-march=native"), marks=pytest.mark.exhaustive),
    ],
)
def test_the_formats_in_other_builds(tmp_path, real, build):
    kernels = {name: PACKED[name] for name in ("rows", "columns", "not_finite")} | {"block": OTHERS["block"][0]}
    pair = run(tmp_path / "kernels.c", program(kernels), "-DEXACT", f"-DREAL={real}", build=build)
    assert pair.after == pair.before
    assert pair.marks["rows"] == EVERY_FORMAT


@pytest.mark.exhaustive
def test_open_sums_and_a_very_large_matrix(tmp_path):
    total = f"real all = 0; {GATHER} {ROWS} all += y[i] * y[i]; z[0] = 1 / (1 + all);"
    kernels = {"rows": repeated(total), "scale": HAZARDS["rounded_scale"], "not_finite": PACKED["not_finite"]}
    pair = run(tmp_path / "kernels.c", program(kernels, kinds="kind != MESH"), fp="reassociate")
    for name in kernels:
        pair.check_same(name)
        assert pair.marks[name] == {*EVERY_FORMAT, "@runs"}


def test_sweeps_run_by_levels_where_those_are_wide(tmp_path):
    pair = run(
        tmp_path / "kernels.c", program(SWEEPS, kinds="kind == MESH || kind == WIDE || kind == BANDS"), "-DEXACT"
    )
    assert pair.after == pair.before
    assert pair.marks == {name: {"@levels"} for name in SWEEPS}


@pytest.mark.exhaustive
def test_too_few_products_are_not_packed(tmp_path):
    kernels = {
        "few": f"steps = 5; fflush(0); {PACKED['rows']}",
        "converges": PACKED["converges"].replace("(real)0.5", "0").replace("y[0] * y[0]", "0 * y[0]"),
    }
    pair = run(tmp_path / "kernels.c", program(kernels, kinds="kind == BANDS"), "-DEXACT")
    assert pair.after == pair.before
    assert all(pair.fast.values())
    assert pair.marks == {"few": set(), "converges": set()}


def test_data_picks_formats_and_other_matrices_stay_right(tmp_path):
    data = put(tmp_path / "a.yaml", "format: 1\nshape: [3000, 3000]\nnonzeros: 90000\nblocks: {shape: [3, 3]}\n")
    pair = run(tmp_path / "kernels.c", program({"rows": PACKED["rows"]}), "-DEXACT", data={"a": data})
    assert pair.after == pair.before
    assert pair.marks["rows"] == {"@blocks-3", "@slices", "@rows"}


def test_a_constant_matrix_is_inspected_once(tmp_path):
    data = put(
        tmp_path / "a.yaml", "format: 1\nshape: [3000, 3000]\nconstant: true\ndiagonals: [{offset: 0}, {offset: 1}]\n"
    )
    head = f"""static void once(matrix *a, int n, real *x, real *y) {{ {GATHER} }}
        static void weighted(matrix *a, int n, real *x, real *y, real *z) {{
            {GATHER.replace("a->val[k]", "a->val[k] * z[k]")} }}
        static void (*volatile call)(matrix *, int, real *, real *) = once;
        static void (*volatile call_weighted)(matrix *, int, real *, real *, real *) = weighted;"""
    kernels = {
        "first": "static matrix *kept; kept = make(BANDS); call(kept, n, x, y); call(a, n, y, z);",
        "again": 'static matrix *kept; kept = make(BANDS); call(kept, n, x, y); puts("== later"); call(kept, n, y, x);',
        "weights": f"{STEPS} {{ call_weighted(a, n, x, y, z); z[t] += y[t] + 1; }}",
    }
    source = program(kernels, head=head, kinds="kind == BANDS").replace(", drop(a);", "; if (!a->n) drop(a);")
    source = source.replace('puts("== later");', 'puts("1\\n== later");')
    pair = run(tmp_path / "kernels.c", source, "-DEXACT", build=("gcc", "-O2", "-fopenmp"), data={"a": data})
    assert pair.after == pair.before
    assert pair.marks == {"first": {"@diagonals"}, "again": {"@diagonals"}, "later": set(), "weights": set()}
    assert pair.fast["later"] == 1


@pytest.mark.parametrize(
    ("given", "cause"),
    [("a", b"NAME=FILE"), ("a=none.mtx", b"none.mtx: error"), ("b=a.yaml", b"none of the files names `b`")],
)
def test_bad_data_is_refused(tmp_path, given, cause):
    put(tmp_path / "a.yaml", "format: 1\nshape: [3, 3]\n")
    done = annopt(tmp_path, "optimize", put(tmp_path / "k.c", "int a;\n"), "--data", given)
    assert done.returncode == 2
    assert cause in done.stderr
