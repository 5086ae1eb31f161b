"""`PisamaEvaluator` in process, against the real server, and against a scripted one."""

import asyncio
import json
import socket
import time
from pathlib import Path

import httpx
import pytest

from pisama import detector
from pisama._engine.registry import rules
from pisama.agents import PisamaEvaluator
from support.commands import DEMO, looping
from support.endpoint import endpoint
from support.service import HEALTHY, LOOPING, serving, trajectory

FIXTURES = Path(__file__).with_name("fixtures")
QUESTION = {"text": "When was the bridge opened?", "sources": ["The bridge was opened in 1932."]}
PASSED = (200, {"passed": True, "score": 1}, {})


@pytest.fixture(scope="module")
def server():
    with serving(PISAMA_API_KEY="key") as running:
        yield running


@pytest.fixture(params=["in process", "served"])
def evaluator(request):
    url = request.getfixturevalue("server").url if request.param == "served" else None
    with PisamaEvaluator("key", endpoint=url) as each:
        yield each


def found(findings):
    return [each.detector for each in findings]


def test_an_output_is_held_against_its_sources(evaluator):
    right = evaluator.evaluate(QUESTION, {"text": "The bridge was opened in 1932."})
    assert (right.passed, right.verdict, right.score, right.failures) == (True, "passed", 1.0, [])
    wrong = asyncio.run(evaluator.evaluate_async(QUESTION, "The bridge was opened in 1957."))
    assert (wrong.passed, wrong.verdict, found(wrong.failures)) == (
        False,
        "failed",
        ["hallucination"],
    )
    [failure] = wrong.failures
    assert wrong.score == pytest.approx(1 - failure.confidence)
    assert wrong.suggestions == [failure.suggested_fix]
    assert "1957" in str(failure.evidence)


def test_nothing_to_judge_by_is_unknown(evaluator):
    result = evaluator.evaluate({}, {"text": "Hello."})
    assert (result.verdict, result.detectors_run) == ("unknown", [])
    assert "needs `task`" in result.detectors_skipped["specification"]


def test_role_and_detectors_choose_what_runs(evaluator):
    def asked(**options):
        result = evaluator.evaluate(QUESTION, "The bridge was opened in 1932.", **options)
        return {*result.detectors_run, *result.detectors_skipped}

    assert asked() == {"hallucination", "derailment", "specification", "completion"}
    assert asked(agent_role="planner") == {"derailment", "specification"}
    assert asked(agent_role="evaluator") == {"hallucination", "derailment"}
    assert asked(detectors=["Completion"]) == {"completion"}


def test_a_plan_must_cover_its_task(evaluator):
    task = "Build a login page, add password reset, and write unit tests for billing."
    result = evaluator.evaluate(task, "1. Build the login page.", "planner")
    assert "password reset" in result.failures[0].description


@pytest.mark.parametrize(("limit", "expected"), [(10, ["overflow"]), (1000, [])])
def test_context_limit(evaluator, limit, expected):
    result = evaluator.evaluate(QUESTION, "The bridge was opened in 1932.", context_limit=limit)
    assert found(result.failures) == expected and "overflow" in result.detectors_run


def test_a_trace_is_awaited(evaluator):
    assert asyncio.run(evaluator.evaluate(HEALTHY)).verdict == "passed"
    for trace in (LOOPING, json.dumps(LOOPING), looping()):
        result = asyncio.run(evaluator.evaluate(trace))
        assert (result.passed, found(result.failures)) == (False, ["loop"])
        assert result.failures[0].evidence[0]["span_ids"]
    other = asyncio.run(evaluator.evaluate(LOOPING, detectors=["tool_failure_cascade"]))
    assert (other.passed, other.detectors_run) == (True, ["tool_failure_cascade"])


def test_a_warning_does_not_fail_a_trace(evaluator):
    result = asyncio.run(evaluator.evaluate(trajectory(*["cat notes.md"] * 3)))
    assert (result.passed, result.failures, found(result.warnings)) == (True, [], ["loop"])


def test_a_part_that_was_not_read_is_unknown(evaluator):
    result = asyncio.run(evaluator.evaluate(HEALTHY | {"continued_trajectory_ref": "next.json"}))
    assert result.verdict == "unknown" and "next.json" in result.unread[0]


def test_text_that_is_not_valid_unicode_still_travels(evaluator):
    result = asyncio.run(evaluator.evaluate(trajectory(*["cat \ud83d"] * 6, extra={"n": 1e999})))
    assert found(result.failures) == ["loop"]


@pytest.mark.parametrize("path", [*sorted(FIXTURES.glob("[acmos]*/*.*")), FIXTURES / "harbor"])
def test_a_path_gives_the_same_findings_at_an_endpoint(server, path):
    here = asyncio.run(PisamaEvaluator().evaluate(path))
    there = asyncio.run(PisamaEvaluator("key", server.url).evaluate(path))
    assert (there.verdict, there.detectors_run) == (here.verdict, here.detectors_run)
    assert found(there.failures + there.warnings) == found(here.failures + here.warnings)


