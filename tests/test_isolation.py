"""Whatever happens in a child, the parent gets an answer and no process is left behind."""

import os
import signal
import time
from functools import partial

import pytest

from optimizer.errors import InputError
from optimizer.frontend.isolation import Bug, Killed, crashing_lines, run_isolated


def fail(error):
    raise error


def crash():
    os.kill(os.getpid(), signal.SIGSEGV)


def test_each_task_gets_its_own_result():
    tasks = [crash, lambda: b"x" * 10**7, partial(fail, InputError("a.c", 3, "bad", 4)), partial(fail, KeyError("k"))]
    results = dict(run_isolated(tasks, 2, 60))
    assert results[0] == Killed(signal.SIGSEGV)
    assert results[1] == b"x" * 10**7
    assert str(results[2]) == "a.c:3:4: error: bad"
    assert results[3].summary == "KeyError: 'k'"


def test_a_hang_meets_the_time_limit():
    assert list(run_isolated([signal.pause], 1, 0.1)) == [(0, Killed(signal.SIGALRM))]


def test_a_traceback_is_shown_only_on_request(monkeypatch):
    ((_, bug),) = run_isolated([partial(fail, KeyError("k"))], 1, 60)
    assert isinstance(bug, Bug)
    monkeypatch.delenv("ANNOPT_DEBUG", raising=False)
    assert "internal error" in str(bug)
    assert "Traceback" not in str(bug)
    monkeypatch.setenv("ANNOPT_DEBUG", "1")
    assert "in fail" in str(bug)


def test_no_more_children_run_at_once_than_jobs(tmp_path):
    def count_peers():
        mark = tmp_path / str(os.getpid())
        mark.touch()
        time.sleep(0.02)
        peers = len(list(tmp_path.iterdir()))
        mark.unlink()
        return peers

    assert max(peers for _, peers in run_isolated([count_peers] * 8, 2, 60)) <= 2


def test_an_abandoned_run_ends_its_children():
    reading, writing = os.pipe()

    def hang():
        os.write(writing, b"%d" % os.getpid())
        signal.pause()

    run = run_isolated([hang, lambda: int(os.read(reading, 20))], 2, 60)
    _, hanging = next(run)
    run.close()
    os.close(reading)
    os.close(writing)
    with pytest.raises(ProcessLookupError):
        os.kill(hanging, 0)


def parse(text):
    if b"deep" in text:
        crash()
    raise InputError("a.c", 1, "cut short")


@pytest.mark.parametrize(
    ("text", "lines"), [(b"deep", (1, 1)), (b"a\n" * 36 + b"deep\n" + b"b\n" * 9, (37, 37)), (b"a\nb\n", None)]
)
def test_bisection_finds_the_line_that_crashes(text, lines):
    assert crashing_lines(parse, text, 60) == lines


def test_bisection_out_of_time_gives_a_range():
    assert crashing_lines(lambda _: signal.pause(), b"a\n" * 9, 0.05) == (1, 9)
