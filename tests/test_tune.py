"""`annopt tune`. The program under test reports times of its own, so that no test depends on a clock."""

import os
import signal
import subprocess
import time
from pathlib import Path
from threading import Event
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np
import pytest
from commandline import ANNOPT, ROOT, annopt, put, snapshot, succeed
from devices import EMULATION
from test_lock import SOURCE

import optimizer
from optimizer.tuning.model import Model, Network
from optimizer.tuning.records import entries_in
from optimizer.tuning.search import Search
from optimizer.tuning.subject import source_file
from optimizer.tuning.workshop import Job, Workshop
from optimizer.verification.copies import Copy

MAIN = """\
#include <stdio.h>
void product(int, int, const double *, const double *, double *);
static double a[40 * 50], x[40], y[50];
int main(void)
{
    for (int k = 0; k < 2000; k++) a[k] = k % 7, x[k % 40] = k % 3;
    product(40, 50, a, x, y);
    printf("%g %g\\n", y[0], y[49]);
}
"""
RUN = """\
./main || exit
steps=$(sed -n '/For `product`/,/\\*\\//p' a.c | tr -d '\\n')
test -z "$steps" && exit
{rules}
key=$(cut -d' ' -f1 "$ANNOPT_TIMES")
echo "$key ${{time:-1000}} 1" > "$ANNOPT_TIMES"
"""
FASTER = 'case "$steps" in *"jam i by 8"*) ;; *jam*) time=500;; *) time=2000;; esac'
COMMANDS = ("--build", "gcc a.c main.c -o main", "--run", "sh run.sh", "--lock", "lock.yaml")


def project(folder, rules=FASTER):
    put(folder / "a.c", SOURCE)
    put(folder / "main.c", MAIN)
    put(folder / "run.sh", RUN.format(rules=rules))
    return folder


def unless_recipe(folder, rules):
    """The recipe is the first version to run."""
    return f"test -e {folder}.recipe || cp a.c {folder}.recipe; cmp -s a.c {folder}.recipe || {{ {rules}; }}"


def entry(folder):
    (found,) = entries_in(folder / "lock.yaml")
    return found


def test_the_winner_is_recorded_and_replayed_and_the_search_resumes(tmp_path):
    before = snapshot(project(tmp_path))
    done = succeed(tmp_path, "tune", "a.c", *COMMANDS, "--trials", "6", "--plot", "plot.svg")
    assert b"2.00x as fast as the recipe; 6 trials" in done.stdout
    assert b"product:3, trial 6:" in done.stderr
    assert {path: snapshot(tmp_path)[path] for path in before} == before
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall("{*}circle")) == 6
    replayed = succeed(tmp_path, "optimize", "a.c", "--lock", "lock.yaml")
    assert b"as the lock says" in replayed.stderr
    assert b"jam i by 8" not in replayed.stdout

    first = entry(tmp_path)
    succeed(tmp_path, "tune", "a.c", *COMMANDS, "--trials", "2")
    second = entry(tmp_path)
    assert (second.trials[:6], second.steps) == (first.trials, first.steps)
    assert len({each.variant for each in second.trials}) == 8


def test_a_winner_that_was_only_lucky_is_dropped(tmp_path):
    """The first candidate is fast in its first four runs, which win it the lead."""
    lucky = f"echo >> {tmp_path}.count; test $(wc -l < {tmp_path}.count) -le 4 && time=500 || time=1100"
    done = succeed(project(tmp_path, unless_recipe(tmp_path, lucky)), "tune", "a.c", *COMMANDS, "--trials", "1")
    assert b"best 2.00x" in done.stderr
    assert b"the recipe stays" in done.stdout
    assert entry(tmp_path).steps is None


@pytest.mark.exhaustive
def test_a_lucky_winner_does_not_cost_the_one_of_an_earlier_search(tmp_path):
    count, steady = f"{tmp_path}.count", f"{tmp_path}.steady"
    lucky = f"echo >> {count}; test $(wc -l < {count}) -le 4 && time=100 || time=1100"
    rules = f"test -e {steady} || cp a.c {steady}; if cmp -s a.c {steady}; then time=500; else {lucky}; fi"
    project(tmp_path, unless_recipe(tmp_path, rules))
    succeed(tmp_path, "tune", "a.c", *COMMANDS, "--trials", "1")
    first = entry(tmp_path)
    assert b"best 10.00x" in succeed(tmp_path, "tune", "a.c", *COMMANDS, "--trials", "1").stderr
    assert (entry(tmp_path).speedup, entry(tmp_path).steps) == (2, first.steps)


