"""The flow of data, the roofline and the spy plot."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import sparse

import optimizer
from optimizer import pipeline, rewriter
from optimizer.frontend.commands import CompileCommand
from optimizer.options import prepare
from optimizer.pictures.flow import flow_picture
from optimizer.pictures.markup import scaled
from optimizer.pictures.passes import passes
from optimizer.pictures.roofline import Peaks, roofline_picture

CHAIN = """\
void *malloc(unsigned long); void free(void *);
void chain(int n, const double *x, double *y)
{
    double *t = malloc(n * sizeof *t);
    for (int i = 0; i < n; i++) t[i] = 2 * x[i];
    for (int i = 0; i < n; i++) y[i] += t[i];
    free(t);
}
"""
STEPS = """\
void steps(int m, int n, double *u, double *v)
{
    for (int t = 0; t < m; t++) {
        for (int i = 0; i < n; i++) v[i] = u[i];
        for (int i = 0; i < n; i++) u[i] = v[i];
    }
}
"""


@cache
def regions(text):
    command = CompileCommand(Path.cwd() / "a.c", Path.cwd(), "gcc", ("-fopenmp",))
    with patch.object(rewriter, "estimated", wraps=rewriter.estimated) as estimated:
        pipeline.rewrite(command, text.encode(), prepare(optimizer.Options()))
    return estimated.call_args.args


def texts(svg, path=".//{*}text"):
    return ["".join(node.itertext()) for node in ElementTree.fromstring(svg).findall(path)]


def uses(region):
    return [{array.name: tuple(use) for array, use in each.uses.items()} for each in passes(region.body)]


def test_a_contracted_temporary_vanishes_from_the_flow():
    before, after = regions(CHAIN)
    assert uses(before) == [{"x": (True, False), "t": (False, True)}, {"t": (True, False), "y": (True, True)}]
    assert uses(after) == [{"x": (True, False), "y": (True, True)}]
    svg = flow_picture(before, after)
    assert texts(svg, "{*}desc") == ["Before: 2 loop nests. After: 1 loop nest; no longer stored: t. "]
    assert texts(svg, ".//{*}text[@text-decoration='line-through']") == ["t"]
    old, new, _ = ElementTree.fromstring(svg).findall("{*}g")
    assert [len(panel.findall("{*}g[@class='c1']")) for panel in (old, new)] == [1, 0]


def test_a_loop_of_steps_is_a_bracket_around_its_nests():
    before, _ = regions(STEPS)
    assert [[loop.name for loop in each.around] for each in passes(before.body)] == [["t"], ["t"]]
    assert "repeated for each t" in texts(flow_picture(before, before), ".//{*}title")


def test_a_long_region_says_what_is_not_drawn():
    before, after = regions(CHAIN)
    assert "(the first 48 are drawn)" in flow_picture(replace(before, body=before.body * 30), after)


def test_arrays_of_one_name_are_told_apart():
    (first, _), (second, _) = regions(CHAIN), regions(CHAIN.replace("chain", "other"))
    both = replace(first, body=first.body + second.body)
    assert {"x", "x#2"} <= set(texts(flow_picture(both, both)))


def test_names_stay_text():
    before, after = regions(CHAIN)
    named = replace(before, body=(replace(next(passes(before.body)).nest, name='<a b="&">\0\udc80'),))
    assert '<a b="&">??  line 5' in texts(flow_picture(named, after))


def places(svg):
    points = ElementTree.fromstring(svg).findall("{*}g/{*}circle")
    return np.array([[float(each.get(axis)) for axis in ("cx", "cy")] for each in points])


def test_the_roofline_says_what_is_estimated():
    lines = "\n".join(texts(roofline_picture(*regions(CHAIN))))
    # Two operations for each element. Eight bytes move six times before, and three times after.
    for part in (f"Before: {2 / 48:.3g} op/B", f"After: {2 / 24:.3g} op/B", "each size is 4,000,000", "Assumed roof"):
        assert part in lines
    assert "Nothing was measured" in lines


@pytest.mark.parametrize("speedup", [0.5, 10])
def test_measured_times_set_the_ratio_of_the_heights_below_the_roof(speedup):
    svg = roofline_picture(*regions(CHAIN), seconds=(speedup, 1), peaks=Peaks(1e11, 2.4e10))
    ticks = ElementTree.fromstring(svg).findall("{*}text[@text-anchor='end']")[::-1]
    powers = np.interp(places(svg)[:, 1], [float(x.get("y")) for x in ticks], [np.log10(float(x.text)) for x in ticks])
    expected = [1, 0.5] if speedup < 1 else [0.2, 2]  # The roof is at 1 Gop/s before, and at 2 after.
    assert 10**powers == pytest.approx(expected, rel=1e-3)
    assert "Given roof: 24 GB/s, 100 Gop/s" in texts(svg)


def test_a_roofline_needs_arithmetic_and_real_figures():
    assert "too little arithmetic" in roofline_picture(*regions(STEPS))
    with pytest.raises(ValueError, match="positive"):
        roofline_picture(*regions(CHAIN), seconds=(1, 0))


def test_units():
    assert [scaled(each, "B") for each in (12, 999_999, 1.5e9)] == ["12 B", "1 MB", "1.5 GB"]


def test_a_spy_plot_by_pieces_draws_every_entry_once():
    dense = np.zeros((40, 40))
    dense[:6, 30:36] = dense[20, 3] = dense[33, 11] = 1
    dense[range(10, 22), range(10, 22)] = 1
    svg = optimizer.spy_plot(optimizer.describe(sparse.csr_array(dense)), by="pieces")
    drawn = {
        group.find("{*}text").text: sorted(
            (int(row), int(column)) for path in group.findall("{*}path") for column, row in cells(path)
        )
        for group in ElementTree.fromstring(svg).findall("{*}g")
    }
    assert drawn == {
        "72% in rectangles: 1 of 6 \N{MULTIPLICATION SIGN} 6": [(i, j) for i in range(6) for j in range(30, 36)],
        "24% in strided runs: 1 of 12": [(i, i) for i in range(10, 22)],
        "4% in no piece": [(20, 3), (33, 11)],
    }


def cells(path):
    return re.findall(r"M(\d+) (\d+)", path.get("d"))


@pytest.mark.parametrize("by", ["parts", "pieces"])
def test_a_spy_plot_of_no_entries(by):
    assert "0 nonzeros" in texts(optimizer.spy_plot(optimizer.describe(sparse.csr_array((3, 5))), by=by))[0]
