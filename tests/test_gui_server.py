"""`annopt gui`: how it starts, and which requests it answers."""

import http.client
import json
import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from commandline import annopt, put
from workbenches import PATIENCE, STEP, project, served, until

from optimizer.gui.guard import LARGEST


class Client:
    def __init__(self, url):
        self.url, self.port, self.token = url, urlsplit(url).port, url.rpartition("=")[2]

    def send(self, path, body=None, **headers):
        line = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        headers = {"Content-Type": "application/json"} | headers
        try:
            line.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers)
            response = line.getresponse()
            return response.status, response.read().decode(), response.headers
        finally:
            line.close()

    def call(self, name, **arguments):
        status, text, _ = self.send(f"/{self.token}/api/{name}", arguments)
        return status, json.loads(text)


def test_only_the_users_own_page_is_answered(tmp_path):
    """One server for all of it, as starting one takes far longer than any request."""
    folder = project(tmp_path / "project", "src/step.c")
    browser = put(tmp_path / "browser", f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    with served(folder, ".", BROWSER=str(browser)) as url:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{48}", url)
        assert until(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text()) == f"{url}\n"
        client = Client(url)
        listens_on_loopback_only(client)
        every_request_needs_the_token(client)
        foreign_hosts_and_origins_are_refused(client)
        the_page_loads_nothing_from_elsewhere(client)
        bad_requests_get_a_cause(client)
        no_command_comes_from_a_request(client, folder)


def listens_on_loopback_only(client):
    rows = (line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines())
    assert [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{client.port:04X}")] == [
        f"0100007F:{client.port:04X}"
    ]


def every_request_needs_the_token(client):
    for path, body in (("/?token={}", None), ("/{}/main.js", None), ("/{}/api/overview", {})):
        assert client.send(path.format(client.token), body)[0] == 200
        for wrong in ("", client.token[:-1], client.token + "0", "0" * 48, "%C3%A9"):
            status, text, _ = client.send(path.format(wrong), body)
            assert (status, client.token in text) == (403, False)
    assert {client.send(path)[0] for path in ("/", "/main.js", "/api/overview", "/docs", "/openapi.json")} == {403}


def foreign_hosts_and_origins_are_refused(client):
    port = client.port
    hosts = ("example.test", f"example.test:{port}", f"127.0.0.1.example.test:{port}", f"127.0.0.1:{port + 1}")
    origins = ("null", f"https://127.0.0.1:{port}", *(f"http://{host}" for host in hosts))
    for path, body in ((f"/?token={client.token}", None), (f"/{client.token}/api/overview", {})):
        assert {client.send(path, body, Host=host)[0] for host in hosts} == {403}
        assert {client.send(path, body, Origin=origin)[0] for origin in origins} == {403}
        assert client.send(path, body, Host=f"localhost:{port}", Origin=f"http://localhost:{port}")[0] == 200


def the_page_loads_nothing_from_elsewhere(client):
    _, page, headers = client.send(f"/?token={client.token}")
    policy = headers["Content-Security-Policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert {client.send(path)[0] for path in re.findall(r'(?:href|src)="(.*?)"', page)} == {200}
    assert {client.send(f"/{client.token}/{up}/server.py")[0] for up in ("..", "%2e%2e")} == {404}


def bad_requests_get_a_cause(client):
    outside = {"error": "../a.c: error: it lies outside the folder that is open"}
    assert client.call("view", choice={"file": "../a.c"}) == (400, outside)
    assert client.call("view", choice={"file": "src/step.c", "mode": {"fp": "fast"}})[0] == 422
    assert client.call("view", choice={"file": "src/step.c", "edits": [{"function": ""}]})[0] == 422
    assert client.call("steering", choice={"file": "src/step.c"}, site=-1)[0] == 400
    assert {client.send(f"/{client.token}/api/view", body)[0] for body in (float("nan"), ["\ud800"])} == {422}
    deep = {"function": "step", "steps": json.loads("[" * 600 + "]" * 600)}
    assert client.call("view", choice={"file": "src/step.c", "edits": [deep]})[0] in (200, 422)
    assert {client.call(name)[0] for name in ("close", "_start", "__init__")} == {404}
    assert client.send(f"/{client.token}/api/overview", **{"Content-Length": str(LARGEST + 1)})[0] == 413


def no_command_comes_from_a_request(client, folder):
    choice, program = {"file": "src/step.c"}, {"build": "true", "run": "true"}
    assert client.call("benchmark", choice=choice, program=program)[0] == 422
    put(folder / ".annopt.yaml", json.dumps({"program": program}))
    assert client.call("reload") == (200, None)
    status, answer = client.call("benchmark", choice=choice)
    assert (status, "this needs --build and --run" in answer["error"]) == (400, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        pytest.param(["gone.c"], "gone.c: error: cannot read", marks=pytest.mark.exhaustive),
        (["."], "there is no compile_commands.json here"),
        pytest.param(["a.c", "--port", "TAKEN"], "cannot listen there", marks=pytest.mark.exhaustive),
        pytest.param(["a.c", "--annotations", "a.c"], "a.c:1", marks=pytest.mark.exhaustive),
    ],
)
def test_a_bad_start_exits_with_2(tmp_path, arguments, message):
    put(tmp_path / "a.c", STEP)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = (str(taken.getsockname()[1]) if each == "TAKEN" else each for each in arguments)
        done = annopt(tmp_path, "gui", "--no-browser", *words)
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr.decode()


@pytest.mark.exhaustive
def test_a_source_takes_the_build_that_its_command_line_would(tmp_path):
    folder = project(tmp_path / "project", "src/step.c")
    put(folder / "out/compile_commands.json", (folder / "compile_commands.json").read_text())
    put(folder / ".annopt.yaml", "build: out\n")
    with served(tmp_path, "project/src/step.c", "--no-browser") as url:
        _, view = Client(url).call("view", choice={"file": "step.c"})
    assert f" -p {folder}/out " in view["commands"]["apply"]


@pytest.mark.exhaustive
def test_without_the_extra_the_message_names_it(tmp_path):
    put(tmp_path / "hidden/uvicorn.py", "raise ModuleNotFoundError('uvicorn')")
    done = annopt(tmp_path, "gui", put(tmp_path / "a.c", STEP), PYTHONPATH=str(tmp_path / "hidden"))
    assert (done.returncode, b"pip install 'annopt[gui]'" in done.stderr) == (2, True)
