"""A history that several files hold is counted once, and its failures are reported once."""

import gzip
import json
import os
import random
import shutil
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import analyze_many
from support.commands import pisama, pisama_cc
from support.pages import Page
from support.transcripts import Log

FIRST, SECOND, THIRD = (f"{digit}1e9194a-6f47-43ee-bac2-558fbdfe021c" for digit in "123")


class RealLog(Log):
    """With random ids, as Claude Code's are."""

    def row(self, kind, **fields):
        return super().row(kind, uuid=self._random("uuid"), **fields)

    def reply(self, block, message_id=None, **fields):
        return super().reply(block, f"msg_{self._random('reply')}", **fields)

    def start(self, tool, /, batch=None, **arguments):
        call = f"toolu_{self._random('call')}"
        self.reply({"type": "tool_use", "id": call, "name": tool, "input": arguments})
        return call

    def _random(self, purpose):
        source = random.Random(f"{self.path.name} {len(self.rows)} {purpose}")
        return str(uuid.UUID(int=source.getrandbits(128)))

    def fork(self, name, length=None):
        log = RealLog(self.path.with_name(f"{name}.jsonl"), self.family)
        log.rows = [row | {"sessionId": name} for row in self.rows[:length]]
        return log

    def loop(self, times=8, command="make"):
        for _ in range(times):
            self.call("Bash", "Exit code 2\nNo rule", error=True, command=command)


def started(folder, name=SECOND):
    log = RealLog(folder / f"{name}.jsonl")
    log.user("Get the release ready.")
    return log


def report(*arguments):
    return json.loads(pisama_cc("analyze", *arguments, "--json", "--workers", 1).stdout)


def shown(report):
    return [
        (result["trace_id"], issue["type"])
        for result in report["results"]
        for issue in result["issues"]
        if issue["severity"] >= 40
    ]


@pytest.fixture(params=[FIRST, THIRD], ids=["the fork comes first", "the original comes first"])
def forked(request, tmp_path):
    original = started(tmp_path)
    original.loop()
    fork = original.fork(request.param)
    fork.user("Leave it, and show me the notes.")
    fork.read("notes.md")
    original.save()
    return original, fork


def test_a_fork_is_a_run_and_its_history_counts_once(forked, tmp_path):
    found = report(tmp_path)
    assert sorted(result["stats"]["tool_calls"] for result in found["results"]) == [8, 9]
    assert found["summary"]["stats"] == {
        "tool_calls": 9,
        "tool_errors": 8,
        "subagents": 0,
        "usage": {
            "input_tokens": 900,
            "output_tokens": 90,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": 0,
        },
        "cost": {"usd": 0.00405, "complete": True},
    }
    assert json.loads(pisama("check", tmp_path, "--json").stdout)["summary"] == found["summary"]


def test_a_shared_failure_is_reported_once_and_the_other_run_points_to_it(forked, tmp_path):
    original, fork = forked
    found = report(tmp_path)
    assert shown(found) == [(fork.path.stem, "loop")]
    (other,) = (result for result in found["results"] if result["file"] == str(original.path))
    assert (other["status"], other["failed"]) == ("clean", False)
    assert [(each["type"], each["file"]) for each in other["reported_elsewhere"]] == [
        ("loop", str(fork.path))
    ]
    assert sum(len(result.issues) for result in analyze_many(tmp_path)) == 1


def test_the_id_from_either_file_silences_it(forked, tmp_path):
    ids = [report(log.path)["results"][0]["issues"][0]["id"] for log in forked]
    for ignored in (*ids, ",".join(ids)):
        done = pisama_cc("analyze", tmp_path, "--ignore", ignored)
        assert (done.exit_code, done.stderr) == (0, "")


def test_the_page_shows_a_shared_failure_once_beside_each_branchs_own(forked, tmp_path):
    for number, log in enumerate(forked):
        log.user("Try the other one.")
        log.loop(command=f"make target{number}")
    log.save()
    assert len(shown(report(tmp_path))) == 3
    pisama_cc("analyze", tmp_path, "--html", page := tmp_path / "report.html")
    assert sum(len(row["findings"]) for row in Page(page).rows) == 3


def test_workers_change_nothing(forked, tmp_path):
    def printed(workers):
        found = json.loads(pisama_cc("analyze", tmp_path, "--json", "--workers", workers).stdout)
        return [each | {"execution_time_ms": 0} for each in found["results"]], found["summary"]

    assert printed(1) == printed(2)


def test_a_failure_that_grew_in_the_fork_is_told_as_it_ended(tmp_path):
    original = started(tmp_path, FIRST)
    original.loop(3)
    original.fork(SECOND).loop(9)
    original.save()
    assert shown(report(tmp_path)) == [(SECOND, "loop")]
    assert max(issue.severity for each in analyze_many(tmp_path) for issue in each.issues) >= 60


