"""The `annopt` command and the Python API on good input."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from commandline import FUSIBLE, NOTHING_TO_DO, annopt, put, put_database, snapshot, succeed

import optimizer
from optimizer.harness.trial import ANNOPT


def test_version(tmp_path):
    assert succeed(tmp_path, "--version").stdout.decode() == f"annopt {optimizer.__version__}\n"


@pytest.mark.parametrize(
    ("command", "option"), [("optimize", b"--in-place"), ("kernel", b"--fix"), ("bench", b"--json")]
)
def test_help_loads_no_heavy_library(tmp_path, command, option):
    """Apart from pydantic, which Typer itself uses for a command's options."""
    done = succeed(tmp_path, command, "--help", PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert option in done.stdout
    assert "typer" in loaded
    assert not loaded & {"clang", "islpy", "jinja2", "pycparser", "rich", "yaml"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("optimize", "Name a FILE"),
        ("optimize a.c --in-place --diff", "Choose one"),
        ("optimize a.c -o b.c --in-place", "Choose one"),
        ("optimize a.c b.c -o c.c", "exactly one FILE"),
        ("optimize a.c --target opencl", "--target"),
        ("bench --target cuda", "--bundle DIR go together"),
        ("optimize a.c --fp fast", "--fp"),
        ("optimize a.c -j 0", "-j"),
        ("optimize a.c --report a.c", "would overwrite"),
        ("optimize a.c --in-place --report gone/r.json", "there is no folder gone"),
        ("revert", "FILE"),
    ],
)
def test_bad_usage(tmp_path, arguments, message):
    put(tmp_path / "a.c", FUSIBLE)
    before = snapshot(tmp_path)
    done = annopt(tmp_path, *arguments.split())
    assert done.returncode == 2
    assert message in done.stderr.decode()
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("text", [FUSIBLE, FUSIBLE.replace(b"\n", b"\r\n").rstrip()], ids=["lf", "crlf"])
def test_the_default_is_a_diff_that_gives_what_in_place_gives(tmp_path, text):
    patched, direct = put(tmp_path / "patched/a.c", text), put(tmp_path / "direct/a.c", text)
    done = succeed(patched.parent, "optimize", "a.c")
    assert patched.read_bytes() == text
    assert b"optimized in `step`" in done.stderr
    subprocess.run(["patch", "-p0", "--batch"], cwd=patched.parent, input=done.stdout, check=True)
    assert succeed(direct.parent, "optimize", "a.c", "--in-place").stdout == b""
    assert patched.read_bytes() == direct.read_bytes() != text


def test_in_place_changes_nothing_the_second_time_and_reverts(tmp_path):
    source = put(tmp_path / "a.c", FUSIBLE)
    source.chmod(0o640)
    (tmp_path / "link.c").symlink_to("a.c")
    succeed(tmp_path, "optimize", "link.c", "--in-place")
    first = snapshot(tmp_path)
    assert source.read_bytes() != FUSIBLE
    assert b"#line" not in source.read_bytes()
    succeed(tmp_path, "optimize", "link.c", "--in-place")
    assert snapshot(tmp_path) == first
    assert succeed(tmp_path, "revert", "link.c").stderr == b"link.c: reverted\n"
    assert succeed(tmp_path, "revert", "a.c").stderr == b"a.c: nothing to revert\n"
    assert (source.read_bytes(), source.stat().st_mode & 0o777) == (FUSIBLE, 0o640)
    assert (tmp_path / "link.c").is_symlink()


@pytest.mark.parametrize("text", [NOTHING_TO_DO, b""], ids=["plain", "empty"])
def test_the_output_is_written_even_if_unchanged(tmp_path, text):
    put(tmp_path / "a.c", text)
    succeed(tmp_path, "optimize", "a.c", "-o", "b.c")
    assert (tmp_path / "b.c").read_bytes() == text


def test_flags_follow_two_dashes_and_the_report_names_the_region(tmp_path):
    put(tmp_path / "inc/mine.h", "#if MINE != 2\n#error wrong flags\n#endif\n")
    put(tmp_path / "a.c", b"#include <mine.h>\n" + FUSIBLE)
    succeed(tmp_path, "optimize", "a.c", "-o", "b.c", "--report", "r.json", "--", "-I", "inc", "-DMINE=2", "-o", "a.o")
    (region,) = json.loads((tmp_path / "r.json").read_text())["regions"]
    assert (region["file"], region["function"], region["line"], region["status"]) == ("a.c", "step", 6, "optimized")
    assert b"#line" in (tmp_path / "b.c").read_bytes()


@pytest.mark.parametrize("name", ["./-a.c", "./@a.c"])
def test_a_source_whose_name_looks_like_a_flag(tmp_path, name):
    source = put(tmp_path / name, FUSIBLE)
    succeed(tmp_path, "optimize", name, "--in-place")
    assert b"annopt:begin" in source.read_bytes()
    succeed(tmp_path, "revert", name)
    assert source.read_bytes() == FUSIBLE


def test_a_database_gives_the_same_diff_in_its_own_order_for_any_number_of_jobs(tmp_path):
    names = ["c.c", "a.c", "b.c"]
    for size, name in enumerate(names):
        put(tmp_path / name, FUSIBLE + b"\n" * size)
    put_database(tmp_path, *names)
    serial, parallel = (succeed(tmp_path, "optimize", "-p", ".", "-j", jobs).stdout for jobs in "13")
    assert serial == parallel
    assert [line[4:] for line in serial.decode().splitlines() if line.startswith("--- ")] == names


def test_a_terminal_shows_progress(tmp_path):
    put(tmp_path / "a.c", NOTHING_TO_DO)
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*ANNOPT, "optimize", "a.c"], cwd=tmp_path, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), os.fdopen(screen, "rb", 0) as stream:  # Linux reports the far end's close as EIO.
            while chunk := stream.read(4096):
                shown += chunk
    assert process.returncode == 0
    assert b"1/1" in shown
    assert b"1/1" not in succeed(tmp_path, "optimize", "a.c").stderr


def test_the_python_api_writes_only_when_asked(tmp_path):
    source = put(tmp_path / "a.c", FUSIBLE)
    outcome = optimizer.optimize([source, tmp_path / "gone.c"], flags=[], options=optimizer.Options(fp="reassociate"))
    assert [finding.status for finding in outcome.findings] == ["optimized"]
    assert [error.path.name for error in outcome.errors] == ["gone.c"]
    assert source.read_bytes() == FUSIBLE
    optimizer.save(outcome)
    assert source.read_bytes() == outcome.rewrites[0].output != FUSIBLE
    assert optimizer.revert([source]).errors == ()
    assert source.read_bytes() == FUSIBLE


def test_every_public_name_can_be_imported():
    script = "from optimizer import *"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
