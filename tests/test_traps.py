"""Legal programs on which a naive optimizer goes wrong. Each also holds a site that is safe to optimize."""

import pytest
from commandline import ROOT
from roundtrip import check_round_trip, parameters

from optimizer.harness.case import find_cases

SAMPLE = {"alias-calls", "early-exits", "preprocessor", "source-bytes", "strict-c89"}


@pytest.mark.parametrize("trap", parameters(find_cases(ROOT / "tests/traps"), SAMPLE))
def test_trap(trap, tmp_path):
    check_round_trip(trap, tmp_path, must_change=trap.must_change)
