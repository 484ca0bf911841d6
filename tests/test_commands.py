"""Compile commands: from a database, from flags, and by searching upward."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from commandline import put, put_database

from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand, find_commands


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.delenv("CXX", raising=False)


def from_entries(*entries, files=(), flags=None):
    put(Path("compile_commands.json"), json.dumps([{"directory": ".", "file": "a.c"} | entry for entry in entries]))
    return find_commands([Path(file) for file in files], Path(), flags)


@pytest.mark.parametrize(
    ("command", "compiler", "flags"),
    [
        ("gcc -O2 -c a.c -o a.o", "gcc", ("-O2",)),
        ("gcc -oa.o -c a.c b.c libx.a -I inc", "gcc", ("-I", "inc")),
        ("ccache distcc gcc -DX a.c", "gcc", ("-DX",)),
        ("env CCACHE_DIR=cache /bin/sccache clang a.c", "clang", ()),
        (r"""gcc -DNAME=\"x\" "-DTWO=a b" a.c""", "gcc", ('-DNAME="x"', "-DTWO=a b")),
        ("gcc -MD -MT a.o -MF a.d -include a.h a.c", "gcc", ("-MD", "-MT", "a.o", "-MF", "a.d", "-include", "a.h")),
        ("gcc -x c++ a.c -x none b.o", "gcc", ("-x", "c++")),
        ("clang -c -Wp,-DX,-UY -- a.c", "clang", ("-DX", "-UY")),
    ],
)
def test_flags_are_the_command_less_compiler_inputs_and_output(tmp_path, command, compiler, flags):
    assert from_entries({"command": command}) == [CompileCommand(tmp_path / "a.c", tmp_path, compiler, flags)]


def test_relative_paths_start_in_the_directory_of_the_entry(tmp_path):
    (command,) = from_entries({"directory": "build", "file": "../src/a.c", "arguments": ["bin/cc", "../src/a.c"]})
    assert command == CompileCommand(tmp_path / "src/a.c", tmp_path / "build", str(tmp_path / "build/bin/cc"), ())


@pytest.mark.parametrize(
    ("compiler", "flags", "file", "language"),
    [
        ("gcc", (), "a.c", "c"),
        ("gcc", (), "a.cpp", "c++"),
        ("gcc", (), "a.C", "c++"),
        ("g++", (), "a.c", "c++"),
        ("/opt/c++/bin/gcc", (), "a.c", "c"),
        ("clang++-19", (), "a.c", "c++"),
        ("mpicxx", (), "a.c", "c++"),
        ("g++", ("-x", "c"), "a.c", "c"),
        ("gcc", ("-xc++",), "a.inc", "c++"),
    ],
)
def test_language(compiler, flags, file, language):
    assert CompileCommand(Path(file), Path(), compiler, flags).language == language


def test_a_file_listed_twice_gets_its_first_command():
    (command,) = from_entries({"command": "gcc -DFIRST a.c"}, {"file": "./a.c", "command": "gcc -DSECOND a.c"})
    assert command.flags == ("-DFIRST",)


def test_other_languages_are_passed_over():
    others = [{"file": file, "command": f"gcc {file}"} for file in ("b.f90", "c.S", "d.cu")]
    commands = from_entries(*others, {"file": "e.c", "command": "clang -x cuda e.c"}, {"command": "gcc a.c"})
    assert [command.file.name for command in commands] == ["a.c"]


def test_response_files_are_expanded():
    put(Path("outer.rsp"), '-DA @inner.rsp\r\n"-DC=1 2"')
    put(Path("inner.rsp"), "-DB")
    assert from_entries({"command": "gcc @outer.rsp a.c"})[0].flags == ("-DA", "-DB", "-DC=1 2")


@pytest.mark.parametrize(("name", "cause"), [("gone.rsp", "No such file"), ("loop.rsp", "includes itself")])
def test_a_bad_response_file_fails_only_its_own_source(name, cause):
    put(Path("loop.rsp"), "@loop.rsp")
    error, good = from_entries({"command": f"gcc @{name} a.c"}, {"file": "b.c", "command": "gcc b.c"})
    assert name in error.cause
    assert cause in error.cause
    assert good.file.name == "b.c"


