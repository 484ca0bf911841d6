"""The gradients of generated functions. `ANNOPT_FUZZ_EXAMPLES` asks for more of them."""

import os
import re

import numpy as np
import pytest
from commandline import put
from differences import differentiated
from generated_gradients import function

SEEDS = range(int(os.environ.get("ANNOPT_FUZZ_EXAMPLES", "0"))) or (0, 5, 9, 18)


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.exhaustive] * (seed != 18)) for seed in SEEDS])
def test_a_generated_function(tmp_path, seed):
    source, random = put(tmp_path / "f.c", function(seed)), np.random.default_rng(seed)
    wrt, memory = ("x,y,a", "x", "y,w")[seed % 3], (0, 2000, 1 << 20, 0)[seed % 4]
    # No scan can follow `p[i]` through a loop that may end early.
    lengths = dict.fromkeys("xyw", "n") if re.search(r"p\[i\].*break|break.*p\[i\]", function(seed)) else {}
    pair = differentiated(source, "f", wrt, libraries=["-lopenblas"], memory=memory, lengths=lengths, level="-O0")
    for n, steps in ((0, 2), (1, 1), (2, 0), (5, 3), (12, 5)):
        arrays = {name: random.uniform(-1, 1, n) for name in "xyw"}
        order = random.integers(0, max(n, 1), n, dtype=np.int32)
        pair.check(n=n, steps=steps, a=random.uniform(-1, 1), p=order, **arrays, step=1e-7, tolerance=2e-5)
