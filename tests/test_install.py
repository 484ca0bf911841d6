"""Installed outside the checkout, the package has all its modules and data, and `annopt optimize` works."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from commandline import FUSIBLE, ROOT, put

FOLDERS = ("optimizer", "annotations", "patterns", "templates")


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    """A copy, because a build writes into its source tree."""
    copy = tmp_path / "checkout"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for path in ROOT.iterdir():
        if path.is_file() and not path.name.startswith("."):
            shutil.copy(path, copy)
    return copy


def assert_optimizes(folder, home):
    put(folder / "a.c", FUSIBLE)
    where = run(home / "bin/python", "-c", "import optimizer; print(optimizer.__file__)", cwd=folder)
    assert Path(where.strip()).is_relative_to(home)
    assert run(home / "bin/annopt", "optimize", "a.c", cwd=folder).startswith("--- a.c\n")


def test_a_wheel(tmp_path, checkout):
    shipped = {
        str(path.relative_to(checkout) if folder == "optimizer" else "optimizer" / path.relative_to(checkout))
        for folder in FOLDERS
        for path in (checkout / folder).rglob("*")
        if path.is_file()
    }
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, checkout, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert shipped - set(archive.namelist()) == set()

    # The dependencies are borrowed, so that this needs no network. A folder named in a .pth file does not have its own
    # .pth files run, so the editable install stays out of sight.
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "--no-deps", wheel, cwd=tmp_path)
    (packages,) = home.glob("lib/*/site-packages")
    put(packages / "dependencies.pth", sysconfig.get_path("purelib"))
    assert_optimizes(tmp_path, home)


@pytest.mark.exhaustive
def test_a_git_url_with_the_declared_dependencies(tmp_path, checkout):
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    for command in (("init",), ("add", "."), ("commit", "-m", "Copy")):
        run(*git, *command, cwd=checkout)
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", home / "bin/python", "install", f"git+{checkout.as_uri()}", cwd=home)
    assert_optimizes(tmp_path, home)
