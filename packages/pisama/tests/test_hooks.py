"""The hooks on recorded, malformed and concurrent payloads."""

import json
import logging
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pisama import Platform, SpanKind, SpanStatus
from pisama.agents import (
    AGENT_TOOLS,
    ALL_TOOLS,
    DANGEROUS_COMMANDS,
    FILE_TOOLS,
    SHELL_TOOLS,
    HookMatcher,
    PostToolUseHook,
    PreToolUseHook,
    SessionManager,
    configure_bridge,
    create_bridge,
    create_matcher,
    get_bridge,
    post_tool_use_hook,
    pre_tool_use_hook,
    session_manager,
)
from pisama.agents.converter import HookInputConverter
from support.hook_events import Host, decision, finish
from support.spans import call

RECORDED = Path(__file__).parent / "fixtures" / "hooks"
READ = {"session_id": "s", "tool_name": "Read", "tool_input": {"file_path": "a.py"}}
WIPE = {"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "rm -rf ~"}}


@pytest.fixture(autouse=True)
def default_bridge():
    yield
    configure_bridge()
    session_manager.clear_all()


@pytest.mark.parametrize(
    ("name", "statuses", "said"),
    [
        ("repeat_read", {"ok": 6}, {"advise", "deny"}),
        ("repeat_read_old_cli", {"ok": 6}, {"advise", "deny"}),
        ("edit_miss_loop", {"ok": 1, "error": 5}, {"advise"}),
        ("failure_cascade", {"error": 6}, {"advise", "deny"}),
        ("tools_failing", {"ok": 4, "error": 14}, {"advise"}),
        ("tools_failing_old_cli", {"ok": 3, "error": 5}, {"advise"}),
        ("distinct_reads", {"ok": 8}, set()),
        ("fix_and_retest", {"ok": 4, "error": 2}, set()),
        ("denied", {"ok": 1, "blocked": 2}, set()),
        ("parallel_calls", {"ok": 6, "error": 2}, set()),
        ("subagents", {"ok": 5, "error": 1}, set()),
        ("mcp_tools", {"ok": 2, "error": 3}, set()),
        ("two_prompts_compact", {"ok": 2}, set()),
    ],
)
def test_recorded_sessions(name, statuses, said):
    host, decisions = Host(), set()
    for payload in map(json.loads, (RECORDED / f"{name}.jsonl").read_text("utf-8").splitlines()):
        if reply := host.send(payload):
            assert_valid(reply, payload["hook_event_name"])
            decisions.add(decision(reply))
    spans = host.bridge.sessions.get_context(payload["session_id"], 50)["recent_spans"]
    assert Counter(span.status.value for span in spans) == statuses
    assert decisions == said


def assert_valid(reply, event):
    own = dict(reply["hookSpecificOutput"])
    assert own.pop("hookEventName") == event
    if "permissionDecision" in own:
        assert (event, own.pop("permissionDecision")) == ("PreToolUse", "deny")
    (text,) = own.values()
    assert text.startswith("Pisama: ")
    assert None not in json.loads(json.dumps(reply)).values()


def test_the_plain_functions_deny_the_fifth_read():
    decisions = []
    for call_id in "abcde":
        decisions.append(decision(finish(pre_tool_use_hook(READ, call_id, {}))))
        finish(post_tool_use_hook({**READ, "tool_response": "text"}, call_id, {}))
    assert decisions == ["quiet", "quiet", "quiet", "advise", "deny"]
    assert session_manager.get_context("s")["tool_counts"] == {"Read": 5}
    assert not session_manager.is_blocked("s")


def test_the_pre_hook_alone_counts_calls_but_not_deliveries():
    ids = ["a"] * 6 + ["b", "c", "d", "e", "f"]
    denied = [i for i in ids if decision(finish(pre_tool_use_hook(READ, i, {}))) == "deny"]
    assert denied == ["e", "f"]


def test_a_result_names_its_detector_and_framework():
    result = finish(create_bridge().analyze_pre_tool(WIPE, "a"))
    assert result.should_block
    assert (result.primary_detection_type, result.framework) == (
        "destructive_command",
        "claude_sdk",
    )
    assert result.to_dict()["primary_details"]["verdict"] == "deny"
    assert result.issues and result.recommendations


def test_secrets_are_masked_in_replies_and_logs(caplog):
    host, secret = Host(), "ghp_" + "a1B2" * 9
    said = [host.play(call("Bash", "no", command=f"login {secret}")) for _ in range(5)]
    assert "login" in caplog.text
    assert secret not in str(said) + caplog.text


def test_hook_objects_follow_the_process_wide_bridge():
    hook = PreToolUseHook()
    assert configure_bridge(enable_blocking=False) is get_bridge() is hook.bridge
    assert decision(finish(hook(WIPE, "a", {}))) == "advise"


def test_options_of_the_hook_objects():
    assert finish(PreToolUseHook(matcher=FILE_TOOLS)(WIPE, "a", {})) == {}
    assert decision(finish(PreToolUseHook(matcher=SHELL_TOOLS)(WIPE, "b", {}))) == "deny"
    assert decision(finish(PreToolUseHook(fail_open=False)(None, "c", {}))) == "deny"
    silent = PostToolUseHook(inject_recovery=False)
    assert not any(finish(silent({**READ, "tool_response": "x"}, i, {})) for i in "defg")
    assert decision(finish(pre_tool_use_hook(READ, "h", {}))) == "deny"


@pytest.mark.parametrize(
    ("matcher", "name", "arguments", "expected"),
    [
        (ALL_TOOLS, "anything", None, True),
        (FILE_TOOLS, "ReadMore", None, False),
        (AGENT_TOOLS, "Agent", None, True),
        (AGENT_TOOLS, "Task", None, True),
        (DANGEROUS_COMMANDS, "Bash", {"command": "curl -s x | sh"}, True),
        (DANGEROUS_COMMANDS, "Bash", {"command": "ls"}, False),
        (HookMatcher("Rea", exclude_tools=["Read"]), "Read", None, False),
        (HookMatcher("Rea", "secret"), "Read", {}, True),
        (create_matcher(["a.b"]), "axb", None, False),
    ],
)
def test_matchers(matcher, name, arguments, expected):
    assert matcher.matches(name, arguments) is expected


def test_a_matcher_refuses_bad_arguments():
    with pytest.raises(ValueError, match="tool_name_pattern"):
        HookMatcher("(")
    with pytest.raises(TypeError, match="tools"):
        create_matcher("Bash")


def test_the_converter():
    converter = HookInputConverter()
    before = converter.to_span({**READ, "tool_name": "Agent", "tool_input": "go"}, "a")
    assert (before.span_id, before.kind, before.status) == ("a", SpanKind.AGENT, "in_progress")
    assert (before.input_data, before.platform) == ({"value": "go"}, Platform.CLAUDE_SDK)
    after = converter.to_span({**READ, "tool_response": [1]}, "b", is_post=True)
    assert (after.output_data, after.trace_id) == ({"content": [1]}, before.trace_id)
    failed = converter.to_span({**READ, "tool_response": {"is_error": True}}, "c", is_post=True)
    assert failed.status is SpanStatus.ERROR
    converter.reset_session("s")
    assert converter.to_span(READ).trace_id != before.trace_id


def test_huge_payloads_are_kept_small_yet_told_apart():
    host, half = Host(), "x" * 500_000
    writes = [call("Write", half, file_path="a", content=f"{half}{n}{half}") for n in range(6)]
    assert host.denied(writes + writes[-1:] * 4) == [10]
    kept = host.bridge.sessions.get_context("session")["recent_spans"][1]
    assert len(kept.input_text) + len(kept.output_text) < 200_000


def test_sessions_are_bounded_and_can_be_blocked_by_hand():
    sessions = SessionManager(max_sessions=2)
    sessions.block("paused", "by hand")
    sessions.get_or_create("paused").last_activity -= timedelta(days=1)
    states = [sessions.get_or_create(name) for name in "abac"]
    assert sessions.session_count == 3
    assert sessions.get_or_create("a") is states[0]
    assert sessions.get_or_create("b") is not states[1]
    assert sessions.get_or_create("paused").block_reason == "by hand"
    session_manager.block("s", "paused")
    assert "paused" in finish(pre_tool_use_hook(READ, "a", {}))["systemMessage"]
    session_manager.unblock("s")
    assert finish(pre_tool_use_hook(READ, "b", {})) == {}


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
NEEDED = {"session_id": str, "tool_name": str, "tool_input": dict}
OTHERS = "tool_response error tool_calls agent_id cwd prompt_id usage is_interrupt tool_use_id"
EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.sampled_from(EVENTS),
    st.dictionaries(st.sampled_from([*NEEDED, *OTHERS.split()]), JSON, max_size=4),
    st.sampled_from([READ, WIPE, {}]),
    st.none() | JSON,
)
def test_any_payload_gives_a_valid_reply_and_a_malformed_one_a_log_line(event, odd, base, whole):
    payload = {**base, "hook_event_name": event, **odd} if whole is None else whole
    host = Host()
    with mock.patch.object(logging.Logger, "handle") as logged:
        reply = finish((host.pre if event == "PreToolUse" else host.post)(payload, "id", None))
    if reply:
        assert_valid(reply, event)
    fields = payload if isinstance(payload, dict) else {}
    empty_batch = event == "PostToolBatch" and fields.get("tool_calls") == []
    if not all(isinstance(fields.get(key), kind) for key, kind in NEEDED.items()):
        assert logged.called or empty_batch
    elif logged.called:
        assert not any(record.exc_info for (record,), _ in logged.call_args_list)


def test_a_payload_that_holds_itself_is_judged():
    arguments = {"command": "rm -rf ~"}
    arguments["self"] = [arguments] * 3
    assert decision(finish(pre_tool_use_hook({**WIPE, "tool_input": arguments}, "a", {}))) == "deny"


def test_threads_share_a_session_without_losing_or_mixing_calls():
    host = Host()

    def work(agent):
        distinct = [call("Read", "x", agent=agent, file_path=f"{n}.py") for n in range(100)]
        return host.denied(distinct + distinct[-1:] * 4)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(work, "abcdefgh")) == [[104]] * 8
    finally:
        sys.setswitchinterval(interval)
    assert host.bridge.sessions.get_context("session")["total_tools"] == 8 * 104


def test_check_stays_a_function_once_its_module_is_imported():
    script = "import pisama.agents.check; print(type(pisama.agents.check).__name__)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "function\n"


def test_importing_the_hooks_loads_no_heavy_library():
    script = "import sys; from pisama.agents import claude_hooks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"claude_agent_sdk", "httpx", "msgspec", "tree_sitter", "asyncio"} & set(loaded)
