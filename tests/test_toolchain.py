"""libclang sees a file as the real compiler does."""

from pathlib import Path

import pytest
from clang import cindex
from commandline import put

from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.toolchain import clang_arguments, predefined


def command(*flags, compiler="gcc", file="a.c", directory=Path()):
    return CompileCommand(Path(file), directory, compiler, flags)


def errors(command, text):
    name = str(command.file)
    unit = cindex.Index.create().parse(name, clang_arguments(command), [(name, text)])
    return [str(diagnostic) for diagnostic in unit.diagnostics]


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_the_builtin_headers_parse(compiler):
    headers = "".join(f"#include <{name}.h>\n" for name in ("stddef", "limits", "tgmath", "stdatomic", "omp", "cblas"))
    text = headers + "int next(atomic_int *p) { return atomic_fetch_add(p, 1) + omp_get_max_threads(); }"
    assert errors(command("-O2", "-march=native", "-fopenmp", compiler=compiler), text) == []


@pytest.mark.parametrize(
    ("flags", "condition"),
    [
        (["-funsigned-char"], "(char)-1 > 0"),
        (["-fshort-enums"], "sizeof(enum {A}) == 1"),
        (["-D", "N=3", "-DM=4", "-U", "M", "-DM=5"], "N * M == 15"),
        (["-fopenmp"], "_OPENMP >= 201511"),
        (["-std=c99", "-std=c++17"], "__STDC_VERSION__ == 199901L"),
        (["-ansi"], "__STRICT_ANSI__"),
        (["-fipa-pta", "-Werror", "-Wlogical-op", "-mtune=native"], "1"),
    ],
)
def test_flags_keep_their_meaning(flags, condition):
    assert errors(command(*flags), f"char holds[({condition}) ? 1 : -1];") == []


def test_openmp_is_a_macro_and_never_a_flag():
    assert "-fopenmp" not in clang_arguments(command("-fopenmp"))
    assert "_OPENMP" in predefined(command("-fopenmp"))
    assert "_OPENMP" not in predefined(command("-fopenmp", "-fno-openmp"))


def test_vector_features_follow_the_compiler():
    native = command("-march=native")
    for macro in ("__AVX2__", "__FMA__", "__AVX512F__"):
        assert bool(errors(native, f"int on = {macro};")) != (macro in predefined(native))
    assert "__AVX2__" not in predefined(command())


def test_the_default_standard_is_the_compilers():
    assert errors(command(compiler="g++"), "namespace n { static_assert(__cplusplus >= 201703L); }") == []


def test_paths_are_found_from_the_directory_and_nothing_is_written(tmp_path):
    put(tmp_path / "inc/a.h", "int a;")
    put(tmp_path / "inc/searched.h", "int b;")
    put(tmp_path / "forced.h", "int c;")
    flags = ["-Iinc", "-include", "forced.h", "-include", "searched.h", "-MD", "-MF", str(tmp_path / "a.d")]
    assert errors(command(*flags, directory=tmp_path), "#include <a.h>\nint f(void) { return a + b + c; }") == []
    assert not (tmp_path / "a.d").exists()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(command(compiler="no-such-cc"), "cannot run its compiler `no-such-cc`"), (command("-std=c13"), "-std=c13")],
)
def test_a_failed_probe_names_the_file_and_the_cause(bad, cause):
    with pytest.raises(InputError, match=f"a.c: error: .*{cause}"):
        clang_arguments(bad)
