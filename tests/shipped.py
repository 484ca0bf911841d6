"""The shipped annotation files for C, and their meanings."""

import subprocess

import pytest
from meanings import CATALOG

from optimizer.conformance.run import routines_of

LIBRARIES = [library for library in CATALOG.libraries if not library.is_cxx]
MEANINGS = {
    library: meanings
    for library in LIBRARIES
    if (meanings := [routine for routine in routines_of(CATALOG, library) if routine.means])
}


def is_installed(library):
    """Only a library that is found through `pkg-config` may be missing."""
    packages = testing.packages if (testing := library.document.value.testing) else ()
    return not packages or subprocess.run(["pkg-config", "--exists", *packages], check=False).returncode == 0


def needs(library):
    if not is_installed(library):
        pytest.skip(f"{library.name} is not installed")
