"""The ways in which existing code calls the packages, through both import paths."""

import asyncio
import uuid
from importlib import import_module
from types import SimpleNamespace

import pytest

from pisama_detectors import (
    HallucinationSource,
    detect_hallucination,
    detect_loop,
    detect_overflow,
    run_all_detectors,
)
from support.hook_events import decision
from support.sdk_rig import Call, run
from support.service import HEALTHY, LOOPING, serving

CLAIM = "The billing queue is empty."
CONTEXT = {"query": "Is billing backed up?", "sources": ["The billing queue is not empty."]}


@pytest.fixture(params=["pisama_agent_sdk", "pisama.agents"])
def api(request):
    package = import_module(request.param)
    # A busy machine must not decide the outcome.
    package.configure_bridge(timeout_ms=60_000)
    yield package
    package.configure_bridge()


def five_times(pre, post, tool, **arguments):
    """The decisions on five identical calls in a new session."""
    payload = {"session_id": uuid.uuid4().hex, "tool_name": tool, "tool_input": arguments}
    decisions = []
    for call_id in "12345":
        decisions.append(decision(asyncio.run(pre(payload, call_id, {}))))
        asyncio.run(post({**payload, "tool_response": "same"}, call_id, {}))
    return decisions


def test_hooks_set_as_attributes_of_a_host(api):
    agent = SimpleNamespace(hooks=SimpleNamespace())
    agent.hooks.pre_tool_use = api.pre_tool_use_hook
    agent.hooks.post_tool_use = api.post_tool_use_hook
    decisions = five_times(*vars(agent.hooks).values(), "Read", file_path="a.txt")
    assert decisions.index("deny") == 4


@pytest.mark.slow
def test_the_real_sdk_takes_claude_hooks_and_a_tool_server(api):
    """It has neither `agent.hooks` nor `custom_tools`: these are the replacements."""
    pytest.importorskip("claude_agent_sdk")
    check = Call("mcp__pisama__pisama_check", output=CLAIM, context=CONTEXT)
    turns = [check, *[Call("Read", file_path="{cwd}/a.txt")] * 5, "done"]
    done = run(turns, hooks=api.claude_hooks(), files={"a.txt": "a"}, **api.check_tool_options())
    assert '"passed": false' in done.calls[0].result
    assert [call.ran for call in done.calls] == [True] * 5 + [False]


def test_self_check_and_its_tool(api):
    result = asyncio.run(api.check(output=CLAIM, context=CONTEXT))
    assert not result["passed"]
    assert result["issues"][0]["detector"] == "hallucination"
    handler = api.create_check_tool()["handler"]
    assert not asyncio.run(handler({"output": CLAIM, "context": CONTEXT}))["passed"]
    placeholder = {"query": "Is billing backed up?", "sources": [...]}
    assert isinstance(asyncio.run(api.check(output=CLAIM, context=placeholder))["issues"], list)


def test_configuration_is_shared(api):
    config = api.BridgeConfig(fail_open=True, detection_timeout_ms=80)
    api.configure_bridge(config)
    for name in ("pisama_agent_sdk", "pisama.agents"):
        assert import_module(name).get_bridge().config is config


def test_matchers(api):
    hook = api.PreToolUseHook(matcher=api.HookMatcher(tool_name_pattern=r"^(Read|Grep|Bash)$"))
    assert "deny" in five_times(hook, api.post_tool_use_hook, "Grep", pattern="a")
    assert "deny" not in five_times(hook, api.post_tool_use_hook, "WebSearch", query="a")
    ready = api.ALL_TOOLS, api.FILE_TOOLS, api.SHELL_TOOLS, api.DANGEROUS_COMMANDS, api.AGENT_TOOLS
    matched = [each.matches("Bash", {"command": "ls"}) for each in ready]
    assert matched == [True, False, True, False, False]


@pytest.mark.slow
def test_the_evaluator_with_an_endpoint(api):
    with serving() as server:
        evaluator = api.PisamaEvaluator(endpoint=server.url)
        good, bad = (asyncio.run(evaluator.evaluate(trace)) for trace in (HEALTHY, LOOPING))
    assert (good.passed, good.failures) == (True, [])
    assert (bad.passed, bad.failures[0].detector) == (False, "loop")


def test_overflow_with_and_without_the_providers_count():
    given = {
        "context": "User: Sum up the log.",
        "output": "No errors.",
        "model": "claude-sonnet-4-6",
    }
    assert detect_overflow(**given).details["token_count_source"] == "offline_estimate"
    counted = detect_overflow(**given, provider_token_count=5_000_000)
    assert (counted.detected, counted.details["token_count_source"]) == (True, "provider")


def test_a_named_citation_of_a_structured_source():
    sources: list[HallucinationSource] = [
        {"content": "Backups run nightly and are kept for 30 days.", "title": "Ops guide"}
    ]
    assert not detect_hallucination("Backups run nightly (source: Ops guide).", sources).detected
    assert detect_hallucination("Backups run nightly (source: Sales deck).", sources).detected


def test_a_framework_inside_the_trace_skips_the_other_families():
    results = run_all_detectors({"trace": {"framework": "n8n", "nodes": [], "connections": {}}})
    assert any(name.startswith("n8n") for name in results)
    assert not any(name.startswith(("dify", "langgraph", "openclaw")) for name in results)


def test_loop_options():
    states = [{"action": "search", "query": "refund policy"}] * 4
    assert detect_loop(states, window_size=4, similarity_threshold=1).detected
    with pytest.raises(ValueError, match="similarity_threshold"):
        detect_loop(states, similarity_threshold=1.1)