def test_a_run_of_several_files_keeps_the_rules_of_its_format(server):
    here = asyncio.run(PisamaEvaluator().evaluate(DEMO / "demo.jsonl"))
    there = asyncio.run(PisamaEvaluator("key", server.url).evaluate(DEMO / "demo.jsonl"))
    assert "lost_result" in there.detectors_run
    assert (there.failures, there.warnings) == (here.failures, here.warnings)


def test_a_line_that_was_not_read_is_unknown_at_an_endpoint(server, tmp_path):
    (path := tmp_path / "chat.jsonl").write_text('{"role": "user", "content": "Hi"}\n{"role": ')
    there = asyncio.run(PisamaEvaluator("key", server.url).evaluate(path))
    assert there.verdict == "unknown" and "chat.jsonl:2" in there.unread[0]


def test_a_crashed_detector_never_passes(monkeypatch):
    @detector(fix="None.")
    def broken(trace):
        raise KeyError("x")

    monkeypatch.setitem(rules(), "broken", broken)
    result = asyncio.run(PisamaEvaluator().evaluate(HEALTHY))
    assert (result.passed, result.verdict) == (False, "unknown")
    assert result.detectors_failed == {"broken": "KeyError: 'x'"}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ((3, "a"), "specification"),
        (("a", {"text": 3}), "output"),
        (("a", "b", "critic"), "agent_role"),
        (("a", "b", "generator", ["lop"]), "did you mean 'loop'"),
        (("a", "b", "generator", "loop"), "detectors"),
        (("a", "b", "generator", None, -1), "context_limit"),
    ],
)
def test_a_wrong_argument_is_named(evaluator, arguments, named):
    with pytest.raises((TypeError, ValueError, httpx.HTTPStatusError), match=named):
        evaluator.evaluate(*arguments)


def test_misuse():
    with pytest.raises(ValueError, match="endpoint must be a URL"):
        PisamaEvaluator(endpoint="127.0.0.1:8000")
    with pytest.raises(ValueError, match="not both"):
        PisamaEvaluator(base_url="http://127.0.0.1", endpoint="http://127.0.0.1")
    with pytest.raises(ValueError, match="not to a trace"):
        asyncio.run(PisamaEvaluator().evaluate(HEALTHY, context_limit=5))
    with PisamaEvaluator() as evaluator:
        pass
    with pytest.raises(RuntimeError, match="closed"):
        evaluator.evaluate("a", "b")


def test_the_published_request_and_answer():
    failure = dict.fromkeys(("detector", "severity", "title", "description"), "x")
    answer = {"passed": False, "score": 0.2, "failures": [failure | {"confidence": 1, "more": 1}]}
    with endpoint((200, answer | {"evaluation_time_ms": 1.6}, {})) as (url, requests):
        result = PisamaEvaluator("key", url).evaluate({"text": "a"}, {"text": "b"})
    sent = {"specification": {"text": "a"}, "output": {"text": "b"}, "agent_role": "generator"}
    [(path, headers, body)] = requests
    assert (path, headers["Authorization"], body) == ("/api/v1/evaluate", "Bearer key", sent)
    assert (result.verdict, result.score, result.evaluation_time_ms) == ("failed", 0.2, 2)
    assert found(result.failures) == ["x"]


def test_retry_after_is_honoured():
    with endpoint((429, {}, {"Retry-After": "1"}), PASSED) as (url, requests):
        started = time.monotonic()
        assert asyncio.run(PisamaEvaluator(endpoint=url).evaluate(HEALTHY)).passed
    assert time.monotonic() - started >= 1 and len(requests) == 2


@pytest.mark.parametrize(
    ("answer", "attempts", "error", "said"),
    [
        ((503, {}, {"Retry-After": "0"}), 3, httpx.HTTPStatusError, "HTTP 503"),
        ((429, {}, {"Retry-After": "3600"}), 1, httpx.HTTPStatusError, "HTTP 429"),
        ((500, {"detail": "disk full"}, {}), 1, httpx.HTTPStatusError, "disk full"),
        ((200, [], {}), 1, httpx.DecodingError, "no JSON object"),
        ((200, {}, {}), 1, ValueError, "not an evaluation.*passed"),
    ],
)
def test_a_failed_request_raises(answer, attempts, error, said):
    with endpoint(*[answer] * 4) as (url, requests), pytest.raises(error, match=said):
        PisamaEvaluator(endpoint=url).evaluate("a", "b")
    assert len(requests) == attempts


def test_a_time_out_names_the_address():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/api/v1"
        with pytest.raises(httpx.TimeoutException, match=f"{url}/evaluate gave no answer"):
            asyncio.run(PisamaEvaluator(endpoint=url, timeout=0.1).evaluate(HEALTHY))
