"""Schedule files: what they select, and the file, line and cause given for a bad one."""

import pytest
from commandline import FUSIBLE, annopt, put

import optimizer
from optimizer.planning.schedule import MAX_STEPS, Schedule

TWO_FUNCTIONS = """\
void first(int n, double *x)
{
    for (int i = 0; i < n; i++) x[i + 1] += x[i];
}

void second(int n, double *x)
{
    for (int i = 0; i < n; i++) x[i + 1] -= x[i];
}
"""
HEAD = "format: 1\nsteps:\n  - fuse\n"
SPLIT = "steps:\n  - split: {loop: i, size: 8}\n"

BAD = {
    "empty": ("", 1, "the file is empty"),
    "not-a-mapping": ("- fuse\n", 1, "must be a mapping"),
    "newer": ("format: 2\nsteps: []\n", 1, "unsupported format 2"),
    "no-steps": ("format: 1\n", 1, "lacks the key `steps`"),
    "misspelt-key": ("format: 1\nstep: []\n", 2, "did you mean `steps`?"),
    "steps-not-a-list": ("format: 1\nsteps: fuse\n", 2, "`steps` must be a list"),
    "end-before-start": ("format: 1\nline: 4\nend_line: 3\nsteps: []\n", 3, "`end_line` needs a `line`"),
    "negative-line": ("format: 1\nline: -3\nsteps: []\n", 2, "`line`"),
    "broken-yaml": (HEAD + "  - split: {size: 4]\n", 4, "invalid YAML"),
    "misspelt-component": (HEAD + "  - paralelize\n", 4, "did you mean `parallelize`?"),
    "unknown-component": (HEAD + "  - xyz\n", 4, "the choices are specialize, reshape"),
    "two-components": (HEAD + "  - split:\n    size: 4\n", 4, "indent its parameters"),
    "empty-step": (HEAD + "  -\n", 4, "a step is the name of a component"),
    "number-as-step": (HEAD + "  - 4\n", 4, "a step is the name of a component"),
    "bare-loop": (HEAD + "  - split: i\n", 4, "as in `split: {loop: i}`"),
    "list-of-parameters": (HEAD + "  - split:\n      - size: 4\n", 4, "as in `split: {loop: i}`"),
    "misspelt-parameter": (HEAD + "  - split:\n      loop: i\n      sise: 4\n", 6, "did you mean `size`?"),
    "text-for-number": (HEAD + "  - split:\n      size: big\n", 5, "`size` must be a whole number"),
    "truth-for-number": (HEAD + "  - split: {size: true}\n", 4, "`size` must be a whole number"),
    "number-for-truth": (HEAD + "  - unroll-and-jam: {spread: 1}\n", 4, "`spread` must be true or false"),
    "truth-for-loop": (HEAD + "  - split: {loop: off}\n", 4, "`loop` must be the name of a loop, in quotes"),
    "empty-loop": (HEAD + "  - split: {loop: ''}\n", 4, "`loop` must be the name of a loop"),
    "too-small": (HEAD + "  - split: {size: 0}\n", 4, "`size` must be between 1 and"),
    "too-large": (HEAD + "  - unroll-and-jam: {factor: 65}\n", 4, "`factor` must be between 2 and 64"),
    "too-many-steps": (HEAD + "  - fuse\n" * MAX_STEPS, 2, f"at most {MAX_STEPS}"),
}


@pytest.mark.parametrize(("text", "line", "cause"), BAD.values(), ids=BAD)
def test_a_bad_file_is_refused(tmp_path, text, line, cause):
    path = put(tmp_path / "steps.yaml", text)
    with pytest.raises(optimizer.InputError) as caught:
        Schedule.load(path)
    assert (caught.value.path, caught.value.line) == (path, line)
    assert cause in caught.value.cause


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_alike(tmp_path, encoding):
    text = HEAD + "  - vectorize:\n  - split:\n      loop: i#2  # the second\n      size: 8\n"
    loaded = Schedule.load(put(tmp_path / "steps.yaml", text.replace("\n", "\r\n").encode(encoding)))
    steps = [(step.component, step.loop, step.parameters, step.line) for step in loaded.steps]
    assert steps == [("fuse", "", {}, 3), ("vectorize", "", {}, 4), ("split", "i#2", {"size": 8}, 5)]


@pytest.mark.parametrize(
    ("selection", "functions"), [("", ["first", "second"]), ("function: second", ["second"]), ("line: 3", ["first"])]
)
def test_a_schedule_selects_its_regions(tmp_path, selection, functions):
    options = optimizer.Options(schedule=put(tmp_path / "steps.yaml", f"format: 1\n{selection}\n{SPLIT}"))
    (rewrite,) = optimizer.optimize([put(tmp_path / "a.c", TWO_FUNCTIONS)], options=options).rewrites
    assert [each.function for each in rewrite.findings if each.steps == ("split i by 8",)] == functions


@pytest.mark.parametrize(("lines", "loop"), [("line: 4", "t"), ("line: 4\nend_line: 4", "i")])
def test_the_last_line_tells_a_region_from_the_one_around_it(tmp_path, lines, loop):
    source = "void f(int n, double *x)\n{\nfor (int t = 0; t < n; t++)\nfor (int i = 0; i < n; i++) x[0] += x[i];\n}"
    options = optimizer.Options(schedule=put(tmp_path / "steps.yaml", f"format: 1\n{lines}\n{SPLIT}"))
    findings = optimizer.optimize([put(tmp_path / "a.c", source)], options=options).findings
    assert [each.loops[0] for each in findings if each.status == "optimized"] == [loop]


def test_a_schedule_for_the_gpu_shapes_only_the_kernels(tmp_path):
    source, steps = put(tmp_path / "a.c", FUSIBLE), put(tmp_path / "steps.yaml", "format: 1\ntarget: cuda\nsteps: []")
    usual, own = (
        optimizer.optimize([source], options=optimizer.Options(target="cuda", schedule=each)).findings[0]
        for each in (None, steps)
    )
    assert own.steps == usual.steps
    assert "on a GPU in 2 kernels" in usual.reason
    assert "on a GPU in 4 kernels" in own.reason
    (error,) = optimizer.optimize([source], options=optimizer.Options(schedule=steps)).errors
    assert "fits no region" in error.cause


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "steps.yaml: error: cannot read the file"),
        (HEAD + "  - skew\n", "steps.yaml:4: error: unknown component `skew`"),
        (HEAD + "  - split: {loop: j}\n", "steps.yaml:4: error: cannot split: there is no loop `j`; there are `i`"),
        (HEAD + "  - vectorize: {loop: i}\n", "steps.yaml:4: error: cannot vectorize: "),
        (f"format: 1\nfunction: third\n{SPLIT}", "steps.yaml:1: error: the schedule fits no region"),
    ],
    ids=["missing", "unknown-component", "unknown-loop", "illegal", "unknown-function"],
)
def test_the_command_exits_with_2_and_touches_nothing(tmp_path, text, message):
    source = put(tmp_path / "a.c", TWO_FUNCTIONS)
    if text:
        put(tmp_path / "steps.yaml", text)
    done = annopt(tmp_path, "optimize", "a.c", "--in-place", "--schedule", "steps.yaml")
    assert done.returncode == 2
    assert message in done.stderr.decode()
    assert source.read_text() == TWO_FUNCTIONS