def test_the_bad_luck_of_the_best_so_far_crowns_nobody(tmp_path):
    """All versions are equally fast, but the recipe is slowed in its later runs."""
    unlucky = f"echo >> {tmp_path}.count; test $(wc -l < {tmp_path}.count) -gt 1 && time=1500; "
    done = succeed(
        project(tmp_path, unlucky + unless_recipe(tmp_path, "time=1000")), "tune", "a.c", *COMMANDS, "--trials", "1"
    )
    assert b"trial 1: 1.00x, best 1.00x" in done.stderr


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ("kill -SEGV $$", "crashed"),
        ("echo more", "wrong"),
        pytest.param("sleep 600", "hung", marks=pytest.mark.exhaustive),
    ],
)
def test_a_candidate_that_fails_is_recorded_and_skipped(tmp_path, fault, outcome):
    succeed(project(tmp_path, unless_recipe(tmp_path, f"time=1; {fault}")), "tune", "a.c", *COMMANDS, "--trials", "2")
    assert ([each.outcome for each in entry(tmp_path).trials], entry(tmp_path).steps) == ([outcome] * 2, None)


def test_only_the_region_is_timed_and_other_entries_stay(tmp_path):
    other = "format: 1\nregions:\n  - {file: b.c, function: f, form: '12', machine: m, steps: [fuse]}\n"
    put(project(tmp_path, f'cat "$ANNOPT_TIMES" >> {tmp_path}.times') / "lock.yaml", other)
    put(tmp_path / "main.c", MAIN.replace("    product(40", "    for (int k = 0; k < 3; k++) product(40"))
    succeed(tmp_path, "tune", "a.c", *COMMANDS, "--trials", "1")
    assert [each.steps for each in entries_in(tmp_path / "lock.yaml")] == [("fuse",), None]
    _, nanoseconds, calls = Path(f"{tmp_path}.times").read_text().splitlines()[0].split()
    assert (int(nanoseconds) > 0, calls) == (True, "3")


def test_a_kill_leaves_the_sources_and_a_lock_that_opens(tmp_path):
    before = snapshot(project(folder := tmp_path / "project"))
    (scratch := tmp_path / "scratch").mkdir()
    command = [*ANNOPT, "tune", "a.c", *COMMANDS]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE
    ) as tune:
        while not (folder / "lock.yaml").exists() and tune.poll() is None:
            time.sleep(0.05)
        tune.send_signal(signal.SIGTERM)
    assert tune.returncode == 128 + signal.SIGTERM
    assert entry(folder).trials
    assert {path: snapshot(folder)[path] for path in before} == before
    assert not list(scratch.iterdir())


def test_an_interrupt_ends_a_build_that_starts_after_it(tmp_path):
    put(tmp_path / "project/a.c", "")
    job = Job(optimizer.Program(f"test ! -s a.c || {{ sleep 20; touch {tmp_path}/late; }}", "echo 1"), {}, None, ())
    workshop = Workshop(tmp_path / "project", tmp_path, job, 1)
    stopped, stop, update = Event(), Copy.stop, Copy.update

    def updating(copy, texts):
        if b"1" in texts.values():
            raise KeyboardInterrupt
        stopped.wait()
        update(copy, texts)

    with (
        patch.object(Copy, "update", updating),
        patch.object(Copy, "stop", lambda copy: (stop(copy), stopped.set())),
        pytest.raises(KeyboardInterrupt),
    ):
        workshop.contest("key", {Path("a.c"): b"1"}, [{Path("a.c"): b"2"}], 1)
    assert (tmp_path / "copy1/a.c").read_bytes() == b"2"
    assert not (tmp_path / "late").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (("--build", "false"), "--build: error: with the original files it exits with status 1"),
        (("--run", "true"), "prints no result"),
        (("--run", "date +%N"), "two runs of the original differ"),
        (("--lock", "main.c"), "it would overwrite a source"),
        (("--lock", "run.sh"), "run.sh:"),
        (("--lock", "a.c"), "--lock would overwrite the source"),
        (("--model", "main.c"), "cannot read it as a cost model"),
        (("--function", "none"), "none of the files defines it"),
        (("--seconds", "nan"), "--seconds"),
    ],
)
def test_bad_input(tmp_path, changes, message):
    before = snapshot(project(tmp_path))
    done = annopt(tmp_path, "tune", "a.c", *COMMANDS, *changes)
    assert (done.returncode, message in done.stderr.decode()) == (2, True), done.stderr
    assert snapshot(tmp_path) == before


def test_a_region_that_never_runs(tmp_path):
    done = succeed(project(tmp_path), "tune", "a.c", *COMMANDS, "--run", "echo 1")
    assert b"its fast path never ran" in done.stdout


def test_a_ranking_needs_no_program_and_its_schedules_apply(tmp_path):
    path = put(tmp_path / "a.c", SOURCE)
    lines = succeed(tmp_path, "tune", "a.c", "--rank", "3").stdout.decode().splitlines()
    speedups = [float(line.split()[1].rstrip("x")) for line in lines]
    assert speedups == sorted(speedups, reverse=True)
    assert len(set(lines)) == 3
    schedule = put(tmp_path / "best.yaml", f"format: 1\nsteps: {lines[0].split(' ', 2)[2]}\n")
    assert optimizer.optimize([path], flags=[], options=optimizer.Options(schedule=schedule)).rewrites[0].changed


