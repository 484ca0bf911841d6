"""Generated programs give the same results before and after, under the recipes and under random schedules.

`ANNOPT_FUZZ_EXAMPLES` sets how many functions each test generates, and makes them differ from run to run.
"""

from __future__ import annotations

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random
from unittest.mock import patch

import generated
import generated_nests
import pytest
from comparison import BUILDS, Comparer
from devices import DEVICES
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import optimizer
from optimizer.components.registry import COMPONENTS, parameters
from optimizer.ir.walk import loops
from optimizer.planning import schedule

PER_FILE = 16
EXAMPLES = int(os.environ.get("ANNOPT_FUZZ_EXAMPLES", "0"))
_CHOICES = {
    "factor": (2, 3, 4),
    "size": (1, 3, 16, 1024),
    "first": (0, 1, 2),
    "last": (0, 1, 3),
    "spread": (False, True),
    "cases": (2, 2, 3),
    "lag": (0, 0, 1, 2),
    "depth": (0, 1, 2, 5),
    "width": (0, 1, 7, 40),
    "layout": ("any", "rows", "slices"),
    "height": (0, 1, 5),
}
_FOR_NESTS = {"reshape", "sink", "tile", "time-tile", "pipeline", "localize", "clip", "double-buffer"}
_WRITTEN_FOR = {
    generated: COMPONENTS.keys() - _FOR_NESTS - {"vectorize-outer", "collapse", "forward", "isolate", "recompute"},
    generated_nests: _FOR_NESTS,
}


def compare_file(comparer, random, source, fp, *, scheduled, builds=tuple(BUILDS)):
    real, seed = random.choice(("double", "double", "float")), random.getrandbits(32)
    kernels = [source.kernel(random, f"f{number}", real) for number in range(PER_FILE)]
    with patch("optimizer.planning.plan.run", lambda region, _: _random_steps(region, seed)):
        steps = "format: 1\nsteps: []\n" if scheduled else None
        return comparer.compare(kernels, real=real, fp=fp, schedule=steps, builds=builds)


def _random_steps(region, seed):
    """Stands in for a schedule file, which could not name the loops that its earlier steps happen to leave."""
    random = Random(f"{seed} {[(loop.name, loop.origin.line) for loop in loops(region.body)]}")
    wanted = len(region.steps) + random.randint(1, 6)
    for _ in range(40):
        names = [loop.name for loop in loops(region.body)]
        if not names or len(names) > 16 or len(region.steps) >= wanted:
            break
        name = random.choice([*COMPONENTS, "fuse", "contract", "privatize", "parallelize", "interchange"])
        given = {key: random.choice(_CHOICES.get(key, ["", "", *names])) for key in parameters(COMPONENTS[name])}
        step = schedule.Step(name, random.choice([*names, *names, ""]), given, Path("random"), 1)
        with suppress(optimizer.InputError):
            region = schedule.run(region, [step])
    return region


@pytest.mark.parametrize(
    ("fp", "scheduled"),
    [
        pytest.param("strict", False, id="strict-recipes"),
        pytest.param("strict", True, id="strict-scheduled", marks=pytest.mark.exhaustive),
        pytest.param("reassociate", False, id="reassociate-recipes", marks=pytest.mark.exhaustive),
        pytest.param("reassociate", True, id="reassociate-scheduled"),
    ],
)
@pytest.mark.parametrize("source", _WRITTEN_FOR, ids=["loops", "nests"])
def test_results_stay_the_same(tmp_path, source, fp, scheduled):
    comparer, counts = Comparer(tmp_path), Counter()

    # Shrinking would build each of hundreds of files. A failure prints the one function that is wrong.
    @settings(
        max_examples=max(EXAMPLES // PER_FILE, 1),
        derandomize=not EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    @given(st.integers(min_value=0))
    def check(seed):
        counts.update(compare_file(comparer, Random(f"{seed} {fp} {scheduled}"), source, fp, scheduled=scheduled))

    check()
    assert counts["rewritten"] >= counts["kernels"] * 0.4, counts
    assert counts["fast"] >= counts["compared"] * 0.2, counts
    assert counts["threaded"] > 0, counts
    if scheduled and EXAMPLES >= 1000:
        assert counts.keys() >= _WRITTEN_FOR[source], counts


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("source", "fp"),
    [
        (generated, "strict"),
        pytest.param(generated, "reassociate", marks=pytest.mark.exhaustive),
        pytest.param(generated_nests, "strict", marks=pytest.mark.exhaustive),
        pytest.param(generated_nests, "reassociate", marks=pytest.mark.exhaustive),
    ],
    ids=["loops-strict", "loops-reassociate", "nests-strict", "nests-reassociate"],
)
@pytest.mark.exhaustive
def test_results_stay_the_same_on_a_gpu(tmp_path, source, fp, device):
    random, comparer, counts = Random(None if EXAMPLES else fp), Comparer(tmp_path), Counter()
    for _ in range(max(EXAMPLES // PER_FILE // 4, 1)):
        real = random.choice(("double", "double", "float"))
        kernels = [source.kernel(random, f"f{number}", real) for number in range(PER_FILE)]
        counts.update(comparer.compare(kernels, real=real, fp=fp, device=device))
    assert counts["on_gpu"] >= counts["compared"] * 0.1, counts