def test_files_select_entries_and_flags_are_appended(tmp_path):
    entry = {"directory": "build", "file": "../a.c", "command": "gcc -Iown ../a.c"}
    files = ["a.c", "./a.c", "c.c"]
    found, missing = from_entries(entry, {"file": "b.c", "command": "gcc b.c"}, files=files, flags=["-Imine", "-DX"])
    assert found.file == Path("a.c")
    assert found.flags == ("-Iown", "-I", str(tmp_path / "mine"), "-DX")
    assert "has no command for this file" in missing.cause


def test_a_database_may_have_a_bom_and_crlf(tmp_path):
    path = put_database(tmp_path, "a.c", flags=("-DX",))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert find_commands([], path)[0].flags == ("-DX",)


GOOD = '{"directory": ".", "file": "a.c", "command": "gcc a.c"}'


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "not valid JSON"),
        (f"[\n{GOOD}\n{GOOD}]", 3, "not valid JSON"),
        ("[" * 100_000, 1, "too deep"),
        (GOOD, 1, "array"),
        ("[]", 1, "no C or C++ file"),
        (f"[\n{GOOD},\n\n7]", 4, "an entry is an object"),
        (f'[\n{GOOD},\n{{"directory": ".",\n"command": "gcc"}}]', 3, "`file`"),
        ('[\n{"directory": ".", "file": "a.c", "arguments": ["gcc", 1]}]', 2, "`arguments`"),
        ('[\n{"directory": ".", "file": "a.c", "command": " "}]', 2, "`command`"),
        ('[\n{"directory": ".", "file": "a.c", "command": "gcc \'a.c"}]', 2, "no closing quotation"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_database_names_the_line(text, line, cause):
    put(Path("compile_commands.json"), text)
    with pytest.raises(InputError) as caught:
        find_commands([], Path())
    assert (caught.value.path.name, caught.value.line) == ("compile_commands.json", line)
    assert cause in caught.value.cause


def test_the_search_goes_upward_to_a_database_and_then_to_a_flags_file(tmp_path):
    put_database(tmp_path, "src/a.c", flags=("-DLISTED",))
    put(tmp_path / "compile_flags.txt", "-I\r\nmy headers\r\n\r\n-DOTHER\r\n")
    listed, other = find_commands([Path("src/a.c"), Path("src/b.c")])
    assert listed.flags == ("-DLISTED",)
    assert other == CompileCommand(Path("src/b.c"), tmp_path, "cc", ("-I", "my headers", "-DOTHER"))


def test_flags_turn_the_search_off_even_when_empty(tmp_path):
    put_database(tmp_path, "a.c", flags=("-DLISTED",))
    assert find_commands([Path("a.c")], flags=[])[0].flags == ()


def test_the_environment_names_the_default_compiler(monkeypatch):
    monkeypatch.setenv("CC", "ccache clang -m32")
    c, cxx = find_commands([Path("a.c"), Path("b.cpp")], flags=["-O2"])
    assert (c.compiler, c.flags) == ("clang", ("-m32", "-O2"))
    assert cxx.compiler == "c++"


def test_a_named_file_of_another_language_is_refused():
    (error,) = find_commands([put(Path("a.f90"), "end")], flags=[])
    assert "not a C or C++ source" in error.cause


def test_a_database_names_the_same_files_in_an_ascii_locale(tmp_path):
    entry = {"directory": ".", "file": "é.c", "arguments": ["gcc", "-Ié", "é.c"]}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    script = """if True:
        import os, pathlib
        from optimizer.frontend.commands import find_commands
        (command,) = find_commands([], pathlib.Path())
        os.write(1, os.fsencode(command.file.name + command.flags[0]))
    """
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment) == "é.c-Ié".encode()


def test_half_a_surrogate_pair_is_no_path(tmp_path):
    (tmp_path / "compile_commands.json").write_text(r'[{"directory": ".", "file": "\ud800.c", "command": "cc"}]')
    with pytest.raises(InputError, match="needs `file`"):
        find_commands([], tmp_path)
