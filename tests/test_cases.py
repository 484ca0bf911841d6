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
def test_the_demo_reaches_its_result():
    done = execute([sys.executable, "-m", "optimizer.harness.demo", ROOT / "cases/dense/bicg", "--rounds", "1"])
    assert "speedup" in done.stdout.splitlines()[-1]
