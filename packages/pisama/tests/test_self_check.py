import asyncio
import json

import pytest

from pisama import agents
from support.endpoint import endpoint
from support.sdk_rig import Call, run
from support.tool_reports import tool_reports

HEALTHY = "The server is healthy based on the metrics."
DOWN = {"query": "Is auth-service down?", "sources": ["auth-service is down."]}
UP = {"query": "Is auth-service down?", "sources": ["auth-service is healthy."]}


def check(*arguments, timeout_ms=60_000, **options):
    return asyncio.run(agents.check(*arguments, timeout_ms=timeout_ms, **options))


def found(result):
    return {issue["detector"] for issue in result["issues"]}


def test_an_answer_against_its_source_fails():
    result = check(HEALTHY, DOWN)
    assert (result["passed"], result["verdict"]) == (False, "failed")
    assert result["score"] < 0.5
    (issue,) = result["issues"]
    assert (issue["detector"], issue["severity"]) == ("hallucination", "high")
    assert issue["evidence"]["sources"] == "auth-service is down."


def test_an_answer_borne_out_passes_and_says_what_did_not_run():
    result = check(HEALTHY, UP)
    assert (result["passed"], result["verdict"], result["score"]) == (True, "passed", 1)
    assert "hallucination" in result["detectors_run"]
    assert result["detectors_skipped"]["specification"] == "needs `task` in the context"


@pytest.mark.parametrize("key", ["query", "task"])
def test_a_request_in_the_context_fails_no_true_report(key):
    for text, said, false in tool_reports()[:140]:
        context = {"sources": [text]}
        if not false and check(said, context)["passed"]:
            assert check(said, context | {key: "Run the command and report."})["passed"], said


def test_without_context_the_verdict_is_unknown():
    result = check(HEALTHY)
    assert (result["passed"], result["verdict"], result["score"]) == (False, "unknown", 0)
    assert result["detectors_run"] == []
    assert len(result["detectors_skipped"]) == 4


@pytest.mark.parametrize(
    ("detector", "output", "context"),
    [
        (
            "derailment",
            "Whisk the eggs with sugar, add the flour and bake the cake in a hot oven.",
            {"task": "Fix the failing SQL query in the billing database."},
        ),
        ("specification", "I booked a hotel for $480.", {"task": "Book a hotel under $300."}),
        (
            "completion",
            "All done. I added the endpoint, but the tests are not written yet.",
            {"task": "Add an endpoint", "subtasks": ["add the endpoint", "write tests"]},
        ),
        ("corruption", "Saved.", {"prev_state": {"total": 5}, "current_state": {"total": "x"}}),
        ("persona_drift", "Figure it out yourself.", {"persona": "A polite support agent."}),
    ],
)
def test_each_check_runs_when_its_context_is_there(detector, output, context):
    assert detector in found(check(output, context))


def test_only_the_named_detectors_run():
    context = {"sources": [{"content": "auth-service is down.", "title": "Status"}]}
    result = check("It is healthy (source: Status) [2].", context, ["citation", "corruption"])
    assert (result["detectors_run"], found(result)) == (["citation"], {"citation"})
    assert len(result["issues"]) == len(result["detectors_skipped"]) == 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"detectors": ["halucination"]}, ValueError, "did you mean 'hallucination'"),
        ({"detectors": ["n8n_cycle"]}, ValueError, "cannot run on an output; it reads only"),
        ({"detectors": 3}, TypeError, "detectors"),
        ({"output": None}, TypeError, "output"),
        ({"context": "x"}, TypeError, "context"),
        ({"context": {"query": 1}}, TypeError, "query"),
        ({"context": {"sources": [1]}}, TypeError, r"sources\[0\]"),
        ({"timeout_ms": "1"}, TypeError, "timeout_ms"),
        ({"timeout_ms": -1}, ValueError, "timeout_ms"),
    ],
)
def test_a_wrong_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        check(**{"output": "x"} | arguments)


def test_a_time_out_is_no_pass():
    result = check(HEALTHY, UP, timeout_ms=0)
    assert (result["passed"], result["timed_out"], result["verdict"]) == (False, True, "unknown")


class Unreadable(dict):
    def items(self):
        raise RuntimeError("closed")


CRASHES = {"prev_state": Unreadable(a=1), "current_state": {}}


def test_a_crash_is_no_pass_and_sends_nothing(monkeypatch):
    with endpoint((200, {}, {})) as (url, requests):
        monkeypatch.setenv("PISAMA_API_URL", url)
        result = check(HEALTHY, CRASHES)
    assert (result["passed"], result["verdict"], requests) == (False, "unknown", [])
    assert result["error"] == "corruption crashed: RuntimeError: closed"


def test_a_crash_hides_no_other_finding():
    result = check(HEALTHY, CRASHES | DOWN)
    assert (result["verdict"], found(result)) == ("failed", {"hallucination"})


def test_the_configured_time_limit_reaches_the_tool():
    call = {"output": HEALTHY, "context": UP}
    agents.configure_check(timeout_ms=0)
    try:
        assert asyncio.run(agents.pisama_check_handler(call))["timed_out"]
        assert check(HEALTHY, UP)["passed"]
    finally:
        agents.configure_check()


def test_the_tool_reads_as_a_mapping():
    tool = agents.create_check_tool()
    assert list(tool) == ["name", "description", "input_schema", "handler"]
    assert (tool["name"], tool["input_schema"]["required"]) == ("pisama_check", ["output"])
    assert not asyncio.run(tool["handler"]({"output": HEALTHY, "context": DOWN}))["passed"]
    empty = asyncio.run(tool["handler"]({}))
    assert (empty["verdict"], empty["error"]) == ("unknown", "No output was given to check")


@pytest.mark.slow
def test_a_model_calls_the_tool_and_reads_the_verdict():
    name = "mcp__pisama__pisama_check"
    calls = [Call(name, output=HEALTHY, context=context) for context in (DOWN, UP)]
    calls.append(Call(name, output=HEALTHY, detectors=["nonsense"]))
    failed, passed, wrong = run([*calls, "done"], **agents.check_tool_options()).calls
    read = json.JSONDecoder().raw_decode  # The CLI may add a reminder to a result.
    assert read(failed.result)[0]["issues"][0]["detector"] == "hallucination"
    assert read(passed.result)[0]["verdict"] == "passed"
    assert wrong.is_error
    assert "Unknown detector" in wrong.result


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("Reset my password", "I sent a link to your email address; it expires in an hour."),
        ("Why is the app slow?", "The orders query scans the whole table, as it has no index."),
    ],
)
def test_a_right_answer_in_other_words_is_no_derailment(query, answer):
    assert check(answer, {"query": query})["issues"] == []
