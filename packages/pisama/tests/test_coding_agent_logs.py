"""The logs of Codex and Gemini CLI."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import analyze, load_trace

PATCH = "*** Begin Patch\n*** Update File: a.py\n+x\n*** End Patch"


def item(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def script(code):
    return item("custom_tool_call", name="exec", call_id="s", input=code)


def printed(*texts, header="Script completed", call_id="s"):
    parts = [f"{header}\nWall time 0.1 seconds\nOutput:\n", *texts]
    output = [{"type": "input_text", "text": text} for text in parts]
    return item("custom_tool_call_output", call_id=call_id, output=output)


def whole(output, code):
    return json.dumps({"chunk_id": "1", "exit_code": code, "output": output})


def ran(command, code):
    status = "failed" if code else "completed"
    fields = {"command": ["bash", "-c", command], "exit_code": code, "status": status}
    return event("item_completed", item={"type": "CommandExecution", "id": "exec-1", **fields})


def calls(records):
    trace = load_trace(records)
    assert not trace.incomplete
    return [(c.command or c.path or c.name, c.status.value, c.exit_code) for c in trace.calls]


BOTH = "await Promise.all([tools.exec_command({cmd: 'a'}), tools.exec_command({cmd: `b`})])"
SCRIPTS = {
    "whole results": (
        [script(BOTH), printed(whole("", 1), whole("", 0))],
        [("a", "error", 1), ("b", "ok", 0)],
    ),
    "output alone": (
        [script(BOTH), printed("fine", "bash: b: command not found")],
        [("a", "ok", None), ("b", "error", None)],
    ),
    "records of a silent failure": (
        [script(BOTH), ran("b", 3), ran("a", 0), printed("done")],
        [("a", "ok", 0), ("b", "error", 3)],
    ),
    "a branch not taken": ([script(BOTH), ran("a", 0), printed("done")], [("a", "ok", 0)]),
    "a loop": (
        [
            script("for (const cmd of all) await tools.exec_command({cmd})"),
            ran("a", 1),
            ran("b", 0),
            printed(),
        ],
        [("a", "error", 1), ("b", "ok", 0)],
    ),
    "a patch in a variable": (
        [script(f"const p = {json.dumps(PATCH)}; text(await tools.apply_patch(p))"), printed("{}")],
        [("a.py", "ok", None)],
    ),
    "a patch that fails": (
        [
            script(f"await tools.apply_patch(`{PATCH}`)"),
            printed("Script error:\nno match", header="Script failed"),
        ],
        [("a.py", "error", None)],
    ),
    "a refusal": (
        [
            script("await tools.exec_command({cmd: 'rm x'})"),
            printed('Script error:\nRejected("risk")', header="Script failed"),
        ],
        [("rm x", "blocked", None)],
    ),
    "no tool": (
        [
            script("// tools.exec_command({cmd: 'rm -rf /'})\nnope()"),
            printed("Script error:\nnope", header="Script failed"),
        ],
        [("exec", "error", None)],
    ),
    "a script that yields": (
        [
            script("text(await tools.exec_command({cmd: 'make'}))"),
            printed(header="Script running with cell ID 7"),
            item("function_call", name="wait", call_id="w", arguments='{"cell_id": "7"}'),
            printed(whole("", 2), call_id="w"),
        ],
        [("make", "error", 2), ("wait", "ok", None)],
    ),
    "a command that outlives its script": (
        [script("await tools.exec_command({cmd: 'make'})"), printed("building"), ran("make", 2)],
        [("make", "error", 2)],
    ),
    "the user's own command": ([ran("ls", 1)], []),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_each_tool_that_a_script_calls_is_a_call(name):
    records, expected = SCRIPTS[name]
    assert calls(records) == expected


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text(min_size=1))
def test_a_command_survives_being_written_as_javascript(command):
    code = f"tools.exec_command({{cmd: {json.dumps(command, ensure_ascii=False)}}})"
    assert load_trace([script(code)]).calls[0].command == command


def test_a_script_cannot_describe_a_huge_value():
    names = "".join(f"const v{n + 1} = v{n} + v{n} + v{n};" for n in range(40))
    (call,) = load_trace(
        [script(f"const v0 = 'x'; {names} tools.exec_command({{cmd: v40}})")]
    ).calls
    assert call.command is None


def test_codex_tokens_window_and_a_turn_that_dies():
    used = {"input_tokens": 990, "cached_input_tokens": 40, "cache_write_input_tokens": 20}
    error = {"message": "Out of room.", "codex_error_info": "context_window_exceeded"}
    records = [
        {"type": "turn_context", "payload": {"model": "gpt-5"}},
        item("message", role="user", content="<recommended_plugins>\nBox</recommended_plugins>"),
        item("message", role="user", content="<user_action>review</user_action>"),
        item("message", role="user", content="Fix it."),
        item("message", role="assistant", content="Looking."),
        event("token_count", info={"last_token_usage": used, "model_context_window": 1000}),
    ]
    trace = load_trace(records)
    assert [span.input_text for span in trace.spans if span.kind == "user_input"] == ["Fix it."]
    usage = trace.spans[-1].usage
    assert (usage.input_tokens, usage.cache_creation_input_tokens) == (930, 20)
    assert "99%" in analyze(trace, ["overflow"]).issues[0].summary
    dead = load_trace([*records, event("error", **error), event("task_complete", error=error)])
    assert dead.error_count == 1 and analyze(dead).critical_issues
    assert analyze(dead, ["overflow"]).critical_issues


def test_the_output_of_codex_exec():
    command = {"command": "/bin/bash -lc 'make test'", "exit_code": 2, "status": "failed"}
    items = [
        {"type": "command_execution", "id": "1", **command},
        {"type": "file_change", "id": "2", "changes": [{"path": "a.py"}], "status": "completed"},
    ]
    records = [{"type": "thread.started", "thread_id": "t"}]
    records += [{"type": "item.completed", "item": each} for each in items]
    assert calls(records) == [("make test", "error", 2), ("a.py", "ok", None)]


def gemini_call(key, status, **response):
    result = [{"functionResponse": {"id": key, "response": response}}]
    asked = {"id": key, "name": "run_shell_command", "args": {"command": key}}
    return asked | {"status": status, "result": result}


FAILED = "Output: x\nExit Code: 1\nProcess Group PGID: 7"
HEADER = {"sessionId": "s", "projectHash": "p"}
TOOL_CALLS = [
    gemini_call(
        "a",
        "success",
        output=f"<untrusted_context>\n{FAILED}\n</untrusted_context>",
    ),
    gemini_call("b", "success", output="Output: Error: is only quoted\nProcess Group PGID: 8"),
    gemini_call("c", "cancelled", error="[Operation Cancelled] Reason: User denied execution."),
    gemini_call("d", "error", error="no such folder"),
]
GEMINI_CALLS = [("a", "error", 1), ("b", "ok", None), ("c", "blocked", None), ("d", "error", None)]
PROMPT = {"id": "1", "type": "user", "content": [{"text": "Fix it."}]}
REPLY = {"id": "2", "type": "gemini", "content": "On it."}
REPLY["tokens"] = {"input": 10, "cached": 4, "output": 1, "thoughts": 2}


def test_a_gemini_session_counts_each_message_once():
    context = {"id": "0", "type": "user", "content": [{"text": "<session_context>"}]}
    summary = {"id": "5", "type": "user", "content": [{"text": "<state_snapshot>"}]}
    records = [
        HEADER,
        {"$set": {"messages": [context]}},
        PROMPT,
        REPLY,
        REPLY | {"toolCalls": TOOL_CALLS},
        {"id": "3", "type": "user", "content": TOOL_CALLS[0]["result"]},
        {"$rewindTo": "1"},
        {"$set": {"messages": [context, summary, PROMPT | {"id": "6"}, REPLY | {"id": "7"}]}},
    ]
    trace = load_trace(records)
    assert trace.format == "gemini" and calls(records) == GEMINI_CALLS
    assert trace.calls[0].output_text == "Output: x\nExit Code: 1"
    others = [span for span in trace.spans if not span.action]
    assert [span.name for span in others] == ["context", "user", "reply", "compaction"]
    assert (others[2].usage.input_tokens, others[2].usage.output_tokens) == (6, 3)


def test_an_older_gemini_session_is_one_document():
    assert calls(HEADER | {"messages": [PROMPT, REPLY | {"toolCalls": TOOL_CALLS}]}) == GEMINI_CALLS


def test_the_stream_of_gemini():
    records = [
        {"type": "init", "session_id": "s", "model": "gemini-2.5-pro"},
        {"type": "tool_use", "tool_id": "a", "tool_name": "read_file", "parameters": {"path": "x"}},
        {"type": "tool_result", "tool_id": "a", "status": "error", "error": {"message": "gone"}},
        {"type": "message", "role": "assistant", "content": "All ", "delta": True},
        {"type": "message", "role": "assistant", "content": "done.", "delta": True},
        {"type": "result", "status": "success"},
    ]
    assert calls(records) == [("x", "error", None)]
    assert load_trace(records).spans[-1].output_text == "All done."
