"""`annopt cc` under real builds: the objects are optimized, and nothing else tells that it ran."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import typer.main
from commandline import annopt, put, put_database, snapshot, succeed

from optimizer.cli.app import app
from optimizer.frontend.commands import find_commands
from optimizer.frontend.flags import LAUNCHER_OPTIONS
from optimizer.launcher.invocation import Invocation

exhaustive = pytest.mark.exhaustive

HEADER = """\
void scale(int n, double factor, double *y);
void add(int n, const double *x, double *y);
void step(int n, const double *x, double *y);
static inline const char *header(void) { return __FILE__; }
"""
HELPERS = """\
#include "vec.h"
void scale(int n, double factor, double *y) { for (int i = 0; i < n; i++) y[i] *= factor; }
void add(int n, const double *x, double *y) { for (int i = 0; i < n; i++) y[i] += x[i]; }
"""
STEP = """\
#include "vec.h"
void step(int n, const double *x, double *y)
{
    scale(n, 0.5, y);
    add(n, x, y);
}
"""
MAIN = """\
#include <stdio.h>
#include "vec.h"
static double x[5000], y[5000];
int main(void)
{
    for (int i = 0; i < 5000; i++) x[i] = i, y[i] = 2;
    step(5000, x, y);
    printf("%g\\n", y[4000]);
}
"""
ALONE = """\
#include <stdio.h>
#include "vec.h"
void step(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] *= 0.5;
    for (int i = 0; i < n; i++) y[i] += x[i];
    { int unused; }
    printf("%s %s:%d %s\\n", __BASE_FILE__, __FILE__, __LINE__, header());
}
"""
MAKEFILE = """\
CFLAGS = -O2 -MMD
program: src/main.o src/step.o src/vec.o
\t$(CC) $^ -o $@
-include src/*.d
"""
CMAKE = """\
cmake_minimum_required(VERSION 3.18)
project(steps C)
include(CheckIncludeFile)
check_include_file(stdio.h HAS_STDIO)
add_subdirectory(src)
"""


@pytest.fixture(autouse=True)
def _surroundings(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ANNOPT_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path_factory.mktemp("ccache")))
    for name in ("MAKEFLAGS", "MAKELEVEL", "CC", "CFLAGS", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path):
    files = {"vec.h": HEADER, "vec.c": HELPERS, "step.c": STEP, "main.c": MAIN, "alone.c": ALONE}
    for name, text in files.items():
        path = put(tmp_path / "src" / name, text)
        os.utime(path, (time.time() - 60,) * 2)
    return tmp_path


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def is_optimized(binary):
    return "annopt_step" in run(binary.parent, "nm", binary).stdout


def database(project):
    return put_database(project, "src/main.c", "src/step.c", "src/vec.c", flags=("-O2",))


def change_helper(project):
    put(project / "src/vec.c", HELPERS.replace("+= x[i]", "+= 2 * x[i]"))


def cache_hits(folder):
    counts = dict(line.split() for line in run(folder, "ccache", "--print-stats").stdout.splitlines())
    return int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])


@pytest.mark.parametrize(
    ("compiler", "folder", "source", "flags"),
    [
        ("gcc", "src", "alone.c", []),
        ("clang-19", ".", "{}/src/alone.c", ["-ffile-prefix-map={}=/top"]),
        pytest.param("gcc", ".", "{}/src/alone.c", ["-ffile-prefix-map={}=/top"], marks=exhaustive),
        pytest.param("gcc", "out", "../src/alone.c", ["-g3", "-gdwarf-4"], marks=exhaustive),
        pytest.param("gcc", "src", "./alone.c", ["-I."], marks=exhaustive),
        pytest.param("gcc", "src", "alone.c", ["-I."], marks=exhaustive),
        pytest.param("g++", ".", "src/alone.c", [], marks=exhaustive),
        pytest.param("clang-19", "src", "alone.c", [], marks=exhaustive),
    ],
)
def test_names_lines_messages_and_dependencies_are_the_originals(project, compiler, folder, source, flags):
    here = project / folder
    here.mkdir(exist_ok=True)
    words = [compiler, "-O2", "-g", "-Wall", "-MMD", "-c", *(each.format(project) for each in (*flags, source))]

    def observe(*launcher):
        messages = run(here, *launcher, *words).stderr
        run(here, compiler, project / "src/main.c", "alone.o", "-o", "program")
        unit = re.search(r"DW_AT_name.*: (.*)", run(here, "readelf", "--debug-dump=info", "alone.o").stdout)[1]
        return messages, run(here, "./program").stdout, (here / "alone.d").read_text().replace("\\", "").split(), unit

    expected, files = observe(), snapshot(project).keys()
    assert "unused" in expected[0]
    assert observe("annopt", "cc") == expected
    assert is_optimized(here / "alone.o")
    assert b".annopt" not in (here / "alone.o").read_bytes()
    assert snapshot(project).keys() == files
    assert not list(project.rglob(".annopt*"))


def test_odd_names_and_bytes(project):
    folder = project / "a b#$ é"
    put(folder / "vec.h", HEADER)
    put(folder / "x y.c", b"\xef\xbb\xbf" + ALONE.replace("\n", "\r\n").encode())
    words = ["gcc", "-O2", "-Wp,-MMD,deps", "-c", f"{folder.name}/x y.c", "-o", f"{folder.name}/x y.o"]
    run(project, *words)
    expected = (project / "deps").read_text().replace("\\\n", "").split()
    assert run(project, "annopt", "cc", *words).stderr == ""
    assert is_optimized(folder / "x y.o")
    assert (project / "deps").read_text().replace("\\\n", "").split() == expected


@pytest.mark.parametrize(
    "compiler", [pytest.param("annopt cc gcc", marks=exhaustive), "annopt cc ccache gcc", "ccache annopt cc gcc"]
)
@pytest.mark.exhaustive
def test_make_builds_again_when_an_inlined_helper_changes(project, compiler):
    put(project / "Makefile", MAKEFILE)
    database(project)
    sources = snapshot(project)

    def build():
        assert run(project, "make", "-j2", f"CC={compiler}").stderr == ""
        assert is_optimized(project / "src/step.o")
        return run(project, "./program").stdout

    assert build() == "4001\n"
    assert snapshot(project).items() >= sources.items()
    run(project, "make", "--question")
    if "ccache" in compiler:
        (project / "src/step.o").unlink()
        (project / "src/step.d").unlink()
        assert build() == "4001\n"
        assert cache_hits(project) == 1
    change_helper(project)
    assert build() == "8001\n"


@pytest.mark.parametrize(
    ("generator", "launcher"),
    [
        ("Unix Makefiles", "annopt;cc"),
        pytest.param("Ninja", "annopt;cc;ccache", marks=exhaustive),
        pytest.param("Ninja", "ccache;annopt;cc;--no-threads", marks=exhaustive),
    ],
)
def test_cmake_builds_again_when_an_inlined_helper_changes(project, generator, launcher):
    put(project / "CMakeLists.txt", CMAKE)
    put(project / "src/CMakeLists.txt", "add_executable(program main.c step.c vec.c)\n")
    settings = [f"-DCMAKE_C_COMPILER_LAUNCHER={launcher}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    run(project, "cmake", "-B", "build", "-G", generator, "-DCMAKE_BUILD_TYPE=Release", *settings)
    sources, program = snapshot(project / "src"), project / "build/src/program"
    assert "warning" not in str(run(project, "cmake", "--build", "build", "-j2"))
    assert is_optimized(program)
    assert run(project, program).stdout == "4001\n"
    assert snapshot(project / "src") == sources
    assert "Building" not in run(project, "cmake", "--build", "build").stdout
    change_helper(project)
    run(project, "cmake", "--build", "build", "-j2")
    assert is_optimized(program)
    assert run(project, program).stdout == "8001\n"


@exhaustive
def test_cmake_takes_it_as_the_compiler(project, monkeypatch):
    put(project / "CMakeLists.txt", CMAKE)
    put(project / "src/CMakeLists.txt", "add_executable(program main.c step.c vec.c)\n")
    monkeypatch.setenv("CC", "annopt cc gcc")
    run(project, "cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    assert "warning" not in str(run(project, "cmake", "--build", "build"))
    assert is_optimized(project / "build/src/program")


def test_helpers_stay_calls_if_the_build_could_not_renew_them(project, monkeypatch):
    database(project)
    words = ("gcc", "-O2", "-c", "src/step.c")
    succeed(project, "cc", *words)
    assert not is_optimized(project / "step.o")
    succeed(project, "cc", "-p", ".", *words)
    assert is_optimized(project / "step.o")
    # This ccache preprocesses without annopt, so it cannot know of the helpers' file.
    monkeypatch.setenv("CCACHE_PREFIX", str(put(project / "wrapper", '#!/bin/sh\nannopt cc -p . "$@"\n')))
    (project / "wrapper").chmod(0o755)
    run(project, "ccache", *words, "-MD")
    assert not is_optimized(project / "step.o")
    run(project, "ccache", "gcc", "-O2", "-c", "src/alone.c")
    assert is_optimized(project / "alone.o")


@exhaustive
def test_a_generated_helper_stays_a_call(project):
    build = put(project / "build/vec.c", HELPERS).parent
    put_database(build, "../src/step.c", "vec.c", flags=("-O2", "-I../src"))
    succeed(build, "cc", "gcc", "-O2", "-MD", "-c", "../src/step.c")
    assert not is_optimized(build / "step.o")


def test_sources_that_are_linked_at_once_are_a_project(project):
    put(project / "flags", '-O2 "src/step.c"\n-lm')
    succeed(project, "cc", "gcc", "src/main.c", "@flags", "src/vec.c", "-o", "program")
    assert is_optimized(project / "program")
    assert run(project, "./program").stdout == "4001\n"


@exhaustive
def test_a_rewritten_source_is_compiled_as_it_is(project):
    succeed(project, "optimize", "--in-place", "src/alone.c", "--", "-O2")
    words = ("gcc", "-O2", "-g", "-c", "src/alone.c")
    run(project, *words, "-o", "plain.o")
    succeed(project, "cc", *words)
    assert (project / "alone.o").read_bytes() == (project / "plain.o").read_bytes()


@pytest.mark.parametrize(
    ("files", "flags", "cause"),
    [
        ({"src/alone.c": ALONE + "int outer(void) { int inner(void) { return 1; } return inner(); }"}, [], ":10:"),
        pytest.param({".annopt.yaml": "thread: no"}, [], ".annopt.yaml:1", marks=exhaustive),
        ({}, ["-Werror=unused-macros"], "does not compile"),
        (
            {
                "src/alone.c": '#include "outer.h"\n' + ALONE,
                "lib/outer.h": '#include "size.h"\n',
                "config/size.h": "int size = 1;",
                "src/size.h": "int size = 2;",
            },
            ["-Ilib", "-Iconfig"],
            "other headers",
        ),
    ],
)
def test_on_a_failure_the_original_is_compiled_with_one_warning(project, files, flags, cause):
    for name, text in files.items():
        put(project / name, text)
    words = ("gcc", "-O2", "-MMD", *flags, "-c", "src/alone.c")
    run(project, *words)
    expected = [(project / name).read_bytes() for name in ("alone.o", "alone.d")]
    (project / "alone.o").unlink()
    (warning,) = succeed(project, "cc", *words).stderr.decode().splitlines()
    assert "warning: annopt" in warning
    assert cause in warning
    assert [(project / name).read_bytes() for name in ("alone.o", "alone.d")] == expected


def test_the_compilers_own_failure_is_kept(project):
    words = ("gcc", "-Wall", "-Werror", "-c", "src/alone.c")
    expected = subprocess.run(words, cwd=project, capture_output=True, check=False)
    done = annopt(project, "cc", *words)
    assert (done.returncode, done.stderr) == (1, expected.stderr)


@pytest.mark.parametrize(
    "line",
    [
        "gcc main.o step.o -o program",
        "gcc @objects -o program",
        "gcc @missing -c alone.c",
        "gcc -E alone.c",
        "gcc -MM alone.c",
        "gcc -MD -MF - -c alone.c",
        "gcc -fsyntax-only alone.c",
        "gcc -c start.S",
        "gcc -x assembler -c alone.c",
        "gcc -x c-header vec.h",
        "gcc -x c -c -",
        "gcc -c missing.c",
        "gcc -c conftest.c",
        "gcc -c alone.c -o CMakeFiles/cmTC_1a2b3.dir/alone.o",
        "gcc --version",
        "gfortran -c solver.f90",
    ],
)
def test_the_rest_passes_through_before_anything_is_loaded(project, line):
    here = project / "src"
    for name in ("objects", "start.S", "conftest.c", "solver.f90"):
        put(here / name, "main.o")
    compiler, *arguments = line.split()
    put(here / compiler, '#!/bin/sh\necho "$@" "${LC_CTYPE-}"\nexit 7\n').chmod(0o755)
    plain = {"PATH": os.environ["PATH"], "PYTHONPROFILEIMPORTTIME": "1"}
    command = ["annopt", "cc", "--fp", "strict", f"./{compiler}", *arguments]
    done = subprocess.run(command, cwd=here, env=plain, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.split()) == (7, arguments)
    loaded = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "optimizer" in loaded
    assert loaded.isdisjoint({"typer", "clang", "yaml", "pydantic", "subprocess"})


def test_a_word_is_a_source_only_where_it_is_an_input():
    invocation = Invocation(
        ["ccache", "cc", "-MT", "a.c", "-include", "b.c", "a.c", "-x", "c++", "d.inc", "-xnone", "e"]
    )
    assert (invocation.driver, invocation.sources) == (["ccache", "cc"], {4: "a.c", 7: "d.inc"})


def test_bad_usage(project):
    assert annopt(project, "cc").returncode == 2
    assert b"No such option" in annopt(project, "cc", "--no-thread", "gcc", "-c", "src/alone.c").stderr
    done = annopt(project, "cc", "./no-compiler", "main.o")
    assert (done.returncode, b"cannot run `./no-compiler`" in done.stderr) == (127, True)


def test_the_quick_path_knows_the_options():
    options = [each for each in typer.main.get_command(app).commands["cc"].params if each.param_type_name == "option"]
    assert {name for option in options if not option.is_flag for name in option.opts} == LAUNCHER_OPTIONS


def test_a_database_may_name_the_launcher(tmp_path):
    words = ["ccache", "/bin/annopt", "cc", "--fp", "strict", "-v", "g++", "-O2", "-c", "a.c"]
    put(tmp_path / "compile_commands.json", json.dumps([{"directory": ".", "file": "a.c", "arguments": words}]))
    (command,) = find_commands([], tmp_path)
    assert (command.compiler, command.flags) == ("g++", ("-O2",))


def test_an_interrupted_compilation_leaves_nothing(project):
    script = '#!/bin/sh\ncase " $* " in *" -c "*) touch started; exec sleep 60;; esac\nexec gcc "$@"\n'
    put(project / "slow", script).chmod(0o755)
    with subprocess.Popen(["annopt", "cc", "./slow", "-c", "src/alone.c"], cwd=project) as launcher:
        while not (project / "started").exists() and launcher.poll() is None:
            time.sleep(0.02)
        assert list(project.glob(".annopt*"))
        launcher.terminate()
    assert launcher.returncode == 128 + signal.SIGTERM
    assert not list(project.glob(".annopt*"))
