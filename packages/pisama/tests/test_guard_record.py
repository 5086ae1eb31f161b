"""`pisama guard log` and `allow`, on what the hook of Claude Code has decided."""

import json
import re
import sqlite3
import stat
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from pisama._live import record
from pisama._live.hosts.handling import answer
from support.commands import pisama

LOSS = "terraform destroy -auto-approve"


@pytest.fixture(autouse=True)
def project(monkeypatch):
    folder = Path.home() / "app"
    (folder / ".git").mkdir(parents=True)
    (folder / "pisama.toml").write_text("[guard]\nask_permission = false\n")
    monkeypatch.chdir(folder)
    return folder


def hook(event, session="s", scope="user", **fields):
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(Path.cwd()), **fields}
    return json.loads(answer("claude-code", scope, json.dumps(payload).encode()))


def ask(command, call_id=None, **fields):
    arguments = {"command": command, "description": uuid.uuid4().hex}
    call = {"tool_name": "Bash", "tool_input": arguments}
    return hook("PreToolUse", **call, tool_use_id=call_id or uuid.uuid4().hex, **fields)


def is_refused(command, **fields):
    return ask(command, **fields).get("hookSpecificOutput", {}).get("permissionDecision") == "deny"


def logged(*flags):
    report = json.loads(pisama("guard", "log", "--json", *flags).stdout)
    assert report["schema_version"] == 1
    return report["entries"]


def allow_latest():
    assert pisama("guard", "allow", logged()[-1]["id"]).exit_code == 0


def test_an_empty_log_says_so_and_makes_no_file():
    assert "nothing" in pisama("guard", "log").stdout
    assert logged() == []
    assert not Path(record.record_path()).exists()


def test_the_user_learns_how_to_allow_and_the_model_does_not(project):
    assert not is_refused("ls")
    reply = ask(LOSS)
    (entry,) = logged()
    assert f"pisama guard allow {entry['id']}" in reply["systemMessage"]
    assert not re.search(f"guard allow|{entry['id']}", json.dumps(reply["hookSpecificOutput"]))
    assert (entry["verdict"], entry["tool"], entry["call"]) == ("refuse", "Bash", LOSS)
    assert (entry["host"], entry["project"]) == ("claude-code", str(project))
    assert entry["detectors"] == ["destructive_command"]
    assert entry["reason"] in pisama("guard", "log").stdout


def test_an_allowance_is_for_exactly_that_call_once(project, monkeypatch):
    assert is_refused(LOSS)
    allow_latest()
    allow_latest()
    assert is_refused(f"{LOSS} -lock=false")
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(project.parent)
        assert is_refused(LOSS, session="other", permission_mode="bypassPermissions")
    assert not is_refused(LOSS)
    assert is_refused(LOSS)
    assert logged()[0]["used_at"]
    assert len(logged("--here")) == 3 == len(logged()) - 1


def test_an_allowance_expires(monkeypatch):
    assert is_refused(LOSS)
    allow_latest()
    later = time.time() + 3_601
    monkeypatch.setattr(time, "time", lambda: later)
    assert is_refused(LOSS)
    assert "expired unused" in pisama("guard", "log").stdout


def test_hooks_in_two_scopes_share_an_entry_and_an_allowance():
    assert is_refused(LOSS, call_id="1") and is_refused(LOSS, call_id="1", scope="project")
    assert len(logged()) == 1
    allow_latest()
    assert not is_refused(LOSS, call_id="2")
    assert not is_refused(LOSS, call_id="2", scope="project")


def test_of_parallel_hooks_one_takes_the_allowance_and_none_is_lost():
    assert is_refused(LOSS)
    allow_latest()
    with ThreadPoolExecutor(8) as pool:
        refusals = list(pool.map(lambda name: is_refused(LOSS, session=name), "abcdefgh"))
    assert refusals.count(False) == 1
    assert len(logged()) == 8


def test_the_record_is_private_masked_and_inert():
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    assert is_refused(f"TOKEN={token} {LOSS} # \x1b[2J \ud800")
    path = Path(record.record_path())
    assert token.encode() not in path.read_bytes()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    assert "\x1b" not in pisama("guard", "log").stdout


def test_the_record_is_bounded(monkeypatch):
    monkeypatch.setattr(record, "_MOST_ENTRIES", 3)
    for number in range(5):
        assert is_refused(f"{LOSS} -var n={number}")
    assert [entry["call"][-1] for entry in logged()] == ["2", "3", "4"]
    assert "latest 1 of 3" in pisama("guard", "log", "--limit", 1).stdout


def test_an_unknown_id_is_an_error():
    done = pisama("guard", "allow", "0000")
    assert (done.exit_code, "pisama guard log" in done.stderr) == (2, True)


def test_a_damaged_record_costs_no_refusal():
    assert is_refused(LOSS)
    with closing(sqlite3.connect(record.record_path())) as database, database:
        database.execute("UPDATE entries SET shown = 'x'")
    assert "is damaged" in pisama("guard", "log").stderr
    Path(record.record_path()).write_text("not a database" * 100)
    assert is_refused(LOSS)
    assert "Delete it" in pisama("guard", "log").stderr
