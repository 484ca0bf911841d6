"""`annopt explain`, and the estimates that it shows."""

import pytest
from commandline import annopt, put, succeed
from test_check import BOTH, OVERLAP, STEP
from test_scope import SUM

import optimizer


def test_a_region_wherever_its_lines_now_are(tmp_path):
    path = put(tmp_path / "a.c", BOTH)
    before = succeed(tmp_path, "explain", "a.c:4:9:").stdout.decode()
    assert before.startswith("a.c:3: a fast path for lines 3 to 6 of `step`\n")
    for part in ("not in the file", "Pattern:    map", "fuse i with i#2", "disjoint(y, x)"):
        assert part in before
    # Five passes over 32 MB become three.
    assert "160.0 MB before, 96.0 MB after, if each unknown size is 4,000,000" in before

    optimizer.save(optimizer.optimize([path], flags=[]))
    lines = path.read_text().splitlines()
    own, marker = (
        lines.index("        y[i] += x[i];", lines.index(STEP.splitlines()[0])),
        next(at for at, line in enumerate(lines) if "For `step`" in line),
    )
    after = optimizer.explain(path, own + 1, flags=[])
    assert f"lines {own - 2} to {own + 1} of `step`\n  State:      in the file\n" in after
    assert optimizer.explain(path, marker + 1, flags=[]) == after


def test_the_traffic_of_a_product_falls_with_its_tiles(tmp_path):
    product = optimizer.optimize([put(tmp_path / "a.c", BOTH)], flags=[]).findings[1].traffic
    matrix = 8 * product.length**2
    assert product.before == pytest.approx(matrix * product.length, rel=0.05)  # All of `b` for each row.
    assert 2 * matrix < product.after < 30 * matrix


def test_what_blocks_a_site_and_what_frees_it(tmp_path):
    helper = put(
        tmp_path / "helper.h", "double gain(double);\nstatic double wrap(double x)\n{\n    return gain(x);\n}\n"
    )
    loops = STEP.replace("*= 0.5", "= wrap(y[i])")
    path = put(tmp_path / "a.c", f'{SUM}#include "helper.h"\n{loops}{OVERLAP}')
    assert "with `--fp reassociate` it gets a fast path" in optimizer.explain(path, 4, flags=[])
    assert "[overlapping-arguments]" in optimizer.explain(path, 16, flags=[])
    assert "no site here" in optimizer.explain(path, 7, flags=[])

    blocked = optimizer.explain(path, 11, flags=[])
    assert f"{helper}:4\n" in blocked
    assert "return gain(x);" in blocked
    annotation = put(tmp_path / "mine.yaml", " " * 16 + blocked[blocked.index("format: 1") :])
    assert "a fast path for" in optimizer.explain(
        path, 11, flags=[], options=optimizer.Options(annotations=[annotation])
    )


@pytest.mark.parametrize(
    ("place", "message"), [("a.c", "Name a line"), ("a.c:8", "has 7 lines"), ("b.c:1", "b.c: error: cannot read")]
)
def test_a_bad_place(tmp_path, place, message):
    put(tmp_path / "a.c", STEP)
    done = annopt(tmp_path, "explain", place)
    assert (done.returncode, message in done.stderr.decode()) == (2, True)
