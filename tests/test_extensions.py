"""A user's patterns and schedules, and components from other packages."""

import json

import pytest
from commandline import ROOT, annopt, put, succeed
from smalllibrary import RIGHT, annotation, lay_out, printed, put_package, rewritten

import optimizer

PATTERN = "format: 1\nname: blocks\nrecipe:\n  - split: {size: 200}\n  - vectorize\n"
SCHEDULE = "format: 1\nfunction: step\nsteps:\n  - fuse\n  - split: {size: 3}\n"
PLUGIN = """\
from dataclasses import replace

from optimizer.plugin import Component, swap, wherever

def act(region, loop, *, times=1):
    %s

COMPONENT = Component("own", act, wherever(act, lambda region, loop: True))
"""
RUNNING_SUM = "void f(int n, double *x)\n{\n    for (int i = 0; i < n; i++) x[i + 1] += x[i];\n}\n"


@pytest.fixture(autouse=True)
def _library(tmp_path):
    lay_out(tmp_path)
    put(tmp_path / "prefix/include/annopt/vec.yaml", annotation())


def steps(rewrite):
    return [step for finding in rewrite.findings for step in finding.steps if step.startswith("split")]


def test_the_command_line_overrides_the_configuration_and_that_a_library(tmp_path):
    assert steps(rewritten(tmp_path)) == []
    put(tmp_path / "prefix/include/annopt/blocks.yaml", PATTERN)
    rewrite = rewritten(tmp_path)
    assert (steps(rewrite), rewrite.findings[0].patterns) == (["split i by 200"], ("blocks",))
    assert printed(tmp_path, rewrite.output) == RIGHT
    put(tmp_path / "own/blocks.yaml", PATTERN.replace("2", "4"))
    put(tmp_path / ".annopt.yaml", "patterns: own\n")
    assert steps(rewritten(tmp_path)) == ["split i by 400"]
    put(tmp_path / "given.yaml", PATTERN.replace("2", "8"))
    done = succeed(tmp_path, "optimize", "src/step.c", "--patterns", "given.yaml", "--", "-Iprefix/include")
    assert b"split i by 800" in done.stdout


def test_a_pattern_takes_only_the_nests_that_it_describes(tmp_path):
    assert steps(rewritten(tmp_path, patterns=[put(tmp_path / "a.yaml", PATTERN + "when: {nested: true}\n")])) == []


def test_a_recipe_that_loses_is_named(tmp_path):
    (finding,) = rewritten(tmp_path, patterns=[put(tmp_path / "a.yaml", PATTERN.replace("200", "2"))]).findings
    assert finding.reason == "with the recipe of the pattern `blocks` it would not get faster"


def test_schedules_stand_among_patterns(tmp_path):
    put(tmp_path / "own/step.yaml", SCHEDULE)
    put(tmp_path / "own/unused.yaml", SCHEDULE.replace("step\n", "other\n").replace("3", "5"))
    rewrite = rewritten(tmp_path, patterns=[tmp_path / "own"])
    assert (steps(rewrite), printed(tmp_path, rewrite.output)) == (["split i by 3"], RIGHT)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (PATTERN.replace("split", "splt"), 4, "did you mean `split`?"),
        (PATTERN.replace("size: 200", "loop: i"), 4, "only a schedule can name a `loop`"),
        (PATTERN + "when: {nestd: true}\n", 6, "did you mean `nested`?"),
        (PATTERN + "scope: region\nwhen: {sums: true}\n", 7, "needs `scope: nest`"),
        (SCHEDULE.replace("function: step\n", ""), 1, "must name its `function`"),
        (annotation(), 0, "give it with `--annotations`"),
    ],
)
def test_a_bad_pattern_is_refused(tmp_path, text, line, cause):
    with pytest.raises(optimizer.InputError) as caught:
        rewritten(tmp_path, patterns=[put(tmp_path / "a.yaml", text)])
    assert (caught.value.line, cause in caught.value.cause) == (line, True), caught.value


def with_plugin(folder, code, step, file="sum.c", **environment):
    put_package(folder / "site", "extras", "annopt.components", "own = extras:COMPONENT\nbroken = absent:COMPONENT")
    put(folder / "site/extras.py", code)
    put(folder / "sum.c", RUNNING_SUM)
    put(folder / "steps.yaml", f"format: 1\nsteps:\n  - {step}\n")
    words = ("optimize", file, "--schedule", "steps.yaml", "-o", "fast.c", "--report", "report.json")
    environment |= {"PYTHONPATH": str(folder / "site"), "PYTHONDONTWRITEBYTECODE": "1"}
    return annopt(folder, *words, "--", "-Iprefix/include", **environment)


def test_the_documented_component_runs_and_the_cache_follows_its_code(tmp_path):
    code = (ROOT / "docs/distribution.md").read_text().split("```python\n")[1].split("```")[0]
    for size in (8, 16):
        own = code.replace("= 256", f"= {size}")
        done = with_plugin(tmp_path, own, "own", "src/step.c", ANNOPT_CACHE=str(tmp_path / "cache"))
        assert done.returncode == 0, done.stderr
        assert f"split i by {size}" in json.loads((tmp_path / "report.json").read_text())["regions"][0]["steps"]
    assert printed(tmp_path, (tmp_path / "fast.c").read_bytes()) == RIGHT


MARK = 'return swap(region, loop, [replace(loop, parallel=True%s)], "parallelize i")'
FAULTS = {
    "illegal": (PLUGIN % (MARK % ""), "own: {loop: i}", "cannot own: the read of `x[i]`"),
    "sealed": (PLUGIN % (MARK % ", sealed=True"), "own", "the sealed loop `i`, which cannot be verified"),
    "raises": (PLUGIN % "1 / 0", "own", "of extras 1.0 failed: ZeroDivisionError: division by zero ("),
    "no-region": (PLUGIN % "pass", "own", "returned a `NoneType`, not a `Region`"),
    "exits": ("raise SystemExit(0)", "own", "`own` of extras 1.0 cannot be loaded: SystemExit"),
    "missing": ("", "broken", "cannot be loaded: ModuleNotFoundError: No module named 'absent'"),
    "no-component": ("COMPONENT = 3", "own", "is a `int`, not a `Component`"),
    "parameter": (PLUGIN % "pass", "own: {time: 2}", "did you mean `times`?"),
    "misspelt": ("", "owns", "did you mean `own`?"),
}


@pytest.mark.parametrize(("code", "step", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_of_a_plugin_names_the_step(tmp_path, code, step, message):
    done = with_plugin(tmp_path, code, step)
    assert (done.returncode, (tmp_path / "fast.c").exists()) == (2, False)
    assert "steps.yaml:3: error: " in done.stderr.decode()
    assert message in done.stderr.decode()
