"""The diff, the summary and the JSON report."""

import json
import subprocess
from pathlib import Path

import pytest
from commandline import put

from optimizer import Finding, InputError, Outcome, Rewrite, json_report, summary, unified_diff


@pytest.mark.parametrize("name", ["a.c", "my src/a b.c"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"a\nb\n", b"a\nx\nb\n"),
        (b"\xef\xbb\xbfa\r\nb\r\n", b"\xef\xbb\xbfx\r\na\r\nb\r\n"),
        (b"a\nb", b"a\nx\nb"),
        (b"a\r\nb", b"a\r\nb\r\nx"),
        (b"caf\xe9\ra\x0c\nb\n", b"caf\xe9\ra\x0c\nx\r\n"),
    ],
)
def test_patch_applies_the_diff_byte_for_byte(tmp_path, monkeypatch, name, old, new):
    monkeypatch.chdir(tmp_path)
    path = put(tmp_path / name, old)
    subprocess.run(["patch", "-p0", "--batch"], input=unified_diff(Rewrite(path, old, new, ())), check=True)
    assert path.read_bytes() == new


def test_no_change_gives_no_diff():
    assert unified_diff(Rewrite(Path("a.c"), b"a\n", b"a\n", ())) == b""


FINDINGS = (
    Finding("a.c", "f", 3, 5, "optimized", "fused 2 calls", missing_flags=("-fopenmp",)),
    Finding("a.c", "g", 9, 9, "optimized", "ran in parallel", missing_flags=("-fopenmp", "-mavx2")),
    Finding("a.c", "h", 12, 14, "skipped", "calls `log_it`", "unknown-call", "a.c:13"),
    Finding("a.c", "k", 20, 21, "skipped", "reads a volatile", "volatile", "util.h:7"),
)
OUTCOME = Outcome((Rewrite(Path("a.c"), b"old", b"new", FINDINGS),), (InputError("b.c", 2, "expected `;`", 8),))


def test_the_summary_has_a_line_for_each_region_and_names_each_missing_flag_once():
    assert summary(OUTCOME).splitlines() == [
        "a.c:3: optimized in `f`: fused 2 calls",
        "a.c:9: optimized in `g`: ran in parallel",
        "a.c:12: skipped in `h`: calls `log_it` (blocked at line 13) [unknown-call]",
        "a.c:20: skipped in `k`: reads a volatile (blocked at util.h:7) [volatile]",
        "note: for the full speed, add to the compiler's flags: -fopenmp -mavx2",
        "2 of 4 regions optimized; 1 of 1 file changed; 1 error",
    ]


def test_the_json_report_holds_regions_and_errors():
    report = json.loads(json_report(OUTCOME))
    assert report["format"] == 1
    fixed = {"file": "a.c", "function": "f", "line": 3, "status": "optimized", "reason": "fused 2 calls"}
    assert report["regions"][0].items() >= fixed.items()
    assert report["errors"] == [{"file": "b.c", "line": 2, "column": 8, "cause": "expected `;`"}]
