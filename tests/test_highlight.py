"""Source text as lines of tokens."""

import re

import pytest
from commandline import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from optimizer.pictures.highlight import LONGEST, highlight, language_of

PIECES = [*"{}();#\\\"'<>:- \t\f\n\r\u2028é|", "/*", "*/", "//", "#if 0", "#endif", "int", "x", "1.5", 'R"(', "\r\n"]


def texts(lines):
    return ["".join(text for _, text in line) for line in lines]


def coloured(line):
    return [(kind, text.strip()) for kind, text in line if kind != "text"]


def test_a_comment_keeps_its_kind_on_every_line():
    lines = highlight(b'\xef\xbb\xbf#include <a.h>\r\n/* for\r\n\r\n if */ int f() { return g("<b>", 2.5); }', "c")
    assert list(map(coloured, lines)) == [
        [("directive", "#include"), ("string", "<a.h>")],
        [("comment", "/* for")],
        [],
        [("comment", "if */"), ("type", "int"), ("keyword", "return"), ("string", '"<b>"'), ("number", "2.5")],
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.c", "template", []),
        ("a.C", "template", [("keyword", "template")]),
        ("a.h", "template", [("keyword", "template")]),
        ("a.cu", "__global__", [("keyword", "__global__")]),
        ("a.YML", "library: x # y", [("key", "library"), ("comment", "# y")]),
    ],
)
def test_the_name_of_a_file_gives_its_language(name, text, expected):
    assert coloured(*highlight(text, language_of(name))) == expected


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["c", "c++", "cuda", "yaml"]))
def test_no_text_is_lost_or_moved(text, language):
    lines = re.split(r"\r\n|\r|\n", text)
    assert texts(highlight(text, language)) == (lines if lines[-1] else lines[:-1])


def test_an_annotation_comes_back_whole():
    text = min((ROOT / "annotations").rglob("*.yaml")).read_text()
    assert texts(highlight(text, "yaml")) == text.splitlines()


def test_a_very_long_text_stays_plain():
    assert highlight("int " * LONGEST, "c") == [[("text", "int " * LONGEST)]]
