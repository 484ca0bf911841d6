"""Annotations that no flag names: where they are found, which wins, and who notices when they change."""

import json
import time

import pytest
from commandline import annopt, put, put_database, succeed
from smalllibrary import CALLER, RIGHT, annotation, is_fused, lay_out, printed, printed_with, put_package, rewritten

import optimizer
from optimizer.library.discovery import installed

FLAGS = ("--", "-Iprefix/include")
IN_ORDER = [
    "system/annopt/vec.yaml",
    "user/annopt/vec/vec.yml",
    "listed/vec.yaml",
    "prefix/share/annopt/vec.yaml",
    "prefix/include/annopt/any.yaml",
    "prefix/include/annopt.yaml",
    "prefix/include/vec.yaml",
    "prefix/include/vec.annopt.yaml",
]


@pytest.fixture(autouse=True)
def _places(tmp_path, monkeypatch):
    lay_out(tmp_path)
    for variable, folder in (("XDG_DATA_DIRS", "system"), ("XDG_DATA_HOME", "user"), ("ANNOPT_PATH", "listed")):
        monkeypatch.setenv(variable, str(tmp_path / folder))


def test_each_place_overrides_those_before_it(tmp_path):
    assert not rewritten(tmp_path).changed
    for factor, place in enumerate(IN_ORDER, 1):
        put(tmp_path / place, annotation(factor))
        assert printed(tmp_path, rewritten(tmp_path).output) == printed_with(factor), place
    own = [each.path for each in installed([tmp_path / "prefix/include"]) if each.origin != "shipped"]
    assert own == [tmp_path / place for place in IN_ORDER]
    given = put(tmp_path / "given.yaml", annotation(20))
    assert printed(tmp_path, rewritten(tmp_path, annotations=[given]).output) == printed_with(20)


def test_discovery_can_be_switched_off(tmp_path):
    put(tmp_path / "prefix/include/vec.yaml", annotation())
    assert succeed(tmp_path, "optimize", "src/step.c", "--no-discovery", *FLAGS).stdout == b""
    put(tmp_path / ".annopt.yaml", "discovery: false\n")
    assert not rewritten(tmp_path).changed
    assert is_fused(rewritten(tmp_path, discovery=True))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_is_found(tmp_path, encoding):
    put(tmp_path / "prefix/include/Vec.YAML", annotation().replace("\n", "\r\n").encode(encoding))
    assert is_fused(rewritten(tmp_path))


def test_the_files_of_others_are_no_error(tmp_path):
    put(tmp_path / "prefix/include/vec.yaml", "functions: [a, b\n\t{")
    put(tmp_path / "prefix/include/vec.yml", "docs:\n  format: html\n  library: vec\n  functions: all\n")
    put(tmp_path / "prefix/include/vec.annopt.yml", b"\xff\x00")
    put(tmp_path / "prefix/include/annopt/action.yml", "name: build\nruns:\n  steps: []\n")
    put(tmp_path / "prefix/include/annopt.yaml", "fp: strict\n")
    put(tmp_path / "prefix/include/other.yaml", annotation())
    put(tmp_path / "listed/broken.yaml", "format: 2\nlibrary: other\nfunctions: [{name: other}]\n")
    put(tmp_path / "listed/elsewhere.yaml", annotation(keys="headers: [other/vec.h]"))
    assert not rewritten(tmp_path).changed


@pytest.mark.parametrize("place", ["prefix/include/vec.yaml", "listed/vec.yaml"])
def test_a_fault_in_a_file_that_applies_names_its_line(tmp_path, place):
    path = put(tmp_path / place, annotation().replace("requires", "require"))
    with pytest.raises(optimizer.InputError) as caught:
        rewritten(tmp_path)
    assert (caught.value.path, caught.value.line) == (path, 9)


def test_a_found_file_yields_to_a_function_of_the_program(tmp_path):
    put(tmp_path / "listed/vec.yaml", annotation(5, keys=""))
    own = "static void vec_add(int n, const double *x, double *y) { for (int i = 0; i < n; i++) y[i] += x[i]; }"
    put(tmp_path / "src/step.c", CALLER.replace("#include <vec.h>", f"void vec_scale(int, double, double *);\n{own}"))
    assert is_fused(rewrite := rewritten(tmp_path))
    assert printed(tmp_path, rewrite.output) == RIGHT


