"""Details of `pisama.agents` that callers of the PyPI packages rely on."""

import asyncio
from datetime import timedelta
from unittest.mock import patch

import httpx
import pytest

from pisama import scrub_trace
from pisama.agents import (
    BridgeResult,
    ContextTruncation,
    DetectionBridge,
    HealingResult,
    OpenHandsEventStreamAdapter,
    PisamaEvaluator,
    SDKIndication,
    SessionManager,
    check,
    heal_now,
)
from support.endpoint import endpoint

READ = {"session_id": "s", "tool_name": "Read", "tool_input": {"file_path": "/app/a.py"}}
PASSED = {"passed": True, "score": 1.0}


def refused(bridge, payload):
    return asyncio.run(bridge.analyze_pre_tool(payload, "call")).should_block


def test_a_blocked_session_can_still_ask_the_user():
    bridge = DetectionBridge(session_mgr=SessionManager())
    bridge.sessions.block("s", "paused")
    assert refused(bridge, READ)
    assert not refused(bridge, READ | {"tool_name": "AskUserQuestion"})


def test_a_new_session_drops_the_expired_and_the_least_recently_active():
    sessions = SessionManager(max_sessions=2, session_ttl_seconds=60)
    first, second = map(sessions.get_or_create, "ab")
    second.last_activity -= timedelta(seconds=5)
    third = sessions.get_or_create("c")
    assert sessions.get_or_create("a") is first
    first.last_activity = third.last_activity = first.last_activity - timedelta(seconds=61)
    sessions.get_or_create("d")
    assert sessions.session_count == 1


def test_advice_that_names_no_event_is_a_system_message_alone():
    assert BridgeResult(system_message="Slow").to_hook_output() == {"systemMessage": "Slow"}


def test_truncation_pct_is_the_share_that_is_cut():
    effect = ContextTruncation(truncation_pct=0.25).apply_pre("Write", {"content": "x" * 200})
    assert effect.modified_input == {"content": "x" * 150}


def test_an_action_with_a_command_alone_is_a_shell_action():
    adapter = OpenHandsEventStreamAdapter(mode="streaming")
    assert adapter.on_action({"command": "rm -rf /"}).pattern_name == "rm_rf_root"


@pytest.mark.parametrize(("said", "passed"), [("down", True), ("healthy", False)])
def test_a_tools_result_is_a_source_as_it_is(said, passed):
    context = {"sources": [{"service": "auth-service", "status": "down"}]}
    result = asyncio.run(check(f"auth-service is {said}.", context, timeout_ms=60_000))
    assert result["passed"] is passed


def test_the_evaluator_and_check_agree_on_an_answer_to_another_task():
    task = "Write a Python function that sorts a list of invoices by their due date."
    output = "Bananas grow in tropical climates, where farmers harvest the fruit while it is green."
    checked = asyncio.run(check(output, {"task": task}, timeout_ms=60_000))
    evaluated = PisamaEvaluator().evaluate(task, output)
    assert [each["detector"] for each in checked["issues"]] == ["derailment"]
    assert [each.detector for each in evaluated.failures] == ["derailment"]


def test_the_evaluator_keeps_one_client_until_it_is_closed():
    with endpoint(*[(200, PASSED, {})] * 2) as (url, requests):
        client = httpx.Client(base_url=url)
        with patch("httpx.Client", side_effect=[client]), PisamaEvaluator("key", url) as evaluator:
            assert all(evaluator.evaluate("a", "b", detectors=[]).passed for _ in range(2))
    assert client.is_closed
    assert "detectors" not in requests[0][2]


def test_a_transport_error_without_a_request_keeps_its_type():
    failing = patch("httpx.Client.post", side_effect=httpx.ConnectError("refused"))
    with endpoint() as (url, _), failing:
        assert "refused" in heal_now(detection_type="loop", api_url=url).message
        with pytest.raises(httpx.ConnectError), PisamaEvaluator("key", url) as evaluator:
            evaluator.evaluate("a", "b")


def test_a_handoffs_headline_names_who_and_when():
    fix = {"metadata": {"handoff": {"page": "security", "sla_hours": 4}}}
    result = HealingResult(False, True, "dangerous", fix)
    indication = SDKIndication.from_healing_result(result, detection_type="injection")
    assert indication.headline == "injection goes to security within 4h"


def test_a_bearer_token_of_letters_alone_is_scrubbed():
    texts = ["Bearer abcdefghijklmnopqrstuv", "Bearer authentication"]
    assert scrub_trace(texts) == ["<auth>", "Bearer authentication"]
