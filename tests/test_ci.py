"""The pre-commit hooks and the GitHub Action."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from commandline import FUSIBLE, NOTHING_TO_DO, ROOT, put, put_database

BIN = Path(sys.executable).parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
HOOKS = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
ACTIONLINT = shutil.which("actionlint", path=f"{BIN}{os.pathsep}{os.environ['PATH']}")
ODD = "$(touch ran) `touch ran`; 'a' \"b\" *"


def run(folder, *command, **environment):
    given = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | environment
    given.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.run(command, cwd=folder, env=given, capture_output=True, text=True, check=False)


def commit(folder):
    identity = ("-c", "user.name=a", "-c", "user.email=a@example.com")
    for words in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "Start")):
        assert run(folder, "git", *words).returncode == 0


def run_action(folder, **inputs):
    """Its last step, as a runner would, with this environment's annopt."""
    step = ACTION["runs"]["steps"][-1]
    values = {name: each["default"] for name, each in ACTION["inputs"].items()} | inputs
    given = {name: values[re.fullmatch(r"\$\{\{ inputs\.(\S+) \}\}", text)[1]] for name, text in step["env"].items()}
    runner = folder / "runner"
    outputs = put(runner / "outputs", "")
    if not (runner / "annopt").exists():
        (runner / "annopt").symlink_to(BIN.parent)
    given |= {"RUNNER_TEMP": str(runner), "GITHUB_OUTPUT": str(outputs)}
    return run(folder, "bash", "-eo", "pipefail", "-c", step["run"], **given), outputs.read_text()


def results(path):
    return [each["ruleId"] for each in json.loads(path.read_text())["runs"][0]["results"]]


def test_the_action_reports_and_takes_its_inputs_as_text(tmp_path):
    put(tmp_path / f"-{ODD}.c", FUSIBLE)
    put_database(tmp_path, f"./-{ODD}.c", flags=("-O2", "-fopenmp"))
    (tmp_path / ODD).mkdir()
    (tmp_path / ODD / "compile_commands.json").symlink_to("../compile_commands.json")
    inputs = {"build": ODD, "files": f"\r\n-{ODD}.c\r\n", "sarif": f"{ODD}.sarif", "arguments": f"--\n-DNOTE={ODD}\n"}
    done, outputs = run_action(tmp_path, **inputs)
    assert done.returncode == 1, done.stdout
    assert outputs == f"sarif={tmp_path}/{ODD}.sarif\n"
    assert results(tmp_path / f"{ODD}.sarif") == ["missed-optimization"]
    assert re.fullmatch(r"(?s)::stop-commands::(\w{32})\n.*missed-optimization.*::\1::\n", done.stdout)
    assert run_action(tmp_path, **inputs, **{"exit-zero": "true"})[0].returncode == 0
    assert not list(tmp_path.rglob("ran"))


@pytest.mark.exhaustive
def test_the_action_keeps_to_a_change(tmp_path):
    put(tmp_path / "a.c", FUSIBLE)
    put_database(tmp_path, "a.c", flags=("-O2", "-fopenmp"))
    commit(tmp_path)
    assert run_action(tmp_path, build=".", changed="HEAD")[0].returncode == 0
    assert results(tmp_path / "annopt.sarif") == []


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"exit-zero": "maybe"}, "must be true or false"),
        ({"sarif": "a\nb=c"}, "must be one path"),
        ({"exit-zero": "true", "build": "missing"}, "compile_commands.json"),
        ({"build": ".", "baseline": "missing.json"}, "missing.json"),
    ],
)
def test_the_action_fails_on_bad_input(tmp_path, inputs, cause):
    done, _ = run_action(tmp_path, **inputs)
    assert done.returncode == 2
    assert cause in done.stdout + done.stderr


def test_no_expression_is_spliced_into_a_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    assert scripts
    assert not any("${{" in script for script in scripts)


@pytest.mark.skipif(not ACTIONLINT, reason="`make test` installs actionlint where micromamba is at hand")
def test_actionlint(tmp_path):
    """It reads only the head of an action, so the steps are also given to it as a workflow."""
    run(tmp_path, "git", "init", "-q")
    put(tmp_path / "tools/annopt/action.yml", (ROOT / "action.yml").read_text())
    example = put(tmp_path / ".github/workflows/annopt.yml", (ROOT / "examples/workflow.yml").read_text())
    inputs = {name: each | {"type": "string"} for name, each in ACTION["inputs"].items()}
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    put(example.with_stem("steps"), yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}))
    done = run(tmp_path, ACTIONLINT)
    assert done.returncode == 0, done.stdout + done.stderr
    put(example, example.read_text().replace("build: build", "folder: build"))
    assert '"folder" is not defined' in run(tmp_path, ACTIONLINT).stdout


def test_the_hooks_are_valid(tmp_path):
    done = run(ROOT, "pre-commit", "validate-manifest", ".pre-commit-hooks.yaml", PRE_COMMIT_HOME=str(tmp_path))
    assert done.returncode == 0, done.stdout


@pytest.mark.exhaustive
def test_the_hooks_find_fix_and_see_a_stale_caller(tmp_path):
    """Under pre-commit, but with this environment's annopt."""
    project = tmp_path / "project"
    put(project / "a.c", b'#include "half.h"\n' + FUSIBLE.replace(b"0.5", b"half()"))
    header = put(project / "half.h", "static double half(void) { return 0.5; }\n")
    put(project / "b.c", NOTHING_TO_DO)
    put(project / "README", "not a source")
    put_database(project, "a.c", "b.c", flags=("-O2", "-fopenmp"))
    hooks = [hook | {"language": "system", "args": ["-p", "."]} for hook in HOOKS]
    put(project / ".pre-commit-config.yaml", yaml.dump({"repos": [{"repo": "local", "hooks": hooks}]}))
    commit(project)

    def hook(name, *files):
        chosen = ("--files", *files) if files else ("--all-files",)
        return run(project, "pre-commit", "run", name, *chosen, PRE_COMMIT_HOME=str(tmp_path / "home"))

    done = hook("annopt")
    assert (done.returncode, "[missed-optimization]" in done.stdout) == (1, True), done.stdout
    assert "files were modified" in hook("annopt-optimize").stdout
    assert hook("annopt-project").returncode == 0
    put(header, header.read_text().replace("0.5", "0.25"))
    assert "[stale-region]" in hook("annopt-project", "half.h").stdout


@pytest.mark.exhaustive
def test_the_action_and_pre_commit_install_annopt(tmp_path):
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".venv", ".git", ".*cache*", "build", "*.egg-info"))
    commit(checkout)
    project = put(tmp_path / "project/a.c", FUSIBLE).parent
    commit(project)
    done = run(project, "pre-commit", "try-repo", checkout, "annopt", "-a", PRE_COMMIT_HOME=str(tmp_path / "home"))
    assert "[missed-optimization]" in done.stdout, done.stdout

    given = {"PYTHON": sys.executable, "RUNNER_TEMP": str(tmp_path), "GITHUB_ACTION_PATH": str(checkout)}
    assert run(project, "bash", "-e", "-c", ACTION["runs"]["steps"][1]["run"], **given).returncode == 0
    assert "[missed-optimization]" in run(project, tmp_path / "annopt/bin/annopt", "check", "a.c").stdout