@pytest.mark.parametrize(
    ("value", "file"),
    [("vecpy", "vec.yaml"), ("vecpy.data", "data/vec.yaml"), ("vecpy:data", "data/a.yml"), ("vecpy:v.yaml", "v.yaml")],
)
def test_a_package_is_read_but_not_imported(tmp_path, value, file):
    site = tmp_path / "site"
    put_package(site, "vecpy", "annopt.annotations", f"vec = {value}\ngone = absent.data")
    put(site / "vecpy/__init__.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    put(site / "vecpy" / file, annotation())
    succeed(tmp_path, "optimize", "src/step.c", "-o", "fast.c", *FLAGS, PYTHONPATH=str(site))
    assert b"fuse" in (tmp_path / "fast.c").read_bytes()
    assert not (tmp_path / "ran").exists()


def test_a_helper_in_another_file_brings_its_annotations(tmp_path):
    put(tmp_path / "prefix/include/vec.yaml", annotation(3))
    twice, add = "void twice(int n, double a, double *x)", "void add(int n, const double *x, double *y)"
    put(tmp_path / "thin.c", f"#include <vec.h>\n{twice} {{ vec_scale(n, a, x); }}\n{add} {{ vec_add(n, x, y); }}\n")
    caller = CALLER.replace("#include <vec.h>", f"{twice};\n{add};").replace("vec_scale", "twice")
    put(tmp_path / "src/step.c", caller.replace("vec_add", "add"))
    put_database(tmp_path, "src/step.c", "thin.c", flags=("-Iprefix/include",))
    (rewrite,) = optimizer.optimize([tmp_path / "src/step.c"], build=tmp_path).rewrites
    assert printed(tmp_path, rewrite.output, "thin.c") == printed_with(3)


def test_the_cache_notices_a_file_that_appears_changes_and_goes(tmp_path, monkeypatch):
    monkeypatch.setenv("ANNOPT_CACHE", str(tmp_path / "cache"))

    def result():
        time.sleep(0.05)  # The cache keeps nothing of a file that has only just changed.
        output = rewritten(tmp_path).output
        (entry,) = tmp_path.glob("cache/*/rewrite-*")
        inode = entry.stat().st_ino
        assert rewritten(tmp_path).output == output
        assert entry.stat().st_ino == inode
        return printed(tmp_path, output)

    assert result() == RIGHT
    put(tmp_path / "prefix/share/annopt/vec.yaml", annotation(2))
    assert result() == printed_with(2)
    beside = put(tmp_path / "prefix/include/vec.yaml", annotation(3))
    assert result() == printed_with(3)
    put(beside, annotation(4))
    assert result() == printed_with(4)
    beside.unlink()
    assert result() == printed_with(2)


def test_a_region_is_stale_once_its_annotation_changes(tmp_path):
    source, flags = tmp_path / "src/step.c", [f"-I{tmp_path}/prefix/include"]

    def rules():
        return [each.rule.name for each in optimizer.check([source], flags=flags).diagnostics]

    file = put(tmp_path / "prefix/include/vec.yaml", annotation(2))
    put(source, rewritten(tmp_path).output)
    put(file, f"# A remark.\n{annotation(2).replace(' * x[i]', '*x[i]')}  - {{name: vec_log, effects: io}}\n")
    assert rules() == []
    put(file, annotation())
    assert rules() == ["stale-region"]
    put(source, rewritten(tmp_path).output)
    assert (rules(), printed(tmp_path, source.read_bytes())) == ([], RIGHT)
    file.unlink()
    assert rules() == ["stale-region"]


def test_the_launcher_uses_a_found_file_and_lists_it_as_a_dependency(tmp_path):
    put(tmp_path / "prefix/share/annopt/vec.yaml", annotation(2))
    succeed(tmp_path, "cc", "gcc", "-Iprefix/include", "-MD", "-c", "src/step.c", "-o", "step.o")
    assert printed(tmp_path, "", "step.o") == printed_with(2)
    assert "prefix/share/annopt/vec.yaml" in (tmp_path / "step.d").read_text()


def test_explain_and_kernel_find_annotations(tmp_path):
    put(tmp_path / "prefix/include/vec.yaml", annotation())
    assert "a fast path for" in optimizer.explain(tmp_path / "src/step.c", 6, flags=[f"-I{tmp_path}/prefix/include"])
    assert b"void vec_add(" in succeed(tmp_path, "kernel", "vec_add", *FLAGS).stdout
    assert b"no annotation has" in annopt(tmp_path, "kernel", "vec_add", "--no-discovery", *FLAGS).stderr


def test_an_installed_library_can_be_preferred(tmp_path):
    dot = "double vec_dot(int n, const double *x, const double *y)"
    body = "{ double s = 0; for (int i = 0; i < n; i++) s += x[i] * y[i]; return s; }"
    entry = {"name": "vec_dot", "summation": "open", "means": f"{dot} {body}"}
    put(tmp_path / "listed/vec.yaml", json.dumps({"format": 1, "library": "vec", "functions": [entry]}))
    put(tmp_path / "src/step.c", f"{dot.replace('vec_', 'own_')} {body}\n")
    assert b"vec_dot" in rewritten(tmp_path, fp="reassociate", prefer_library="vec").output
