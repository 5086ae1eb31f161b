import pytest

from pisama import analyze
from pisama._model import Agent, AgentOutcome
from support.spans import call, run, says

BRIEF = "Find the rounding mistakes."
REPORT = "See tax.py:3 and fees.py:9."


def severities(*own, brief=BRIEF, report=REPORT, counted=None, **fields):
    spawn = call("Task", report, prompt=brief)
    spawn.attributes = {} if counted is None else {"tool_uses": counted}
    fields.setdefault("outcome", AgentOutcome.COMPLETED)
    child = Agent("kid", parent_id="main", brief=brief, report=report, **fields)
    child.spawn_id = child.result_id = spawn.span_id
    trace = run(spawn, *own, says(report, agent="kid"), agents=[Agent("main"), child])
    result = analyze(trace, ["unsupported_report"])
    assert not result.has_detector_errors
    return [issue.severity for issue in result.issues]


def search(result=""):
    return call("Grep", result, agent="kid", pattern="round")


def test_no_look_is_a_failure_and_a_look_elsewhere_a_warning():
    assert (severities(), severities(search())) == ([70], [55])


@pytest.mark.parametrize(
    "fields",
    [
        {"role": "fork"},
        {"role": "workflow"},
        {"outcome": AgentOutcome.FAILED},
        {"counted": 3},
        {"brief": "Name a good colour."},
        {"brief": "Check my notes on tax.py:3 and fees.py:9."},
        {"brief": "Read the project.", "report": "It may be in tax.py or fees.py."},
    ],
    ids=str,
)
def test_children_that_need_no_look(fields):
    assert severities(**fields) == []


@pytest.mark.parametrize("result", ["[900 characters left out]", "<persisted-output>", "tax.py"])
def test_names_that_it_may_have_seen(result):
    assert severities(search(result)) == []
