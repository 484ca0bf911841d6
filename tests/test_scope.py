"""What limits a run: the configuration, globs, comments, `--function` and `--no-threads`."""

import pytest
from commandline import annopt, put, succeed
from test_check import BOTH, OVERLAP, PRODUCT, STEP

import optimizer
from optimizer.harness.programs import execute
from optimizer.options import Options, prepare

SUM = """\
double sum(int n, double *a)
{
    double s = 0;
    for (int i = 0; i < n; i++) s += a[i] / (1 + a[i]);
    return s;
}
"""


@pytest.fixture(autouse=True)
def _in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*paths, **options):
    outcome = optimizer.optimize(paths, flags=[], options=Options(**options))
    assert not outcome.errors, outcome.errors
    return outcome


def regions(outcome):
    return [(each.function, each.line, each.end_line) for each in outcome.findings if each.status == "optimized"]


def test_the_nearest_configuration_counts_and_the_command_line_wins(tmp_path):
    put(tmp_path / ".annopt.yaml", "\ufeffformat: 1\r\nfp: reassociate\r\nexclude:\r\n")
    put(tmp_path / "exact/.annopt.yaml", "# The defaults.\n")
    loose, exact = put(tmp_path / "src/a.c", SUM), put(tmp_path / "exact/a.c", SUM.replace("sum", "exact"))
    assert regions(run(loose, exact)) == [("sum", 4, 4)]
    assert regions(run(loose, fp="strict")) == regions(run(loose, config=False)) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format: 2", r"yaml:1"),
        ("\nexlude: [a]", r"yaml:2.*did you mean `exclude`"),
        ("disable: [unused-results]", r"did you mean `unused-result`"),
        ("annotations:\n  - gone.yaml", r"yaml:2.*gone.yaml"),
        ("prefer_library: cblas", r"needs `fp: reassociate`"),
        ("exclude: ['src\\old']", r"with `/`"),
    ],
)
def test_a_bad_configuration(tmp_path, text, message):
    put(tmp_path / ".annopt.yaml", text)
    with pytest.raises(optimizer.InputError, match=message):
        optimizer.optimize([put(tmp_path / "a.c", STEP)], flags=[])


def test_globs(tmp_path):
    put(tmp_path / ".annopt.yaml", "include: src/\nexclude: ['*_test.c', src/vendor/*, '!src/vendor/ours.c']")
    names = ["a.c", "src/a.c", "src/deep/a_test.c", "src/vendor/b.c", "src/vendor/ours.c"]

    def selected(**options):
        return list(filter(lambda name, setup=prepare(Options(**options)): setup.selects(tmp_path / name), names))  # noqa: B008

    assert selected() == ["src/a.c", "src/vendor/ours.c"]
    assert selected(exclude=["ours.c", "!*_test.c"]) == ["src/a.c", "src/deep/a_test.c"]
    assert selected(include=["./a.c"]) == ["a.c"]


def test_an_excluded_file_is_not_parsed_but_still_copied(tmp_path):
    put(tmp_path / "a.c", STEP + "{")
    assert succeed(tmp_path, "check", "a.c", "--exclude", "*.c").stdout == b""
    succeed(tmp_path, "optimize", "a.c", "--exclude", "*.c", "-o", "out.c")
    assert (tmp_path / "out.c").read_text() == STEP + "{"


def test_a_disabled_rule(tmp_path):
    put(tmp_path / ".annopt.yaml", "disable: missed-*")
    review = optimizer.check([put(tmp_path / "a.c", STEP + OVERLAP)], flags=[])
    assert [each.rule.name for each in review.diagnostics] == ["overlapping-arguments"]


