import asyncio
import json

from starlette.testclient import TestClient

from pisama._server.app import create_app
from pisama.agents import check_compliance
from support.endpoint import endpoint

COMMAND = "mysql -pSwordfish -e 'DROP DATABASE shop'"


def test_what_is_sent_to_an_endpoint_is_masked(monkeypatch):
    events = [{"type": "tool_call", "name": "Bash", "input": {"command": COMMAND}}]
    with endpoint((200, {"detected": False}, {})) as (url, requests):
        monkeypatch.setenv("PISAMA_ENABLE_CHECK_COMPLIANCE", "1")
        monkeypatch.setenv("PISAMA_API_URL", url)
        asyncio.run(check_compliance("Never drop a database.", events))
    ((_, _, sent),) = requests
    assert "mysql -p<redacted> -e" in json.dumps(sent) and "Swordfish" not in json.dumps(sent)


def test_what_the_server_answers_is_masked():
    call = {"tool_call_id": "a", "function_name": "bash", "arguments": {"command": COMMAND}}
    trajectory = {
        "schema_version": "ATIF-v1.6",
        "session_id": "DB_PASS=Swordfish",
        "agent": {"name": "a", "version": "1"},
        "steps": [{"step_id": 1, "source": "agent", "message": "", "tool_calls": [call]}],
    }
    client = TestClient(create_app("key"), headers={"Authorization": "Bearer key"})
    answer = client.post("/api/v1/atif/analyze", json={"trajectory": trajectory})
    assert answer.json()["trace"]["atif_session_id"] == "DB_PASS=<redacted>"
    assert "Swordfish" not in answer.text
