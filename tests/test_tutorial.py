"""The tutorial's commands run, and print what it shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from commandline import ROOT

STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
GIT = {f"GIT_{role}_{key}": "a@example.com" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


def pattern_of(shown):
    lines = shown.splitlines()
    return "".join("(?:.*\n)*" if line == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n" for line in lines)


def follow(steps, tmp_path):
    """In one shell, from a folder that has the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "annopt/examples")
    environment = GIT | {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    script = "".join(f'{{ {command}; }} 2>&1; echo "<$?>"\n' for command, _ in steps)
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path / "annopt", env=environment, capture_output=True, text=True, check=True
    )
    results = re.findall(r"(?s)(.*?)<(\d+)>\n", done.stdout)
    for (command, shown), (printed, status) in zip(steps, results, strict=True):
        assert status == "0", f"{command}\n{printed}"
        assert re.fullmatch(pattern_of(shown), printed), f"{command}\n{printed}"


def test_the_tutorial(tmp_path):
    steps = STEP.findall((ROOT / "docs/tutorial.md").read_text())
    assert sum("annopt check" in command for command, _ in steps) >= 3
    follow(steps, tmp_path)
