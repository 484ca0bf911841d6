"""Every bundled case is rewritten, and gives the same results afterwards."""

import sys

import pytest
from commandline import ROOT
from roundtrip import check_round_trip, parameters

from optimizer.harness.case import find_cases
from optimizer.harness.programs import execute


@pytest.mark.parametrize("case", parameters(find_cases(ROOT / "cases"), {"bicg", "adam-blas1"}))
def test_case(case, tmp_path):
    check_round_trip(case, tmp_path, must_change=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("module", "last_line"), [("demo", "speedup"), ("bench", "geometric mean")])
def test_the_timing_commands_reach_their_result(module, last_line):
    done = execute([sys.executable, "-m", f"optimizer.harness.{module}", ROOT / "cases/dense/bicg", "--rounds", "1"])
    assert last_line in done.stdout.splitlines()[-1]
