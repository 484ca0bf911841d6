"""The harness notices a wrong kernel. Otherwise the tests that rest on it would prove nothing."""

import pytest
from commandline import put

from optimizer.errors import InputError
from optimizer.harness.case import load_case
from optimizer.harness.compare import first_difference
from optimizer.harness.programs import FAST, PLAIN, SANITIZED, HarnessError
from optimizer.harness.trial import Trial


@pytest.mark.parametrize(
    ("expected", "actual", "agree"),
    [
        ("x 1.0000000000", "x 1.0000000001", True),
        ("x nan", "x -nan", True),
        ("x 1.0", "x 1.001", False),
        ("x 1.0", "x nan", False),
        ("x inf", "x -inf", False),
        ("n 1000000000000", "n 1000000000001", False),
        ("x 1.0", "y 1.0", False),
        ("x 1.0", "x 1.0 2.0", False),
        ("x\ny", "x", False),
        ("", "", False),
    ],
)
def test_comparison(expected, actual, agree):
    assert (first_difference(expected, actual, 1e-9) is None) == agree


DRIVER = r"""
#include <stdio.h>
double last(int n, const double *x);
int main(void) { double x[] = {1, 2}; printf("%.1f\n", last(2, x)); fputs("seconds=0.5\n", stderr); }
"""


def kernel(path, body):
    return put(path, f"double last(int n, const double *x) {{ {body} }}")


@pytest.fixture
def trial(tmp_path):
    put(tmp_path / "case/case.toml", 'about = "The last element."')
    put(tmp_path / "case/driver.c", DRIVER)
    kernel(tmp_path / "case/kernel.c", "return x[n - 1];")
    return Trial(load_case(tmp_path / "case"), tmp_path)


def test_a_right_kernel_passes_and_is_timed(trial):
    programs = trial.check(kernel(trial.work / "right.c", "return *(x + n - 1);"), [FAST])
    assert trial.time({"right": programs[FAST]}, 1) == {"original": 0.5, "right": 0.5}


@pytest.mark.parametrize(
    ("body", "build", "message"),
    [
        ("return x[0];", PLAIN, "line 1 is `1.0`"),
        ("volatile int big = 2147483647; big += n; return x[n - 1];", SANITIZED, "overflow"),
        ("return y;", FAST, "undeclared"),
    ],
)
def test_a_wrong_kernel_fails(trial, body, build, message):
    with pytest.raises(HarnessError, match=message):
        trial.check(kernel(trial.work / "wrong.c", body), [build])


def test_a_misspelt_key_is_refused(tmp_path):
    put(tmp_path / "case.toml", 'about = "x"\nlibz = []')
    with pytest.raises(InputError, match="libz"):
        load_case(tmp_path)
