"""Generated code is laid out as the project's is, and means the same in every layout."""

import re
import subprocess
import time
from dataclasses import replace

import pytest
import yaml
from commandline import put

import optimizer
from optimizer.backend import markers
from optimizer.backend.clangformat import style_of
from optimizer.backend.style import Style, observed
from optimizer.frontend.text import SourceText
from optimizer.harness.programs import execute

CLANG_FORMAT = "clang-format-19"
SOURCE = """\
#include <cblas.h>
#include <stdio.h>

static double step(int n, double alpha, const double *x, double *y)
{
    if (n > 1) {
        cblas_dscal(n, 0.5, y, 1);
        cblas_daxpy(n, alpha, x, 1, y, 1);
        double dot = cblas_ddot(n, y, 1, y, 1);
        printf("%d\\n", __LINE__);
        return dot;
    } else {
        if (n < 0) {
            puts("negative");
            puts("size");
        }
        return 0;
    }
}

double again(int n, const double *x, double *y)
{
    cblas_dscal(n, 0.5, y, 1);
    cblas_daxpy(n, 2.0, x, 1, y, 1);
    return cblas_ddot(n, y, 1, y, 1);
}

int main(void)
{
    static double x[999], y[999];
    for (int i = 0; i < 999; i++) {
        x[i] = i % 7;
        y[i] = i % 4;
    }
    printf("%g\\n", step(999, 2.0, x, y));
    printf("%g %d\\n", again(999, x, y), __LINE__);
    return 0;
}
"""
PRESETS = ("llvm", "Google", "Chromium", "Mozilla", "WebKit", "Microsoft", "GNU")
LAYOUTS = {
    "{BasedOnStyle: LLVM}": Style(indent=2, function_braces="attached"),
    "{IndentWidth: 3, BreakBeforeBraces: Stroustrup}": Style(indent=3, else_below=True),
    "{BasedOnStyle: Microsoft}": Style(braces="below", else_below=True),
    "{BasedOnStyle: GNU}": Style(indent=2, braces="gnu", else_below=True),
    "{BasedOnStyle: GNU, UseTab: Always}": Style(indent=2, braces="gnu", else_below=True, tabs="always"),
    "{IndentWidth: 8, UseTab: Always, BreakBeforeBraces: Linux}": Style(tab=4, tabs="always"),
    "{IndentWidth: 4, BreakBeforeBraces: Whitesmiths}": Style(
        braces="whitesmiths", function_braces="whitesmiths", else_below=True
    ),
}


def formatted(text, *options, folder=None):
    command = [CLANG_FORMAT, "--assume-filename=a.c", *options]
    return subprocess.run(command, input=text, cwd=folder, capture_output=True, check=True).stdout


def rewritten(path, **options):
    outcome = optimizer.optimize([path], flags=["-fopenmp"], options=optimizer.Options(**options))
    assert not outcome.errors
    assert [finding.status for finding in outcome.findings].count("optimized") >= 2
    return outcome.rewrites[0]


def printed(path):
    warnings = ("-Wall", "-Wextra", "-Werror")
    execute(["gcc", "-fopenmp", *warnings, path, "-o", path.with_suffix(""), "-lopenblas"])
    return execute([path.with_suffix("")]).stdout


def tokens(text):
    return re.findall(rb"\w+|\S", SourceText(text).plain)


def margins(text):
    """Of the lines of the fast paths that start a statement, or have a brace alone."""
    paths = b"".join(re.findall(rb"(?s)annopt:begin v1 source=.*?annopt:end", text))
    found = re.findall(rb"(?m)^([ \t]*)(for|\{|\}|else)(?: \(|$| \{)", paths)
    assert len(found) > 20
    return found


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return rewritten(put(tmp_path_factory.mktemp("plain") / "a.c", SOURCE)).output


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_of_a_file_is_seen(layout, newline):
    text = formatted(SOURCE.encode(), f"--style={layout}").replace(b"\n", newline)
    assert observed(SourceText(text)) == replace(LAYOUTS[layout], continuation=2 * LAYOUTS[layout].indent)


def test_comments_macros_and_continued_lines_have_no_vote():
    noise = "/* if (a) {\n        b; */\n#define F(a) if (a) { \\\n        b; }\n" * 3
    code = "void f(int a,\n       int b)\n{\n   if (a &&\n       b) {\n      g();\n   }\n}\n"
    assert observed(SourceText((noise + code).encode())) == Style(indent=3, continuation=6)
    assert observed(SourceText(b"int f(void) { return 0; }")) == Style()


@pytest.mark.parametrize(
    "layout", [pytest.param(each, marks=() if "Always" in each else pytest.mark.exhaustive) for each in LAYOUTS]
)
def test_fast_paths_follow_the_file(tmp_path, layout, plain):
    """clang-format, which laid out the file, would move no loop and no brace of them."""
    source = put(tmp_path / "a.c", formatted(SOURCE.encode(), f"--style={layout}"))
    output = rewritten(source).output
    assert tokens(output) == tokens(plain)
    roomy = layout.replace("}", ", ColumnLimit: 0}")
    assert margins(output) == margins(formatted(output, f"--style={roomy}"))
    assert markers.revert(output, source) == source.read_bytes()


