"""The commands of the annotation tutorial run, and print what it shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commandline import ROOT
from test_tutorial import STEP, pattern_of


def as_command(block):
    """The page asks its reader to put a block of YAML in place of the draft's last entry."""
    lines = " ".join(f"'{line}'" for line in block[1].splitlines())
    return f"$ sed -i '/# Unfinished/,$d' ripple.yaml && printf '%s\\n' {lines} >> ripple.yaml\n```\n"


@pytest.mark.exhaustive
def test_the_tutorial(tmp_path):
    page = (ROOT / "docs/annotation-tutorial.md").read_text()
    steps = STEP.findall(re.sub(r"(?s)```yaml\n(.*?)```\n", as_command, page))
    for word in ("annotation init", "annotation lint", "annotation test", "--shadow", "annopt verify"):
        assert any(word in command for command, _ in steps)
    shutil.copytree(ROOT / "examples", tmp_path / "annopt/examples")
    environment = {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    script = "".join(f'{{ {command}; }} 2>&1; echo "<$?>"\n' for command, _ in steps)
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path / "annopt", env=environment, capture_output=True, text=True, check=True
    )
    results = re.findall(r"(?s)(.*?)<(\d+)>\n", done.stdout)
    for (command, shown), (printed, status) in zip(steps, results, strict=True):
        assert status == "0", f"{command}\n{printed}"
        assert re.fullmatch(pattern_of(shown), printed), f"{command}\n{printed}"
