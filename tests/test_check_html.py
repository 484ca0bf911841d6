"""`annopt check --format html`."""

import re
from html import unescape
from html.parser import HTMLParser

import pytest
from commandline import NOTHING_TO_DO, annopt, put
from test_check import OVERLAP, STEP

import optimizer
from optimizer.checking import htmlform

MARKUP = '<img src=x onerror="alert(1)">&amp;'


@pytest.fixture(autouse=True)
def _in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(page):
    """Of its elements and their attributes."""
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update([tag], dict(attributes))
    parser.feed(page)
    return found


def text(part):
    return unescape(re.sub("<[^>]*>", "", part))


def articles(page):
    return re.findall("(?s)<article.*?</article>", page)


def test_the_page_has_the_findings_and_errors_of_the_text(tmp_path):
    put(tmp_path / "a.c", "\ufeff" + (STEP + OVERLAP).replace("\n", "\r\n"))
    put(tmp_path / "bad.c", "\nint f( {\n")
    done = annopt(tmp_path, "check", "a.c", "bad.c", "--format", "html", "-o", "a.html")
    assert done.returncode == 2
    error, *findings = articles((tmp_path / "a.html").read_text())
    assert text(error).strip().startswith("bad.c:2:")
    printed = re.findall(r"(?m)^(\S+): (\w+): (.*) \[(.*)\]$", done.stdout.decode())
    assert [text(each).strip().splitlines()[:2] for each in findings] == [
        [f"{place} {level}: {rule}", message.replace("`", "")] for place, level, message, rule in printed
    ]
    assert [re.findall(r'data-line="(\d+)" class="marked"', each) for each in findings] == [["9"], ["3", "4", "5", "6"]]
    assert '<span class="keyword">for</span>' in findings[1]
    assert "fuse i with i#2" in findings[1]
    assert '<span class="added">+' in findings[1]


def test_source_and_file_names_stay_text(tmp_path):
    name = f"{MARKUP}\udcff.c"
    put(tmp_path / name, STEP.replace("{", f"{{ /* </pre>{MARKUP}\u202e */").encode() + b"// \xff\n")
    page = optimizer.review_html(optimizer.check([name, f"{MARKUP}.c"], flags=[]))
    assert names(page).isdisjoint({"img", "src", "onerror", "script", "link"})
    assert set(re.findall('href="(.)', page)) == {"#"}
    assert not re.search(r"url\(|@import", page)
    for part in (f"{MARKUP}.c not checked", f"{MARKUP}?.c:3:5", f"/* </pre>{MARKUP}? */"):
        assert part in text(page.encode().decode())


def test_a_page_stays_small(tmp_path, monkeypatch):
    monkeypatch.setattr(htmlform, "MAX_FIX_BYTES", 1)
    put(tmp_path / "a.c", STEP + STEP.replace("step", "other").replace("{", f"{{ /* {'x' * 10_000} */"))
    page = optimizer.review_html(optimizer.check(["a.c"], flags=[]))
    assert [("<summary>Diff" in each, "left out" in each) for each in articles(page)] == [(True, False), (False, True)]
    assert "x" * 500 not in articles(page)[1]


def test_a_clean_project(tmp_path):
    page = optimizer.review_html(optimizer.check([put(tmp_path / "a.c", NOTHING_TO_DO)], flags=[]))
    assert "<p>0 findings in 1 file</p>" in page
    assert "table" not in names(page)
