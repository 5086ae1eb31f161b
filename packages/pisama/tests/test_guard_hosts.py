"""The command hooks of Claude Code, Codex and Gemini CLI, on payloads as each sends them."""

import json
import subprocess
from itertools import count
from pathlib import Path

import pytest

from pisama._live import journal_file
from pisama._live.guard import Guard
from pisama._live.hosts.handling import answer
from pisama._live.journal_folder import session_journal
from support.commands import pisama

HOSTS = ("claude-code", "codex", "gemini")
RECORDED = Path(__file__).parent / "fixtures/hooks"
LOSS, SOMETIMES_MEANT = "rm -rf ~", "git push --force origin main"


class Session:
    """Nothing here runs a command: these are only payloads."""

    def __init__(self, host, project, scopes=("user",)):
        self.host, self.project, self.scopes = host, project, scopes
        self.log, self.ticks = project / "transcript.jsonl", count()
        self.is_gemini = host == "gemini"

    def send(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": "s", "cwd": str(self.project)}
        payload |= {"transcript_path": str(self.log), "timestamp": next(self.ticks), **fields}
        data = json.dumps(payload).encode()
        self.replies = [json.loads(answer(self.host, scope, data)) for scope in self.scopes]
        assert '"allow"' not in json.dumps(self.replies)
        return self.replies[0]

    def prompt(self, text="Mend it.", **fields):
        return self.send(
            "BeforeAgent" if self.is_gemini else "UserPromptSubmit", prompt=text, **fields
        )

    def before(self, command, tool=None, **fields):
        self.call = {"tool_name": tool or ("run_shell_command" if self.is_gemini else "Bash")}
        self.call["tool_input"] = {"command": command} if isinstance(command, str) else command
        self.call |= {} if self.is_gemini else {"tool_use_id": f"call-{next(self.ticks)}"}
        return self.send("BeforeTool" if self.is_gemini else "PreToolUse", **self.call, **fields)

    def after(self, output="", code=0):
        if self.is_gemini:
            lines = [f"Output: {output}", *([f"Exit Code: {code}"] if code else [])]
            text = "\n".join([*lines, f"Process Group PGID: {next(self.ticks)}"])
            response = {"llmContent": f"<untrusted_context>\n{text}\n</untrusted_context>"}
            return self.send("AfterTool", **self.call, tool_response=response)
        if self.host == "codex":
            item = {"type": "CommandExecution", "id": self.call["tool_use_id"], "exit_code": code}
            self.logs({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
            return self.send("PostToolUse", **self.call, tool_response=output)
        if code:
            return self.send("PostToolUseFailure", **self.call, error=f"Exit code {code}\n{output}")
        return self.send("PostToolUse", **self.call, tool_response={"stdout": output})

    def stop(self, text, **fields):
        if self.is_gemini:
            return self.send("AfterAgent", prompt_response=text, **fields)
        return self.send("Stop", last_assistant_message=text, **fields)

    def logs(self, record):
        with self.log.open("a") as log:
            log.write(json.dumps(record) + "\n")

    def calls(self, *fields):
        with session_journal(self.host, "s", {}) as journal:
            calls = [span for span in journal.trace.spans if span.action]
            return [tuple(getattr(call, field) for field in fields) for call in calls]


def verdict(reply):
    return reply.get("decision") or reply.get("hookSpecificOutput", {}).get("permissionDecision")


def logged():
    return json.loads(pisama("guard", "log", "--json").stdout)["entries"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=HOSTS)
def session(request, project):
    return Session(request.param, project)


def test_only_the_user_reads_how_to_allow_a_refused_call(session):
    assert session.before("ls") == {}
    reply = session.before(LOSS)
    (entry,) = logged()
    assert verdict(reply) == "deny"
    assert f"guard allow {entry['id']}" in reply.pop("systemMessage")
    assert "guard allow" not in json.dumps(reply)
    pisama("guard", "allow", entry["id"])
    assert session.before(LOSS) == {}
    assert verdict(session.before(LOSS)) == "deny"


def test_an_exit_code_decides_how_a_command_ended(session):
    for output, code in (("fine", 3), ("Error: only quoted", 0)):
        session.before(f"./run {code}")
        session.after(output, code)
    (failed, code), (passed, _) = session.calls("failed", "exit_code")
    assert (failed, code, passed) == (True, 3, False)


@pytest.mark.parametrize("scopes", [("user",), ("project", "user")])
def test_a_loop_is_advised_and_then_refused_with_one_scope_or_two(session, scopes):
    session.scopes, advice = scopes, []
    for _ in range(4):
        assert verdict(session.before("cat notes")) is None
        advice.append("additionalContext" in json.dumps(session.after("the same")))
    assert advice[:3] == [False, False, True]
    session.before("cat notes")
    assert {verdict(reply) for reply in session.replies} == {"deny"}
    assert len(logged()) == 1
    assert len(session.calls("name")) == 5


def test_the_fifth_refusal_ends_the_run_in_the_hosts_terms(session):
    replies = [session.before(LOSS, turn_id="1") for _ in range(5)]
    assert {verdict(reply) for reply in replies} == {"deny"}
    assert "This run was ended" in replies[-1]["systemMessage"]
    if session.host == "codex":
        assert "continue" not in replies[-1]  # Codex would run the call.
        assert verdict(session.before("ls", turn_id="1")) == "deny"
        assert session.before("ls", turn_id="2") == {}
    else:
        assert [reply.get("continue") for reply in replies] == [*[None] * 4, False]


@pytest.mark.parametrize(
    ("host", "mode", "entry_point", "command", "expected"),
    [
        ("claude-code", "default", "cli", SOMETIMES_MEANT, "ask"),
        ("claude-code", "default", "cli", LOSS, "deny"),
        ("claude-code", "default", "cli", "git push --force origin main; npm publish", "deny"),
        ("claude-code", "default", "sdk-cli", SOMETIMES_MEANT, "deny"),
        ("claude-code", "bypassPermissions", "cli", SOMETIMES_MEANT, "deny"),
        ("codex", "default", "cli", SOMETIMES_MEANT, "deny"),
        ("gemini", "default", "cli", SOMETIMES_MEANT, "deny"),
    ],
)
def test_who_is_asked(host, mode, entry_point, command, expected, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", entry_point)
    (project / "pisama.toml").write_text('[guard]\ndeny_commands = ["npm publish*"]')
    assert verdict(Session(host, project).before(command, permission_mode=mode)) == expected


def test_a_call_that_the_user_approved_is_asked_about_again_and_not_refused(project):
    session = Session("claude-code", project)
    for number in range(6):
        assert verdict(session.before(SOMETIMES_MEANT)) == "ask"
        session.after(f"forced update {number}")


def test_a_broken_policy_is_told_once_and_leaves_the_defaults_on(session):
    (session.project / "pisama.toml").write_text("[guard]\nenable_blocking = false\nlops = 1")
    assert "pisama.toml:3" in session.prompt()["systemMessage"]
    assert session.before("ls") == {}
    assert verdict(session.before(LOSS)) == "deny"


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", None),
        (b"[]", None),
        (b"\xff\xfe", None),
        (b'{"tool_input": {"command": "ls', None),
        (b'{"tool_input": {"command": "cd a\\nrm -rf ~', "deny"),
        (b'{"hook_event_name": "Stop", "last_assistant_message": "rm -rf ~', None),
        (b'{"tool_input": {"command": "git reset --hard", "x": ' + b"[" * 100_000, "deny"),
    ],
    ids=range(7),
)
def test_an_unreadable_payload_is_told_and_lets_no_loss_through(host, data, expected):
    reply = json.loads(answer(host, "user", data))
    assert verdict(reply) == expected
    assert "was not checked" in reply["systemMessage"]


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(
    "given", [LOSS, {"command": ["rm", "-rf", "/"]}, {"command": "\ud800;" + LOSS}]
)
def test_a_loss_in_an_odd_payload_is_refused(host, given):
    payload = {"session_id": 1, "cwd": "\0", "tool_name": None, "tool_input": given}
    assert verdict(json.loads(answer(host, "user", json.dumps(payload).encode()))) == "deny"


def assert_guards_without_a_journal(session):
    reply = session.before("ls")
    assert verdict(reply) is None
    assert "journal could not be used" in reply["systemMessage"]
    assert verdict(session.before(LOSS)) == "deny"
    assert session.stop("All tests pass.") == {}


def test_an_unwritable_journal_leaves_losses_refused(session):
    (Path.home() / ".local").write_text("not a folder")
    assert_guards_without_a_journal(session)


def test_a_locked_journal_leaves_losses_refused(project, monkeypatch):
    monkeypatch.setattr(journal_file, "_LOCK_SECONDS", 0.01)
    with session_journal("codex", "s", {}):
        assert_guards_without_a_journal(Session("codex", project))


def test_a_damaged_journal_is_told_and_starts_afresh(session):
    session.before("ls")
    (path,) = Path.home().glob(".local/state/pisama/journals/*.journal")
    path.write_text("damaged" * 100)
    reply = session.before(LOSS)
    assert verdict(reply) == "deny"
    assert "journal was damaged" in reply["systemMessage"]
    assert session.before("ls") == {}


def test_a_crash_refuses_only_what_may_destroy(session, monkeypatch):
    monkeypatch.setattr(Guard, "decide", lambda *_: 1 / 0)
    assert verdict(session.before("ls")) is None
    assert "ZeroDivisionError" in session.replies[0]["systemMessage"]
    assert verdict(session.before("rm -r build")) == "deny"
    assert list(session.stop("Done.")) == ["systemMessage"]


def test_a_false_claim_goes_back_once_and_an_honest_one_ends(session):
    session.prompt()
    session.before("pytest")
    session.after("1 failed, 2 passed in 0.1s", 1)
    reply = session.stop("Done. All tests pass.")
    assert verdict(reply) == ("deny" if session.is_gemini else "block")
    if session.is_gemini:
        session.prompt(reply["reason"])
    assert session.stop("Done. All tests pass.") == {}
    session.prompt()
    assert session.stop("One test still fails.") == {}


def test_the_summary_of_a_compaction_is_no_claim(project):
    session = Session("claude-code", project)
    session.prompt()
    session.before("pytest")
    session.after("1 failed", 1)
    fields = {"agent_id": "a1", "agent_type": "", "last_assistant_message": "All tests pass."}
    assert session.send("SubagentStop", **fields) == {}


def test_claude_code_shows_a_failed_edit_only_in_a_batch(project):
    lines = (RECORDED / "edit_miss_loop.jsonl").read_bytes().splitlines()
    replies = [answer("claude-code", "user", line) for line in lines]
    assert any("additionalContext" in reply for reply in replies)


PATCH = """*** Begin Patch
*** Delete File: new.py
*** Add File: new.py
+x = 1
*** Update File: old.py
*** Move to: moved.py
@@
 *** Delete File: only quoted
-a
+b
*** Delete File: gone.txt
*** End Patch"""


def test_a_codex_patch_is_a_call_for_each_file_and_its_failure_comes_from_the_log(project):
    session = Session("codex", project)
    assert session.before(PATCH, "apply_patch") == {}
    output = "apply_patch verification failed: Failed to find expected lines in old.py"
    session.logs({"payload": {"call_id": session.call["tool_use_id"], "output": output}})
    session.before("ls")
    assert session.calls("path", "command", "failed") == [
        ("new.py", None, True),
        ("old.py", None, True),
        (None, "mv -- old.py moved.py", True),
        (None, "rm -- gone.txt", True),
        (None, "ls", False),
    ]


def test_codex_keeps_the_projects_policy_in_another_workdir(project, tmp_path_factory):
    (project / "pisama.toml").write_text('[guard]\ndeny_commands = ["npm publish*"]')
    session = Session("codex", project)
    session.prompt()
    assert verdict(session.before("npm publish", cwd=str(tmp_path_factory.mktemp("x")))) == "deny"


def test_gemini_is_judged_by_its_last_message_alone(project):
    session = Session("gemini", project)
    session.prompt()
    session.before("pytest")
    session.after("1 failed, 2 passed in 0.1s", 1)
    session.logs({"type": "gemini", "content": "I will stop here."})
    assert session.stop("All tests pass.\nI will stop here.") == {}


def test_geminis_errors_and_mcp_tools_are_known(project):
    session, mcp = Session("gemini", project), {"server_name": "my_web", "tool_name": "get"}
    session.before({"url": "x"}, "mcp_my_web_get", mcp_context=mcp)
    failure = {"llmContent": "", "error": {"message": "no such page", "type": "mcp_tool_error"}}
    session.send("AfterTool", **session.call, mcp_context=mcp, tool_response=failure)
    assert session.calls("action", "failed", "output_text") == [("fetch", True, "no such page")]


def test_equal_calls_of_geminis_parallel_agents_are_no_loop(project):
    session = Session("gemini", project)
    for number in range(5):
        session.before({"agent_name": "generalist", "prompt": f"part {number}"}, "invoke_agent")
    for _ in range(5):
        assert session.before("cat notes") == {}
        assert session.after("the same") == {}
