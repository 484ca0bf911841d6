"""Replacing a file keeps its mode and its links, and never leaves it half written."""

import os
import signal
import subprocess
import sys

import pytest
from commandline import put, snapshot

from optimizer.errors import InputError
from optimizer.files import SOURCE_LIMIT, read_source, replace, write


@pytest.fixture
def source(tmp_path):
    return put(tmp_path / "a.c", b"old")


def test_the_mode_stays_and_the_time_moves(source):
    source.chmod(0o751)
    os.utime(source, (0, 0))
    replace(source, b"old", b"new")
    assert source.read_bytes() == b"new"
    assert source.stat().st_mode & 0o7777 == 0o751
    assert source.stat().st_mtime > 0
    assert list(source.parent.iterdir()) == [source]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_stays(source):
    os.chown(source, 1234, 5678)
    replace(source, b"old", b"new")
    assert (source.stat().st_uid, source.stat().st_gid) == (1234, 5678)


def test_a_symbolic_link_is_written_through(source):
    link = source.with_name("link.c")
    link.symlink_to(source.name)
    replace(link, b"old", b"new")
    assert link.is_symlink()
    assert source.read_bytes() == b"new"


@pytest.mark.parametrize("new", [b"", b"n", b"new", b"a longer text"])
def test_hard_links_stay_linked(source, new):
    twin = source.with_name("twin.c")
    twin.hardlink_to(source)
    replace(source, b"old", new)
    replace(twin, b"old", new)
    assert twin.samefile(source)
    assert twin.read_bytes() == new


def test_an_unchanged_file_is_not_touched(source):
    before = snapshot(source.parent)
    replace(source, b"old", b"old")
    assert snapshot(source.parent) == before


def test_an_edit_made_meanwhile_is_not_overwritten(source):
    with pytest.raises(InputError, match="changed after annopt read it"):
        replace(source, b"older", b"new")
    assert source.read_bytes() == b"old"


@pytest.mark.parametrize(("name", "cause"), [("gone/a.c", "there is no folder"), (".", "this is a folder")])
def test_an_impossible_target_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write(tmp_path / name, b"new")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_read_only_file_is_refused(source):
    source.chmod(0o444)
    with pytest.raises(InputError, match="Permission denied"):
        replace(source, b"old", b"new")


def replace_in_child(source, linked, setup):
    """Replace `source` with 1 MB in a process that first runs `setup`. Returns that process and the folder's files."""
    if linked:
        source.with_name("twin.c").hardlink_to(source)
    script = f"import os, pathlib, resource, signal\nfrom optimizer import files\n{setup}\n"
    script += f"files.replace(pathlib.Path({str(source)!r}), b'old', b'x' * 10**6)"
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True, check=False)
    return done, [path.read_bytes() for path in source.parent.iterdir()]


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_the_write_waits_for_its_end(source, linked, number):
    # Both ways of writing open a file after the point of no return.
    setup = f"""
signal.signal({number}, signal.SIG_DFL)
plain_open = pathlib.Path.open
def interrupted_open(path, mode="r", **options):
    stream = plain_open(path, mode, **options)
    if mode != "rb":
        os.kill(os.getpid(), {number})
    return stream
pathlib.Path.open = interrupted_open"""
    done, contents = replace_in_child(source, linked, setup)
    assert done.returncode == -number
    assert contents == [b"x" * 10**6] * (1 + linked)


@pytest.mark.parametrize("linked", [False, True])
def test_a_write_that_runs_out_of_room_leaves_the_old_text(source, linked):
    done, contents = replace_in_child(source, linked, "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))")
    assert "a.c: error: cannot write: File too large" in done.stderr
    assert contents == [b"old"] * (1 + linked)


def test_what_is_not_a_source_is_refused_unread(tmp_path):
    os.mkfifo(tmp_path / "pipe.c")
    os.truncate(put(tmp_path / "huge.c", b""), SOURCE_LIMIT + 1)
    put(tmp_path / "wide.c", "int x;".encode("utf-16"))
    put(tmp_path / "wide-le.c", "int x;".encode("utf-16-le"))
    causes = {"pipe.c": "regular", "huge.c": "limit", "wide.c": "UTF-16", "wide-le.c": "UTF-16", ".": "folder"}
    for name, cause in (causes | {"gone.c": "No such file"}).items():
        with pytest.raises(InputError, match=cause):
            read_source(tmp_path / name)
