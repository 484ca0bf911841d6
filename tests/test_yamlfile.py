"""Reading YAML into a model: the lines of values, and the place and cause of each refusal."""

import time
from typing import Literal

import pytest
from pydantic import ValidationError

from optimizer import yamlfile
from optimizer.errors import InputError


class Step(yamlfile.Strict):
    component: str
    factor: int = 1
    mode: Literal["static", "dynamic"] = "static"
    options: dict[str, int | bool | str] = {}  # noqa: RUF012


class Plan(yamlfile.Strict):
    format: Literal[1]
    note: str = ""
    steps: tuple[Step | str, ...] = ()
    named: dict[str, Step] = {}  # noqa: RUF012


CLEAN = """\
format: 1
# A comment.
note: |
  café
  second
steps:
  - component: fuse
  - component: unroll
    factor: 4
    options: {on: true, width: 8, loop: i, since: 2020-01-01}
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        path = tmp_path / "plan.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return yamlfile.load(path, Plan)

    return write_and_load


@pytest.mark.parametrize(
    "content",
    [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.encode("utf-16"), CLEAN.rstrip()],
    ids=["clean", "bom", "crlf", "utf-16", "no-final-newline"],
)
def test_values_and_lines(load, content):
    document = load(content)
    options = {"on": True, "width": 8, "loop": "i", "since": "2020-01-01"}
    steps = (Step(component="fuse"), Step(component="unroll", factor=4, options=options))
    assert document.value == Plan(format=1, note="café\nsecond\n", steps=steps)
    assert [document.line("note"), document.text_line("note")] == [3, 4]
    assert [document.line("steps"), document.line("steps", 1), document.line("steps", 1, "factor")] == [6, 8, 9]


def test_a_default_has_the_line_of_its_parent(load):
    assert load(CLEAN).line("steps", 0, "factor") == 7


def test_an_alias_leads_to_the_lines_of_its_anchor(load):
    document = load("format: 1\nsteps:\n  - &first\n    component: fuse\n  - *first\n")
    assert document.value.steps == (Step(component="fuse"),) * 2
    assert [document.line("steps", 1), document.line("steps", 1, "component")] == [5, 4]


def test_models_are_frozen(load):
    with pytest.raises(ValidationError, match="frozen"):
        load(CLEAN).value.note = "other"


@pytest.mark.parametrize(
    ("content", "line", "column", "cause"),
    [
        ("", 1, 1, "the file is empty"),
        ("# nothing\n---\n", 1, 1, "the file is empty"),
        ("- 1\n", 1, 1, "the file must be a mapping, not a list"),
        ("format: 1\nsteps: [a, b\n", 3, 1, "flow sequence that starts on line 2"),
        ("format: 1\nsteps:\n\t- a\n", 3, 1, "indent with spaces, not tabs"),
        ("format:\u00a01\nnote: a\n", 2, 5, "line 1 holds a no-break space"),
        ("format: '1'\n", 1, 1, "reads format 1, written without quotes"),
        ("format: 1\nnote: a\nnote: b\n", 3, 1, "duplicate key `note`, first given on line 2"),
        ("format: 1\nstep: []\n", 2, 1, "unknown key `step`; did you mean `steps`?"),
        ("format: 1\nsteps:\n  - componnet: fuse\n", 3, 5, "did you mean `component`?"),
        ("format: 1\nnamed:\n  a: {component: b, Factor: 2}\n", 3, 21, "did you mean `factor`?"),
        ("format: 1\nzzz: 1\n", 2, 1, "the keys here are format, named, note, steps"),
        ("format: 1\nnamed:\n  a: {component: b, factor: many}\n", 3, 21, "`factor` must be an integer, not 'many'"),
        ("format: 1\nnamed:\n  a: {component: b, mode: fast}\n", 3, 21, "must be 'static' or 'dynamic', not 'fast'"),
        ("format: 1\nnote: 12\n", 2, 1, "`note` must be text, not 12; put it in quotes"),
        ("format: 1\nsteps: fuse\n", 2, 1, "`steps` must be a list, not 'fuse'"),
        ("format: 1\nnamed:\n  a: {factor: 2}\n", 3, 3, "`a` lacks the key `component`"),
        ("note: a\n", 1, 1, "the file lacks the key `format`"),
        ("novel: 1\nformat: 2\n", 2, 1, "unsupported format 2; this version of annopt reads format 1"),
        ("format: 1\n---\nformat: 1\n", 2, 1, "a second YAML document"),
        ("format: 1\nnote: *n\n", 2, 7, "`*n` names no anchor"),
        ("format: 1\nsteps: &loop [*loop]\n", 2, 15, "`*loop` names no anchor"),
        ("format: 1\nnote: !flag\n", 2, 7, "put text that starts with `!` in quotes"),
        ("format: 1\n[a]: 1\n", 2, 1, "a key must be text"),
        ("format: 0x_\n", 1, 9, "not a valid number"),
        (b"format: 1\nnote: caf\xff\n", 2, 10, "not valid UTF-8"),
    ],
)
def test_refusals(load, content, line, column, cause):
    with pytest.raises(InputError) as refusal:
        load(content)
    assert cause in refusal.value.cause
    assert (refusal.value.path.name, refusal.value.line, refusal.value.column) == ("plan.yaml", line, column)


def chain(links, width):
    return "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * width}]\n" for i in range(links))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (chain(30, 9), "limit of 200,000 values"),
        (chain(100, 1), "limit of 64 levels"),
        ("[" * 1_000_000, "nesting"),
        ("- " * 1_000_000, "limit of 64 levels"),
        ("#" * (yamlfile.MAX_BYTES + 1), "limit of 4 MiB"),
        (f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 1000}]", "limit of 4 MiB"),
        ("format: 1" + ":59" * 1_000_000, "unsupported format"),
    ],
    ids=["alias-bomb", "alias-depth", "brackets", "dashes", "size", "aliased-text", "endless-number"],
)
def test_limits_are_met_quickly(load, content, cause):
    start = time.process_time()
    with pytest.raises(InputError, match=cause):
        load(content)
    assert time.process_time() - start < 1


@pytest.mark.parametrize(("name", "cause"), [("absent.yaml", "No such file"), (".", "Is a directory")])
def test_unreadable_file(tmp_path, name, cause):
    with pytest.raises(InputError, match=f"cannot read the file: {cause}"):
        yamlfile.load(tmp_path / name, Plan)
