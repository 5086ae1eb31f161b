"""`pisama serve`, as a process of its own on loopback."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pisama as package
from pisama.agents import PisamaEvaluator, analyze_atif, check_compliance, heal_now
from support.commands import SCRIPTS, pisama
from support.endpoint import endpoint
from support.service import HEALTHY, LOOPING, serving

ROUTES = (
    "/evaluate",
    "/evaluate/detect/specification-compliance",
    "/atif/analyze",
    "/healing/trigger/sync",
    "/auth/token",
)
# Installed in the keyed server: one detector that crashes, and one that computes until told.
PLUG_IN = """
import pathlib, pisama

@pisama.detector(fix="None.", default=False)
def broken(trace):
    raise KeyError("x")

@pisama.detector(fix="None.", default=False)
def slow(trace):
    here = pathlib.Path(__file__)
    here.with_name("started").touch()
    while not here.with_name("released").exists():
        sum(range(10_000))
    return []
"""


@pytest.fixture(scope="module")
def client():
    """Of a server with no key and a small limit."""
    with (
        serving(PISAMA_MAX_REQUEST_BYTES="100000") as server,
        httpx.Client(base_url=server.url, timeout=60, trust_env=False) as each,
    ):
        yield each


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plug_in")
    (folder / "rig.py").write_text(PLUG_IN)
    (info := folder / "rig-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: rig\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pisama.detectors]\nrig = rig\n")
    with (
        endpoint((500, {}, {})) as (other, calls_out),
        serving(PISAMA_API_KEY="key", PISAMA_API_URL=other, PYTHONPATH=str(folder)) as server,
    ):
        server.folder, server.calls_out = folder, calls_out
        yield server


def test_health(client, keyed):
    for url in (client.base_url.join("/health"), f"{keyed.url}/health"):
        assert httpx.get(url).json() == {"status": "ok", "version": package.__version__}


def test_the_clients_get_what_they_would_find_themselves(client, keyed, monkeypatch):
    monkeypatch.setenv("PISAMA_ENABLE_CHECK_COMPLIANCE", "1")
    events = [{"type": "tool_call", "name": "delete_user", "args": {}}]

    def ask(**service):
        return (
            analyze_atif(LOOPING, **service),
            heal_now(detection_type="loop", framework="langgraph"),
            asyncio.run(check_compliance("Never call delete_user.", events)),
        )

    analysis, healing, compliance = here = ask()
    assert analysis.has_failures and healing.prompt_patch and compliance.detected
    monkeypatch.setenv("PISAMA_API_KEY", "key")
    for url in (str(client.base_url), keyed.url):
        monkeypatch.setenv("PISAMA_API_URL", url)
        assert ask(api_url=url) == here
    assert keyed.calls_out == []


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("offered", ["", "Bearer", "Bearer ke", "Basic key", "Bearer k\xe9y"])
def test_a_wrong_key_is_refused(client, keyed, route, offered):
    headers = {"Authorization": offered.encode("latin-1")}
    answer = client.post(keyed.url + route, headers=headers, json={"api_key": offered})
    assert answer.status_code == 401 and "API key" in answer.json()["detail"]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "header",
    [
        ("Host", "page.example"),
        ("Host", "127.0.0.1.page.example:80"),
        ("Origin", "https://page.example"),
        ("Origin", "null"),
    ],
)
def test_without_a_key_a_web_page_is_refused(client, route, header):
    answer = client.post(route, headers=[header], json={})
    assert answer.status_code == 403 and header[0] in answer.json()["detail"]


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "[::1]:8000", "[::1]"])
def test_the_names_of_loopback(client, host):
    assert client.get("/health", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    ("route", "content", "status", "cause"),
    [
        ("/evaluate", b"", 400, "not valid JSON"),
        ("/evaluate", b'{"trace": \xff}', 400, "not valid JSON"),
        ("/evaluate", b"[]", 422, "Expected `object`"),
        ("/evaluate", b'{"output": "a"}', 422, "`specification` and `output`"),
        ("/evaluate", b'{"trace": {"a": 1}}', 422, "not a trace"),
        ("/evaluate", b'{"specification": {"sources": 3}, "output": "a"}', 422, "sources"),
        ("/evaluate", b"[" * 300 + b"]" * 300, 413, "PISAMA_MAX_NESTING"),
        ("/evaluate", b"[" * 90_000, 413, "PISAMA_MAX_NESTING"),
        ("/evaluate", b" " * 5_000_000, 413, "PISAMA_MAX_REQUEST_BYTES=100000"),
        ("/evaluate", [b" " * 60_000] * 2, 413, "PISAMA_MAX_REQUEST_BYTES"),
        ("/atif/analyze", b'{"trajectory": {"steps": []}}', 422, "schema_version"),
        ("/healing/trigger/sync", b"{}", 422, "detection_type"),
        ("/auth/token", b" " * 5000, 413, "bytes"),
        ("/other", b"{}", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_gets_its_cause(client, route, content, status, cause):
    answer = client.post(route, content=content)
    assert answer.status_code == status and cause in answer.json()["detail"]


VOCABULARY = (
    "trace trajectory specification output text sources detectors steps spans source agent role "
    "schema_version ATIF-v1.7 tool_calls function_name system_prompt trace_events type name args "
    "detection_type details loop api_key"
)
WORDS = st.sampled_from(VOCABULARY.split())
DATA = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)
VALID = {
    "specification": "a",
    "output": "b",
    "trajectory": HEALTHY,
    "system_prompt": "Never call loop.",
    "trace_events": [],
    "detection_type": "loop",
}


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.sampled_from(ROUTES), st.sampled_from([*VALID, "trace", "details"]), DATA)
def test_no_body_is_a_server_error(client, route, key, value):
    body = {key: value} if key == "trace" else VALID | {key: value}
    assert client.post(route, json=body).status_code in (200, 422)


def test_a_request_names_no_file_that_is_opened(client, tmp_path):
    (file := tmp_path / "run.json").write_text(json.dumps(LOOPING))
    for route, key in (("/evaluate", "trace"), ("/atif/analyze", "trajectory")):
        assert "got `str`" in client.post(route, json={key: str(file)}).json()["detail"]
    linking = HEALTHY | {"continued_trajectory_ref": str(file)}
    answer = client.post("/atif/analyze", json={"trajectory": linking}).json()
    assert answer["trace"]["unresolved_trajectory_refs"] == [str(file)]
    assert not answer["diagnosis"]["has_failures"]


def test_a_crash_is_reported_and_asks_no_other_service(keyed):
    result = PisamaEvaluator("key", keyed.url).evaluate("a", "b", detectors=["broken"])
    assert (result.passed, result.verdict, keyed.calls_out) == (False, "unknown", [])
    assert result.detectors_failed == {"broken": "KeyError: 'x'"}


def test_a_slow_analysis_stalls_no_other(keyed):
    evaluator = PisamaEvaluator("key", keyed.url)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(asyncio.run, evaluator.evaluate(HEALTHY, detectors=["slow"]))
        try:
            while not (keyed.folder / "started").exists() and not slow.done():
                time.sleep(0.01)
            assert not asyncio.run(evaluator.evaluate(LOOPING)).passed and not slow.done()
        finally:
            (keyed.folder / "released").touch()
        assert slow.result().passed


@pytest.mark.slow
def test_a_stalled_client_does_not_hold_up_the_shutdown():
    command = [SCRIPTS / "pisama", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = httpx.URL(server.stderr.readline().split()[-1])
            with socket.create_connection(("127.0.0.1", url.port)) as stalled:
                stalled.sendall(b"POST /api/v1/evaluate HTTP/1.1\r\nHost: localhost\r\n")
                stalled.sendall(b"Content-Length: 9\r\n\r\n")
                assert httpx.get(f"{url}/health").status_code == 200
                server.terminate()
                assert "Traceback" not in server.communicate(timeout=60)[1]
        finally:
            server.kill()


def test_a_client_may_leave_half_way(client):
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        head = "POST /api/v1/evaluate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"
        connection.sendall(head.encode())
    assert client.get("/health").status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "host.example"])
def test_another_address_needs_a_key(monkeypatch, host):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it would bind"))
    done = pisama("serve", "--host", host, "--api-key", "")
    assert done.exit_code == 2 and "needs an API key" in done.stderr


def test_a_port_in_use_is_an_error(client):
    done = pisama("serve", "--port", client.base_url.port)
    assert done.exit_code == 2 and "in use" in done.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delattr("pisama._server.listen", raising=False)
    monkeypatch.delitem(sys.modules, "pisama._server.listen", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    done = pisama("serve")
    assert done.exit_code == 2 and "`server` extra" in done.stderr