@pytest.mark.parametrize("name", ["0 copy.jsonl", f"{SECOND}.jsonl.gz", f"{THIRD}.jsonl"])
def test_a_copy_is_no_further_run(tmp_path, name):
    log = started(tmp_path)
    log.loop()
    content = log.save().read_bytes()
    alone = report(tmp_path)["summary"]
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    summary = report(tmp_path)["summary"]
    ((copy, original),) = summary["copies"].items()
    assert {copy, original} == {str(log.path), str(tmp_path / name)}
    assert summary | {"copies": {}} == alone
    assert len(list(analyze_many(tmp_path))) == 1
    assert "as copies" in pisama_cc("analyze", tmp_path).stderr
    assert pisama_cc("sessions", tmp_path).stdout.count("Get the release") == 1


def test_a_backup_made_in_the_middle_of_a_call(tmp_path):
    log = started(tmp_path)
    call = log.start("Bash", command="make")
    shutil.copy(log.save(), tmp_path / "0 backup.jsonl")
    log.rows[-1]["message"]["usage"]["output_tokens"] = 70
    log.finish(call, "Exit code 2", error=True)
    log.say("It fails.")
    whole = report(log.save())["summary"]
    summary = report(tmp_path)["summary"]
    assert (summary["files_total"], summary["stats"]) == (1, whole["stats"])


def test_the_copy_of_a_forked_session_is_no_further_run(forked, tmp_path):
    shutil.copy(forked[0].path, tmp_path / "z.jsonl")
    assert report(tmp_path)["summary"]["files_total"] == 2


def test_sessions_with_numbered_ids_are_never_taken_for_one(tmp_path):
    for name in (FIRST, SECOND):
        log = Log(tmp_path / f"{name}.jsonl")
        for _ in range(8):
            log.read("app.py")
        log.save()
    found = report(tmp_path)
    assert (found["summary"]["stats"]["tool_calls"], len(shown(found))) == (16, 2)


@settings(derandomize=True, database=None, deadline=None, max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 9), st.integers(0, 3)), max_size=5))
def test_any_tree_of_forks_counts_each_call_once(tmp_path_factory, forks):
    folder = tmp_path_factory.mktemp("project")
    logs, calls = [started(folder)], 2
    logs[0].read("a.py"), logs[0].read("b.py")
    for number, (parent, length, more) in enumerate(forks):
        name = f"{(7 * number) % 10}{number}{FIRST[2:]}".replace("-6f47", "-6f48")
        logs.append(logs[parent % len(logs)].fork(name, length))
        for _ in range(more):
            logs[-1].read(f"{(calls := calls + 1)}.py")
    logs[0].save()
    stats = report(folder)["summary"]["stats"]
    assert (stats["tool_calls"], stats["usage"]["output_tokens"]) == (calls, 10 * calls)


@pytest.fixture
def with_child(tmp_path):
    log = started(tmp_path)
    child = log.child("a1", "Build it.")
    for _ in range(8):
        child.read("app.py")
    log.save()
    return log, child


def same_run(folder):
    (result,) = report(folder)["results"]
    assert (result["stats"]["tool_calls"], result["warnings"]) == (9, [])
    assert result["issues"][0]["type"] == "loop"


@pytest.mark.parametrize("name", ["release.jsonl", f"{SECOND}.JSONL", f"{THIRD}.jsonl"])
def test_a_renamed_session_keeps_its_sub_agents(with_child, tmp_path, name):
    with_child[0].path.rename(tmp_path / name)
    same_run(tmp_path)


def test_a_renamed_copy_of_a_session_with_sub_agents(with_child, tmp_path):
    shutil.copy(with_child[0].path, tmp_path / "0 release.jsonl")
    same_run(tmp_path)


def test_a_sub_agents_file_in_capitals_or_with_an_older_copy(with_child, tmp_path):
    path = with_child[1].path
    older = b"".join(path.read_bytes().splitlines(keepends=True)[:3])
    path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(older))
    path.rename(path.with_suffix(".JSONL"))
    same_run(tmp_path)


def test_a_session_in_capitals_is_found_by_its_id(tmp_path, monkeypatch):
    path = started(tmp_path / "projects" / "-app").save()
    path.rename(path.with_suffix(".JSONL"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    assert report(SECOND[:8])["results"][0]["trace_id"] == SECOND


def test_sub_agents_that_cannot_be_listed_do_not_pass(with_child, monkeypatch):
    scandir = os.scandir

    def refuse(path):
        if str(path).endswith("subagents"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    (result,) = report(with_child[0].path)["results"]
    assert "its sub-agents cannot be read: Permission denied" in result["error"]["message"]
    assert (result["status"], result["stats"]["tool_calls"]) == ("analysis_error", 1)


def test_a_sub_agents_file_that_cannot_be_read_does_not_pass(with_child):
    with_child[1].path.write_bytes(b"\x1f\x8b damaged past repair")
    (result,) = report(with_child[0].path)["results"]
    assert (result["failed"], result["usage_complete"]) == (True, False)
    assert "agent-a1.jsonl: cannot be read" in result["error"]["message"]
