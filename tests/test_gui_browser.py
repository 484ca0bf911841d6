"""The main journeys through the workbench, in headless Chromium."""

import os
import re
import shutil
from contextlib import contextmanager

import pytest
from commandline import put
from playwright.sync_api import expect, sync_playwright
from workbenches import ANNOTATION, BUILD, PATIENCE, RUN, STEP, hold, is_running, project, served

OFFLINE = "gpu quic background-networking component-update sync"
MARKUP = '<img src=x onerror="alert(1)">'

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in OFFLINE.split())]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def visit(browser):
    @contextmanager
    def visit(folder, *arguments):
        """No script may fail, break the policy or ask another server."""
        with served(folder, "--no-browser", *arguments) as url:
            context = browser.new_context(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
            context.grant_permissions(["clipboard-read", "clipboard-write"])
            page, faults, own = context.new_page(), [], url.partition("?")[0]
            page.set_default_timeout(PATIENCE * 1000)
            page.on("pageerror", faults.append)
            page.on("console", lambda message: "status of 400" in message.text or faults.append(message.text))
            page.on("request", lambda request: request.url.startswith((own, "data:")) or faults.append(request.url))
            try:
                page.goto(url)
                yield page
            finally:
                context.close()
                assert faults == []

    return visit


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def go(page, tab):
    page.get_by_role("tab", name=tab).click()
    settle(page)


def settle(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def part(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_browse_steer_and_see(tmp_path, visit):
    odd = MARKUP + os.fsdecode(b"\xff.c")
    folder = project(tmp_path, "src/total.c", "src/step.c", **{odd: f"/* </script>{MARKUP} */\nint x;\n"})
    put(folder / "band.mtx", "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 1\n2 2\n3 3\n")
    with visit(folder, ".") as page:
        regions, details = page.get_by_role("list", name="Regions").get_by_role("button"), part(page, "Details")
        expect(regions.locator(".title")).to_have_text(["step", "scan", "total"])
        expect(details).to_contain_text(re.compile(r"Pattern.*map.*Guards.*disjoint.*fuse i with j"))
        expect(page.locator(".source .optimized")).to_have_count(2)
        expect(page.locator(".source .keyword").first).to_have_text("const")

        regions.nth(2).click()
        expect(details).to_contain_text(re.compile(r"Why it is skipped.*src/total.c:4.*--fp reassociate"))
        expect(page.locator(".source .blamed")).to_contain_text("sum += x[i] * x[i]")
        press(page, "reassociate")
        expect(details).to_contain_text("privatize sum")
        press(page, "strict")

        press(page, "Files 3")
        page.get_by_role("list", name="Files").get_by_role("button", name=MARKUP).click()
        expect(part(page, "Source")).to_contain_text(f"</script>{MARKUP}")
        expect(page.locator("img[src=x]")).to_have_count(0)

        page.get_by_role("button", name="src/step.c").click()
        go(page, "Steer")
        names, output = page.locator(".step .grip b"), part(page, "Rewritten")
        expect(names).to_have_text(["fuse", "parallelize", "vectorize"])
        expect(part(page, "Original").locator(".chosen")).to_have_count(2)
        press(page, "Remove parallelize")
        expect(output).to_contain_text("fuse i with j; vectorize i.")
        page.get_by_label("Component").select_option("split")
        press(page, "Add step")
        split = page.get_by_role("listitem", name="split")
        split.locator(".grip b").drag_to(names.nth(1))
        expect(names).to_have_text(["fuse", "split", "vectorize"])
        settle(page)
        split.get_by_label("Where").select_option("loop i")
        split.get_by_label("size").fill("96")
        page.keyboard.press("Enter")
        expect(output).to_contain_text("split i by 96")
        expect(output.locator(".fresh", has_text="96").first).to_be_attached()

        split.get_by_label("size").fill("0")
        page.keyboard.press("Enter")
        expect(split).to_contain_text("Illegal: size must be between 1 and")
        expect(output).not_to_contain_text("split i")
        press(page, "Undo")
        expect(output).to_contain_text("split i by 96")
        expect(split.get_by_label("size")).to_have_value("96")

        go(page, "See")
        expect(page.locator("img.picture")).to_have_count(3)
        page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth > 0)")

        go(page, "Steer")
        press(page, "CUDA")
        expect(output.locator(".line", has_text=re.compile("__global__.*step")).first).to_be_in_viewport()


def test_the_keyboard_is_enough(tmp_path, visit):
    def tab_to(target):
        for _ in range(60):
            if target.evaluate("(node) => node === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail("Tab does not reach it")

    path = put(tmp_path / "step.c", STEP)
    with visit(tmp_path, "step.c") as page:
        keys, names = page.keyboard, page.locator(".step .grip b")
        expect(part(page, "Details")).to_contain_text("estimated gain")
        tab_to(page.get_by_role("list", name="Regions").get_by_role("button").first)
        for key in ("ArrowDown", "Enter", "2"):
            keys.press(key)
        expect(page.get_by_role("button", name="Rewrite it anyway")).to_be_visible()
        tab_to(page.get_by_label("Component"))
        keys.type("vectorize")
        for key in ("Tab", "Enter", "Tab"):
            keys.press(key)
        expect(page.locator(".step.idle")).to_contain_text("No effect")
        expect(page.get_by_label("Where")).to_be_focused()
        keys.press("ArrowDown")
        expect(page.locator(".step.illegal")).to_contain_text(re.compile(r"cannot vectorize: .*step\.c:9"))
        keys.press("Control+z")
        keys.press("Control+z")
        expect(names).to_have_count(0)

        keys.press("k")
        expect(names).to_have_text(["fuse", "parallelize", "vectorize"])
        tab_to(page.locator(".step").nth(1))
        keys.press("Alt+ArrowDown")
        expect(names).to_have_text(["fuse", "vectorize", "parallelize"])
        keys.press("Delete")
        expect(names).to_have_text(["fuse", "vectorize"])
        keys.press("4")
        settle(page)
        expect(page.get_by_role("button", name="Benchmark")).to_be_disabled()
        tab_to(page.get_by_role("button", name="Apply the rewrite"))
        keys.press("Enter")
        expect(page.get_by_role("status")).to_have_text("The rewrite is applied.")
        assert "fuse i with j; vectorize i." in path.read_text()


def test_act(tmp_path, visit):
    folder = project(tmp_path / "project", "src/step.c")
    source = folder / "src/step.c"
    with visit(folder, ".", "--build", BUILD, "--run", RUN) as page:
        go(page, "Steer")
        press(page, "Remove parallelize")
        go(page, "Act")
        press(page, "Verify")
        expect(part(page, "Verify")).to_contain_text("1 of 1 rewritten region passed")
        press(page, "Benchmark")
        expect(part(page, "Benchmark")).to_contain_text(re.compile(r"\d\.\d\d.measured speedup"))

        hanging = hold(folder)
        press(page, "Tune")
        expect(part(page, "Tune")).to_contain_text("building and timing the recipes")
        process = hanging()
        press(page, "Cancel tune")
        expect(part(page, "Tune")).to_contain_text("cancelled")
        assert not is_running(process)

        press(page, "Save the schedule")
        expect(page.get_by_role("status")).to_have_text("The schedule is saved.")
        press(page, "Copy the command to apply")
        expect(page.locator(".copied")).to_have_count(1)
        command = "annopt optimize src/step.c -p . --patterns src/step.c.step.schedule.yaml --in-place"
        assert page.evaluate("navigator.clipboard.readText()") == command

        page.reload()
        go(page, "Act")
        expect(page.get_by_role("button", name="Apply the rewrite")).to_be_enabled()
        put(source, mine := f"/* mine */\n{STEP}")
        press(page, "Apply the rewrite")
        expect(page.get_by_role("alert")).to_contain_text("changed on disk")
        assert source.read_text() == mine
        with page.expect_response("**/view"):
            press(page.get_by_role("alert"), "Reload")
        go(page, "Browse")
        expect(part(page, "Source")).to_contain_text("/* mine */")
        go(page, "Act")
        press(page, "Apply the rewrite")
        expect(page.get_by_text("The file on disk has this rewrite.")).to_be_visible()
        assert "fuse i with j; vectorize i." in source.read_text()
        press(page, "Revert")
        expect(page.get_by_text("The file on disk has no fast path.")).to_be_visible()
        assert source.read_text() == mine

        # No real search is sure to beat the recipe.
        edit = {"function": "step", "line": 0, "end_line": 0, "target": "openmp", "steps": [{"split": {"loop": "j"}}]}
        found = {
            "file": "src/step.c",
            "text": "",
            "chart": '<svg xmlns="http://www.w3.org/2000/svg"/>',
            "edits": [edit],
        }
        page.route(
            "**/api/status",
            lambda route: (
                route.fulfill(json={"state": "done", "result": found})
                if route.request.post_data_json["kind"] == "tune"
                else route.fallback()
            ),
        )
        page.reload()
        go(page, "Act")
        press(page, "Use 1 tuned schedule")
        expect(part(page, "Rewritten")).to_contain_text("split j by 1024")


@pytest.mark.exhaustive
def test_a_late_answer_changes_no_other_steps(tmp_path, visit):
    with visit(project(tmp_path, "src/step.c", **{"twin.c": STEP}), ".") as page:
        names, late = page.locator(".step .grip b"), []
        go(page, "Steer")
        press(page, "Remove parallelize")
        settle(page)
        page.route("**/api/steering", lambda route: late.append(route))
        with page.expect_request("**/api/steering"):
            press(page, "Reset")
        press(page, "Remove vectorize")
        expect(page.get_by_role("button", name="Reset")).to_be_disabled()

        go(page, "Browse")
        page.get_by_role("button", name="twin.c").first.click()
        expect(part(page, "Details")).to_be_visible()
        page.get_by_role("tab", name="Steer").click()
        expect(page.get_by_text("Finding the steps")).to_be_visible()
        late.pop().continue_()
        page.unroute("**/api/steering")
        expect(names).to_have_text(["fuse", "parallelize", "vectorize"])


def test_annotate(tmp_path, visit):
    loop = "for (int i = 0; i < n; i++) ripple_scale(n, i, x + i * n);"
    text = f"#include <ripple.h>\nvoid rows(int n, double *x)\n{{\n{loop}\n}}\n"
    folder = project(tmp_path, **{"rows.c": text})
    with visit(folder, ".", "--", "lib/ripple.c") as page:
        press(page, "Annotate ripple_scale")
        editor, lint = page.get_by_role("textbox", name="Annotation"), part(page, "Lint")
        expect(editor).to_have_value(re.compile("name: ripple_scale"))
        editor.fill(ANNOTATION.replace("*= gain", "*= gian"))
        expect(lint).to_contain_text(re.compile("Line 8 .*gian"))
        lint.get_by_role("button").click()
        for _ in "gian":
            page.keyboard.press("Delete")
        page.keyboard.type("gain")
        expect(lint).to_contain_text("no faults")

        press(page, "Test")
        expect(part(page, "Test")).to_contain_text("1 of 1 passed")
        press(page, "Find")
        expect(part(page, "Call sites")).to_contain_text(
            re.compile(r"rows, rows.c:4freed.*Without it: .*no annotation")
        )
        assert list(folder.glob("*.yaml")) == []

        editor.press("Control+s")
        expect(page.get_by_role("status")).to_contain_text("is saved")
        assert (folder / "ripple_scale.annopt.yaml").read_text() == ANNOTATION

        put(folder / "ripple_scale.annopt.yaml", theirs := f"{ANNOTATION}# theirs\n")
        editor.fill(mine := f"{ANNOTATION}# mine\n")
        press(page, "Save and use")
        expect(page.get_by_role("alert")).to_contain_text("changed on disk")
        press(page, "Read from disk")
        expect(editor).to_have_value(theirs)
        page.keyboard.press("Control+z")
        expect(editor).to_have_value(mine)

        press(page, "rows, rows.c:4")
        expect(part(page, "Details")).to_contain_text("estimated gain")
