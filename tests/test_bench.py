"""`annopt bench`, on cases whose drivers print made-up times."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from commandline import annopt, put, snapshot, succeed

DRIVER = r"""
#include <stdio.h>
extern const double seconds;
double value(void);
int main(void) { printf("value %.6f\n", value()); fprintf(stderr, "seconds=%g\n", seconds); }
"""


def put_case(folder, kernel="return 1;", expert="return 1;", keys=""):
    put(folder / "case.toml", f'about = "A value."\n{keys}')
    put(folder / "driver.c", DRIVER)
    for name, body, seconds in (("kernel", kernel, 0.5), ("expert", expert, 0.125)):
        if body:
            code = f"int puts(const char *);\nconst double seconds = {seconds};\ndouble value(void) {{ {body} }}\n"
            put(folder / f"{name}.c", code)


def bench(folder, *options):
    done = annopt(folder, "bench", "--rounds", "1", "--json", "out.json", *options)
    figures = json.loads((folder / "out.json").read_text())
    return done, figures, {case["name"]: case for case in figures["cases"]}


def test_the_table_the_json_and_the_chart(tmp_path):
    put_case(tmp_path / "cases/a/x<&>y")
    put_case(tmp_path / "cases/b/alone", expert="")
    done, figures, cases = bench(tmp_path, "--no-peers", "--threads", "2", "--chart", "out.svg")
    assert done.returncode == 0
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in done.stdout.decode().splitlines()[4:]]
    assert rows == [
        ["a/x<&>y", "500.0 ms", "1.00x", "4.00x", "0.25"],
        ["b/alone", "500.0 ms", "1.00x", "-", "-"],
        ["geometric mean", "", "1.00x", "4.00x", "0.25"],
    ]
    assert (figures["format"], figures["threads"], figures["rounds"]) == (1, 2, 1)
    assert figures["processor"] in done.stdout.decode()
    assert "gcc" in figures["compilers"]["annopt"]["version"]
    assert cases["a/x<&>y"]["seconds"] == {"original": 0.5, "annopt": 0.5, "expert": 0.125}
    assert cases["b/alone"]["notes"] == ["annopt left it unchanged"]
    texts = {node.text for node in ElementTree.parse(tmp_path / "out.svg").findall(".//{*}text")}
    assert {"a/x<&>y", "b/alone", "geometric mean", "expert", "4.00"} <= texts


def test_a_peer_with_wrong_results_is_left_out(tmp_path):
    put_case(tmp_path / "cases/a/one", kernel="\n#ifdef __FAST_MATH__\nreturn 2;\n#endif\nreturn 1;")
    done, figures, cases = bench(tmp_path)
    assert done.returncode == 0
    assert "-Ofast" in figures["compilers"]["autopar"]["flags"]
    assert "autopar" not in cases["a/one"]["seconds"]
    assert b"autopar is left out: wrong results" in done.stderr
    assert "polly" in cases["a/one"]["seconds"] or not shutil.which("clang-19")


def test_wrong_results_are_not_timed_and_do_not_stop_the_rest(tmp_path):
    put_case(tmp_path / "cases/a/bad", expert="return 1.001;")
    put_case(tmp_path / "cases/a/good", keys="timed = false")
    done, _, cases = bench(tmp_path, "--no-peers", "--chart", "out.svg")
    assert done.returncode == 1
    assert [(case["status"], case["seconds"]) for case in cases.values()] == [("wrong", {}), ("ok", {})]
    assert b"`value 1.001000`" in done.stderr


def test_tolerance_and_ignored_lines(tmp_path):
    put_case(tmp_path / "one", expert='puts("took 3 ms"); return 1.001;')
    done = succeed(tmp_path, "bench", "one", "--no-peers", "--rounds=1", "--tolerance=0.01", "--ignore=^took")
    assert b"4.00x" in done.stdout


def test_an_original_that_does_not_build_names_its_packages(tmp_path):
    put_case(tmp_path / "cases/a/one", keys='libs = ["-lno-such"]\npackages = ["libno-such-dev"]')
    done, _, cases = bench(tmp_path, "--no-peers")
    assert (done.returncode, cases["a/one"]["status"]) == (2, "broken")
    assert b"libno-such-dev" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "cases: error: no such folder"),
        ("empty", "no case.toml"),
        ("bad", "bad/case.toml: error:"),
        ("one --rounds 0", "--rounds"),
        ("one --tolerance inf", "finite"),
        ("one --ignore (", "no regular expression"),
        ("one --json same --chart same", "would overwrite the file of --chart"),
        ("one --chart gone/a.svg", "there is no folder gone"),
    ],
)
def test_bad_usage(tmp_path, arguments, message):
    put_case(tmp_path / "one")
    put(tmp_path / "bad/case.toml", "about = ")
    (tmp_path / "empty").mkdir()
    before = snapshot(tmp_path)
    done = annopt(tmp_path, "bench", *arguments.split())
    assert done.returncode == 2
    assert message in done.stderr.decode()
    assert snapshot(tmp_path) == before
