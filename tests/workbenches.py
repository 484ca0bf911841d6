"""A small project for the workbench, and `annopt gui` running on it."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from commandline import ROOT, put, put_database

from optimizer.harness.trial import ANNOPT

PATIENCE = 240
STEP = """\
void step(int n, double a, const double *x, double *y, double *z)
{
    for (int i = 0; i < n; i++) y[i] = a * x[i];
    for (int j = 0; j < n; j++) z[j] += y[j];
}

void scan(int n, double *x)
{
    for (int k = 0; k < n; k++) x[k + 1] += x[k];
}
"""
TOTAL = """\
double total(int n, const double *x)
{
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i] * x[i];
    return sum;
}
"""
MAIN = """\
#include <stdio.h>
void step(int n, double a, const double *x, double *y, double *z);
static double x[50000] = {1, 2}, y[50000], z[50000];
int main(void) { step(50000, 3, x, y, z); printf("%g\\n", z[1]); return 0; }
"""
SMOOTH = """\
#include <ripple.h>

void smooth(int n, double *x)
{
    for (int i = 0; i < n; i++) x[i] *= 2;
    ripple_scale(n, 0.8, x);
    for (int i = 0; i < n; i++) x[i] += 1;
}
"""
ANNOTATION = """\
format: 1
library: ripple
headers: [ripple.h]
functions:
  - name: ripple_scale
    means: |
      void ripple_scale(int n, double gain, double *x) {
        for (int i = 0; i < n; i++) x[i] *= gain;
      }
"""
BUILD = "cc -O1 main.c src/step.c -o program"
# While the file `hold` is there, the program tells its process and never ends.
RUN = 'if [ -e hold ]; then echo $$ > "$(cat hold)"; exec sleep 1000; fi; ./program'


def project(folder, *names, **others):
    """Only `names` and `others` are in its database."""
    texts = {"src/step.c": STEP, "src/total.c": TOTAL, "src/smooth.c": SMOOTH, "main.c": MAIN} | others
    for name, text in texts.items():
        put(folder / name, text)
    shutil.copytree(ROOT / "examples/ripple/lib", folder / "lib")
    put_database(folder, *names, *others, flags=("-O2", "-fopenmp", "-Ilib"))
    return folder


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def hold(folder):
    """Makes the program hang. What is returned waits until it does, and gives its process."""
    note = folder.parent / "process"
    put(folder / "hold", str(note))
    return lambda: int(until(lambda: note.exists() and note.read_text()))


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@contextmanager
def served(folder, *arguments, **environment):
    """Its URL. At the end it must stop cleanly on Ctrl-C."""
    with subprocess.Popen(
        [*ANNOPT, "gui", *arguments],
        cwd=folder,
        # Each action starts a process, and without bytecode that costs more than the action.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        try:
            url = server.stdout.readline().strip()
            assert url, server.stderr.read()
            yield url
        finally:
            server.send_signal(signal.SIGINT)
            errors = server.communicate(timeout=PATIENCE)[1]
        assert (server.returncode, errors) == (0, "Press Ctrl-C to stop.\n"), errors