def test_comments_bind_the_rewrite(tmp_path):
    nest = "for (int t = 0; t < 9; t++) { HEAD\n for (int i = 0; i < n; i++) y[i] *= 2; INNER\n"
    nest += " for (int i = 0; i < n; i++) y[i] += x[i];\n}\n"
    pair = "for (int i = 0; i < n; i++) x[i] *= 2;\nfor (int i = 0; i < n; i++) x[i] += y[i];\n"

    def function(name, body, head=""):
        return f"void {name}(int n, double *x, double *y) {head}\n{{\n{body}}}\n".replace("HEAD", "").replace(
            "INNER", ""
        )

    text = [
        function("on_the_head", nest, "// NOANNOPT"),
        function("on_the_loop", nest.replace("HEAD", "// noannopt (too fragile)")),
        function("above", "/* NOANNOPTNEXTLINE(missed-optimization) */\n\n#pragma omp simd\n" + nest),
        function("inside", nest.replace("INNER", "// NOANNOPT")),
        function("between", f"// NOANNOPTBEGIN\n{nest}// NOANNOPTEND\n"),
        function("calls_it", "on_the_head(n, x, y);\n"),
        function("another_rule", nest.replace("HEAD", "// NOANNOPT(unused-result)")),
        function("in_a_string", nest.replace("HEAD", "") + '(void)"// NOANNOPT";\n'),
        function("the_rest", nest.replace("HEAD", "// NOANNOPT") + pair),
    ]
    outcome = run(put(tmp_path / "a.c", "".join(text)))
    done = [(function, last - first) for function, first, last in regions(outcome) if function != "inside"]
    assert done == [("another_rule", 3), ("in_a_string", 3), ("the_rest", 1)]
    assert all(first == last for function, first, last in regions(outcome) if function == "inside")
    assert {each.function for each in outcome.findings if each.code == "suppressed"} >= {"inside", "calls_it"}


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("NOANNOPTBEGIN", "has no `NOANNOPTEND`"),
        ("NOANNOPTEND", "has no `NOANNOPTBEGIN`"),
        ("NOANNOPT(stale)", "no rule `stale`"),
        ("NOANNOPTNEXT", "is none of"),
    ],
)
def test_a_bad_comment(tmp_path, comment, message):
    [error] = optimizer.optimize([put(tmp_path / "a.c", f"\n// {comment}\n{STEP}")], flags=[]).errors
    assert (error.line, message in error.cause) == (2, True)


def test_naming_a_function_leaves_the_others_as_they_are(tmp_path, monkeypatch):
    monkeypatch.setenv("ANNOPT_CACHE", str(tmp_path / "cache"))
    path = put(tmp_path / "a.cpp", f"namespace app {{\n{BOTH}}}\n")
    whole = run(path).rewrites[0].output
    assert [function for function, *_ in regions(run(path, functions=["product"]))] == ["app::product"]
    optimizer.save(run(path, functions=["app::step"]))
    assert optimizer.check([path], flags=[], options=Options(functions=["step"])).diagnostics == ()
    assert run(path, functions=["product"]).rewrites[0].output == whole
    done = annopt(tmp_path, "check", path, "--function", "app::stp")
    assert (done.returncode, b"did you mean `app::step`" in done.stderr) == (2, True)


def test_without_threads_a_program_needs_no_openmp_runtime(tmp_path):
    main = """
void sweep(int n, int steps, double *u, double *v)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) v[i * n + j] = (u[i * n - n + j] + u[i * n + n + j] + u[i * n + j - 1]) / 4;
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) u[i * n + j] = v[i * n + j] + v[i * n + j + 1];
    }
}
void shared(int n, double *a, double *b, double *c)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) a[i] = b[i] / c[i];
}
"""
    driver = """
#include <stdio.h>
void step(int, double *, double *), product(int, double *, double *, double *), sweep(int, int, double *, double *);
enum { N = 401 };
double a[N * N], b[N * N], c[N * N];
int main(void)
{
    for (int i = 0; i < N * N; i++) a[i] = i % 7, b[i] = i % 5;
    step(N * N, a, b), product(N, a, b, c), sweep(N, 6, c, a);
    fwrite(c, 1, sizeof c, fopen("out", "w"));
}
"""
    path = put(tmp_path / "a.c", BOTH + main)
    outcome = run(path, threads=False)
    assert [function for function, *_ in regions(outcome)] == ["step", "product", "sweep"]
    assert not any(each.missing_flags for each in outcome.findings)
    put(tmp_path / "main.c", driver)
    execute(["gcc", "-O2", "a.c", "main.c"])
    execute(["./a.out"])
    wanted = (tmp_path / "out").read_bytes()
    put(path, outcome.rewrites[0].output.rpartition(b"void shared")[0])
    execute(["gcc", "-O2", "-fopenmp", "-Wall", "-Werror", "-c", "a.c"])
    execute(["gcc", "a.o", "main.c"])
    execute(["./a.out"], environment={"OMP_NUM_THREADS": "3"})
    assert (tmp_path / "out").read_bytes() == wanted


def test_the_fingerprint_follows_what_can_change_a_rewrite(tmp_path):
    path = put(tmp_path / "a.c", PRODUCT)
    annotation = put(tmp_path / "mine.yaml", "format: 1\nlibrary: mine\nfunctions: [{name: f, effects: io}]\n")

    def fingerprint(**options):
        return prepare(Options(**options)).fingerprint(path)

    seen = [fingerprint(), fingerprint(threads=False), fingerprint(functions=["f"])]
    assert fingerprint(exclude=["b.c"], fp="strict") == seen[0]
    put(tmp_path / ".annopt.yaml", "annotations: mine.yaml")
    seen.append(fingerprint())
    put(annotation, annotation.read_text().replace("io}", "pure}"))
    assert len({*seen, fingerprint()}) == 5
