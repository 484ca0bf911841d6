"""What was released keeps working, and the page of the Python API is true."""

import copy
import doctest
import json
import re
import shutil

import pytest
from commandline import ROOT
from interfaces import SAVED, breaks, current

import optimizer

PAGE = ROOT / "docs/api.md"
OPTIMIZE, COMMAND, ENTRY = "optimizer.optimize()", "annopt optimize", "format annotations.functions"


def test_nothing_that_was_released_is_broken():
    assert list(breaks(json.loads(SAVED.read_text()), current())) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda now: now.pop(OPTIMIZE), "optimizer.optimize() is gone"),
        (lambda now: now[OPTIMIZE].pop("jobs"), "jobs is gone"),
        (lambda now: now[OPTIMIZE].update(new={"required": True}), "new is newly required"),
        (lambda now: now[OPTIMIZE]["jobs"].update(default="1"), "the default of jobs was None"),
        (lambda now: now["optimizer.Options()"]["fp"].update(position=1), "the position of fp was 0"),
        (lambda now: now["optimizer.Verification.regions"].pop("status"), "status is gone"),
        (lambda now: now[COMMAND].pop("--no-threads"), "--no-threads is gone"),
        (lambda now: now[COMMAND]["--fp"]["choices"].pop(), "the choices of --fp"),
        (lambda now: now[ENTRY]["effects"]["choices"].pop(), "the choices of effects"),
        (lambda now: now[ENTRY]["means"].update(required=True), "means is newly required"),
        (lambda now: now["component split"].pop("size"), "size is gone"),
        (lambda now: now[OPTIMIZE].update(new={"default": "None"}), None),
        (lambda now: now[COMMAND]["--fp"]["choices"].append("fast"), None),
        (lambda now: now["optimizer.explain()"]["line"].update(required=False), None),
    ],
)
def test_a_break_is_told_from_growth(change, message):
    saved = json.loads(SAVED.read_text())
    change(now := copy.deepcopy(saved))
    assert [message in each for each in breaks(saved, now)] == [True] * bool(message)


def test_the_page_names_all_that_is_public():
    assert set(optimizer.__all__) - set(re.findall(r"`(\w+)[`(.]", PAGE.read_text())) == set()


@pytest.mark.exhaustive
def test_the_examples_of_the_page(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/cooling", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    text = "\n".join(re.findall(r"(?s)```pycon\n(.*?)```", PAGE.read_text()))
    examples = doctest.DocTestParser().get_doctest(text, {}, PAGE.name, None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert (results.failed, results.attempted > 15) == (0, True)
