"""Lock files: what `optimize` and `cc` replay, and what they say of an entry that does not fit."""

import pytest
from commandline import annopt, put, succeed

import optimizer
from optimizer.planning.machine import this_machine
from optimizer.tuning.subject import source_file

SOURCE = """\
void product(int n, int m, const double *a, const double *x, double *y)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            y[j] += a[i * m + j] * x[i];
}
"""
FORM = "d175e23d8b9ba9d2"
"""Released lock files hold such names, so the normal form of `SOURCE` must keep this one."""
LOCK = """\
format: 1
regions:
  - file: a.c
    function: product
    form: {form}
    machine: '{machine}'
    speedup: 1.2
    steps:
      - {step}
      - {{vectorize: {{within: i}}}}
    trials:
      - {{variant: 1cde5b8b469ef092, time: 0.83, edits: {{parallelize in i: skip}}}}
      - {{variant: 052c875a45d3fafb, outcome: hung}}
"""
JAM = "{unroll-and-jam: {loop: i, factor: 3}}"


def locked(folder, source=SOURCE, *, machine=None, step=JAM, **options):
    lock = put(folder / "lock.yaml", LOCK.format(form=FORM, machine=machine or this_machine(), step=step))
    return optimizer.optimize([put(folder / "a.c", source)], flags=[], options=optimizer.Options(lock=lock, **options))


def is_replayed(outcome):
    return "unroll-and-jam i by 3" in " ".join(outcome.findings[0].steps)


def test_a_form_keeps_its_name(tmp_path):
    subject = source_file(put(tmp_path / "a.c", SOURCE), None, [], optimizer.Options())
    assert [each.replay.form for each in subject.regions.values()] == [FORM]


@pytest.mark.parametrize(
    "source",
    [
        SOURCE,
        "#include <stdio.h>\ntypedef double real;\n" + SOURCE.replace("double *", "real *").replace("product", "other"),
        SOURCE.replace("a[i * m + j]", "*(a + j + m * i)").replace("j++", "j += 1"),
    ],
)
def test_a_schedule_follows_the_normal_form(tmp_path, source):
    outcome = locked(tmp_path, source)
    assert is_replayed(outcome)
    assert outcome.findings[0].reason.endswith("as the lock says")


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"source": SOURCE.replace("* x[i]", "/ x[i]")}, "schedule for `product` no longer fits its code"),
        ({"step": "{unroll-and-jam: {loop: k}}"}, "no longer fits (cannot unroll-and-jam: there is no loop `k`"),
        ({"step": "{parallelize: {loop: i}}"}, "no longer fits (cannot parallelize"),
        ({"step": "retired"}, "no longer fits (unknown component `retired`"),
        ({"machine": "another"}, "only for 'another'"),
    ],
)
def test_an_entry_that_does_not_fit_gives_way_to_the_recipe(tmp_path, changes, told):
    outcome = locked(tmp_path, **changes)
    assert told in optimizer.summary(outcome)
    assert outcome.rewrites[0].output == optimizer.optimize([tmp_path / "a.c"], flags=[]).rewrites[0].output


def test_another_machine_and_the_configuration(tmp_path):
    locked(tmp_path, machine="node")
    assert b"as the lock" in succeed(tmp_path, "optimize", "a.c", "--lock", "lock.yaml", "--machine", "node").stderr
    put(tmp_path / ".annopt.yaml", "lock: lock.yaml\nmachine: node\n")
    assert b"as the lock" in succeed(tmp_path, "cc", "-v", "gcc", "-c", "a.c").stderr


def test_a_changed_lock_is_not_taken_from_the_cache(tmp_path):
    assert is_replayed(locked(tmp_path))
    assert not is_replayed(locked(tmp_path, step=JAM.replace("3", "2")))


@pytest.mark.parametrize(("old", "new", "place"), [("format: 1", "format: 2", ":1:"), ("1.2", "-1", ":7:")])
def test_a_faulty_lock(tmp_path, old, new, place):
    locked(tmp_path)
    put(tmp_path / "lock.yaml", (tmp_path / "lock.yaml").read_text().replace(old, new))
    done = annopt(tmp_path, "optimize", "a.c", "--lock", "lock.yaml")
    assert (done.returncode, f"lock.yaml{place}" in done.stderr.decode()) == (2, True)
