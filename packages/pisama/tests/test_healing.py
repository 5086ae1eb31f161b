"""Fixes, auto-healing, indications and clarification."""

import asyncio
from types import SimpleNamespace

import pytest

from pisama.agents import (
    ClarificationPrimitive,
    ClarificationRequest,
    HealingResult,
    PreToolUseHook,
    SDKIndication,
    clear_indication_callbacks,
    heal_now,
    on_indication,
    register_clarification_builder,
)
from support.endpoint import endpoint
from support.hook_events import Host, decision
from support.spans import call


@pytest.fixture
def told():
    seen = []
    on_indication(lambda indication: 1 / 0)
    on_indication(seen.append)
    on_indication(seen.append)
    yield seen
    clear_indication_callbacks()


@pytest.mark.parametrize(
    ("framework", "words"),
    [
        ("", "try another approach"),
        ("crewai", "try another approach"),
        ("claude_sdk", "ClaudeAgentOptions"),
        ("claude_code", "CLAUDE.md"),
        ("managed_agents", "session that is running"),
        ("LangGraph", "recursion_limit"),
        ("dify", "break condition"),
        ("n8n", "$runIndex"),
        ("openclaw", "loopDetection"),
    ],
)
def test_a_fix_is_scoped_to_the_framework_and_is_only_advice(framework, words, told):
    result = heal_now(detection_type="loop", framework=framework, details={"confidence": 0.7})
    assert words in result.prompt_patch
    assert (result.applied, result.escalated, result.ide_patch) == (False, False, None)
    assert [(each.category, each.confidence) for each in told] == [("insight_only", 0.7)]


def test_an_issues_own_advice_and_a_misspelling():
    assert heal_now(detection_type="loop", details={"recommendation": "Do"}).prompt_patch == "Do"
    unknown = heal_now(detection_type="looop")
    assert unknown.fix is None
    assert "did you mean 'loop'" in unknown.message


@pytest.mark.parametrize("bad", ["detection_type", "details", "framework", "method", "timeout_s"])
def test_bad_arguments_are_named(bad):
    with pytest.raises(TypeError, match=bad):
        heal_now(**{"detection_type": "loop", bad: [1]})


def test_a_named_endpoint_answers_and_its_failure_applies_nothing(told):
    fix = {"title": "T", "code_changes": [{"suggested_code": "x = 1"}], "ide_patch": {"a": 1}}
    answer = {"applied": True, "risk_level": "safe", "fix": fix, "new": 1}
    with endpoint((200, answer, {}), (500, {}, {})) as (url, requests):
        good, bad = (heal_now(detection_type="loop", api_url=url, api_key="k") for _ in "12")
    path, headers, body = requests[0]
    assert (path, headers["Authorization"]) == ("/api/v1/healing/trigger/sync", "Bearer k")
    assert body == {"detection_type": "loop", "details": {}, "framework": "", "method": ""}
    assert (good.applied, good.prompt_patch, good.ide_patch) == (True, "x = 1", {"a": 1})
    assert (bad.applied, bad.escalated, bad.risk_level, bad.fix) == (False, False, "unknown", None)
    assert [each.category for each in told] == ["auto_healed_safe"]


HANDOFF = {"metadata": {"handoff": {"page": "security", "sla_hours": 4}}}


@pytest.mark.parametrize(
    ("result", "category", "severity"),
    [
        (HealingResult(True, False, "medium", verification_passed=True), "verified", "info"),
        (HealingResult(False, True, "dangerous", HANDOFF), "governance", "critical"),
        (HealingResult(False, True, "dangerous"), "dangerous", "warning"),
        (HealingResult(False, False, "safe", HANDOFF), "only", "observation"),
    ],
)
def test_categories(result, category, severity):
    shown = SDKIndication.from_healing_result(result, detection_type="loop").to_dict()
    assert (shown["category"].rpartition("_")[2], shown["severity"]) == (category, severity)
    assert shown["action_required"] == result.escalated
    assert ("security within 4h" in str(shown["action_summary"])) == (category == "governance")


def reply_to(tool, arguments, repeats=0, **options):
    host = Host()
    for _ in range(repeats):
        host.play(call(tool, "same", **arguments))
    payload = {**host.common, "tool_name": tool, "tool_input": arguments}
    return asyncio.run(PreToolUseHook(host.bridge, **options)(payload, "last", None))


def heals(reply):
    assert decision(reply) == "deny"
    return "Auto-healed" in reply["hookSpecificOutput"]["permissionDecisionReason"]


LOOP = "Read", {"file_path": "a.txt"}, 4


def test_auto_heal_adds_recovery_steps_to_a_refused_loop_only_when_asked(told, monkeypatch):
    assert not heals(reply_to(*LOOP))
    monkeypatch.setenv("PISAMA_AUTO_HEAL", "yes")
    assert not heals(reply_to(*LOOP, auto_heal=False))
    assert reply_to(*LOOP[:2]) == {}
    assert told == []
    assert heals(reply_to(*LOOP))
    assert [(each.category, each.detection_type) for each in told] == [("auto_healed_safe", "loop")]


def test_no_endpoint_lets_a_refused_call_through(told, monkeypatch):
    applied = {"applied": True, "risk_level": "safe", "fix": {"title": "Try b.txt"}}
    with endpoint((200, applied, {}), (500, {}, {})) as (url, requests):
        monkeypatch.setenv("PISAMA_API_URL", url)
        destructive = reply_to("Bash", {"command": "rm -rf /"}, auto_heal=True)
        assert not heals(destructive)
        assert (requests, [each.category for each in told]) == ([], ["escalated_dangerous"])
        assert "Try b.txt" in reply_to(*LOOP, auto_heal=True)["systemMessage"]
        assert not heals(reply_to(*LOOP, auto_heal=True))
    assert requests[0][2]["framework"] == "claude_sdk"


CONFUSED = {"detection_type": "entity_confusion", "details": {"entities": ["Ada", "Ida"]}}


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        (lambda asked: {"text": asked.options[1], "index": 1}, (True, "Ida", 1, False, None)),
        (lambda asked: SimpleNamespace(text="Eve", index=None), (True, "Eve", None, False, None)),
        (lambda asked: "Ada", (True, "Ada", None, False, None)),
        (lambda asked: None, (False, None, None, True, None)),
        (lambda asked: {}["a"], (False, None, None, False, "answer_provider raised: 'a'")),
    ],
)
def test_clarification(provider, expected):
    primitive = ClarificationPrimitive.for_detection(CONFUSED, answer_provider=provider)
    got = primitive.resolve_for_detection(CONFUSED)
    assert (got.answered, got.answer, got.answer_index, got.timed_out, got.error) == expected


def test_nobody_is_asked_without_a_question():
    primitive = ClarificationPrimitive(answer_provider=pytest.fail)
    alone, own = {**CONFUSED, "details": {"entities": ["Ada"]}}, {"detection_type": "two_dates"}
    assert primitive.request_from_detection(alone) is None
    assert "'two_dates'" in primitive.resolve_for_detection(own).error
    assert ClarificationPrimitive.for_detection(own, answer_provider=print) is None
    register_clarification_builder("two_dates", lambda detection: ClarificationRequest("When?"))
    assert primitive.request_from_detection(own).to_dict()["question"] == "When?"
    with pytest.raises(TypeError, match="answer_provider"):
        ClarificationPrimitive(answer_provider=None)
    with pytest.raises(TypeError, match="detection"):
        primitive.resolve_for_detection("entity_confusion")
