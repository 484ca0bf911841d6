"""What must hold for every case and every trap."""

import shutil

import pytest
from commandline import succeed

from optimizer.harness.trial import Trial


def parameters(cases, sample):
    """`make test` runs the cases that `sample` names."""
    assert sample <= {case.folder.name for case in cases}
    return [
        pytest.param(case, id=case.folder.name, marks=() if case.folder.name in sample else pytest.mark.exhaustive)
        for case in cases
    ]


def check_round_trip(case, work, *, must_change):
    """The results hold in every build, `revert` restores the bytes, and a second run changes nothing."""
    trial = Trial(case, work)
    original = case.kernel.read_bytes()
    optimized = trial.optimize()
    assert optimized.regions or not must_change, optimized.summary
    assert (optimized.kernel.read_bytes() != original) == bool(optimized.regions)
    if not optimized.regions:
        return
    trial.check(optimized.kernel)
    succeed(work, "revert", optimized.kernel)
    assert optimized.kernel.read_bytes() == original

    copy = work / "again" / case.source
    copy.parent.mkdir()
    shutil.copy(case.kernel, copy)
    in_place = ("optimize", copy, "--in-place", *case.options, *trial.data_options(), "--", *case.flags)
    succeed(case.folder, *in_place)
    first = copy.read_bytes()
    succeed(case.folder, *in_place)
    assert copy.read_bytes() == first != original
    succeed(work, "revert", copy)
    assert copy.read_bytes() == original
