"""`annopt verify --build --run`: the user's own commands, before and after."""

import json
import re

import pytest
from commandline import annopt, put, snapshot, succeed

from optimizer.verification.printed import differences

KERNEL = """\
void two_steps(int n, const double *x, double *y, double *z)
{
    for (int i = 0; i < n; i++) y[i] += 0.5 * x[i];
    for (int i = 0; i < n; i++) z[i] -= y[i];
}

void never_called(int n, const double *x, double *y, double *z)
{
    for (int i = 0; i < n; i++) y[i] *= x[i];
    for (int i = 0; i < n; i++) z[i] += y[i];
}

int line(void) { return __LINE__; }
"""
MAIN = """\
#include <stdio.h>
#include <unistd.h>
void two_steps(int n, const double *x, double *y, double *z);
int line(void);
int main(int count, char **words)
{
    static double x[100], y[100], z[100];
    for (int i = 0; i < 100; i++) x[i] = i / 7.0;
    two_steps(100, x, y, count > 1 && words[1][0] == 's' ? y : z);
    printf("z=%.12g, line %d\\n", z[99], line());
    fprintf(count > 1 && words[1][0] == 'p' ? stdout : stderr, "process %d\\n", (int)getpid());
    return 0;
}
"""
BUILD = ("--build", "cc -Wall -Wextra -Werror kernel.c main.c -o program")


@pytest.fixture
def folder(tmp_path):
    put(tmp_path / "work/kernel.c", KERNEL)
    put(tmp_path / "work/main.c", MAIN)
    return tmp_path / "work"


def test_says_which_fast_paths_ran_and_changes_no_file(folder):
    before = snapshot(folder)
    build = f"cc {folder}/kernel.c main.c -o {folder}/program"
    done = succeed(folder, "verify", "kernel.c", "--build", build, "--run", "./program", "--report", "../report.json")
    regions = json.loads((folder.parent / "report.json").read_text())["regions"]
    assert [(each["line"], each["status"], each["fast"]) for each in regions] == [(3, "passed", 1), (9, "unchecked", 0)]
    assert b"kernel.c:9: not checked in `never_called`: the program never reached it" in done.stdout
    assert b"1 of 2 rewritten regions passed; 1 not checked" in done.stdout
    assert snapshot(folder) == before


def test_catches_an_edited_fast_path(folder):
    succeed(folder, "optimize", "--in-place", "kernel.c")
    text = (folder / "kernel.c").read_text()
    put(folder / "kernel.c", text.replace("0.5 *", "0.51 *", text.count("0.5 *") - 1))
    done = annopt(folder, "verify", "kernel.c", *BUILD, "--run", "./program")
    line = text[: text.index("    for (int i = 0; i < n; i++) y[i] += 0.5")].count("\n") + 1
    assert done.returncode == 1
    assert f"kernel.c:{line}: mismatch in `two_steps`" in done.stdout.decode()
    assert b"the original prints `z=-7.07142857143," in done.stdout


@pytest.mark.exhaustive
def test_a_rewritten_file_keeps_its_line_numbers(folder):
    succeed(folder, "optimize", "--in-place", "kernel.c")
    assert b"passed in `two_steps`" in succeed(folder, "verify", "kernel.c", *BUILD, "--run", "./program").stdout


@pytest.mark.exhaustive
def test_ignore_drops_lines(folder):
    command = ("verify", "kernel.c", *BUILD, "--run", "./program p")
    done = annopt(folder, *command)
    assert done.returncode == 1
    assert b"--ignore can drop it" in done.stdout
    assert b"passed in `two_steps`" in succeed(folder, *command, "--ignore", "^process").stdout


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("run", "reason"), [("./program s", b"guards always chose"), ("./program >/dev/null 2>&1", b"prints nothing")]
)
def test_what_shows_nothing_is_not_passed(folder, run, reason):
    done = succeed(folder, "verify", "kernel.c", *BUILD, "--run", run)
    assert reason in done.stdout
    assert b"0 of 2 rewritten regions passed" in done.stdout


@pytest.mark.exhaustive
def test_an_exit_status_that_differs_is_a_mismatch(folder):
    done = annopt(folder, "verify", "kernel.c", *BUILD, "--run", "./program && ! grep -q annopt kernel.c")
    assert done.returncode == 1
    assert b"the original exits with status 0, and the rewritten program exits with status 1" in done.stdout


@pytest.mark.exhaustive
def test_links_and_cmake_do_not_lead_back_to_the_folder(folder):
    put(folder / "build/CMakeCache.txt", f"CMAKE_HOME_DIRECTORY:INTERNAL={folder}\n")
    (folder / "here").symlink_to(folder)
    before = snapshot(folder)
    build = "test ! -e build/CMakeCache.txt && cc here/kernel.c main.c -o here/program"
    done = succeed(folder, "verify", "kernel.c", "--build", build, "--run", "./program")
    assert b"passed in `two_steps`" in done.stdout
    assert snapshot(folder) == before


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--build", "true"), b"--build and --run go together"),
        (("--ignore", "x"), b"--ignore needs"),
        ((*BUILD, "--run", "./program", "--ignore", "("), b"--ignore '('"),
        (("--build", "cc nothing.c", "--run", "true"), b"--build: error: with the original files it exits"),
        ((*BUILD, "--run", "./other"), b"--run: error: with the original files it exits with status 127"),
        (("--tolerance", "-1"), b"--tolerance must be"),
        (("--report", "kernel.c"), b"would overwrite"),
        (("absent.c", *BUILD, "--run", "./program"), b"absent.c: error: cannot read"),
        (("--", "absent.o"), b"absent.o: error: there is no such file"),
        (("--", "-lnowhere"), b"-lnowhere: error: the linker cannot find"),
    ],
)
def test_bad_input(folder, arguments, cause):
    done = annopt(folder, "verify", "kernel.c", *arguments)
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("expected", "actual", "agrees"),
    [
        ("x=1.0000000001,", "x=1.0000000002,", True),
        ("(1.5, 2.5)", "(1.5, 2.6)", False),
        ("1", "0.9999999999", True),
        ("10000000000001", "10000000000002", False),
        ("0.1235", "0.1234", True),
        ("0.1236", "0.1234", False),
        ("0.5", "0.6", False),
        ("1.234e+05", "1.235e+05", True),
        ("nan", "-nan", True),
        ("nan", "1.0", False),
        ("a  -0", "a 0", True),
        ("v1.2.3", "v1.2.4", False),
        ("a\nb", "a", False),
        ("time 1\na", "a\ntime 2", True),
    ],
)
def test_printed_numbers(expected, actual, agrees):
    assert (not list(differences(expected, actual, 1e-9, [re.compile("^time")], rounded=True))) == agrees
