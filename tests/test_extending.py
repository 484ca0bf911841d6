"""The examples of docs/extending.md work as they stand."""

import re
from textwrap import dedent

import test_components as components
from commandline import ROOT, put
from comparison import Comparer

import optimizer
from optimizer.components.registry import COMPONENTS

COMPONENT, TRIALS, PATTERN, LIBRARY = map(
    dedent, re.findall(r"(?s)```(?:python|yaml)\n(.*?) *```", (ROOT / "docs/extending.md").read_text())
)
GATHER = """\
void f(int n, const int *at, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = x[at[i]] / (1 + x[i]) / (2 + x[i]);
}
"""


def test_the_component(tmp_path, monkeypatch):
    names = vars(components) | {"LEGAL": {}, "ILLEGAL": []}
    exec(COMPONENT + TRIALS, names)
    monkeypatch.setitem(COMPONENTS, "reverse", names["COMPONENT"])
    monkeypatch.setitem(components.LEGAL, "reverse", names["LEGAL"]["reverse"])
    components.test_a_legal_step_keeps_the_results(Comparer(tmp_path), "reverse", "sanitized")
    components.test_an_illegal_step_is_refused_with_its_cause(Comparer(tmp_path), *names["ILLEGAL"][0])


def test_the_pattern(tmp_path):
    options = optimizer.Options(patterns=[put(tmp_path / "gather.yaml", PATTERN)])
    (rewrite,) = optimizer.optimize([put(tmp_path / "a.c", GATHER)], flags=[], options=options).rewrites
    assert [(each.patterns, each.steps[0]) for each in rewrite.findings] == [(("gather",), "parallelize i")]


def test_the_library(tmp_path):
    verdicts = optimizer.check_conformance(put(tmp_path / "gsl-poly.yaml", LIBRARY)).verdicts
    assert [(each.name, each.status) for each in verdicts] == [("gsl_poly_eval", "passed")]