@pytest.mark.parametrize(
    "layout",
    [
        pytest.param("BasedOnStyle: GNU", marks=pytest.mark.exhaustive),
        pytest.param("BasedOnStyle: Chromium\nColumnLimit: 70", marks=pytest.mark.exhaustive),
        "IndentWidth: 8\nUseTab: ForIndentation\nColumnLimit: 100\nSpaceBeforeParens: Never",
    ],
)
def test_a_formatted_file_stays_formatted(tmp_path, layout, plain):
    put(tmp_path / ".clang-format", layout)
    source = put(tmp_path / "src/a.c", formatted(SOURCE.encode(), folder=tmp_path))
    original, expected = source.read_bytes(), printed(source)
    output = rewritten(source).output
    assert tokens(output) == tokens(plain)
    assert formatted(output, folder=tmp_path) == output
    assert printed(put(tmp_path / "lines.c", rewritten(source, line_directives=True).output)) == expected
    assert rewritten(put(source, output)).output == output
    assert markers.revert(output, source) == original


def test_the_configuration_wins_over_the_file(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ANNOPT_CACHE", str(tmp_path_factory.mktemp("cache")))
    source = put(tmp_path / "src/a.c", SOURCE)
    assert b"\t" not in rewritten(source).output
    configuration = put(tmp_path / "_clang-format", "BasedOnStyle: Chromium\nUseTab: Always\nTabWidth: 2\n")
    rewrite = rewritten(source)
    assert b"\n\t\tfor (" in rewrite.output
    assert b"const double* x" in rewrite.output
    assert max(len(line.expandtabs(2)) for line in rewrite.output.splitlines() if b"/*" not in line) <= 80
    names = ("src/.clang-format", "src/_clang-format", ".clang-format")
    assert rewrite.consulted == (*(tmp_path / name for name in names), configuration)
    time.sleep(0.05)  # The cache keeps nothing that was made from brand-new files.
    assert rewritten(source) == rewrite
    put(configuration, "UseTab: Never")
    assert b"\t" not in rewritten(source).output


def test_formatting_that_the_user_turned_off_stays_off(tmp_path):
    put(tmp_path / ".clang-format", "")
    output = rewritten(put(tmp_path / "a.c", "// clang-format off\n" + SOURCE)).output
    assert b"clang-format on" not in output


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        *(("", f"BasedOnStyle: {name}") for name in PRESETS),
        ("IndentWidth: 7", "# nothing\nTabWidth: 3"),
        ("IndentWidth: 7\nTabWidth: 5", "BasedOnStyle: InheritParentConfig\nTabWidth: 3"),
        ("BasedOnStyle: GNU", "BasedOnStyle: InheritParentConfig"),
        ("IndentWidth: 7", "Language: Java\nIndentWidth: 3"),
        ("", "---\nIndentWidth: 6\nTabWidth: 5\n---\nLanguage: Cpp\nTabWidth: 3\n---\nLanguage: Java\n...\n"),
        ("", "---\nIndentWidth: 6\n---\nLanguage: Cpp\nBasedOnStyle: WebKit\n"),
        ("", "\ufeff\r\nIndentWidth:\t'5' # five\r\n\r\nColumnLimit: 99\r\n"),
    ],
)
def test_a_configuration_is_read_as_clang_format_reads_it(tmp_path, outer, inner):
    put(tmp_path / ".clang-format", outer)
    put(tmp_path / "src/.clang-format", inner)
    wanted = yaml.safe_load(formatted(b"", "--dump-config", folder=tmp_path / "src"))
    style, _ = style_of(tmp_path / "src/a.c", SourceText(b""), is_c=True)
    sizes = (wanted["IndentWidth"], wanted["TabWidth"], wanted["ContinuationIndentWidth"], wanted["ColumnLimit"] or 120)
    assert (style.indent, style.tab, style.continuation, style.width) == sizes
    assert style.pointers == wanted["PointerAlignment"].lower()
    wrapping = wanted["BraceWrapping"]
    assert (style.braces != "attached") == (wrapping["AfterControlStatement"] == "Always")
    assert (style.function_braces != "attached") == wrapping["AfterFunction"]
    assert style.else_below == wrapping["BeforeElse"]


@pytest.mark.parametrize("content", ["DisableFormat: true", "BasedOnStyle: None"])
def test_a_disabled_configuration_leaves_it_to_the_file(tmp_path, content):
    put(tmp_path / ".clang-format", content)
    assert style_of(tmp_path / "a.c", SourceText(SOURCE.encode()), is_c=True)[0] == Style()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("UseTab: Never\nIndentWidth: wide", ".clang-format:2: error: `IndentWidth` must be a whole number"),
        ("BasedOnStyle: Linus", ".clang-format:1: error: `BasedOnStyle` must be one of llvm, google"),
        ("UseTab: Never\nIndentWidth: 4: 5", ".clang-format:2: error: not valid YAML"),
        ("- 4", ".clang-format:1: error: a style is a mapping"),
    ],
)
def test_a_broken_configuration_is_named(tmp_path, content, message):
    put(tmp_path / ".clang-format", content)
    with pytest.raises(optimizer.InputError) as raised:
        style_of(tmp_path / "a.c", SourceText(b""), is_c=True)
    assert message in str(raised.value)
