"""`annopt tune --scheduler`, against a Dask cluster of this test's own on the loopback interface."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from commandline import annopt, succeed
from distributed import Client, LocalCluster
from test_tune import COMMANDS, FASTER, entry, project


@contextmanager
def cluster(tmp_path, **machines):
    """Each worker counts as a host of its own. Nothing restarts one that dies."""
    with ExitStack() as stack:
        local = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, local_directory=tmp_path)
        address = stack.enter_context(local).scheduler_address
        for host, machine in machines.items():
            command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
            command += ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--local-directory", tmp_path / host]
            command += ["--pid-file", tmp_path / f"{host}.pid"]
            own = {"ANNOPT_HOST": host, "ANNOPT_MACHINE": machine, "TMPDIR": str(tmp_path)}
            worker = stack.enter_context(subprocess.Popen(command, env=os.environ | own, stderr=subprocess.DEVNULL))
            stack.callback(worker.kill)
        if machines:
            with Client(address) as client:
                client.wait_for_workers(len(machines), timeout=120)
        yield address


def test_like_workers_share_the_trials_and_one_may_die(tmp_path):
    log = tmp_path / "hosts"
    dies = f"test $ANNOPT_HOST = b && test $(grep -c b {log}) = 3 && kill -9 $(cat {tmp_path}/b.pid) $$"
    folder = project(tmp_path / "project", f"echo $ANNOPT_HOST >> {log}; {dies}; {FASTER}")
    with cluster(tmp_path, a="node", b="node", c="laptop") as address:
        succeed(folder, "tune", "a.c", *COMMANDS, "--trials", "6", "--scheduler", address)
        with Client(address) as client:
            assert len(client.nthreads()) == 2
        refused = annopt(folder, "tune", "a.c", *COMMANDS, "--scheduler", address, "--machine", "other")
    assert (refused.returncode, b"it has 'laptop'" in refused.stderr) == (2, True)
    hosts = log.read_text().split()
    assert (set(hosts), hosts.count("b")) == ({"a", "b"}, 3)
    found = entry(folder)
    assert (found.machine, found.speedup, [each.outcome for each in found.trials]) == ("node", 2, ["timed"] * 6)


@pytest.mark.exhaustive
def test_a_scheduler_that_has_gone(tmp_path):
    with cluster(tmp_path) as address:
        empty = annopt(project(tmp_path / "project"), "tune", "a.c", *COMMANDS, "--scheduler", address)
    gone = annopt(tmp_path / "project", "tune", "a.c", *COMMANDS, "--scheduler", address)
    assert (empty.returncode, b"has no worker" in empty.stderr) == (2, True)
    assert (gone.returncode, b"cannot connect" in gone.stderr) == (2, True)
