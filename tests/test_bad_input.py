"""Bad input exits 2 with the file, the line and the cause, and touches no file."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import suppress

import pytest
from commandline import FUSIBLE, annopt, put, put_database, snapshot, succeed

import optimizer
from optimizer.harness.trial import ANNOPT


def refusal(folder, *arguments):
    before = snapshot(folder)
    done = annopt(folder, *arguments)
    assert done.returncode == 2, done.stderr.decode()
    assert snapshot(folder) == before
    return done.stderr.decode()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FUSIBLE + b"int broken(void) { return 1 + ; }\n", r"a\.c:9:\d+: error: .*expected expression"),
        (b'\n#include "gone.h"\n' + FUSIBLE, r"a\.c:2:\d+: error: .*gone\.h"),
        (FUSIBLE.decode().encode("utf-16"), r"a\.c:1: error: .*UTF-16"),
    ],
    ids=["syntax", "header", "utf-16"],
)
def test_a_bad_source(tmp_path, text, message):
    put(tmp_path / "a.c", text)
    assert re.search(message, refusal(tmp_path, "optimize", "a.c", "-o", "b.c"))


DEEP = {
    "sum": ("return a" + " + a" * 50_000 + ";", 4, 4),
    "not": ("return " + "!" * 5_000 + "a;", 4, 4),
    "brackets": ("return " + "(" * 300 + "a" + ")" * 300 + ";", 4, 4),
    "else-if": ("".join(f"if (a == {value}) return 1; else\n" for value in range(10_000)) + "return 0;", 4, 10_004),
}


@pytest.mark.parametrize("kind", ["sum", "not", "brackets", pytest.param("else-if", marks=pytest.mark.exhaustive)])
def test_nesting_too_deep_for_libclang(tmp_path, kind):
    body, first, last = DEEP[kind]
    put(tmp_path / "a.c", f"int before;\nint f(int a)\n{{\n{body}\n}}\nint after;\n")
    found = re.search(r"a\.c:(\d+)(:\d+)?: error: .*nest", refusal(tmp_path, "optimize", "a.c", "--in-place"))
    assert first <= int(found[1]) <= last


def test_a_misspelt_annotation_key(tmp_path):
    put(tmp_path / "a.c", FUSIBLE)
    put(tmp_path / "mine.yaml", "format: 1\nlibrary: mine\nheaders: []\nfunctoins: []\n")
    message = refusal(tmp_path, "optimize", "a.c", "--in-place", "--annotations", "mine.yaml")
    assert re.search(r"mine\.yaml:4(:\d+)?: error: .*functoins", message)


def test_a_meaning_knows_libm_and_no_undeclared_function(tmp_path):
    """Taken for undeclared, `fabsf` would return an `int`."""
    put(tmp_path / "a.c", "void halve(int, float *);\nvoid f(int n, float *x) { halve(n, x); halve(n, x); }\n")
    text = "format: 1\nlibrary: mine\nfunctions:\n  - name: halve\n    means: |\n      "
    text += "void halve(int n, float *x) { for (int i = 0; i < n; i++) x[i] = fabsf(x[i]) / 2; }\n"
    put(tmp_path / "mine.yaml", text)
    succeed(tmp_path, "optimize", "a.c", "-o", "b.c", "--annotations", "mine.yaml")
    assert b"x[i] = __builtin_fabsf(x[i]) / 2.0f;" in (tmp_path / "b.c").read_bytes()
    put(tmp_path / "mine.yaml", text.replace("fabsf", "size_of"))
    message = refusal(tmp_path, "optimize", "a.c", "--in-place", "--annotations", "mine.yaml")
    assert re.search(r"mine\.yaml:6: error: .*undeclared function 'size_of'", message)


def test_a_schedule_that_is_not_yaml(tmp_path):
    put(tmp_path / "a.c", FUSIBLE)
    put(tmp_path / "s.yaml", "\n- [fuse\n")
    assert re.search(r"s\.yaml:\d+", refusal(tmp_path, "optimize", "a.c", "--in-place", "--schedule", "s.yaml"))


def test_a_broken_or_missing_database(tmp_path):
    put(tmp_path / "a.c", FUSIBLE)
    assert "compile_commands.json: error: cannot read" in refusal(tmp_path, "optimize", "-p", ".", "--in-place")
    put(tmp_path / "compile_commands.json", '[\n{"directory": ".", "file": "a.c", "command": "gcc a.c"},\n{]')
    assert "compile_commands.json:3:2: error: not valid JSON" in refusal(tmp_path, "optimize", "-p", ".", "--in-place")


def test_damaged_markers(tmp_path):
    source = put(tmp_path / "a.c", FUSIBLE)
    succeed(tmp_path, "optimize", "a.c", "--in-place")
    before, _, after = source.read_bytes().rpartition(b"/* annopt:end */")
    source.write_bytes(before + after)
    assert re.search(r"a\.c:\d+", refusal(tmp_path, "revert", "a.c"))


def test_the_good_files_of_a_run_are_still_handled(tmp_path):
    bad = {"syntax.c": "int x = ;\n", "deep.c": f"int f(int a) {{ {DEEP['not'][0]} }}\n"}
    for name, text in bad.items():
        put(tmp_path / name, text)
    good = put(tmp_path / "good.c", FUSIBLE)
    put_database(tmp_path, *bad, "gone.c", "good.c")
    assert annopt(tmp_path, "optimize", "-p", ".", "--in-place", "--report", "r.json").returncode == 2
    report = json.loads((tmp_path / "r.json").read_text())
    assert [error["file"] for error in report["errors"]] == [str(tmp_path / name) for name in (*bad, "gone.c")]
    assert [region["status"] for region in report["regions"]] == ["optimized"]
    assert good.read_bytes() != FUSIBLE
    assert {name: (tmp_path / name).read_text() for name in bad} == bad


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda: 1 / 0, "internal error.*ZeroDivisionError"),
        (os.abort, "internal error.*SIGABRT"),
        (lambda: signal.raise_signal(signal.SIGALRM), "time limit"),
        (lambda: signal.raise_signal(signal.SIGKILL), "out of memory"),
    ],
    ids=["exception", "crash", "timeout", "killed"],
)
def test_a_mishap_inside_annopt_costs_one_file(tmp_path, monkeypatch, mishap, cause):
    from optimizer import pipeline

    rewrite = pipeline.rewrite
    monkeypatch.setattr(
        pipeline, "rewrite", lambda command, *rest: mishap() if command.file.name == "a.c" else rewrite(command, *rest)
    )
    outcome = optimizer.optimize([put(tmp_path / name, FUSIBLE) for name in ("a.c", "b.c")], flags=[])
    assert [done.path.name for done in outcome.rewrites] == ["b.c"]
    (error,) = outcome.errors
    assert re.search(rf"a\.c: error: .*{cause}", str(error))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_process_and_no_change(tmp_path, number):
    # Reading this header blocks, which holds the child until the signal comes.
    os.mkfifo(tmp_path / "slow.h")
    put(tmp_path / "a.c", b'#include "slow.h"\n' + FUSIBLE)
    before = snapshot(tmp_path)
    with (
        subprocess.Popen(
            [*ANNOPT, "optimize", "a.c", "--in-place"],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            # A test run in the background inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open_when_read(tmp_path / "slow.h", process),
    ):
        process.send_signal(number)
        # Standard error closes only when the child, which shares it, has ended too.
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors.strip()) == (128 + number, b"")
    assert snapshot(tmp_path) == before


def open_when_read(pipe, process):
    while True:
        with suppress(OSError):
            return os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb")
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
