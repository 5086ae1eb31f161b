"""Plays spans to the hook of Claude Code: as a process, through its file, or all in memory."""

import json
import os
import subprocess
from contextlib import contextmanager, nullcontext
from unittest import mock

from pisama import SpanKind, SpanStatus
from pisama._hook import interpreter_words
from pisama._live.config import live_rules
from pisama._live.hosts import handling
from pisama.guard import Journal

HOOK = [*interpreter_words(), "claude-code", "user"]


def payloads(spans, cwd, session="session"):
    """The events that Claude Code would send. A call that was refused gets no result."""
    turn = 0
    for number, span in enumerate(spans):
        turn += span.kind is SpanKind.USER_INPUT and span.agent_id == "main" and not span.action
        common = {"session_id": session, "cwd": str(cwd), "prompt_id": f"prompt-{turn}"}
        common |= {} if span.agent_id == "main" else {"agent_id": span.agent_id}
        if span.action:
            call = {"tool_name": span.name, "tool_input": span.input_data or {}}
            call |= {"tool_use_id": f"toolu_{number:024}", **common}
            yield {"hook_event_name": "PreToolUse", **call}
            yield from ({**call, **end} for end in _result(span))
        elif span.kind is SpanKind.USER_INPUT and span.agent_id == "main":
            yield {"hook_event_name": "UserPromptSubmit", "prompt": span.input_text, **common}
        elif _ends_a_turn(spans, number):
            yield {"hook_event_name": "Stop", "last_assistant_message": span.output_text, **common}


def _result(span):
    if span.failed or span.status is SpanStatus.CANCELLED:
        error = {"error": span.output_text, "is_interrupt": not span.failed}
        yield {"hook_event_name": "PostToolUseFailure", **error}
    elif span.status is SpanStatus.OK:
        printed = {"stdout": span.output_text, "stderr": "", "interrupted": False, "isImage": False}
        response = printed if span.name == "Bash" else span.output_data
        yield {"hook_event_name": "PostToolUse", "tool_response": response}


def _ends_a_turn(spans, number):
    reply, following = spans[number], spans[number + 1 : number + 2]
    is_last = all(span.kind is SpanKind.USER_INPUT for span in following)
    return reply.kind is SpanKind.LLM and reply.agent_id == "main" and is_last


def environment(home):
    return {"HOME": str(home), "PATH": os.defpath}


@contextmanager
def at_home(home):
    with mock.patch.dict(os.environ, environment(home), clear=True):
        yield


def start(payload, home, command=HOOK):
    """A hook process that has been given its event."""
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    process = subprocess.Popen(command, env=environment(home), cwd=home, **pipes)
    with process.stdin:
        process.stdin.write(json.dumps(payload).encode())
    return process


def reply_of(process):
    with process.stdout:
        reply = json.load(process.stdout)
    assert process.wait() == 0
    return reply


def through_the_file(payload):
    """What the process does, less its start: nothing but the file lasts until the next event."""
    return json.loads(handling.answer("claude-code", "user", json.dumps(payload).encode()))


def in_full(events):
    """The replies with the journal in memory, and with every rule run at every step."""
    journal = Journal()
    with (
        mock.patch.object(handling, "session_journal", lambda *_: nullcontext(journal)),
        mock.patch("pisama._live.guard.live_rules", _without_first_tests),
    ):
        return [through_the_file(payload) for payload in events]


def _without_first_tests(config):
    return [rule.load() for rule in live_rules(config)]


def verdict(reply):
    """What the host is told to do, and what the model reads."""
    own = reply.get("hookSpecificOutput", {})
    act = own.get("permissionDecision") or reply.get("decision") or ("advise" if own else "allow")
    text = own.get("permissionDecisionReason") or own.get("additionalContext")
    return act, reply.get("continue", True), text or reply.get("reason")