def test_a_model_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "model.npz", format=np.array([{}], object))
    with pytest.raises(optimizer.InputError, match="cannot read it as a cost model"):
        Network.load(tmp_path / "model.npz")


def test_the_model_learns_from_each_measurement():
    model = Model(Network.untrained(), {})
    fast, slow, alike = (model.see({}, words) for words in ({"a", "b"}, {"c", "e"}, {"a", "b", "d"}))
    _, unsure = model.predict(alike)
    model.learn(fast, 0.5)
    model.learn(slow, 2)
    mean, spread = model.predict(alike)
    assert (mean < -0.2, spread < unsure, model.predict(slow)[0] > 0.2) == (True, True, True)


@pytest.mark.exhaustive
def test_guidance_beats_chance_where_edits_add_up(tmp_path):
    """The times are made up: each of three edits saves a fifth."""
    source = "void f(int n, int m, double *a, double *b)\n{\nfor (int t = 0; t < m; t++) {\n%s%s}\n}\n"
    sweep = "for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++)"
    sweep += " X[i * n + j] = Y[i * n + j - n] + Y[i * n + j + n];\n"
    sweeps = tuple(sweep.replace("X", x).replace("Y", y) for x, y in ("ab", "ba"))
    (region,) = source_file(put(tmp_path / "a.c", source % sweeps), None, [], optimizer.Options()).regions.values()

    def best(guided, trials):
        search = Search(region.region, "openmp", Network.untrained(), guided=guided)
        for _ in range(trials):
            (candidate,) = search.propose(1, 600)
            given = {key: value for step in candidate.steps for key, value in step.parameters.items()}
            hits = (given.get("depth", 0) >= 24, 0 < given.get("width", 0) <= 256, given.get("factor") in (2, 3))
            search.record(candidate, 0.8 ** sum(hits))
            search.best = min(search.best, candidate, key=lambda each: each.time)
        return search.best.time

    assert best(True, 12) < best(False, 12)


@pytest.mark.parametrize("routine", ["cblas_ddot", pytest.param("dgemv_", marks=pytest.mark.exhaustive)])
def test_a_kernel_is_tuned_with_a_program_of_its_own(tmp_path, routine):
    done = succeed(tmp_path, "kernel", routine, "--tune", "--trials", "2", "--lock", "lock.yaml", "-o", "tuned.c")
    assert {trial.outcome for each in entries_in(tmp_path / "lock.yaml") for trial in each.trials} == {"timed"}
    assert b"ANNOPT_TIMES" not in (tmp_path / "tuned.c").read_bytes()
    assert b"trial 1:" in done.stderr
    assert succeed(tmp_path, "kernel", routine, "--lock", "lock.yaml").stdout == (tmp_path / "tuned.c").read_bytes()


@pytest.mark.exhaustive
def test_self_play_gives_a_model_that_loads(tmp_path):
    command = [
        ANNOPT[0],
        "-m",
        "optimizer.tuning.training",
        "model.npz",
        "--rounds",
        "2",
        "--programs",
        "1",
        "--trials",
        "4",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=600)
    assert "vector" in Network.load(tmp_path / "model.npz").names
    assert len(np.load(tmp_path / "samples.npz")["times"]) >= 4


def test_the_formats_of_a_sparse_matrix_are_searched():
    case = ROOT / "cases/sparse/cg-csr"
    *_, region = source_file(case / "kernel.c", None, [], optimizer.Options()).regions.values()
    search = Search(region.region, "openmp", Network.untrained())
    found = [search.recall({"reformat": {"reformat": {"layout": each}}}) for each in ("runs", "slices")]
    assert len({search.recipe.variant, *(each.variant for each in found)}) == 3


@pytest.mark.exhaustive
def test_tuning_for_an_emulated_gpu(tmp_path):
    put(project(tmp_path, "") / "run.sh", "ANNOPT_GPU=force ./main")
    build = f"g++ -x c++ -I{EMULATION} -c a.cu -o kernels.o && gcc a.c main.c kernels.o -lstdc++ -lm -o main"
    succeed(tmp_path, "tune", "a.c", *COMMANDS, "--build", build, "--target", "cuda", "--trials", "2")
    found = entry(tmp_path)
    assert (found.target, "timed" in [each.outcome for each in found.trials]) == ("cuda", True)
    assert not (tmp_path / "a.cu").exists()


@pytest.mark.exhaustive
def test_an_edit_that_breaks_a_later_step_of_the_recipe_is_given_up(tmp_path):
    loops = "for (int i = 0; i < n; i++) x[i] += 2;\nfor (int j = 0; j < n; j++) y[j] = x[j];"
    path = put(tmp_path / "a.c", f"void f(int n, double *x, double *y)\n{{\n{loops}\n}}\n")
    (region,) = source_file(path, None, [], optimizer.Options()).regions.values()
    search = Search(region.region, "openmp", Network.untrained())
    late = {"fuse": "skip", "fuse 2": "skip", "before parallelize in i": {"fuse": {"loop": "i"}}}
    assert search.recall(late) is search.recipe
    assert len(search.propose(12, 600)) == 12
