"""The commands of the annotation tutorial run, and print what it shows."""

import re

import pytest
from commandline import ROOT
from test_tutorial import STEP, follow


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
    follow(steps, tmp_path)
